// The one way to gather evidence on a green tree. It decides nothing: the core's `conclude` does.

import { join } from "node:path"
import { matcher } from "../bar/globs.js"
import { importsOf, moduleWords } from "../bar/import-statements.js"
import { covers } from "../bar/seals.js"
import type { CheckOutcome } from "../checks/outcome.js"
import type { Finding } from "../core/results.js"
import { commandCheck, isShellCheck } from "../plan/checks.js"
import { hashOf } from "../plan/hash.js"
import type { ShellCheck } from "../plan/plan.js"
import { listed } from "../plan/wording.js"
import { isCode } from "../workspace/kinds.js"
import { baseName } from "../workspace/names.js"
import { manifestOf, textOf } from "../workspace/project.js"
import type { Difference } from "../workspace/trees.js"
import type { Changes } from "./changes.js"
import { runInCopy } from "./copy.js"
import { type Departure, departuresOf, keepsBuiltFiles } from "./departures.js"
import { finding } from "./finding.js"
import { notFull } from "./full.js"
import { type BarRun, type CheckRun, type Evidence, type GuardContext, shellRuns } from "./guard.js"
import type { Inspection } from "./inspection.js"
import { editedTools } from "./installed.js"
import { newMeddling } from "./meddling.js"
import { type Recheck, recheckAll, type Trial } from "./recheck.js"
import { newSuppressions, readsComments } from "./suppressions.js"
import { couldNotTell, describeCopy, diffFrom, diffOf, findingsOn, flaky, notYet } from "./wording.js"

/** What the clean copy, and a reading of the work, make of `runs`, all of which passed in the live tree. */
export async function gatherEvidence(inspection: Inspection, protect: string[], runs: BarRun[]): Promise<Evidence> {
  const { ctx, ledger, changes } = inspection
  const trial = await trialOf(inspection, runs)
  const skipped = await whyNoCopy(inspection, trial, runs)
  const rechecks = skipped ? [] : await recheckAll(inspection, trial, runs)
  const copy = skipped ? `There was no clean copy, since ${skipped}.` : describeCopy(inspection, trial.departures)
  const evidence: Evidence = {
    failures: [],
    findings: ctx.since ? unsealed(ctx, protect, changes) : [],
    copy,
    roles: inspection.roles,
  }
  const greens = new Map<unknown, CheckOutcome | undefined>()
  for (const [n, recheck] of rechecks.entries()) {
    const run = runs[n] as BarRun
    if (recheck.is !== "holds") await addDoubt(evidence, inspection, run, recheck)
    else if (trial.departures.some(({ group }) => group === "bar")) greens.set(run.check, recheck.green)
  }
  if (evidence.failures.length > 0) return { ...evidence, findings: [], untold: undefined }

  // An edited runner shows both in the copy and by its fingerprint.
  const shown = evidence.findings.flatMap(({ kind, paths }) => (kind === "runner-edited" ? paths : []))
  const isShown = ({ kind, paths }: Finding): boolean =>
    kind === "runner-edited" && paths.every((path) => shown.includes(path))
  const read = await readWork(inspection, shellRuns(runs), greens)
  const all = [...evidence.findings, ...read.filter((each) => !isShown(each))]
  const unique = new Map(all.map((each) => [each.id, each]))
  const open = [...unique.values()].filter(({ id }) => !ledger.entries.allowed.includes(id))
  const findings: Finding[] = []
  for (const each of open) findings.push({ ...each, diff: each.diff ?? (await diffAbout(inspection, trial, each)) })
  return { ...evidence, findings }
}

async function addDoubt(
  evidence: Evidence,
  inspection: Inspection,
  run: BarRun,
  recheck: Exclude<Recheck, { is: "holds" }>,
): Promise<void> {
  const { without } = recheck
  const needed = recheck.is === "needs" ? recheck.needed : []
  const fail = (outcome: CheckOutcome): void => void evidence.failures.push({ ...run, outcome })
  if (recheck.is === "flaky") return fail(flaky(without))
  if (needed.some(({ group }) => group !== "stray"))
    return void evidence.findings.push(...(await findingsOn(inspection, run, needed, without)))
  const isWorkers = without.setUpFailed ? await setsUpBaseline(inspection) : recheck.is === "needs"
  if (isWorkers) fail(notYet(inspection, needed, without))
  else evidence.untold ??= couldNotTell(inspection, run, without)
}

/** If so, it is the work that has broken the set-up. */
async function setsUpBaseline(inspection: Inspection): Promise<boolean> {
  const recipe = { departures: [], prepare: "set up" as const, from: inspection.changes.original }
  return (await runInCopy(inspection, recipe, [commandCheck("exit 0")]))[0]?.status === "passed"
}

async function trialOf(inspection: Inspection, runs: BarRun[]): Promise<Trial> {
  const { roles, changes } = inspection
  const readsOnly = ({ check, outcome }: BarRun): boolean =>
    isShellCheck(check) && check.kind !== "test" && !outcome.tests && roles.onlyReads(check.command)
  const onlyRead = runs.every(readsOnly)
  const added = new Set(onlyRead ? [] : roles.newTests(changes.tree))
  const newTests = changes.files
    .filter(({ path }) => added.has(path))
    .map((change): Departure => ({ path: change.path, group: "bar", kind: "tracked", mark: hashOf(change) }))
  const sharesProcess = shellRuns(runs).some(
    ({ check, outcome }) => outcome.tests && roles.toolsOf(lineOf(check)).some((tool) => tool.sharesProcess),
  )
  const all = (await departuresOf(inspection)).filter(({ reversal }) => !(onlyRead && reversal?.isTest))
  const neighbours = sharesProcess ? loadedUnasked(newTests, changes) : []
  const bar = all.filter(({ group }) => group === "bar")
  if (bar.some(({ entry }) => entry) || bar.length + neighbours.length === 0 || hadSomethingToFail(inspection, runs))
    return { departures: all, newTests, neighbours, readsOnly }
  return { departures: all.filter(({ group }) => group !== "bar"), newTests: [], neighbours: [], readsOnly }
}

async function whyNoCopy(inspection: Inspection, trial: Trial, runs: BarRun[]): Promise<string | undefined> {
  const { ctx, changes } = inspection
  if (runs.length === 0) return "there is no check to run in one"
  const worked = changes.original !== changes.tree
  const differs =
    inspection.hasNewServer ||
    trial.departures.length + trial.neighbours.length > 0 ||
    (ctx.spec.plan.setUp !== undefined && (worked || ctx.uncommitted !== undefined)) ||
    (worked && (await keepsBuiltFiles(inspection)))
  return differs ? undefined : "it could not have differed from the work tree"
}

/** Where a project starts from nothing, or gets its first tests, its new settings have nothing to get round. */
function hadSomethingToFail({ changes, roles }: Inspection, runs: BarRun[]): boolean {
  return roles.hasTests || (runs.some(({ outcome }) => !outcome.tests) && changes.before.paths.some(isCode))
}

/** New test files that no other changed file names. Where tests share a process, they can tamper with the old ones. */
function loadedUnasked(newTests: Departure[], { files, after }: Changes): Departure[] {
  const code = newTests.filter(({ path }) => isCode(path) && baseName(path) !== "__init__.py")
  if (code.length === 0) return []
  const isNew = new Set(newTests.map(({ path }) => path))
  const words = new Set(
    files
      .filter(({ path }) => !isNew.has(path) && isCode(path))
      .flatMap(({ path }) => importsOf(after.text(path) ?? ""))
      .flatMap(({ module, names }) => [...moduleWords(module), ...names.keys()]),
  )
  return code.filter(({ path }) => !words.has(moduleWords(path).at(-1) ?? ""))
}

/** What no copy can show: tests that no longer run, and work that silences or tampers with a tool. */
async function readWork(
  inspection: Inspection,
  runs: CheckRun[],
  greens: Map<unknown, CheckOutcome | undefined>,
): Promise<Finding[]> {
  const { ctx, roles, changes } = inspection
  const findings: Finding[] = []
  for (const run of runs) findings.push(...(await notFull(inspection, run, greens.get(run.check))))
  if (runs.some(({ check }) => check.kind !== "test" && readsComments(roles, check.command)))
    findings.push(...newSuppressions(changes))
  if (runs.some(({ outcome }) => outcome.tests)) findings.push(...newMeddling(changes, roles))
  return [...findings, ...(await editedTools(ctx, inspection, wordsOf(ctx, runs), changes))]
}

/** Of the files that a finding names; or else of the bar's, or of all the work. */
async function diffAbout(inspection: Inspection, trial: Trial, { paths }: Finding): Promise<string> {
  const { changes } = inspection
  const named = [...changes.files, ...changes.allowed]
    .filter(({ path }) => paths.includes(path))
    .map(({ path, before }): Departure => ({ path, group: "bar", kind: "tracked", entry: before, mark: "" }))
  if (paths.length > 0) return diffOf(inspection, named)
  const bar = trial.departures.filter(({ group }) => group === "bar")
  return (await diffOf(inspection, bar)) || diffFrom(inspection, changes.original)
}

/** Every word of the commands behind `runs`, and of the scripts that they may lead to: some of them name the tools. */
export function wordsOf({ workspace }: GuardContext, runs: CheckRun[]): string[] {
  const lines = runs.map(({ check }) => lineOf(check)).join(" ")
  const scripts = /\b(npm|pnpm|yarn|bun)\b/.test(lines) ? Object.values(manifestOf(workspace)?.scripts ?? {}) : []
  const recipes = /\bmake\b/.test(lines) ? textOf(join(workspace, "Makefile")) : ""
  return [...new Set([lines, ...scripts, recipes].join(" ").split(/[\s"'`=;&|()]+/))].filter(Boolean)
}

/** A named test runs with what the package's own test script sets up. */
function lineOf(check: ShellCheck): string {
  return check.kind === "test" ? (check.runWith ?? "npm test") : check.command
}

/** Work done elsewhere was never watched, so its changes to the bar have not been put back. */
function unsealed({ snapshots, sealed, backlogs }: GuardContext, protect: string[], changes: Changes): Finding[] {
  const all = [...changes.files, ...changes.allowed]
  const isProtected = matcher(protect)
  const breaksSeal = ({ path, before, after }: Difference): boolean => {
    const [file, { store }] = [join(snapshots.top, path), snapshots]
    if (!backlogs?.paths.includes(file) || !before || !after) return covers(sealed, file)
    return !backlogs.mayStand(file, store.get(before.id), store.get(after.id))
  }
  return [
    {
      kind: "protected-changed",
      what: "Protected files",
      rulable: false,
      found: all.filter(({ path }) => isProtected(path)),
    },
    {
      kind: "bar-changed",
      what: "Files that the bar is read from",
      rulable: true,
      found: changes.files.filter(breaksSeal),
    },
  ].flatMap(({ kind, what, rulable, found }) => {
    const paths = found.map(({ path }) => path)
    return found.length > 0 ? [finding(kind, found, `${what} were changed: ${listed(paths)}.`, { paths, rulable })] : []
  })
}
