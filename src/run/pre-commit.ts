// What git's pre-commit hook would say of a green tree. A complaint fails the round like a check, so the worker is told.
import { fromTop, matcher } from "../bar/globs.js"
import type { CheckOutcome } from "../checks/outcome.js"
import { allPassed, barOf, PRE_COMMIT } from "../core/bar.js"
import { isFinalCheck } from "../core/composition/joint.js"
import type { CheckResult } from "../core/events.js"
import { LoopError } from "../errors.js"
import { isUnseen } from "../plan/checks.js"
import { bound } from "../process/output.js"
import { complaintOf } from "../workspace/run-git.js"
import { attemptOf, type RunContext, stateOf } from "./context.js"

/** What a shell exits with for a program that it cannot run, or cannot find. */
const CANNOT_START = [126, 127]
const OUTPUT_CHARS = 32_000

/** Undefined if the hook has nothing against `tree`, or is not asked. `others` are the results of the checks on it. */
export async function preCommitComplaint(
  ctx: RunContext,
  tree: string,
  others: CheckResult[],
): Promise<CheckOutcome | undefined> {
  const { git, setup, snapshots, redactor } = ctx
  if (!git?.hasHook("pre-commit") || !allPassed(others) || !endsInCommit(ctx)) return undefined
  const started = performance.now()
  const result = await git.tryCommit({
    original: ctx.guard.originalOf(tree),
    mayChange: matcher(fromTop(snapshots, setup.plan.mayChange)),
    // A hook that runs the tests would show the worker what an unseen check prints.
    hide: barOf(setup.plan).machine.some(({ check }) => isUnseen(check)) ? await ctx.guard.hidden() : [],
    wasTold: attemptOf(ctx).turns > 0 && stateOf(ctx).last?.results?.some(({ id }) => id === PRE_COMMIT) === true,
  })
  if (!result || ctx.signal.aborted) return undefined
  if (result.timedOutAfter || CANNOT_START.includes(result.code ?? 0)) {
    throw new LoopError(
      "git-hook-broken",
      `The checks pass, but git's pre-commit hook could not do its job: it ${complaintOf(result)}`,
      "The work is kept, uncommitted. Install what the hook needs, or give it that with `may use` or `may write`, then run again.",
    )
  }
  // Not at the first complaint: a hook that asks for a changelog entry also fails with no work, and one round mends that.
  if (result.isRegardless) {
    throw new LoopError(
      "git-hook-regardless",
      `The checks pass, but git's pre-commit hook says the same with and without the work, and a round did not change that. It ${complaintOf(result)}`,
      "The work is kept. Mend the hook or what it objects to, or tell the worker how with `loop say`, then run again.",
    )
  }
  return {
    status: "failed",
    summary: `exit ${result.code}. Mend what it objects to. It runs as it was before the work, so changing it does not help`,
    output: bound(redactor.text(result.said), OUTPUT_CHARS),
    ms: performance.now() - started,
  }
}

/** A stage is not held to the hook where only the whole is committed: the hook may ask for what a later stage does. */
function endsInCommit({ git, options: { part, checkOnly } }: RunContext): boolean {
  if (!part?.path || isFinalCheck(part.path)) return true
  return git?.setup.plan.commit !== "met" && !checkOnly
}
