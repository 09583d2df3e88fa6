import type { JudgedCheck, VoteRule } from "../plan/plan.js"
import { type BarItem, barOf } from "./bar.js"
import type { SeatResult } from "./events.js"
import type { Finding, Vote } from "./results.js"
import type { Attempt, Running } from "./state.js"

/** One question put to judges. Seat `n` is taken by judge `n` of the panel, starting over when the panel runs out. */
export interface Ballot {
  id: string
  seats: number
  rule: VoteRule
  about:
    | { kind: "goal" }
    | { kind: "check"; check: JudgedCheck }
    | { kind: "ruling"; findings: Finding[] }
    | { kind: "dispute" }
    | { kind: "audit" }
}

export type Tally = "ok" | "impossible" | "objected" | "unknown"

export const GOAL = "the goal"
export const DISPUTE = "the worker's claim that a check is wrong"
export const AUDIT: Ballot = { id: "the audit", seats: 1, rule: "all", about: { kind: "audit" } }

/** A silent seat counts among the seats, and for nothing else. */
export function tally({ seats, rule }: Pick<Ballot, "seats" | "rule">, casts: (SeatResult | null)[] = []): Tally {
  const votes = votesIn(casts.slice(0, seats))
  const majority = Math.floor(seats / 2) + 1
  const needed = Math.max(1, { all: seats, majority, any: 1 }[rule])
  if (votes.filter((vote) => vote.ok).length >= needed) return "ok"
  if (votes.filter((vote) => vote.impossible).length >= majority) return "impossible"
  return votes.some((vote) => !vote.ok) ? "objected" : "unknown"
}

export function votesIn(casts: (SeatResult | null)[] = []): Vote[] {
  return casts.flatMap((cast) => (cast && "vote" in cast ? [cast.vote] : []))
}

export function hasJudge(state: Running): boolean {
  return state.run.panel.length > 0
}

/** Whether anybody but a person can give a ruling. */
export function canRule(state: Running): boolean {
  return state.run.arbiter !== undefined || hasJudge(state)
}

function panelBallot(state: Running, id: string, about: Ballot["about"]): Ballot {
  return { id, about, seats: state.run.panel.length, rule: state.run.plan.judges.rule }
}

export function goalBallot(state: Running): Ballot {
  return panelBallot(state, GOAL, { kind: "goal" })
}

export function rulingBallot(state: Running, findings: Finding[]): Ballot {
  return arbiterBallot(state, `the ruling on ${findings.map(({ id }) => id).join(", ")}`, { kind: "ruling", findings })
}

export function disputeBallot(state: Running): Ballot {
  return arbiterBallot(state, DISPUTE, { kind: "dispute" })
}

function arbiterBallot(state: Running, id: string, about: Ballot["about"]): Ballot {
  return state.run.arbiter ? { id, about, seats: 1, rule: "all" } : panelBallot(state, id, about)
}

export function checkBallots(state: Running): Ballot[] {
  return barOf(state.run.plan).judged.map(({ id, check }: BarItem<JudgedCheck>) => {
    const ballot = panelBallot(state, id, { kind: "check", check })
    return check.votes === undefined ? ballot : { ...ballot, seats: check.votes, rule: "majority" }
  })
}

/** The ballots that must be won for this attempt to be met, the audit aside. */
export function requiredBallots(state: Running, attempt: Attempt): Ballot[] {
  const doubted = state.opening?.alreadyGreen || attempt.work?.plea?.kind === "blocked"
  const checks = checkBallots(state)
  // The default judge has the last word, so it is not paid for while a scorecard or a skill still objects.
  const isLastWord = state.run.judgedByDefault && checks.every((each) => tally(each, attempt.votes[each.id]) === "ok")
  const asked = state.run.plan.judges.goal || isLastWord || (doubted && hasJudge(state))
  return [...(asked ? [goalBallot(state)] : []), ...checks]
}

export function unheardSeats(ballot: Ballot, attempt: Attempt): number[] {
  return Array.from({ length: ballot.seats }, (_, seat) => seat).filter((seat) => !attempt.votes[ballot.id]?.[seat])
}

/** False for a ruling, which is about a change to the bar or a claim of the worker's. */
export function isAboutWork(ballot: string): boolean {
  return !ballot.startsWith("the ruling on ") && ballot !== DISPUTE
}
