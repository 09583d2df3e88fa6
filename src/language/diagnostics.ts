import { LoopError } from "../errors.js"
import { brief, Mistake } from "../plan/syntax/phrase.js"
import type { FileLine } from "./lines.js"

const MAX_DIAGNOSTICS = 1000
const EXCERPT_CHARS = 160

export interface Diagnostic {
  file: string
  /** Counts from 1, as does `column`. */
  line: number
  column: number
  /** The line itself. */
  source: string
  problem: string
  suggestion: string
}

/** Every mistake in a .loop file and the files that it draws on. */
export class LanguageError extends LoopError {
  override readonly name: string = "LanguageError"

  constructor(readonly diagnostics: Diagnostic[]) {
    const count = diagnostics.length
    const next =
      count >= MAX_DIAGNOSTICS
        ? `Reading stopped after ${count} mistakes. Check that this is a .loop file.`
        : `Mend ${count === 1 ? "this mistake" : `these ${count} mistakes`} and try again.`
    super("bad-loop-file", diagnostics.map(formatDiagnostic).join("\n\n"), next)
    this.message = `${this.problem}\n\n${next}`
  }
}

/** Collects mistakes and warnings, so that one pass reports them all. A file that is run twice reports each once. */
export class Report {
  private readonly diagnostics = new Map<string, Diagnostic>()
  readonly warnings = new Set<string>()

  error(line: FileLine, problem: string, suggestion: string, at = line.start): void {
    const { file, number, source } = line
    const diagnostic = { file, line: number, column: at + 1, source, problem, suggestion }
    this.diagnostics.set(`${file}:${number}:${problem}`, diagnostic)
    if (this.diagnostics.size >= MAX_DIAGNOSTICS) this.throwIfAny()
  }

  /** `consequence` follows the quoted line, as in "changes nothing here." */
  warn(line: FileLine, consequence: string): void {
    this.warnings.add(`${line.file}:${line.number}: \`${brief(line.text.slice(line.start))}\` ${consequence}`)
  }

  /** Runs a reader over the text of `lines`, joined by line ends, and records the mistake that it throws. */
  attempt<T>(lines: FileLine[], read: () => T): T | undefined {
    try {
      return read()
    } catch (error) {
      if (!(error instanceof Mistake)) throw error
      let at = error.at
      for (const line of lines) {
        if (at <= line.text.length || line === lines.at(-1)) {
          this.error(line, error.problem, error.next, at)
          break
        }
        at -= line.text.length + 1
      }
      return undefined
    }
  }

  throwIfAny(): void {
    if (this.diagnostics.size === 0) return
    const all = [...this.diagnostics.values()]
    throw new LanguageError(all.sort((a, b) => a.file.localeCompare(b.file) || a.line - b.line || a.column - b.column))
  }
}

function formatDiagnostic({ file, line, column, source, problem, suggestion }: Diagnostic): string {
  const from = Math.max(0, column - EXCERPT_CHARS + 40)
  const cut = source.length > from + EXCERPT_CHARS
  const excerpt = `${from > 0 ? "…" : ""}${source.slice(from, from + EXCERPT_CHARS).trimEnd()}${cut ? "…" : ""}`
  const gutter = " ".repeat(String(line).length)
  const caret = `${" ".repeat(column - 1 - from + (from > 0 ? 1 : 0))}^`
  return [
    `${file}:${line}:${column}: ${problem}`,
    `  ${line} | ${excerpt}`,
    `  ${gutter} | ${caret}`,
    `  ${suggestion}`,
  ]
    .map((row) => row.replace(/\p{Cc}/gu, " "))
    .join("\n")
}
