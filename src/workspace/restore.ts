// What has to change on disk to turn one stored tree into another.
import { chmodSync } from "node:fs"
import { dirname, sep } from "node:path"
import { LoopError } from "../errors.js"
import { childOf, onDisk, parentOf } from "./names.js"
import { type ReplaceContext, type Replacement, raw, replaceFiles } from "./replace.js"
import { entriesOf } from "./scan.js"
import { statsOf } from "./stamps.js"
import { type Entry, LINK, PROGRAM, type Store } from "./store.js"
import { type Difference, differences, sameEntry } from "./trees.js"

interface RestoreContext extends Omit<ReplaceContext, "treeDir"> {
  store: Store
}

export interface TreeChanges extends Pick<Replacement, "remove" | "write"> {
  /** Files of the wanted tree in whose way stands something that the present tree does not hold. */
  blocked: [path: string, entry: Entry][]
}

/**
 * Turns the work tree, which `saved` has just recorded, into `tree`, or throws with nothing changed. Only files of
 * `saved` are removed or replaced. Returns the paths that could not be written because something unsaved, such as an
 * ignored file, is in the way.
 */
export async function restoreTree(ctx: RestoreContext, saved: string, tree: string): Promise<string[]> {
  const changes = changesToMake(ctx.store, saved, tree)
  const { remove, write, blocked } = treeChanges(ctx, changes)
  const skipped = await replaceIn(ctx, { remove, write, wayBack: saved, secure: () => proveCopies(ctx, changes) })
  return [...blocked.map(([path]) => path), ...skipped]
}

/** Throws if the way back to `present` leads through a folder whose stored copy is damaged. */
export function changesToMake(store: Store, present: string, tree: string): Difference[] {
  store.forgetFolders()
  return differences(store, present, tree)
}

/** `replaceFiles`, with its answer in the tree's names. */
export async function replaceIn(
  { store, top, workspace, remind }: RestoreContext,
  replacement: Replacement,
): Promise<string[]> {
  const ctx = { top: absolute(top, ""), workspace: absolute(workspace, ""), treeDir: dirname(store.dir), remind }
  const skipped = await replaceFiles(ctx, replacement)
  return skipped.map((path) => (path.startsWith(`${ctx.top}/`) ? path.slice(ctx.top.length + 1) : path))
}

export function treeChanges(ctx: RestoreContext, changes: Difference[]): TreeChanges {
  const { top } = ctx
  const removed = new Set(changes.flatMap(({ path, after }) => (after ? [] : [path])))
  const isEmptied = (folder: string): boolean =>
    entriesOf(onDisk(top, folder)).every(([name, entry]) =>
      entry.isDirectory() ? isEmptied(childOf(folder, name)) : removed.has(childOf(folder, name)),
    )
  const result: TreeChanges = { remove: [...removed].map((path) => absolute(top, path)), write: new Map(), blocked: [] }
  for (const { path, before, after } of changes) {
    if (!after) continue
    const obstacle = before ? undefined : obstacleTo(top, path)
    const isFolder = obstacle === path && statsOf(onDisk(top, path))?.isDirectory()
    if (obstacle !== undefined && !(isFolder ? isEmptied(path) : removed.has(obstacle))) {
      result.blocked.push([path, after])
      continue
    }
    if (isFolder) result.remove.push(absolute(top, path))
    result.write.set(absolute(top, path), writerOf(ctx, path, after))
  }
  return result
}

/** Keeps the permissions of the file that is replaced, most of which git does not record. */
export function writerOf(
  { store, top }: RestoreContext,
  path: string,
  entry: Entry,
): (to: string | Buffer) => Promise<void> {
  return async (to) => {
    await store.writeOut(entry, to)
    const old = statsOf(onDisk(top, path))
    if (old?.isFile() && entry.mode !== LINK && Boolean(old.mode & 0o100) === (entry.mode === PROGRAM))
      chmodSync(to, old.mode)
  }
}

/** What stands at `path`, or the file or link that stands in the place of a folder above it. */
export function obstacleTo(top: string, path: string): string | undefined {
  let obstacle = statsOf(onDisk(top, path)) ? path : undefined
  for (let folder = parentOf(path); folder; folder = parentOf(folder)) {
    if (statsOf(onDisk(top, folder))?.isDirectory() === false) obstacle = folder
  }
  return obstacle
}

/** Reads back the stored copy of each file that is about to be displaced. A damaged one is stored again. */
export async function proveCopies({ store, top }: RestoreContext, changes: Difference[]): Promise<void> {
  for (const { path, before } of changes) {
    if (!before || (await store.prove(before.id))) continue
    const stats = statsOf(onDisk(top, path))
    const again = stats && (await store.putFile(onDisk(top, path), stats))
    if (sameEntry(again, before) && (await store.prove(before.id))) continue
    throw new LoopError(
      "snapshot-damaged",
      `No sound copy of ${path} can be kept in ${store.dir}, so nothing was changed.`,
      "Check that disk, and try again.",
    )
  }
}

/** For a path in the tree, or one that is absolute already. */
export function absolute(top: string, path: string): string {
  if (/^([a-z]:)?\//i.test(path)) return path
  const folder = top.replaceAll(sep, "/")
  return path ? `${folder}/${path}` : folder
}

/** What the file system takes for a path in the tree, or an absolute one. */
export function located(top: string, path: string): string | Buffer {
  return raw(absolute(top, path))
}
