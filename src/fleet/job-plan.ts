// Which plans the fleet can run, and the loop that each item is.
import { resolve } from "node:path"
import { LoopError } from "../api/basics.js"
import type { FlowStep, LoopPlan, LoopSpec } from "../api/types.js"

export interface JobPlan {
  loop: LoopPlan
  forEach?: FlowStep["forEach"]
  /** For all items together. */
  usd: number | null
  /** Absolute: the files that the job was read from. */
  sources: string[]
}

/** Throws for a plan or a setting that the fleet could not honour. */
export function jobPlanOf({ plan, root }: LoopSpec): JobPlan {
  const step = plan.kind === "flow" && plan.steps.length === 1 ? plan.steps[0] : undefined
  const loop = plan.kind === "loop" ? plan : step?.forEach && step.plan
  if (loop?.kind !== "loop") {
    throw new LoopError(
      "fleet-unsupported",
      "The fleet runs a single loop, or a flow whose only step is a `for each` that runs a single loop.",
      "Submit each step as a job of its own, or run this file with `loop run`.",
    )
  }
  const refusals: [unknown, setting: string, why: string][] = [
    [plan.git ?? loop.git, "a `git` block", "the fleet makes one branch for each item itself"],
    [step?.gate, "`a human approves first` under the step", "submitting the job starts it"],
    [loop.judges.testsFirst?.unseen, "`unseen` after `tests written first by`", "the job's branch would show them"],
    [step?.forEach?.tick, "`tick them off`", "an item is not done until you have merged its branch"],
    [loop.context.memoryFile, "`remember in`", "its file is no part of the work, and would stay on one worker"],
    [
      [...loop.judges.panel, loop.judges.auditor].some((judge) => judge?.reviewer),
      "a named reviewer",
      "its conversation would stay on one worker",
    ],
    [
      loop.hooks.some(({ at }) => at === "commit" || at === "push"),
      "an `on commit` or `on push` hook",
      "the fleet saves work whatever state it is in",
    ],
  ]
  for (const [, setting, why] of refusals.filter(([present]) => present)) {
    throw new LoopError(
      "fleet-unsupported",
      `The fleet cannot honour ${setting}: ${why}.`,
      "Remove it, or run this file with `loop run`.",
    )
  }
  const files = [...plan.sources, ...loop.sources, ...(step?.forEach?.file ? [step.forEach.file] : [])]
  return {
    // A single loop's budget is the job's, which the command line can change.
    loop: step ? loop : { ...loop, limits: { ...loop.limits, usd: null } },
    forEach: step?.forEach,
    usd: plan.kind === "loop" ? plan.limits.usd : plan.usd,
    sources: [...new Set(files.map((file) => resolve(root, file)))],
  }
}
