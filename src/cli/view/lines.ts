// How checks, votes, limits and endings read, the same in `run`, `status` and `log`.

import { leavesOf } from "../../api/status.js"
import type {
  Change,
  CheckResult,
  CheckStatus,
  Delivery,
  LimitsPlan,
  LoopSummary,
  SeatResult,
} from "../../api/types.js"
import type { AnyState } from "../../api/words.js"
import { dollars, formatDuration, plural, progressLines, STATE_WORDS } from "../../api/words.js"
import { indented, isTerminal, oneLine, paint } from "./text.js"

const MARKS = {
  passed: paint.green(isTerminal ? "✓" : "pass"),
  failed: paint.red(isTerminal ? "✗" : "FAIL"),
  unknown: paint.yellow(isTerminal ? "?" : "could not tell"),
} satisfies Record<CheckStatus, string>

const STATE_COLOURS: Partial<Record<AnyState, (text: string) => string>> = {
  met: paint.green,
  error: paint.red,
  impossible: paint.red,
  running: paint.cyan,
  new: paint.dim,
  pending: paint.dim,
}

export function checkLine({ id, status, summary, ms, metric }: CheckResult, before?: string): string {
  const spread =
    metric && metric.samples.length > 1 && !summary.includes("spread") ? `spread ${rounded(metric.spread)}` : ""
  const details = [oneLine(summary, 400), spread, before].filter(Boolean).join("; ")
  return `  ${MARKS[status]} ${oneLine(id, 400)}  ${paint.dim(`${details}${details ? " " : ""}(${formatDuration(ms)})`)}`
}

export function voteLines(ballot: string, cast: SeatResult): string[] {
  const who = `${oneLine(cast.judge, 60)} on ${oneLine(ballot, 100)}`
  if ("silence" in cast) return [`  ${MARKS.unknown} ${who}: no vote`, ...indented(cast.silence, 6)]
  const { ok, impossible, reason, score, progress } = cast.vote
  const numbers = [score !== undefined && `score ${score}`, progress !== undefined && !ok && `progress ${progress}%`]
  const answer = [ok ? "ok" : impossible ? "impossible" : "objects", ...numbers].filter(Boolean).join(", ")
  return [`  ${MARKS[ok ? "passed" : "failed"]} ${who}: ${answer}`, ...indented(reason, 6)]
}

/** A loop's state or a run's ending, in words and in its colour. */
export function stateText(state: AnyState, words = STATE_WORDS[state]): string {
  return (STATE_COLOURS[state] ?? paint.yellow)(words)
}

export function limitsText({ rounds, usd, timeoutMs, checkTimeoutMs }: LimitsPlan): string {
  const time = (ms: number | null, what: string): string =>
    ms === null ? `no time limit on ${what}` : `${formatDuration(ms)} ${what}`
  const count = rounds === null ? "unlimited rounds" : plural(rounds, "round")
  return [count, budgetText(usd), time(timeoutMs, "an agent turn"), time(checkTimeoutMs, "a check")].join(", ")
}

/** How far each number has come. In a pipeline or flow, each stands after the name of its part. */
export function numberLines(summary: LoopSummary): string[] {
  return leavesOf(summary).flatMap(({ loop, path }) =>
    progressLines(loop.numbers).flatMap((line) => indented(path ? `${path}: ${line}` : line)),
  )
}

export function budgetText(usd: number | null): string {
  return usd === null ? "unlimited spend" : dollars(usd)
}

function rounded(value: number): string {
  return String(Number(value.toPrecision(6)))
}

/** Where a loop's git settings have put its work. */
export function deliveryLines({ branch, worktree, commit, pushed, pullRequest }: Delivery = {}): string[] {
  const committed = commit && `commit ${commit.slice(0, 12)}${pushed === commit ? ", pushed" : ""}`
  const places = [branch && `branch ${branch}`, committed, worktree && `in ${worktree}`, pullRequest].filter(Boolean)
  return places.length > 0 ? [`  Git: ${oneLine(places.join(", "), 1000)}`] : []
}

const CHANGES_SHOWN = 20

export function changeLines(changes: Change[]): string[] {
  const lines = changes
    .slice(0, CHANGES_SHOWN)
    .map(({ status, path }) => `  ${paint.dim(status.padEnd(7))} ${oneLine(path, 300)}`)
  return changes.length > CHANGES_SHOWN ? [...lines, `  … and ${changes.length - CHANGES_SHOWN} more`] : lines
}

export function labelled(label: string, text: string): string[] {
  const [first = "", ...rest] = indented(`${label}: ${text.trim()}`, 4)
  return [`  ${first.trim().replace(`${label}:`, paint.yellow(`${label}:`))}`, ...rest]
}

/** What to call a loop in a heading. A config's loop is always called "default", which says nothing. */
export function headline(name: string, goal?: string): string {
  return name === "default" && goal ? goal : [name, goal].filter(Boolean).join(": ")
}
