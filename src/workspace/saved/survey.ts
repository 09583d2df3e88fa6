// Which of the things beside the tree are the user's own, and worth a copy: ignored files, and git's folders.
import type { Stats } from "node:fs"
import { generatedKind, isBuildFolder, isBuiltFile, isDisposable, isLocalData, liesInBuildFolder } from "../kinds.js"
import { baseName, childOf, parentOf } from "../names.js"
import { located } from "../restore.js"
import { entriesOf, type Outsider } from "../scan.js"
import { statsOf } from "../stamps.js"

/** No more than this is copied of the files in ignored folders, and of the bytes of all ignored files. */
export const SAVE_LIMITS = { files: 5000, bytes: 1e9 }
/** A name such as `out` may be a build's, or a person's. Such a folder is copied too, while that costs little. */
const BUILD_LIMITS = { files: 2000, bytes: 32e6 }
/** Finding a folder too large takes a listing of it. After this many, the rest get only a short look. */
const SHORT_LOOK = { after: 5, files: 100 }

export interface FoundFile {
  /** In the tree, or absolute for a git folder that lies outside it. */
  path: string
  stats: Stats
  /** `made`: a program would write it again, so its loss is no news. */
  kind: "own" | "made" | "git"
}

export interface Survey {
  found: FoundFile[]
  tooLarge: string[]
  /** The git folders that hold refs and objects, those of submodules included. */
  gitDirs: string[]
  /** Folders whose files git never changes, and only adds or deletes. */
  objectFolders: string[]
}

export interface SurveyRoots {
  ignored: Outsider[]
  outputs: string[]
  /** Each `.git` in the tree, and the git folders outside it. */
  git: string[]
}

/** Git's files that mean nothing once their process has ended, or that are read as refs. */
const NOT_KEPT = /\.(lock|pid)$|^(packed-refs|gc\.log|fsmonitor--daemon.*)$/

export function survey(top: string, { ignored, outputs, git }: SurveyRoots): Survey {
  const result: Survey = { found: [], tooLarge: [], gitDirs: [], objectFolders: [] }
  const gitRoots = new Set(git)
  const add = (paths: string[], made: boolean): FoundFile[] =>
    paths.flatMap((path) => {
      const stats = statsOf(located(top, path))
      if (!stats || !(stats.isFile() || stats.isDirectory() || stats.isSymbolicLink())) return []
      const isMade = (made || isDisposable(path) || liesInBuildFolder(path)) && !isLocalData(path)
      return [{ path, stats, kind: isMade ? "made" : "own" } as const]
    })
  // One tracked file in a folder of packages makes outsiders of all the others.
  const isGenerated = (folder: string): boolean =>
    folder !== "" && (!!generatedKind(top, folder) || isGenerated(parentOf(folder)))
  const groups = [add(outputs, true)]
  const loose = ignored
    .filter(({ path, folder }) => !folder && !isBuiltFile(path) && !isGenerated(parentOf(path)))
    .map(({ path }) => path)
  groups.push(add(loose, false))

  const room = { own: SAVE_LIMITS.files, built: BUILD_LIMITS.files }
  const folders = ignored.filter(({ folder }) => folder).map(({ path }) => path)
  // The list grows as build folders are met inside other ignored folders.
  for (const folder of folders) {
    if (isGenerated(folder)) continue
    const read = readingOnce(top)
    const names = read(folder).map(([name]) => name)
    const kind = isBuildFolder(folder, names) || liesInBuildFolder(folder) ? "built" : "own"
    const isShort = result.tooLarge.length >= SHORT_LOOK.after
    const listing = list(
      top,
      read,
      folder,
      isShort ? Math.min(room[kind], SHORT_LOOK.files) : room[kind],
      kind === "own",
    )
    const found = add(listing?.paths ?? [], kind === "built")
    if (listing && (kind === "own" || bytesIn(found) <= BUILD_LIMITS.bytes)) {
      room[kind] -= listing.paths.length
      groups.push(found)
      folders.push(...listing.built)
      for (const path of listing.git) gitRoots.add(path)
      continue
    }
    if (kind === "own") result.tooLarge.push(folder)
    groups.push(add(localDataIn(read, folder, isShort ? 1 : 2), false))
  }

  // The largest go first, so that a data set never takes the place of a .env.
  const all = groups.flat()
  let excess = bytesIn(all) - SAVE_LIMITS.bytes
  const dropped = new Set<FoundFile>()
  for (const file of excess > 0 ? all.toSorted((a, b) => b.stats.size - a.stats.size) : []) {
    if (excess <= 0) break
    dropped.add(file)
    excess -= file.stats.size
    if (file.kind === "own") result.tooLarge.push(file.path)
  }
  result.found = all.filter((file) => !dropped.has(file))
  for (const root of gitRoots) surveyGit(top, root, result, true)
  return result
}

type ReadFolder = (folder: string) => ReturnType<typeof entriesOf>

function readingOnce(top: string): ReadFolder {
  const known = new Map<string, ReturnType<ReadFolder>>()
  return (folder) => {
    const entries = known.get(folder) ?? entriesOf(located(top, folder))
    known.set(folder, entries)
    return entries
  }
}

/** The folder and all under it, unless that is more than `room`. Git's folders and builds' are only named. */
function list(
  top: string,
  read: ReadFolder,
  root: string,
  room: number,
  apartFromBuilds: boolean,
): { paths: string[]; built: string[]; git: string[] } | undefined {
  const listing = { paths: [] as string[], built: [] as string[], git: [] as string[] }
  const folders = [root]
  for (const [n, folder] of folders.entries()) {
    const entries = read(folder)
    const names = entries.map(([name]) => name)
    if (apartFromBuilds && isBuildFolder(folder, names)) {
      listing.built.push(folder)
      continue
    }
    listing.paths.push(folder)
    for (const [name, entry] of entries) {
      const path = childOf(folder, name)
      if (name === ".git") listing.git.push(path)
      else if (!entry.isDirectory()) listing.paths.push(path)
      else if (!generatedKind(top, path)) folders.push(path)
    }
    // A folder of a few files always fits: making it read-only would cost the user more than copying it.
    const unread = folders.length - n - 1
    if (listing.paths.length + unread > Math.max(room, 20)) return undefined
  }
  return listing
}

/** Settings, keys and databases near the top of a folder that is not copied whole. */
function localDataIn(read: ReadFolder, folder: string, depth: number): string[] {
  const entries = read(folder)
  const inner = depth > 1 && entries.length <= 50 ? entries.filter(([, entry]) => entry.isDirectory()) : []
  const here = entries.filter(([name, entry]) => entry.isFile() && isLocalData(name)).slice(0, 100)
  return [
    ...here.map(([name]) => childOf(folder, name)),
    ...inner.flatMap(([name]) => localDataIn(read, childOf(folder, name), depth - 1)),
  ]
}

function surveyGit(top: string, path: string, result: Survey, isRoot = false): void {
  const stats = statsOf(located(top, path))
  if (!stats || !(stats.isFile() || stats.isDirectory() || stats.isSymbolicLink())) return
  result.found.push({ path, stats, kind: "git" })
  if (!stats.isDirectory()) return
  const names = entriesOf(located(top, path)).map(([name]) => name)
  const isGitDir = isRoot || (names.includes("HEAD") && names.includes("objects"))
  if (isGitDir) result.gitDirs.push(path)
  for (const name of names.filter((name) => !NOT_KEPT.test(name))) {
    const child = childOf(path, name)
    if (isGitDir && name === "refs") continue
    if (name === "objects" && (isGitDir || baseName(path) === "lfs")) surveyObjects(top, child, result)
    else surveyGit(top, child, result)
  }
}

function surveyObjects(top: string, root: string, result: Survey): void {
  const isLfs = root.endsWith("/lfs/objects")
  const visit = (folder: string): void => {
    for (const [name, entry] of entriesOf(located(top, folder))) {
      if (!entry.isDirectory() || !/^([\da-f]{2}|pack)$/.test(name)) continue
      if (isLfs && folder === root) visit(childOf(folder, name))
      else result.objectFolders.push(childOf(folder, name))
    }
  }
  visit(root)
  surveyGit(top, `${root}/info/alternates`, result)
}

function bytesIn(found: FoundFile[]): number {
  return found.reduce((sum, { stats }) => sum + (stats.isFile() ? stats.size : 0), 0)
}
