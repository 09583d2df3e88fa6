import { readFileSync } from "node:fs"
import { createRequire } from "node:module"
import { beforeAll, expect, test } from "vitest"
import oniguruma from "vscode-oniguruma"
import textmate from "vscode-textmate"
import { RULES } from "../../src/language/rules.js"
import { PREDICATES } from "../../src/plan/predicate.js"

let grammar: textmate.IGrammar

beforeAll(async () => {
  await oniguruma.loadWASM(readFileSync(createRequire(import.meta.url).resolve("vscode-oniguruma/release/onig.wasm")))
  const [{ scopeName, path }] = JSON.parse(readFileSync("editors/vscode/package.json", "utf8")).contributes.grammars
  const registry = new textmate.Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async () => textmate.parseRawGrammar(readFileSync(`editors/vscode/${path}`, "utf8"), path),
  })
  grammar = await registry.loadGrammar(scopeName)
})

/** The coloured pieces of a line, as "kind text". No state may reach the next line. */
function coloured(line: string) {
  const { tokens, ruleStack } = grammar.tokenizeLine(line, textmate.INITIAL)
  expect(ruleStack.depth).toBe(1)
  const pieces: [string, string][] = []
  let end = -1
  for (const { scopes, startIndex, endIndex } of tokens) {
    const kind = scopes[1]?.split(".")[0]
    if (!kind) continue
    if (pieces.at(-1)?.[0] !== kind || end !== startIndex) pieces.push([kind, ""])
    pieces.at(-1)[1] += line.slice(startIndex, endIndex)
    end = endIndex
  }
  return pieces.map((piece) => piece.join(" "))
}

test.each([
  ['Pipeline "ship it":', ["storage Pipeline", 'entity "ship it"']],
  ["  #note", ["comment #note"]],
  ["  goal: fix issue #42 so it passes # why", ["keyword goal:", "comment # why"]],
  ['  goal: a 5" screen # small', ["keyword goal:", "comment # small"]],
  [
    '  done when "echo \\"a\\" # b" passes 3 times',
    ["keyword done when", 'string "echo \\"a\\" # b"', "keyword passes", "constant 3", "keyword times"],
  ],
  ["  then run “a.loop”", ["keyword then run", "string “a.loop”"]],
  ["  limits: 8 rounds, $2.50", ["keyword limits:", "constant 8", "constant $2.50"]],
  [
    '  done when the skill "s" scores 8 or more',
    ["keyword done when", "keyword the skill", 'string "s"', "keyword scores", "constant 8", "keyword or more"],
  ],
  ['    allow egress to "a.org"', ["keyword allow egress to", 'string "a.org"']],
  ["  use skills: a", ["keyword use skills:"]],
  ["  when blocked: ask a human", ["keyword when blocked:", "support ask a human"]],
])("%s", (line, expected) => {
  expect(coloured(line)).toEqual(expected)
})

test("every kind of line that the parser knows opens with a keyword", () => {
  const plain = RULES.map(({ form }) => form).filter((form) => !coloured(`  ${form}`)[0]?.startsWith("keyword"))
  expect(plain).toEqual(["recommend skills with ctx"])
})

test("so does the verb of every kind of check", () => {
  for (const verb of Object.values(PREDICATES).flatMap(({ verbs }) => verbs)) {
    expect(coloured(`done when "a" ${verb}`)[2]).toBe(`keyword ${verb.split(/ [NX]\b/)[0]}`)
  }
})
