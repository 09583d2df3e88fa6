import { createHash } from "node:crypto"
import { closeSync, existsSync, openSync, readSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import type { PartSummary } from "../../api/types.js"
import { type Ending, EXIT_CODES, nextStep } from "../../api/words.js"
import type { Running } from "../../core/state.js"
import { followHistory, type History } from "../../state/history.js"
import { readIdentity } from "../../state/identity.js"
import { readInbox } from "../../state/inbox.js"
import { FILES } from "../../state/paths.js"
import { readSummary } from "../../state/status.js"
import type { AttemptView, DiffView, LoopView, Stage } from "../views.js"
import { attemptLine, attemptView } from "./attempt.js"
import { barLines } from "./bar.js"
import { diffReader } from "./diff.js"
import { detailOf, questionOf, rowOf } from "./row.js"
import { scorecardsOf, seriesOf } from "./series.js"

/** Reads one loop. Each call takes in only what the journal has gained since the last. */
export interface LoopReader {
  view(): LoopView
  attempt(index: number): AttemptView | undefined
  diff(index: number): Promise<DiffView> | undefined
}

export function openLoop(dir: string): LoopReader {
  const diffOf = diffReader(dir)
  let following: { name: string; read(): History } | undefined
  const history = (): History => {
    const name = historyName(dir)
    if (following?.name !== name) following = { name, read: followHistory(dir) }
    try {
      return following.read()
    } catch (error) {
      // It stopped part of the way, and would count those entries twice.
      following = undefined
      throw error
    }
  }
  return {
    view: () => loopView(dir, history),
    attempt(index) {
      const attempt = history().attempts[index]
      return attempt && attemptView(dir, attempt)
    },
    diff(index) {
      const attempt = history().attempts[index]
      return attempt && diffOf(attempt)
    },
  }
}

/** A journal's first line begins with the time at which it was written. Empty while there is none. */
export function historyName(dir: string): string {
  const path = join(dir, FILES.journal)
  if (!existsSync(path)) return ""
  const start = Buffer.alloc(64)
  const fd = openSync(path, "r")
  const length = readSync(fd, start)
  closeSync(fd)
  return length < start.length ? "" : createHash("sha1").update(start).digest("hex").slice(0, 8)
}

/** A part is run and stopped with its pipeline or flow. */
export function wholeOf(dir: string): string {
  const parent = readIdentity(dir)?.parent
  return parent ? join(dirname(dir), parent) : dir
}

function loopView(dir: string, history: () => History): LoopView {
  const summary = readSummary(dir)
  const { running, limits, used, goal } = summary
  const question = questionOf(summary)
  const row = rowOf(summary)
  const { attempts, state } = history()
  const { run } = state
  const target = `--loop ${basename(wholeOf(dir))}`
  const explained = row.standing in EXIT_CODES && row.standing !== "waiting"
  return {
    ...{ ...row, goal, running, used, question, detail: detailOf(summary), history: historyName(dir) },
    latest: state.latest,
    limits: limits && { rounds: limits.rounds, usd: limits.usd },
    worker: run?.worker,
    judges: run?.panel ?? [],
    bar: run ? barLines(state as Running) : [],
    notes: [...state.notes, ...readInbox(dir).flatMap(({ type, text }) => (type === "note" ? text : []))],
    next: explained ? nextStep(row.standing as Ending, target) : undefined,
    resume: running ? undefined : `loop run ${target}`,
    attempts: attempts.map(attemptLine),
    series: run ? seriesOf(attempts, run.plan, row.usdUnknown) : [],
    scorecards: run ? scorecardsOf(attempts, run.plan) : [],
    stages: summary.parts?.map(stageOf),
  }
}

function stageOf({ name, state, loop, parts }: PartSummary): Stage {
  const standing = state === "pending" ? "new" : state
  return { name, standing, row: loop && rowOf(loop), stages: parts.length > 0 ? parts.map(stageOf) : undefined }
}
