import type { FlowStep, LoopPlan, ParallelPlan, Plan } from "../plan/plan.js"

/** A loop or a flow's step, somewhere in a plan. */
export type PlanPart = ({ loop: LoopPlan } | { step: FlowStep }) & {
  /** The names that lead to it, as in "build.loop › tests". Empty for a plan that is one loop. */
  where: string
}

/** In the order that they run. */
export function* partsOf(plan: Plan | ParallelPlan, path: string[] = []): Generator<PlanPart> {
  if (plan.kind === "loop") yield { loop: plan, where: path.join(" › ") }
  else if (plan.kind === "flow") {
    for (const step of plan.steps) {
      yield { step, where: [...path, step.file].join(" › ") }
      if (step.plan) yield* partsOf(step.plan, [...path, step.file])
    }
  } else {
    for (const [index, stage] of plan.stages.entries()) {
      yield* partsOf(stage, stage.kind === "parallel" ? path : [...path, stage.title ?? `stage ${index + 1}`])
    }
  }
}
