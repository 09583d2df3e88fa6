// Turns a run's events into the lines that stay on the screen.

import { isEarlyHook } from "../../api/bar.js"
import { parseObject, printable } from "../../api/text.js"
import type { KeptOutput, LoopEvent, WorkerReport } from "../../api/types.js"
import { dollars, formatDuration, verdictState } from "../../api/words.js"
import { checkLine, labelled, stateText, voteLines } from "./lines.js"
import { clip, columns, indented, isTerminal, oneLine, paint } from "./text.js"

type EventOf<Type> = Extract<LoopEvent, { type: Type }>

/** Where one loop, or one part of a composition, has got to. */
interface PartProgress {
  /** The heading that its lines are under; none between a verdict and the next attempt. */
  heading?: string
  since: number
  usd: number
  /** The first value of each metric in this run, and what it was of. */
  first: Map<string, string>
}

const EXCERPT_LINES = 10
const TEXT_LINES = 8
const REPORT_KEYS = ["note", "blocked", "usd"]
const RUNTIME_FRAME = /^\s+at .*\bnode:/
const PASSING_TEST = /^\s*[✓✔√] .*\n/gm
const FAILURE = /^\s*(?:not ok|✖|✗|×|●|FAIL|--- FAIL|E {3})|\b\w*Error\b|\berror\b|panicked/

export function narrator(): (event: LoopEvent) => string[] {
  const parts = new Map<string, PartProgress>()
  let shown: string | undefined
  return (event) => {
    const part = event.part ?? ""
    const progress: PartProgress = parts.get(part) ?? { since: performance.now(), usd: 0, first: new Map() }
    parts.set(part, progress)
    const heading = headingOf(event, progress.heading)
    if (heading !== progress.heading) Object.assign(progress, { heading, since: performance.now(), usd: 0 })
    const lines = linesOf(event, progress)
    // Parts that run side by side take turns, so the heading is said again whenever the speaker changes.
    const title = oneLine([part, heading].filter(Boolean).join(": "))
    const announces = title !== "" && title !== shown && (lines.length > 0 || event.type === "phase-start")
    if (announces) shown = title
    if (event.type === "verdict") [progress.heading, shown] = [undefined, undefined]
    return announces ? ["", paint.bold(title), ...lines] : lines
  }
}

/** A tool call as a person would name it: the command, the path or the pattern. */
export function describeCall({ toolName, input }: EventOf<"tool-call">): string {
  const fields: Record<string, unknown> = typeof input === "object" && input ? { ...input } : { input }
  const { command, cmd, file_path, path, pattern, url, query } = fields
  const subject = [command, cmd, file_path, path, pattern, url, query, ...Object.values(fields)].find(Boolean) ?? ""
  const text = typeof subject === "string" ? subject : JSON.stringify(subject)
  return `${toolName} ${text.replaceAll(`${process.cwd()}/`, "")}`
}

function headingOf(event: LoopEvent, current: string | undefined): string | undefined {
  if (event.type === "phase-start") return event.phase === "execute" ? `Round ${event.round}` : (current ?? "Verifying")
  if (event.type === "check" && isEarlyHook(event.check)) return `Round ${event.round}`
  return current ?? (event.type === "check" || event.type === "vote" ? "Baseline" : undefined)
}

function linesOf(event: LoopEvent, progress: PartProgress): string[] {
  switch (event.type) {
    case "cost":
      progress.usd += event.usd
      return []
    case "turn":
      return [paint.dim(`  by ${oneLine(event.agent, columns() - 6)}`)]
    case "text":
      return event.judge
        ? []
        : excerpt(
            indented(spoken(event.text), 4).map((line) => line.slice(4)),
            TEXT_LINES,
            "  │ ",
          )
    case "tool-call":
      return event.judge ? [] : [paint.dim(`  > ${oneLine(describeCall(event), columns() - 5)}`)]
    case "check":
      return checkLines(asShown(event), progress)
    case "vote": {
      const { judge, vote, silence = "" } = event
      return [...voteLines(event.ballot, vote ? { judge, vote } : { judge, silence }), ...lowestRows(vote?.scores)]
    }
    case "finding":
      return labelled("finding", event.finding.message)
    case "warning":
      return labelled("warning", event.message)
    case "question":
      return labelled("question", event.question.text)
    case "verdict": {
      const cost = [formatDuration(performance.now() - progress.since), progress.usd > 0 && dollars(progress.usd)]
      return [`  Verdict: ${stateText(verdictState(event))} ${paint.dim(`(${cost.filter(Boolean).join(", ")})`)}`]
    }
    default:
      return []
  }
}

/** Passing tests would crowd a failure out of its excerpt. And a suite that passes has not yet been seen to hold a new test. */
function asShown(event: EventOf<"check">): EventOf<"check"> {
  if (event.status !== "passed") return { ...event, output: printable(event.output).replace(PASSING_TEST, "") }
  const isProved = event.summary.endsWith("without the work")
  return isProved ? event : { ...event, check: event.check.replace(/" passes with a new test\b/, '" passes') }
}

/** A command agent's last line may be its report, as JSON. A person wants only its words. */
function spoken(text: string): string {
  const lines = text.trimEnd().split("\n")
  const report = parseObject<WorkerReport>(lines.at(-1) ?? "")
  if (!report || !Object.keys(report).every((key) => REPORT_KEYS.includes(key))) return text
  return [...lines.slice(0, -1), report.note ?? "", report.blocked ? `Blocked: ${report.blocked}` : ""].join("\n")
}

function checkLines(event: EventOf<"check">, { heading, first }: PartProgress): string[] {
  const { check: id, status, output, metric, kept } = event
  const line = checkLine({ ...event, id }, first.get(id))
  if (metric && !metric.baseline && !first.has(id))
    first.set(id, `${heading === "Baseline" ? "baseline" : "was"} ${metric.value}`)
  // Our output may go to a file that the worker can read, so an unseen check's stays in `loop log`.
  if (status === "passed" || metric || id.endsWith(" unseen")) return [line]
  // A baseline is expected to fail tests, so their output is noise. Other failures are shown: the command may be mistyped.
  if (heading === "Baseline" && event.tests) return [line]
  const lines = printable(output)
    .split("\n")
    .filter((text) => text.trim() && !RUNTIME_FRAME.test(text))
  const failure = lines.findIndex((text) => FAILURE.test(text))
  const from = failure >= 0 ? failure : Math.max(0, lines.length - EXCERPT_LINES)
  const shown = excerpt(lines.slice(from, from + EXCERPT_LINES), EXCERPT_LINES, "      ")
  const rest = kept && lines.length > Math.max(shown.length, EXCERPT_LINES) ? [restLine(kept, shown.length)] : []
  return [line, ...[...shown, ...rest].map(paint.dim)]
}

function restLine({ file, lines, cut }: KeptOutput, shown: number): string {
  const more = `${(lines - shown).toLocaleString("en")} more ${lines - shown === 1 ? "line" : "lines"}`
  return `      … ${more}. ${cut ? "The first and the last" : `All ${lines.toLocaleString("en")}`} are in ${printable(file)}`
}

function excerpt(lines: string[], most: number, margin: string): string[] {
  const filled = lines.filter((line) => line.trim())
  const width = (isTerminal ? 1 : 6) * columns()
  const kept = filled.slice(0, most).map((line) => clip(`${margin}${line.replaceAll("\t", "  ")}`, width))
  return filled.length > most ? [...kept, `${margin}… ${filled.length - most} more lines`] : kept
}

function lowestRows(scores: Record<string, number> = {}): string[] {
  const rows = Object.entries(scores).sort(([, a], [, b]) => a - b)
  const lowest = rows.slice(0, 3).map(([row, score]) => `${oneLine(row, 32)} ${score}`)
  return lowest.length > 0 ? [paint.dim(`      lowest rows: ${lowest.join(", ")}`)] : []
}
