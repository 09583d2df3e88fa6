// `passes with a new test`: some test that the work brought fails on the baseline's work, and passes on its own.
import { posix } from "node:path"
import type { CheckOutcome, TestResult } from "../checks/outcome.js"
import type { Proof } from "../core/results.js"
import type { CommandCheck } from "../plan/plan.js"
import { listed } from "../plan/wording.js"
import { isCode } from "../workspace/kinds.js"
import { edited } from "../workspace/trees.js"
import { baselineRecipe } from "./baseline.js"
import { runInCopy, withCopy } from "./copy.js"
import { nameOfCheck } from "./finding.js"
import type { CopyOutcome, ProofSearch, RunInCopy } from "./guard.js"
import type { Inspection } from "./inspection.js"
import { bare, bodiesOf, titleOf } from "./test-source.js"
import { couldNotTell, flaky } from "./wording.js"

/** A suite that is quicker than this is run several times in each copy, so that luck can hardly give a proof. */
const QUICK_MS = 10_000
const QUICK_RUNS = 3
const MAX_PROOFS = 20
/** How many candidates are looked for in the sources. */
const MAX_STUDIED = 2000
/** What a test says when the code that it calls is not there at all. */
const NOT_THERE =
  /ImportError|ModuleNotFoundError|NameError|(module '[\w.]+'|'(?!NoneType)\w+' object) has no attribute|Cannot find (module|package)|MODULE_NOT_FOUND|does not provide an export|is not a (function|constructor)|NoClassDefFoundError|undefined reference|Unable to find executable|error\[E04(25|32|33)\]|error\[E0599\]/

const WANTED = "Add a test that runs the new behaviour, and that fails without the work"

/** The runs that a proof rests on. */
interface Runs {
  live: CheckOutcome
  /** The baseline as it is. */
  old: CheckOutcome
  /** The changed files that hold tests, or what tests use. */
  files: string[]
}

/** `live` is the check's passing run in the work tree. */
export async function findProofs(
  inspection: Inspection,
  check: CommandCheck,
  live: CheckOutcome,
): Promise<ProofSearch> {
  const { ctx, changes, roles } = inspection
  const { store } = ctx.snapshots
  const { edits, hollow, tests: files } = roles.testsOnto(changes.tree)
  const none = (why: string, output = ""): ProofSearch => ({
    failure: { ...live, status: "failed", summary: `${live.summary}, but ${why}`, output },
  })
  if (changes.original === changes.tree && ctx.onlyChecks && !ctx.since)
    return none("there is no work to compare with a baseline. Name one with `loop check --since REF`")
  if (files.length === 0) return none(`no test is new or changed. ${WANTED}`)

  const runOn = (tree: string, times = 1): Promise<CopyOutcome[]> => runWhileRed(inspection, tree, check, times, files)
  const times = Math.max(check.times, live.ms < QUICK_MS ? QUICK_RUNS : 1)
  const tested = edited(store, changes.original, edits)
  const reds = await runOn(tested, times)
  const [first] = reds as [CopyOutcome]
  if (first.status === "passed") return none(`it passes on the baseline's code too, with the new tests. ${WANTED}`)
  const [old] = await runOn(changes.original)
  const unknown = [...reds, old].find((run) => run?.status === "unknown")
  if (!old || unknown)
    return { untold: cannotTell(check, `it did not run on the baseline's files: ${unknown?.summary}`) }
  const runs = { live, old, files }
  const masked = roles.hasTests && whyMasked(runs, first)
  if (masked) return { untold: cannotTell(check, masked) }

  const found = provenBy(inspection, runs, first)
  const survivors = (proofs: Proof[], run: CheckOutcome): Proof[] => {
    const again = new Set(proofs.length > 0 ? provenBy(inspection, runs, run).map(({ name }) => name) : [])
    return proofs.filter(({ name }) => again.has(name))
  }
  const steady = reds.slice(1).reduce(survivors, found)
  if (found.length === 0)
    return none(
      `no test that fails on the baseline's code is new: an old test does not count, renamed or not. ${WANTED}`,
    )
  if (steady.length === 0) return none(`the new tests are flaky: on the baseline's code, ${namesOf(found)} can pass`)

  const onHollow = hollow.length > 0 ? await runOn(edited(store, tested, hollow)) : []
  const proofs = onHollow.reduce(survivors, steady)
  if (proofs.length === 0) {
    const looks = "which has only the names and the text of the work's files, and none of its behaviour"
    return none(`${namesOf(steady)} can pass in a copy ${looks}. ${WANTED}`)
  }
  return confirmed(inspection, { ...check, times }, live, proofs)
}

/** Where the baseline is red by itself, and shows no tests, any new test at all would seem to fail there. */
function whyMasked({ live, old, files }: Runs, run: CheckOutcome): string | undefined {
  if (old.status === "passed") return undefined
  if (!live.tests)
    return "it was red before any work and names no tests, so a new failure cannot be told from an old one. Have it write JUnit XML, and name that with `results in`"
  if (old.tests || run.tests || speaksOfAny(run, files)) return undefined
  return `on the baseline's files it fails before any test runs, with or without the new ones (${old.summary}). Give the step that fails there a check of its own`
}

function speaksOfAny({ output }: CheckOutcome, files: string[]): boolean {
  return files.some((path) => output.includes(posix.basename(path)))
}

/** The work's own files must pass in just such a copy, or it was the copy that the tests failed on. */
async function confirmed(
  inspection: Inspection,
  check: CommandCheck,
  live: CheckOutcome,
  proofs: Proof[],
): Promise<ProofSearch> {
  const recipe = await baselineRecipe(inspection, inspection.changes.tree)
  const [own] = (await runInCopy(inspection, recipe, [check])) as [CopyOutcome]
  const passed = new Set(own.tests?.tests.flatMap(({ name, status }) => (status === "passed" ? name : [])))
  const held = namesPasses(live) ? proofs.filter(({ name }) => passed.has(name)) : proofs
  if (own.status === "passed" && held.length > 0) return { proofs: held.slice(0, MAX_PROOFS) }
  if (own.summary.startsWith("run ") && !own.summary.startsWith("run 1 ")) return { failure: flaky(own) }
  if (own.status !== "passed" && !own.tests?.counts.passed)
    return { untold: couldNotTell(inspection, { id: "", check, outcome: live }, own) }
  const summary = `in a copy of the tree it fails, or leaves out the new tests, with the work too (${own.summary}). A test must not be flaky, nor depend on git's state or on where the tree lies`
  return { failure: { ...own, status: "failed", summary } }
}

/** Up to `times` runs in one copy of `tree`, of which only the last can have passed. */
async function runWhileRed(
  inspection: Inspection,
  tree: string,
  check: CommandCheck,
  times: number,
  testFiles: string[],
): Promise<CopyOutcome[]> {
  const once = { ...check, times: 1 }
  const repeat = async (run: RunInCopy): Promise<CopyOutcome[]> => {
    const runs = [await run(once)]
    const isWorthRepeating = ({ status, ms }: CopyOutcome): boolean => status === "failed" && ms < 3 * QUICK_MS
    while (runs.length < times && runs.every(isWorthRepeating)) runs.push(await run(once))
    return runs
  }
  const recipe = await baselineRecipe(inspection, tree)
  const runs = await withCopy(inspection, recipe, [once], repeat)
  // An install that refuses the old lock file beside the new manifest would make any test at all seem to fail.
  const isUnrelated = runs[0]?.setUpFailed && !speaksOfAny(runs[0], testFiles)
  return isUnrelated ? withCopy(inspection, { ...recipe, prepare: undefined }, [once], repeat) : runs
}

/** The new and changed tests that `run`, on the baseline's work with the work's tests, shows to fail there. */
function provenBy(inspection: Inspection, runs: Runs, run: CheckOutcome): Proof[] {
  if (run.status !== "failed") return []
  if (!namesPasses(runs.live)) return provenByFiles(runs, run)
  const [live, old, now] = [runs.live, runs.old, run].map(talliesOf) as [Tallies, Tallies, Tallies]
  const sources = new TestSources(inspection, runs)
  const messages = new Map(run.tests?.failures?.map(({ name, message }) => [name, message]))
  const failed: Proof[] = []
  const absent: TestResult[] = []
  for (const [name, { passed, test }] of live) {
    const there = now.get(name)
    if (passed === 0) continue
    if ((there?.failed ?? 0) > (old.get(name)?.failed ?? 0)) {
      if (failed.length >= MAX_STUDIED || sources.isOldRed(name)) continue
      const failedBy = NOT_THERE.test(messages.get(name) || run.output) ? "not loading" : "assertion"
      failed.push({ name, file: test.file ?? sources.fileOf(name), failedBy })
    } else if ((there?.ran ?? 0) < passed) absent.push(test)
  }
  // A runner that stops at its first failure leaves tests out which would have passed.
  if (failed.length > 0 && !isBroken(run)) return failed
  if (!isBroken(run) && run.tests?.counts.failed) return []
  const fresh = absent
    .sort((a, b) => Number(old.has(a.name)) - Number(old.has(b.name)))
    .slice(0, MAX_STUDIED)
    .filter(({ name }) => sources.isNew(name, old.has(name)))
    .map(({ name, file }): Proof => ({ name, file: file ?? sources.fileOf(name), failedBy: whyAbsent(run) }))
  // One file that does not load can take the whole run with it.
  const said = [
    run.output,
    ...(run.tests?.broken ?? run.failures ?? []).map(({ name, place }) => `${name} ${place}`),
  ].join("\n")
  const blamed = fresh.filter(({ file }) => file && said.includes(posix.basename(file)))
  return [...failed, ...(blamed.length > 0 ? blamed : fresh)]
}

/** Where the runner names no passing test, the files stand for their tests. */
function provenByFiles({ live, old, files }: Runs, run: CheckOutcome): Proof[] {
  const [was, is] = [old.tests?.counts.failed ?? 0, run.tests?.counts.failed ?? 0]
  const couldRun = old.status === "passed" || was > 0
  if ((couldRun && old.status !== "passed" && is <= was) || live.tests?.counts.passed === 0) return []
  const failedBy = NOT_THERE.test(run.output) ? "not loading" : is > was ? "assertion" : "unknown"
  return [{ name: listed(files), failedBy }]
}

/** Something failed that is no test by name: a file that did not load, a build, or the runner itself. */
function isBroken({ tests }: CheckOutcome): boolean {
  if (!tests?.complete || tests.broken) return true
  const named = tests.tests.filter(({ status }) => status === "failed").length
  return named === 0 || named < tests.counts.failed
}

function whyAbsent({ summary }: CheckOutcome): Proof["failedBy"] {
  return /^(timed out|killed)/.test(summary) ? "unknown" : "not loading"
}

function namesPasses({ tests }: CheckOutcome): boolean {
  return tests?.tests.some(({ status }) => status === "passed") === true
}

/** By name, which several tests may share. `ran` takes in those that were skipped. */
type Tallies = Map<string, { passed: number; failed: number; ran: number; test: TestResult }>

function talliesOf({ tests }: CheckOutcome): Tallies {
  const tallies: Tallies = new Map()
  for (const test of tests?.tests ?? []) {
    const tally = tallies.get(test.name) ?? { passed: 0, failed: 0, ran: 0, test }
    if (test.status !== "skipped") tally[test.status]++
    tally.ran++
    tallies.set(test.name, tally)
  }
  return tallies
}

/** What the sources say of a test that a runner has named. */
class TestSources {
  private readonly changed: { path: string; text: string }[]
  private readonly redTitles: string[]
  private oldText?: string

  constructor(
    private readonly inspection: Inspection,
    private readonly runs: Runs,
  ) {
    this.changed = runs.files.map((path) => ({ path, text: inspection.changes.after.text(path) ?? "" }))
    const reds = runs.old.tests?.tests.filter(({ status }) => status === "failed") ?? []
    this.redTitles = [...new Set(reds.map(({ name }) => titleOf(name)))]
  }

  fileOf(name: string): string | undefined {
    return this.changed.find(({ text }) => bodiesOf(text, titleOf(name)).length > 0)?.path
  }

  /** It is a test that was red at the baseline, under another title or in another suite. */
  isOldRed(name: string): boolean {
    const title = titleOf(name)
    // A new case of a table has its old title and body.
    const reds = name.endsWith(title) ? this.redTitles : this.redTitles.filter((red) => red !== title)
    const bodies = reds.length > 0 ? this.bodiesOf(name) : []
    return bodies.length > 0 && bodies.every((body) => this.followsInOld(reds.map(bare), body))
  }

  /** For a test that did not load. `ranBefore`: the baseline ran one of this name. */
  isNew(name: string, ranBefore: boolean): boolean {
    const bodies = this.bodiesOf(name)
    if (bodies.length > 0) return bodies.some((body) => !this.old().includes(body))
    const { old } = this.runs
    if (!ranBefore) return old.status === "passed" || !isBroken(old) || !this.inspection.roles.hasTests
    // CTest's tests are whole programs.
    const program = (path: string): string => posix.parse(path).name.replace(/^test[-_]?|[-_.]?test$/g, "")
    const isGreen = !this.redTitles.includes(titleOf(name))
    return isGreen && this.changed.some(({ path }) => /\.c(c|pp|xx)?$/.test(path) && program(path) === program(name))
  }

  private bodiesOf(name: string): string[] {
    return this.changed.flatMap(({ text }) => bodiesOf(text, titleOf(name)))
  }

  private followsInOld(titles: string[], body: string): boolean {
    const old = this.old()
    for (let at = body ? old.indexOf(body) : -1; at >= 0; at = old.indexOf(body, at + 1))
      if (titles.some((title) => old.endsWith(title, at))) return true
    return false
  }

  private old(): string {
    const { roles, changes } = this.inspection
    if (this.oldText !== undefined) return this.oldText
    // Only a red test is worth copying. Otherwise one that reads the same in a file that is unchanged is another test.
    const groups = this.runs.old.status === "passed" ? [] : roles.groups
    const tests = groups.flatMap(({ is, isTest, paths }) => (is === "bar" && isTest ? paths : []))
    const paths = new Set([...tests, ...[...changes.files, ...changes.allowed].map(({ path }) => path)])
    this.oldText = [...paths].map((path) => (isCode(path) ? bare(changes.before.text(path) ?? "") : "")).join("\n")
    return this.oldText
  }
}

function namesOf(proofs: Proof[]): string {
  return listed(proofs.map(({ name }) => JSON.stringify(name)))
}

function cannotTell(check: CommandCheck, why: string): string {
  return `Could not tell whether ${nameOfCheck(check)} holds, since ${why}. The work is kept.`
}
