import type { LoopPlan, Plan } from "./plan.js"

/** Applies `change` to a plan and to every loop, pipeline and flow in it, innermost first. It must keep each one's kind. */
export function mapPlans(plan: Plan, change: (part: Plan) => Plan): Plan {
  if (plan.kind === "loop") return change(plan)
  if (plan.kind === "flow") {
    return change({
      ...plan,
      steps: plan.steps.map((step) => ({ ...step, plan: step.plan && mapPlans(step.plan, change) })),
    })
  }
  const stages = plan.stages.map((stage) =>
    stage.kind === "parallel"
      ? { ...stage, stages: stage.stages.map((loop) => change(loop) as LoopPlan) }
      : mapPlans(stage, change),
  )
  return change({ ...plan, stages })
}
