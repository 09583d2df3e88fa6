// A loop's bar, item by item.

import { AUDIT, type Ballot, requiredBallots, tally, votesIn } from "../core/ballots.js"
import { barOf, isEarlyHook } from "../core/bar.js"
import type { SeatResult } from "../core/events.js"
import { confirmQuestion } from "../core/questions.js"
import type { CheckStatus } from "../core/results.js"
import { type Attempt, latestEvidence, type Running, type State } from "../core/state.js"
import type { LoopPlan } from "../plan/plan.js"
import type { AttemptRecord } from "../state/history.js"

export { barOf, isEarlyHook }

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
  /** How the vote went, for each attempt; null until all have voted. A mean that passes does not show that. */
  statuses: (CheckStatus | null)[]
  /** By the attempt's index, where a judge objected or too few gave a vote. */
  dissent: Record<number, Dissent>
}

export interface Dissent {
  /** The objections were outvoted. */
  passed: boolean
  /** `under` holds the rows that this judge scored under the pass mark while their mean reaches it. */
  objections: { judge: string; under: [row: string, score: number][] }[]
}

const STATUSES = { ok: "passed", objected: "failed", impossible: "failed", unknown: "unknown" } as const

/** Each part of the bar, as it stood on the latest tree that was checked and kept. */
export function barLines(loop: State): BarLine[] {
  if (!loop.run) return []
  const state = loop as Running
  const { plan } = state.run
  const { machine, human } = barOf(plan)
  const latest = latestEvidence(state)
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
  return Array.from(cards, ([id, card]) => {
    const minScore = plan && barOf(plan).judged.find((item) => item.id === id)?.check.minScore
    const rows = Array.from(card, ([name, scores]) => ({ name, scores }))
    const tallies = attempts.map(({ ballots }) => ballots.find((ballot) => ballot.id === id)?.tally)
    const statuses = tallies.map((tally) => (tally ? STATUSES[tally] : null))
    return { id, minScore, rows, statuses, dissent: dissentOn(id, attempts, minScore) }
  })
}

/** On a scorecard or a skill, by the attempt's index. */
export function dissentOn(id: string, attempts: AttemptRecord[], minScore = 0): Scorecard["dissent"] {
  const found = attempts.flatMap(({ ballots }, index): [number, Dissent][] => {
    const { casts = [], rows = [], tally } = ballots.find((ballot) => ballot.id === id) ?? {}
    const objections = casts.flatMap((cast) => {
      if (!("vote" in cast) || cast.vote.ok) return []
      const own = (row: string): number => cast.vote.scores?.[row] ?? minScore
      const under = rows.filter(([row, mean]) => mean >= minScore && own(row) < minScore)
      return { judge: cast.judge, under: under.map(([row]): [string, number] => [row, own(row)]) }
    })
    return objections.length > 0 || tally === "unknown" ? [[index, { passed: tally === "ok", objections }]] : []
  })
  return Object.fromEntries(found)
}

function ballotLine(ballot: Ballot, casts: (SeatResult | null)[] = []): BarLine {
  const { kind } = ballot.about
  const id = kind === "goal" ? "the judges find the goal met" : kind === "audit" ? "the auditor agrees" : ballot.id
  const heard = casts.filter(Boolean).length
  const summary = heard > 0 ? `${votesIn(casts).filter(({ ok }) => ok).length} of ${ballot.seats} in favour` : ""
  return { id, summary, status: heard < ballot.seats ? "open" : STATUSES[tally(ballot, casts)] }
}
