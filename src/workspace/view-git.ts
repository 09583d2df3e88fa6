// A view is a repository of its own, so that git works there and writes nothing to the user's.
import { cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { tryReadText } from "../state/files.js"
import { indexOf } from "./git-index.js"
import type { Origin } from "./origin.js"
import { realPath } from "./repository.js"
import { throughOrigin } from "./sandbox/mount.js"
import { gitDirsOf } from "./saved/refs.js"
import { entriesOf } from "./scan.js"
import { FOLDER, type Store } from "./store.js"
import { filesOf } from "./trees.js"

/** A view with more files than this borrows their objects from the store, which a sandbox may mask. */
const MAX_COPIED_FILES = 5000
/** What git needs to answer as in the tree. Anything else in its folder could be something that a worker put by. */
const OWN = /^(HEAD|index|sharedindex\..+)$/
const SHARED = ["refs", "packed-refs", "reftable", "shallow", "info/exclude", "info/attributes"]

/** What the views of one tree have in common, so that a panel of judges works it out once. */
interface Shared {
  commit: string
  borrows: boolean
  copied: string[]
  index: Buffer
}

const latest = new WeakMap<Store, Shared>()

/** Gives the view at `dir` one commit, of `tree`, and so no history to read hidden files from. */
export async function commitView(store: Store, tree: string, dir: string): Promise<void> {
  const author = "untilmet <untilmet@localhost> 0 +0000"
  const commit = store.put("commit", Buffer.from(`tree ${tree}\nauthor ${author}\ncommitter ${author}\n\nThe work\n`))
  const git = join(dir, ".git")
  for (const part of ["objects/info", "refs/heads"]) mkdirSync(join(git, part), { recursive: true })
  writeFileSync(join(git, "HEAD"), "ref: refs/heads/view\n")
  writeFileSync(join(git, "refs/heads/view"), `${commit}\n`)
  const shared = latest.get(store)?.commit === commit ? (latest.get(store) as Shared) : sharedFor(store, commit, tree)
  latest.set(store, shared)
  if (shared.borrows) writeFileSync(join(git, "objects/info/alternates"), `${store.objects}\n`)
  for (const id of shared.copied) await store.copyTo(id, join(git, "objects"))
  writeFileSync(join(git, "index"), shared.index)
}

function sharedFor(store: Store, commit: string, tree: string): Shared {
  const files = filesOf(store, tree)
  const borrows = files.length > MAX_COPIED_FILES
  // A large file is stored in pieces, which git cannot borrow.
  const isHeld = (id: string): boolean => files.some(([, entry]) => entry.id === id)
  const copied = borrows ? store.large.ids().filter(isHeld) : objectsOf(store, tree, [commit])
  return { commit, borrows, copied, index: indexOf(files) }
}

/** Gives the view at `dir` the branches, tags and index of the repository at `top`, whose objects it borrows. */
export function borrowHistory(top: string, dir: string, origins: Origin[]): void {
  const dirs = gitDirsOf(top)
  if (!dirs) return
  const [own, common, git] = [resolve(top, dirs.own), resolve(top, dirs.common), join(dir, ".git")]
  for (const part of ["objects/info", "refs"]) mkdirSync(join(git, part), { recursive: true })
  const copy = (from: string, name: string): void => {
    if (existsSync(join(from, name))) cpSync(join(from, name), join(git, name), { recursive: true, dereference: true })
  }
  for (const name of SHARED) copy(common, name)
  for (const [name] of entriesOf(own)) if (OWN.test(name)) copy(own, name)
  // These two settings would have git work on another folder, or on none.
  writeFileSync(
    join(git, "config"),
    (tryReadText(join(common, "config")) ?? "").replace(/^\s*(worktree|bare)\s*=.*$/gim, ""),
  )
  const stores = new Set([realPath(join(common, "objects"))])
  for (const objects of stores) {
    const others = tryReadText(join(objects, "info/alternates"))?.split("\n").filter(Boolean) ?? []
    for (const other of others) stores.add(realPath(resolve(objects, other)))
  }
  const lines = [...stores].map((objects) => `${throughOrigin(objects, origins)}\n`)
  writeFileSync(join(git, "objects/info/alternates"), lines.join(""))
}

function objectsOf(store: Store, tree: string, found: string[] = []): string[] {
  found.push(tree)
  for (const { mode, id } of store.folder(tree).values()) {
    if (mode === FOLDER) objectsOf(store, id, found)
    else found.push(id)
  }
  return found
}
