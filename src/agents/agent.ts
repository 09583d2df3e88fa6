import type { AgentOutput, TurnRole } from "../plan/callbacks.js"
import type { Permissions } from "../plan/plan.js"
import type { Child } from "../process/child.js"

/** One agent program, as worker or judge. */
export interface Adapter {
  /** For people: "claude", "codex", the command. */
  name: string
  /** A language model stands behind it, so its votes need evidence and it can be its own default judge. */
  model: boolean
  /** It runs in this process, where no sandbox or mount holds. */
  inProcess?: true
  /** Throws a LoopError if the program is missing or cannot honour `needs`. Starts nothing, spends nothing. */
  verify(needs: AgentNeeds): void
  /** The variables that its own settings name as its model's key. Checks go without them. */
  keys?(env: NodeJS.ProcessEnv): string[]
  /** Whether it may report a subscription's usage, as far as its settings show. If so, it heeds a turn's `allowance`. */
  reportsAllowance?(env: NodeJS.ProcessEnv): boolean
  /** Runs one turn. Never rejects; it retries nothing that the engine can retry. Returns soon after `signal` aborts. */
  turn(request: TurnRequest): Promise<TurnResult>
}

export interface AgentNeeds {
  workspace: string
  env: NodeJS.ProcessEnv
  model?: string
  /** MCP servers that must be configured. */
  servers: string[]
}

export interface TurnRequest {
  role: TurnRole
  round: number
  prompt: string
  /** The work tree, or a judge's view of it. */
  cwd: string
  /** The environment that `start` passes on. */
  env: NodeJS.ProcessEnv
  model?: string
  /** The program's own reasoning setting. One that cannot honour it ends the turn as `fatal`, before any spend. */
  effort?: string
  permissions: Permissions
  /** Whether `start` puts the program in our sandbox. If not, the program's own means enforce `permissions`. */
  sandboxed: boolean
  /** Starts a program in `cwd`, under the sandbox if there is one. */
  start(program: AgentProgram): Child
  /** A private folder for this turn that the program can read and write. */
  scratch: string
  /** PNG, JPEG, GIF or WebP files that the model must see. */
  images: string[]
  /** A JSON Schema (draft 7) for the answer. The engine validates the answer itself. */
  schema?: object
  /** Present when the conversation is to be kept; `id` continues one that an earlier result named. */
  conversation?: { id?: string }
  /** Dollars left. The engine aborts `signal` once cost events reach it. */
  usdLeft: number | null
  /** Once this percentage of a subscription's window is used, the turn does not start: it is a `usage-limit`. */
  allowance?: number
  /** The agent's own tool rules must refuse `git push`. */
  denyPush: boolean
  /** MCP servers whose tools the worker may use. */
  servers: string[]
  signal: AbortSignal
  emit(output: AgentOutput): void
}

export interface AgentProgram {
  file: string
  args: string[]
  /** Added to the request's environment; undefined removes a variable. */
  env?: NodeJS.ProcessEnv
  /** The agent's own state, which the sandbox lets it write, less the parts in it that would reach a judge. */
  state?: { writable: string[]; readOnly: string[] }
  /** The hosts of its model service (`host` or `host:port`), which stay in reach when the network is limited. */
  hosts?: string[]
  /** The credentials by which it reaches its model, beyond a model service's own key, as `may use` writes them. */
  uses?: string[]
}

export type TurnResult =
  | {
      outcome: "finished"
      /** The final message: a worker's note, or a judge's vote as JSON text. */
      text: string
      /** The reason, where the program has a way of its own to say that it is blocked. */
      blocked?: string
      conversation?: string
    }
  /** `signal` aborted. `text` is the last thing it said. */
  | { outcome: "stopped"; text: string; conversation?: string }
  | ({ outcome: "trouble" } & Trouble)

export interface Trouble {
  /**
   * `fatal` (login, billing, a bad model name) ends the run at once. `overload` (also a cut stream or no connection)
   * is retried with back-off. `usage-limit` is waited out when `resetsAt` is known. `crash` is tried three times.
   */
  kind: "fatal" | "overload" | "usage-limit" | "crash"
  /** The cause and, for `fatal`, what to do about it. */
  message: string
  /** Epoch milliseconds. */
  resetsAt?: number
}
