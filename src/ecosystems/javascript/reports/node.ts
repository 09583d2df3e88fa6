// node:test writes TAP to a pipe up to Node 22, and its spec format from Node 23.

import { isAbsolute, resolve } from "node:path"
import { isFile } from "../../../plan/imports.js"
import { textOf } from "../../../workspace/project.js"
import { Excerpt } from "../../excerpt.js"
import { MAX_EXPLAINED, type ReportReader, type TestResult, type TestTally } from "../../tally.js"

const SCRIPT = /\.[cm]?[jt]sx?$/
const DECLARES_TEST = /(^|; ?)(await )?(test|it|describe|suite)(\.\w+)?\(/m
const TAP_LINE = /^( *)(?:# Subtest: (.*)|(not )?ok(?: \d+)?(?: -)?(?: (.*))?)$/
const SPEC_LINE = /^( *)([▶✔✖﹣⚠]) (.*?)(?: \((\d+(?:\.\d+)?)ms\)( # .*)?)?$/

export interface NodeContext {
  cwd: string
  /** Tests are being selected, so a file may rightly report none. */
  filtered: boolean
}

interface TapFailure {
  said: Excerpt
  comments: Excerpt
  /** The key of the YAML block that is being read. */
  key?: string
  /** It failed only because tests inside it did. */
  inSubtests?: boolean
}

export function tapReader(tally: TestTally, context: NodeContext): ReportReader {
  const suites: string[] = []
  let open = false
  /** The latest result. Only the YAML block under it tells a suite from a test. */
  let latest: (TestResult & { indent: string; suite?: boolean; failure?: TapFailure }) | undefined
  let inYaml = false
  /** The comments since the last result. They hold what a file that crashed has printed. */
  let comments = new Excerpt()
  /** The results at the top level, and how many a plan that came before them has promised. */
  let [results, planned] = [0, -1]
  const settle = () => {
    const { name = "", failure } = latest ?? {}
    if (latest && !latest.suite) {
      if (latest.indent || !isFileEntry(latest, tally, context)) {
        tally.add(latest)
        if (failure) tally.explain(name, failure.said)
      } else if (failure) {
        tally.count({ failed: 1 })
        tally.broke(name, failure.comments)
      }
    } else if (failure && !failure.inSubtests) tally.broke(name, failure.said)
    latest = undefined
  }
  return {
    firstLine: /^TAP version 1[34]$/m,
    read(line) {
      if (/^TAP version 1[34]$/.test(line)) {
        if (open) tally.endedEarly()
        tally.count()
        ;[open, inYaml, results, planned] = [true, false, 0, -1]
      } else if (latest && (inYaml || line === `${latest.indent}  ---`)) {
        inYaml = line !== `${latest.indent}  ...`
        if (line === `${latest.indent}  type: 'suite'`) latest.suite = true
        if (inYaml && latest.failure) readYaml(latest.failure, line.slice(latest.indent.length + 2))
      } else if (open && /^1\.\.\d+/.test(line)) {
        planned = Number.parseInt(line.slice(3), 10)
        open = results === 0 && planned > 0
      } else if (open) {
        const [, indent, subtest, not, rest = ""] = TAP_LINE.exec(line) ?? []
        if (indent === undefined && line.startsWith("# ")) comments.add(line.slice(2))
        if (indent === undefined) return false
        settle()
        const depth = indent.length >> 2
        const directive = /(?<!\\)# (SKIP|TODO|EXPECTED FAILURE)\b/i.exec(rest)
        suites[depth] = (subtest ?? rest.slice(0, directive?.index)).trim().replace(/\\([#\\])/g, "$1")
        const status = directive ? "skipped" : not ? "failed" : "passed"
        if (subtest !== undefined) return false
        const failure = status === "failed" ? { said: new Excerpt(), comments } : undefined
        latest = { name: suites.slice(0, depth + 1).join(" > "), status, indent, failure }
        comments = new Excerpt()
        if (!indent && ++results === planned) open = false
      }
      return false
    },
    end() {
      settle()
      if (open) tally.endedEarly()
    },
  }
}

/** Takes a line of the YAML block under a failed test, less its indentation. */
function readYaml(failure: TapFailure, line: string): void {
  const [, key, value = line.slice(2)] = /^(\w+): ?(.*)/.exec(line) ?? []
  const text = key ? value.replace(/^(['"`])(.*)\1$|^\|-?$/, "$2") : value
  failure.key = key ?? failure.key
  if (key === "location") failure.said.place = text
  else if (key === "failureType") failure.inSubtests = text === "subtestsFailed"
  else if (failure.key === "error" || failure.key === "message") failure.said.add(text)
}

/** This format does not tell a suite from a test with subtests, so both are named, and the totals do the counting. */
export function specReader(tally: TestTally, context: NodeContext): ReportReader {
  const suites: string[] = []
  let open = false
  let inTotals = false
  /** In the closing list of failures: the place that comes before each. */
  let recap: string | undefined
  /** The failures, by title, that the closing list has yet to explain. */
  const unexplained = new Map<string, Excerpt[]>()
  let said: Excerpt | undefined
  /** The top-level suite that has begun. Whatever its title, it is no file. */
  let heading: string | undefined
  return {
    firstLine: /^ *[▶✔✖﹣⚠] |^ℹ tests \d+$/m,
    read(line) {
      const [, total, number] = /^ℹ (tests|pass|fail|cancelled|skipped|todo|duration_ms) ([\d.]+)$/.exec(line) ?? []
      if (total === "tests" || total === "duration_ms") [open, inTotals] = [false, total === "tests"]
      else if (total && inTotals) {
        tally.count({ [total === "pass" ? "passed" : /skip|todo/.test(total) ? "skipped" : "failed"]: Number(number) })
      }
      const recapped = recap
      recap = /^test at (.*)/.exec(line)?.[1]
      const [, indent, mark, title = "", ms, note] = SPEC_LINE.exec(line) ?? []
      if (recapped) said = unexplained.get(title)?.shift()
      else if (line.startsWith("  ")) said?.add(line)
      else said = undefined
      if (recapped && said) said.place = recapped
      if (indent === undefined || recapped || (!ms && mark !== "▶")) return false
      const depth = indent.length >> 1
      suites[depth] = title
      const isSuite = title === heading
      if (!indent) heading = ms ? undefined : title
      // Mocha and other programs print ticks too, but in whole milliseconds.
      if (!ms?.includes(".")) return false
      open = true
      const status = note || mark === "﹣" ? "skipped" : mark === "✖" ? "failed" : "passed"
      const test = { name: suites.slice(0, depth + 1).join(" > "), status } as const
      const isTest = indent !== "" || isSuite || !isFileEntry(test, tally, context)
      if (isTest) tally.name(test)
      else if (status === "passed") tally.count({ passed: -1 })
      if (status !== "failed") return false
      // Of a file that crashed, the closing list says only that it failed.
      if (!isTest) tally.broke(title)
      else if (unexplained.size < MAX_EXPLAINED)
        unexplained.set(title, [...(unexplained.get(title) ?? []), tally.explain(test.name, new Excerpt())])
      return false
    },
    end: () => void (open && tally.endedEarly()),
  }
}

/**
 * A file that reports no test, because it has none, crashed or exited early, is listed as one test named by its path.
 * That is no test; and if it "passed" although its source declares tests, the report has ended early. But a
 * test file that does without node:test, and only loads the project's code and throws, is the one test that it is listed as.
 */
function isFileEntry({ name, status }: TestResult, tally: TestTally, { cwd, filtered }: NodeContext): boolean {
  if (!SCRIPT.test(name)) return false
  const path = resolve(cwd, name)
  if (!isFile(path) && !isAbsolute(name)) return false
  const text = textOf(path)
  const isPlainScript = /[.\-_]test\.\w+$/.test(name) && /["']\.\.?\//.test(text) && !text.includes("node:test")
  if (isPlainScript && !filtered && !DECLARES_TEST.test(text)) return false
  if (status === "passed" && !filtered && DECLARES_TEST.test(text)) tally.endedEarly()
  return true
}
