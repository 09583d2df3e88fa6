// `passes with a new test`, as a run sees it: which baseline a proof is sought against, and when one is at hand.
import type { CheckOutcome } from "../checks/outcome.js"
import { firstTestsOf } from "../core/first-tests.js"
import type { Proof } from "../core/results.js"
import { wantsNewTest } from "../plan/checks.js"
import type { MachineCheck } from "../plan/plan.js"
import type { BarRun, Evidence } from "../verify/guard.js"
import { differences, edited, fileAt } from "../workspace/trees.js"
import { attemptOf, type RunContext, stateOf } from "./context.js"

/** Before any work there is no new test, so a suite that is green then must not count as a check that passed. */
export function beforeAnyProof(ctx: RunContext, check: MachineCheck, outcome: CheckOutcome): CheckOutcome {
  const { kind, tree } = attemptOf(ctx)
  if (kind !== "baseline" || !wantsNewTest(check) || outcome.status !== "passed") return outcome
  const summary = `${outcome.summary}, but there is no new test yet`
  return baselineFor(ctx, tree) === tree ? { ...outcome, status: "failed", summary, output: "" } : outcome
}

/** Adds the proofs to evidence that has nothing else against it. `proven` are the runs that have them. */
export async function withProofs(ctx: RunContext, evidence: Evidence): Promise<Evidence & { proven: BarRun[] }> {
  const all = { ...evidence, failures: [...evidence.failures], proven: [] as BarRun[] }
  for (const run of evidence.failures.length > 0 || evidence.untold ? [] : ctx.runs) {
    const { check, outcome } = run
    if (!wantsNewTest(check)) continue
    const { tree } = attemptOf(ctx)
    const kept = keptProofs(ctx, run)
    const found =
      kept ?? (await ctx.guard.prove({ baseline: baselineFor(ctx, tree), tree, check, outcome }, ctx.signal))
    if ("untold" in found) all.untold ??= found.untold
    else if ("failure" in found) all.failures.push({ ...run, outcome: found.failure })
    else {
      const summary = `${outcome.summary}; ${describeProofs(found.proofs)}`
      all.proven.push({ ...run, outcome: { ...outcome, summary, proofs: found.proofs } })
    }
  }
  return all
}

/** A met loop's work is the baseline from then on, so the tests that proved it serve again, and for a follow-up. */
function keptProofs(ctx: RunContext, { id, outcome }: BarRun): { proofs: Proof[] } | undefined {
  const { proved, run } = stateOf(ctx)
  if (run.checkOnly?.since || run.checkOnly?.apart) return undefined
  const passed = new Set(outcome.tests?.tests.flatMap(({ name, status }) => (status === "passed" ? name : [])))
  const proofs = (proved?.[id] ?? []).filter(({ name }) => passed.size === 0 || passed.has(name))
  return proofs.length > 0 ? { proofs } : undefined
}

/** Tests that were written first are bar, and are new all the same. */
export function baselineFor(ctx: RunContext, tree: string): string {
  const written = firstTestsOf(stateOf(ctx))?.files.map(({ path }) => [path, undefined] as const) ?? []
  return edited(ctx.snapshots.store, beforeWork(ctx, tree), written)
}

function beforeWork(ctx: RunContext, tree: string): string {
  const { store } = ctx.snapshots
  const { opening, run } = stateOf(ctx)
  const original = ctx.guard.originalOf(tree)
  if (!ctx.options.part?.parent || run.checkOnly?.since) return original
  // What earlier parts changed is not accepted until the whole is met, and their tests must not prove this part.
  const start = opening?.tree ?? (run.checkOnly ? original : tree)
  const pending = differences(store, original, tree).map(({ path }) => [path, fileAt(store, start, path)] as const)
  return edited(store, tree, pending)
}

function describeProofs(proofs: Proof[]): string {
  const more = proofs.length > 1 ? ` and ${proofs.length - 1} more fail` : " fails"
  return `${JSON.stringify(proofs[0]?.name)}${more} without the work`
}
