import { mkdtemp, realpath, rm } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import type { Adapter, AgentProgram, Trouble, TurnRequest, TurnResult } from "../agents/agent.js"
import type { Outage, OutageEvent } from "../core/outages.js"
import type { AgentOutput } from "../plan/callbacks.js"
import type { Child, Spawn } from "../process/child.js"
import { after } from "../process/run.js"
import { type Confinement, confinedSpawn, limitedSpawn, type Sandbox } from "../workspace/sandbox.js"
import { linkSignals } from "./handle.js"
import type { Speech } from "./speech.js"

export type Cost = Extract<AgentOutput, { type: "cost" }>

/** What all the turns of one run have in common. */
export interface TurnContext {
  env: NodeJS.ProcessEnv
  spawn: Spawn
  sandbox: Sandbox
  signal: AbortSignal
  timeoutMs: number | null
  allowance?: number
  /** Epoch milliseconds. No usage limit is waited out past it. */
  deadline?: number
  /** Epoch milliseconds. No turn starts after it. */
  until?: number
  usdLeft(): number | null
  /** Calls back whenever anybody spends, until the returned function is called. */
  onSpend(listener: () => void): () => void
  warn(message: string): void
  /** Absent where there is only one turn. */
  outages?: OutageRecord
}

/** Where a run keeps which agents are out. */
export interface OutageRecord {
  all(): Outage[]
  record(event: OutageEvent): void
}

export interface Turn extends Pick<TurnRequest, "role" | "round" | "prompt" | "cwd" | "model" | "permissions"> {
  adapter: Adapter
  confinement: Confinement
  options?: Partial<Pick<TurnRequest, "images" | "schema" | "conversation" | "denyPush" | "servers">>
  speech: Speech
  /** Called with nothing for a turn that reported no spend at all. */
  spend(cost?: Cost): void
}

export type TurnEnd =
  | Extract<TurnResult, { outcome: "finished" }>
  | { outcome: "cut"; by: "cancel" | "timeout" | "budget" | "deadline"; text: string; conversation?: string }
  | { outcome: "trouble"; fatal: boolean; message: string }

/** `acted`: it may have changed files first. */
export type FailedTry = Trouble & { acted: boolean }

export function isSandboxed(sandbox: Sandbox, permissions: Turn["permissions"]): boolean {
  return sandbox.kind !== "none" && permissions !== "bypass"
}

/** A folder of our own in the temporary folder, for as long as `use` takes. */
export async function withScratch<T>(use: (dir: string) => Promise<T>): Promise<T> {
  const dir = await realpath(await mkdtemp(join(tmpdir(), "untilmet-turn-")))
  try {
    return await use(dir)
  } finally {
    await rm(dir, { recursive: true, force: true, maxRetries: 2 })
  }
}

/** One agent's try at a turn. `takeTurn` decides what follows one that fails. */
export async function tryTurn(ctx: TurnContext, turn: Turn): Promise<TurnEnd | FailedTry> {
  const broke = (): boolean => (ctx.usdLeft() ?? 1) <= 0
  if (ctx.signal.aborted || broke()) return { outcome: "cut", by: ctx.signal.aborted ? "cancel" : "budget", text: "" }
  const { controller, dispose } = linkSignals(ctx.signal)
  let by: "cancel" | "timeout" | "budget" = "cancel"
  const cut = (why: typeof by): void => {
    if (!controller.signal.aborted) by = why
    controller.abort()
  }
  const stops = [dispose, ctx.onSpend(() => broke() && cut("budget"))]
  // The sandbox's own time cap would look like a crash, so the turn is stopped just ahead of it.
  const timeoutMs = Math.min(ctx.timeoutMs ?? Infinity, (turn.confinement.limits?.timeMs ?? Infinity) - 100)
  if (timeoutMs < Infinity) stops.push(after(timeoutMs, () => cut("timeout")))

  let costed = false
  let acted = false
  // Adapters call this from stream handlers, where a throw, as from a full disk, would take the process down.
  const failures: unknown[] = []
  const emit = (output: AgentOutput): void => {
    try {
      costed ||= output.type === "cost"
      acted ||= output.type === "tool-call" && turn.role === "execute"
      if (output.type === "cost") turn.spend(output)
      else turn.speech.hear(output)
    } catch (error) {
      failures.push(error)
      cut("cancel")
    }
  }
  const result = await withScratch((scratch) =>
    turn.adapter.turn(requestFor(ctx, turn, { scratch, emit, signal: controller.signal })),
  ).finally(() => {
    for (const stop of stops) stop()
  })
  if (failures.length > 0) throw failures[0]
  turn.speech.end()
  if (result.outcome === "trouble") return { ...result, acted }
  if (result.outcome === "finished" && !costed) turn.spend()
  return result.outcome === "stopped" ? { ...result, outcome: "cut", by: ctx.signal.aborted ? "cancel" : by } : result
}

function requestFor(ctx: TurnContext, turn: Turn, own: Pick<TurnRequest, "scratch" | "emit" | "signal">): TurnRequest {
  const { role, round, prompt, cwd, model, permissions, confinement } = turn
  const sandboxed = isSandboxed(ctx.sandbox, permissions)
  const start = ({ file, args, env, state, hosts, uses = [] }: AgentProgram): Child => {
    const launch = { file, args, cwd, env: { ...ctx.env, ...env } }
    const { limits, workTree, mount, mayUse = [] } = confinement
    if (permissions === "bypass")
      return limitedSpawn(ctx.spawn, ctx.sandbox, limits, workTree, { hosts, mount })(launch)
    return confinedSpawn(ctx.spawn, ctx.sandbox, {
      ...confinement,
      writable: [...confinement.writable, own.scratch, ...(state?.writable ?? [])],
      readOnly: [...confinement.readOnly, ...(state?.readOnly ?? [])],
      mayUse: mayUse === "all" ? mayUse : [...mayUse, ...uses, ...(turn.adapter.keys?.(ctx.env) ?? [])],
      reachesModel: true,
      program: turn.adapter.name,
      hosts,
      onSetAside: (path, keptAt) => ctx.warn(`${path} appeared during an agent's turn, and was moved to ${keptAt}.`),
    })(launch)
  }
  const options = { images: [], denyPush: false, servers: [], ...turn.options }
  return {
    role,
    round,
    prompt,
    cwd,
    model,
    permissions,
    sandboxed,
    start,
    env: ctx.env,
    usdLeft: ctx.usdLeft(),
    allowance: ctx.allowance,
    ...options,
    ...own,
  }
}
