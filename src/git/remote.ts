// The push, and the pull request through the user's gh.
import { join } from "node:path"
import { bound } from "../process/output.js"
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

/** GitHub refuses a body over 65,536 characters. */
const BODY_CHARS = 60_000

/** Asks the remote for its default branch, and refuses to push to that. Returns the commit that it is at. */
export async function verifyTarget(site: GitContext, { remote, branch }: PushTarget): Promise<string | undefined> {
  let tip: string | undefined
  for (const url of (await askGit(site, "remote", "get-url", "--push", "--all", remote)).split("\n")) {
    const next = `This loop pushes to ${remote}. Check its address and your login, then run again.`
    const answer = await runAsUser(site, ["git", "ls-remote", "--symref", "--", url, "HEAD"], { next })
    if (/^ref: refs\/heads\/(.+)\tHEAD$/m.exec(answer)?.[1] === branch) throw protectedBranch(branch)
    tip ??= /^([0-9a-f]+)\tHEAD$/m.exec(answer)?.[1]
  }
  return tip
}

/** Both ends are spelt out, so no setting of the user's can send it elsewhere. It is never forced. */
export async function push(site: GitContext, { remote, branch }: PushTarget): Promise<void> {
  const refspec = `refs/heads/${branch}:refs/heads/${branch}`
  await runAsUser(site, ["git", "push", "--quiet", "--set-upstream", "--no-follow-tags", "--", remote, refspec], {
    next: `The work is verified and committed on ${branch}. Mend that, then run again to push it.`,
  })
}

/** The address of the branch's open pull request. Asking also shows that gh is logged in and knows the repository. */
export async function findPullRequest(site: GitContext, branch: string): Promise<string | undefined> {
  const list = ["gh", "pr", "list", "--head", branch, "--state", "open", "--json", "url,isCrossRepository"]
  const answer = await runAsUser(site, list, {
    next: "Check `gh auth status` and `gh repo set-default`, then run again.",
  })
  const found = parseObject<{ url?: string; isCrossRepository?: boolean }[]>(answer)
  // Somebody's fork may have a branch of the same name.
  return Array.isArray(found) ? found.find((request) => !request.isCrossRepository)?.url : undefined
}

/** Opens the pull request, or gives the open one its new body. Returns its address. */
export async function openPullRequest(site: GitContext, dir: string, request: PullRequest): Promise<string> {
  const { remote, branch, base, title } = request
  const next = "The work is verified and pushed. Mend that, then run again for the pull request."
  const file = join(dir, "pull-request.md")
  writeWhole(file, bound(request.body, BODY_CHARS))
  const open = await findPullRequest(site, branch)
  if (open) {
    await runAsUser(site, ["gh", "pr", "edit", open, "--body-file", file], { next })
    return open
  }
  const pushed = base && (await askGit(site, "rev-parse", "--verify", "--quiet", `refs/remotes/${remote}/${base}`))
  const create = ["gh", "pr", "create", "--head", branch, ...(pushed ? ["--base", base] : []), "--title", title]
  const answer = await runAsUser(site, [...create, "--body-file", file], { next })
  return answer.split("\n").at(-1) ?? ""
}
