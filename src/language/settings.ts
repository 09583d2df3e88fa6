import { isDeepStrictEqual } from "node:util"
import type {
  Action,
  AgentRef,
  Check,
  GitPlan,
  Hook,
  JudgeRef,
  LimitsPlan,
  NotifyPlan,
  Permissions,
  VoteRule,
} from "../plan/plan.js"
import type { Line } from "./lines.js"

export type Tier = "fast" | "strong"

/** The settings that hold several entries. Their lines may be repeated. */
export interface Lists {
  checks: Check[]
  hooks: Hook[]
  protect: string[]
  mayChange: string[]
  mayWrite: string[]
  mayUse: string[]
  hide: string[]
  attach: string[]
  lookAt: string[]
  examples: string[]
  knowledge: string[]
  skills: string[]
  servers: string[]
  allow: string[]
  askBefore: string[]
  approveBefore: string[]
  also: string[]
  egress: string[]
  cannotReach: string[]
  notify: NotifyPlan[]
}

/** All that lines can say. Each key is inherited or overridden on its own. Files are relative to the project folder. */
export interface Settings extends Lists, LimitsPlan {
  goal: string
  runTestsWith: string
  humanReview: true
  agent: AgentRef
  strongModel: string
  fastModel: string
  tiers: Partial<Record<"plan" | "act" | "also", Tier>>
  permissions: Permissions
  panel: JudgeRef[]
  rule: VoteRule
  everyRound: true
  auditor: JudgeRef
  roundsWarning: string
  keepBest: true
  unconfinedChecks: true
  cycle: { plan: boolean; act: boolean }
  whenFails: Action[]
  whenPasses: Action[]
  whenBlocked: Action[]
  approvePlan: true
  planFile: string
  memoryFile: string
  target: string
  noNetwork: true
  cpus: number
  memoryBytes: number
  timeMs: number
  gitWork: Pick<GitPlan, "where" | "branch">
  gitCommit: GitPlan["commit"]
  gitPush: boolean
  pullRequest: boolean
  /** Null for `manual`. */
  schedule: string | null
  runsAs: string
}

export type Key = keyof Settings

/** What one block says, or several laid over each other. */
export interface Layer {
  values: Partial<Settings>
  lines: Partial<Record<Key, Line>>
  /** The characters that it was read from: a measure of what it adds to each plan that inherits it. */
  size: number
}

export const GIT_KEYS: readonly Key[] = ["gitWork", "gitCommit", "gitPush", "pullRequest"]

/** These belong to a run as a whole, so that no part of it can have its own. */
export const WHOLE_RUN_KEYS: readonly Key[] = [...GIT_KEYS, "notify", "schedule", "runsAs"]

/** A loop that adds a restriction of its own must not thereby lose the project's. */
const RESTRICTIONS = ["protect", "hide", "askBefore", "approveBefore", "cannotReach", "hooks"] as const

export function emptyLayer(): Layer {
  return { values: {}, lines: {}, size: 0 }
}

/** The nearer setting wins, except that restrictions add up. */
export function overlay(outer: Layer, nearer: Layer): Layer {
  const values = { ...without(outer, displacedBy(nearer.values, outer.values)).values, ...nearer.values }
  for (const key of RESTRICTIONS) {
    const [first, second] = [outer.values[key], nearer.values[key]]
    if (first && second) Object.assign(values, { [key]: [...new Set([...first, ...second])] })
  }
  return { values, lines: { ...outer.lines, ...nearer.lines }, size: outer.size + nearer.size }
}

function without(layer: Layer, keys: readonly Key[]): Layer {
  if (!keys.some((key) => key in layer.values)) return layer
  const kept = Object.entries(layer.values).filter(([key]) => !keys.includes(key as Key))
  return { ...layer, values: Object.fromEntries(kept) }
}

/** Outer settings that only made sense beside one that is now overridden. */
function displacedBy(nearer: Partial<Settings>, outer: Partial<Settings>): Key[] {
  const keys: Key[] = []
  if (nearer.agent && outer.agent && !isDeepStrictEqual(nearer.agent, outer.agent)) {
    keys.push("strongModel", "fastModel", "tiers")
  }
  if (nearer.rounds !== undefined) keys.push("roundsWarning")
  if (nearer.noNetwork) keys.push("egress")
  if (nearer.gitCommit === "never") keys.push("gitPush", "pullRequest")
  if (nearer.gitPush === false) keys.push("pullRequest")
  return keys
}
