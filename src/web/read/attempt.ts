import type { AttemptRecord } from "../../api/types.js"
import { imageNames, readCheckOutput, redactorOfRuns } from "../../api/watch.js"
import type { AttemptLine, AttemptView } from "../views.js"

/** How many rounds back an image's predecessor is looked for. */
const LOOK_BACK = 50

export function attemptLine({ kind, round, verdict, endedAt, rolledBack }: AttemptRecord): AttemptLine {
  const judged = verdict && (verdict.ok ? "met" : verdict.impossible ? "impossible" : "not yet")
  return { kind, round, rolledBack, outcome: judged ?? (endedAt === undefined ? "under way" : "measured") }
}

export function attemptView(dir: string, attempt: AttemptRecord): AttemptView {
  const { startedAt, endedAt, tree, usd, verdict, missing, findings, rulings, said, notices, plan } = attempt
  return {
    ...attemptLine(attempt),
    ...{ startedAt, endedAt, tree, usd, verdict, missing, rulings, said, notices, plan },
    // Their paths are stored as they are.
    findings: findings.length > 0 ? redactorOfRuns([dir], process.env).json(findings) : [],
    claim: attempt.work,
    checks: attempt.checks.map((result) => {
      const { log: _log, failing: _failing, ...shown } = result
      return { ...shown, output: readCheckOutput(dir, result) }
    }),
    ballots: attempt.ballots.map(({ id, casts }) => ({ id, casts })),
    images: imagesOf(dir, attempt.round),
  }
}

function imagesOf(dir: string, round: number): AttemptView["images"] {
  const images: AttemptView["images"] = imageNames(dir, round).map((name) => ({ name }))
  for (let earlier = round - 1; earlier >= Math.max(0, round - LOOK_BACK); earlier--) {
    const unpaired = images.filter(({ previous }) => previous === undefined)
    if (unpaired.length === 0) break
    const names = imageNames(dir, earlier)
    for (const image of unpaired) if (names.includes(image.name)) image.previous = earlier
  }
  return images
}
