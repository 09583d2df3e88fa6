// Reading a list in any format, and marking one of its items as done.
import { existsSync } from "node:fs"
import { dirname, extname, join } from "node:path"
import { parse } from "jsonc-parser"
import { LoopError } from "../../errors.js"
import type { ListItem } from "../../plan/item.js"
import { readBytes, readSource, textOf } from "../files.js"
import { badList, type ListEdit, type ListReading, MAX_MEGABYTES } from "./entry.js"
import { itemsOf, type PlacedItem } from "./items.js"
import { parseJson } from "./json.js"
import { readLayout } from "./layout.js"
import { withoutLegends } from "./legend.js"
import { called, type ItemOrder, orderItems } from "./order.js"
import { type OutlineLine, outlineOf } from "./outline.js"
import { readOutput } from "./output.js"
import { passedOver } from "./passed-over.js"
import { readRecords } from "./records.js"
import { readPlan } from "./sections.js"
import { linesOf, onlyPart } from "./source.js"
import { readSpecKit } from "./spec-kit.js"
import { readTaskMaster } from "./task-master.js"
import { parseYaml } from "./yaml.js"

export interface TaskList extends ItemOrder {
  /** What it was read as. */
  format: string
  /** Done or not. */
  items: ListItem[]
  /** Headings and boxes that are not work. */
  ignored: string[]
}

interface ParsedList extends Omit<ListReading, "entries"> {
  bytes: Buffer
  syntax: string
  /** The tag that was asked for, if any. */
  asked?: string
  placed: PlacedItem[]
}

const SYNTAXES: Record<string, string> = {
  md: "md",
  markdown: "md",
  txt: "md",
  json: "json",
  yaml: "yaml",
  yml: "yaml",
}

/** A run reads and ticks its list once for each item. Were it parsed each time, a night would take quadratic time. */
let recent: ParsedList[] = []

export function readList(path: string): TaskList {
  syntaxOf(path)
  return parseList(readBytes(path, path, MAX_MEGABYTES), path)
}

/** `bytes` are those of the file at `path`, now or at some other time. */
export function parseList(bytes: Buffer, path: string): TaskList {
  const { format, placed, ignored } = parsed(bytes, path, currentTag(path))
  return taskList(format, placed, path, ignored)
}

/** The list that `command` printed. Unlike a file's, it may be empty. */
export function parseOutput(output: string, command: string): TaskList {
  const name = `The output of \`${command}\``
  const reading = readOutput(output, name)
  return taskList(reading.format, itemsOf(reading, name), name)
}

/** Throws if the list at `path` cannot be read, or if its first item has no place for a done mark. */
export function verifyTicks(path: string): void {
  const [item] = readList(path).toRun
  if (item) markDone(readBytes(path, path, MAX_MEGABYTES), path, item)
}

/** `bytes` with `item` marked as done and nothing else changed. Undefined if they no longer hold it. */
export function markDone(bytes: Buffer, path: string, item: Pick<ListItem, "key" | "tag">): Buffer | undefined {
  const list = parsed(bytes, path, item.tag)
  const target = list.placed.find((each) => each.item.key === item.key)
  if (!target || target.item.done) return target && bytes
  if (!target.ticks?.length) {
    throw badList(
      `In ${path}, ${called(target.item)} has no place for a done mark.`,
      "Write it as a map with `done: false`.",
    )
  }
  const edits = [...target.ticks, ...finishedParents(list.placed, target)].sort((a, b) => a.at - b.at)
  const source = textOf(bytes, path)
  const pieces = edits.map(({ at, text }, n) => source.slice(edits[n - 1]?.end ?? 0, at) + text)
  const ticked = Buffer.from(pieces.join("") + source.slice(edits.at(-1)?.end))
  const { held: _, ...rest } = target.item
  const done = { item: { ...rest, done: true, text: target.doneText, needs: [] }, doneText: target.doneText }
  const growing = edits.filter(({ at, end, text }) => text.length !== end - at)
  const placed = list.placed.map((each) => {
    if (each === target) return done
    if (growing.length === 0) return each
    const [ticks, parentTicks] = [each.ticks, each.parentTicks].map((some) => some?.map((tick) => moved(tick, growing)))
    return { ...each, ticks, parentTicks }
  })
  remember({ ...list, bytes: Buffer.from(ticked), placed })
  return ticked
}

/** What ticks the boxes above `target` under which nothing else is left to do. */
function finishedParents(placed: PlacedItem[], target: PlacedItem): ListEdit[] {
  const finished = new Map(target.parentTicks?.map((tick) => [tick.at, tick]))
  for (const { item, parentTicks = [] } of finished.size > 0 ? placed : []) {
    if (item !== target.item && !item.done && !item.held) for (const { at } of parentTicks) finished.delete(at)
  }
  return [...finished.values()]
}

function moved(tick: ListEdit, edits: ListEdit[]): ListEdit {
  const by = edits.reduce((sum, { at, end, text }) => (at < tick.at ? sum + text.length - (end - at) : sum), 0)
  return by === 0 ? tick : { at: tick.at + by, end: tick.end + by, text: tick.text }
}

function taskList(format: string, placed: PlacedItem[], name: string, ignored: string[] = []): TaskList {
  const items = placed.map(({ item }) => item)
  return { format, items, ignored, ...orderItems(items, name) }
}

function parsed(bytes: Buffer, path: string, tag: string | undefined): ParsedList {
  const syntax = syntaxOf(path)
  const known = recent.find(
    (list) => list.syntax === syntax && (list.asked === tag || (tag && list.tag === tag)) && list.bytes.equals(bytes),
  )
  if (known) return known
  const { entries, ...reading } = readAs(syntax, textOf(bytes, path), path, tag)
  if (entries.length === 0) {
    const next = {
      md: "Start each item with `- [ ] ` or a `## ` heading.",
      json: "Put them in an array, bare or under a key at the top.",
    }[syntax]
    throw new LoopError("empty-list", `${path} holds no items.`, next ?? "Start each item with `- `.")
  }
  return remember({
    ...reading,
    bytes: Buffer.from(bytes),
    syntax,
    asked: tag,
    placed: itemsOf({ ...reading, entries }, path),
  })
}

function remember(list: ParsedList): ParsedList {
  recent = [list, ...recent.slice(0, 5)]
  return list
}

function syntaxOf(path: string): string {
  const syntax = SYNTAXES[extname(path).slice(1).toLowerCase()]
  if (typeof syntax === "string") return syntax
  throw badList(`${path} is not a kind of list that \`for each\` reads.`, "Use a .md, .yaml, .yml or .json file.")
}

function readAs(syntax: string, source: string, path: string, tag: string | undefined): ListReading {
  const fence = outerFence(source)
  if (syntax !== "md") {
    const file = (syntax === "json" ? parseJson : parseYaml)(fence?.inside ?? source, path)
    return readTaskMaster(file, path, tag) ?? readRecords(file, path)
  }
  const lines = outlineOf(fence?.isWhole && SYNTAXES[fence.language || "md"] === "md" ? fence.inside : source, path)
  const reading = readMarkdown(lines, path)
  const inner = fence && reading.entries.length === 0 && SYNTAXES[fence.language]
  return fence && typeof inner === "string" ? readAs(inner, fence.inside, path, tag) : reading
}

function readMarkdown(written: OutlineLine[], path: string): ListReading {
  const lines = withoutLegends(written)
  const reading = readSpecKit(lines) ?? readPlan(lines) ?? readLayout(lines, path)
  return { format: reading.format, entries: reading.entries, ignored: passedOver(written, reading) }
}

/** A list that was pasted from a chat is inside a code fence, perhaps with a sentence before or after it. */
function outerFence(source: string): { inside: string; language: string; isWhole: boolean } | undefined {
  if (!/```|~~~/.test(source)) return undefined
  const lines = linesOf(source).filter(({ text }) => text)
  const fences = lines.filter(({ text }) => /^(```|~~~)/.test(text))
  const [first, last] = [fences[0], fences.at(-1)]
  const language = /^[`~]+\s*(\w*)$/.exec(first?.text ?? "")?.[1]?.toLowerCase()
  if (!first || !last || first === last || language === undefined) return undefined
  if (fences.length > 2 && SYNTAXES[language] !== "md") return undefined
  const isWhole = first === lines[0] && last === lines.at(-1)
  return { inside: onlyPart(source, first.at + first.text.length, last.at), language, isWhole }
}

/** Task Master keeps the tag in use beside the folder of its tasks, so this file too says what the list is. */
export function tagFileOf(path: string): string | undefined {
  const state = join(dirname(path), "..", "state.json")
  return /\.taskmaster[\\/]state\.json$/.test(state) && existsSync(state) ? state : undefined
}

function currentTag(path: string): string | undefined {
  const state = tagFileOf(path)
  const tag = state && parse(readSource(state))?.currentTag
  return typeof tag === "string" ? tag : undefined
}
