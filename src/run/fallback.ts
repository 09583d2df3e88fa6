// One turn, given to the first of a list of agents that can take it, and tried again through trouble that passes.
import { setTimeout as sleep } from "node:timers/promises"
import type { Trouble } from "../agents/agent.js"
import { type Availability, guessedReturn, nextToTry, type Outage } from "../core/outages.js"
import { formatDuration } from "../plan/duration.js"
import { idOf, type ListedAgent, nameOf } from "./listed.js"
import type { FailedTry, TurnContext, TurnEnd } from "./turn.js"

export interface ListedTurn<Agent extends ListedAgent = ListedAgent> {
  agents: Agent[]
  /** Tries in all for each agent, when it crashes. */
  tries: number
  /** `note` is to be added to the prompt. */
  attempt(agent: Agent, note: string): Promise<TurnEnd | FailedTry>
}

type FallbackContext = Pick<
  TurnContext,
  "signal" | "timeoutMs" | "deadline" | "until" | "allowance" | "warn" | "outages"
>

/** An agent, and how this turn has gone for it. */
interface Contender<Agent = ListedAgent> extends Availability {
  agent: Agent
  id: string
  trouble?: Trouble
  /** By itself it would now end the turn. */
  givenUp?: boolean
  crashes: number
  overloads: number
  waitedMs: number
}

interface Patience {
  tries: number
  timeoutMs: number | null
  now: number
}

const BACK_OFF_MS = [1, 2, 4, 8, 15, 30, 60, 120, 240].map((seconds) => seconds * 1000)
/** The longest that a vendor's usage window is, with a margin. */
const LONGEST_WAIT_MS = 8 * 86_400_000
/** A new try starts with a fresh context, on the files that the last one left. */
const HALF_DONE = "\n\nAn earlier try at this turn was cut short, so some work may be half done."

/** `agent` is the one that was tried last. It is absent if the turn ended before any could be. */
export async function takeTurn<Agent extends ListedAgent>(
  ctx: FallbackContext,
  turn: ListedTurn<Agent>,
): Promise<TurnEnd & { agent?: Agent }> {
  const list = turn.agents.map(
    (agent): Contender<Agent> => ({
      agent,
      // A share that one loop has used up says nothing to a loop with a larger share, or none.
      id: ctx.allowance === undefined ? idOf(agent) : `${idOf(agent)} ${ctx.allowance}%`,
      failures: 0,
      retryAt: 0,
      crashes: 0,
      overloads: 0,
      waitedMs: 0,
    }),
  )
  let failed: Contender<Agent> | undefined
  let note = ""
  let now = Date.now()
  for (;;) {
    const next = await choose(ctx, list, now, failed)
    if ("outcome" in next) return { ...next, agent: failed?.agent }
    const end = await turn.attempt(next.agent, note)
    const outage = outageOf(ctx, next)
    if (!("kind" in end)) {
      // An outage that another turn has come upon since this one began still holds.
      if (end.outcome === "finished" && outage && outage === next.outage)
        ctx.outages?.record({ type: "agent-back", id: next.id })
      return { ...end, agent: next.agent }
    }
    if (end.acted) note = HALF_DONE
    failed = next
    now = Date.now()
    const event = setBack(next, end, outage, { tries: turn.tries, timeoutMs: ctx.timeoutMs, now })
    if (event.certain || list.length > 1) ctx.outages?.record({ type: "agent-out", outage: event })
    next.outage = event
    if (list.every(({ givenUp }) => givenUp)) return { ...endOf(list), agent: next.agent }
  }
}

/** The agent to try next, after a wait if all are out. `failed` has just failed. */
async function choose<T extends Contender>(
  ctx: FallbackContext,
  list: T[],
  now: number,
  failed?: T,
): Promise<T | TurnEnd> {
  const pick = (time: number): { next: T; at: number } => {
    for (const each of list) if (ctx.outages) each.outage = outageOf(ctx, each)
    return nextToTry(list, time)
  }
  const { next, at } = pick(now)
  const why = troubleText(failed ?? next)
  if (at <= now) {
    if (failed) ctx.warn(`${why}\n${nameOf(next.agent)} takes the turn. This counts no round.`)
    return next
  }
  if (at > (ctx.deadline ?? Infinity) && (next.givenUp || next.trouble?.kind !== "crash")) {
    ctx.warn(why)
    return { outcome: "cut", by: "deadline", text: "" }
  }
  const trying = list.length > 1 ? `Every agent listed is out. Trying ${nameOf(next.agent)}` : "Trying"
  ctx.warn(`${why}\n${trying} again in ${formatDuration(at - now)}. This counts no round.`)
  await waitUntil(at, at - now, ctx.signal)
  if (ctx.signal.aborted) return { outcome: "cut", by: "cancel", text: "" }
  // A machine that slept may wake past the time to stop, a moment before the run's alarm rings.
  if (Date.now() >= (ctx.until ?? Infinity)) return { outcome: "cut", by: "deadline", text: "" }
  // It may also find an earlier agent back.
  return pick(Math.max(at, Date.now())).next
}

function outageOf({ outages }: FallbackContext, { id }: Contender): Outage | undefined {
  return outages?.all().find((outage) => outage.id === id)
}

/** Notes the trouble in `failed`, and returns what other turns should know of it. */
function setBack(failed: Contender, trouble: Trouble, earlier: Outage | undefined, patience: Patience): Outage {
  const { now } = patience
  const { kind: cause, message, resetsAt = 0 } = trouble
  const waitMs = waitAfter(trouble, failed, patience)
  const certain = cause === "usage-limit" && resetsAt > now && waitMs !== undefined
  const back = certain ? { until: now + waitMs, count: 0, certain } : guessedReturn(earlier, now)
  failed.failures++
  failed.trouble = trouble
  failed.givenUp = waitMs === undefined
  // While another is waited for, one that was given up on may as well be tried from time to time.
  failed.retryAt = waitMs === undefined ? back.until : now + waitMs
  return { id: failed.id, agent: nameOf(failed.agent), cause, message, ...back }
}

/** How long to wait before this agent's next try; undefined to give up. */
function waitAfter(trouble: Trouble, setbacks: Contender, { tries, timeoutMs, now }: Patience): number | undefined {
  if (trouble.kind === "fatal") return undefined
  if (trouble.kind === "crash") return ++setbacks.crashes < tries ? 200 : undefined
  if (trouble.kind === "usage-limit") {
    if (trouble.resetsAt === undefined) return undefined
    const untilReset = trouble.resetsAt - now
    // A reset time that has passed is backed off from like any overload.
    if (untilReset > 0) return untilReset < LONGEST_WAIT_MS ? untilReset + 1000 : undefined
  }
  const waitMs = BACK_OFF_MS[setbacks.overloads++]
  setbacks.waitedMs += waitMs ?? 0
  return setbacks.waitedMs <= (timeoutMs ?? Infinity) ? waitMs : undefined
}

function troubleText({ trouble, outage }: Contender): string {
  const resetsAt = trouble ? trouble.resetsAt : outage && outage.until - 1000
  const resets = resetsAt ? `\nIt resets at ${new Date(resetsAt).toLocaleString()}.` : ""
  return `${(trouble ?? outage)?.message}${resets}`
}

/** Every agent has been given up on. */
function endOf(list: Contender[]): TurnEnd {
  const troubles = list.flatMap(({ trouble }) => trouble ?? [])
  const next = {
    fatal: "",
    crash: "",
    overload: "\nTrying again did not help. Run again once the service is back.",
    "usage-limit": "\nIt gave no reset time that can be waited for. Run again once the limit has reset.",
  }
  const lines = troubles.map(({ kind, message }) => message + next[kind])
  return {
    outcome: "trouble",
    fatal: troubles.every(({ kind }) => kind === "fatal" || kind === "usage-limit"),
    message: [...(list.length > 1 ? ["No agent listed could take the turn."] : []), ...lines].join("\n"),
  }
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
