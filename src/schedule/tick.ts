import { existsSync } from "node:fs"
import { join } from "node:path"
import { LoopError, messageOf } from "../api/basics.js"
import { createSpawn, runProcess, tryLock } from "../api/host.js"
import { readSummary } from "../api/status.js"
import { BoundedText, bound, createRedactor, printable, shellQuote } from "../api/text.js"
import { isRegistered, register } from "../api/unattended.js"
import { EXIT_CODES, plural, reasonOf } from "../api/words.js"
import { stateDirOf } from "./backend.js"
import { expiryAt, readEntry, type ScheduleEntry, type TickResult, updateEntry } from "./entries.js"
import { tickEnvironment } from "./environment.js"
import { recordLapsed } from "./lapsed.js"
import { removeLocal } from "./local.js"
import { logLine, logText } from "./log.js"
import { refreshAudience, tell } from "./tell.js"

/** Where a tick leaves its schedule. `ended` says why it is gone. */
export interface TickReport {
  runs: number
  last: TickResult | null
  ended: string | null
}

export interface TickOptions {
  /** The scheduler's own, with UNTILMET_HOME. */
  env: NodeJS.ProcessEnv
  signal: AbortSignal
}

const MAX_REASON = 2000
const SETTLED = "the loop has settled"

/** What every back end does at the appointed time. */
export async function tick(id: string, options: TickOptions): Promise<TickReport> {
  const { env } = options
  const known = readEntry(id, env)
  if (!known) {
    removeLocal(id, env)
    return { runs: 0, last: null, ended: "it is no longer recorded" }
  }
  const dir = stateDirOf(known, env)
  const lock = tryLock(join(dir, "ticks.lock"))
  try {
    // Read again under the lock: the tick that held it may have counted a run, or ended the schedule.
    const entry = readEntry(id, env)
    if (!entry) return { runs: known.runs, last: known.last, ended: "it was removed" }
    const expiresAt = expiryAt(entry, new Date())
    if (lock || hasExpired({ ...entry, expiresAt })) return await advance({ ...entry, expiresAt }, dir, options)
    logLine(dir, id, "skipped, and not counted: an earlier tick is still running.")
    return { runs: entry.runs, last: entry.last, ended: null }
  } finally {
    lock?.release()
  }
}

async function advance(entry: ScheduleEntry, dir: string, options: TickOptions): Promise<TickReport> {
  const { id, expiresAt } = entry
  let { runs, last } = entry
  if (!whyOver(entry)) {
    const at = new Date().toISOString()
    // Counted first, so that a tick that is killed every time still comes to an end.
    updateEntry(id, { runs: runs + 1, expiresAt, last: { at, outcome: "running", reason: "" } }, options.env)
    logLine(dir, id, `run ${runs + 1}${entry.maxRuns ? ` of ${entry.maxRuns}` : ""} begins.`)
    const { outcome, reason } = await runOnce(entry, dir, options)
    // Nobody can answer a loop on Modal, so there its waiting must come to an end.
    const waits = outcome === "waiting" && entry.backend !== "inside-modal"
    if (outcome !== "busy" && !waits) runs++
    last = { at, outcome, reason }
    updateEntry(id, { runs, last }, options.env)
    const what = outcome === "busy" ? "skipped, and not counted" : waits ? "waiting, and not counted" : outcome
    logLine(dir, id, `${what}: ${reason.replace(/\s*\n\s*/g, " ")}`)
  }
  const ended = whyOver({ ...entry, runs, last }) ?? null
  if (ended) {
    logLine(dir, id, `ends, since ${ended}.`)
    // Before the removal, which under launchd ends this tick.
    if (ended !== SETTLED && readEntry(id, options.env)) await tellOfLapse({ ...entry, last }, ended, options.env)
    removeLocal(id, { ...options.env, ...entry.env })
  }
  return { runs, last, ended }
}

function tellOfLapse(entry: ScheduleEntry, ended: string, env: NodeJS.ProcessEnv): Promise<void> {
  const { id, root, name, last } = entry
  const why = `${ended}. Last result: ${last?.outcome ?? "none"}.`
  recordLapsed({ id, folder: root, loop: name, at: new Date().toISOString(), why }, env)
  const [reason, next] = [`The schedule ${id} has ended, since ${why}`, "To go on, add it again with `loop cron add`."]
  return tell(entry, { outcome: "unscheduled", reason, next }, env)
}

function whyOver(entry: ScheduleEntry): string | undefined {
  const { until, last, runs, maxRuns } = entry
  if (until === "settled" && (last?.outcome === "met" || last?.outcome === "impossible")) return SETTLED
  if (maxRuns !== null && runs >= maxRuns) return `it has had its ${plural(maxRuns, "run")}`
  return hasExpired(entry) ? "it has expired" : undefined
}

function hasExpired({ expiresAt }: ScheduleEntry): boolean {
  return expiresAt !== null && Date.now() >= Date.parse(expiresAt)
}

/** The run is a process of its own, or a config that exits or hangs on loading could keep the tick from being counted. */
async function runOnce(entry: ScheduleEntry, dir: string, options: TickOptions): Promise<Omit<TickResult, "at">> {
  const began = Date.now()
  let said: string
  try {
    refreshAudience(entry, options.env)
    await tellOfLostState(entry, dir, options.env)
    const ran = await runCli(entry, dir, options)
    if (ran.code === EXIT_CODES.busy) return { outcome: "busy", reason: ran.said }
    const { state, lastExit, unfinished, updatedAt } = readSummary(dir)
    // An exit code alone settles nothing: a config can end its process with any.
    if (lastExit && !unfinished && updatedAt >= began)
      return { outcome: state, reason: printable(bound(reasonOf(lastExit), MAX_REASON)) }
    if (options.signal.aborted) return { outcome: "cancel", reason: "The tick was stopped." }
    said = (!ran.signal && ran.said) || `The run ended with no verdict (${ran.signal ?? `exit code ${ran.code}`}).`
  } catch (error) {
    said = messageOf(error)
  }
  // A run that could not start has notified nobody.
  const next = `Mend that; \`loop log ${entry.file ? shellQuote(entry.file) : `--loop ${shellQuote(entry.name)}`}\` shows the ticks.`
  await tell(entry, { outcome: "error", reason: `The scheduled run failed: ${said}`, next }, options.env)
  return { outcome: "error", reason: said }
}

async function tellOfLostState(entry: ScheduleEntry, dir: string, env: NodeJS.ProcessEnv): Promise<void> {
  if (entry.backend === "inside-modal" || !existsSync(entry.root) || isRegistered(dir)) return
  const reason = `The loop's state folder ${dir} was deleted, so its history and its count of rounds and dollars start again.`
  logLine(dir, entry.id, `warning: ${reason}`)
  await tell(entry, { outcome: "error", reason, next: `To stop it, run \`loop cron remove ${entry.id}\`.` }, env)
  register(entry, env)
}

async function runCli(
  entry: ScheduleEntry,
  dir: string,
  { env: bare, signal }: TickOptions,
): Promise<{ code: number | null; signal: string | null; said: string }> {
  if (!existsSync(entry.root)) {
    const next = `Put it back, or run \`loop cron remove ${entry.id}\`.`
    throw new LoopError("missing-root", `The project folder ${entry.root} is gone.`, next)
  }
  const env = { ...bare, ...tickEnvironment(entry), UNTILMET_SCHEDULE: entry.id }
  // On Modal the checkout is a copy that nobody else works in, and the one that its user fetches.
  const command = entry.backend === "inside-modal" ? ["run"] : ["cron", "run"]
  const args = [entry.cli, ...command, ...(entry.file ? [entry.file] : ["--loop", entry.loopId])]
  const redactor = createRedactor(env)
  const streams = { stdout: redactor.stream(), stderr: redactor.stream() }
  const complaint = new BoundedText(MAX_REASON)
  const keep = (text: string, stream: keyof typeof streams): void => {
    if (text) logText(dir, printable(text))
    if (stream === "stderr") complaint.add(printable(text))
  }
  const exit = await runProcess(
    createSpawn(),
    { file: entry.node, args, cwd: entry.root, env },
    { signal, onOutput: (text, stream) => keep(streams[stream].add(text), stream) },
  )
  for (const stream of ["stdout", "stderr"] as const) keep(streams[stream].end(), stream)
  return {
    ...exit,
    said: complaint
      .toString()
      .replace(/^error: /, "")
      .trim(),
  }
}
