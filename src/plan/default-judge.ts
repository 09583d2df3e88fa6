import type { LoopPlan } from "./plan.js"
import { workingAgents } from "./settings/worker.js"

/**
 * Whether a fresh instance of the worker's program is asked about the goal once the bar is green, though the loop names
 * no judge. Code that is bent to its tests passes every machine check. A command or a function cannot stand in as judge.
 */
export function isJudgedByDefault({ worker, judges, cycle }: LoopPlan): boolean {
  const isModel = !worker.agent || workingAgents(worker).some(({ kind }) => kind !== "command" && kind !== "function")
  return isModel && cycle.act && !judges.nobody && !judges.checksDecide
}
