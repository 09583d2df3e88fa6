// Task Master's tasks.json. A task is one item, with its subtasks as criteria.
import { brief } from "../../plan/syntax/phrase.js"
import { badList, type ListReading, type WrittenItem } from "./entry.js"
import { asText, type DataMap, eachRecord, markOf, recordEntry, referencesIn } from "./records.js"
import type { DataFile, DataPath } from "./source.js"

/** Undefined if the file is not Task Master's. */
export function readTaskMaster(file: DataFile, path: string, currentTag: string | undefined): ListReading | undefined {
  const { value } = file
  if (!(value instanceof Map)) return undefined
  const tags = [...value.keys()].filter((key) => tasksIn(value.get(key)))
  const isTagged = tags.length > 0 && ![...value.values()].some(Array.isArray)
  if (!isTagged && !mapsIn(value.get("tasks")).some((task) => task.has("testStrategy") || task.has("subtasks")))
    return undefined
  const tag = isTagged ? (currentTag ?? (tags.length === 1 ? tags[0] : "master")) : undefined
  const tasks = tasksIn(isTagged ? value.get(tag) : value)
  if (!tasks) {
    const next = `Set currentTag in .taskmaster/state.json to one of ${brief(tags.join(", "))}.`
    throw badList(`${path} has no tag "${tag}".`, next)
  }
  const doneSubtasks = new Set(
    mapsIn(tasks).flatMap((task) =>
      mapsIn(task.get("subtasks")).flatMap((sub) => (markOf(sub)?.done ? `${task.get("id")}.${sub.get("id")}` : [])),
    ),
  )
  const entries = eachRecord(tasks, path, (task, n) => {
    const at = [...(isTagged ? [tag] : []), "tasks", n]
    const entry = recordEntry(file, at, task)
    return task instanceof Map ? withSubtasks(entry, task, file, at, doneSubtasks) : entry
  })
  dropCircling(entries)
  const count = (entry: WrittenItem): number => entry.dependsOn?.length ?? 0
  entries.sort((a, b) => count(a) - count(b) || Number(a.id) - Number(b.id) || 0)
  return { format: `Task Master's tasks${isTagged ? `, tag ${tag}` : ""}`, entries, tag }
}

function withSubtasks(entry: WrittenItem, task: DataMap, file: DataFile, at: DataPath, done: Set<string>): WrittenItem {
  const written = task.get("subtasks")
  const subtasks = Array.isArray(written) ? written : []
  const isWanted = (sub: unknown): sub is DataMap =>
    sub instanceof Map && !/^(cancel|defer)/.test(`${sub.get("status")}`)
  const wanted = subtasks.filter(isWanted)
  const unmarked = (map: DataMap): DataMap => new Map([...map].filter(([key]) => key !== markOf(map)?.key))
  const bare = unmarked(task)
  if (subtasks.length > 0)
    bare.set(
      "subtasks",
      subtasks.map((sub) => (isWanted(sub) ? unmarked(sub) : sub)),
    )
  const text = subtasks.length > 0 ? asText(bare) : entry.unmarked
  const ticks = subtasks.flatMap((sub, n) => {
    const mark = isWanted(sub) && markOf(sub)
    return (mark && !mark.done && file.replace([...at, "subtasks", n, mark.key], mark.doneWord)) || []
  })
  const mark = markOf(task)
  const own = mark || task.has("status") ? entry.ticks : [file.add(at, "status", "done") ?? []].flat()
  // "12.3" is a subtask of task 12, and a subtask's bare 3 is its sibling.
  const parentsOf = (references: string[]): string[] =>
    references.flatMap((id) => (done.has(id) ? [] : id.replace(/\.\d+$/, "")))
  const elsewhere = wanted
    .flatMap((sub) => (markOf(sub)?.done ? [] : referencesIn(sub.get("dependencies"))))
    .filter((id) => id.includes("."))
  return {
    ...entry,
    text: entry.done ? text : entry.text,
    unmarked: text,
    held: !mark && task.has("status") ? `its status is "${brief(`${task.get("status")}`)}"` : entry.held,
    criteria: [...wanted.map((sub) => `${sub.get("title") ?? ""}`).filter(Boolean), ...entry.criteria],
    dependsOn: parentsOf(entry.dependsOn ?? []),
    mayDependOn: parentsOf(elsewhere),
    ticks: own && [...own, ...ticks],
  }
}

/** Subtasks of two tasks may wait for each other in turn, which is no circle until they are taken as wholes. */
function dropCircling(entries: WrittenItem[]): void {
  const needs = new Map(entries.map(({ id, dependsOn = [] }) => [id, [...dependsOn]]))
  for (const entry of entries) {
    entry.mayDependOn = [...new Set(entry.mayDependOn)].filter((id) => {
      const reached = new Set<string | undefined>([id])
      for (const each of reached) for (const next of needs.get(each) ?? []) reached.add(next)
      return !reached.has(entry.id) && needs.get(entry.id)?.push(id)
    })
  }
}

function tasksIn(value: unknown): unknown[] | undefined {
  const tasks = value instanceof Map ? value.get("tasks") : undefined
  return Array.isArray(tasks) ? tasks : undefined
}

function mapsIn(value: unknown): DataMap[] {
  return Array.isArray(value) ? value.filter((each) => each instanceof Map) : []
}
