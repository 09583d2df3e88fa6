// A loop's bar, item by item.

import { AUDIT, type Ballot, requiredBallots, tally, votesIn } from "../core/ballots.js"
import { barOf } from "../core/bar.js"
import type { SeatResult } from "../core/events.js"
import { confirmQuestion } from "../core/questions.js"
import type { CheckStatus } from "../core/results.js"
import type { Attempt, Running, State } from "../core/state.js"
import type { LoopPlan } from "../plan/plan.js"
import type { AttemptRecord } from "../state/history.js"

export { barOf }

/** `open`: not asked about the latest tree. */
export interface BarLine {
  id: string
  status: CheckStatus | "open"
  summary: string
}

/** Each row has one score for each of the loop's attempts; null where that attempt was not scored. */
export interface Scorecard {
  id: string
  minScore?: number
  rows: { name: string; scores: (number | null)[] }[]
}

const STATUSES = { ok: "passed", objected: "failed", impossible: "failed", unknown: "unknown" } as const

/** Each part of the bar, as it stood on the latest tree that was checked. */
export function barLines(loop: State): BarLine[] {
  if (!loop.run) return []
  const state = loop as Running
  const { plan } = state.run
  const { machine, human } = barOf(plan)
  const latest = state.attempt?.results ? state.attempt : (state.last ?? state.opening)
  const results = latest?.results ?? []
  const ballots = [
    ...requiredBallots(state, (latest ?? { votes: {} }) as Attempt),
    ...(plan.judges.auditor ? [AUDIT] : []),
  ]
  return [
    ...machine.map(({ id }): BarLine => {
      const { status = "open" as const, summary = "" } = results.find((result) => result.id === id) ?? {}
      return { id, status, summary }
    }),
    ...ballots.map((ballot) => ballotLine(ballot, latest?.votes[ballot.id])),
    ...human.map((item): BarLine => {
      const answer = latest && state.answers[confirmQuestion(item, latest.tree).id]
      const status = answer ? (answer.approved ? "passed" : "failed") : "open"
      return { id: item.id, status, summary: answer?.text ?? "" }
    }),
  ]
}

/** `plan` gives each scorecard its pass mark. */
export function scorecardsOf(attempts: AttemptRecord[], plan?: LoopPlan): Scorecard[] {
  const cards = new Map<string, Map<string, (number | null)[]>>()
  for (const [index, { ballots }] of attempts.entries()) {
    for (const { id, rows } of ballots.filter(({ rows }) => rows.length > 0)) {
      const card = cards.get(id) ?? new Map()
      cards.set(id, card)
      for (const [name, score] of rows) {
        if (!card.has(name)) card.set(name, new Array(attempts.length).fill(null))
        card.get(name)[index] = score
      }
    }
  }
  return Array.from(cards, ([id, card]) => ({
    id,
    minScore: plan && barOf(plan).judged.find((item) => item.id === id)?.check.minScore,
    rows: Array.from(card, ([name, scores]) => ({ name, scores })),
  }))
}

function ballotLine(ballot: Ballot, casts: (SeatResult | null)[] = []): BarLine {
  const { kind } = ballot.about
  const id = kind === "goal" ? "the judges find the goal met" : kind === "audit" ? "the auditor agrees" : ballot.id
  const heard = casts.filter(Boolean).length
  const summary = heard > 0 ? `${votesIn(casts).filter(({ ok }) => ok).length} of ${ballot.seats} in favour` : ""
  return { id, summary, status: heard < ballot.seats ? "open" : STATUSES[tally(ballot, casts)] }
}
