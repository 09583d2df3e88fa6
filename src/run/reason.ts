// A verdict in words. The reason goes whole to the next round, so it says nothing of an unseen check but that it failed.
import { bullets, fenced, joined } from "../agents/markdown.js"
import { isAboutWork, votesIn } from "../core/ballots.js"
import { barOf } from "../core/bar.js"
import type { Gap } from "../core/conclude.js"
import type { CheckResult, SeatResult } from "../core/events.js"
import { rowScores } from "../core/progress.js"
import type { Attempt, Running } from "../core/state.js"
import { firstLine, plural } from "../plan/wording.js"
import { bound } from "../process/output.js"
import { readCheckOutput } from "../state/history.js"

/** Shared among the failing checks. */
const OUTPUT_CHARS = 32_000

export function reasonAgainst(dir: string, state: Running, attempt: Attempt, gaps: Gap[]): string {
  const share = Math.max(
    2000,
    Math.floor(OUTPUT_CHARS / Math.max(1, gaps.filter(({ kind }) => kind === "check").length)),
  )
  const explain = (gap: Gap): string => {
    if (gap.kind === "check") return checkFeedback(dir, gap.result, share)
    if (gap.kind === "ballot") return objections(attempt.votes[gap.id] ?? [], gap.id, gaps.length > 1)
    if (gap.kind !== "finding") return gapLine(gap, attempt)
    const next =
      gap.ruling === undefined
        ? "No ruling can allow this."
        : `It was ruled that the goal did not call for this. ${gap.ruling}`
    return `${gap.finding.message}\n${next.trim()}\nUndo it, and meet the bar as it was.`
  }
  const dispute =
    attempt.kind === "round"
      ? state.rulings.find(({ findings, round }) => findings.length === 0 && round === attempt.round)
      : undefined
  const remedy = state.objections?.some(({ ruledIn }) => ruledIn === attempt.round)
    ? "That objection's test is a check no longer."
    : "Correct it, changing no more than that; the change itself will be ruled on."
  const ruled = dispute?.allowed
    ? `The judges agree that the check is wrong. ${remedy}`
    : "The judges rule that the check stands."
  const asGap = new Set(gaps.flatMap((gap) => (gap.kind === "ballot" ? [gap.id] : [])))
  // A minority's objections are still worth the worker's while.
  const outvoted = Object.entries(attempt.votes).filter(
    ([id, casts]) => !asGap.has(id) && isAboutWork(id) && votesIn(casts).some(({ ok }) => !ok),
  )
  return joined([
    ...new Set(gaps.map(explain)),
    dispute && `${ruled}\n${dispute.reason}`,
    ...outvoted.map(([id, casts]) => objections(casts, id, true)),
  ])
}

export function reasonFor(state: Running, attempt: Attempt): string {
  const checks = attempt.results?.length ?? 0
  const approvals = Object.entries(attempt.votes).flatMap(([id, casts]) =>
    isAboutWork(id) ? casts.flatMap((cast) => (cast && "vote" in cast && cast.vote.ok ? [cast] : [])) : [],
  )
  const [only] = approvals
  if (only && approvals.length === 1 && checks === 0) return only.vote.reason
  const passed = checks > 0 && (["The check passes.", "Both checks pass."][checks - 1] ?? `All ${checks} checks pass.`)
  const said = new Set(approvals.map(({ judge, vote }) => `${judge}: ${vote.reason}`))
  const otherwise = barOf(state.run.plan).human.length > 0 ? "A person confirmed it." : "There is no check to run."
  return [passed, ...said].filter(Boolean).join("\n") || otherwise
}

/** For a tree that has had no verdict. */
export function redLines(results: CheckResult[] = []): string[] {
  return results.filter(({ status }) => status !== "passed").map(checkLine)
}

/** One line that says what is missing. */
export function gapLine(gap: Gap, attempt: Attempt): string {
  switch (gap.kind) {
    case "check":
      return checkLine(gap.result)
    case "finding":
      return gap.finding.message
    case "ballot": {
      const against = votesIn(attempt.votes[gap.id]).filter(({ ok }) => !ok)
      const first = firstLine(against[0]?.reason.trim() ?? "")
      return `${plural(against.length, "judge")} objected on ${gap.id}: ${first.length > 200 ? `${first.slice(0, 199)}…` : first}`
    }
    case "person":
      return `A person said no to ${gap.id.replace(/^a human confirms /, "")}${gap.reason ? `: ${gap.reason}` : "."}`
    case "request":
      return `The worker stopped to ask: ${gap.text}`
    case "follow-up":
      return "The follow-up is still to be done: the worker has had no whole turn, or has changed no file."
    case "moving":
      return "The tree kept changing while it was being verified. Something is still writing to it."
  }
}

export function checkFeedback(dir: string, result: CheckResult, maxChars = OUTPUT_CHARS): string {
  const output = result.unseen
    ? ""
    : bound(readCheckOutput(dir, { ...result, log: result.digest ?? result.log }), maxChars)
  return output.trim() ? `${checkLine(result)}\n${fenced(output)}` : checkLine(result)
}

function checkLine({ id, status, summary, unseen }: CheckResult): string {
  if (unseen) return status === "passed" ? "A hidden check passed." : "A hidden check failed."
  return `${{ passed: "Passed", failed: "Failed", unknown: "Could not tell" }[status]}: ${id} (${summary})`
}

/** A lone judge's lone objection is the reason as it stands. Otherwise each is named, after the lowest rows. */
export function objections(casts: (SeatResult | null)[], ballot: string, titled: boolean): string {
  const against = casts.flatMap((cast) => (cast && "vote" in cast && !cast.vote.ok ? [cast] : []))
  const rows = rowScores(casts).sort(([, a], [, b]) => a - b)
  const [only] = against
  if (only && casts.length === 1 && !titled && rows.length === 0 && only.vote.score === undefined)
    return only.vote.reason
  const said = against.map(
    ({ judge, vote }) =>
      `${judge} objects on ${ballot}${vote.score === undefined ? "" : ` (score ${vote.score})`}:\n${vote.reason}`,
  )
  return joined([
    rows.length > 0 &&
      `Scores for ${ballot}, lowest first:\n${bullets(rows.map(([row, score]) => `${row}: ${score}`))}`,
    ...said,
  ])
}
