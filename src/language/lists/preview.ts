// What each `for each` of a plan would do with its list as it is now, for `loop explain` and `loop lint`.
import { existsSync } from "node:fs"
import { resolve } from "node:path"
import { LoopError } from "../../errors.js"
import { type BoundItem, fieldIn, type ListItem } from "../../plan/item.js"
import { mapPlans } from "../../plan/map.js"
import type { FlowStep, ForEach, LoopPlan, Plan } from "../../plan/plan.js"
import { brief } from "../../plan/syntax/phrase.js"
import type { Passage } from "../explain.js"
import { partsOf } from "../parts.js"
import { fillLoop } from "./fill.js"
import { called } from "./order.js"
import { readList, type TaskList } from "./read.js"

export interface ListPreview {
  file: string
  /** What it was read as. */
  format: string
  /** In order. `after` has the ids of the items that must be met first. */
  toRun: { id: string; title: string; after: string[] }[]
  skipped: { id: string; title: string; why: string }[]
  /** Headings and boxes that are not work. */
  ignored: string[]
}

export function previewLists(root: string, plan: Plan): { lists: ListPreview[]; passages: Passage[] } {
  const files = [...partsOf(plan)].flatMap((part) => ("step" in part && part.step.forEach?.file) || [])
  const lists: ListPreview[] = []
  const passages = [...new Set(files)].map((file): Passage => {
    const list = listNow(root, file)
    if (!list) return `${file} does not exist yet.`
    if (list instanceof LoopError) return `The list cannot be run. ${list.message}`
    const open = new Map(list.toRun.map((item) => [item.key, item]))
    const firsts = ({ needs }: ListItem): ListItem[] => needs.flatMap((key) => open.get(key) ?? [])
    const facts = ({ fields: { id, title } }: ListItem) => ({ id, title })
    lists.push({
      file,
      format: list.format,
      toRun: list.toRun.map((item) => ({ ...facts(item), after: firsts(item).map(({ fields }) => fields.id) })),
      skipped: list.skipped.map(({ item, why }) => ({ ...facts(item), why })),
      ignored: list.ignored,
    })
    const toRun = list.toRun.map((item, n) => {
      const after = firsts(item).map((first) =>
        first.fields.id === first.key ? called(first) : brief(first.fields.id),
      )
      return `${n + 1}. ${called(item)}${after.length > 0 ? `, after ${after.join(", ")}` : ""}`
    })
    const under = [
      toRun.length > 0 ? { lead: "To run, in this order:", under: toRun } : "Nothing is left to run.",
      { lead: "Skipped:", under: list.skipped.map(({ item, why }) => `${called(item)}: ${why}`) },
      { lead: "Not taken for items:", under: list.ignored.map((text) => `"${brief(text)}"`) },
    ]
    return {
      lead: `${file} is read as ${list.format}.`,
      under: under.filter((passage) => typeof passage === "string" || passage.under.length > 0),
    }
  })
  return { lists, passages }
}

/** What would be refused when the fields of the items in `step`'s list are filled in. */
export function fillingProblems(root: string, { forEach, plan }: FlowStep): LoopError[] {
  const list = forEach && listNow(root, forEach.file)
  if (!plan || !list || list instanceof LoopError) return []
  const loops = [...partsOf(plan)].flatMap((part) => ("loop" in part ? part.loop : []))
  return list.toRun.flatMap((item) => {
    const filled = loops.map((loop) => attempt(() => fillLoop(loop, [bound(forEach, item)])))
    return filled.find((result) => result instanceof LoopError) ?? []
  })
}

/**
 * `plan` with the checks that it would run for the first item of each list, so that they can be looked at and tried.
 * Where no item is known yet, a check that holds a field is left out.
 */
export function forFirstItems(root: string, plan: Plan): Plan {
  const fill = (loop: LoopPlan, line: ForEach): LoopPlan => {
    const list = listNow(root, line.file)
    const [item] = list && !(list instanceof LoopError) ? list.toRun : []
    const filled = item && attempt(() => fillLoop(loop, [bound(line, item)]))
    if (filled && !(filled instanceof LoopError)) return filled
    const isFixed = (check: unknown): boolean => !fieldIn(check, [line.variable])
    return { ...loop, checks: loop.checks.filter(isFixed), hooks: loop.hooks.filter(isFixed) }
  }
  const fillStep = ({ forEach, plan, ...step }: FlowStep): FlowStep => ({
    ...step,
    forEach,
    plan: plan && forEach ? mapPlans(plan, (part) => (part.kind === "loop" ? fill(part, forEach) : part)) : plan,
  })
  return mapPlans(plan, (part) => (part.kind === "flow" ? { ...part, steps: part.steps.map(fillStep) } : part))
}

function bound({ variable }: ForEach, { fields }: ListItem): BoundItem {
  return { variable, fields, byUser: true }
}

/** Undefined for the output of a command, and for a file that is not there. */
function listNow(root: string, file: string): TaskList | LoopError | undefined {
  return file && existsSync(resolve(root, file)) ? attempt(() => readList(resolve(root, file))) : undefined
}

function attempt<T>(act: () => T): T | LoopError {
  try {
    return act()
  } catch (error) {
    if (error instanceof LoopError) return error
    throw error
  }
}
