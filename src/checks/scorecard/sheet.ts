import Papa from "papaparse"
import { badScorecard, isHeading, isNumbering, type ScorecardRow, tableRows } from "./table.js"

const MAX_TITLE_ROWS = 10

/** The rows of a sheet saved as CSV or TSV. */
export function sheetRows(text: string, path: string): ScorecardRow[] {
  const rows = cellsOf(text, path)
  const header = headerIndex(rows)
  if (header >= 0) {
    const heading = rows[header] ?? []
    const body = rows.slice(header + 1).filter((cells) => cells.join() !== heading.join())
    return tableRows(heading, body, path)
  }
  // With no header, a lone cell above the rest may be a title or a row, and dropping a row would lower the bar.
  if (width(rows[0]) === 1 && rows.some((cells) => width(cells) > 1)) {
    const problem = `has no header row, so "${rows[0]?.join("").slice(0, 60)}" may be a title or a row`
    throw badScorecard(path, problem, 'Put a header such as "Criterion,How to measure" above the first row.')
  }
  return tableRows([], rows, path)
}

function cellsOf(text: string, path: string): string[][] {
  const [hint = "", declared] = /^"?sep=(.)"?\n/i.exec(text) ?? []
  const delimiter = declared ?? guessDelimiter(text)
  // Typed by hand, a quoted cell often follows a space.
  const tight = text.slice(hint.length).replaceAll(`${delimiter} "`, `${delimiter}"`)
  const { data, errors } = Papa.parse<string[]>(tight, { delimiter, newline: "\n" })
  if (errors[0]) {
    const problem = `has a quote that is not closed properly in row ${(errors[0].row ?? 0) + 1}`
    throw badScorecard(path, problem, 'Close it, and write a quote inside a quoted cell as "".')
  }
  return data.map((cells) => cells.map((cell) => cell.replaceAll("\u00a0", " ").trim())).filter(width)
}

/** From the header, if there is one, since a title above it would mislead the guess. */
function guessDelimiter(text: string): string {
  const lines = text.split("\n").filter((line) => /[\t;|,]/.test(line))
  const header = lines
    .slice(0, MAX_TITLE_ROWS)
    .map((line) => Papa.parse<string[]>(line))
    .find(({ data: [cells = []] }) => cells.filter((cell) => isHeading(cell.trim())).length > 1)
  // Papa picks what gives the most cells, and prose is full of commas. They count only if they are on the most lines.
  const linesWith = (pattern: RegExp) => lines.filter((line) => pattern.test(line.replace(/"[^"]*"/g, ""))).length
  const delimitersToGuess = ["\t", ";", "|", ...(linesWith(/,/) > linesWith(/[\t;|]/) ? [","] : [])]
  return (header ?? Papa.parse(lines.join("\n"), { delimitersToGuess })).meta.delimiter
}

/** Whatever stands above the header is a title. -1 for a sheet with no header. */
function headerIndex(rows: string[][]): number {
  const top = rows.slice(0, MAX_TITLE_ROWS)
  const plain = top.findIndex((cells) => cells.filter(isHeading).length > 1)
  if (plain >= 0) return plain
  const first = top.findIndex((cells) => width(cells) > 1)
  if (first < 0) return top.slice(0, 3).findIndex((cells) => cells.some(isHeading))
  const below = rows.slice(first + 1)
  const overNumbers = (cell: string, column: number) =>
    !isNumbering(cell) && below.length > 0 && below.every((cells) => isNumbering(cells[column] ?? ""))
  return rows[first]?.some((cell, column) => isHeading(cell) || overNumbers(cell, column)) ? first : -1
}

function width(cells: string[] = []): number {
  return cells.filter(Boolean).length
}
