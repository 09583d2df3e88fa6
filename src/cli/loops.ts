import { LoopError } from "../api/basics.js"
import type { Located } from "../api/find.js"
import type { LoopSummary } from "../api/types.js"
import { typed } from "../api/words.js"
import { loopsOf } from "../state/parts.js"
import { readSummary } from "../state/status.js"

/** The ordinary loops that have run under this one: itself, or the leaves of a pipeline or flow with their paths. */
export function leavesOf(summary: LoopSummary): { loop: LoopSummary; path?: string }[] {
  return summary.parts ? loopsOf(summary.parts) : [{ loop: summary }]
}

/** For a command that has nothing to act on before the first run. */
export function summaryOfRun(located: Located): LoopSummary {
  const summary = readSummary(located.dir, located)
  if (summary.updatedAt > 0) return summary
  throw new LoopError(
    "never-ran",
    `The loop "${located.name}" has not run yet.`,
    `Start it with ${typed("run", located)}.`,
  )
}

/** An agent's turn has LOOP_ROLE set. This stops one that tries in good faith; the sandbox stops the rest. */
export function refuseAgent(command: string): void {
  if (!process.env.LOOP_ROLE) return
  const problem = `\`loop ${command}\` is for a person, and LOOP_ROLE is set, so this is an agent's turn.`
  throw new LoopError("not-a-person", problem, "Say what you need in your report; a person must answer.")
}

/** What to call it in a heading. A config's loop has no name worth showing. */
export function headline(name: string, goal?: string): string {
  return name === "default" && goal ? goal : [name, goal].filter(Boolean).join(": ")
}
