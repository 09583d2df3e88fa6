import { mkdirSync, rmSync, writeFileSync } from "node:fs"
import { dirname, resolve } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import type { Vote } from "./core/results.js"
import type { AgentCtx, AgentFunction, AgentReply } from "./plan/callbacks.js"

/** What a scripted agent does in one turn, in this order. */
export interface ScriptedTurn {
  delayMs?: number
  /** Files to write, relative to its working folder; null deletes one. */
  write?: Record<string, string | null>
  /** What it says, and a worker's note. */
  note?: string
  /** The default is 0. */
  usd?: number
  /** Throws this, as an agent that crashes. */
  crash?: string
  blocked?: string
  /** A judge's answer. Text is passed on as it is, to try out answers that are no vote. */
  vote?: Vote | string
}

export type ScriptedStep = ScriptedTurn | ((ctx: AgentCtx) => ScriptedTurn | Promise<ScriptedTurn>)

/** The steps for each role. Each turn takes the next, and the last is repeated. */
export interface Script {
  execute?: ScriptedStep[]
  verify?: ScriptedStep[]
}

export interface ScriptedAgent extends AgentFunction {
  /** Every turn that it was given, in order. */
  calls: Omit<AgentCtx, "signal" | "emit" | "env">[]
}

/** An agent that follows a script and calls no model. A bare list serves whichever role it is given. */
export function scriptedAgent(script: Script | ScriptedStep[]): ScriptedAgent {
  const calls: ScriptedAgent["calls"] = []
  const taken = { execute: 0, verify: 0 }
  const agent: AgentFunction = async (ctx) => {
    const { signal: _signal, emit: _emit, env: _env, ...call } = ctx
    calls.push(call)
    const steps = (Array.isArray(script) ? script : script[ctx.role]) ?? []
    const step = steps[Math.min(taken[ctx.role]++, steps.length - 1)]
    if (!step) throw new Error(`The script has no "${ctx.role}" steps.`)
    return play(typeof step === "function" ? await step(ctx) : step, ctx, calls.length)
  }
  return Object.assign(agent, { calls })
}

async function play(turn: ScriptedTurn, { cwd, emit, signal }: AgentCtx, number: number): Promise<AgentReply> {
  if (turn.delayMs) await sleep(turn.delayMs, undefined, { signal })
  for (const [file, content] of Object.entries(turn.write ?? {})) {
    const [path, toolCallId] = [resolve(cwd, file), `${number}:${file}`]
    emit({ type: "tool-call", toolCallId, toolName: content === null ? "delete" : "write", input: { path: file } })
    mkdirSync(dirname(path), { recursive: true })
    if (content === null) rmSync(path, { force: true })
    else writeFileSync(path, content)
    emit({ type: "tool-result", toolCallId, output: "done" })
  }
  if (turn.note) emit({ type: "text", text: turn.note })
  emit({ type: "cost", inputTokens: 0, outputTokens: 0, cachedInputTokens: 0, usd: turn.usd ?? 0 })
  if (turn.crash) throw new Error(turn.crash)
  return turn.vote ?? { note: turn.note, blocked: turn.blocked }
}
