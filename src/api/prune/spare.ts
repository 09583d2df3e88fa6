// Why a loop must be spared.

import { existsSync } from "node:fs"
import { dirname, join } from "node:path"
import { Ledger } from "../../bar/ledger.js"
import { isNamedLikeBar } from "../../bar/names.js"
import { endingOf } from "../../core/endings.js"
import { listFolder } from "../../state/files.js"
import { treeDir } from "../../state/paths.js"
import type { LoopSummary } from "../../state/summary.js"
import { isConfiguration } from "../../workspace/kinds.js"
import { treeTop } from "../../workspace/repository.js"
import { runGit } from "../../workspace/run-git.js"
import { historyOf, readLosses } from "../../workspace/saved/notes.js"
import { Store } from "../../workspace/store.js"
import { differences } from "../../workspace/trees.js"

/** A loop, then its parts. They are kept or deleted together. */
export type LoopAndParts = [LoopSummary, ...LoopSummary[]]

/** Why none of the loop's state may be deleted; undefined if some may. */
export function inUse(loops: LoopAndParts, isScheduled: (stateDir: string) => boolean): string | undefined {
  const [{ question, lastExit, stateDir }] = loops
  if (loops.some(({ running }) => running)) return "it is running"
  if (question || (lastExit && endingOf(lastExit) === "waiting")) return "it is waiting for a person"
  return isScheduled(stateDir) ? "it is scheduled" : undefined
}

/** Whether its project was deleted. If the folder above is missing too, a disk may only be unmounted, so it is not. */
export function isGone([{ root }]: LoopAndParts): boolean {
  return root !== "" && !existsSync(root) && existsSync(dirname(root))
}

/** The work that deleting the loop's state would lose, in words; undefined if none. */
export async function unsavedWork(loops: LoopAndParts, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  if (readLosses(historyOf(loops[0])).some(({ restored }) => !restored))
    return "it holds the only copy of what a run destroyed, which `loop receipt` lists"
  const folder = join(loops[0].stateDir, "worktrees")
  if (listFolder(folder).some((part) => existsSync(join(folder, part, "lane.json"))))
    return "a parallel part's work is not merged yet"
  for (const path of worktreesOf(loops)) {
    const status = await runGit(["status", "--porcelain", "--untracked-files=all"], { cwd: path }).catch(
      () => "unknown",
    )
    if (status.length > 0) return `its worktree ${path} has work in it`
    // Git refuses to remove it, as commits made in them are nowhere else.
    if (existsSync(join(path, ".gitmodules"))) return `its worktree ${path} has submodules, so delete that yourself`
  }
  // Not `state`, which is "running" while the prune holds the lock.
  const [{ lastExit }] = loops
  const met = lastExit !== null && endingOf(lastExit) === "met"
  const unruled = !isGone(loops) && treeDirsOf(loops, env).some((dir) => hasUnruledChanges(dir, met))
  return unruled ? "a worker's changes in its tree were never verified or ruled on" : undefined
}

export function worktreesOf(loops: LoopAndParts): string[] {
  return [...new Set(loops.flatMap(({ git }) => git?.worktree ?? []))].filter(existsSync)
}

/** The folders of state that it shares with other loops on the same work tree. */
export function treeDirsOf(loops: LoopAndParts, env: NodeJS.ProcessEnv): string[] {
  const places = loops.flatMap(({ workspace, root, git }) => [workspace ?? root, ...(git?.worktree ? [root] : [])])
  // A work tree that is gone no longer says where its repository began.
  const tops = places.flatMap((place) => (existsSync(place) ? [treeTop(place)] : missingFolders(place)))
  return [...new Set(tops.map((top) => treeDir(top, env)))]
}

/** Without the snapshots, a later loop would take the worker's changes to tests for the user's own. */
function hasUnruledChanges(dir: string, met: boolean): boolean {
  if (!existsSync(join(dir, "snapshots.git"))) return false
  const store = new Store(join(dir, "snapshots.git"))
  const { seen, original, watching } = new Ledger(store, dir).entries
  if (watching) return true
  const changes = seen && original ? differences(store, original, seen) : []
  return changes.some(({ path }) => !met || isNamedLikeBar(path) || isConfiguration(path))
}

/** `path` and those of its parents that are missing too. */
function missingFolders(path: string): string[] {
  if (!existsSync(path)) return [path, ...(path === dirname(path) ? [] : missingFolders(dirname(path)))]
  return []
}
