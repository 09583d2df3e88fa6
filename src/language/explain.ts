// Any plan in plain English, with the most that it can cost. A setting that has a sentence to itself declares it.

import { explainAgent, explainJudge, explainPrompt } from "../plan/agents.js"
import { explainCheck, isJudgedCheck } from "../plan/checks.js"
import { isJudgedByDefault } from "../plan/default-judge.js"
import type { FlowPlan, ForEach, GitPlan, LoopPlan, ParallelPlan, PipelinePlan, Plan } from "../plan/plan.js"
import type { TableRow } from "../plan/setting.js"
import { ACCESS } from "../plan/settings/access.js"
import { CONTEXT } from "../plan/settings/context.js"
import { itemFieldsIn } from "../plan/settings/git.js"
import { JUDGES } from "../plan/settings/judges.js"
import { WORKER } from "../plan/settings/worker.js"
import { SETTINGS, valueAt, WHOLE_RUN_SETTINGS } from "../plan/table.js"
import { all, dollars } from "../plan/wording.js"

const ABOUT_THE_WORKER = [...WORKER, ...CONTEXT, ...ACCESS]
const ABOUT_THE_LOOP = SETTINGS.filter(
  (row) => !row.wholeRun && !ABOUT_THE_WORKER.includes(row) && !JUDGES.includes(row),
)

/** A sentence, or one that leads into those under it. */
export type Passage = string | { lead: string; under: Passage[] }

export interface Explanation {
  passages: Passage[]
  /** Null where nothing bounds it. */
  maxUsd: number | null
}

/** Says which files are a loop's work and which its bar. */
type RolesOf = (loop: LoopPlan) => Passage[]

export function explain(plan: Plan, rolesOf: RolesOf): Explanation {
  const most = plan.kind === "loop" ? plan.limits.usd : plan.usd
  const cost =
    most !== null
      ? `The most it can cost is ${dollars(most)} each time it opens, plus the step that each agent is in when that is reached.`
      : "Nothing limits what it can cost."
  const passages = [
    ...(plan.title ? [`The ${plan.kind} "${plan.title}"`] : []),
    ...explainPart(plan, rolesOf),
    plan.git ? gitOf(plan.git) : "It works in place, and commits nothing.",
    ...sentences(plan, WHOLE_RUN_SETTINGS),
    cost,
    ...plan.warnings.map((warning) => `Warning: ${warning}`),
  ]
  return { passages, maxUsd: most }
}

export function render(passages: Passage[], margin = ""): string[] {
  const bullet = margin ? `${margin}- ` : ""
  const line = (text: string): string => bullet + text.replaceAll("\n", `\n${margin}  `)
  return passages.flatMap((passage) =>
    typeof passage === "string" ? [line(passage)] : [line(passage.lead), ...render(passage.under, `${margin}  `)],
  )
}

function explainPart(plan: Plan, rolesOf: RolesOf): Passage[] {
  if (plan.kind === "loop") return explainLoop(plan, rolesOf(plan))
  const parts = plan.kind === "flow" ? stepsOf(plan, rolesOf) : stagesOf(plan, rolesOf)
  const unmet =
    plan.kind === "pipeline" && plan.keepGoing ? "parks any that is not met" : "stops at the first that is not met"
  return [
    { lead: `It runs these in order, and ${unmet}:`, under: parts },
    ...(plan.usd === null ? [] : [`Together they may spend ${dollars(plan.usd)}.`]),
  ]
}

function stagesOf({ stages }: PipelinePlan | ParallelPlan, rolesOf: RolesOf): Passage[] {
  return stages.map((stage, n) =>
    stage.kind === "parallel"
      ? {
          lead: "Side by side, each in its own worktree, then merged and verified again:",
          under: stagesOf(stage, rolesOf),
        }
      : { lead: stage.title ? `Stage "${stage.title}":` : `Stage ${n + 1}:`, under: explainPart(stage, rolesOf) },
  )
}

function stepsOf({ steps }: FlowPlan, rolesOf: RolesOf): Passage[] {
  return steps.map(({ file, plan, gate, resultOf, forEach }) => {
    const atOnce = forEach && forEach.atOnce > 1 ? `, ${forEach.atOnce} at a time` : ""
    const under = [
      ...(gate ? ["A person approves before it starts."] : []),
      ...(resultOf ? [`It is given the result of ${resultOf}.`] : []),
      ...(forEach ? aboutItems(forEach) : []),
      ...(plan ? explainPart(plan, rolesOf) : []),
    ]
    const list = forEach?.command === undefined ? forEach?.file : `the output of \`${forEach.command}\``
    return { lead: `${file}${forEach ? `, for each ${forEach.variable} in ${list}${atOnce}` : ""}:`, under }
  })
}

function aboutItems({ command, keepGoing, tick }: ForEach): string[] {
  return [
    command !== undefined && "The command runs with your privileges, and again when its items run out.",
    keepGoing && "An item that is not met is parked, what depends on it is skipped, and the rest go on.",
    tick && (tick === true ? "Each met item is marked as done in the file." : `For each met item it runs \`${tick}\`.`),
  ].flatMap((sentence) => sentence || [])
}

function gitOf({ where, branch, commit, push, pullRequest }: GitPlan): string {
  const isEachItems = itemFieldsIn(branch).length > 0
  const named = !branch ? "" : isEachItems ? `, with a branch "${branch}" for each item` : ` "${branch}"`
  const place = { place: "in place", branch: `on a branch${named}`, worktree: `in a git worktree${named}` }[where]
  const when = { met: "when the goal is met", cycle: "after each round", story: "after each stage", never: "nothing" }
  const then = [push && "pushes", pullRequest && "opens a pull request"].filter(Boolean)
  return `It works ${place}, and commits ${when[commit]}.${then.length > 0 ? ` Once met, it ${then.join(" and ")}.` : ""}`
}

function explainLoop(loop: LoopPlan, roles: Passage[]): Passage[] {
  const judged = loop.judges.goal || isJudgedByDefault(loop)
  const bar = [...loop.checks.map(explainCheck), ...(judged ? ["the judges agree that the goal is met"] : [])]
  return [
    `Goal: ${explainPrompt(loop.goal)}`,
    { lead: bar.length === 1 ? "It is met when:" : "It is met when all of these hold:", under: bar },
    ...judges(loop),
    ...sentences(loop, JUDGES),
    ...worker(loop),
    ...sentences(loop, ABOUT_THE_LOOP),
    ...roles,
  ]
}

function judges(loop: LoopPlan): string[] {
  const { judges, checks, worker } = loop
  if (!judges.goal && !isJudgedByDefault(loop) && !checks.some(isJudgedCheck)) return []
  const panel = judges.panel.length > 0 ? judges.panel : [{ model: worker.fastModel }]
  const needed = { all: "all", majority: "more than half", any: "one" }[judges.rule]
  const names = all(panel.map(explainJudge))
  return [panel.length === 1 ? `The judge is ${names}.` : `The judges are ${names}; ${needed} of them must say yes.`]
}

function worker(loop: LoopPlan): string[] {
  const { worker, cycle, workspace } = loop
  const place = workspace === "." ? "the project folder" : workspace
  if (!cycle.act && !cycle.plan) return [`There is no worker: the bar is only run, in ${place}.`]
  const may = { auto: "may write only there", read: "cannot change it", bypass: "has no sandbox" }
  const who = explainAgent(worker.agent, "the first installed of Claude Code and Codex", worker.model)
  return [
    `The worker is ${who}. It works in ${place}, and ${may[cycle.act ? worker.permissions : "read"]}.`,
    ...(cycle.plan || worker.planModel
      ? [`It plans first${worker.planModel ? `, using ${worker.planModel}` : ""}.`]
      : []),
    ...sentences(loop, ABOUT_THE_WORKER),
  ]
}

function sentences(plan: Plan, rows: TableRow[]): string[] {
  const values = Object.fromEntries(rows.map(({ name, inPlan }) => [name, valueAt(plan, inPlan)]))
  return rows.flatMap(({ name, explain }) =>
    explain && values[name] !== undefined && values[name] !== false ? explain(values[name], values) : [],
  )
}
