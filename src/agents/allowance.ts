// `limits: 80% of the allowance`: how much of a subscription a loop may see used before it leaves the rest alone.
import { LoopError } from "../errors.js"
import type { Adapter, Trouble } from "./agent.js"

/** One of a subscription's usage windows, as its program reports it. */
export interface UsageWindow {
  /** For people: "5h", "7d". */
  name: string
  percent: number
  /** Epoch milliseconds. */
  resetsAt?: number
}

const WITHOUT_ALLOWANCE = "Log in with a subscription, or remove the share of the allowance from the loop's limits."

/** Throws for an agent that could not be held to a share. */
export function verifyAllowance({ name, reportsAllowance }: Adapter, env: NodeJS.ProcessEnv): void {
  if (reportsAllowance?.(env)) return
  const [why, next] = reportsAllowance
    ? ["it is set up to use an API key or a cloud", WITHOUT_ALLOWANCE]
    : [
        "only Claude Code and Codex do",
        "Name one of those, or remove the share of the allowance from the loop's limits.",
      ]
  throw new LoopError("no-allowance", `The agent "${name}" reports no allowance: ${why}.`, next)
}

/** The usage limit that `program` counts as being at, until the last of the windows at `share` has reset. */
export function overShare(program: string, windows: UsageWindow[], share: number): Trouble | undefined {
  const endOf = ({ resetsAt = Number.MAX_SAFE_INTEGER }: UsageWindow): number => resetsAt
  const [last] = windows
    .filter((window) => window.percent >= share && endOf(window) > Date.now())
    .sort((a, b) => endOf(b) - endOf(a))
  if (!last) return undefined
  const message = `${program} has used ${last.percent}% of its ${last.name} allowance, and this loop stops at ${share}%.`
  return { kind: "usage-limit", message, resetsAt: last.resetsAt }
}

/** A turn found out what could not be known before it. */
export function noAllowance(program: string): Trouble {
  return {
    kind: "fatal",
    message: `${program} reports no allowance for this login, or is too old to. ${WITHOUT_ALLOWANCE}`,
  }
}
