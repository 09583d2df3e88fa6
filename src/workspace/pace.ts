import { setImmediate as nextTurn } from "node:timers/promises"

const SLICE_MS = 25
/** A stopped run still takes a last snapshot, to put the sealed bar back. It gets this many slices for all such work. */
const SLICES_AFTER_STOP = 32
const slicesUsed = new WeakMap<AbortSignal, number>()

/**
 * Returns a function for long synchronous work to await often. It makes way for timers, signals and other loops, and
 * throws once `signal` has been aborted for most of a second of such work.
 */
export function pacer(signal?: AbortSignal): () => Promise<void> {
  let sliceEnd = 0
  return async () => {
    if (performance.now() < sliceEnd) return
    await nextTurn()
    sliceEnd = performance.now() + SLICE_MS
    if (!signal?.aborted) return
    const used = (slicesUsed.get(signal) ?? 0) + 1
    slicesUsed.set(signal, used)
    if (used > SLICES_AFTER_STOP) signal.throwIfAborted()
  }
}
