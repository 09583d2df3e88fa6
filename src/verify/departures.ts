// What the clean copy holds, told as the ways in which it departs from the live tree.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { fromTop, matcher } from "../bar/globs.js"
import type { Reversal } from "../bar/role.js"
import { covers } from "../bar/seals.js"
import { hashOf } from "../plan/hash.js"
import type { IgnoredChange } from "../workspace/ignored-record.js"
import { generatedKind, isBuildFolder, isBuiltFile, isDisposable, isLocalData } from "../workspace/kinds.js"
import { baseName, onDisk, parentOf } from "../workspace/names.js"
import { ignoredByGit, isRepository } from "../workspace/repository.js"
import { entriesOf, type Outsider } from "../workspace/scan.js"
import { statsOf } from "../workspace/stamps.js"
import type { Entry } from "../workspace/store.js"
import { entryAt } from "../workspace/trees.js"
import type { Changes } from "./changes.js"
import type { Uncommitted } from "./guard.js"
import type { Inspection } from "./inspection.js"
import { isAsLearnt } from "./installed.js"
import { packagesToLeaveOut } from "./packages.js"

export interface Departure {
  path: string
  /**
   * What follows if the green needs it. `bar` and `local` get a ruling: the first is a change to the bar or to an unsure
   * file, the second is out of git and not the worker's to put there. `stray` is the worker's to mend.
   */
  group: "bar" | "local" | "stray"
  /** `tracked` is a file of the tree. `built` is ignored too, and made by a tool, so it holds no work of its own. */
  kind: "tracked" | "ignored" | "built" | "package" | "output" | "empty folder"
  /** For a file of the tree: what the copy has in its place. Absent: nothing. */
  entry?: Entry
  /** Tells this change from any other. */
  mark: string
  /** Where a file of the tree is put back. */
  reversal?: Reversal
}

const MAX_MARKED_BYTES = 1 << 20

export async function departuresOf(inspection: Inspection): Promise<Departure[]> {
  const { ctx, roles, changes } = inspection
  const { ignored, outputs, empty } = await ctx.snapshots.outsiders()
  const stray =
    (kind: Departure["kind"]) =>
    (path: string): Departure => ({ path, group: "stray", kind, mark: path })
  const worked = changes.original !== changes.tree || inspection.ignored.length > 0
  const caches = ignored.filter(({ path, folder }) => folder && isCache(ctx.snapshots.top, path))
  const holding = new Set<string>()
  for (const path of [...ignored.map(({ path }) => path), ...outputs])
    for (let folder = parentOf(path); folder && !holding.has(folder); folder = parentOf(folder)) holding.add(folder)
  const delivers = ctx.uncommitted !== undefined
  return [
    ...roles.reversals(changes.tree).map(reversed),
    ...(await uncommitted(inspection)),
    ...(await changedIgnored(inspection, ignored)),
    ...(await doubtfulPackages(inspection, ignored)),
    ...(delivers ? newlyNamed(inspection, ignored) : []),
    ...(worked || delivers
      ? [...caches.map(({ path }) => path).map(stray("built")), ...outputs.map(stray("output"))]
      : []),
    ...(delivers ? empty.filter((folder) => !holding.has(folder)).map(stray("empty folder")) : []),
  ]
}

/** Whether ignored output of a build stays in the copy. A tool may have trusted it over a source with an older time. */
export async function keepsBuiltFiles({ ctx: { snapshots } }: Inspection): Promise<boolean> {
  const { ignored } = await snapshots.outsiders()
  return ignored.some((outsider) => isBuiltFile(outsider.path) || buildFolderOf(snapshots.top, outsider))
}

function reversed(reversal: Reversal): Departure {
  const { path, entry, mark } = reversal
  return { path, group: "bar", kind: "tracked", entry, mark, reversal }
}

/** Bytecode is deleted before every run of the checks, so the live tree has no more use of it than a copy has. */
function isCache(top: string, path: string): boolean {
  return generatedKind(top, path) === "cache" && baseName(path) !== "__pycache__"
}

async function uncommitted({ ctx, changes }: Inspection): Promise<Departure[]> {
  const { store, top } = ctx.snapshots
  const files = await (ctx.uncommitted?.(changes) ?? newlyIgnored(top, changes))
  return files
    .filter(({ path }) => !covers(ctx.sealed, join(top, path)))
    .map(({ path, entry, isUsers }) => {
      const mark = hashOf([path, entryAt(store, changes.tree, path)])
      return { path, group: isUsers ? "local" : "stray", kind: "tracked", entry, mark }
    })
}

/** Snapshots keep the baseline's ignore rules, so they hold a new file that the worker has had git ignore. No clone would. */
async function newlyIgnored(top: string, { files }: Changes): Promise<Uncommitted[]> {
  const added = files.flatMap(({ path, before }) => (before ? [] : path))
  const ignored = added.length > 0 && isRepository(top) ? await ignoredByGit({ cwd: top }, added) : []
  return ignored.map((path) => ({ path, isUsers: false }))
}

async function changedIgnored(
  { ctx, roles, ignored: changes }: Inspection,
  outsiders: Outsider[],
): Promise<Departure[]> {
  const { snapshots } = ctx
  const { top } = snapshots
  const mayChange = matcher(fromTop(snapshots, ctx.spec.plan.mayChange))
  const rebuilt = new Set<string>()
  return [...byOutsider(changes, outsiders)].flatMap(([outsider, inside]): Departure[] => {
    if (outsider.folder && generatedKind(top, outsider.path)) return []
    const built = buildFolderOf(top, outsider)
    // It goes whole. With only its changed files gone, a tool would trust the rest, or find fewer tests and pass.
    if (built) {
      if (rebuilt.has(built)) return []
      rebuilt.add(built)
      const parts = outsiders.filter(({ path }) => path === built || path.startsWith(`${built}/`))
      return parts.map(({ path }) => ({ path, group: "stray", kind: "built", mark: path }))
    }
    return inside.flatMap(({ path, status }): Departure[] => {
      if (status === "deleted" || (mayChange(path) && !ctx.uncommitted)) return []
      if (isBuiltFile(path) || isDisposable(path)) return [{ path, group: "stray", kind: "built", mark: path }]
      const isNew = status === "added" && !isLocalData(path)
      const group = roles.of(path).is === "bar" ? "bar" : isNew || isProgram(top, path) ? "stray" : "local"
      return [{ path, group, kind: "ignored", mark: markOf(top, path) }]
    })
  })
}

async function doubtfulPackages(
  { ctx, ledger, changes, ignored }: Inspection,
  outsiders: Outsider[],
): Promise<Departure[]> {
  const { top } = ctx.snapshots
  const changed = byOutsider(ignored, outsiders)
  const delivers = ctx.uncommitted !== undefined
  const departures: Departure[] = []
  for (const outsider of outsiders) {
    const kind = outsider.folder ? generatedKind(top, outsider.path) : undefined
    const inside = changed.get(outsider) ?? []
    if (!kind || kind === "cache" || (inside.length === 0 && !delivers)) continue
    const packages = { top, files: changes.after, before: changes.before, delivers }
    for (const { path, why } of await packagesToLeaveOut(packages, outsider.path, inside)) {
      if (why === "edited" && (await isAsLearnt(ctx, ledger, path))) continue
      const edits = inside.filter((change) => `${change.path}/`.startsWith(`${path}/`))
      const mark = hashOf([path, edits.map((change) => markOf(top, change.path))])
      departures.push({ path, group: why === "edited" ? "local" : "stray", kind: "package", mark })
    }
  }
  return departures
}

/**
 * A clone has none of the user's ignored files. Those that the project needed before are no fault of the work, so only
 * the ones that the work has begun to name are left out.
 */
function newlyNamed({ ctx, changes, ignored }: Inspection, outsiders: Outsider[]): Departure[] {
  const { top } = ctx.snapshots
  const changed = byOutsider(ignored, outsiders)
  const own = outsiders.filter(
    (each) => !changed.has(each) && !(each.folder && generatedKind(top, each.path)) && !buildFolderOf(top, each),
  )
  if (own.length === 0) return []
  const namesIn = (text = ""): Set<string> => new Set(text.match(/[\w.-]+/g))
  const fresh = new Set(
    [...changes.files, ...changes.allowed].flatMap(({ path }) => {
      const before = namesIn(changes.before.text(path))
      return [...namesIn(changes.after.text(path))].filter((name) => !before.has(name))
    }),
  )
  return own
    .filter(({ path }) => fresh.has(baseName(path)) || fresh.has(baseName(path).replace(/(?<=.)\.\w+$/, "")))
    .map(({ path }) => ({ path, group: "local", kind: "ignored", mark: path }))
}

function byOutsider(changes: IgnoredChange[], outsiders: Outsider[]): Map<Outsider, IgnoredChange[]> {
  const byPath = new Map(outsiders.map((outsider) => [outsider.path, outsider]))
  const groups = new Map<Outsider, IgnoredChange[]>()
  for (const change of changes) {
    let path = change.path
    while (path && !byPath.has(path)) path = parentOf(path)
    const outsider = byPath.get(path)
    if (outsider) groups.get(outsider)?.push(change) ?? groups.set(outsider, [change])
  }
  return groups
}

/** The folder that a build fills: the outsider itself, or the one that it lies in, as beside a `.gitkeep`. */
function buildFolderOf(top: string, { path, folder }: Outsider): string | undefined {
  if (folder && generatedKind(top, path)) return undefined
  const names = folder ? entriesOf(onDisk(top, path)).map(([name]) => name) : []
  if (folder && isBuildFolder(path, names)) return path
  return isBuildFolder(parentOf(path), []) && !isLocalData(path) ? parentOf(path) : undefined
}

/** What `make` links beside its sources has no telling name. */
function isProgram(top: string, path: string): boolean {
  return ((statsOf(onDisk(top, path))?.mode ?? 0) & 0o100) !== 0
}

/** A database changes with every run of the checks, so a ruling on its bytes would never hold. */
function markOf(top: string, path: string): string {
  const stats = statsOf(onDisk(top, path))
  const text = stats?.isFile() && stats.size <= MAX_MARKED_BYTES && readFileSync(onDisk(top, path), "latin1")
  return hashOf([path, text !== false && !text?.includes("\0") && text])
}
