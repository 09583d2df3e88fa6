import { LoopError } from "../../api/basics.js"
import { loopNameOf, printable } from "../../api/text.js"
import { firstLine, plural, STATE_WORDS } from "../../api/words.js"
import { stateDirOf } from "../../schedule/backend.js"
import { deleteEntry, isEntryId, readEntries, readEntry } from "../../schedule/entries.js"
import { listLapsed } from "../../schedule/lapsed.js"
import { listSchedules, type Schedule } from "../../schedule/list.js"
import { removeLocal } from "../../schedule/local.js"
import { logLine } from "../../schedule/log.js"
import { stopApp, storeName } from "../../schedule/modal/modal.js"
import { localTime } from "../view/text.js"

export interface CronOptions {
  json?: boolean
  tokenId?: string
  tokenSecret?: string
}

export function list(options: CronOptions): number {
  const schedules = listSchedules(withToken(options))
  const active = schedules.length > 0 ? schedules.map(scheduleText) : ["No schedules. Add one with `loop cron add`."]
  const lapsed = listLapsed(process.env).map(
    ({ id, folder, loop, at, why }) => `${id}  ${folder} (${loop}) ended at ${localTime(at)}, since ${why}`,
  )
  console.log(options.json ? JSON.stringify(schedules, null, 2) : printable([...active, ...lapsed].join("\n\n")))
  return 0
}

export function remove(id: string, options: CronOptions): number {
  const env = withToken(options)
  const entry = readEntry(id, env)
  const volume = entry?.backend === "modal" ? storeName(entry) : undefined
  if (entry && volume) {
    stopApp(entry, env)
    deleteEntry(id, env)
  } else if (!isEntryId(id) || !removeLocal(id, env)) {
    const ids = readEntries(env).flatMap((other) => (other.name === loopNameOf(id) ? other.id : []))
    const next = ids.length > 0 ? `Give its id: ${ids.join(" or ")}.` : "See `loop cron list`."
    throw new LoopError("unknown-schedule", `There is no schedule "${printable(id)}".`, next)
  }
  if (entry) logLine(stateDirOf(entry, env), id, "removed.")
  if (options.json) console.log(JSON.stringify({ removed: id, volume }))
  else console.log(`Removed schedule ${id}.${volume ? ` Its work and state stay on the Volume ${volume}.` : ""}`)
  return 0
}

/** The environment for `modal`. The token is never stored. */
export function withToken({ tokenId, tokenSecret }: CronOptions): NodeJS.ProcessEnv {
  const env = {
    ...process.env,
    ...(tokenId && { MODAL_TOKEN_ID: tokenId }),
    ...(tokenSecret && { MODAL_TOKEN_SECRET: tokenSecret }),
  }
  if ((tokenId || tokenSecret) && !(env.MODAL_TOKEN_ID && env.MODAL_TOKEN_SECRET))
    throw new LoopError("bad-flag", "A Modal token has two parts.", "Give both --token-id and --token-secret.")
  return env
}

export function scheduleText(schedule: Schedule): string {
  const { id, expression, backend, folder, loop, until, runs, maxRuns, expiresAt, next, last } = schedule
  const lifetime = [
    until === "settled" ? "until settled" : "forever",
    maxRuns ? `${runs} of ${maxRuns} runs used` : `${plural(runs, "run")} so far`,
    ...(expiresAt ? [`expires ${localTime(expiresAt)}`] : []),
  ]
  const rows = {
    folder: `${folder} (${loop})`,
    volume: schedule.volume,
    lifetime: lifetime.join(", "),
    next: next ? localTime(next) : "none: it expires first",
    last: last
      ? `${STATE_WORDS[last.outcome]} at ${localTime(last.at)}. ${firstLine(last.reason)}`.trim()
      : "has not run yet",
    problem: schedule.problem,
  }
  const lines = Object.entries(rows).flatMap(([label, text]) => (text ? `  ${label.padEnd(8)}  ${text}` : []))
  return [`${id}  ${expression}  (${backend})`, ...lines].join("\n")
}
