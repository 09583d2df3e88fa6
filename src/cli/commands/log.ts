import { existsSync } from "node:fs"
import { dirname, join } from "node:path"
import { LoopError } from "../../api/basics.js"
import { locate } from "../../api/find.js"
import { printable } from "../../api/text.js"
import type { AttemptRecord, Change, LoopSummary } from "../../api/types.js"
import { typed } from "../../api/words.js"
import { readTickLog } from "../../schedule/log.js"
import { readCheckOutput, readHistory } from "../../state/history.js"
import { treeDir } from "../../state/paths.js"
import { readSummary } from "../../state/status.js"
import { diffReader } from "../../web/read/diff.js"
import { treeTop } from "../../workspace/repository.js"
import { Store } from "../../workspace/store.js"
import { differences } from "../../workspace/trees.js"
import { headline, leavesOf, summaryOfRun } from "../loops.js"
import type { OneLoopOptions } from "../options.js"
import { type Logged, type LoggedAttempt, logLines } from "../view/log.js"
import { indented, oneLine, paint, printJson, printLines } from "../view/text.js"

interface Options extends OneLoopOptions {
  round?: string
  diff?: boolean
  html?: boolean
}

export async function run(file: string | undefined, options: Options): Promise<number> {
  verify(options)
  const located = locate(file, options)
  if (options.html) {
    summaryOfRun(located)
    process.stdout.write(await (await import("../../web/export.js")).logHtml(located.dir))
    return 0
  }
  const summary = readSummary(located.dir, located)
  const store = storeOf(summary.parent ? readSummary(join(dirname(located.dir), summary.parent)) : summary)
  const loops: Logged[] = []
  for (const { loop, path } of leavesOf(summary))
    loops.push({ part: path, id: loop.id, ...(await read(loop, store, options)) })
  const isEmpty = loops.every(({ attempts }) => attempts.length === 0)
  if (isEmpty && options.round !== undefined)
    throw new LoopError(
      "no-round",
      `This loop has no round ${options.round}.`,
      `${typed("log", located)} shows those it has.`,
    )
  const ticks = readTickLog(located.dir)
  if (options.json) {
    const { id, name, root } = summary
    const all = <T>(pick: (loop: Logged) => T[]): T[] =>
      loops.flatMap((loop) => pick(loop).map((item) => ({ part: loop.part, ...item })))
    printJson({ id, name, root, attempts: all(({ attempts }) => attempts), exits: all(({ exits }) => exits), ticks })
    return 0
  }
  printLines([
    paint.bold(oneLine(headline(summary.title ?? summary.name, summary.parts ? undefined : summary.goal), 400)),
    ...(isEmpty ? [printable(`No round has begun. Start with ${typed("run", located)}.`)] : []),
    ...loops.flatMap(logLines),
    ...(ticks
      ? [
          "",
          `${paint.bold("Scheduled ticks")} ${paint.dim(oneLine(ticks.path, 1000))}`,
          ...indented(ticks.lines.join("\n")),
        ]
      : []),
  ])
  return 0
}

function verify({ round, diff, html, json }: Options): void {
  if (round !== undefined && !/^\d+$/.test(round))
    throw new LoopError("bad-flag", `--round cannot be "${round}".`, "Give a round's number; 0 is the baseline.")
  const other = json ? "--json" : diff ? "--diff" : round !== undefined && "--round"
  if (html && other) throw new LoopError("bad-flag", `--html cannot go with ${other}.`, "Give only one of them.")
}

async function read(
  loop: LoopSummary,
  store: Store | undefined,
  { round, diff }: Options,
): Promise<Omit<Logged, "id">> {
  const history = readHistory(loop.stateDir)
  const isOne = round !== undefined
  const diffOf = diffReader(loop.stateDir)
  const attempts: LoggedAttempt[] = []
  for (const attempt of history.attempts) {
    if (isOne && attempt.round !== Number(round)) continue
    const shown = diff || isOne ? await diffOf(attempt) : undefined
    const checks = attempt.checks.map((check) =>
      isOne ? { ...check, output: readCheckOutput(loop.stateDir, check) } : check,
    )
    attempts.push({
      ...attempt,
      checks,
      changes: changesOf(attempt, store),
      diff: shown && (shown.missing ?? shown.patch),
    })
  }
  return { attempts, exits: isOne ? [] : history.exits, numbers: isOne ? [] : loop.numbers }
}

function storeOf({ workspace }: LoopSummary): Store | undefined {
  const dir = workspace && join(treeDir(treeTop(workspace), process.env), "snapshots.git")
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
