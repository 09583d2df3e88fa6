import type { Trouble } from "../agent.js"
import { amount, type Fields, fields, text } from "../fields.js"
import { causeOfStatus, type TroubleCause, troubleOf, type Vendor } from "../trouble.js"

export const CODEX: Vendor = { name: "Codex", login: "Run `codex login`, or set CODEX_API_KEY." }

const CAUSES = new Map<string, TroubleCause>([
  ["unauthorized", "login"],
  ["apiKeySpendLimitExceeded", "billing"],
  ["projectSpendLimitExceeded", "billing"],
  ["organizationSpendLimitExceeded", "billing"],
  ["modelNotFound", "model"],
  ["usageLimitExceeded", "usage-limit"],
  ["rateLimitExceeded", "overload"],
  ["serverOverloaded", "overload"],
  ["flexUnavailable", "overload"],
  ["internalServerError", "overload"],
  ["httpConnectionFailed", "overload"],
  ["responseStreamConnectionFailed", "overload"],
  ["responseStreamDisconnected", "overload"],
  ["responseTooManyFailedAttempts", "overload"],
])

/** Faults that have no kind of their own, told by how Codex's message begins. */
const CAUSE_PATTERNS: [RegExp, TroubleCause][] = [
  [/^Quota exceeded|^To use Codex with your ChatGPT plan/, "billing"],
  [/^Missing environment variable/, "login"],
  [/^stream disconnected|^Connection failed|^request timed out/, "overload"],
]

/** `limits` is its latest report of the account's usage windows. */
export function codexTrouble(error: Fields, limits: Fields): Trouble {
  const cause = codexCause(error)
  const said = [error.message, error.additionalDetails].map(text).filter(Boolean).join(": ")
  const resetsAt = cause === "usage-limit" ? (fullWindowEnd(limits) ?? statedReset(said)) : undefined
  return { ...troubleOf(CODEX, cause, said), ...(resetsAt && { resetsAt }) }
}

export function codexCause({ message, additionalDetails, codexErrorInfo }: Fields): TroubleCause {
  const [kind, detail] = Object.entries(fields(codexErrorInfo))[0] ?? [text(codexErrorInfo)]
  const status = amount(fields(detail).httpStatusCode)
  // A gateway with no WebSocket route. After its retries, Codex goes on over HTTP.
  if (status === 404 && /\burl: wss?:/.test(`${text(message)} ${text(additionalDetails)}`)) return "overload"
  const worded = CAUSE_PATTERNS.find(([opening]) => opening.test(text(message)))?.[1]
  return causeOfStatus(status) ?? worded ?? CAUSES.get(kind) ?? "crash"
}

function fullWindowEnd(limits: Fields): number | undefined {
  const full = [limits.primary, limits.secondary]
    .map(fields)
    .filter(({ usedPercent }) => (amount(usedPercent) ?? 0) >= 100)
  return Math.max(0, ...full.map(({ resetsAt }) => amount(resetsAt) ?? 0)) * 1000 || undefined
}

/** "try again at 6:42 PM" or "… at Dec 28th, 2026 1:14 AM": local time, with the seconds cut off. */
function statedReset(message: string): number | undefined {
  const found = /try again at (?:(\w{3} \d\d?)\w\w, (\d{4}) )?(\d\d?:\d\d [AP]M)/i.exec(message)
  if (!found) return undefined
  const [, day, year, time] = found
  return Date.parse(`${day ? `${day} ${year}` : new Date().toDateString()} ${time}`) + 60_000 || undefined
}
