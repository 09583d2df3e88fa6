// The time at which a run ends, whatever it is doing then.
import { endingOf } from "../core/endings.js"
import { TIME_IS_UP } from "../core/limits.js"
import type { Exit } from "../core/results.js"
import { parseSpan, parseTime } from "../plan/time.js"
import type { RunOptions } from "./options.js"

/** Timers stand still while a machine sleeps, so the wall clock is read at least this often. */
const LOOK_MS = 1000

export interface Alarm {
  /** Turns the exit of a run that was stopped at its deadline into a yield. */
  explain(exit: Exit): Exit
  dispose(): void
}

/** Epoch milliseconds, or NaN for text that is neither a duration nor a time. */
export function deadlineOf(deadline: NonNullable<RunOptions["deadline"]>, now: number): number {
  if (typeof deadline !== "string") return Number(deadline)
  const ms = parseSpan(deadline)
  return ms === undefined ? (parseTime(deadline, now) ?? Number.NaN) : now + ms
}

/**
 * Stops the run as a cancel does, so that the effect in hand records nothing and the next run does it again. The
 * deadline is asked for each time, since an edit of the loop's file may move it.
 */
export function setAlarm(run: AbortController, deadline: () => number): Alarm {
  let timer: NodeJS.Timeout | undefined
  const isDue = (): boolean => Date.now() >= deadline()
  // The alarm of the pipeline around this run may be the first to ring.
  let rang = run.signal.aborted && isDue()
  run.signal.addEventListener("abort", () => {
    rang = isDue()
  })
  const look = (): void => {
    if (isDue()) run.abort()
    else timer = setTimeout(look, Math.min(deadline() - Date.now(), LOOK_MS)).unref()
  }
  look()
  return {
    explain: (exit) => (rang && endingOf(exit) === "cancel" ? TIME_IS_UP : exit),
    dispose: () => clearTimeout(timer),
  }
}
