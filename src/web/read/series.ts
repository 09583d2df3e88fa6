// A history as numbers by attempt, for the charts and the heat map.

import { barOf, dissentOn } from "../../api/bar.js"
import type { AttemptRecord, LoopPlan } from "../../api/types.js"
import type { Series } from "../views.js"

export function seriesOf(attempts: AttemptRecord[], plan: LoopPlan, usdUnknown: boolean): Series[] {
  const moved = readingSeries(attempts, plan)
  const tests = counted(attempts, "tests", "Passing tests", ({ checks }) => {
    const counts = checks.flatMap(({ tests }) => tests ?? [])
    return [sum(counts.map(({ passed }) => passed)), sum(counts.map(({ passed, failed }) => passed + failed))]
  })
  const checks = counted(attempts, "checks", "Passing checks", ({ checks }) => [
    checks.filter(({ status }) => status === "passed").length,
    checks.length,
  ])
  let spent = 0
  const spend = attempts.map(({ usd }) => {
    spent = Math.round((spent + usd) * 1e6) / 1e6
    return spent
  })
  return [
    ...moved,
    ...tests,
    ...(moved.length + tests.length === 0 ? checks : []),
    ...(spent > 0
      ? [{ label: usdUnknown ? "Spend, where known" : "Spend", kind: "spend", values: spend, better: "lower" } as const]
      : []),
  ]
}

function readingSeries(attempts: AttemptRecord[], plan: LoopPlan): Series[] {
  const { machine, judged } = barOf(plan)
  const targetOf = (label: string, first: number): number | undefined => {
    const check = [...machine, ...judged].find(({ id }) => id === label)?.check
    if (check?.kind !== "metric") return check?.kind === "skill" ? check.minScore : undefined
    if (typeof check.target === "number") return check.target
    return Number((first + (Math.abs(first) * check.target.percent) / 100).toPrecision(13))
  }
  const series = new Map<string, Series>()
  for (const [index, { readings }] of attempts.entries()) {
    for (const { label, kind, value, better, max } of readings) {
      if (kind === "row") continue
      const line = series.get(label) ?? {
        label,
        kind,
        better,
        target: kind === "diagnostics" ? 0 : targetOf(label, value),
        values: blanks(attempts),
        // A scorecard's total has no target to be mistaken for a pass, and its heat map shows who objected.
        dissent: kind === "score" && targetOf(label, value) ? dissentOn(label, attempts) : undefined,
      }
      line.values[index] = value
      line.max = max
      series.set(label, line)
    }
  }
  return [...series.values()]
}

function counted(
  attempts: AttemptRecord[],
  kind: Series["kind"],
  label: string,
  count: (attempt: AttemptRecord) => [passed: number, total: number],
): Series[] {
  const counts = attempts.map(count)
  const max = counts.findLast(([, total]) => total > 0)?.[1]
  const values = counts.map(([passed, total]) => (total > 0 ? passed : null))
  return max ? [{ label, kind, values, max, better: "higher" }] : []
}

function blanks(attempts: AttemptRecord[]): (number | null)[] {
  return new Array(attempts.length).fill(null)
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0)
}
