// What every result has in common: it is short, safe to show, and ends with the next step.
import { LoopError, messageOf } from "../api/basics.js"
import type { Located } from "../api/find.js"
import { nextFor } from "../api/status.js"
import { bound, createRedactor, printable } from "../api/text.js"
import type { CheckResult, LoopSummary } from "../api/types.js"
import { plural, reasonOf, STATE_WORDS, shownState, spendText } from "../api/words.js"

export interface ToolResult {
  text: string
  isError?: boolean
}

const MAX_RESULT_CHARS = 24_000
const PICK = "Call `list`, and give one of its loops as `loop`. `draft` writes a new one."

/** In place of the next steps that only make sense at a terminal. */
const NEXT_BY_CODE: Record<string, string> = {
  "which-loop": PICK,
  "no-loop": PICK,
  "never-ran": "Call `start` first.",
  busy: "Call `list` to see which loop is running, then `watch` or `stop` it.",
  "file-exists": "Give another `file`, or none.",
  "owner-stays": "It stops as soon as it can. Call `watch`.",
}

export function resultOf(lines: string[]): ToolResult {
  return { text: bound(printable(createRedactor(process.env).text(lines.join("\n"))), MAX_RESULT_CHARS) }
}

export function failureOf(error: unknown): ToolResult {
  const [problem, next] =
    error instanceof LoopError
      ? [error.problem, NEXT_BY_CODE[error.code] ?? error.next]
      : [messageOf(error), "Tell the user: this was not expected."]
  return { ...resultOf([problem.trim(), next]), isError: true }
}

/** Anybody's text, so that no line of it can pass for one of ours. */
export function quoted(text: string, maxChars = 1500): string[] {
  const lines = printable(bound(text.trim(), maxChars)).split("\n")
  return text.trim() ? lines.map((line) => `> ${line}`.trimEnd()) : []
}

export function inOneLine(text: string, maxChars = 200): string {
  const line = printable(text).replace(/\s+/g, " ").trim()
  return line.length > maxChars ? `${line.slice(0, maxChars)}…` : line
}

export function checkText({ status, id, summary }: CheckResult): string {
  return `${status === "unknown" ? "could not tell" : status}: ${inOneLine(id)} (${inOneLine(summary)})`
}

/** "running; 2 rounds, $0.50 of $5.00". */
export function stateLine(summary: LoopSummary): string {
  const { used, usdUnknown, limits } = summary
  const rounds = limits?.rounds ? `${used.rounds} of ${plural(limits.rounds, "round")}` : plural(used.rounds, "round")
  return `${STATE_WORDS[shownState(summary)]}; ${rounds}, ${spendText(used.usd, usdUnknown, limits?.usd)}`
}

/** Where a loop stands, why, and what to do about it. */
export function standing(summary: LoopSummary, loop: Located): string[] {
  const { state, question, lastExit, running } = summary
  const ended = lastExit && !running && state !== "interrupted" ? reasonOf(lastExit) : ""
  const why = question && !question.answered ? question.text : ended
  return [`${inOneLine(summary.name)}: ${stateLine(summary)}.`, ...quoted(why, 3000), nextCall(summary, loop)]
}

function nextCall(summary: LoopSummary, loop: Located): string {
  const wait = "Call `watch` with the cursor to wait for more."
  const state = shownState(summary)
  if (state === "waiting")
    return `Only the user can answer. Show them the question, and this: ${nextFor(summary, loop)}${summary.running ? `\nThe run has not ended. ${wait}` : ""}`
  if (summary.running) return wait
  switch (state) {
    case "met":
      return "Call `review` to read what was done."
    case "stalled":
      return "Give a hint with `say`, then call `start`."
    case "not-yet":
      return "Mend the work and `check` again, or call `start` to put a worker on it."
    case "error":
      return "Once that is mended, call `start`."
    case "budget":
    case "rounds":
    case "impossible":
      return `Only the user can take it further. Tell them: ${nextFor(summary, loop)}`
    default:
      return "Call `start` to go on."
  }
}
