import type { DiagnosticTally } from "../diagnostics.js"
import type { ReportReader } from "../tally.js"

const PLACED = /^(?<vet>vet: )?(?<file>[^\s{][^:]{0,300}\.go):(?<line>\d+):(?<column>\d+): (?<message>.*)/

/** `go vet` and the compiler, whose form staticcheck and golangci-lint share. */
export function goDiagnosticsReader(tally: DiagnosticTally): ReportReader {
  return {
    firstLine: /\.go:\d+:\d+: /,
    read(line) {
      const { vet, ...printed } = PLACED.exec(line)?.groups ?? {}
      // Of a package that does not compile, vet prints the first error and nothing else.
      const hides = vet || /^syntax error: |\(typecheck\)$/.test(printed.message ?? "") ? "file" : undefined
      if (printed.message === "too many errors") tally.count({ error: 1 }, "`-gcflags=-e`")
      else if (printed.file) tally.add("Go", printed, hides)
      return false
    },
    end() {},
  }
}
