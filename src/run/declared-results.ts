// A glob of `results in` that no check wrote a file for. One check alone cannot tell, since another may write it.
import type { CheckResult } from "../core/events.js"
import type { BarRun } from "../verify/guard.js"
import { attemptOf, type RunContext } from "./context.js"

/** A red check may never have got as far as its report, so only a bar that is otherwise green is held up. */
export function unwrittenResults(ctx: RunContext, runs: BarRun[]): CheckResult[] {
  const reports = runs.flatMap(({ outcome }) => outcome.observed?.reports ?? [])
  const globs = new Set(runs.flatMap(({ check }) => ("results" in check && check.results) || []))
  return [...globs].flatMap((glob) => {
    if (reports.some(({ written }) => written.includes(glob))) return []
    const stale = reports.map(({ stale }) => stale[glob]).find(Boolean)
    const id = ctx.redactor.text(`results in "${glob}"`)
    const summary = `no check wrote a file that matches${stale ? `; ${stale} is stale, being older than the check's start, and was not read` : ""}`
    if (attemptOf(ctx).kind === "baseline") ctx.reporter.warnOnce(`\`${id}\`: ${summary}.`)
    if (attemptOf(ctx).kind === "baseline" || runs.some(({ outcome }) => outcome.status !== "passed")) return []
    ctx.reporter.emit({ type: "check", check: id, status: "unknown", summary, output: "", ms: 0 })
    return { id, status: "unknown", summary, ms: 0 }
  })
}
