import { resolve } from "node:path"
import type { FlowConfig, PipelineConfig } from "../compose/config.js"
import { specFromParts } from "../compose/from-code.js"
import { startRun } from "../compose/start.js"
import { loadLoopFile } from "../language/load.js"
import type { AgentConfig, LoopConfig } from "../plan/config.js"
import { specFromConfig } from "../plan/from-config.js"
import type { LoopSpec } from "../plan/functions.js"
import { verifyAgentConfig } from "../plan/schema.js"
import { type Run, type RunOptions, verifyRunOptions } from "../run/options.js"
import { type AgentRun, type AgentRunOptions, startPass } from "../run/pass.js"
import { loopDir, realFolder } from "../state/paths.js"
import { type LoopStatus, readStatus } from "../state/status.js"

export interface LoopDefinition {
  /** Throws at once on a bad set-up, or LoopBusy. Any later trouble is an exit. */
  run(options?: RunOptions): Run
  status(options?: Pick<RunOptions, "env">): Promise<LoopStatus>
}

export interface AgentDefinition {
  /** One ungraded pass, with no lock or state. Throws at once on a bad set-up. */
  run(options?: AgentRunOptions): AgentRun
}

export interface LoopStatic {
  /** Does no I/O. The config is checked when it is run. */
  define(config: LoopConfig): LoopDefinition
  /** Reads a .loop file. Throws a LoopError that lists all its mistakes. */
  load(file: string): LoopDefinition
  /** Loops in order, or some side by side, under one budget. Like `define`, it does no I/O. */
  pipeline(config: PipelineConfig): LoopDefinition
  /** Steps in order, each told what the last one reported. A step may wait for a person, or run for each item of a list. */
  flow(config: FlowConfig): LoopDefinition
}

export interface AgentStatic {
  define(config: AgentConfig): AgentDefinition
}

/** Holds a function that gives a definition's spec. It is registered, so that any copy of this package can read it. */
export const SPEC: unique symbol = Symbol.for("untilmet.spec")

export const Loop: LoopStatic = {
  define(config) {
    const cwd = process.cwd()
    return definition(() => specFromConfig(config, cwd))
  },
  load(file) {
    const path = resolve(file)
    const spec = loadLoopFile(path)
    return definition(() => loadLoopFile(path), spec)
  },
  pipeline: (config) => composition("pipeline", config),
  flow: (config) => composition("flow", config),
}

export const Agent: AgentStatic = {
  define(config) {
    const cwd = process.cwd()
    return {
      run(options = {}) {
        verifyAgentConfig(config)
        verifyRunOptions(options, ["signal", "env", "debug"])
        return startPass(specFromConfig(config, cwd), options)
      },
    }
  },
}

function composition(kind: "pipeline" | "flow", config: unknown): LoopDefinition {
  const cwd = process.cwd()
  return definition(() => specFromParts(kind, config, cwd, (part) => Object(part)[SPEC]?.()))
}

/** `loaded` says which loop it is where reading it again might fail. */
function definition(read: () => LoopSpec, loaded?: LoopSpec): LoopDefinition & { [SPEC]: () => LoopSpec } {
  return {
    [SPEC]: read,
    run(options = {}) {
      verifyRunOptions(options)
      return startRun(read(), { ...options, reload: async () => read() })
    },
    async status({ env = process.env } = {}) {
      const { root, name } = loaded ?? read()
      return readStatus(loopDir(root, name, env), { root: realFolder(root), name })
    },
  }
}
