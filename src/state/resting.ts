// The summaries of parts that are at rest. A backlog's summary is made of thousands, and few of them ever change.
import { changedAt, stampOf } from "./stamp.js"
import type { LoopSummary } from "./summary.js"

const MOST = 10_000
/** Two changes within one tick of the file system's clock can leave the same stamp. */
const SETTLED_MS = 2000

let kept: Map<string, { stamp: string; summary: LoopSummary }> | undefined

/** For a process that reads the same loops all day. It costs some kB for each part, so it is off until asked for. */
export function rememberRestingParts(): void {
  kept ??= new Map()
}

/** The same object as before while the folder has not changed, so whatever is derived from it may be kept with it. */
export function remembered(dir: string, read: () => LoopSummary): LoopSummary {
  if (!kept) return read()
  const [known, stamp] = [kept.get(dir), stampOf(dir)]
  if (known?.stamp === stamp) return known.summary
  kept.delete(dir)
  const summary = read()
  // A kill changes no file, and the answer to a question may lie in the folder of the whole.
  const rests = summary.parent && !summary.running && !summary.question && Date.now() - changedAt(stamp) > SETTLED_MS
  if (rests) kept.set(dir, { stamp, summary })
  if (kept.size > MOST) kept.delete(kept.keys().next().value as string)
  return summary
}
