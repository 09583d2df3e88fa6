// From documents to one plan: lays defaults over each other, follows `use` and `run`, and shares out the budget.
import { basename, posix } from "node:path"
import { isDeepStrictEqual } from "node:util"
import { LoopError } from "../errors.js"
import { type Contradiction, loopPlan, wholeRunPlan } from "../plan/build.js"
import { FILE_LIMITS } from "../plan/defaults.js"
import type { FlowStep, LoopPlan, ParallelPlan, Plan } from "../plan/plan.js"
import { type SettingName, WHOLE_RUN_SETTINGS } from "../plan/table.js"
import type { Report } from "./diagnostics.js"
import type { Definition, Document, LoopBlock, Use } from "./document.js"
import type { FolderDefaults, LoopFiles } from "./files.js"
import { emptyLayer, type Layer, overlay } from "./layer.js"
import type { FileLine } from "./lines.js"
import type { StepLine } from "./steps.js"

const MAX_LEVELS = 16
// Files that run each other many times, or many stages under long defaults, make a plan far larger than its text.
const MAX_PLAN_SIZE = 64_000_000
// What a part, and a mention of a file or a definition, are taken to add to the plan, in characters.
const PART_SIZE = 1000
const REFERENCE_SIZE = 20

export interface CompileJob {
  report: Report
  /** Absent: no file is opened, so steps have no plans and `use` is left as it is. */
  files?: LoopFiles
  /** Every file read so far. */
  sources: Set<string>
  size: number
  /** The settings of the run as a whole, once they are known. */
  whole?: Layer
}

/** What a definition inherits. */
interface Inherited {
  /** From loop.config and .looprc. */
  config: Layer
  /** From the files and blocks around it. */
  defaults: Layer
  /** The work tree, unless a `target:` names one. */
  folder: string
  sources: string[]
  /** The files that led here, outermost first. */
  chain: string[]
}

/** A file's definitions with those of the files that it uses, and the defaults of them all. */
interface FileContents {
  definitions: { definition: Definition; chain: string[] }[]
  defaults: Layer
  sources: string[]
}

export function compile(document: Document, file: string, config: FolderDefaults, compilation: CompileJob): Plan {
  const { report, files } = compilation
  const chain = [files?.identity(file) ?? file]
  const contents = contentsOf(document, file, chain, compilation)
  const whole = overlay(config.layer, ownSettings(contents))
  compilation.whole = whole
  const scope = { config: config.layer, defaults: emptyLayer(), folder: ".", sources: config.sources, chain }
  const plan = filePlan(contents, scope, compilation)
  const { usd: cap = defaultCap(plan) } = whole.values
  return {
    ...(plan.kind === "loop" ? { ...plan, limits: { ...plan.limits, usd: cap } } : { ...plan, usd: cap }),
    ...wholeRunPlan(whole.values, reporting(whole, report)),
    sources: [...compilation.sources],
    warnings: [...report.warnings],
  }
}

function contentsOf(document: Document, file: string, chain: string[], compilation: CompileJob): FileContents {
  const contents: FileContents = { definitions: [], defaults: emptyLayer(), sources: [file] }
  for (const entry of document.entries) {
    if (entry.kind !== "use") {
      countSize(REFERENCE_SIZE, entry.line, compilation)
      contents.definitions.push({ definition: entry, chain })
      continue
    }
    const used = openUsed(entry, chain, compilation)
    if (!used) continue
    for (const definition of used.definitions) contents.definitions.push(definition)
    for (const source of used.sources) contents.sources.push(source)
    contents.defaults = overlay(contents.defaults, used.defaults)
    countSize(contents.defaults.size, entry.line, compilation)
  }
  return { ...contents, defaults: overlay(contents.defaults, document.defaults) }
}

function openUsed(
  { line, files: candidates }: Use,
  chain: string[],
  compilation: CompileJob,
): FileContents | undefined {
  const { files, report } = compilation
  if (!files) return undefined
  const file = candidates.find((candidate) => files.has(candidate))
  if (file) return open(file, line, chain, compilation)?.contents
  countSize(PART_SIZE, line, compilation)
  const tried = candidates.map((candidate) => files.shown(candidate)).join(" or ")
  report.error(line, `There is no ${tried}.`, "Put the file there. No methods come with untilmet.")
  return undefined
}

/** Reads a file that `line` names, or reports why it cannot be read from here. */
function open(
  file: string,
  line: FileLine,
  outer: string[],
  compilation: CompileJob,
): { contents: FileContents; chain: string[] } | undefined {
  const { files, report } = compilation
  if (!files) return undefined
  countSize(PART_SIZE, line, compilation)
  let document: Document
  try {
    document = files.document(file)
  } catch (error) {
    if (!(error instanceof LoopError) || error.code === "bad-loop-file") throw error
    report.error(line, error.problem, error.next)
    return undefined
  }
  const identity = files.identity(file)
  if (outer.includes(identity)) {
    const circle = [...outer.slice(outer.indexOf(identity)), identity].map((path) => basename(path)).join(" → ")
    report.error(line, `These files run each other in a circle: ${circle}.`, "Remove one of the links.")
    return undefined
  }
  if (outer.length >= MAX_LEVELS) {
    report.error(line, `Files run files more than ${MAX_LEVELS} levels deep here.`, "List the steps in fewer flows.")
    return undefined
  }
  const chain = [...outer, identity]
  return { contents: contentsOf(document, file, chain, compilation), chain }
}

/** What a file says about itself as a whole. A sole definition speaks for its file. */
function ownSettings({ definitions, defaults }: FileContents): Layer {
  const [sole, second] = definitions
  return sole && !second ? overlay(defaults, sole.definition.layer) : defaults
}

function filePlan(contents: FileContents, outer: Inherited, compilation: CompileJob): Plan {
  const sources = [...new Set([...outer.sources, ...contents.sources])]
  for (const source of sources) compilation.sources.add(source)
  const scope = { ...outer, defaults: overlay(outer.defaults, contents.defaults), sources }
  const several = contents.definitions.length !== 1
  const parts = contents.definitions.map(({ definition, chain }) => {
    if (several) refuseWholeRunSettings(definition.layer, compilation)
    const usd = (several ? definition.layer : ownSettings(contents)).values.usd ?? null
    return definitionPlan(definition, usd, { ...scope, chain }, compilation)
  })
  if (parts[0] && !several) return parts[0]
  return { kind: "pipeline", ...base(scope), stages: parts, usd: contents.defaults.values.usd ?? null }
}

/** A cap is never inherited: `usd` is the part's own, within that of whatever holds it. */
function definitionPlan(definition: Definition, usd: number | null, outer: Inherited, compilation: CompileJob): Plan {
  if (definition.kind === "loop") return partPlan(definition, usd, outer, compilation)
  const scope = { ...outer, defaults: overlay(outer.defaults, definition.layer) }
  countSize(sizeOf(scope), definition.line, compilation)
  const head = { ...titleOf(definition), ...base(scope) }
  if (definition.kind === "flow") {
    return { kind: "flow", ...head, steps: definition.steps.map((step) => stepPlan(step, scope, compilation)), usd }
  }
  const stagePlan = (stage: LoopBlock): LoopPlan => {
    refuseWholeRunSettings(stage.layer, compilation)
    return partPlan(stage, stage.layer.values.usd ?? null, scope, compilation)
  }
  const stages = definition.stages.map((stage): LoopPlan | ParallelPlan =>
    stage.kind === "parallel" ? { kind: "parallel", stages: stage.stages.map(stagePlan) } : stagePlan(stage),
  )
  return { kind: "pipeline", ...head, stages, usd, ...(definition.keepGoing && { keepGoing: true }) }
}

function partPlan(definition: LoopBlock, usd: number | null, outer: Inherited, compilation: CompileJob): LoopPlan {
  const scope = { ...outer, defaults: overlay(outer.defaults, definition.layer) }
  countSize(sizeOf(scope), definition.line, compilation)
  const layer = overlay(scope.config, scope.defaults)
  const plan = loopPlan(layer.values, reporting(layer, compilation.report))
  plan.limits.usd = usd
  return Object.assign(plan, titleOf(definition), base(scope))
}

function titleOf({ title }: Definition): { title?: string } {
  return title ? { title } : {}
}

/** The settings whose line is blamed, the first that has one, and what is said of it. */
const CONTRADICTIONS: Record<Contradiction, [SettingName[], string, string]> = {
  "no-fast-model": [["tiers"], "No fast model is named.", "Add `fast MODEL` to this line."],
  "never-stalls": [
    ["whenStalled"],
    "With unlimited flat rounds this loop never stalls.",
    "Give a number of flat rounds, or remove this line.",
  ],
  "no-results": [
    ["resultsIn"],
    "This loop has no command or test check to write these files.",
    "Add one, or remove this line.",
  ],
  "nobody-to-judge": [
    ["nobody"],
    "This loop asks for a judge, or has nothing that a command decides.",
    "Remove `judged by nobody`, or give the loop only checks that need no judge.",
  ],
  "message-without-commit": [["gitMessage"], "With no commits there is no message.", "Remove one of the two lines."],
  "pull-request-without-push": [
    ["pullRequest"],
    "A pull request needs a push, which `do not push` forbids.",
    "Remove one of the two lines.",
  ],
  "push-without-commit": [
    ["pullRequest", "gitPush"],
    "With no commits there is nothing to push.",
    "Remove this line, or `commit when the goal is met`.",
  ],
}

function reporting({ values, lines }: Layer, report: Report): (contradiction: Contradiction) => void {
  return (contradiction) => {
    const [names, problem, next] = CONTRADICTIONS[contradiction]
    const line = names.map((name) => values[name] && lines[name]).find(Boolean)
    if (line) report.error(line, problem, next)
  }
}

function stepPlan({ line, step }: StepLine, outer: Inherited, compilation: CompileJob): FlowStep {
  const opened = open(step.file, line, outer.chain, compilation)
  if (!opened || !compilation.files) return step
  const { contents, chain } = opened
  if (contents.definitions.length === 0) {
    compilation.report.error(line, `${compilation.files.shown(step.file)} defines nothing to run.`, DEFINE_SOMETHING)
  }
  refuseWholeRunSettings(ownSettings(contents), compilation, { isFile: true })
  const folder = posix.dirname(step.file)
  const config = compilation.files.config(folder)
  const sources = [...outer.sources, ...config.sources]
  const scope = { config: config.layer, defaults: outer.defaults, folder, sources, chain }
  return { ...step, plan: filePlan(contents, scope, compilation) }
}

export const DEFINE_SOMETHING = 'Give it a `loop "NAME":`, a `pipeline "NAME":`, a `flow "NAME":` or a `use` line.'

function base({
  config,
  defaults,
  folder,
  sources,
}: Inherited): Pick<Plan, "workspace" | "sources" | "notify" | "warnings"> {
  return { workspace: defaults.values.target ?? config.values.target ?? folder, sources, notify: [], warnings: [] }
}

/**
 * A part may repeat what the whole says, and no more. A file that can also be run alone may keep its own schedule and
 * notifications for that; but to pass over its `git:` block would put its work where its author did not want it,
 * and to pass over its time `in all` would lift a limit.
 */
function refuseWholeRunSettings(part: Layer, { whole, report }: CompileJob, { isFile = false } = {}): void {
  for (const { name, inConfig } of WHOLE_RUN_SETTINGS) {
    const line = part.lines[name]
    if (!line || isDeepStrictEqual(part.values[name], whole?.values[name])) continue
    if (isFile && inConfig[0] !== "git" && name !== "inAllMs")
      report.warn(line, "applies only when this file is run by itself.")
    else
      report.error(
        line,
        "This is set for a run as a whole, not for one part.",
        "Move it to the top of the outermost file.",
      )
  }
  if (part.values.usd === null && part.lines.usd && whole?.values.usd !== null) {
    report.warn(part.lines.usd, "does not lift the cap on the run as a whole.")
  }
}

/** With no cap on the whole, it is the parts' own caps added up, and the default once for all that have none. */
export function defaultCap(plan: Plan): number {
  let sum = 0
  let uncapped = false
  const visit = (part: Plan | ParallelPlan | undefined): void => {
    const own = part?.kind === "loop" ? part.limits.usd : part?.kind === "parallel" ? null : part?.usd
    if (own) sum += own
    else if (!part || part.kind === "loop") uncapped = true
    else if (part.kind !== "flow") for (const stage of part.stages) visit(stage)
    else {
      for (const step of part.steps) visit(step.plan)
      // How many items a list will hold is not known yet.
      uncapped ||= part.steps.some((step) => step.forEach)
    }
  }
  visit(plan)
  return Number((sum + (uncapped || sum === 0 ? (FILE_LIMITS.usd ?? 0) : 0)).toFixed(6))
}

function sizeOf({ config, defaults, sources }: Inherited): number {
  return PART_SIZE + config.size + defaults.size + sources.length * REFERENCE_SIZE
}

/** Refuses a plan that outgrows the limit while it is being built, before it can use up the memory. */
function countSize(size: number, line: FileLine, compilation: CompileJob): void {
  compilation.size += size
  if (compilation.size <= MAX_PLAN_SIZE) return
  const problem = `Written out in full, the plan would be larger than ${MAX_PLAN_SIZE / 1_000_000} MB.`
  compilation.report.error(line, problem, "Use `for each` for repeated work, or split this into separate runs.")
  compilation.report.throwIfAny()
}
