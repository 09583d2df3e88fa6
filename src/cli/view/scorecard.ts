import type { AttemptRecord } from "../../api/types.js"
import { columns, oneLine, paint, table } from "./text.js"

const NAME_CELLS = 32
const SCORE_CELLS = 7

/** A table of rows by rounds for each scorecard. Where not all rounds fit, it keeps the first and the latest. */
export function scorecardTables(attempts: AttemptRecord[]): string[] {
  const cards = new Map<string, { label: string; scores: Map<string, number> }[]>()
  for (const { kind, round, ballots } of attempts) {
    const label = { baseline: "base", round: `r${round}`, again: "again", finish: "finish" }[kind]
    for (const { id, rows } of ballots.filter(({ rows }) => rows.length > 0)) {
      if (!cards.has(id)) cards.set(id, [])
      cards.get(id)?.push({ label, scores: new Map(rows) })
    }
  }
  return [...cards].flatMap(([id, all]) => {
    const room = Math.max(2, Math.floor((columns() - NAME_CELLS - 2) / SCORE_CELLS))
    const shown = all.length > room ? [...all.slice(0, 1), ...all.slice(1 - room)] : all
    const names = [...new Set(shown.flatMap(({ scores }) => [...scores.keys()]))]
    const total = (scores: Map<string, number>): number => [...scores.values()].reduce((sum, score) => sum + score, 0)
    const rows = [
      ["", ...shown.map(({ label }) => paint.dim(label))],
      ...names.map((name) => [
        oneLine(name, NAME_CELLS),
        ...shown.map(({ scores }, n) => cell(scores.get(name), shown[n - 1]?.scores.get(name))),
      ]),
      [paint.bold(`Total of ${names.length * 10}`), ...shown.map(({ scores }) => paint.bold(cell(total(scores))))],
    ]
    return ["", paint.bold(oneLine(id)), ...table(rows, 1).map((line) => `  ${line}`)]
  })
}

function cell(score: number | undefined, before = score): string {
  if (score === undefined || before === undefined) return "-"
  const text = String(Number(score.toFixed(1)))
  return score === before ? text : score > before ? paint.green(text) : paint.red(text)
}
