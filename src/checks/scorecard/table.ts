import { LoopError } from "../../errors.js"

export interface ScorecardRow {
  name: string
  /** How to measure it; may be empty. */
  how: string
}

/** The most telling first: a sheet may have both a "Category" and a "Criterion". */
const NAME_HEADINGS = [
  /^(criteri(on|a)|row)( name)?$|^name$/i,
  /^(item|check|aspect|dimension|metric|requirement|question|quality|attribute|feature|title)$/i,
]
const NUMBER_HEADING = /^(#|no\.?|nr\.?|number|id|index)$/i
/** Scores from an earlier review would only anchor the judges. */
const SCORE_HEADING = /^((current|last|previous|baseline) )?(score|rating)s?\b.{0,12}$/i
const OTHER_HEADING =
  /^(how( to .*| it is .*| measured)?|what .*|description|details?|definition|measure(ment)?|notes?|comments?|guidance|weight|target|category|area|section|group)$/i
/** Over a column of numbers that is no numbering. */
const FIGURE_HEADING = /^(weight|target)$/i
const NUMBERING = /^#?\d+(\.\d+)*[.)]?$/

export function badScorecard(path: string, problem: string, next: string): LoopError {
  return new LoopError("bad-scorecard", `The scorecard ${path} ${problem}.`, next)
}

export function isHeading(cell: string): boolean {
  return [...NAME_HEADINGS, NUMBER_HEADING, SCORE_HEADING, OTHER_HEADING].some((heading) => heading.test(cell))
}

export function isNumbering(cell: string): boolean {
  return NUMBERING.test(cell)
}

/** Picks the column that names the rows; the other columns say how to measure. `header` may be empty. */
export function tableRows(header: string[], body: string[][], path: string): ScorecardRow[] {
  const used = new Set(body.flatMap((cells) => cells.flatMap((cell, column) => (cell ? [column] : []))))
  const filled = [...used].sort((a, b) => a - b).filter((column) => !SCORE_HEADING.test(header[column] ?? ""))
  const first = filled[0] ?? 0
  const numbered =
    NUMBER_HEADING.test(header[first] ?? "") ||
    (!FIGURE_HEADING.test(header[first] ?? "") && body.every((cells) => !cells[first] || isNumbering(cells[first])))
  const columns = numbered && filled.length > 1 ? filled.slice(1) : filled
  const nameColumn =
    NAME_HEADINGS.flatMap((heading) => columns.filter((column) => heading.test(header[column] ?? "")))[0] ??
    columns.find((column) => !FIGURE_HEADING.test(header[column] ?? "")) ??
    0
  const howColumns = new Set(columns.filter((column) => column !== nameColumn))
  return body.flatMap((cells) => {
    const name = (cells[nameColumn] ?? "").replace(/\s+/g, " ")
    const parts = cells.flatMap((cell, column) => (cell && howColumns.has(column) ? [{ cell, column }] : []))
    if (/^(total|average|sum|)$/i.test(name) && parts.every(({ cell }) => /^[\d.,%]+$/.test(cell))) return []
    const how = parts
      .map(({ cell, column }) => (howColumns.size > 1 && header[column] ? `${header[column]}: ${cell}` : cell))
      .join("; ")
    if (!name) throw badScorecard(path, `has a row with no name ("${how.slice(0, 60)}")`, "Name it, or remove it.")
    return [{ name, how }]
  })
}
