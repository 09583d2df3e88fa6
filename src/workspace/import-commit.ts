// A commit of the user's repository as a snapshot, to compare the work tree with.
import { LoopError } from "../errors.js"
import { baseName, isWithinAny } from "./names.js"
import { isRepository, outsideSparseCheckout } from "./repository.js"
import { askGit } from "./run-git.js"
import { type ScratchIndex, SUBMODULE, withScratchIndex } from "./scratch-index.js"
import type { Entry, Store } from "./store.js"
import { differences, edited, entryAt, sameEntry } from "./trees.js"

interface WorkTree {
  top: string
  store: Store
  /** Its snapshot. */
  now: string
  /** Paths that are never tree. */
  leftOut: ReadonlySet<string>
}

/**
 * A file that git would call unchanged is taken as it is on disk. So are the files of submodules, which a commit does
 * not hold. Throws a LoopError if `rev` is no commit.
 */
export async function importCommit({ top, store, now, leftOut }: WorkTree, rev: string): Promise<string> {
  const repository = { top, env: process.env }
  const verify = ["rev-parse", "--verify", "--quiet", "--end-of-options", `${rev}^{commit}`]
  const commit = isRepository(top) ? await askGit(repository, ...verify) : ""
  if (!commit) {
    throw new LoopError(
      "unknown-revision",
      isRepository(top) ? `"${rev}" is not a commit in ${top}.` : `${top} is not part of a git repository.`,
      "Name a branch, tag or commit that is there; in a shallow clone, fetch it first.",
    )
  }
  const absent = await outsideSparseCheckout(repository)
  return withScratchIndex(repository, commit, async (index) => {
    const entries = await index.entries()
    const paths = [...entries.keys()].filter((path) => !absent.has(path) && !isWithinAny(leftOut, path))
    const isSubmodule = (path: string): boolean => entries.get(path)?.mode === SUBMODULE
    const files = paths.filter((path) => !isSubmodule(path))
    const checkedOut = edited(store, store.putFolder([]), await index.checkOut(files, store))
    const unchanged = await unchangedToGit(index, entries, differences(store, checkedOut, now))
    const fromDisk = [...unchanged, ...paths.filter(isSubmodule)]
    return edited(
      store,
      checkedOut,
      fromDisk.map((path) => [path, entryAt(store, now, path)]),
    )
  })
}

/** The files that differ from a checkout only by what git takes out again: line ends, a filter's work or a mode. */
async function unchangedToGit(
  index: ScratchIndex,
  committed: Map<string, Entry>,
  found: ReturnType<typeof differences>,
): Promise<string[]> {
  const edits = found.flatMap(({ path, before, after }) => (before && after ? path : []))
  await index.add(edits)
  const staged = await index.entries()
  const same = new Set(edits.filter((path) => sameEntry(staged.get(path), committed.get(path))))
  // New attributes could have git take a real change out.
  return found.some(({ path }) => baseName(path) === ".gitattributes" && !same.has(path)) ? [] : [...same]
}
