import type { AttemptRecord } from "../../api/types.js"
import { isPruned, readCheckOutput, readDiagnosticFiles, redactorOfRuns, shownIn } from "../../api/watch.js"
import { attemptName } from "../../api/words.js"
import type { AttemptLine, AttemptView, CheckDiagnostics } from "../views.js"

/** How many attempts back an image's predecessor is looked for. */
const LOOK_BACK = 50

export function attemptLine({ kind, round, verdict, endedAt, rolledBack }: AttemptRecord): AttemptLine {
  const judged = verdict && (verdict.ok ? "met" : verdict.impossible ? "impossible" : "not yet")
  return { kind, round, rolledBack, outcome: judged ?? (endedAt === undefined ? "under way" : "measured") }
}

/** A finishing pass, and the rounds before a step up at a stall, are rolled back without `keep the best` too. */
export function keptIn(attempts: AttemptRecord[], keepBest = false): number | undefined {
  const index = attempts.findLastIndex(({ endedAt, rolledBack }) => endedAt !== undefined && !rolledBack)
  return index >= 0 && (keepBest || attempts.at(-1)?.rolledBack) ? index : undefined
}

export function attemptView(dir: string, attempt: AttemptRecord, earlier: AttemptRecord[]): AttemptView {
  const { startedAt, endedAt, tree, usd, verdict, missing, findings, rulings, said, notices, plan } = attempt
  return {
    ...attemptLine(attempt),
    ...{ startedAt, endedAt, tree, usd, verdict, missing, rulings, said, notices, plan },
    // Their paths are stored as they are.
    findings: findings.length > 0 ? redactorOfRuns([dir], process.env).json(findings) : [],
    turns: attempt.turns ?? attempt.workers.map((agent) => ({ agent })),
    claim: attempt.work,
    checks: attempt.checks.map((result) => {
      const { log: _log, failing: _failing, diagnosticFiles: _files, ...shown } = result
      return { ...shown, output: readCheckOutput(dir, result) }
    }),
    ballots: attempt.ballots.map(({ id, casts }) => ({ id, casts })),
    images: imagesOf(dir, attempt, earlier),
    pruned: endedAt !== undefined && isPruned(dir, attempt.round),
  }
}

/** Of each check that has any, with its counts on the tree that the attempt began with. */
export function diagnosticsOf(dir: string, attempt: AttemptRecord, earlier: AttemptRecord[]): CheckDiagnostics[] {
  const start = earlier.findLast(({ rolledBack, checks }) => !rolledBack && checks.length > 0)
  return attempt.checks.flatMap((check) => {
    const { id, unseen, diagnostics: counts } = check
    const was = start?.checks.find((other) => other.id === id)?.diagnostics
    const before = start && was && was.from === counts?.from ? { ...was, attempt: attemptName(start) } : undefined
    return counts ? { check: id, unseen, counts, before, files: readDiagnosticFiles(dir, check) } : []
  })
}

function imagesOf(dir: string, attempt: AttemptRecord, earlier: AttemptRecord[]): AttemptView["images"] {
  const shownAt = ({ round, startedAt, ballots }: AttemptRecord): ReturnType<typeof shownIn> => {
    const all = shownIn(dir, round)
    const own = all.filter(({ at }) => at === startedAt)
    return own.length > 0 || ballots.length === 0 ? own : all.filter(({ at }) => at === undefined)
  }
  const images: AttemptView["images"] = shownAt(attempt).map(({ name, path }) => ({ name, path }))
  for (const other of earlier.slice(-LOOK_BACK).reverse()) {
    const unpaired = images.filter(({ before }) => !before)
    if (unpaired.length === 0) break
    const shown = shownAt(other)
    const pruned = isPruned(dir, other.round)
    for (const image of unpaired) {
      const name = shown.findLast(({ path }) => path === image.path || path === image.name)?.name
      if (name) image.previous = other.round
      if (name || pruned) image.before = { attempt: attemptName(other), round: other.round, name, pruned }
    }
  }
  return images
}
