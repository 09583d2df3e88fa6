// From the settings that a config or a .loop file gives to a plan.
import { type Check, isJudgedCheck } from "./checks.js"
import type { GitPlan, LoopPlan, Plan, WorkerPlan } from "./plan.js"
import type { TableRow } from "./setting.js"
import { itemFieldsIn } from "./settings/git.js"
import { putAt, SETTINGS, type SettingValues, WHOLE_RUN_SETTINGS } from "./table.js"

/** Settings that cannot stand together. Each front end says so in its own words. */
export type Contradiction =
  | "no-fast-model"
  | "nobody-to-judge"
  | "never-stalls"
  | "no-results"
  | "message-without-commit"
  | "pull-request-without-push"
  | "push-without-commit"

type Refuse = (contradiction: Contradiction) => void

const LOOP_SETTINGS = SETTINGS.filter(({ wholeRun }) => !wholeRun)

/** A loop with each of `values` in its place as it is, and the default for all else. */
export function plainLoop(values: SettingValues): LoopPlan {
  const loop = {
    kind: "loop",
    sources: [],
    notify: [],
    warnings: [],
    cycle: { plan: false, act: true, ...values.cycle },
  }
  return placed(LOOP_SETTINGS, values, loop) as LoopPlan
}

/** One loop, with the settings that depend on each other worked out. It lacks those of the run as a whole. */
export function loopPlan(values: SettingValues, refuse: Refuse): LoopPlan {
  const { goal, runTestsWith, resultsIn, humanReview, panel, everyRound } = values
  const withRunner = <C extends Check>(check: C): C =>
    check.kind === "test" && runTestsWith ? { ...check, runWith: check.runWith ?? runTestsWith } : check
  const withResults = (check: Check): Check =>
    resultsIn?.length && (check.kind === "command" || check.kind === "test") ? { ...check, results: resultsIn } : check
  const plan = plainLoop(values)
  plan.checks = plan.checks.map(withRunner).map(withResults)
  plan.hooks = plan.hooks.map(({ at, check }) => ({ at, check: withRunner(check) }))
  if (resultsIn?.length && !plan.checks.some((check) => "results" in check)) refuse("no-results")
  if (humanReview)
    plan.checks.push({ kind: "human", text: `The goal is met${goal && "text" in goal ? `: ${goal.text}` : "."}` })
  const nothingElseToJudge = everyRound === true && !plan.checks.some(isJudgedCheck)
  plan.judges.goal = (values.judgeGoal ?? panel !== undefined) || plan.checks.length === 0 || nothingElseToJudge
  const needsJudge = plan.judges.goal || plan.judges.panel.length > 0 || plan.checks.some(isJudgedCheck)
  if (plan.judges.nobody && needsJudge) refuse("nobody-to-judge")
  plan.worker = withModels(plan.worker, values, refuse)
  if (plan.worker.whenStalled && plan.limits.stall === null) refuse("never-stalls")
  // `no network access` beside `allow egress to` closes all but those hosts.
  if (values.noNetwork) plan.sandbox = { cannotReach: [], egress: [], ...plan.sandbox }
  else if (plan.sandbox) plan.sandbox.cannotReach ??= []
  return plan
}

/** What a plan of any kind takes from the settings of the run as a whole. */
export function wholeRunPlan(
  values: SettingValues,
  refuse: Refuse,
): Pick<Plan, "git" | "notify" | "schedule" | "runsAs" | "inAllMs"> {
  const { git, ...plan } = placed(WHOLE_RUN_SETTINGS, { ...values, schedule: values.schedule ?? undefined }, {}) as Plan
  const { gitWork, gitCommit, gitMessage, gitPush, pullRequest = false } = values
  if (!gitWork && !gitCommit && !gitMessage && gitPush === undefined && !pullRequest) return plan
  // Git is touched only as far as was asked: a pull request needs a push, and a push needs a branch and a commit.
  const push = gitPush ?? pullRequest
  const work: Pick<GitPlan, "where" | "branch"> = gitWork ?? { where: push ? "branch" : "place" }
  const when = [gitMessage, work.branch ?? git?.branch].flatMap(itemFieldsIn).length > 0 ? "story" : "met"
  const commit = gitCommit ?? (push || gitMessage || work.where !== "place" ? when : "never")
  if (pullRequest && !push) refuse("pull-request-without-push")
  else if (push && commit === "never") refuse("push-without-commit")
  else if (gitMessage && commit === "never") refuse("message-without-commit")
  return { ...plan, git: { ...work, ...git, commit, push, pullRequest } }
}

function placed(rows: TableRow[], values: Record<string, unknown>, plan: object): object {
  for (const { name, inPlan, default: fallback } of rows) {
    // A default list is made anew, or adding to one plan's would add to every plan's.
    const value = values[name] !== undefined ? values[name] : Array.isArray(fallback) ? [...fallback] : fallback
    if (inPlan && value !== undefined) putAt(plan, inPlan, value)
  }
  return plan
}

/** A plan names the model that acts, and another step's model only where that differs. */
function withModels(
  { model: strong, fastModel: fast, ...worker }: WorkerPlan,
  values: SettingValues,
  refuse: Refuse,
): WorkerPlan {
  if (!fast && Object.values(values.tiers ?? {}).includes("fast")) refuse("no-fast-model")
  const { plan = "fast", act = "strong", also = "fast" } = values.tiers ?? {}
  const [model, planModel, fastModel] = [act, plan, also].map((tier) => (tier === "fast" ? fast : strong))
  const plans = values.approvePlan || (values.cycle?.plan ?? true)
  return {
    ...worker,
    ...(model && { model }),
    ...(plans && planModel && planModel !== model && { planModel }),
    ...(fastModel && fastModel !== model && { fastModel }),
  }
}
