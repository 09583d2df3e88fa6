import type { Exit } from "../core/results.js"
import type { GitWork } from "../git/work.js"
import type { Redactor } from "../process/redact.js"
import type { LoopEvent } from "../state/events.js"
import type { Feed } from "./handle.js"
import type { StartOptions } from "./options.js"
import type { PlacementChange } from "./placement.js"
import type { PreparedPlan } from "./preflight.js"
import type { Reporter } from "./reporter.js"

/** One run of any plan, from holding its locks to its exit. */
export interface Session {
  /** Replaced when its user edits the file during the run. */
  spec: PreparedPlan
  options: StartOptions
  env: NodeJS.ProcessEnv
  /** The state folder of the loop, pipeline or flow. */
  dir: string
  signal: AbortSignal
  /** When the run ends, whatever it is doing. Epoch milliseconds, or Infinity. */
  readonly until: number
  /** No round begins after this, and no agent is waited for past it. It is never later than `until`. */
  readonly deadline: number
  redactor: Redactor
  /** Into the git worktree, if there is one. */
  moves: PlacementChange[]
  /** The git settings that govern the work tree. A part has those of the whole. */
  git?: GitWork
  /** Hands an event to whoever started the run. */
  push: Feed<LoopEvent>["push"]
}

/** What brings a plan to its verdict and keeps its journal: there is one for a loop, and one for a pipeline or flow. */
export interface Driver extends Pick<Reporter, "emit" | "warn"> {
  /**
   * Performs what the core decides, until that is an exit. Returns nothing once `outdated` says that the plan is no
   * longer the user's. It may be called again: under a new plan, or after a git hook has changed verified files.
   */
  drive(outdated: () => boolean): Promise<Exit | undefined>
  /** Whether `drive` ended as a parked part did, with all other parts met or skipped and the final check passed on them. */
  onlyParkedLeft?(): boolean
  record(exit: Exit): void
  /** Finished rounds and dollars, over the whole history. */
  totals(): { rounds: number; usd: number }
  close(): void
}
