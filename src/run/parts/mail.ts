// People write to the composition, and this takes each message to the part that it is for.
import { isWithin } from "../../core/composition/parts.js"
import { takesWords } from "../../core/events.js"
import { compositionDir } from "../../state/composition.js"
import { discard, type InboxMessage, isAbout, isHint, isPlainNote, post, readInbox } from "../../state/inbox.js"
import { loopsOf, questionId, retriesAskedFor } from "../../state/parts.js"
import { readSummary } from "../../state/status.js"
import type { CompositionJournal } from "./context.js"

export interface Mail {
  /** `next` is the state folder of a loop about to work. It gets the notes that no other part is there for. */
  sort(next?: string): void
  close(): void
}

type Loops = ReturnType<typeof loopsOf>

const POLL_MS = 150

/** `onRetry` is called whenever a message has made a parked part due. */
export function openMail(dir: string, journal: CompositionJournal, onRetry: () => void): Mail {
  let [held, isFirst] = ["", true]
  const retry = (path: string, renew = false): void => {
    const around = Object.keys(journal.state.parked).filter((other) => isWithin(path, other) || isWithin(other, path))
    for (const other of around) journal.record({ type: "retried", path: other, renew })
    if (around.length > 0) onRetry()
  }
  const sort = (next?: string): void => {
    const beforeWork = isFirst
    isFirst = false
    for (const { id, path } of retriesAskedFor(dir)) {
      retry(path, true)
      discard(compositionDir(dir), id)
    }
    const messages = readInbox(dir)
    const ids = messages.map(({ id }) => id).join()
    if (messages.length === 0 || (ids === held && !next)) return
    for (const { id, ...message } of messages) {
      const loops = loopsOf(readSummary(dir).parts ?? [])
      if (!isPlainNote(message)) for (const path of answer(message, loops, journal)) retry(path)
      else {
        const readers = readersOf(loops, journal, { beforeWork, answers: !isHint(message) })
        if (readers.length === 0 && !next) continue
        for (const reader of readers.length > 0 ? readers.map(({ stateDir }) => stateDir) : [next])
          post(reader as string, message)
        for (const { path } of readers) retry(path)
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

/** Returns the paths of the parts that asked. An answer to a question that is no longer asked is dropped, as by a loop. */
function answer(message: InboxMessage, loops: Loops, journal: CompositionJournal): string[] {
  const gates: string[] = []
  for (const [path, question] of Object.entries(journal.state.questions)) {
    if (message.type !== "answer" || !isAbout(message, question)) continue
    journal.record({ type: "answered", path, answer: { approved: message.approved, text: message.text } })
    gates.push(path)
  }
  const asking = loops.filter(
    ({ id, loop: { question } }) => question && isAbout(message, { ...question, id: questionId(id, question.id) }),
  )
  for (const { stateDir, loop } of asking) post(stateDir, { ...message, question: loop.question?.id ?? "" })
  return [...gates, ...asking.map(({ path }) => path)]
}

/**
 * A note answers a worker's question. With none open it is for every part that has begun and is not met. Parked parts
 * get it only if it was left between runs and there is no other, since each of them then gets another try.
 */
function readersOf(
  loops: Loops,
  { state }: CompositionJournal,
  { beforeWork, answers }: { beforeWork: boolean; answers: boolean },
): Loops {
  const asking = loops.find(({ loop: { question } }) => question && !question.answered && takesWords(question))
  if (asking && answers) return [asking]
  const resting = Object.entries(state.parked).flatMap(([path, { retry }]) => (retry ? [] : path))
  const open = loops.filter((loop) => loop.state !== "met")
  const active = open.filter(({ path }) => !resting.some((parked) => isWithin(path, parked)))
  return active.length === 0 && beforeWork ? open : active
}
