import { digestsOf, keepDefinition } from "../state/definition.js"
import { isCheckRecord } from "./check/name.js"
import { droppedItemsWatch } from "./list-watch.js"
import type { Session } from "./session.js"

/** Records the files that say what the loop is. A run writes and ticks lists, so call the result when it has ended. */
export function noteDefinition({ spec, options }: Pick<Session, "spec" | "options">, dir: string): () => void {
  let atEnd = (): void => {}
  if (options.part || isCheckRecord(spec.name)) return atEnd
  tolerantly(() => {
    const sealed = digestsOf(spec.sealed)
    const keep = (): void => keepDefinition({ dir, root: spec.root }, { ...sealed, ...digestsOf(spec.lists) })
    keep()
    const hasDropped = droppedItemsWatch(spec.lists, dir)
    if (spec.lists.length > 0) atEnd = () => tolerantly(() => hasDropped() || keep())
  })
  return atEnd
}

function tolerantly(write: () => unknown): void {
  try {
    write()
  } catch {
    // The earlier record stays. If it no longer fits, it takes a person to start the next run.
  }
}
