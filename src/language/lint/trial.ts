import { resolve } from "node:path"
import type { CheckOutcome } from "../../checks/outcome.js"
import { runShellCheck } from "../../checks/shell.js"
import { describeCheck, isShellCheck } from "../../plan/checks.js"
import type { LoopSpec } from "../../plan/functions.js"
import type { LoopPlan, ShellCheck } from "../../plan/plan.js"
import { createRedactor } from "../../process/redact.js"
import { createSpawn } from "../../process/spawn.js"
import { during } from "../../process/steps.js"
import { Services, type ServicesContext } from "../../services/services.js"
import { detectSandbox, limitedSpawn, verifyLimits } from "../../workspace/sandbox.js"
import { envFilesOf, readVariables } from "../../workspace/variables.js"
import { partsOf } from "../parts.js"
import type { LintFinding } from "./finding.js"

const RUNS = 3

export interface CheckTrial {
  where?: string
  check: string
  /** `flaky`: it passed on some runs and not on others. */
  status: CheckOutcome["status"] | "flaky"
  summary: string
  runs: number
  /** The mean time of a run. */
  ms: number
}

/** Runs each command, test and metric check a few times on the tree as it is, one at a time. */
export async function* tryChecks(
  { root, plan }: Pick<LoopSpec, "root" | "plan">,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): AsyncGenerator<CheckTrial> {
  const tried = new Set<string>()
  for (const part of partsOf(plan)) {
    if (!("loop" in part)) continue
    for (const check of part.loop.checks.filter(isShellCheck)) {
      const key = JSON.stringify([
        part.loop.workspace,
        part.loop.sandbox,
        part.loop.services,
        part.loop.environment,
        part.loop.environmentFrom,
        check,
      ])
      if (tried.has(key)) continue
      tried.add(key)
      const context = await contextOf(part.loop, root, env, signal)
      const trial = await during(`trying ${describeCheck(check)}`, () => tryCheck(check, part.loop, context))
      if (signal.aborted) return
      yield part.where ? { where: part.where, ...trial } : trial
    }
  }
}

export function trialFindings({ where, check, status, runs }: CheckTrial): LintFinding[] {
  const about = { level: "warning" as const, ...(where && { where }) }
  // Only its command is tried, which may well be green before the work.
  if (status === "passed" && !/" passes with a new test[^"]*$/.test(check)) {
    const suggestion = "Keep it as a guard, but make sure that another check fails until the work is done."
    return [{ rule: "already-green", ...about, problem: `${check} is already green, before any work.`, suggestion }]
  }
  if (status !== "flaky") return []
  const problem = `${check} is flaky: it both passed and failed in ${runs} runs on the same files.`
  return [{ rule: "flaky", ...about, problem, suggestion: "Mend it, or ask for a streak, as in `passes 5 times`." }]
}

async function contextOf(
  loop: LoopPlan,
  root: string,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<ServicesContext> {
  const cwd = resolve(root, loop.workspace)
  let spawn = createSpawn()
  if (loop.sandbox) {
    const sandbox = detectSandbox(env)
    verifyLimits(sandbox, loop.sandbox, env)
    spawn = limitedSpawn(spawn, sandbox, loop.sandbox, cwd)
  }
  const variables = readVariables(loop, envFilesOf(loop, root, env), env)
  const [timeoutMs, redact] = [loop.limits.checkTimeoutMs, createRedactor([env, variables()]).text]
  return { cwd, env: { ...env, ...variables() }, variables, spawn, signal, timeoutMs, redact }
}

async function tryCheck(check: ShellCheck, loop: LoopPlan, context: ServicesContext): Promise<CheckTrial> {
  const once = check.kind === "metric" ? check : { ...check, times: 1 }
  const run = (): Promise<CheckOutcome> => {
    const services = new Services(loop, context)
    return services.runAsOne((env) => runShellCheck(once, { ...context, env })).finally(() => services.stop())
  }
  const first = await run()
  const streak = check.kind !== "metric" && first.status === "passed" ? check.times : 1
  const timedOut = context.timeoutMs !== null && first.ms >= context.timeoutMs
  const trial: CheckTrial = {
    check: describeCheck(check),
    status: first.status,
    summary: first.summary,
    runs: 1,
    ms: first.ms,
  }
  while (trial.runs < Math.max(RUNS, streak) && trial.status !== "flaky" && !timedOut && !context.signal.aborted) {
    const outcome = await run()
    trial.runs++
    trial.ms += outcome.ms
    if ((outcome.status === "passed") === (first.status === "passed")) continue
    trial.status = "flaky"
    trial.summary = `${first.summary}, then ${outcome.summary}`
  }
  const lacksTest = trial.status === "passed" && "newTest" in check && check.newTest
  if (lacksTest) trial.summary += ", and the new test is yet to be written"
  return { ...trial, ms: Math.round(trial.ms / trial.runs) }
}
