// What some attempts changed, taken together. It needs the state folder alone, so it works after the project has gone.
import { existsSync } from "node:fs"
import { join } from "node:path"
import { LoopError } from "../errors.js"
import { listFolder } from "../state/files.js"
import { diffTrees, fitsGit } from "../workspace/diff.js"
import { compareNumbered, hunksOf, type ListedFile, listFiles, sidesOf } from "../workspace/file-diffs.js"
import { pacer } from "../workspace/pace.js"
import { type Change, changeOf } from "../workspace/snapshots.js"
import { Store } from "../workspace/store.js"
import { type Difference, differences, fileAt, sameEntry } from "../workspace/trees.js"

/** The trees that an attempt began and ended with. */
export interface TreeStep {
  before: string
  tree: string
  /** It adds no file to the change, and says what those already in it came to. */
  final?: boolean
}

/** A binary or very large file has no counts of lines. */
export interface CountedChange extends Change {
  added?: number
  removed?: number
}

/** `missing` says why there is no `patch`. */
export interface AttemptDiff {
  patch: string
  missing?: string
}

/** Each method takes steps in the order in which they were made. What others changed between them is left out. */
export interface StepReader {
  /** Undefined where the snapshots are gone. */
  files(steps: TreeStep[]): Change[] | undefined
  /** The same with counts of lines, for many lists of steps at the cost of starting git once. */
  counted(lists: TreeStep[][]): Promise<(CountedChange[] | undefined)[]>
  /** Not redacted. */
  diff(steps: TreeStep[], maxChars: number): Promise<AttemptDiff>
  /** Every file, however long the diff is. Not redacted. */
  listed(steps: TreeStep[]): Promise<ListedFile[]>
  /** The hunks of some of those files, by key. Not redacted. */
  hunks(steps: TreeStep[], keys: string[]): Promise<Map<string, string>>
}

/** Parts that run side by side have stores of their own. */
type NetChange = Map<Store, Difference[]>

/** For any loop whose state folder lies beside `dir`. */
export function stepReader(dir: string): StepReader {
  const storeOf = storeFinder(join(dir, "../../trees"))
  const net = (steps: TreeStep[]): NetChange | undefined => {
    try {
      return netChange(steps, storeOf)
    } catch (error) {
      // The rest of a receipt or a review is in the journal, and holds without them.
      if (error instanceof LoopError && error.code.startsWith("snapshot-")) return undefined
      throw error
    }
  }
  return {
    files(steps) {
      const change = net(steps)
      return change && [...change.values()].flat().map(changeOf)
    },
    async counted(lists) {
      const changes: (NetChange | undefined)[] = []
      const pause = pacer()
      for (const steps of lists) {
        changes.push(net(steps))
        await pause()
      }
      const counts = await countLines(changes.flatMap((change) => [...(change ?? [])]))
      return changes.map(
        (change) => change && [...change.values()].flat().map((file) => ({ ...changeOf(file), ...counts.get(file) })),
      )
    },
    async diff(steps, maxChars) {
      const change = net(steps)
      if (!change) return { patch: "", missing: "The snapshots of this change are no longer on this machine." }
      try {
        let patch = ""
        for (const [store, files] of change) patch += await diffTrees(store, ...sidesOf(store, files), maxChars, [])
        return { patch: withControlsShown(patch) }
      } catch (error) {
        if (error instanceof LoopError) return { patch: "", missing: error.problem }
        throw error
      }
    },
    async listed(steps) {
      return (await Promise.all([...(net(steps) ?? [])].map(([store, files]) => listFiles(store, files)))).flat()
    },
    async hunks(steps, keys) {
      const all = new Map<string, string>()
      for (const [store, files] of net(steps) ?? [])
        for (const [key, hunks] of await hunksOf(store, files, keys))
          all.set(key, (all.get(key) ?? "") + withControlsShown(hunks))
      return all
    },
  }
}

function netChange(steps: TreeStep[], storeOf: (step: TreeStep) => Store | undefined): NetChange | undefined {
  const byStore = new Map<Store, Map<string, Difference>>()
  for (const step of steps.filter(({ before, tree }) => before !== tree)) {
    const store = storeOf(step)
    if (!store) return undefined
    const files = byStore.get(store) ?? new Map<string, Difference>()
    byStore.set(store, files)
    for (const file of differencesIn(store, step))
      files.set(file.path, { ...file, before: (files.get(file.path) ?? file).before })
  }
  for (const step of steps.filter(({ final }) => final)) {
    const store = storeOf(step)
    for (const file of (store && byStore.get(store)?.values()) ?? [])
      file.after = fileAt(store as Store, step.tree, file.path)
  }
  const lasting = (files: Map<string, Difference>): Difference[] =>
    [...files.values()]
      .filter(({ before, after }) => !sameEntry(before, after))
      .sort((a, b) => (a.path < b.path ? -1 : 1))
  return new Map([...byStore].map(([store, files]) => [store, lasting(files)]))
}

const ofSteps = new WeakMap<TreeStep, Difference[]>()

/** A part's steps are also steps of the whole, and are compared once. */
function differencesIn(store: Store, step: TreeStep): Difference[] {
  const files = ofSteps.get(step) ?? differences(store, step.before, step.tree)
  ofSteps.set(step, files)
  return files
}

/** Git is started once for each store. */
async function countLines(
  groups: [Store, Difference[]][],
): Promise<Map<Difference, Omit<CountedChange, keyof Change>>> {
  const counts = new Map<Difference, { added: number; removed: number }>()
  for (const store of new Set(groups.map(([store]) => store))) {
    const files = groups.flatMap(([own, files]) => (own === store ? files : [])).filter((file) => fitsGit(store, file))
    const output = await compareNumbered(store, files, ["--numstat", "--no-renames"])
    for (const [, added, removed, n] of output.matchAll(/^(\d+)\t(\d+)\t(\d+)$/gm))
      counts.set(files[Number(n)] as Difference, { added: Number(added), removed: Number(removed) })
  }
  return counts
}

/** A tree is named by its content, so any store that holds it will do, even after its work tree has gone. */
function storeFinder(trees: string): (step: TreeStep) => Store | undefined {
  const opened: Store[] = []
  return ({ before, tree }) => {
    const ids = [before, tree]
    if (!ids.every((id) => /^[0-9a-f]{40}$/.test(id))) return undefined
    const holds = (store: string): boolean =>
      ids.every((id) => existsSync(join(store, "objects", id.slice(0, 2), id.slice(2))))
    const known = opened.find(({ dir }) => holds(dir))
    if (known) return known
    const found = listFolder(trees)
      .map((name) => join(trees, name, "snapshots.git"))
      .find(holds)
    if (found) opened.push(new Store(found))
    return found ? opened.at(-1) : undefined
  }
}

/** Elsewhere such characters are dropped. In code they are part of the change, and may be its point. */
function withControlsShown(patch: string): string {
  return patch.replace(
    /(?![\t\n]|\r\n)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu,
    (control) => `⟨U+${control.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}⟩`,
  )
}
