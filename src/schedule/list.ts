import { existsSync } from "node:fs"
import { messageOf } from "../api/basics.js"
import { readSummary } from "../api/status.js"
import { isLoopFile } from "../api/text.js"
import { isRegistered, parseLoopFile } from "../api/unattended.js"
import { stateDirOf } from "./backend.js"
import { deleteEntry, expiryAt, readEntries, type ScheduleEntry, type TickResult, updateEntry } from "./entries.js"
import { nextTime, parseExpression } from "./expression.js"
import { isLocal, LOCAL } from "./local.js"
import { logLine, tickLogPath } from "./log.js"
import { fetchReport, stopApp, storeName } from "./modal/modal.js"

/** A schedule as `--json` shows it. */
export interface Schedule
  extends Pick<
    ScheduleEntry,
    "id" | "expression" | "backend" | "until" | "runs" | "maxRuns" | "expiresAt" | "addedAt"
  > {
  folder: string
  loop: string
  file: string | null
  /** Null when it expires first. */
  next: string | null
  last: TickResult | null
  log: string
  /** Modal only. */
  volume?: string
  /** Why its ticks cannot run, or why its state could not be fetched. */
  problem?: string
}

/** Asks each scheduler, and runs no config. A Modal schedule that has ended is cleared away. */
export function listSchedules(env: NodeJS.ProcessEnv): Schedule[] {
  return readEntries(env).flatMap((entry) => {
    try {
      if (entry.backend === "modal") return refreshed(entry, env).map((fresh) => describe(fresh, env))
      return { ...describe(entry, env), problem: problemOf(entry, env) }
    } catch (error) {
      return { ...describe(entry, env), problem: messageOf(error) }
    }
  })
}

export function describe(entry: ScheduleEntry, env: NodeJS.ProcessEnv): Schedule {
  const { id, expression, backend, until, runs, maxRuns, addedAt, last } = entry
  const dir = stateDirOf(entry, env)
  const next = nextTime(parseExpression(expression), new Date(), entry.timezone)
  const expiresAt = expiryAt(entry, next ?? new Date())
  // A tick that was killed stays "running" in its entry. A live one has no run either for its first moments.
  const killed = last?.outcome === "running" && Date.now() - Date.parse(last.at) > 60_000 && !readSummary(dir).running
  return {
    ...{ id, expression, backend, folder: entry.root, loop: entry.name, file: entry.file ?? null },
    ...{ until, runs, maxRuns, expiresAt, addedAt },
    next: next && !(expiresAt && +next >= Date.parse(expiresAt)) ? next.toISOString() : null,
    last: killed ? { at: last.at, outcome: "error", reason: "The tick was killed." } : last,
    log: tickLogPath(dir),
    ...(backend === "modal" && { volume: storeName(entry) }),
  }
}

/** Throws the mistake in a .loop file. */
function problemOf(entry: ScheduleEntry, env: NodeJS.ProcessEnv): string | undefined {
  const needs = {
    Node: entry.node,
    untilmet: entry.cli,
    "The loop": entry.file ?? entry.root,
    "Its --env-file": entry.envFile,
  }
  const [what, path] = Object.entries(needs).find(([, path]) => path && !existsSync(path)) ?? []
  if (what) return `${what} is no longer at ${path}. Remove the schedule, and add it again.`
  if (isLocal(entry.backend) && !LOCAL[entry.backend].has(entry.id, env))
    return `It is not active in ${entry.backend}. Remove it, and add it again.`
  if (entry.file && isLoopFile(entry.file)) parseLoopFile(entry.file)
  const expiresAt = expiryAt(entry, new Date())
  if (expiresAt && Date.now() >= Date.parse(expiresAt)) return "It has expired. To go on, add it again."
  if (!isRegistered(stateDirOf(entry, env)))
    return "The loop's state folder was deleted, so its history and its count of rounds and dollars start again."
  return undefined
}

function refreshed(entry: ScheduleEntry, env: NodeJS.ProcessEnv): ScheduleEntry[] {
  const report = fetchReport(entry, env)
  if (!report) return [entry]
  const { runs, last, ended } = report
  updateEntry(entry.id, { runs, last }, env)
  if (!ended) return [{ ...entry, runs, last }]
  stopApp(entry, env)
  deleteEntry(entry.id, env)
  logLine(stateDirOf(entry, env), entry.id, `ended on Modal, since ${ended}. Last result: ${last?.outcome ?? "none"}.`)
  return []
}
