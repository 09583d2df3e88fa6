// What the readers of compilers' and linters' output have in common.
import type { DiagnosticCounts } from "../core/results.js"
import { baseName } from "../workspace/names.js"
import { MAX_MESSAGE_CHARS } from "./excerpt.js"
import type { CheckFailure, OutputSource, ReportReader } from "./tally.js"

const MAX_LISTED = 50_000

export interface ToolDiagnostic {
  /** For people: "tsc", "the compiler". */
  tool: string
  severity: "error" | "warning"
  /** Its code or rule. */
  code?: string
  message: string
  file?: string
  line?: number
  column?: number
  /** The package, where a task runner says. */
  scope?: string
  /** What the tool does not look for while this is there: anything, anything in this file, or what only a lint finds. */
  hides?: "all" | "file" | "lints"
}

export interface DiagnosticReport {
  counts: DiagnosticCounts
  listed: ToolDiagnostic[]
  /** Present if some were only counted: what would list them all. */
  toListAll?: string
}

/** As a pattern's named groups give it. */
type Printed = Partial<Record<"severity" | "code" | "message" | "file" | "line" | "column", string>>

/** The diagnostics of all the tools that one command starts. */
export class DiagnosticTally {
  /** The command fails on warnings alone. */
  warningsFail = false
  private readonly listed: ToolDiagnostic[] = []
  private readonly unlisted = { error: 0, warning: 0 }
  private toListAll?: string

  constructor(private readonly source: OutputSource) {}

  /** Gives it back, for the reader to add what later lines say. */
  add(tool: string, printed: Printed, hides?: ToolDiagnostic["hides"]): ToolDiagnostic {
    const { severity = "error", code, message = "", file, line, column } = printed
    const { clean, scope, folder } = this.source
    const path = file && clean(file).replaceAll("\\", "/")
    const isError = /error/i.test(severity)
    const diagnostic: ToolDiagnostic = structuredClone({
      tool,
      severity: isError ? "error" : "warning",
      message: clean(message).trim().slice(0, MAX_MESSAGE_CHARS),
      ...(code && { code: clean(code) }),
      ...(path && { file: folder && path === file && !/^\.?\//.test(path) ? `${folder}/${path}` : withoutDot(path) }),
      ...(line && { line: Number(line) }),
      ...(column && { column: Number(column) }),
      ...(scope && { scope }),
      ...(isError && hides && { hides }),
    })
    if (this.listed.length < MAX_LISTED) this.listed.push(diagnostic)
    else this.count({ [diagnostic.severity]: 1 }, "a command that checks fewer files")
    return diagnostic
  }

  extend(diagnostic: ToolDiagnostic, line: string): void {
    diagnostic.message = `${diagnostic.message}\n${this.source.clean(line)}`.trim().slice(0, MAX_MESSAGE_CHARS)
  }

  /** Adds those of `others` that are not here already, as the ones of a tool that both prints and saves them are. */
  include(others: ToolDiagnostic[]): void {
    const placeOf = ({ file = "", line }: ToolDiagnostic): string => `${baseName(file)}:${line}`
    const known = new Set(this.listed.map(placeOf))
    for (const each of others) if (!known.has(placeOf(each))) this.listed.push(each)
  }

  /** For those that a tool has counted and not printed. */
  count({ error = 0, warning = 0 }, toListAll: string): void {
    this.unlisted.error += Math.max(0, error)
    this.unlisted.warning += Math.max(0, warning)
    if (error > 0 || warning > 0) this.toListAll = toListAll
  }

  /** @param kept Which severities count. */
  report(kept: ToolDiagnostic["severity"][] = ["error", "warning"]): DiagnosticReport | undefined {
    const listed = this.listed.filter(({ severity }) => kept.includes(severity))
    const total = (severity: ToolDiagnostic["severity"]): number =>
      kept.includes(severity) ? listed.filter((each) => each.severity === severity).length + this.unlisted[severity] : 0
    const [errors, warnings] = [total("error"), total("warning")]
    if (errors + warnings === 0) return undefined
    const worst = listed.filter(({ severity }) => errors === 0 || severity === "error")
    const filesOf = (some: ToolDiagnostic[]): number => new Set(some.map(({ scope, file }) => `${scope} ${file}`)).size
    const unparsed = filesOf(worst.filter(({ hides }) => hides === "all" || hides === "file"))
    const masked = unparsed > 0 ? 1 + unparsed : worst.some(({ hides }) => hides) ? 1 : 0
    const isWhole = listed.length === errors + warnings
    return {
      counts: {
        errors,
        warnings,
        files: isWhole ? filesOf(worst.filter(({ file }) => file)) : 0,
        from: [...new Set((worst.length > 0 ? worst : listed).map(({ tool }) => tool))].sort().join(" and "),
        ...(masked > 0 && { masked }),
        ...(errors === 0 && this.warningsFail && { warningsFail: true }),
      },
      listed,
      ...(!isWhole && { toListAll: this.toListAll }),
    }
  }
}

/** A reader for a tool that says all of a diagnostic on one line, which `pattern` takes apart in named groups. */
export function lineReader(firstLine: RegExp, pattern: RegExp, add: (printed: Printed) => void): ReportReader {
  return {
    firstLine,
    read(line) {
      const printed = firstLine.test(line) && pattern.exec(line)?.groups
      if (printed) add(printed)
      return false
    },
    end() {},
  }
}

export function failureOf({ severity, code, message, file, line, column }: ToolDiagnostic): CheckFailure {
  const place = file && [file, line, column].filter(Boolean).join(":")
  return { name: code ? `${severity} ${code}` : severity, message, ...(place && { place }) }
}

function withoutDot(path: string): string {
  return path.replace(/^\.\//, "")
}
