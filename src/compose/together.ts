// The command checks of several parts, on one tree. If they fail, a worker is given them all as its bar.
import { resolve } from "node:path"
import type { Exit } from "../core/results.js"
import { isMachineCheck } from "../plan/checks.js"
import { bareLoop } from "../plan/defaults.js"
import { hashOf } from "../plan/hash.js"
import type { LoopPlan } from "../plan/plan.js"
import { bound } from "../process/output.js"
import type { Verified } from "../state/composition.js"
import { readSummary } from "../state/status.js"
import { treeTop } from "../workspace/repository.js"
import { dirOf, runLoop } from "./leaf.js"
import { type Leaf, outlineOf, pathOf } from "./nodes.js"
import { moved } from "./place.js"
import { about, type Scope, type Walk } from "./scope.js"
import { isMet } from "./session.js"

const GOAL =
  "Each of several parts of one job met its checks in its turn, and now not all of those checks pass together. Make them all pass, without undoing the work of any part."
const GOALS_CHARS = 8000
const MAX_PASSES = 3

export type Together = { exit: Exit } | ({ exit?: undefined } & Verified)

/** `above` is the path of the group that the parts are in; "" for the whole. */
export async function verifyTogether(walk: Walk, above: string, leaves: Leaf[], scope: Scope): Promise<Together> {
  const groups = groupsOf(leaves)
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const seen = new Map<string, string>()
    const verdicts: { tree: string; bar: string }[] = []
    let steady = true
    for (const [n, group] of groups.entries()) {
      const name = `(${above ? "merged" : "final"} check${n > 0 ? ` ${n + 1}` : ""})`
      const leaf: Leaf = { kind: "verify", name, path: pathOf(above, name), plan: jointPlan(GOAL, group) }
      walk.journal.record({ type: "added", path: above, part: outlineOf(leaf, walk.session.whole) })
      const { exit, mended } = await checkOrMend(walk, leaf, group, scope)
      if (!isMet(exit)) return { exit: about(leaf.path, exit) }
      const { tree = "", bar = "" } = readSummary(dirOf(walk, leaf)).verdict ?? {}
      const top = moved(treeTop(resolve(walk.session.whole.root, leaf.plan.workspace)), scope.moves)
      steady &&= (n === 0 || !mended) && (seen.get(top) ?? tree) === tree
      seen.set(top, tree)
      verdicts.push({ tree, bar })
    }
    const trees = seen.size > 1 ? [...seen].map(([top, tree]) => ({ top, tree })) : undefined
    if (steady) return { tree: verdicts[0]?.tree ?? "", bar: hashOf(verdicts.map(({ bar }) => bar)), trees }
  }
  const reason =
    "The parts' checks never passed on one and the same tree: what one of them changes, another changes back."
  return { exit: { settled: false, cause: "stalled", reason } }
}

/** Checks can be run by one loop if they are run in the same place and in the same way. */
export function groupsOf(leaves: Leaf[]): Leaf[][] {
  const groups = new Map<string, Leaf[]>()
  for (const leaf of leaves) {
    const { workspace, sandbox } = leaf.plan
    const key = hashOf([workspace, sandbox])
    if (!groups.has(key)) groups.set(key, [])
    groups.get(key)?.push(leaf)
  }
  return [...groups.values()]
}

/** A loop with all the command checks of `leaves` and all their restraints, worked by the last one's worker. */
export function jointPlan(goal: string, leaves: Leaf[]): LoopPlan {
  const plans = leaves.map(({ plan }) => plan)
  const last = (plans.findLast(canWrite) ?? plans.at(-1)) as LoopPlan
  const all = <T>(pick: (plan: LoopPlan) => T[]): T[] => [
    ...new Map(plans.flatMap(pick).map((each) => [hashOf(each), each])).values(),
  ]
  const timeouts = plans.map(({ limits }) => limits.checkTimeoutMs ?? Infinity)
  const longest = timeouts.reduce((a, b) => Math.max(a, b))
  const bare = bareLoop(
    { text: goal },
    { ...last.limits, usd: null, checkTimeoutMs: longest === Infinity ? null : longest },
  )
  return {
    ...bare,
    ...{ workspace: last.workspace, sandbox: last.sandbox, mayWrite: last.mayWrite },
    ...{ mayUse: last.mayUse, unconfinedChecks: last.unconfinedChecks },
    worker: { ...last.worker, prompt: undefined, planModel: undefined },
    judges: { ...bare.judges, panel: last.judges.panel, rule: last.judges.rule, claim: last.judges.claim },
    checks: all(({ checks }) => checks.filter(isMachineCheck)),
    hooks: all(({ hooks }) => hooks.filter(({ at }) => at !== "before-cycle" && at !== "after-plan")),
    protect: all(({ protect }) => protect),
    hide: all(({ hide }) => hide),
    context: { ...bare.context, knowledge: all(({ context }) => context.knowledge) },
    gates: {
      allow: [],
      askBefore: all(({ gates }) => gates.askBefore),
      approveBefore: all(({ gates }) => gates.approveBefore),
      approvePlan: plans.some(({ gates }) => gates.approvePlan),
    },
  }
}

export function goalsOf(leaves: Leaf[]): string {
  const lines = leaves.map(({ path, plan: { goal } }) => `- ${path}${"text" in goal ? `: ${goal.text}` : ""}`)
  return `The parts, with their goals:\n${bound(lines.join("\n"), GOALS_CHARS)}`
}

async function checkOrMend(
  walk: Walk,
  leaf: Leaf,
  group: Leaf[],
  outer: Scope,
): Promise<{ exit: Exit; mended: boolean }> {
  const [scope, context] = [{ ...outer, handed: undefined }, goalsOf(group)]
  const exit = await runLoop(walk, leaf, scope, { checkOnly: true, context })
  const broken = !exit.settled && exit.cause === "not-yet"
  if (!broken || scope.mode !== "run" || !group.some(({ plan }) => canWrite(plan))) return { exit, mended: false }
  walk.session.warn(
    "The parts were met one by one, but their checks do not all pass together. That is the next round's work.",
  )
  return { exit: await runLoop(walk, leaf, scope, { checkOnly: false, context }), mended: true }
}

function canWrite({ cycle, worker }: LoopPlan): boolean {
  return cycle.act && worker.permissions !== "read"
}
