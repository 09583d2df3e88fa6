// People write to the composition, and this takes each message to the part that it is for.
import { takesWords } from "../../core/events.js"
import { discard, type InboxMessage, post, readInbox } from "../../state/inbox.js"
import { loopsOf, questionId } from "../../state/parts.js"
import { readSummary } from "../../state/status.js"
import type { CompositionJournal } from "./context.js"

export interface Mail {
  /** `next` is the state folder of a loop about to work. It gets the notes that no other part is there for. */
  sort(next?: string): void
  close(): void
}

type Loops = ReturnType<typeof loopsOf>

const POLL_MS = 150

export function openMail(dir: string, journal: CompositionJournal): Mail {
  let held = ""
  const sort = (next?: string): void => {
    const messages = readInbox(dir)
    const ids = messages.map(({ id }) => id).join()
    if (messages.length === 0 || (ids === held && !next)) return
    for (const { id, ...message } of messages) {
      const loops = loopsOf(readSummary(dir).parts ?? [])
      if (message.type === "answer") answer(message, loops, journal)
      else {
        const readers = readersOf(loops, next)
        if (readers.length === 0) continue
        for (const reader of readers) post(reader, message)
      }
      discard(dir, id)
    }
    held = ids
  }
  const timer = setInterval(() => {
    try {
      sort()
    } catch {
      // The message stays where it is, and the next part to start meets the same error and reports it.
    }
  }, POLL_MS)
  return { sort, close: () => clearInterval(timer) }
}

/** An answer to a question that is no longer asked is dropped, as it is by a loop. */
function answer(message: InboxMessage & { type: "answer" }, loops: Loops, journal: CompositionJournal): void {
  const { question: asked, approved, text } = message
  const [path] = Object.entries(journal.state.questions).find(([, { id }]) => id === asked) ?? []
  if (path !== undefined) journal.record({ type: "answered", path, answer: { approved, text } })
  for (const { id, stateDir, loop } of loops) {
    if (loop.question && questionId(id, loop.question.id) === asked)
      post(stateDir, { ...message, question: loop.question.id })
  }
}

/** A note answers a worker's question. With none open it is for every part that has begun and is not met. */
function readersOf(loops: Loops, next?: string): string[] {
  const asking = loops.find(({ loop: { question } }) => question && !question.answered && takesWords(question))
  const open = asking ? [asking] : loops.filter(({ state }) => state !== "met")
  return open.length > 0 || !next ? open.map(({ stateDir }) => stateDir) : [next]
}
