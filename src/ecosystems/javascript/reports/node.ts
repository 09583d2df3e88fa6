// node:test writes TAP to a pipe up to Node 22, and its spec format from Node 23.

import { isAbsolute, resolve } from "node:path"
import { isFile } from "../../../plan/imports.js"
import { textOf } from "../../../workspace/project.js"
import type { ReportReader, TestResult, TestTally } from "../../tally.js"

const SCRIPT = /\.[cm]?[jt]sx?$/
const DECLARES_TEST = /(^|; ?)(await )?(test|it|describe|suite)(\.\w+)?\(/m
const TAP_LINE = /^( *)(?:# Subtest: (.*)|(not )?ok(?: \d+)?(?: -)?(?: (.*))?)$/
const SPEC_LINE = /^( *)([▶✔✖﹣⚠]) (.*?)(?: \((\d+(?:\.\d+)?)ms\)( # .*)?)?$/

export interface NodeContext {
  cwd: string
  /** Tests are being selected, so a file may rightly report none. */
  filtered: boolean
}

export function tapReader(tally: TestTally, context: NodeContext): ReportReader {
  const suites: string[] = []
  let open = false
  /** The latest result. Only the YAML block under it tells a suite from a test. */
  let latest: (TestResult & { indent: string; suite?: boolean }) | undefined
  let inYaml = false
  /** The results at the top level, and how many a plan that came before them has promised. */
  let [results, planned] = [0, -1]
  const settle = () => {
    if (latest && !latest.suite) {
      if (latest.indent || !isFileEntry(latest, tally, context)) tally.add(latest)
      else if (latest.status === "failed") tally.count({ failed: 1 })
    }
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
      } else if (open && /^1\.\.\d+/.test(line)) {
        planned = Number.parseInt(line.slice(3), 10)
        open = results === 0 && planned > 0
      } else if (open) {
        const [, indent, subtest, not, rest = ""] = TAP_LINE.exec(line) ?? []
        if (indent === undefined) return false
        settle()
        const depth = indent.length >> 2
        const directive = /(?<!\\)# (SKIP|TODO|EXPECTED FAILURE)\b/i.exec(rest)
        suites[depth] = (subtest ?? rest.slice(0, directive?.index)).trim().replace(/\\([#\\])/g, "$1")
        const status = directive ? "skipped" : not ? "failed" : "passed"
        if (subtest === undefined) latest = { name: suites.slice(0, depth + 1).join(" > "), status, indent }
        if (subtest === undefined && !indent && ++results === planned) open = false
      }
      return false
    },
    end() {
      settle()
      if (open) tally.endedEarly()
    },
  }
}

/** This format does not tell a suite from a test with subtests, so both are named, and the totals do the counting. */
export function specReader(tally: TestTally, context: NodeContext): ReportReader {
  const suites: string[] = []
  let open = false
  let inTotals = false
  let inRecap = false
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
      const recapped = inRecap
      inRecap = line.startsWith("test at ")
      const [, indent, mark, title = "", ms, note] = SPEC_LINE.exec(line) ?? []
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
      if (indent || isSuite || !isFileEntry(test, tally, context)) tally.name(test)
      else if (status === "passed") tally.count({ passed: -1 })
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
