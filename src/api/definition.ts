// What `Loop.define` and its siblings return, and what `Loop.pipeline` and `Loop.flow` make of such parts.
import type { Limits, LoopConfig } from "../plan/config.js"
import type { RunConfig } from "../plan/settings/run.js"
import type { Run, RunOptions } from "../run/options.js"
import type { LoopCheckOptions, LoopCheckResult } from "./check/library.js"
import type { LoopExplanation } from "./explain.js"
import type { EnvOptions, StoredLoop } from "./stored-loop.js"

/** A loop, pipeline or flow together with what it is to do, so that it can also be run. */
export interface LoopDefinition extends StoredLoop {
  /** Throws at once on a bad set-up, or LoopBusy. Any later trouble is an exit. */
  run(options?: RunOptions): Run
  /** Runs the bar on the files as they are, with no worker. Rejects on a bad set-up, or with LoopBusy. */
  check(options?: LoopCheckOptions): Promise<LoopCheckResult>
  /** Reads it back in plain English, with the most that it can cost. It runs nothing. */
  explain(options?: EnvOptions): Promise<LoopExplanation>
}

/** A loop's config, whose `name` is the part's; or whatever `Loop.define`, `load`, `pipeline` or `flow` returned. */
export type PartSpec = LoopConfig | LoopDefinition

interface CompositionConfig extends RunConfig, Pick<LoopConfig, "root" | "name" | "git"> {
  /** For every part that is given as a config. A part's own value wins, and `limits` are merged key by key. */
  defaults?: Partial<Omit<LoopConfig, "goal" | "root" | "name" | "git" | keyof RunConfig>>
  /** One budget for all parts. The default is their own limits added up; `Infinity` lifts it. */
  limits?: Pick<Limits, "usd" | "inAll">
}

export interface PipelineConfig extends CompositionConfig {
  stages: (PartSpec | { parallel: PartSpec[] })[]
  /** A stage that is not met is parked, and the rest go on. */
  keepGoing?: boolean
}

export interface FlowConfig extends CompositionConfig {
  steps: (PartSpec | StepConfig)[]
}

export interface StepConfig {
  run: PartSpec
  /** The default is the part's own name. */
  name?: string
  /** The earlier step whose summary this one gets, in place of the last one's. */
  resultOf?: string
  /** A person approves before it starts. */
  approve?: boolean
  /** Once for each item of a list. */
  forEach?: ({ file: string; command?: undefined } | { file?: undefined; command: string }) & {
    /** What an item is called: to the worker, and in `{NAME.FIELD}`. The default is "item". */
    as?: string
    atOnce?: number
    /** An item that is not met is parked, what depends on it is skipped, and the rest go on. */
    keepGoing?: boolean
    /** Marks each met item as done in `file`, or runs this command for it. */
    tick?: boolean | string
  }
}
