import { barLines, scorecardsOf } from "../../api/bar.js"
import { changeReader, type DiffReader } from "../../api/changes.js"
import { answersGiven, questionInFull } from "../../api/questions.js"
import { savesOf } from "../../api/saves.js"
import { serviceLines } from "../../api/services.js"
import { nextFor, readSummary, wholeOf } from "../../api/status.js"
import { followUpTarget } from "../../api/steer.js"
import type { PartSummary } from "../../api/types.js"
import { type History, historyName, waitingNotes, watchHistory } from "../../api/watch.js"
import { commandLine, EXIT_CODES, reasonOf, shownState } from "../../api/words.js"
import type { AttemptView, CheckDiagnostics, LoopView, Stage } from "../views.js"
import { attemptLine, attemptView, diagnosticsOf, keptIn } from "./attempt.js"
import { detailOf, rowOf } from "./row.js"
import { seriesOf } from "./series.js"

/** Reads one loop. Each call takes in only what the journal has gained since the last. */
export interface LoopReader {
  history(): History
  view(): LoopView
  attempt(index: number): AttemptView | undefined
  diagnostics(index: number): CheckDiagnostics[] | undefined
  diff(index: number): Promise<DiffReader | undefined>
}

export function openLoop(dir: string): LoopReader {
  const changes = changeReader(dir)
  const history = watchHistory(dir)
  return {
    history,
    view: () => loopView(dir, history),
    attempt(index) {
      const { attempts } = history()
      return attempts[index] && attemptView(dir, attempts[index], attempts.slice(0, index))
    },
    diagnostics(index) {
      const { attempts } = history()
      return attempts[index] && diagnosticsOf(dir, attempts[index], attempts.slice(0, index))
    },
    async diff(index) {
      const { attempts, state } = history()
      const attempt = attempts[index]
      return attempt && changes.diff(await changes.step(attempt, state))
    },
  }
}

function loopView(dir: string, history: () => History): LoopView {
  const summary = readSummary(dir)
  const { running, limits, used, goal } = summary
  const row = rowOf(summary)
  const recorded = history()
  const { attempts, state } = recorded
  const { run } = state
  const loop = { dir, target: `--loop ${summary.id}` }
  // A waiting loop is answered on the page itself.
  const explained = summary.state in EXIT_CODES && summary.state !== "waiting"
  return {
    ...{ ...row, goal, running, used, detail: detailOf(summary), history: historyName(dir) },
    question: questionInFull(summary),
    ending: explained && summary.question && summary.lastExit ? reasonOf(summary.lastExit) : undefined,
    answers: answersGiven(summary, recorded),
    services: serviceLines(dir, state),
    saves: savesOf(summary, recorded, process.env),
    latest: state.latest,
    limits: limits && { rounds: limits.rounds, usd: limits.usd },
    worker: run?.workers?.map((step) => step.join(", or else ")).join("; when stalled, ") ?? run?.worker,
    judges: run?.panel ?? [],
    bar: barLines(state),
    notes: waitingNotes(dir, state.notes),
    followUps: summary.followUps ?? [],
    takesFollowUp: followUpTarget(summary) !== undefined,
    next: explained ? nextFor(summary, loop) : undefined,
    resume: running ? undefined : commandLine("run", wholeOf(loop)),
    attempts: attempts.map(attemptLine),
    kept: keptIn(attempts, run?.plan.keepBest),
    series: run ? seriesOf(attempts, run.plan, row.usdUnknown) : [],
    scorecards: scorecardsOf(attempts, run?.plan),
    stages: summary.parts?.map(stageOf),
  }
}

function stageOf({ kind, name, path, state, loop, parts, parked, skippedFor }: PartSummary): Stage {
  const asPart = state === "pending" ? "new" : state
  const standing = loop && !skippedFor && (!parked || loop.question) ? shownState(loop) : asPart
  return {
    ...{ kind, name, path, standing, skippedFor },
    parked: parked && { retry: parked.retry, saved: parked.base !== parked.tree },
    row: loop && { ...rowOf(loop), standing },
    stages: parts.length > 0 ? parts.map(stageOf) : undefined,
  }
}
