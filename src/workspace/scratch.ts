import { chmodSync, existsSync, mkdirSync, mkdtempSync, readdirSync } from "node:fs"
import { rm } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { during } from "../process/steps.js"
import { tryLock } from "../state/lock.js"
import { realPath } from "./repository.js"

export interface Scratch {
  dir: string
  dispose(): Promise<void>
}

/** Holds all of this user's scratch folders. */
export function scratchHome(): string {
  return join(realPath(tmpdir()), `untilmet-views-${process.getuid?.() ?? "user"}`)
}

/**
 * A temporary folder. Its owner holds a kernel lock in it, so one that a crash left behind is told and removed.
 * `beforeRemoving` is given each such folder first.
 */
export async function openScratch(
  home = scratchHome(),
  beforeRemoving?: (dir: string) => Promise<void>,
): Promise<Scratch> {
  mkdirSync(home, { recursive: true, mode: 0o700 })
  // Fails if someone else made the folder first.
  chmodSync(home, 0o700)
  await Promise.all(readdirSync(home).map((name) => removeIfAbandoned(join(home, name), beforeRemoving)))
  const base = mkdtempSync(join(realPath(home), "v"))
  const lock = tryLock(join(base, "lock"))
  const dir = join(base, "in")
  mkdirSync(dir)
  const dispose = async (): Promise<void> => {
    await remove(dir)
    lock?.release()
    await remove(base)
  }
  return { dir, dispose }
}

async function removeIfAbandoned(base: string, first?: (dir: string) => Promise<void>): Promise<void> {
  // `in` is made after the lock is taken.
  const lock = existsSync(join(base, "in")) && tryLock(join(base, "lock"))
  if (!lock) return
  await first?.(join(base, "in"))
  await remove(join(base, "in"))
  lock.release()
  await remove(base)
}

/** A folder that cannot be removed now, such as one with a read-only folder in it, is no reason to fail a round. */
function remove(dir: string): Promise<void> {
  return during("removing a temporary copy", () => rm(dir, { recursive: true, force: true, maxRetries: 2 })).catch(
    () => {},
  )
}
