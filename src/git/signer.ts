// Signing is tried before any work. Its user is still there then, to give a passphrase that an agent keeps for later.
import { LoopError } from "../errors.js"
import { askGit, complaintOf, type GitContext, runGit, tryAsUser } from "../workspace/run-git.js"
import { openScratch } from "../workspace/scratch.js"

const PATIENCE_MS = 60_000
/** A signer that asks for nothing is done well before this. */
const NOTICE_MS = 2000

export async function signsCommits(ctx: GitContext): Promise<boolean> {
  return (await askGit(ctx, "config", "--type=bool", "commit.gpgSign")) === "true"
}

/** Signs an empty commit, which is kept out of the repository. */
export async function verifySigner(ctx: GitContext): Promise<void> {
  const scratch = await openScratch()
  try {
    const env = { GIT_OBJECT_DIRECTORY: scratch.dir }
    const tree = `${await runGit(["mktree"], { cwd: ctx.top, inherited: ctx.env, env })}`.trim()
    const result = await tryAsUser(ctx, ["git", "commit-tree", "-S", "-m", "A trial of the signer", tree], {
      ...{ env, timeoutMs: PATIENCE_MS, noticeMs: NOTICE_MS },
      waitsFor: "the signer of your commits, which may be asking for a passphrase or for a touch of its key",
    })
    if (result.code === 0) return
    throw new LoopError(
      "git-signer",
      `Git is set to sign commits, and a trial of the signer ${complaintOf(result)}`,
      "Unlock the key so that it signs without asking (`ssh-add`, or gpg-agent), or run `git config commit.gpgSign false` here. No round was begun.",
    )
  } finally {
    await scratch.dispose()
  }
}
