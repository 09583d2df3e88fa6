// A worktree names its repository by an absolute path, and so do its links to the checkout's installed packages.
import { existsSync, readFileSync, readlinkSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs"
import { isAbsolute, join, resolve } from "node:path"
import { inTree } from "../workspace/names.js"
import { type GitContext, runAsUser } from "../workspace/run-git.js"
import { entriesOf } from "../workspace/scan.js"

/** Mends both, if the user's checkout has been moved since `worktree` was made. */
export async function reconnectWorktree(checkout: GitContext, worktree: string): Promise<void> {
  const pointer = join(worktree, ".git")
  const named = statSync(pointer).isFile() && /^gitdir: (.*)/.exec(readFileSync(pointer, "utf8"))?.[1]
  if (!named || existsSync(resolve(worktree, named))) return
  // It named CHECKOUT/.git/worktrees/NAME. The links go first, since afterwards nothing says where that was.
  relink(worktree, resolve(worktree, named, "../../.."), checkout.top)
  await runAsUser(checkout, ["git", "worktree", "repair", worktree], {
    next: `${worktree} belongs to a repository that is gone. Take what you need from it and delete it. The next run makes it anew.`,
  })
}

/** The same for the worktree of a parallel part, which is a clone that borrows the objects of `main`. */
export function reconnectClone(main: string, clone: string): void {
  const pointer = join(clone, ".git/objects/info/alternates")
  const named = existsSync(pointer) && readFileSync(pointer, "utf8").trim()
  if (!named || existsSync(named)) return
  relink(clone, resolve(named, "../.."), main)
  writeFileSync(pointer, `${join(main, ".git/objects")}\n`)
}

function relink(folder: string, from: string, to: string): void {
  for (const [name, entry] of entriesOf(folder)) {
    const path = join(folder, name)
    if (entry.isDirectory()) relink(path, from, to)
    const target = entry.isSymbolicLink() ? readlinkSync(path) : ""
    const inside = isAbsolute(target) ? inTree(from, target) : undefined
    if (inside === undefined) continue
    rmSync(path)
    symlinkSync(join(to, inside), path, "junction")
  }
}
