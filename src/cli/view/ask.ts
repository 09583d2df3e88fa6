import { createInterface } from "node:readline"
import { setTimeout as sleep } from "node:timers/promises"
import type { Answer, Question } from "../../api/types.js"
import { takesWords } from "../../api/words.js"
import { paint } from "./text.js"

/** Takes a person's answers at the terminal, one question at a time. The view has already printed the question. */
export interface Asker {
  ask(question: Question, signal: AbortSignal): Promise<Answer | undefined>
  /** Set by the view: gives up the screen, and returns how to take it back. */
  pause?(question: Question): () => void
}

/** Input is discarded for this long, or a "y" typed before the question appeared would approve it. */
const TYPE_AHEAD_MS = 150

/** Undefined where nobody is at a terminal. */
export function terminalAsker(): Asker | undefined {
  if (!isAttended()) return undefined
  let queue: Promise<unknown> = Promise.resolve()
  const asker: Asker = {
    ask(question, signal) {
      const answer = queue.then(() => (signal.aborted ? undefined : converse(asker, question, signal)))
      queue = answer.catch(() => {})
      return answer
    },
  }
  return asker
}

/** Asks a question whose default is no. False where nobody is at a terminal. */
export async function agrees(question: string, signal: AbortSignal): Promise<boolean> {
  if (!isAttended() || signal.aborted) return false
  return listening(signal, async (read) => /^y(es)?$/i.test((await read(`${question} [y/N]`)) ?? ""))
}

function isAttended(): boolean {
  return process.stdin.isTTY && process.stdout.isTTY
}

function converse(asker: Asker, question: Question, signal: AbortSignal): Promise<Answer | undefined> {
  return listening(signal, (read) => {
    const resume = asker.pause?.(question)
    return (takesWords(question) ? readWords(read) : readYesOrNo(read)).finally(resume)
  })
}

async function listening<T>(signal: AbortSignal, use: (read: ReadLine) => Promise<T>): Promise<T> {
  // The terminal stays in its own line mode, so that Ctrl-C is still a signal.
  const input = createInterface({ input: process.stdin, terminal: false, signal })
  const closed = new Promise<undefined>((resolve) => input.once("close", () => resolve(undefined)))
  await sleep(TYPE_AHEAD_MS)
  const lines = input[Symbol.asyncIterator]()
  const read = async (prompt: string): Promise<string | undefined> => {
    process.stdout.write(`  ${paint.bold(prompt)} `)
    const line = await Promise.race([lines.next(), closed])
    if (!line || line.done) process.stdout.write("\n")
    return line?.value?.trim()
  }
  try {
    return await use(read)
  } finally {
    input.close()
  }
}

type ReadLine = (prompt: string) => Promise<string | undefined>

async function readWords(read: ReadLine): Promise<Answer | undefined> {
  const text = await read("Your answer, or Enter to leave it for later:")
  return text && text.toLowerCase() !== "later" ? { approved: !/^no?\b/i.test(text), text } : undefined
}

async function readYesOrNo(read: ReadLine): Promise<Answer | undefined> {
  for (;;) {
    const word = (await read("yes, no or later? [y/n/l]"))?.toLowerCase()
    if (word === undefined || word === "l" || word === "later") return undefined
    if (word === "y" || word === "yes") return { approved: true, text: "" }
    if (word === "n" || word === "no") {
      const text = await read("What should change?")
      return text === undefined ? undefined : { approved: false, text }
    }
  }
}
