import { Excerpt } from "../excerpt.js"
import type { ReportReader, TestResult, TestTally } from "../tally.js"

const CTEST_START = /^ +Start +\d+: /
/** A test that --repeat runs again comes with no "3/9". An abort is named before the stars. */
const CTEST_RESULT = /^ *(?:\d+\/(\d+) )? *Test +#(\d+): (.+?) \.*(?: {3}(Passed) |(?:(?<=\.)\w[\w ]*)?\*\*\*(.*))/
const GTEST_START = /^\[=+\] Running \d+ tests? from /
/** What a test printed without a line end may stand before it. */
const GTEST_RESULT = /\[ +(OK|FAILED|SKIPPED) +\] ([\w/]+)\.([\w/]+)(?:, where .*)? \(\d+ ms\)$/
const GTEST_STATUS = { OK: "passed", FAILED: "failed", SKIPPED: "skipped" } as const

/** CTest, by its own lines. Its log and XML files are written only on request, or say less. */
export function ctestReader(tally: TestTally): ReportReader {
  /** By number, so that the last try of a repeated test counts. */
  const results = new Map<string, TestResult & { said: Excerpt }>()
  /** What follows a result under --output-on-failure. */
  let latest: Excerpt | undefined
  let total = 0
  let running = false
  const close = () => {
    for (const { said, ...test } of results.values()) {
      tally.add(test)
      if (test.status === "failed") tally.explain(test.name, said)
    }
    if (running && (results.size === 0 || results.size < total)) tally.endedEarly()
    results.clear()
    ;[running, total, latest] = [false, 0, undefined]
  }
  return {
    firstLine: /^(Test project |No tests were found!!!)/m,
    read(line) {
      const [, of, number, name, passed, word = ""] = CTEST_RESULT.exec(line) ?? []
      if (number && name) {
        const status = passed ? "passed" : /^(Skipped|Not Run \(Disabled\))/.test(word) ? "skipped" : "failed"
        latest = new Excerpt(word.replace(/ *[\d.]+ sec$/, ""))
        results.set(number, { name: structuredClone(name), status, said: latest })
        tally.picksByPattern = true
        total = Number(of ?? total)
      } else if (CTEST_START.test(line)) [running, latest] = [true, undefined]
      else if (/^(Test project |\d+% tests passed)/.test(line)) close()
      else if (line.startsWith("No tests were found!!!")) tally.count()
      else latest?.add(line)
      return false
    },
    isExclusive: () => running,
    end: close,
  }
}

/** A GoogleTest program. Its totals do the counting, since --gtest_brief names no test that passes. */
export function googleTestReader(tally: TestTally): ReportReader {
  let open = false
  let said = new Excerpt()
  return {
    firstLine: /^\[=+\] (Running )?\d+ tests? from /m,
    read(line) {
      const [, word, suite, name] = GTEST_RESULT.exec(line) ?? []
      const [, total, count] = /^\[ +(PASSED|FAILED|SKIPPED) +\] (\d+) tests?[.,]/.exec(line) ?? []
      const disabled = /^ +YOU HAVE (\d+) DISABLED TEST/.exec(line)?.[1]
      if (word === "FAILED") tally.explain(`${suite} > ${name}`, said)
      if (word || line.startsWith("[ RUN ")) said = new Excerpt()
      else if (open && !line.startsWith("[")) said.add(line)
      if (word) tally.name({ name: `${suite} > ${name}`, status: GTEST_STATUS[word as keyof typeof GTEST_STATUS] })
      else if (total) tally.count({ [total.toLowerCase()]: Number(count) })
      else if (disabled) tally.count({ skipped: Number(disabled) })
      else if (/^\[=+\] /.test(line)) {
        const starts = GTEST_START.test(line)
        if (open && starts) tally.endedEarly()
        open = starts
        tally.picksByPattern = true
      }
      return false
    },
    end: () => void (open && tally.endedEarly()),
  }
}
