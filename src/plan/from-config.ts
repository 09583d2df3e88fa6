import { resolve } from "node:path"
import { LoopError } from "../errors.js"
import { parsePredicate } from "../language/predicate.js"
import type {
  AgentSpec,
  CheckSpec,
  Duration,
  ExecuteSpec,
  JudgeSpec,
  Limits,
  LoopConfig,
  NotifySpec,
  Prompt,
} from "./config.js"
import { bareLoop, LIBRARY_LIMITS } from "./defaults.js"
import { parseDuration } from "./duration.js"
import { type Functions, type LoopSpec, noFunctions } from "./functions.js"
import type {
  AgentRef,
  Check,
  GitPlan,
  JudgeRef,
  JudgesPlan,
  LimitsPlan,
  LoopPlan,
  NotifyPlan,
  PromptRef,
} from "./plan.js"
import { verifyLoopConfig } from "./schema.js"

/** Validates a config and turns it into a plan. `cwd` is what a relative or absent `root` is taken from. */
export function specFromConfig(config: unknown, cwd: string, defaults = LIBRARY_LIMITS): LoopSpec<LoopPlan> {
  verifyLoopConfig(config)
  const functions = noFunctions()
  const execute = phaseOf(config.execute)
  if (
    execute.agent &&
    config.agent &&
    execute.agent !== config.agent &&
    !config.verify &&
    !config.judges &&
    config.doneWhen
  ) {
    throw conflict(
      "`agent` would do nothing, since `execute.agent` is the worker and there is no judge.",
      "Remove one of them.",
    )
  }
  const agent = execute.agent ?? config.agent
  const checks = listOf(config.doneWhen).map((check) => checkOf(check, functions))
  const plan: LoopPlan = {
    ...bareLoop(promptOf(config.goal, "goal", functions), limitsOf(config.limits ?? {}, defaults)),
    workspace: config.workspace ?? "workspace",
    worker: {
      agent: agent && agentOf(agent, "worker", functions),
      model: execute.model,
      prompt: execute.prompt === undefined ? undefined : promptOf(execute.prompt, "execute", functions),
      permissions: execute.permissions ?? config.permissions ?? "auto",
    },
    checks,
    judges: judgesOf(config, checks, functions),
    protect: listOf(config.protect),
    mayChange: listOf(config.mayChange),
    mayWrite: listOf(config.mayWrite),
    ...(config.mayUse !== undefined && { mayUse: listOf(config.mayUse) }),
    ...(config.unconfinedChecks && { unconfinedChecks: true }),
    hide: listOf(config.hide),
    keepBest: config.keepBest ?? false,
    git: config.git && gitOf(config.git),
    notify: listOf(config.notify).map(notifyOf),
  }
  return { root: resolve(cwd, config.root ?? "."), name: config.name ?? "default", plan, functions }
}

function judgesOf(config: LoopConfig, checks: Check[], functions: Functions): JudgesPlan {
  const { panel, rule = "majority", everyRound = false, auditor, attach, claim = true } = config.judges ?? {}
  const verify = phaseOf(config.verify)
  if (panel && (verify.agent || verify.model)) {
    throw conflict("`verify` names an agent or model, and so does `judges.panel`.", "Move it into the panel.")
  }
  // Where the worker has an agent of its own, `agent` is left to be the judge.
  const agent = verify.agent ?? (phaseOf(config.execute).agent ? config.agent : undefined)
  const seats = panel ?? (agent || verify.model ? [{ agent, model: verify.model }] : [])
  return {
    goal: config.verify !== undefined || config.judges !== undefined || checks.length === 0,
    panel: seats.map((seat, n) => judgeOf(seat, seats.length > 1 ? `judge ${n + 1}` : "judge", functions)),
    auditor: auditor ? judgeOf(auditor === true ? {} : auditor, "auditor", functions) : undefined,
    ...{ rule, everyRound, claim, attach: listOf(attach) },
    prompt: verify.prompt === undefined ? undefined : promptOf(verify.prompt, "verify", functions),
    permissions: verify.permissions ?? config.permissions ?? "read",
  }
}

function phaseOf(phase: Prompt | ExecuteSpec | undefined): ExecuteSpec {
  return typeof phase === "object" && !("file" in phase) ? phase : { prompt: phase }
}

function promptOf(prompt: Prompt, name: string, functions: Functions): PromptRef {
  if (typeof prompt === "string") return { text: prompt }
  if (typeof prompt === "object") return { file: prompt.file }
  functions.prompts[name] = prompt
  return { function: name }
}

function agentOf(agent: AgentSpec, name: string, functions: Functions): AgentRef {
  if (typeof agent === "string") return { kind: agent }
  if (typeof agent === "object")
    return "acp" in agent ? { kind: "acp", command: agent.acp } : { kind: "command", command: agent.command }
  functions.agents[name] = agent
  return { kind: "function", name }
}

function judgeOf(judge: JudgeSpec, name: string, functions: Functions): JudgeRef {
  if (typeof judge !== "object") return { agent: agentOf(judge, name, functions) }
  const { model, reviewer } = judge as { model?: string; reviewer?: string }
  const agent = "acp" in judge || "command" in judge ? judge : judge.agent
  return { agent: agent && agentOf(agent, name, functions), model, reviewer }
}

function checkOf(check: CheckSpec, functions: Functions): Check {
  if (typeof check === "string") return parsePredicate(check)
  if (typeof check === "function") {
    const count = Object.keys(functions.checks).length
    const name = check.name && !(check.name in functions.checks) ? check.name : `check${count + 1}`
    functions.checks[name] = check
    return { kind: "function", name }
  }
  switch (check.kind) {
    case "command":
      return { ...check, expect: check.expect ?? "passes", times: check.times ?? 1, unseen: check.unseen ?? false }
    case "test":
      return { ...check, times: check.times ?? 1, unseen: check.unseen ?? false }
    case "metric":
      return { ...check, runs: check.runs ?? 1 }
    case "skill":
      return { ...check, on: check.on ?? "output" }
    default:
      return { ...check }
  }
}

function limitsOf(limits: Limits, defaults: LimitsPlan): LimitsPlan {
  const amount = (given: number | undefined, fallback: number | null): number | null =>
    given === Infinity ? null : (given ?? fallback)
  const time = (given: Duration | undefined, fallback: number | null): number | null =>
    given === undefined ? fallback : (parseDuration(given) ?? null)
  return {
    rounds: amount(limits.rounds, defaults.rounds),
    usd: amount(limits.usd, defaults.usd),
    timeoutMs: time(limits.timeout, defaults.timeoutMs),
    checkTimeoutMs: time(limits.checkTimeout, defaults.checkTimeoutMs),
    stall: amount(limits.stall, defaults.stall),
  }
}

function gitOf({
  branch,
  where = branch ? "branch" : "place",
  commit = "met",
  pullRequest = false,
  push = pullRequest,
}: Partial<GitPlan>): GitPlan {
  if (branch && where === "place")
    throw conflict('`git.branch` is set, but `git.where` is "place".', 'Use "branch" or "worktree".')
  if (pullRequest && !push)
    throw conflict("`git.pullRequest` needs a push, but `git.push` is false.", "Remove one of them.")
  if (push && commit === "never")
    throw conflict('`git.push` has nothing to push, since `git.commit` is "never".', "Remove one of them.")
  return { where, branch, commit, push, pullRequest }
}

function notifyOf(target: NotifySpec): NotifyPlan {
  if (target === "slack") return { kind: "slack" }
  return "webhook" in target ? { kind: "webhook", url: target.webhook } : { kind: "command", command: target.command }
}

function listOf<T>(value: T | T[] | undefined): T[] {
  return value === undefined ? [] : Array.isArray(value) ? [...value] : [value]
}

function conflict(problem: string, next: string): LoopError {
  return new LoopError("bad-config", problem, next)
}
