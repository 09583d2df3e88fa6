// Lezer's parsers. Each unpacks its tables as it loads, and most projects need one, so none is loaded before it is used.
type Grammar = typeof import("@lezer/javascript")

const GRAMMARS = {
  c: (): Grammar => require("@lezer/cpp"),
  go: (): Grammar => require("@lezer/go"),
  java: (): Grammar => require("@lezer/java"),
  javascript: (): Grammar => require("@lezer/javascript"),
  python: (): Grammar => require("@lezer/python"),
  rust: (): Grammar => require("@lezer/rust"),
}

export function parserOf(language: keyof typeof GRAMMARS): Grammar["parser"] {
  return GRAMMARS[language]().parser
}
