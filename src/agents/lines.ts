import type { Readable } from "node:stream"

/** Room for a message that carries a whole image or file. */
const MAX_LINE_CHARS = 16_000_000
/** How much of an agent's stray output is searched for lines that look like errors. */
export const SEARCHED_CHARS = 4_000_000

/**
 * Calls `onLines` with whole lines, as many at a time as have arrived, each with its line end. A call for each line
 * would take minutes over a gigabyte of short ones. Only the first `maxChars` of a line are kept.
 */
export function readLines(stream: Readable, onLines: (lines: string) => void, maxChars = MAX_LINE_CHARS): void {
  let unfinished = ""
  const extended = (text: string): string => unfinished + text.slice(0, Math.max(0, maxChars - unfinished.length))
  stream.setEncoding("utf8")
  stream.on("data", (chunk: string) => {
    const [first, last] = [chunk.indexOf("\n"), chunk.lastIndexOf("\n")]
    if (first >= 0) {
      const lines = extended(chunk.slice(0, first)) + chunk.slice(first, last + 1)
      unfinished = ""
      onLines(lines)
    }
    unfinished = extended(chunk.slice(last + 1))
  })
  stream.on("end", () => {
    if (unfinished) onLines(`${unfinished}\n`)
  })
}
