// The agents that a loop lists, each with the adapter that runs it.
import { adapterFor } from "../agents/adapters.js"
import type { Adapter } from "../agents/agent.js"
import type { AgentChoice } from "../plan/agents.js"
import type { Functions } from "../plan/callbacks.js"
import { hashOf } from "../plan/hash.js"

export interface ListedAgent extends AgentChoice {
  adapter: Adapter
}

export function listedAgent({ agent, model }: AgentChoice, functions: Functions): ListedAgent {
  return { agent, model, adapter: adapterFor(agent, functions, { model }) }
}

/** The same program on another model, for which its effort was not chosen. */
export function onModel(one: ListedAgent, model: string | undefined): ListedAgent {
  return model === undefined || model === one.model
    ? one
    : { ...one, model, agent: { ...one.agent, effort: undefined } }
}

/** "codex", "claude (opus, high effort)". It is not redacted. */
export function nameOf({ adapter, model, agent: { effort } }: ListedAgent): string {
  const details = [model, effort && `${effort} effort`].filter(Boolean).join(", ")
  return details ? `${adapter.name} (${details})` : adapter.name
}

/** Each model may have a usage limit of its own, so one that is out says nothing of the program's others. */
export function idOf(one: ListedAgent): string {
  return hashOf([one.agent.kind, nameOf(one)]).slice(0, 16)
}
