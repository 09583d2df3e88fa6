// From the settings that reach one loop to its plan.
import { isJudgedCheck } from "../plan/checks.js"
import { bareLoop, FILE_LIMITS } from "../plan/defaults.js"
import type { Check, GitPlan, JudgesPlan, LoopPlan, SandboxPlan, WorkerPlan } from "../plan/plan.js"
import type { Report } from "./diagnostics.js"
import type { Layer, Settings } from "./settings.js"

type Values = Partial<Settings>

export function loopPlan(layer: Layer, report: Report): LoopPlan {
  const { values } = layer
  const plan = bareLoop({ text: values.goal ?? "" }, FILE_LIMITS)
  const withRunner = <C extends Check>(check: C): C =>
    check.kind === "test" && values.runTestsWith ? { ...check, runWith: values.runTestsWith } : check
  const checks = (values.checks ?? []).map(withRunner)
  if (values.humanReview) checks.push({ kind: "human", text: `The goal is met: ${values.goal}` })
  return {
    ...plan,
    ...pick(values, ["roundsWarning", "protect", "mayChange", "mayWrite", "hide", "keepBest", "also"]),
    ...pick(values, ["mayUse", "unconfinedChecks"]),
    worker: { ...plan.worker, ...pick(values, ["agent", "permissions"]), ...models(layer, report) },
    checks,
    judges: judges(plan.judges, values, checks),
    limits: { ...plan.limits, ...pick(values, ["rounds", "usd", "timeoutMs", "checkTimeoutMs", "stall"]) },
    cycle: { ...plan.cycle, ...values.cycle, ...pick(values, ["whenFails", "whenPasses", "whenBlocked"]) },
    context: {
      ...plan.context,
      ...pick(values, ["lookAt", "examples", "knowledge", "planFile", "memoryFile", "skills", "servers"]),
    },
    gates: { ...plan.gates, ...pick(values, ["allow", "askBefore", "approveBefore", "approvePlan"]) },
    hooks: (values.hooks ?? []).map(({ at, check }) => ({ at, check: withRunner(check) })),
    ...sandbox(values),
  }
}

/** Git is touched only as far as was asked: a pull request needs a push, and a push needs a branch and a commit. */
export function gitPlan({ values, lines }: Layer, report: Report): GitPlan | undefined {
  const { gitWork, gitCommit, gitPush, pullRequest = false } = values
  if (!gitWork && !gitCommit && gitPush === undefined && !pullRequest) return undefined
  const push = gitPush ?? pullRequest
  const work = gitWork ?? { where: push ? "branch" : "place" }
  const commit = gitCommit ?? (push || work.where !== "place" ? "met" : "never")
  const line = pullRequest ? lines.pullRequest : lines.gitPush
  if (line && pullRequest && !push) {
    report.error(line, "A pull request needs a push, which `do not push` forbids.", "Remove one of the two lines.")
  } else if (line && push && commit === "never") {
    report.error(
      line,
      "With no commits there is nothing to push.",
      "Remove this line, or `commit when the goal is met`.",
    )
  }
  return { ...work, commit, push, pullRequest }
}

function judges(bare: JudgesPlan, values: Values, checks: Check[]): JudgesPlan {
  const onlyWayToAsk = values.everyRound === true && !checks.some(isJudgedCheck)
  const goal = values.panel !== undefined || checks.length === 0 || onlyWayToAsk
  return { ...bare, goal, ...pick(values, ["panel", "rule", "everyRound", "auditor", "attach"]) }
}

function models({ values, lines }: Layer, report: Report): Pick<WorkerPlan, "model" | "planModel" | "fastModel"> {
  const named = { fast: values.fastModel, strong: values.strongModel }
  const tiers = { plan: "fast", act: "strong", also: "fast", ...values.tiers } as const
  if (lines.tiers && !named.fast && Object.values(values.tiers ?? {}).includes("fast")) {
    report.error(lines.tiers, "No fast model is named.", "Add `fast MODEL` to this line.")
  }
  const model = named[tiers.act]
  const other = (name: string | undefined): string | undefined => (name === model ? undefined : name)
  const plans = values.approvePlan || (values.cycle?.plan ?? true)
  const all = { model, planModel: plans ? other(named[tiers.plan]) : undefined, fastModel: other(named[tiers.also]) }
  return pick(all, ["model", "planModel", "fastModel"])
}

function sandbox(values: Values): { sandbox?: SandboxPlan } {
  // `no network access` beside `allow egress to` closes all but those hosts.
  const limits = {
    ...(values.noNetwork && { egress: [] }),
    ...pick(values, ["egress", "cpus", "memoryBytes", "timeMs", "cannotReach"]),
  }
  return Object.keys(limits).length > 0 ? { sandbox: { cannotReach: [], ...limits } } : {}
}

/** Those of `keys` that are set. */
export function pick<T extends object, K extends keyof T>(values: T, keys: readonly K[]): Partial<Pick<T, K>> {
  const picked: Partial<Pick<T, K>> = {}
  for (const key of keys) if (values[key] !== undefined) picked[key] = values[key]
  return picked
}
