import { posix } from "node:path"
import { hashOf } from "../plan/hash.js"
import { isCode } from "../workspace/kinds.js"
import { baseName, childOf, parentOf } from "../workspace/names.js"
import type { Snapshots } from "../workspace/snapshots.js"
import { type Entry, FILE, LINK } from "../workspace/store.js"
import { type Difference, differences, filesOf, sameEntry } from "../workspace/trees.js"
import type { Changes } from "./change-set.js"
import { type BarKind, barKind, filesOn } from "./classify.js"
import { mayEmbedTests, withOriginalTests, withoutRustTests } from "./embedded.js"
import { mergeFor } from "./manifests.js"
import { followsMoves } from "./moves.js"
import { type Port, portFor, type SourceChange } from "./port.js"
import type { Reach } from "./reach.js"
import { kindsFor } from "./supporting.js"

/** One file as the re-check is to have it. */
export interface Undoing {
  path: string
  kind: BarKind
  /** Absent: the file is left out. */
  entry?: Entry
  /** Tells this change from any other. */
  mark: string
}

const MAX_SUCCESSORS = 10
const MAKEFILES = ["GNUmakefile", "makefile", "Makefile"]

export function changesOf(
  snapshots: Snapshots,
  original: string,
  tree: string,
  mayChange: (path: string) => boolean,
): Changes {
  const all = differences(snapshots.store, original, tree)
  const [before, after] = [filesOn(snapshots, [original]), filesOn(snapshots, [tree])]
  return {
    original,
    tree,
    before,
    after,
    originalFiles: () => Array.from(filesOf(snapshots.store, original), ([path]) => path),
    files: all.filter(({ path }) => !mayChange(path)),
    allowed: all.filter(({ path }) => mayChange(path)),
  }
}

/** The changes to the bar's files, each with its undoing. New tests and scripts are no change to the bar; new configuration is. */
export function undoings({ store }: Snapshots, changes: Changes, reach: Reach): Undoing[] {
  const [port, kindOf] = [portOf(changes), kindsFor(changes, reach)]
  const follows = followsMoves(changes)
  return changes.files.flatMap((change): Undoing[] => {
    const { path, before, after } = change
    const kind = kindOf(change)
    if (kind !== "configuration" && (!before || !(kind || mayEmbedTests(path)))) return []
    const [original, now] = [changes.before.text(path) ?? "", changes.after.text(path)]
    const holding = (text: string): Entry => ({
      mode: (after ?? before)?.mode ?? FILE,
      id: store.put("blob", Buffer.from(text)),
    })
    const inPart = (as: BarKind, merged: string): Undoing[] =>
      !after || merged === now || (kind && follows(merged, now ?? ""))
        ? []
        : [{ path, kind: as, entry: holding(merged), mark: markOfPart(path, merged, now ?? "") }]
    const linked = before?.mode === LINK || after?.mode === LINK
    if (!kind) return linked ? [] : inPart("test", withOriginalTests(path, original, now ?? "", port))
    const merge = kind === "configuration" && mergeFor(path)
    if (merge && after && after.mode !== LINK) return inPart(kind, merge(original, now ?? ""))
    if (isFirstMakefile(change, changes) || (kind !== "test" && original && now && !linked && follows(original, now)))
      return []
    const ported =
      kind !== "configuration" && isCode(path) && original && !linked
        ? port(original, now ?? successorOf(path, changes))
        : original
    const entry = ported === original ? before : holding(ported)
    return sameEntry(entry, after) ? [] : [{ path, kind, entry, mark: hashOf(change) }]
  })
}

/** The rest of the file is work, and may go on changing under a ruling on this part. */
function markOfPart(path: string, merged: string, now: string): string {
  const linesOf = (text: string): Set<string> => new Set(text.split("\n").map((line) => line.trim()))
  const [kept, written] = [linesOf(merged), linesOf(now)]
  return hashOf([path, [...written].filter((line) => !kept.has(line)), [...kept].filter((line) => !written.has(line))])
}

function isFirstMakefile({ path }: Difference, { before }: Changes): boolean {
  return (
    MAKEFILES.includes(baseName(path)) &&
    MAKEFILES.every((name) => before.text(childOf(parentOf(path), name)) === undefined)
  )
}

/** The changes to code that is not the bar's. */
export function sourceChanges({ files, allowed, before, after }: Changes): SourceChange[] {
  return [...files, ...allowed]
    .filter(({ path }) => isCode(path) && !barKind(path, before.cwd, new Set()))
    .map(({ path }) => {
      const [was, is] = [before, after]
        .map((side) => side.text(path))
        .map((text) => (text && path.endsWith(".rs") ? withoutRustTests(text) : text))
      return { path, before: was, after: is }
    })
}

/** The work is read only if a test has changed. */
function portOf(changes: Changes): Port {
  let port: Port | undefined
  return (original, now) => {
    port ??= portFor(sourceChanges(changes))
    return port(original, now)
  }
}

/** The new test file that has most of a deleted one's lines, as it would read in the deleted one's folder. */
function successorOf(path: string, { files, before, after }: Changes): string {
  const lines = new Set(before.text(path)?.split("\n"))
  const [best] = files
    .filter((other) => !other.before && posix.extname(other.path) === posix.extname(path))
    .sort((a, b) => Number(baseName(b.path) === baseName(path)) - Number(baseName(a.path) === baseName(path)))
    .filter((other) => barKind(other.path, before.cwd, new Set()) === "test")
    .slice(0, MAX_SUCCESSORS)
    .map((other) => ({ folder: parentOf(other.path), text: after.text(other.path) ?? "" }))
    .map((other) => ({ ...other, shared: new Set(other.text.split("\n").filter((line) => lines.has(line))).size }))
    .sort((a, b) => b.shared - a.shared)
  const rebased = (name: string): string =>
    posix.relative(parentOf(path), posix.join(best?.folder ?? "", name)).replace(/^(?!\.\.\/)/, "./")
  return best?.text.replace(/(?<=["'])\.\.?\/[\w./-]*(?=["'])/g, rebased) ?? ""
}
