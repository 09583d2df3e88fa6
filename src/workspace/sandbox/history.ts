import { homedir } from "node:os"
import { dirname } from "node:path"
import { inTree } from "../names.js"
import { realPath } from "../repository.js"
import { runGit } from "../run-git.js"
import { repositoryOf } from "./repository.js"

/** Git takes paths as arguments, of which there can be only so many. */
const BATCH = 500

/** The git folders from which any of `hidden` could be read all the same: out of a commit, a stash or the index. */
export async function gitFoldersHolding(hidden: string[], env: NodeJS.ProcessEnv): Promise<string[]> {
  const home = realPath(env.HOME ?? homedir())
  const repositories = new Map<string, { folder: string; names: string[] }>()
  for (const path of hidden.map(realPath)) {
    const { top, folders } = repositoryOf(dirname(path), home)
    const [folder, name] = [folders.at(-1), inTree(top, path)]
    if (!folder || !name) continue
    if (!repositories.has(top)) repositories.set(top, { folder, names: [] })
    repositories.get(top)?.names.push(name)
  }
  const holding: string[] = []
  for (const [top, { folder, names }] of repositories) if (await holdsAny(top, names)) holding.push(folder)
  return holding
}

async function holdsAny(top: string, names: string[]): Promise<boolean> {
  for (const ask of [["ls-files"], ["log", "-1", "--all", "--reflog", "--full-history", "--format=%h"]]) {
    for (let at = 0; at < names.length; at += BATCH) {
      const args = ["--literal-pathspecs", ...ask, "--", ...names.slice(at, at + BATCH)]
      if ((await runGit(args, { cwd: top, answers: [128], maxBytes: 1 })).length > 0) return true
    }
  }
  return false
}
