// Picomatch turns a glob into a regular expression, which backtracks: `*a*a*a*a*a*a*a*a*b` takes hours to reject one
// long name, and no signal is heard meanwhile. Where that could happen, the same expression is matched here instead,
// by following every position that it could have reached at once.
import picomatch from "picomatch"

/** From the positions in `text` at which a part of an expression may start, to those at which it may end. */
type Step = (text: string, starts: number[]) => number[]

/** More ways than this to share out a path among a glob's stars are too many to try one by one. */
const MAX_WAYS = 50_000
const GLOBSTAR = /(?<=^|\/)\*\*(?=\/|$)/g
const TOKEN = /\((?:\?(?:<?[=!]|:))?|\[(?:\\.|[^\]\\])*\]|\\.|(?:[*+?]|\{\d+(?:,\d*)?\})\??|./gs

/** A test for paths with forward slashes. Names that start with a dot match too. */
export function globMatcher(glob: string, { nocase = false } = {}): (path: string) => boolean {
  const matches = picomatch(glob, { dot: true, nocase })
  const { source, flags } = picomatch.makeRe(glob, { dot: true, nocase })
  const deep = glob.match(GLOBSTAR)?.length ?? 0
  const stars = glob.replace(GLOBSTAR, "").match(/[*!+]/g)?.length ?? 0
  const choices = 2 ** (glob.match(/[,|]|\?\(/g)?.length ?? 0)
  const repeats = /[*+]\(|\)[*+{]/.test(glob)
  let step: Step | undefined
  return (path) => {
    const names = path.split("/")
    const longest = names.reduce((most, name) => Math.max(most, name.length), 1)
    if (!repeats && choices * names.length ** deep * longest ** Math.max(0, stars - 1) <= MAX_WAYS) return matches(path)
    step ??= alternatives((source.match(TOKEN) ?? []).reverse(), flags)
    return path === glob || step(path, [0]).length > 0
  }
}

/** Takes tokens from the end of `tokens`, up to and including the bracket that closes the group. */
function alternatives(tokens: string[], flags: string): Step {
  const branches: Step[][] = [[]]
  for (let token = tokens.pop(); token !== undefined && token !== ")"; token = tokens.pop()) {
    const steps = branches.at(-1) as Step[]
    if (token === "|") branches.push([])
    else if (/^([*+?]|\{\d)/.test(token)) steps.push(repeated(steps.pop() as Step, token))
    else steps.push(token.startsWith("(") ? group(token, alternatives(tokens, flags)) : single(token, flags))
  }
  return (text, starts) => [...new Set(branches.flatMap((steps) => steps.reduce((at, step) => step(text, at), starts)))]
}

/** A character, a class or an anchor, none of which can backtrack. */
function single(token: string, flags: string): Step {
  const pattern = new RegExp(token, `${flags}y`)
  return (text, starts) =>
    starts.flatMap((start) => {
      pattern.lastIndex = start
      return pattern.test(text) ? pattern.lastIndex : []
    })
}

function group(opening: string, inner: Step): Step {
  if (!/[=!]$/.test(opening)) return inner
  const wanted = opening.endsWith("=")
  // Or each level of nested groups would multiply the work by the length of the text.
  let known = { text: "", answers: new Map<number, boolean>() }
  const holds = (text: string, at: number): boolean => {
    if (known.text !== text) known = { text, answers: new Map() }
    const behind = (): boolean => inner(text, [...Array(at + 1).keys()]).includes(at)
    const answer = known.answers.get(at) ?? (opening.includes("<") ? behind() : inner(text, [at]).length > 0)
    known.answers.set(at, answer)
    return answer
  }
  return (text, starts) => starts.filter((at) => holds(text, at) === wanted)
}

function repeated(inner: Step, quantifier: string): Step {
  const bounds = { "*": "0,", "+": "1,", "?": "0,1" }[quantifier.charAt(0)] ?? quantifier.replace(/[{}?]/g, "")
  const [least = "", most = least] = bounds.split(",")
  return (text, starts) => {
    let front = starts
    for (let n = 0; n < Number(least) && front.length > 0; n++) front = inner(text, front)
    const reached = new Set(front)
    for (let n = Number(least); front.length > 0 && (most === "" || n < Number(most)); n++) {
      front = inner(text, front).filter((at) => !reached.has(at))
      for (const at of front) reached.add(at)
    }
    return [...reached]
  }
}
