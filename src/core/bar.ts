import { describeCheck, isJudgedCheck, isMachineCheck } from "../plan/checks.js"
import type { Check, HookPoint, HumanCheck, JudgedCheck, LoopPlan, MachineCheck } from "../plan/plan.js"
import type { CheckResult } from "./events.js"

/** The id of a check of ours, which is in no plan and has a result only when it fails. */
export const PRE_COMMIT = "git's pre-commit hook accepts the work"

export interface BarItem<C extends Check> {
  /** The check as it is written, made unique. */
  id: string
  check: C
  hook?: HookPoint
  /** It guards the ending, so it runs only once the other machine checks pass. */
  late?: boolean
}

/** Everything that must pass, in the order in which it is asked. */
export interface Bar {
  readonly machine: readonly BarItem<MachineCheck>[]
  readonly judged: readonly BarItem<JudgedCheck>[]
  readonly human: readonly BarItem<HumanCheck>[]
}

const HOOK_WORDS: Record<HookPoint, string> = {
  "before-cycle": "before each cycle",
  "after-plan": "after plan",
  "after-act": "after act",
  "after-observe": "after observe",
  commit: "on commit",
  push: "on push",
  stop: "on stop",
}

/** Reading a history asks for the bar several times in each round. */
const bars = new WeakMap<LoopPlan, Bar>()

export function barOf(plan: LoopPlan): Bar {
  const bar = bars.get(plan) ?? makeBar(plan)
  bars.set(plan, bar)
  return bar
}

function makeBar(plan: LoopPlan): Bar {
  const review: HumanCheck[] = plan.cycle.whenPasses.some((action) => action.do === "ask")
    ? [{ kind: "human", text: "the goal is met" }]
    : []
  const late = (point: HookPoint): BarItem<MachineCheck>[] =>
    hooksAt(plan, point).map((item) => ({ ...item, late: point !== "commit" || plan.git?.commit !== "cycle" }))
  return {
    machine: [
      ...hooksAt(plan, "after-act"),
      ...named(plan.checks.filter(isMachineCheck)),
      ...hooksAt(plan, "after-observe"),
      ...late("commit"),
      ...late("push"),
      ...late("stop"),
    ],
    judged: named(plan.checks.filter(isJudgedCheck)),
    human: named([...plan.checks.filter((check) => check.kind === "human"), ...review]),
  }
}

export function hooksAt(plan: LoopPlan, hook: HookPoint): BarItem<MachineCheck>[] {
  const checks = plan.hooks.filter(({ at }) => at === hook).map(({ check }) => check)
  return named(checks).map((item) => ({ ...item, id: `${HOOK_WORDS[hook]}: ${item.id}`, hook }))
}

/** Whether the check of this id runs in a round before the worker's turn. */
export function isEarlyHook(id: string): boolean {
  return (["before-cycle", "after-plan"] as const).some((hook) => id.startsWith(`${HOOK_WORDS[hook]}: `))
}

export function allPassed(results: CheckResult[]): boolean {
  return results.every((result) => result.status === "passed")
}

function named<C extends Check>(checks: C[]): BarItem<C>[] {
  const counts = new Map<string, number>()
  return checks.map((check) => {
    const written = describeCheck(check)
    const count = (counts.get(written) ?? 0) + 1
    counts.set(written, count)
    return { id: count > 1 ? `${written} (${count})` : written, check }
  })
}
