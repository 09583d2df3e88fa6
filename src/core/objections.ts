// A judge's objection that comes with a test. While that fails it is a check, and so costs nothing to ask again.
import type { VoteTest } from "../plan/callbacks.js"
import { isAboutWork } from "./ballots.js"
import type { CheckResult, Ruling, SeatResult } from "./events.js"
import type { Attempt, Objection, Running } from "./state.js"

const REMEMBERED = 30

/** The objections after a vote. A test that is open already, or was ruled wrong, is not taken up again. */
export function withObjection(
  { objections = [] }: Running,
  attempt: Attempt,
  ballot: string,
  cast: SeatResult,
): Objection[] | undefined {
  const vote = "vote" in cast ? cast.vote : undefined
  const test = attempt.kind !== "baseline" && isAboutWork(ballot) ? vote?.test : undefined
  const isKnown = objections.some((known) => known.status !== "closed" && sameTest(known.test, test))
  if (!vote || !test || isKnown) return objections.length > 0 ? objections : undefined
  const number = (objections.at(-1)?.number ?? 0) + 1
  const raised: Objection = {
    number,
    judge: cast.judge,
    reason: vote.reason,
    test,
    bar: attempt.bar,
    round: attempt.round,
    status: "new",
  }
  return [...objections.filter((known, n) => isOpen(known) || n >= objections.length - REMEMBERED), raised]
}

/** Those that bind the work. They lapse when the user changes the bar, which is a person's way to be rid of one. */
export function openObjections({ objections = [], bar }: Running): Objection[] {
  return objections.filter((objection) => isOpen(objection) && objection.bar === bar)
}

export function untriedObjections(state: Running, { results = [] }: Attempt): Objection[] {
  return openObjections(state).filter((objection) => !results.some(({ id }) => id === idOf(objection)))
}

/** The id of its result among the checks'. */
export function idOf({ number, test }: Objection): string {
  return `objection ${number}: ${JSON.stringify(test.command)} passes`
}

/** With no `result` the test showed nothing, and the objection is left to stand as prose. */
export function afterTrial(state: Running, attempt: Attempt, number: number, result?: CheckResult): Running {
  const status = result && result.status !== "passed" ? "red" : "closed"
  return {
    ...state,
    current: false,
    objections: state.objections?.map((each) => (each.number === number ? withStatus(each, status) : each)),
    attempt: result && attempt.results ? { ...attempt, results: [...attempt.results, result] } : attempt,
  }
}

/** A claim that a check is wrong is in the worker's own words, so one that names none means all that it was shown. */
export function afterRuling(state: Running, { allowed, findings, subject }: Ruling): Running {
  const { attempt } = state
  const shown = openObjections(state).filter(({ round }) => round < state.latest)
  if (!allowed || findings.length > 0 || shown.length === 0 || !attempt) return state
  const named = shown.filter(({ number }) => new RegExp(`\\bobjection #?${number}\\b`, "i").test(subject))
  const wrong = named.length > 0 ? named : shown
  return {
    ...state,
    objections: state.objections?.map((each) =>
      wrong.includes(each) ? { ...withStatus(each, "wrong"), ruledIn: state.latest } : each,
    ),
    attempt: { ...attempt, results: attempt.results?.filter(({ id }) => !wrong.some((each) => idOf(each) === id)) },
  }
}

function withStatus(objection: Objection, status: Objection["status"]): Objection {
  if (status === "red") return { ...objection, status }
  // The state must stay small, and the journal has the rest.
  const test = status === "closed" ? { command: objection.test.command } : objection.test
  return { ...objection, status, test, reason: "" }
}

function isOpen({ status }: Objection): boolean {
  return status === "new" || status === "red"
}

function sameTest(a: VoteTest, b: VoteTest | undefined): boolean {
  return JSON.stringify([a.command, a.files]) === JSON.stringify([b?.command, b?.files])
}
