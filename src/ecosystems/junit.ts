// JUnit XML, which has no specification and is written by nearly every test runner.

import { firstLine } from "../plan/wording.js"
import { Excerpt } from "./excerpt.js"
import { xmlLibrary } from "./parsers.js"
import type { TestTally } from "./tally.js"

/** An object or lambda with no toString, in a parameterized test's name, is printed with an address that varies. */
const ADDRESS = /(\$\$Lambda[$\d]*\/(0x)?[\da-f]+)?@[\da-f]{4,8}\b/g
/** A class or module with its package, as against a file or a title. */
const PACKAGE = /^(?:[a-z_]\w*\.)+(?=[\w$]+$)(?![cm]?[jt]sx?$|py$|rb$)/

type Said = string | { "@_message"?: string; "#text"?: string }

interface ReportedCase extends Partial<Record<`@_${"name" | "classname" | "file" | "line" | "status"}`, string>> {
  failure?: Said[]
  error?: Said[]
  skipped?: unknown
}

interface ReportedSuite extends Partial<Record<`@_${"name" | "failures" | "errors"}`, string>> {
  testsuite?: (ReportedSuite | "")[]
  testcase?: ReportedCase[]
  error?: Said[]
}

/** Tallies a report, or says what is wrong with it. */
export function addJUnit(tally: TestTally, text: string): string | undefined {
  const { XMLParser, XMLValidator } = xmlLibrary()
  const valid = XMLValidator.validate(text)
  if (valid !== true) return `is not well-formed XML (line ${valid.err.line}: ${valid.err.msg.slice(0, 100)})`
  const parser = new XMLParser({
    ignoreAttributes: false,
    parseTagValue: false,
    htmlEntities: true,
    isArray: (tag, _path, _isLeaf, isAttribute) => !isAttribute && /^(testsuite|testcase|failure|error)$/.test(tag),
  })
  let root: ReportedSuite & { testsuites?: ReportedSuite | "" }
  try {
    root = parser.parse(text)
  } catch (error) {
    return `cannot be parsed (${String(error).slice(0, 100)})`
  }
  const suite = root.testsuite ? root : root.testsuites
  if (suite === undefined) return "has no <testsuite> or <testsuites> at its top"
  addSuite(tally, suite || {})
  return undefined
}

function addSuite(tally: TestTally, suite: ReportedSuite): void {
  const { testsuite = [], testcase = [], error } = suite
  tally.count()
  tally.picksByPattern = true
  for (const inner of testsuite) addSuite(tally, inner || {})
  for (const test of testcase) addCase(tally, test)
  const isEmpty = testsuite.length + testcase.length === 0
  if (error || (isEmpty && Number(suite["@_failures"] ?? 0) + Number(suite["@_errors"] ?? 0) > 0)) {
    tally.count({ failed: 1 })
    tally.broke(suite["@_name"] ?? "a suite", excerptOf(error?.[0] ?? ""))
  }
}

function addCase(tally: TestTally, test: ReportedCase): void {
  const { "@_classname": owner = "", "@_file": file, "@_line": line } = test
  const said = (test.failure ?? test.error)?.[0]
  const isSkipped = test.skipped !== undefined || /^(disabled|notrun|skipped)$/.test(test["@_status"] ?? "")
  const status = said !== undefined ? "failed" : isSkipped ? "skipped" : "passed"
  const title = test["@_name"]?.replace(/\(\)$/, "").replace(ADDRESS, "")
  // Without its package, so that the name survives a move.
  const name = [...new Set([owner.replace(PACKAGE, ""), title])].filter(Boolean).join(" > ")
  tally.add({ name, status, scope: PACKAGE.exec(owner)?.[0] })
  if (said !== undefined) tally.explain(name, excerptOf(said, file && line && `${file}:${line}`))
}

/** Some runners repeat the message in the text, some give only one of them, and some say no more than "Failed". */
function excerptOf(said: Said, place?: string): Excerpt {
  const { "@_message": message = "", "#text": text = "" } = typeof said === "string" ? { "#text": said } : said
  const isRepeated = firstLine(text).includes(firstLine(message))
  return new Excerpt(isRepeated && text ? text : `${message}\n${text}`, place)
}
