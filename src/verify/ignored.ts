// Ignored files are in no snapshot, so what a worker did to them is told by their change times.
import { readFileSync } from "node:fs"
import type { Undoing } from "../bar/changes.js"
import type { Ledger } from "../bar/ledger.js"
import { hashOf } from "../plan/hash.js"
import { statsOf } from "../workspace/hashes.js"
import { generatedKind, isConfiguration } from "../workspace/kinds.js"
import { childOf, onDisk } from "../workspace/names.js"
import { entriesOf } from "../workspace/scan.js"
import type { Snapshots } from "../workspace/snapshots.js"

const MAX_LISTED = 50
const MAX_VISITED = 100_000
const PACKAGE = /^.*?(node_modules|site-packages)\/(@[^/]+\/)?[^/]+/

/** For the receipt. A package is named in place of its files, and tools' caches are passed over. */
export async function ignoredChanges(snapshots: Snapshots, ledger: Ledger): Promise<string[]> {
  const { top } = snapshots
  const changed = new Set<string>()
  let visited = 0
  const visit = (path: string, folder: boolean): void => {
    if (visited++ > MAX_VISITED || changed.size > MAX_LISTED) return
    if (!folder) {
      if (ledger.during(statsOf(onDisk(top, path))?.ctimeMs ?? 0)) changed.add(PACKAGE.exec(path)?.[0] ?? path)
    } else if (generatedKind(top, path) !== "cache" && !/(^|\/)(\.git|node_modules\/\.(cache|vite[^/]*))$/.test(path)) {
      for (const [name, entry] of entriesOf(onDisk(top, path))) visit(childOf(path, name), entry.isDirectory())
    }
  }
  const { ignored } = await snapshots.outsiders()
  for (const { path, folder } of ignored.toSorted((a, b) => Number(a.folder) - Number(b.folder))) visit(path, folder)
  const cut = visited > MAX_VISITED || changed.size > MAX_LISTED
  return [...[...changed].slice(0, MAX_LISTED), ...(cut ? ["(the list is cut: there may be more)"] : [])]
}

/** Ignored runner configuration that was written while a worker had the tree. */
export async function ignoredConfiguration(snapshots: Snapshots, ledger: Ledger): Promise<Undoing[]> {
  const { top } = snapshots
  const { ignored } = await snapshots.outsiders()
  // A dot-folder such as .cargo may be ignored whole.
  const paths = ignored.flatMap(({ path, folder }) =>
    !folder
      ? [path]
      : /(^|\/)\.cargo$/.test(path)
        ? entriesOf(onDisk(top, path)).map(([name]) => childOf(path, name))
        : [],
  )
  return paths.filter(isConfiguration).flatMap((path): Undoing[] => {
    const stats = statsOf(onDisk(top, path))
    if (!stats || !ledger.during(stats.ctimeMs)) return []
    return [
      {
        path,
        kind: "configuration",
        mark: hashOf([path, stats.isFile() && readFileSync(onDisk(top, path), "latin1")]),
      },
    ]
  })
}
