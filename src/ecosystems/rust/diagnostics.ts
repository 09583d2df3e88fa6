import type { DiagnosticTally, ToolDiagnostic } from "../diagnostics.js"
import type { ReportReader } from "../tally.js"

const PLACE = String.raw`(?<file>\S.{0,300}?\.rs):(?<line>\d+):(?<column>\d+)`
/** Under --message-format short it starts with its place. */
const HEADING = new RegExp(String.raw`^(?:${PLACE}: )?(?<severity>error|warning)(?:\[(?<code>E\d+)\])?: (?<message>.*)`)
const ARROW = new RegExp(`^ *--> ${PLACE}$`)
const SYNTAX = /^(expected |unexpected |unterminated |unknown start of token|mismatched closing)|unclosed delimiter/

/** rustc and Clippy. A heading with no place, such as "could not compile", only sums up. */
export function rustcReader(tally: DiagnosticTally): ReportReader {
  let heading: Record<string, string | undefined> | undefined
  let latest: ToolDiagnostic | undefined
  return {
    firstLine: /^(error|warning)(\[E\d+\])?: |\.rs:\d+:\d+: (error|warning)/m,
    read(line) {
      const place = heading && ARROW.exec(line)?.groups
      const next = HEADING.exec(line)?.groups
      const printed = place ? { ...heading, ...place } : next?.file ? next : undefined
      if (printed) {
        const { code, message = "" } = printed
        // Lints, which have no such code, run only on a crate that compiles.
        const hides = code || /^cannot find /.test(message) ? "lints" : SYNTAX.test(message) ? "all" : undefined
        latest = tally.add("rustc", printed, hides)
      } else if (next) latest = undefined
      // The label under the code says what "mismatched types" does not.
      const label = latest?.code && /^ *\|[ |_-]*\^+ (.+)/.exec(line)?.[1]
      if (latest && label) tally.extend(latest, label)
      heading = next
      return false
    },
    end() {},
  }
}
