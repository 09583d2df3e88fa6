import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync } from "node:fs"
import { dirname, join, resolve } from "node:path"

export interface Repository {
  /** The top of the work tree's repository, or the work tree where there is none. */
  top: string
  /** Git's own folders, where they lie outside `top`. */
  gitDirs: string[]
  /** Where git keeps its locks: the tree's own git folder, and for a linked worktree the shared one too. */
  folders: string[]
  /** The files by which a repository makes git run a program, or look elsewhere for such files. */
  controls: string[]
}

/** Read from the files, since git itself would obey settings that a worker may have planted. */
export function repositoryOf(workTree: string, home: string): Repository {
  let top = workTree
  while (!existsSync(join(top, ".git"))) {
    top = dirname(top)
    // A repository of dotfiles does not make the whole home folder a work tree.
    if (top === home || top === dirname(top)) return { top: workTree, gitDirs: [], folders: [], controls: [] }
  }
  const dotGit = join(top, ".git")
  if (lstatSync(dotGit).isDirectory()) return { top, gitDirs: [], folders: [dotGit], controls: controlsOf(dotGit) }
  const folders = linkedGitDirs(dotGit)
  const gitDirs = folders.slice(-1)
  return { top, gitDirs, folders, controls: [dotGit, ...gitDirs.flatMap(controlsOf)] }
}

/** Where a `.git` file leads. A worker could have written it, so it counts only if that place points back. */
function linkedGitDirs(dotGit: string): string[] {
  const pointer = (file: string, pattern: RegExp): string | undefined => {
    try {
      const target = pattern.exec(readFileSync(file, "utf8"))?.[1]
      return target && realpathSync(resolve(dirname(file), target))
    } catch {
      return undefined
    }
  }
  const gitDir = pointer(dotGit, /^gitdir: (.+)/)
  if (!gitDir) return []
  if (pointer(join(gitDir, "config"), /^\s*worktree = "?(.+?)"?$/m) === dirname(dotGit)) return [gitDir]
  const shared = dirname(dirname(gitDir))
  const linked = pointer(join(gitDir, "gitdir"), /(.+)/) === dotGit && dirname(gitDir) === join(shared, "worktrees")
  return linked && existsSync(join(shared, "HEAD")) ? [gitDir, shared] : []
}

function controlsOf(gitDir: string): string[] {
  const perTree = (dir: string): string[] => [join(dir, "config.worktree"), join(dir, "commondir")]
  return [
    join(gitDir, "hooks"),
    join(gitDir, "config"),
    ...perTree(gitDir),
    ...subfolders(join(gitDir, "worktrees")).flatMap(perTree),
    ...submodules(join(gitDir, "modules")).flatMap(controlsOf),
  ]
}

/** A submodule's name may have slashes in it. */
function submodules(dir: string): string[] {
  return subfolders(dir).flatMap((path) => (existsSync(join(path, "HEAD")) ? [path] : submodules(path)))
}

function subfolders(dir: string): string[] {
  if (!lstatSync(dir, { throwIfNoEntry: false })?.isDirectory()) return []
  const entries = readdirSync(dir, { withFileTypes: true })
  return entries.filter((entry) => entry.isDirectory()).map((entry) => join(dir, entry.name))
}
