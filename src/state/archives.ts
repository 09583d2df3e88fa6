// The histories that `--fresh` or a changed goal has moved aside.
import { existsSync } from "node:fs"
import { dirname, join } from "node:path"
import type { Outline } from "../core/composition/events.js"
import { type Ending, endingOf } from "../core/endings.js"
import { COMPOSITION_FOLD, compositionDir } from "./composition.js"
import { listFolder } from "./files.js"
import { LOOP_FOLD } from "./fold.js"
import { readHistory } from "./history.js"
import { readJournal, replay } from "./journal.js"
import { FILES } from "./paths.js"

export interface EarlierHistory {
  /** From 1, the oldest that is still kept. */
  history: number
  /** Its goal, or the title of a pipeline or flow. Empty if its journal cannot be read. */
  goal: string
  /** Epoch milliseconds of its last event. */
  endedAt: number
  usd: number
  usdUnknown: boolean
  /** How its last run ended. */
  ending?: Ending
}

/** One loop's history, kept in `archive`. `dir` is that loop's state folder. */
export interface ArchivedLoop {
  dir: string
  archive: string
  part?: string
}

/** Oldest first. */
export function earlierHistories(dir: string): EarlierHistory[] {
  return archivesOf(dir).map(({ path, whole }, n) => {
    const history = n + 1
    try {
      const { state, time } = whole ? readJournal(path, COMPOSITION_FOLD) : readJournal(path, LOOP_FOLD)
      const { run, usd, usdUnknown, lastExit } = state
      const goal = (run?.type === "started" ? run.goal : (run?.title ?? run?.kind)) ?? ""
      return { history, goal, endedAt: time, usd, usdUnknown, ending: lastExit ? endingOf(lastExit) : undefined }
    } catch {
      // Starting afresh is the way past a damaged journal, which must not then be in the way of reading the new one.
      return { history, goal: "", endedAt: 0, usd: 0, usdUnknown: true }
    }
  })
}

/** The loop, or the loops of the pipeline or flow, as they were in that history. Undefined if there is none such. */
export function loopsOfHistory(dir: string, history: number): ArchivedLoop[] | undefined {
  const found = archivesOf(dir)[history - 1]
  if (!found?.whole) return found && [{ dir, archive: found.path }]
  let start: number | undefined
  const { state, time: end } = replay(found.path, COMPOSITION_FOLD, undefined, ({ time }) => {
    start ??= time
  })
  // A part's history is moved aside only when that part next runs, so it is known by when it began.
  const isOfThen = (archive: string): boolean => {
    const began = readHistory(archive).attempts[0]?.startedAt
    return began !== undefined && began >= (start ?? 0) && began <= end
  }
  const loopsIn = ({ id, path, parts }: Outline): ArchivedLoop[] => {
    if (!id) return parts.flatMap(loopsIn)
    const own = join(dirname(dir), id)
    return [...foldersIn(own), own].filter(isOfThen).map((archive) => ({ dir: own, archive, part: path }))
  }
  return state.parts.flatMap(loopsIn)
}

/** A file may have been a loop at one time and a pipeline at another. Archives are named by their time. */
function archivesOf(dir: string): { path: string; whole: boolean }[] {
  const stamp = (path: string): string => path.slice(dirname(path).length)
  return [
    ...foldersIn(dir).map((path) => ({ path, whole: false })),
    ...foldersIn(compositionDir(dir)).map((path) => ({ path, whole: true })),
  ].sort((a, b) => (stamp(a.path) < stamp(b.path) ? -1 : 1))
}

function foldersIn(dir: string): string[] {
  return listFolder(join(dir, FILES.archive))
    .sort()
    .map((name) => join(dir, FILES.archive, name))
    .filter((path) => existsSync(join(path, FILES.journal)))
}
