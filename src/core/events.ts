// What the journal holds. These shapes are a stored format: later releases must go on reading them.
import type { HookPoint, LoopPlan } from "../plan/plan.js"
import type { Outage, OutageEvent } from "./outages.js"
import type {
  CheckStatus,
  DiagnosticCounts,
  Exit,
  Finding,
  Measurement,
  Proof,
  TestCounts,
  Verdict,
  Vote,
} from "./results.js"

export type JournalEvent =
  | Started
  | { type: "looked"; tree: string; bar: string; notices?: string[] }
  | { type: "began"; kind: AttemptKind; tree: string; at: number }
  | { type: "hooked"; point: EarlyHook; results: CheckResult[]; notices?: string[] }
  | { type: "planned"; plan: string }
  /** An agent begins the worker's turn, or takes it over. `inProcess`: no sandbox holds it. */
  | { type: "working"; agent?: string; inProcess?: boolean }
  /** One of several that are listed could not finish that turn. */
  | { type: "turn-failed"; cause: Outage["cause"]; changedFiles: boolean }
  | OutageEvent
  /** The loop has stalled, and goes on with the agent of its `step`th `when stalled` line. */
  | { type: "climbed"; step: number; notices: string[] }
  | { type: "worked"; tree: string; work: Work; notices?: string[] }
  | { type: "spent"; usd: number | null; estimated?: boolean }
  | { type: "checked"; tree: string; results: CheckResult[]; stamped?: StampedFile[]; notices?: string[] }
  | {
      type: "inspected"
      findings: Finding[]
      /** In place of the results of the checks that passed in the live tree, but not in the clean copy, or that have been proved. */
      results?: CheckResult[]
      /** Why the clean copy could not tell, and what would mend that. */
      untold?: string
      /** What the clean copy left out, or why there was none. */
      copy?: string
      /** The hash of the files' roles, and what the user was told where names alone decided them. */
      roles?: { hash: string; warning?: string }
    }
  | { type: "voted"; ballot: string; seat: number; cast: SeatResult; reviewer?: { name: string; conversation: string } }
  /** With no result, the objection's test is no check. */
  | { type: "objection-tried"; number: number; result?: CheckResult }
  /** `complaint` says why the tests are refused. */
  | { type: "tests-written"; files: TestFile[]; complaint?: string; agent?: string }
  | { type: "tests-tried"; complaint?: string }
  | { type: "tests-delivered" }
  | { type: "ruled"; ruling: Ruling }
  | { type: "asked"; question: Question }
  | { type: "answered"; message: string; question: string; answer: Answer }
  /** A `hint` is from a person's agent, and answers no question. */
  | { type: "noted"; message: string; text: string; followUp?: boolean; hint?: boolean }
  | { type: "opened" }
  | TakenUp
  | {
      type: "verdict"
      round: number
      verdict: Verdict
      missing: string[]
      ignoredChanges?: string[]
      subject?: Subject
    }
  | { type: "pass-ended"; kept: boolean }
  | { type: "rolled-back"; tree: string; saved: string; notices: string[] }
  | { type: "exit"; exit: Exit }

/** A part that was parked goes on, perhaps on top of work that other parts have done since. */
export interface TakenUp {
  type: "taken-up"
  /** Its rounds and dollars count anew. */
  renew: boolean
  /** The tree without its work, and with it. Absent if it goes on in the worktree where it was. */
  trees?: { baseline: string; tree: string }
  /** None of the files that it changed has been changed by another, so what a person has said of them holds. */
  sameWork?: boolean
}

export interface Started {
  type: "started"
  plan: LoopPlan
  /** The goal in words, where the plan only refers to it. */
  goal: string
  /** Hashes that tell whether a later run has the same goal: what the plan says, and what that referred to. */
  goalId: { named: string; content: string }
  /** Who works, and the panel's seats. No seats: the loop has no judge. */
  worker: string
  /** Present where several agents may work: those of `run with`, then those of each `when stalled` line. */
  workers?: string[][]
  panel: string[]
  /** Who gives the rulings, where that is not the panel. */
  arbiter?: string
  /** The panel is asked about the goal once the bar is green, though the plan does not ask for that. */
  judgedByDefault?: boolean
  /** The sandbox in use, or "none". */
  sandbox: string
  /** The run yields once this many rounds are finished. */
  yieldAt?: number
  /**
   * Only verify, with no worker; `since` is the tree to take as the baseline, and `label` what to call it.
   * `apart`: this history holds nothing but checks, so each new tree has the whole budget.
   * `allow`: the IDs of the findings that a person allows for this run.
   */
  checkOnly?: { since?: string; label?: string; apart?: boolean; allow?: string[] }
}

/** What a verdict was about besides its tree: enough to tell later, with no config, whether it still stands. */
export interface Subject {
  /** Absolute, as are all the paths here. */
  workspace: string
  /** Files that were kept out of the tree. */
  excluded: string[]
  /** The bar's files and folders, each with its digest. Some may be ignored, or lie outside the tree. */
  files: [path: string, digest: string][]
}

/**
 * One trip to the bar. `round` has a worker's turn before it, `finish` a finishing pass, `again` nothing, and
 * `baseline` measures the tree before any work.
 */
export type AttemptKind = "baseline" | "round" | "again" | "finish"

export type EarlyHook = "before-cycle" | "after-plan"

/** A file of the tests that were written first. */
export interface TestFile {
  /** Relative to the top of the tree. */
  path: string
  text: string
  program?: boolean
}

export interface Work {
  note: string
  /** The key is part of the stored format and of `loop log --json`. */
  plea?: WorkerRequest
  /** Why the turn was stopped before it ended. */
  cut?: "timeout" | "budget"
}

/** What a worker may say instead of bending the code. */
export interface WorkerRequest {
  kind: "blocked" | "question" | "dispute"
  text: string
}

/** A file of the tree that the checks write anew on every run. */
export interface StampedFile {
  path: string
  /** Which of its words differ from run to run, and a hash of the others before any work. */
  stamps: number[]
  rest: string
}

export interface CheckResult {
  /** The check as it is written; unique in its bar. */
  id: string
  status: CheckStatus
  summary: string
  ms: number
  /** The file that holds its output, relative to the loop's state folder. */
  log?: string
  /** The file that holds what agents are shown in its place: the failures, and no test that passed. */
  digest?: string
  unseen?: boolean
  hook?: HookPoint
  tests?: TestCounts
  diagnostics?: DiagnosticCounts
  /** The file that lists them by file. */
  diagnosticFiles?: string
  /** Short hashes of the failing tests' names; absent where they are unknown or too many. */
  failing?: string[]
  metric?: Measurement
  /** From `passes with a new test`. */
  proofs?: Proof[]
}

/**
 * One seat's part in a ballot: a valid vote, or why there is none. `judge` names whoever answered, as in "codex in place
 * of claude". Where several agents are listed for the seat, `agent` is that one alone.
 */
export type SeatResult = { judge: string; agent?: string } & ({ vote: Vote } | { silence: string })

export interface Ruling {
  /** Empty for a ruling on the worker's claim that a check is wrong. */
  findings: string[]
  subject: string
  allowed: boolean
  by: "judges" | "person"
  reason: string
  /** It came with the command, as `--allow`, and holds for that run alone. */
  forOneRun?: boolean
}

export interface Question {
  /** Names what is asked and about which tree, so that an answer fits nothing else. */
  id: string
  /** `confirm`, `ruling`, `gate` and `plan` take a yes or no; a note answers the other two as well. */
  kind: "confirm" | "ruling" | "gate" | "plan" | "worker" | "failure"
  text: string
  tree: string
}

export interface Answer {
  approved: boolean
  text: string
}

/** Whether a note answers the question. Any other needs a yes or a no. */
export function takesWords({ kind }: Pick<Question, "kind">): boolean {
  return kind === "worker" || kind === "failure"
}
