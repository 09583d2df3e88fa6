// Runs checks in disposable copies of the tree.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import type { CheckOutcome } from "../checks/outcome.js"
import type { ShellLine } from "../ecosystems/ecosystem.js"
import { isShellCheck } from "../plan/checks.js"
import type { MachineCheck } from "../plan/plan.js"
import { listed } from "../plan/wording.js"
import type { IgnoredChange } from "../workspace/ignored-record.js"
import { isCode } from "../workspace/kinds.js"
import { inTree, isWithin, onDisk } from "../workspace/names.js"
import { speaksOfOverlay } from "../workspace/overlay.js"
import { savedOriginals } from "../workspace/saved/originals.js"
import { statsOf } from "../workspace/stamps.js"
import { type Entry, LINK } from "../workspace/store.js"
import { differences, edited } from "../workspace/trees.js"
import { openView, type View, type ViewOptions } from "../workspace/view.js"
import type { Departure } from "./departures.js"
import type { CopyOutcome, RunInCopy } from "./guard.js"
import type { Inspection } from "./inspection.js"

/** How one copy is made. With no departures and no preparation, it has the worker's own files. */
export interface Recipe {
  departures: Departure[]
  /** `set up` runs the loop's line, if it has one; `build` runs what the project declares. */
  prepare?: "set up" | "build"
  /** The tree to start from, if not the worker's. */
  from?: string
}

const STOPPED: CheckOutcome = { status: "unknown", summary: "stopped", output: "", ms: 0 }

/** Runs `checks` in one copy, in their order, since one may use what another has built. */
export function runInCopy(inspection: Inspection, recipe: Recipe, checks: MachineCheck[]): Promise<CopyOutcome[]> {
  return withCopy(inspection, recipe, checks, async (run) => {
    const outcomes: CopyOutcome[] = []
    for (const check of checks) outcomes.push(await run(check))
    return outcomes
  })
}

/**
 * Keeps one copy open while `use` runs any of `checks` in it, as often as it likes. `use` is called a second time, on
 * a plain copy, if an overlay got in the way.
 */
export async function withCopy<T>(
  inspection: Inspection,
  recipe: Recipe,
  checks: MachineCheck[],
  use: (run: RunInCopy) => Promise<T>,
  overlay = true,
): Promise<T> {
  const { ctx, signal } = inspection
  if (signal.aborted) return use(async () => STOPPED)
  const live = await ctx.snapshots.latestTree()
  const view = await openCopy(inspection, recipe, checks, overlay)
  let isHindered = false
  let result: T
  try {
    const failure = await prepare(inspection, recipe, view)
    result = await use(async (check) => {
      const outcome = signal.aborted ? STOPPED : (failure ?? (await ctx.runCheck(check, view)))
      isHindered ||= outcome.status !== "passed" && speaksOfOverlay(outcome.output)
      return outcome.status === "passed" ? unlessRewritten(inspection, recipe, view, outcome) : outcome
    })
  } finally {
    await view.dispose()
  }
  if (!view.mount?.overlay) return result
  // An edit to the live tree shows through an overlay, whose checks were then not about this tree.
  const isVoid = isHindered || (await ctx.snapshots.peek()) !== live
  return isVoid ? withCopy(inspection, recipe, checks, use, false) : result
}

/** The worker's build may write over a test or its data as the check runs, which putting them back cannot undo. */
function unlessRewritten({ ctx }: Inspection, { departures }: Recipe, view: View, passed: CopyOutcome): CopyOutcome {
  const { store } = ctx.snapshots
  // A formatter in the check changes no more than this.
  const bare = (text = ""): string => text.replace(/[\s"'`;,()]/g, "")
  const rewritten = departures.flatMap(({ path, entry, reversal }) => {
    const decides = reversal?.role.is === "bar" && (reversal.isTest || isCode(path))
    if (!decides || !entry || entry.mode === LINK || store.isLarge(entry.id)) return []
    const file = join(view.mount?.dir ?? view.top, path)
    const now = statsOf(file)?.isFile() ? readFileSync(file, "latin1") : undefined
    return bare(now) === bare(store.get(entry.id).toString("latin1")) ? [] : path
  })
  if (rewritten.length === 0) return passed
  return { ...passed, status: "failed", summary: `it passes only after it has written over ${listed(rewritten)}` }
}

export function treeOf({ ctx, changes }: Inspection, { departures, from = changes.tree }: Recipe): string {
  const edits = departures.flatMap(({ path, kind, entry }) => (kind === "tracked" ? [[path, entry] as const] : []))
  return edited(ctx.snapshots.store, from, edits)
}

/** What to try, after a failure, for want of a `set up with` line. */
export function declaredBuilds(inspection: Inspection, recipe: Recipe): ShellLine[] {
  const { ctx, roles } = inspection
  if (ctx.spec.plan.setUp) return []
  return ctx.cloneSetUp ? [inWorkspace(inspection, ctx.cloneSetUp)] : roles.builds(treeOf(inspection, recipe))
}

async function openCopy(
  inspection: Inspection,
  recipe: Recipe,
  checks: MachineCheck[],
  overlay: boolean,
): Promise<View> {
  const { ctx, changes } = inspection
  const { snapshots } = ctx
  const { store, top } = snapshots
  const { outputs, empty } = await snapshots.outsiders()
  const gone = new Set(recipe.departures.flatMap(({ path, kind }) => (kind === "tracked" ? [] : path)))
  const kept: [string, Entry][] = []
  for (const path of outputs.filter((path) => !gone.has(path))) {
    const stats = statsOf(onDisk(top, path))
    if (stats) kept.push([path, await store.putFile(onDisk(top, path), stats)])
  }
  const { exact, putBack } = ignoredAsTheyWere(inspection, recipe, gone)
  return openView(snapshots, edited(store, treeOf(inspection, recipe), kept), {
    forChecks: true,
    exact,
    putBack,
    folders: empty.filter((path) => !gone.has(path)),
    // What was built from the baseline must look older than the work, even if the worker has set its times back.
    touch: differences(store, changes.original, changes.tree).map(({ path }) => path),
    mountWith:
      ctx.mountWith && checks.every(isShellCheck) ? { ...ctx.mountWith, ...(!overlay && { overlay }) } : undefined,
    readable: checks.some(({ kind }) => kind === "test"),
  })
}

/**
 * In place of an ignored file that a worker changed, such as a database that the tests write, the copy has the user's.
 * A build folder of CMake's holds the user's options as well as output, so it too goes back, if all of it can.
 */
function ignoredAsTheyWere(
  { ctx, ignored }: Inspection,
  { departures }: Recipe,
  gone: Set<string>,
): Pick<ViewOptions, "exact" | "putBack"> {
  const files = new Set(departures.flatMap(({ path, kind }) => (kind === "ignored" ? path : [])))
  const builds = departures
    .filter(({ path, kind }) => kind === "built" && statsOf(onDisk(ctx.snapshots.top, `${path}/CMakeCache.txt`)))
    .map(({ path }) => ({ folder: path, inside: ignored.filter((change) => isWithin(path, change.path)) }))
  const changed = ignored.filter(({ path }) => files.has(path))
  const putBack = savedOriginals(ctx.treeDir, [...changed, ...builds.flatMap(({ inside }) => inside)])
  // Left behind empty, a folder would pass for filled to a check that fills it only where it is missing.
  const stays = new Set(ignored.flatMap(({ path, newFolder }) => (gone.has(path) ? [] : newFolder)))
  const emptied = changed.flatMap(({ newFolder }) => (newFolder && !stays.has(newFolder) ? newFolder : []))
  const exact = new Set([...gone, ...emptied])
  for (const { folder, inside } of builds) {
    const isNew = ({ path, status }: IgnoredChange): boolean =>
      status === "added" && path === `${folder}/CMakeCache.txt`
    const isWhole =
      inside.length > 0 &&
      !inside.some(isNew) &&
      inside.every(({ path, status }) => status === "added" || putBack.has(path))
    if (isWhole) exact.delete(folder)
    for (const { path } of inside)
      if (isWhole) exact.add(path)
      else putBack.delete(path)
  }
  return { exact: [...exact], putBack }
}

async function prepare(inspection: Inspection, recipe: Recipe, view: View): Promise<CopyOutcome | undefined> {
  const { ctx } = inspection
  const { setUp } = ctx.spec.plan
  // A build that fails may still have made all that the checks need.
  if (recipe.prepare === "build") for (const line of declaredBuilds(inspection, recipe)) await ctx.runLine(line, view)
  if (!recipe.prepare || !setUp) return undefined
  const outcome = await ctx.runLine(inWorkspace(inspection, setUp), view)
  if (outcome.status === "passed") return undefined
  const summary = `the set-up \`${setUp}\` failed: ${outcome.summary}`
  return { status: "failed", summary, output: outcome.output, ms: outcome.ms, setUpFailed: true }
}

function inWorkspace({ ctx }: Inspection, line: string): ShellLine {
  return { line, cwd: inTree(ctx.snapshots.top, ctx.workspace) ?? "" }
}
