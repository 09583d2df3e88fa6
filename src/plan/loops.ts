import type { LoopPlan, ParallelPlan, Plan } from "./plan.js"

/** The loops of a plan, in the order written. */
export function loopPlansOf(plan: Plan | ParallelPlan): LoopPlan[] {
  if (plan.kind === "loop") return [plan]
  return (plan.kind === "flow" ? plan.steps.flatMap((step) => step.plan ?? []) : plan.stages).flatMap(loopPlansOf)
}
