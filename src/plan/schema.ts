// Checks a config that a caller without types may have got wrong, and turns each value into what a plan holds.
// Reading a .loop file and the published types both reach this file, so it loads no validation library.
import { LoopError } from "../errors.js"
import { type Functions, noFunctions } from "./callbacks.js"
import { parseDuration } from "./duration.js"
import { closest } from "./suggest.js"
import { Mistake, Phrase } from "./syntax/phrase.js"

export interface ConfigReading {
  /** The key being read, as in "judges.panel[0]". Empty for the config itself. */
  at: string
  /** All are collected, so that one error names every mistake. */
  problems: string[]
  /** Takes the functions that the config holds. */
  functions: Functions
}

/** Reads one value. Once it has added to `problems`, what it returns means nothing. */
export type Schema<T> = (given: unknown, reading: ConfigReading) => T

type FieldSchemas<T> = { [K in keyof T]: Schema<T[K]> }

/** Throws one error that names all the mistakes in `config`, which stands at the key `at`. */
export function readConfig<T>(schema: Schema<T>, config: unknown, at = "", functions = noFunctions()): T {
  const problems: string[] = []
  const value = schema(config, { at, problems, functions })
  if (problems.length > 0) throw badConfig(problems.slice(0, 20).join("\n"))
  return value
}

export function badConfig(problem: string, next = "Correct the config, and run again."): LoopError {
  return new LoopError("bad-config", problem, next)
}

export function is<T>(expected: string, test: (given: unknown) => boolean): Schema<T> {
  return (given, reading) => {
    if (test(given)) return given as T
    const shown = (
      typeof given === "string" || Array.isArray(given) ? JSON.stringify(given) : isRecord(given) ? "" : String(given)
    ).slice(0, 80)
    complain(
      reading,
      given === undefined ? `is missing: it must be ${expected}.` : `must be ${expected}${shown && `, not ${shown}`}.`,
    )
    return given as T
  }
}

export function oneOf<const T extends string>(...words: T[]): Schema<T> {
  return is(words.map((word) => `"${word}"`).join(" or "), (given) => words.includes(given as T))
}

export function wholeUpTo(most: number): Schema<number> {
  return is(`a whole number from 1 to ${most}`, (given) => isCount(given) && given <= most)
}

/** An object with no keys but these. Keys that are not given are left out of the result. */
export function object<R, O = unknown>(required: FieldSchemas<R>, optional?: FieldSchemas<O>): Schema<R & Partial<O>> {
  const fields: Record<string, Schema<unknown>> = { ...required, ...optional }
  return converted(OBJECT, (given, reading) => {
    const result: Record<string, unknown> = {}
    for (const [key, schema] of Object.entries(fields)) {
      if (given[key] === undefined && !(key in required)) continue
      result[key] = schema(given[key], { ...reading, at: reading.at ? `${reading.at}.${key}` : key })
    }
    const known = Object.keys(fields)
    const hints = Object.keys(given)
      .filter((key) => !known.includes(key))
      .map((key) => {
        const meant = closest(key, known)
        return `has no key "${key}" (${meant ? `did you mean "${meant}"?` : `it takes ${known.join(", ")}`})`
      })
    if (hints.length > 0) complain(reading, `${hints.join(", and ")}.`)
    return result as R & Partial<O>
  })
}

/** A list, in which one item may stand alone. */
export function listOf<T>(item: Schema<T>): Schema<T[]> {
  return (given, reading) =>
    Array.isArray(given)
      ? Array.from(given, (each, n) => item(each, { ...reading, at: `${reading.at}[${n}]` }))
      : [item(given, reading)]
}

/** Checks a value against the one form that it looks like, so that the complaint is about that form. */
export function byForm<T>(pick: (given: unknown) => Schema<T>): Schema<T> {
  return (given, reading) => pick(given)(given, reading)
}

/** `convert` sees only values that `schema` has accepted. */
export function converted<A, B>(schema: Schema<A>, convert: (value: A, reading: ConfigReading) => B): Schema<B> {
  return (given, reading) => {
    const before = reading.problems.length
    const value = schema(given, reading)
    return reading.problems.length > before ? (given as B) : convert(value, reading)
  }
}

/** Text that is read as in a .loop file, so that the two accept and refuse the same. */
export function asInLine<T>(read: (phrase: Phrase) => T): Schema<T> {
  return converted(TEXT, (text, reading) => {
    try {
      const phrase = new Phrase(text)
      const value = read(phrase)
      phrase.end()
      return value
    } catch (error) {
      if (!(error instanceof Mistake)) throw error
      complain(reading, `cannot be read. ${error.problem} ${error.next}`)
      return text as T
    }
  })
}

export function complain({ at, problems }: ConfigReading, problem: string): void {
  problems.push(`${at ? `\`${at}\`` : "The config"} ${problem}`)
}

export function isRecord(given: unknown): given is Record<string, unknown> {
  return typeof given === "object" && given !== null && !Array.isArray(given)
}

export function has(given: unknown, key: string): boolean {
  return isRecord(given) && key in given
}

export function isText(given: unknown): boolean {
  return typeof given === "string" && given.trim() !== "" && !given.includes("\0")
}

/** Each item that runs beside others has a copy of the tree. */
export const MAX_AT_ONCE = 500

export function isCount(given: unknown): given is number {
  return Number.isInteger(given) && Number(given) >= 1
}

export const OBJECT = is<Record<string, unknown>>("an object", isRecord)
export const TEXT = is<string>("text that is not empty", isText)
export const TEXTS = listOf(TEXT)
export const FLAG = is<boolean>("true or false", (given) => typeof given === "boolean")

/** Milliseconds, or null for Infinity. */
export const TIME_LIMIT = converted(
  is<string | number>(
    'a duration such as "45s", "90m", "36h" or "7d", a number of seconds, or Infinity',
    (given) =>
      given === Infinity || ((typeof given === "string" || typeof given === "number") && !!parseDuration(given)),
  ),
  (given) => parseDuration(given) ?? null,
)
