// A source file that only tests use is either their helper or the very thing under test. No one sign settles which.
import { posix } from "node:path"
import { baseName, parentOf } from "../workspace/names.js"
import type { Graph } from "./graph.js"
import { isNamedLikeAnswer } from "./names.js"

const LOADS_FRAMEWORK =
  /^.*\b(import|from|require|use|include)\b.*[\s"'<](node:(assert|test)|assert|chai|expect|vitest|@jest|mocha|sinon|@testing-library|_?pytest|unittest|hypothesis|org\.(junit|assertj|hamcrest|mockito)|gtest|catch2|cmocka|unity\.h|minitest|rspec)\b|^\s*(import )?"testing"|\bTestingT\b/m
const ASSERTS =
  /\bassert\w*[ (.!]|\bAssertionError\b|\b(expected|want)\b.*\b(got|actual)\b|\b(got|actual)\b.*\b(expected|want)\b/
const HAS_LOGIC = /\b(function|def|fn|func|class|lambda|return|sub)\b|=>|\) *\{/
const TESTS_WORD =
  /^(assert\w*|expect\w*|golden|oracle|fixtures?|fakes?|mocks?|stubs?|harness|test(s|ing|utils?|helpers?|kit|data)?)$/
const JUDGING_WORD =
  /^(check|verify|same|equals?|equivalent|eq|close|near(ly)?|approx\w*|compare|tolerance|within|agrees?|reference|samples?|examples?|cases|scenarios|seeds?|vectors|support|helpers?|matchers?|factor(y|ies))$/

/** How much speaks for `path` being a helper of `users`, the tests that use it. At 0 or below, nothing does. */
export function signsOfHelper(graph: Graph, path: string, users: string[]): number {
  const text = graph.files.text(path) ?? ""
  const tests = users
    .slice(0, 20)
    .map((user) => `${baseName(user)}\n${graph.files.text(user)}`)
    .join("\n")
  const mentioned = new Set(tests.match(/\w+/g))
  const used = graph.factsOf(path).declares.filter((name) => mentioned.has(name))
  const [own, declared] = [wordsOf(posix.parse(path).name), used.flatMap(wordsOf)]
  const local = graph.local(path)
  const folder = wordsOf(baseName(parentOf(local)))
  const signs: [boolean, number][] = [
    [LOADS_FRAMEWORK.test(text), 2],
    [ASSERTS.test(text), 1],
    [declared.some((word) => TESTS_WORD.test(word)), 2],
    [[...own, ...folder, ...declared].some((word) => JUDGING_WORD.test(word)), 1],
    [own.some((word) => TESTS_WORD.test(word)), 2],
    [folder.some((word) => TESTS_WORD.test(word)) || isNamedLikeAnswer(local), 1],
    [used.some((name) => judgesIn(tests, name, text)), 1],
    // It is a table, and nothing but the tests looks at it.
    [!HAS_LOGIC.test(text) && used.length > 0, 1],
    // No user of the product could import it either.
    [/(^|\/)(_[a-z]|internal\/)/.test(local), 1],
    [used.some((name) => isTitleIn(tests, name)), -2],
  ]
  return signs.reduce((sum, [holds, weight]) => sum + (holds ? weight : 0), 0)
}

/** Whether the tests use `name` to compare two things, as what they expect, or as their table of cases. */
function judgesIn(tests: string, name: string, source: string): boolean {
  const it = String.raw`(?:\w+(?:\.|::))*${name.replace(/\W/g, "")}\b`
  const twoArguments = String.raw`${it}\(.*,.*\)`
  const uses = [
    String.raw`(?:\bassert(?:\.ok|True|!)?[ (]|\bif !)${twoArguments}(?:\);?| \{)?$`,
    String.raw`(?:[=!]= |\.to(?:Be|Equal|StrictEqual)\(|[eE]qual\(.*\), |assertEquals\(|want :?= )${it}`,
    String.raw`(?:\b(?:of|in|range) |\.each\(|parametrize\(.*, )${it}`,
    ...(/\b(throw|raise|assert|panic|Fatal|Errorf)/.test(source) ? [String.raw`^\s*${twoArguments};?$`] : []),
  ]
  return tests
    .split("\n")
    .some((line) => line.length < 300 && line.includes(name) && uses.some((use) => new RegExp(use).test(line)))
}

/** Whether a test or its file is named after `name`. */
function isTitleIn(tests: string, name: string): boolean {
  const spelt = wordsOf(name).join("[-_]?")
  const title = String.raw`(?:\btest_?|\b(?:describe|it|test)\(["'\x60])${spelt}(?:\b|_)|^${spelt}[._](?:test|spec)`
  return spelt.length > 2 && new RegExp(title, "im").test(tests)
}

function wordsOf(name: string): string[] {
  return name
    .split(/[^A-Za-z\d]+|(?<=[a-z])(?=[A-Z])/)
    .filter(Boolean)
    .map((word) => word.toLowerCase())
}
