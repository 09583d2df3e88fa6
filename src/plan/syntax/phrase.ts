import { closest } from "../suggest.js"
import { isQuoteMark, readQuoted } from "./quotes.js"

/** A fault in one line, at an offset into its text. Whoever knows the file and line turns it into a diagnostic. */
export class Mistake extends Error {
  constructor(
    readonly at: number,
    readonly problem: string,
    readonly next: string,
  ) {
    super(problem)
  }
}

/** A pattern for `Phrase.take`: whole words in any letter case, a space standing for any run of white space. */
export function words(source: string): RegExp {
  return new RegExp(`(?:${source.replaceAll(" ", "\\s+")})(?:(?<!\\w)|(?!\\w))`, "iy")
}

/** Opening words that need their colon. */
export function label(source: string): RegExp {
  return words(`(?:${source})\\s*:`)
}

/** Opening words that read as well with a colon as without. */
export function lead(source: string): RegExp {
  return words(`(?:${source})(?:\\s*:)?`)
}

const NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split(" ")
export const COUNT = `(?:\\d+(?:,\\d{3})*(?:\\.\\d+)?|${NUMBER_WORDS.join("|")})`

export function numberOf(text: string): number {
  const spelt = NUMBER_WORDS.indexOf(text.toLowerCase())
  return spelt >= 0 ? spelt : Number(text.replaceAll(",", ""))
}

/** Makes non-breaking and other special spaces plain, keeping every offset. */
export function plainSpaces(text: string): string {
  return text.replace(/[\u00a0\u2000-\u200a\u202f\u205f\u3000]/g, " ")
}

export type Choices<T> = Record<string, [RegExp, T]>

/** A cursor over the text of one line. It always rests on something other than white space. */
export class Phrase {
  at = 0

  constructor(
    readonly text: string,
    at = 0,
  ) {
    this.moveTo(at)
  }

  get done(): boolean {
    return this.at >= this.text.length
  }

  get atQuote(): boolean {
    return isQuoteMark(this.text[this.at])
  }

  moveTo(at: number): void {
    this.at = at
    while (/\s/.test(this.text.charAt(this.at))) this.at++
  }

  sees(pattern: RegExp, at = this.at): RegExpExecArray | undefined {
    pattern.lastIndex = at
    return pattern.exec(this.text) ?? undefined
  }

  take(pattern: RegExp): RegExpExecArray | undefined {
    const match = this.sees(pattern)
    if (match) this.moveTo(this.at + match[0].length)
    return match
  }

  /** The value of the first pattern that stands here. `choices` are keyed by how they are best written. */
  choose<T>(choices: Choices<T>): T {
    for (const [pattern, value] of Object.values(choices)) if (this.take(pattern)) return value
    return this.expected(Object.keys(choices))
  }

  /** A string that must stand here and hold something. `what` names it in messages, as in "the command". */
  quoted(what: string): string {
    if (!this.atQuote) this.fail(`Expected ${what} in quotes.`, `Put ${what} here, between double quotes.`)
    const quoted = readQuoted(this.text, this.at)
    if (!quoted) this.fail("This quote is never closed.", 'Close it on the same line. Inside it, write a quote as \\".')
    if (!quoted.value.trim()) this.fail("These quotes are empty.", `Put ${what} between them.`)
    this.moveTo(quoted.end)
    return quoted.value
  }

  /** A whole number from 1 to `most`, read from `text`, which stood at `at`. */
  count(text: string | undefined, at: number, what: string, most = Infinity): number {
    const count = numberOf(text ?? "")
    if (count > most) this.fail(`The number of ${what} cannot be ${brief(text ?? "")}.`, `The limit is ${most}.`, at)
    if (Number.isSafeInteger(count) && count >= 1) return count
    return this.fail(`The number of ${what} cannot be ${brief(text ?? "")}.`, "Give a whole number, 1 or more.", at)
  }

  /** All that is left, which must be something. */
  rest(what: string): string {
    if (this.done) this.fail(`The line ends before ${what}.`, `Add ${what}.`)
    const rest = this.text.slice(this.at).trimEnd()
    this.at = this.text.length
    return rest
  }

  /** Nothing but a full stop may be left. `could` lists what else might have stood here. */
  end(could: readonly string[] = []): void {
    if (this.done || this.text.slice(this.at).trimEnd() === ".") return
    if (could.length > 0) this.expected(could)
    this.fail(`\`${brief(this.text.slice(this.at))}\` is not understood here.`, "Remove it, or put ` # ` before it.")
  }

  /** Fails, naming the form nearest to what was typed, or else all of them. */
  expected(forms: readonly string[]): never {
    const rest = this.text.slice(this.at)
    const near = nearestForm(rest, forms)
    const problem = rest ? `\`${brief(rest)}\` is not understood here.` : "The line ends too early."
    return this.fail(problem, near ? `Did you mean \`${near}\`?` : `Write ${alternatives(forms)}.`)
  }

  fail(problem: string, next: string, at = this.at): never {
    throw new Mistake(at, problem, next)
  }
}

/** Compares a form's opening keywords, up to its first quote or placeholder, with as many typed words. */
export function nearestForm(typed: string, forms: readonly string[]): string | undefined {
  const typedWords = typed
    .slice(0, 80)
    .toLowerCase()
    .split(/[\s:]+/)
  const near = new Map<string, string>()
  for (const form of forms) {
    const opening = /^[a-z ]*/.exec(form)?.[0].trim() ?? ""
    const start = typedWords.slice(0, opening.split(" ").length).join(" ")
    const comparable = start === opening || (opening.length > 3 && start.length > 2)
    if (opening && comparable && closest(start, [opening]) && !near.has(opening)) near.set(opening, form)
  }
  const longestFirst = [...near.keys()].sort((a, b) => b.length - a.length)
  const exact = longestFirst.find((opening) => `${typedWords.join(" ")} `.startsWith(`${opening} `))
  return near.get(exact ?? longestFirst[0] ?? "")
}

export function alternatives(forms: readonly string[]): string {
  return new Intl.ListFormat("en-GB", { type: "disjunction" }).format(forms.map((form) => `\`${form}\``))
}

export function brief(text: string): string {
  const line = text.slice(0, 200).trim().replace(/\s+/g, " ")
  return line.length > 60 ? `${line.slice(0, 59)}…` : line
}
