// What a loop's runs destroyed or set aside, and the command that brings each back.
import type { History } from "../state/history.js"
import { redactorOfRuns } from "../state/secrets.js"
import type { LoopSummary } from "../state/summary.js"
import { historyOf, type Loss, readSaveNotes } from "../workspace/saved/notes.js"

export interface LoopSaves {
  /** Brings back all that was there before the first run. Absent where nothing was saved. */
  start?: string
  /** One entry for each save that holds something which a run destroyed. */
  destroyed: { lost: Loss[]; restored: boolean; command: string }[]
  /** The work that rollbacks took out of the tree. */
  rolledBack: { round: number; command: string }[]
}

export function savesOf(summary: LoopSummary, { displaced }: History, env: NodeJS.ProcessEnv): LoopSaves {
  const restore = (which: string): string => `loop restore ${which.slice(0, 12)} --loop ${summary.id}`
  const notes = readSaveNotes(historyOf(summary))
  const destroyed = notes.flatMap(({ id, lost, restored = false }) =>
    lost.length > 0 ? { lost: redactorOfRuns([summary.stateDir], env).json(lost), restored, command: restore(id) } : [],
  )
  return {
    start: notes.length > 0 ? restore("0") : undefined,
    destroyed,
    rolledBack: displaced.map(({ round, tree }) => ({ round, command: restore(tree) })),
  }
}
