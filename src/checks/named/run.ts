import { basename, join, relative, sep } from "node:path"
import type { TestCheck } from "../../plan/plan.js"
import { closest } from "../../plan/suggest.js"
import { plural } from "../../plan/wording.js"
import { bound } from "../../process/output.js"
import { realPath } from "../../workspace/repository.js"
import { type Execution, execute, MAX_OUTPUT_CHARS } from "../execute.js"
import type { CheckOutcome, CheckRunContext, TestResult } from "../outcome.js"
import { invocationFor } from "./invocation.js"
import type { TestInvocation } from "./request.js"
import { findTarget, type TestTarget } from "./target.js"

const MAX_FILES = 20

interface TestRun extends Execution {
  isUsersCommand: boolean
  matching: TestResult[]
}

/** Passes if at least one matching test ran, and all that match passed. The runner's report decides, not its exit code. */
export async function runNamedTest(check: TestCheck, context: CheckRunContext): Promise<Omit<CheckOutcome, "ms">> {
  const { cwd, readFrom = cwd, env } = context
  const target = findTarget(check.test, readFrom)
  if (target.file && target.paths.length === 0) {
    return { status: "failed", summary: `there is no file ${target.file}`, output: "" }
  }
  if (target.paths.length > MAX_FILES) {
    const summary = `${target.paths.length} files are called ${target.file}: give more of the path`
    return { status: "unknown", summary, output: "" }
  }
  const runs: TestRun[] = []
  const outputs: string[] = []
  for (const path of target.file ? target.paths : [undefined]) {
    const invocation = movedTo(cwd, readFrom, invocationFor(check, target.name, path, { cwd: readFrom, env }))
    const run = await runOne(invocation, target.name, path && join(cwd, relative(readFrom, path)), context)
    runs.push(run)
    outputs.push(context.redact(`$ ${invocation.command}\n`) + run.output)
  }
  const output = bound(outputs.join("\n"), MAX_OUTPUT_CHARS)
  const unnamed = runs.every(
    ({ isUsersCommand, tests, matching }) =>
      isUsersCommand && !(tests?.picksByPattern ? matching : tests?.tests)?.length,
  )
  const { output: _output, lastLine: _line, matching: _matching, ...observed } = runs.at(-1) as TestRun
  const unreadable = runs.find(({ reports }) => reports?.problem)?.reports?.problem
  if (unreadable) return { status: "unknown", summary: unreadable, output, observed }
  if (unnamed) return { ...byExitCode(runs), output, observed }
  const tests = runs.flatMap((run) => run.matching)
  const counts = { passed: 0, failed: 0, skipped: 0 }
  for (const { status } of tests) counts[status]++
  const problem = problemWith(runs, tests, target)
  const failed = new Set(tests.flatMap(({ name, status }) => (status === "failed" ? name : [])))
  const failures = runs.flatMap(({ tests }) => tests?.failures ?? []).filter(({ name }) => failed.has(name))
  return {
    status: problem ? "failed" : "passed",
    summary: problem ?? `${plural(counts.passed, "matching test")} passed`,
    output,
    observed,
    ...(failures.length > 0 && { failures }),
    tests: { counts, tests, complete: runs.every((run) => run.tests?.complete ?? true) },
  }
}

/** An invocation that was worked out from the files at `from`, for a command that finds them at `to`. */
function movedTo(to: string, from: string, invocation: TestInvocation): TestInvocation {
  if (to === from) return invocation
  const { cwd, env = {} } = invocation
  const moved = Object.entries(env).map(([name, value]) => [name, value?.replaceAll(from, () => to)])
  return { ...invocation, cwd: join(to, relative(from, cwd)), env: Object.fromEntries(moved) }
}

async function runOne(
  invocation: TestInvocation,
  name: string,
  path: string | undefined,
  context: CheckRunContext,
): Promise<TestRun> {
  const { command, cwd, env, isUsersCommand = false } = invocation
  const execution = await execute(command, { ...context, cwd, env: { ...context.env, ...env } }, { tests: true })
  const wanted = spaced(invocation.name ?? name)
  const isInFile = (test: TestResult) => {
    if (!path || !test.file) return invocation.inFile?.(test) ?? true
    // The runner may give files relative to a root of its own.
    return [path, realPath(path)].some((own) => own.endsWith(join(sep, test.file ?? "")))
  }
  const matching = (execution.tests?.tests ?? [])
    .filter((test) => spaced(test.name).includes(wanted) && isInFile(test))
    .map((test) => (path ? { ...test, file: relative(context.cwd, path).replaceAll(sep, "/") } : test))
  return { ...execution, isUsersCommand, matching }
}

/** A suite and its test may be written with or without the ">" between them. */
function spaced(name: string): string {
  return name.replaceAll(" > ", " ")
}

/** For `run tests with`, when the command's output names no test, or none as the user's pattern spells it. */
function byExitCode(runs: TestRun[]): Omit<CheckOutcome, "ms" | "output"> {
  const bad = runs.find(({ code, tests }) => code !== 0 || (tests && (!tests.complete || tests.counts.passed === 0)))
  if (!bad) return { status: "passed", summary: "exit 0", ...(runs[0]?.tests && { tests: runs[0].tests }) }
  return { status: "failed", summary: bad.code === 0 ? "exit 0, but no test ran to its end" : bad.ending }
}

function problemWith(runs: TestRun[], tests: TestResult[], target: TestTarget): string | undefined {
  const stopped = runs.find(({ code }) => code === null)
  if (stopped) return stopped.ending
  const failed = tests.filter(({ status }) => status === "failed")
  if (failed[0]) return `${failed.length} of ${tests.length} matching failed: ${failed[0].name}`
  // Other tests may fail. A failure that no test accounts for, such as a file that does not load, may hide ours.
  const broken = runs.find((run) => run.code !== 0 && !run.tests?.tests.some(({ status }) => status === "failed"))
  const early = runs.some((run) => run.tests?.complete === false)
  if (tests.length === 0 && !early) return noMatch(runs, target) + (broken ? ` (${broken.ending})` : "")
  const skipped = tests.filter(({ status }) => status === "skipped")
  if (skipped[0] && (target.name || skipped.length === tests.length)) return `skipped: ${skipped[0].name}`
  if (early) return "the runner's report ends early"
  return broken && `${broken.ending}, although the matching tests passed`
}

function noMatch(runs: TestRun[], { file, name }: TestTarget): string {
  const names = runs.flatMap((run) => run.tests?.tests.slice(0, 1000) ?? []).map((test) => test.name)
  const guess = name && closest(name, [...names, ...names.map((full) => full.split(" > ").at(-1) ?? full)])
  const what = name ? `no test with "${name}" in its name ran` : "no test ran"
  return `${what}${file ? ` in ${basename(file)}` : ""}${guess ? `; the nearest is "${guess}"` : ""}`
}
