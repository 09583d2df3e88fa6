// All that snapshots read from the user's own repository. Nothing here writes to it.
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { basename, dirname, join, resolve } from "node:path"
import { inTree, onDisk } from "./names.js"
import { askGit, fieldsOf, type GitOptions, pathList, runGit, runGitSync } from "./run-git.js"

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

/** Each part of a pipeline asks again, mostly of the same index. */
let latestListing: { stamp: string; files: string[] } | undefined

export async function trackedFiles(top: string): Promise<string[]> {
  if (!isRepository(top)) return []
  const stamp = indexStamp(top)
  if (stamp && stamp === latestListing?.stamp) return latestListing.files
  const files = fieldsOf(await runGit(["ls-files", "-z", "--recurse-submodules"], { cwd: top }))
  latestListing = stamp ? { stamp, files } : undefined
  return files
}

/**
 * Changes whenever the list of tracked files may have, since git puts a new file in the index's place. Undefined where
 * the list depends on more, as with submodules, or the file system keeps only whole seconds.
 */
function indexStamp(top: string): string | undefined {
  const index = join(top, ".git/index")
  if (!existsSync(index) || existsSync(join(top, ".gitmodules"))) return undefined
  const { ino, size, ctimeMs } = statSync(index)
  return ctimeMs % 1000 === 0 ? undefined : `${top} ${ino} ${size} ${ctimeMs}`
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

/** The tracked files that a sparse checkout leaves off the disk. */
export async function outsideSparseCheckout(repository: { top: string; env: NodeJS.ProcessEnv }): Promise<Set<string>> {
  const { top, env } = repository
  if ((await askGit(repository, "config", "--bool", "core.sparseCheckout")) !== "true") return new Set()
  const rows = fieldsOf(await runGit(["ls-files", "-t", "-z"], { cwd: top, inherited: env }))
  return new Set(
    rows.flatMap((row) => (row.startsWith("S ") && !existsSync(onDisk(top, row.slice(2))) ? row.slice(2) : [])),
  )
}

/** Those of `paths` that git ignores by the rules now on disk. It ignores no file that it tracks. */
export async function ignoredByGit(
  repository: Pick<GitOptions, "cwd" | "inherited">,
  paths: string[],
): Promise<string[]> {
  // With the dot, no name can be read as a pattern.
  const input = pathList(paths.map((path) => `./${path}`))
  const answer = await runGit(["check-ignore", "-z", "--stdin"], { ...repository, input, answers: [1, 128] })
  return fieldsOf(answer).map((path) => path.slice(2))
}

function ignores(top: string, folder: string): boolean {
  const args = ["check-ignore", "--no-index", "--verbose", "--non-matching", "-z", "--stdin"]
  const answer = runGitSync(args, { cwd: top, input: `./${folder}\0./${folder}/\0`, answers: [1] })
  const [, , itself = "", , , , contents = ""] = fieldsOf(answer)
  // With the slash, `folder/*` matches too, which is wanted, and so does a bare `*`, which says nothing of this folder.
  return /^[^!]/.test(itself) || /^[^!].*\//.test(contents)
}
