// `has no new failures`: one run of a command, against the same command's run on the baseline.
import { existsSync } from "node:fs"
import { resolve } from "node:path"
import { failureOf, type ToolDiagnostic } from "../ecosystems/diagnostics.js"
import { type CheckFailure, MAX_EXPLAINED, type TestReport, type TestResult } from "../ecosystems/tally.js"
import { plural } from "../plan/wording.js"
import { bound } from "../process/output.js"
import { inFull } from "./digest.js"
import { MAX_OUTPUT_CHARS } from "./execute.js"
import { describeRun, type Observed } from "./observed.js"
import type { CheckOutcome } from "./outcome.js"

/** These print no report when they find nothing. A script that starts one names it, or its success, in the output. */
const QUIET_WHEN_CLEAN =
  /\b(tsc|tsgo|\w*lint\w*|type-?check\w*|biome|mypy|ruff|flake8|go (vet|build)|cargo|rustc|g?cc|clang|javac)\b|[cg]\+\+ |^(Success: no issues|All checks passed!|Checked \d+ files? in | +Finished `)/m
const NAME_THEM = 'have it write JUnit XML or SARIF, and add `results in "GLOB"`'
/** Where else in the file something is: "already defined on line 12", "at src/a.c:12:5". */
const LINE_NUMBER = /(?<=\blines? |\.\w{1,5}[:(])\d+([:,-]\d+)*/g

type RunComparison = Pick<CheckOutcome, "status" | "summary"> & Partial<Pick<CheckOutcome, "failures" | "output">>

/** Why a run cannot be compared with another, if it cannot. */
export function whyUnreadable(run: Observed): string | undefined {
  const { code, tests, diagnostics, unchecked, reports } = run
  if (reports?.problem) return "mend the report, or the command that writes it"
  // These are the shell's codes for a missing program and for signals. Mocha exits with its number of failures.
  if (code === null || (code >= 126 && code < 160 && code !== tests?.counts.failed)) return "it did not run to its end"
  if (unchecked) return unchecked
  if (tests && !tests.complete) return "some tests never ran, as after a crash or under a setting such as `bail`"
  if (tests && tests.counts.failed > (tests.failures?.length ?? 0))
    return `it does not say which tests fail: ${NAME_THEM}`
  if (diagnostics?.toListAll) return `it does not print them all, which takes ${diagnostics.toListAll}`
  if (diagnostics?.listed.some(({ hides }) => hides === "all"))
    return "it checks nothing else until those errors are mended"
  const isExplained = tests?.failures || diagnostics?.counts.errors || diagnostics?.counts.warningsFail
  return code !== 0 && !isExplained ? `no failed test or diagnostic accounts for that: ${NAME_THEM}` : undefined
}

export function isClean({ code, tests, diagnostics }: Observed): boolean {
  return code === 0 && !tests?.failures && !diagnostics
}

/** A command that exits 0 with no report may be a linter that found nothing, or a runner whose report is not known. */
export function whyUnrecognised(run: Observed, command: string, output: string): string | undefined {
  const isRead = run.tests || run.diagnostics || run.reports?.written.length || run.code !== 0
  if (isRead || !output.trim() || QUIET_WHEN_CLEAN.test(`${command}\n${output}`)) return undefined
  return `it names no test, and is no known compiler or linter: write \`passes\`, or ${NAME_THEM}`
}

/** @param folder Where the work's files can be read, to tell a file that was renamed. */
export function compareRuns(before: Observed, now: Observed, folder: string): RunComparison {
  const said = describeRun(now)
  const why = whyUnreadable(now)
  const { failed, added } = addedTo(before, now, folder)
  const fresh = [...failed, ...added.map(failureOf)]
  if (why && fresh.length === 0) return { status: "unknown", summary: `${said}; ${why}` }
  // In a run that was cut short, or did not compile, tests are missing for that reason alone.
  const lost = why || (!now.tests && fresh.length > 0) ? [] : lostTests(before.tests, now.tests, failed)
  const gone = lost.length || (why || fresh.length > 0 ? 0 : fewerPass(before.tests, now.tests))
  const news = [
    failed.length > 0 && plural(failed.length, "new failure"),
    added.length > 0 && plural(added.length, "new diagnostic"),
    gone > 0 && `${plural(gone, "test")} that passed no longer ${gone === 1 ? "runs" : "run"}`,
  ].filter(Boolean)
  if (news.length === 0 && before.code === 0 && now.code !== 0) news.push("it exited 0 at the baseline")
  if (news.length === 0 && loadsNoTest(now.tests)) return { status: "unknown", summary: `${said}; no test file loads` }
  if (news.length === 0) return { status: "passed", summary: `no new failures: ${said}` }
  const failures = [...fresh, ...lost].slice(0, MAX_EXPLAINED)
  const isExplained = failures.length > 0 && failures.every(({ message }) => message)
  return {
    status: "failed",
    summary: `${news.join(", ")}${failures[0] ? ` (${headline(failures[0])})` : ""}: ${said}`,
    failures,
    // The old failures are not the worker's to mend, and would bury the new ones.
    ...(isExplained && { output: bound(failures.map(inFull).join("\n"), MAX_OUTPUT_CHARS) }),
  }
}

/**
 * The baseline for work that starts from `start`, on files that other workers have had since `before`. What they broke
 * is no old failure. A test that they removed is a matter for a ruling, and is not asked of this worker.
 */
export function inherited(before: Observed, start: Observed, folder: string): Observed {
  if (whyUnreadable(before)) return start
  if (whyUnreadable(start)) return before
  const { failed, added } = addedTo(before, start, folder)
  if (failed.length + added.length === 0) return start
  if (!before.tests || !start.tests) return before
  const running = new Set(start.tests.tests.flatMap(({ name, status }) => (status === "skipped" ? [] : name)))
  const tests = before.tests.tests.filter(({ name, status }) => status !== "passed" || running.has(name))
  const passed = Math.min(before.tests.counts.passed, start.tests.counts.passed)
  return { ...before, tests: { ...before.tests, tests, counts: { ...before.tests.counts, passed } } }
}

function addedTo(before: Observed, now: Observed, folder: string): { failed: CheckFailure[]; added: ToolDiagnostic[] } {
  return {
    failed: newlyFailing(before.tests, now.tests),
    added: newDiagnostics(before.diagnostics?.listed ?? [], now.diagnostics?.listed ?? [], folder),
  }
}

/** Nothing can be seen to break in such a run, as when the packages are not installed. */
function loadsNoTest(report: TestReport | undefined): boolean {
  return report?.broken !== undefined && report.counts.passed === 0 && report.broken.length === report.failures?.length
}

function newlyFailing(before: TestReport | undefined, now: TestReport | undefined): CheckFailure[] {
  const failedIn = (report?: TestReport): TestResult[] =>
    report?.tests.filter(({ status }) => status === "failed") ?? []
  const unlistedIn = (report?: TestReport): CheckFailure[] => report?.failures?.slice(failedIn(report).length) ?? []
  const fresh = new Set(lacking(now?.tests ?? [], before?.tests ?? [], "failed"))
  return [
    ...failedIn(now).flatMap((test, at) => (fresh.has(test) ? (now?.failures?.[at] ?? []) : [])),
    ...unpaired(unlistedIn(now), unlistedIn(before), ({ name }) => name),
  ]
}

function lostTests(
  before: TestReport | undefined,
  now: TestReport | undefined,
  failed: CheckFailure[],
): CheckFailure[] {
  const message = "It passed at the baseline, and is now missing or skipped."
  const lost = lacking(before?.tests ?? [], now?.tests ?? [], "passed")
  const missing = lost.map(({ name, file }): CheckFailure => ({ name, message, ...(file && { place: file }) }))
  return unpaired(missing, failed, ({ name }) => name)
}

/** For a runner that only counts the tests that pass. */
function fewerPass(before: TestReport | undefined, now: TestReport | undefined): number {
  return Math.max(0, (before?.counts.passed ?? 0) - (now?.counts.passed ?? 0))
}

/** Those of `tests` with this status whose counterpart in `others` has another, or that have none. */
function lacking(tests: TestResult[], others: TestResult[], status: TestResult["status"]): TestResult[] {
  const [own, theirs] = identities(tests, others)
  const withStatus = (all: TestResult[], ids: string[]) =>
    all.map((test, at) => ({ test, id: ids[at] ?? "" })).filter(({ test }) => test.status === status)
  return unpaired(withStatus(tests, own), withStatus(others, theirs), ({ id }) => id).map(({ test }) => test)
}

/**
 * A test is known by its name and file, or by its name alone if it has moved. Tests that share both are told apart by
 * their order, as long as there are as many of them as before: or mending one would excuse breaking another.
 */
function identities(a: TestResult[], b: TestResult[]): [string[], string[]] {
  const placed = ({ name, file = "", scope = "" }: TestResult): string => `${name}\0${scope}\0${file}`
  const keysOf = (tests: TestResult[], others: TestResult[]): string[] => {
    const known = new Set(others.map(placed))
    return tests.map((test) => (known.has(placed(test)) ? placed(test) : test.name))
  }
  const [ofA, ofB] = [keysOf(a, b), keysOf(b, a)]
  const [inA, inB] = [countsOf(ofA), countsOf(ofB)]
  const numbered = (keys: string[]): string[] => {
    const seen = new Map<string, number>()
    return keys.map((key) => {
      seen.set(key, (seen.get(key) ?? 0) + 1)
      return inA.get(key) === inB.get(key) ? `${key}\0${seen.get(key)}` : key
    })
  }
  return [numbered(ofA), numbered(ofB)]
}

/** A diagnostic is known by its file, rule and message. It may also go with its file to a new name. */
function newDiagnostics(before: ToolDiagnostic[], now: ToolDiagnostic[], folder: string): ToolDiagnostic[] {
  const what = ({ tool, severity, code, message }: ToolDiagnostic): string =>
    [tool, severity, code, message.replace(LINE_NUMBER, "")].join("\0")
  const where = (each: ToolDiagnostic): string => [what(each), each.scope, each.file].join("\0")
  // Of several that are alike, the new one is most likely one that is on a line where none was.
  const atLine = (each: ToolDiagnostic): string => `${where(each)}\0${each.line}`
  const [added, mended] = [unpaired(now, before, atLine), unpaired(before, now, atLine)]
  const fresh = unpaired(added, mended, where)
  const exists = (file = ""): boolean => existsSync(resolve(folder, file))
  const moved = fresh.length > 0 ? unpaired(mended, added, where).filter(({ file }) => !exists(file)) : []
  const oldFiles = new Set(before.map(({ file }) => file))
  const mayHaveMoved = fresh.filter(({ file }) => moved.length > 0 && !oldFiles.has(file) && exists(file))
  const didNot = new Set(unpaired(mayHaveMoved, moved, what))
  const renamed = new Set(mayHaveMoved.filter((each) => !didNot.has(each)))
  return fresh.filter((each) => !renamed.has(each))
}

/** `items`, less one for each of `others` with the same key. */
export function unpaired<T>(items: T[], others: T[], key: (item: T) => string): T[] {
  const left = countsOf(others.map(key))
  return items.filter((item) => {
    const count = left.get(key(item)) ?? 0
    left.set(key(item), count - 1)
    return count <= 0
  })
}

function countsOf(keys: string[]): Map<string, number> {
  const counts = new Map<string, number>()
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1)
  return counts
}

function headline({ name, place }: CheckFailure): string {
  return `${name.slice(0, 100)}${place ? ` at ${place}` : ""}`
}
