// Some checks write a tracked file anew on every run, with a time or a random number in it. No tree would ever hold
// still for a verdict, so such a file is found before any work, and put back after each run of the checks.
import { listed } from "../verify/finding.js"
import { isCode } from "../workspace/kinds.js"
import type { Snapshots } from "../workspace/snapshots.js"
import { differences, edited, fileAt } from "../workspace/trees.js"
import { type RunContext, stateOf } from "./context.js"

/**
 * Runs the checks through `run`, and leaves the stamped files as they were. Before any work, checks that changed files
 * are run again, and those files that change again are the stamped ones: a formatter leaves its own result alone.
 */
export async function withoutStamps<T>(
  ctx: RunContext,
  run: () => Promise<T>,
): Promise<{ result: T; stamped: string[] }> {
  const { snapshots, signal } = ctx
  const { tree: before, opening, stamped: known } = stateOf(ctx)
  const result = await run()
  const isBaseline = stateOf(ctx).attempt?.kind === "baseline"
  const learns = isBaseline || !opening
  if (signal.aborted || (!learns && known.length === 0)) return { result, stamped: known }

  let after = await snapshots.takeAfterChecks(before)
  let stamped = known
  if (learns && rewritten(snapshots, before, after).some((path) => !known.includes(path))) {
    const once = after
    await run()
    after = await snapshots.takeAfterChecks(once)
    // Work that was done elsewhere has no baseline, and its own code could be rewriting the tests.
    stamped = rewritten(snapshots, once, after).filter((path) => isBaseline || !isCode(path))
    if (stamped.length > 0)
      ctx.reporter.warn(
        `The checks write ${listed(stamped)} anew on every run, so that is put back after each. Have git ignore it, if it is only their output.`,
      )
  }
  const { store } = snapshots
  const steady = edited(
    store,
    after,
    stamped.map((path) => [path, fileAt(store, before, path)] as const),
  )
  if (steady !== after) await snapshots.restore(steady)
  return { result, stamped }
}

function rewritten({ store }: Snapshots, from: string, to: string): string[] {
  return differences(store, from, to).flatMap(({ path, before, after }) => (before && after ? path : []))
}
