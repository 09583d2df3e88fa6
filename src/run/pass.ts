import { defaultAgent } from "../agents/adapters.js"
import { joined, section } from "../agents/markdown.js"
import { dollars } from "../core/limits.js"
import { messageOf } from "../errors.js"
import { formatDuration } from "../plan/duration.js"
import type { LoopSpec } from "../plan/functions.js"
import type { LoopPlan, PromptRef } from "../plan/plan.js"
import { workersOf } from "../plan/settings/worker.js"
import { createRedactor } from "../process/redact.js"
import { createSpawn } from "../process/spawn.js"
import type { AgentEvent, AgentExit, ContentEvent } from "../state/events.js"
import { stateHome } from "../state/home.js"
import { treeTop } from "../workspace/repository.js"
import { grantsOf } from "../workspace/sandbox/grants.js"
import { projectRegistryNeeds } from "../workspace/sandbox/registries.js"
import { detectSandbox, sandboxRefusal } from "../workspace/sandbox.js"
import { takeTurn } from "./fallback.js"
import { type Handle, startHandle } from "./handle.js"
import { type ListedAgent, listedAgent } from "./listed.js"
import type { RunOptions } from "./options.js"
import { callPrompt } from "./prompts.js"
import { needsSandbox, openWorkspace, promptSource } from "./setup.js"
import { openSpeech } from "./speech.js"
import { type Cost, type TurnContext, type TurnEnd, tryTurn } from "./turn.js"

export type AgentRun = Handle<AgentEvent, AgentExit>

export type AgentRunOptions = Pick<RunOptions, "signal" | "env" | "debug">

interface Pass {
  spec: LoopSpec<LoopPlan>
  env: NodeJS.ProcessEnv
  workspace: string
  agents: ListedAgent[]
  debug: boolean
}

const CANCELLED: AgentExit = { finished: false, cause: "cancel", reason: "The run was stopped." }

/** One ungraded turn of a plan's worker, with no lock and no state. Throws at once on a bad set-up. */
export function startPass(spec: LoopSpec<LoopPlan>, options: AgentRunOptions = {}): AgentRun {
  const { plan, root, functions } = spec
  const env = { ...(options.env ?? process.env) }
  const workspace = openWorkspace(root, plan)
  const [choices = []] = workersOf(plan.worker, () => defaultAgent(env))
  const agents = choices.map((choice) => listedAgent(choice, functions))
  for (const { adapter, model } of agents) adapter.verify({ workspace, env, model, servers: [] })
  for (const ref of [plan.goal, plan.worker.prompt]) if (ref) promptSource(ref, spec)
  const refusal = needsSandbox(plan) ? sandboxRefusal(env) : undefined
  if (refusal) throw refusal

  return startHandle<AgentEvent, AgentExit>(options.signal, async (feed) => {
    let [seq, usd] = [0, 0]
    const emit = (event: ContentEvent): void => {
      if (event.type === "cost") usd += event.usd
      feed.push({ seq: seq++, ...event }, JSON.stringify(event).length)
    }
    const exit = await takePass(
      { spec, env, workspace, agents, debug: options.debug === true },
      feed.signal,
      emit,
      () => usd,
    ).catch(
      (error): AgentExit =>
        feed.signal.aborted ? CANCELLED : { finished: false, cause: "error", reason: messageOf(error) },
    )
    const redacted = { ...exit, reason: createRedactor(env).text(exit.reason) }
    feed.push({ seq, type: "exit", exit: redacted, usd })
    return redacted
  })
}

async function takePass(
  pass: Pass,
  signal: AbortSignal,
  emit: (event: ContentEvent) => void,
  spent: () => number,
): Promise<AgentExit> {
  const { spec, env, workspace, agents } = pass
  const { goal, worker, limits } = spec.plan
  const textOf = async (ref: PromptRef | undefined): Promise<string | undefined> =>
    ref &&
    ("function" in ref
      ? callPrompt(
          ref.function,
          spec.functions.prompts[ref.function],
          { round: 1 },
          { signal, timeoutMs: limits.timeoutMs },
        )
      : promptSource(ref, spec))
  const prompt = joined([section("Goal", await textOf(goal)), section("Instructions", await textOf(worker.prompt))])
  const speech = openSpeech(createRedactor(env), emit)
  const warn = (message: string): void => speech.hear({ type: "warning", message })
  if (pass.debug) warn(`The prompt:\n${prompt}`)

  let onSpend = (): void => {}
  let warned = limits.usd === null
  const spend = (name: string, cost?: Cost): void => {
    if (cost && cost.usd !== null) emit({ ...cost, usd: cost.usd })
    else if (!warned) warn(`The spend of ${name} is unknown, so the cost cap cannot be held.`)
    warned ||= !cost || cost.usd === null
    onSpend()
  }
  const sandbox = detectSandbox(env)
  if (sandbox.kind === "none" && needsSandbox(spec.plan)) {
    warn(`There is no sandbox (${sandbox.why}), so only the agent's own means hold it to "${worker.permissions}".`)
  }
  const registries = await projectRegistryNeeds(treeTop(workspace), workspace)
  const ctx: TurnContext = {
    ...{ env, signal, warn, sandbox, spawn: createSpawn(), timeoutMs: limits.timeoutMs },
    usdLeft: () => (limits.usd === null ? null : limits.usd - spent()),
    onSpend(listener) {
      onSpend = listener
      return () => {}
    },
  }
  const confinement = {
    workTree: workspace,
    write: worker.permissions !== "read",
    ...grantsOf(spec.plan, { workspace, env, registries, notify: [] }),
    readOnly: [],
    hidden: [stateHome(env)],
    visible: [],
  }
  const end = await takeTurn(ctx, {
    agents,
    tries: 3,
    attempt: ({ adapter, model }, note) =>
      tryTurn(ctx, {
        ...{ adapter, model, speech, confinement, prompt: prompt + note, role: "execute", round: 1, cwd: workspace },
        permissions: worker.permissions,
        spend: (cost) => spend(adapter.name, cost),
      }),
  })
  return exitOf(end, spec.plan, spent())
}

function exitOf(end: TurnEnd, { limits }: LoopPlan, usd: number): AgentExit {
  if (end.outcome === "finished") return { finished: true, reason: end.text || end.blocked || "The agent finished." }
  if (end.outcome === "trouble") return { finished: false, cause: "error", reason: end.message }
  if (end.by === "budget")
    return {
      finished: false,
      cause: "budget",
      reason: `The budget is spent: ${dollars(usd)} of ${dollars(limits.usd ?? 0)}.`,
    }
  if (end.by === "timeout")
    return {
      finished: false,
      cause: "error",
      reason: `The agent timed out after ${formatDuration(limits.timeoutMs ?? 0)}.`,
    }
  return CANCELLED
}
