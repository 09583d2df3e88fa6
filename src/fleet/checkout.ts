import { mkdirSync } from "node:fs"
import { rm } from "node:fs/promises"
import { dirname, join } from "node:path"
import { LoopError } from "../errors.js"
import { Ledger } from "../integrity/ledger.js"
import { formatDuration } from "../plan/duration.js"
import { loopNameOf } from "../plan/file-names.js"
import type { LoopSpec } from "../plan/functions.js"
import type { Launch, Spawn } from "../process/child.js"
import { BoundedText } from "../process/output.js"
import { runProcess, shell } from "../process/run.js"
import { createSpawn, endLeftovers } from "../process/spawn.js"
import { readJson, writeWhole } from "../state/files.js"
import { loopDir, treeDir } from "../state/paths.js"
import { bytesOf, nameOf } from "../workspace/names.js"
import { fieldsOf, runGit } from "../workspace/run-git.js"
import { setUpSpawn } from "../workspace/sandbox/commands.js"
import { openSnapshots, type Snapshots } from "../workspace/snapshots.js"
import type { Store } from "../workspace/store.js"
import type { Depot } from "./remote.js"
import type { Base } from "./yard.js"

/** One slice's copy of the project, and the folders in which the engine keeps its state. */
export interface Checkout {
  top: string
  /** The loop's file. */
  file: string
  loopDir: string
  treeDir: string
  store: Store
}

/** Names the state folders, so that they can be removed after a crash. */
const CARD = "checkout.json"
/** File times come from a clock that lags ours. */
const TICK_MS = 5
const SETUP_MS = 60 * 60_000

/** Makes the folders. `populate` then fills the checkout, once it is known to be needed. */
export async function placeCheckout(dir: string, { manifest }: Base): Promise<Checkout> {
  const top = join(dir, "work", manifest.folder)
  const file = join(top, manifest.file)
  const dirs = { loopDir: loopDir(dirname(file), loopNameOf(file), process.env), treeDir: treeDir(top, process.env) }
  writeWhole(join(dir, CARD), JSON.stringify(dirs))
  for (const folder of [top, dirs.loopDir]) mkdirSync(folder, { recursive: true, mode: 0o700 })
  const { store } = await snapshotsOf({ top, ...dirs })
  return { top, file, ...dirs, store }
}

/** The base commit, as a clone with no remote: an agent has nowhere to push to. */
export async function populate({ top }: Checkout, base: Base): Promise<void> {
  await runGit(["clone", "--quiet", "--no-hardlinks", "--origin", "base", base.depot.dir, top], { cwd: top })
  await runGit(["remote", "remove", "base"], { cwd: top })
}

/** A new one each time, since the engine changes the rules and outputs that an open one has read. */
export function snapshotsOf({ top, loopDir, treeDir }: Omit<Checkout, "store" | "file">): Promise<Snapshots> {
  return openSnapshots({ workspace: top, loopDir, treeDir })
}

/**
 * Returns how to run the job's set-up command in the loop's folder, confined as the checks of `spec` are.
 * A config may import what the command installs, so the first run, on the user's own commit, can come before `spec`.
 */
export async function openSetUp(
  checkout: Checkout,
  command: string,
  spec: LoopSpec | undefined,
  { env, signal }: { env: NodeJS.ProcessEnv; signal: AbortSignal },
): Promise<() => Promise<void>> {
  const plain = createSpawn(join(checkout.treeDir, "processes"))
  const cwd = dirname(checkout.file)
  const spawn = spec ? await setUpSpawn(plain, spec, cwd, env) : plain
  return () => setUp(spawn, command, { cwd, env }, signal)
}

/** Throws if it fails. */
async function setUp(
  spawn: Spawn,
  command: string,
  site: Pick<Launch, "cwd" | "env">,
  signal: AbortSignal,
): Promise<void> {
  const output = new BoundedText(2000)
  const exit = await runProcess(
    spawn,
    { ...shell(command), ...site },
    { signal, timeoutMs: SETUP_MS, onOutput: (text) => output.add(text) },
  )
  if (exit.code === 0) return
  const how = exit.timedOut ? `did not finish in ${formatDuration(SETUP_MS)}` : `ended with ${exit.signal ?? exit.code}`
  throw new LoopError(
    "fleet-setup",
    `The set-up command \`${command}\` ${how}.\n${output.toString().trim()}\n`,
    "It must work in a fresh clone, on every worker. It is confined as the checks are: `may write` and `may use` apply.",
  )
}

/**
 * Makes the checkout the tree `work`. The work may have added dependencies, so `setUpAgain` follows. That runs the
 * worker's code, so the guard is told that a worker had the tree, and whatever it changes of the tree is undone.
 */
export async function restoreWork(checkout: Checkout, work: string, setUpAgain?: () => Promise<void>): Promise<void> {
  const snapshots = await snapshotsOf(checkout)
  const { saved } = await snapshots.restore(work)
  if (!setUpAgain || saved === work) return
  const start = Date.now() - TICK_MS
  // If the work has broken the set-up, the checks tell the worker so.
  await setUpAgain().catch(() => {})
  new Ledger(checkout.store, checkout.treeDir).save({ windows: [[start, Date.now() + 1]] })
  await snapshots.restore(work)
}

/** The checkout's files, which are the snapshot `work`, as git would commit them: through line-end and other filters. */
export async function committable(checkout: Checkout, depot: Depot, base: string, work: string): Promise<string> {
  const site = { cwd: checkout.top, env: { GIT_WORK_TREE: checkout.top } }
  await depot.git(["read-tree", base], site)
  const kept = new Set(await (await snapshotsOf(checkout)).files(work))
  const gone = fieldsOf(await depot.git(["ls-files", "-z"], site))
    .map(nameOf)
    .filter((path) => !kept.has(path))
  const listed = (paths: string[]): Buffer => Buffer.concat(paths.map((path) => bytesOf(`${path}\0`)))
  if (gone.length > 0)
    await depot.git(["update-index", "--force-remove", "-z", "--stdin"], { ...site, input: listed(gone) })
  await depot.git(["-c", "core.safecrlf=false", "update-index", "--add", "--replace", "-z", "--stdin"], {
    ...site,
    input: listed([...kept]),
  })
  return `${await depot.git(["write-tree"], site)}`.trim()
}

/** Ends whatever still runs in the checkout under `dir`, and removes it with its state. */
export async function discardCheckout(dir: string): Promise<void> {
  const card = readJson<Pick<Checkout, "loopDir" | "treeDir">>(join(dir, CARD))
  if (card) await endLeftovers(join(card.treeDir, "processes"))
  for (const folder of [...(card ? [card.loopDir, card.treeDir] : []), dir]) await remove(folder)
}

/** A folder that cannot be removed is no reason to fail a slice. */
export function remove(dir: string): Promise<void> {
  return rm(dir, { recursive: true, force: true, maxRetries: 2 }).catch(() => {})
}
