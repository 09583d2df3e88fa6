import { mkdtemp, realpath, rm } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import type { Adapter, AgentProgram, Trouble, TurnRequest, TurnResult } from "../agents/agent.js"
import type { AgentOutput } from "../plan/callbacks.js"
import { formatDuration } from "../plan/duration.js"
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
  /** Epoch milliseconds. No usage limit is waited out past it. */
  deadline?: number
  usdLeft(): number | null
  /** Calls back whenever anybody spends, until the returned function is called. */
  onSpend(listener: () => void): () => void
  warn(message: string): void
}

export interface Turn extends Pick<TurnRequest, "role" | "round" | "prompt" | "cwd" | "model" | "permissions"> {
  adapter: Adapter
  confinement: Confinement
  options?: Partial<Pick<TurnRequest, "images" | "schema" | "conversation" | "denyPush" | "servers">>
  /** Tries in all, when it crashes. */
  tries: number
  speech: Speech
  /** Called with nothing for a turn that reported no spend at all. */
  spend(cost?: Cost): void
}

export type TurnEnd =
  | Extract<TurnResult, { outcome: "finished" }>
  | { outcome: "cut"; by: "cancel" | "timeout" | "budget" | "deadline"; text: string; conversation?: string }
  | { outcome: "trouble"; fatal: boolean; message: string }

const BACK_OFF_MS = [1, 2, 4, 8, 15, 30, 60, 120, 240].map((seconds) => seconds * 1000)
/** The longest that a vendor's usage window is, with a margin. */
const LONGEST_WAIT_MS = 8 * 86_400_000
/** A new try starts with a fresh context, on the files that the last one left. */
const HALF_DONE = "An earlier try at this turn was cut short, so some work may be half done."

/** One agent turn, tried again through trouble that passes. */
export async function takeTurn(site: TurnContext, turn: Turn): Promise<TurnEnd> {
  const setbacks = { crashes: 0, overloads: 0, waitedMs: 0 }
  let acted = false
  const hear: Speech["hear"] = (output) => {
    acted ||= output.type === "tool-call" && turn.role === "execute"
    turn.speech.hear(output)
  }
  for (;;) {
    const prompt = acted ? `${turn.prompt}\n\n${HALF_DONE}` : turn.prompt
    const end = await tryTurn(site, { ...turn, prompt, speech: { ...turn.speech, hear } })
    if (!("kind" in end)) return end
    const waitMs = waitAfter(end, setbacks, turn.tries, site.timeoutMs)
    if (waitMs === undefined) return givenUp(end)
    const resets = end.resetsAt ? `\nIt resets at ${new Date(end.resetsAt).toLocaleString()}.` : ""
    if (Date.now() + waitMs > (site.deadline ?? Infinity) && end.kind !== "crash") {
      site.warn(end.message + resets)
      return { outcome: "cut", by: "deadline", text: "" }
    }
    site.warn(`${end.message}${resets}\nTrying again in ${formatDuration(waitMs)}. This counts no round.`)
    await waitUntil(Date.now() + waitMs, waitMs, site.signal)
  }
}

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

async function tryTurn(site: TurnContext, turn: Turn): Promise<TurnEnd | Trouble> {
  const broke = (): boolean => (site.usdLeft() ?? 1) <= 0
  if (site.signal.aborted || broke()) return { outcome: "cut", by: site.signal.aborted ? "cancel" : "budget", text: "" }
  const { controller, dispose } = linkSignals(site.signal)
  let by: "cancel" | "timeout" | "budget" = "cancel"
  const cut = (why: typeof by): void => {
    if (!controller.signal.aborted) by = why
    controller.abort()
  }
  const stops = [dispose, site.onSpend(() => broke() && cut("budget"))]
  // The sandbox's own time cap would look like a crash, so the turn is stopped just ahead of it.
  const timeoutMs = Math.min(site.timeoutMs ?? Infinity, (turn.confinement.limits?.timeMs ?? Infinity) - 100)
  if (timeoutMs < Infinity) stops.push(after(timeoutMs, () => cut("timeout")))

  let costed = false
  // Adapters call this from stream handlers, where a throw, as from a full disk, would take the process down.
  const failures: unknown[] = []
  const emit = (output: AgentOutput): void => {
    try {
      costed ||= output.type === "cost"
      if (output.type === "cost") turn.spend(output)
      else turn.speech.hear(output)
    } catch (error) {
      failures.push(error)
      cut("cancel")
    }
  }
  const result = await withScratch((scratch) =>
    turn.adapter.turn(requestFor(site, turn, { scratch, emit, signal: controller.signal })),
  ).finally(() => {
    for (const stop of stops) stop()
  })
  if (failures.length > 0) throw failures[0]
  turn.speech.end()
  if (result.outcome === "trouble") return result
  if (result.outcome === "finished" && !costed) turn.spend()
  return result.outcome === "stopped" ? { ...result, outcome: "cut", by: site.signal.aborted ? "cancel" : by } : result
}

function requestFor(site: TurnContext, turn: Turn, own: Pick<TurnRequest, "scratch" | "emit" | "signal">): TurnRequest {
  const { role, round, prompt, cwd, model, permissions, confinement } = turn
  const sandboxed = isSandboxed(site.sandbox, permissions)
  const start = ({ file, args, env, state, hosts, uses = [] }: AgentProgram): Child => {
    const launch = { file, args, cwd, env: { ...site.env, ...env } }
    const { limits, workTree, mount, mayUse = [] } = confinement
    if (permissions === "bypass")
      return limitedSpawn(site.spawn, site.sandbox, limits, workTree, { hosts, mount })(launch)
    return confinedSpawn(site.spawn, site.sandbox, {
      ...confinement,
      writable: [...confinement.writable, own.scratch, ...(state?.writable ?? [])],
      readOnly: [...confinement.readOnly, ...(state?.readOnly ?? [])],
      mayUse: mayUse === "all" ? mayUse : [...mayUse, ...uses],
      reachesModel: true,
      hosts,
      onSetAside: (path, keptAt) => site.warn(`${path} appeared during an agent's turn, and was moved to ${keptAt}.`),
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
    env: site.env,
    usdLeft: site.usdLeft(),
    ...options,
    ...own,
  }
}

function givenUp({ kind, message }: Trouble): TurnEnd {
  const next = {
    fatal: "",
    crash: "",
    overload: "\nTrying again did not help. Run again once the service is back.",
    "usage-limit": "\nIt gave no reset time that can be waited for. Run again once the limit has reset.",
  }[kind]
  return { outcome: "trouble", fatal: kind === "fatal" || kind === "usage-limit", message: message + next }
}

/** How long to wait before the next try; undefined to give up. */
function waitAfter(
  trouble: Trouble,
  setbacks: { crashes: number; overloads: number; waitedMs: number },
  tries: number,
  timeoutMs: number | null,
): number | undefined {
  if (trouble.kind === "fatal") return undefined
  if (trouble.kind === "crash") return ++setbacks.crashes < tries ? 200 : undefined
  if (trouble.kind === "usage-limit") {
    if (trouble.resetsAt === undefined) return undefined
    const untilReset = trouble.resetsAt - Date.now()
    // A reset time that has passed is backed off from like any overload.
    if (untilReset > 0) return untilReset < LONGEST_WAIT_MS ? untilReset + 1000 : undefined
  }
  const waitMs = BACK_OFF_MS[setbacks.overloads++]
  setbacks.waitedMs += waitMs ?? 0
  return setbacks.waitedMs <= (timeoutMs ?? Infinity) ? waitMs : undefined
}

/** Ends by the wall clock or by elapsed time, whichever comes first: a laptop sleeps, and a clock may be set back. */
async function waitUntil(time: number, ms: number, signal: AbortSignal): Promise<void> {
  const start = performance.now()
  while (!signal.aborted) {
    const left = Math.min(time - Date.now(), ms - (performance.now() - start))
    if (left <= 0) return
    await sleep(Math.min(left, 30_000), undefined, { signal }).catch(() => {})
  }
}
