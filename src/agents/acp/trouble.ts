import { messageOf } from "../../errors.js"
import type { Trouble } from "../agent.js"
import { amount, fields } from "../fields.js"
import { causeOfStatus, resetTimeIn, type TroubleCause, troubleOf, type Vendor } from "../trouble.js"

export const AUTH_REQUIRED = -32000

/** The protocol has a code only for a missing login, so the rest is told from the words of the error. */
const CAUSE_PATTERNS: [RegExp, TroubleCause][] = [
  [/\b401\b|unauthori[sz]ed|authenticat|api[ _-]?key|not logged in/i, "login"],
  [/billing|credit balance|insufficient[ _](?:quota|credit|funds)/i, "billing"],
  [/model.{0,80}not.?found|unknown model|reasoning effort|model \S+ is not available/i, "model"],
  [/usage limit/i, "usage-limit"],
  [/\b(?:429|5\d\d)\b|overloaded|rate.?limit|ECONN|timed out|connect|socket/i, "overload"],
]

export function causeInWords(said: string): TroubleCause | undefined {
  return CAUSE_PATTERNS.find(([words]) => words.test(said.slice(0, 2000)))?.[1]
}

/** Undefined if the error is not the agent's own, as when the program has gone. */
export function troubleIn(vendor: Vendor, error: unknown): Trouble | undefined {
  const { code, data } = fields(error)
  if (typeof code !== "number") return undefined
  const said = data ? `${messageOf(error)} ${JSON.stringify(data)}` : messageOf(error)
  const status = amount(fields(data).statusCode ?? fields(data).status) ?? amount(code)
  const worded = causeInWords(said)
  // A usage limit has the status of a passing overload.
  const told = worded === "usage-limit" ? worded : (causeOfStatus(status) ?? worded)
  const cause = code === AUTH_REQUIRED ? "login" : (told ?? "crash")
  return { ...troubleOf(vendor, cause, said), ...(cause === "usage-limit" && { resetsAt: resetTimeIn(said) }) }
}
