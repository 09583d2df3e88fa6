// What a loop's git settings need, found before any lock is taken or anything is spent.
import { existsSync } from "node:fs"
import { basename, join, resolve } from "node:path"
import which from "which"
import { pathKey } from "../checks/environment.js"
import { LoopError } from "../errors.js"
import type { LoopSpec } from "../plan/functions.js"
import type { GitPlan } from "../plan/plan.js"
import { readJson } from "../state/files.js"
import { stateHome } from "../state/home.js"
import { MOVED_AWAY } from "../state/moves.js"
import { loopDir, loopId } from "../state/paths.js"
import { DELIVERY_FILE } from "../state/status.js"
import type { Delivery } from "../state/summary.js"
import { liesIn } from "../workspace/names.js"
import { isRepository, realPath, treeTop } from "../workspace/repository.js"
import { runGitSync } from "../workspace/run-git.js"
import { itemBranchOf, templateProblem } from "./message.js"

export interface GitSetup {
  plan: GitPlan
  /** The top of the user's own checkout. */
  checkout: string
  /** The top of the tree that is worked in: the checkout, or the loop's worktree. */
  top: string
  /** Absent on a detached HEAD, in place. */
  branch?: string
  /** The name of each item's own branch, with its fields still to be filled in. */
  itemBranch?: string
  remote?: string
  /** Whose settings confine the hooks. */
  spec: Pick<LoopSpec, "root" | "plan">
}

type GitQuery = (...args: string[]) => string

const OPERATIONS = {
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
}

/** Undefined where the settings ask nothing of git. `workspaces` are absolute. */
export function prepareGit(spec: LoopSpec, workspaces: string[], env: NodeJS.ProcessEnv): GitSetup | undefined {
  const { git: plan } = spec.plan
  if (!plan || (plan.where === "place" && plan.commit === "never")) return undefined
  const badMessage = templateProblem(spec.plan)
  if (badMessage) throw badMessage
  const checkout = repositoryOf(workspaces)
  const ask: GitQuery = (...args) => `${runGitSync(args, { cwd: checkout, inherited: env, answers: [1, 128] })}`.trim()
  const current = ask("symbolic-ref", "--quiet", "--short", "HEAD") || undefined
  const itemBranch = itemBranchOf(spec.plan)
  const named = itemBranch ? undefined : plan.branch
  const branch = plan.where === "place" ? current : (named ?? `loop/${slugOf(spec)}`)
  if (plan.where !== "place") refuseBadBranch(branch ?? "", plan, current, ask)
  if (itemBranch) refuseBadBranch(itemBranch, plan, current, ask)
  if (plan.where !== "worktree") refuseOperation(checkout, ask)
  if (plan.commit !== "never" && !(ask("var", "GIT_AUTHOR_IDENT") && ask("var", "GIT_COMMITTER_IDENT"))) {
    throw new LoopError(
      "git-no-identity",
      "This loop commits, and git does not know whose name to put on a commit.",
      "Set `git config user.name` and `git config user.email`.",
    )
  }
  const remote = plan.push ? remoteFor(branch, ask) : undefined
  if (plan.pullRequest && !which.sync("gh", { path: env[pathKey(env)] ?? "", nothrow: true })) {
    throw new LoopError(
      "gh-missing",
      "A pull request is opened with `gh`, which is not on PATH.",
      "Install the GitHub CLI and run `gh auth login`, or do not ask for a pull request.",
    )
  }
  const top = plan.where === "worktree" ? worktreePath(spec, checkout, env) : checkout
  return { plan, checkout, top, branch, itemBranch, remote, spec }
}

/** Tools take a project's name from its folder, so the worktree has the checkout's. */
export function worktreePath({ root, name }: LoopSpec, checkout: string, env: NodeJS.ProcessEnv): string {
  // It stays where it is when the project is moved, since what was installed in it knows its path.
  const { worktree } = readJson<Delivery>(join(loopDir(root, name, env), DELIVERY_FILE)) ?? {}
  if (worktree && existsSync(worktree) && liesIn(worktree, realPath(stateHome(env)))) return worktree
  let folder = join(stateHome(env), "worktrees", loopId(root, name))
  while (existsSync(join(folder, MOVED_AWAY))) folder += "+"
  return realPath(join(folder, basename(checkout)))
}

export function protectedBranch(branch: string): LoopError {
  return new LoopError(
    "git-protected-branch",
    `This loop would push to ${branch}, and untilmet never pushes to main, master or a remote's default branch.`,
    "Work on another branch (`work on a branch`), or do not push.",
  )
}

function repositoryOf(workspaces: string[]): string {
  const [top = "", other] = new Set(workspaces.map(treeTop))
  const plain = [top, other ?? top].find((dir) => !isRepository(dir))
  if (plain !== undefined) {
    throw new LoopError(
      "git-no-repository",
      `This loop has git settings, but ${plain} is not in a git repository, or is ignored there.`,
      "Run `git init` there, or remove the git settings.",
    )
  }
  if (!other) return top
  throw new LoopError(
    "git-two-repositories",
    `Git settings are for one repository, and the parts work in ${top} and ${other}.`,
    "Run the parts of each repository from a file of their own.",
  )
}

function slugOf({ name, root }: LoopSpec): string {
  const words = (name === "default" ? basename(root) : name).toLowerCase().match(/[\p{L}\p{N}]+/gu)
  return words?.join("-").slice(0, 60) ?? loopId(root, name)
}

function refuseBadBranch(branch: string, plan: GitPlan, current: string | undefined, ask: GitQuery): void {
  // Git answers a shorthand such as @{-1} with another name.
  if (!branch || ask("check-ref-format", "--branch", branch) !== branch || branch.startsWith("refs/")) {
    throw new LoopError("git-bad-branch", `"${branch}" cannot be the name of a branch.`, 'Use one like "fix/login".')
  }
  if (plan.where !== "worktree") return
  if (!ask("rev-parse", "--verify", "--quiet", "HEAD")) {
    throw new LoopError("git-no-commit", "A worktree starts from a commit, and there is none yet.", "Make one first.")
  }
  if (branch !== current) return
  throw new LoopError(
    "git-branch-in-use",
    `The loop's worktree needs the branch ${branch}, which your own checkout is on.`,
    "Switch to another branch, or use `work on a branch`.",
  )
}

function refuseOperation(checkout: string, ask: GitQuery): void {
  const gitDir = resolve(checkout, ask("rev-parse", "--git-dir"))
  const [, operation] = Object.entries(OPERATIONS).find(([file]) => existsSync(join(gitDir, file))) ?? []
  if (!operation) return
  throw new LoopError(
    "git-operation",
    `A ${operation} is under way in ${checkout}, and a commit or a change of branch would become part of it.`,
    `Finish it, or run \`git ${operation} --abort\`.`,
  )
}

function remoteFor(branch: string | undefined, ask: GitQuery): string {
  if (!branch) {
    throw new LoopError("git-detached", "HEAD is detached, so there is no branch to push.", "Use `work on a branch`.")
  }
  if (/^(main|master)$/i.test(branch)) throw protectedBranch(branch)
  const remotes = ask("remote").split("\n").filter(Boolean)
  const keys = [`branch.${branch}.pushRemote`, "remote.pushDefault", `branch.${branch}.remote`]
  const wanted = [...keys.map((key) => ask("config", key)), "origin", ...(remotes.length === 1 ? remotes : [])]
  const remote = wanted.find((name) => remotes.includes(name))
  if (!remote) {
    throw new LoopError(
      "git-no-remote",
      `This loop pushes, and the repository has ${remotes.length > 0 ? 'several remotes but no "origin"' : "no remote"}.`,
      remotes.length > 0 ? "Choose one with `git config remote.pushDefault NAME`." : "Add one with `git remote add`.",
    )
  }
  const known = ask("symbolic-ref", "--quiet", `refs/remotes/${remote}/HEAD`)
  if (known === `refs/remotes/${remote}/${branch}`) throw protectedBranch(branch)
  return remote
}
