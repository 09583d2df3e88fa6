import type { TurnRequest } from "../agent.js"
import { amount, type Fields, fields, isFields, text } from "../fields.js"
import { costEvent, NO_TOKENS, type Pricer, type Tokens } from "../prices.js"

/** Less than this is rounding. */
const LEAST_USD = 1e-9

/**
 * Claude Code gives dollars only with its result. Until then each step is priced from its tokens, and at the end one
 * more event makes the sum equal to its own figure.
 */
export class ClaudeSpend {
  private step?: { model: string; usage: Fields }
  private charged = NO_TOKENS
  private chargedUsd = 0
  /** The latest step that is accounted for, of each subagent and of the agent itself (""). */
  private readonly latest = new Map<string, unknown>()

  constructor(
    private readonly price: Pricer,
    private readonly emit: TurnRequest["emit"],
  ) {}

  streamEvent(event: Fields): void {
    if (event.type === "message_start") {
      this.endStep()
      const { id, model, usage } = fields(event.message)
      this.latest.set("", id)
      this.step = { model: text(model), usage: fields(usage) }
    } else if (event.type === "message_delta" && this.step) {
      const counts = Object.entries(fields(event.usage)).filter(([, count]) => amount(count))
      this.step.usage = { ...this.step.usage, ...Object.fromEntries(counts) }
      this.endStep()
    }
  }

  /**
   * Charges a step that was not streamed: a subagent's, or the last try after a cut stream. Each of its blocks repeats
   * the usage, and a subagent's lacks the output tokens.
   */
  message(subagent: string, message: Fields): void {
    if (this.latest.get(subagent) === message.id || !isFields(message.usage)) return
    this.latest.set(subagent, message.id)
    if (!subagent) this.endStep()
    this.charge(text(message.model), message.usage)
  }

  /** `result` is absent if the program died first. */
  settle(result: Fields | undefined, resumed: boolean): void {
    this.endStep()
    // `modelUsage` and `total_cost_usd` count from the start of the conversation.
    const byModel = result?.model_usage_since_last_result ?? (resumed ? undefined : result?.modelUsage)
    const models = Object.values(fields(byModel)).filter(isFields)
    // It prices a model that it does not know at some other model's rates, so its figure is no better than ours.
    if (models.length === 0 || models.some((model) => model.costBasis === "unknown")) return
    const sum = (key: string): number => models.reduce((total, model) => total + (amount(model[key]) ?? 0), 0)
    const [cacheRead, cacheWrite] = [sum("cacheReadInputTokens"), sum("cacheCreationInputTokens")]
    const all = {
      input: sum("inputTokens") + cacheRead + cacheWrite,
      cacheRead,
      cacheWrite,
      output: sum("outputTokens"),
    }
    const rest = combine(all, this.charged, (a, b) => Math.max(0, a - b))
    const usd = sum("costUSD") - this.chargedUsd
    if (Math.abs(usd) > LEAST_USD) this.emit(costEvent(rest, usd))
  }

  private endStep(): void {
    const { step } = this
    this.step = undefined
    if (step) this.charge(step.model, step.usage)
  }

  private charge(model: string, usage: Fields): void {
    const count = (key: string): number => amount(usage[key]) ?? 0
    const [cacheRead, cacheWrite] = [count("cache_read_input_tokens"), count("cache_creation_input_tokens")]
    const input = count("input_tokens") + cacheRead + cacheWrite
    const tokens = { input, cacheRead, cacheWrite, output: count("output_tokens") }
    if (input + tokens.output === 0) return
    const { usd, estimated } = this.price(model, tokens)
    this.charged = combine(this.charged, tokens, (a, b) => a + b)
    this.chargedUsd += usd
    this.emit(costEvent(tokens, usd, estimated))
  }
}

function combine(a: Tokens, b: Tokens, how: (a: number, b: number) => number): Tokens {
  return {
    input: how(a.input, b.input),
    cacheRead: how(a.cacheRead, b.cacheRead),
    cacheWrite: how(a.cacheWrite, b.cacheWrite),
    output: how(a.output, b.output),
  }
}
