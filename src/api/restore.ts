// Brings back a round's files, or what a run destroyed. It executes no config.
import { existsSync, mkdirSync } from "node:fs"
import { join } from "node:path"
import { LoopError } from "../errors.js"
import { bareLoop, FILE_LIMITS } from "../plan/defaults.js"
import { noFunctions } from "../plan/functions.js"
import { endLeftovers } from "../process/spawn.js"
import { readHistory } from "../state/history.js"
import type { Lock } from "../state/lock.js"
import { own } from "../state/owner.js"
import { treeDir } from "../state/paths.js"
import { readSummary } from "../state/status.js"
import type { LoopSummary } from "../state/summary.js"
import { openGuard } from "../verify/open.js"
import { ancestors } from "../workspace/project.js"
import { takeWaysBack } from "../workspace/replace.js"
import { realPath, treeTop } from "../workspace/repository.js"
import { restoreTree } from "../workspace/restore.js"
import { runGit } from "../workspace/run-git.js"
import { bringBack } from "../workspace/saved/bring-back.js"
import { Keeper } from "../workspace/saved/keeper.js"
import { historyOf, noteSave, readLosses, readSaveNotes } from "../workspace/saved/notes.js"
import { type Save, Saves } from "../workspace/saved/saves.js"
import { type Change, openSnapshots, type Snapshots } from "../workspace/snapshots.js"
import type { Located } from "./find.js"
import { leavesOf, summaryOfRun, wholeOf } from "./status.js"
import { refuseAgent } from "./steer.js"

export interface Restored {
  /** The tree that the files now are. */
  tree: string
  /** Restoring this brings back what was there before. */
  saved: string
  changes: Change[]
  /** The ignored files, and git's refs and files, that were brought back. */
  beside: string[]
  /** Files that were not written, because an ignored file or a check's output is in the way. */
  blocked: string[]
  notices: string[]
}

interface TreeFolders {
  workspace: string
  top: string
  treeDir: string
}

/** What to restore: a tree, what saves hold beside a tree, or both. */
interface RestoreSource {
  tree?: string
  from: Save[]
}

/** `which` is a round's number, or a hash that a run or a restore gave. It restores all, or throws with nothing changed. */
export async function restore(located: Located, which: number | string, env: NodeJS.ProcessEnv): Promise<Restored> {
  refuseAgent("restore", env)
  const hash = typeof which === "string" && /^[\da-f]{7,40}$/i.test(which) ? which.toLowerCase() : undefined
  if (!hash && !/^\d+$/.test(String(which))) {
    const next = "Give a number from `loop log`, or at least 7 characters of a saved tree's hash."
    throw new LoopError("bad-flag", `The round cannot be "${which}".`, next)
  }
  const loop = summaryOfRun(located)
  const { dir } = wholeOf(located)
  const whole = readSummary(dir, located)
  const folders = foldersOf(whole, hash, env)
  const held: Lock[] = [own(dir)]
  try {
    held.push(own(folders.treeDir, "Another loop is running in this work tree"))
    await endLeftovers(join(folders.treeDir, "processes"))
    const loopDir =
      leavesOf(loop).findLast((leaf) => leaf.loop.workspace === folders.workspace)?.loop.stateDir ??
      leavesOf(loop).at(-1)?.loop.stateDir ??
      located.dir
    const snapshots = await openSnapshots({ ...folders, loopDir })
    const saves = new Saves(folders.treeDir)
    const never = (): Promise<never> => Promise.reject(new Error("A restore runs no check."))
    const guard = await openGuard({
      ...{ treeDir: folders.treeDir, loopDir, snapshots, workspace: snapshots.workspace, sealed: [] },
      spec: { root: whole.root, name: whole.name, plan: bareLoop({ text: "" }, FILE_LIMITS), functions: noFunctions() },
      ...{ onlyChecks: true, runCheck: never, runLine: never, runLive: never },
    })
    // A run that was killed may have left the tree in the worker's hands.
    const { tree: present, notices } = await guard.release(await snapshots.take())
    notices.push(...(await new Keeper({ ...folders, snapshots, loopDir, owner: whole.id }).settle(present)))
    const target = hash ? await targetOfHash(snapshots, saves, hash) : targetOfRound(loop, saves, Number(which))

    // What comes back may be a worker's unruled change to a test, so none of it may count as the user's own edit.
    await guard.watch(present)
    // The ignored files that come back are the user's own.
    await guard.close()
    const restored = await apply(snapshots, saves, present, target).catch(async (error) => {
      await guard.release(present)
      throw error
    })
    await guard.release(await snapshots.take())
    for (const history of [whole, ...leavesOf(whole).map((leaf) => leaf.loop)].map(historyOf))
      for (const { id } of target.from) noteSave(history, id, { restored: true })
    return { ...restored, notices: [...takeWaysBack(folders.treeDir, restored.saved), ...notices] }
  } finally {
    for (const lock of held.reverse()) lock.release()
  }
}

async function apply(
  snapshots: Snapshots,
  saves: Saves,
  present: string,
  { tree: wanted, from }: RestoreSource,
): Promise<Omit<Restored, "notices">> {
  const { store, top, workspace } = snapshots
  const { tree, saved, beside, blocked } =
    from.length > 0
      ? await bringBack(snapshots, saves, { present, tree: wanted, from })
      : {
          ...{ tree: wanted ?? present, saved: present, beside: [] },
          blocked: await restoreTree({ store, top, workspace, remind: true }, present, wanted ?? present),
        }
  const changes = (await snapshots.changes(present, tree)).filter(({ path }) => !blocked.includes(path))
  return { tree, saved, changes, beside, blocked }
}

/**
 * The work tree that holds the save `hash`, or else the loop's first. Once `.git` is gone, only the saves tell which
 * folder above the workspace was the top of its tree.
 */
function foldersOf(whole: LoopSummary, hash: string | undefined, env: NodeJS.ProcessEnv): TreeFolders {
  const workspaces = [whole, ...leavesOf(whole).map(({ loop }) => loop)].flatMap(({ workspace }) => workspace ?? [])
  const holding = (id: string | undefined, workspace: string): TreeFolders[] => {
    const top = id && ancestors(realPath(workspace)).find((folder) => new Saves(treeDir(folder, env)).has(id))
    return top ? [{ workspace, top, treeDir: treeDir(top, env) }] : []
  }
  const { workspace = "" } = whole
  const [found] = [
    ...workspaces.flatMap((folder) => holding(hash, folder)),
    ...holding(readSaveNotes(historyOf(whole))[0]?.id, workspace),
  ]
  // A folder that the user moved or deleted is not made again, but one that a run deleted is.
  if (found && readLosses(historyOf(whole)).some(({ restored }) => !restored))
    mkdirSync(found.workspace, { recursive: true })
  if (!existsSync(found?.workspace ?? workspace)) {
    const problem = `This loop's work tree, ${workspace || whole.root}, is gone.`
    throw new LoopError("missing-workspace", problem, "Put the folder back first.")
  }
  return found ?? { workspace, top: treeTop(workspace), treeDir: treeDir(treeTop(workspace), env) }
}

/** Round 0 of a pipeline or flow is the baseline of its first part. */
function targetOfRound(loop: LoopSummary, saves: Saves, round: number): RestoreSource {
  const leaves = leavesOf(loop)
  if (loop.parts && round > 0) {
    const parts = leaves.map(({ loop, path }) => `\n  ${loop.id}  ${path}`)
    const problem = `Each part of this ${loop.kind} has rounds of its own:${parts.join("")}`
    throw new LoopError("which-loop", problem, `Pick one, with \`loop restore ${round} --loop ID\`.`)
  }
  const dirs = leaves.map(({ loop }) => loop.stateDir)
  const attempts = dirs.flatMap((dir) => readHistory(dir).attempts)
  const baseline = round === 0 ? attempts.find(({ kind }) => kind === "baseline") : undefined
  if (baseline) {
    const from = readSaveNotes(historyOf(loop)).flatMap(({ id }) => saves.find(id) ?? [])
    // A part that is run for each item has only the latest item's history, and so not the first baseline.
    const first = loop.parts && from[0]?.loop === leaves[0]?.loop.id ? from[0] : undefined
    return { tree: first?.tree ?? baseline.before, from }
  }
  const found = attempts.findLast((attempt) => attempt.kind === "round" && attempt.round === round && attempt.work)
  if (found) return { tree: found.tree, from: [] }
  const next = loop.round > 0 ? `Its rounds are 0 (the baseline) to ${loop.round}.` : "It has finished none."
  throw new LoopError("no-round", `This loop has no round ${round}.`, next)
}

async function targetOfHash({ store }: Snapshots, saves: Saves, hash: string): Promise<RestoreSource> {
  const save = saves.find(hash)
  if (save) return { tree: save.wayBack ? save.tree : undefined, from: [save] }
  const git = { cwd: store.dir, env: { GIT_DIR: store.dir }, isolated: true, answers: [1] }
  const tree = `${await runGit(["rev-parse", "--quiet", "--verify", `${hash}^{tree}`], git)}`.trim()
  if (tree) return { tree, from: [] }
  const next = "Use a hash that `loop log`, a run, a rollback or an earlier restore printed for this work tree."
  throw new LoopError("no-tree", `No saved tree has the hash ${hash}.`, next)
}
