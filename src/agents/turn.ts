import { messageOf } from "../errors.js"
import type { Trouble, TurnRequest, TurnResult } from "./agent.js"

/** How one start of an agent program ended. With none of `answer`, `trouble` and `lost`, it was interrupted. */
export interface ProgramOutcome {
  answer?: string
  /** With an answer: why the agent will not go on. */
  blocked?: string
  trouble?: Trouble
  /** The conversation that it was to continue is gone. */
  lost?: boolean
  lastSaid: string
  conversation?: string
}

/** One turn of a program with a model behind it. A conversation that is lost starts afresh. */
export async function takeTurn(
  name: string,
  request: TurnRequest,
  attempt: (request: TurnRequest) => Promise<ProgramOutcome>,
): Promise<TurnResult> {
  try {
    const { answer, blocked, trouble, lost, lastSaid, conversation } = await attempt(request)
    const kept = request.conversation && conversation ? { conversation } : {}
    // An answer that has been paid for stands, even if its last step spent the budget.
    if (answer !== undefined) return { outcome: "finished", text: answer, ...(blocked && { blocked }), ...kept }
    if (request.signal.aborted) return { outcome: "stopped", text: lastSaid, ...kept }
    if (lost && request.conversation?.id) {
      request.emit({ type: "warning", message: `${name} no longer has the earlier conversation, so it starts afresh.` })
      return takeTurn(name, { ...request, conversation: {} }, attempt)
    }
    return { outcome: "trouble", ...(trouble ?? { kind: "crash", message: `${name} stopped without an answer.` }) }
  } catch (error) {
    if (request.signal.aborted) return { outcome: "stopped", text: "" }
    return { outcome: "trouble", kind: "crash", message: `${name} could not be run: ${messageOf(error)}` }
  }
}
