// What users write in loop.config.ts, or pass to the library. Most keys are declared with their settings, in settings/.
import type { AgentSpec, OrElse, Prompt } from "./agents.js"
import type { Permissions } from "./callbacks.js"
import type { InConfig } from "./setting.js"
import type { AccessPlan } from "./settings/access.js"
import type { BarConfig } from "./settings/bar.js"
import type { ContextPlan } from "./settings/context.js"
import type { CycleConfig } from "./settings/cycle.js"
import type { GateSettings } from "./settings/gates.js"
import type { GitPlan } from "./settings/git.js"
import type { JudgesSpec, TestAuthorSpec } from "./settings/judges.js"
import type { AgentLimits, Limits } from "./settings/limits.js"
import type { RunConfig } from "./settings/run.js"
import type { SandboxSpec } from "./settings/sandbox.js"
import type { ServicesConfig } from "./settings/services.js"
import type { LadderConfig, ModelChoice } from "./settings/worker.js"

export type { AgentChoiceSpec, AgentSpec, JudgeSpec, Prompt } from "./agents.js"
export type { Duration } from "./duration.js"
export type { CheckSpec } from "./predicate.js"
export type { HookSpec } from "./settings/bar.js"
export type { NotifySpec } from "./settings/run.js"
export type { NeedSpec, ServiceSpec } from "./settings/services.js"
export type { AgentLimits, JudgesSpec, Limits, SandboxSpec }

export interface ExecuteSpec {
  prompt?: Prompt
  model?: string
  /** The program's own reasoning setting, such as "high". */
  effort?: string
  permissions?: Permissions
  agent?: AgentSpec
}

export type VerifySpec = ExecuteSpec

export interface AgentConfig extends OrElse {
  goal: Prompt
  execute?: Prompt | ExecuteSpec
  /** The default is the first installed of claude and codex. */
  agent?: AgentSpec
  limits?: AgentLimits
  permissions?: Permissions
  /** Paths outside the work tree that it may write. */
  mayWrite?: string | string[]
  /** Credentials that are otherwise out of reach: paths such as "~/.aws", and variables such as "GH_TOKEN". */
  mayUse?: string | string[]
  /** Relative to `root`. The default is "./workspace". */
  workspace?: string
  /** The project folder. The default is the current one. */
  root?: string
}

export interface LoopConfig
  extends AgentConfig,
    BarConfig,
    ModelChoice,
    LadderConfig,
    CycleConfig,
    RunConfig,
    ServicesConfig,
    InConfig<AccessPlan>,
    InConfig<ContextPlan>,
    InConfig<GateSettings> {
  verify?: Prompt | VerifySpec
  judges?: JudgesSpec
  /** Writes tests from the goal before round 1. They must fail then, and are bar from then on. */
  testsFirst?: TestAuthorSpec
  limits?: Limits
  sandbox?: SandboxSpec
  git?: Partial<GitPlan>
  /** With `root`, which loop this is. The default is "default". */
  name?: string
}
