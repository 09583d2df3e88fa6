import type { VoteTest } from "../plan/callbacks.js"
import type {
  Answer,
  AttemptKind,
  CheckResult,
  EarlyHook,
  Question,
  Ruling,
  SeatResult,
  StampedFile,
  Started,
  TestFile,
  Work,
  WorkerRequest,
} from "./events.js"
import type { Outage } from "./outages.js"
import type { Exit, Finding, Proof, Verdict } from "./results.js"

/** All that the journal says, folded. It stays small however long the history is. */
export interface State {
  /** The start of the latest run. */
  run?: Started
  /** Finished rounds. */
  round: number
  /** The latest round that was begun. */
  latest: number
  usd: number
  /** Some spend could not be priced, so `usd` is a lower bound. */
  usdUnknown: boolean
  /** Some of `usd` is an estimate, for a model with no known price. */
  usdEstimated?: boolean
  /** What judges have spent in all, and on how many votes. */
  judging?: { usd: number; votes: number }
  /** Where `rounds` and `usd` count from. `at` is when work began on those dollars, in epoch milliseconds. */
  since: { round: number; usd: number; at?: number }
  /** The tree and the bar as they were last seen. */
  tree: string
  bar: string
  /** Nothing has run since then that could have changed them. */
  current: boolean
  /** Somebody else changed them since the last verdict. */
  edited: boolean
  /** The last verdict was reached in this run, and its tree and bar still stand. */
  verified: boolean
  /** This run has already verified without a worker. */
  verifiedAgain: boolean
  /** `exited`: a run ended settled. `rechecking`: a later run is finding out whether that still holds. */
  settled?: "exited" | "rechecking"
  opening?: Opening
  attempt?: Attempt
  last?: Judged
  /** While `last` is a round that was rolled back: what was found of the tree that is kept. */
  best?: TreeEvidence
  /** The latest verdicts in short, for the judges. */
  earlier: { round: number; tree: string; reason: string }[]
  /** The latest rounds since the loop last opened, for the worker. */
  rounds?: RoundRow[]
  /** Votes that a run already paid for, good for the same tree and bar until it ends settled. */
  carried?: Pick<Attempt, "tree" | "bar" | "votes">
  /** By check: the new tests on which the loop was met, since it last opened. */
  proved?: Record<string, Proof[]>
  objections?: Objection[]
  firstTests?: FirstTests
  progress: Progress
  /** The checks that were red on each of the latest trees, since the loop last opened. */
  red: { tree: string; ids: string[] }[]
  /** Files of the tree that the checks write anew on every run, and that are put back after it. */
  stamped: StampedFile[]
  /** A tree that is to be put back. That undoes the rounds after `since`, or else the last. */
  rollback?: { tree: string; why: string; since?: number }
  /** The latest step up the `when stalled` lines, the round that it followed, and the round whose tree it went back to. */
  climbed?: { step: number; round: number; back?: { round: number; reason?: string } }
  outages?: Outage[]
  /** The agent that took the latest worker's turn. */
  worker?: string
  /** What the worker is to be asked or told about before it goes on. */
  pause?: Question
  question?: Question
  answers: Record<string, Answer>
  rulings: (Ruling & { bar: string; round: number })[]
  /** From people, and from the engine, for the next turn. */
  notes: string[]
  notices: string[]
  /** What people asked for once the loop was met. Each is a part of the goal from then on. */
  followUps?: string[]
  /** No worker has answered the latest of them, which was asked of `followedTree`. */
  followUpWaits?: boolean
  followedTree?: string
  /** The worker's own question, which a person has approved for the next turn. */
  granted?: string
  /** The last handoff note. */
  note?: string
  /** Rounds in a row in which the worker said that it could not go on. */
  requestsInARow: number
  /** What the worker stopped to ask in its latest round, unless the loop has been met since. */
  request?: WorkerRequest
  /** The latest inbox messages taken, so that none counts twice. */
  messages: string[]
  /** Conversation ids of the reviewers, by name. */
  conversations: Record<string, string>
  lastExit: Exit | null
  /** A run has started and not yet recorded its exit. */
  unfinished: boolean
}

/** A judge's objection that came with a test. */
export interface Objection {
  number: number
  judge: string
  reason: string
  test: VoteTest
  /** The bar that it was raised under, and when. */
  bar: string
  round: number
  /** `new` has not been run, `red` is a check, `closed` has passed or could not be run, and `wrong` was ruled so. */
  status: "new" | "red" | "closed" | "wrong"
  /** The round in which it was ruled wrong. */
  ruledIn?: number
}

/** From `tests written first by`. */
export interface FirstTests {
  files: TestFile[]
  /** `red`: they failed before any work, and are bar. `delivered`: they are in the work tree for good. */
  status: "written" | "refused" | "red" | "delivered"
  /** Why the latest try was refused, and how many were in this run. */
  complaint?: string
  refusals: number
  /** It has been ruled that a check is wrong. */
  disputed?: boolean
}

export interface RoundRow {
  round: number
  /** The start of the worker's note. */
  tried: string
  scored: string
  /** Where several agents may work. */
  by?: string
  rolledBack?: true
}

export interface Opening {
  /** Rounds finished before it. */
  round: number
  tree: string
  results: CheckResult[]
  votes: Attempt["votes"]
  /** Everything passed before any work, which proves nothing about the goal. */
  alreadyGreen: boolean
  /** The loop was parked, and `tree` is the later one that it went on from. */
  takenUp?: boolean
  /** The plan that a person approved. */
  plan?: string
  /** Finishing passes made. */
  passes: number
}

export interface Attempt {
  kind: AttemptKind
  round: number
  /** Epoch milliseconds. */
  at: number
  /** The tree that it began with. */
  before: string
  /** What `results`, `findings` and `votes` are about. */
  tree: string
  bar: string
  hooks: Partial<Record<EarlyHook, CheckResult[]>>
  plan?: string
  /** Turns started. More than one means that a crash or a cancel cut one short. */
  turns: number
  work?: Work
  results?: CheckResult[]
  findings?: Finding[]
  /** From the inspection that gave `findings`: why the clean copy could not tell, and what it left out. */
  untold?: string
  copy?: string
  /** By ballot, then by seat; null for a seat not yet heard. */
  votes: Record<string, (SeatResult | null)[]>
  /** Times the tree changed under verification in this run. */
  moves: number
}

export interface Judged extends Attempt {
  verdict: Verdict
  /** One line for each thing that stood in the way. */
  missing: string[]
  ignoredChanges: string[]
}

/** What was found of one tree. A baseline has no `missing`. */
export type TreeEvidence = Pick<Attempt, "tree" | "results" | "votes"> & { missing?: string[] }

/** A number that a loop is trying to move. */
export interface Reading {
  label: string
  kind: "metric" | "score" | "row" | "progress" | "diagnostics"
  value: number
  better: "higher" | "lower"
  /** A change no greater than this is none. */
  noise: number
  max?: number
  /** For diagnostics: the check that gave them, and `masked` as in their counts. Less hidden beats any number. */
  check?: string
  masked?: number
}

export interface Progress {
  /** Flat rounds in a row. */
  flat: number
  /** Fingerprints of the trees seen, each with its check results. */
  seen: string[]
  numbers: Record<string, { first: Reading; best: Reading; last: Reading }>
  /** Checks that have passed at some time. */
  passed: string[]
  /** By check: the most tests that passed, those that have only ever failed, and those since mended. */
  tests: Record<string, { most: number; failing: string[]; mended: string[] }>
  /** Under `keep the best`: the tree to go back to, and what a round must not lose. */
  kept?: ScoredTree
  /** Where a stalled loop goes on from: the tree that scored best, with its round and what was found and said of it. */
  best?: ScoredTree & TreeEvidence & { round: number; reason?: string }
}

export interface ScoredTree {
  tree: string
  passed: string[]
  readings: Reading[]
}

/** A state in which a run has started. */
export type Running = State & { run: Started }

export function initialState(): State {
  return {
    round: 0,
    latest: 0,
    usd: 0,
    usdUnknown: false,
    since: { round: 0, usd: 0 },
    tree: "",
    bar: "",
    current: false,
    edited: false,
    verified: false,
    verifiedAgain: false,
    earlier: [],
    progress: noProgress(),
    red: [],
    stamped: [],
    answers: {},
    rulings: [],
    notes: [],
    notices: [],
    requestsInARow: 0,
    messages: [],
    conversations: {},
    lastExit: null,
    unfinished: false,
  }
}

export function noProgress(): Progress {
  return { flat: 0, seen: [], numbers: {}, passed: [], tests: {} }
}

/** About the latest tree that was checked and not rolled back. */
export function latestEvidence({ attempt, best, last, opening }: State): TreeEvidence | undefined {
  return attempt?.results ? attempt : (best ?? last ?? opening)
}

export function settles(verdict: Verdict | undefined): boolean {
  return verdict !== undefined && (verdict.ok || verdict.impossible)
}
