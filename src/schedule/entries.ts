import { rmSync } from "node:fs"
import { basename, join } from "node:path"
import { FORMAT, listFolder, readJson, refuseNewer, stateHome, writeWhole } from "../api/host.js"
import type { LoopState } from "../api/types.js"
import { exclusively } from "./exclusive.js"

/** One schedule. It holds no secret: only the path of the file that does. */
export interface ScheduleEntry {
  format: number
  id: string
  expression: string
  /** `inside-modal` is the copy of a Modal entry that the container's ticks keep on the Volume. */
  backend: "crontab" | "launchd" | "task-scheduler" | "modal" | "inside-modal"
  /** The name of the loop's state folder. */
  loopId: string
  root: string
  name: string
  /** Absolute. Absent for a `--goal` loop. */
  file?: string
  until: "settled" | "forever"
  maxRuns: number | null
  /** Times are ISO 8601. */
  expiresAt: string | null
  /** The expiry is the default one, and time spent waiting for a person puts it off. One that the user gave stands. */
  expiryPauses?: boolean
  addedAt: string
  /** The Node and the untilmet that added it. */
  node: string
  cli: string
  /** What a scheduler's bare environment lacks. */
  env: Record<string, string>
  envFile?: string
  /** Of an `envFile` in the work tree, as it was when the schedule was added. */
  envFileDigest?: string
  /** Modal only: a local scheduler follows the machine's clock. */
  timezone?: string
  runs: number
  last: TickResult | null
}

export interface TickResult {
  at: string
  /** The loop's state after the tick, as `loop status` gives it; `running` until then, `busy` if it was skipped. */
  outcome: LoopState | "busy"
  reason: string
}

const ENTRY = "entry.json"

export const isEntryId = (id: string): boolean => /^[\da-f]{8}$/.test(id)

/** The expiry, as a tick at `time` would find it. */
export function expiryAt({ expiresAt, expiryPauses, last }: ScheduleEntry, time: Date): string | null {
  if (!expiresAt || !expiryPauses || last?.outcome !== "waiting") return expiresAt
  return new Date(Date.parse(expiresAt) + Math.max(0, +time - Date.parse(last.at))).toISOString()
}

function schedulesDir(env: NodeJS.ProcessEnv): string {
  return join(stateHome(env), "schedules")
}

export function entryDir(id: string, env: NodeJS.ProcessEnv): string {
  return join(schedulesDir(env), id)
}

export function readEntry(id: string, env: NodeJS.ProcessEnv): ScheduleEntry | undefined {
  if (!isEntryId(id)) return undefined
  const path = join(entryDir(id, env), ENTRY)
  const entry = readJson<ScheduleEntry>(path)
  refuseNewer(entry?.format, path)
  return entry?.id === id ? entry : undefined
}

/** Oldest first. */
export function readEntries(env: NodeJS.ProcessEnv): ScheduleEntry[] {
  const entries = listFolder(schedulesDir(env)).flatMap((id) => readEntry(id, env) ?? [])
  return entries.sort((a, b) => a.addedAt.localeCompare(b.addedAt))
}

export function writeEntry(entry: Omit<ScheduleEntry, "format">, env: NodeJS.ProcessEnv): void {
  const text = JSON.stringify({ format: FORMAT, ...entry }, null, 2)
  writeWhole(join(entryDir(entry.id, env), ENTRY), text, { fsync: true })
}

/** An entry that was removed meanwhile stays removed. */
export function updateEntry(id: string, changes: Partial<ScheduleEntry>, env: NodeJS.ProcessEnv): void {
  exclusively(join(schedulesDir(env), "lock"), () => {
    const entry = readEntry(id, env)
    if (entry) writeEntry({ ...entry, ...changes }, env)
  })
}

export function deleteEntry(id: string, env: NodeJS.ProcessEnv): void {
  exclusively(join(schedulesDir(env), "lock"), () => rmSync(entryDir(id, env), { recursive: true, force: true }))
}

/** The schedules of the loop whose state folder is `dir`. */
export function schedulesOf(dir: string, env: NodeJS.ProcessEnv): ScheduleEntry[] {
  return readEntries(env).filter(({ loopId }) => loopId === basename(dir))
}
