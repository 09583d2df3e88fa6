import { randomUUID } from "node:crypto"
import { existsSync, rmSync, statSync, utimesSync } from "node:fs"
import { hostname } from "node:os"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { LoopBusy, LoopError } from "../errors.js"
import { readJson, writeWhole, writing } from "./files.js"
import { type Lock, tryLock } from "./lock.js"

/** Who holds a loop or a work tree. The kernel lock decides; this is for display, and for asking them to stop. */
export interface Owner {
  pid: number
  host: string
  /** Tells this ownership from an earlier one by the same process. */
  token: string
  heartbeatAgeMs: number
}

export interface Ownership extends Lock {
  /** Aborts when another process asks the owner to stop. */
  stopped: AbortSignal
}

const POLL_MS = 150
const BEAT_MS = 2000
const GRACE_MS = 15_000

/**
 * Becomes the only writer of `dir`, or throws LoopBusy. Two locks are held: only starters contend for `lock`, and
 * readers probe `alive`, so that a look at the status never turns a starter away.
 */
export function own(dir: string, subject?: string): Ownership {
  const lock = writing(dir, () => tryLock(join(dir, "lock")))
  if (!lock) {
    const owner = briefly(() => ownerOf(dir))
    throw new LoopBusy(owner?.pid ?? 0, owner?.heartbeatAgeMs ?? 0, subject)
  }
  const token = randomUUID()
  const [card, stop] = [join(dir, "owner.json"), join(dir, "stop.json")]
  try {
    writeWhole(card, JSON.stringify({ pid: process.pid, host: hostname(), token }))
  } catch (error) {
    lock.release()
    throw error
  }
  const alive = briefly(() => tryLock(join(dir, "alive")))
  const stopped = new AbortController()
  const timers = [
    setInterval(() => readJson<Owner>(stop)?.token === token && stopped.abort(), POLL_MS),
    setInterval(() => existsSync(card) && utimesSync(card, new Date(), new Date()), BEAT_MS),
  ]
  return {
    stopped: stopped.signal,
    release() {
      for (const timer of timers) clearInterval(timer)
      for (const file of [card, stop]) rmSync(file, { force: true })
      alive?.release()
      lock.release()
    },
  }
}

/** The live owner of `dir`, if it has one. */
export function ownerOf(dir: string): Owner | undefined {
  const card = join(dir, "owner.json")
  const beat = statSync(card, { throwIfNoEntry: false })?.mtimeMs
  if (beat === undefined) return undefined
  const probe = tryLock(join(dir, "alive"), { shared: true })
  probe?.release()
  const owner = probe ? undefined : readJson<Owner>(card)
  return owner && { ...owner, heartbeatAgeMs: Math.max(0, Math.round(Date.now() - beat)) }
}

/** Asks the owner of `dir` to end its run cleanly. Returns it, or undefined if there is none. */
export function requestStop(dir: string): Owner | undefined {
  const owner = ownerOf(dir)
  if (owner) writeWhole(join(dir, "stop.json"), JSON.stringify({ token: owner.token }))
  return owner
}

/** Whether `owner` gave up `dir` within `ms`. */
export async function ownerLeft(dir: string, owner: Owner, ms: number): Promise<boolean> {
  for (const start = performance.now(); ownerOf(dir)?.token === owner.token; await sleep(50)) {
    if (performance.now() - start > ms) return false
  }
  return true
}

/** Stops the owner of `dir`: by asking, and then by force. One whose heartbeat has stopped cannot hear, so it gets no long wait. */
export async function evict(dir: string): Promise<void> {
  const owner = requestStop(dir)
  if (!owner) return
  for (let waited = 0; waited < GRACE_MS && (ownerOf(dir)?.heartbeatAgeMs ?? 0) < 3 * BEAT_MS; waited += 500) {
    if (await ownerLeft(dir, owner, 500)) return
  }
  // Only while it still holds the lock is the pid sure to be the owner's.
  const killable = owner.host === hostname() && owner.pid !== process.pid && ownerOf(dir)?.token === owner.token
  if (killable) process.kill(owner.pid, "SIGKILL")
  if (await ownerLeft(dir, owner, 5000)) return
  throw new LoopError(
    "owner-stays",
    `Process ${owner.pid} on ${owner.host} would not stop.`,
    "End it there, then run again.",
  )
}

/** Retries for a moment, to get past another process that is between two system calls. */
function briefly<T>(attempt: () => T | undefined): T | undefined {
  for (let tries = 0; ; tries++) {
    const result = attempt()
    if (result !== undefined || tries >= 200) return result
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5)
  }
}
