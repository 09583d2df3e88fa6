// Running a loop in the background, while its user may be at work in the same checkout.

import { LoopError } from "../errors.js"
import type { LoopSpec } from "../plan/functions.js"
import { verifySpec } from "../run/preflight.js"
import { loopDir } from "../state/paths.js"
import { readSummary } from "../state/status.js"
import { askGit } from "../workspace/run-git.js"

/** The loop with a worktree in place of `work on a branch`, which would switch the checkout under its user's hands. */
export function unattended(spec: LoopSpec, env: NodeJS.ProcessEnv): LoopSpec {
  const { git } = spec.plan
  if (git?.where !== "branch") return spec
  const moved: LoopSpec = { ...spec, plan: { ...spec.plan, git: { ...git, where: "worktree" } } }
  try {
    verifySpec(moved, env)
    return moved
  } catch (error) {
    // The checkout is on that branch already, so nothing is switched, and git allows no worktree on it.
    if (error instanceof LoopError && error.code === "git-branch-in-use") return spec
    throw error
  }
}

/** Takes that worktree off its branch, or git would refuse the user a switch to it. The next run goes back on it. */
export async function releaseBranch({ root, name }: LoopSpec, env: NodeJS.ProcessEnv): Promise<void> {
  const { git, running } = readSummary(loopDir(root, name, env))
  if (git?.worktree && !running) await askGit({ top: git.worktree, env }, "update-ref", "--no-deref", "HEAD", "HEAD")
}
