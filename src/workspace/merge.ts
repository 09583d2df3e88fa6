// A three-way merge of stored trees.
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { parentOf } from "./names.js"
import { runGit } from "./run-git.js"
import { openScratch } from "./scratch.js"
import { type Entry, FOLDER, LINK, type Store, WHOLE_BYTES } from "./store.js"
import { type Difference, differences, edited, entryAt, fileAt, sameEntry } from "./trees.js"

export type PathEdit = [path: string, entry: Entry | undefined]

/** Either `path` holds conflict markers, or one side's version lies beside it as `aside`. */
export interface Conflict {
  path: string
  aside?: string
}

export interface Merged {
  /** What turns `ours` into the merge, where the two sides agree. */
  clean: PathEdit[]
  /** The same for the conflicts. */
  marked: PathEdit[]
  conflicts: Conflict[]
}

const LABELS = ["already merged", "before", "this part"]
export const MARKER = /^(<{7} already merged|>{7} this part)\r?$/m
/** `git merge-file` exits with the number of conflicts. */
const CONFLICT_COUNTS = Array.from({ length: 127 }, (_, n) => n + 1)

export async function mergeTrees(store: Store, base: string, ours: string, theirs: string): Promise<Merged> {
  const merged: Merged = { clean: [], marked: [], conflicts: [] }
  const changes = differences(store, base, theirs)
  const agreed = changes.filter(({ path, before, after }) => !after && sameEntry(before, fileAt(store, ours, path)))
  const pruned = edited(
    store,
    ours,
    agreed.map(({ path }): PathEdit => [path, undefined]),
  )
  const setAside = (path: string, entry: Entry | undefined, obstacle = path): void => {
    let aside = `${obstacle}.conflict${path.slice(obstacle.length)}`
    while (entryAt(store, ours, aside) || entryAt(store, theirs, aside)) aside += "~"
    merged.marked.push([aside, entry])
    merged.conflicts.push({ path, aside })
  }
  for (const change of changes) {
    const { path, before, after } = change
    const current = fileAt(store, ours, path)
    if (sameEntry(current, after)) continue
    const obstacle = after && !current ? obstacleTo(store, pruned, path) : undefined
    if (obstacle) setAside(path, after, obstacle)
    else if (sameEntry(current, before)) merged.clean.push([path, after])
    else if (!after) {
      merged.marked.push([path, undefined])
      setAside(path, current)
    } else {
      const both = current && (await mergeFile(store, change, current, after))
      if (!both) setAside(path, after)
      else (both.clean ? merged.clean : merged.marked).push([path, both.entry])
      if (both && !both.clean) merged.conflicts.push({ path })
    }
  }
  return merged
}

/** A folder where the file would go, or a file where one of its folders would. */
function obstacleTo(store: Store, tree: string, path: string): string | undefined {
  if (entryAt(store, tree, path)?.mode === FOLDER) return path
  for (let folder = parentOf(path); folder; folder = parentOf(folder)) if (fileAt(store, tree, folder)) return folder
  return undefined
}

/** Undefined for what cannot be merged line by line. */
async function mergeFile(
  store: Store,
  { before }: Difference,
  ours: Entry,
  theirs: Entry,
): Promise<{ entry: Entry; clean: boolean } | undefined> {
  const sides = [ours, before, theirs]
  if (sides.some((side) => side?.mode === LINK)) return undefined
  const mode = ours.mode === before?.mode ? theirs.mode : ours.mode
  if (ours.id === theirs.id || theirs.id === before?.id) return { entry: { mode, id: ours.id }, clean: true }
  if (ours.id === before?.id) return { entry: { mode, id: theirs.id }, clean: true }
  // Git would need many times their size in memory.
  if (sides.some((side) => side && store.sizeOf(side.id) > WHOLE_BYTES)) return undefined
  const texts = sides.map((side) => (side ? store.get(side.id) : Buffer.alloc(0)))
  if (texts.some((text) => text.includes(0))) return undefined
  const scratch = await openScratch()
  try {
    for (const [n, text] of texts.entries()) writeFileSync(join(scratch.dir, String(n)), text)
    const args = ["merge-file", "--stdout", ...LABELS.flatMap((label) => ["-L", label]), "0", "1", "2"]
    const text = await runGit(args, { cwd: scratch.dir, isolated: true, answers: CONFLICT_COUNTS })
    return { entry: { mode, id: store.put("blob", text) }, clean: !MARKER.test(text.toString("latin1")) }
  } finally {
    await scratch.dispose()
  }
}
