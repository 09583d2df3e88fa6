// The kinds of value that several lines share: free text, lists and amounts.
import { parseDuration } from "../duration.js"
import { brief, COUNT, numberOf, type Phrase, words } from "./phrase.js"
import { outsideQuotes, unquote } from "./quotes.js"

const BULLET = /^(?:[-*•]|\d+[.)])\s+/
export const SEPARATOR = words("[,;]\\s*(?:and(?= ))?|and|&")

/** The rest of the line and those under it, as one text. Only a bulleted line keeps its line break. */
export function readText(phrase: Phrase, what: string): string {
  const at = phrase.at
  const text = unquote(unwrap(phrase.rest(what)))
  return text.trim() ? text : phrase.fail("These quotes are empty.", `Put ${what} between them.`, at)
}

/** `typed` as prose for an agent. `unwrapped` is the same with no comments and line breaks, where that differs. */
export function readProse(phrase: Phrase, typed: string, what: string): { text: string; unwrapped?: string } {
  if (phrase.done && typed) return { text: typed }
  const [text, unwrapped] = [unquote(typed), readText(phrase, what)]
  return text === unwrapped ? { text } : { text, unwrapped }
}

export function unwrap(text: string): string {
  if (!text.includes("\n")) return text.trim()
  const rows = text.split("\n").map((row) => row.trim())
  return rows.map((row, index) => (index === 0 ? row : `${BULLET.test(row) ? "\n" : " "}${row}`)).join("")
}

/** Phrases parted by commas or bullets, or one to a line where the list starts on a line of its own. */
export function readPhrases(phrase: Phrase, what: string): string[] {
  const ownLine = phrase.text.lastIndexOf("\n", phrase.at) >= 0
  const wrapped = !ownLine || phrase.text.includes(",", phrase.at)
  const breaks = (at: number): boolean => !wrapped || phrase.sees(/\n\s*[-*•]\s/y, at) !== undefined
  return split(phrase, what, breaks).map(({ text }) => unquote(unwrap(text)))
}

/** Paths, globs or names. One that holds a space must be quoted, as it may as well be two. */
export function readNames(phrase: Phrase, what: string): string[] {
  return split(phrase, what, () => true, /\s(?:and|or)(?=\s)/iy).map(({ text, at }) => {
    const name = unquote(text)
    if (name !== text || !/\s/.test(text)) return name
    const next = "Put commas between entries, or quotes around one that holds a space."
    return phrase.fail(`\`${brief(text)}\` could be one entry or several.`, next, at)
  })
}

/** As `readPhrases`, with `and` and `or` parting entries too. */
export function readAlternatives(phrase: Phrase, what: string): string[] {
  return split(phrase, what, () => false, /\s(?:and|or)(?=\s)/iy).map(({ text }) => unquote(unwrap(text)))
}

/** Cuts at commas outside quotes and brackets, so that `*.{ts,js}` stays whole. */
function split(phrase: Phrase, what: string, breaks: (at: number) => boolean, joiner?: RegExp): ListEntry[] {
  const { text, at: start } = phrase
  const entries: ListEntry[] = []
  let from = start
  const cut = (to: number, width: number): void => {
    const raw = text.slice(from, to).trimStart()
    const entry = raw.replace(BULLET, "").replace(/^and\s+/i, "")
    if (unquote(entry.trimEnd()).trim()) entries.push({ text: entry.trimEnd(), at: to - entry.length })
    from = to + width
  }
  const lastClose = Math.max(text.lastIndexOf(")"), text.lastIndexOf("}"))
  let depth = 0
  for (const at of outsideQuotes(text, start)) {
    const char = text.charAt(at)
    if (char === "(" || char === "{") depth++
    else if (char === ")" || char === "}") depth = Math.max(0, depth - 1)
    else if (at < from || (depth > 0 && at < lastClose)) continue
    else if (char === "," || (char === "\n" && breaks(at))) cut(at, 1)
    else {
      const joined = joiner && phrase.sees(joiner, at)
      if (joined) cut(at, joined[0].length)
    }
  }
  cut(text.length, 0)
  if (entries.length === 0) phrase.fail(`The line ends before ${what}.`, `Add ${what}.`)
  phrase.moveTo(text.length)
  return entries
}

interface ListEntry {
  text: string
  at: number
}

/** One word, or a string. */
export function readName(phrase: Phrase, what: string): string {
  if (phrase.atQuote) return phrase.quoted(what)
  return phrase.take(/[^\s,]*[^\s,:]/y)?.[0] ?? phrase.fail(`Expected ${what}.`, `Put ${what} here.`)
}

const AMOUNT = "\\d+(?:,\\d{3})*(?:\\.\\d+)?|\\.\\d+"
export const MONEY = words(`["“]?(?:(?:US)?\\$\\s*(${AMOUNT})(?: usd)?|(${AMOUNT})\\s*(?:\\$|usd|dollars?))["”]?`)

export function readMoney(phrase: Phrase): number {
  const at = phrase.at
  const match = phrase.take(MONEY)
  const usd = numberOf(match?.[1] ?? match?.[2] ?? "0")
  if (phrase.sees(/,\d{1,2}(?![\w.]|\s+\w)/y)) {
    phrase.fail("This amount has a decimal comma.", "Write it with a point, as in `$2.50`.", at)
  }
  if (usd > 0 && Number.isFinite(usd)) return usd
  return phrase.fail("Expected an amount of dollars above zero.", "Write it as `$5` or `$0.50`.", at)
}

const SPAN = `(${COUNT})\\s*(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)(?![a-z])`
export const DURATION = new RegExp(SPAN, "iy")

/** Milliseconds, for "90s", "15 minutes" or "1h 30m". */
export function readDuration(phrase: Phrase): number {
  const at = phrase.at
  let ms = 0
  for (let span = phrase.take(DURATION); span; span = phrase.take(DURATION)) {
    const unit = span[2]?.toLowerCase() ?? ""
    ms += parseDuration(`${numberOf(span[1] ?? "")}${unit === "ms" ? unit : unit[0]}`) ?? 0
  }
  if (ms > 0 && Number.isSafeInteger(ms)) return ms
  return phrase.fail("Expected a length of time above zero.", "Write it as `45s`, `15m`, `2h` or `1d`.", at)
}
