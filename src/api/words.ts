// How endings, amounts and next steps are worded. The dashboard's page imports this, so nothing here may need Node.
export { takesWords } from "../core/events.js"
export { dollars, plural } from "../core/limits.js"
export { formatDuration } from "../plan/duration.js"
export { type Ending, EXIT_CODES, endingOf, nextStep, progressLines, reasonOf, typed } from "../run/endings.js"

import { dollars } from "../core/limits.js"
import type { LoopState } from "./types.js"

export const STATE_WORDS: Record<LoopState, string> = {
  new: "not run yet",
  pending: "pending",
  running: "running",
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
