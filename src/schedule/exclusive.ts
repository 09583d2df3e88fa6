import { LoopError } from "../api/basics.js"
import { tryLock } from "../api/host.js"
import { duringSync, stillBusy } from "../api/steps.js"

const MAX_WAIT_MS = 120_000

/** Runs a short read, change and write while no other process does so under the same lock file. */
export function exclusively<T>(path: string, change: () => T): T {
  return duringSync("waiting for another command to finish with the schedules", () => whenFree(path, change))
}

function whenFree<T>(path: string, change: () => T): T {
  for (const end = Date.now() + MAX_WAIT_MS; Date.now() < end; ) {
    const lock = tryLock(path)
    try {
      if (lock) return change()
    } finally {
      lock?.release()
    }
    stillBusy()
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 25)
  }
  throw new LoopError("schedules-busy", `Another process has held ${path} for two minutes.`, "End it, and try again.")
}
