// Entries become items: each gets a key, a rank, and the keys of those that it depends on.
import { createHash } from "node:crypto"
import type { ListItem } from "../../plan/item.js"
import { brief } from "../../plan/syntax/phrase.js"
import { badList, type ListReading, MAX_ITEMS, MAX_VALUES, tooLong, type WrittenItem } from "./entry.js"
import { groupedByRed, joinedEntry } from "./red.js"
import { priorityLevels } from "./status.js"

/** An item, with what it takes to mark it as done. */
export interface PlacedItem extends Pick<WrittenItem, "ticks" | "parentTicks"> {
  item: ListItem
  doneText: string
}

export function itemsOf({ entries, tag }: ListReading, path: string): PlacedItem[] {
  if (entries.length > MAX_ITEMS) throw tooLong(path)
  const groups = groupedByRed(entries)
  const joined = groups.map(joinedEntry)
  const keys = keysOf(joined)
  const find = finder(entries, path)
  const keyOf = new Map(groups.flatMap((group, n) => group.map((entry) => [entry, keys[n] ?? ""] as const)))
  const levels = priorityLevels(joined.map(({ priority }) => priority))
  const ranked = [...levels.keys()].sort((a, b) => (levels[a] ?? 0) - (levels[b] ?? 0))
  const ranks = new Map(ranked.map((n, rank) => [n, rank]))
  return joined.map((entry, n) => {
    const key = keys[n] ?? ""
    const needed = (groups[n] ?? []).flatMap((member) => (member.done || member.held ? [] : find(member)))
    // An item that names itself is a circle, unlike a task that names another of its group.
    const isCircle = groups[n]?.length === 1 && needed.includes(entry)
    const withContext = (text: string): string => (entry.context ? `${text}\n\n${entry.context}` : text)
    const title = entry.title.replace(/\s+/g, " ").trim()
    const item: ListItem = {
      key,
      title: entry.name ?? brief(title),
      text: withContext(entry.text),
      fields: { ...entry.fields, id: entry.id?.trim() ?? key, title, body: entry.body },
      criteria: entry.criteria,
      done: entry.done,
      ...(entry.held && !entry.done && { held: entry.held }),
      needs: [...new Set(needed.map((other) => keyOf.get(other) ?? ""))].filter((other) => isCircle || other !== key),
      rank: ranks.get(n) ?? n,
      ...(tag && { tag }),
    }
    return { item, ticks: entry.ticks, parentTicks: entry.parentTicks, doneText: withContext(entry.unmarked) }
  })
}

/** A key comes from the whole text, so an item that is reworded counts as new work. One that is indented anew does not. */
function keysOf(entries: WrittenItem[]): string[] {
  const seen = new Map<string, number>()
  return entries.map(({ name, title, unmarked, identity }) => {
    const opening = (identity ?? name ?? title).normalize().slice(0, 40).toLowerCase()
    const hash = createHash("sha256").update((identity ?? unmarked).normalize().replace(/\s+/g, " "))
    const key = [...(opening.match(/[a-z0-9]+/g) ?? ["item"]), hash.digest("hex").slice(0, 8)].join("-")
    const count = (seen.get(key) ?? 0) + 1
    seen.set(key, count)
    return count === 1 ? key : `${key}-${count}`
  })
}

/** Returns a function that gives the entries on which one depends. */
function finder(entries: WrittenItem[], path: string): (entry: WrittenItem) => WrittenItem[] {
  const plain = (name: string): string => name.normalize("NFKC").trim().toLowerCase().replace(/^#/, "")
  const index = (nameOf: (entry: WrittenItem) => string | undefined): Map<string, number[]> => {
    const places = new Map<string, number[]>()
    for (const [n, entry] of entries.entries()) {
      const name = plain(nameOf(entry) ?? "")
      if (name && !places.get(name)?.push(n)) places.set(name, [n])
    }
    return places
  }
  const [byId, byTitle] = [index(({ id }) => id), index(({ title }) => title)]
  const named = (name: string): number[] => byId.get(plain(name)) ?? byTitle.get(plain(name)) ?? []
  const resolve = (entry: WrittenItem, reference: string, mustExist: boolean): WrittenItem[] => {
    const places = named(reference)
    const refuse = (what: string, next: string): never => {
      const item = brief(entry.id ? `${entry.id} ${entry.title}` : entry.title)
      throw badList(`In ${path}, "${item}" depends on "${brief(reference)}", ${what}.`, next)
    }
    if (places.length > 1 && mustExist && places.some((n) => !entries[n]?.done))
      refuse(`which names ${places.length} items`, "Give each item an id of its own.")
    if (places.length > 0)
      return entries.slice(places[0], (places[0] ?? 0) + 1).filter((other) => mustExist || other !== entry)
    if (reference.includes(","))
      return reference.split(",").flatMap((each) => (each.trim() ? resolve(entry, each.trim(), mustExist) : []))
    const [from, to] = reference.split("..").map((end) => named(end)[0])
    if (from !== undefined && to !== undefined) return entries.slice(from, to + 1).filter((other) => other !== entry)
    return mustExist ? refuse("which is not in the list", "Correct the id, or remove the dependency.") : []
  }
  let total = 0
  return (entry) => {
    const found = [
      ...(entry.dependsOn ?? []).flatMap((reference) => resolve(entry, reference, true)),
      ...(entry.mayDependOn ?? []).flatMap((reference) => resolve(entry, reference, false)),
    ]
    total += found.length
    if (total > MAX_VALUES) throw tooLong(path)
    return found
  }
}
