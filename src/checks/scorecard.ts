import { readFileSync, statSync } from "node:fs"
import { extname } from "node:path"
import { LoopError, messageOf } from "../errors.js"
import { printable } from "../process/output.js"
import { parseMarkdown } from "./markdown-blocks.js"
import { markdownRows } from "./scorecard/markdown.js"
import { sheetRows } from "./scorecard/sheet.js"
import { badScorecard, type ScorecardRow } from "./scorecard/table.js"

const MAX_BYTES = 1_000_000
const MAX_ROWS = 200
const MAX_LINES = 10_000
const MAX_NAME_CHARS = 300

/** The rows of a Markdown table or list, or of a CSV or TSV file. Throws a LoopError that names the file. */
export function readScorecard(path: string): ScorecardRow[] {
  const text = printable(readText(path)).normalize()
  // Parsing that many lines of Markdown takes seconds, only to find too many rows.
  if (text.trimEnd().split("\n", MAX_LINES + 1).length > MAX_LINES && !isSheet(extname(path))) {
    throw badScorecard(path, `has over ${MAX_LINES} lines`, `Keep only the rows, of which the limit is ${MAX_ROWS}.`)
  }
  const rows = rowsOf(text, extname(path).toLowerCase(), path)
  if (rows.length === 0) {
    throw badScorecard(path, "has no rows", "Write a Markdown table or list, or CSV, with one row for each criterion.")
  }
  if (rows.length > MAX_ROWS) {
    throw badScorecard(path, `has ${rows.length} rows, and the limit is ${MAX_ROWS}`, "Split it into several files.")
  }
  const names = new Set<string>()
  for (const { name } of rows) {
    if (name.length > MAX_NAME_CHARS) {
      const problem = `has a row whose name is over ${MAX_NAME_CHARS} characters ("${name.slice(0, 40)}…")`
      throw badScorecard(path, problem, "Give it a short name, followed by how to measure it.")
    }
    if (names.has(name.toLowerCase())) {
      throw badScorecard(path, `has two rows named "${name}"`, "Rename or remove one: judges score rows by name.")
    }
    names.add(name.toLowerCase())
  }
  return rows
}

function rowsOf(text: string, extension: string, path: string): ScorecardRow[] {
  const rows = isSheet(extension) ? [] : markdownRows(text, path)
  if (rows.length > 0) return rows
  const fenced = fencedText(text, path)
  if (fenced !== undefined) return rowsOf(fenced, isSheet(extension) ? extension : "", path)
  return extension === ".md" || extension === ".markdown" ? [] : sheetRows(text, path)
}

function isSheet(extension: string): boolean {
  return /^\.[ct]sv$/i.test(extension)
}

/** What is in the code fence of a scorecard that was pasted from a chat. */
function fencedText(text: string, path: string): string | undefined {
  if (!/```|~~~/.test(text)) return undefined
  const fences = parseMarkdown(text, ["table"]).children.filter((block) => block.type === "code")
  // After an odd number of quotes, a fence is part of a quoted cell.
  const [fence, second] = fences
    .filter(({ lang }) => /^([ct]sv|md|markdown|te?xt|plain(text)?|)$/i.test(lang ?? ""))
    .filter(({ position }) => text.slice(0, position?.start.offset).split('"').length % 2 === 1)
  if (second) throw badScorecard(path, "has its rows in several code fences", "Put them in one, or in none.")
  return fence?.value
}

function readText(path: string): string {
  try {
    if (statSync(path).size <= MAX_BYTES) return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path))
  } catch (error) {
    if (error instanceof TypeError) {
      throw badScorecard(path, "is not UTF-8 text", 'Save it as UTF-8 (in a spreadsheet: "CSV UTF-8").')
    }
    const missing = (error as NodeJS.ErrnoException).code === "ENOENT"
    const problem = `The scorecard ${path} ${missing ? "does not exist" : `cannot be read (${messageOf(error)})`}.`
    throw new LoopError("scorecard-not-found", problem, "Write it, or correct the path.")
  }
  throw badScorecard(path, "is over the limit of 1 MB", "Keep only the rows and how to measure them.")
}
