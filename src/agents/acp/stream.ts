import type { AgentOutput } from "../../plan/callbacks.js"
import type { TurnRequest } from "../agent.js"
import { amount, type Fields, fields, list, text } from "../fields.js"
import { costEvent, NO_TOKENS } from "../prices.js"

const MAX_MESSAGE_CHARS = 1_000_000

/** Reads the `session/update` notifications of an ACP agent. */
export class AcpStream {
  /** False until the prompt is sent. Updates before that replay an earlier conversation, and would be shown twice. */
  live = false
  lastSaid = ""
  /** The conversation's running total, as the agent last gave it. */
  totalUsd: number
  private priced = false
  private worked = false
  private open?: { type: "text" | "reasoning"; id: unknown; text: string }
  /** Tool calls under way, and whether each has been passed on. */
  private readonly calls = new Map<string, { call: Fields; shown: boolean }>()

  constructor(
    private readonly emit: TurnRequest["emit"],
    usdBefore: number,
  ) {
    this.totalUsd = usdBefore
  }

  read(update: Fields): void {
    const kind = update.sessionUpdate
    if (kind === "usage_update") this.spent(fields(update.cost))
    else if (!this.live) return
    else if (kind === "agent_message_chunk") this.chunk("text", update)
    else if (kind === "agent_thought_chunk") this.chunk("reasoning", update)
    else if (kind === "tool_call" || kind === "tool_call_update") this.toolCall(update)
  }

  /** Fills a tool call in from its earlier updates, since a request for permission may give only its id. */
  known(call: Fields): Fields {
    const given = Object.entries(call).filter(([, value]) => value !== null)
    return { ...this.calls.get(text(call.toolCallId))?.call, ...Object.fromEntries(given) }
  }

  /** Some agents leave a call pending until it is over, however long it runs. */
  allowed(asked: Fields): void {
    const announced = this.calls.get(text(asked.toolCallId))
    if (announced) this.toolCall({ ...announced.call, status: "in_progress" })
  }

  /** Spend that the agent reported by other means than the protocol's. */
  charge(cost: AgentOutput): void {
    this.priced = true
    this.emit(cost)
  }

  /** The agent has given up its message part-way, and will start it again. */
  cutMessage(): void {
    this.endMessage(false)
  }

  /** Ends the turn. Work that the agent put no price on is unknown spend. */
  finish(answered: boolean): void {
    this.endMessage(answered)
    if (this.worked && !this.priced) this.emit(costEvent(NO_TOKENS, null))
  }

  private spent(cost: Fields): void {
    const total = amount(cost.amount)
    if (total === undefined || cost.currency !== "USD") return
    // A total that has fallen has started again from zero.
    const usd = total < this.totalUsd ? total : total - this.totalUsd
    this.totalUsd = total
    if (this.live && usd > 0) this.charge(costEvent(NO_TOKENS, usd))
  }

  private chunk(type: "text" | "reasoning", { content, messageId }: Fields): void {
    const piece = text(fields(content).text)
    if (this.open?.type !== type || this.open.id !== messageId) this.endMessage()
    this.worked = true
    this.open ??= { type, id: messageId, text: "" }
    this.open.text += piece.slice(0, MAX_MESSAGE_CHARS - this.open.text.length)
    if (type === "text" && piece) this.emit({ type: "text-delta", text: piece })
  }

  private endMessage(whole = true): void {
    const { open } = this
    this.open = undefined
    if (!open?.text.trim()) return
    if (open.type === "text") this.lastSaid = open.text
    this.emit(whole || open.type !== "text" ? { type: open.type, text: open.text } : { type: "text-cut" })
  }

  /** A call is announced before its input is known, so it is passed on once it is no longer pending. */
  private toolCall(update: Fields): void {
    if (update.sessionUpdate === "tool_call") this.endMessage()
    this.worked = true
    const toolCallId = text(update.toolCallId)
    const call = this.known(update)
    const shown = this.calls.get(toolCallId)?.shown ?? false
    const started = shown || (call.status ?? "pending") !== "pending"
    if (started && !shown) {
      const input = call.rawInput ?? { [call.kind === "execute" ? "command" : "title"]: call.title }
      this.emit({ type: "tool-call", toolCallId, toolName: text(call.kind) || text(call.title), input })
    }
    this.calls.set(toolCallId, { call, shown: started })
    if (call.status !== "completed" && call.status !== "failed") return
    this.calls.delete(toolCallId)
    const said = list(call.content).map((part) => text(fields(fields(part).content).text))
    this.emit({ type: "tool-result", toolCallId, output: said.join("") || (call.rawOutput ?? call.status) })
  }
}
