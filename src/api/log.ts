// A loop's history: each trip to the bar, what it changed, and how each run ended.
import { existsSync } from "node:fs"
import { join } from "node:path"
import { typed } from "../core/endings.js"
import type { CheckResult } from "../core/events.js"
import { LoopError } from "../errors.js"
import { type AttemptRecord, type History, readCheckOutput, readHistory } from "../state/history.js"
import { treeDir } from "../state/paths.js"
import { redactorOfRuns } from "../state/secrets.js"
import { type LoopSummary, readSummary } from "../state/status.js"
import { diffReader } from "../web/read/diff.js"
import { treeTop } from "../workspace/repository.js"
import type { Change } from "../workspace/snapshots.js"
import { Store } from "../workspace/store.js"
import { differences } from "../workspace/trees.js"
import type { Located } from "./find.js"
import { leavesOf, wholeOf } from "./status.js"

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
  const store = storeOf(summary.parent ? readSummary(wholeOf(located).dir) : summary, env)
  const parts: PartLog[] = []
  for (const { loop, path } of leavesOf(summary)) parts.push({ part: path, ...(await readPart(loop, store, options)) })
  if (options.round === undefined || parts.some(({ attempts }) => attempts.length > 0)) return { summary, parts }
  const next = `${typed("log", located)} shows those it has.`
  throw new LoopError("no-round", `This loop has no round ${options.round}.`, next)
}

async function readPart(loop: LoopSummary, store: Store | undefined, { round, diff }: LogOptions): Promise<PartLog> {
  const history = readHistory(loop.stateDir)
  const isOne = round !== undefined
  const redactor = redactorOfRuns([loop.stateDir], process.env)
  const diffOf = diffReader(loop.stateDir)
  const attempts: LoggedAttempt[] = []
  for (const attempt of history.attempts) {
    if (isOne && attempt.round !== round) continue
    const shown = diff || isOne ? await diffOf(attempt) : undefined
    const checks = attempt.checks.map((check) =>
      isOne ? { ...check, output: readCheckOutput(loop.stateDir, check) } : check,
    )
    attempts.push({
      ...attempt,
      checks,
      changes: redactor.json(changesOf(attempt, store)),
      diff: shown && (shown.missing ?? shown.patch),
    })
  }
  return { id: loop.id, attempts, exits: isOne ? [] : history.exits, numbers: isOne ? [] : loop.numbers }
}

function storeOf({ workspace }: LoopSummary, env: NodeJS.ProcessEnv): Store | undefined {
  const dir = workspace && join(treeDir(treeTop(workspace), env), "snapshots.git")
  return dir && existsSync(dir) ? new Store(dir) : undefined
}

function changesOf({ before, tree }: AttemptRecord, store: Store | undefined): Change[] | undefined {
  if (before === tree) return []
  if (!store?.has(before) || !store.has(tree)) return undefined
  return differences(store, before, tree).map((change) => ({
    path: change.path,
    status: change.before ? (change.after ? "changed" : "deleted") : "added",
  }))
}
