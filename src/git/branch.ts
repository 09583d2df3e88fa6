// Getting onto the loop's branch, in the user's checkout or in a worktree. Nothing is forced, stashed or reset.
import { existsSync, mkdirSync, rmSync } from "node:fs"
import { dirname, join } from "node:path"
import { LoopError } from "../errors.js"
import { listFolder } from "../state/files.js"
import { mirrorIgnored } from "../workspace/mirror.js"
import { isRepository } from "../workspace/repository.js"
import { askGit, type GitContext, runAsUser } from "../workspace/run-git.js"
import { setUpCopy } from "../workspace/set-up.js"
import type { Snapshots } from "../workspace/snapshots.js"
import { linkOuterPackages } from "../workspace/view.js"
import { reconnectWorktree } from "./reconnect.js"
import type { GitSetup } from "./setup.js"

export function currentBranch(site: Pick<GitContext, "top" | "env">): Promise<string> {
  return askGit(site, "symbolic-ref", "--quiet", "--short", "HEAD")
}

export async function switchBranch(site: GitContext, { branch = "", remote }: GitSetup): Promise<void> {
  if ((await currentBranch(site)) === branch) return
  const known = await hasRef(site, `refs/heads/${branch}`)
  const args = known ? [branch] : ["--no-track", "--create", branch, ...(await pushedBefore(site, branch, remote))]
  await runAsUser(site, ["git", "switch", "--quiet", "--no-overwrite-ignore", ...args], {
    next: `Nothing was changed. Mend that, or switch to ${branch} yourself, then run again.`,
  })
}

/** Makes the worktree unless it is there, with the checkout's ignored files, so that dependencies resolve. */
export async function openWorktree(
  site: GitContext,
  setup: GitSetup,
  checkout: () => Promise<Snapshots>,
): Promise<void> {
  const { top, branch = "", remote } = setup
  const ready = join(dirname(top), "ready")
  if (existsSync(ready) && isRepository(top)) {
    await reconnectWorktree({ ...site, top: setup.checkout }, top)
    return switchBranch(site, setup)
  }
  if (existsSync(ready) && listFolder(top).length > 0) {
    const next = "Take what you need from it and delete it. The next run makes it anew."
    throw new LoopError("git-worktree-broken", `${top} is no longer a git worktree.`, next)
  }
  const there = { ...site, top: setup.checkout }
  const next = "Mend that, then run again."
  // No worker has had a worktree that was never ready. Git also keeps a note of one whose folder was deleted.
  for (const path of [ready, top]) rmSync(path, { recursive: true, force: true })
  await askGit(there, "worktree", "remove", "--force", "--force", top)
  mkdirSync(top, { recursive: true, mode: 0o700 })
  const known = await hasRef(there, `refs/heads/${branch}`)
  const args = known ? [top, branch] : ["--no-track", "-b", branch, top, ...(await pushedBefore(there, branch, remote))]
  await runAsUser(there, ["git", "worktree", "add", "--quiet", ...args], { next })
  await fillSubmodules(site, setup.checkout)
  const { ignored } = await (await checkout()).outsiders()
  await mirrorIgnored({ from: setup.checkout, to: top, omit: [] }, ignored)
  rmSync(join(dirname(top), "node_modules"), { force: true })
  linkOuterPackages(setup.checkout, dirname(top))
  await setUpCopy(setup.spec, top, site)
  mkdirSync(ready)
}

/** Git leaves a new worktree's submodules empty. Each is cloned from the user's own copy, which needs no network. */
async function fillSubmodules(site: GitContext, checkout: string): Promise<void> {
  if (!existsSync(join(site.top, ".gitmodules"))) return
  for (const row of (await askGit(site, "ls-files", "--stage", "-z")).split("\0")) {
    const [, commit, path] = /^160000 (\w+) 0\t(.+)$/s.exec(row) ?? []
    if (!commit || !path || !existsSync(join(checkout, path, ".git"))) continue
    const [from, inner] = [join(checkout, path), { ...site, top: join(site.top, path) }]
    const how = { next: `Run \`git submodule update\` in ${checkout}, then run again.` }
    await runAsUser(site, ["git", "clone", "--quiet", "--no-checkout", "--origin=origin", "--", from, inner.top], how)
    await runAsUser(inner, ["git", "checkout", "--quiet", "--detach", commit], how)
    // A worker's push must not land in the user's copy.
    await runAsUser(inner, ["git", "remote", "remove", "origin"], how)
    await fillSubmodules(inner, from)
  }
}

/** A worker may have switched branches, and the loop's work must not land on another. */
export async function requireBranch(site: GitContext, branch: string | undefined): Promise<void> {
  const current = await currentBranch(site)
  if (current === (branch ?? "")) return
  throw new LoopError(
    "git-branch-moved",
    `The run began on ${branch ?? "a detached HEAD"}, and the work tree is now on ${current || "a detached HEAD"}.`,
    "Nothing was committed or pushed. Switch back, then run again.",
  )
}

/** In a fresh clone the branch goes on from where an earlier run pushed it. */
async function pushedBefore(site: GitContext, branch: string, remote: string | undefined): Promise<string[]> {
  const ref = `refs/remotes/${remote}/${branch}`
  return remote && (await hasRef(site, ref)) ? [ref] : []
}

async function hasRef(site: GitContext, ref: string): Promise<boolean> {
  return (await askGit(site, "rev-parse", "--verify", "--quiet", ref)) !== ""
}
