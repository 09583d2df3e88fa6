import { BoundedText } from "../process/output.js"
import { after } from "../process/run.js"
import type { AgentProgram, Trouble, TurnRequest } from "./agent.js"
import { type Fields, parseFields } from "./fields.js"
import { readLines, SEARCHED_CHARS } from "./lines.js"
import { crashOf } from "./trouble.js"

/** How long a program may take to exit, once it has answered or been asked to stop. */
const GRACE_MS = 3000

/** An agent program that reads and writes one JSON object a line. */
export interface AgentSession {
  send(message: object): void
  /** Asks the program to stop its turn, and ends it if it does not. */
  interrupt(): void
  /** Says that we have our answer, and ends the program if it stays. */
  close(): void
  /** Settles when nothing of the program is left, with how to describe its exit if it gave no answer. */
  ended: Promise<Trouble>
}

export interface SessionListener {
  message(message: Fields): void
  /** What it prints besides messages, on either stream. */
  stray?(text: string): void
  /** Sends the program's own request to stop, after which it still reports its spend. */
  interrupt(): void
}

export function openSession(
  name: string,
  request: TurnRequest,
  program: AgentProgram,
  listener: SessionListener,
): AgentSession {
  const child = request.start(program)
  const stderr = new BoundedText(2000, SEARCHED_CHARS)
  let cancelGrace: (() => void) | undefined
  let interrupted = false
  const endSoon = (): void => {
    if (child.running()) cancelGrace ??= after(GRACE_MS, () => void child.end())
  }
  const interrupt = (): void => {
    if (!interrupted) listener.interrupt()
    interrupted = true
    endSoon()
  }
  request.signal.addEventListener("abort", interrupt)
  const stray = (text: string): void => {
    stderr.add(text)
    listener.stray?.(text)
  }
  child.stderr.setEncoding("utf8").on("data", stray)
  readLines(child.stdout, (lines) => {
    if (!lines.includes("{")) return stray(lines)
    for (const line of lines.split("\n")) {
      const message = parseFields(line)
      if (message) listener.message(message)
      else if (line.trim()) stray(`${line.trimEnd().slice(0, 500)}\n`)
    }
  })
  return {
    send(message) {
      if (child.stdin.writable) child.stdin.write(`${JSON.stringify(message)}\n`)
    },
    interrupt,
    close() {
      child.stdin.end()
      endSoon()
    },
    ended: child.exited.then((exit) => {
      cancelGrace?.()
      request.signal.removeEventListener("abort", interrupt)
      return crashOf(name, exit, stderr.toString())
    }),
  }
}
