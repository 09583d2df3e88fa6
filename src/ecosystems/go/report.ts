import { existsSync } from "node:fs"
import { join } from "node:path"
import { isFile } from "../../plan/imports.js"
import { listFolder, parseObject } from "../../state/files.js"
import { nearest, textOf } from "../../workspace/project.js"
import type { ReportReader, TestResult, TestTally } from "../tally.js"

const STATUS = { pass: "passed", fail: "failed", skip: "skipped" } as const
/** What a test printed without a line end may stand before it. */
const RESULT = /--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$/
const PACKAGE = /^(ok {2}|FAIL|\? {3})\t\S+(?:\t(?:[\d.]+s|\(cached\))| ?\t?\[)/
const STARTED = /=== RUN {3}(\S+)$/
const EVENT = /^\{(?:"Time":"[^"]*",)?"Action":"/
const PASSED_PACKAGE = /^ok {2}\t(\S+)/
/** Up to the brace that gofmt puts at the start of a line, or to the next function. */
const TEST_MAIN = /^func TestMain\(.*(?:\n(?!\}|func ).*)*/m

type Status = TestResult["status"]

/**
 * `go test`, plain or with -v. Plain output names no passing test, so there each package counts as one.
 * @param verbose It is known that -v is in force, even if no line comes to show it.
 */
export function goReader(tally: TestTally, cwd: string, verbose: boolean): ReportReader {
  const packages = { passed: 0, failed: 0 }
  const failures: string[] = []
  let running = 0
  /** The test binary has printed PASS, which one that exits from TestMain never does. */
  let concluded = false
  const unconcluded: string[] = []
  return {
    firstLine: /^(=== RUN |--- FAIL: |PASS$|(ok {2}|FAIL|\? {3})\t)/m,
    read(line) {
      if (EVENT.test(line)) return false
      const [, word, name] = RESULT.exec(line) ?? []
      const ending = PACKAGE.exec(line)?.[1]
      if (STARTED.test(line)) [verbose, running] = [true, running + 1]
      else if (word && name) {
        running--
        if (verbose) tally.add({ name, status: statusOf(word) })
        else if (failures.length < 1000) failures.push(structuredClone(name))
      } else if (line.endsWith("PASS")) concluded = true
      else if (ending) {
        const empty = line.includes("[no test")
        if (ending !== "?   " && !empty) packages[ending === "FAIL" ? "failed" : "passed"]++
        const passed = PASSED_PACKAGE.exec(line)?.[1]
        if (passed && !concluded && unconcluded.length < 10_000) unconcluded.push(structuredClone(passed))
        concluded = false
        tally.count()
      }
      return /^(=== (RUN|PAUSE|CONT|NAME) | *--- PASS: |PASS$)/.test(line)
    },
    end() {
      if (!verbose && packages.passed + packages.failed > 0) tally.count(packages)
      if (verbose) for (const name of failures) tally.add({ name, status: "failed" })
      if (verbose) for (const name of unconcluded) addUnconcluded(tally, cwd, name)
      if (verbose && running > 0) tally.endedEarly()
    },
  }
}

/**
 * `go test -json`. Up to Go 1.19, a test that prints without a line end costs the next start or result its event, and
 * its subtests theirs. Those are read from the output, where no event comes.
 */
export function goJsonReader(tally: TestTally, cwd: string): ReportReader {
  /** Tests that have started and have had no closing event, by package and name. */
  const open = new Map<string, { name: string; printed?: Status }>()
  const concluded = new Set<string>()
  const close = (key: string) => {
    const test = open.get(key)
    if (test?.printed) tally.add({ name: test.name, status: test.printed })
    else if (test) tally.endedEarly()
    open.delete(key)
  }
  return {
    firstLine: /^\{"(Time|Action)":/m,
    read(line) {
      const event = EVENT.test(line) ? parseObject<Record<string, unknown>>(line) : undefined
      if (typeof event?.Package !== "string") return false
      const [action, output] = [String(event.Action), String(event.Output).trimEnd()]
      if (output.endsWith("PASS")) concluded.add(event.Package)
      if (!event.Test && PASSED_PACKAGE.test(output) && !concluded.delete(event.Package))
        addUnconcluded(tally, cwd, event.Package)
      const [, word, printedName] = RESULT.exec(output) ?? []
      const unannounced = STARTED.exec(output)?.[1]
      const name = unannounced ?? printedName ?? String(event.Test ?? "")
      const key = `${event.Package} ${name}`
      if (action === "run") close(key)
      if (action === "run" || unannounced) open.set(key, open.get(key) ?? { name })
      else if (word && open.has(key)) open.set(key, { name, printed: statusOf(word) })
      else if (action in STATUS) {
        open.delete(key)
        if (name) tally.add({ name, status: statusOf(action) })
        else tally.count()
      }
      return false
    },
    end: () => [...open.keys()].forEach(close),
  }
}

/**
 * A package that is "ok" though its binary never printed PASS. If its TestMain can leave before it runs the tests, as
 * one does that finds no database, the package is skipped. Otherwise something else ended the process.
 */
function addUnconcluded(tally: TestTally, cwd: string, importPath: string): void {
  const folder = folderOf(cwd, importPath)
  const skips = listFolder(folder).some((name) => {
    const main = (name.endsWith("_test.go") && TEST_MAIN.exec(textOf(join(folder, name)))?.[0]) || ""
    const [before = "", ...after] = main.split(/\.Run\(\)|[( ]m(?:\)|, )/)
    return after.length > 0 && /\breturn\b|os\.Exit\(0\)/.test(before)
  })
  if (skips) tally.add({ name: importPath, status: "skipped" })
  else tally.endedEarly()
}

/** The longest tail of the import path that is a folder here, since the command may span several modules. */
function folderOf(cwd: string, importPath: string): string {
  const [root, parts] = [nearest(cwd, "go.mod", "go.work") ?? cwd, importPath.split("/")]
  const tails = parts.map((_, at) => join(root, ...parts.slice(at)))
  return tails.find((path) => existsSync(path) && !isFile(path)) ?? root
}

function statusOf(word: string): Status {
  return STATUS[word.toLowerCase() as keyof typeof STATUS]
}
