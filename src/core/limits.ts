import type { CycleAction } from "../plan/plan.js"
import { plural } from "../plan/wording.js"
import type { Effect, ExitEffect, Outside } from "./effects.js"
import { canClimb, isStalled } from "./ladder.js"
import type { Exit, InterruptCause } from "./results.js"
import type { Attempt, Running, State } from "./state.js"

/** What a vote is taken to cost until one has been paid for. */
const FIRST_VOTE_USD = 0.2
/** Less than a day, so that a daily schedule is clear of it however late its last tick ran. */
const RENEWAL_MS = 12 * 3_600_000

export const TIME_IS_UP: Exit = {
  settled: false,
  cause: "yield",
  reason: "The time for this run is up. The work so far is kept.",
}

export function interrupt(cause: InterruptCause, reason: string): ExitEffect {
  return { do: "exit", exit: { settled: false, cause, reason } }
}

/** Sums are kept to a billionth of a dollar, so that ten dimes reach a dollar. */
export function exact(usd: number): number {
  return Math.round(usd * 1e9) / 1e9
}

/** Null for no limit. */
export function usdLeft(state: Running): number | null {
  const { usd } = state.run.plan.limits
  return usd === null ? null : exact(usd - usdSpent(state))
}

export function usdSpent({ usd, since }: State): number {
  return exact(usd - since.usd)
}

/**
 * Whether a settled loop, which `attempt` has just found unmet, has new work to do and so gets its dollars again.
 * Judges who only change their minds about the same files could otherwise renew them on every run. A goal such as
 * "today's report is written" does lapse with no file changed, so their word counts twice a day at most.
 */
export function renewsDollars({ opening, last, since }: Running, attempt: Attempt): boolean {
  if (!opening || !last) return false
  if (attempt.tree !== last.tree || attempt.bar !== last.bar) return true
  if (last.verdict.ok && attempt.results?.some(({ status }) => status !== "passed")) return true
  return Object.keys(attempt.votes).length > 0 && attempt.at - (since.at ?? 0) >= RENEWAL_MS
}

/**
 * How many judges may start together with `left` dollars. Many report their spend only with their vote, so a whole
 * panel that started on the last cent would pass the limit once for each seat.
 */
export function affordableVotes({ judging }: State, left: number | null): number {
  const each = judging?.votes ? judging.usd / judging.votes : FIRST_VOTE_USD
  return left === null || each <= 0 ? Infinity : Math.max(1, Math.ceil(exact(left / each)))
}

export function outOfMoney(state: Running, outside: Outside): boolean {
  return outside.sharedBudgetSpent || (usdLeft(state) ?? 1) <= 0
}

export function budgetExit(state: Running, outside: Outside): Effect {
  if (outside.sharedBudgetSpent) return interrupt("budget", "The budget that this loop shares with others is spent.")
  const spent = `The budget is spent: ${dollars(usdSpent(state))} of ${dollars(state.run.plan.limits.usd ?? 0)}`
  const estimate = state.usdEstimated ? ", by an estimate for a model with no known price" : ""
  const again = state.settled ? " The loop had settled, and none is left for its judges to verify that again." : ""
  return interrupt("budget", `${spent}${estimate}.${again}`)
}

/** The limit that bars the worker, if one does. */
export function spentLimit(state: Running, outside: Outside): Effect | undefined {
  if (outOfMoney(state, outside)) return budgetExit(state, outside)
  const { limits, roundsWarning } = state.run.plan
  const rounds = state.round - state.since.round
  if (limits.rounds === null || rounds < limits.rounds) return undefined
  return interrupt("rounds", warned(`The goal is not met after ${plural(rounds, "round")}.`, roundsWarning))
}

/** Why no further round may begin, if none may. */
export function reasonToStop(state: Running, outside: Outside): Effect | undefined {
  const limit = spentLimit(state, outside) ?? toldToStop(state)
  if (limit) return limit
  const { flat } = state.progress
  if (isStalled(state) && !canClimb(state)) return interrupt("stalled", `No progress in ${plural(flat, "round")}.`)
  return reasonToYield(state.round >= (state.run.yieldAt ?? Infinity), outside.pastDeadline)
}

export function reasonToYield(roundsDone: boolean, pastDeadline: boolean): ExitEffect | undefined {
  if (roundsDone) return interrupt("yield", "The rounds asked for in this run are done.")
  return pastDeadline ? { do: "exit", exit: TIME_IS_UP } : undefined
}

/** `when it fails: stop` and `when blocked: stop`. A note from a person lets the loop go on. */
function toldToStop({ run, last, notes, round, since }: Running): Effect | undefined {
  if (!last || round === since.round || notes.length > 0) return undefined
  const stopIn = (actions: CycleAction[]): { warn?: string } | undefined =>
    actions.find((action) => action.do === "stop")
  const request = last.work?.plea
  const whenBlocked = request?.kind === "blocked" ? stopIn(run.plan.cycle.whenBlocked) : undefined
  if (whenBlocked) return interrupt("stalled", warned(`The worker is blocked: ${request?.text}`, whenBlocked.warn))
  const whenFails = stopIn(run.plan.cycle.whenFails)
  return (
    whenFails && interrupt("rounds", warned("The round failed, and this loop stops when it fails.", whenFails.warn))
  )
}

function warned(reason: string, warning: string | undefined): string {
  return warning ? `${reason}\n${warning}` : reason
}

export function dollars(usd: number): string {
  return `$${usd > 0 && usd < 0.01 ? Number(usd.toPrecision(2)) : usd.toFixed(2)}`
}
