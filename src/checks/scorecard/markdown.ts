import type { ListItem, Nodes, Table } from "mdast"
import { leafBlocks, parseMarkdown, sourceOf } from "../markdown-blocks.js"
import { isHeading, type ScorecardRow, tableRows } from "./table.js"

const RULE = /^:?-+:?$/
const MARKER = /^([ \t]*)((?:[-*+•]|\d+[.)])[ \t]+)(?![-*_ \t]*$)/gm
const COMMENT = /<!--[\s\S]*?(?:-->|$)/g

/** The rows of a document's tables or, if it has none, of its lists. */
export function markdownRows(document: string, path: string): ScorecardRow[] {
  const text = document
    .replace(/^---\n[\s\S]*?\n---\n/, "")
    .replace(COMMENT, "")
    .replaceAll("\u00a0", " ")
    // Without a blank line, text under a list would join its last item, and so would any indented list after that.
    .replace(/\n(?=\S)/g, "\n\n")
  // To Markdown, "3." cannot start a list under a line of text, and "•" never can, so those rows would be lost.
  const dashed = text.replace(MARKER, (_, indent, marker) => indent + "- ".padEnd(marker.length, "_"))
  const root = parseMarkdown(dashed, ["table"])
  const rows = tablesOf(leafBlocks(root), text)
    .filter((table) => !isLegend(table))
    .flatMap(([header = [], ...body]) => tableRows(header, body, path))
  const items = root.children.flatMap((block) => (block.type === "list" ? block.children : []))
  return rows.length > 0 ? rows : items.flatMap((item) => listRow(item, text))
}

/**
 * Each with its header first. To Markdown, rows after a blank line or with no rule above them are a paragraph. Here
 * they are rows all the same, since a row that was lost would lower the bar.
 */
function tablesOf(blocks: Nodes[], text: string): string[][][] {
  const lines = blocks.flatMap((block) => (block.type === "paragraph" ? sourceOf(block, text).split("\n") : ""))
  const rows = cellsOf(lines)
  const isRule = (index: number) => lines[index]?.includes("|") && rows[index]?.every((cell) => RULE.test(cell))
  const tables: string[][][] = []
  let table: string[][] | undefined
  for (const [index, cells] of rows.entries()) {
    if (!lines[index]?.includes("|")) table = undefined
    else if (isRule(index)) continue
    else if (table && !isRule(index + 1)) table.push(cells)
    else if (isRule(index + 1) || lines[index].trimStart().startsWith("|")) {
      table = isRule(index + 1) || cells.some(isHeading) ? [cells] : [[], cells]
      tables.push(table)
    }
  }
  return tables
}

/** Each line's cells, as the parser reads them in the body of a table. */
function cellsOf(lines: string[]): string[][] {
  const rows = lines.map((line) => (line.includes("|") ? line.trim().replace(/^\|?/, "|") : "| |"))
  const text = ["| |", "|-|", ...rows].join("\n")
  const [, ...body] = (parseMarkdown(text).children[0] as Table).children
  const content = (cell: Nodes) => sourceOf(cell, text).replace(/^\||(?<!\\)\|$/g, "")
  return body.map(({ children }) =>
    children.map((cell) =>
      plain(
        content(cell)
          .replaceAll("\\|", "|")
          .replace(/<br ?\/?>/gi, "\n"),
      ),
    ),
  )
}

/** A table that explains the scale, such as "9-10 | flawless". */
function isLegend([header = [], ...body]: string[][]): boolean {
  return /^(score|rating|points|scale)/i.test(header[0] ?? "") && body.every(([first = ""]) => /^[\d<>≤≥]/.test(first))
}

/** An item's first line names the row. Its indented lines and deeper items say how to measure it. */
function listRow(item: ListItem, text: string): ScorecardRow[] {
  const [first = "", ...rest] = sourceOf(item, text).split("\n")
  const title = first.replace(/^\s*\S+\s*(\[[ xX]\] +)?/, "").trim()
  const { name, how } = splitItem(title)
  const more = rest.map((line) => line.trim())
  return title ? [{ name, how: [how, ...more].filter(Boolean).join("\n") }] : []
}

function splitItem(item: string): ScorecardRow {
  const bold = /^(\*\*|__)(.+?)\1 *(?:[:—–-] *)?(.*)$/.exec(item)
  if (bold) return { name: plain(bold[2] ?? "").replace(/[:.]$/, ""), how: bold[3] ?? "" }
  const gap = /:(?:\s|$)|\s(?:[—–-]|--)\s/.exec(item)
  if (!gap?.index) return { name: plain(item), how: "" }
  return { name: plain(item.slice(0, gap.index)), how: item.slice(gap.index + gap[0].length).trim() }
}

/** Without emphasis around the whole of it. */
function plain(text: string): string {
  return text.trim().replace(/^(\*\*|__|[*_`])([^*`]+)\1$/, "$2")
}
