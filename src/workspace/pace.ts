import { setImmediate as nextTurn } from "node:timers/promises"

const SLICE_MS = 25
/** A slice that seems longer than this was mostly a wait for something else, such as the worker's end. */
const LONGEST_SLICE_MS = 100
/** A stopped run still takes a last snapshot, to put the sealed bar back. It gets this long for all such work. */
const AFTER_STOP_MS = 900
const usedAfterStop = new WeakMap<AbortSignal, number>()

/**
 * Returns a function for long synchronous work to await often. It makes way for timers, signals and other loops, and
 * throws once `signal` has been aborted for most of a second of such work.
 */
export function pacer(signal?: AbortSignal): () => Promise<void> {
  let sliceStart = performance.now()
  return async () => {
    const slice = performance.now() - sliceStart
    if (slice < SLICE_MS) return
    await nextTurn()
    sliceStart = performance.now()
    if (!signal?.aborted) return
    const used = (usedAfterStop.get(signal) ?? 0) + Math.min(slice, LONGEST_SLICE_MS)
    usedAfterStop.set(signal, used)
    if (used > AFTER_STOP_MS) signal.throwIfAborted()
  }
}
