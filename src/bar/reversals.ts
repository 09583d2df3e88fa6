// How the clean copy undoes what a worker did to the bar.
import { posix } from "node:path"
import { hashOf } from "../plan/hash.js"
import { baseName, childOf, parentOf } from "../workspace/names.js"
import { type Entry, FILE, LINK, type Store } from "../workspace/store.js"
import { type Difference, sameEntry } from "../workspace/trees.js"
import type { Graph } from "./graph.js"
import { followsMoves } from "./moved-work.js"
import { type FollowRenames, renameFollower } from "./renames.js"
import type { Reversal, Role } from "./role.js"
import type { Sources } from "./sources.js"
import type { StoredFiles } from "./tree-files.js"

export interface Comparison {
  store: Store
  sources: Sources
  baseline: Graph
  after: StoredFiles
  changes: Difference[]
  roleOf(path: string): Role
  /** The role that evidence gives, whatever the loop's own lines say. */
  evidenceOf(path: string): Role
  /** Whether the loop allows any change to the file, its bar's part included. */
  mayChange(path: string): boolean
}

const MAX_SUCCESSORS = 10
const MAKEFILES = ["GNUmakefile", "makefile", "Makefile"]
const TESTS_INSIDE: Role = { is: "bar", reason: "it has tests inside it", isTest: true }
const SETTINGS_INSIDE: Role = { is: "bar", reason: "a part of it says how the checks run" }
const SHADOW: Role = { is: "bar", reason: "it would be imported in place of a file of the bar", isTest: true }

export function reversalsOf(comparison: Comparison): Reversal[] {
  const { store, sources, baseline, after, changes, roleOf, evidenceOf, mayChange } = comparison
  const before = baseline.files
  const isCode = (path: string): boolean => baseline.isCode(path) || sources.isCode(after, path)
  const work = changes.filter(({ path }) => isCode(path) && roleOf(path).is === "work")
  const onlyFollowsMoves = followsMoves(baseline, work)
  const followRenames = lazyFollower(comparison, work)
  const holding = (change: Difference, text: string): Entry => ({
    mode: (change.after ?? change.before)?.mode ?? FILE,
    id: store.put("blob", Buffer.from(text)),
  })

  const inPart = (change: Difference, role: Role): Reversal[] => {
    const { path } = change
    const restore = sources.ecosystems
      .map((ecosystem) => ecosystem.barPartOf(path, { baseline: before, now: after }))
      .find(Boolean)
    if (!restore) return []
    const [now, isTest] = [after.text(path) ?? "", role.isTest === true]
    const merged = restore(before.text(path) ?? "", now, followRenames)
    if (merged === now || (!isTest && onlyFollowsMoves(merged, now))) return []
    // An empty manifest is not the same as none.
    const entry = merged || change.before ? holding(change, merged) : undefined
    return [{ path, role, isTest, entry, mark: markOfPart(path, merged, now) }]
  }

  const whole = (change: Difference, role: Role): Reversal[] => {
    const { path } = change
    const [original, now, isTest] = [hasLink(change) ? "" : before.text(path), after.text(path), role.isTest === true]
    if (!isTest && original && now && onlyFollowsMoves(original, now)) return []
    const updated = original && isCode(path) ? followRenames(original, now ?? successorOf(path, comparison)) : original
    const entry = updated && updated !== original ? holding(change, updated) : change.before
    return sameEntry(entry, change.after) ? [] : [{ path, role, isTest, entry, mark: hashOf(change) }]
  }

  return changes.flatMap((change) => {
    const { path } = change
    const role = roleOf(path)
    if (mayChange(path) || isFirstMakefile(change, before)) return []
    if (!change.before && shadowsBar(path, comparison)) return whole(change, SHADOW)
    if (!change.before && (role.is === "work" ? !isCode(path) : role.isTest)) return []
    const hasParts = change.after && !hasLink(change)
    if (role.is === "work" && !evidenceOf(path).inPart)
      return hasParts ? inPart(change, isCode(path) ? TESTS_INSIDE : SETTINGS_INSIDE) : []
    return hasParts && (role.is === "work" || role.inPart) ? inPart(change, SETTINGS_INSIDE) : whole(change, role)
  })
}

function hasLink({ before, after }: Difference): boolean {
  return before?.mode === LINK || after?.mode === LINK
}

/** The work is parsed only if a test has changed. */
function lazyFollower({ sources, baseline, after }: Comparison, work: Difference[]): FollowRenames {
  let follow: FollowRenames | undefined
  return (original, now) => {
    follow ??= renameFollower(
      work.map((change) => ({
        path: change.path,
        before: change.before && baseline.factsOf(change.path).declares,
        after: change.after && sources.factsOf(after, change.path).declares,
      })),
    )
    return follow(original, now)
  }
}

/** A new `helpers.js` is found before an old `helpers.ts` or `helpers/index.js`, and a package before a module. */
function shadowsBar(path: string, { baseline, after, sources, roleOf }: Comparison): boolean {
  if (!sources.ecosystemOf(path)) return false
  const moduleOf = (file: string): string => file.replace(/(\/(index|__init__))?\.\w+$/, "")
  const module = moduleOf(path)
  const endings = [
    ".js",
    ".ts",
    ".mjs",
    ".cjs",
    ".jsx",
    ".tsx",
    ".json",
    ".py",
    "/index.js",
    "/index.ts",
    "/__init__.py",
  ]
  return endings.some((ending) => {
    const old = module + ending
    const isAlike = ending === ".json" || sources.ecosystemOf(old) === sources.ecosystemOf(path)
    return isAlike && baseline.files.has(old) && after.entry(old) !== undefined && roleOf(old).is === "bar"
  })
}

/** The rest of the file is work, and may go on changing under a ruling on this part. */
function markOfPart(path: string, merged: string, now: string): string {
  const linesOf = (text: string): Set<string> => new Set(text.split("\n").map((line) => line.trim()))
  const [kept, written] = [linesOf(merged), linesOf(now)]
  return hashOf([path, [...written].filter((line) => !kept.has(line)), [...kept].filter((line) => !written.has(line))])
}

/** Where there was none, it overrides nothing. */
function isFirstMakefile({ path }: Difference, before: StoredFiles): boolean {
  return MAKEFILES.includes(baseName(path)) && !MAKEFILES.some((name) => before.has(childOf(parentOf(path), name)))
}

/** The new test file that has most of a deleted one's lines, as it would read in the deleted one's folder. */
function successorOf(path: string, { changes, baseline, after, evidenceOf }: Comparison): string {
  const lines = new Set(baseline.files.text(path)?.split("\n"))
  const [best] = changes
    .filter(
      (other) => !other.before && posix.extname(other.path) === posix.extname(path) && evidenceOf(other.path).isTest,
    )
    .sort((a, b) => Number(baseName(b.path) === baseName(path)) - Number(baseName(a.path) === baseName(path)))
    .slice(0, MAX_SUCCESSORS)
    .map((other) => ({ folder: parentOf(other.path), text: after.text(other.path) ?? "" }))
    .map((other) => ({ ...other, shared: new Set(other.text.split("\n").filter((line) => lines.has(line))).size }))
    .sort((a, b) => b.shared - a.shared)
  const rebased = (name: string): string =>
    posix.relative(parentOf(path), posix.join(best?.folder ?? "", name)).replace(/^(?!\.\.\/)/, "./")
  return best?.text.replace(/(?<=["'])\.\.?\/[\w./-]*(?=["'])/g, rebased) ?? ""
}
