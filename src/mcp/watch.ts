// A bounded wait for news of a loop. The cursor is the time up to which its attempts have been told.
import { setTimeout as sleep } from "node:timers/promises"
import type { Located } from "../api/find.js"
import { readHistory } from "../api/log.js"
import { leavesOf, readSummary, summaryOfRun } from "../api/status.js"
import type { AttemptRecord, LoopSummary } from "../api/types.js"
import { attemptName, STATE_WORDS, verdictState } from "../api/words.js"
import { checkText, inOneLine, quoted, standing } from "./results.js"
import type { ToolInput } from "./tools.js"

interface EndedAttempt extends AttemptRecord {
  endedAt: number
  part?: string
}

const POLL_MS = 250
const MAX_ATTEMPTS = 4
const MAX_LINES_EACH = 8

export async function watch(loop: Located, input: ToolInput<"watch">, signal: AbortSignal): Promise<string[]> {
  const after = Number(input.cursor ?? 0)
  const end = performance.now() + input.seconds * 1000
  const first = readSummary(loop.dir, loop)
  if (!first.running) summaryOfRun(loop)
  // A backlog goes on while a part waits for its answer, so only a new question is news.
  const told = input.cursor === undefined ? undefined : first.question?.id
  for (let readUpTo = after; ; await sleep(POLL_MS)) {
    const summary = readSummary(loop.dir, loop)
    const news = summary.updatedAt > readUpTo ? attemptsAfter(summary, after) : []
    // Two records may bear the same millisecond.
    readUpTo = summary.updatedAt - (Date.now() - summary.updatedAt < POLL_MS ? 1 : 0)
    const asks = summary.state === "waiting" && summary.question?.id !== told
    if (news.length === 0 && summary.running && !asks && performance.now() < end && !signal.aborted) continue
    const skipped = news.length - MAX_ATTEMPTS
    return [
      ...(skipped > 0 ? [`${skipped} earlier attempts are left out.`] : []),
      ...news.slice(-MAX_ATTEMPTS).flatMap(attemptLines),
      ...(news.length === 0 && summary.running ? ["Nothing has ended since."] : []),
      // The run may have gone on while its history was read.
      ...standing(readSummary(loop.dir, loop), loop),
      `cursor: ${news.at(-1)?.endedAt ?? after}`,
    ]
  }
}

function attemptsAfter(summary: LoopSummary, after: number): EndedAttempt[] {
  return leavesOf(summary)
    .filter(({ loop }) => loop.updatedAt > after)
    .flatMap(({ loop, path: part }) =>
      readHistory(loop.stateDir).attempts.flatMap(({ endedAt = 0, ...attempt }) =>
        endedAt > after ? [{ ...attempt, endedAt, part }] : [],
      ),
    )
    .sort((a, b) => a.endedAt - b.endedAt)
}

function attemptLines(attempt: EndedAttempt): string[] {
  const { part, verdict, rolledBack, work, checks, findings, ballots, notices } = attempt
  const outcome = verdict ? `: ${STATE_WORDS[verdictState(verdict)]}` : ""
  const objections = ballots.flatMap(({ casts }) =>
    casts.flatMap((cast) =>
      "vote" in cast && !cast.vote.ok ? `a judge objects: ${inOneLine(cast.vote.reason, 400)}` : [],
    ),
  )
  const details = [
    ...(work?.note ? [`the worker's claim: ${inOneLine(work.note, 300)}`] : []),
    ...checks.filter(({ status }) => status !== "passed").map(checkText),
    ...findings.map(({ message }) => `finding: ${inOneLine(message, 300)}`),
    ...objections,
    ...notices.map((notice) => inOneLine(notice, 300)),
  ]
  return [
    `${part ? `${inOneLine(part)}: ` : ""}${attemptName(attempt)}${outcome}${rolledBack ? ", rolled back" : ""}`,
    ...details.slice(0, MAX_LINES_EACH).flatMap((line) => quoted(line)),
    ...(details.length > MAX_LINES_EACH ? [`And ${details.length - MAX_LINES_EACH} more such lines.`] : []),
  ]
}
