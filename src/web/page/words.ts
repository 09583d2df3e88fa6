import { capitalized, roundedApart, STATE_WORDS } from "../../api/words.js"
import type { AttemptLine, RowState } from "../views.js"

export type Tone = "good" | "bad" | "ask" | "busy" | "idle"

const TONES: Partial<Record<RowState, Tone>> = {
  running: "busy",
  answered: "ask",
  met: "good",
  "not-yet": "idle",
  yield: "idle",
  cancel: "idle",
  new: "idle",
  skipped: "idle",
}

/** A loop's state in the words that the terminal uses too, but for those that speak to the page's reader. */
export function stateBadge(state: RowState): [label: string, tone: Tone] {
  if (state === "waiting") return ["Needs you", "ask"]
  if (state === "unreadable") return ["Unreadable", "bad"]
  return [state === "new" ? "Not started" : capitalized(STATE_WORDS[state]), TONES[state] ?? "bad"]
}

export const OUTCOMES: Record<AttemptLine["outcome"], [label: string, tone: Tone]> = {
  met: ["Met", "good"],
  impossible: ["Impossible", "bad"],
  "not yet": ["Not yet", "idle"],
  "under way": ["No verdict yet", "idle"],
  measured: ["Measured", "idle"],
}

export function attemptMark({ kind, round }: AttemptLine): string {
  return { round: String(round), baseline: "Base", again: "Again", finish: "Finish" }[kind]
}

const NUMBERS = new Intl.NumberFormat("en", { maximumSignificantDigits: 21 })

/** Two decimals, or three digits of a fraction; more where it would be taken for a whole number, or for one of `beside`. */
export function figure(value: number, ...beside: (number | undefined)[]): string {
  const decimals = value === 0 ? 0 : Math.max(2, 2 - Math.floor(Math.log10(Math.abs(value))))
  const others = [Math.round(value), ...beside.filter((other) => other !== undefined)]
  return NUMBERS.format(roundedApart(value, decimals, others))
}

/** With every digit, as a target is. */
export function exactFigure(value: number): string {
  return NUMBERS.format(value)
}

export function count(number: number, noun: string): string {
  return `${figure(number)} ${noun}${number === 1 ? "" : "s"}`
}

export function moment(time: number): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })
}

export function folderOf(root: string): string {
  return root.split(/[\\/]/).at(-1) ?? ""
}
