import { stripVTControlCharacters } from "node:util"
import { firstLine } from "../plan/wording.js"

const ERROR_WORD =
  /error\b|exception\b|\bfail(?:ed|ure|s)?\b|\bfatal\b|\bpanic|\bnot ok\b|\btraceback\b|\bsegmentation fault|[✗✖✘]/gi
const GOOD_NEWS = /^\s*(?:ok\b|✓|✔|pass)|\b(?:0|no) (?:errors?|fail)|(?:\.\.\. ok|PASSED)\b/i
const LINE_CHARS = 240
/** Under this there is no room for error lines beside the head and the tail. */
const ROOM_FOR_ERRORS = 1000
const NOTICE_CHARS = 100

/**
 * Keeps the head and tail of any amount of text, and the first error-looking lines of the part between.
 * The result states the cut and is within `maxChars`, unless that is too short even for the statement.
 */
export class BoundedText {
  private head = ""
  private tail = ""
  private total = 0
  private readonly headChars: number
  private readonly errors = new ErrorLines()

  /** Searching costs far more than keeping, so a flood is searched no further than `searchedChars`, and at its end. */
  constructor(
    private readonly maxChars: number,
    private readonly searchedChars = Infinity,
  ) {
    this.headChars = Math.floor(Math.max(0, maxChars - NOTICE_CHARS) * 0.3)
  }

  add(text: string): void {
    this.total += text.length
    const room = this.headChars - this.head.length
    if (room > 0) this.head += detach(text.slice(0, room))
    this.tail += text.slice(room)
    if (this.tail.length <= 2 * this.maxChars + 4096) return
    const cut = lineStart(this.tail, this.tail.length - this.maxChars)
    if (this.total - this.tail.length < this.searchedChars) this.errors.scan(this.tail.slice(0, cut), this.errorChars())
    this.tail = detach(this.tail.slice(cut))
  }

  toString(): string {
    if (this.total <= this.maxChars) return this.head + this.tail
    const room = Math.max(0, this.maxChars - NOTICE_CHARS - this.headChars)
    // Error lines take room from the tail, so the scan covers all that the shortest tail would lose.
    const errors = this.errors.copy()
    const shortest = this.tail.length - room + this.errorChars()
    errors.scan(this.tail.slice(0, lineStart(this.tail, shortest)), this.errorChars())
    const head = whole(this.head)
    const tail = whole(this.tail.slice(this.tail.length - room + errors.text.length))
    const cut = `${this.total - head.length - tail.length} characters cut`
    if (!errors.text) return `${head}\n[… ${cut} …]\n${tail}`
    return `${head}\n[… ${cut}; lines there that look like errors:]\n${errors.text}[… end of the cut …]\n${tail}`
  }

  private errorChars(): number {
    return this.maxChars < ROOM_FOR_ERRORS ? 0 : Math.floor(this.maxChars / 5)
  }
}

export function bound(text: string, maxChars: number): string {
  const bounded = new BoundedText(maxChars)
  bounded.add(text)
  return bounded.toString()
}

/** A last line counts whether or not it has its end. */
export function countLines(text: string): number {
  let lines = text && !text.endsWith("\n") ? 1 : 0
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lines++
  return lines
}

/** Text that cannot steer a terminal or reorder a line. Tabs and newlines stay, and a carriage return becomes a newline. */
export function printable(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/\r\n?/g, "\n")
    .replace(/[^\P{Cc}\t\n]|\p{Bidi_Control}/gu, "")
}

/** Lines that differ only in their numbers count as one, so that repeated noise leaves room for the real error. */
class ErrorLines {
  constructor(
    public text = "",
    private readonly shapes = new Set<string>(),
  ) {}

  scan(text: string, maxChars: number): void {
    const words = new RegExp(ERROR_WORD)
    while (maxChars - this.text.length > 40) {
      const at = words.exec(text)?.index
      if (at === undefined) return
      const before = text.slice(Math.max(0, at - LINE_CHARS / 3), at)
      const from = at - before.length + before.lastIndexOf("\n") + 1
      const line = firstLine(text.slice(from, from + LINE_CHARS))
      words.lastIndex = Math.max(words.lastIndex, from + line.length)
      if (GOOD_NEWS.test(line)) continue
      const shape = line.replace(/\d+/g, "0")
      if (this.shapes.has(shape)) continue
      this.shapes.add(detach(shape))
      this.text += `${detach(whole(line.slice(0, maxChars - this.text.length - 1)))}\n`
    }
  }

  copy(): ErrorLines {
    return new ErrorLines(this.text, new Set(this.shapes))
  }
}

/** The start of the line that holds `at`, if that is near. */
function lineStart(text: string, at: number): number {
  const before = text.slice(Math.max(0, at - LINE_CHARS), at)
  const newline = before.lastIndexOf("\n")
  return newline < 0 ? at : at - before.length + newline + 1
}

/** Drops the half of a character that a cut has left at either end. */
function whole(text: string): string {
  return text.replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, "")
}

/** V8 keeps the whole of a string alive for as long as any slice of it is. A clone is free of it. */
function detach(text: string): string {
  return structuredClone(text)
}

/** Without times, durations, ports and process ids, which differ from one failure to the next. */
export function withoutVarying(text: string): string {
  return text.replace(/\d+(?:[.:]\d+)+|\d+ ?m?s\b|\d{4,}/g, "")
}
