// Disposable copies of a tree, for judges and for checks.

import { copyFileSync, existsSync, mkdirSync, rmSync, symlinkSync, utimesSync } from "node:fs"
import { basename, delimiter, dirname, isAbsolute, join } from "node:path"
import { during } from "../process/steps.js"
import { shortageOf } from "../state/shortage.js"
import { instructionsAt } from "./kinds.js"
import { cachesAmong, makeParent, mirrorIgnored, relocateInBuild } from "./mirror.js"
import { childOf, inTree, onDisk, parentOf } from "./names.js"
import { linkOrigin, originLink } from "./origin.js"
import { canOverlay, makeOverlay, unlockOverlay } from "./overlay.js"
import { isRepository } from "./repository.js"
import type { Mount, Overlay, Sandbox } from "./sandbox/confinement.js"
import { canCover, worktreeOrigins } from "./sandbox/mount.js"
import { openScratch } from "./scratch.js"
import type { Snapshots } from "./snapshots.js"
import { statsOf } from "./stamps.js"
import { type Entry, FOLDER, LINK, type Store } from "./store.js"
import { differences, edited, entryAt, fileAt, filesOf, findIn } from "./trees.js"
import { borrowHistory, commitView } from "./view-git.js"

export interface View {
  /** Where programs find the view. With a `mount` it is the live tree's path, where this process finds the live tree. */
  top: string
  /** The workspace, under `top`. */
  cwd: string
  /** To be given to the sandbox that starts programs in the view. */
  mount?: Mount
  /** Where this process can read what the view has at `cwd`, if it was opened as `readable`. */
  readFrom: string
  /** `env` with its search paths, such as an activated virtualenv's, pointing into the view. */
  env(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv
  /** Ends what still runs in it. */
  beforeDisposal: (() => Promise<void>)[]
  dispose(): Promise<void>
}

export interface ViewOptions {
  /** Absolute paths, in the real tree, of files and folders to leave out. */
  hide?: string[]
  /** Absolute paths of files in the real tree that the view is to have, whatever they are. */
  keep?: string[]
  /** Files and folders, relative to the top, that are to be as `tree` has them even though they lie in an ignored place. */
  exact?: string[]
  /** Ignored files among `exact` to be written in another version. */
  putBack?: ReadonlyMap<string, (to: string | Buffer) => Promise<void>>
  /** Empty folders to hold. */
  folders?: string[]
  /** Files that must look newer than all that was built. Those that differ from the live tree's always do. */
  touch?: string[]
  /** Agents' instruction files get `.inert` after their names, for a program that cannot be told not to load them. */
  inert?: boolean
  /** Checks write to packages and ask git for history, so the view has its own of the first, and the second. */
  forChecks?: boolean
  /** Mounts the view at the tree's own path, if this sandbox can. Not for code that runs in this process. */
  mountWith?: { sandbox: Sandbox; env: NodeJS.ProcessEnv; overlay?: boolean }
  /** Services will run in it. They write to packages too. */
  serves?: boolean
  /** Programs start in the copy's own folder, though the tree's path leads there too. */
  ownFolder?: boolean
  /** This process is to read the view's files, which it cannot through an overlay. */
  readable?: boolean
}

/** One view in the making. */
interface Making extends ViewOptions {
  snapshots: Snapshots
  /** Without what is hidden. */
  tree: string
  /** The folder that holds the view's own files. */
  dir: string
  /** What must not come from the live tree. */
  omit: string[]
  /** The files that the live tree has in another version, or that it or `tree` lacks. */
  differing: string[]
}

const WRITERS = 8
/** Each judge of a panel asks for the same. */
const latestInert = new WeakMap<Store, { tree: string; inert: string }>()

/** A copy of `tree` in the temp folder, with the work tree's ignored files as of its latest snapshot. */
export function openView(snapshots: Snapshots, tree: string, options: ViewOptions = {}): Promise<View> {
  const doing = options.forChecks ? "making a clean copy for the checks" : "making a copy of the work tree to read"
  return during(doing, () => makeView(snapshots, tree, options))
}

async function makeView(snapshots: Snapshots, tree: string, options: ViewOptions): Promise<View> {
  const { store, top: live } = snapshots
  const { mountWith, forChecks } = options
  const scratch = await openScratch()
  try {
    // Tools take a project's name from its folder.
    const dir = join(scratch.dir, basename(live) || "tree")
    const making = await planView(snapshots, tree, dir, options)
    const origins = [{ top: live, link: originLink(dir) }, ...(mountWith ? worktreeOrigins(live, mountWith.env) : [])]
    const mounts = mountWith !== undefined && canCover(mountWith.sandbox, dir, origins)
    // An overlay can be mounted at one path only, and the copy of a worktree is needed at the checkout's too.
    const mayOverlay = mounts && mountWith.overlay !== false && !options.ownFolder && origins.length === 1
    const isReadable = !options.readable || making.differing.length === 0
    mkdirSync(dir)
    linkOrigin(live, dir)
    let overlay: Overlay | undefined
    if (mayOverlay && isReadable && canOverlay(mountWith.sandbox, live, scratch.dir))
      overlay = await writeLayers(making)
    else await writeCopy(making, mounts ? live : dir)

    const workspace = inTree(live, snapshots.workspace) ?? ""
    const top = mounts && !options.ownFolder ? live : dir
    await addExtras(making, workspace, top)
    if (forChecks) borrowHistory(live, dir, origins)
    else if (isRepository(live)) await commitView(store, making.tree, dir)
    const beforeDisposal: View["beforeDisposal"] = []
    const covers = origins.map(({ top }) => top)
    return {
      ...{ top, cwd: join(top, workspace), readFrom: join(overlay ? live : dir, workspace) },
      // A judge's overlay has no link to the tree, so the tree is not shown to it at all.
      mount: mounts ? { dir, covers, overlay, origins: overlay && !forChecks ? [] : origins } : undefined,
      env: (env) => redirected(env, live, top),
      beforeDisposal,
      async dispose() {
        for (const end of beforeDisposal) await end()
        if (overlay) unlockOverlay(overlay)
        await scratch.dispose()
      },
    }
  } catch (error) {
    await scratch.dispose()
    throw shortageOf(error, scratch.dir) ?? error
  }
}

async function planView(snapshots: Snapshots, whole: string, dir: string, options: ViewOptions): Promise<Making> {
  const { store } = snapshots
  const hidden = snapshots.pathsOf(options.hide ?? [])
  const removals = hidden.map((path) => [path, undefined] as const)
  const visible = edited(store, whole, removals)
  const tree = options.inert ? withInertInstructions(store, visible) : visible
  const [live, { ignored }] = [await snapshots.latestTree(), await snapshots.outsiders()]
  const instructions = options.inert ? ignored.map(({ path }) => path).filter(instructionsAt) : []
  const differing = differences(store, live, tree).map(({ path }) => path)
  return { ...options, snapshots, tree, dir, differing, omit: [...hidden, ...instructions, ...(options.exact ?? [])] }
}

/** Every file is written. Programs will find them at `seenAt`. */
async function writeCopy(making: Making, seenAt: string): Promise<void> {
  const { snapshots, tree, dir, omit, forChecks, differing, touch = [] } = making
  const { store, top } = snapshots
  const fresh = new Set([...differing, ...touch])
  const now = Date.now()
  // A file keeps its time, as under an overlay, so that a build redoes just what it would there.
  const timeOf = (path: string): number => (fresh.has(path) ? now : (statsOf(onDisk(top, path))?.mtimeMs ?? now))
  await writeFiles(making, filesOf(store, tree).values(), seenAt, forChecks ? timeOf : undefined)
  const { ignored } = await snapshots.outsiders()
  await mirrorIgnored({ from: top, to: dir, seenAt, omit, whole: forChecks || making.serves }, ignored)
  linkOuterPackages(top, dirname(dir))
}

/** Only what differs from the live tree is written, and the rest shows through. */
async function writeLayers(making: Making): Promise<Overlay> {
  const { snapshots, tree, dir, omit, differing, touch = [], forChecks = false } = making
  const { store, top } = snapshots
  const { ignored, outputs, repositories, empty } = await snapshots.outsiders()
  const gone = new Set([...omit, ...outputs, ...snapshots.leftOut, ...cachesAmong(top, ignored, forChecks)])
  for (const path of ["", ...repositories]) gone.add(childOf(path, ".git"))
  for (const path of differing) if (!fileAt(store, tree, path)) gone.add(path)
  // A folder goes with the last thing in it, as it does from a plain copy.
  const held = new Set<string>()
  for (const { path } of ignored) if (!gone.has(path)) for (let up = path; up; up = parentOf(up)) held.add(up)
  const ignoredPaths = new Set(ignored.map(({ path }) => path))
  const isIgnored = (path: string): boolean => path !== "" && (ignoredPaths.has(path) || isIgnored(parentOf(path)))
  for (const path of empty) if (!held.has(path)) gone.add(path)
  for (const path of gone) {
    const up = parentOf(path)
    if (up && !held.has(up) && !isIgnored(up) && !entryAt(store, tree, up)) gone.add(up)
  }

  const files = new Map<string, Entry>()
  for (const path of [...differing, ...touch, ...gone]) {
    const entry = entryAt(store, tree, path)
    if (entry?.mode === FOLDER) for (const [name, file] of filesOf(store, entry.id, path)) files.set(name, file)
    else if (entry) files.set(path, entry)
  }
  const now = Date.now()
  await writeFiles(making, files.entries(), top, () => now)
  return makeOverlay(top, dirname(dir), gone)
}

/** Creating files is most of a view's cost, so several threads share it. `timeOf` gives epoch milliseconds. */
async function writeFiles(
  { snapshots: { store, top }, dir }: Making,
  files: IterableIterator<[string, Entry]>,
  seenAt: string,
  timeOf?: (path: string) => number,
): Promise<void> {
  const folders = new Set([""])
  const writers = Array.from({ length: WRITERS }, async () => {
    for (const [path, entry] of files) {
      if (!folders.has(parentOf(path))) mkdirSync(onDisk(dir, parentOf(path)), { recursive: true })
      folders.add(parentOf(path))
      const file = onDisk(dir, path)
      const target = entry.mode === LINK ? store.get(entry.id).toString() : ""
      // An absolute link into the tree would be read and written through.
      const inside = seenAt !== top && isAbsolute(target) ? inTree(top, target) : undefined
      if (inside === undefined) await store.writeOut(entry, file)
      else symlinkSync(join(seenAt, inside), file)
      const seconds = timeOf && !target ? timeOf(path) / 1000 : undefined
      if (seconds !== undefined) utimesSync(file, seconds, seconds)
      await store.pause()
    }
  })
  // All must have stopped before the folder is removed.
  await Promise.allSettled(writers)
  await Promise.all(writers)
}

async function addExtras(
  { snapshots, dir, folders = [], keep = [], putBack }: Making,
  workspace: string,
  seenAt: string,
): Promise<void> {
  const isFree = (path: string): boolean => makeParent(dir, path) && !statsOf(onDisk(dir, path))
  for (const path of [workspace, ...folders]) if (isFree(path)) mkdirSync(onDisk(dir, path))
  for (const [path, write] of putBack ?? []) {
    // A saved copy that is damaged is one that the view goes without.
    if (isFree(path)) await write(onDisk(dir, path)).catch(() => rmSync(onDisk(dir, path), { force: true }))
    if (seenAt !== snapshots.top) relocateInBuild({ from: snapshots.top, to: dir }, path)
  }
  for (const path of snapshots.pathsOf(keep)) {
    const file = onDisk(snapshots.top, path)
    if (statsOf(file)?.isFile() && isFree(path)) copyFileSync(file, onDisk(dir, path))
  }
}

function withInertInstructions(store: Store, tree: string): string {
  const known = latestInert.get(store)
  if (known?.tree === tree) return known.inert
  const paths = findIn(store, tree, (name) => instructionsAt(name) !== undefined)
  const moves = paths.flatMap((path) => [
    [path, undefined] as const,
    [`${path}.inert`, entryAt(store, tree, path)] as const,
  ])
  const inert = edited(store, tree, moves)
  latestInert.set(store, { tree, inert })
  return inert
}

/** Node looks for packages in the folders above the tree as well. */
export function linkOuterPackages(top: string, above: string): void {
  for (let dir = top; dir !== dirname(dir); dir = dirname(dir)) {
    const packages = join(dirname(dir), "node_modules")
    if (!existsSync(packages)) continue
    symlinkSync(packages, join(above, "node_modules"), "junction")
    return
  }
}

export function redirected(env: NodeJS.ProcessEnv, from: string, to: string): NodeJS.ProcessEnv {
  const move = (dir: string): string => {
    const path = isAbsolute(dir) ? inTree(from, dir) : undefined
    return path === undefined ? dir : join(to, path)
  }
  const result = { ...env }
  for (const name of ["PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH"]) {
    if (env[name]) result[name] = env[name].split(delimiter).map(move).join(delimiter)
  }
  return result
}
