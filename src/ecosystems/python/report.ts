import { Excerpt } from "../excerpt.js"
import { countsIn, MAX_EXPLAINED, type ReportReader, type TestResult, type TestTally } from "../tally.js"

const WORD = "PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS"
const ID = String.raw`(?<file>[^\s:[][^:]*)::(?<name>[^\s[]+(?:\[.*?\])?)`
/** In the closing summary, and as pytest-xdist reports. */
const WORD_FIRST = new RegExp(String.raw`^(?:\[gw\d+\] \[ *\d+%\] )?(?<word>${WORD}) ${ID}(?: - .*| *)$`)
/** Under -v. */
const WORD_LAST = new RegExp(String.raw`^${ID} (?:<- \S+ )?(?<word>${WORD})\b`)
/** A plugin may add words of its own, such as "1 retried". */
const TOTALS = /^(=+ )?(\d+ [^,]+(?:, \d+ [^,]+)*|no tests ran) in [\d.]+s\b/
const OWN_TOTAL = /(^|, )\d+ (passed|failed|errors?|skipped|x(fail|pass)ed|deselected|warnings?)(,|$)|^no tests ran$/
const SECTION = /^_+ (?:ERROR (?:collecting|at \w+ of) )?(.*[^_ ].*?) _+$/
const UNCOLLECTED = /^ERROR ([^\s:][^:]*?)(?: - .*)?$/
const MAX_SESSION_TESTS = 100_000

/** Makes pytest list the tests that pass. */
export function pytestListing(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return { PYTEST_ADDOPTS: `${env.PYTEST_ADDOPTS ?? ""} -rpfEsxX`.trim() }
}

export function pytestReader(tally: TestTally): ReportReader {
  /** By id, since a test may be listed twice, and an error in its teardown comes after its pass. */
  let session: Map<string, TestResult> | undefined
  let summarised = false
  /** The errors in each failure's section, under its title. The summary's own line is cut to the terminal's width. */
  const sections = new Map<string, Excerpt[]>()
  const explained = new Set<string>()
  let section: Excerpt | undefined
  const sectionOf = (title: string, line: string): Excerpt =>
    sections.get(title)?.shift() ?? new Excerpt(/ - (.*)/.exec(line)?.[1])
  const close = (totals?: string) => {
    for (const test of session?.values() ?? []) tally[totals ? "name" : "add"](test)
    sections.clear()
    explained.clear()
    if (totals) tally.count(countsIn(totals))
    // Under -qq the summary comes with no totals.
    else if (session && !summarised) tally.endedEarly()
    ;[session, summarised] = [undefined, false]
  }
  return {
    firstLine:
      /^=+ (test session starts|short test summary info|FAILURES|ERRORS) =|(passed|failed|skipped|deselected|no tests ran).{0,200} in [\d.]+s/m,
    read(line) {
      const [, framed, totals] = TOTALS.exec(line) ?? []
      const title = SECTION.exec(line)?.[1]
      if (title || /^[=-]{3}/.test(line)) section = title && sections.size < MAX_EXPLAINED ? new Excerpt() : undefined
      if (title && section) sections.set(title, [...(sections.get(title) ?? []), section])
      else if (section && line.startsWith("E ")) section.add(line.slice(1))
      else if (section) section.place ??= /^([^\s/<][^:]*\.py:\d+):/.exec(line)?.[1]
      const uncollected = summarised && UNCOLLECTED.exec(line)?.[1]
      if (uncollected) tally.broke(uncollected, sectionOf(uncollected, line))
      else if (summarised && line.startsWith("SUBFAIL"))
        tally.failed(line.split(" - ", 1)[0] ?? "", sectionOf("", line))
      else if (totals && (OWN_TOTAL.test(totals) || (framed && session))) close(totals)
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
        if (summarised && status === "failed") {
          const said = sectionOf(name.replaceAll(/(?<!\[.*)::/g, "."), line)
          // A test that fails, and then has an error in its teardown, is counted twice.
          if (explained.has(id)) tally.failed(`the teardown of ${name}`, said)
          else tally.explain(name, said)
          explained.add(id)
        }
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
  let said: Excerpt | undefined
  let previous = ""
  return {
    firstLine: /^(Ran \d+ tests? in |={70}$)/m,
    read(line) {
      const name = /^={70}$/.test(previous) && /^(?:FAIL|ERROR|UNEXPECTED SUCCESS): (.+)/.exec(line)?.[1]
      const [, file, at] = /^ {2}File "(.+)", line (\d+)/.exec(line) ?? []
      previous = line
      if (name) said = tally.failed(name, new Excerpt(), /_FailedTest|^setUp(Class|Module) /.test(name))
      else if (line.startsWith("Ran ")) said = undefined
      else if (said && file && !/[\\/][lL]ib[\\/](python|unittest)|^</.test(file)) said.place ??= `${file}:${at}`
      else if (!/^( |Traceback |[=-]{70})/.test(line)) said?.add(line)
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
