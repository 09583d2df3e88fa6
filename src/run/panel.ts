// Who judges: each seat's program, model and name.
import { verifyJudgeScript } from "../checks/judge/scripts.js"
import { LoopError } from "../errors.js"
import { isJudgedCheck } from "../plan/checks.js"
import type { LoopSpec } from "../plan/functions.js"
import type { JudgeRef, LoopPlan } from "../plan/plan.js"
import { idOf, type ListedAgent, listedAgent, nameOf, onModel } from "./listed.js"

export interface Judge {
  /** Unique on its panel. */
  name: string
  /** Who takes the seat, in order. A judge that is an instance of the worker has a list for each `when stalled` step. */
  agents: ListedAgent[][]
  reviewer?: string
}

/** `workers` are those of `run with`, then those of each `when stalled` line. */
export function judgeOf(
  ref: JudgeRef,
  spec: LoopSpec<LoopPlan>,
  workers: ListedAgent[][],
  ctx: { workspace: string; env: NodeJS.ProcessEnv },
): Judge {
  const own = ref.agent
    ? [[listedAgent({ agent: ref.agent, model: ref.model }, spec.functions)]]
    : likeWorkers(ref, spec.plan, workers)
  const first = own[0]?.[0]
  if (!first) {
    const instead = spec.plan.checks.some(isJudgedCheck) ? "" : " Or give the loop a check that a command decides."
    throw new LoopError(
      "no-judge",
      "This loop needs a judge, and a command worker cannot stand in as one.",
      `Name a judge: \`judged by claude\` or \`judged by the command "CMD"\` in a .loop file, or \`judges: { panel: ["claude"] }\` in a config.${instead}`,
    )
  }
  const others = (ref.orElse ?? []).map((choice) => listedAgent(choice, spec.functions))
  for (const { adapter, model } of ref.agent ? [] : own.flat()) adapter.verify({ ...ctx, model, servers: [] })
  for (const named of [...(ref.agent ? [first] : []), ...others]) verifyNamed(named, ctx)
  return {
    name: ref.reviewer ?? nameOf(first),
    agents: own.map((list) => [...list, ...others]),
    reviewer: ref.reviewer,
  }
}

export function agentsAt({ agents }: Judge, step: number): ListedAgent[] {
  return agents[step] ?? agents[0] ?? []
}

/** What to call `one` in the seat of `judge`. */
export function nameInSeat(judge: Judge, one: ListedAgent): string {
  const [first = one] = agentsAt(judge, 0)
  return idOf(first) === idOf(one) ? judge.name : `${nameOf(one)} in place of ${judge.name}`
}

/** For each step: its own workers, then those of the steps before it, or else of those after. No command can judge. */
function likeWorkers({ model }: JudgeRef, plan: LoopPlan, workers: ListedAgent[][]): ListedAgent[][] {
  const all = workers.flat()
  const hasModel = all.some(({ adapter }) => adapter.model)
  const main = JSON.stringify({ ...all[0]?.agent, effort: undefined })
  const asJudge = (one: ListedAgent): ListedAgent[] => {
    if (hasModel ? !one.adapter.model : one.agent.kind === "command") return []
    if (model) return [JSON.stringify({ ...one.agent, effort: undefined }) === main ? onModel(one, model) : one]
    return [one === all[0] ? onModel(one, plan.worker.fastModel) : one]
  }
  const steps = workers.map((step) => step.flatMap(asJudge))
  return steps.map((_, step) => {
    const soFar = steps
      .slice(0, step + 1)
      .reverse()
      .flat()
    const list = soFar.length > 0 ? soFar : (steps.find((later) => later.length > 0) ?? [])
    return list.filter((one, n) => list.findIndex((other) => idOf(other) === idOf(one)) === n)
  })
}

function verifyNamed({ adapter, agent, model }: ListedAgent, ctx: { workspace: string; env: NodeJS.ProcessEnv }): void {
  try {
    adapter.verify({ ...ctx, model, servers: [] })
  } catch (error) {
    if (!(error instanceof LoopError && error.code === "agent-missing")) throw error
    throw new LoopError(
      error.code,
      `${error.problem} The loop names it as a judge, which --agent does not replace.`,
      error.next,
    )
  }
  verifyJudgeScript(agent, ctx.workspace)
}

/** Judges that share a name get their seat's number. */
export function numbered(panel: Judge[]): Judge[] {
  const shares = (judge: Judge): boolean => panel.filter(({ name }) => name === judge.name).length > 1
  const twice = panel.find((judge) => judge.reviewer && shares(judge))
  if (twice)
    throw new LoopError(
      "reviewer-twice",
      `Two judges are both named "${twice.name}".`,
      "Give each reviewer a name of its own.",
    )
  return panel.map((judge, seat) => (shares(judge) ? { ...judge, name: `${judge.name} #${seat + 1}` } : judge))
}
