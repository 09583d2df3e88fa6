// Work in a place that git ignores is in no snapshot, so its rounds would look idle with no word of why.

import { listed } from "../plan/wording.js"
import { generatedKind, isBuiltFile, isDisposable } from "../workspace/kinds.js"
import { isWithin, onDisk } from "../workspace/names.js"
import { statsOf } from "../workspace/stamps.js"
import type { RunContext } from "./context.js"

export const CANNOT_SEE = "untilmet cannot see"

/** Files take their times from a coarser clock. This only words a notice, and decides nothing. */
const TICK_MS = 20

/** For a turn that began at `since` and left the tree as it was. */
export async function ignoredWorkNotice({ snapshots, guard }: RunContext, since: number): Promise<string | undefined> {
  const { top } = snapshots
  const { ignored } = await snapshots.outsiders()
  const places = ignored.filter(({ path, folder }) => !(folder && generatedKind(top, path)))
  if (places.length === 0) return undefined
  const written = (await guard.ignoredChanges())
    .filter((path) => !isBuiltFile(path) && !isDisposable(path))
    .filter((path) => (statsOf(onDisk(top, path))?.ctimeMs ?? 0) > since - TICK_MS)
  const names = places.flatMap(({ path, folder }) =>
    written.some((file) => isWithin(path, file)) ? `${path}${folder ? "/" : ""}` : [],
  )
  if (names.length === 0) return undefined
  return `${CANNOT_SEE} ${listed(names)}, which git ignores, and the worker changed nothing else. If the work belongs there, take it out of the ignore rules or make that folder the loop's workspace, then run with --fresh.`
}
