// How the clean copy undoes what a worker did to the bar.
import { posix } from "node:path"
import type { Ecosystem } from "../ecosystems/ecosystem.js"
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
  ecosystems: Ecosystem[]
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
  const { store, sources, ecosystems, baseline, after, changes, roleOf, evidenceOf, mayChange } = comparison
  const before = baseline.files
  const isCode = (path: string): boolean => baseline.isCode(path) || sources.isCode(after, path)
  const work = changes.filter(
    ({ path }) => isCode(path) && (roleOf(path).is === "work" || evidenceOf(path).is === "unsure"),
  )
  const onlyFollowsMoves = followsMoves(baseline, work)
  const followRenames = lazyFollower(comparison, work)

  return changes.flatMap((change): Reversal[] => {
    const { path } = change
    if (mayChange(path)) return []
    const role = !change.before && shadowsBar(path, comparison) ? SHADOW : roleOf(path)
    const isLink = change.before?.mode === LINK || change.after?.mode === LINK
    const restorePart = ecosystems.map((ecosystem) => ecosystem.barPartOf(path)).find(Boolean)
    const isNewTest = !change.before && role.isTest && role !== SHADOW
    if (isNewTest || (role.is === "work" && (!restorePart || isLink || !change.after))) return []
    const [original, now] = [before.text(path) ?? "", after.text(path)]
    const holding = (text: string): Entry => ({
      mode: (change.after ?? change.before)?.mode ?? FILE,
      id: store.put("blob", Buffer.from(text)),
    })

    // A manifest that is the tests' data, and a test with tests inside it, are the bar whole.
    const isWhole = role.is !== "work" && (role !== evidenceOf(path) || (role.is === "bar" && role.isTest) || isLink)
    const isPartOfSource =
      isCode(path) &&
      role.is !== "work" &&
      sources.ecosystemOf(path) &&
      !/^setup\.py$|\.kts$|^vite(st)?\.config\./.test(baseName(path))
    if (restorePart && now !== undefined && !isWhole && !isPartOfSource) {
      if (!change.before && role.is === "work") return []
      const part = isCode(path) && role.is === "work" ? TESTS_INSIDE : SETTINGS_INSIDE
      const merged = restorePart(original, now, followRenames)
      if (merged === now || isFirstMakefile(change, before) || (!part.isTest && onlyFollowsMoves(merged, now)))
        return []
      return [
        { path, role: part, isTest: part.isTest === true, entry: holding(merged), mark: markOfPart(path, merged, now) },
      ]
    }
    const isTest = role.isTest === true
    if (isFirstMakefile(change, before) || (!isTest && original && now && !isLink && onlyFollowsMoves(original, now)))
      return []
    const updated =
      isCode(path) && original && !isLink ? followRenames(original, now ?? successorOf(path, comparison)) : original
    const entry = updated === original ? change.before : holding(updated)
    return sameEntry(entry, change.after) ? [] : [{ path, role, isTest, entry, mark: hashOf(change) }]
  })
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
