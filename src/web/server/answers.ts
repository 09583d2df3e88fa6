// All that the dashboard writes: messages for a loop's inbox, and requests to stop.
import { LoopError } from "../../api/basics.js"
import { printable } from "../../api/text.js"
import { post } from "../../state/inbox.js"
import { requestStop } from "../../state/owner.js"
import { readSummary } from "../../state/status.js"
import { wholeOf } from "../read/loop.js"
import { questionOf } from "../read/row.js"

export type Fields = Record<string, unknown>

/** The answer names its question, so that a page which has fallen behind cannot approve what nobody has seen. */
export function answer(dir: string, approved: boolean, fields: Fields): void {
  const [named, text] = [textOf(fields, "question", true), textOf(fields, "reason", !approved)]
  const question = questionOf(readSummary(dir))
  if (!question || printable(question.id) !== named)
    throw new LoopError("question-gone", "The loop is not asking that any more.", "Look at it again before you answer.")
  if (question.answered)
    throw new LoopError("already-answered", "That has been answered already.", "Send a note to add to the answer.")
  post(dir, { type: "answer", question: question.id, approved, text })
}

export function note(dir: string, fields: Fields): void {
  post(dir, { type: "note", text: textOf(fields, "text", true) })
}

export function stop(dir: string): void {
  if (!requestStop(wholeOf(dir)))
    throw new LoopError("not-running", "The loop is not running.", "There is nothing to stop.")
}

function textOf(fields: Fields, key: string, required: boolean): string {
  const value = fields[key] ?? ""
  if (typeof value === "string" && (value.trim() || !required)) return key === "question" ? value : value.trim()
  throw new LoopError("bad-request", `"${key}" must be text${required ? ", and not empty" : ""}.`, "Send it again.")
}
