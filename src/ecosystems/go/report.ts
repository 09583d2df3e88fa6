import { existsSync } from "node:fs"
import { join } from "node:path"
import { isFile } from "../../plan/imports.js"
import { listFolder, parseObject } from "../../state/files.js"
import { nearest, textOf } from "../../workspace/project.js"
import { Excerpt } from "../excerpt.js"
import { MAX_NAMED_TESTS, type ReportReader, type TestResult, type TestTally } from "../tally.js"

const STATUS = { pass: "passed", fail: "failed", skip: "skipped" } as const
/** What a test printed without a line end may stand before it. */
const RESULT = /--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$/
const PACKAGE = /^(ok {2}|FAIL|\? {3})\t\S+(?:\t(?:[\d.]+s|\(cached\))| ?\t?\[)/
const STARTED = /=== RUN {3}(\S+)$/
const SPEAKER = /^=== (?:RUN|CONT|NAME) +(\S+)$/
const EVENT = /^\{(?:"(?:Time|ImportPath)":"[^"]*",)?"Action":"/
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
  const failures: [name: string, said: Excerpt][] = []
  /** What each running test has printed. With -v that comes before its result, and otherwise after it. */
  const printed = new Map<string, Excerpt>()
  let speaker: Excerpt | undefined
  let hasFailedTest = false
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
      const speaks = SPEAKER.exec(line)?.[1]
      if (speaks) {
        speaker = printed.get(speaks) ?? new Excerpt()
        printed.set(speaks, speaker)
      } else if (!word && !ending && !/^(FAIL|PASS)$|^(=== |exit status )/.test(line)) speaker?.add(line)
      if (STARTED.test(line)) [verbose, running] = [true, running + 1]
      else if (word && name) {
        running--
        speaker = word === "FAIL" ? (printed.get(name) ?? new Excerpt()) : undefined
        printed.delete(name)
        hasFailedTest ||= word === "FAIL"
        if (verbose) tally.add({ name, status: statusOf(word) })
        if (verbose && speaker) tally.explain(name, speaker)
        else if (speaker && failures.length < MAX_NAMED_TESTS) failures.push([structuredClone(name), speaker])
      } else if (line.endsWith("PASS")) concluded = true
      else if (ending) {
        const empty = line.includes("[no test")
        if (ending !== "?   " && !empty) packages[ending === "FAIL" ? "failed" : "passed"]++
        const passed = PASSED_PACKAGE.exec(line)?.[1]
        if (passed && !concluded && unconcluded.length < 10_000) unconcluded.push(structuredClone(passed))
        if (ending === "FAIL" && !hasFailedTest) tally.broke(line.split(/\s/)[1] ?? "", brokenPackage(line))
        ;[concluded, hasFailedTest, speaker] = [false, false, undefined]
        tally.count()
      }
      return /^(=== (RUN|PAUSE|CONT|NAME) | *--- PASS: |PASS$)/.test(line)
    },
    end() {
      if (!verbose && packages.passed + packages.failed > 0) tally.count(packages)
      for (const [name, said] of failures) {
        if (verbose) tally.add({ name, status: "failed" })
        tally[verbose ? "explain" : "failed"](name, said)
      }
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
  const open = new Map<string, { name: string; scope: string; said: Excerpt; printed?: Status }>()
  const withFailedTest = new Set<string>()
  const concluded = new Set<string>()
  /** What the compiler printed, by package. */
  const built = new Map<string, Excerpt>()
  const add = ({ name, scope, said }: { name: string; scope: string; said?: Excerpt }, status: Status) => {
    tally.add({ name, scope, status })
    if (status !== "failed") return
    withFailedTest.add(scope)
    tally.explain(name, said ?? new Excerpt())
  }
  const close = (key: string) => {
    const test = open.get(key)
    if (test?.printed) add(test, test.printed)
    else if (test) tally.endedEarly()
    open.delete(key)
  }
  return {
    firstLine: /^\{"(Time|ImportPath|Action)":/m,
    read(line) {
      const event = EVENT.test(line) ? parseObject<Record<string, unknown>>(line) : undefined
      if (event?.Action === "build-output") {
        const said = built.get(String(event.ImportPath)) ?? new Excerpt()
        built.set(String(event.ImportPath), said)
        said.add(String(event.Output).trimEnd())
      }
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
      const test = open.get(key)
      const scope = event.Package
      if (action === "run" || unannounced) open.set(key, test ?? { name, scope, said: new Excerpt() })
      else if (word && test) test.printed = statusOf(word)
      else if (action in STATUS) {
        open.delete(key)
        if (name) add({ name, scope, said: test?.said }, statusOf(action))
        else tally.count()
        if (!name && action === "fail" && !withFailedTest.has(scope))
          tally.broke(scope, built.get(String(event.FailedBuild)) ?? brokenPackage(""))
      } else if (action === "output" && !output.startsWith("=== ")) test?.said.add(output)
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

/** The compiler's errors are read as diagnostics. Anything else has no message here, so the output is shown. */
function brokenPackage(line: string): Excerpt {
  return new Excerpt(/\[(\w+ failed)\]$/.exec(line)?.[1])
}

function statusOf(word: string): Status {
  return STATUS[word.toLowerCase() as keyof typeof STATUS]
}
