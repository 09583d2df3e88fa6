// An item's state as one git tree, so that the next slice can go on from it on any machine:
//   work/     the work tree, byte for byte
//   loop/     the loop's state folder: journal, notes, transcripts, pinned ignore rules
//   tree/     the guard's records: which tests ran, which tools were installed
//   ledger    the guard's account of who changed what
//   objects/  every snapshot that those files name, the untouched original among them
//   place     the checkout's path, which the guard's files mention
import { lstatSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { Ledger } from "../integrity/ledger.js"
import { FILES } from "../state/paths.js"
import { FINGERPRINTS_FILE } from "../state/secrets.js"
import { runGit } from "../workspace/run-git.js"
import { type Entry, FILE, FOLDER } from "../workspace/store.js"
import { edited, entryAt, filesOf } from "../workspace/trees.js"
import type { Checkout } from "./checkout.js"
import { addsSecret } from "./leaks.js"
import type { Depot } from "./remote.js"

/** These are about one machine, or lead to copies of sealed and hidden files, which need not be in the repository. */
const STAYS = new Set([
  "lock",
  "alive",
  "owner.json",
  "stop.json",
  "processes",
  "snapshots.git",
  "set-aside",
  "saved",
  "ledger.jsonl",
  FILES.identity,
  FINGERPRINTS_FILE,
])
const OBJECT_ID = /(?<![\da-f])[\da-f]{40}(?![\da-f])/g

/** Call it with the work tree at rest. Returns a tree in the checkout's snapshot store. */
export async function pack(checkout: Checkout, depot: Depot, work: string, base: string): Promise<string> {
  const { store } = checkout
  // `watching` names hidden files. The windows are times on this machine's clock, about files that do not travel.
  const ledger = JSON.stringify({ ...new Ledger(store, checkout.treeDir).entries, watching: undefined, windows: [] })
  const entries: [string, Entry][] = [
    ["ledger", { mode: FILE, id: store.put("blob", Buffer.from(ledger)) }],
    ["work", { mode: FOLDER, id: work }],
    ["place", { mode: FILE, id: store.put("blob", Buffer.from(checkout.top)) }],
  ]
  const named = new Set(ledger.match(OBJECT_ID))
  for (const [part, dir] of partsOf(checkout)) {
    for (const path of filesUnder(dir)) {
      const content = readFileSync(join(dir, path))
      entries.push([`${part}/${path}`, { mode: FILE, id: store.put("blob", content) }])
      // What agents and checks printed names nothing that the engine will look up.
      if (path.startsWith(`${FILES.rounds}/`) || path.startsWith(`${FILES.notes}/`)) continue
      for (const [id] of content.toString("latin1").matchAll(OBJECT_ID)) named.add(id)
    }
  }
  const kinds = await depot.git(["cat-file", "--batch-check=%(objectname) %(objecttype)"], {
    input: [...named].filter((id) => store.has(id)).join("\n"),
  })
  for (const [, id = "", kind] of `${kinds}`.matchAll(/^(\w+) (tree|blob)$/gm)) {
    const entry = { mode: kind === "tree" ? FOLDER : FILE, id }
    // The snapshot of a round that failed for a secret stays behind. The guard cannot do without those that it names.
    if (!ledger.includes(id) && (await addsSecret({ depot, store, base }, work, entry))) continue
    entries.push([`objects/${id}`, entry])
  }
  const state = edited(store, store.putFolder([]), entries)
  // Git is about to push these, and cannot read a large file as the store keeps it.
  for (const [, { id }] of filesOf(store, state)) await store.copyTo(id, store.objects)
  return state
}

/** Puts the state in `commit` where the engine will look for it, and returns the work tree's snapshot. */
export async function unpack(checkout: Checkout, depot: Depot, commit: string): Promise<string> {
  const { store } = checkout
  const tree = `${await depot.git(["rev-parse", `${commit}^{tree}`])}`.trim()
  // The snapshot store reads only loose objects.
  const loose = ["-c", `fetch.unpackLimit=${2 ** 31 - 1}`, "-c", "maintenance.auto=false", "-c", "protocol.version=2"]
  await runGit([...loose, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", depot.dir, tree], {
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
    if (!folder && STAYS.has(name)) return []
    const path = folder ? `${folder}/${name}` : name
    const stats = lstatSync(join(dir, path), { throwIfNoEntry: false })
    return stats?.isDirectory() ? filesUnder(dir, path) : stats?.isFile() ? [path] : []
  })
}
