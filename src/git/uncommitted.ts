// How a fresh clone of the commit that is to be made will differ from the tree that was checked.
import { hashOf } from "../plan/hash.js"
import type { Uncommitted } from "../verify/guard.js"
import { baseName, isWithinAny, onDisk } from "../workspace/names.js"
import { outsideSparseCheckout } from "../workspace/repository.js"
import { askGit, fieldsOf } from "../workspace/run-git.js"
import { type ScratchIndex, SUBMODULE, withScratchIndex } from "../workspace/scratch-index.js"
import type { Snapshots } from "../workspace/snapshots.js"
import { statsOf } from "../workspace/stamps.js"
import type { Entry } from "../workspace/store.js"
import { differences, filesOf, sameEntry } from "../workspace/trees.js"
import { deletedIn, headOf, type UncommittedWork } from "./commit.js"

interface CommitPreview {
  /** The same for any two commits that hold the same files. */
  digest: string
  uncommitted: Uncommitted[]
}

const CONVERSIONS = ["eol", "ident", "working-tree-encoding"]

/**
 * Stages `work` on HEAD, or with no `work` every file of `tree`, and compares the result with `tree`. Git itself is
 * asked, since ignore rules, flags in the index, modes, line ends and filters all have a say in what it takes.
 */
export async function previewCommit(
  { store, top }: Snapshots,
  { original, tree }: { original: string; tree: string },
  env: NodeJS.ProcessEnv,
  work?: UncommittedWork,
): Promise<CommitPreview> {
  const repository = { top, env }
  const files = new Map(filesOf(store, tree))
  const worked = new Set([...differences(store, original, tree).map(({ path }) => path), ...(work?.paths ?? [])])
  return withScratchIndex(repository, await headOf(repository), async (index) => {
    const { added, deleted } = work ? splitWork(work) : allChanges(await index.entries(), files)
    await index.remove(deleted)
    await index.add(added)
    const staged = await index.entries()
    // Git reads the attributes of a checkout from the index.
    await index.storeContents(
      added.filter((path) => baseName(path) === ".gitattributes" && staged.has(path)),
      staged,
    )
    const submodules = new Set([...staged].flatMap(([path, { mode }]) => (mode === SUBMODULE ? path : [])))
    const sparse = await outsideSparseCheckout(repository)
    const conversions = await conversionsOf(repository, index, [...staged.keys()])
    const [isAdded, mixed] = [new Set(added), new Set(work?.mixed)]

    const mayDiffer = (path: string): boolean => {
      if (isWithinAny(submodules, path) || mixed.has(path)) return false
      const file = files.get(path)
      // One that is on disk and yet no tree is our own, or the output of a check.
      if (!file) return worked.has(path) || !(sparse.has(path) || statsOf(onDisk(top, path)))
      // Git LFS gives back the bytes that it was given, and checking them out may need the network.
      if (conversions.get(path) === "lfs") return !isAdded.has(path) && work?.dirty.has(path) === true
      return conversions.has(path) || !sameEntry(file, staged.get(path))
    }
    const suspects = [...new Set([...files.keys(), ...staged.keys()])].filter(mayDiffer)
    const converted = suspects.filter((path) => isAdded.has(path) && staged.has(path))
    await index.storeContents(converted, staged)
    const cloned = await index.checkOut(
      suspects.filter((path) => staged.has(path)),
      store,
    )
    const uncommitted = suspects
      .filter((path) => !sameEntry(cloned.get(path), files.get(path)))
      .map((path) => ({ path, entry: cloned.get(path), isUsers: !worked.has(path) }))
    return { digest: digestOf(staged), uncommitted }
  })
}

export async function digestOfHead(repository: { top: string; env: NodeJS.ProcessEnv }): Promise<string> {
  return digestOf(await withScratchIndex(repository, await headOf(repository), (index) => index.entries()))
}

function digestOf(entries: Map<string, Entry>): string {
  return hashOf([...entries])
}

/** Git names no file inside a submodule, and cannot stage one. */
function splitWork(work: UncommittedWork): { added: string[]; deleted: string[] } {
  const deleted = new Set(deletedIn(work))
  return { added: work.paths.filter((path) => work.dirty.has(path) && !deleted.has(path)), deleted: [...deleted] }
}

function allChanges(head: Map<string, Entry>, files: Map<string, Entry>): { added: string[]; deleted: string[] } {
  return {
    added: [...files].flatMap(([path, entry]) => (sameEntry(entry, head.get(path)) ? [] : path)),
    deleted: [...head].flatMap(([path, { mode }]) => (files.has(path) || mode === SUBMODULE ? [] : path)),
  }
}

/** The files that a checkout may write otherwise than git stores them, each with the name of its filter, if it has one. */
async function conversionsOf(
  repository: { top: string; env: NodeJS.ProcessEnv },
  index: ScratchIndex,
  paths: string[],
): Promise<Map<string, string>> {
  const settings = await askGit(repository, "config", "--get-regexp", "^core\\.(autocrlf|eol)$")
  const writesCrlf = process.platform === "win32" || /\s(true|yes|on|1|crlf)$/im.test(settings)
  const found = new Map<string, string>(writesCrlf ? paths.map((path) => [path, ""]) : [])
  const fields = fieldsOf(await index.git(["check-attr", "--cached", "--all", "-z", "--stdin"], paths))
  for (let at = 0; at < fields.length; at += 3) {
    const [path = "", name = "", value = ""] = fields.slice(at, at + 3)
    if (name === "filter" && value !== "unset") found.set(path, value)
    else if (CONVERSIONS.includes(name) && !["unset", "lf"].includes(value) && !found.has(path)) found.set(path, "")
  }
  return found
}
