// A plan names its files from its own project folder, and its functions by names that another plan may use too.
import { isAbsolute, posix } from "node:path"
import type { Functions } from "./callbacks.js"
import type { LoopSpec } from "./functions.js"
import { mapPlans } from "./map.js"
import type { LoopPlan, Plan } from "./plan.js"
import type { Renaming } from "./setting.js"
import { putAt, SETTINGS, valueAt } from "./table.js"

/** `part`'s plan as a part of another, to whose `functions` it adds. `folder` leads from that project to the part's. */
export function adopt(part: LoopSpec, folder: string, functions: Functions): Plan {
  const file = (path: string): string => (folder && !isAbsolute(path) ? posix.join(folder, path) : path)
  const to: Renaming = {
    file,
    skill: (name) => (/[/\\]|\.md$/i.test(name) ? file(name) : name),
    callback(kind, name) {
      const known: Record<string, unknown> = functions[kind]
      const wanted = part.functions[kind][name]
      let free = name
      for (let n = 2; Object.hasOwn(known, free) && known[free] !== wanted; n++) free = `${name} (${n})`
      known[free] = wanted
      return free
    },
  }
  return mapPlans(part.plan, (plan) => renamed(plan, to))
}

function renamed(plan: Plan, to: Renaming): Plan {
  const base = { workspace: to.file(plan.workspace), sources: plan.sources.map(to.file) }
  if (plan.kind !== "flow") return { ...(plan.kind === "loop" ? inLoop(plan, to) : plan), ...base }
  const steps = plan.steps.map(({ forEach, ...step }) => ({
    ...step,
    forEach: forEach && { ...forEach, file: forEach.file && to.file(forEach.file) },
  }))
  return { ...plan, ...base, steps }
}

function inLoop(plan: LoopPlan, to: Renaming): LoopPlan {
  const copy = structuredClone(plan)
  for (const { inPlan, renamed: rename } of SETTINGS) {
    const value = valueAt(plan, inPlan)
    if (inPlan && rename && value !== undefined) putAt(copy, inPlan, rename(value, to))
  }
  return copy
}
