import { resolve } from "node:path"
import { LoopError } from "../errors.js"
import { loadLoopFile } from "../language/load.js"
import type { AgentConfig, LoopConfig } from "../plan/config.js"
import { specFromConfig, verifyAgentConfig } from "../plan/from-config.js"
import type { LoopSpec } from "../plan/functions.js"
import { type AgentRun, type AgentRunOptions, startPass } from "../run/pass.js"
import { startRun } from "../run/start.js"
import { checkLoop } from "./check/library.js"
import type { FlowConfig, LoopDefinition, PipelineConfig } from "./definition.js"
import { explainLoop } from "./explain.js"
import { type Located, locateById, locateByName } from "./find.js"
import { specFromParts } from "./from-code.js"
import { verifyOptions } from "./options.js"
import { type ListedLoop, list } from "./status.js"
import { type EnvOptions, type StoredLoop, storedLoop } from "./stored-loop.js"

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
  /** Every loop that has run on this machine, the latest first. It executes no config. */
  list(options?: EnvOptions): Promise<ListedLoop[]>
  /** A row of `list`, one of its parts, or the id of either, to read and steer. Throws if there is no such loop. */
  open(loop: string | { id: string }, options?: EnvOptions): StoredLoop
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
    return definition((from = path) => loadLoopFile(from), { ...loadLoopFile(path), file: path })
  },
  pipeline: (config) => composition("pipeline", config),
  flow: (config) => composition("flow", config),
  async list(options = {}) {
    verifyOptions("list", options, ["env"])
    return list(options.env ?? process.env)
  },
  open(loop, options = {}) {
    verifyOptions("open", options, ["env"])
    const id = String(typeof loop === "object" ? loop?.id : loop)
    const find = (env: NodeJS.ProcessEnv): Located => {
      const found = locateById(id, env)
      if (!found) throw new LoopError("no-loop", `No loop has the id "${id}".`, "Give one that Loop.list() gave.")
      return found
    }
    find(options.env ?? process.env)
    return storedLoop(find, options.env)
  },
}

export const Agent: AgentStatic = {
  define(config) {
    const cwd = process.cwd()
    return {
      run(options = {}) {
        verifyAgentConfig(config)
        verifyOptions("run", options, ["signal", "env", "debug"])
        return startPass(specFromConfig(config, cwd), options)
      },
    }
  },
}

function composition(kind: "pipeline" | "flow", config: unknown): LoopDefinition {
  const cwd = process.cwd()
  return definition(() => specFromParts(kind, config, cwd, (part) => Object(part)[SPEC]?.()))
}

/** `loaded` says which loop a file held, so that it can still be watched and steered while the file has a mistake. */
function definition(
  read: (path?: string) => LoopSpec,
  loaded?: LoopSpec & { file: string },
): LoopDefinition & { [SPEC]: () => LoopSpec } {
  return {
    ...storedLoop((env) => {
      const { root, name } = loaded ?? read()
      return locateByName(root, name, env)
    }),
    [SPEC]: read,
    run(options = {}) {
      verifyOptions("run", options, [
        "fresh",
        "force",
        "debug",
        "wait",
        "signal",
        "rounds",
        "deadline",
        "until",
        "ask",
        "env",
      ])
      return startRun(read(), { ...options, reload: async () => read() })
    },
    async check(options = {}) {
      verifyOptions("check", options, ["since", "allow", "signal", "ask", "onEvent", "env"])
      return checkLoop(read, loaded?.file, options)
    },
    async explain(options = {}) {
      verifyOptions("explain", options, ["env"])
      return explainLoop(read(), options.env ?? process.env)
    },
  }
}
