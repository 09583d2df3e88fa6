import type { LoopPlan } from "./plan.js"
import { judgingAgents } from "./settings/judges.js"
import { workingAgents } from "./settings/worker.js"
import { putAt, SETTINGS, valueAt } from "./table.js"

/** Stored hashes list these in this order. Any other order would reopen every loop that is met. */
const ORDERED = ["checks", "judges", "hooks", "protect", "mayChange", "hide", "gates", "cycle.whenPasses"]

/** The settings that go into the hash of the bar. One outside `ORDERED` counts only in a loop that sets it. */
export function barSettings(plan: LoopPlan): unknown[] {
  const bar = {}
  const others: Record<string, unknown> = {}
  for (const { inPlan, bar: counts } of SETTINGS) {
    const value = valueAt(plan, inPlan)
    if (!counts || !inPlan || value === undefined) continue
    const path = inPlan.join(".")
    if (ORDERED.some((key) => `${path}.`.startsWith(`${key}.`))) putAt(bar, inPlan, value)
    else others[path] = value
  }
  return [...ORDERED.map((key) => valueAt(bar, key.split("."))), ...(Object.keys(others).length > 0 ? [others] : [])]
}

/** The plan as it is hashed. Wrapping a goal or a rubric anew, or a `#` line in one, asks for nothing new. */
export function unwrapped(plan: LoopPlan): LoopPlan {
  const { goal } = plan
  return {
    ...plan,
    goal: "text" in goal ? { text: goal.unwrapped ?? goal.text } : goal,
    checks: plan.checks.map((check) =>
      check.kind === "skill" && check.unwrapped ? { ...check, bar: check.unwrapped, unwrapped: undefined } : check,
    ),
  }
}

/** The powers that a plan grants, and that only its user may grant, each as its line is called. */
export function grantedPowers(plan: LoopPlan): string[] {
  const { worker, judges, limits } = plan
  const agents = [...workingAgents(worker), ...judgingAgents(judges)]
  const used = {
    "an agent that is a command": agents.some((agent) => "command" in agent),
    "`permissions: bypass`": worker.permissions === "bypass" || judges.permissions === "bypass",
    "`git`": plan.git !== undefined,
    "unlimited rounds": limits.rounds === null,
  }
  return [
    ...Object.entries(used).flatMap(([what, is]) => (is ? [what] : [])),
    ...SETTINGS.flatMap(({ inPlan, userOnly, default: fallback }) =>
      userOnly && JSON.stringify(valueAt(plan, inPlan)) !== JSON.stringify(fallback) ? [userOnly] : [],
    ),
  ]
}
