import type { DiagnosticTally, ToolDiagnostic } from "../diagnostics.js"
import type { ReportReader } from "../tally.js"

const JAVAC = /^(?<file>\S.{0,300}?\.java):(?<line>\d+): (?<severity>error|warning): (?<message>.*)/
const UNDER_MAVEN =
  /^\[(?<severity>ERROR|WARNING)\] (?<file>.{1,300}?\.java):\[(?<line>\d+)(?:,(?<column>\d+))?\] (?:error: )?(?<message>.*)/
/** With one of these, javac stops after parsing. */
const SYNTAX = /^(illegal (start|character)|reached end of file|unclosed |not a statement|'\w+' without )| expected$/

export function javacReader(tally: DiagnosticTally): ReportReader {
  let latest: ToolDiagnostic | undefined
  /** Maven's closing message prints the errors a second time. */
  const seen = new Set<string>()
  return {
    firstLine: /\.java:(\d+: (error|warning): |\[\d)/,
    read(line) {
      const printed = line.includes(".java:") ? (JAVAC.exec(line) ?? UNDER_MAVEN.exec(line))?.groups : undefined
      const [, shown, word, total] = /^only showing the first (\d+) (error|warning)s, of (\d+) total/.exec(line) ?? []
      if (printed) {
        const hides = SYNTAX.test(printed.message ?? "") ? "all" : undefined
        latest = seen.has(line) ? undefined : tally.add("javac", printed, hides)
        if (line.startsWith("[") && seen.size < 10_000) seen.add(structuredClone(line))
      } else if (word) tally.count({ [word]: Number(total) - Number(shown) }, "`-Xmaxerrs` and `-Xmaxwarns`")
      else if (latest && /^ {2}symbol: /.test(line)) {
        tally.extend(latest, line)
        latest = undefined
      }
      return false
    },
    end() {},
  }
}
