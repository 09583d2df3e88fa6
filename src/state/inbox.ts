// How other processes reach a loop: one atomic file a message, which the owner moves into the journal.
import { randomUUID } from "node:crypto"
import { rmSync } from "node:fs"
import { join } from "node:path"
import type { Answer, Question } from "../core/events.js"
import { LoopError } from "../errors.js"
import { hashOf } from "../plan/hash.js"
import { createRedactor } from "../process/redact.js"
import { listFolder, readJson, writeWhole } from "./files.js"
import { FILES } from "./paths.js"

/** Which question a message is for. It counts for no other, and is dropped once that one is no longer asked. */
export interface AboutQuestion {
  /** Its id. */
  question: string
  /** From `digestOf`. */
  digest?: string
}

/** A `hint` is a note from a person's agent, and answers nothing. */
export type InboxMessage =
  | ({ type: "note"; text: string; followUp?: boolean; hint?: boolean } & Partial<AboutQuestion>)
  | ({ type: "answer" } & AboutQuestion & Answer)

const MAX_MESSAGE_CHARS = 20_000

export function post(dir: string, message: InboxMessage): void {
  if (message.text.length > MAX_MESSAGE_CHARS) {
    throw new LoopError(
      "message-too-long",
      `The text has ${message.text.length} characters, and the limit is ${MAX_MESSAGE_CHARS}.`,
      "Put it in a file in the project, and name that file instead.",
    )
  }
  // Numbered after the last one waiting, so that the order does not depend on the clock.
  const last = Number.parseInt(waiting(dir).at(-1) ?? "0", 10) || 0
  const id = `${String(last + 1).padStart(6, "0")}-${randomUUID()}.json`
  const text = createRedactor(process.env).text(message.text)
  writeWhole(join(dir, FILES.inbox, id), JSON.stringify({ ...message, text }), { fsync: true })
}

/** For an answer from a program's own `ask`, whose types nothing has checked. Only `true` is a yes. */
export function postAnswer(dir: string, question: string, { approved, text }: Answer): void {
  post(dir, { type: "answer", question, approved: approved === true, text: text ?? "" })
}

/** An id alone does not say what was asked: after `--fresh`, round 1's question has the id that the old one had. */
export function digestOf({ text, tree }: Question): string {
  return hashOf([text, tree]).slice(0, 16)
}

export function isAbout({ question: id, digest }: Partial<AboutQuestion>, question: Question | undefined): boolean {
  return question !== undefined && id === question.id && (digest === undefined || digest === digestOf(question))
}

/** A note that names no question answers whichever one takes words. */
export function isPlainNote(message: InboxMessage): boolean {
  return message.type === "note" && message.question === undefined
}

/** The messages not yet taken, oldest first. */
export function readInbox(dir: string): (InboxMessage & { id: string })[] {
  return waiting(dir).flatMap((id) => {
    const message = readJson<InboxMessage>(join(dir, FILES.inbox, id))
    const valid = message?.type === "note" || (message?.type === "answer" && typeof message.approved === "boolean")
    return valid && typeof message.text === "string" ? [{ ...message, id }] : []
  })
}

export function isHint(message: InboxMessage): boolean {
  return message.type === "note" && message.hint === true
}

export function discard(dir: string, id: string): void {
  rmSync(join(dir, FILES.inbox, id), { force: true })
}

function waiting(dir: string): string[] {
  return listFolder(join(dir, FILES.inbox))
    .filter((name) => name.endsWith(".json"))
    .sort()
}
