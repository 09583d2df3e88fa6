// The latest rounds in short, so that a worker with no memory does not try the same thing twice.
import type { CheckResult } from "./events.js"
import { readingsOf } from "./progress.js"
import type { Judged, RoundRow, Running } from "./state.js"

const MAX_ROWS = 12
const CELL_CHARS = 200

/** The rows with that of the round `last` added. */
export function withRound(state: Running, last: Judged): RoundRow[] {
  const judged = readingsOf(state, { votes: last.votes }).filter(({ kind }) => kind !== "row")
  const results = last.results ?? []
  const scores = [
    ...scoresOf(results),
    ...judged.map(({ label, value, max }) => `${label}: ${value} of ${max}`),
    ...(results.every(({ status }) => status === "passed") ? last.missing : []),
  ]
  const row = { round: last.round, tried: cell(last.work?.note ?? ""), scored: cell(scores.join("; ")) }
  const by = state.run.workers && last.work && { by: state.worker }
  return [...(state.rounds ?? []), { ...row, ...by }].slice(-MAX_ROWS)
}

/** Each check that is red or has a number, named only where there are several. */
function scoresOf(results: CheckResult[]): string[] {
  return results
    .filter(({ status, metric }) => status !== "passed" || metric)
    .map(({ id, summary, unseen }) => {
      if (unseen) return "a hidden check failed"
      const score = summary.replace(/ \([^()]*target: [^()]*\)$/, "")
      return results.length > 1 ? `${cell(id, 40)}: ${score}` : score
    })
}

function cell(text: string, chars = CELL_CHARS): string {
  const line = [
    ...text
      .slice(0, 4 * chars)
      .replace(/\s+/g, " ")
      .trim(),
  ]
  return line.length > chars ? `${line.slice(0, chars - 1).join("")}…` : line.join("")
}
