// A check's diagnostics by file, as they are kept for people to read.
import type { ToolDiagnostic } from "../ecosystems/diagnostics.js"

export interface DiagnosticFile {
  /** Empty for the diagnostics that name no file. */
  file: string
  errors: number
  warnings: number
  /** The first of them, errors before warnings. */
  listed: Pick<ToolDiagnostic, "severity" | "code" | "message" | "line" | "column">[]
}

const MAX_FILES = 2000
const MAX_LISTED = 3000
const MESSAGE_CHARS = 400

/** The files with the most errors come first. They share the room, so that each has some of its diagnostics listed. */
export function diagnosticFiles(diagnostics: ToolDiagnostic[]): DiagnosticFile[] {
  const byFile = new Map<string, DiagnosticFile>()
  for (const { scope, file: path, severity, code, message, line, column } of diagnostics) {
    const file = [scope, path].filter(Boolean).join(": ")
    const entry = byFile.get(file) ?? { file, errors: 0, warnings: 0, listed: [] }
    entry[`${severity}s`]++
    const short = message.length > MESSAGE_CHARS ? `${message.slice(0, MESSAGE_CHARS)}…` : message
    entry.listed.push({ severity, code, message: short, line, column })
    byFile.set(file, entry)
  }
  const files = [...byFile.values()].sort((a, b) => b.errors - a.errors || b.warnings - a.warnings).slice(0, MAX_FILES)
  const share = diagnostics.length > MAX_LISTED ? Math.floor(MAX_LISTED / files.length) : MAX_LISTED
  return files.map(({ listed, ...file }) => ({
    ...file,
    listed: listed.sort((a, b) => a.severity.localeCompare(b.severity)).slice(0, share),
  }))
}
