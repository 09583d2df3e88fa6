// What one part adds to an old file of tests must bind the parts after it, though the user's own version stays the original.
import { differences, edited } from "../workspace/trees.js"
import type { Inspection } from "./inspection.js"

/**
 * The files of the bar that a part which is met has changed, and that have changed again since, and the original tree
 * with those files as that part left them. The work has to hold against that tree too.
 */
export function earlierPartsTests({
  ctx,
  ledger,
  roles,
  changes,
}: Inspection): { tree: string; paths: string[] } | undefined {
  const { met } = ledger
  if (!met || ctx.since) return undefined
  const { store } = ctx.snapshots
  const unaccepted = new Set(differences(store, changes.original, met).map(({ path }) => path))
  const again = differences(store, met, changes.tree).filter(({ path }) => unaccepted.has(path))
  const bar = new Set(again.length > 0 ? roles.reversals(met).map(({ path }) => path) : [])
  const files = again.filter(({ path }) => bar.has(path)).map(({ path, before }) => [path, before] as const)
  if (files.length === 0) return undefined
  return { tree: edited(store, changes.original, files), paths: files.map(([path]) => path) }
}
