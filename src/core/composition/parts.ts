// A plan as a tree of named parts. A part's path is what its history is kept under, from one run to the next.
import { LoopError } from "../../errors.js"
import type { BoundItem, ListItem } from "../../plan/item.js"
import type { FlowPlan, ForEach, LoopPlan, ParallelPlan, Plan } from "../../plan/plan.js"
import type { Exit } from "../results.js"

export type Part = LoopPart | GroupPart | ListPart

interface PartBase {
  name: string
  path: string
  scope: PartScope
  /** A person approves before any work on it. */
  gated?: boolean
  /** Its work is committed, or else parked, as one. `ticks`: it is an item that is then ticked off. */
  unit?: { keepGoing: boolean; ticks?: boolean }
  /** The items that must be met first. */
  needs?: Part[]
  /** How it ends with no work, if its item's fields could not be filled in. */
  refused?: Exit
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
  keepGoing?: boolean
}

/** A `for each` step. */
export interface ListPart extends PartBase {
  kind: "each"
  list: ForEach
  /** The flow's work tree, where the list's commands run. */
  workspace: string
  plan: Plan
  /** One for each item. Absent until the step is reached, since an earlier step may write the list. */
  parts?: Part[]
  /** When its items ran out, it was read again and had no more. */
  complete?: boolean
  atOnce: number
  keepGoing?: boolean
}

/** An item that a part is run for. `path` is that of the item's own part. */
export interface PartItem {
  path: string
  item: ListItem
  step: ListPart
  bound: BoundItem
}

/** What a part inherits from those around it. */
export interface PartScope {
  /** The dollar limits of the pipelines and flows that it is or lies in, by their paths. */
  caps: { path: string; usd: number | null }[]
  /** Outermost first. */
  items: PartItem[]
  /** The units that it is or lies in, outermost first. */
  units: { path: string; keepGoing: boolean }[]
  /** The earlier step of a flow whose report it is given. */
  after?: Part
  /** Nothing comes after it but the final check. */
  last: boolean
}

const OUTERMOST: PartScope = { caps: [], items: [], units: [], last: true }

/** With `unit`, the part is one; or, of a group of parallel stages, each of its stages. */
export function partOf(plan: Plan | ParallelPlan, name = "", above = "", outer = OUTERMOST, unit?: Part["unit"]): Part {
  const path = pathOf(above, name)
  const isUnit = unit !== undefined && plan.kind !== "parallel"
  // A unit is verified in full before it is committed, so it leaves nothing to the final check.
  const scope = isUnit ? { ...outer, units: [...outer.units, { path, keepGoing: unit.keepGoing }], last: false } : outer
  const base = { name, path, ...(isUnit && { unit }) }
  if (plan.kind === "loop") return { kind: "loop", ...base, scope, plan }
  const count = plan.kind === "flow" ? plan.steps.length : plan.stages.length
  const atOnce = plan.kind === "parallel" ? count : 1
  const caps = plan.kind === "parallel" ? scope.caps : [...scope.caps, { path, usd: plan.usd }]
  const scopeAt = (n: number): PartScope => ({ ...scope, caps, last: scope.last && atOnce === 1 && n === count - 1 })
  const unique = namer()
  const keepGoing = plan.kind === "pipeline" && plan.keepGoing === true
  const each = plan.kind === "parallel" ? unit : keepGoing ? { keepGoing } : undefined
  const parts =
    plan.kind === "flow"
      ? stepParts(plan, path, scopeAt)
      : plan.stages.map((stage, n) => {
          const wanted = stage.kind === "parallel" ? "in parallel" : (stage.title ?? `stage ${n + 1}`)
          return partOf(stage, unique(wanted), path, scopeAt(n), each)
        })
  return { kind: plan.kind, ...base, scope: { ...scope, caps }, parts, atOnce, keepGoing }
}

function stepParts({ steps, workspace }: FlowPlan, above: string, scopeAt: (n: number) => PartScope): Part[] {
  const unique = namer()
  const parts: Part[] = []
  for (const [n, { plan, forEach: list, resultOf, ...step }] of steps.entries()) {
    if (!plan) throw new LoopError("unloaded-step", `The step ${step.file} has not been read.`, "Use `Loop.load`.")
    const reporter = resultOf ? parts.findLast((_, earlier) => steps[earlier]?.name === resultOf) : parts.at(-1)
    const scope = { ...scopeAt(n), ...(reporter && { after: reporter }) }
    const name = unique(step.name)
    const place = { name, path: pathOf(above, name), scope, workspace }
    const part: Part = list
      ? { kind: "each", ...place, list, plan, atOnce: list.atOnce, keepGoing: list.keepGoing }
      : partOf(plan, name, above, scope)
    parts.push({ ...part, gated: step.gate })
  }
  return parts
}

/** The part for one item of `step`. Its plans are still to be filled in. */
export function itemPart(step: ListPart, name: string, item: ListItem, bound: BoundItem): Part {
  const { list, plan, path, scope } = step
  const items = [...scope.items, { path: pathOf(path, name), item, step, bound }]
  return partOf(plan, name, path, { ...scope, items, last: false }, unitOf(list))
}

/** Undefined for a plain `for each`, whose items are no units. */
export function unitOf({ keepGoing = false, tick, command }: ForEach): Part["unit"] {
  return keepGoing || tick !== undefined || command !== undefined ? { keepGoing, ticks: tick !== undefined } : undefined
}

/** The item that `part` stands for, if it is one. */
export function itemOf({ path, scope }: Part): PartItem | undefined {
  return scope.items.find((listed) => listed.path === path)
}

/** Whether the run goes on if `part` is not met. It then waits for nobody. */
export function mayPark({ scope }: Part): boolean {
  return scope.units.some(({ keepGoing }) => keepGoing)
}

/** What fills `{V}` and `{V.FIELD}` for `part`. */
export function boundItems({ scope }: Part): BoundItem[] {
  return scope.items.map(({ bound }) => bound)
}

/** What the worker and the judges are told of the items. A part's history is about these words. */
export function itemTexts({ items }: PartScope): string[] {
  return items.map(({ item, step: { list } }) => {
    const source = list.command === undefined ? list.file : "a list that a command printed"
    return `This run is for one ${list.variable} of ${source}:\n\n${item.text}`
  })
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

/** Every `for each` step that the plan names. */
export function plannedLists(part: Part): ListPart[] {
  if (part.kind === "each") return [part, ...plannedLists(partOf(part.plan, part.name))]
  return isLoop(part) ? [] : part.parts.flatMap(plannedLists)
}

export function pathOf(above: string, name: string): string {
  return above ? `${above} › ${name}` : name
}

/** Whether `path` is `group` or lies in it. */
export function isWithin(path: string, group: string): boolean {
  return pathOf(path, "").startsWith(pathOf(group, ""))
}

/** Returns a function that makes names unique among siblings. Names in parentheses are kept for our own loops. */
export function namer(taken: string[] = []): (wanted: string) => string {
  const counts = new Map(taken.map((name) => [name, 1]))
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
