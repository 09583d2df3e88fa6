// Reads the number that a command prints, and holds it to an absolute target.
import type { Measurement } from "../core/results.js"
import { describeTarget } from "../plan/checks.js"
import type { MetricCheck } from "../plan/plan.js"
import type { Execution } from "./execute.js"
import type { CheckOutcome } from "./outcome.js"

export type MetricOutcome = Omit<CheckOutcome, "ms">

/** What one run gave: its number, or why it has none. */
export type Sample = { value: number; output: string } | MetricOutcome

/** A run of letters and digits, with the punctuation that can stand inside a number or a word such as `utf-8`. */
const TOKEN = /\p{L}[\p{L}\d_]*(?:[-.][\p{L}\d_]+)*|[-−]?\.?\d(?:[.,_'’]?\d)*(?:e[-+]?\d+)?[\p{L}\d]*/giu
const NUMBER = /^([-−]?(?:[1-9]\d{0,2}(?:,\d{3})+|\d*)(?:\.\d+)?(?:e[-+]?\d+)?)\p{L}*$/iu
const ORDINAL = /^\d+(st|nd|rd|th)$/

/** How often a median that is nearer to its target than the noise is measured again, each time with twice the runs. */
const MAX_DOUBLINGS = 2

/** Measures one tree. A relative target needs two, so here it only gets its number. */
export async function measureAlone(check: MetricCheck, sample: () => Promise<Sample>): Promise<MetricOutcome> {
  const { bound, target, runs } = check
  const samples: number[] = []
  let output = ""
  for (let wanted = runs; ; wanted = wanted === 1 ? 2 : wanted === 2 ? 3 : 2 * wanted + 1) {
    while (samples.length < wanted) {
      const taken = await sample()
      const run = wanted > 1 ? `run ${samples.length + 1} of ${wanted}: ` : ""
      if (!("value" in taken)) return { ...taken, summary: run + taken.summary }
      samples.push(taken.value)
      output = taken.output
    }
    const metric = measure(samples)
    const noise = runs > 1 || metric.spread > 0 ? `median of ${wanted} runs, spread ${metric.spread}; ` : ""
    const summary = `${metric.value} (${noise}target: ${describeTarget(check)})`
    if (typeof target !== "number")
      return { status: "unknown", summary: `${summary}, not yet compared`, output, metric }
    const margin = tidy(bound === "at most" ? target - metric.value : metric.value - target)
    if (margin < 0) return { status: "failed", summary, output, metric }
    // One run says nothing of the noise, and two do only if they agree.
    const isClear = metric.spread === 0 ? wanted > 1 : wanted > 2 && margin >= metric.spread
    if (isClear || wanted >= Math.max(runs, 3) * 2 ** MAX_DOUBLINGS)
      return { status: "passed", summary, output, metric }
  }
}

export function sampleOf({ code, ending, output, lastLine }: Execution): Sample {
  if (code !== 0) return { status: "failed", summary: ending, output }
  const reading = readNumber(lastLine)
  return "why" in reading ? { status: "unknown", summary: reading.why, output } : { ...reading, output }
}

/** The one number in a line, or why there is not exactly one. Digits inside a word, as in `p95`, are no number. */
export function readNumber(line: string): { value: number } | { why: string } {
  if (!line) return { why: "it printed nothing" }
  const shown = `its last line, "${line.length > 120 ? `${line.slice(0, 120)}…` : line}",`
  // npm and pnpm echo a script this way, and a number in its arguments is no measurement.
  if (line.startsWith("> "))
    return { why: `${shown} is a bound or npm's echo of a script: print the number itself, or use \`npm run -s\`` }
  const tokens = (line.match(TOKEN) ?? []).filter((token) => !/^\p{L}/u.test(token) && !ORDINAL.test(token))
  const [token] = tokens
  if (token === undefined) return { why: `${shown} holds no number` }
  if (tokens.length > 1) return { why: `${shown} holds ${tokens.length} numbers, not one` }
  const value = Number(NUMBER.exec(token)?.[1]?.replaceAll(",", "").replace("−", "-"))
  if (Number.isFinite(value)) return { value }
  const reason = token.includes(",") ? "a comma may only separate thousands" : "it is not one plain number"
  return { why: `${shown} is ambiguous: ${reason} (print it as 1505 or 1.5)` }
}

export function measure(samples: number[]): Measurement {
  const sorted = samples.toSorted((a, b) => a - b)
  const at = (index: number) => sorted[index] ?? Number.NaN
  const [low, high] = [at((sorted.length - 1) >> 1), at(sorted.length >> 1)]
  const value = low === high ? low : tidy((low + high) / 2)
  return { value, spread: tidy(at(sorted.length - 1) - at(0)), samples }
}

/** Drops the noise of binary arithmetic, so that the median of 0.1 and 0.2 meets "at most 0.15". */
export function tidy(value: number): number {
  return Number(value.toPrecision(13))
}
