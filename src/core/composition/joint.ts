// The loops that run several parts' command checks on one tree. If those fail, a worker is given them all as its bar.
import { canWrite, jointPlan } from "../../plan/merge.js"
import { JOINT_GOAL } from "./joint-goal.js"
import { type GroupPart, type ListPart, type LoopPart, loopsIn, pathOf } from "./parts.js"

/** The final check of the whole, or the merged check of parts that ran side by side: one loop for each way to run checks. */
export function jointChecks(group: GroupPart | ListPart, met = loopsIn(group)): LoopPart[] {
  return checkedAlike(met).map((loops, n) => {
    const name = `(${group.path ? "merged" : "final"} check${n > 0 ? ` ${n + 1}` : ""})`
    return jointLoop("verify", name, JOINT_GOAL, group, loops)
  })
}

export function isFinalCheck(path: string): boolean {
  return path.startsWith("(final check")
}

export function jointLoop(
  kind: "verify" | "merge",
  name: string,
  goal: string,
  group: GroupPart | ListPart,
  loops: LoopPart[],
): LoopPart {
  const plans = loops.map(({ plan }) => plan)
  return {
    ...{ kind, name, path: pathOf(group.path, name), plan: jointPlan(goal, plans) },
    scope: { ...group.scope, after: undefined },
    joins: { loops, group: group.path },
  }
}

/** Checks can be run by one loop if they are run in the same place and in the same way. */
export function checkedAlike(loops: LoopPart[]): LoopPart[][] {
  const groups = new Map<string, LoopPart[]>()
  for (const loop of loops) {
    const { workspace, sandbox, unconfinedChecks, worker, services, needs, environment, environmentFrom } = loop.plan
    const around = [services, needs, environment, environmentFrom]
    const key = JSON.stringify([workspace, sandbox, unconfinedChecks, worker.permissions === "bypass", around])
    if (!groups.has(key)) groups.set(key, [])
    groups.get(key)?.push(loop)
  }
  return [...groups.values()]
}

/** Whether any of the joined loops has a worker that could mend a failure. */
export function canMend({ joins }: LoopPart): boolean {
  return joins?.loops.some(({ plan }) => canWrite(plan)) === true
}
