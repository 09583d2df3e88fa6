// `loop run --branch` and `--pr`: git settings with no file, laid over those that a file has.
import { join } from "node:path"
import { partsOf } from "../language/parts.js"
import type { LoopSpec } from "../plan/functions.js"
import type { GitPlan } from "../plan/plan.js"
import { readJson } from "../state/files.js"
import { loopDir } from "../state/paths.js"
import { DELIVERY_FILE } from "../state/status.js"
import type { Delivery } from "../state/summary.js"

export interface GitFlags {
  branch?: string
  pr?: boolean
}

export function withGitFlags(spec: LoopSpec, { branch, pr = false }: GitFlags): LoopSpec {
  if (branch === undefined && !pr) return spec
  const { plan } = spec
  const written: Partial<GitPlan> = plan.git ?? {}
  const hasList = [...partsOf(plan)].some((part) => "step" in part && part.step.forEach)
  const git: GitPlan = {
    ...written,
    where: written.where === "worktree" ? "worktree" : "branch",
    branch: branch ?? written.branch ?? branchOfLastRun(spec),
    commit: written.commit && written.commit !== "never" ? written.commit : hasList ? "story" : "met",
    push: pr || written.push === true,
    pullRequest: pr || written.pullRequest === true,
  }
  return { ...spec, plan: { ...plan, git } }
}

/** `--pr` after `--branch NAME` is about that branch. One with no base is the user's own, on which a loop worked in place. */
function branchOfLastRun({ root, name }: LoopSpec): string | undefined {
  const { branch, base } = readJson<Delivery>(join(loopDir(root, name, process.env), DELIVERY_FILE)) ?? {}
  return base && branch
}
