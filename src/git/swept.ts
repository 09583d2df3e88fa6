// A worker that runs `git add -A` and commits takes its user's files along. We cannot stop that, but we do not push it.
import { rmSync } from "node:fs"
import { join } from "node:path"
import { listed } from "../verify/finding.js"
import { readRecord, writeRecord } from "../workspace/records.js"
import { askGit, type GitSite } from "../workspace/run-git.js"
import { changedSince, headOf } from "./commit.js"

/** HEAD, and the paths with uncommitted changes of the user's, as a run began. */
export interface Outset {
  head: string
  users: string[]
}

interface Swept {
  commit: string
  paths: string[]
}

/** Returns the outset of this run, and first does for one that was killed what its `endOutset` would have done. */
export async function beginOutset(site: GitSite, dir: string, users: string[]): Promise<Outset> {
  const killed = readRecord<Outset>(outsetFile(dir))
  const sameLine = killed && (!killed.head || (await askGit(site, "merge-base", killed.head, "HEAD")) === killed.head)
  if (sameLine) await noteSwept(site, dir, killed)
  const outset = { head: await headOf(site), users }
  writeRecord(outsetFile(dir), outset)
  return outset
}

export async function endOutset(site: GitSite, dir: string, outset: Outset): Promise<void> {
  await noteSwept(site, dir, outset)
  rmSync(outsetFile(dir), { force: true })
}

function outsetFile(dir: string): string {
  return join(dir, "outset.json")
}

/** Keeps a note if a commit since `outset` holds one of those paths. */
export async function noteSwept(site: GitSite, dir: string, outset: Outset): Promise<void> {
  const commit = await headOf(site)
  if (commit === outset.head || outset.users.length === 0 || (await sweptRefusal(site, dir))) return
  const users = new Set(outset.users)
  const paths = (await changedSince(site, outset.head)).filter((path) => users.has(path))
  if (paths.length > 0) writeRecord(join(dir, "swept.json"), { commit, paths })
}

/** Why the branch may not be pushed. That ends when the commit leaves the branch, or the user pushes it. */
export async function sweptRefusal(site: GitSite, dir: string): Promise<string | undefined> {
  const { commit, paths } = readRecord<Swept>(join(dir, "swept.json")) ?? {}
  if (!commit || !paths || (await askGit(site, "merge-base", commit, "HEAD")) !== commit) return undefined
  if (!(await askGit(site, "rev-list", "--max-count=1", commit, "--not", "--remotes"))) return undefined
  return `Uncommitted files of yours (${listed(paths)}) were committed during the run, though not by untilmet. Take them out of the branch, or push it yourself, then run again.`
}
