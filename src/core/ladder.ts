// `when stalled: run with`. Each such line is a step up, taken in place of ending as stalled.
import type { Running } from "./state.js"

/** 0 until the loop has stalled. An edit to the loop may have taken steps away since. */
export function stepOf({ climbed, run }: Running): number {
  return Math.min(climbed?.step ?? 0, run.plan.worker.whenStalled?.length ?? 0)
}

export function isStalled({ progress, run }: Running): boolean {
  return progress.flat >= (run.plan.limits.stall ?? Infinity)
}

export function canClimb(state: Running): boolean {
  const { worker, cycle } = state.run.plan
  return (cycle.act || cycle.plan) && stepOf(state) < (worker.whenStalled?.length ?? 0)
}

/** Rounds and dollars go on counting. Only the flat rounds start again, from the best tree. */
export function climbedTo(state: Running, step: number): Running {
  const { progress, tree, round, run } = state
  // Under `keep the best` every setback has been rolled back already.
  const best = run.plan.keepBest || progress.best?.tree === tree ? undefined : progress.best
  const why = "the loop stalled, and an earlier tree scored better"
  return {
    ...state,
    climbed: { step, round, back: best && { round: best.round, reason: best.reason } },
    best: best ?? state.best,
    progress: { ...progress, flat: 0 },
    rollback: best && { tree: best.tree, why, since: best.round },
  }
}
