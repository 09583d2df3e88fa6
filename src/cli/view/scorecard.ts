import { scorecardsOf } from "../../api/bar.js"
import type { AttemptRecord } from "../../api/types.js"
import { exact, roundedApart } from "../../api/words.js"
import { columns, oneLine, paint, table } from "./text.js"

const NAME_CELLS = 32
const SCORE_CELLS = 7

/** A table of rows by rounds for each scorecard. Where not all rounds fit, it keeps the first and the latest. */
export function scorecardTables(attempts: AttemptRecord[]): string[] {
  const labels = attempts.map(({ kind, round }) => (kind === "round" ? `r${round}` : kind.replace("baseline", "base")))
  const room = Math.max(2, Math.floor((columns() - NAME_CELLS - 2) / SCORE_CELLS))
  return scorecardsOf(attempts).flatMap(({ id, rows: all }) => {
    const scored = [...attempts.keys()].filter((n) => all.some(({ scores }) => scores[n] !== null))
    const shown = scored.length > room ? [...scored.slice(0, 1), ...scored.slice(1 - room)] : scored
    const rows = all
      .map(({ name, scores }) => ({ name, scores: shown.map((n) => scores[n] ?? undefined) }))
      .filter(({ scores }) => scores.some((score) => score !== undefined))
    const totals = shown.map((_, n) => rows.reduce((sum, { scores }) => sum + (scores[n] ?? 0), 0))
    const cells = [
      ["", ...shown.map((n) => paint.dim(labels[n]))],
      ...rows.map(({ name, scores }) => [
        oneLine(name, NAME_CELLS),
        ...scores.map((now, n) => cell(now, scores[n - 1])),
      ]),
      [`Total of ${rows.length * 10}`, ...totals.map((total) => cell(exact(total)))].map(paint.bold),
    ]
    return ["", paint.bold(oneLine(id)), ...table(cells, 1).map((line) => `  ${line}`)]
  })
}

function cell(score: number | undefined, before = score): string {
  if (score === undefined || before === undefined) return "-"
  const text = String(roundedApart(score, 1, [Math.round(score * 2) / 2]))
  return score === before ? text : score > before ? paint.green(text) : paint.red(text)
}
