// What users pass to `Loop.pipeline` and `Loop.flow`.
import type { LoopDefinition } from "../api/library.js"
import type { LoopConfig } from "../plan/config.js"

/** A loop's config, whose `name` is the part's; or whatever `Loop.define`, `load`, `pipeline` or `flow` returned. */
export type PartSpec = LoopConfig | LoopDefinition

interface CompositionConfig extends Pick<LoopConfig, "root" | "name" | "git" | "notify"> {
  /** For every part that is given as a config. A part's own value wins, and `limits` are merged key by key. */
  defaults?: Partial<Omit<LoopConfig, "goal" | "root" | "name" | "git" | "notify">>
  /** One budget for all parts. The default is their own limits added up; `Infinity` lifts it. */
  limits?: { usd?: number }
}

export interface PipelineConfig extends CompositionConfig {
  stages: (PartSpec | { parallel: PartSpec[] })[]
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
  /** Once for each item of a YAML or Markdown list. `as` is what the worker is told an item is. */
  forEach?: { file: string; as?: string; atOnce?: number }
}
