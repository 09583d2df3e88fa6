// An item's state as one git tree, so that the next slice can go on from it on any machine:
//   work/     the work tree, byte for byte
//   loop/     the loop's state folder: journal, notes, transcripts, pinned ignore rules
//   tree/     the guard's records: which tests ran, which tools were installed
//   ledger    the guard's account of who changed what
//   objects/  every snapshot that those files name, the untouched original among them
//   place     the checkout's path, which the guard's files mention
import { lstatSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { Ledger } from "../../bar/ledger.js"
import { LoopError } from "../../errors.js"
import type { LoopSpec } from "../../plan/functions.js"
import { receiptMarkdown } from "../../receipt/markdown.js"
import { readReceipt } from "../../receipt/receipt.js"
import { DEFINITION_FILE } from "../../state/definition.js"
import { readHistory } from "../../state/history.js"
import { FILES } from "../../state/paths.js"
import { FINGERPRINTS_FILE } from "../../state/secrets.js"
import { readSummary } from "../../state/status.js"
import { IGNORED_FILES, IgnoredRecord } from "../../workspace/ignored-record.js"
import { pathList, runGit } from "../../workspace/run-git.js"
import { type Entry, FILE, FOLDER, objectIdsIn } from "../../workspace/store.js"
import { differences, edited, entryAt, filesOf } from "../../workspace/trees.js"
import { type Checkout, openSetUp, type SetUpCommand, snapshotsOf } from "./checkout.js"
import { addsSecret } from "./leaks.js"

/** These are about one machine, or hold copies of ignored, sealed and hidden files, which must not reach the remote. */
const STAYS = new Set([
  "lock",
  "alive",
  "owner.json",
  "stop.json",
  "processes",
  "snapshots.git",
  "set-aside",
  "saved",
  "restoring",
  "surroundings.json",
  `${FILES.round(0)}/saves.json`,
  "ledger.jsonl",
  ...Object.values(IGNORED_FILES),
  FILES.identity,
  FINGERPRINTS_FILE,
  DEFINITION_FILE,
])

/** Call it with the work tree at rest. Returns a tree in the checkout's snapshot store. */
export async function packState(checkout: Checkout, snapshot?: string): Promise<string> {
  const { store, repo } = checkout
  const work = snapshot ?? (await (await snapshotsOf(checkout)).peek())
  // `watching` names hidden files.
  const ledger = JSON.stringify({
    ...new Ledger(store, checkout.treeDir).entries,
    watching: undefined,
    windows: undefined,
  })
  const entries: [string, Entry][] = [
    ["ledger", { mode: FILE, id: store.put("blob", Buffer.from(ledger)) }],
    ["work", { mode: FOLDER, id: work }],
    ["place", { mode: FILE, id: store.put("blob", Buffer.from(checkout.top)) }],
  ]
  const named = new Set(objectIdsIn(ledger))
  for (const [part, dir] of partsOf(checkout)) {
    for (const path of filesUnder(dir)) {
      const content = readFileSync(join(dir, path))
      entries.push([`${part}/${path}`, { mode: FILE, id: store.put("blob", content) }])
      // What agents and checks printed names nothing that the engine will look up.
      if (path.startsWith(`${FILES.rounds}/`) || path.startsWith(`${FILES.notes}/`)) continue
      for (const id of objectIdsIn(content.toString("latin1"))) named.add(id)
    }
  }
  const kinds = await repo.git(["cat-file", "--batch-check=%(objectname) %(objecttype)"], {
    input: [...named].filter((id) => store.has(id)).join("\n"),
  })
  for (const [, id = "", kind] of `${kinds}`.matchAll(/^(\w+) (tree|blob)$/gm)) {
    const entry = { mode: kind === "tree" ? FOLDER : FILE, id }
    // The snapshot of a round that failed for a secret stays behind. The guard cannot do without those that it names.
    if (!ledger.includes(id) && (await addsSecret(checkout, work, entry))) continue
    entries.push([`objects/${id}`, entry])
  }
  const state = edited(store, store.putFolder([]), entries)
  // Git is about to push these, and cannot read a large file as the store keeps it.
  for (const [, { id }] of filesOf(store, state)) await store.copyTo(id, store.objects)
  return state
}

/** After a run that ended for `reason`: its state, its files as a tree to commit, and its receipt as Markdown. */
export async function packResult(
  checkout: Checkout,
  met: boolean,
  reason: string,
): Promise<{ state: string; tree: string; receipt: string }> {
  // The guard never learnt what the worker changed, so the next machine would take those changes for a person's.
  if (new Ledger(checkout.store, checkout.treeDir).entries.watching)
    throw new LoopError("fleet-cut-short", reason, "The round that was under way is not kept.")
  const snapshots = await snapshotsOf(checkout)
  const verified = met ? readSummary(checkout.loopDir).verdict?.tree : undefined
  // A process that outlived the checks may have touched the files, and a met branch must hold only what was verified.
  if (verified) await snapshots.restore(verified)
  const work = verified ?? (await snapshots.peek())
  const receipt = await readReceipt(checkout.loopDir)
  if (met && !receipt.valid)
    throw new LoopError(
      "fleet-unverified",
      `The item was met, but: ${receipt.problem}`,
      "Resume the job to verify it again.",
    )
  const tree = await asCommitted(checkout, work)
  return { state: await packState(checkout, work), tree, receipt: receiptMarkdown(receipt) }
}

/**
 * The base commit with the loop's changes on top. What the set-up wrote was there before the loop began, and stays out.
 * Snapshots hold bytes as they are on disk, and a commit of those would skip git's line-end and other filters.
 */
async function asCommitted({ top, repo, base, store, loopDir }: Checkout, work: string): Promise<string> {
  const git = (args: string[], paths: string[] = []): Promise<Buffer> =>
    repo.git(args, { cwd: top, env: { GIT_WORK_TREE: top }, input: pathList(paths) })
  const changes = differences(store, readHistory(loopDir).attempts[0]?.before ?? work, work)
  const gone = changes.flatMap(({ path, after }) => (after ? [] : path))
  const written = changes.flatMap(({ path, after }) => (after ? path : []))
  await git(["read-tree", base.commit])
  await git(["update-index", "--force-remove", "-z", "--stdin"], gone)
  await git(["-c", "core.safecrlf=false", "update-index", "--add", "--replace", "-z", "--stdin"], written)
  return `${await git(["write-tree"])}`.trim()
}

/**
 * Puts back the state and the work in `commit`. The work may have added dependencies, so the set-up runs again. That
 * runs the worker's code, so the guard is told that a worker had the tree, and whatever it changes of the tree is undone.
 */
export async function restoreState(
  checkout: Checkout,
  commit: string,
  how: SetUpCommand,
  spec: LoopSpec,
): Promise<void> {
  const setUp = await openSetUp(checkout, how, spec)
  const work = await unpack(checkout, commit)
  const snapshots = await snapshotsOf(checkout)
  const { saved } = await snapshots.restore(work)
  if (!setUp || saved === work) return
  await snapshots.peek()
  await new IgnoredRecord(snapshots, checkout.treeDir).watch()
  // If the work has broken the set-up, the checks tell the worker so.
  await setUp().catch(() => {})
  await snapshots.restore(work)
}

/** Puts the state in `commit` where the engine will look for it, and returns the work tree's snapshot. */
async function unpack(checkout: Checkout, commit: string): Promise<string> {
  const { store, repo } = checkout
  const tree = `${await repo.git(["rev-parse", `${commit}^{tree}`])}`.trim()
  // The snapshot store reads only loose objects.
  const loose = ["-c", `fetch.unpackLimit=${2 ** 31 - 1}`, "-c", "maintenance.auto=false", "-c", "protocol.version=2"]
  await runGit([...loose, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", repo.dir, tree], {
    cwd: store.dir,
    env: { GIT_DIR: store.dir },
    isolated: true,
  })
  const idOf = (path: string): string => entryAt(store, tree, path)?.id ?? store.putFolder([])
  const [was, now] = [`${store.get(idOf("place"))}`, checkout.top].map((path) => JSON.stringify(path).slice(1, -1))
  for (const [part, dir] of partsOf(checkout)) {
    for (const [path, { id }] of filesOf(store, idOf(part))) {
      const content = store.get(id)
      mkdirSync(dirname(join(dir, path)), { recursive: true, mode: 0o700 })
      writeFileSync(join(dir, path), part === "tree" ? `${content}`.split(was as string).join(now) : content)
    }
  }
  new Ledger(store, checkout.treeDir).save(JSON.parse(`${store.get(idOf("ledger"))}`))
  return idOf("work")
}

function partsOf({ loopDir, treeDir }: Checkout): [string, string][] {
  return [
    ["loop", loopDir],
    ["tree", treeDir],
  ]
}

function filesUnder(dir: string, folder = ""): string[] {
  return readdirSync(join(dir, folder)).flatMap((name) => {
    const path = folder ? `${folder}/${name}` : name
    if (STAYS.has(path)) return []
    const stats = lstatSync(join(dir, path), { throwIfNoEntry: false })
    return stats?.isDirectory() ? filesUnder(dir, path) : stats?.isFile() ? [path] : []
  })
}
