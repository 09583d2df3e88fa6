import { capitalized, STATE_WORDS } from "../../api/words.js"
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

export function attemptName({ kind, round }: AttemptLine): string {
  if (kind === "round") return `Round ${round}`
  if (kind === "finish") return "Finishing pass"
  return `${kind === "baseline" ? "Baseline" : "Verified again"}${round > 0 ? ` after round ${round}` : ""}`
}

export function attemptMark({ kind, round }: AttemptLine): string {
  return { round: String(round), baseline: "Base", again: "Again", finish: "Finish" }[kind]
}

const NUMBERS = new Intl.NumberFormat("en", { maximumFractionDigits: 2 })
const FRACTIONS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 })

export function figure(value: number): string {
  return (Math.abs(value) < 1 ? FRACTIONS : NUMBERS).format(value)
}

export function count(number: number, noun: string): string {
  return `${figure(number)} ${noun}${number === 1 ? "" : "s"}`
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`
  if (ms < 90_000) return `${(ms / 1000).toFixed(ms < 10_000 ? 1 : 0)} s`
  return ms < 5_400_000 ? `${Math.round(ms / 60_000)} min` : `${(ms / 3_600_000).toFixed(1)} h`
}

export function ago(time: number): string {
  const minutes = Math.floor((Date.now() - time) / 60_000)
  if (minutes < 1) return "just now"
  if (minutes < 60) return `${minutes} min ago`
  return minutes < 2880 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`
}

export function moment(time: number): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })
}

export function folderOf(root: string): string {
  return root.split(/[\\/]/).at(-1) ?? ""
}
