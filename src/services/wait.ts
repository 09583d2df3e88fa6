import { setTimeout as sleep } from "node:timers/promises"
import { after } from "../process/run.js"

/** Asks `holds` until it says yes or `ms` have passed, more and more seldom. The signal that it gets ends with that time. */
export async function waitFor(
  holds: (signal: AbortSignal) => Promise<boolean>,
  { ms, longestPauseMs, signal }: { ms: number; longestPauseMs: number; signal: AbortSignal },
): Promise<boolean> {
  const over = new AbortController()
  const end = (): void => over.abort()
  const cancelTimer = after(ms, end)
  signal.addEventListener("abort", end)
  try {
    for (let pause = 10; !over.signal.aborted && !signal.aborted; pause = Math.min(pause * 1.5, longestPauseMs)) {
      if (await holds(over.signal)) return true
      await sleep(pause, undefined, { signal: over.signal }).catch(() => {})
    }
    return false
  } finally {
    cancelTimer()
    signal.removeEventListener("abort", end)
  }
}
