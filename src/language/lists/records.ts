// A JSON or YAML list of strings or maps: a prd.json, the output of `gh` or `bd`, or one of the user's own making.
import { yamlLibrary } from "../../ecosystems/parsers.js"
import { fieldName } from "../../plan/item.js"
import { brief } from "../../plan/syntax/phrase.js"
import { unquote } from "../../plan/syntax/quotes.js"
import { firstLine } from "../../plan/wording.js"
import { badList, DONE_PREFIX, type ListEdit, type ListReading, MAX_ITEMS, tooLong, type WrittenItem } from "./entry.js"
import type { DataFile, DataPath } from "./source.js"
import { flagStatus, type ItemStatus, wordStatus } from "./status.js"

export type DataMap = Map<unknown, unknown>

const LIST_KEYS = ["userstories", "tasks", "stories", "issues", "data"]
const TITLE_KEYS = ["title", "name", "summary", "story", "task", "goal", "id"]
const BODY_KEYS = ["body", "description", "details", "design", "notes"]
const CRITERIA_KEYS = ["acceptancecriteria", "acceptance", "criteria", "teststrategy"]
const DEPENDENCY_KEYS = ["dependencies", "dependson", "blockedby", "deps"]
const FLAG_KEYS = ["passes", "done", "completed", "complete", "finished", "closed"]
/** A string has no key to hold its mark, and `[x] ` would need quotes in YAML. */

export function readRecords(file: DataFile, path: string): ListReading {
  const { list, at } = theList(file.value, path)
  const format = fieldName(String(at[0])) === "userstories" ? "a prd.json" : "a list"
  return { format, entries: eachRecord(list, path, (value, n) => recordEntry(file, [...at, n], value)) }
}

export function eachRecord<T>(list: unknown[], path: string, read: (value: unknown, n: number) => T): T[] {
  const filled = [...list.entries()].filter(([, value]) => value !== null && value !== "")
  if (filled.length > MAX_ITEMS) throw tooLong(path)
  return filled.map(([n, value]) => read(value, n))
}

function theList(value: unknown, path: string): { list: unknown[]; at: DataPath } {
  if (!(value instanceof Map)) return { list: Array.isArray(value) ? value : [], at: [] }
  const lists = [...value].filter(([, field]) => Array.isArray(field))
  const known = lists.filter(([key]) => LIST_KEYS.includes(fieldName(String(key))))
  const [[key, list] = ["", []], second] = known.length === 1 ? known : lists
  if (!second) return { list, at: [key] }
  const keys = brief(lists.map(([key]) => key).join(", "))
  throw badList(`${path} holds several lists (${keys}).`, "Keep the one to run over in a file of its own.")
}

export function recordEntry(file: DataFile, at: DataPath, value: unknown): WrittenItem {
  if (value instanceof Map) return mapEntry(file, at, value)
  const written = typeof value === "string" ? value.trim() : asText(value)
  const [mark = ""] = /^(?:\(done\)|\[x\])\s+/i.exec(written) ?? []
  const text = unquoteCurly(written.slice(mark.length))
  const [title = "", ...rest] = text.split("\n")
  const ticks = asEdits(file.prefix(at, DONE_PREFIX))
  return { title, body: rest.join("\n").trim(), text, unmarked: text, criteria: [], done: mark !== "", ticks }
}

function mapEntry(file: DataFile, at: DataPath, map: DataMap): WrittenItem {
  const named = new Map([...map].reverse().map(([key, value]) => [fieldName(String(key)), value]))
  const all = (keys: string[]): unknown[] => keys.map((key) => named.get(key))
  const mark = markOf(map)
  const rest = new Map([...map].filter(([key]) => key !== mark?.key))
  const unmarked = asText(rest)
  const title = all(TITLE_KEYS).find(isText)
  const criteria = all(CRITERIA_KEYS).flatMap(criteriaIn)
  const freeKey = FLAG_KEYS.slice(1).find((key) => !named.has(key)) ?? ""
  return {
    // The `id` of a GitHub issue is opaque.
    id: all(named.has("number") && /^I_|^MD|^$/.test(`${named.get("id") ?? ""}`) ? ["number"] : ["id", "key"]).find(
      isText,
    ),
    title: unquoteCurly(title ?? firstLine(unmarked)),
    ...(!title && !mark?.done && { name: brief(firstLine(asText(map))) }),
    body: all(BODY_KEYS).filter(isText).filter(isNotNull).join("\n\n"),
    text: mark && !mark.done ? asText(map) : unmarked,
    unmarked,
    fields: Object.fromEntries(fieldsOf(rest)),
    criteria,
    done: mark?.done ?? false,
    held: mark?.held ?? wordStatus(`${named.get("status") ?? ""}`)?.held,
    dependsOn: all(DEPENDENCY_KEYS).flatMap(referencesIn),
    mayDependOn: all(["needs", "after", "requires"]).flatMap(referencesIn),
    priority: all(["priority"]).find(isText),
    ticks: asEdits(mark ? file.replace([...at, mark.key], mark.doneWord) : file.add(at, freeKey, "true")),
  }
}

/** The key that says whether the item is done. */
export function markOf(map: DataMap): (ItemStatus & { key: string }) | undefined {
  const marks = [...map].flatMap(([key, value]) => {
    if (typeof key !== "string" || typeof (value ?? "") !== "string") return []
    const isFlag = FLAG_KEYS.includes(fieldName(key))
    const status = isFlag ? flagStatus(`${value ?? ""}`) : /^(status|state)$/i.test(key) && wordStatus(`${value ?? ""}`)
    return status ? [{ ...status, key, isFlag }] : []
  })
  return marks.find(({ isFlag }) => isFlag) ?? marks[0]
}

function fieldsOf(map: DataMap, above = ""): [string, string][] {
  return [...map].flatMap(([key, value]): [string, string][] => {
    const name = above + fieldName(String(key))
    return [[name, fieldText(value)], ...(value instanceof Map && !above ? fieldsOf(value, `${name}.`) : [])]
  })
}

function fieldText(value: unknown): string {
  if (value instanceof Map) return nameOf(value) ?? asText(value)
  if (!Array.isArray(value)) return isText(value) && isNotNull(value) ? value : ""
  const texts = value.map(fieldText)
  return texts.join(texts.some((text) => /\s/.test(text)) ? "\n" : ", ")
}

/** Of a label, a person or a subtask. */
function nameOf(map: DataMap): string | undefined {
  return ["login", "name", "title"].map((key) => map.get(key)).find(isText)
}

function criteriaIn(value: unknown): string[] {
  const texts = Array.isArray(value)
    ? value.map((each) => (each instanceof Map ? asText(each) : fieldText(each)))
    : [fieldText(value)]
  return texts.map((text) => text.trim()).filter(Boolean)
}

export function referencesIn(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(referencesIn)
  if (!(value instanceof Map))
    return isText(value) && !/^(null|none|n\/a|-|~)$/i.test(value.trim()) ? [value.trim()] : []
  // `bd` also lists ties that block nothing, such as that to a parent.
  if ((value.get("type") ?? value.get("dependency_type") ?? "blocks") !== "blocks") return []
  return referencesIn(value.get("depends_on_id") ?? value.get("number") ?? value.get("id") ?? value.get("nodes"))
}

export function asText(value: unknown): string {
  return yamlLibrary().stringify(value, { schema: "failsafe", lineWidth: 0 }).trimEnd()
}

function asEdits(edit: ListEdit | undefined): ListEdit[] | undefined {
  return edit && [edit]
}

function isText(value: unknown): value is string {
  return typeof value === "string" && value.trim() !== ""
}

function isNotNull(text: string): boolean {
  return text !== "null"
}

function unquoteCurly(text: string): string {
  return /^[“‘]/.test(text) ? unquote(text) : text
}
