// Simulated time for this process. Real time passes as usual; on top of that, a wait or a turn can pass at once.
import { execFileSync } from "node:child_process"
import { syncBuiltinESMExports } from "node:module"
import timers from "node:timers/promises"

/** Shorter timers wait for real things, such as a process that is ending. */
const LEAST_MS = 200

/** Call it before the engine is loaded. `onSleep(ms)` is told of each of the engine's waits, as it begins. */
export function simulateClock() {
  const real = { now: Date.now, elapsed: performance.now.bind(performance), setTimeout, clearTimeout }
  const realSleep = timers.setTimeout
  const skew = { wall: 0, elapsed: 0 }
  const pending = new Map()
  Date.now = () => real.now() + Math.round(skew.wall)
  performance.now = () => real.elapsed() + skew.elapsed
  globalThis.setTimeout = (act, ms, ...args) => {
    const fire = () => {
      globalThis.clearTimeout(timer)
      act(...args)
    }
    const timer = real.setTimeout(fire, ms)
    if (ms >= LEAST_MS) pending.set(timer, { due: performance.now() + ms, fire })
    return timer
  }
  globalThis.clearTimeout = (timer) => {
    pending.delete(timer)
    real.clearTimeout(timer)
  }
  const skip = (ms) => {
    skew.wall += ms
    skew.elapsed += ms
  }

  const clock = {
    onSleep() {},

    /** Lets `ms` pass, firing each timer at its time, unless `stopped()` holds first. */
    pass(ms, stopped) {
      const end = performance.now() + ms
      while (!stopped()) {
        let next = { due: end }
        for (const timer of pending.values()) if (timer.due < next.due) next = timer
        skip(Math.max(0, next.due - performance.now()))
        if (!next.fire) return
        next.fire()
      }
    },

    /** Stops this process for real, and has it wake `ms` later. With the lid closed, only the wall clock moves. */
    suspend(ms, { lid }) {
      execFileSync("sh", ["-c", `kill -STOP ${process.pid}; sleep 0.01; kill -CONT ${process.pid}`])
      if (lid) skew.wall += ms
      else skip(ms)
    },
  }
  timers.setTimeout = async (ms, value, options) => {
    // Only the wait for an agent is both long and open to a cancel.
    if (!(ms >= LEAST_MS && options?.signal)) return realSleep(ms, value, options)
    clock.onSleep(ms)
    clock.pass(ms, () => options.signal.aborted)
    return value
  }
  syncBuiltinESMExports()
  return clock
}
