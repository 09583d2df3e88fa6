import { type DiagnosticTally, lineReader, type ToolDiagnostic } from "../diagnostics.js"
import type { ReportReader } from "../tally.js"

const MYPY = /^(?<file>\S.{0,300}?\.pyi?)(?::(?<line>\d+)(?::(?<column>\d+))?(?::\d+:\d+)?)?: error: (?<rest>.*)/
const RUFF_RULE = String.raw`(?<code>[A-Z]+\d{3,4}|[a-z]+(?:-[a-z\d]+)+(?=:)|SyntaxError):? (?:\[\*\] )?(?<message>.*)`
const RUFF_HEADING = new RegExp(`^${RUFF_RULE}`)
/** Ruff's concise format, which is flake8's and Pylint's too. */
const CONCISE = new RegExp(
  String.raw`^(?<file>\S.{0,300}?\.(?:pyi?|ipynb:cell \d+)):(?<line>\d+):(?<column>\d+): ${RUFF_RULE}`,
)
const SYNTAX = /^(invalid-syntax|SyntaxError|E999|E0001)$/
const ARROW = /^ *--> (?<file>.+):(?<line>\d+):(?<column>\d+)$/

export function mypyReader(tally: DiagnosticTally): ReportReader {
  let latest: ToolDiagnostic | undefined
  return {
    firstLine: /\.pyi?(:\d+)*: error: /,
    read(line) {
      const { rest, ...printed } = (line.includes(": error: ") && MYPY.exec(line)?.groups) || {}
      if (rest) {
        const [, message = rest, code] = /^(.*) {2}\[([\w-]+)\]$/.exec(rest) ?? []
        latest = tally.add("mypy", { ...printed, code, message })
      } else if (latest && line.endsWith("(errors prevented further checking)")) latest.hides = "all"
      return false
    },
    end() {},
  }
}

/** Ruff's full format, whose place comes on the line after its rule. */
export function ruffReader(tally: DiagnosticTally): ReportReader {
  let previous = ""
  return {
    firstLine: new RegExp(RUFF_HEADING, "m"),
    read(line) {
      const place = ARROW.exec(line)?.groups
      const rule = place && RUFF_HEADING.exec(previous)?.groups
      if (rule) tally.add("Ruff", { ...rule, ...place }, SYNTAX.test(rule.code ?? "") ? "file" : undefined)
      previous = line
      return false
    },
    end() {},
  }
}

export function pythonLintReader(tally: DiagnosticTally): ReportReader {
  return lineReader(/(\.pyi?|:cell \d+):\d+:\d+: /, CONCISE, (printed) =>
    tally.add("the linter", printed, SYNTAX.test(printed.code ?? "") ? "file" : undefined),
  )
}
