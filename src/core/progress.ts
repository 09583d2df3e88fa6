import { checkBallots, goalBallot, tally, votesIn } from "./ballots.js"
import { barOf } from "./bar.js"
import { diagnosticReadings, uncountedIn } from "./diagnostics.js"
import type { CheckResult, SeatResult } from "./events.js"
import { roundedApart } from "./figures.js"
import type { Attempt, Judged, Progress, Reading, Running, ScoredTree, TreeEvidence } from "./state.js"

/** How many trees and test names are remembered. */
const MEMORY = 2000

/**
 * A round is flat when it ends on a tree seen before with the same check results, or when the loop has numbers and
 * none beat its best and no check or test newly passed. What anybody wrote never counts.
 */
export function isFlat(state: Running, attempt: Attempt): boolean {
  const { progress } = state
  const readings = readingsOf(state, attempt)
  const better = readings.filter((reading) => {
    const best = progress.numbers[reading.label]?.best
    // The first errors of a check that was green are no step forward.
    return beats(reading, best) && (best !== undefined || !progress.passed.includes(reading.check ?? ""))
  })
  if (progress.seen.includes(fingerprint(attempt)) && !better.some(({ kind }) => kind === "metric")) return true

  const hasMetric = state.run.plan.checks.some(({ kind }) => kind === "metric")
  // Once the errors are gone their count has nothing more to say, and the loop goes on as one with no numbers.
  const hasErrors = readings.some(({ value }) => value > 0) || uncountedIn(state, attempt.results).length > 0
  const numbers = [...readings, ...Object.values(progress.numbers).map(({ last }) => last)]
  if (!hasMetric && !hasErrors && numbers.every(({ kind }) => kind === "diagnostics")) return false
  const newCheck = passedIn(state, attempt).some((id) => !progress.passed.includes(id))
  const newTest = (attempt.results ?? []).some((result) => newlyPassesTest(result, progress))
  return better.length === 0 && !newCheck && !newTest
}

/** Progress with this attempt's results taken in. `flat` is left as it was. */
export function advance(state: Running, attempt: Attempt | Judged): Progress {
  const { progress } = state
  const readings = readingsOf(state, attempt)
  const passed = passedIn(state, attempt)
  const numbers = { ...progress.numbers }
  for (const last of readings) {
    const known = numbers[last.label]
    numbers[last.label] = {
      first: known?.first ?? last,
      best: known && !beats(last, known.best) ? known.best : last,
      last,
    }
  }
  // A judge who was asked on the way, and is not needed for the verdict, has left an estimate that is no longer true.
  for (const [label, { last }] of "verdict" in attempt && attempt.verdict.ok ? Object.entries(numbers) : [])
    if (last.kind === "progress" && !readings.includes(last)) delete numbers[label]
  const tests = { ...progress.tests }
  for (const result of attempt.results ?? []) if (result.tests) tests[result.id] = testsAfter(result, progress)
  return {
    flat: progress.flat,
    seen: union(progress.seen, [fingerprint(attempt)]),
    passed: union(progress.passed, passed),
    numbers,
    tests,
    kept: { tree: attempt.tree, passed, readings: bestOf(progress.kept?.readings ?? [], readings) },
    best: bestTree(state, attempt, {
      tree: attempt.tree,
      passed,
      readings: readings.filter(({ kind }) => kind !== "row"),
    }),
  }
}

/** More checks passing is better, then no number worse, then no fewer tests passing. Of two alike the later holds more work. */
function bestTree(state: Running, attempt: Attempt | Judged, scored: ScoredTree): Progress["best"] {
  const { best } = state.progress
  const tests = ({ results = [] }: TreeEvidence): number =>
    results.reduce((sum, result) => sum + (result.tests?.passed ?? 0), 0)
  // Hooks do not run at the baseline, and judges are not asked about every tree.
  const checks = ({ passed }: ScoredTree): number =>
    barOf(state.run.plan).machine.filter(({ id, hook }) => !hook && passed.includes(id)).length
  if (best && best.tree !== attempt.tree) {
    const gained = checks(scored) - checks(best)
    if (gained < 0 || (gained === 0 && (worseNumber(state, attempt, best) || tests(attempt) < tests(best)))) return best
  }
  const { round, results, votes } = attempt
  const said = "verdict" in attempt && { reason: attempt.verdict.reason, missing: attempt.missing }
  return { ...scored, round, results, votes, ...said }
}

/** Under `keep the best`: what this attempt lost against the tree that is being kept, if anything. */
export function setback(state: Running, attempt: Attempt): string | undefined {
  const { kept } = state.progress
  if (!state.run.plan.keepBest || !kept || kept.tree === attempt.tree) return undefined
  const broken = attempt.results?.find(({ id, status }) => status !== "passed" && kept.passed.includes(id))
  if (broken) return `it broke ${broken.unseen ? "a hidden check" : `the check \`${broken.id}\``}`
  return worseNumber(state, attempt, kept)
}

function worseNumber(state: Running, attempt: Attempt, kept: ScoredTree): string | undefined {
  const readings = readingsOf(state, attempt)
  const uncounted = uncountedIn(state, attempt.results)
  for (const before of kept.readings) {
    const now = readings.find(({ label }) => label === before.label)
    const hiding = uncounted.find(({ id }) => id === before.check)
    const isUnseen = attempt.results?.some(({ id, unseen }) => unseen && id === before.check)
    if (isUnseen && (hiding || (now && beats(before, now)))) return "a hidden check got worse"
    if (hiding) return `${before.label} could no longer be counted: ${hiding.summary}`
    if (now && beats(before, now)) return `${before.label} went from ${before.value} to ${now.value}`
    const lost = !now && attempt.results?.some(({ id }) => id === before.label)
    if (lost) return `${before.label} could no longer be measured`
  }
  return undefined
}

/** The numbers that an attempt produced. */
export function readingsOf(state: Running, attempt: Pick<Attempt, "results" | "votes">): Reading[] {
  const metrics = barOf(state.run.plan).machine.flatMap(({ id, check }): Reading[] => {
    const metric = attempt.results?.find((result) => result.id === id)?.metric
    if (check.kind !== "metric" || !metric) return []
    const better = check.bound === "at most" ? "lower" : "higher"
    // A machine that has become faster or slower is no progress and no setback, so the number is scaled to the first day's.
    const first = state.opening?.results.find((result) => result.id === id)?.metric?.baseline?.value ?? 0
    const now = metric.baseline?.value ?? 0
    const scaled = (value: number): number =>
      first > 0 && now > 0 && first !== now ? Number(((value * first) / now).toPrecision(4)) : value
    const noise = Math.max(metric.spread, metric.baseline?.spread ?? 0)
    return [{ label: id, kind: "metric", value: scaled(metric.value), noise: scaled(noise), better }]
  })
  const judged = [goalBallot(state), ...checkBallots(state)].flatMap(({ id }) =>
    judgedReadings(id, attempt.votes[id], state.progress),
  )
  return [...metrics, ...diagnosticReadings(state, attempt.results), ...judged]
}

/** Each row's mean score over the judges that voted. */
export function rowScores(casts: (SeatResult | null)[] | undefined): [row: string, score: number][] {
  const cards = votesIn(casts).flatMap(({ scores }) => (scores ? [scores] : []))
  return Object.keys(cards[0] ?? {}).map((row) => [row, mean(cards.map((card) => card[row] ?? 0))])
}

function judgedReadings(id: string, casts: (SeatResult | null)[] | undefined, { numbers }: Progress): Reading[] {
  const reading = (label: string, kind: Reading["kind"], value: number, max: number): Reading => ({
    label,
    kind,
    value,
    max,
    better: "higher",
    noise: 0,
  })
  const votes = votesIn(casts)
  const rows = rowScores(casts)
  if (rows.length > 0) {
    const total = rounded(rows.reduce((sum, [, score]) => sum + score, 0))
    const each = rows.map(([row, score]) => reading(`${id}: ${row}`, "row", score, 10))
    return [reading(id, "score", total, rows.length * 10), ...each]
  }
  const scores = votes.flatMap(({ score }) => score ?? [])
  // An approval says nothing of how far the work has come unless an objection, now or before, gives the scale.
  const label = `progress on ${id}`
  const told = label in numbers || votes.some(({ ok, progress }) => !ok && progress !== undefined)
  const estimates = votes.flatMap(({ ok, progress }) => progress ?? (ok ? 100 : []))
  return [
    ...(scores.length > 0 ? [reading(id, "score", mean(scores), 10)] : []),
    ...(told && estimates.length > 0 ? [reading(label, "progress", mean(estimates), 100)] : []),
  ]
}

function beats(reading: Reading, other: Reading | undefined): boolean {
  if (!other) return true
  if (reading.masked !== other.masked) return (reading.masked ?? 0) < (other.masked ?? 0)
  const gain = reading.better === "higher" ? reading.value - other.value : other.value - reading.value
  return gain > Math.max(reading.noise, other.noise)
}

/** Keeps the best of each, so that small losses inside the noise cannot add up unseen. */
function bestOf(kept: Reading[], readings: Reading[]): Reading[] {
  const best = new Map(kept.map((reading) => [reading.label, reading]))
  for (const reading of readings) {
    const guarded = reading.kind !== "row" && reading.kind !== "progress"
    if (guarded && beats(reading, best.get(reading.label))) best.set(reading.label, reading)
  }
  return [...best.values()]
}

function passedIn(state: Running, attempt: Attempt): string[] {
  const checks = (attempt.results ?? []).filter(({ status }) => status === "passed")
  const ballots = [goalBallot(state), ...checkBallots(state)].filter(
    (ballot) => tally(ballot, attempt.votes[ballot.id]) === "ok",
  )
  return [...checks, ...ballots].map(({ id }) => id)
}

function newlyPassesTest(result: CheckResult, progress: Progress): boolean {
  return (result.tests?.passed ?? 0) > (progress.tests[result.id]?.most ?? 0) || mendedBy(result, progress).length > 0
}

function mendedBy({ id, failing, tests }: CheckResult, progress: Progress): string[] {
  // With no test passing, a failure that is gone is one that did not run.
  if (!failing || !tests?.passed) return []
  return (progress.tests[id]?.failing ?? []).filter((name) => !failing.includes(name))
}

function testsAfter(result: CheckResult, progress: Progress): Progress["tests"][string] {
  const known = progress.tests[result.id] ?? { most: 0, failing: [], mended: [] }
  const mended = new Set(union(known.mended, mendedBy(result, progress)))
  return {
    most: Math.max(known.most, result.tests?.passed ?? 0),
    failing: union(known.failing, result.failing ?? []).filter((name) => !mended.has(name)),
    mended: [...mended],
  }
}

function fingerprint({ tree, results = [] }: Attempt): string {
  // Hooks do not run at the baseline, and checks are compared with it.
  const checks = results.filter(({ hook }) => !hook)
  return `${tree.slice(0, 16)} ${checks.map(({ status, tests }) => `${status[0]}${tests?.passed ?? ""}`).join("")}`
}

function union(known: string[], added: string[]): string[] {
  const fresh = new Set(added)
  for (const item of known) fresh.delete(item)
  return known.concat([...fresh]).slice(-MEMORY)
}

function mean(values: number[]): number {
  const plain = values.reduce((sum, value) => sum + value, 0) / values.length
  if (Number.isInteger(plain)) return plain
  const exact = Number(plain.toPrecision(13))
  // A pass mark has one decimal at most, in practice, and a mean just under it must not read as that.
  return roundedApart(exact, 2, [roundedApart(exact, 1)])
}

function rounded(value: number): number {
  return Math.round(value * 100) / 100
}
