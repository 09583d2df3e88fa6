// Which run of its command `has no new failures` is compared with.
import { join } from "node:path"
import { describeRun, type Observed } from "../checks/observed.js"
import type { CheckOutcome, CheckRunContext } from "../checks/outcome.js"
import { goingOn } from "../ecosystems/early-stop.js"
import { LoopError } from "../errors.js"
import { describeCheck, wantsNoNewFailures } from "../plan/checks.js"
import { hashOf } from "../plan/hash.js"
import type { CommandCheck, ShellCheck } from "../plan/plan.js"
import { bound } from "../process/output.js"
import { readJson, writeWhole } from "../state/files.js"
import type { CheckRun } from "../verify/guard.js"
import { attemptOf, type RunContext, stateOf } from "./context.js"
import { baselineFor } from "./proving.js"

interface BaselineRun {
  /** The tree that it ran on. */
  tree: string
  run: Observed
}

const NO_BASELINE = "there is no baseline to compare with; name one, as in `loop check --since main`"

/** Each file is read once in a run, so that a worker with no sandbox cannot change what the run knows. */
const known = new WeakMap<RunContext["journal"], Map<string, BaselineRun | undefined>>()

/** The first run on the baseline's own files is kept. Only where there was none does the command run in a copy. */
export function baselineRun(ctx: RunContext, check: CommandCheck): NonNullable<CheckRunContext["baseline"]> {
  const records = known.get(ctx.journal) ?? new Map<string, BaselineRun | undefined>()
  known.set(ctx.journal, records)
  const fileIn = (dir: string): string =>
    join(dir, "baselines", `${hashOf([check.command, check.results, ctx.setup.plan.environment]).slice(0, 16)}.json`)
  const recall = (dir: string): BaselineRun | undefined => {
    if (!records.has(fileIn(dir))) records.set(fileIn(dir), readJson<BaselineRun>(fileIn(dir)))
    return records.get(fileIn(dir))
  }
  const keep = (tree: string, run: Observed): Observed => {
    records.set(fileIn(ctx.dir), { tree, run })
    writeWhole(fileIn(ctx.dir), JSON.stringify({ tree, run }))
    return run
  }
  return async (own) => {
    const { tree, opening, run } = stateOf(ctx)
    const { part } = ctx.options
    // Tests that were written first fail before any work, and are no old failures for that.
    const hasFirstTests = run.plan.judges.testsFirst !== undefined && stateOf(ctx).firstTests !== undefined
    const original = hasFirstTests ? baselineFor(ctx, tree) : ctx.guard.originalOf(tree)
    const isSince = run.checkOnly?.since !== undefined
    // A check of several parts together goes by the first of them that had it.
    const earliest = isSince ? undefined : part?.joined?.map(recall).find(Boolean)
    if (earliest) return earliest.run
    // What earlier parts changed is not accepted until the whole is met, and is a part's baseline all the same.
    const isOwnStart = !isSince && !hasFirstTests && (original === tree || part?.parent !== undefined)
    if (isOwnStart && attemptOf(ctx).kind === "baseline") return ctx.signal.aborted ? own : keep(tree, own)
    const kept = recall(ctx.dir)
    if (kept && (kept.tree === original || (isOwnStart && opening))) return kept.run
    if (!isSince && !hasFirstTests && original === tree) return own.code === 0 || opening ? own : NO_BASELINE

    // What the checks have built must be known, or it would show through in the baseline's copy.
    await ctx.snapshots.takeAfterChecks(tree)
    const plain: CommandCheck = { ...check, command: goingOn(check.command), expect: "passes", times: 1 }
    const { observed, summary } = await ctx.guard.onBaseline(
      tree,
      [plain],
      ctx.signal,
      (inCopy) => inCopy(plain),
      original,
    )
    if (!observed || observed.code === null) return `on the baseline's files: ${summary}`
    return keep(original, observed)
  }
}

/** For the search for what confinement breaks. Tests that fail only in the sandbox would otherwise pass for old failures. */
export function byExitCode(check: ShellCheck, outcome: CheckOutcome): CheckOutcome {
  const { observed } = outcome
  if (!wantsNoNewFailures(check) || !observed) return outcome
  return { ...outcome, status: observed.code === 0 ? "passed" : "failed", summary: describeRun(observed) }
}

/** No work could make a check pass whose baseline cannot be read, so none is paid for. */
export function unreadableBaseline(runs: CheckRun[]): LoopError | undefined {
  const run = runs.find(({ check, outcome }) => wantsNoNewFailures(check) && outcome.status === "unknown")
  if (!run) return undefined
  const { summary, output } = run.outcome
  return new LoopError(
    "baseline-unreadable",
    `Could not tell what fails before any work, for ${describeCheck(run.check)}: ${summary}.${output.trim() ? `\n${bound(output.trim(), 600)}\n` : ""}`,
    "Change the check as that says, or write `passes` if the command is to end with no failure at all.",
  )
}
