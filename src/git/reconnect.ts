// A worktree names its repository by an absolute path, and so do its links to the checkout's installed packages.
import { existsSync, readFileSync, readlinkSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs"
import { basename, isAbsolute, join, resolve, sep } from "node:path"
import { inTree } from "../workspace/names.js"
import { linkOrigin, ORIGIN_FOLDER, originLink } from "../workspace/origin.js"
import { type GitContext, runAsUser } from "../workspace/run-git.js"
import { entriesOf } from "../workspace/scan.js"
import { statsOf } from "../workspace/stamps.js"

/** Mends both, if the user's checkout has been moved since `worktree` was made. */
export async function reconnectWorktree(checkout: GitContext, worktree: string): Promise<void> {
  const pointer = join(worktree, ".git")
  const named = statSync(pointer).isFile() && /^gitdir: (.*)/.exec(readFileSync(pointer, "utf8"))?.[1]
  if (!named || existsSync(resolve(worktree, named))) return
  renewOrigin(checkout.top, worktree)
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
  renewOrigin(main, clone)
  if (!named || existsSync(named)) return
  relink(clone, resolve(named, "../.."), main)
  writeFileSync(pointer, `${join(main, ".git/objects")}\n`)
}

/** One that release 0.1 made has no such link, and must get none: its own lead straight to the checkout. */
function renewOrigin(top: string, copy: string): void {
  const link = originLink(copy)
  if (!statsOf(link) || readlinkSync(link) === top) return
  linkOrigin(top, copy)
  // The copy may have moved along with the loop's state, and the link with it.
  mendLinks(copy, (target) => {
    const [, inside] = target.split(`${sep}${ORIGIN_FOLDER}${sep}${basename(copy)}${sep}`)
    return inside && join(link, inside)
  })
}

function relink(folder: string, from: string, to: string): void {
  mendLinks(folder, (target) => {
    const inside = inTree(from, target)
    return inside === undefined ? undefined : join(to, inside)
  })
}

function mendLinks(folder: string, mend: (absolute: string) => string | undefined): void {
  for (const [name, entry] of entriesOf(folder)) {
    const path = join(folder, name)
    if (entry.isDirectory()) mendLinks(path, mend)
    const target = entry.isSymbolicLink() ? readlinkSync(path) : ""
    const mended = isAbsolute(target) && mend(target)
    if (!mended) continue
    rmSync(path)
    symlinkSync(mended, path, "junction")
  }
}
