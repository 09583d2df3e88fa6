import {
  AUDIT,
  type Ballot,
  canRule,
  checkBallots,
  disputeBallot,
  goalBallot,
  hasJudge,
  requiredBallots,
  rulingBallot,
  tally,
  unheardSeats,
  votesIn,
} from "./ballots.js"
import {
  assessAttempt,
  conclude,
  failedChecks,
  isNamedBy,
  MAX_MOVES,
  refusedFindings,
  unruledFindings,
} from "./conclude.js"
import type { Effect, Outside } from "./effects.js"
import type { Ruling } from "./events.js"
import { budgetExit, interrupt, outOfMoney } from "./limits.js"
import { openObjections, untriedObjections } from "./objections.js"
import { isFlat } from "./progress.js"
import { requestSkipsJudges, rulingQuestion } from "./questions.js"
import type { Finding } from "./results.js"
import type { Attempt, Running } from "./state.js"

/** Gathers evidence in order (checks, integrity, judges, people) until a conclusion can be drawn. */
export function verify(state: Running, attempt: Attempt, outside: Outside): Effect {
  const broke = outOfMoney(state, outside)
  const evidence = attempt.moves > MAX_MOVES ? undefined : nextEvidence(state, attempt, broke)
  if (evidence) return evidence

  const conclusion = conclude(assessAttempt(state, attempt))
  if (attempt.kind === "finish") {
    // People are asked once, after the last pass.
    const awaitsPerson = conclusion.is === "open" && conclusion.question?.kind === "confirm"
    return { do: "end-pass", kept: conclusion.is === "met" || awaitsPerson }
  }
  if (conclusion.is !== "open") return { do: "give-verdict", conclusion }
  if (attempt.findings && attempt.untold) return interrupt("error", attempt.untold)
  if (conclusion.question) return { do: "ask", question: conclusion.question }
  return broke ? budgetExit(state, outside) : interrupt("error", couldNotTell(attempt))
}

function nextEvidence(state: Running, attempt: Attempt, broke: boolean): Effect | undefined {
  if (!attempt.results) return { do: "check" }
  // Nothing can make it met before the worker's turn, so no judge is paid to say so.
  if (state.followUpWaits) return undefined
  const [objection] = untriedObjections(state, attempt)
  if (objection) return { do: "try-objection", objection }
  const green = failedChecks(attempt).length === 0
  if (green && !attempt.findings) return { do: "inspect" }
  if (attempt.findings && attempt.untold) return undefined
  const ruling = rulingDue(state, attempt)
  if (ruling) return { do: "rule", ruling }
  if (broke) return undefined
  const ballots =
    green && refusedFindings(state, attempt).length === 0 ? greenBallots(state, attempt) : redBallots(state, attempt)
  const ballot = ballots.find((each) => unheardSeats(each, attempt).length > 0)
  return ballot && { do: "vote", ballot, seats: unheardSeats(ballot, attempt) }
}

function greenBallots(state: Running, attempt: Attempt): Ballot[] {
  const unruled = unruledFindings(state, attempt)
  if (unruled.length > 0) return canRule(state) ? [rulingBallot(state, unruled)] : []
  const required = requiredBallots(state, attempt)
  const allWon = required.every((ballot) => tally(ballot, attempt.votes[ballot.id]) === "ok")
  return allWon && state.run.plan.judges.auditor ? [...required, AUDIT] : required
}

/** While a check is red no judge can make it met, so judges are paid only where they may change the loop's course. */
function redBallots(state: Running, attempt: Attempt): Ballot[] {
  if (attempt.kind === "finish") return []
  const { judges, limits } = state.run.plan
  const request = requestSkipsJudges(state, attempt) ? undefined : attempt.work?.plea
  const wasImpossible = attempt.kind === "again" && state.last?.verdict.ok === false && state.last.verdict.impossible
  const aboutToStall =
    attempt.kind === "round" && state.progress.flat + 1 >= (limits.stall ?? Infinity) && isFlat(state, attempt)
  const everyone = judges.everyRound || aboutToStall || wasImpossible
  const dispute = request?.kind === "dispute" ? [disputeBallot(state)] : []
  if (!hasJudge(state) || openObjections(state).length > 0) return dispute
  return [
    ...dispute,
    ...(request?.kind === "blocked" || wasImpossible || (everyone && judges.goal) ? [goalBallot(state)] : []),
    ...(everyone ? checkBallots(state) : []),
  ]
}

/** A ruling that judges or a person have given and that is not yet on record. */
function rulingDue(state: Running, attempt: Attempt): Ruling | undefined {
  const request = attempt.work?.plea
  const onRecord = state.rulings.some(({ findings, round }) => findings.length === 0 && round === state.latest)
  if (request?.kind === "dispute" && !onRecord) {
    const decision = judgesDecision(disputeBallot(state), attempt)
    if (decision)
      return { ...decision, findings: [], subject: `The worker says that a check is wrong: ${request.text}` }
  }
  const unruled = unruledFindings(state, attempt)
  const named = unruled.filter((finding) => state.run.checkOnly?.allow?.some((id) => isNamedBy(id, finding)))
  if (named.length > 0)
    return { ...rulingOn(named), allowed: true, by: "person", reason: "Given with --allow.", forOneRun: true }
  if (unruled.length === 0 || refusedFindings(state, attempt).length > 0) return undefined
  const answer = state.answers[rulingQuestion(unruled, attempt.tree).id]
  const decision = answer
    ? ({ allowed: answer.approved, by: "person", reason: answer.text } as const)
    : judgesDecision(rulingBallot(state, unruled), attempt)
  return decision && { ...decision, ...rulingOn(unruled) }
}

function rulingOn(findings: Finding[]): Pick<Ruling, "findings" | "subject"> {
  return { findings: findings.map(({ id }) => id), subject: findings.map(({ message }) => message).join("\n") }
}

function judgesDecision(ballot: Ballot, attempt: Attempt): Pick<Ruling, "allowed" | "by" | "reason"> | undefined {
  const casts = attempt.votes[ballot.id]
  const result = tally(ballot, casts)
  if (result === "unknown" || unheardSeats(ballot, attempt).length > 0) return undefined
  const allowed = result === "ok"
  const reasons = votesIn(casts).flatMap(({ ok, reason }) => (ok === allowed ? [reason] : []))
  return { allowed, by: "judges", reason: reasons.join("\n") }
}

function couldNotTell(attempt: Attempt): string {
  const casts = Object.values(attempt.votes).flat()
  const silences = casts.flatMap((cast) => (cast && "silence" in cast ? [`${cast.judge}: ${cast.silence}`] : []))
  return [
    "The judges could not tell, because too few gave a valid vote. The work is kept, and the next run asks again.",
    ...silences,
  ].join("\n")
}
