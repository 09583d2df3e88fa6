// A worker that runs `git add -A` and commits takes its user's files along. We cannot stop that, but we do not push it.
import { rmSync } from "node:fs"
import { join } from "node:path"
import { listed } from "../plan/wording.js"
import { readRecord, writeRecord } from "../workspace/records.js"
import { askGit, type GitContext } from "../workspace/run-git.js"
import { changedSince, headOf } from "./commit.js"

/** HEAD, and the paths with uncommitted changes of the user's, as a run began. */
export interface RunStart {
  head: string
  users: string[]
}

interface SweptCommit {
  commit: string
  paths: string[]
}

/** Returns how this run began, and first does for one that was killed what its `noteRunEnd` would have done. */
export async function noteRunStart(ctx: GitContext, dir: string, users: string[]): Promise<RunStart> {
  const killed = readRecord<RunStart>(startFile(dir))
  const sameLine = killed && (!killed.head || (await askGit(ctx, "merge-base", killed.head, "HEAD")) === killed.head)
  if (sameLine) await noteSwept(ctx, dir, killed)
  const runStart = { head: await headOf(ctx), users }
  writeRecord(startFile(dir), runStart)
  return runStart
}

export async function noteRunEnd(ctx: GitContext, dir: string, runStart: RunStart): Promise<void> {
  await noteSwept(ctx, dir, runStart)
  rmSync(startFile(dir), { force: true })
}

function startFile(dir: string): string {
  return join(dir, "outset.json")
}

/** Keeps a note if a commit since `runStart` holds one of those paths. */
export async function noteSwept(ctx: GitContext, dir: string, runStart: RunStart): Promise<void> {
  const commit = await headOf(ctx)
  if (commit === runStart.head || runStart.users.length === 0 || (await sweptRefusal(ctx, dir))) return
  const users = new Set(runStart.users)
  const paths = (await changedSince(ctx, runStart.head)).filter((path) => users.has(path))
  if (paths.length > 0) writeRecord(join(dir, "swept.json"), { commit, paths })
}

/** Why the branch may not be pushed. That ends when the commit leaves the branch, or the user pushes it. */
export async function sweptRefusal(ctx: GitContext, dir: string): Promise<string | undefined> {
  const { commit, paths } = readRecord<SweptCommit>(join(dir, "swept.json")) ?? {}
  if (!commit || !paths || (await askGit(ctx, "merge-base", commit, "HEAD")) !== commit) return undefined
  if (!(await askGit(ctx, "rev-list", "--max-count=1", commit, "--not", "--remotes"))) return undefined
  return `Uncommitted files of yours (${listed(paths)}) were committed during the run, though not by untilmet. Take them out of the branch, or push it yourself, then run again.`
}
