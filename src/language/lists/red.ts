// A task that only writes failing tests can never pass the checks alone, so it is one item with what turns them green.
import type { WrittenItem } from "./entry.js"

const SAYS_RED =
  /\b(?:write|add|create)\b(?: [\w-]+){0,2} (?:failing|red)(?: [\w-]+){0,2} (?:tests?|specs?)\b|\btests?\b.{0,200}(?:\(|[-–—,;:] )(?:they |it |these )?(?:must|should|will|expected to) fail(?: first| initially| for now| before [^)]*| until [^)]*)?(?:\)|\.?$)|\bensure (?:they|it) fails?\b|[([](?:tdd[: -]*)?red(?: phase)?[)\]]|^red:/i
const SAYS_GREEN = /\b(?:and|then) (?:then )?(?:fix|implement|make (?:it|them) pass)\b/i

/** Runs of entries, each of which is one item. The checks are red from a run's first entry until its last is done. */
export function groupedByRed(entries: WrittenItem[]): WrittenItem[][] {
  const isRed = entries.map(
    ({ endsRed, title, held }) => !held && (endsRed ?? (SAYS_RED.test(title) && !SAYS_GREEN.test(title))),
  )
  const lastToNeed = new Map(
    entries.flatMap(({ dependsOn = [], held }, n) => (held ? [] : dependsOn.map((id) => [id, n] as const))),
  )
  const groups: WrittenItem[][] = []
  let open: WrittenItem[] = []
  let [end, nextGreen] = [-1, 0]
  for (const [n, entry] of entries.entries()) {
    while (nextGreen < entries.length && (nextGreen <= n || isRed[nextGreen] || entries[nextGreen]?.held)) nextGreen++
    const green = entries[nextGreen]
    const isInside = n <= end
    if (isRed[n] && green) {
      const named = entry.id === undefined ? undefined : lastToNeed.get(entry.id)
      const last = named ?? (entry.endsRed && nextGreen > end ? endOfStory(entries, isRed, nextGreen) : 0)
      end = Math.max(end, nextGreen, last)
    }
    if (isInside && !entry.held) open.push(entry)
    else if (isInside) groups.push([entry])
    else {
      open = [entry]
      groups.push(open)
    }
  }
  return groups
}

/** The last entry from `start` on that is in the same story, before any more tests are written. */
function endOfStory(entries: WrittenItem[], isRed: boolean[], start: number): number {
  const story = entries[start]?.story
  let last = start
  while (story && entries[last + 1]?.story === story && !isRed[last + 1]) last++
  return last
}

export function joinedEntry(group: WrittenItem[]): WrittenItem {
  const [first, last] = [group[0] as WrittenItem, group.at(-1) as WrittenItem]
  if (group.length === 1) return first
  const done = group.every((entry) => entry.done)
  const lead = "These tasks are checked together, since the first of them leave tests failing. Do them in order."
  const textOf = (text: (entry: WrittenItem) => string): string => [lead, ...group.map(text)].join("\n\n")
  const unmarked = textOf((entry) => entry.unmarked)
  const open = group.filter((entry) => !entry.done)
  const id = first.id && last.id ? `${first.id}-${last.id}` : undefined
  return {
    ...last,
    id,
    title: group.map(({ title }) => title).join("; "),
    name: id && `${id} ${last.title}`,
    body: group
      .map(({ body }) => body)
      .filter(Boolean)
      .join("\n\n"),
    text: done ? unmarked : textOf((entry) => (entry.done ? `Already done: ${entry.text}` : entry.text)),
    unmarked,
    criteria: group.flatMap(({ criteria }) => criteria),
    done,
    priority: first.priority,
    parentTicks: group.flatMap(({ parentTicks = [] }) => parentTicks),
    ticks: open.every(({ ticks }) => ticks) ? open.flatMap(({ ticks }) => ticks ?? []) : undefined,
  }
}
