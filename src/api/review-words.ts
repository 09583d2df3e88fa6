// How a review is worded, the same in the terminal and the dashboard. The page imports this, so nothing here may need Node.
import { diffstat, plural, roundsText } from "../plan/wording.js"
import type { ReviewedPart } from "./review-part.js"
import type { CountedChange } from "./types.js"
import { spendText } from "./words.js"

export const SECTIONS: [needs: ReviewedPart["needs"], title: string][] = [
  ["decide", "Needs a decision"],
  ["nothing", "Done"],
  ["open", "Still to do"],
]

/** How many parts of each section the page starts with. */
export const FIRST_PARTS = 20

/** "9 of 12 parts met, 2 parked, 1 skipped". */
export function tallyText(entries: ReviewedPart[]): string {
  // Names in parentheses are those of our own checks and merges.
  const parts = entries.filter(({ name }) => !name.startsWith("("))
  const count = (test: (part: ReviewedPart) => boolean): number => parts.filter(test).length
  const others = {
    parked: count(({ parked }) => parked),
    skipped: count(({ state }) => state === "skipped"),
    "not begun": count(({ state, id }) => state === "pending" && !id),
  }
  const met = `${count(({ state }) => state === "met")} of ${plural(parts.length, "part")} met`
  return [met, ...Object.entries(others).flatMap(([what, n]) => (n > 0 ? `${n} ${what}` : []))].join(", ")
}

export function diffstatText(files: CountedChange[] | undefined): string {
  if (!files) return "snapshots gone"
  return files.length === 0 ? "no change" : diffstat(files)
}

export function linesText({ added, removed }: CountedChange): string {
  return added === undefined ? "binary or large" : `+${added} −${removed}`
}

export function costText({ round, usd, usdUnknown }: Pick<ReviewedPart, "round" | "usd" | "usdUnknown">): string {
  return `${plural(round, "round")}, ${spendText(usd, usdUnknown)}`
}

/** Whether a part needs a decision, or holds something else that its reviewer should not skim past. */
export function standsOut({ needs, rulings, openQuestions, notes, followUps }: ReviewedPart): boolean {
  return needs === "decide" || rulings.length + openQuestions.length + notes.length + followUps.length > 0
}

/** It was parked or has asked, and a person has since seen to it. */
export function isToBeTakenUp({ needs, parked, state }: ReviewedPart): boolean {
  return needs === "open" && (parked || state === "waiting")
}

/** The review's own `next` would only repeat the commands of a loop that is `alone` in it, and is not met. */
export function needsNextStep(alone: ReviewedPart | undefined): boolean {
  return !alone || alone.needs === "nothing" || alone.next.length === 0
}

/** What there is to read about a part, each with its label. */
export function remarksOn(part: ReviewedPart): [label: string, text: string][] {
  const each = (label: string, texts: string[]): [string, string][] => texts.map((text) => [label, text])
  return [
    ...each("why", part.reason ? [part.reason] : []),
    ...each("open question", part.openQuestions),
    ...each("follow-up", part.followUps),
    ...part.rulings.map(({ allowed, by, subject, reason }): [string, string] => [
      `${allowed ? "allowed" : "refused"} by ${by === "person" ? "a person" : "the judges"}`,
      `${subject}\n${reason}`.trim(),
    ]),
    ...each(
      "a judge's note",
      part.notes.map(({ judge, text }) => `${text} (${judge})`),
    ),
    ...each("proved by", part.proofs.length > 0 ? [part.proofs.map(({ name }) => name).join("\n")] : []),
    ...each(
      "worked on by",
      part.workers ? [part.workers.map(({ agent, rounds }) => `${agent}: ${roundsText(rounds)}`).join("\n")] : [],
    ),
    ...each("the worker's claim", part.claims),
  ]
}

/** By the path of a parked part: the parts that are skipped because of it. */
export function heldUp(parts: ReviewedPart[]): Map<string, ReviewedPart[]> {
  const held = new Map<string, ReviewedPart[]>()
  for (const part of parts) {
    if (part.skippedFor) held.get(part.skippedFor)?.push(part) ?? held.set(part.skippedFor, [part])
  }
  return held
}

/** What to call each part: its name, unless another has the same. */
export function namer(parts: ReviewedPart[]): (part: ReviewedPart) => string {
  const counts = new Map<string, number>()
  for (const { name } of parts) counts.set(name, (counts.get(name) ?? 0) + 1)
  return ({ name, path }) => (counts.get(name) === 1 ? name : path)
}
