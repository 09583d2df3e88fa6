// A follow-up is a note to a loop that is met. It joins the goal, and the loop goes on in the same history.
import type { LoopPlan } from "../plan/plan.js"
import { hasJudge } from "./ballots.js"
import { barOf } from "./bar.js"
import type { Running } from "./state.js"

/** Only a worker's turn can answer one. */
export function takesFollowUps({ cycle }: LoopPlan): boolean {
  return cycle.act || cycle.plan
}

/**
 * The baseline and the dollars stay, so the judges see the whole change and no note renews a budget. Rounds count
 * anew, or a loop that was met in its last round could never be corrected.
 */
export function followedUp(state: Running, text: string): Running {
  const { opening, since, round } = state
  return {
    ...state,
    followUps: [...(state.followUps ?? []), text],
    followUpWaits: true,
    followedTree: state.tree,
    settled: undefined,
    verified: false,
    current: false,
    since: { ...since, round },
    // The checks passed before the follow-up was asked for, so they show nothing of it.
    opening: opening && { ...opening, alreadyGreen: true, passes: 0, plan: undefined },
  }
}

/** Whether a whole turn that left `tree` may have done the follow-up. The checks passed before it, and cannot say. */
export function answersFollowUp(state: Running, tree: string): boolean {
  const somebodyDecides = hasJudge(state) || barOf(state.run.plan).human.length > 0
  return state.followUpWaits === true && (somebodyDecides || tree !== state.followedTree)
}
