// Getting onto the loop's branch, in the user's checkout or in a worktree. No file or commit of the user's is displaced.
import { existsSync, mkdirSync, rmSync } from "node:fs"
import { dirname, join } from "node:path"
import { LoopError } from "../errors.js"
import { listFolder } from "../state/files.js"
import { mirrorIgnored } from "../workspace/mirror.js"
import { isRepository } from "../workspace/repository.js"
import { askGit, complaintOf, type GitContext, ProgramFailure, runAsUser } from "../workspace/run-git.js"
import { hooksFolder } from "../workspace/sandbox/commands.js"
import { setUpCopy } from "../workspace/set-up.js"
import type { Snapshots } from "../workspace/snapshots.js"
import { linkOuterPackages } from "../workspace/view.js"
import { headOf } from "./commit.js"
import { reconnectWorktree } from "./reconnect.js"
import type { GitSetup } from "./setup.js"

export function currentBranch(ctx: Pick<GitContext, "top" | "env">): Promise<string> {
  return askGit(ctx, "symbolic-ref", "--quiet", "--short", "HEAD")
}

/** With `startAt`, the branch is made at that commit, or moved there. */
export async function switchBranch(ctx: GitContext, setup: GitSetup, startAt?: string): Promise<void> {
  const { branch = "" } = setup
  if (!startAt && (await currentBranch(ctx)) === branch) return
  const from = await startOf(ctx, setup, startAt)
  const args = from ? ["--no-track", "--force-create", branch, ...from] : [branch]
  await checkOut(ctx, ["switch", "--quiet", "--no-overwrite-ignore", ...args], {
    next: `Nothing was changed. Mend that, or switch to ${branch} yourself, then run again.`,
    isDone: async () => (await currentBranch(ctx)) === branch && (!startAt || (await headOf(ctx)) === startAt),
  })
}

/** Git gives a failure of the post-checkout hook as its own, though it has done its part by then. */
async function checkOut(
  ctx: GitContext,
  args: string[],
  { next, isDone }: { next: string; isDone(): Promise<boolean> },
): Promise<void> {
  try {
    await runAsUser(ctx, ["git", ...args], { next, waitsFor: "git to check out the branch, and for its hooks" })
  } catch (error) {
    if (!(error instanceof ProgramFailure) || !(await isDone())) throw error
    const hook = join(hooksFolder({ cwd: ctx.top, env: ctx.env }), "post-checkout")
    throw new LoopError(
      "git-hook-failed",
      `Git's post-checkout hook, ${hook}, ${complaintOf(error.result)}`,
      "Mend the hook, or give it what it needs with `may use` or `may write`, then run again.",
    )
  }
}

/** Makes the worktree unless it is there, with the checkout's ignored files, so that dependencies resolve. */
export async function openWorktree(
  ctx: GitContext,
  setup: GitSetup,
  checkout: () => Promise<Snapshots>,
  startAt?: string,
): Promise<void> {
  const { top, branch = "" } = setup
  const ready = join(dirname(top), "ready")
  if (existsSync(ready) && isRepository(top)) {
    await reconnectWorktree({ ...ctx, top: setup.checkout }, top)
    const was = await headOf(ctx)
    await switchBranch(ctx, setup, startAt)
    // What was installed for the old files may not do for the new.
    if (startAt && startAt !== was) await setUpCopy(setup.spec, top, ctx)
    return
  }
  if (existsSync(ready) && listFolder(top).length > 0) {
    const next = "Take what you need from it and delete it. The next run makes it anew."
    throw new LoopError("git-worktree-broken", `${top} is no longer a git worktree.`, next)
  }
  const there = { ...ctx, top: setup.checkout }
  const next = "Mend that, then run again."
  // No worker has had a worktree that was never ready. Git also keeps a note of one whose folder was deleted.
  for (const path of [ready, top]) rmSync(path, { recursive: true, force: true })
  await askGit(there, "worktree", "remove", "--force", "--force", top)
  mkdirSync(top, { recursive: true, mode: 0o700 })
  const from = await startOf(there, setup, startAt)
  const args = from ? ["--no-track", "-B", branch, top, ...from] : [top, branch]
  await checkOut(there, ["worktree", "add", "--quiet", ...args], { next, isDone: async () => isRepository(top) })
  await fillSubmodules(ctx, setup.checkout)
  const { ignored } = await (await checkout()).outsiders()
  await mirrorIgnored({ from: setup.checkout, to: top, omit: [] }, ignored)
  rmSync(join(dirname(top), "node_modules"), { force: true })
  linkOuterPackages(setup.checkout, dirname(top))
  await setUpCopy(setup.spec, top, ctx)
  mkdirSync(ready)
}

/** Git leaves a new worktree's submodules empty. Each is cloned from the user's own copy, which needs no network. */
async function fillSubmodules(ctx: GitContext, checkout: string): Promise<void> {
  if (!existsSync(join(ctx.top, ".gitmodules"))) return
  for (const row of (await askGit(ctx, "ls-files", "--stage", "-z")).split("\0")) {
    const [, commit, path] = /^160000 (\w+) 0\t(.+)$/s.exec(row) ?? []
    if (!commit || !path || !existsSync(join(checkout, path, ".git"))) continue
    const [from, inner] = [join(checkout, path), { ...ctx, top: join(ctx.top, path) }]
    const how = { next: `Run \`git submodule update\` in ${checkout}, then run again.` }
    await runAsUser(ctx, ["git", "clone", "--quiet", "--no-checkout", "--origin=origin", "--", from, inner.top], how)
    await runAsUser(inner, ["git", "checkout", "--quiet", "--detach", commit], how)
    // A worker's push must not land in the user's copy.
    await runAsUser(inner, ["git", "remote", "remove", "origin"], how)
    await fillSubmodules(inner, from)
  }
}

/** A worker may have switched branches, and the loop's work must not land on another. */
export async function requireBranch(ctx: GitContext, branch: string | undefined): Promise<void> {
  const current = await currentBranch(ctx)
  if (current === (branch ?? "")) return
  throw new LoopError(
    "git-branch-moved",
    `The run began on ${branch ?? "a detached HEAD"}, and the work tree is now on ${current || "a detached HEAD"}.`,
    "Nothing was committed or pushed. Switch back, then run again.",
  )
}

/** Where to make the branch, as git's arguments. Undefined if it is there, and stays where it is. */
async function startOf(ctx: GitContext, { branch, remote }: GitSetup, startAt?: string): Promise<string[] | undefined> {
  if (startAt) return [startAt]
  if (await hasRef(ctx, `refs/heads/${branch}`)) return undefined
  // In a fresh clone the branch goes on from where an earlier run pushed it.
  const pushed = `refs/remotes/${remote}/${branch}`
  return remote && (await hasRef(ctx, pushed)) ? [pushed] : []
}

async function hasRef(ctx: GitContext, ref: string): Promise<boolean> {
  return (await askGit(ctx, "rev-parse", "--verify", "--quiet", ref)) !== ""
}
