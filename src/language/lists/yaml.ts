import type { Document } from "yaml"
import { yamlLibrary } from "../../ecosystems/parsers.js"
import { LoopError, messageOf } from "../../errors.js"
import { badList, type ListEdit, MAX_DEPTH, MAX_VALUES, tooDeep, tooLong } from "./entry.js"
import { type DataFile, lineEndOf, linesOf } from "./source.js"

type FailAt = (offset: number, problem: string, next: string) => never

export function parseYaml(source: string, path: string): DataFile {
  const { isMap, isNode, isScalar, LineCounter, parseAllDocuments } = yamlLibrary()
  const lines = linesOf(source)
  // YAML forbids the tabs that editors insert.
  const untabbed = lines.map((line) => line.text.replace(/^[ \t]+/, (indent) => indent.replaceAll("\t", "  ")))
  const text = untabbed.join("\n")
  refuseHuge(text, path)
  const lineCounter = new LineCounter()
  const documents = parseAllDocuments(text, { schema: "failsafe", lineCounter, prettyErrors: false, uniqueKeys: false })
  const fail: FailAt = (offset, problem, next) => {
    const { line, col } = lineCounter.linePos(offset)
    throw badList(`${path}:${line}:${col}: ${problem}`, next)
  }
  for (const { errors } of documents) {
    if (errors[0])
      fail(errors[0].pos[0], `${errors[0].message}.`, "Check the indentation, and quote text that holds a colon.")
  }
  const [document, second] = documents.filter(({ contents }) => contents && !(isScalar(contents) && !contents.value))
  if (second) fail(second.range[0], "A second YAML document starts here.", "Put all the items in one list.")
  /** Where an offset of `text` is in the file, and what stands before it on its line there. */
  const placeOf = (offset: number): { at: number; before: string } => {
    const { line, col } = lineCounter.linePos(offset)
    const { text: written = "", at = 0 } = lines[line - 1] ?? {}
    const column = col - 1 - ((untabbed[line - 1]?.length ?? 0) - written.length)
    return { at: at + column, before: written.slice(0, column) }
  }
  const edit = (at: number, end: number, text: string): ListEdit => ({ at: placeOf(at).at, end: placeOf(end).at, text })
  const lineEnd = lineEndOf(source)
  return {
    value: document && plainValue(document, path, fail),
    replace(path, word) {
      const node = document?.getIn(path, true)
      if (!isScalar(node) || !node.range || node.type?.startsWith("BLOCK")) return undefined
      const [at, end] = node.range
      if (node.type !== "PLAIN") return edit(at + 1, end - 1, word)
      if (at < end) return edit(at, end, word)
      const colon = text.lastIndexOf(":", at - 1) + 1
      return edit(colon, colon, ` ${word}`)
    },
    prefix(path, added) {
      const node = document?.getIn(path, true)
      if (!isScalar(node) || !node.range) return undefined
      const opening = node.type === "PLAIN" ? /^/ : node.type?.startsWith("BLOCK") ? /^.*\s+/ : /^./
      const at = node.range[0] + (opening.exec(text.slice(node.range[0], node.range[1]))?.[0].length ?? 0)
      return edit(at, at, added)
    },
    add(path, key, word) {
      const node = document?.getIn(path, true)
      const last = isMap(node) ? node.items.at(-1) : undefined
      if (!isMap(node) || !isNode(last?.key) || !last.key.range || !node.range) return undefined
      const valueEnd = (isNode(last.value) ? last.value.range?.[1] : undefined) ?? last.key.range[1]
      const end = node.range[0] + text.slice(node.range[0], valueEnd).trimEnd().length
      if (node.flow) return text[node.range[0]] === "{" ? edit(end, end, `, ${key}: ${word}`) : undefined
      const { at, before } = placeOf(end)
      const line = lines[lineCounter.linePos(end).line - 1]
      const after = at - before.length + (line?.text.length ?? 0)
      const indent = placeOf(last.key.range[0]).before.replace(/\S/g, " ")
      return { at: after, end: after, text: `${lineEnd}${indent}${key}: ${word}` }
    },
  }
}

function plainValue(document: Document, path: string, fail: FailAt): unknown {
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

function refuseHuge(text: string, path: string): void {
  const { CST, Lexer } = yamlLibrary()
  const counts = new Map<unknown, number>()
  for (const token of new Lexer().lex(text)) {
    const type = CST.tokenType(token)
    if (!type || type === "space" || type === "newline" || type === "comment") continue
    // Marks are counted too, each kind apart, since a value may be empty.
    const kind = /scalar|alias|-start/.test(type) ? "value" : type
    counts.set(kind, (counts.get(kind) ?? 0) + 1)
    if ((counts.get(kind) ?? 0) > MAX_VALUES) throw nestsTooDeep(text.slice(0, 10_000)) ? tooDeep(path) : tooLong(path)
  }
  if (nestsTooDeep(text)) throw tooDeep(path)
}

function nestsTooDeep(text: string): boolean {
  const { Lexer, Parser } = yamlLibrary()
  const parser = new Parser()
  for (const token of new Lexer().lex(text)) {
    Array.from(parser.next(token))
    // Beside the levels, the stack holds the document and the value being read.
    if (parser.stack.length > MAX_DEPTH + 2) return true
  }
  return false
}

/** Keeps the number in `- fix issue #42`, which YAML takes for a comment, and refuses a key that would lose a value. */
function mendTyping(document: Document, fail: FailAt): void {
  const { isScalar, visit } = yamlLibrary()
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
