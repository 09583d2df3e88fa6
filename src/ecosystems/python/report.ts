import { countsIn, type ReportReader, type TestResult, type TestTally } from "../tally.js"

const WORD = "PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS"
const ID = String.raw`(?<file>[^\s:[][^:]*)::(?<name>[^\s[]+(?:\[.*?\])?)`
/** In the closing summary, and as pytest-xdist reports. */
const WORD_FIRST = new RegExp(String.raw`^(?:\[gw\d+\] \[ *\d+%\] )?(?<word>${WORD}) ${ID}(?: - .*| *)$`)
/** Under -v. */
const WORD_LAST = new RegExp(String.raw`^${ID} (?:<- \S+ )?(?<word>${WORD})\b`)
/** A plugin may add words of its own, such as "1 retried". */
const TOTALS = /^(=+ )?(\d+ [^,]+(?:, \d+ [^,]+)*|no tests ran) in [\d.]+s\b/
const OWN_TOTAL = /(^|, )\d+ (passed|failed|errors?|skipped|x(fail|pass)ed|deselected|warnings?)(,|$)|^no tests ran$/
const MAX_SESSION_TESTS = 100_000

/** Makes pytest list the tests that pass. */
export function pytestListing(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return { PYTEST_ADDOPTS: `${env.PYTEST_ADDOPTS ?? ""} -rpfEsxX`.trim() }
}

export function pytestReader(tally: TestTally): ReportReader {
  /** By id, since a test may be listed twice, and an error in its teardown comes after its pass. */
  let session: Map<string, TestResult> | undefined
  let summarised = false
  const close = (totals?: string) => {
    for (const test of session?.values() ?? []) tally[totals ? "name" : "add"](test)
    if (totals) tally.count(countsIn(totals))
    // Under -qq the summary comes with no totals.
    else if (session && !summarised) tally.endedEarly()
    ;[session, summarised] = [undefined, false]
  }
  return {
    firstLine:
      /^=+ (test session starts|short test summary info) =|(passed|failed|skipped|deselected|no tests ran).{0,200} in [\d.]+s/m,
    read(line) {
      const [, framed, totals] = TOTALS.exec(line) ?? []
      if (totals && (OWN_TOTAL.test(totals) || (framed && session))) close(totals)
      else if (/^=+ test session starts =/.test(line)) {
        close()
        session = new Map()
      } else if (/^=+ short test summary info =/.test(line)) [session, summarised] = [session ?? new Map(), true]
      else if (/^!+ (_pytest\.outcomes\.Exit|KeyboardInterrupt)/.test(line)) tally.endedEarly()
      else if (session && line.includes("::")) {
        const { word, file, name } = (WORD_FIRST.exec(line) ?? WORD_LAST.exec(line))?.groups ?? {}
        if (!name) return false
        const status = word === "PASSED" ? "passed" : word === "FAILED" || word === "ERROR" ? "failed" : "skipped"
        const id = structuredClone(`${file}::${name}`)
        if (session.size <= MAX_SESSION_TESTS && session.get(id)?.status !== "failed") {
          session.set(id, structuredClone({ name, file, status }))
        }
        return line.startsWith("PASSED ")
      }
      return false
    },
    end: () => close(),
  }
}

export function unittestReader(tally: TestTally): ReportReader {
  let ran: number | undefined
  return {
    firstLine: /^Ran \d+ tests? in /m,
    read(line) {
      const count = /^Ran (\d+) tests? in [\d.]+s$/.exec(line)?.[1]
      if (count) ran = Number(count)
      else if (ran !== undefined && /^(OK|FAILED|NO TESTS RAN)\b/.test(line)) {
        const sum = (pattern: RegExp) => [...line.matchAll(pattern)].reduce((all, [, n]) => all + Number(n), 0)
        const failed = sum(/(?:(?<!expected )failures|errors|successes)=(\d+)/g)
        const skipped = sum(/(?:skipped|expected failures)=(\d+)/g)
        tally.count({ passed: Math.max(0, ran - failed - skipped), failed, skipped })
        ran = undefined
      }
      return false
    },
    end() {},
  }
}
