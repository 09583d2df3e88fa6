// Unseen tests are run in a copy. Only when they pass do they go into the work tree, which is then verified with them.
import type { CheckOutcome } from "../../checks/outcome.js"
import { allPassed } from "../../core/bar.js"
import { failedChecks } from "../../core/conclude.js"
import type { CheckResult } from "../../core/events.js"
import { firstTestsOf, unseenTestsOf } from "../../core/first-tests.js"
import { attemptOf, type RunContext, stateOf } from "../context.js"
import { hasUnseenTests, putInTree, runTestChecks, testChecks, withFiles } from "./files.js"

const ID = "the unseen tests that were written first pass"

/** Their result beside the other checks', or the tree that they have been put in. They wait until those are green. */
export async function tryUnseenTests(
  ctx: RunContext,
  tree: string,
  others: CheckResult[],
): Promise<CheckResult[] | { tree: string }> {
  const state = stateOf(ctx)
  const attempt = attemptOf(ctx)
  if (state.run.plan.judges.testsFirst && state.run.checkOnly && !firstTestsOf(state))
    ctx.reporter.warnOnce("Only `loop run` has tests written first. This check runs the tests that are in the tree.")
  const files = unseenTestsOf(state)?.files
  if (!files || hasUnseenTests(ctx, tree) || !allPassed([...others, ...failedChecks(attempt)])) return []
  const outcome = worstOf(ctx, await runTestChecks(ctx, tree, withFiles(ctx.snapshots.store, tree, files)))
  if (ctx.signal.aborted) return []
  const { status, summary, output, ms } = outcome
  const tests = outcome.tests?.counts
  ctx.reporter.emit({ type: "check", check: ID, status, summary, output, ms, tests })
  if (status === "passed" && attempt.kind !== "baseline" && !state.run.checkOnly)
    return { tree: await putInTree(ctx, files) }
  return [{ id: ID, status, summary, ms, tests, unseen: true }]
}

/** While the unseen tests are in the tree, what any check prints, or names in its summary, may be theirs. */
export function withoutUnseenOutput(ctx: RunContext, outcome: CheckOutcome): CheckOutcome {
  if (!hasUnseenTests(ctx)) return outcome
  const counts = outcome.tests ? `, ${outcome.tests.counts.passed} passed, ${outcome.tests.counts.failed} failed` : ""
  const names = [...(outcome.tests?.tests ?? []), ...(outcome.failures ?? [])].map(({ name }) => name)
  const isTelling =
    outcome.summary.includes('"') ||
    (outcome.status !== "passed" && names.some((name) => outcome.summary.includes(name)))
  const summary = isTelling ? `with the unseen tests${counts}` : outcome.summary
  const { observed } = outcome
  const counted = observed?.diagnostics && { ...observed, diagnostics: { ...observed.diagnostics, listed: [] } }
  return { ...outcome, summary, output: "", failures: undefined, observed: counted ?? observed }
}

function worstOf(ctx: RunContext, outcomes: CheckOutcome[]): CheckOutcome {
  const failed = outcomes.find(({ status }) => status !== "passed")
  if (failed) return failed
  const checks = testChecks(ctx.setup.plan)
  const without = passesIn(ctx.runs.flatMap(({ check, outcome }) => (checks.includes(check) ? outcome : [])))
  const first = outcomes.find(({ tests }) => tests) ??
    outcomes[0] ?? { status: "unknown", summary: "no check runs them", output: "", ms: 0 }
  // Otherwise settings that leave them out would pass.
  return without === 0 || passesIn(outcomes) > without
    ? first
    : { ...first, status: "failed", summary: "none of them ran" }
}

function passesIn(outcomes: CheckOutcome[]): number {
  return outcomes.flatMap(({ tests }) => tests?.tests ?? []).filter(({ status }) => status === "passed").length
}
