import { lstatSync, readdirSync, readlinkSync, rmSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { listProcesses } from "../../process/table.js"
import { liesIn } from "../names.js"
import type { Repository } from "./repository.js"

/** File times come from a clock that lags ours by up to a tick. */
const TICK_MS = 10
/** An editor that works on the repository without the git program holds a lock for less than this. */
const SETTLE_MS = 100

/**
 * Removes the locks that git took after `since` and that no git is alive to give up: each would fail every later git
 * command of the user's. Only a program that was stopped has its refs searched, since there may be very many.
 */
export async function clearGitLocks(repository: Repository, since: number, stopped: boolean): Promise<void> {
  const { top, folders } = repository
  const refs = stopped ? folders.flatMap((folder) => locksIn(join(folder, "refs"), true)) : []
  const locks = [...folders.flatMap((folder) => locksIn(folder, false)), ...refs]
  const stampOf = (path: string): number => lstatSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0
  const left = locks.map((path) => ({ path, stamp: stampOf(path) })).filter(({ stamp }) => stamp >= since - TICK_MS)
  if (left.length === 0) return
  await sleep(SETTLE_MS)
  const places = [top, ...folders.map((folder) => join(folder, ".."))]
  if ((await listProcesses()).some(({ pid, name }) => /(^|\/)git$/.test(name) && worksIn(pid, places))) return
  for (const { path, stamp } of left) if (stampOf(path) === stamp) rmSync(path, { force: true })
}

function locksIn(folder: string, deep: boolean): string[] {
  try {
    // Links are not followed: the worker could have made one, and what is found here is deleted.
    if (!lstatSync(folder).isDirectory()) return []
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
      const path = join(folder, entry.name)
      if (entry.isDirectory()) return deep ? locksIn(path, true) : []
      return entry.name.endsWith(".lock") ? [path] : []
    })
  } catch {
    return []
  }
}

/** Where that cannot be told, it may. */
function worksIn(pid: number, places: string[]): boolean {
  if (process.platform !== "linux") return true
  try {
    const cwd = readlinkSync(`/proc/${pid}/cwd`)
    return places.some((place) => liesIn(cwd, place))
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ENOENT"
  }
}
