import type { Adapter } from "../agent.js"
import { requireCommand, requireProgram } from "../locate.js"
import { ownRates } from "../prices.js"
import { refuseServers } from "../report.js"
import { takeTurn } from "../turn.js"
import { acpAgent, PROFILES } from "./program.js"

/** Any program that speaks the Agent Client Protocol on its standard streams. */
export function acpAdapter(command: string): Adapter {
  const agent = acpAgent(command)
  return {
    name: command,
    model: true,
    verify(needs) {
      requireCommand(command, needs)
      refuseServers(agent.profile?.name ?? "an ACP agent", needs)
      agent.profile?.verify?.(needs)
      if (agent.profile) ownRates(needs.env)
    },
    turn: (request) =>
      takeTurn(agent.name, request, async (attempt) => (await import("./client.js")).acpAttempt(agent, attempt)),
  }
}

/** One of the programs that are known by name. */
export function namedAcpAdapter(name: keyof typeof PROFILES): Adapter {
  const adapter = acpAdapter(PROFILES[name].command)
  return {
    ...adapter,
    name,
    verify(needs) {
      requireProgram(name, needs.env)
      adapter.verify(needs)
    },
  }
}
