// What is known of a loop, pipeline or flow from its state folder. `loop status --json` prints these shapes.
import type { Outline } from "../core/composition/events.js"
import type { Ending } from "../core/endings.js"
import type { CheckResult, Question } from "../core/events.js"
import type { Outage } from "../core/outages.js"
import type { Exit, InterruptCause, Verdict } from "../core/results.js"
import type { Reading } from "../core/state.js"
import type { LimitsPlan, Plan } from "../plan/plan.js"

/**
 * Where a loop, pipeline or flow stands: how its latest run ended, unless it is `running`, has never run (`new`),
 * or was killed (`interrupted`). One that was met is `not-yet` while a follow-up waits.
 */
export type LoopState = Exclude<Ending, "busy"> | "running" | "interrupted" | "new"

/** Those that last, or undefined for none. */
export function outagesNow(outages: Outage[] = []): Outage[] | undefined {
  const lasting = outages.filter(({ until }) => until > Date.now())
  return lasting.length > 0 ? lasting : undefined
}

/** A loop now. Reading it takes the same time however long the history is. */
export interface LoopSummary {
  id: string
  root: string
  name: string
  parent?: string
  stateDir: string
  state: LoopState
  running: boolean
  pid?: number
  title?: string
  goal: string
  /** The file that it was read from, relative to `root`. */
  file?: string
  /** Finished rounds. */
  round: number
  usd: number
  /** Some spend could not be priced, so `usd` is a lower bound. */
  usdUnknown: boolean
  /** Some of `usd` is an estimate, for a model with no known price. */
  usdEstimated?: boolean
  limits?: LimitsPlan
  /** What counts against `limits`: rounds and dollars since the latest opening. */
  used: { rounds: number; usd: number }
  lastExit: Exit | null
  /** The latest run began and left no exit: it is running, or it was killed. */
  unfinished: boolean
  /** The latest verdict, with what it was about and one line for each thing that stood in its way. */
  verdict?: Verdict & { round: number; tree: string; bar: string; missing: string[] }
  checks: CheckResult[]
  /** Each number that the loop tries to move. */
  numbers: { first: Reading; best: Reading; last: Reading }[]
  /** `answered`: the answer waits in the inbox for the next run. */
  question?: Question & { answered: boolean; part?: string }
  /** What people asked for once it was met. One `waits` until a worker has had a turn at it. */
  followUps?: { text: string; waits: boolean; part?: string }[]
  /** In a loop that lists several workers: who took the latest turn. */
  worker?: string
  /** The agents that are out now, each with why and until when. */
  outages?: Outage[]
  /** Epoch milliseconds; 0 for a loop that never ran. */
  updatedAt: number
  /** Absent for a loop that never ran. */
  kind?: Plan["kind"]
  /** The work tree of the latest run, absolute. */
  workspace?: string
  runsAs?: string
  /** In a pipeline or flow. Its `round` and `usd` are the totals, and its `question` is the first of any part's. */
  parts?: PartSummary[]
  git?: Delivery
}

/** Where a loop's git settings have put its work. */
export interface Delivery {
  branch?: string
  /** The branch that it was made from. */
  base?: string
  /** Absolute. */
  worktree?: string
  /** The latest commit made, and the latest pushed. */
  commit?: string
  pushed?: string
  /** The pull request's address. */
  pullRequest?: string
}

export type PartState = "pending" | "skipped" | "running" | "met" | "impossible" | InterruptCause

export interface PartSummary extends Pick<Outline, "kind" | "name" | "path"> {
  /** A loop's own. A part that holds others has those of the whole. */
  id: string
  stateDir: string
  /** How its latest run ended. `pending`: it has not run, or has more to do and no ending to show. */
  state: PartState
  /** With those of its parts. */
  round: number
  usd: number
  /** Empty for a loop, and for a list that has not been read yet. */
  parts: PartSummary[]
  /** Present once a loop has run. */
  loop?: LoopSummary
  /** Its verdict, and so its votes, were given on a tree other than the one the whole was verified on. */
  earlierTree?: boolean
  /** The latest commit that was made for it. */
  commit?: string
  /** The run went on without it. Its `state` is the ending that it was parked with. */
  parked?: ParkedPart
  /** If it is `skipped`: the path of the parked part that it depends on, directly or through others. */
  skippedFor?: string
}

export interface ParkedPart {
  exit: Exit
  /** Its saved work is the change from the snapshot `base` to `tree`. They are the same if it changed nothing. */
  base: string
  tree: string
  /** The next run takes it up again, as after `loop retry`. */
  retry: boolean
}
