import type { TurnRequest } from "../agent.js"
import { amount, type Fields } from "../fields.js"
import { costEvent, loadPricer, NO_TOKENS, type Tokens } from "../prices.js"
import type { AcpStream } from "./stream.js"

/** Spend, for a program that reports tokens and no dollars. */
export interface Meter {
  /** One call to the model. `usd` is the service's own charge, if it gave one. */
  count(model: string, tokens: Tokens, usd?: number): void
  /** Counts whatever the protocol's `usage` for the whole turn has beyond the calls that were reported. */
  settle(model: string, usage: Fields): void
}

export async function openMeter(request: TurnRequest, stream: AcpStream): Promise<Meter> {
  const price = await loadPricer(request)
  const counted = { ...NO_TOKENS }
  const count: Meter["count"] = (model, tokens, charged) => {
    for (const key of Object.keys(counted) as (keyof Tokens)[]) counted[key] += tokens[key]
    const { usd, estimated } = charged === undefined ? price(model, tokens) : { usd: charged, estimated: false }
    stream.charge(costEvent(tokens, usd, estimated))
  }
  return {
    count,
    settle(model, usage) {
      const beyond = (key: keyof Tokens, ...names: string[]): number =>
        Math.max(0, names.reduce((sum, name) => sum + (amount(usage[name]) ?? 0), 0) - counted[key])
      const input = beyond("input", "inputTokens")
      if (input === 0) return
      const cacheRead = Math.min(input, beyond("cacheRead", "cachedReadTokens"))
      const cacheWrite = Math.min(input - cacheRead, beyond("cacheWrite", "cachedWriteTokens"))
      count(model, { input, cacheRead, cacheWrite, output: beyond("output", "outputTokens", "thoughtTokens") })
    },
  }
}
