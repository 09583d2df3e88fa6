// How endings, amounts and next steps are worded. The dashboard's page imports this, so nothing here may need Node.

export { type Ending, EXIT_CODES, endingOf, nextStep, progressLines, reasonOf, typed } from "../core/endings.js"
export { takesWords } from "../core/events.js"
export { dollars, plural } from "../core/limits.js"
export { formatDuration } from "../plan/duration.js"

import { dollars } from "../core/limits.js"
import type { LoopState, PartState } from "./types.js"

/** Where a loop or a part stands, or how a run ended. */
export type AnyState = LoopState | PartState | "busy"

export const STATE_WORDS: Record<AnyState, string> = {
  new: "not run yet",
  pending: "pending",
  running: "running",
  answered: "answered",
  interrupted: "interrupted",
  met: "met",
  impossible: "impossible",
  error: "error",
  budget: "out of budget",
  rounds: "out of rounds",
  "not-yet": "not yet",
  stalled: "stalled",
  waiting: "waiting for a person",
  yield: "yielded",
  busy: "busy",
  cancel: "cancelled",
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1)
}

/** Spend that could not be priced is never shown as zero. */
export function spendText(usd: number, unknown: boolean, cap?: number | null): string {
  const of = typeof cap === "number" ? ` of ${dollars(cap)}` : ""
  if (!unknown) return `${dollars(usd)}${of}`
  return usd > 0 ? `at least ${dollars(usd)}${of}` : `unknown spend${of && ` (limit ${dollars(cap ?? 0)})`}`
}
