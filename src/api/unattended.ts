// Running a loop in the background, while its user may be at work in the same checkout.

import { defaultAgent } from "../agents/adapters.js"
import { LoopError } from "../errors.js"
import type { LoopSpec } from "../plan/functions.js"
import { loopPlansOf } from "../plan/loops.js"
import type { AgentRef, Plan } from "../plan/plan.js"
import { judgingAgents } from "../plan/settings/judges.js"
import { workingAgents } from "../plan/settings/worker.js"
import { verifySpec } from "../run/preflight.js"
import { readIdentity, writeIdentity } from "../state/identity.js"
import { loopDir } from "../state/paths.js"
import { readSummary } from "../state/status.js"
import { askGit } from "../workspace/run-git.js"

export { parseLoopFile } from "../language/load.js"
export { SCHEDULES } from "../plan/settings/run.js"

/** The start-up checks of a run in the background. Throws what that run would. */
export function verifyUnattended(spec: LoopSpec, env: NodeJS.ProcessEnv): void {
  verifySpec(unattended(spec, env), env)
}

/** Names a loop's state folder before its first run, or `loop ls` and `loop log` could not tell whose it is. */
export function register({ root, name }: Pick<LoopSpec, "root" | "name">, env: NodeJS.ProcessEnv): void {
  const dir = loopDir(root, name, env)
  if (!readIdentity(dir)) writeIdentity(dir, { root, name })
}

export function isRegistered(dir: string): boolean {
  return readIdentity(dir) !== undefined
}

/** The kinds of agent that a run of `plan` starts, where `env` decides the default. */
export function agentsOf(plan: Plan, env: NodeJS.ProcessEnv): AgentRef["kind"][] {
  const refs = loopPlansOf(plan).flatMap(({ worker, judges, cycle }) => [
    worker.agent ?? (cycle.act || cycle.plan || judges.goal ? defaultAgent(env) : undefined),
    ...workingAgents(worker),
    ...judgingAgents(judges),
  ])
  return [...new Set(refs.flatMap((ref) => ref?.kind ?? []))]
}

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
