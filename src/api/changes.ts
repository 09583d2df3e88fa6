// What each attempt changed.

import { type AttemptDiff, stepReader, type TreeStep } from "../receipt/changes.js"
import { redactorOfRuns } from "../state/secrets.js"
import type { Change } from "../workspace/snapshots.js"

export const PAGE_DIFF_CHARS = 300_000

export interface ChangeReader {
  /** Undefined where the snapshots are gone. */
  files(attempt: TreeStep): Change[] | undefined
  diff(attempt: TreeStep): Promise<AttemptDiff>
}

/** For the loop whose state is in `dir`. */
export function changeReader(dir: string, env = process.env): ChangeReader {
  const steps = stepReader(dir)
  return {
    files: (attempt) => steps.files([attempt]),
    async diff(attempt) {
      const diff = await steps.diff([attempt], PAGE_DIFF_CHARS)
      return { ...diff, patch: redactorOfRuns([dir], env).text(diff.patch) }
    },
  }
}
