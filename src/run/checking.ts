import { join } from "node:path"
import { diagnosticFiles } from "../checks/diagnostic-files.js"
import { digestOf } from "../checks/digest.js"
import { runFunctionCheck } from "../checks/function.js"
import type { CheckOutcome, CheckRunContext } from "../checks/outcome.js"
import { runShellCheck } from "../checks/shell.js"
import { allPassed, type BarItem, barOf, hooksAt, PRE_COMMIT } from "../core/bar.js"
import type { CheckResult, EarlyHook, StampedFile } from "../core/events.js"
import { commandCheck, isRelative, isShellCheck, isUnseen, wantsNoNewFailures } from "../plan/checks.js"
import { hashOf } from "../plan/hash.js"
import type { LoopPlan, MachineCheck, ShellCheck } from "../plan/plan.js"
import type { Spawn } from "../process/child.js"
import { countLines } from "../process/output.js"
import { during } from "../process/steps.js"
import { NO_CHECK, type RunWithEnv, type Services } from "../services/services.js"
import type { KeptOutput } from "../state/events.js"
import { writeWhole } from "../state/files.js"
import { FILES } from "../state/paths.js"
import { shortageOf } from "../state/shortage.js"
import type { CheckRun, GuardContext } from "../verify/guard.js"
import { dropBytecode } from "../workspace/bytecode.js"
import type { View } from "../workspace/view.js"
import { findBroken } from "./broken.js"
import { attemptOf, type RunContext, stateOf } from "./context.js"
import { unwrittenResults } from "./declared-results.js"
import { baselineRun, noteWholeStart, unreadableBaseline } from "./failure-baseline.js"
import { tryUnseenTests, withoutUnseenOutput } from "./first-tests/unseen.js"
import { findHindrance } from "./hindrance.js"
import { luckFindings } from "./luck.js"
import { preCommitComplaint } from "./pre-commit.js"
import { beforeAnyProof, withProofs } from "./proving.js"
import { runRelative } from "./relative.js"
import { secretResults } from "./secrets.js"
import { failedItem, servicesIn, withLiveServices } from "./services.js"
import { withoutStamps } from "./stamps.js"
import { watched } from "./trees.js"
import { unfitResults } from "./unfit.js"

type CheckItem = BarItem<MachineCheck>

interface Ran {
  item: CheckItem
  outcome: CheckOutcome
  result: CheckResult
}

/** Past this, failing tests are told apart by their count alone. */
const MAX_FAILING_NAMES = 200

/** Runs the bar's machine checks, once more if they rewrote the tree, since a verdict is about one tree. */
export async function runChecks(ctx: RunContext): Promise<void> {
  const { kind } = attemptOf(ctx)
  const items = itemsOf(ctx, (plan) => barOf(plan).machine).filter(({ hook }) => kind !== "baseline" || !hook)
  if (kind !== "baseline") ctx.reporter.enter("verify")
  noteWholeStart(ctx)
  let hindrance: Error | undefined
  let stamped: StampedFile[] | undefined
  const runAll = async (): Promise<Ran[]> => {
    const ran = await runItems(ctx, items)
    // While a service is down, it is that which the confinement may be breaking.
    const down = ran.filter(({ item }) => !items.includes(item))
    const again = (check: ShellCheck, spawn: Spawn): Promise<CheckOutcome> => {
      const run: RunWithEnv = (env) => runCheckIn({ ...ctx, env }, check, { cwd: ctx.setup.workspace, spawn })
      return withLiveServices(ctx, (services) => services.runAsOne(down.length > 0 ? NO_CHECK : run), spawn)
    }
    if (kind === "baseline") {
      const runs = runsOf(down.length > 0 ? down : ran)
      hindrance = (await findHindrance(ctx, runs, again)) ?? unreadableBaseline(runs)
    }
    if (down.length === 0) hindrance ??= await findBroken(ctx, runsOf(ran), runInCopyOf)
    return ran
  }
  for (let rerun = false; ; rerun = true) {
    const before = stateOf(ctx).tree
    const idle = { result: [], tree: before, notices: [] }
    const settle = async (left: string, ran: Ran[]): Promise<string> => {
      const renew = !rerun && attemptOf(ctx).turns > 0 && allPassed(ran.map(({ result }) => result))
      const found = await withoutStamps(ctx, left, { again: () => runItems(ctx, items), renew })
      stamped = found.stamped.length > 0 ? found.stamped : undefined
      return found.tree
    }
    const {
      result: ran,
      tree,
      notices,
    } = items.length > 0 || ctx.setup.plan.services ? await watched(ctx, runAll, { checks: true, settle }) : idle
    if (ctx.signal.aborted) return
    // Only once the tree is no longer watched, or the line that the user then adds would be taken for the worker's.
    if (hindrance) throw hindrance
    // Putting a sealed file back hides that the checks ran against another.
    const moved = tree !== before || notices.length > 0
    if (moved && !rerun && kind !== "baseline") {
      ctx.reporter.warn("The checks changed the tree, so they run once more on the result.")
      ctx.journal.record({ type: "looked", tree, bar: stateOf(ctx).bar, notices })
      continue
    }
    const runs = ran.map(({ item: { id, check }, outcome }) => ({ id, check, outcome }))
    ctx.runs = runs
    if (kind === "baseline" || (kind === "again" && stateOf(ctx).edited && !ctx.options.checkOnly))
      await ctx.guard.baseline(tree, runs)
    const unsteady = moved && rerun ? [await unsteadyResult(ctx, before, tree)] : []
    const results = [...ran.map(({ result }) => result), ...unsteady, ...unwrittenResults(ctx, runs)]
    results.push(...(await secretResults(ctx, tree, results)), ...(await unfitResults(ctx, tree, results)))
    const complaint = await preCommitComplaint(ctx, tree, results)
    if (ctx.signal.aborted) return
    if (complaint) results.push(reported(ctx, { id: PRE_COMMIT, check: commandCheck("pre-commit") }, complaint))
    const unseen = await tryUnseenTests(ctx, tree, results)
    if (ctx.signal.aborted) return
    // The core then asks for the checks again, on the tree that has those tests.
    if ("tree" in unseen)
      return ctx.journal.record({ type: "looked", tree: unseen.tree, bar: stateOf(ctx).bar, notices })
    results.push(...unseen)
    return ctx.journal.record({ type: "checked", tree, results, stamped, ...(notices.length > 0 && { notices }) })
  }
}

export async function runHooks(ctx: RunContext, point: EarlyHook): Promise<void> {
  const items = itemsOf(ctx, (plan) => hooksAt(plan, point))
  const { result: ran, notices } = await watched(ctx, () => runItems(ctx, items), { checks: true })
  // A service that is down is the worker's to mend, so it must not keep the round from starting.
  const results = ran.flatMap(({ item, result }) => (item.hook ? result : []))
  if (!ctx.signal.aborted) ctx.journal.record({ type: "hooked", point, results, notices })
}

export async function inspect(ctx: RunContext): Promise<void> {
  const evidence = await withProofs(ctx, await ctx.guard.inspect(attemptOf(ctx).tree, ctx.runs, ctx.signal))
  if (ctx.signal.aborted) return
  const { text } = ctx.redactor
  // A finding on ignored files already says what changed beside the tree.
  const isExplained = evidence.findings.some(({ paths, diff }) => paths.length > 0 && !diff)
  const luck = evidence.failures.length > 0 || isExplained ? [] : luckFindings(stateOf(ctx), attemptOf(ctx))
  const findings = [...evidence.findings, ...luck].map((finding) => ({
    ...finding,
    message: text(finding.message),
    detail: text(finding.detail),
    diff: finding.diff && text(finding.diff),
  }))
  const results = itemsOf(ctx, (plan) => barOf(plan).machine).flatMap((item) => {
    const outcome = [...evidence.failures, ...evidence.proven].find(({ id }) => id === item.id)?.outcome
    return outcome ? [reported(ctx, item, { ...outcome, summary: text(outcome.summary) })] : []
  })
  const [untold, copy] = [evidence.untold && text(evidence.untold), text(evidence.copy)]
  const { hash, warning } = evidence.roles
  const roles = { hash, warning }
  ctx.journal.record({ type: "inspected", findings, ...(results.length > 0 && { results }), untold, copy, roles })
  if (warning) ctx.reporter.warnOnce(warning)
  for (const finding of findings) ctx.reporter.emit({ type: "finding", finding })
}

/** How verification runs things. `context` is asked only once the run has begun. */
export function runnersFor(context: () => RunContext): Pick<GuardContext, "runCheck" | "runLine" | "runLive"> {
  return {
    runCheck(check, view) {
      const ctx = context()
      return servicesIn(ctx, view).runAsOne(
        (env) => runAnyCheck({ ...ctx, env }, check, view.cwd, view),
        isUnseen(check),
      )
    },
    runLine: ({ line, cwd }, view) =>
      during(context().redactor.text(`setting up a copy with \`${line}\``), () =>
        runInView(context(), commandCheck(line), view, join(view.top, cwd)),
      ),
    async runLive(check) {
      const ctx = context()
      const run = (services: Services): Promise<CheckOutcome> =>
        services.runAsOne((env) => runAnyCheck({ ...ctx, env }, check, ctx.setup.workspace), isUnseen(check))
      return (await watched(ctx, () => withLiveServices(ctx, run), { checks: true })).result
    },
  }
}

function runInCopyOf(ctx: RunContext, check: MachineCheck, view: View): Promise<CheckOutcome> {
  return runnersFor(() => ctx).runCheck(check, view)
}

function runInView(ctx: RunContext, check: MachineCheck, view: View, cwd: string): Promise<CheckOutcome> {
  return runAnyCheck({ ...ctx, env: view.env(ctx.env) }, check, cwd, view)
}

function runAnyCheck(ctx: RunContext, check: MachineCheck, cwd: string, view?: View): Promise<CheckOutcome> {
  const { setup, signal, redactor } = ctx
  if (isRelative(check)) return runRelative(ctx, check, view && ((each) => runAnyCheck(ctx, each, cwd, view)))
  const baseline = wantsNoNewFailures(check) ? baselineRun(ctx, check) : undefined
  if (isShellCheck(check))
    return runCheckIn(ctx, check, { cwd, baseline, readFrom: view?.readFrom, spawn: ctx.confinement.checkSpawn(view) })
  const call = { round: attemptOf(ctx).round, cwd, env: ctx.env, signal, timeoutMs: setup.plan.limits.checkTimeoutMs }
  return runFunctionCheck(setup.functions.checks[check.name], { ...call, redact: redactor.text })
}

function runCheckIn(
  ctx: RunContext,
  check: ShellCheck,
  place: Pick<CheckRunContext, "cwd" | "readFrom" | "spawn" | "baseline">,
): Promise<CheckOutcome> {
  const { limits } = ctx.setup.plan
  return runShellCheck(check, {
    ...place,
    env: ctx.env,
    signal: ctx.signal,
    timeoutMs: limits.checkTimeoutMs,
    redact: ctx.redactor.text,
  })
}

function runsOf(ran: Ran[]): CheckRun[] {
  return ran.flatMap(({ item: { check }, outcome }) => (isShellCheck(check) ? [{ check, outcome }] : []))
}

/** The real checks, under the ids that the journal knows them by: its copy of the plan is redacted. */
function itemsOf(ctx: RunContext, pick: (plan: LoopPlan) => readonly CheckItem[]): CheckItem[] {
  const stored = pick(stateOf(ctx).run.plan)
  return pick(ctx.setup.plan).map((item, n) => ({ ...item, id: stored[n]?.id ?? item.id }))
}

/** One at a time, since checks share ports and databases; and all of them, so that the worker sees every failure. */
async function runItems(ctx: RunContext, items: CheckItem[]): Promise<Ran[]> {
  const { setup, signal, snapshots } = ctx
  const [stuck] = dropBytecode(snapshots.store, snapshots.top, stateOf(ctx).tree)
  if (stuck)
    ctx.reporter.warn(`The bytecode in ${stuck} cannot be deleted, so the checks may run old code. Remove that folder.`)
  return withLiveServices(ctx, async (services) => {
    const ran: Ran[] = []
    for (const item of items) {
      if (item.late && !allPassed(ran.map(({ result }) => result))) continue
      const run: RunWithEnv = (env) =>
        during(`checking ${item.id}`, () => runAnyCheck({ ...ctx, env }, item.check, setup.workspace), {
          hasEvents: true,
        })
      const outcome = await services.run(run, isUnseen(item.check))
      // No work could mend this, and as a red check it would cost every round.
      const shortage = outcome.output.startsWith("Could not start ") && shortageOf(outcome.output)
      if (shortage) ctx.giveUp(shortage)
      if (signal.aborted) break
      ran.push({ item, outcome, result: reported(ctx, item, beforeAnyProof(ctx, item.check, outcome)) })
    }
    if (items.length === 0) await services.run(NO_CHECK)
    const { failure } = services
    if (!failure || signal.aborted) return ran
    const item = failedItem(ctx, failure)
    return [{ item, outcome: failure.outcome, result: reported(ctx, item, failure.outcome) }, ...ran]
  })
}

export function reported(ctx: RunContext, item: CheckItem, outcome: CheckOutcome): CheckResult {
  const keepable = withoutUnseenOutput(ctx, outcome)
  const result = resultOf(ctx, item, keepable)
  const { status, summary, ms, tests, diagnostics, metric } = result
  ctx.reporter.emit({
    type: "check",
    check: item.id,
    status,
    summary,
    output: outcome.output,
    ...(status !== "passed" && result.log && { kept: keepWhole(ctx, result.log, keepable) }),
    ms,
    tests,
    diagnostics,
    metric,
  })
  return result
}

/** The file in which a person can read a failure. `log` is what agents and pages are given, and so is short. */
function keepWhole({ dir }: RunContext, log: string, { output, whole }: CheckOutcome): KeptOutput {
  const lines = countLines(output)
  // A check may run several commands, and the output of one that runs unseen tests is taken out.
  if (!whole || !output.includes(whole.bounded.trim())) return { file: join(dir, log), lines }
  const file = join(dir, log.replace(/\.log$/, "-whole.log"))
  const text = output.replace(whole.bounded.trim(), () => whole.text.trim())
  writeWhole(file, text)
  const total = lines - countLines(whole.bounded) + whole.lines
  return { file, lines: total, ...(whole.cut && { cut: true }) }
}

function resultOf(ctx: RunContext, { id, check, hook }: CheckItem, outcome: CheckOutcome): CheckResult {
  const { status, summary, ms, metric, tests, output } = outcome
  const kept = (text: string, ending = "log"): string => {
    const file = `${FILES.round(stateOf(ctx).latest)}/check-${hashOf(text).slice(0, 12)}.${ending}`
    writeWhole(join(ctx.dir, file), text)
    return file
  }
  const [log, digest] = [output, digestOf(outcome)].map((text) =>
    output && text !== undefined ? kept(text) : undefined,
  )
  const { counts, listed = [] } = outcome.observed?.diagnostics ?? {}
  const byFile = listed.length > 0 && {
    diagnosticFiles: kept(JSON.stringify({ files: diagnosticFiles(listed) }), "json"),
  }
  const failing = tests?.tests.filter((test) => test.status === "failed") ?? []
  const named = tests?.complete && failing.length === tests.counts.failed && failing.length <= MAX_FAILING_NAMES
  return {
    ...{ id, status, summary, ms: Math.round(ms), log, digest, hook, metric, tests: tests?.counts },
    ...(counts && { diagnostics: counts, ...byFile }),
    ...(outcome.proofs && { proofs: ctx.redactor.json(outcome.proofs) }),
    ...(isUnseen(check) && { unseen: true }),
    ...(named && { failing: failing.map(({ name }) => hashOf(name).slice(0, 8)) }),
  }
}

async function unsteadyResult(ctx: RunContext, before: string, after: string): Promise<CheckResult> {
  const paths = (await ctx.snapshots.changes(before, after)).slice(0, 10).map(({ path }) => path)
  const what = paths.join(", ") || "a sealed file"
  const summary = `each run of the checks changes ${what}, so no tree has been verified; make them leave it alone, or have git ignore it`
  const id = "the checks leave the tree as it is"
  ctx.reporter.emit({ type: "check", check: id, status: "unknown", summary, output: "", ms: 0 })
  return { id, status: "unknown", summary, ms: 0 }
}
