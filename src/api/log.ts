import { basename } from "node:path"
import { typed } from "../core/endings.js"
import type { CheckResult } from "../core/events.js"
import { LoopError } from "../errors.js"
import { type ArchivedLoop, type EarlierHistory, earlierHistories, loopsOfHistory } from "../state/archives.js"
import { type AttemptRecord, type ExitRecord, readCheckOutput, readHistory } from "../state/history.js"
import { redactorOfRuns } from "../state/secrets.js"
import { readSummary } from "../state/status.js"
import type { LoopSummary } from "../state/summary.js"
import type { Change } from "../workspace/snapshots.js"
import { changeReader } from "./changes.js"
import type { Located } from "./find.js"
import { leavesOf } from "./status.js"

export { readHistory }

export interface LogOptions {
  /** Only this round, with its diff and its checks' output. 0 is the baseline. */
  round?: number
  /** Adds each round's diff. */
  diff?: boolean
  /** One of the `earlier` histories, in place of the present one. */
  history?: number
}

export interface LoggedAttempt extends AttemptRecord {
  checks: (CheckResult & { output?: string })[]
  /** Absent where the snapshots are gone. */
  changes?: Change[]
  diff?: string
}

/** In a pipeline or flow, each attempt and exit names its `part`. */
export interface LoopLog extends Pick<LoopSummary, "id" | "name" | "root"> {
  attempts: (LoggedAttempt & { part?: string })[]
  exits: (ExitRecord & { part?: string })[]
  /** The histories that `fresh` or a changed goal moved aside. */
  earlier: EarlierHistory[]
}

export interface PartLog extends Pick<LoopSummary, "id" | "numbers"> {
  /** Absent for an ordinary loop, which is its own only part. */
  part?: string
  attempts: LoggedAttempt[]
  exits: ExitRecord[]
}

export async function readLog(loop: Located, options: LogOptions, env: NodeJS.ProcessEnv): Promise<LoopLog> {
  const { summary, parts, earlier } = await readLogByPart(loop, options, env)
  const all = <T>(pick: (log: PartLog) => T[]): T[] =>
    parts.flatMap((log) => pick(log).map((item) => ({ part: log.part, ...item })))
  const { id, name, root } = summary
  return { id, name, root, attempts: all(({ attempts }) => attempts), exits: all(({ exits }) => exits), earlier }
}

export async function readLogByPart(
  located: Located,
  options: LogOptions,
  env: NodeJS.ProcessEnv,
): Promise<{ summary: LoopSummary; parts: PartLog[]; earlier: EarlierHistory[] }> {
  const summary = readSummary(located.dir, located)
  const parts: PartLog[] = []
  const earlier = earlierHistories(located.dir)
  const loops =
    options.history === undefined
      ? leavesOf(summary).map(({ loop: { stateDir }, path }) => ({ dir: stateDir, archive: stateDir, part: path }))
      : loopsOfHistory(located.dir, options.history)
  if (!loops) {
    const next = earlier.length > 0 ? `${typed("log", located)} lists those it has.` : "It has only its present one."
    throw new LoopError("no-history", `This loop has no earlier history ${options.history}.`, next)
  }
  for (const loop of loops) parts.push(await readPart(loop, options, env))
  if (options.round === undefined || parts.some(({ attempts }) => attempts.length > 0))
    return { summary, parts, earlier }
  const next = `${typed("log", located)} shows those it has.`
  throw new LoopError("no-round", `This loop has no round ${options.round}.`, next)
}

async function readPart(
  { dir, archive, part }: ArchivedLoop,
  { round, diff }: LogOptions,
  env: NodeJS.ProcessEnv,
): Promise<PartLog> {
  const history = readHistory(archive)
  const isOne = round !== undefined
  const redactor = redactorOfRuns([dir], process.env)
  const changes = changeReader(dir, env)
  const attempts: LoggedAttempt[] = []
  for (const attempt of history.attempts) {
    if (isOne && attempt.round !== round) continue
    const step = archive === dir ? await changes.step(attempt, history.state) : attempt
    const shown = diff || isOne ? await changes.diff(step).whole() : undefined
    const checks = attempt.checks.map((check) =>
      isOne ? { ...check, output: readCheckOutput(archive, check) } : check,
    )
    attempts.push({
      ...attempt,
      checks,
      changes: redactor.json(changes.files(step)),
      diff: shown && (shown.missing ?? shown.patch),
    })
  }
  const numbers = isOne ? [] : Object.values(history.state.progress.numbers)
  return { part, id: basename(dir), attempts, exits: isOne ? [] : history.exits, numbers }
}
