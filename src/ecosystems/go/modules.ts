// go.mod and go.work, which share one syntax: a verb and its words on a line, or a verb and a bracketed block of lines.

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
  const [before, after] = [required(original), required(now)]
  return withOriginal(original, now, (module) => before.has(module) && after.has(module))
}

/** A workspace overrides every go.mod in it, so a new one is bar as a whole. */
export function withOriginalGoWork(original: string, now: string): string {
  return original && withOriginal(original, now, () => true)
}

function required(text: string): Set<string | undefined> {
  return new Set(directivesOf(text).flatMap(([verb, module]) => (verb === "require" ? [module] : [])))
}

function withOriginal(original: string, now: string, isFixed: (module: string) => boolean): string {
  const isBar = ([verb = "", module = ""]: Directive): boolean =>
    BAR_VERBS.includes(verb) || (verb === "replace" && isFixed(module))
  const [was, is] = [directivesOf(original).filter(isBar), directivesOf(now)]
  if (was.map(written).sort().join() === is.filter(isBar).map(written).sort().join()) return now
  // Retractions concern only those who download the module, and have a syntax of their own.
  return [...is.filter((each) => !isBar(each) && each[0] !== "retract"), ...was].map(written).join("")
}

function written(directive: Directive): string {
  return `${directive.map((word) => (/\s/.test(word) ? `"${word}"` : word)).join(" ")}\n`
}
