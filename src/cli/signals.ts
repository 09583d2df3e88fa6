import { fstatSync } from "node:fs"
import { constants } from "node:os"
import { CLOSED_PIPE } from "./stdout.js"

export interface Interruption {
  /** The exit code that the first signal, or a closed pipe, calls for. */
  code?: number
  release(): void
}

export const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const
/** Under npm one Ctrl-C arrives twice. Within this time it is not taken as the second, which quits at once. */
const ECHO_MS = 1000

/** Calls `stop` on a signal, or when nobody reads standard output any more. A second Ctrl-C quits at once. */
export function onInterrupt(stop: () => void): Interruption {
  let first = 0
  const interrupt = (code: number): void => {
    first ||= performance.now()
    state.code ??= code
    stop()
  }
  const onSignal = (signal: NodeJS.Signals): void => {
    // Node resets the ignored SIGHUP that nohup sets, so without this a run under nohup would end with its shell.
    if (signal === "SIGHUP" && fstatSync(1).isFile() && !process.stderr.isTTY) return
    const code = 128 + constants.signals[signal]
    if (signal === "SIGINT" && first && performance.now() - first > ECHO_MS) process.exit(code)
    interrupt(code)
  }
  const onClosed = (): void => interrupt(CLOSED_PIPE)
  for (const signal of SIGNALS) process.on(signal, onSignal)
  process.stdout.on("error", onClosed)
  const state: Interruption = {
    release() {
      for (const signal of SIGNALS) process.off(signal, onSignal)
      process.stdout.off("error", onClosed)
    },
  }
  return state
}

/** Runs `work` with a signal that aborts on an interruption, whose exit code is then `code`. */
export async function interruptible<T>(
  work: (signal: AbortSignal) => Promise<T>,
): Promise<{ result: T; code?: number }> {
  const stop = new AbortController()
  const interruption = onInterrupt(() => stop.abort())
  const result = await work(stop.signal).finally(interruption.release)
  return { result, code: interruption.code }
}
