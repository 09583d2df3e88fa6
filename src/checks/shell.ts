import { goingOn } from "../ecosystems/early-stop.js"
import { goFlag } from "../ecosystems/go/flags.js"
import { messageOf } from "../errors.js"
import type { CommandCheck, MetricCheck, ShellCheck } from "../plan/plan.js"
import { execute } from "./execute.js"
import { measureAlone, sampleOf } from "./metric.js"
import { runNamedTest } from "./named/run.js"
import { compareRuns, whyUnreadable, whyUnrecognised } from "./new-failures.js"
import { describeRun, failuresOf, type Observed } from "./observed.js"
import type { CheckOutcome, CheckRunContext, WholeOutput } from "./outcome.js"

type UntimedOutcome = Omit<CheckOutcome, "ms">

const EXPECTING = { passes, nothing: findsNothing, "no new failures": hasNoNewFailures }

/** Runs a command, test or metric check. Never rejects: what goes wrong here is could-not-tell. */
export async function runShellCheck(check: ShellCheck, context: CheckRunContext): Promise<CheckOutcome> {
  const started = performance.now()
  const globs = check.kind === "metric" ? undefined : check.results
  let whole: WholeOutput | undefined
  const onLongOutput = (latest: WholeOutput): void => {
    whole = latest
  }
  const result = await run(check, { ...context, onLongOutput, results: globs && { globs, cwd: context.cwd } }).catch(
    (error): UntimedOutcome => ({ status: "unknown", summary: `could not be run: ${messageOf(error)}`, output: "" }),
  )
  const cancelled = context.signal.aborted && ({ status: "unknown", summary: "cancelled" } as const)
  return {
    ...result,
    summary: context.redact(result.summary),
    ...(whole && result.status !== "passed" && { whole }),
    ...cancelled,
    ms: Math.round(performance.now() - started),
  }
}

async function run(check: ShellCheck, context: CheckRunContext): Promise<UntimedOutcome> {
  switch (check.kind) {
    case "command":
      return repeat(check.times, () => EXPECTING[check.expect](check.command, uncached(check, context)))
    case "test":
      return repeat(check.times, () => runNamedTest(check, context))
    case "metric":
      return runMetric(check, context)
  }
}

/** Go would answer every run after the first from its cache. */
function uncached({ command, times }: CommandCheck, context: CheckRunContext): CheckRunContext {
  return times > 1
    ? { ...context, env: { ...context.env, ...goFlag("-test.count=1", command, context.cwd, context.env) } }
    : context
}

async function repeat(times: number, once: () => Promise<UntimedOutcome>): Promise<UntimedOutcome> {
  for (let run = 1; ; run++) {
    const result = await once()
    if (times <= 1) return result
    if (result.status !== "passed") return { ...result, summary: `run ${run} of ${times}: ${result.summary}` }
    if (run >= times) return { ...result, summary: `${result.summary}, ${times} times in a row` }
  }
}

async function passes(command: string, context: CheckRunContext): Promise<UntimedOutcome & { observed: Observed }> {
  const { output, lastLine: _, ...observed } = await execute(command, context, { tests: true })
  const status = observed.code !== 0 ? "failed" : observed.reports?.problem ? "unknown" : "passed"
  const failures = status === "failed" ? failuresOf(observed) : []
  return {
    ...{ status, summary: describeRun(observed), output, observed },
    ...(observed.tests && { tests: observed.tests }),
    ...(failures.length > 0 && { failures }),
  }
}

async function hasNoNewFailures(command: string, context: CheckRunContext): Promise<UntimedOutcome> {
  const { failures: _, ...outcome } = await passes(goingOn(command, context.cwd), context)
  const { observed: now, output } = outcome
  const unknown = (summary: string): UntimedOutcome => ({ ...outcome, status: "unknown", summary, lacksBaseline: true })
  const before = (await context.baseline?.(now)) ?? now
  if (typeof before === "string") return unknown(`${outcome.summary}; ${before}`)
  const unread = before === now ? whyUnreadable(now) : undefined
  const unrecognised = before.tests || before.diagnostics ? undefined : whyUnrecognised(now, command, output)
  if (unread ?? unrecognised) return unknown(`${outcome.summary}; ${unread ?? unrecognised}`)
  const why = whyUnreadable(before)
  if (why) return unknown(`on the baseline's files: ${describeRun(before)}; ${why}`)
  return { ...outcome, ...compareRuns(before, now, context.readFrom ?? context.cwd) }
}

async function findsNothing(command: string, context: CheckRunContext): Promise<UntimedOutcome> {
  const { output, lastLine, ...observed } = await execute(command, context, { diagnostics: true })
  const { code, diagnostics, reports } = observed
  const silent = output.trim() === ""
  const [read, failures] = [{ output, observed, summary: describeRun(observed) }, failuresOf(observed)]
  if (diagnostics) return { ...read, status: "failed", failures }
  if (code === 0 && silent && reports?.problem) return { ...read, status: "unknown" }
  if (code === 0 && silent) return { ...read, status: "passed", summary: "found nothing" }
  let summary = code === 0 ? "exit 0, but it printed something" : read.summary
  if (code === 1 && silent)
    summary += " with no output; if that is grep finding no match, write the check as `! grep …`"
  if (code === 0 && lastLine.startsWith("> ") && /\bp?npm /.test(command))
    summary += "; `npm run -s` leaves out npm's own lines"
  return { ...read, status: "failed", summary }
}

function runMetric(check: MetricCheck, context: CheckRunContext): Promise<UntimedOutcome> {
  return measureAlone(check, async () => sampleOf(await execute(check.command, context)))
}
