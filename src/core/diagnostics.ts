// A compiler's or linter's errors, as a number that a loop is trying to bring to zero.
import { barOf } from "./bar.js"
import type { CheckResult } from "./events.js"
import type { Reading, Running } from "./state.js"

/** Behind any other command, a failure with no diagnostic may be that of a later step, which is no setback. */
const ONE_TOOL = /^(\S+ ){0,2}(\S*\/)?(tsc|tsgo|vue-tsc|eslint|biome|mypy|ruff|vet|clippy|gcc|javac)(?!\S)[^&;|]*$/

/**
 * Each tool has a number of its own, and so has each part at which a build stops: once `tsc && eslint .` gets past
 * tsc, ESLint's hundred errors are no setback from tsc's last one.
 */
export function diagnosticReadings(state: Running, results: CheckResult[] = []): Reading[] {
  return counted(state, results).flatMap(({ result }) => readingsFor(state, result))
}

/** The checks whose diagnostics used to be counted and now cannot be, as when a syntax error hides the rest. */
export function uncountedIn(state: Running, results: CheckResult[] = []): CheckResult[] {
  return counted(state, results).flatMap(({ result, command }) => {
    const isLost = bestsOf(state, result.id).length > 0 && readingsFor(state, result).length === 0
    return isLost && (result.diagnostics?.errors || (!result.diagnostics && ONE_TOOL.test(command))) ? result : []
  })
}

/** Under `has no new failures` the old errors may stay, so their number says nothing. */
function counted(state: Running, results: CheckResult[]): { result: CheckResult; command: string }[] {
  return barOf(state.run.plan).machine.flatMap(({ id, check }) => {
    const result = results.find((each) => each.id === id)
    return result && check.kind === "command" && check.expect !== "no new failures"
      ? { result, command: check.command }
      : []
  })
}

function readingsFor(state: Running, { id, status, diagnostics, tests }: CheckResult): Reading[] {
  const bests = bestsOf(state, id)
  const reading = (label: string, value: number): Reading => ({
    ...{ label, value, check: id },
    ...{ kind: "diagnostics", better: "lower", noise: 0 },
  })
  const zeros = bests.map(({ label }) => reading(label, 0))
  const { errors = 0, warnings = 0, warningsFail, from, masked = 0 } = diagnostics ?? {}
  if (status === "passed") return zeros
  if (errors === 0 && !warningsFail) return tests && tests.passed + tests.failed > 0 ? zeros : []
  const label = `${id} (${errors > 0 ? "errors" : "warnings"} from ${from})`
  if (errors === 0) return [reading(label, warnings), ...zeros.filter((zero) => zero.label !== label)]
  const own = bests.filter((best) => best.label === label)
  const hidesMore = (own.length > 0 || masked < 2 ? own : bests).some((best) => masked > (best.masked ?? 0))
  return hidesMore ? [] : [{ ...reading(label, errors), ...(masked > 0 && { masked }) }]
}

function bestsOf({ progress }: Running, id: string): Reading[] {
  return Object.values(progress.numbers).flatMap(({ best }) => (best.check === id ? best : []))
}
