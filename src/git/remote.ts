// The push, and the pull request through the user's gh.
import { join } from "node:path"
import { parseObject, writeWhole } from "../state/files.js"
import { askGit, type GitContext, runAsUser } from "../workspace/run-git.js"
import { protectedBranch } from "./setup.js"

export interface PushTarget {
  remote: string
  branch: string
}

export interface PullRequest extends PushTarget {
  title: string
  body: string
  /** The branch that the loop's was made from. */
  base?: string
}

/** A remote with no commit has neither. */
interface DefaultBranch {
  name?: string
  tip?: string
}

/** Asks the remote for its default branch, and refuses to push to that. */
export async function verifyTarget(ctx: GitContext, { remote, branch }: PushTarget): Promise<DefaultBranch> {
  const found: DefaultBranch = {}
  for (const url of (await askGit(ctx, "remote", "get-url", "--push", "--all", remote)).split("\n")) {
    const next = `This loop pushes to ${remote}. Check its address and your login, then run again.`
    const answer = await runAsUser(ctx, ["git", "ls-remote", "--symref", "--", url, "HEAD"], {
      next,
      waitsFor: `${remote} to answer, or its login`,
    })
    const name = /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(answer)?.[1]
    if (name === branch) throw protectedBranch(branch)
    found.name ??= name
    found.tip ??= /^([0-9a-f]+)\tHEAD$/m.exec(answer)?.[1]
  }
  return found
}

export async function remoteBranches(ctx: GitContext, remote: string): Promise<Set<string>> {
  const answer = await runAsUser(ctx, ["git", "ls-remote", "--heads", "--", remote], {
    next: `Check the address of ${remote} and your login, then run again.`,
    waitsFor: `${remote} to answer, or its login`,
  })
  return new Set(answer.match(/(?<=\trefs\/heads\/).+/g))
}

/**
 * Both ends are spelt out, so no setting of the user's can send it elsewhere. It is never forced. With `newAt`, that
 * commit is pushed, and only if the remote has no such branch.
 */
export async function push(ctx: GitContext, { remote, branch }: PushTarget, { newAt = "" } = {}): Promise<void> {
  const ref = `refs/heads/${branch}`
  // A lease with no value is one on the branch's absence, so it replaces nothing.
  const how = newAt ? `--force-with-lease=${ref}:` : "--set-upstream"
  await runAsUser(ctx, ["git", "push", "--quiet", how, "--no-follow-tags", "--", remote, `${newAt || ref}:${ref}`], {
    next: `The work is verified and committed on ${branch}. Mend that, then run again to push it.`,
    waitsFor: `the push to ${remote}: its hooks, its login or the network`,
  })
}

/** The address of the branch's open pull request. Asking also shows that gh is logged in and knows the repository. */
export async function findPullRequest(ctx: GitContext, branch: string): Promise<string | undefined> {
  const list = ["gh", "pr", "list", "--head", branch, "--state", "open", "--json", "url,isCrossRepository"]
  const answer = await runAsUser(ctx, list, {
    next: "Check `gh auth status` and `gh repo set-default`, then run again.",
  })
  const found = parseObject<{ url?: string; isCrossRepository?: boolean }[]>(answer)
  // Somebody's fork may have a branch of the same name.
  return Array.isArray(found) ? found.find((request) => !request.isCrossRepository)?.url : undefined
}

/** Opens the pull request, or gives the open one its new body. Returns its address. */
export async function openPullRequest(ctx: GitContext, dir: string, request: PullRequest): Promise<string> {
  const { remote, branch, base, title } = request
  const next = "The work is verified and pushed. Mend that, then run again for the pull request."
  const file = join(dir, "pull-request.md")
  writeWhole(file, request.body)
  const open = await findPullRequest(ctx, branch)
  if (open) {
    // `gh pr edit` also asks for classic projects, which GitHub has removed, and so fails in gh 2.45.
    const { host, pathname } = new URL(open)
    const endpoint = `repos${pathname.replace(/\/pull\/(\d+)$/, "/pulls/$1")}`
    const env = { GH_HOST: ctx.env.GH_HOST || host }
    await runAsUser(ctx, ["gh", "api", "-X", "PATCH", endpoint, "-F", `body=@${file}`], { next, env })
    return open
  }
  const pushed = base && (await askGit(ctx, "rev-parse", "--verify", "--quiet", `refs/remotes/${remote}/${base}`))
  const create = ["gh", "pr", "create", "--head", branch, ...(pushed ? ["--base", base] : []), "--title", title]
  const answer = await runAsUser(ctx, [...create, "--body-file", file], { next })
  return answer.split("\n").at(-1) ?? ""
}
