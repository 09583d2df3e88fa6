// Parsers that take long to load. Most runs need one or none, so each is loaded when it is first used.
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

export function yamlLibrary(): typeof import("yaml") {
  return require("yaml")
}

export function xmlLibrary(): typeof import("fast-xml-parser") {
  return require("fast-xml-parser")
}

type MarkdownLibrary = typeof import("mdast-util-from-markdown") &
  typeof import("mdast-util-gfm") &
  typeof import("micromark-extension-gfm")

export function markdownLibrary(): MarkdownLibrary {
  return { ...require("mdast-util-from-markdown"), ...require("mdast-util-gfm"), ...require("micromark-extension-gfm") }
}
