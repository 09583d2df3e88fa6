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
    const line: FileLine = { file, number: index + 1, source, text: withoutComment(plain, start), start, children: [] }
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

function withoutComment(text: string, start: number): string {
  if (text.includes("#")) {
    for (const at of outsideQuotes(text, start)) {
      if (text[at] === "#" && /^\s#\s?$/.test(text.slice(at - 1, at + 2))) return text.slice(0, at).trimEnd()
    }
  }
  return text.trimEnd()
}

function widthOf(indent: string): number {
  let width = 0
  for (const char of indent) width += char === "\t" ? TAB_STOP - (width % TAB_STOP) : 1
  return width
}
