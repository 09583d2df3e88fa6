// All that snapshots read from the user's own repository. Nothing here writes to it.
import { existsSync, mkdirSync, readFileSync, realpathSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { basename, dirname, join, resolve } from "node:path"
import { LoopError } from "../errors.js"
import { inTree, nameOf } from "./names.js"
import { fieldsOf, runGit, runGitSync } from "./run-git.js"

/** The top of the repository that holds `workspace`; the workspace itself if there is none, or it is ignored there. */
export function treeTop(workspace: string): string {
  const real = realPath(workspace)
  let top = real
  for (; !isRepository(top); top = dirname(top)) if (top === dirname(top)) return real
  return top !== real && ignores(top, inTree(top, real) ?? "") ? real : top
}

/** Resolves links as far as the path exists. */
export function realPath(path: string): string {
  const whole = resolve(path)
  try {
    return realpathSync.native(whole)
  } catch {
    return whole === dirname(whole) ? whole : join(realPath(dirname(whole)), basename(whole))
  }
}

export function isRepository(dir: string): boolean {
  const marker = join(dir, ".git")
  return existsSync(join(marker, "HEAD")) || (existsSync(marker) && statSync(marker).isFile())
}

export async function trackedFiles(top: string): Promise<string[]> {
  if (!isRepository(top)) return []
  return fieldsOf(await runGit(["ls-files", "-z", "--recurse-submodules"], { cwd: top })).map(nameOf)
}

/** The ignore rules that are not in the tree: the user's own, then the repository's. */
export async function standingRules(top: string): Promise<string> {
  if (!isRepository(top)) return ""
  const ask = async (...args: string[]): Promise<string> => `${await runGit(args, { cwd: top, answers: [1] })}`.trim()
  const configured = await ask("config", "--path", "core.excludesFile")
  const own = configured || join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git/ignore")
  const shared = existsSync(join(top, ".git/HEAD"))
    ? ".git/info/exclude"
    : await ask("rev-parse", "--git-path", "info/exclude")
  const files = [own, shared].map((file) => resolve(top, file)).filter((file) => existsSync(file))
  return files.map((file) => new TextDecoder().decode(readFileSync(file))).join("\n")
}

/** Writes commit `rev` to `scratch`/files as a checkout would, filters included. Returns the paths of its submodules. */
export async function checkOut(top: string, rev: string, scratch: string): Promise<string[]> {
  const verify = ["rev-parse", "--verify", "--quiet", "--end-of-options", `${rev}^{commit}`]
  const commit = isRepository(top) ? `${await runGit(verify, { cwd: top, answers: [1] })}`.trim() : ""
  if (!commit) {
    throw new LoopError(
      "unknown-revision",
      isRepository(top) ? `"${rev}" is not a commit in ${top}.` : `${top} is not part of a git repository.`,
      "Name a branch, tag or commit that is there; in a shallow clone, fetch it first.",
    )
  }
  const files = join(scratch, "files")
  mkdirSync(files)
  const options = { cwd: top, env: { GIT_INDEX_FILE: join(scratch, "index") } }
  await runGit(["-c", "core.splitIndex=false", "read-tree", commit], options)
  await runGit(["checkout-index", "--all", `--prefix=${files}/`], options)
  const rows = fieldsOf(await runGit(["ls-files", "-z", "--stage"], options)).map(nameOf)
  return rows.filter((row) => row.startsWith("160000")).map((row) => row.slice(row.indexOf("\t") + 1))
}

function ignores(top: string, folder: string): boolean {
  const args = ["check-ignore", "--no-index", "--verbose", "--non-matching", "-z", "--stdin"]
  const answer = runGitSync(args, { cwd: top, input: `./${folder}\0./${folder}/\0`, answers: [1] })
  const [, , itself = "", , , , contents = ""] = fieldsOf(answer).map(String)
  // With the slash, `folder/*` matches too, which is wanted, and so does a bare `*`, which says nothing of this folder.
  return /^[^!]/.test(itself) || /^[^!].*\//.test(contents)
}
