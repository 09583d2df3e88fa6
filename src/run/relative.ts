// Which files a target that is relative to the baseline is measured against.
import type { CheckOutcome } from "../checks/outcome.js"
import type { State } from "../core/state.js"
import { describeCheck, type RelativeCheck } from "../plan/checks.js"
import { LOOP_FOLD } from "../state/fold.js"
import { readJournal } from "../state/journal.js"
import type { RunInCopy, TurnsRequest } from "../verify/guard.js"
import { attemptOf, type RunContext, stateOf } from "./context.js"
import { NO_BASELINE } from "./failure-baseline.js"

/** `work` runs a check in the copy that is being verified. Without it, the live tree's files are copied. */
export async function runRelative(ctx: RunContext, check: RelativeCheck, work?: RunInCopy): Promise<CheckOutcome> {
  const started = performance.now()
  const { run, tree: seen } = stateOf(ctx)
  // What the checks before this one have built must be known, or it would show through in the baseline's copy.
  const tree = work ? attemptOf(ctx).tree : await ctx.snapshots.takeAfterChecks(seen)
  const earlier = earlierBaseline(ctx, check)
  if (run.checkOnly && !run.checkOnly.since && !earlier && ctx.guard.originalOf(tree) === tree)
    return { status: "unknown", summary: NO_BASELINE, output: "", ms: 0 }
  const outcome = await ctx.guard.compare(tree, { check, earlier, work }, ctx.signal)
  return { ...outcome, ms: Math.round(performance.now() - started) }
}

/**
 * A loop keeps its first baseline for as long as its history. Once it is met its work is accepted, and the next run would
 * otherwise ask for another 20%. A check of several parts together takes the baseline of the part that it came from.
 */
function earlierBaseline(ctx: RunContext, check: RelativeCheck): TurnsRequest["earlier"] {
  const own = stateOf(ctx)
  const written = ctx.redactor.text(describeCheck(check))
  const parts = (ctx.options.part?.joined ?? []).map((dir) => readJournal(dir, LOOP_FOLD).state)
  const asksIt = ({ last }: State): boolean => last?.results?.some(({ id }) => id.includes(written)) === true
  const state = parts.find(asksIt) ?? (own.run.checkOnly?.apart ? undefined : own)
  for (const { tree, results = [] } of [state?.last, state?.opening].filter((each) => each !== undefined)) {
    const baseline = results.map(({ metric }) => metric?.baseline?.tree).find(Boolean)
    if (baseline && [baseline, tree].every((id) => ctx.snapshots.store.has(id))) return { baseline, tree }
  }
  if (state?.opening) return { baseline: state.opening.tree, tree: state.opening.tree }
  return attemptOf(ctx).kind === "baseline" ? { baseline: own.tree, tree: own.tree } : undefined
}
