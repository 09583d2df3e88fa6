// Which run of its command `has no new failures` is compared with.
import { join } from "node:path"
import { inherited, isClean, whyUnreadable } from "../checks/new-failures.js"
import { describeRun, type Observed } from "../checks/observed.js"
import type { CheckOutcome, CheckRunContext } from "../checks/outcome.js"
import { LoopError } from "../errors.js"
import { describeCheck, wantsNoNewFailures } from "../plan/checks.js"
import { hashOf } from "../plan/hash.js"
import type { CommandCheck, ShellCheck } from "../plan/plan.js"
import { bound } from "../process/output.js"
import { readJson, writeWhole } from "../state/files.js"
import type { CheckRun } from "../verify/guard.js"
import { packageDoubt, runOnCopy } from "./baseline-copy.js"
import { attemptOf, type RunContext, stateOf } from "./context.js"
import { baselineFor } from "./proving.js"

interface BaselineRun {
  /** The tree that it ran on. */
  tree: string
  run: Observed
}

export const NO_BASELINE = "there is no baseline to compare with; name one, as in `loop check --since main`"

/** Each file is read once in a run, so that a worker with no sandbox cannot change what the run knows. */
const known = new WeakMap<RunContext["journal"], Map<string, BaselineRun | undefined>>()

/** Called before a part's checks. Once a part is met, the files that it added can no longer be told from the user's. */
export function noteWholeStart(ctx: RunContext): void {
  const start = ctx.options.part?.wholeStart
  if (start) start.tree ??= ctx.guard.originalOf(stateOf(ctx).tree)
}

/** The first run on the baseline's own files is kept. Only where there was none does the command run in a copy. */
export function baselineRun(ctx: RunContext, check: CommandCheck): NonNullable<CheckRunContext["baseline"]> {
  const records = known.get(ctx.journal) ?? new Map<string, BaselineRun | undefined>()
  known.set(ctx.journal, records)
  const { environment, environmentFrom, services } = ctx.setup.plan
  const key = hashOf([check.command, check.results, environment, environmentFrom?.length, services]).slice(0, 16)
  const fileIn = (dir: string): string => join(dir, "baselines", `${key}.json`)
  const recall = (dir: string): BaselineRun | undefined => {
    if (!records.has(fileIn(dir))) records.set(fileIn(dir), readJson<BaselineRun>(fileIn(dir)))
    return records.get(fileIn(dir))
  }
  const keep = async (tree: string, found: Observed | string): Promise<Observed | string> => {
    const run = typeof found === "string" ? found : await withinWhole(ctx, check, key, { tree, run: found })
    // What kept it from being read, such as a package that is not installed, may be mended with no change to the tree.
    if (typeof run === "string" || ctx.signal.aborted || whyUnreadable(run)) return run
    records.set(fileIn(ctx.dir), { tree, run })
    writeWhole(fileIn(ctx.dir), JSON.stringify({ tree, run }))
    return run
  }
  return async (own) => {
    const { tree, opening, run, firstTests } = stateOf(ctx)
    const { part } = ctx.options
    // Tests that were written first fail before any work, and are no old failures for that.
    const hasFirstTests = run.plan.judges.testsFirst !== undefined && firstTests !== undefined
    const original = hasFirstTests ? baselineFor(ctx, tree) : ctx.guard.originalOf(tree)
    const isSince = run.checkOnly?.since !== undefined
    // A check of several parts together goes by the first of them that had it.
    const earliest = isSince ? undefined : part?.joined?.map(recall).find(Boolean)
    if (earliest) return earliest.run
    // What earlier parts changed is not accepted until the whole is met, and is a part's baseline all the same.
    const isOwnStart = !isSince && !hasFirstTests && (original === tree || part?.parent !== undefined)
    if (isOwnStart && attemptOf(ctx).kind === "baseline") return keep(tree, own)
    const kept = recall(ctx.dir)
    // While a part was parked, others may have mended a failure, which is then no longer an old one.
    if (isOwnStart && opening?.takenUp && kept?.tree !== opening.tree) {
      const found = await runOnCopy(ctx, check, opening.tree)
      if (!packageDoubt(ctx, opening.tree, found)) return keep(opening.tree, found)
    }
    if (kept && (kept.tree === original || (isOwnStart && opening))) return kept.run
    if (!isOwnStart || original !== tree) {
      const found = await runOnCopy(ctx, check, original)
      const doubt = packageDoubt(ctx, original, found)
      if (!doubt) return keep(original, found)
      // The run from before the user's edits is nearer the truth.
      return kept && opening ? kept.run : isClean(own) ? own : doubt
    }
    if (!run.checkOnly) return keep(tree, own)
    // What `loop check` is asked about is the user's own edits, and compared with itself any run would pass.
    if (kept && opening) return kept.run
    return isClean(own) ? own : NO_BASELINE
  }
}

/** A part may find failures that an earlier part's worker, or an earlier run's, has brought. Those are not old. */
async function withinWhole(
  ctx: RunContext,
  check: CommandCheck,
  key: string,
  own: BaselineRun,
): Promise<Observed | string> {
  const start = ctx.options.part?.wholeStart
  if (!start || stateOf(ctx).run.checkOnly) return own.run
  const [id, { store }] = [`${ctx.setup.plan.workspace} ${key}`, ctx.snapshots]
  // The parts of one whole may work in different repositories.
  const tree = start.tree && store.has(start.tree) ? start.tree : ctx.guard.originalOf(stateOf(ctx).tree)
  if (!start.runs.has(id)) {
    const found = tree === own.tree || isClean(own.run) ? own.run : await runOnCopy(ctx, check, tree)
    const doubt = packageDoubt(ctx, tree, found)
    if (doubt) return doubt
    // It may be an earlier part that made the command run at all.
    start.runs.set(id, typeof found === "string" || whyUnreadable(found) ? own.run : found)
  }
  return inherited(start.runs.get(id) ?? own.run, own.run, ctx.setup.workspace)
}

/** For the search for what confinement breaks. Tests that fail only in the sandbox would otherwise pass for old failures. */
export function byExitCode(check: ShellCheck, outcome: CheckOutcome): CheckOutcome {
  const { observed } = outcome
  if (!wantsNoNewFailures(check) || !observed) return outcome
  return { ...outcome, status: observed.code === 0 ? "passed" : "failed", summary: describeRun(observed) }
}

/** No work could make a check pass whose baseline cannot be read, so none is paid for. */
export function unreadableBaseline(runs: CheckRun[]): LoopError | undefined {
  const run = runs.find(({ outcome }) => outcome.lacksBaseline)
  if (!run) return undefined
  const { summary, output } = run.outcome
  return new LoopError(
    "baseline-unreadable",
    `Could not tell what fails before any work, for ${describeCheck(run.check)}: ${summary}.${output.trim() ? `\n${bound(output.trim(), 600)}\n` : ""}`,
    "Change the check as that says, or write `passes` if the command is to end with no failure at all.",
  )
}
