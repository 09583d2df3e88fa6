// Git's refs, read from its files: git itself gives no answer once a part of its folder is gone.
import { readFileSync } from "node:fs"
import { resolve, sep } from "node:path"
import { childOf, inTree } from "../names.js"
import { realPath } from "../repository.js"
import { absolute, located } from "../restore.js"
import { runGit } from "../run-git.js"
import { entriesOf } from "../scan.js"
import { isOutOfReach, statsOf } from "../stamps.js"

/** By the path of the file that holds the ref, or would if it were not packed. The stash's value is followed by its log. */
export type Refs = Record<string, string>

/** The work tree's own git folder, and the one that it shares with the repository's other worktrees. */
export interface GitDirs {
  own: string
  common: string
}

export function gitDirsOf(top: string): GitDirs | undefined {
  if (!statsOf(located(top, ".git"))) return undefined
  const own = realPath(resolve(top, /^gitdir: (.+)/.exec(textOf(top, ".git"))?.[1]?.trim() ?? ".git"))
  const named = (path: string): string => inTree(top, path) ?? path.replaceAll(sep, "/")
  const common = named(realPath(resolve(own, textOf(top, `${named(own)}/commondir`).trim())))
  // A `.git` file may say anything, and no other kind of folder is to be copied for that.
  return common === ".git" || statsOf(located(top, `${common}/objects`)) ? { own: named(own), common } : undefined
}

export async function readRefs(top: string, gitDirs: string[]): Promise<Refs> {
  const refs: Refs = {}
  for (const dir of gitDirs) {
    const tabled = isReftable(top, dir)
    const packed = tabled
      ? await askGit(top, dir, ["for-each-ref", "--format=%(objectname) %(refname)"])
      : textOf(top, `${dir}/packed-refs`)
    for (const [, id = "", name] of packed.matchAll(/^([\da-f]{40,64}) (refs\/.+)$/gm)) refs[`${dir}/${name}`] = id
    const visit = (folder: string): void => {
      for (const [name, entry] of entriesOf(located(top, folder))) {
        const path = childOf(folder, name)
        if (entry.isDirectory()) visit(path)
        else if (!name.endsWith(".lock")) refs[path] = textOf(top, path).trim()
      }
    }
    if (!tabled) visit(`${dir}/refs`)
    if (refs[`${dir}/refs/stash`]) refs[`${dir}/refs/stash`] += `\n${textOf(top, `${dir}/logs/refs/stash`)}`
  }
  return refs
}

/** Such a repository keeps all its refs in a few binary files, which are saved and brought back together. */
function isReftable(top: string, gitDir: string): boolean {
  return statsOf(located(top, `${gitDir}/reftable`)) !== undefined
}

/** The git folder of a ref, and its name there. */
export function splitRef(path: string, gitDirs: string[]): { dir: string; name: string } {
  const dir = gitDirs.findLast((dir) => path.startsWith(`${dir}/refs/`)) ?? ""
  return { dir, name: path.slice(dir.length + 1) }
}

/** The commit that the text of a HEAD file stands for; "" before the first commit. */
export function commitOf(head: string, common: string, refs: Refs): string {
  const branch = /^ref: (.+)/.exec(head)?.[1]
  return branch ? (refs[`${common}/${branch}`] ?? "") : head.trim()
}

/**
 * HEAD's commit and branch, and the commits of all branches, without starting git. Undefined where the files do not
 * plainly tell: before the first commit, where a branch names another, and where refs are kept in tables.
 */
export async function positionInFiles(
  top: string,
): Promise<{ head: string; branch: string; tips: string[] } | undefined> {
  const dirs = gitDirsOf(top)
  if (!dirs || isReftable(top, dirs.common)) return undefined
  const [text, refs] = [textOf(top, `${dirs.own}/HEAD`), await readRefs(top, [dirs.common])]
  const head = commitOf(text, dirs.common, refs)
  const tips = Object.entries(refs).flatMap(([path, id]) => (path.startsWith(`${dirs.common}/refs/heads/`) ? id : []))
  const branch = /^ref: (.+)/.exec(text)?.[1] ?? "HEAD"
  return [head, ...tips].every(isCommitId) ? { head, branch, tips } : undefined
}

function isCommitId(text: string): boolean {
  return /^[\da-f]{40,64}$/.test(text)
}

/** The stash's entries, oldest first, each with the line of the log that keeps it. */
export function stashesIn(value = ""): { id: string; line: string }[] {
  const lines = value.split("\n").slice(1).filter(Boolean)
  return lines.map((line) => ({ id: line.split(" ")[1] ?? "", line }))
}

/** Whether commit `from` is still in the history of `to`. */
export async function leadsTo(top: string, gitDir: string, from: string, to: string): Promise<boolean> {
  if (![from, to].every(isCommitId)) return false
  return (await askGit(top, gitDir, ["merge-base", from, to])).trim() === from
}

/** Whether every object that these commits need is there. */
export function isWhole(top: string, gitDir: string, ids: string[]): Promise<boolean> {
  const args = ["rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin"]
  const input = ids.map((id) => `${id}\n`).join("")
  return runGit(args, { cwd: top, env: { GIT_DIR: absolute(top, gitDir) }, input }).then(
    () => true,
    () => false,
  )
}

/** "" where git has no answer, as in a repository that has been destroyed. */
export function askGit(top: string, gitDir: string, args: string[]): Promise<string> {
  return runGit(args, { cwd: top, env: { GIT_DIR: absolute(top, gitDir) } }).then(String, () => "")
}

/** "" for a file that is missing. */
export function textOf(top: string, path: string): string {
  try {
    return statsOf(located(top, path))?.isFile() ? readFileSync(located(top, path), "utf8") : ""
  } catch (error) {
    if (isOutOfReach(error)) return ""
    throw error
  }
}
