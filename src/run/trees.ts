// The effects that look at the work tree, or move it.
import { dirname } from "node:path"
import { hasJudge } from "../core/ballots.js"
import type { AttemptKind } from "../core/events.js"
import type { Judged, State } from "../core/state.js"
import { isShellCheck } from "../plan/checks.js"
import { barSettings, unwrapped } from "../plan/demands.js"
import { hashOf } from "../plan/hash.js"
import { takeWaysBack } from "../workspace/replace.js"
import { noteSurroundings, notRolledBack } from "../workspace/saved/surroundings.js"
import type { Actor } from "../workspace/saved/watch.js"
import { largeChangeWarnings } from "../workspace/shrink.js"
import { attemptOf, type RunContext, stateOf } from "./context.js"
import { withoutUnseenTests } from "./first-tests/files.js"
import { promptSource } from "./setup.js"
import { refuseUnreadable } from "./unfit.js"

interface TurnWatch<T> {
  /** May change the tree that was left once more, while it is still watched, and returns what it then is. */
  settle?(left: string, result: T): Promise<string>
  checks?: boolean
  confined?: boolean
  by?: Actor
}

export async function look(ctx: RunContext): Promise<void> {
  // Whatever a crash left being watched is settled first, so that it is not sealed as the user's.
  ctx.keeper?.prepare()
  const { tree, notices } = await release(ctx, await ctx.snapshots.take())
  for (const notice of takeWaysBack(dirname(ctx.snapshots.store.dir))) ctx.reporter.warn(notice)
  notices.push(...told(ctx, await ctx.keeper?.look(tree)))
  for (const warning of ctx.keeper?.warnings() ?? []) ctx.reporter.warnOnce(warning)
  const { setup } = ctx
  const plan = unwrapped(setup.plan)
  const functions = Object.values(setup.functions.checks).map(String)
  const demands = [promptSource(plan.goal, setup), ...barSettings(plan), functions, ...(stateOf(ctx).followUps ?? [])]
  const bar = hashOf([demands, ctx.options.part?.context, await ctx.guard.seal(), ctx.options.checkOnly?.since?.tree])
  ctx.journal.record({ type: "looked", tree, bar, ...(notices.length > 0 && { notices }) })
}

/** Runs something that the worker's code has a hand in, and returns the tree that it left, with the bar intact. */
export async function watched<T>(
  ctx: RunContext,
  action: () => Promise<T>,
  { checks = false, confined = false, by = checks ? "checks" : "worker", settle }: TurnWatch<T> = {},
): Promise<{ result: T; tree: string; notices: string[] }> {
  const before = stateOf(ctx).tree
  await watch(ctx, before)
  const result = await action()
  const taken = checks ? await ctx.snapshots.takeAfterChecks(before) : await ctx.snapshots.take()
  const after = settle ? await settle(taken, result) : taken
  for (const warning of largeChangeWarnings(ctx.snapshots.store, before, after)) ctx.reporter.warnOnce(warning)
  const { tree, notices } = await release(ctx, after, { confined, byWorker: by === "worker" })
  return { result, tree, notices: [...notices, ...told(ctx, await ctx.keeper?.release(tree, by))] }
}

/** What changes from now until the next `look`, or the end of `watched`, is not the user's doing. */
export async function watch(ctx: RunContext, tree: string): Promise<void> {
  await ctx.guard.watch(tree)
  ctx.keeper?.watch()
}

export async function begin(ctx: RunContext, kind: AttemptKind): Promise<void> {
  const tree =
    kind === "baseline"
      ? await ctx.snapshots.baseline({ justLooked: true })
      : kind === "round"
        ? await withoutUnseenTests(ctx)
        : stateOf(ctx).tree
  if (kind === "baseline") await refuseUnreadable(ctx)
  const { keepBest, also, worker } = ctx.setup.plan
  if ((kind === "round" && (keepBest || worker.whenStalled)) || (kind === "finish" && also.length > 0))
    await noteSurroundings(ctx.snapshots, ctx.dir, tree)
  ctx.journal.record({ type: "began", kind, tree, at: Date.now() })
}

export function open(ctx: RunContext): void {
  ctx.journal.record({ type: "opened" })
  const state = stateOf(ctx)
  if (!state.opening?.alreadyGreen || state.followUpWaits) return
  const remedy = hasJudge(state) ? "a judge will decide on the goal" : "there is no judge to decide on the goal"
  const advice = state.run.plan.checks.some(isShellCheck) ? " Add a check that fails until the goal is met." : ""
  ctx.reporter.warn(
    `Every check already passes before any work, which proves nothing. A round is done anyway, and ${remedy}.${advice}`,
  )
}

export function endPass(ctx: RunContext, kept: boolean): void {
  const pass = ctx.setup.plan.also[stateOf(ctx).opening?.passes ?? 0]
  if (!attemptOf(ctx).work) ctx.reporter.warn(`The finishing pass "${pass}" was not made: the budget is spent.`)
  ctx.journal.record({ type: "pass-ended", kept })
}

export async function rollBack(ctx: RunContext, { tree, why, since }: NonNullable<State["rollback"]>): Promise<void> {
  const { last } = stateOf(ctx)
  // The guard sees the rollback as the worker's own undoing, so what it knows of the originals stays true.
  const { result, tree: left, notices } = await watched(ctx, () => ctx.snapshots.restore(tree), { by: "rollback" })
  // Under `commit each cycle` the rounds before a stall are in commits of our own, and the way back gets one too.
  const isCommitted = since !== undefined && ctx.afterRound !== undefined
  const remaining = await notRolledBack(ctx.snapshots, ctx.dir, tree, { commits: !isCommitted })
  const rounds =
    since !== undefined && since + 1 < (last?.round ?? 0) ? `Rounds ${since + 1} to ${last?.round} were` : undefined
  const what = last?.verdict.ok ? "The last changes were" : (rounds ?? `Round ${last?.round} was`)
  const notice = `${what} rolled back, because ${why}.`
  ctx.journal.record({
    type: "rolled-back",
    tree: left,
    saved: result.saved,
    notices: [notice, ...notices, ...remaining.map(ctx.redactor.text)],
  })
  ctx.reporter.warn(
    `${notice} What it displaced is kept: \`loop restore ${result.saved.slice(0, 12)}\` brings it back.`,
  )
  for (const warning of remaining) ctx.reporter.warn(warning)
  if (result.blocked.length > 0)
    ctx.reporter.warn(`Not put back, because an ignored file is in the way: ${result.blocked.slice(0, 10).join(", ")}.`)
  if (last && !last.verdict.ok) await afterRound(ctx, last)
}

/** A commit runs the user's hooks over the worker's files, so what they rewrite is the worker's too. */
export async function afterRound(ctx: RunContext, round: Judged): Promise<void> {
  const follow = ctx.afterRound
  if (!follow) return
  // In a commit, the worker could read them.
  const bare = await withoutUnseenTests(ctx)
  if (bare !== stateOf(ctx).tree) ctx.journal.record({ type: "looked", tree: bare, bar: stateOf(ctx).bar })
  const { tree, notices } = await watched(ctx, () => follow(round), { by: "commit" })
  if (tree !== stateOf(ctx).tree) ctx.journal.record({ type: "looked", tree, bar: stateOf(ctx).bar, notices })
}

async function release(
  ctx: RunContext,
  left: string,
  how?: Parameters<RunContext["guard"]["release"]>[1],
): Promise<{ tree: string; notices: string[] }> {
  const { tree, notices } = await ctx.guard.release(left, how)
  return { tree, notices: told(ctx, notices) }
}

/** Warns the user of each, and returns them as the journal and the worker may have them. */
function told(ctx: RunContext, notices: string[] = []): string[] {
  for (const notice of notices) ctx.reporter.warn(notice)
  return notices.map(ctx.redactor.text)
}
