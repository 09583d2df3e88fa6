// What one run of a command showed, and how that is put in words.
import type { DiagnosticCounts } from "../core/results.js"
import { type DiagnosticReport, failureOf } from "../ecosystems/diagnostics.js"
import { type CheckFailure, MAX_EXPLAINED, type TestReport } from "../ecosystems/tally.js"
import { plural } from "../plan/wording.js"
import type { DeclaredReports } from "./declared-reports.js"

/** Plain JSON, with no secret in it. */
export interface Observed {
  /** Null unless it came to its own end. */
  code: number | null
  /** "exit 1", "timed out after 10m". */
  ending: string
  tests?: TestReport
  diagnostics?: DiagnosticReport
  /** It stopped at the first part that failed. This says so, and what would make it go on. */
  unchecked?: string
  /** Present under `results in`. */
  reports?: DeclaredReports
}

/** "exit 1, 2 of 14 tests failed", "exit 2, 82 errors in 14 files". */
export function describeRun({ ending, tests, diagnostics, reports }: Observed): string {
  const parts = [ending, tests && describeTests(tests), diagnostics && describeDiagnostics(diagnostics.counts)]
  return parts.filter(Boolean).join(", ") + (reports?.problem ? `; ${reports.problem}` : "")
}

/** Warnings are listed only where nothing worse is. */
export function failuresOf({ tests, diagnostics }: Observed): CheckFailure[] {
  const { listed = [], counts } = diagnostics ?? {}
  const worst = listed.filter(({ severity }) => severity === "error" || (!counts?.errors && counts?.warningsFail))
  return [...(tests?.failures ?? []), ...worst.map(failureOf)].slice(0, MAX_EXPLAINED)
}

function describeTests({ counts, complete }: TestReport): string {
  const ran = counts.passed + counts.failed
  const tests = plural(ran, "test")
  const result =
    counts.failed > 0 ? `${counts.failed} of ${tests} failed` : ran > 0 ? `${tests} passed` : "no tests ran"
  const notRun = (["skipped", "deselected"] as const).flatMap((word) => (counts[word] ? `${counts[word]} ${word}` : []))
  return [result, ...notRun, ...(complete ? [] : ["the report ends early"])].join(", ")
}

function describeDiagnostics({ errors, warnings, files, masked }: DiagnosticCounts): string {
  const worst = errors > 0 ? plural(errors, "error") : plural(warnings, "warning")
  return [
    `${worst}${files > 0 ? ` in ${plural(files, "file")}` : ""}`,
    ...(errors > 0 && warnings > 0 ? [plural(warnings, "warning")] : []),
    ...(masked && masked > 1 ? ["others may be hidden"] : []),
  ].join(", ")
}
