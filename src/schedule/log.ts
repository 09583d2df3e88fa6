import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, statSync } from "node:fs"
import { dirname, join } from "node:path"
import { writing } from "../api/host.js"

const MAX_BYTES = 1024 * 1024

/** Where the ticks of the loop whose state folder is `dir` write. A scheduler sends its own complaints here too. */
export function tickLogPath(dir: string): string {
  return join(dir, "ticks.log")
}

/** The last lines that the loop's ticks wrote, also when no run ever began. Undefined if it was never scheduled. */
export function readTickLog(dir: string, count = 40): { path: string; lines: string[] } | undefined {
  const path = tickLogPath(dir)
  if (!existsSync(path)) return undefined
  return { path, lines: readFileSync(path, "utf8").trimEnd().split("\n").slice(-count) }
}

/** Appends to the log, and keeps one older megabyte beside it. */
export function logText(dir: string, text: string): void {
  const path = tickLogPath(dir)
  writing(path, () => {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
    if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > MAX_BYTES) renameSync(path, `${path}.old`)
    appendFileSync(path, text, { mode: 0o600 })
  })
}

export function logLine(dir: string, id: string, line: string): void {
  logText(dir, `${new Date().toISOString().replace(/\.\d+/, "")} schedule ${id}: ${line}\n`)
}
