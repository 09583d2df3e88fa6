import { messageOf } from "../errors.js"
import type { AgentFunction, AgentOutput } from "../plan/callbacks.js"
import type { Adapter, TurnRequest, TurnResult } from "./agent.js"
import { fields } from "./fields.js"
import { emitSpend, refuseServers, workerResult } from "./report.js"

/** The user's own function as an agent. It runs in this process, so nothing confines it. */
export function functionAdapter(name: string, agent: AgentFunction): Adapter {
  return {
    name,
    model: false,
    inProcess: true,
    verify: (needs) => refuseServers("an agent function", needs),
    turn: (request) => turn(agent, request),
  }
}

/** A function cannot be ended, so one that ignores the signal is left behind and no longer heard. */
function turn(agent: AgentFunction, request: TurnRequest): Promise<TurnResult> {
  const { signal } = request
  if (signal.aborted) return Promise.resolve({ outcome: "stopped", text: "" })
  return new Promise((resolve) => {
    let over = false
    let lastSaid = ""
    const emit = (output: AgentOutput): void => {
      if (over) return
      if (output.type === "text") lastSaid = output.text
      request.emit(output)
    }
    const settle = (result: TurnResult): void => {
      over = true
      signal.removeEventListener("abort", stop)
      resolve(signal.aborted && result.outcome === "trouble" ? { outcome: "stopped", text: lastSaid } : result)
    }
    // Without one turn of the event loop, an answer that the function gives as the signal aborts would be lost.
    const stop = (): void => void setImmediate(() => settle({ outcome: "stopped", text: lastSaid }))
    signal.addEventListener("abort", stop)
    call(agent, { ...request, emit }).then(settle, (error) =>
      settle({ outcome: "trouble", kind: "crash", message: `The agent function threw: ${messageOf(error)}` }),
    )
  })
}

async function call(agent: AgentFunction, request: TurnRequest): Promise<TurnResult> {
  const { role, round, prompt, cwd, model, effort, permissions, images, env, signal, emit } = request
  const reply = await agent({
    role,
    round,
    prompt,
    cwd,
    model,
    effort,
    permissions,
    images,
    env: { ...env },
    signal,
    emit,
  })
  if (typeof reply === "string") return { outcome: "finished", text: reply }
  emitSpend(fields(reply), emit)
  return role === "execute"
    ? workerResult(fields(reply), "")
    : { outcome: "finished", text: JSON.stringify(reply) ?? "" }
}
