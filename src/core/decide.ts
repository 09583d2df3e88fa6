import { checkBallots, unheardSeats } from "./ballots.js"
import { allPassed, barOf, hooksAt } from "./bar.js"
import type { Effect, Outside } from "./effects.js"
import type { EarlyHook, Question } from "./events.js"
import { firstTestsDue } from "./first-tests.js"
import { isStalled, stepOf } from "./ladder.js"
import { interrupt, outOfMoney, reasonToStop, spentLimit } from "./limits.js"
import { gateQuestion, planQuestion } from "./questions.js"
import { type Attempt, type Running, settles } from "./state.js"
import { verify } from "./verify.js"

/** What a run does next. */
export function decide(state: Running, outside: Outside): Effect {
  const { attempt, rollback } = state
  if (!state.current) return { do: "look" }
  if (rollback) return { do: "roll-back", ...rollback }
  if (!attempt) return betweenAttempts(state, outside)
  switch (attempt.kind) {
    case "baseline":
      return baseline(state, attempt, outside)
    case "round":
      return execute(state, attempt, outside) ?? verify(state, attempt, outside)
    case "again":
      return verify(state, attempt, outside)
    case "finish":
      if (attempt.work) return verify(state, attempt, outside)
      return outOfMoney(state, outside) ? { do: "end-pass", kept: false } : { do: "work" }
  }
}

function betweenAttempts(state: Running, outside: Outside): Effect {
  const { last, opening, run } = state
  const again: Effect = { do: "begin", kind: "again" }
  if (run.checkOnly) {
    if (!last || (!state.verified && (!state.verifiedAgain || settles(last.verdict)))) return again
    return settles(last.verdict)
      ? { do: "exit", exit: { settled: true, verdict: last.verdict } }
      : interrupt("not-yet", last.verdict.reason)
  }
  if (!opening) return { do: "begin", kind: "baseline" }
  if (last && settles(last.verdict)) {
    const finishing = last.verdict.ok && !state.settled && !state.followUpWaits && opening.passes < run.plan.also.length
    if (finishing) return { do: "begin", kind: "finish" }
    return state.verified ? { do: "exit", exit: { settled: true, verdict: last.verdict } } : again
  }
  const stop = reasonToStop(state, outside)
  // Somebody's own edit may have met the goal. Asking judges alone about it is only worth it if no round can follow.
  const worthVerifying = state.edited ? stop || barOf(run.plan).machine.length > 0 : stop && !hasWorker(state)
  if (worthVerifying && last && !state.verified && !state.verifiedAgain) return again
  if (state.pause) return { do: "ask", question: state.pause }
  if (!stop && isStalled(state)) return { do: "climb", step: stepOf(state) + 1 }
  const gates = run.plan.gates.approveBefore.map((action) => gate(state, gateQuestion(state, action)))
  return stop ?? gates.find(Boolean) ?? { do: "begin", kind: "round" }
}

function baseline(state: Running, attempt: Attempt, outside: Outside): Effect {
  if (attempt.moves > 0) return { do: "open" }
  // The checks run before the tests' author is paid, since they may be broken, and again once the tests are bar.
  const due = firstTestsDue(state, outside)
  if (due?.do === "first-tests" && due.step !== "write") return due
  if (!attempt.results) return { do: "check" }
  if (due) return due
  for (const ballot of checkBallots(state)) {
    const seats = unheardSeats(ballot, attempt)
    const isScorecard = ballot.about.kind === "check" && ballot.about.check.kind === "scorecard"
    if (isScorecard && seats.length > 0 && !outOfMoney(state, outside)) return { do: "vote", ballot, seats }
  }
  return { do: "open" }
}

/** The steps of a round before its verification; undefined once they are done, or a hook has blocked them. */
function execute(state: Running, attempt: Attempt, outside: Outside): Effect | undefined {
  if (attempt.work || attempt.results) return undefined
  const { plan } = state.run
  const hookDue = (point: EarlyHook): boolean => !attempt.hooks[point] && hooksAt(plan, point).length > 0
  const hookFailed = (point: EarlyHook): boolean => !allPassed(attempt.hooks[point] ?? []) && !mayRepair(state)

  if (hookDue("before-cycle")) return { do: "hook", point: "before-cycle" }
  if (hookFailed("before-cycle") || hookFailed("after-plan") || !hasWorker(state)) return undefined
  // The tests are due here only if their line was added after the loop opened.
  const limit = spentLimit(state, outside) ?? firstTestsDue(state, outside)
  if (limit) return limit

  const needsApproval = plan.gates.approvePlan && state.opening?.plan === undefined
  const { model, planModel = model } = plan.worker
  const otherModel = plan.cycle.act && stepOf(state) === 0 && planModel !== model
  const plansApart = needsApproval || otherModel || hooksAt(plan, "after-plan").length > 0
  if (plansApart && attempt.plan === undefined) return { do: "plan" }
  if (hookDue("after-plan")) return { do: "hook", point: "after-plan" }
  return (needsApproval ? gate(state, planQuestion(attempt)) : undefined) ?? { do: "work" }
}

/** A hook that the worker's own changes broke would block every round, so after one blocked round it may mend it. */
function mayRepair({ last, tree, opening }: Running): boolean {
  return last?.kind === "round" && !last.work && tree !== opening?.tree
}

function gate(state: Running, question: Question): Effect | undefined {
  const answer = state.answers[question.id]
  if (!answer) return { do: "ask", question }
  return answer.approved ? undefined : interrupt("cancel", `A person said no${answer.text ? `: ${answer.text}` : "."}`)
}

function hasWorker({ run }: Running): boolean {
  return run.plan.cycle.act || run.plan.cycle.plan
}
