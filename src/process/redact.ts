import { type Fingerprints, redactFingerprinted } from "./fingerprints.js"
import { KEY_BEGIN, REDACTED, redactShapes, secretValues } from "./secrets.js"

export interface Redactor {
  text(text: string): string
  /** A copy of plain data with every string redacted. */
  json<T>(value: T): T
  /** An unfinished line, not yet redacted, less an ending that may be the start of a secret value. */
  settled(line: string): string
  /** For text that comes in pieces. It holds back an unfinished line, since a secret may be split anywhere. */
  stream(): RedactingStream
}

export interface RedactingStream {
  add(chunk: string): string
  end(): string
}

/** Base64 long enough not to be a word, or the short padded run that ends it. */
const KEY_MATERIAL = /(?<!\\)[A-Za-z\d+/]{16,}=*|(?<![\\A-Za-z\d+/])[A-Za-z\d+/]{2,15}=+(?![\w"'])/g
const STILL_IN_KEY = /[A-Za-z\d+/]{16}|=\s*$|^\W*$|^\W*(?:Proc-Type|DEK-Info|Version|Comment):|^\W*[A-Za-z\d+/]+\s*$/
/** A longer line is taken in parts, which bounds both memory and the stack that a pattern can need. */
const LONGEST_LINE = 64 * 1024
/** The end of such a line that is still held back, as it may be the start of a secret. */
const HELD_BACK = 8 * 1024

/**
 * Hides the values of `env`'s secret-looking variables, and whatever has the shape of a credential. `earlier` adds the
 * values that earlier runs had, which this process may lack.
 */
export function createRedactor(env: NodeJS.ProcessEnv | NodeJS.ProcessEnv[], earlier: Fingerprints[] = []): Redactor {
  // Longest first, so that a secret that contains another goes whole.
  const values = [env]
    .flat()
    .flatMap(secretValues)
    .sort((a, b) => b.length - a.length)
  const lineValues = values.filter((value) => !value.includes("\n"))
  const redactLines = (text: string): string => {
    const rest = redactFingerprinted(text, earlier)
    return redactShapes(lineValues.reduce((left, value) => left.replaceAll(value, REDACTED), rest))
  }
  const text = (whole: string): string => {
    const stream = openStream(redactLines)
    return whole.length > LONGEST_LINE ? stream.add(whole) + stream.end() : redactLines(keyBlockRedactor()(whole))
  }
  return {
    text,
    json: (value) => mapStrings(value, text) as typeof value,
    settled: (line) => line.slice(0, line.length - Math.max(0, ...lineValues.map((value) => overlap(line, value)))),
    stream: () => openStream(redactLines),
  }
}

/** The length of the longest start of `value` that `line` ends with. */
function overlap(line: string, value: string): number {
  let length = Math.min(line.length, value.length)
  while (length > 0 && !line.endsWith(value.slice(0, length))) length--
  return length
}

function openStream(redactLines: (text: string) => string): RedactingStream {
  const redactKeys = keyBlockRedactor()
  const redact = (text: string): string => redactLines(redactKeys(text))
  let held = ""
  const addPiece = (piece: string): string => {
    const lineEnd = Math.max(piece.lastIndexOf("\n"), piece.lastIndexOf("\r")) + 1
    const lines = lineEnd ? redact(held + piece.slice(0, lineEnd)) : ""
    held = lineEnd ? piece.slice(lineEnd) : held + piece
    if (held.length <= LONGEST_LINE) return lines
    const cut = safeCut(held, (text) => redactLines(keyBlockRedactor()(text)))
    const part = redact(held.slice(0, cut))
    held = held.slice(cut)
    return lines + part
  }
  return {
    add(chunk) {
      let result = ""
      for (let at = 0; at < chunk.length; at += LONGEST_LINE) result += addPiece(chunk.slice(at, at + LONGEST_LINE))
      return result
    },
    end() {
      const rest = redact(held)
      held = ""
      return rest
    },
  }
}

/** A place near the end of a long line where cutting splits no secret: both sides redact as the whole does. */
function safeCut(line: string, redact: (text: string) => string): number {
  let cut = line.length - HELD_BACK
  for (let tries = 0; tries < 64; tries++, cut -= 251) {
    if (/[\udc00-\udfff]/.test(line.charAt(cut))) cut--
    const [before, after] = [line.slice(cut - HELD_BACK / 2, cut), line.slice(cut, cut + HELD_BACK / 2)]
    if (redact(before) + redact(after) === redact(before + after)) break
  }
  return cut
}

/**
 * Hides the body of private keys in successive runs of lines. A key ends at its END line or at the first line that
 * cannot be part of one, so code that merely mentions the header does not swallow what follows.
 */
function keyBlockRedactor(): (lines: string) => string {
  let inKey = false
  const redactLine = (line: string): string => {
    const header = line.search(KEY_BEGIN)
    if (header < 0 && !inKey) return line
    const from = Math.max(header, 0)
    const footer = line.lastIndexOf("-----END ")
    const to = footer >= from ? footer : line.length
    inKey = footer < from && (header >= 0 || STILL_IN_KEY.test(line))
    return line.slice(0, from) + line.slice(from, to).replace(KEY_MATERIAL, REDACTED) + line.slice(to)
  }
  return (lines) => (inKey || lines.includes("PRIVATE KEY") ? lines.replace(/[^\r\n]+/g, redactLine) : lines)
}

function mapStrings(value: unknown, map: (text: string) => string): unknown {
  if (typeof value === "string") return map(value)
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, map))
  if (value === null || typeof value !== "object" || value instanceof Date) return value
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [map(key), mapStrings(item, map)]))
}
