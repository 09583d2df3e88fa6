import type { Observed } from "../checks/observed.js"
import type { Answer, Question } from "../core/events.js"
import type { Exit } from "../core/results.js"
import type { GitWork } from "../git/work.js"
import type { LoopSpec } from "../plan/functions.js"
import type { NotifyPlan } from "../plan/plan.js"
import type { LoopEvent } from "../state/events.js"
import type { GuardContext } from "../verify/guard.js"
import type { Handle } from "./handle.js"
import type { OutageRecord } from "./turn.js"

export type Run = Handle<LoopEvent, Exit>

export interface RunOptions {
  /** Ends the run as `cancel`. */
  signal?: AbortSignal
  /** Archives the loop's history and starts another. No file in the work tree is touched. */
  fresh?: boolean
  /** Stops a live owner, and then takes the lock. */
  force?: boolean
  /** Keeps every prompt in the state folder, beside the round's transcript. */
  debug?: boolean
  /** Yields after this many rounds in this run. */
  rounds?: number
  /**
   * Ends the run as `yield` then, even in the middle of a turn: epoch milliseconds, a Date, a duration from now such as
   * "90m", or a time such as "7am". It takes the place of `limits.inAll`.
   */
  until?: number | Date | string
  /** Begins no round after this, but finishes the one under way. It is given as `until` is. */
  deadline?: number | Date | string
  /** Stays for a person's answer, instead of ending as `waiting`. */
  wait?: boolean
  /** Asks a person here and now. `signal` aborts when the answer comes another way. Undefined is no answer. */
  ask?(question: Question, signal: AbortSignal): Answer | undefined | Promise<Answer | undefined>
  /** For the agents and checks, and to find the state folder. The default is this process's. */
  env?: NodeJS.ProcessEnv
}

/** What the shells around the engine may add. */
export interface StartOptions extends RunOptions {
  /**
   * Only verifies the tree as it is. `afterWork`: as a step of a run with workers, so its checks are confined.
   * `allow`: the IDs of the findings that a person allows for this run.
   */
  checkOnly?: { since?: Since; afterWork?: boolean; allow?: string[] }
  /** Reads the loop again, after its user has edited its file during the run. */
  reload?(): Promise<LoopSpec>
  /** How the user picks this loop on the command line, for the next step in notifications. */
  target?: string
  /** The flags that the next `loop run` needs in order to go on in the same way, each as it is typed. */
  flags?: string[]
  /** A person's agent asked for this run. Its checks are confined even with no worker, and a change to its bar ends it. */
  delegated?: boolean
  part?: PartOptions
}

/** An earlier tree to take as the baseline. */
export interface Since {
  /** In the work tree's store. */
  tree: string
  /** What to call it: a commit's hash, or words. */
  label: string
  /** A folder that holds a copy of it, from which prompt files, rubrics and scorecards are read. */
  copy: string
  /** The folder that holds a record of the ignored files as of then, if one was made. */
  ignoredIn?: string
}

/** How a loop runs as a part of something larger: a pipeline, a flow or a fleet's job. */
export interface PartOptions {
  /** The id of the pipeline or flow, which delivers and notifies for all its parts, and this part's path in it. */
  parent?: string
  path?: string
  /** The caller holds the work tree's lock. */
  holdsTree?: boolean
  /** The git settings of the whole, unless this part works in a worktree of its own. */
  git?: GitWork
  budget?: SharedBudget
  /** Which agents are out, as all the parts have found. */
  outages?: OutageRecord
  /** Absolute paths that are sealed for this loop beside its own. */
  sealed?: string[]
  /** Those of them that are lists which may grow, and which changes to one are not put back. */
  backlogs?: GuardContext["backlogs"]
  /** Whom the whole notifies. Those addresses are withheld from this loop too. */
  notify?: NotifyPlan[]
  /** The state folders of the parts whose checks this loop runs together. */
  joined?: string[]
  /** The user's files as this run of the whole found them, and how commands ran on those. The parts fill it in. */
  wholeStart?: { tree?: string; runs: Map<string, Observed> }
  /** Given to the worker and the judges beside the goal. */
  context?: string
  /** Every file of the tree will be pushed, whatever the loop's git settings and whatever git ignores. */
  publishesTree?: boolean
  /** The command that made this clone ready, where that is not the loop's own `set up with`. */
  cloneSetUp?: string
}

export interface SharedBudget {
  /** Null for no limit. */
  left(): number | null
  /** Null for spend that could not be priced. */
  spend(usd: number | null): void
  /** Calls back whenever anybody spends, until the returned function is called. */
  onSpend(listener: () => void): () => void
}
