// From a config to a plan. The table reads most keys; here are those that speak of several settings at once.
import { resolve } from "node:path"
import { type AgentRef, agentSchema, PERMISSIONS, withConfigEffort } from "./agents.js"
import { type Contradiction, loopPlan, wholeRunPlan } from "./build.js"
import type { Permissions } from "./callbacks.js"
import { type LoopSpec, noFunctions } from "./functions.js"
import type { LoopPlan } from "./plan.js"
import { badConfig, byForm, converted, has, is, isRecord, object, readConfig, type Schema, TEXT } from "./schema.js"
import { putAt, SETTINGS, type SettingValues, valueAt } from "./table.js"

/** The keys that are no setting of their own, once they are read. */
interface OtherKeys {
  root?: string
  name?: string
  execute?: { agent?: AgentRef; effort?: string; permissions?: Permissions }
  verify?: { agent?: AgentRef; model?: string; effort?: string }
  judges?: object
  git?: { branch?: string }
}

const KEYS: Record<string, Schema<unknown>> = {
  ...Object.fromEntries(SETTINGS.map(({ inConfig, schema }) => [inConfig.join("."), schema])),
  root: TEXT,
  name: TEXT,
  "execute.agent": agentSchema("worker"),
  "execute.effort": TEXT,
  "execute.permissions": PERMISSIONS,
  "verify.agent": agentSchema("judge"),
  "verify.model": TEXT,
  "verify.effort": TEXT,
  "git.branch": TEXT,
}

const AGENT_KEYS = /^(goal|execute\..*|agent|orElse|permissions|mayUse|mayWrite|workspace|root|limits\.(usd|timeout))$/

const CONTRADICTIONS: Record<Contradiction, [problem: string, next: string]> = {
  "no-fast-model": ["`tiers` gives a step the fast model, but none is named.", "Add `fastModel`."],
  "never-stalls": [
    "`whenStalled` is set, but `limits.stall` is Infinity, so the loop never stalls.",
    "Remove one of them.",
  ],
  "no-results": [
    "`resultsIn` is set, but `doneWhen` has no command or test check to write them.",
    "Add one, or remove it.",
  ],
  "nobody-to-judge": [
    "`judges.nobody` is set, but the config asks for a judge, or has nothing that a command decides.",
    "Remove it, or give `doneWhen` only checks that need no judge.",
  ],
  "message-without-commit": ['`git.message` is set, but `git.commit` is "never".', "Remove one of them."],
  "pull-request-without-push": ["`git.pullRequest` needs a push, but `git.push` is false.", "Remove one of them."],
  "push-without-commit": ['`git.push` has nothing to push, since `git.commit` is "never".', "Remove one of them."],
}

/** Validates a config and turns it into a plan. `cwd` is what a relative or absent `root` is taken from. */
export function specFromConfig(config: unknown, cwd: string): LoopSpec<LoopPlan> {
  const functions = noFunctions()
  // Where the worker has an agent of its own, `agent` is left to be the judge.
  const agentJudges = valueAt(Object(config), ["execute", "agent"]) !== undefined
  const given = readConfig(
    schemaOf({ ...KEYS, ...(agentJudges && { agent: agentSchema("judge") }) }),
    config,
    "",
    functions,
  )
  const stated: SettingValues = {}
  for (const { name, inConfig, configDefault } of SETTINGS) {
    const value = valueAt(given, inConfig)
    putAt(stated, [name], value === undefined ? configDefault : value)
  }
  const values = { ...stated, ...agentsOf(given, stated), ...gitOf(given, stated) }
  const refuse = (contradiction: Contradiction): never => {
    throw badConfig(...CONTRADICTIONS[contradiction])
  }
  const plan = { ...loopPlan(values, refuse), ...wholeRunPlan(values, refuse) }
  if (stated.judgeGoal === false) plan.judges.checksDecide = true
  if (stated.judgeGoal === false && plan.judges.goal) {
    throw badConfig(
      "`judges.goal` is false, which leaves nothing to decide on or to ask about.",
      "Add a check to `doneWhen`.",
    )
  }
  refuseIdleAgent(config as Record<string, unknown>)
  return { root: resolve(cwd, given.root ?? "."), name: given.name ?? "default", plan, functions }
}

export function verifyAgentConfig(config: unknown): void {
  const keys = Object.entries(KEYS).filter(([key]) => AGENT_KEYS.test(key))
  readConfig(schemaOf(Object.fromEntries(keys)), config)
}

/** The schema of a config with these keys, in which "limits.usd" is the key `usd` of the object `limits`. */
function schemaOf({ goal, ...keys }: Record<string, Schema<unknown>>): Schema<OtherKeys> {
  const tree: Record<string, Schema<unknown> | Record<string, Schema<unknown>>> = {}
  for (const [key, schema] of Object.entries(keys)) putAt(tree, key.split("."), schema)
  const fields = Object.entries(tree).map(([key, held]) => {
    if (typeof held === "function") return [key, held]
    return [key, held.prompt ? promptOrOptions(held.prompt, object({}, held)) : object({}, held)]
  })
  return object({ goal: goal as Schema<unknown> }, Object.fromEntries(fields)) as Schema<OtherKeys>
}

/** `execute` and `verify` take a prompt alone in place of `{ prompt }`. */
function promptOrOptions(prompt: Schema<unknown>, options: Schema<unknown>): Schema<unknown> {
  return byForm((given) => {
    if (isRecord(given) && !has(given, "file")) return options
    const mixed = isRecord(given) && Object.keys(given).find((key) => key !== "file")
    if (mixed) return is(`either { file } or { prompt: { file }, ${mixed} }`, () => false)
    return converted(prompt, (ref) => ({ prompt: ref }))
  })
}

function agentsOf({ execute = {}, verify, judges }: OtherKeys, stated: SettingValues): SettingValues {
  if (stated.panel && (verify?.agent || verify?.model || verify?.effort)) {
    throw badConfig("`verify` names an agent or model, and so does `judges.panel`.", "Move it into the panel.")
  }
  const keys = Object.keys(judges ?? {})
  const asksForJudges =
    judges !== undefined && (keys.length === 0 || keys.some((key) => !/^(nobody|rulings)$/.test(key)))
  const program = verify?.agent ?? (execute.agent || verify?.effort ? stated.agent : undefined)
  const judge = { agent: withConfigEffort(program, verify?.effort, "verify.effort"), model: verify?.model }
  return {
    agent: withConfigEffort(execute.agent ?? stated.agent, execute.effort, "execute.effort"),
    permissions: execute.permissions ?? stated.permissions,
    panel: stated.panel ?? (judge.agent || judge.model ? [judge] : []),
    judgeGoal: stated.judgeGoal ?? (verify !== undefined || asksForJudges),
    judgePermissions: stated.judgePermissions ?? stated.permissions,
  }
}

function refuseIdleAgent({ agent, execute, verify, judges, doneWhen }: Record<string, unknown>): void {
  const worker = isRecord(execute) && execute.agent
  if (!worker || !agent || worker === agent || verify || judges || !doneWhen) return
  const problem = "`agent` would do nothing, since `execute.agent` is the worker and there is no judge."
  throw badConfig(problem, "Remove one of them.")
}

/** Unlike a `git:` block, a config's `git` commits unless it says otherwise, and leaves its place only if told to. */
function gitOf({ git }: OtherKeys, { gitWork, gitCommit = "met" }: SettingValues): SettingValues {
  if (!git) return {}
  const where = gitWork?.where ?? (git.branch ? "branch" : "place")
  if (git.branch && where === "place") {
    throw badConfig('`git.branch` is set, but `git.where` is "place".', 'Use "branch" or "worktree".')
  }
  return { gitWork: { where, branch: git.branch }, gitCommit }
}
