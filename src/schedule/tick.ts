import { existsSync } from "node:fs"
import { join } from "node:path"
import { LoopError, messageOf } from "../api/basics.js"
import { createSpawn, notifyFor, runProcess, tryLock } from "../api/host.js"
import { readSummary } from "../api/status.js"
import { BoundedText, bound, createRedactor, isLoopFile, printable, shellQuote } from "../api/text.js"
import { EXIT_CODES, plural, reasonOf } from "../api/words.js"
import { stateDirOf } from "./backend.js"
import { readEntry, type ScheduleEntry, type TickResult, updateEntry } from "./entries.js"
import { tickEnvironment } from "./environment.js"
import { removeLocal } from "./local.js"
import { logLine, logText } from "./log.js"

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
    if (lock || hasExpired(entry)) return await advance(entry, dir, options)
    logLine(dir, id, "skipped, and not counted: an earlier tick is still running.")
    return { runs: entry.runs, last: entry.last, ended: null }
  } finally {
    lock?.release()
  }
}

async function advance(entry: ScheduleEntry, dir: string, options: TickOptions): Promise<TickReport> {
  const { id } = entry
  let { runs, last } = entry
  if (!whyOver(entry)) {
    const at = new Date().toISOString()
    // Counted first, so that a tick that is killed every time still comes to an end.
    updateEntry(id, { runs: runs + 1, last: { at, outcome: "running", reason: "" } }, options.env)
    logLine(dir, id, `run ${runs + 1}${entry.maxRuns ? ` of ${entry.maxRuns}` : ""} begins.`)
    const { outcome, reason } = await runOnce(entry, dir, options)
    if (outcome !== "busy") runs++
    last = { at, outcome, reason }
    updateEntry(id, { runs, last }, options.env)
    const what = outcome === "busy" ? "skipped, and not counted" : outcome
    logLine(dir, id, `${what}: ${reason.replace(/\s*\n\s*/g, " ")}`)
  }
  const ended = whyOver({ ...entry, runs, last }) ?? null
  if (ended) {
    logLine(dir, id, `ends, since ${ended}.`)
    removeLocal(id, { ...options.env, ...entry.env })
  }
  return { runs, last, ended }
}

function whyOver(entry: ScheduleEntry): string | undefined {
  const { until, last, runs, maxRuns } = entry
  if (until === "settled" && (last?.outcome === "met" || last?.outcome === "impossible")) return "the loop has settled"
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
  for (const warning of await notifyOfFailure(entry, said, options.env)) logLine(dir, entry.id, `warning: ${warning}`)
  return { outcome: "error", reason: said }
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
  const env = { ...bare, ...tickEnvironment(entry) }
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

/**
 * A run that could not start has notified nobody. Only a .loop file is read for its targets: a config is code, and may
 * be the very thing that ended the run. Returns warnings.
 */
async function notifyOfFailure(entry: ScheduleEntry, problem: string, bare: NodeJS.ProcessEnv): Promise<string[]> {
  const { file, root, name } = entry
  if (!file || !isLoopFile(file)) return []
  const env = { ...bare, ...entry.env }
  try {
    Object.assign(env, tickEnvironment(entry))
  } catch {
    // An --env-file that cannot be used may be the very failure to tell of.
  }
  try {
    const plan = (await import("../api/unattended.js")).parseLoopFile(file)
    const reason = createRedactor(env).text(`The scheduled run failed: ${problem}`)
    const next = `Mend that; \`loop log ${shellQuote(file)}\` shows the ticks.`
    const news = { event: "exit", outcome: "error", reason, next, rounds: 0, usd: 0 } as const
    return await notifyFor({ plan, root }, { loop: plan.title ?? name, root, ...news }, env)
  } catch (error) {
    return [`Could not notify anyone: ${messageOf(error).split("\n")[0]}`]
  }
}
