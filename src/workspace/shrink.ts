// Keeping a store from filling the disk: warning of what makes it grow, and freeing space, even while a loop runs.
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { readHistory } from "../state/history.js"
import { FILES } from "../state/paths.js"
import { draftsIn } from "./drafts.js"
import { lastRecord } from "./records.js"
import { FOLDER, objectIdsIn, type Store, WHOLE_BYTES } from "./store.js"
import { differences } from "./trees.js"

export interface ShrinkOptions {
  /** The state folders of the loops and the work trees that use the store. */
  loopDirs: string[]
  treeDirs: string[]
  /** What a run left in the tree is kept unless it ended before this time, in epoch milliseconds. */
  before: number
  dryRun: boolean
}

const PASSED_OVER = [
  // Copies of the user's files, and agents' text.
  ...["snapshots.git", "copies", "set-aside", "worktrees", FILES.rounds, FILES.notes],
  // These name the tree of every round.
  ...[FILES.journal, FILES.checkpoint, FILES.archive, "surroundings.json"],
]

/**
 * Deletes the versions of large files that a round made and nothing needs any more, and what kills left half written.
 * A version of the user's own was made by no round, so it always stays. Returns the bytes freed.
 */
export async function shrinkStore(store: Store, options: ShrinkOptions): Promise<number> {
  const { large } = store
  const superseded = supersededVersions(store, options)
  const lock = options.dryRun ? undefined : await large.lock({ shared: false })
  try {
    // One that was stored again since its round is in the work tree again, and no record may say so yet.
    const dropped = [...superseded].flatMap(([id, madeAt]) => (modified(large.listPath(id)) <= madeAt ? [id] : []))
    const files = [
      ...dropped.flatMap((id) => [large.listPath(id), store.pathOf(id)]),
      ...large.piecesFreedBy(new Set(dropped)),
      ...draftsIn(store.objects),
    ]
    const bytes = files.reduce((sum, path) => sum + (statSync(path, { throwIfNoEntry: false })?.size ?? 0), 0)
    if (options.dryRun) return bytes
    for (const path of files) rmSync(path, { force: true })
    // Last, since a full disk has no room even for these until the rest is gone.
    for (const path of dropped.map((id) => large.prunedPath(id))) {
      mkdirSync(dirname(path), { recursive: true })
      writeFileSync(path, "")
    }
    return bytes
  } finally {
    lock?.release()
  }
}

/** What to tell the user about large files that changed between two trees. */
export function largeChangeWarnings(store: Store, before: string, after: string): string[] {
  return differences(store, before, after)
    .filter((change) => change.before && change.after && store.large.listing(change.after.id))
    .slice(0, 5)
    .map(
      ({ path }) =>
        `${path} is a large file, and the run changes it. Each round stores what changed in it, which takes time and disk. If it is no part of the work, have git ignore it. \`loop ls --prune\` deletes its earlier versions.`,
    )
}

/** Each with the time at which the last round that made or replaced it ended. */
function supersededVersions(store: Store, { loopDirs, treeDirs, before }: ShrinkOptions): Map<string, number> {
  const made = new Map<string, number>()
  const needed: string[] = []
  for (const dir of loopDirs) {
    const { attempts, exits, state } = readHistory(dir)
    // Nothing goes back to the trees of earlier verdicts or red checks, or to the one that a finished round began with.
    const last = state.last?.kind === "round" ? { ...state.last, before: "" } : state.last
    needed.push(...objectIdsIn(JSON.stringify({ ...state, last, earlier: [], red: [] })))
    for (const [n, { before: from, tree, work, endedAt = 0 }] of attempts.entries()) {
      const next = attempts[n + 1]?.startedAt ?? Number.POSITIVE_INFINITY
      if (!work || exits.some(({ time }) => time >= Math.max(before, endedAt) && time <= next)) needed.push(tree)
      // The user edited the tree between two rounds.
      if (from !== attempts[n - 1]?.tree) needed.push(from)
      if (!work || !store.has(from) || !store.has(tree)) continue
      for (const { before: older, after } of differences(store, from, tree)) {
        if (older && made.has(older.id)) made.set(older.id, Math.max(endedAt + 1, made.get(older.id) ?? 0))
        if (after && store.has(after.id) && store.sizeOf(after.id) > WHOLE_BYTES)
          made.set(after.id, Math.max(endedAt + 1, made.get(after.id) ?? 0))
      }
    }
  }
  if (made.size === 0) return made
  const seen = new Set<string>()
  const spare = (id: string, isFolder: boolean): void => {
    made.delete(id)
    if (!isFolder || seen.has(id)) return
    seen.add(id)
    for (const entry of store.folder(id).values()) spare(entry.id, entry.mode === FOLDER)
  }
  for (const id of new Set([...needed, ...[...loopDirs, ...treeDirs].flatMap(idsInRecords)])) {
    if (store.has(id)) spare(id, store.headerOf(id).type === "tree")
  }
  return made
}

/** Whatever a record names is kept, so that no new kind of record has to be made known here. */
function idsInRecords(dir: string): string[] {
  return readdirSync(dir, { withFileTypes: true }).flatMap((entry) => {
    const path = join(dir, entry.name)
    if (PASSED_OVER.includes(entry.name)) return []
    if (entry.isDirectory()) return idsInRecords(path)
    // Only the last line of such a record is in force.
    if (entry.name.endsWith(".jsonl")) return objectIdsIn(JSON.stringify(lastRecord(path) ?? {}))
    return entry.name.endsWith(".json") ? objectIdsIn(readFileSync(path, "latin1")) : []
  })
}

function modified(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0
}
