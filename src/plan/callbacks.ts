// The functions that a config may hold, with what they are given and return. A plan is JSON, so it refers to them by name.

export type Permissions = "read" | "auto" | "bypass"

export type TurnRole = "execute" | "verify"

export type AgentOutput =
  | { type: "text"; text: string }
  | { type: "text-delta"; text: string }
  /** The message that the deltas so far began, if there is one, will never be finished. */
  | { type: "text-cut" }
  | { type: "reasoning"; text: string }
  | { type: "tool-call"; toolCallId: string; toolName: string; input: unknown }
  | { type: "tool-result"; toolCallId: string; output: unknown }
  /** One step's own spend, never a running total. Null dollars: it could not be priced. */
  | {
      type: "cost"
      inputTokens: number
      outputTokens: number
      cachedInputTokens: number
      usd: number | null
      estimated?: boolean
    }
  | { type: "warning"; message: string }

export interface Vote {
  ok: boolean
  reason: string
  impossible?: boolean
  /** 0 to 100. */
  progress?: number
  /** 0 to 10. */
  score?: number
  /** Row name to 0 to 10. */
  scores?: Record<string, number>
  evidence?: { path: string; quote: string }[]
  /** With an objection: a test that shows the fault. While it fails it is a check, and no judge is asked. */
  test?: VoteTest
  /** Remarks that block nothing. They go to the receipt. */
  notes?: string[]
}

export interface VoteTest {
  /** It runs in a confined copy of the work tree, and must exit 0 once the fault is mended. */
  command: string
  /** Text to write into that copy first, by paths relative to the work tree. */
  files?: Record<string, string>
}

export type Verdict = { ok: true; reason: string } | { ok: false; impossible: boolean; reason: string }

export interface PromptCtx {
  /** Counts from 1. */
  round: number
  previous?: {
    /** The last verdict's whole reason. */
    feedback: string
    verdict?: Verdict
  }
}

export type PromptFunction = (ctx: PromptCtx) => string | Promise<string>

export interface AgentCtx {
  role: TurnRole
  round: number
  prompt: string
  /** The work tree; for a judge, a disposable view of it. */
  cwd: string
  model?: string
  /** The level of reasoning, if the loop names one. */
  effort?: string
  permissions: Permissions
  /** What a program in its place would get, with the loop's variables and its services' ports. */
  env: Record<string, string | undefined>
  /** Image files that a judge is to look at. */
  images: string[]
  /** Aborts on cancel, time-out or a spent budget. */
  signal: AbortSignal
  /** Reports text, tool calls and spend as they happen. */
  emit(output: AgentOutput): void
}

export interface WorkerReport {
  note?: string
  /** Why the worker cannot go on. */
  blocked?: string
  usd?: number
}

/** A worker returns its note or report, a judge its vote. Throwing is agent trouble, tried at most three times. */
// biome-ignore lint/suspicious/noConfusingVoidType: a worker need not return anything
export type AgentReply = string | WorkerReport | (Vote & { usd?: number }) | void
export type AgentFunction = (ctx: AgentCtx) => AgentReply | Promise<AgentReply>

export interface CheckCtx {
  round: number
  /** The work tree. */
  cwd: string
  /** What a command in its place would get, with the loop's variables and its services' ports. */
  env: Record<string, string | undefined>
  signal: AbortSignal
}

export type CheckReply = boolean | { ok: boolean; reason?: string }

/** Throwing, or returning anything else, is could-not-tell. */
export type CheckFunction = (ctx: CheckCtx) => CheckReply | Promise<CheckReply>

export interface Functions {
  prompts: Record<string, PromptFunction>
  agents: Record<string, AgentFunction>
  checks: Record<string, CheckFunction>
}

export function noFunctions(): Functions {
  return { prompts: {}, agents: {}, checks: {} }
}
