// Every front end (a config, a .loop file, the command line) becomes a plan: plain JSON with all defaults filled in.
// A plan holds no absolute path of its own making, so it hashes the same in every checkout. Files that it names are
// relative to the project folder; commands and globs are relative to the work tree.

import type { AccessPlan } from "./settings/access.js"
import type { BarPlan } from "./settings/bar.js"
import type { ContextPlan } from "./settings/context.js"
import type { CyclePlan, RoundPlan } from "./settings/cycle.js"
import type { GatesPlan } from "./settings/gates.js"
import type { GitPlan } from "./settings/git.js"
import type { JudgesPlan } from "./settings/judges.js"
import type { LimitsPlan } from "./settings/limits.js"
import type { RunPlan } from "./settings/run.js"
import type { SandboxPlan } from "./settings/sandbox.js"
import type { ServicesPlan } from "./settings/services.js"
import type { WorkerPlan } from "./settings/worker.js"

export type { AgentRef, JudgeRef, PromptRef } from "./agents.js"
export type { Permissions } from "./callbacks.js"
export type {
  Check,
  CommandCheck,
  HumanCheck,
  JudgedCheck,
  MachineCheck,
  MetricCheck,
  ShellCheck,
  TestCheck,
} from "./checks.js"
export type { HookPoint } from "./settings/bar.js"
export type { CycleAction } from "./settings/cycle.js"
export type { VoteRule } from "./settings/judges.js"
export type { NotifyPlan } from "./settings/run.js"
export type { GitPlan, LimitsPlan, SandboxPlan, WorkerPlan }

export type Plan = LoopPlan | PipelinePlan | FlowPlan

/** What every plan has. A part of a composition takes `git` and `notify` from the whole. */
interface PlanBase extends RunPlan {
  title?: string
  /** The work tree, relative to the project folder. */
  workspace: string
  /** The files that the plan was read from. They are sealed with the bar. */
  sources: string[]
  git?: GitPlan
  /** Lines that were accepted but change nothing, each shown when a run starts. */
  warnings: string[]
}

/** Each of its fields is declared in settings/, beside its line and its config key. */
export interface LoopPlan extends PlanBase, BarPlan, AccessPlan, RoundPlan, ServicesPlan {
  kind: "loop"
  worker: WorkerPlan
  judges: JudgesPlan
  limits: LimitsPlan
  /** Said when the rounds run out: `after N tries: stop and warn "…"`. */
  roundsWarning?: string
  cycle: CyclePlan
  context: ContextPlan
  gates: GatesPlan
  sandbox?: SandboxPlan
}

/** Parts in order, stopping at the first that is not met. A file with several definitions is a pipeline too. */
export interface PipelinePlan extends PlanBase {
  kind: "pipeline"
  stages: (Plan | ParallelPlan)[]
  /** One budget for all parts; null lifts it. */
  usd: number | null
  /** A stage that is not met is parked, and the rest go on. */
  keepGoing?: boolean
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
  forEach?: ForEach
}

export interface ForEach {
  variable: string
  /** The list. Empty where `command` prints it. */
  file: string
  command?: string
  atOnce: number
  /** An item that is not met is parked, and the rest go on. */
  keepGoing?: boolean
  /** Each met item is marked as done in the file, or by this command. */
  tick?: true | string
}
