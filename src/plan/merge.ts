// How the settings of several blocks, or of several loops, become one.
import { plainLoop } from "./build.js"
import { canonicalJson } from "./canonical.js"
import type { LoopPlan } from "./plan.js"
import { SETTING, SETTINGS, type SettingName, type SettingValues, valueAt } from "./table.js"

/** A block's settings over those of the blocks around it. The nearer wins, except that restrictions add up. */
export function inherit(outer: SettingValues, nearer: SettingValues): SettingValues {
  const values: Record<string, unknown> = { ...outer, ...nearer }
  for (const name of Object.keys(nearer) as SettingName[]) {
    const { merge, displaces } = SETTING[name]
    const [first, second] = [outer[name], nearer[name]]
    if (merge === "restriction" && first) values[name] = [...new Set([first, second].flat())]
    for (const other of displaces?.(second, outer) ?? []) if (!(other in nearer)) delete values[other]
  }
  return values
}

/** A loop with the command checks of all `plans` and all their restraints, worked by the last worker that can write. */
export function jointPlan(goal: string, plans: LoopPlan[]): LoopPlan {
  const last = (plans.findLast(canWrite) ?? plans.at(-1)) as LoopPlan
  const values: Record<string, unknown> = { goal: { text: goal } }
  for (const { name, inPlan, joint } of SETTINGS) {
    if (joint === "last") values[name] = valueAt(last, inPlan)
    if (joint === "last" || joint === "none") continue
    const each = plans.map((plan) => valueAt(plan, inPlan)).filter((value) => value !== undefined)
    if (each.length === 0) continue
    const merged = joint === "all" ? each.flat() : joint(each)
    // Parts inherit the same entries from their file, and a check that is listed twice would run twice.
    values[name] = Array.isArray(merged)
      ? [...new Map(merged.map((one) => [canonicalJson(one), one])).values()]
      : merged
  }
  // The other parts' globs would make the work of a part that names none a part of the bar.
  if (!plans.every(({ work }) => work)) delete values.work
  // A worker that was given no share may report no allowance, and would be refused.
  if (last.limits.allowance === undefined) delete values.allowance
  return plainLoop(values)
}

export function canWrite({ cycle, worker }: LoopPlan): boolean {
  return cycle.act && worker.permissions !== "read"
}
