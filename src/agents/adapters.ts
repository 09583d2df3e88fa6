import { LoopError } from "../errors.js"
import type { Functions } from "../plan/callbacks.js"
import type { AgentRef } from "../plan/plan.js"
import { acpAdapter, namedAcpAdapter } from "./acp/adapter.js"
import type { Adapter } from "./agent.js"
import { claudeAdapter } from "./claude/adapter.js"
import { codexAdapter } from "./codex/adapter.js"
import { commandAdapter } from "./command.js"
import { functionAdapter } from "./function.js"
import { INSTALL, locate } from "./locate.js"

/**
 * An effort is chosen for a model. Where `meant` says which, turns on any other, such as a loop's fast model, keep that
 * model's own.
 */
export function adapterFor(ref: AgentRef, functions: Functions, meant?: { model?: string }): Adapter {
  const adapter = programAdapter(ref, functions)
  const { effort } = ref
  if (!effort) return adapter
  return {
    ...adapter,
    turn: (request) => adapter.turn(meant && meant.model !== request.model ? request : { ...request, effort }),
  }
}

function programAdapter(ref: AgentRef, functions: Functions): Adapter {
  switch (ref.kind) {
    case "claude":
      return claudeAdapter()
    case "codex":
      return codexAdapter()
    case "gemini":
    case "opencode":
    case "copilot":
      return namedAcpAdapter(ref.kind)
    case "acp":
      return acpAdapter(ref.command)
    case "command":
      return commandAdapter(ref.command)
    case "function": {
      const agent = functions.agents[ref.name]
      if (agent) return functionAdapter(ref.name, agent)
      throw new LoopError(
        "agent-missing",
        `The plan names the agent function "${ref.name}", which was not given.`,
        "Run the loop from the config file that defines it.",
      )
    }
  }
}

/** The others run only when named. A program called `copilot`, for one, may be another maker's. */
export const DEFAULT_AGENTS = ["claude", "codex"] as const

export function defaultAgent(env: NodeJS.ProcessEnv): AgentRef {
  const kind = DEFAULT_AGENTS.find((name) => locate(name, env))
  if (kind) return { kind }
  const other = Object.keys(INSTALL).find((name) => locate(name, env))
  if (other) {
    const next = `Name it with \`--agent ${other}\`, \`run with ${other}\` in a .loop file, or \`agent\` in a config.`
    throw new LoopError(
      "agent-missing",
      `Neither claude nor codex is on PATH, and ${other} runs only when named.`,
      next,
    )
  }
  throw new LoopError(
    "agent-missing",
    "No agent is installed: neither claude nor codex is on PATH.",
    `Install one with \`${INSTALL.claude}\` or \`${INSTALL.codex}\`, or name another agent with \`--agent command:COMMAND\`, \`run with\` in a .loop file, or \`agent\` in a config.`,
  )
}
