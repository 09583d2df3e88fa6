import type { Trouble, TurnRequest } from "../agent.js"
import { amount, type Fields, fields, list, text } from "../fields.js"
import { costEvent, type Pricer } from "../prices.js"
import { isLasting } from "../trouble.js"
import type { ProgramOutcome } from "../turn.js"
import { withoutNulls } from "./schema.js"
import { codexCause, codexTrouble } from "./trouble.js"

/** The items that are tool calls, each with the fields that hold its input and its output. */
const TOOLS = new Map<unknown, (item: Fields) => { name: string; input: unknown; output: unknown }>([
  [
    "commandExecution",
    ({ command, aggregatedOutput, exitCode, status }) => ({
      name: "shell",
      input: { command },
      output: { status, exitCode, output: text(aggregatedOutput) },
    }),
  ],
  [
    "fileChange",
    ({ changes, status }) => {
      const paths = list(changes).map((change) => text(fields(change).path))
      return { name: "apply_patch", input: { path: paths.join(", "), changes }, output: status }
    },
  ],
  [
    "mcpToolCall",
    (item) => ({
      name: `mcp__${text(item.server)}__${text(item.tool)}`,
      input: item.arguments,
      output: item.error ?? item.result,
    }),
  ],
  ["collabAgentToolCall", ({ tool, prompt, status }) => ({ name: text(tool), input: { prompt }, output: status })],
  ["webSearch", ({ query }) => ({ name: "web_search", input: { query }, output: "" })],
  ["imageView", ({ path }) => ({ name: "view_image", input: { path }, output: "" })],
])

/** Reads the notifications of Codex's app server. Those of other threads come from its subagents. */
export class CodexStream {
  threadId?: string
  turnId?: string
  model = ""
  /** The turn, once it is over. */
  completed?: Fields
  /** Trouble that the program would retry or ignore, at a cost and to no end. The adapter interrupts it. */
  lastingTrouble?: Trouble
  private lastSaid = ""
  private limits: Fields = {}
  private retries = 0
  /** For each thread: the total when it was last charged, or that it reports each response as it ends. */
  private readonly meters = new Map<unknown, number | "responses">()

  constructor(
    private readonly request: TurnRequest,
    private readonly price: Pricer,
  ) {}

  read(method: string, params: Fields): void {
    const own = params.threadId === this.threadId
    if (method === "item/started") this.itemStarted(fields(params.item))
    else if (method === "item/completed") this.itemCompleted(fields(params.item), own)
    else if (method === "rawResponse/completed") this.responseEnded(params)
    else if (method === "thread/tokenUsage/updated") this.stepEnded(params)
    else if (method === "account/rateLimits/updated") this.limits = fields(params.rateLimits)
    else if (!own) return
    else if (method === "item/agentMessage/delta") this.request.emit({ type: "text-delta", text: text(params.delta) })
    else if (method === "turn/started") this.turnId = text(fields(params.turn).id)
    else if (method === "turn/completed") this.completed = fields(params.turn)
    else if (method === "model/rerouted") this.model = text(params.toModel)
    else if (method === "error" && params.willRetry) this.retrying(fields(params.error))
  }

  /** `crash` describes the program's exit. */
  attempt(crash: Trouble): ProgramOutcome {
    const { completed } = this
    const lastSaid = this.request.schema ? withoutNulls(this.lastSaid) : this.lastSaid
    const known = { lastSaid, conversation: this.turnId && this.threadId }
    if (this.lastingTrouble || !completed) return { ...known, trouble: this.lastingTrouble ?? crash }
    if (completed.status === "completed") return { ...known, answer: lastSaid }
    const error = fields(completed.error)
    // A conversation that is too long for the model would fail on every turn, so it counts as lost and starts afresh.
    const lost = error.codexErrorInfo === "contextWindowExceeded"
    return { ...known, lost, trouble: codexTrouble(error, this.limits) }
  }

  private itemStarted(item: Fields): void {
    const tool = TOOLS.get(item.type)?.(item)
    if (tool)
      this.request.emit({ type: "tool-call", toolCallId: text(item.id), toolName: tool.name, input: tool.input })
  }

  private itemCompleted(item: Fields, own: boolean): void {
    const { emit } = this.request
    const tool = TOOLS.get(item.type)?.(item)
    const reasoning = list(item.summary).map(text).join("\n")
    if (tool) emit({ type: "tool-result", toolCallId: text(item.id), output: tool.output })
    else if (item.type === "reasoning" && reasoning) emit({ type: "reasoning", text: reasoning })
    else if (item.type === "agentMessage" && own && text(item.text)) {
      this.lastSaid = text(item.text)
      emit({ type: "text", text: this.lastSaid })
    }
  }

  /** Comes before the step's tools have finished, in time to stop the next request. Only new threads send it. */
  private responseEnded({ threadId, usage }: Fields): void {
    this.meters.set(threadId, "responses")
    this.charge(fields(usage))
  }

  /** A resumed thread first repeats the count of its last turn, and any thread may repeat a count. */
  private stepEnded({ threadId, turnId, tokenUsage }: Fields): void {
    const before = this.meters.get(threadId)
    if (before === "responses") return
    const total = amount(fields(fields(tokenUsage).total).totalTokens) ?? 0
    this.meters.set(threadId, total)
    const isOld = threadId === this.threadId && turnId !== this.turnId
    if (this.turnId && !isOld && total !== before) this.charge(fields(fields(tokenUsage).last))
  }

  private charge(usage: Fields): void {
    const count = (key: string): number => amount(usage[key]) ?? 0
    const tokens = {
      input: count("inputTokens"),
      cacheRead: count("cachedInputTokens"),
      cacheWrite: count("cacheWriteInputTokens"),
      output: count("outputTokens"),
    }
    const price = tokens.input > 0 ? this.price(this.model, tokens) : undefined
    this.request.emit(costEvent(tokens, price?.usd ?? null, price?.estimated))
  }

  /** Its retries keep the turn's context, so they are left to run unless they cannot help. */
  private retrying(error: Fields): void {
    this.request.emit({ type: "text-cut" })
    if (isLasting(codexCause(error))) this.lastingTrouble = codexTrouble(error, this.limits)
    else if (this.retries++ === 0) {
      const said = text(error.additionalDetails) || text(error.message)
      this.request.emit({ type: "warning", message: `Codex is trying again (${said.slice(0, 300)}).` })
    }
  }
}
