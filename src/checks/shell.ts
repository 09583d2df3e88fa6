import { goFlag } from "../ecosystems/go/flags.js"
import { messageOf } from "../errors.js"
import type { CommandCheck, MetricCheck, ShellCheck } from "../plan/plan.js"
import { plural } from "../plan/wording.js"
import { execute } from "./execute.js"
import { measureAlone, sampleOf } from "./metric.js"
import { runNamedTest } from "./named/run.js"
import type { CheckOutcome, CheckRunContext, TestReport } from "./outcome.js"

type UntimedOutcome = Omit<CheckOutcome, "ms">

/** Runs a command, test or metric check. Never rejects: what goes wrong here is could-not-tell. */
export async function runShellCheck(check: ShellCheck, context: CheckRunContext): Promise<CheckOutcome> {
  const started = performance.now()
  const result = await run(check, context).catch(
    (error): UntimedOutcome => ({ status: "unknown", summary: `could not be run: ${messageOf(error)}`, output: "" }),
  )
  const cancelled = context.signal.aborted && ({ status: "unknown", summary: "cancelled" } as const)
  return {
    ...result,
    summary: context.redact(result.summary),
    ...cancelled,
    ms: Math.round(performance.now() - started),
  }
}

async function run(check: ShellCheck, context: CheckRunContext): Promise<UntimedOutcome> {
  switch (check.kind) {
    case "command":
      return repeat(check.times, () =>
        (check.expect === "passes" ? passes : findsNothing)(check.command, uncached(check, context)),
      )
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

async function passes(command: string, context: CheckRunContext): Promise<UntimedOutcome> {
  const { code, ending, output, tests } = await execute(command, context, { tests: true })
  const status = code === 0 ? "passed" : "failed"
  return tests
    ? { status, summary: `${ending}, ${describeTests(tests)}`, output, tests }
    : { status, summary: ending, output }
}

function describeTests({ counts, complete }: TestReport): string {
  const ran = counts.passed + counts.failed
  const tests = plural(ran, "test")
  const result =
    counts.failed > 0 ? `${counts.failed} of ${tests} failed` : ran > 0 ? `${tests} passed` : "no tests ran"
  const notRun = (["skipped", "deselected"] as const).flatMap((word) => (counts[word] ? `${counts[word]} ${word}` : []))
  return [result, ...notRun, ...(complete ? [] : ["the report ends early"])].join(", ")
}

async function findsNothing(command: string, context: CheckRunContext): Promise<UntimedOutcome> {
  const { code, ending, output, lastLine } = await execute(command, context)
  const silent = output.trim() === ""
  if (code === 0 && silent) return { status: "passed", summary: "found nothing", output }
  let summary = code === 0 ? "exit 0, but it printed something" : ending
  if (code === 1 && silent)
    summary += " with no output; if that is grep finding no match, write the check as `! grep …`"
  if (code === 0 && lastLine.startsWith("> ") && /\bp?npm /.test(command))
    summary += "; `npm run -s` leaves out npm's own lines"
  return { status: "failed", summary, output }
}

function runMetric(check: MetricCheck, context: CheckRunContext): Promise<UntimedOutcome> {
  return measureAlone(check, async () => sampleOf(await execute(check.command, context)))
}
