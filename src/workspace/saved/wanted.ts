// Decides which of a save's files, refs and objects a restore is to bring back.

import { childOf, isWithin, parentOf } from "../names.js"
import { located } from "../restore.js"
import { statsOf } from "../stamps.js"
import { type Contents, listingOf, type SavedFile } from "./contents.js"
import { damagedPacks } from "./packs.js"
import { commitOf, type Refs, splitRef, stashesIn, textOf } from "./refs.js"
import type { Save, Saves } from "./saves.js"

export interface ToRestore {
  files: Map<string, SavedFile>
  /** Files that must not be there. */
  absent: Set<string>
  refs: Refs
  /** Git's object files that are missing or overwritten, with their copies. */
  objects: Map<string, string>
}

export interface Present {
  top: string
  saves: Saves
  refs: Refs
  /** Undoes all that the runs changed. Otherwise only what they destroyed comes back. */
  everything: boolean
}

/** One save, beside what is there now. */
interface Source extends Present {
  save: Save
  contents: Contents
  /** Its git folders that are no repository any more. */
  gone: string[]
  gitHarmed: boolean
}

const SQLITE_JOURNALS = ["-wal", "-shm", "-journal"]

/** What the user has done outside a run is left alone. Of two saves that were harmed alike, the older counts. */
export function wantedFrom(present: Present, oldestFirst: [Save, Contents][]): ToRestore {
  const wanted: ToRestore = { files: new Map(), absent: new Set(), refs: {}, objects: new Map() }
  for (const [save, contents] of oldestFirst.toReversed()) {
    const { gitDirs } = contents
    const gone = gitDirs.filter((dir) => !isThere(present, `${dir}/HEAD`) || !isThere(present, `${dir}/objects`))
    const isInGit = (path: string): boolean => gitDirs.some((dir) => isWithin(dir, path)) || path.endsWith(".git")
    const gitHarmed = gone.length > 0 || Object.keys(save.lost).some(isInGit)
    const source = { ...present, save, contents, gone, gitHarmed }
    for (const choose of [chooseRefs, chooseFiles, chooseIndex, chooseObjects]) choose(source, wanted)
  }
  chooseDamagedPacks(present.top, wanted)
  return wanted
}

function chooseRefs({ save, contents, refs, gone, gitHarmed, everything }: Source, wanted: ToRestore): void {
  const { touched, lost } = save
  const tables = contents.files.filter(({ path, kind }) => kind === "git" && path.includes("/reftable/"))
  for (const [path, value] of Object.entries(contents.refs)) {
    const { dir, name } = splitRef(path, contents.gitDirs)
    const now = wanted.refs[path] ?? refs[path]
    const isAsLeft = path in touched && touched[path] === (now ?? "")
    const isMissing = now === undefined && (gone.includes(dir) || (gitHarmed && path in touched))
    if (now === value || !(path in lost || isMissing || (everything && isAsLeft))) continue
    const own = tables.filter((table) => isWithin(`${dir}/reftable`, table.path))
    for (const table of own) wanted.files.set(table.path, table)
    const isExact = name !== "refs/stash" || (everything && isAsLeft)
    if (own.length === 0) wanted.refs[path] = isExact ? value : withStashes(now, value)
  }
}

function chooseFiles(source: Source, wanted: ToRestore): void {
  const { save, contents, gone, gitHarmed, everything } = source
  const { touched, lost } = save
  const byPath = new Map(contents.files.map((file) => [file.path, file]))
  const isLost = (path: string): boolean => path !== "" && (Object.hasOwn(lost, path) || isLost(parentOf(path)))
  for (const file of contents.files) {
    const { path, kind } = file
    const isGit = kind === "git"
    // The stash's log and the tables of refs are chosen with the refs. Only a restore displaces the list of tables.
    if (isGit && path.endsWith("/logs/refs/stash")) continue
    const isTouched = Object.hasOwn(touched, path)
    const isTable = isGit && path.includes("/reftable/")
    const isHarmed = isTable ? `${parentOf(path)}/tables.list` in lost : isTouched && (everything || isLost(path))
    const belongs = isGit
      ? gone.some((dir) => isWithin(dir, path)) || (gitHarmed && isTouched) || path.endsWith(".git")
      : everything
    if (isHarmed || (belongs && !wanted.files.has(path) && !isThere(source, path))) wanted.files.set(path, file)
    // SQLite would play a journal of another time back into the database.
    for (const journal of isHarmed && file.copy ? SQLITE_JOURNALS.map((suffix) => path + suffix) : []) {
      const saved = byPath.get(journal)
      if (saved) wanted.files.set(journal, saved)
      else wanted.files.delete(journal)
      if (saved) wanted.absent.delete(journal)
      else wanted.absent.add(journal)
    }
  }
}

function chooseIndex(source: Source, wanted: ToRestore): void {
  const { top, saves, refs, save, contents, gitHarmed } = source
  const { git } = contents
  if (!git) return
  const [head, index] = [`${git.own}/HEAD`, `${git.own}/index`]
  const savedHead = wanted.files.get(head)?.copy
  const headText = savedHead ? saves.copies.get(savedHead).toString() : textOf(top, head)
  const commit = commitOf(headText, git.common, { ...refs, ...wanted.refs })
  const isOnSavedCommit = commit === commitOf(git.head, git.common, contents.refs)
  const saved = contents.files.find(({ path }) => path === index)
  const lostEdits = Object.values(save.lost).some(({ edit }) => edit)
  // On top of another commit, such as the loop's own, the old index would stage that commit's undoing.
  if (!isOnSavedCommit && !(index in save.lost) && isThere(source, index)) wanted.files.delete(index)
  else if (saved && index in save.touched && (gitHarmed || lostEdits)) wanted.files.set(index, saved)
}

function chooseObjects({ top, saves, save, contents, gitHarmed, everything }: Source, wanted: ToRestore): void {
  const isNeeded = gitHarmed || wanted.files.has(`${contents.git?.own}/index`) || Object.keys(wanted.refs).length > 0
  for (const folder of contents.objects) {
    // Objects that the user's own `git gc` has packed since are not missed.
    const isMissed = isNeeded || (everything && parentOf(folder.path) in save.touched)
    if (!isMissed && !(everything && saves.copies.tryGet(folder.listing))) continue
    for (const [name, copy, savedSize] of listingOf(saves.copies, folder)) {
      const path = childOf(folder.path, name)
      const size = statsOf(located(top, path))?.size
      if (size === undefined ? isMissed : size !== savedSize) wanted.objects.set(path, copy)
    }
  }
}

/** One that the run made has no saved copy to be mended from, so it goes when the objects that it replaced come back. */
function chooseDamagedPacks(top: string, { objects, absent }: ToRestore): void {
  for (const folder of new Set([...objects.keys()].map((path) => `${parentOf(parentOf(path))}/pack`)))
    for (const files of damagedPacks(top, folder))
      if (!files.some((path) => objects.has(path))) for (const path of files) absent.add(path)
}

function isThere({ top }: Present, path: string): boolean {
  return statsOf(located(top, path)) !== undefined
}

/** The stash as it is, with the saved entries that it lacks put back beneath the others. */
function withStashes(now: string | undefined, saved: string): string {
  const known = new Set(stashesIn(saved).map(({ id }) => id))
  const entries = [...stashesIn(saved), ...stashesIn(now).filter(({ id }) => !known.has(id))]
  const newest = entries.at(-1)
  return newest ? `${newest.id}\n${entries.map(({ line }) => `${line}\n`).join("")}` : saved
}
