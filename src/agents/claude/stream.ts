import type { Trouble, TurnRequest } from "../agent.js"
import { amount, type Fields, fields, list, text } from "../fields.js"
import { causeOfStatus, isLasting, serverDown, type TroubleCause, troubleOf, type Vendor } from "../trouble.js"
import type { ProgramOutcome } from "../turn.js"
import type { ClaudeSpend } from "./spend.js"

export const CLAUDE: Vendor = { name: "Claude Code", login: "Run `claude auth login`, or set ANTHROPIC_API_KEY." }

const CAUSES = new Map<unknown, TroubleCause>([
  ["authentication_failed", "login"],
  ["oauth_org_not_allowed", "login"],
  ["billing_error", "billing"],
  ["model_not_found", "model"],
  ["rate_limit", "overload"],
  ["overloaded", "overload"],
  ["server_error", "overload"],
])

/** How it ends when a login could not be renewed, which is the same when the token service is only down. */
const NOT_RENEWED = /OAuth (?:access )?token has expired|Failed to refresh OAuth token/

/** Reads Claude Code's stream-json output. */
export class ClaudeStream {
  /** Its last message of the turn. */
  result?: Fields
  /** Trouble that the program would retry or ignore, at a cost and to no end. The adapter interrupts it. */
  lastingTrouble?: Trouble
  private lastSaid = ""
  private conversation?: string
  private cause?: TroubleCause
  private limit?: Fields
  private hasKey = true

  constructor(
    private readonly request: TurnRequest,
    private readonly spend: ClaudeSpend,
  ) {}

  read(message: Fields): void {
    if (message.type === "stream_event") this.streamEvent(fields(message.event))
    else if (message.type === "assistant") this.assistant(message)
    else if (message.type === "user") this.toolResults(fields(message.message))
    else if (message.type === "rate_limit_event") this.limit = fields(message.rate_limit_info)
    else if (message.type === "result") this.result = message
    else if (message.subtype === "init") this.started(message)
    else if (message.subtype === "api_retry") this.retrying(message)
  }

  /** `crash` describes the program's exit. Its code says little: an interrupted turn exits 0. */
  attempt(crash: Trouble): ProgramOutcome {
    const { result, lastSaid, conversation } = this
    const known = { lastSaid, conversation }
    if (this.lastingTrouble || !result) return { ...known, trouble: this.lastingTrouble ?? crash }
    if (result.subtype === "success" && !result.is_error && !text(result.terminal_reason).startsWith("aborted")) {
      return { ...known, answer: JSON.stringify(result.structured_output ?? undefined) ?? text(result.result) }
    }
    // A vote of the wrong shape is for the engine to turn down.
    if (result.subtype === "error_max_structured_output_retries") return { ...known, answer: lastSaid }
    // A conversation that is too long for the model would fail on every turn, so it counts as lost and starts afresh.
    const lost =
      result.startup_failure_reason === "resume_target_not_found" || result.terminal_reason === "prompt_too_long"
    return { ...known, lost, trouble: this.troubleIn(result) }
  }

  private troubleIn(result: Fields): Trouble {
    if (result.subtype === "error_max_budget_usd") {
      const message = "Claude Code's own estimate of its spend has reached the budget. Raise it with --usd."
      return { kind: "fatal", message }
    }
    const said = text(result.result) || list(result.errors).map(text).join(" ") || text(result.subtype)
    const cause = this.cause ?? causeOfStatus(amount(result.api_error_status)) ?? "crash"
    if (cause === "login" && NOT_RENEWED.test(said)) {
      const { kind, message } = troubleOf(CLAUDE, "overload", said)
      return { kind, message: `${message} Its login could not be renewed; if that lasts, run \`claude auth login\`.` }
    }
    // On extra usage the limit reads "rejected" while work goes on, so it is not why this turn failed.
    const limited = this.limit?.status === "rejected" && !this.limit.isUsingOverage
    if (isLasting(cause) || !limited) return troubleOf(CLAUDE, cause, said)
    const resetsAt = amount(this.limit?.resetsAt)
    return { ...troubleOf(CLAUDE, "usage-limit", said), ...(resetsAt && { resetsAt: resetsAt * 1000 }) }
  }

  private started(init: Fields): void {
    this.conversation = text(init.session_id) || undefined
    this.hasKey = init.apiKeySource !== "none"
    const down = list(init.mcp_servers)
      .map(fields)
      .find(({ name, status }) => this.request.servers.includes(text(name)) && !/connected|pending/.test(text(status)))
    if (down) this.lastingTrouble = serverDown(CLAUDE.name, text(down.name))
  }

  /** Its retries keep the turn's context, so they are left to run unless they cannot help. */
  private retrying(retry: Fields): void {
    const cause = CAUSES.get(retry.error)
    const said = `${text(retry.error)}, status ${amount(retry.error_status) ?? "unknown"}`
    const isFirst = retry.attempt === 1
    // Its first retries renew a login that has expired. With no key it makes two, and only then says why they failed.
    const renews = isFirst || (cause === "login" && !this.hasKey && retry.attempt === 2)
    if (isLasting(cause) && !renews) this.lastingTrouble = troubleOf(CLAUDE, cause, said)
    else if (isFirst) this.request.emit({ type: "warning", message: `Claude Code is trying again (${said}).` })
  }

  private streamEvent(event: Fields): void {
    const delta = fields(event.delta)
    if (delta.type === "text_delta") this.request.emit({ type: "text-delta", text: text(delta.text) })
    // It sends this also for a response that broke off, before it asks again.
    if (event.type === "message_stop") this.request.emit({ type: "text-cut" })
    this.spend.streamEvent(event)
  }

  private assistant(event: Fields): void {
    // An API error arrives as a message from the model, and would be taken for the worker's note.
    this.cause = CAUSES.get(event.error)
    if (event.error) return
    const { emit } = this.request
    const message = fields(event.message)
    const subagent = text(event.parent_tool_use_id)
    for (const block of list(message.content).map(fields)) {
      if (block.type === "tool_use") {
        // The answer, should the step that gives it also spend the budget.
        if (block.name === "StructuredOutput") this.lastSaid = JSON.stringify(fields(block.input))
        emit({ type: "tool-call", toolCallId: text(block.id), toolName: text(block.name), input: block.input })
      } else if (text(block.thinking)) emit({ type: "reasoning", text: text(block.thinking) })
      else if (text(block.text) && !subagent) {
        this.lastSaid = text(block.text)
        emit(event.aborted ? { type: "text-cut" } : { type: "text", text: this.lastSaid })
      }
    }
    this.spend.message(subagent, message)
  }

  private toolResults(message: Fields): void {
    for (const block of list(message.content).map(fields)) {
      if (block.type !== "tool_result") continue
      const parts = list(block.content).map((part) => text(fields(part).text) || `[${text(fields(part).type)}]`)
      const output = text(block.content) || parts.join("\n")
      this.request.emit({ type: "tool-result", toolCallId: text(block.tool_use_id), output })
    }
  }
}
