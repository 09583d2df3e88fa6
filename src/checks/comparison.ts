// Holds the work's number to a target relative to the baseline's. The two are measured in turns, and compared by rank
// (the Mann-Whitney test), which assumes nothing of the noise and gives one wild sample no more weight than any other.
import { roundedApart } from "../core/figures.js"
import { asksForGain, describeTarget, type RelativeCheck } from "../plan/checks.js"
import { type MetricOutcome, measure, type Sample, tidy } from "./metric.js"

export type Samplers = Record<"baseline" | "work", () => Promise<Sample>>

type Samples = Record<keyof Samplers, number[]>

/** In standard errors. With five runs a side, only the most lopsided of the 252 possible orders gets this far. */
const CERTAIN = 2.6
/** Only samples from the same few turns are compared, or a machine that drifts would blur the difference. */
const BLOCK_TURNS = 5
export const MIN_TURNS = 3
/** Noise of two values could make this many runs a side look steady and apart in at most 1 of 256 tries. */
const STEADY_TURNS = 4
/** By now a loss as large as the noise would nearly always lean the wrong way. */
const NO_LOSS_TURNS = 8
const MAX_TURNS = 20

/** Takes turns until the samples decide. A gain that they cannot show is none, and so is a loss. */
export async function compareInTurns(check: RelativeCheck, samplers: Samplers): Promise<MetricOutcome> {
  const samples: Samples = { baseline: [], work: [] }
  let output = ""
  for (let turn = 0; ; turn++) {
    for (const side of orderOf(turn)) {
      const taken = await samplers[side]()
      if (!("value" in taken)) return side === "work" ? taken : unmeasuredBaseline(taken)
      samples[side].push(taken.value)
      if (side === "work") output = taken.output
    }
    if (turn + 1 < Math.max(check.runs, MIN_TURNS)) continue
    const met = isMet(check, samples)
    if (met !== undefined) return { ...described(check, samples, met), output }
  }
}

/** The Thue-Morse order, in which neither a drift nor a rhythm of the machine's favours one side. */
function orderOf(turn: number): (keyof Samplers)[] {
  return turn.toString(2).replaceAll("0", "").length % 2 === 0 ? ["work", "baseline"] : ["baseline", "work"]
}

/** Undefined while more turns could tell. */
function isMet(check: RelativeCheck, { baseline, work }: Samples): boolean | undefined {
  const turns = work.length
  const lead = leadOf(check, { baseline, work })
  const isSteady = turns >= STEADY_TURNS && new Set(baseline).size === 1 && new Set(work).size === 1
  if (isSteady || Math.abs(lead) >= CERTAIN) return lead >= 0
  const isLast = turns >= Math.max(MAX_TURNS, 2 * check.runs)
  if (asksForGain(check)) return isLast || lead < -1 ? false : undefined
  return isLast || (turns >= NO_LOSS_TURNS && lead >= -0.5) ? true : undefined
}

/** By how many standard errors the work's samples meet the target more often than they miss it. */
function leadOf(check: RelativeCheck, { baseline, work }: Samples): number {
  let [lead, variance] = [0, 0]
  for (let start = 0; start < work.length; start += BLOCK_TURNS) {
    const values = work.slice(start, start + BLOCK_TURNS)
    variance += (values.length ** 2 * (2 * values.length + 1)) / 12
    for (const before of baseline.slice(start, start + BLOCK_TURNS)) {
      const limit = limitOf(check, before)
      for (const value of values) {
        // Exactly 20% less meets `20% less`, unless that is 0 again. Under a bound on loss, a tie leans neither way.
        if (value !== limit) lead += isBetter(check, value, limit) ? 0.5 : -0.5
        else if (asksForGain(check)) lead += value === before ? -0.5 : 0.5
      }
    }
  }
  return lead / Math.sqrt(variance)
}

function limitOf({ target }: RelativeCheck, before: number): number {
  return target.percent === 0 ? before : tidy(before + (Math.abs(before) * target.percent) / 100)
}

function isBetter({ bound }: RelativeCheck, value: number, other: number): boolean {
  return bound === "at most" ? value < other : value > other
}

function described(check: RelativeCheck, samples: Samples, met: boolean): Omit<MetricOutcome, "output"> {
  const [work, baseline] = [measure(samples.work), measure(samples.baseline)]
  const percent = roundedApart(tidy(((work.value - baseline.value) / Math.abs(baseline.value)) * 100), 1, [
    check.target.percent,
  ])
  const change = percent && Number.isFinite(percent) && `${Math.abs(percent)}% ${percent < 0 ? "less" : "more"} than`
  const spread = Math.max(work.spread, baseline.spread)
  const mediansMeet = !isBetter(check, limitOf(check, baseline.value), work.value)
  const noise = spread > 0 ? `medians of ${samples.work.length} runs each, spread ${spread}; ` : ""
  const near = spread > 0 && mediansMeet !== met ? ", which is inside the noise" : ""
  return {
    status: met ? "passed" : "failed",
    summary: `${work.value}, ${change || "against"} the baseline's ${baseline.value} (${noise}target: ${describeTarget(check)}${near})`,
    metric: { ...work, baseline },
  }
}

function unmeasuredBaseline({ summary, output }: MetricOutcome): MetricOutcome {
  return { status: "unknown", summary: `the baseline's files give no number to compare with: ${summary}`, output }
}
