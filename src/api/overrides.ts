// The flags of `loop run` that change the plan.

import { AGENT_NAMES, type AgentChoice } from "../plan/agents.js"
import { DURATION_FORMS, parseDuration } from "../plan/duration.js"
import type { LoopSpec } from "../plan/functions.js"
import { mapPlans } from "../plan/map.js"
import { readAgents } from "../plan/or-else.js"
import type { AgentRef, LimitsPlan, LoopPlan, Plan } from "../plan/plan.js"
import { closest } from "../plan/suggest.js"
import { Mistake, Phrase } from "../plan/syntax/phrase.js"
import { parseSpan, parseTime, TIME_FORMS } from "../plan/time.js"
import { shellQuote } from "../process/run.js"
import { refuseFlag } from "./basics.js"
import { type GitFlags, withGitFlags } from "./git-flags.js"

export interface OverrideFlags extends GitFlags {
  agent?: string
  model?: string
  rounds?: string
  usd?: string
  timeout?: string
}

export interface Overrides extends GitFlags {
  agent?: AgentRef
  orElse?: AgentChoice[]
  model?: string
  limits: Partial<LimitsPlan>
}

const UNLIMITED = /^(unlimited|infinity)$/i
const SPAN_FORMS = 'Give a length of time with its unit, as in "8h", "90m" or "1h 30m".'

export function readOverrides({ branch, pr, agent, model, rounds, usd, timeout }: OverrideFlags): Overrides {
  const limits: Partial<LimitsPlan> = {}
  if (rounds !== undefined) limits.rounds = UNLIMITED.test(rounds) ? null : readCount("--rounds", rounds)
  if (usd !== undefined) limits.usd = UNLIMITED.test(usd) ? null : readDollars(usd)
  if (timeout !== undefined) {
    limits.timeoutMs = UNLIMITED.test(timeout)
      ? null
      : (parseDuration(timeout) ?? refuseFlag("--timeout", timeout, DURATION_FORMS))
  }
  if (model !== undefined && !/^[^\s-]/.test(model)) refuseFlag("--model", model, "Give a model's name.")
  const worker = agent === undefined ? {} : readWorker(agent.trim())
  return { ...worker, ...(model && { model }), branch, pr, limits }
}

/** Each part gets every override. `--usd` is also the budget that the parts share. */
export function overridden(spec: LoopSpec, overrides: Overrides): LoopSpec {
  const { usd } = overrides.limits
  const change = (plan: Plan): Plan =>
    plan.kind === "loop" ? inLoop(plan, overrides) : usd === undefined ? plan : { ...plan, usd }
  return withGitFlags({ ...spec, plan: mapPlans(spec.plan, change) }, overrides)
}

export interface DeadlineFlags {
  until?: string
  for?: string
}

/** Epoch milliseconds: the earlier of `--until` and `--for`. Infinity lifts the file's limit, and undefined leaves it. */
export function readDeadline({ until, for: span }: DeadlineFlags): number | undefined {
  const now = Date.now()
  const times: number[] = []
  if (until !== undefined) {
    const next = parseSpan(until) && /[a-z]/i.test(until) ? "For a length of time, give --for." : TIME_FORMS
    const time = parseTime(until, now) ?? refuseFlag("--until", until, next)
    times.push(time > now ? time : refuseFlag("--until", until, "That time has passed. Give a later one."))
  }
  if (span !== undefined) {
    const next = parseTime(span, now) ? "For a time of day, give --until." : SPAN_FORMS
    // Whoever types a bare 8 at night does not mean seconds.
    const ms = /[a-z]/i.test(span) ? parseSpan(span) : undefined
    times.push(UNLIMITED.test(span) ? Infinity : now + (ms ?? refuseFlag("--for", span, next)))
  }
  return times.length > 0 ? Math.min(...times) : undefined
}

export function readCount(flag: string, typed: string): number {
  return /^0*[1-9]\d{0,14}$/.test(typed) ? Number(typed) : refuseFlag(flag, typed, "Give a whole number, 1 or more.")
}

function readDollars(typed: string): number {
  const usd = Number(/^\$?(\d{1,9}(?:\.\d+)?|\.\d+)$/.exec(typed)?.[1])
  return usd > 0 ? usd : refuseFlag("--usd", typed, "Give an amount above 0, such as 5 or 0.50, or `unlimited`.")
}

/** Takes the forms of `run with` too. */
function readWorker(typed: string): Pick<Overrides, "agent" | "model" | "orElse"> {
  const [, kind, command] = /^(acp|command):\s*(\S.*)$/s.exec(typed) ?? []
  if (command) return { agent: { kind: kind === "acp" ? "acp" : "command", command } }
  try {
    const phrase = new Phrase(typed)
    const worker = readAgents(phrase)
    phrase.end()
    return worker
  } catch (error) {
    if (!(error instanceof Mistake)) throw error
    if (/\beffort$|\bor else\b/i.test(typed)) return refuseFlag("--agent", typed, `${error.problem} ${error.next}`)
    const meant = /^\.{0,2}\//.test(typed) ? shellQuote(`command:${typed}`) : closest(typed, AGENT_NAMES)
    const forms = `Give ${AGENT_NAMES.join(", ")}, "acp:COMMAND" for an ACP agent, or "command:COMMAND" for any program.`
    return refuseFlag("--agent", typed, meant ? `Did you mean ${meant}?` : forms)
  }
}

function inLoop(plan: LoopPlan, { agent, model, orElse, limits }: Overrides): LoopPlan {
  const { prompt, permissions, whenStalled, agent: written } = plan.worker
  // The file's models and effort belong to the file's agent.
  const replaced = agent && written && agent.kind !== written.kind
  const effort = !replaced && written?.effort && { effort: written.effort }
  const worker = {
    ...(replaced ? { prompt, permissions } : plan.worker),
    ...(agent && { agent: { ...effort, ...agent } }),
  }
  // `--agent` stands for the whole of the `run with` line, and for no other.
  const lists = { orElse: agent ? orElse : plan.worker.orElse, whenStalled }
  return {
    ...plan,
    worker: { ...worker, ...lists, ...(model && { model, planModel: undefined }) },
    limits: { ...plan.limits, ...limits },
  }
}
