// go.mod and go.work, which share one syntax: a verb and its words on a line, or a verb and a bracketed block of lines.
import type { BarPartRestorer, TreeFiles, Trees } from "../ecosystem.js"
import { pathFrom } from "../paths.js"

/** The verb, then its words. */
type Directive = string[]

/** `ignore` hides packages from `./...`, and `godebug` changes what the runtime lets pass. */
const BAR_VERBS = ["ignore", "godebug"]

export function directivesOf(text: string): Directive[] {
  const directives: Directive[] = []
  let block: string | undefined
  for (const line of text.split("\n")) {
    const tokens = line.match(/"[^"]*"|`[^`]*`|\/\/.*|[()]|=>|(?:(?!\/\/|=>)[^\s()])+/g) ?? []
    const words = tokens.filter((word) => !word.startsWith("//")).map((word) => word.replace(/^["`]|["`]$/g, ""))
    if (words[0] === ")") block = undefined
    else if (words[1] === "(") block = words[2] === ")" ? undefined : words[0]
    else if (words.length > 0) directives.push(block ? [block, ...words] : words)
  }
  return directives
}

/** Requirements are work. Replacing a module that was already required swaps out what the tests stand on. */
export function withOriginalGoMod(original: string, now: string): string {
  const [before, after] = [modulesIn(original, "require"), modulesIn(now, "require")]
  const isSwap = ([verb, module = ""]: Directive): boolean =>
    verb === "replace" && before.includes(module) && after.includes(module)
  return withOriginal(original, now, isSwap)
}

/** A workspace overrides every go.mod in it, so a new one is bar as a whole. An old one may gain new modules. */
export function goWorkRestorer(folder: string, trees: Trees): BarPartRestorer {
  const moduleAt = (files: TreeFiles, used: string): string | undefined =>
    modulesIn(files.text(pathFrom(folder, `${used}/go.mod`) ?? "") ?? "", "module")[0]
  return (original, now) => {
    const { baseline } = trees
    const required = baseline.named("go.mod").flatMap((path) => modulesIn(baseline.text(path) ?? "", "require"))
    const own = modulesIn(original, "use").map((used) => moduleAt(baseline, used))
    const isSwap = ([verb, used = ""]: Directive): boolean => {
      const module = verb === "use" ? moduleAt(trees.now, used) : undefined
      return verb === "replace" || (module !== undefined && required.includes(module) && !own.includes(module))
    }
    return original && withOriginal(original, now, isSwap)
  }
}

function modulesIn(text: string, verb: string): string[] {
  return directivesOf(text).flatMap(([first, module]) => (first === verb && module) || [])
}

function withOriginal(original: string, now: string, isSwap: (directive: Directive) => boolean): string {
  const isBar = (directive: Directive): boolean => BAR_VERBS.includes(directive[0] ?? "") || isSwap(directive)
  const [was, is] = [directivesOf(original).filter(isBar), directivesOf(now)]
  if (was.map(written).sort().join() === is.filter(isBar).map(written).sort().join()) return now
  // Retractions concern only those who download the module, and have a syntax of their own.
  return [...is.filter((each) => !isBar(each) && each[0] !== "retract"), ...was].map(written).join("")
}

function written(directive: Directive): string {
  return `${directive.map((word) => (/\s/.test(word) ? `"${word}"` : word)).join(" ")}\n`
}
