import type { DiagnosticTally, ToolDiagnostic } from "../../diagnostics.js"
import type { ReportReader } from "../../tally.js"

/** Plain, and under --pretty. An error in the options has no file. */
const TSC =
  /^(?:(?<file>\S.{0,300}?)[(:](?<line>\d+)[,:](?<column>\d+)(?:\):| -) )?(?<severity>error) (?<code>TS\d+): (?<message>.*)/
/** What TypeScript's scanner and parser report. While there is one of these, tsc checks no types at all. */
const TSC_SYNTAX =
  /^TS(100[2357]|101[0-2]|1034|106[89]|1084|1109|1110|112[14-9]|113[0-24-9]|114[02456]|116[01]|117[7-9]|118[015]|119[89]|1209|1260|135[12379]|138[125-9]|1390|143[4-9]|144[0-3]|147[27]|148[7-9]|1490|2657|2754|2809|2819|618[89]|1700[2678]|1701[45]|17021|1802[69]|18030)$/
const ESLINT = /^ +(?<line>\d+):(?<column>\d+) +(?<severity>error|warning) +(?<rest>.*)/
const BIOME = /^(?:(?<file>\S.{0,300}?)(?::(?<line>\d+):(?<column>\d+))? )?(?<code>[a-z][\w/-]*) +(?:[A-Z]+ +)*━{3,}$/

export function tscReader(tally: DiagnosticTally): ReportReader {
  let latest: ToolDiagnostic | undefined
  return {
    firstLine: /error TS\d+: /,
    read(line) {
      const printed = line.includes("error TS") ? TSC.exec(line)?.groups : undefined
      if (printed) {
        const inSettings = !printed.file || /config[\w.-]*\.json$/.test(printed.file)
        latest = tally.add("tsc", printed, inSettings || TSC_SYNTAX.test(printed.code ?? "") ? "all" : undefined)
      } else if (latest && /^ {2,}[A-Z'"]/.test(line)) tally.extend(latest, line)
      else latest = undefined
      return false
    },
    end() {},
  }
}

/** ESLint's default format, which names a file once, above its problems. */
export function eslintReader(tally: DiagnosticTally): ReportReader {
  let file: string | undefined
  return {
    // The file's name may have come in an earlier block than its first problem.
    firstLine: /^(?:[A-Z]:)?[\\/].*\.\w+$|^\S+\.\w+\n +\d+:\d+ +(?:error|warning) |^ESLint found /m,
    read(line) {
      tally.warningsFail ||= line.startsWith("ESLint found too many warnings")
      const { rest = "", ...printed } = ESLINT.exec(line)?.groups ?? {}
      const [, message = rest, code] = /^(.*\S) {2,}([\w@/-]+)$/.exec(rest) ?? []
      if (rest && file)
        tally.add("ESLint", { ...printed, file, code, message }, rest.startsWith("Parsing error") ? "file" : undefined)
      else if (/^(?:(?:[A-Z]:)?[\\/].*|\S+)\.\w+$/.test(line)) file = line
      return false
    },
    end() {},
  }
}

/** Biome prints 20 diagnostics unless it is asked for more, so its totals do the counting. */
export function biomeReader(tally: DiagnosticTally): ReportReader {
  const unlisted = { error: 0, warning: 0 }
  let heading: Record<string, string | undefined> | undefined
  let inTotals = false
  return {
    firstLine: /━{3}$|^Checked \d+ files? in /m,
    read(line) {
      tally.warningsFail ||= /^ {2}[×✖] Some warnings were emitted/.test(line)
      const [, mark, message] = (heading && /^ {2}([×✖!⚠]) (.*)/.exec(line)) || []
      if (heading?.file && mark) {
        const severity = "×✖".includes(mark) ? "error" : "warning"
        tally.add("Biome", { ...heading, severity, message }, heading.code === "parse" ? "file" : undefined)
        unlisted[severity]--
      }
      heading = line.endsWith("━") ? BIOME.exec(line)?.groups : undefined
      const [, count, word] = (inTotals && /^Found (\d+) (error|warning)s?\.$/.exec(line)) || []
      if (word) unlisted[word as "error" | "warning"] += Number(count)
      else inTotals = /^Checked \d+ files? in /.test(line)
      return false
    },
    end: () => tally.count(unlisted, "`--max-diagnostics=none`"),
  }
}
