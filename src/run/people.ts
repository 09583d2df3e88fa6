import { setTimeout as sleep } from "node:timers/promises"
import type { Question } from "../core/events.js"
import type { Exit } from "../core/results.js"
import { discard, isAbout, isPlainNote, postAnswer, readInbox } from "../state/inbox.js"
import { type RunContext, stateOf } from "./context.js"
import { linkSignals } from "./handle.js"

const POLL_MS = 100

/** Moves what people have sent into the journal. A crash between the two steps cannot make a message count twice. */
export function takeMessages(ctx: Pick<RunContext, "dir" | "journal">): void {
  for (const message of readInbox(ctx.dir)) {
    const { id, text } = message
    const { messages, question } = stateOf(ctx)
    if (!messages.includes(id) && (isPlainNote(message) || isAbout(message, question))) {
      if (message.type === "note")
        ctx.journal.record({ type: "noted", message: id, text, followUp: message.followUp, hint: message.hint })
      else
        ctx.journal.record({
          type: "answered",
          message: id,
          question: message.question,
          answer: { approved: message.approved, text },
        })
    }
    discard(ctx.dir, id)
  }
}

export function askPerson(ctx: RunContext, question: Question): Promise<Exit | undefined> {
  if (stateOf(ctx).question?.id !== question.id) ctx.journal.record({ type: "asked", question })
  ctx.reporter.emit({ type: "question", question })
  return stayForAnswer(ctx, question, () => {
    takeMessages(ctx)
    return stateOf(ctx).question?.id !== question.id
  })
}

/** Returns once the question is answered or the run is cancelled, or with the exit for a run that does not stay. */
export async function stayForAnswer(
  {
    options: { ask, wait },
    dir,
    signal,
    git,
    deadline,
    until,
  }: Pick<RunContext, "options" | "dir" | "signal" | "git" | "deadline" | "until">,
  question: Question,
  isAnswered: () => boolean,
): Promise<Exit | undefined> {
  const waiting: Exit = { settled: false, cause: "waiting", reason: question.text }
  if (!ask && !wait) return waiting
  const { controller, dispose } = linkSignals(signal)
  let asking = ask !== undefined
  // Called from within a promise, so that one that answers or throws at once is like any other.
  const askNow = async (): Promise<void> => {
    const answer = await ask?.(question, controller.signal)
    if (answer && !controller.signal.aborted) postAnswer(dir, question.id, answer)
  }
  // What changes in the tree meanwhile is the person's, and is kept out of the loop's commits.
  git?.authors.waits(true)
  askNow()
    .catch(() => {})
    .finally(() => {
      asking = false
    })
  try {
    while (!signal.aborted && !isAnswered()) {
      // At `until` the run's alarm ends the wait.
      if (!(asking || wait) || (Date.now() >= deadline && deadline < until)) return waiting
      await sleep(POLL_MS)
    }
    return undefined
  } finally {
    git?.authors.waits(false)
    controller.abort()
    dispose()
  }
}
