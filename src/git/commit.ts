// A commit of some paths alone. It is made from an index of its own, so what the user has staged stays staged.
import { mkdirSync, rmSync } from "node:fs"
import { dirname, join } from "node:path"
import { LoopError } from "../errors.js"
import { listed } from "../plan/wording.js"
import { readRecord, writeRecord } from "../workspace/records.js"
import {
  askGit,
  fieldsOf,
  type GitContext,
  type GitOptions,
  pathList,
  runAsUser,
  runGit,
} from "../workspace/run-git.js"

export interface UncommittedWork {
  tree: string
  /** The loop's uncommitted changes. */
  paths: string[]
  /** Those of them that cannot be committed apart from something else. */
  mixed: string[]
  /** Every path that git calls changed or untracked, with its two status letters. */
  dirty: Map<string, string>
}

interface PendingCommit {
  parent: string
  paths: string[]
}

const NEXT = "The work is kept, uncommitted. Mend that, then run again."
const COMMIT_WAITS_FOR = "`git commit`: its hooks, or a signer that may be asking for a passphrase"

/** Commits the loop's paths under the user's hooks, and returns the commit. `dir` is a folder for its own files. */
export async function commitPaths(
  ctx: GitContext,
  dir: string,
  account: UncommittedWork,
  message: string,
): Promise<string> {
  const { paths, dirty } = account
  const parent = await headOf(ctx)
  const env = { GIT_INDEX_FILE: indexFile(dir) }
  writeRecord(pendingFile(dir), { parent, paths })
  rmSync(dirname(indexFile(dir)), { recursive: true, force: true })
  mkdirSync(dirname(indexFile(dir)))
  try {
    await runAsUser(ctx, ["git", "read-tree", parent || "--empty"], { env, next: NEXT })
    // Apart, since git will not look for a file whose folder has become a link.
    const deleted = new Set(deletedIn(account))
    const remove = ["git", "update-index", "--force-remove", "-z", "--stdin"]
    if (deleted.size > 0) await runAsUser(ctx, remove, { env, input: pathList([...deleted]), next: NEXT })
    const add = ["git", "update-index", "--add", "--remove", "--replace", "-z", "--stdin"]
    await runAsUser(ctx, add, { env, input: pathList(paths.filter((path) => !deleted.has(path))), next: NEXT })
    const input = Buffer.from(message)
    const how = { env, input, next: NEXT, waitsFor: COMMIT_WAITS_FOR }
    await runAsUser(ctx, ["git", "commit", "--quiet", "--cleanup=whitespace", "--file=-"], how)
    const asked = new Set(paths)
    const strays = (await changedSince(ctx, parent)).filter((path) => dirty.has(path) && !asked.has(path))
    if (strays.length === 0) return await headOf(ctx)
    await runGit(parent ? ["update-ref", "HEAD", parent] : ["update-ref", "-d", "HEAD"], local(ctx))
    throw new LoopError(
      "git-hook-staged",
      `A commit hook added files that are not the loop's (${listed(strays)}), so the commit was taken back.`,
      "Commit or stash those files, or make the hook leave them alone, then run again.",
    )
  } finally {
    await alignIndex({ ...ctx, signal: undefined }, dir)
  }
}

export function deletedIn({ paths, dirty }: UncommittedWork): string[] {
  return paths.filter((path) => dirty.get(path)?.includes("D"))
}

/** Tidies up after a run that was killed while it committed. Returns the commit, if it had been made. */
export async function recoverCommit(ctx: GitContext, dir: string): Promise<string | undefined> {
  const pending = readRecord<PendingCommit>(pendingFile(dir))
  if (!pending) return undefined
  const head = await headOf(ctx)
  const env = { GIT_INDEX_FILE: indexFile(dir) }
  const prepared = `${await runGit(["write-tree"], { ...local(ctx), env, answers: [128] })}`.trim()
  const made = head !== pending.parent && prepared === (await askGit(ctx, "rev-parse", "HEAD^{tree}"))
  await alignIndex(ctx, dir, { late: true })
  return made ? head : undefined
}

/**
 * Brings the user's index up to date with a commit made here. Other paths are left as they are. `late`: the user may
 * since have staged the loop's paths too.
 */
async function alignIndex(ctx: GitContext, dir: string, { late = false } = {}): Promise<void> {
  const pending = readRecord<PendingCommit>(pendingFile(dir))
  if (!pending) return
  const head = await headOf(ctx)
  if (head !== pending.parent) {
    const staged = await runGit(
      ["diff", "--cached", "--name-only", "--no-renames", "-z", ...[pending.parent].filter(Boolean)],
      local(ctx),
    )
    const users = new Set(fieldsOf(staged))
    const byHooks = (await changedSince(ctx, pending.parent)).filter((path) => !users.has(path))
    const paths = new Set([...(late ? [] : pending.paths), ...byHooks])
    // As `git reset` would, which reads both versions of each file into memory.
    const committed = fieldsOf(await runGit(["ls-tree", "-r", "-z", "HEAD"], local(ctx)))
    const rows = [
      ...Array.from(paths, (path) => `0 ${"0".repeat(head.length)}\t${path}`),
      ...committed.filter((row) => paths.has(row.slice(row.indexOf("\t") + 1))),
    ]
    await runAsUser(ctx, ["git", "update-index", "-z", "--index-info"], {
      input: pathList(rows),
      next: "The commit was made. Mend that, then run again to bring the index up to date.",
    })
    await askGit(ctx, "update-index", "-q", "--refresh")
  }
  rmSync(pendingFile(dir))
}

/** Empty before the first commit. */
export function headOf(ctx: Pick<GitContext, "top" | "env">): Promise<string> {
  return askGit(ctx, "rev-parse", "--verify", "--quiet", "HEAD")
}

export async function changedSince(ctx: GitContext, parent: string): Promise<string[]> {
  const args = parent ? ["diff-tree", "-r", "--name-only", "-z", parent] : ["ls-tree", "-r", "--name-only", "-z"]
  return fieldsOf(await runGit([...args, "HEAD"], local(ctx)))
}

function local({ top, env }: GitContext): GitOptions {
  return { cwd: top, inherited: env }
}

function pendingFile(dir: string): string {
  return join(dir, "committing.json")
}

/** In a folder of its own, since a confined hook may write there. */
function indexFile(dir: string): string {
  return join(dir, "staging", "index")
}
