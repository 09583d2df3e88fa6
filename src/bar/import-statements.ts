// Import statements as text, so that those of one version of a test can be put into another.

export interface Import {
  text: string
  module: string
  /** Each name that it binds, with what that name stands for in the module. */
  names: Map<string, string>
}

const FORMS = [
  /^import\s+(?:type\s+)?(?<names>[\w$\s,*{}]{1,2000}?)\s*from\s*["'](?<module>[^"'\n]+)["'];?/gm,
  /^(?:const|let|var)\s+(?<names>[\w$]+|\{[\w$\s,:]{1,2000}\})\s*=\s*require\(["'](?<module>[^"'\n]+)["']\);?(?=\s*$)/gm,
  /^from[ \t]+(?<module>[\w.]+)[ \t]+import[ \t]+(?<names>\([\w\s,]{1,2000}\)|[\w ,*]+)/gm,
  /^[ \t]*use\s+(?<module>[\w:]+)::(?<names>\{[\w\s,]{1,2000}\}|[\w *]+);/gm,
  // Python's and Java's plain import, and a line of Go's, bind the module's last word.
  /^import[ \t]+(?:static[ \t]+)?(?<module>[\w.]+)(?:[ \t]+as[ \t]+(?<alias>\w+))?;?(?=[ \t]*\r?$)/gm,
  /^(?:import |\t)(?:(?<alias>\w+) )?"(?<module>[\w./-]+)"(?=\r?$)/gm,
]

export function importsOf(source: string): Import[] {
  return FORMS.flatMap((form) =>
    Array.from(source.matchAll(form), ({ 0: text, groups: { module = "", names, alias } = {} }) => ({
      text,
      module,
      names: new Map(names ? namesIn(names, /^\s*(from|use)\b/.test(text)) : [[alias ?? lastWord(module), "*"]]),
    })),
  )
}

/** A module's name, less what one way of writing it has and another has not. */
export function bareModule(module: string): string {
  return module.replace(/^node:|(\/index)?(\.([cm]?[jt]sx?|py|go|rs|java))?$/g, "")
}

/** The words that tell a module, or its file, from others. */
export function moduleWords(module: string): string[] {
  return bareModule(module)
    .split(/[^\w-]+/)
    .filter((word) => word && !/^(__init__|mod|lib|src|crate|super)$/.test(word))
}

function lastWord(module: string): string {
  return module.split(/[./]/).at(-1) ?? module
}

/** In JavaScript, a name outside braces stands for the whole module. */
function namesIn(clause: string, allNamed: boolean): [string, string][] {
  const [whole = "", named = ""] = allNamed ? ["", clause] : clause.split("{")
  const items = (list: string): string[][] =>
    list.split(",").flatMap((item) => {
      const words = item.match(/[\w$*]+/g)?.filter((word) => word !== "as" && word !== "type")
      return words?.length ? [words] : []
    })
  return [
    ...items(whole).map((words): [string, string] => [words.at(-1) ?? "", "*"]),
    ...items(named).map((words): [string, string] => [words.at(-1) ?? "", words[0] ?? ""]),
  ]
}
