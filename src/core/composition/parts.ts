// A plan as a tree of named parts. A part's path is what its history is kept under, from one run to the next.
import { LoopError } from "../../errors.js"
import type { FlowStep, LoopPlan, ParallelPlan, Plan } from "../../plan/plan.js"

export type Part = LoopPart | GroupPart | ListPart

interface PartBase {
  name: string
  path: string
  scope: PartScope
  /** A person approves before any work on it. */
  gated?: boolean
}

/** `loop` is the user's. `verify` runs the command checks of several loops on one tree, and `merge` settles a conflict. */
export interface LoopPart extends PartBase {
  kind: "loop" | "merge" | "verify"
  plan: LoopPlan
  /** Of a `merge` or `verify`: the user's loops whose checks it runs, and the path of the group that holds it. */
  joins?: { loops: LoopPart[]; group: string }
}

export interface GroupPart extends PartBase {
  kind: "pipeline" | "flow" | "parallel"
  parts: Part[]
  /** How many of its parts may run side by side. */
  atOnce: number
}

/** A `for each` step. */
export interface ListPart extends PartBase {
  kind: "each"
  list: NonNullable<FlowStep["forEach"]>
  plan: Plan
  /** One for each item. Absent until the step is reached, since an earlier step may write the list. */
  parts?: Part[]
  atOnce: number
}

/** What a part inherits from those around it. */
export interface PartScope {
  /** The dollar limits of the pipelines and flows that it is or lies in, by their paths. */
  caps: { path: string; usd: number | null }[]
  /** The list items that it is run for, and the files of those lists. */
  items: string[]
  lists: string[]
  /** The earlier step of a flow whose report it is given. */
  after?: Part
  /** Nothing comes after it but the final check. */
  last: boolean
}

const OUTERMOST: PartScope = { caps: [], items: [], lists: [], last: true }

export function partOf(plan: Plan | ParallelPlan, name = "", above = "", scope = OUTERMOST): Part {
  const path = pathOf(above, name)
  if (plan.kind === "loop") return { kind: "loop", name, path, scope, plan }
  const count = plan.kind === "flow" ? plan.steps.length : plan.stages.length
  const atOnce = plan.kind === "parallel" ? count : 1
  const caps = plan.kind === "parallel" ? scope.caps : [...scope.caps, { path, usd: plan.usd }]
  const scopeAt = (n: number): PartScope => ({ ...scope, caps, last: scope.last && atOnce === 1 && n === count - 1 })
  const unique = namer()
  const parts =
    plan.kind === "flow"
      ? stepParts(plan.steps, path, scopeAt)
      : plan.stages.map((stage, n) => {
          const wanted = stage.kind === "parallel" ? "in parallel" : (stage.title ?? `stage ${n + 1}`)
          return partOf(stage, unique(wanted), path, scopeAt(n))
        })
  return { kind: plan.kind, name, path, scope: { ...scope, caps }, parts, atOnce }
}

function stepParts(steps: FlowStep[], above: string, scopeAt: (n: number) => PartScope): Part[] {
  const unique = namer()
  const parts: Part[] = []
  for (const [n, { plan, forEach: list, resultOf, ...step }] of steps.entries()) {
    if (!plan) throw new LoopError("unloaded-step", `The step ${step.file} has not been read.`, "Use `Loop.load`.")
    const reporter = resultOf ? parts.findLast((_, earlier) => steps[earlier]?.name === resultOf) : parts.at(-1)
    const scope = { ...scopeAt(n), ...(reporter && { after: reporter }) }
    const name = unique(step.name)
    const part: Part = list
      ? { kind: "each", name, path: pathOf(above, name), scope, list, plan, atOnce: list.atOnce }
      : partOf(plan, name, above, scope)
    parts.push({ ...part, gated: step.gate })
  }
  return parts
}

export function itemParts(step: ListPart, items: { title: string; text: string }[]): Part[] {
  const { list, plan, path, scope, atOnce } = step
  const unique = namer()
  return items.map(({ title, text }, n) =>
    partOf(plan, unique(title), path, {
      ...scope,
      items: [...scope.items, `This run is for one ${list.variable} of ${list.file}:\n\n${text}`],
      lists: [...scope.lists, list.file],
      last: scope.last && atOnce === 1 && n === items.length - 1,
    }),
  )
}

export function isLoop(part: Part): part is LoopPart {
  return !("atOnce" in part)
}

/** Every loop under `part`, in order. A list that has not been read has none. */
export function loopsIn(part: Part): LoopPart[] {
  return isLoop(part) ? [part] : (part.parts ?? []).flatMap(loopsIn)
}

/** Every loop that the plan names, and a list's once. */
export function plannedLoops(part: Part): LoopPart[] {
  if (part.kind === "each") return plannedLoops(partOf(part.plan, part.name))
  return isLoop(part) ? [part] : part.parts.flatMap(plannedLoops)
}

export function pathOf(above: string, name: string): string {
  return above ? `${above} › ${name}` : name
}

/** Whether `path` is `group` or lies in it. */
export function isWithin(path: string, group: string): boolean {
  return pathOf(path, "").startsWith(pathOf(group, ""))
}

/** Returns a function that makes names unique among siblings. Names in parentheses are kept for our own loops. */
function namer(): (wanted: string) => string {
  const counts = new Map<string, number>()
  return (wanted) => {
    const base = wanted
      .replace(/\s+/g, " ")
      .replaceAll("›", ">")
      .trim()
      .replace(/^\(|^$/, "_$&")
    let name = base
    while (counts.has(name)) {
      counts.set(base, (counts.get(base) ?? 1) + 1)
      name = `${base} (${counts.get(base)})`
    }
    counts.set(name, 1)
    return name
  }
}
