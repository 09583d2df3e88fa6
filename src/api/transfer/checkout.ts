import { mkdirSync } from "node:fs"
import { rm } from "node:fs/promises"
import { dirname, join } from "node:path"
import { LoopError } from "../../errors.js"
import { isLoopFile, loopNameOf } from "../../plan/file-names.js"
import type { LoopSpec } from "../../plan/functions.js"
import { loopPlansOf } from "../../plan/loops.js"
import { createSpawn, endLeftovers } from "../../process/spawn.js"
import { readJson, writeWhole } from "../../state/files.js"
import { loopDir, treeDir } from "../../state/paths.js"
import { runGit } from "../../workspace/run-git.js"
import { setUpSpawn } from "../../workspace/sandbox/commands.js"
import { setUpProblem } from "../../workspace/set-up.js"
import { openSnapshots, type Snapshots } from "../../workspace/snapshots.js"
import type { Store } from "../../workspace/store.js"
import { variablesOf } from "../../workspace/variables.js"
import { loadLoop } from "../load.js"
import { BareRepo } from "./bare-repo.js"

/** The commit that the work starts from, and a repository that holds it. */
export interface BaseCommit {
  repo: BareRepo
  commit: string
}

/** A throwaway copy of a project, and the folders in which the engine keeps its state. */
export interface Checkout {
  top: string
  /** The loop's file. */
  file: string
  loopDir: string
  treeDir: string
  store: Store
  base: BaseCommit
  /** Sees the objects of `base` and of `store`, so it can push snapshots without copying them. */
  repo: BareRepo
}

/** The command that makes a fresh clone ready, if there is one, and what it runs under. */
export interface SetUpCommand {
  setup?: string
  env: NodeJS.ProcessEnv
  signal: AbortSignal
}

/** Names the state folders. They lie outside the checkout's own, and could not be found after a crash without it. */
const FOLDERS_FILE = "checkout.json"

/** Makes the folders under `dir`, still empty. `folder` names the checkout, and `file` is the loop's, within it. */
export async function openCheckout(
  dir: string,
  base: BaseCommit,
  names: { folder: string; file: string },
): Promise<Checkout> {
  const top = join(dir, "work", names.folder)
  const file = join(top, names.file)
  const dirs = { loopDir: loopDir(dirname(file), loopNameOf(file), process.env), treeDir: treeDir(top, process.env) }
  writeWhole(join(dir, FOLDERS_FILE), JSON.stringify(dirs))
  for (const folder of [top, dirs.loopDir]) mkdirSync(folder, { recursive: true, mode: 0o700 })
  const { store } = await snapshotsOf({ top, ...dirs })
  const repo = new BareRepo(join(dir, "item.git"), base.repo.remote, [base.repo.dir, store.dir])
  return { top, file, ...dirs, store, base, repo }
}

/** Clones the base commit, sets it up and reads its loop. The clone has no remote, so an agent has nowhere to push to. */
export async function loadProject(checkout: Checkout, how: SetUpCommand): Promise<LoopSpec> {
  const { top, base, file } = checkout
  await runGit(["clone", "--quiet", "--no-hardlinks", "--origin", "base", base.repo.dir, top], { cwd: top })
  await runGit(["remote", "remove", "base"], { cwd: top })
  // A config may import what the set-up installs, so it cannot be read first. No worker has had these files yet.
  const spec = isLoopFile(file) ? await loadLoop(file) : undefined
  await (await openSetUp(checkout, how, spec))?.()
  const loaded = spec ?? (await loadLoop(file))
  const own = loopPlansOf(loaded.plan)[0]?.setUp
  if (own !== how.setup) await (await openSetUp(checkout, { ...how, setup: own }, loaded))?.()
  return loaded
}

/** Opened anew each time: an open one has read the ignore rules and outputs, which the engine changes. */
export function snapshotsOf({
  top,
  loopDir,
  treeDir,
}: Pick<Checkout, "top" | "loopDir" | "treeDir">): Promise<Snapshots> {
  return openSnapshots({ workspace: top, loopDir, treeDir })
}

/**
 * Returns a function that runs the set-up command in the loop's folder, confined as the checks of `spec` are, and throws
 * if it fails. Call this before a worker's files are in the checkout, or their settings would decide the confinement.
 */
export async function openSetUp(
  { treeDir, file }: Checkout,
  { setup, env: workers, signal }: SetUpCommand,
  spec?: LoopSpec,
): Promise<(() => Promise<void>) | undefined> {
  if (setup === undefined) return undefined
  const [plain, cwd] = [createSpawn(join(treeDir, "processes")), dirname(file)]
  const variables = spec ? variablesOf(loopPlansOf(spec.plan)[0] ?? {}, spec.root, workers) : {}
  const env = { ...workers, ...variables }
  const spawn = spec ? await setUpSpawn(plain, spec, cwd, env, undefined, Object.keys(variables)) : plain
  return async () => {
    const problem = await setUpProblem(setup, cwd, { spawn, env, signal })
    if (!problem) return
    throw new LoopError(
      "fleet-setup",
      problem,
      "It must work in a fresh clone, on every worker. It is confined as the checks are: `may write` and `may use` apply.",
    )
  }
}

/** Ends whatever still runs in the checkout under `dir`, and removes its state folders. */
export async function discardCheckout(dir: string): Promise<void> {
  const folders = readJson<Pick<Checkout, "loopDir" | "treeDir">>(join(dir, FOLDERS_FILE))
  if (!folders) return
  await endLeftovers(join(folders.treeDir, "processes"))
  // A folder that cannot be removed is no reason to fail work that is done.
  for (const folder of [folders.loopDir, folders.treeDir])
    await rm(folder, { recursive: true, force: true, maxRetries: 2 }).catch(() => {})
}
