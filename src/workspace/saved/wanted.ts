// Decides which of a save's files, refs and objects a restore is to bring back.
import { statsOf } from "../hashes.js"
import { childOf, isWithin, parentOf } from "../names.js"
import { located } from "../restore.js"
import { entriesOf } from "../scan.js"
import { type Contents, listingOf, type SavedFile } from "./contents.js"
import { commitOf, isReftable, type Refs, splitRef, stashesIn, textOf } from "./refs.js"
import type { Save, Saves } from "./saves.js"

export interface Wanted {
  files: Map<string, SavedFile>
  refs: Refs
  /** Git's object files that are missing or damaged, with their copies. */
  objects: Map<string, string>
}

/**
 * `everything` undoes all that the runs changed; otherwise only what they destroyed comes back. What the user has done
 * outside a run is left alone. `present` holds the refs as they are.
 */
export function wantedFrom(
  { top, saves }: { top: string; saves: Saves },
  oldestFirst: [Save, Contents][],
  present: Refs,
  everything: boolean,
): Wanted {
  const wanted: Wanted = { files: new Map(), refs: {}, objects: new Map() }
  const isThere = (path: string): boolean => statsOf(located(top, path)) !== undefined
  for (const [save, contents] of oldestFirst.toReversed()) {
    const { touched, lost } = save
    const { gitDirs, git } = contents
    const gone = gitDirs.filter((dir) => !isThere(`${dir}/HEAD`) || !isThere(`${dir}/objects`))
    const isInGit = (path: string): boolean => gitDirs.some((dir) => isWithin(dir, path)) || path.endsWith(".git")
    const gitHarmed = gone.length > 0 || Object.keys(lost).some(isInGit)
    const isInLostFolder = (path: string): boolean => path !== "" && (path in lost || isInLostFolder(parentOf(path)))

    const tabled: string[] = []
    for (const [path, value] of Object.entries(contents.refs)) {
      const { dir, name } = splitRef(path, gitDirs)
      const now = wanted.refs[path] ?? present[path]
      const isAsLeft = path in touched && touched[path] === (now ?? "")
      const isMissing = now === undefined && (gone.includes(dir) || (gitHarmed && path in touched))
      if (now === value || !(path in lost || isMissing || (everything && isAsLeft))) continue
      const isExact = name !== "refs/stash" || (everything && isAsLeft)
      if (isReftable(top, dir) || contents.files.some((file) => file.path === `${dir}/reftable`)) tabled.push(dir)
      else wanted.refs[path] = isExact ? value : withStashes(now, value)
    }

    for (const file of contents.files) {
      const { path, kind } = file
      const isGit = kind === "git"
      const isMissing = (): boolean =>
        (isGit
          ? gone.some((dir) => isWithin(dir, path)) || (gitHarmed && path in touched) || path.endsWith(".git")
          : everything) && !isThere(path)
      const isTable = isGit && path.includes("/reftable/")
      const isHarmed = isTable
        ? tabled.some((dir) => isWithin(`${dir}/reftable`, path))
        : path in lost || (path in touched && (everything || isInLostFolder(path)))
      // The stash's log is written with its ref.
      if (isGit && path.endsWith("/logs/refs/stash")) continue
      if (isHarmed || (!wanted.files.has(path) && isMissing())) wanted.files.set(path, file)
    }

    if (git) {
      const [head, index] = [`${git.own}/HEAD`, `${git.own}/index`]
      const headThen = wanted.files.get(head)?.copy
      const headNow = headThen ? saves.copies.get(headThen).toString() : textOf(top, head)
      const commit = commitOf(headNow, git.common, { ...present, ...wanted.refs })
      const saved = contents.files.find(({ path }) => path === index)
      const isOnSavedCommit = commit === commitOf(git.head, git.common, contents.refs)
      const lostEdits = Object.values(lost).some(({ edit }) => edit)
      // On top of another commit, such as the loop's own, the old index would stage that commit's undoing.
      if (!isOnSavedCommit && !save.wayBack && !(index in lost) && isThere(index)) wanted.files.delete(index)
      else if (saved && index in touched && (gitHarmed || lostEdits)) wanted.files.set(index, saved)
    }

    const needsObjects = gitHarmed || wanted.files.has(`${git?.own}/index`) || Object.keys(wanted.refs).length > 0
    for (const folder of contents.objects) {
      if (!needsObjects && !(everything && parentOf(folder.path) in touched)) continue
      const names = new Set(entriesOf(located(top, folder.path)).map(([name]) => name))
      for (const [name, copy] of listingOf(saves.copies, folder)) {
        const path = childOf(folder.path, name)
        // An object of another size may be the same one, compressed anew, but not an empty one.
        if (!names.has(name) || statsOf(located(top, path))?.size === 0) wanted.objects.set(path, copy)
      }
    }
  }
  return wanted
}

/** The stash as it is, with the saved entries that it lacks put back beneath the others. */
function withStashes(now: string | undefined, saved: string): string {
  const known = new Set(stashesIn(saved).map(({ id }) => id))
  const entries = [...stashesIn(saved), ...stashesIn(now).filter(({ id }) => !known.has(id))]
  const newest = entries.at(-1)
  return newest ? `${newest.id}\n${entries.map(({ line }) => `${line}\n`).join("")}` : saved
}
