// Restores a tree along with what saves hold beside it, as one change.
import { chmodSync, constants, symlinkSync, utimesSync, writeFileSync } from "node:fs"
import { childOf, isWithin, parentOf } from "../names.js"
import type { Replacement } from "../replace.js"
import {
  absolute,
  changesToMake,
  located,
  obstacleTo,
  proveCopies,
  replaceIn,
  treeChanges,
  writerOf,
} from "../restore.js"
import { entriesOf } from "../scan.js"
import type { Snapshots } from "../snapshots.js"
import { statsOf } from "../stamps.js"
import { edited, fileAt } from "../trees.js"
import { type Contents, gatherContents, type SavedFile } from "./contents.js"
import type { Copies } from "./copies.js"
import { type Refs, readRefs, splitRef } from "./refs.js"
import type { Save, Saves } from "./saves.js"
import { wantedFrom } from "./wanted.js"

export type FileWriter = (to: string | Buffer) => Promise<void>

export interface BringBackRequest {
  /** The snapshot that has just been taken. */
  present: string
  /** Without one, the tree stays as it is but for the uncommitted work that was lost. */
  tree?: string
  /** Oldest first. */
  from: Save[]
}

export interface BroughtBack {
  tree: string
  /** What `loop restore` takes to undo this: a tree, or a save where more than the tree's files were displaced. */
  saved: string
  /** The ignored files, git files and refs that were written. */
  beside: string[]
  /** Paths that somebody wrote while this was under way. */
  blocked: string[]
}

export async function bringBack(snapshots: Snapshots, saves: Saves, job: BringBackRequest): Promise<BroughtBack> {
  const { store, top } = snapshots
  const { present, from } = job
  const held = from.map((save): [Save, Contents] => [save, saves.contentsOf(save)])
  const gitDirs = [...new Set(held.flatMap(([, contents]) => contents.gitDirs))]
  const refs = await readRefs(top, gitDirs)
  const wanted = wantedFrom({ top, saves, refs, everything: job.tree !== undefined }, held)
  const lostEdits = from.flatMap(({ lost, usersTree }) =>
    Object.keys(lost).flatMap((path) => (lost[path]?.edit ? [[path, fileAt(store, usersTree, path)] as const] : [])),
  )
  const tree = job.tree ?? edited(store, present, lostEdits)

  // Once its ignore rule has been deleted, a saved file is in the present tree and not in the old one. It must stay.
  const savedPaths = new Set(held.flatMap(([, { files }]) => files.map(({ path }) => path)))
  const tooLarge = held.flatMap(([, contents]) => contents.tooLarge)
  const stays = (path: string): boolean => savedPaths.has(path) || tooLarge.some((large) => isWithin(large, path))
  const changes = changesToMake(store, present, tree).filter(({ path, after }) => after || !stays(path))
  const { remove, write, blocked } = treeChanges(snapshots, changes)

  const plan = new ReplacementBuilder(top, gitDirs, remove, write)
  for (const [path, entry] of blocked) plan.put(path, writerOf(snapshots, path, entry))
  for (const [path, mode] of held.flatMap(([, { privateModes = {} }]) => Object.entries(privateModes))) {
    const writer = write.get(absolute(top, path))
    if (writer) write.set(absolute(top, path), (to) => writer(to).then(() => chmodSync(to, mode)))
  }
  for (const [path, copy] of wanted.objects) plan.put(path, objectWriter(saves.copies, copy))
  const beside: string[] = []
  for (const file of wanted.files.values()) {
    if (await isAsSaved(top, saves.copies, file)) continue
    if (file.copy) plan.put(file.path, fileWriter(saves.copies, file, file.copy))
    else plan.folder(file.path, file.mode & 0o7777)
    if (file.copy) beside.push(file.path)
  }
  for (const path of wanted.absent) if (statsOf(located(top, path))) plan.clear(path)
  // Git does not know a folder without these two for a repository.
  for (const dir of gitDirs.filter(
    (dir) => plan.touches(dir) || Object.keys(wanted.refs).some((ref) => isWithin(dir, ref)),
  ))
    for (const name of ["objects", "refs"]) plan.folder(`${dir}/${name}`, 0o755)
  const ownFiles = [...plan.displaced]
  for (const [path, text] of refFiles(wanted.refs, gitDirs)) plan.put(path, async (to) => writeFileSync(to, text))
  beside.push(
    ...Object.keys(wanted.refs),
    ...new Set([...wanted.objects.keys()].map((path) => parentOf(parentOf(path)))),
  )

  // A ref that only a pack of refs holds is displaced with no file of its own.
  const movedRefs = Object.keys(refs).filter((path) => path in wanted.refs || plan.displaced.has(path))
  const displaced = ownFiles.filter((path) => !fileAt(store, present, path) && !wanted.objects.has(path))
  const wayBack = displaced.length + movedRefs.length > 0 ? saves.newId() : present
  const secure = async (): Promise<void> => {
    const inTheWay = ownFiles.map((path) => ({ path, before: fileAt(store, present, path) }))
    await proveCopies(snapshots, [...changes, ...inTheWay])
    const [{ owner, loop }] = from as [Save]
    if (wayBack === present) return
    const latest = saves.latest()
    const earlier = latest && { contents: latest.contents, at: latest.save.at }
    const contents = await gatherContents(snapshots, saves.copies, { earlier, displaced, gitDirs })
    const paths = [...displaced, ...movedRefs]
    const lost = Object.fromEntries(paths.map((path) => [path, { what: path, how: "overwritten" as const }]))
    const touched = Object.fromEntries(paths.map((path) => [path, wanted.refs[path] ?? ""]))
    const fields = { id: wayBack, owner, loop, tree: present, wayBack: true, lost, touched }
    saves.add({ ...fields, rewritten: latest?.save.rewritten ?? [] }, { contents, earlier: latest?.contents })
  }
  const skipped = await replaceIn(
    { store, top, workspace: snapshots.workspace, remind: true },
    { remove, write, folders: plan.folders, wayBack, secure },
  )
  return { tree, saved: wayBack, beside, blocked: skipped }
}

/** Adds to a replacement, and clears whatever stands in the way. */
class ReplacementBuilder {
  readonly folders = new Map<string, number>()
  /** Every file that is replaced, or removed to make way. */
  readonly displaced = new Set<string>()
  private readonly touched = new Set<string>()
  private readonly cleared = new Set<string>()

  constructor(
    private readonly top: string,
    private readonly gitDirs: string[],
    private readonly remove: string[],
    private readonly write: Replacement["write"],
  ) {}

  put(path: string, writer: FileWriter): void {
    const stats = this.makeWayTo(path) ? undefined : statsOf(located(this.top, path))
    if (stats?.isDirectory()) this.clear(path)
    else if (stats) this.displaced.add(path)
    this.write.set(absolute(this.top, path), writer)
  }

  folder(path: string, mode: number): void {
    if (
      !this.makeWayTo(path) &&
      statsOf(located(this.top, path))?.isDirectory() === false &&
      !path.endsWith("/objects")
    )
      this.clear(path)
    this.folders.set(absolute(this.top, path), mode)
  }

  /** Whether anything at or under `path` is written. */
  touches(path: string): boolean {
    return this.touched.has(path)
  }

  /** Outside the tree, only the inside of a git folder is ours to clear. */
  private obstacleTo(path: string): string | undefined {
    if (absolute(this.top, path) !== path) return obstacleTo(this.top, path)
    const dir = this.gitDirs.find((dir) => path.startsWith(`${dir}/`))
    const found = dir && obstacleTo(dir, path.slice(dir.length + 1))
    return found && `${dir}/${found}`
  }

  /** Nothing is written through a link that a worker has put in the place of a folder. True if there was an obstacle. */
  private makeWayTo(path: string): boolean {
    const isKnown = this.touched.has(parentOf(path))
    for (let folder = path; folder && !this.touched.has(folder); folder = parentOf(folder)) this.touched.add(folder)
    const obstacle = isKnown ? undefined : this.obstacleTo(path)
    if (obstacle !== undefined && obstacle !== path) this.clear(obstacle)
    for (let folder = parentOf(path); folder; folder = parentOf(folder)) if (this.cleared.has(folder)) return true
    return false
  }

  clear(path: string): void {
    if (this.cleared.has(path)) return
    this.cleared.add(path)
    this.remove.push(absolute(this.top, path))
    const visit = (found: string, isFolder: boolean): void => {
      if (!isFolder) this.displaced.add(found)
      else
        for (const [name, entry] of entriesOf(located(this.top, found)))
          visit(childOf(found, name), entry.isDirectory())
    }
    visit(path, statsOf(located(this.top, path))?.isDirectory() ?? false)
  }
}

async function isAsSaved(top: string, copies: Copies, { path, copy, mode }: SavedFile): Promise<boolean> {
  const stats = statsOf(located(top, path))
  if (!copy) return stats?.isDirectory() ?? false
  return stats?.mode === mode && copies.isCopyOf(copy, located(top, path))
}

export function fileWriter(copies: Copies, { mode, mtimeMs }: SavedFile, copy: string): FileWriter {
  return async (to) => {
    if ((mode & constants.S_IFMT) === constants.S_IFLNK) return symlinkSync(copies.get(copy), to)
    await copies.writeOut(copy, to)
    chmodSync(to, mode & 0o7777)
    // Build output must look no newer than it is.
    utimesSync(to, mtimeMs / 1000, mtimeMs / 1000)
  }
}

function objectWriter(copies: Copies, copy: string): FileWriter {
  return async (to) => {
    await copies.writeOut(copy, to)
    chmodSync(to, 0o444)
  }
}

/** A ref's own file counts before any packed value of it, so no other file needs to change. */
function refFiles(refs: Refs, gitDirs: string[]): [path: string, text: string][] {
  return Object.entries(refs).flatMap(([path, value]): [string, string][] => {
    const { dir, name } = splitRef(path, gitDirs)
    const [first = "", ...log] = value.split("\n")
    const file: [string, string] = [path, `${first}\n`]
    return name === "refs/stash" ? [[`${dir}/logs/refs/stash`, log.join("\n")], file] : [file]
  })
}
