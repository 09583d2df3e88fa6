// The submitter's repository. Workers get its HEAD and nothing else, so whatever a job needs must be in that commit.
import { existsSync } from "node:fs"
import { isAbsolute, relative, resolve } from "node:path"
import { LoopError } from "../api/basics.js"
import { fieldsOf, inTree, isRepository, realPath, runGit, treeTop } from "../api/host.js"
import { createRedactor } from "../api/text.js"
import { pushCommit } from "../api/transfer.js"
import type { LoopSpec } from "../api/types.js"
import { listed } from "../api/words.js"
import type { JobPlan } from "./job-plan.js"

export interface SubmittedProject {
  top: string
  /** An address that means the same on every machine that can reach it. */
  remote: string
  author: string
  warnings: string[]
  pushHead(ref: string): Promise<void>
}

type AskGit = (...args: string[]) => Promise<string>

export async function openProject({ root }: LoopSpec, jobPlan: JobPlan, remoteName: string): Promise<SubmittedProject> {
  const top = treeTop(root)
  const git: AskGit = async (...args) => `${await runGit(args, { cwd: top, answers: [1, 2, 128] })}`.trim()
  const head = isRepository(top) ? await git("rev-parse", "--verify", "--quiet", "HEAD") : ""
  if (!head)
    throw refusal(
      `${root} is not in a git repository with a commit.`,
      "Workers get the project through git: commit it.",
    )
  if (head.length !== 40) throw refusal("The fleet cannot use a SHA-256 repository.", "Run this file with `loop run`.")
  if (treeTop(resolve(root, jobPlan.loop.workspace)) !== top)
    throw refusal(
      "The loop's work tree is outside this repository, or ignored by it.",
      "Keep the two in one repository.",
    )

  const rows = fieldsOf(await runGit(["ls-tree", "-r", "-z", "HEAD"], { cwd: top }))
  if (rows.some((row) => row.startsWith("160000")))
    throw refusal("The fleet cannot carry work in submodules.", "Submit the job from a repository that has none.")
  if (await git("grep", "-l", "filter=lfs", "HEAD", "--", "*.gitattributes"))
    throw refusal(
      "The fleet cannot carry files that are in Git LFS.",
      "Submit the job from a repository that has none.",
    )
  const committed = new Set(rows.map((row) => row.slice(row.indexOf("\t") + 1)))
  const status = await runGit(["--no-optional-locks", "status", "--porcelain", "-z", "--no-renames"], { cwd: top })
  const dirty = fieldsOf(status).map((row) => row.slice(3))
  for (const path of barFiles(root, jobPlan)) {
    const name = inTree(top, realPath(path))
    if (name && committed.has(name) && !dirty.includes(name)) continue
    const shown = relative(process.cwd(), path)
    if (jobPlan.loop.environmentFrom?.some((file) => resolve(root, file) === path)) {
      const next =
        'If it holds secrets, put it on each worker and name it as in `environment from "~/app.env"`. If not, commit it.'
      throw refusal(`${shown} is not committed as it is, and workers get only HEAD.`, next)
    }
    if (name) throw refusal(`${shown} is not committed as it is, and workers get only HEAD.`, "Commit it.")
    throw refusal(`${shown} is outside the repository, and workers get only that.`, "Move it in, and commit it.")
  }
  const remote = await addressOf(git, remoteName, top)
  const some = listed(dirty, 3)
  return {
    top,
    remote,
    author: /^.*>/.exec(await git("var", "GIT_AUTHOR_IDENT"))?.[0] ?? "untilmet <untilmet@localhost>",
    warnings: dirty.length > 0 ? [`Workers start from HEAD, without your uncommitted changes: ${some}.`] : [],
    pushHead: (ref) => pushCommit(top, remote, head, ref),
  }
}

function barFiles(root: string, { loop, sources }: JobPlan): string[] {
  const prompts = [loop.goal, loop.worker.prompt, loop.judges.prompt].map((ref) => ref && "file" in ref && ref.file)
  const scorecards = loop.checks.map((check) => check.kind === "scorecard" && check.file)
  const named = [...prompts, ...scorecards, loop.context.planFile].flatMap((file) =>
    file ? [resolve(root, file)] : [],
  )
  // A file outside the project, as under `~`, is each worker's own.
  const variables = (loop.environmentFrom ?? []).filter((file) => !isAbsolute(file) && !file.startsWith("~"))
  return [...sources, ...named, ...variables.map((file) => resolve(root, file))]
}

async function addressOf(git: AskGit, name: string, top: string): Promise<string> {
  const named = await git("remote", "get-url", "--push", "--", name)
  const address = named || name
  if (
    /^https?:\/\/[^/]*@|^\w+:\/\/[^/@]*:[^/@]*@/i.test(address) ||
    createRedactor(process.env).text(address) !== address
  ) {
    throw new LoopError(
      "fleet-secret",
      "The remote's address holds credentials, and it would be stored in Temporal.",
      "Give --remote an address without them, and each machine a credential helper or an SSH key.",
    )
  }
  if (/^[^/]+:/.test(address)) return address
  const path = resolve(named ? top : ".", address)
  if (existsSync(path)) return path
  throw new LoopError(
    "fleet-remote",
    `There is no git remote "${name}".`,
    "Give --remote a name or an address that every worker can fetch from and push to.",
  )
}

function refusal(problem: string, next: string): LoopError {
  return new LoopError("fleet-unsupported", problem, next)
}
