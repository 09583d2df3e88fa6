import { createHash } from "node:crypto"
import { extname } from "node:path"
import { CST, type Document, isScalar, Lexer, LineCounter, Parser, parseAllDocuments, stringify, visit } from "yaml"
import { parseMarkdown, sourceOf } from "../checks/markdown-blocks.js"
import { LoopError, messageOf } from "../errors.js"
import { brief, plainSpaces } from "../plan/syntax/phrase.js"
import { unquote } from "../plan/syntax/quotes.js"
import { readSource } from "./files.js"

export interface ListItem {
  /** Unique in its list and safe in a file name. It stays the same when items are moved, added or removed. */
  key: string
  title: string
  /** All that the list says about it, for the worker. */
  text: string
}

type UnkeyedItem = Omit<ListItem, "key">

const MAX_ITEMS = 20_000
/** Parsed, each value of a YAML file takes over a kilobyte, so these two are checked first. */
const MAX_VALUES = 100_000
const MAX_DEPTH = 100

/** The items that `for each` runs over: a YAML list, or the `##` sections of a Markdown file. */
export function readItems(path: string): ListItem[] {
  const extension = extname(path).toLowerCase()
  const isMarkdown = extension === ".md" || extension === ".markdown"
  if (!isMarkdown && ![".yaml", ".yml", ".json"].includes(extension)) {
    throw badList(`${path} is not a kind of list that \`for each\` reads.`, "Use a .yaml, .yml, .json or .md file.")
  }
  const lines = plainSpaces(readSource(path)).split(/\r\n|\r|\n/)
  const trimmed = lines.map((line) => line.trimEnd())
  const entries = isMarkdown ? sections(trimmed, path) : listed(trimmed, path)
  if (entries.length === 0) {
    const next = isMarkdown ? "Start each item with a `## ` heading." : "Start each item with `- `."
    throw new LoopError("empty-list", `${path} holds no items.`, next)
  }
  return withKeys(entries)
}

/** A key comes from the whole text, so an item that is reworded counts as new work. */
function withKeys(entries: UnkeyedItem[]): ListItem[] {
  const seen = new Map<string, number>()
  return entries.map((entry) => {
    const words = entry.title
      .normalize()
      .slice(0, 40)
      .toLowerCase()
      .match(/[a-z0-9]+/g) ?? ["item"]
    const key = [...words, createHash("sha256").update(entry.text.normalize()).digest("hex").slice(0, 8)].join("-")
    const count = (seen.get(key) ?? 0) + 1
    seen.set(key, count)
    return { key: count === 1 ? key : `${key}-${count}`, ...entry }
  })
}

function sections(lines: string[], path: string): UnkeyedItem[] {
  // The parser is slow on a long file, so it gets only the lines that can be a heading, or open or close a block.
  const marked = [...lines.entries()].filter(([, line]) => /^ {0,3}#|^\s*(```|~~~|<!--)|-->/.test(line))
  if (marked.filter(([, line]) => /^ {0,3}##(?!#)/.test(line)).length > MAX_ITEMS) throw tooLong(path)
  // People leave out the space after ##, without which Markdown sees no heading.
  const text = marked.map(([, line]) => line.replace(/^ {0,3}##(?=[^#\s])/, "## ")).join("\n")
  const blocks = parseMarkdown(text, ["list", "table"]).children.map((block) => ({
    type: block.type,
    source: sourceOf(block, text).trim(),
    at: marked[(block.position?.start.line ?? 0) - 1]?.[0] ?? 0,
  }))
  const last = blocks.at(-1)
  if (last && UNCLOSED[last.type]?.test(last.source)) {
    throw badList(`${path}:${last.at + 1}: This block is never closed.`, "Close it: it hides all that follows.")
  }
  const headings = blocks.filter(({ type, source }) => type === "heading" && /^##?\s/.test(source))
  return headings.flatMap(({ source, at }, n) => {
    const title = source
      .slice(2)
      .replace(/[ \t]#+$/, "")
      .trim()
    const body = lines.slice(at + 1, headings[n + 1]?.at)
    return source.startsWith("##") ? { title, text: [`## ${title}`, ...body].join("\n").trimEnd() } : []
  })
}

/** The source of a code fence or a comment that runs on to the end of the file. */
const UNCLOSED: Record<string, RegExp> = { code: /^(?!(```+|~~~+).*\n\s*\1[`~]*$)/s, html: /^<!--(?!.*-->)/s }

const TITLE_KEYS = ["title", "name", "summary", "story", "task", "goal", "id"]

function listed(lines: string[], path: string): UnkeyedItem[] {
  const list = theList(parseYaml(lines, path), path).filter((value) => value !== null && value !== "")
  if (list.length > MAX_ITEMS) throw tooLong(path)
  return list.map((value) => {
    const text = typeof value === "string" ? unquoteCurly(value.trim()) : stringify(value, YAML_OUT).trimEnd()
    const fields = value instanceof Map ? [...value].map(([key, field]) => [String(key).toLowerCase(), field]) : []
    const named = TITLE_KEYS.map((wanted) => fields.find(([key]) => key === wanted)?.[1]).find(isText)
    return { title: brief(named ? unquoteCurly(named) : (text.split("\n", 1)[0] ?? "")), text }
  })
}

// Under the failsafe schema every value is text, so `007`, `1.10` and `no` reach the worker as they were typed.
const YAML_OUT = { schema: "failsafe", lineWidth: 0 } as const

function parseYaml(lines: string[], path: string): unknown {
  // YAML forbids the tabs that editors insert.
  const text = lines.map((line) => line.replace(/^[ \t]+/, (indent) => indent.replaceAll("\t", "  "))).join("\n")
  refuseHugeYaml(text, path)
  const lineCounter = new LineCounter()
  const documents = parseAllDocuments(text, { schema: "failsafe", lineCounter, prettyErrors: false, uniqueKeys: false })
  const fail = (offset: number, problem: string, next: string): never => {
    const { line, col } = lineCounter.linePos(offset)
    throw badList(`${path}:${line}:${col}: ${problem}`, next)
  }
  for (const { errors } of documents) {
    if (errors[0])
      fail(errors[0].pos[0], `${errors[0].message}.`, "Check the indentation, and quote text that holds a colon.")
  }
  const [document, second] = documents.filter(({ contents }) => contents && !(isScalar(contents) && !contents.value))
  if (second) fail(second.range[0], "A second YAML document starts here.", "Put all the items in one list.")
  if (!document) return []
  try {
    mendTyping(document, fail)
    return document.toJS({ mapAsMap: true })
  } catch (error) {
    if (error instanceof LoopError) throw error
    throw badList(
      `${path} cannot be read: ${messageOf(error)}.`,
      "Write the items out, and quote any that start with *.",
    )
  }
}

function refuseHugeYaml(text: string, path: string): void {
  const counts = new Map<unknown, number>()
  for (const token of new Lexer().lex(text)) {
    const type = CST.tokenType(token)
    if (!type || type === "space" || type === "newline" || type === "comment") continue
    // Marks are counted too, each kind apart, since a value may be empty.
    const kind = /scalar|alias|-start/.test(type) ? "value" : type
    counts.set(kind, (counts.get(kind) ?? 0) + 1)
    if ((counts.get(kind) ?? 0) > MAX_VALUES) throw nestsTooDeep(text.slice(0, 10_000), path) ?? tooLong(path)
  }
  const tooDeep = nestsTooDeep(text, path)
  if (tooDeep) throw tooDeep
}

function nestsTooDeep(text: string, path: string): LoopError | undefined {
  const parser = new Parser()
  for (const token of new Lexer().lex(text)) {
    Array.from(parser.next(token))
    // Beside the levels, the stack holds the document and the value being read.
    if (parser.stack.length > MAX_DEPTH + 2)
      return badList(`${path} is nested more than ${MAX_DEPTH} levels deep, which is the limit.`, "Flatten its items.")
  }
  return undefined
}

function tooLong(path: string): LoopError {
  const [items, values] = [MAX_ITEMS, MAX_VALUES].map((count) => count.toLocaleString("en"))
  return badList(
    `${path} is too long: the limit is ${items} items, with ${values} keys and values among them.`,
    "Split it into several lists.",
  )
}

/** Keeps the number in `- fix issue #42`, which YAML takes for a comment, and refuses a key that would lose a value. */
function mendTyping(document: Document, fail: (offset: number, problem: string, next: string) => never): void {
  visit(document, {
    Scalar(_key, node) {
      if (node.type === "PLAIN" && /^\d/.test(node.comment ?? "")) node.value = `${node.value} #${node.comment}`.trim()
    },
    // The library's own check for this takes quadratic time.
    Map(_key, map) {
      const keys = new Set<unknown>()
      for (const { key } of map.items) {
        if (!isScalar(key)) continue
        if (keys.has(key.value)) fail(key.range?.[0] ?? 0, "This key is used twice.", "Start each item with `- `.")
        keys.add(key.value)
      }
    },
  })
}

function theList(value: unknown, path: string): unknown[] {
  if (Array.isArray(value)) return value
  if (!(value instanceof Map)) return []
  const lists = [...value].filter(([, field]) => Array.isArray(field))
  if (lists.length <= 1) return lists[0]?.[1] ?? []
  const keys = brief(lists.map(([key]) => key).join(", "))
  throw badList(`${path} holds several lists (${keys}).`, "Keep the one to run over in a file of its own.")
}

function isText(value: unknown): value is string {
  return typeof value === "string" && value.trim() !== ""
}

function unquoteCurly(text: string): string {
  return /^[“‘]/.test(text) ? unquote(text) : text
}

function badList(problem: string, next: string): LoopError {
  return new LoopError("bad-list", problem, next)
}
