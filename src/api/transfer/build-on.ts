// An item that depends on others starts from their work, merged.
import { LoopError } from "../../errors.js"
import type { LoopSpec } from "../../plan/functions.js"
import { runGit } from "../../workspace/run-git.js"
import { type Checkout, openSetUp, type SetUpCommand } from "./checkout.js"

/**
 * Moves a fresh clone, and the checkout's base, to a merge of `commits`, which its repository must have. Every machine
 * makes the same merge, so that all slices of the item start from one commit. The work may have added packages, so
 * the set-up runs again.
 */
export async function buildOn(
  checkout: Checkout,
  commits: string[],
  author: string,
  how: SetUpCommand,
  spec: LoopSpec,
): Promise<void> {
  const { repo, top } = checkout
  const setUp = await openSetUp(checkout, how, spec)
  const tips = `${await repo.git(["merge-base", "--independent", ...commits])}`.trim().split("\n").sort()
  let commit = tips[0] as string
  for (const other of tips.slice(1)) {
    const merged = await repo.git(["merge-tree", "--write-tree", "--name-only", commit, other], { answers: [1] })
    const [tree = "", ...conflicts] = (`${merged}`.trim().split("\n\n")[0] ?? "").split("\n")
    if (`${merged}`.trim() !== tree) {
      throw new LoopError(
        "fleet-conflict",
        `The work of the items that it depends on conflicts in ${conflicts.slice(0, 5).join(", ") || "their folders"}.`,
        "Make one of them depend on the other, and submit the job again.",
      )
    }
    const times = `${await repo.git(["show", "--no-patch", "--format=%ct", commit, other])}`.trim().split("\n")
    const message = "Merge the work that an item depends on"
    commit = repo.commit(tree, [commit, other], author, message, Math.max(...times.map(Number)))
  }
  await runGit(["-c", "protocol.version=2", "fetch", "--quiet", "--no-tags", repo.dir, commit], { cwd: top })
  await runGit(["reset", "--quiet", "--hard", commit], { cwd: top })
  checkout.base = { ...checkout.base, commit }
  await setUp?.()
}
