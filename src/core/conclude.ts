import { AUDIT, canRule, goalBallot, hasJudge, requiredBallots, tally } from "./ballots.js"
import { barOf } from "./bar.js"
import type { CheckResult, Question } from "./events.js"
import { untriedObjections } from "./objections.js"
import { confirmQuestion, rulingQuestion } from "./questions.js"
import type { Finding, Verdict } from "./results.js"
import type { Attempt, Running } from "./state.js"

/** Something that stands between a tree and "met". */
export type Gap =
  | { kind: "check"; result: CheckResult }
  | { kind: "finding"; finding: Finding; ruling?: string }
  | { kind: "ballot"; id: string }
  | { kind: "person"; id: string; reason: string }
  | { kind: "request"; text: string }
  | { kind: "follow-up" }
  | { kind: "moving" }

export type Conclusion =
  | { is: "met" }
  | { is: "impossible" | "not yet"; gaps: Gap[] }
  /** Nothing is against it, but `question` is all that is left to ask, or else some evidence is missing. */
  | { is: "open"; question?: Question }

/** Verification starts over this many times when the tree changes under it. */
export const MAX_MOVES = 2

/** How the evidence on a loop's tree, or on all the parts of a pipeline or flow, adds up. */
export interface Assessment {
  /** What stands against it. */
  gaps: Gap[]
  /** Judges have ruled that no work could meet the goal. */
  impossible: boolean
  /** Everything that the bar asks for has passed, on the tree as it is now. */
  complete: boolean
  /** What only a person can add. */
  question?: Question
}

/** The only function that can conclude "met". Anything that is missing leaves the question open. */
export function conclude({ gaps, impossible, complete, question }: Assessment): Conclusion {
  if (impossible) return { is: "impossible", gaps }
  if (gaps.length > 0) return { is: "not yet", gaps }
  return complete && !question ? { is: "met" } : { is: "open", question }
}

/** The only function that makes a verdict. */
export function verdictOf({ is }: Exclude<Conclusion, { is: "open" }>, reason: string): Verdict {
  return is === "met" ? { ok: true, reason } : { ok: false, impossible: is === "impossible", reason }
}

export function assessAttempt(state: Running, attempt: Attempt): Assessment {
  const { plan } = state.run
  const bar = barOf(plan)
  const required = requiredBallots(state, attempt)
  const heard = [goalBallot(state), ...required.filter(({ about }) => about.kind !== "goal")]
  const ballots = [...heard, ...(plan.judges.auditor ? [AUDIT] : [])]
  const tallies = new Map(ballots.map((ballot) => [ballot.id, tally(ballot, attempt.votes[ballot.id])]))
  const confirmations = bar.human.map((item) => ({ id: item.id, question: confirmQuestion(item, attempt.tree) }))

  const gaps: Gap[] = [
    ...failedChecks(attempt).map((result): Gap => ({ kind: "check", result })),
    ...refusedFindings(state, attempt),
    ...[...tallies].flatMap(([id, is]): Gap[] =>
      is === "objected" || is === "impossible" ? [{ kind: "ballot", id }] : [],
    ),
    ...confirmations.flatMap(({ id, question }): Gap[] => {
      const answer = state.answers[question.id]
      return answer && !answer.approved ? [{ kind: "person", id, reason: answer.text }] : []
    }),
    ...requestGaps(state, attempt),
    ...(state.followUpWaits ? [{ kind: "follow-up" } as const] : []),
    ...(attempt.moves > MAX_MOVES ? [{ kind: "moving" } as const] : []),
  ]
  const against = { gaps, impossible: heard.some(({ id }) => tallies.get(id) === "impossible") }

  const current = state.current && attempt.tree === state.tree && attempt.bar === state.bar
  const checked =
    bar.machine.every(({ id }) => attempt.results?.some((result) => result.id === id)) &&
    untriedObjections(state, attempt).length === 0
  if (!current || !checked || !attempt.findings || attempt.untold) return { ...against, complete: false }

  const unruled = unruledFindings(state, attempt)
  if (unruled.length > 0) {
    const question = canRule(state) ? undefined : rulingQuestion(unruled, attempt.tree)
    return { ...against, complete: false, question }
  }
  const needed = [...required, ...(plan.judges.auditor ? [AUDIT] : [])]
  if (needed.some(({ id }) => tallies.get(id) !== "ok")) return { ...against, complete: false }

  const unconfirmed = confirmations.find(({ question }) => !state.answers[question.id]?.approved)
  return { ...against, complete: true, question: unconfirmed?.question }
}

export function failedChecks(attempt: Attempt): CheckResult[] {
  return [...Object.values(attempt.hooks).flat(), ...(attempt.results ?? [])].filter(
    ({ status }) => status !== "passed",
  )
}

export function unruledFindings(state: Running, attempt: Attempt): Finding[] {
  const allowed = new Set(state.rulings.flatMap((ruling) => (ruling.allowed ? ruling.findings : [])))
  return (attempt.findings ?? []).filter(({ id, rulable }) => !rulable || !allowed.has(id))
}

/** Whether `--allow` with this ID allows the finding. */
export function isNamedBy(allowed: string, { id, digest = id, rulable }: Finding): boolean {
  return rulable && digest.startsWith(allowed)
}

/**
 * A refusal holds while all that it refused is still there, so that the same change is not put to the vote until it
 * wins, while a finding that was only refused along with another gets a hearing of its own.
 */
export function refusedFindings(state: Running, attempt: Attempt): Gap[] {
  const unruled = unruledFindings(state, attempt)
  const present = new Set(unruled.map(({ id }) => id))
  const refusals = state.rulings.filter(
    ({ allowed, bar, findings }) => !allowed && bar === attempt.bar && findings.every((id) => present.has(id)),
  )
  return unruled.flatMap((finding): Gap[] => {
    const refusal = refusals.find(({ findings }) => findings.includes(finding.id))
    return refusal || !finding.rulable ? [{ kind: "finding", finding, ruling: refusal?.reason }] : []
  })
}

/** A worker that stopped to ask outweighs a green bar where it was told to ask, or where the green proves nothing. */
function requestGaps(state: Running, attempt: Attempt): Gap[] {
  const provesNothing = state.opening?.alreadyGreen === true && !hasJudge(state)
  // Verifying its files again finishes nothing, so only another turn lifts its request. A check has no worker to wait for.
  const stands = attempt.kind === "again" && provesNothing && !state.run.checkOnly
  const request = stands ? state.request : attempt.work?.plea
  if (!request || request.kind === "dispute") return []
  return provesNothing || state.run.plan.gates.askBefore.length > 0 ? [{ kind: "request", text: request.text }] : []
}
