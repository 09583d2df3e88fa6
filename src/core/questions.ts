import type { HumanCheck } from "../plan/plan.js"
import { canRule, DISPUTE, GOAL, hasJudge, votesIn } from "./ballots.js"
import type { BarItem } from "./bar.js"
import type { Question } from "./events.js"
import type { Finding } from "./results.js"
import type { Attempt, Judged, Running } from "./state.js"

/** A yes to `WRONG CHECK` could be taken for a waiver, which no answer can give. */
const AFTER_DISPUTE =
  "Agreeing waives no check: it lets the worker correct the test, and that change is then ruled on. If the check itself is wrong, change its `done when` line."

export function confirmQuestion({ id, check }: BarItem<HumanCheck>, tree: string): Question {
  return { id: `confirm:${tree}:${id}`, kind: "confirm", text: `Do you confirm: ${check.text}`, tree }
}

export function rulingQuestion(findings: Finding[], tree: string): Question {
  const list = findings.map(({ message }) => `- ${message}`).join("\n")
  const diffs = [...new Set(findings.flatMap(({ diff }) => diff?.trimEnd() || []))]
    .map((diff) => `\n${diff}\n`)
    .join("")
  return {
    id: `ruling:${tree}:${findings.map(({ id }) => id).join(",")}`,
    kind: "ruling",
    text: `The checks pass, but:\n${list}\n${diffs && `${diffs}\n`}Did the goal call for this?`,
    tree,
  }
}

export function gateQuestion(state: Running, action: string): Question {
  const text = `This loop needs your approval before ${action}. May it start?`
  return { id: `gate:${state.since.round}:${action}`, kind: "gate", text, tree: state.tree }
}

export function planQuestion(attempt: Attempt): Question {
  const text = `Do you approve this plan?\n\n${attempt.plan}`
  return { id: `plan:${attempt.at}:${attempt.turns}`, kind: "plan", text, tree: attempt.tree }
}

/** Whether the worker's request goes straight to a person, with no judge paid to look at it. */
export function requestSkipsJudges(state: Running, attempt: Attempt): boolean {
  const { cycle, gates } = state.run.plan
  const kind = attempt.work?.plea?.kind
  if (kind === "dispute") return !canRule(state)
  if (!hasJudge(state) || kind === "question") return true
  return kind === "blocked" && (gates.askBefore.length > 0 || cycle.whenBlocked.some((action) => action.do === "ask"))
}

/** What a person must answer after a round that was not met, before there is another. */
export function pauseAfter(state: Running, round: Judged, requestsInARow: number): Question | undefined {
  const { cycle } = state.run.plan
  const request = round.work?.plea
  const about = { id: `pause:${round.round}`, tree: round.tree }
  if (request) {
    const advised = votesIn(round.votes[request.kind === "dispute" ? DISPUTE : GOAL]).length > 0
    const triesAgain = cycle.whenBlocked.length > 0 && cycle.whenBlocked.every((action) => action.do !== "ask")
    const wayOn = request.kind !== "question" && (triesAgain || (advised && !requestSkipsJudges(state, round)))
    const says = { blocked: "is blocked", question: "asks", dispute: "says that a check is wrong" }[request.kind]
    const text = `The worker ${says}: ${request.text}${request.kind === "dispute" ? `\n${AFTER_DISPUTE}` : ""}`
    if (!wayOn || requestsInARow > 1) return { ...about, kind: "worker", text }
  }
  if (!cycle.whenFails.some((action) => action.do === "ask")) return undefined
  const text = `Round ${round.round} did not meet the bar:\n${round.missing.join("\n")}\nHow should it go on?`
  return { ...about, kind: "failure", text }
}
