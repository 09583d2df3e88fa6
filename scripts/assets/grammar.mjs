// The editor's TextMate grammar, made from the patterns that the parser itself uses, so that the two cannot drift apart.
import { writeFileSync } from "node:fs"
import { build } from "esbuild"

const contents = `
  export { RULES, SETTING_LINES } from "./src/language/rules.ts"
  export { COUNT } from "./src/plan/syntax/phrase.ts"
  export { AGENT_NAMES } from "./src/plan/agents.ts"
  export { PREDICATES } from "./src/plan/predicate.ts"`
const options = { stdin: { contents, resolveDir: "." }, bundle: true, write: false, format: "esm", platform: "node" }
const [bundle] = (await build(options)).outputFiles
const { RULES, SETTING_LINES, AGENT_NAMES, COUNT, PREDICATES } = await import(
  `data:text/javascript;base64,${Buffer.from(bundle.contents).toString("base64")}`
)

const spaced = (source) => source.replaceAll(" ", "\\s+")
const anyOf = (name, sources) => ({ name, match: `(?i)\\b(?:${sources.map(spaced).join("|")})\\b` })

const COMMENT = { name: "comment.line.number-sign.loop", match: "(?<=\\s)#(?=\\s|$).*" }
const STRING = {
  name: "string.quoted.double.loop",
  // A quote that is never closed, as in 5" screen, opens no string.
  begin: '(?<![^\\s=(,:])["“„](?=.*["”“])',
  end: '["”“]|$',
  patterns: [{ name: "constant.character.escape.loop", match: '\\\\["“”]' }],
}
const NUMBER = {
  name: "constant.numeric.loop",
  match: "(?i)(?<![\\w.-])\\$?\\d+(?:[.,]\\d+)*(?:ms|[smhd]|[kmgt]b?)?\\b",
}

/** A line that opens with one of `sources`, and whose rest is coloured by `patterns`. */
function line(name, sources, patterns) {
  const begin = `(?i)^\\s*(${sources.map(spaced).join("|")})(?:(?<!\\w)|(?!\\w))`
  return { begin, beginCaptures: { 1: { name } }, end: "$", patterns: [COMMENT, ...patterns] }
}

/** Clauses that open with a number are coloured as numbers. ctx lines do nothing here, so they stay plain. */
const rules = [...new Set([...RULES, ...SETTING_LINES])].filter(({ form }) => /^[a-z]/.test(form) && !/ctx$/.test(form))
const holding = (what) =>
  rules
    .filter(({ holds, under }) => (holds ?? (under === "text" ? "text" : "values")) === what)
    // A line keeps its colour while the number in its opening words is still being typed.
    .map(({ starts }) => starts.source.replace(COUNT, "\\w+"))

const predicates = Object.values(PREDICATES)
const predicateWords = [
  ...predicates
    .flatMap(({ verbs, endings }) => [...verbs, ...endings])
    .flatMap((form) => form.split(/ ?\b[NX]\b%? ?/))
    // Or `reports` would match before `reports no more than before` could.
    .sort((a, b) => b.length - a.length),
  // The subject of a command is optional, and a pattern that matches nothing would stop the tokenizer.
  ...predicates.map(({ subject }) => `(?=\\w)${subject.starts.source}(?<=\\w)`),
].filter(Boolean)

const ACTIONS = ["then", "reflect(?: on)?", "(?:plan|act)(?: again)?", "observe", "ask a human", "stop(?: and warn)?"]
const VALUES = [
  "claude code",
  ...AGENT_NAMES,
  "the (?:acp agent|command|webhook)|using|with|effort|as the reviewer|fast|strong",
  "all|majority|any|auto|read|bypass|unlimited|nightly|manual|slack",
]
const STEP = "keyword.control.flow.loop"
const KEYWORD = "keyword.other.loop"

const patterns = [
  { match: "^\\s*(#.*)", captures: { 1: { name: COMMENT.name } } },
  line(
    "storage.type.loop",
    ["stages in parallel|loop|pipeline|flow|stage"],
    [{ name: "entity.name.section.loop", match: '["“](?:\\\\.|[^"”])*["”]|[^\\s:#"“]+' }],
  ),
  line(
    STEP,
    ['(?:then )?(?:run(?=\\s*["“])|for each)', "with the result of", "keep going", "tick them off"],
    [STRING, anyOf(STEP, ["in the output of", "in", "with the result of", "with", "at a time"]), NUMBER],
  ),
  line("keyword.control.check.loop", holding("checks"), [
    STRING,
    anyOf("keyword.operator.predicate.loop", predicateWords),
    NUMBER,
  ]),
  line("keyword.control.loop", holding("actions"), [STRING, anyOf("support.function.action.loop", ACTIONS)]),
  // `allow egress to` must be tried before `allow`, and `use skills:` before `use`.
  line(KEYWORD, holding("values"), [STRING, anyOf("support.constant.loop", VALUES), NUMBER]),
  line(KEYWORD, [...holding("text"), "use"], [STRING, anyOf(KEYWORD, ["automatically", "but ask me before"])]),
  COMMENT,
  STRING,
]

const grammar = { name: "Loop", scopeName: "source.loop", fileTypes: ["loop"], patterns }
writeFileSync("editors/vscode/loop.tmLanguage.json", `${JSON.stringify(grammar, null, 2)}\n`)
