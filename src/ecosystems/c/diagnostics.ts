import { type DiagnosticTally, lineReader } from "../diagnostics.js"
import type { ReportReader } from "../tally.js"

/** Files of the other languages have readers of their own. */
const GCC =
  /^(?<file>(?:[A-Z]:)?[^\s:{][^:\n]{0,300}\.(?!(?:pyi?|java|rs|go):)[\w+]+):(?<line>\d+)(?::(?<column>\d+))?: (?<severity>(?:fatal )?error|warning): (?<rest>.*)/

/** The `file:line:column: error: message` of GCC and Clang, which many other tools print too. */
export function gccReader(tally: DiagnosticTally): ReportReader {
  return lineReader(
    /: (fatal error|error|warning): /,
    GCC,
    ({ rest = "", ...printed }: Record<string, string | undefined>) => {
      const [, message = rest, code] = /^(.*) \[([\w=+.,/-]+)\]$/.exec(rest) ?? []
      const stops = printed.severity === "fatal error" || /^unterminated | at end of input$/.test(rest)
      tally.add("the compiler", { ...printed, code, message }, stops ? "file" : undefined)
    },
  )
}
