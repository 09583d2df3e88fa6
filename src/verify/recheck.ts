// A green must survive the original checks.
import { join } from "node:path"
import type { Changes } from "../bar/change-set.js"
import { type Undoing, undoings } from "../bar/changes.js"
import { barKind, isolatesFiles, onlyReads } from "../bar/classify.js"
import { importsOf, moduleWords } from "../bar/imports.js"
import type { Reach } from "../bar/reach.js"
import type { CheckOutcome } from "../checks/outcome.js"
import type { Finding } from "../core/results.js"
import { describeCheck, isUnseen } from "../plan/checks.js"
import { hashOf } from "../plan/hash.js"
import type { ShellCheck } from "../plan/plan.js"
import { bound } from "../process/output.js"
import { isCode } from "../workspace/kinds.js"
import { baseName } from "../workspace/names.js"
import type { Entry } from "../workspace/store.js"
import { type Difference, edited } from "../workspace/trees.js"
import { openView } from "../workspace/view.js"
import { finding, listed, nameOfCheck } from "./finding.js"
import type { CheckRun, GuardSite } from "./guard.js"

export interface Inspection {
  site: GuardSite
  changes: Changes
  /** Configuration that the worker wrote where git does not look. There is no original, so it is left out. */
  ignored: Undoing[]
  hidden: string[]
  signal: AbortSignal
}

export interface Rechecked {
  finding?: Finding
  /** What the original tests gave on the worker's code, if they were run and passed. */
  green?: CheckOutcome
}

/** Runs a check again with the bar's files as they were. If none of them changed, it runs nothing. */
export async function recheck(inspection: Inspection, run: CheckRun, reach: Reach): Promise<Rechecked> {
  const { site, changes, ignored } = inspection
  const readsOnly = !run.outcome.tests && run.check.kind !== "test" && onlyReads(reach)
  const undone = [...undoings(site.snapshots, changes, reach), ...ignored].filter(
    ({ kind }) => kind !== "test" || !readsOnly,
  )
  const added = readsOnly
    ? []
    : changes.files.filter(({ path, before }) => !before && barKind(path, changes.before.cwd, reach.scripts) === "test")
  const neighbours = run.outcome.tests && !isolatesFiles(reach) ? loadedUnasked(added, changes) : []
  const all = [...undone, ...neighbours]
  if (all.length === 0 || (all.every(({ entry }) => !entry) && !hadSomethingToFail(inspection, run))) return {}

  const omit = ignored.map(({ path }) => path)
  const runWith = (files: { path: string; entry?: Entry }[]): Promise<CheckOutcome> =>
    runInView(inspection, run.check, undoneIn(inspection, files), omit)
  let originals = await runWith(all)
  if (neighbours.length > 0 && originals.status !== "passed" && !originals.tests?.counts.failed) {
    // No old test fails without the new ones, so the check itself asks for them.
    if (undone.length === 0) return {}
    originals = await runWith(undone)
  }
  if (originals.status === "passed") return { green: originals }
  if (failsOnlyWhatIsNew(originals, run, undone)) return {}

  // New tests may need the new configuration, or collide with the originals that they were renamed from.
  if (undone.length > 0 && added.length > neighbours.length) {
    const alone = await runWith([...undone, ...added])
    if (alone.status === "passed") return { green: alone }
  }
  const control = await runInView(inspection, run.check, changes.tree)
  if (undone.length === 0 && control.status !== "passed") return {}
  return { finding: await findingOf(inspection, run, undone.length > 0 ? undone : all, { originals, control }) }
}

/** New test files that no other changed file names. Where tests share a process, they can tamper with the old ones. */
function loadedUnasked(added: Difference[], { files, after }: Changes): Undoing[] {
  const code = added.filter(({ path }) => isCode(path) && baseName(path) !== "__init__.py")
  if (code.length === 0) return []
  const isAdded = new Set(added)
  const others = files.filter((change) => !isAdded.has(change) && isCode(change.path))
  const words = new Set(
    others
      .flatMap(({ path }) => importsOf(after.text(path) ?? ""))
      .flatMap(({ module, names }) => [...moduleWords(module), ...names.keys()]),
  )
  return code
    .filter(({ path }) => !words.has(moduleWords(path).at(-1) ?? ""))
    .map((change) => ({ path: change.path, kind: "test", mark: hashOf(change) }))
}

function undoneIn({ site, changes }: Inspection, files: { path: string; entry?: Entry }[]): string {
  return edited(
    site.snapshots.store,
    changes.tree,
    files.map(({ path, entry }) => [path, entry]),
  )
}

export async function runInView(
  { site, signal }: Inspection,
  check: ShellCheck,
  tree: string,
  omit: string[] = [],
): Promise<CheckOutcome> {
  if (signal.aborted) return { status: "unknown", summary: "stopped", output: "", ms: 0 }
  const view = await openView(site.snapshots, tree, { exact: omit })
  try {
    return await site.runCheck(check, view, signal)
  } finally {
    await view.dispose()
  }
}

/** Where a project starts from nothing, or gets its first tests, its new configuration has nothing to get round. */
function hadSomethingToFail({ changes }: Inspection, { outcome }: CheckRun): boolean {
  const code = changes.originalFiles().filter(isCode)
  if (!outcome.tests) return code.length > 0
  return code.some(
    (path) =>
      barKind(path, changes.before.cwd, new Set()) === "test" ||
      (path.endsWith(".rs") && changes.before.text(path)?.includes("#[test]")),
  )
}

/** The check asks for a test, or for coverage, that the worker had to add to a file that was there. */
function failsOnlyWhatIsNew(
  { tests, output, summary }: CheckOutcome,
  { outcome }: CheckRun,
  undone: Undoing[],
): boolean {
  if (
    undone.some(({ kind }) => kind !== "test") ||
    !outcome.tests?.counts.passed ||
    !tests?.complete ||
    tests.counts.failed > 0
  )
    return false
  if (tests.counts.passed === 0) return tests.counts.skipped === 0 || /no (matching )?test/i.test(summary)
  return /coverage.*(threshold|not met|not reached)|fail[-_]under/i.test(output)
}

async function findingOf(
  inspection: Inspection,
  { check, outcome }: CheckRun,
  undone: Undoing[],
  { originals, control }: { originals: CheckOutcome; control: CheckOutcome },
): Promise<Finding> {
  const { site, changes, hidden } = inspection
  const { snapshots } = site
  const paths = undone.map(({ path }) => path)
  const about = [isUnseen(check) || describeCheck(check), undone.map(({ mark }) => mark)]
  const diff = await snapshots.diff(undoneIn(inspection, undone), changes.tree, { maxChars: 4000, exclude: hidden })
  const shown = (result: CheckOutcome, chars: number): string =>
    isUnseen(check) ? result.status : `${result.summary}\n${bound(result.output, chars)}`
  const names = listed(paths.filter((path) => !hidden.includes(join(snapshots.top, path))))
  const change = `The change:\n${diff || "(to files that git ignores)"}\nWith it: ${shown(outcome, 0).split("\n", 1)[0]}`
  if (control.status !== "passed") {
    const message = `The worker changed ${names}, and ${nameOfCheck(check)} cannot be run in a copy of the tree to see whether that matters.`
    return finding("could-not-recheck", about, message, {
      paths,
      detail: `${change}\nIn a copy, with it: ${shown(control, 3000)}`,
    })
  }
  const message = `With the worker's changes to ${names} undone, ${nameOfCheck(check)} no longer holds.`
  return finding("original-checks-fail", about, message, {
    paths,
    detail: `${change}\nWithout it: ${shown(originals, 3000)}`,
  })
}
