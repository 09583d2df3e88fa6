import type { Backend } from "./backend.js"
import { crontab } from "./backends/crontab.js"
import { launchd } from "./backends/launchd.js"
import { taskScheduler } from "./backends/task-scheduler.js"
import { deleteEntry, readEntry, type ScheduleEntry, writeEntry } from "./entries.js"

export const LOCAL = { crontab, launchd, "task-scheduler": taskScheduler } satisfies Record<string, Backend>

export type LocalName = keyof typeof LOCAL

export function localName(): LocalName {
  return process.platform === "darwin" ? "launchd" : process.platform === "win32" ? "task-scheduler" : "crontab"
}

export const isLocal = (backend: ScheduleEntry["backend"]): backend is LocalName => backend in LOCAL

/** Removes an entry and its line, job or task, also where only one of them is left. Says whether there was any. */
export function removeLocal(id: string, env: NodeJS.ProcessEnv): boolean {
  const entry = readEntry(id, env)
  const backend = entry?.backend ?? localName()
  // launchd ends a tick that removes its own job, so there the entry goes first.
  if (backend === "launchd") deleteEntry(id, env)
  try {
    const removed = isLocal(backend) && LOCAL[backend].remove(id, env)
    if (entry) deleteEntry(id, env)
    return removed || entry !== undefined
  } catch (error) {
    if (entry) writeEntry(entry, env)
    throw error
  }
}
