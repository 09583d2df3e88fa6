import type { TestCounts } from "../../../core/results.js"
import { countsIn, type ReportReader, type TestTally, totalOf } from "../../tally.js"

export type ProbedRunner = "vitest" | "jest" | "mocha"

export interface RunTotals {
  runner: ProbedRunner
  counts: TestCounts
}

const LINES: [ProbedRunner, RegExp][] = [
  ["vitest", /^ +Tests {2}(\d+ [a-z].*\(\d+\)|no tests)$|^No test files found/],
  ["jest", /^Tests: +(.*\d+ total)$|^No tests found/],
  ["mocha", /^ {2}(\d+ passing) \(\d+m?[smh]\)$/],
]
const MAX_RUNS = 10_000

/**
 * The closing totals of Vitest, Jest and Mocha, for the runs that the probe did not see.
 * @param probed Read when the output has ended.
 */
export function totalsReader(tally: TestTally, probed: RunTotals[]): ReportReader {
  const printed: RunTotals[] = []
  let vitestStarts = 0
  return {
    firstLine: /^( RUN {2}v\d| +Tests {2}|Tests: |No test(s| files) found| {2}\d+ passing )/m,
    read(line) {
      if (/^ RUN {2}v\d/.test(line)) vitestStarts++
      for (const [runner, pattern] of LINES) {
        const match = pattern.exec(line)
        if (match && printed.length < MAX_RUNS) printed.push({ runner, counts: countsIn(match[1] ?? "") })
      }
      const latest = printed.at(-1)
      if (latest?.runner === "mocha" && /^ {2}\d+ (pending|failing)$/.test(line)) {
        const key = line.endsWith("pending") ? "skipped" : "failed"
        latest.counts[key] = countsIn(line)[key]
      }
      return false
    },
    end() {
      for (const [runner] of LINES) {
        const runs = printed.filter((run) => run.runner === runner)
        const seen = probed.filter((run) => run.runner === runner)
        if (runner === "vitest" && vitestStarts > Math.max(runs.length, seen.length)) tally.endedEarly()
        for (const { counts } of seen) {
          const same = runs.findIndex((run) => totalOf(run.counts) === totalOf(counts))
          runs.splice(Math.max(0, same), 1)
        }
        for (const { counts } of runs) tally.count(counts)
      }
    },
  }
}
