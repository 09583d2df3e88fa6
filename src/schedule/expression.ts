import { Cron } from "croner"
import { LoopError } from "../api/basics.js"

/** A five-field cron expression. Each list is sorted, and absent where the field allows every value. */
export interface Expression {
  /** With numbers for names, since not every cron takes names in a range or a list. */
  text: string
  minutes?: number[]
  hours?: number[]
  months?: number[]
  /** It fires on a day that any of these matches. Sunday is 0. */
  dates: DateRule[]
}

export interface DateRule {
  days?: number[]
  weekdays?: number[]
}

interface Field {
  name: string
  min: number
  max: number
  names?: string[]
}

const FIELDS: Field[] = [
  { name: "minute", min: 0, max: 59 },
  { name: "hour", min: 0, max: 23 },
  { name: "day of the month", min: 1, max: 31 },
  { name: "month", min: 1, max: 12, names: "jan feb mar apr may jun jul aug sep oct nov dec".split(" ") },
  { name: "day of the week", min: 0, max: 7, names: "sun mon tue wed thu fri sat".split(" ") },
]
const NICKNAMES = new Map([
  ["@hourly", "0 * * * *"],
  ["@daily", "0 0 * * *"],
  ["@midnight", "0 0 * * *"],
  ["@weekly", "0 0 * * 0"],
  ["@monthly", "0 0 1 * *"],
  ["@yearly", "0 0 1 1 *"],
  ["@annually", "0 0 1 1 *"],
])
const MAX_CHARS = 400
const FORM =
  'Give five fields in quotes (minute, hour, day of the month, month, day of the week), as in "30 6 * * 1-5".'

/** Reads an expression as Vixie cron does, and refuses what crons disagree about or would silently misread. */
export function parseExpression(source: string): Expression {
  if (source.length > MAX_CHARS) throw refusal(`The expression is over ${MAX_CHARS} characters long.`, "Use ranges.")
  const given = source.trim().toLowerCase()
  const words = (NICKNAMES.get(given) ?? given).split(/\s+/)
  if (words.length !== 5) throw refusal(`"${source}" is not a cron expression of five fields.`, FORM)
  const fields = FIELDS.map((field, index) => readField(words[index] ?? "", field))
  const [minutes, hours, days, months, weekdays] = fields.map(({ values }) => values)
  // Cron takes the two day fields as alternatives, unless one of them begins with a star.
  const starred = words[2]?.startsWith("*") || words[4]?.startsWith("*")
  const either = days && weekdays ? [{ days }, { weekdays }] : [{}]
  const text = fields.map(({ text }) => text).join(" ")
  const expression = { text, minutes, hours, months, dates: starred ? [{ days, weekdays }] : either }
  if (!nextTime(expression, new Date(), "UTC"))
    throw refusal(`"${source}" names a date that never comes.`, "Correct its day or its month.")
  return expression
}

/** The first time after `from`, in `timezone` or else this machine's. */
export function nextTime(expression: Expression, from: Date, timezone?: string): Date | undefined {
  const times = expression.dates.flatMap((rule) => {
    const cron = new Cron(spelledOut(expression, rule), { mode: "5-part", domAndDow: true, timezone })
    return cron.nextRun(from) ?? []
  })
  return times.sort((a, b) => +a - +b)[0]
}

/** The expression for one date rule, with every value spelled out. */
export function spelledOut({ minutes, hours, months }: Expression, { days, weekdays }: DateRule): string {
  return [minutes, hours, days, months, weekdays].map((values) => values?.join(",") ?? "*").join(" ")
}

/** Refuses an expression that needs a day of the month and a day of the week to hold at once. */
export function refuseJointDays(expression: Expression, scheduler: string): void {
  if (expression.dates.some(({ days, weekdays }) => days && weekdays))
    throw inexpressible(expression, scheduler, "it asks for days of the month that are also certain days of the week")
}

export function inexpressible({ text }: Expression, scheduler: string, why: string): LoopError {
  return new LoopError(
    "inexpressible-schedule",
    `${scheduler} cannot express "${text}": ${why}.`,
    "Simplify it, or split it into several schedules.",
  )
}

export function range(from: number, to: number, step = 1): number[] {
  return Array.from({ length: Math.floor((to - from) / step) + 1 }, (_, index) => from + index * step)
}

function readField(word: string, field: Field): { text: string; values?: number[] } {
  const items = word.split(",").map((item) => readItem(item, field))
  const week = field.max === 7
  const values = new Set(items.flatMap(({ values }) => values).map((value) => (week ? value % 7 : value)))
  const all = values.size === (week ? 7 : field.max - field.min + 1)
  return { text: items.map(({ text }) => text).join(","), values: all ? undefined : [...values].sort((a, b) => a - b) }
}

function readItem(item: string, field: Field): { text: string; values: number[] } {
  const wrong = (why: string, next = FORM): LoopError => refusal(`The ${field.name} "${item}" ${why}.`, next)
  const match = /^(?:\*|([a-z\d]+)(?:-([a-z\d]+))?)(?:\/(\d+))?$/.exec(item)
  if (!match) throw wrong("is not a number, a range or a step")
  const [, first, last, every] = match
  const number = (word: string): number => {
    const named = field.names?.indexOf(word) ?? -1
    const value = named >= 0 ? named + field.min : /^\d+$/.test(word) ? Number(word) : Number.NaN
    if (value >= field.min && value <= field.max) return value
    const names = field.names ? ` or ${field.names[0]} to ${field.names.at(-1)}` : ""
    throw wrong(`is not one of ${field.min} to ${field.max}${names}`)
  }
  const from = first ? number(first) : field.min
  const to = last === "sun" && field.max === 7 && from > 0 ? 7 : first ? number(last ?? first) : field.max
  const step = Number(every ?? 1)
  if (to < from) throw wrong("runs backwards", `Write it as "${from}-${field.max},${field.min}-${to}".`)
  if (every && first && !last) throw wrong("has a step but no range", `Write "${from}-${field.max}/${step}".`)
  if (step < 1 || step > field.max - field.min + 1)
    throw wrong("has a step that does not fit the field", "Cron counts a step within one hour, day, month or year.")
  const span = !first ? "*" : last ? `${from}-${to}` : String(from)
  return { text: every ? `${span}/${step}` : span, values: range(from, to, step) }
}

function refusal(problem: string, next: string): LoopError {
  return new LoopError("bad-expression", problem, next)
}
