// How the commit of a loop's work will differ from the tree that was checked.

import type { Uncommitted } from "../verify/guard.js"
import { bytesOf, nameOf } from "../workspace/names.js"
import { fieldsOf, runGit } from "../workspace/run-git.js"
import type { Snapshots } from "../workspace/snapshots.js"
import { differences, entryAt, sameEntry } from "../workspace/trees.js"
import type { Account } from "./commit.js"

export async function uncommittedIn(
  snapshots: Snapshots,
  { original, tree }: { original: string; tree: string },
  { paths, dirty }: Account,
  env: NodeJS.ProcessEnv,
): Promise<Uncommitted[]> {
  const { store, top } = snapshots
  const loops = new Set(paths)
  const users = [...dirty].filter(([path]) => !loops.has(path))
  // Before the first commit, a staged file is as new as an untracked one.
  const isNew = (status: string): boolean => /[?A]/.test(status)
  const head = users.every(([, status]) => isNew(status)) ? undefined : await snapshots.importCommit("HEAD")
  const own = users
    .map(([path]) => ({ path, entry: head ? entryAt(store, head, path) : undefined, isUsers: true }))
    .filter(({ path, entry }) => !sameEntry(entry, entryAt(store, tree, path)))

  const added = differences(store, original, tree).filter(({ path, before }) => !before && !dirty.has(path))
  if (added.length === 0) return own
  const input = Buffer.concat(added.map(({ path }) => bytesOf(`${path}\0`)))
  // It ends with 1 if nothing is ignored, and with 128 at a path in a submodule.
  const ignored = await runGit(["check-ignore", "-z", "--stdin"], {
    cwd: top,
    inherited: env,
    input,
    answers: [1, 128],
  })
  return [...own, ...fieldsOf(ignored).map((field) => ({ path: nameOf(field), isUsers: false }))]
}
