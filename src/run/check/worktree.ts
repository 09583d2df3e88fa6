// A conversation may move into another worktree of its repository.
import { isRepository, realPath, treeTop } from "../../workspace/repository.js"
import { runGit } from "../../workspace/run-git.js"

const MAX_BRANCHES = 200

/** The top of the worktree that holds `cwd`, if that is another one of the repository at `top`. */
export async function otherWorktree(top: string, cwd: string): Promise<string | undefined> {
  const other = treeTop(cwd)
  if (other === top || !isRepository(other) || !isRepository(top)) return undefined
  const entries = await linesOf(top, "worktree", "list", "--porcelain")
  return entries.some((line) => line.startsWith("worktree ") && realPath(line.slice(9)) === other) ? other : undefined
}

/** The commits at HEAD and at the latest branches. */
export async function branchTips(top: string): Promise<string[]> {
  if (!isRepository(top)) return []
  const latest = ["--sort=-committerdate", `--count=${MAX_BRANCHES}`, "--format=%(objectname)"]
  const head = await linesOf(top, "rev-parse", "--verify", "--quiet", "HEAD")
  return [...head, ...(await linesOf(top, "for-each-ref", ...latest, "refs/heads", "refs/remotes"))]
}

/** The latest commit under the worktree's HEAD that `tips` already held. What came after it may be the agent's. */
export async function startOf(worktree: string, tips: string[]): Promise<string> {
  const [commit] = tips.length > 0 ? await linesOf(worktree, "merge-base", "HEAD", ...tips) : []
  return commit ?? "HEAD"
}

async function linesOf(cwd: string, ...args: string[]): Promise<string[]> {
  return `${await runGit(args, { cwd, answers: [1] })}`.split("\n").filter(Boolean)
}
