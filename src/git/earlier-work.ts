// What a loop did before it had git settings that commit, as its journals tell it.
import { Ledger } from "../bar/ledger.js"
import { LOOP_FOLD } from "../state/fold.js"
import { replay } from "../state/journal.js"
import { loopsOf } from "../state/parts.js"
import { readSummary } from "../state/status.js"
import { mergeTrees } from "../workspace/merge.js"
import { fieldsOf, type GitContext, runGit } from "../workspace/run-git.js"
import type { Snapshots } from "../workspace/snapshots.js"
import type { Entry, Store } from "../workspace/store.js"
import { type Difference, differences, edited, fileAt, sameEntry } from "../workspace/trees.js"
import { headOf } from "./commit.js"

/** A change from one snapshot to another that a worker or its checks made, ending at `time`. */
export interface LoopChange {
  from: string
  to: string
  time: number
}

export interface EarlierFile {
  path: string
  /** What it was before the loop first changed it. */
  before?: Entry
  /** The user has uncommitted changes in it too. */
  mixed: boolean
}

/** The changes of the loop in `dir`, or of all its parts, oldest first. `treeDir` is its work tree's state folder. */
export function loopChanges(dir: string, store: Store, treeDir: string): LoopChange[] {
  const { parts } = readSummary(dir)
  const changes: LoopChange[] = []
  for (const folder of parts ? loopsOf(parts).map(({ stateDir }) => stateDir) : [dir]) {
    // Between runs, and while a person is asked, the files are the user's.
    let isUsers = true
    const { state, time } = replay(folder, LOOP_FOLD, undefined, ({ type, time }, before, after) => {
      // A baseline takes in files that were ignored until then.
      if (before.tree !== after.tree && !isUsers && type !== "began")
        changes.push({ from: before.tree, to: after.tree, time })
      if (type === "started" || type === "asked") isUsers = true
      else if (type === "began" || type === "working" || type === "checked") isUsers = false
    })
    // The journal lacks the tree that a stopped turn left.
    const { seen } = state.attempt?.turns && !state.attempt.work ? new Ledger(store, treeDir).entries : { seen: "" }
    if (seen) changes.push({ from: state.tree, to: seen, time })
  }
  return changes.filter(({ from, to }) => store.has(from) && store.has(to)).sort((a, b) => a.time - b.time)
}

/** Those of the `dirty` files of `tree` that hold some of `changes`, not yet committed. */
export async function earlierFiles(
  ctx: GitContext,
  snapshots: Snapshots,
  changes: LoopChange[],
  { tree, dirty }: { tree: string; dirty: Map<string, string> },
): Promise<EarlierFile[]> {
  const { store } = snapshots
  const byPath = new Map<string, (Difference & { time: number })[]>()
  for (const { from, to, time } of changes) {
    for (const edit of differences(store, from, to).filter(({ path }) => dirty.has(path)))
      byPath.set(edit.path, [...(byPath.get(edit.path) ?? []), { ...edit, time }])
  }
  if (byPath.size === 0) return []
  const head = (await headOf(ctx)) ? await snapshots.importCommit("HEAD") : store.putFolder([])
  const committedAt = await commitTimes(ctx, changes[0]?.time ?? 0)
  const files: EarlierFile[] = []
  for (const [path, all] of byPath) {
    const [committed, now] = [fileAt(store, head, path), fileAt(store, tree, path)]
    const lastCommitted = all.findLastIndex(({ after }) => sameEntry(after, committed))
    const edits = all.slice(lastCommitted + 1).filter(({ time }) => time > (committedAt.get(path) ?? 0))
    const [first] = edits
    if (!first) continue
    const mixed = !sameEntry(await replayed(store, committed, edits), now)
    files.push({ path, before: first.before, mixed })
  }
  return files
}

/** The file as the loop's `edits` alone make it. They are merged, since parts side by side start from one version. */
async function replayed(store: Store, start: Entry | undefined, edits: Difference[]): Promise<Entry | undefined> {
  const alone = (entry?: Entry): string => edited(store, store.putFolder([]), [["file", entry]])
  let file = start
  for (const { before, after } of edits) {
    if (sameEntry(file, before)) file = after
    else {
      const { clean } = await mergeTrees(store, alone(before), alone(file), alone(after))
      file = fileAt(store, edited(store, alone(file), clean), "file")
    }
  }
  return file
}

/** When each file was last committed, of those committed since `since`. All in epoch milliseconds, rounded down. */
async function commitTimes(ctx: GitContext, since: number): Promise<Map<string, number>> {
  const args = ["log", `--since=${new Date(since).toISOString()}`, "--format=/%ct", "--name-only", "--no-renames", "-z"]
  const output = await runGit([...args, "--no-show-signature"], { cwd: ctx.top, inherited: ctx.env, answers: [128] })
  const times = new Map<string, number>()
  let time = 0
  for (const field of fieldsOf(output).map((text) => text.replace(/^\n/, ""))) {
    if (field.startsWith("/")) time = Number(field.slice(1)) * 1000
    else if (!times.has(field)) times.set(field, time)
  }
  return times
}
