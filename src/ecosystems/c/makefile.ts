// The rules and variables of a Makefile, nested by its conditionals.
import type { Piece, Pieces } from "../pieces.js"

interface Line extends Piece<MakeLine> {
  kind: "other" | "conditional"
}

export interface Variable extends Piece<MakeLine> {
  kind: "variable"
  name: string
  operator: string
  value: string
  /** All that comes before the value. */
  head: string
}

export interface MakeRule extends Piece<MakeLine> {
  kind: "rule"
  targets: string
  colons: string
  needs: string
  /** Without their tabs. A conditional among them starts with a line end. */
  recipe: string[]
}

export type MakeLine = Line | Variable | MakeRule

export const MAKEFILES = ["GNUmakefile", "makefile", "Makefile"]
export const MAKEFILE = /(^|\/)((GNUm|M|m)akefile(\.(inc|common|config|local))?|[^/]+\.(mk|mak))$/

const ASSIGNMENT = /^\s*(?:[^=:#]+:\s*)??(?:(?:export|override|private)\s+)*([^\s:=#+?!]+)\s*(:{0,3}=|[+?!]=)\s*/
const CONDITIONAL = /^\s*(ifn?eq|ifn?def)\b/
const MAX_DEPTH = 100

export function readMakefile(text: string): Pieces<MakeLine> {
  const top: Pieces<MakeLine> = { pieces: [], start: 0 }
  const open: MakeLine[] = []
  const lines = Array.from(text.matchAll(/^[ ]*define\s[\s\S]*?^[ ]*endef\b|^(?:.*\\\r?\n)*.+/gm)).filter(
    ([line]) => !/^( *#|\s*$)/.test(line),
  )
  const reach = (piece: MakeLine, to: number): unknown => Object.assign(piece, { to, text: text.slice(piece.from, to) })
  let rule: MakeRule | undefined
  let inRecipe = 0
  for (const [at, { 0: line, index: from }] of lines.entries()) {
    const to = from + line.length
    const opens = CONDITIONAL.test(line) && !line.startsWith("\t")
    if (rule && (line.startsWith("\t") || inRecipe > 0 || (opens && lines[at + 1]?.[0].startsWith("\t")))) {
      inRecipe += opens ? 1 : /^ *endif\b/.test(line) ? -1 : 0
      rule.recipe.push(line.startsWith("\t") ? line.slice(1) : `\n${line}`)
      reach(rule, to)
      continue
    }
    const block = /^\s*endif\b/.test(line) ? open.pop() : undefined
    const piece = block ?? lineOf(line, from)
    rule = piece.kind === "rule" ? piece : undefined
    if (block) reach(block, to)
    else (open.at(-1)?.inside ?? top).pieces.push(piece)
    if (opens && open.length < MAX_DEPTH) open.push(Object.assign(piece, { inside: { pieces: [], start: to } }))
  }
  return top
}

/** Split at white space, but not inside quotes or `$(...)`. */
export function wordsIn(text: string): string[] {
  return joined(text).match(/(?:\$\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|"(?:[^"\\]|\\.)*"|'[^']*'|\S)+/g) ?? []
}

export function joined(text: string): string {
  return text.replace(/\s*\\\r?\n\s*/g, " ")
}

function lineOf(text: string, from: number): MakeLine {
  const span = { from, to: from + text.length, text }
  const defined = /^\s*define\s+(\S+).*\n([\s\S]*)endef$/.exec(text)
  if (defined)
    return {
      ...span,
      kind: "variable",
      key: `define ${defined[1]}`,
      name: defined[1] ?? "",
      operator: "=",
      value: defined[2] ?? "",
      head: "",
    }
  const bare = joined(text)
    .replace(/(?<!\\)#.*/, "")
    .trimEnd()
  if (CONDITIONAL.test(bare)) return { ...span, kind: "conditional", key: bare.replace(/\s+/g, "") }
  // The colons and equals signs in `$(A:.c=.o)` belong to it.
  const masked = bare.replace(/\$[({](?:[^(){}]|[({][^(){}]*[)}])*[)}]/g, (reference) => "x".repeat(reference.length))
  const [head, name = "", operator = ""] = ASSIGNMENT.exec(masked) ?? []
  if (head) {
    const scope = head.slice(0, head.lastIndexOf(name)).replace(/\s+/g, "")
    return {
      ...span,
      kind: "variable",
      key: `${scope} ${name} ${operator === "+=" ? "+" : ""}`,
      name,
      operator,
      value: bare.slice(head.length),
      head: bare.slice(0, head.length),
    }
  }
  const [, left, colons = "", right = ""] = /^([^:]+)(::?)([^;]*)/.exec(masked) ?? []
  if (left === undefined) return { ...span, kind: "other", key: bare.trim() }
  const [targets, end] = [bare.slice(0, left.length).trim(), left.length + colons.length + right.length]
  const recipe =
    end < bare.length
      ? [
          joined(text)
            .slice(end + 1)
            .trim(),
        ]
      : []
  return {
    ...span,
    kind: "rule",
    key: `${targets}:`,
    targets,
    colons,
    needs: bare.slice(left.length + colons.length, end).trim(),
    recipe,
  }
}
