// A loop's branch outlives its work. Once that is merged, new work must not begin on the old files.
import { existsSync } from "node:fs"
import { join } from "node:path"
import { LoopError } from "../errors.js"
import { plural } from "../plan/wording.js"
import { treeDir } from "../state/paths.js"
import { readRecord, writeRecord } from "../workspace/records.js"
import { realPath } from "../workspace/repository.js"
import { askGit, type GitContext } from "../workspace/run-git.js"
import { currentBranch } from "./branch.js"
import { headOf } from "./commit.js"
import type { GitSetup } from "./setup.js"

/** `open`: the loop has had rounds, and is not met. */
export type GoalStatus = "new" | "open" | "met"

/**
 * The commit from which the loop's branch is to start anew, if it is to. That is never a loss, since all that the
 * branch holds is in that commit. `ctx` is the user's own checkout.
 */
export async function freshStart(
  ctx: GitContext,
  setup: GitSetup,
  { goalStatus, hasCommitted }: { goalStatus: GoalStatus; hasCommitted: boolean },
  warn: (message: string) => void,
): Promise<string | undefined> {
  const { branch = "", remote, top, plan } = setup
  const [head, current] = [await headOf(ctx), await currentBranch(ctx)]
  const tipOf = (ref: string): Promise<string> => askGit(ctx, "rev-parse", "--verify", "--quiet", ref)
  const tip = (await tipOf(`refs/heads/${branch}`)) || (remote ? await tipOf(`refs/remotes/${remote}/${branch}`) : "")
  const record = join(treeDir(ctx.top, ctx.env), "made-branches.json")
  const made = readRecord<string[]>(record) ?? []
  if (!tip && !made.includes(branch)) writeRecord(record, [...made, branch])
  // Work that is under way on a branch with no commit of its own has not been merged, though git would say so.
  if (!head || current === branch || (goalStatus === "open" && !hasCommitted)) return undefined
  if (!tip) return goalStatus === "new" ? head : undefined

  const counts = await askGit(ctx, "rev-list", "--count", "--left-right", `${tip}...${head}`)
  const [ahead = 0, behind = 0] = counts.split("\t").map(Number)
  if (behind === 0) return undefined
  const here = current || "HEAD"
  const lag = `${branch} lacks ${plural(behind, "commit")} of ${here}`
  // Any other branch may lag on purpose, as that of a release does.
  const isOwn = plan.branch === undefined || made.includes(branch)
  if (ahead === 0 && isOwn) {
    // Git before 2.44 would move the branch under another worktree.
    const heldAt = await askGit(ctx, "for-each-ref", "--format=%(worktreepath)", `refs/heads/${branch}`)
    const isInUse =
      heldAt && (realPath(heldAt) !== top || (goalStatus !== "new" && (await hasChanges({ ...ctx, top }))))
    warn(
      isInUse
        ? `${lag}. It stays, since ${heldAt} has work on it.`
        : `All of ${branch} is in ${here}, so it goes on from there.`,
    )
    return isInUse ? undefined : head
  }
  const isMerged = ahead === 0 ? goalStatus === "new" || hasCommitted : await wasCopiedInto(ctx, head, tip)
  if (isMerged) {
    const removal = top === ctx.top ? "" : `\`git worktree remove ${top}\`, `
    throw new LoopError(
      "git-stale-branch",
      `${lag}, and holds nothing that was not merged, so the loop would go on with old files.`,
      `${setup.itemBranch ? "Delete it" : "Name another branch, or delete this one"} (${removal}\`git branch -D ${branch}\`, and on the remote). To work from it all the same, run \`git switch --detach ${branch}\` first.`,
    )
  }
  if (goalStatus === "new") warn(`${lag}, and has work that is not merged. The loop goes on from that.`)
  return undefined
}

/** Whether `head` has the changes of `tip` in other commits, as after a rebase or a squash. */
async function wasCopiedInto(ctx: GitContext, head: string, tip: string): Promise<boolean> {
  const hasAll = async (commit: string): Promise<boolean> => {
    const rows = await askGit(ctx, "cherry", head, commit)
    return rows !== "" && !/^\+/m.test(rows)
  }
  const base = await askGit(ctx, "merge-base", head, tip)
  if (!base) return false
  if (await hasAll(tip)) return true
  const squashed = await askGit(ctx, "commit-tree", "--no-gpg-sign", "-p", base, "-m", "Squashed", `${tip}^{tree}`)
  return squashed !== "" && hasAll(squashed)
}

async function hasChanges(ctx: GitContext): Promise<boolean> {
  return existsSync(join(ctx.top, ".git")) && (await askGit(ctx, "--no-optional-locks", "status", "--porcelain")) !== ""
}
