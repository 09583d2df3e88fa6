// `loop ls --prune`. It deletes only under the state folder, and only while it holds the lock of what it deletes.

import { existsSync, lstatSync, readdirSync, rmSync, statSync } from "node:fs"
import { basename, join } from "node:path"
import { LoopBusy, messageOf } from "../errors.js"
import { stillBusy } from "../process/steps.js"
import { listFolder } from "../state/files.js"
import { stateHome } from "../state/home.js"
import { own, ownerOf } from "../state/owner.js"
import { FILES, realFolder } from "../state/paths.js"
import { listLoops, readSummary } from "../state/status.js"
import type { LoopSummary } from "../state/summary.js"
import { transcriptRounds } from "../state/transcript.js"
import { runGit } from "../workspace/run-git.js"
import { shrinkStore } from "../workspace/shrink.js"
import { Store } from "../workspace/store.js"
import { inUse, isGone, type LoopAndParts, treeDirsOf, unsavedWork, worktreesOf } from "./prune/spare.js"

export interface PruneOptions {
  env: NodeJS.ProcessEnv
  /** What was last used before this time, in epoch milliseconds, is old. */
  before: number
  dryRun: boolean
  isScheduled(stateDir: string): boolean
}

export interface Pruned {
  action: "remove" | "keep"
  kind: "loop" | "archives" | "transcripts" | "snapshots"
  id: string
  name?: string
  reason: string
  bytes: number
}

const ARCHIVES_KEPT = 10
/** Deleting a lock file would let two processes each lock another file of that name. */
const LOCK_FILES = ["lock", "alive", "owner.json"]

export async function prune(options: PruneOptions): Promise<Pruned[]> {
  const listed = listLoops(options.env)
  const loops = listed.filter((loop) => "updatedAt" in loop)
  const unreadable = listed.filter((loop) => "unreadable" in loop)
  const items = unreadable.map((loop) => kept(loop, loop.unreadable))
  const [used, abandoned] = [new Map<string, LoopSummary[]>(), new Set<string>()]
  const ids = new Set(listed.map(({ id }) => id))
  for (const whole of loops.filter(({ parent }) => !parent || !ids.has(parent))) {
    const group = [whole, ...loops.filter(({ parent }) => parent === whole.id)] as LoopAndParts
    const trees = treeDirsOf(group, options.env)
    const gone = isGone(group)
    const pruned = await pruneLoop(group, options).catch((error) => [kept(whole, troubleOf(error))])
    const removed = pruned.some(({ kind, action }) => kind === "loop" && action === "remove")
    for (const tree of trees) {
      if (!removed) used.set(tree, [...(used.get(tree) ?? []), ...group])
      else if (gone) abandoned.add(tree)
    }
    items.push(...pruned)
  }
  // There is no telling which snapshots a loop that cannot be read needs.
  if (unreadable.length > 0) return items
  return [...items, ...pruneStores(used, abandoned, options), ...(await shrinkStores(used, options))]
}

async function pruneLoop(listed: LoopAndParts, options: PruneOptions): Promise<Pruned[]> {
  const [whole] = listed
  const busy = inUse(listed, options.isScheduled)
  if (busy) return [kept(whole, busy)]
  if (!isOld(listed, options) && oldArchives(listed, options).length === 0) return []
  const lock = options.dryRun ? undefined : own(whole.stateDir)
  try {
    // Read again under the lock, or a loop that ran since the listing would be deleted as old.
    const group = listed.map(({ stateDir }) => ({ ...readSummary(stateDir), running: false })) as LoopAndParts
    const reason = inUse(group, options.isScheduled)
    return reason ? [kept(whole, reason)] : await pruneIdle(group, options)
  } finally {
    lock?.release()
  }
}

async function pruneIdle(group: LoopAndParts, options: PruneOptions): Promise<Pruned[]> {
  const [whole] = group
  const remove = (kind: Pruned["kind"], paths: string[], reason: string): Pruned[] =>
    paths.length > 0 ? [{ ...kept(whole, reason), action: "remove", kind, bytes: removeAll(paths, options) }] : []
  const archives = (): Pruned[] => remove("archives", oldArchives(group, options), "earlier histories")
  if (!isOld(group, options)) return archives()
  const work = await unsavedWork(group, options.env)
  if (work)
    return [kept(whole, work), ...archives(), ...remove("transcripts", earlierRounds(group), "of earlier rounds")]
  // Through git, which forgets the worktree, keeps its branch, and refuses if there is work in it after all.
  for (const path of options.dryRun ? [] : worktreesOf(group)) await runGit(["worktree", "remove", path], { cwd: path })
  const paths = group.toReversed().flatMap(({ stateDir }) => contentsOf(stateDir))
  const day = new Date(lastUsed(group)).toISOString().slice(0, 10)
  return remove("loop", paths, isGone(group) ? "its folder is gone" : `last used on ${day}`)
}

function pruneStores(used: Map<string, LoopSummary[]>, abandoned: Set<string>, options: PruneOptions): Pruned[] {
  const home = join(stateHome(options.env), "trees")
  // A store that was used lately may hold what a restore displaced.
  const unused = (dir: string): boolean =>
    !used.has(dir) &&
    contentsOf(dir).length > 0 &&
    (abandoned.has(dir) || contentsOf(dir).every((path) => modified(path) < options.before))
  const dirs = listFolder(home).map((id) => join(home, id))
  return dirs
    .filter((dir) => unused(dir) && !ownerOf(dir))
    .flatMap((dir): Pruned[] => {
      const item = { kind: "snapshots", id: basename(dir) } as const
      let lock: { release(): void } | undefined
      try {
        lock = options.dryRun ? undefined : own(dir)
        if (!unused(dir)) return []
        return [{ action: "remove", ...item, reason: "no loop uses them", bytes: removeAll(contentsOf(dir), options) }]
      } catch (error) {
        return [{ action: "keep", ...item, reason: troubleOf(error), bytes: 0 }]
      } finally {
        lock?.release()
      }
    })
}

async function shrinkStores(used: Map<string, LoopSummary[]>, options: PruneOptions): Promise<Pruned[]> {
  const home = join(stateHome(options.env), "trees")
  const dirs = listFolder(home).map((id) => join(home, id))
  const objectsOf = (dir: string): string => join(dir, "snapshots.git", "objects")
  const items: Pruned[] = []
  // A parallel part's store is a link to that of the tree it came from.
  for (const dir of [...used.keys()].filter(
    (dir) => existsSync(objectsOf(dir)) && lstatSync(objectsOf(dir)).isDirectory(),
  )) {
    const treeDirs = dirs.filter((other) => realFolder(objectsOf(other)) === realFolder(objectsOf(dir)))
    const loopDirs = [...new Set(treeDirs.flatMap((tree) => used.get(tree) ?? []).map(({ stateDir }) => stateDir))]
    const item = { kind: "snapshots", id: basename(dir) } as const
    try {
      const bytes = await shrinkStore(new Store(join(dir, "snapshots.git")), { ...options, loopDirs, treeDirs })
      const reason = "earlier versions of large files, and what kills left behind"
      if (bytes > 0) items.push({ action: "remove", ...item, reason, bytes })
    } catch (error) {
      items.push({ action: "keep", ...item, reason: troubleOf(error), bytes: 0 })
    }
  }
  return items
}

function isOld(group: LoopAndParts, { before }: PruneOptions): boolean {
  return isGone(group) || lastUsed(group) < before
}

/** Counts the inbox too, or a note left today for an old loop would be deleted with it. */
function lastUsed(group: LoopAndParts): number {
  const times = group.flatMap(({ updatedAt, stateDir }) => [
    updatedAt,
    ...[FILES.inbox, FILES.identity].map((name) => modified(join(stateDir, name))),
  ])
  return times.reduce((latest, time) => Math.max(latest, time))
}

function oldArchives(group: LoopAndParts, { before }: PruneOptions): string[] {
  return group.flatMap(({ stateDir }) => {
    const newestFirst = listFolder(join(stateDir, FILES.archive)).sort().reverse()
    const paths = newestFirst.map((name) => join(stateDir, FILES.archive, name))
    return paths.filter((path, n) => n >= ARCHIVES_KEPT || modified(path) < before)
  })
}

/** All transcripts but the last two, which a resumed run reads, and the baseline's, which a restore reads. */
function earlierRounds(group: LoopAndParts): string[] {
  return group.flatMap(({ stateDir }) =>
    transcriptRounds(stateDir)
      .slice(0, -2)
      .filter((round) => round > 0)
      .map((round) => join(stateDir, FILES.round(round))),
  )
}

/** The journal first and the identity last, so that a prune that is cut short leaves no half of a history. */
function contentsOf(dir: string): string[] {
  const rank = (name: string): number =>
    name === FILES.identity ? 1 : name === FILES.journal || name === FILES.checkpoint ? -1 : 0
  const names = listFolder(dir).filter((name) => !LOCK_FILES.includes(name))
  return names.sort((a, b) => rank(a) - rank(b)).map((name) => join(dir, name))
}

function removeAll(paths: string[], { dryRun }: PruneOptions): number {
  const bytes = paths.reduce((sum, path) => sum + sizeOf(path), 0)
  for (const path of dryRun ? [] : paths) remove(path)
  return bytes
}

/** A folder at a time, since nothing can be said to the user during one long call. */
function remove(path: string): void {
  stillBusy()
  const isFolder = lstatSync(path, { throwIfNoEntry: false })?.isDirectory()
  for (const entry of isFolder ? readdirSync(path, { withFileTypes: true }) : [])
    if (entry.isDirectory()) remove(join(path, entry.name))
  rmSync(path, { recursive: true, force: true })
}

function sizeOf(path: string): number {
  stillBusy()
  const stats = lstatSync(path, { throwIfNoEntry: false })
  if (!stats?.isDirectory()) return stats?.size ?? 0
  return listFolder(path).reduce((sum, name) => sum + sizeOf(join(path, name)), 0)
}

function modified(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0
}

function kept({ id, name }: Partial<LoopSummary> & { id: string }, reason: string): Pruned {
  return { action: "keep", kind: "loop", id, name, reason, bytes: 0 }
}

function troubleOf(error: unknown): string {
  return error instanceof LoopBusy ? "it is running" : messageOf(error)
}
