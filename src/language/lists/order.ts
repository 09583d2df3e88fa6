import type { ListItem } from "../../plan/item.js"
import { brief } from "../../plan/syntax/phrase.js"
import { badList } from "./entry.js"

export interface ItemOrder {
  /** Each comes after all that it needs. */
  toRun: ListItem[]
  skipped: { item: ListItem; why: string }[]
}

/** Takes, again and again, the first by rank of the items that wait for nothing. `name` is the list's, for messages. */
export function orderItems(items: readonly ListItem[], name: string): ItemOrder {
  const open = new Map(items.flatMap((item) => (item.done ? [] : [[item.key, item] as const])))
  const waitsFor = new Map<ListItem, number>()
  const neededBy = new Map<string, ListItem[]>()
  for (const item of open.values()) {
    const needs = item.needs.filter((key) => open.has(key))
    waitsFor.set(item, needs.length)
    for (const key of needs) if (!neededBy.get(key)?.push(item)) neededBy.set(key, [item])
  }
  const ready = [...open.values()].filter((item) => waitsFor.get(item) === 0).sort((a, b) => b.rank - a.rank)
  const reasons = new Map<ListItem, string>()
  const toRun: ListItem[] = []
  for (let item = ready.pop(); item; item = ready.pop()) {
    open.delete(item.key)
    if (item.held) reasons.set(item, item.held)
    if (!reasons.has(item)) toRun.push(item)
    for (const next of neededBy.get(item.key) ?? []) {
      if (reasons.has(item) && !reasons.has(next)) reasons.set(next, `it depends on ${called(item)}, which is skipped`)
      waitsFor.set(next, (waitsFor.get(next) ?? 0) - 1)
      if (waitsFor.get(next) === 0) ready.splice(ready.findLastIndex(({ rank }) => rank > next.rank) + 1, 0, next)
    }
  }
  if (open.size > 0) {
    const circle = circleIn(open).map(called)
    const shown = circle.length > 12 ? [...circle.slice(0, 10), "…", ...circle.slice(-1)] : circle
    throw badList(
      `In ${name}, items depend on each other in a circle: ${shown.join(" → ")}.`,
      "Remove one of these dependencies.",
    )
  }
  const skipped = items.flatMap((item) => {
    const why = item.done ? "it is done" : reasons.get(item)
    return why ? { item, why } : []
  })
  return { toRun, skipped }
}

/** Each item that is left waits for another that is left, so following them must come round. */
function circleIn(left: Map<string, ListItem>): ListItem[] {
  const trail = new Set<ListItem>()
  let [item] = left.values()
  while (item && !trail.has(item)) {
    trail.add(item)
    item = left.get(item.needs.find((key) => left.has(key)) ?? "")
  }
  return item ? [...[...trail].slice([...trail].indexOf(item)), item] : []
}

/** An item in a message: its title, after its id if the list gives it one. */
export function called({ key, title, fields: { id } }: ListItem): string {
  return `"${brief(id === key || title.includes(id) ? title : `${id} ${title}`)}"`
}
