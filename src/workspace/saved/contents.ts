// Copies what lies beside the tree, and lists it. A file that has not changed since the last save is not read.
import type { Stats } from "node:fs"
import { childOf, isWithin } from "../names.js"
import { located } from "../restore.js"
import { entriesOf } from "../scan.js"
import type { Snapshots } from "../snapshots.js"
import { isOutOfReach, type Stamp, sameStamp, stampOf, statsOf } from "../stamps.js"
import type { Copies } from "./copies.js"
import { type GitDirs, gitDirsOf, type Refs, readRefs, textOf } from "./refs.js"
import { type FoundFile, SAVE_LIMITS, survey } from "./survey.js"

export interface SavedFile extends Pick<FoundFile, "path" | "kind">, Stamp {
  mode: number
  /** Absent for a folder. */
  copy?: string
}

/** One folder of git's objects. `listing` is a copy that holds a `ListedObject` for each file. */
export interface ObjectFolder {
  path: string
  stamp?: Stamp
  listing: string
  tooLarge?: string[]
}

type ListedObject = [name: string, copy: string, size: number]

export interface Contents {
  files: SavedFile[]
  objects: ObjectFolder[]
  gitDirs: string[]
  refs: Refs
  /** Of the repository at the top, if there is one. `head` is the text of its HEAD. */
  git?: GitDirs & { head: string }
  tooLarge: string[]
  /** Of the tree's uncommitted files, those that not everybody may read. A tree records no such thing. */
  privateModes?: Record<string, number>
}

export interface GatherOptions {
  /** The last save's, with the time by which its copies had been written. */
  earlier?: { contents: Contents; at: number }
  /** Files that are copied afresh whatever they are, since they are about to be displaced. */
  displaced?: string[]
  /** Git folders to look at, even if nothing leads to them any more. */
  gitDirs?: string[]
}

/** Of the ignored files, the copies of this many are looked at for damage at each save. Loose files come first. */
const MAX_CHECKED_COPIES = 1000
/** A pack above this size is kept by a second name, where the state folder is on its disk. */
const MAX_COPIED_PACK = 100e6
/** Git makes the other files of an objects folder again, and some of them must not outlive the packs that they list. */
const OBJECT = /^([\da-f]{38,64}|pack-[\da-f]+\.(pack|idx|promisor|keep|mtimes))$/

/** As of the latest snapshot. */
export async function gatherContents(
  snapshots: Snapshots,
  copies: Copies,
  gathering: GatherOptions,
): Promise<Contents> {
  const { top } = snapshots
  const { earlier, displaced = [], gitDirs: known = [] } = gathering
  const { ignored, outputs, repositories } = await snapshots.outsiders()
  const dirs = gitDirsOf(top)
  const roots = [...new Set([...repositories.map((path) => childOf(path, ".git")), ...(dirs ? [dirs.common] : [])])]
  for (const dir of known) if (!roots.some((root) => isWithin(root, dir))) roots.push(dir)
  const { found, tooLarge, gitDirs, objectFolders } = survey(top, { ignored, outputs, git: roots })

  const before = new Map(earlier?.contents.files.map((file) => [file.path, file]))
  const wanted = new Map(found.map((file) => [file.path, file]))
  for (const path of displaced) {
    const stats = statsOf(located(top, path))
    if (stats) wanted.set(path, { path, stats, kind: wanted.get(path)?.kind ?? "own" })
    before.delete(path)
  }
  const files: SavedFile[] = []
  for (const { path, kind, stats } of wanted.values()) {
    const { ctimeMs, mtimeMs, size, ino } = stampOf(stats)
    const file: SavedFile = { path, kind, mode: stats.mode, ctimeMs, mtimeMs, size, ino, copy: undefined }
    if (stats.isFile() || stats.isSymbolicLink()) {
      const old = before.get(path)
      const isTrusted = kind !== "git" && files.length >= MAX_CHECKED_COPIES
      const stands = old?.copy && sameStamp(old, stats) && (isTrusted || isUntouched(copies, old.copy, earlier?.at))
      file.copy = stands ? old.copy : await copyOf(copies, located(top, path), stats, displaced.includes(path))
      if (!file.copy) continue
    } else if (!stats.isDirectory()) continue
    files.push(file)
  }

  const listed = new Map(earlier?.contents.objects.map((folder) => [folder.path, folder]))
  const objects: ObjectFolder[] = []
  for (const path of objectFolders) objects.push(await gatherObjects(top, copies, path, listed.get(path), earlier?.at))
  return {
    ...{ files, objects, gitDirs, refs: await readRefs(top, gitDirs) },
    git: dirs && { ...dirs, head: textOf(top, `${dirs.own}/HEAD`) },
    tooLarge: [...tooLarge, ...objects.flatMap((folder) => folder.tooLarge ?? [])],
  }
}

export function listingOf(copies: Copies, { listing }: ObjectFolder): ListedObject[] {
  return JSON.parse(copies.get(listing).toString())
}

/** No stamp stands for a file that is not there. A folder's stamp changes with the names in it. */
export function isUnchanged(earlier: Stamp | undefined, now: Stats | undefined): boolean {
  return earlier && now ? sameStamp(earlier, now) : !earlier && !now
}

async function gatherObjects(
  top: string,
  copies: Copies,
  path: string,
  old?: ObjectFolder,
  since?: number,
): Promise<ObjectFolder> {
  const folder = statsOf(located(top, path))
  const stamp = folder && stampOf(folder)
  const sound = old && isUntouched(copies, old.listing, since) ? old : undefined
  // Packs are few, and each holds so much that its copy is looked at every time.
  if (sound && isUnchanged(sound.stamp, folder) && !path.endsWith("/pack")) return sound
  const known = new Map(sound && listingOf(copies, sound).map(([name, copy]) => [name, copy]))
  const [listing, tooLarge]: [ListedObject[], string[]] = [[], []]
  for (const [name] of entriesOf(located(top, path)).filter(([name]) => OBJECT.test(name))) {
    const file = located(top, childOf(path, name))
    const stats = statsOf(file)
    if (!stats?.isFile()) continue
    const kept = known.get(name)
    const ready = kept && isUntouched(copies, kept, since) ? kept : undefined
    const linked = ready ?? (stats.size > MAX_COPIED_PACK ? copies.link(file, stats) : undefined)
    const copy = linked ?? (stats.size > SAVE_LIMITS.bytes ? undefined : await copyOf(copies, file, stats))
    if (copy) listing.push([name, copy, stats.size])
    else if (stats.size > SAVE_LIMITS.bytes) tooLarge.push(childOf(path, name))
  }
  return { path, stamp, listing: copies.put(Buffer.from(JSON.stringify(listing))), tooLarge }
}

/** A copy that was written to after the save that made it is made again. */
function isUntouched(copies: Copies, id: string, since = 0): boolean {
  return (statsOf(copies.pathOf(id))?.ctimeMs ?? Infinity) <= since + 1
}

/** Undefined for a file that has just vanished or may not be read, unless it is `required`. */
async function copyOf(
  copies: Copies,
  path: string | Buffer,
  stats: Stats,
  required = false,
): Promise<string | undefined> {
  try {
    return await copies.putFile(path, stats)
  } catch (error) {
    if (isOutOfReach(error) && !required) return undefined
    throw error
  }
}
