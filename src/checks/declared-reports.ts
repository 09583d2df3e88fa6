// `results in`: the JUnit XML and SARIF files that a check writes.
import picomatch from "picomatch"
import { DiagnosticTally } from "../ecosystems/diagnostics.js"
import { addJUnit } from "../ecosystems/junit.js"
import { type ReportSearch, type RunScript, watchReportFiles } from "../ecosystems/report-files.js"
import { addSarif } from "../ecosystems/sarif.js"
import { type OutputSource, type TestReport, TestTally } from "../ecosystems/tally.js"
import { printable } from "../process/output.js"

export interface DeclaredReports {
  /** The globs that this run wrote a file for. */
  written: string[]
  /** For each of the others, a file that matches it and is older than the run. */
  stale: Record<string, string>
  /** What is wrong with a file that it wrote, as in "out/a.xml is not well-formed XML". */
  problem?: string
}

interface ReadReports {
  reports: DeclaredReports
  tests?: TestReport
  /** Present if there was a SARIF log, even one that lists nothing. */
  sarif?: DiagnosticTally
}

/** To be called before the command, and what it gives after it. */
export async function watchDeclaredReports(
  globs: string[],
  run: RunScript,
  clean: OutputSource["clean"],
): Promise<() => Promise<ReadReports>> {
  const watched = await watchReportFiles(run, globs.map(searchFor))
  return async () => {
    const source = { clean: (text: string) => clean(printable(text)) }
    const [tests, diagnostics] = [new TestTally(source), new DiagnosticTally(source)]
    const reports: DeclaredReports = { written: [], stale: {} }
    const files = await watched()
    if (!files) reports.problem = "the files of `results in` could not be looked for"
    const read = new Set<string>()
    let hasSarif = false
    for (const { path, search, changed, recent, text } of files ?? []) {
      const [glob = "", name] = [globs[search], source.clean(path).replace(/^\.\//, "")]
      if (!changed || !recent) reports.stale[glob] ??= name
      else if (!reports.written.includes(glob)) reports.written.push(glob)
      if (!changed || !recent || read.has(path)) continue
      read.add(path)
      const content = text?.trimStart()
      hasSarif ||= content?.startsWith("{") === true
      const problem = problemWith(content, tests, diagnostics)
      if (problem) reports.problem ??= `the report ${name} ${source.clean(problem)}`
    }
    diagnostics.warningsFail = true
    return { reports, tests: tests.report(), sarif: hasSarif ? diagnostics : undefined }
  }
}

function problemWith(text: string | undefined, tests: TestTally, diagnostics: DiagnosticTally): string | undefined {
  if (text === undefined) return "cannot be read, or is over 200 MB"
  if (text.startsWith("<")) return addJUnit(tests, text)
  if (text.startsWith("{")) return addSarif(diagnostics, text)
  return text ? "is neither JUnit XML nor SARIF" : "is empty"
}

function searchFor(glob: string): ReportSearch {
  const pattern = glob.replace(/^(\.\/)+/, "").replace(/\/$/, "/**/*.{xml,sarif}")
  const { base, glob: rest } = picomatch.scan(pattern, { unescape: true })
  const { source } = picomatch.makeRe(pattern, { dot: true })
  return {
    base: base || ".",
    depth: rest.includes("**") ? 100 : rest.split("/").length,
    matches: base ? source : source.replace("^", String.raw`^\./`),
    skips: String.raw`/(node_modules|\.git)$`,
  }
}
