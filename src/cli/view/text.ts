// Laying out text for a terminal. Colour is added last, so that widths are those of the plain text.

import picocolors from "picocolors"
import { createRedactor, printable, shellQuote, withControlsEscaped } from "../../api/text.js"

const { NO_COLOR, FORCE_COLOR, TERM } = process.env

/** Whether standard output can be redrawn. */
export const isTerminal = process.stdout.isTTY === true && TERM !== "dumb"

/** Colour is decided here, since picocolors would also colour a pipe whenever CI is set. */
export const paint = picocolors.createColors(!NO_COLOR && (isTerminal || (!!FORCE_COLOR && FORCE_COLOR !== "0")))

const WIDE = /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\p{Emoji_Presentation}]/u

/** How wide a line may be before it is cut. */
export function columns(): number {
  return (isTerminal && process.stdout.columns) || 160
}

function widthOf(text: string): number {
  let width = 0
  for (const char of printable(text)) width += char < "\u0300" ? 1 : /\p{M}/u.test(char) ? 0 : WIDE.test(char) ? 2 : 1
  return width
}

/** Anybody's text as one safe line, at most `width` cells wide. */
export function oneLine(text: string, width = columns()): string {
  return clip(
    printable(text.slice(0, 8 * width + 400))
      .replace(/\s+/g, " ")
      .trim(),
    width,
  )
}

/** Cuts a plain line to `width` cells. */
export function clip(line: string, width: number): string {
  let kept = ""
  let used = 0
  let fits = ""
  for (const char of line) {
    used += widthOf(char)
    if (used > width) return `${fits}…`
    kept += char
    if (used < width) fits = kept
  }
  return kept
}

/** Anybody's text, whole, with every line indented so that none can pass for one of ours. */
export function indented(text: string, margin: number | string = 2): string[] {
  const before = typeof margin === "string" ? margin : " ".repeat(margin)
  return verbatim(text, 0)
    .flatMap((line) => wrapped(line, columns() - widthOf(before)))
    .map((line) => `${before}${line}`.trimEnd())
}

/** Like `indented`, for code and output, whose lines must not be broken. */
export function verbatim(text: string, by: number): string[] {
  const margin = " ".repeat(by)
  return printable(text)
    .trim()
    .split("\n")
    .map((line) => `${margin}${line}`.trimEnd())
}

/** Breaks between words, and only on a terminal: a pipe's reader wants whole lines. */
function wrapped(line: string, width: number): string[] {
  if (!isTerminal) return [line]
  const lines = [""]
  let used = 0
  for (const word of line.split(/(?<=\S)(?= )/)) {
    const breaks = used > 0 && used + widthOf(word) > width
    if (breaks) lines.push("")
    const piece = breaks ? word.trimStart() : word
    lines[lines.length - 1] += piece
    used = (breaks ? 0 : used) + widthOf(piece)
  }
  return lines
}

/** Columns from `numbersFrom` on are aligned to the right. */
export function table(rows: string[][], numbersFrom = Infinity): string[] {
  const widths: number[] = []
  for (const row of rows) for (const [n, cell] of row.entries()) widths[n] = Math.max(widths[n] ?? 0, widthOf(cell))
  const padded = (cell: string, n: number): string => {
    const gap = " ".repeat((widths[n] ?? 0) - widthOf(cell))
    return n >= numbersFrom ? gap + cell : cell + gap
  }
  return rows.map((row) => row.map(padded).join("  ").trimEnd())
}

/** To the minute. */
export function localTime(time: number | string): string {
  const date = new Date(time)
  return new Date(+date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace("T", " ")
}

/** Flags as they would be typed again, by their names in the options. A secret in one is left out. */
export function typedFlags(flags: Record<string, string | string[] | boolean | undefined>): string[] {
  const redactor = createRedactor(process.env)
  return Object.entries(flags).flatMap(([name, given]) =>
    [given ?? []]
      .flat()
      .flatMap((value) =>
        value === false ? [] : value === true ? `--${name}` : `--${name} ${shellQuote(redactor.text(value))}`,
      ),
  )
}

export function printLines(lines: string[]): void {
  if (lines.length > 0) process.stdout.write(`${lines.join("\n")}\n`)
}

export function printJson(value: unknown): void {
  process.stdout.write(jsonText(value))
}

export function jsonText(value: unknown): string {
  return `${withControlsEscaped(JSON.stringify(value, null, 2))}\n`
}

/** Prints lines for a person. Under `--json` they go to standard error, so that standard output still parses. */
export function teller(json: boolean | undefined): (lines: string[]) => void {
  return json ? (lines) => console.error(printable(lines.join("\n"))) : printLines
}
