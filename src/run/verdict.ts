import { type Conclusion, verdictOf } from "../core/conclude.js"
import { readingsOf } from "../core/progress.js"
import { wireOf } from "../state/status.js"
import { subjectOf } from "../state/subject.js"
import { attemptOf, type RunContext, stateOf } from "./context.js"
import { excludedBy } from "./opening.js"
import { gapLine, reasonAgainst, reasonFor } from "./reason.js"
import { afterRound } from "./trees.js"

/** Puts the core's conclusion in words, and on disk before anyone sees it. */
export async function giveVerdict(ctx: RunContext, conclusion: Exclude<Conclusion, { is: "open" }>): Promise<void> {
  const state = stateOf(ctx)
  const attempt = attemptOf(ctx)
  const gaps = conclusion.is === "met" ? [] : conclusion.gaps
  const reason = conclusion.is === "met" ? reasonFor(state, attempt) : reasonAgainst(ctx.dir, state, attempt, gaps)
  const verdict = verdictOf(conclusion, reason)
  const ignoredChanges = verdict.ok ? ctx.redactor.json(await ctx.guard.ignoredChanges()) : undefined
  const missing = gaps.map((gap) => gapLine(gap, attempt))
  const { setup, sealed } = ctx
  // Ticking an item off must not void the verdict that it follows from.
  const bar = sealed.filter((path) => !ctx.options.part?.backlogs?.paths.includes(path))
  const subject = verdict.ok ? subjectOf(setup.workspace, excludedBy(setup), bar) : undefined
  ctx.journal.record({ type: "verdict", round: attempt.round, verdict, missing, ignoredChanges, subject })
  if (verdict.ok) {
    const more = ctx.options.part?.parent !== undefined
    await ctx.guard.accept(attempt.tree, { runs: ctx.runs, allowed: attempt.findings ?? [], more })
  }
  ctx.reporter.emit({ type: "verdict", ...wireOf(verdict) })

  if (state.settled && !stateOf(ctx).opening && !state.run.checkOnly)
    ctx.reporter.warn("This loop was settled, but that no longer holds. It reopens.")
  const topped = readingsOf(state, attempt).find(
    ({ kind, value, max }) => kind === "score" && value === max && max > 10,
  )
  if (topped) {
    const remedy = state.run.plan.judges.auditor ? "Add more rows" : "Add an auditor (`audited by`) or more rows"
    ctx.reporter.warnOnce(
      `The scorecard is at its maximum (${topped.max}), so it no longer tells rounds apart. ${remedy} to go further.`,
    )
  }
  const { last, rollback } = stateOf(ctx)
  if (last?.kind === "round" && !verdict.ok && !rollback) await afterRound(ctx, last)
}
