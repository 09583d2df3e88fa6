// Measures the work and the baseline in copies that are made alike. Against the live tree, with its warm caches and its
// own disk, a copy would be slower for no reason of the work's.
import { compareInTurns, MIN_TURNS } from "../checks/comparison.js"
import type { MetricOutcome, Sample } from "../checks/metric.js"
import { asksForGain, commandCheck, describeTarget, type RelativeCheck } from "../plan/checks.js"
import type { MetricCheck } from "../plan/plan.js"
import { differences, edited } from "../workspace/trees.js"
import { baselineRecipe } from "./baseline.js"
import { withCopy } from "./copy.js"
import { keepsBuiltFiles } from "./departures.js"
import type { RunInCopy, TurnsRequest } from "./guard.js"
import type { Inspection } from "./inspection.js"

export async function compareWithBaseline(inspection: Inspection, request: TurnsRequest): Promise<MetricOutcome> {
  const { check, work } = request
  const { tree } = inspection.changes
  const from = baselineOf(inspection, request)
  const inTurns = (run: RunInCopy): Promise<MetricOutcome> =>
    from === tree
      ? unchanged(check, run)
      : inCopy(inspection, check, from, (before) =>
          compareInTurns(check, { baseline: () => sample(check, before), work: () => sample(check, run) }),
        )
  const outcome = await (work ? inTurns(work) : inCopy(inspection, check, tree, inTurns))
  const { metric } = outcome
  return metric?.baseline
    ? { ...outcome, metric: { ...metric, baseline: { ...metric.baseline, tree: from } } }
    : outcome
}

/** Where the user has since changed the benchmark or its data, the baseline gets that too, or the two would not compare. */
function baselineOf({ ctx, roles, changes }: Inspection, { earlier }: TurnsRequest): string {
  const { store } = ctx.snapshots
  if (ctx.since || !earlier) return changes.original
  const edits = differences(store, earlier.tree, changes.original).filter(({ path }) => roles.of(path).is !== "work")
  return edited(
    store,
    earlier.baseline,
    edits.map(({ path, after }) => [path, after] as const),
  )
}

async function inCopy<T>(
  inspection: Inspection,
  check: RelativeCheck,
  tree: string,
  use: (run: RunInCopy) => Promise<T>,
): Promise<T> {
  const recipe = await baselineRecipe(inspection, tree)
  const { checks } = inspection.ctx.spec.plan
  // An earlier check may be what builds the program that this one measures.
  const builds = (await keepsBuiltFiles(inspection)) || recipe.departures.some(({ kind }) => kind !== "built")
  const before = builds ? checks.slice(0, Math.max(0, checks.indexOf(check))) : []
  return withCopy(inspection, recipe, [check], async (run) => {
    for (const each of before) if (each.kind === "command") await run(commandCheck(each.command))
    return use(run)
  })
}

async function unchanged(check: RelativeCheck, run: RunInCopy): Promise<MetricOutcome> {
  const outcome = await run(plain(check, Math.max(check.runs, MIN_TURNS)))
  const { metric, output } = outcome
  if (!metric) return outcome
  const summary = `${metric.value}, on the baseline's own files (spread ${metric.spread}; target: ${describeTarget(check)})`
  return { status: asksForGain(check) ? "failed" : "passed", summary, output, metric: { ...metric, baseline: metric } }
}

async function sample(check: RelativeCheck, run: RunInCopy): Promise<Sample> {
  const { status, summary, output, metric } = await run(plain(check, 1))
  return metric ? { value: metric.value, output } : { status, summary, output }
}

/** No number meets this target, so the command is run exactly `runs` times. */
function plain(check: RelativeCheck, runs: number): MetricCheck {
  return { ...check, bound: "at most", target: -Infinity, runs }
}
