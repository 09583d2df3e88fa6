import { typed } from "../core/endings.js"
import type { CheckResult } from "../core/events.js"
import { LoopError } from "../errors.js"
import { type AttemptRecord, type History, readCheckOutput, readHistory } from "../state/history.js"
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
  exits: (History["exits"][number] & { part?: string })[]
}

export interface PartLog extends Pick<LoopSummary, "id" | "numbers"> {
  /** Absent for an ordinary loop, which is its own only part. */
  part?: string
  attempts: LoggedAttempt[]
  exits: History["exits"]
}

export async function readLog(loop: Located, options: LogOptions, env: NodeJS.ProcessEnv): Promise<LoopLog> {
  const { summary, parts } = await readLogByPart(loop, options, env)
  const all = <T>(pick: (log: PartLog) => T[]): T[] =>
    parts.flatMap((log) => pick(log).map((item) => ({ part: log.part, ...item })))
  const { id, name, root } = summary
  return { id, name, root, attempts: all(({ attempts }) => attempts), exits: all(({ exits }) => exits) }
}

export async function readLogByPart(
  located: Located,
  options: LogOptions,
  env: NodeJS.ProcessEnv,
): Promise<{ summary: LoopSummary; parts: PartLog[] }> {
  const summary = readSummary(located.dir, located)
  const parts: PartLog[] = []
  for (const { loop, path } of leavesOf(summary)) parts.push({ part: path, ...(await readPart(loop, options, env)) })
  if (options.round === undefined || parts.some(({ attempts }) => attempts.length > 0)) return { summary, parts }
  const next = `${typed("log", located)} shows those it has.`
  throw new LoopError("no-round", `This loop has no round ${options.round}.`, next)
}

async function readPart(loop: LoopSummary, { round, diff }: LogOptions, env: NodeJS.ProcessEnv): Promise<PartLog> {
  const history = readHistory(loop.stateDir)
  const isOne = round !== undefined
  const redactor = redactorOfRuns([loop.stateDir], process.env)
  const changes = changeReader(loop.stateDir, env)
  const attempts: LoggedAttempt[] = []
  for (const attempt of history.attempts) {
    if (isOne && attempt.round !== round) continue
    const shown = diff || isOne ? await changes.diff(attempt) : undefined
    const checks = attempt.checks.map((check) =>
      isOne ? { ...check, output: readCheckOutput(loop.stateDir, check) } : check,
    )
    attempts.push({
      ...attempt,
      checks,
      changes: redactor.json(changes.files(attempt)),
      diff: shown && (shown.missing ?? shown.patch),
    })
  }
  return { id: loop.id, attempts, exits: isOne ? [] : history.exits, numbers: isOne ? [] : loop.numbers }
}
