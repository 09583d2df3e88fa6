import { plainLoop } from "./build.js"
import type { LimitsPlan, LoopPlan, PromptRef } from "./plan.js"

/** For a .loop file and for `--goal`. */
export const FILE_LIMITS: LimitsPlan = plainLoop({}).limits

/** A loop with a goal and nothing else set, for a front end to fill in. */
export function bareLoop(goal: PromptRef, limits: LimitsPlan): LoopPlan {
  return plainLoop({ goal, ...limits })
}
