// What users write in loop.config.ts, or pass to the library.
import type { AgentFunction, CheckFunction, PromptFunction } from "./functions.js"
import type { GitPlan, Permissions, VoteRule } from "./plan.js"

/** Text, a file that is read again each round, or a function of the round. */
export type Prompt = string | { file: string } | PromptFunction

/** "45s", "90m", "36h", "7d", or a number of seconds. */
export type Duration = string | number

export type AgentSpec = "claude" | "codex" | { acp: string } | { command: string } | AgentFunction

export interface ExecuteSpec {
  prompt?: Prompt
  model?: string
  permissions?: Permissions
  agent?: AgentSpec
}

export type VerifySpec = ExecuteSpec

export interface JudgeOptions {
  model?: string
  /** Names a judge that keeps its conversation across rounds and runs. */
  reviewer?: string
}

/** With no agent named, a judge is a fresh instance of the worker's program. */
export type JudgeSpec = AgentSpec | (({ agent?: AgentSpec } | { acp: string } | { command: string }) & JudgeOptions)

export interface JudgesSpec {
  panel?: JudgeSpec[]
  /** The default is "majority". */
  rule?: VoteRule
  /** Asks the judges even while a check is red. */
  everyRound?: boolean
  /** A fresh, stricter judge, asked only when all else has passed. */
  auditor?: JudgeSpec | boolean
  /** Globs of screenshots and other files to show them. */
  attach?: string | string[]
  /** False leaves the worker's report out of what they read. */
  claim?: boolean
}

/** A predicate as in a .loop file, the same as an object, or a function. */
export type CheckSpec =
  | string
  | CheckFunction
  | { kind: "command"; command: string; expect?: "passes" | "nothing"; times?: number; unseen?: boolean }
  | { kind: "test"; test: string; runWith?: string; times?: number; unseen?: boolean }
  | { kind: "metric"; command: string; bound: "at most" | "at least"; target: number; runs?: number }
  | { kind: "human"; text: string }
  | { kind: "skill"; skill: string; minScore?: number; on?: "output" | "trajectory"; bar?: string; votes?: number }
  | { kind: "scorecard"; file: string; minScore: number; votes?: number }

/** `Infinity` lifts a limit. */
export interface AgentLimits {
  /** Dollars. The default is 1. */
  usd?: number
  /** For one agent turn. The default is "5m". */
  timeout?: Duration
}

export interface Limits extends AgentLimits {
  /** The default is 3. */
  rounds?: number
  /** For one run of a check. The default is "10m". */
  checkTimeout?: Duration
  /** Flat rounds in a row that end a run. The default is 2. */
  stall?: number
}

export type NotifySpec = "slack" | { webhook: string } | { command: string }

export interface AgentConfig {
  goal: Prompt
  execute?: Prompt | ExecuteSpec
  /** The default is the first installed of claude and codex. */
  agent?: AgentSpec
  limits?: AgentLimits
  permissions?: Permissions
  /** Relative to `root`. The default is "./workspace". */
  workspace?: string
  /** The project folder. The default is the current one. */
  root?: string
}

export interface LoopConfig extends AgentConfig {
  verify?: Prompt | VerifySpec
  doneWhen?: CheckSpec | CheckSpec[]
  judges?: JudgesSpec
  limits?: Limits
  /** With `root`, which loop this is. The default is "default". */
  name?: string
  /** Globs that the worker may not change. */
  protect?: string | string[]
  /** Globs of tests and configuration that it may change without a ruling. */
  mayChange?: string | string[]
  /** Paths outside the work tree that it may write. */
  mayWrite?: string | string[]
  /** Credentials that are otherwise out of reach: paths such as "~/.aws", and variables such as "GH_TOKEN". */
  mayUse?: string | string[]
  /** Checks, hooks and set-up get the user's full privileges. The agents stay confined. */
  unconfinedChecks?: boolean
  /** Paths that neither it nor the judges may read. */
  hide?: string | string[]
  /** Rolls back a round that makes things worse. */
  keepBest?: boolean
  git?: Partial<GitPlan>
  notify?: NotifySpec | NotifySpec[]
}
