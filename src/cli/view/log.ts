// A loop's history as text.

import type { LoggedAttempt, PartLog } from "../../api/log.js"
import { printable } from "../../api/text.js"
import type { EarlierHistory } from "../../api/types.js"
import {
  attemptName,
  dollars,
  endingOf,
  formatDuration,
  OUTAGE_WORDS,
  progressLines,
  reasonOf,
  spendText,
  verdictState,
} from "../../api/words.js"
import { changeLines, checkLine, labelled, stateText, voteLines } from "./lines.js"
import { scorecardTables } from "./scorecard.js"
import { indented, localTime, oneLine, paint, table, verbatim } from "./text.js"

export function logLines({ part, id, attempts, exits, numbers }: PartLog): string[] {
  if (attempts.length + exits.length === 0) return []
  const entries = [
    ...attempts.map((attempt) => ({ time: attempt.startedAt, lines: attemptLines(attempt) })),
    ...exits.map(({ time, exit }) => {
      const head = `Run ended ${localTime(time)}: ${stateText(endingOf(exit))}`
      return { time, lines: [head, ...indented(reasonOf(exit))] }
    }),
  ]
  const progress = progressLines(numbers).flatMap((line) => indented(line))
  return [
    ...(part ? ["", `${paint.bold(`== ${oneLine(part)} ==`)} ${paint.dim(id)}`] : []),
    ...entries.sort((a, b) => a.time - b.time).flatMap(({ lines }) => ["", ...lines]),
    ...scorecardTables(attempts),
    ...(progress.length > 0 ? ["", paint.bold("Progress"), ...progress] : []),
  ]
}

/** `command` reads one of them. */
export function earlierLines(earlier: EarlierHistory[], command: string): string[] {
  const rows = earlier.map(({ history, goal, endedAt, usd, usdUnknown, ending }) => [
    `  ${history}`,
    ...(endedAt > 0
      ? [localTime(endedAt), stateText(ending ?? "interrupted"), spendText(usd, usdUnknown), oneLine(goal, 80)]
      : ["unreadable"]),
  ])
  return rows.length > 0
    ? ["", paint.bold("Earlier histories"), ...table(rows), oneLine(`Read one with ${command}.`, 1000)]
    : []
}

function attemptLines(attempt: LoggedAttempt): string[] {
  const { said, plan, work, changes = [], checks, findings, ballots, rulings, notices, diff } = attempt
  return [
    heading(attempt),
    ...said.flatMap((text) => labelled("a person", text)),
    ...turnLines(attempt),
    ...(plan ? labelled("plan", plan) : []),
    ...(work?.note ? indented(work.note, "  │ ") : []),
    ...(work?.plea ? labelled(work.plea.kind, work.plea.text) : []),
    ...(work?.cut
      ? labelled("cut short", work.cut === "timeout" ? "the turn ran out of time" : "the budget ran out")
      : []),
    ...changeLines(changes),
    ...checks.flatMap((check) => [checkLine(check), ...(check.output ? verbatim(check.output, 6) : [])]),
    ...findings.flatMap(({ message }) => labelled("finding", message)),
    ...ballots.flatMap(({ id, casts }) => casts.flatMap((cast) => voteLines(id, cast))),
    ...rulings.flatMap(({ allowed, by, subject, reason }) =>
      labelled(
        `${allowed ? "allowed" : "refused"} by ${by === "person" ? "a person" : "the judges"}`,
        `${subject}\n${reason}`,
      ),
    ),
    ...notices.flatMap((notice) => labelled("notice", notice)),
    ...(diff ? patchLines(diff, "    ") : []),
  ]
}

function turnLines({ turns = [] }: LoggedAttempt): string[] {
  return turns.flatMap(({ agent, usd, failed }) => {
    const facts = [usd > 0 && dollars(usd), failed && `cut short: ${OUTAGE_WORDS[failed]}`].filter(Boolean)
    return labelled("by", [agent, ...facts].join(", "))
  })
}

function heading(attempt: LoggedAttempt): string {
  const { verdict, rolledBack, startedAt, endedAt, usd, tree } = attempt
  const outcome = verdict ? `: ${stateText(verdictState(verdict))}` : endedAt === undefined ? ": unfinished" : ""
  const time = endedAt !== undefined && formatDuration(Math.max(0, endedAt - startedAt))
  const facts = [localTime(startedAt), time, usd > 0 && dollars(usd), `tree ${tree.slice(0, 12)}`].filter(Boolean)
  return `${paint.bold(attemptName(attempt))}${outcome}${rolledBack ? ", rolled back" : ""} ${paint.dim(`(${facts.join(", ")})`)}`
}

/** With no `margin` it is still a patch that git can apply. */
export function patchLines(patch: string, margin = ""): string[] {
  const colours: Record<string, (line: string) => string> = { "+": paint.green, "-": paint.red, "@": paint.cyan }
  const lines = patch.replace(/\n$/, "").split("\n")
  return lines.map((line) =>
    (colours[line.charAt(0)] ?? String)(margin ? `${margin}${printable(line)}`.trimEnd() : line),
  )
}
