import { Excerpt } from "../excerpt.js"
import { countsIn, type ReportReader, type TestResult, type TestTally } from "../tally.js"
import { withoutThreadId } from "./report.js"

const START = /^ +Starting \d+ tests? across \d+ binar/
/** "FAIL [   0.833s] (4/4) shop::cart adds". Older releases print no "(4/4)". */
const RESULT = /^ *(?:TRY \d+ )?([A-Z][A-Z+-]*)(?: [A-Z\d/]+)* \[[ \d.>]*s?\] (?:\([^)]*\) +)?(\S+) +(.+)$/
const SUMMARY = /^ +Summary \[[ \d.]+s\] (\d+)(\/\d+)? tests? run: (.*)/

/** cargo-nextest. It shows libtest's own report of each test that fails, which must not be counted again. */
export function nextestReader(tally: TestTally): ReportReader {
  /** By binary and name, so that the last try counts. */
  const results = new Map<string, TestResult & { said: Excerpt }>()
  let open = false
  let latest: Excerpt | undefined
  let panicked = false
  const close = (): void => {
    for (const { said, ...test } of results.values()) {
      tally.name(test)
      if (test.status === "failed") tally.explain(test.name, said)
    }
    results.clear()
    open = false
  }
  return {
    firstLine: new RegExp(START, "m"),
    read(line) {
      const [, word = "", scope, name] = (open && RESULT.exec(line)) || []
      const [, ran, of, totals] = SUMMARY.exec(line) ?? []
      if (START.test(line)) open = true
      else if (open && totals) {
        const { passed, skipped } = countsIn(totals)
        tally.count({ passed, skipped, failed: Number(ran) - passed })
        if (of) tally.endedEarly()
        close()
      } else if (name && !/^(START|SLOW|TERMINATING|DELAY|RETRY|SETUP)$/.test(word)) {
        const status = /^(PASS|LEAK|FLAKY|TMPASS)$/.test(word) ? "passed" : word === "SKIP" ? "skipped" : "failed"
        ;[latest, panicked] = [new Excerpt(), false]
        results.set(`${scope} ${name}`, { name, scope, status, said: latest })
      } else if (open) {
        panicked = (panicked && !/^(──|--- | {0,2}Cancel)/.test(line)) || / panicked at |^ *Error: /.test(line)
        if (panicked) latest?.add(withoutThreadId(line))
      }
      return false
    },
    isExclusive: () => open,
    end() {
      if (open) tally.endedEarly()
      close()
    },
  }
}
