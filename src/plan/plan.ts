// Every front end (a config, a .loop file, the command line) becomes a plan: plain JSON with all defaults filled in.
// A plan holds no absolute path of its own making, so it hashes the same in every checkout. Files that it names are
// relative to the project folder; commands and globs are relative to the work tree.

export type Plan = LoopPlan | PipelinePlan | FlowPlan

/** What every plan has. A part of a composition takes `git` and `notify` from the whole. */
interface PlanBase {
  title?: string
  /** The work tree, relative to the project folder. */
  workspace: string
  /** The files that the plan was read from. They are sealed with the bar. */
  sources: string[]
  git?: GitPlan
  notify: NotifyPlan[]
  /** The default expression for `loop cron add`. */
  schedule?: string
  runsAs?: string
  /** Lines that were accepted but change nothing, each shown when a run starts. */
  warnings: string[]
}

export interface LoopPlan extends PlanBase {
  kind: "loop"
  goal: PromptRef
  worker: WorkerPlan
  checks: Check[]
  judges: JudgesPlan
  limits: LimitsPlan
  /** Said when the rounds run out: `after N tries: stop and warn "…"`. */
  roundsWarning?: string
  protect: string[]
  mayChange: string[]
  mayWrite: string[]
  /** Paths and variables that hold credentials, given back to the agents and the checks. */
  mayUse?: string[]
  /** Checks, hooks and set-up run outside the sandbox. */
  unconfinedChecks?: boolean
  hide: string[]
  keepBest: boolean
  cycle: CyclePlan
  context: ContextPlan
  gates: GatesPlan
  hooks: Hook[]
  /** Finishing passes, made once the goal is met. */
  also: string[]
  sandbox?: SandboxPlan
}

/** Parts in order, stopping at the first that is not met. A file with several definitions is a pipeline too. */
export interface PipelinePlan extends PlanBase {
  kind: "pipeline"
  stages: (Plan | ParallelPlan)[]
  /** One budget for all parts; null lifts it. */
  usd: number | null
}

export interface ParallelPlan {
  kind: "parallel"
  stages: LoopPlan[]
}

export interface FlowPlan extends PlanBase {
  kind: "flow"
  steps: FlowStep[]
  usd: number | null
}

export interface FlowStep {
  /** What `with the result of` calls this step: its file's name without the extension. */
  name: string
  file: string
  /** The plan in `file`. Filled in by loading, since parsing opens no file. */
  plan?: Plan
  /** The earlier step whose summary this one gets, in place of the last one's. */
  resultOf?: string
  /** A person approves before this step starts. */
  gate: boolean
  forEach?: { variable: string; file: string; atOnce: number }
}

export type PromptRef = { text: string } | { file: string } | { function: string }

export type Permissions = "read" | "auto" | "bypass"

export type AgentRef =
  | { kind: "claude" }
  | { kind: "codex" }
  | { kind: "acp"; command: string }
  | { kind: "command"; command: string }
  | { kind: "function"; name: string }

export interface WorkerPlan {
  /** Absent: the first installed of claude and codex. */
  agent?: AgentRef
  model?: string
  prompt?: PromptRef
  permissions: Permissions
  /** The model that plans, where that is not the one that acts. */
  planModel?: string
  /** The model for finishing passes and for the default judge. */
  fastModel?: string
}

export interface JudgeRef {
  /** Absent: a fresh instance of the worker's program. */
  agent?: AgentRef
  model?: string
  /** Names a judge that keeps its conversation across rounds and runs. */
  reviewer?: string
}

export type VoteRule = "all" | "majority" | "any"

export interface JudgesPlan {
  /** Whether the goal itself is put to the panel. A loop with no checks always has goal judges. */
  goal: boolean
  /** Empty: the default judge. */
  panel: JudgeRef[]
  rule: VoteRule
  everyRound: boolean
  auditor?: JudgeRef
  /** Globs of files to show the judges. */
  attach: string[]
  /** Whether judges see the worker's report. */
  claim: boolean
  prompt?: PromptRef
  permissions: Permissions
}

/** Null lifts a limit. */
export interface LimitsPlan {
  rounds: number | null
  usd: number | null
  timeoutMs: number | null
  checkTimeoutMs: number | null
  /** Flat rounds in a row that end a run. */
  stall: number | null
}

export type Check = MachineCheck | JudgedCheck | HumanCheck

/** A check that needs no judge and no person. */
export type MachineCheck = ShellCheck | FunctionCheck
export type ShellCheck = CommandCheck | TestCheck | MetricCheck
export type JudgedCheck = SkillCheck | ScorecardCheck

export interface CommandCheck {
  kind: "command"
  command: string
  expect: "passes" | "nothing"
  times: number
  unseen: boolean
}

export interface TestCheck {
  kind: "test"
  /** `FILE::NAME`, or either alone, as written. */
  test: string
  /** From `run tests with`: a command with `{file}` and `{name}` in it. */
  runWith?: string
  times: number
  unseen: boolean
}

export interface MetricCheck {
  kind: "metric"
  command: string
  bound: "at most" | "at least"
  target: number
  runs: number
}

export interface FunctionCheck {
  kind: "function"
  name: string
}

export interface HumanCheck {
  kind: "human"
  text: string
}

export interface SkillCheck {
  kind: "skill"
  skill: string
  /** Absent: the judges approve or not, with no score. */
  minScore?: number
  on: "output" | "trajectory"
  /** From `the bar:`. */
  bar?: string
  /** From `by N judges`. Absent: the whole panel, under its rule. */
  votes?: number
}

export interface ScorecardCheck {
  kind: "scorecard"
  file: string
  minScore: number
  votes?: number
}

export interface CyclePlan {
  /** The worker is told to plan before it acts. */
  plan: boolean
  /** Without it the worker is read-only; with neither there is no worker. */
  act: boolean
  whenFails: Action[]
  whenPasses: Action[]
  whenBlocked: Action[]
}

export type Action =
  | { do: "reflect"; on?: string }
  | { do: "plan" }
  | { do: "act" }
  | { do: "observe" }
  | { do: "ask" }
  | { do: "stop"; warn?: string }

export interface ContextPlan {
  lookAt: string[]
  examples: string[]
  /** Entries that name a file are sealed. */
  knowledge: string[]
  /** From `plan from`. */
  planFile?: string
  /** From `remember in`. */
  memoryFile?: string
  skills: string[]
  /** MCP servers by name. */
  servers: string[]
}

export interface GatesPlan {
  /** From `allow X automatically`. */
  allow: string[]
  /** From `ask me before Y`: the worker stops and asks first. */
  askBefore: string[]
  /** From `a human approves before X`: asked once, before any work. */
  approveBefore: string[]
  approvePlan: boolean
}

export type HookPoint = "before-cycle" | "after-plan" | "after-act" | "after-observe" | "commit" | "push" | "stop"

export interface Hook {
  at: HookPoint
  check: ShellCheck
}

export interface SandboxPlan {
  /** Hosts that may be reached; empty for no network; absent for no limit. */
  egress?: string[]
  cpus?: number
  memoryBytes?: number
  timeMs?: number
  /** Paths or hosts from `cannot reach`, as written. */
  cannotReach: string[]
}

export interface GitPlan {
  where: "place" | "branch" | "worktree"
  branch?: string
  commit: "met" | "cycle" | "story" | "never"
  push: boolean
  pullRequest: boolean
}

export type NotifyPlan = { kind: "slack" } | { kind: "webhook"; url: string } | { kind: "command"; command: string }
