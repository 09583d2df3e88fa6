// Pipelines and flows written in code, compiled to the plan that a .loop file would give.
import { relative, sep } from "node:path"
import { LoopError } from "../errors.js"
import { defaultCap } from "../language/compile.js"
import { adopt } from "../plan/adopt.js"
import { specFromConfig } from "../plan/from-config.js"
import { type LoopSpec, noFunctions } from "../plan/functions.js"
import type { FlowStep, ForEach, LoopPlan, ParallelPlan, Plan } from "../plan/plan.js"
import {
  badConfig,
  FLAG,
  has,
  is,
  isText,
  MAX_AT_ONCE,
  OBJECT,
  object,
  readConfig,
  type Schema,
  TEXT,
  TIME_LIMIT,
  wholeUpTo,
} from "../plan/schema.js"
import { USD_LIMIT } from "../plan/settings/limits.js"
import { WHOLE_RUN_SETTINGS } from "../plan/table.js"
import { realFolder } from "../state/paths.js"

/** Gives the spec of a definition, and undefined for anything else. */
type SpecOf = (part: unknown) => LoopSpec | undefined

/** The pipeline or flow that is being put together. */
interface Assembly extends Omit<LoopSpec, "plan"> {
  defaults: Record<string, unknown>
  sources: Set<string>
  warnings: string[]
  specOf: SpecOf
}

/** Of `limits`, only `inAll` is for the run as a whole. */
const RUN_KEYS = [...new Set(WHOLE_RUN_SETTINGS.map(({ inConfig }) => inConfig[0] ?? ""))].filter(
  (key) => key !== "limits",
)
const WHOLE_KEYS = ["root", "name", ...RUN_KEYS]

/** `specFromConfig` checks these keys, as it does a loop's. */
const UNCHECKED = Object.fromEntries(WHOLE_KEYS.map((key): [string, Schema<unknown>] => [key, (given) => given]))
const PARTS = is<unknown[]>("a list that is not empty", (given) => Array.isArray(given) && given.length > 0)
const OPTIONS = {
  ...UNCHECKED,
  defaults: OBJECT,
  keepGoing: FLAG,
  limits: object({}, { usd: USD_LIMIT, inAll: TIME_LIMIT }),
}
const FOR_EACH = object(
  {},
  {
    ...{ file: is<string>("the path of a list", isText), command: TEXT, as: TEXT, atOnce: wholeUpTo(MAX_AT_ONCE) },
    keepGoing: FLAG,
    tick: is<boolean | string>("true, false or a command", (given) => typeof given === "boolean" || isText(given)),
  },
)
const STEP = object({ run: OBJECT }, { name: TEXT, resultOf: TEXT, approve: FLAG, forEach: FOR_EACH })

export function specFromParts(kind: "pipeline" | "flow", config: unknown, cwd: string, specOf: SpecOf): LoopSpec {
  const key = kind === "pipeline" ? "stages" : "steps"
  const {
    limits,
    defaults = {},
    keepGoing,
    [key]: parts,
    ...rest
  } = readConfig(object({ [key]: PARTS } as Record<typeof key, typeof PARTS>, OPTIONS), config)
  if (keepGoing !== undefined && kind === "flow")
    throw badConfig("In a flow, `keepGoing` belongs in a step's `forEach`.")
  const { plan: own, root, name } = specFromConfig({ ...rest, goal: kind }, cwd)
  const misplaced = ["goal", ...WHOLE_KEYS].find((one) => one in defaults)
  if (misplaced) throw badConfig(`\`defaults\` cannot hold \`${misplaced}\`.`)
  const whole: Assembly = { root, name, functions: noFunctions(), defaults, sources: new Set(), warnings: [], specOf }
  const body =
    kind === "pipeline"
      ? {
          kind,
          stages: parts.map((stage, n) => stageOf(stage, `stages[${n}]`, whole)),
          ...(keepGoing && { keepGoing }),
        }
      : { kind, steps: stepsOf(parts, whole) }
  const { sources, warnings, functions } = whole
  const settings = Object.fromEntries(Object.entries(own).filter(([field]) => RUN_KEYS.includes(field)))
  const inAll = limits?.inAll !== undefined && { inAllMs: limits.inAll }
  const plan = {
    ...body,
    workspace: ".",
    sources: [...sources],
    warnings,
    notify: [],
    ...settings,
    ...inAll,
    usd: null,
  }
  return { root, name, functions, plan: { ...plan, usd: limits?.usd === undefined ? defaultCap(plan) : limits.usd } }
}

function stageOf(stage: unknown, at: string, whole: Assembly): Plan | ParallelPlan {
  if (!has(stage, "parallel")) return partOf(stage, at, whole)
  const stages = readConfig(object({ parallel: PARTS }), stage, at).parallel.map((part, n): LoopPlan => {
    const plan = partOf(part, `${at}.parallel[${n}]`, whole)
    if (plan.kind === "loop") return plan
    throw badConfig(`\`${at}.parallel[${n}]\` is a ${plan.kind}, and only single loops can be stages in parallel.`)
  })
  return { kind: "parallel", stages }
}

function stepsOf(list: unknown[], whole: Assembly): FlowStep[] {
  const steps: FlowStep[] = []
  for (const [n, given] of list.entries()) {
    const at = `steps[${n}]`
    // A definition has a `run` too: its method.
    const step = has(given, "run") && !whole.specOf(given) ? readConfig(STEP, given, at) : undefined
    const plan = step ? partOf(step.run, `${at}.run`, whole) : partOf(given, at, whole)
    const { name = plan.title ?? `step ${n + 1}`, resultOf, approve = false, forEach } = step ?? {}
    if (resultOf !== undefined && steps.filter((one) => one.name === resultOf).length !== 1) {
      throw badConfig(`\`${at}.resultOf\` must be the name of exactly one earlier step.`)
    }
    const each = forEach && listOf(forEach, `${at}.forEach`)
    steps.push({ name, file: plan.sources[0] ?? name, plan, resultOf, gate: approve, forEach: each })
  }
  return steps
}

function listOf({ as, file, command, atOnce, keepGoing, tick }: ReturnType<typeof FOR_EACH>, at: string): ForEach {
  if ((file === undefined) === (command === undefined))
    throw badConfig(`\`${at}\` needs either \`file\` or \`command\`.`)
  if (tick === true && !file) throw badConfig(`\`${at}.tick\` must be a command, since there is no file to tick.`)
  return {
    ...{ variable: as ?? "item", file: file ?? "", atOnce: atOnce ?? 1 },
    ...{ ...(command && { command }), ...(keepGoing && { keepGoing }), ...(tick && { tick }) },
  }
}

function partOf(part: unknown, at: string, whole: Assembly): Plan {
  const spec = whole.specOf(part) ?? fromConfig(readConfig(OBJECT, part, at), at, whole)
  const [file] = spec.plan.sources
  // A file may also be run by itself, so it can keep these for that. But its `git:` would be passed over in silence.
  const own = Object.entries(spec.plan).find(
    ([key, value]) => RUN_KEYS.includes(key) && [value ?? []].flat().length > 0 && (!file || key === "git"),
  )
  if (own) throw badConfig(`\`${at}\` has \`${own[0]}\` settings, which are for a run as a whole.`)
  if (spec.plan.inAllMs) throw badConfig(`\`${at}\` has \`limits.inAll\`, which is for a run as a whole.`)
  if (spec.plan.notify.length > 0) whole.warnings.push(`${file} notifies only when it is run by itself.`)
  const plan = adopt(
    spec,
    relative(realFolder(whole.root), realFolder(spec.root)).replaceAll(sep, "/"),
    whole.functions,
  )
  for (const source of plan.sources) whole.sources.add(source)
  whole.warnings.push(...plan.warnings)
  return { ...plan, title: plan.title ?? (spec.name === "default" ? undefined : spec.name), notify: [], warnings: [] }
}

function fromConfig(config: Record<string, unknown>, at: string, { defaults, root }: Assembly): LoopSpec {
  const both = [defaults.limits, config.limits].every((limits) => typeof limits === "object")
  const limits = both ? { limits: { ...Object(defaults.limits), ...Object(config.limits) } } : {}
  try {
    return specFromConfig({ ...defaults, ...config, ...limits }, root)
  } catch (error) {
    if (!(error instanceof LoopError)) throw error
    throw new LoopError(error.code, `In \`${at}\`: ${error.problem}`, error.next)
  }
}
