import type { ChildExit } from "../process/child.js"
import { bound, printable } from "../process/output.js"
import type { Trouble } from "./agent.js"

export type TroubleCause = "login" | "billing" | "model" | "refused" | "overload" | "usage-limit" | "crash"

/** What messages about one agent program call it, and tell the user to do. */
export interface Vendor {
  name: string
  /** How to log in, as a sentence. */
  login: string
}

/** `said` is the program's own error message. */
export function troubleOf({ name, login }: Vendor, cause: TroubleCause, said: string): Trouble {
  const words = quotable(said).replace(/\.$/, "")
  const because = words ? ` (${words}).` : "."
  const messages: Record<TroubleCause, string> = {
    login: `is not logged in, or its key was refused${because} ${login}`,
    billing: `has a billing problem${because} Check the account's credit and limits.`,
    model: `cannot use the model${because} Name another with --model or in the loop.`,
    refused: `was refused by its model service${because} Mend that and run again.`,
    overload: `got no answer from its model service${because}`,
    "usage-limit": `has reached its usage limit${because}`,
    crash: `failed${because}`,
  }
  const kind = cause === "overload" || cause === "usage-limit" || cause === "crash" ? cause : "fatal"
  return { kind, message: `${name} ${messages[cause]}` }
}

export function causeOfStatus(status: number | undefined): TroubleCause | undefined {
  if (status === undefined) return undefined
  if (status === 408 || status === 429 || status >= 500) return "overload"
  return ({ 401: "login", 402: "billing", 403: "refused", 404: "model" } as const)[status]
}

/** The time that a message gives as "reset in 2 hours 5 minutes" or "reset after 2h5m", in epoch milliseconds. */
export function resetTimeIn(said: string): number | undefined {
  const [, wait = ""] =
    /(?:resets?|try again) (?:in|after) ((?:[\d.]+ ?[dhms][a-z]*(?:,? and |,? )?){1,4})/i.exec(said) ?? []
  let ms = 0
  for (const [, count, unit = ""] of wait.toLowerCase().matchAll(/([\d.]+) ?(ms|[dhms])/g))
    ms += Number(count) * ({ d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 }[unit] ?? 1)
  return ms > 0 ? Date.now() + ms : undefined
}

/** Whether asking again cannot help. */
export function isLasting(cause: TroubleCause | undefined): cause is TroubleCause {
  return cause === "login" || cause === "billing" || cause === "model"
}

export function serverDown(name: string, server: string): Trouble {
  const message = `${name} could not connect to the "${server}" server. Mend its set-up, or remove it from the loop.`
  return { kind: "fatal", message }
}

/** A program that ended without an answer. `said` is its error output. */
export function crashOf(name: string, exit: ChildExit, said: string): Trouble {
  const how = exit.signal ? `was ended by ${exit.signal}` : `exited with code ${exit.code}`
  const words = quotable(said)
  return { kind: "crash", message: `${name} ${how}${words ? `: ${words}` : " and said nothing."}` }
}

/** A program that rejects our command line is of a version that we do not know. */
export function orOutdated(crash: Trouble): Trouble {
  if (!/error: (?:unknown option|unrecognized subcommand|unexpected argument)/.test(crash.message)) return crash
  return { kind: "fatal", message: `${crash.message}\nUpdate it; \`loop doctor\` shows the version that is tested.` }
}

function quotable(said: string): string {
  return bound(printable(said).trim(), 2000)
}
