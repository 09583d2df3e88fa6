// How endings, amounts and next steps are worded. The dashboard's page imports this, so nothing here may need Node.

export {
  commandLine,
  type Ending,
  EXIT_CODES,
  endingOf,
  nextStep,
  progressLines,
  reasonOf,
  typed,
} from "../core/endings.js"
export { takesWords } from "../core/events.js"
export { roundedApart } from "../core/figures.js"
export { dollars, exact } from "../core/limits.js"
export { formatDuration } from "../plan/duration.js"
export { firstLine, listed, plural } from "../plan/wording.js"

import { nextStep } from "../core/endings.js"
import { dollars } from "../core/limits.js"
import { formatDuration } from "../plan/duration.js"
import type { AttemptRecord, LoopState, LoopSummary, Outage, PartState, Question } from "./types.js"

/** Where a loop or a part stands, or how a run ended. */
export type AnyState = LoopState | PartState | "answered" | "busy"

/** The dashboard sets a loop whose answer waits for the next run apart from one that still needs its answer. */
export function shownState({ state, question }: Pick<LoopSummary, "state" | "question">): LoopState | "answered" {
  return state === "waiting" && question?.answered ? "answered" : state
}

export const STATE_WORDS: Record<AnyState, string> = {
  new: "not run yet",
  pending: "pending",
  skipped: "skipped",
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
/** "5s ago", "3h ago". Anything within `stepMs` is "just now". */
export function ago(time: number, stepMs = 1000): string {
  const ms = Math.floor((Date.now() - time) / stepMs) * stepMs
  return ms > 0 ? `${formatDuration(ms).split(" ")[0]} ago` : "just now"
}

export function verdictState({
  ok,
  impossible,
}: {
  ok: boolean
  impossible?: boolean
}): "met" | "impossible" | "not-yet" {
  return ok ? "met" : impossible ? "impossible" : "not-yet"
}

export function attemptName({ kind, round }: Pick<AttemptRecord, "kind" | "round">): string {
  if (kind === "round") return `Round ${round}`
  if (kind === "finish") return "Finishing pass"
  return `${kind === "baseline" ? "Baseline" : "Verified again"}${round > 0 ? ` after round ${round}` : ""}`
}

/** How to answer `question`. `then` ends the sentence, where the next step is not `loop run`. */
export function howToAnswer(target: string, question: Pick<Question, "kind"> | undefined, then = ""): string {
  return nextStep("waiting", target, question).replace(/, then .*/, `${then}.`)
}

/** Why an agent is out, as in "codex: at its usage limit". */
export const OUTAGE_WORDS: Record<Outage["cause"], string> = {
  "usage-limit": "at its usage limit",
  overload: "its service is down",
  crash: "failing",
  fatal: "refused by its service, or not logged in",
}
