import { LoopError } from "../errors.js"
import type { AgentOutput } from "../plan/callbacks.js"
import type { TurnRequest } from "./agent.js"
import { amount, fields, parseFields } from "./fields.js"

/** The tokens of one step. `input` includes those read from and written to the cache. */
export interface Tokens {
  input: number
  cacheRead: number
  cacheWrite: number
  output: number
}

export const NO_TOKENS: Tokens = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 }

/** `estimated`: the model has no known price. */
export type Pricer = (model: string, tokens: Tokens) => { usd: number; estimated?: boolean }

/** Dollars per million tokens. */
interface Rates {
  input: number
  output: number
  cacheRead?: number
  cacheWrite?: number
}

/** The list prices of the tested programs' default models, which are newer than the price library. */
const NEWER_MODELS: Record<string, Rates> = {
  "claude-opus-5-6": { input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5 },
  "claude-sonnet-5-6": { input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5 },
  "gpt-6.2-astra": { input: 8, output: 40, cacheRead: 0.4, cacheWrite: 10 },
  "gpt-6.3-astra": { input: 8, output: 40, cacheRead: 0.4, cacheWrite: 10 },
}

/** The rates of the dearest model in the price library, and of the dearest Claude. A test tells when one passes them. */
const DEAREST: Rates = { input: 150, output: 600 }
const DEAREST_CLAUDE: Rates = { input: 30, output: 150, cacheRead: 3, cacheWrite: 37.5 }

const PRICES_EXAMPLE = `UNTILMET_PRICES='{"my-model":{"input":2,"output":10,"cacheRead":0.2}}'`

/** A model with no known price is priced as the dearest known one, since a limit could not hold for it otherwise. */
export async function loadPricer({ env, emit }: Pick<TurnRequest, "env" | "emit">): Promise<Pricer> {
  const { calcPrice } = await import("@pydantic/genai-prices")
  const own = ownRates(env)
  const listed = (model: string, { input, output, cacheRead, cacheWrite }: Tokens): number | null => {
    const usage = { input_tokens: input, output_tokens: output }
    try {
      const price = calcPrice({ ...usage, cache_read_tokens: cacheRead, cache_write_tokens: cacheWrite }, model)
      return price?.total_price ?? null
    } catch {
      // The library throws on counts that do not add up.
      return null
    }
  }
  const warned = new Set<string>()
  return (model, tokens) => {
    const usd = priceAt(own, model, tokens) ?? listed(model, tokens) ?? priceAt(NEWER_MODELS, model, tokens)
    if (usd !== null || tokens.input + tokens.output === 0) return { usd: usd ?? 0 }
    if (!warned.has(model)) {
      warned.add(model)
      const message = `No price is known for "${model}", so its spend is an estimate at the dearest known rates. Give dollars per million tokens, as in ${PRICES_EXAMPLE}.`
      emit({ type: "warning", message })
    }
    return { usd: costOf(/claude/i.test(model) ? DEAREST_CLAUDE : DEAREST, tokens), estimated: true }
  }
}

/** The user's own prices. */
export function ownRates(env: NodeJS.ProcessEnv): Record<string, Rates> {
  if (!env.UNTILMET_PRICES?.trim()) return {}
  const table = parseFields(env.UNTILMET_PRICES)
  const wrong = Object.entries(table ?? {}).find(([, rates]) => !isRates(rates))?.[0]
  if (table && wrong === undefined) return table as Record<string, Rates>
  throw new LoopError(
    "bad-prices",
    table
      ? `In UNTILMET_PRICES, "${wrong}" needs the numbers input and output, and may have only cacheRead and cacheWrite besides.`
      : "UNTILMET_PRICES is not a JSON object.",
    `Give dollars per million tokens, as in ${PRICES_EXAMPLE}.`,
  )
}

export function costEvent(tokens: Tokens, usd: number | null, estimated?: boolean): AgentOutput {
  const inputTokens = Math.max(0, tokens.input - tokens.cacheRead)
  return {
    type: "cost",
    inputTokens,
    outputTokens: tokens.output,
    cachedInputTokens: tokens.cacheRead,
    usd,
    ...(estimated && { estimated }),
  }
}

function isRates(value: unknown): boolean {
  const rates = fields(value)
  const isRate = ([key, rate]: [string, unknown]): boolean =>
    ["input", "output", "cacheRead", "cacheWrite"].includes(key) && amount(rate) !== undefined
  return "input" in rates && "output" in rates && Object.entries(rates).every(isRate)
}

function priceAt(table: Record<string, Rates>, model: string, tokens: Tokens): number | null {
  const rates = Object.hasOwn(table, model) ? table[model] : undefined
  return rates ? costOf(rates, tokens) : null
}

function costOf({ input, output, cacheRead = input, cacheWrite = input }: Rates, tokens: Tokens): number {
  const fresh = Math.max(0, tokens.input - tokens.cacheRead - tokens.cacheWrite)
  return (fresh * input + tokens.cacheRead * cacheRead + tokens.cacheWrite * cacheWrite + tokens.output * output) / 1e6
}
