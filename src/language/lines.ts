import { plainSpaces } from "../plan/syntax/phrase.js"
import { outsideQuotes } from "../plan/syntax/quotes.js"

const TAB_STOP = 8

/** A line that holds more than a comment, with the deeper-indented lines under it. */
export interface FileLine {
  /** As messages name it. */
  file: string
  number: number
  /** As written. */
  source: string
  /** `source` less its comment and trailing space, so an offset into it is a column. */
  text: string
  /** Where the first word stands in `text`. */
  start: number
  children: FileLine[]
  /** Every line of its file, with the blank ones and the comments. */
  all: readonly string[]
}

/** The outermost lines of a file. */
export function readLines(content: string, file: string): FileLine[] {
  const top: FileLine[] = []
  const open: { width: number; line: FileLine }[] = []
  const sources = content.split(/\r\n|\r|\n/)
  for (const [index, source] of sources.entries()) {
    const plain = plainSpaces(source)
    const start = plain.search(/\S/)
    if (start < 0 || plain[start] === "#") continue
    const text = withoutComment(plain, start)
    const line: FileLine = { file, number: index + 1, source, text, start, children: [], all: sources }
    const width = widthOf(plain.slice(0, start))
    while ((open.at(-1)?.width ?? -1) >= width) open.pop()
    const siblings = open.at(-1)?.line.children ?? top
    siblings.push(line)
    open.push({ width, line })
  }
  return top
}

/** A line and all that are under it, in the order of the file. */
export function withDescendants(line: FileLine): FileLine[] {
  const all: FileLine[] = []
  const pending = [line]
  for (let next = pending.pop(); next; next = pending.pop()) {
    all.push(next)
    for (const child of next.children.toReversed()) pending.push(child)
  }
  return all
}

/** What stands under a line, as typed but for the indentation that it all shares. `others` are the lines to leave out. */
export function typedUnder(line: FileLine, others: FileLine[]): string {
  const [own, skipped] = [indentOf(line.source), new Set(others.map(({ number }) => number))]
  const rows: string[] = []
  let shared = Infinity
  for (let index = line.number; index < line.all.length; index++) {
    const source = line.all[index] as string
    const indent = indentOf(source)
    if (indent <= own && !source.trimStart().startsWith("#")) break
    if (indent <= own || skipped.has(index + 1)) continue
    rows.push(source)
    shared = Math.min(shared, indent)
  }
  return rows.map((row) => unindented(row, shared)).join("\n")
}

/** The lines that lie between a Markdown fence and its closing one. */
export function fencedAmong(lines: FileLine[]): Set<FileLine> {
  const fenced = new Set<FileLine>()
  let open: { marks: string; at: number } | undefined
  for (const [at, { text }] of lines.entries()) {
    const [, marks, rest] = /^\s*(`{3,}|~{3,})([^`]*)$/.exec(text) ?? []
    if (marks && !open) open = { marks, at }
    else if (open && marks?.startsWith(open.marks) && !rest) {
      for (const line of lines.slice(open.at, at)) fenced.add(line)
      open = undefined
    }
  }
  return fenced
}

/** A blank line is deeper than any other, so it neither ends a text nor sets its margin. */
function indentOf(source: string): number {
  const start = source.search(/\S/)
  return start < 0 ? Infinity : widthOf(source.slice(0, start))
}

function unindented(source: string, margin: number): string {
  if (!source.trim()) return ""
  let at = 0
  for (let width = 0; width < margin; at++) width = after(width, source.charAt(at))
  return source.slice(at).trimEnd()
}

function withoutComment(text: string, start: number): string {
  if (text.includes("#")) {
    for (const at of outsideQuotes(text, start)) {
      if (text[at] === "#" && /^\s#\s?$/.test(text.slice(at - 1, at + 2))) return text.slice(0, at).trimEnd()
    }
  }
  return text.trimEnd()
}

function widthOf(indent: string): number {
  return [...indent].reduce(after, 0)
}

function after(width: number, char: string): number {
  return width + (char === "\t" ? TAB_STOP - (width % TAB_STOP) : 1)
}
