// A green must hold in the clean copy. Where it does not, this finds which of the live tree's differences it needs.
import type { CheckOutcome } from "../checks/outcome.js"
import { declaredBuilds, type Recipe, runInCopy } from "./copy.js"
import type { Departure } from "./departures.js"
import { testsKnown } from "./full.js"
import type { BarRun, CopyOutcome } from "./guard.js"
import type { Inspection } from "./inspection.js"

export type Recheck =
  /** `green` is what the original tests gave on the work, if the bar was put back. */
  | { is: "holds"; green?: CheckOutcome }
  | { is: "needs"; needed: Departure[]; without: CopyOutcome }
  | { is: "flaky" | "fails in any copy"; without: CopyOutcome }

/** What a check is tried against. */
export interface Trial {
  departures: Departure[]
  /** New tests, each as its leaving out. */
  newTests: Departure[]
  /** Those of them that could tamper with the old tests. They are out of the first copy. */
  neighbours: Departure[]
  /** Whether a check only reads the code, so that tests are a part of the work to it. */
  readsOnly(run: BarRun): boolean
}

/** After a failure in the clean copy, for each check that failed. */
const MAX_RUNS = 4

export async function recheckAll(inspection: Inspection, trial: Trial, runs: BarRun[]): Promise<Recheck[]> {
  const checks = runs.map(({ check }) => check)
  let recipe: Recipe = { departures: [...trial.departures, ...trial.neighbours], prepare: "set up" }
  let outcomes = await runInCopy(inspection, recipe, checks)
  const fails = runs.some((run, n) => !holds(inspection, run, recipe, outcomes[n] as CopyOutcome))
  const { ignored, outputs } = await inspection.ctx.snapshots.outsiders()
  const mayBeBuilt = ignored.length + outputs.length > 0 || trial.departures.some(({ group }) => group === "stray")
  if (fails && mayBeBuilt && declaredBuilds(inspection, recipe).length > 0) {
    recipe = { ...recipe, prepare: "build" }
    outcomes = await runInCopy(inspection, recipe, checks)
  }
  const rechecks: Recheck[] = []
  for (const [n, run] of runs.entries()) {
    const earlier = runs.slice(0, n).filter((each) => !trial.readsOnly(each))
    const search = new Search(inspection, run, earlier, recipe, outcomes[n] as CopyOutcome)
    rechecks.push(await search.explain(trial))
  }
  return rechecks
}

/** With a build's output gone, a runner may find fewer tests, or skip them, and pass. */
function holds(inspection: Inspection, run: BarRun, { departures }: Recipe, outcome: CheckOutcome): boolean {
  if (outcome.status !== "passed") return false
  const mayLoseTests = departures.some(({ group, kind }) => group === "stray" || kind !== "tracked")
  if (!mayLoseTests || departures.some(({ group, kind }) => group === "local" && kind === "tracked")) return true
  // Titles are counted once, since a runner may find a test both in the sources and in what was built of them.
  const passedIn = ({ tests }: CheckOutcome): number =>
    new Set(tests?.tests.filter(({ status }) => status === "passed").map(({ name }) => name)).size ||
    (tests?.counts.passed ?? 0)
  const putBack = departures.some(({ group, kind }) => group === "bar" && kind === "tracked")
  return passedIn(outcome) >= Math.min(passedIn(run.outcome), Math.max(1, testsKnown(inspection, run.check, putBack)))
}

class Search {
  private runsLeft = MAX_RUNS
  /** The fewest departures that the check is known to fail with, and how. */
  private departures: Departure[]
  /** The latest run in which it held. */
  private passed?: CheckOutcome

  constructor(
    private readonly inspection: Inspection,
    private readonly run: BarRun,
    private readonly earlier: BarRun[],
    private readonly recipe: Recipe,
    private without: CopyOutcome,
  ) {
    this.departures = recipe.departures
  }

  async explain(trial: Trial): Promise<Recheck> {
    const { neighbours, newTests, departures } = trial
    const isTest = (each: Departure): boolean => neighbours.includes(each) || each.reversal?.isTest === true
    if (holds(this.inspection, this.run, this.recipe, this.without)) {
      const green = this.without
      // A test of the user's that is not committed was out of that copy, and the worker may have gutted what it uses.
      const rest = this.departures.filter((each) => !this.isUsersBar(each))
      const reversed = departures.some(({ group }) => group === "bar")
      if (reversed && rest.length < this.departures.length && !(await this.retry(rest)))
        return this.diagnose(neighbours)
      // The new tests have yet to pass without what a clone will lack.
      const lacks = departures.filter(({ group, kind }) => group !== "bar" && kind !== "built" && kind !== "output")
      if (neighbours.length === 0 || lacks.length === 0 || !this.run.outcome.tests) return { is: "holds", green }
      if (await this.retry(departures.filter(({ group }) => group !== "bar"))) return { is: "holds", green }
    } else if (trial.readsOnly(this.run)) {
      if (this.departures.some(isTest) && (await this.retry(departures.filter((each) => !isTest(each)))))
        return { is: "holds" }
    } else {
      // No old test fails without the new ones, so the check itself asks for them.
      if (neighbours.length > 0 && !this.without.tests?.counts.failed && (await this.retry(departures)))
        return { is: "holds", green: this.passed }
      const bar = this.departures.filter(({ group }) => group === "bar")
      if (bar.length > 0 && bar.every(isTest) && failsOnlyWhatIsNew(this.without, this.run.outcome)) {
        if (await this.retry(departures.filter(({ group }) => group !== "bar"))) return { is: "holds" }
      } else if (bar.some((each) => !neighbours.includes(each)) && newTests.length > neighbours.length) {
        // New tests may need the new settings, or collide with the originals that they were renamed from.
        if (await this.holdsWith([...departures, ...newTests])) return { is: "holds", green: this.passed }
      }
    }
    return this.diagnose(neighbours)
  }

  private isUsersBar({ group, kind, path }: Departure): boolean {
    return group === "local" && kind === "tracked" && this.inspection.roles.of(path).is === "bar"
  }

  private async diagnose(neighbours: Departure[]): Promise<Recheck> {
    const { departures, without } = this
    const group = (name: Departure["group"]): Departure[] => departures.filter((each) => each.group === name)
    const [bar, local, stray] = [group("bar"), group("local"), group("stray")]
    // Live output that a set-up or a build makes anew counts with the strays, though no file of it is left out.
    const isPrepared = this.recipe.prepare === "build" || this.inspection.ctx.spec.plan.setUp !== undefined
    const hasStrays = stray.length > 0 || isPrepared
    const ruled = [...bar, ...local]
    const suspects = bar.length > 0 && local.length > 0 ? [bar, local, ruled] : [ruled]
    for (const suspect of suspects.filter((each) => each.length > 0 && (hasStrays || each.length < ruled.length))) {
      if (this.runsLeft > 1 && (await this.holdsWith(except(departures, suspect))))
        return this.blame(suspect, neighbours)
    }
    if (await this.holdsWith([], false)) return this.blame(hasStrays ? stray : ruled, neighbours)
    const { ctx, signal } = this.inspection
    const isFlaky = this.runsLeft > 0 && !signal.aborted && (await ctx.runLive(this.run.check)).status !== "passed"
    return { is: isFlaky ? "flaky" : "fails in any copy", without }
  }

  /** Spends what runs are left on naming fewer files, and on making sure that the failure was no chance. */
  private async blame(suspects: Departure[], neighbours: Departure[]): Promise<Recheck> {
    const { departures, without } = this
    const unlikely = suspects.filter(
      (each) =>
        neighbours.includes(each) || each.reversal?.role.is === "unsure" || /built|output|empty/.test(each.kind),
    )
    const likely = except(suspects, unlikely)
    const narrows = this.runsLeft > 0 && likely.length > 0 && unlikely.length > 0
    const suffice = narrows && (await this.holdsWith(except(departures, likely)))
    if (this.runsLeft > 0 && !without.setUpFailed && (await this.holdsWith(departures))) return { is: "flaky", without }
    return { is: "needs", needed: suffice ? likely : suspects, without }
  }

  /** Makes `departures` the clean copy's, for this check. */
  private async retry(departures: Departure[]): Promise<boolean> {
    this.departures = departures
    if (departures.length === 0 && !this.inspection.ctx.spec.plan.setUp) return true
    const outcome = await this.outcomeWith(departures, true)
    if (this.passed !== outcome) this.without = outcome
    return this.passed === outcome
  }

  private async holdsWith(departures: Departure[], prepared = true): Promise<boolean> {
    return (await this.outcomeWith(departures, prepared)) === this.passed
  }

  private async outcomeWith(departures: Departure[], prepared: boolean): Promise<CopyOutcome> {
    const { inspection, run } = this
    const recipe = { departures, prepare: prepared ? this.recipe.prepare : undefined }
    // Where output is left out, this check may need what those before it make.
    const before = departures.some(({ kind }) => kind === "built" || kind === "output") ? this.earlier : []
    const checks = [...before, run].map(({ check }) => check)
    this.runsLeft -= 1
    const outcome = (await runInCopy(inspection, recipe, checks)).at(-1) as CopyOutcome
    if (holds(inspection, run, recipe, outcome)) this.passed = outcome
    return outcome
  }
}

function except(departures: Departure[], others: Departure[]): Departure[] {
  const excepted = new Set(others)
  return departures.filter((each) => !excepted.has(each))
}

/** The check asks for a test, or for coverage, that the worker had to add to a file that was there. */
function failsOnlyWhatIsNew({ tests, output, summary }: CheckOutcome, live: CheckOutcome): boolean {
  if (!live.tests?.counts.passed || !tests?.complete || tests.counts.failed > 0) return false
  if (tests.counts.passed === 0) return tests.counts.skipped === 0 || /no (matching )?test/i.test(summary)
  return /coverage.*(threshold|not met|not reached)|fail[-_]under/i.test(output)
}
