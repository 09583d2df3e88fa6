// A time to stop, as people type it.
import { parseDuration } from "./duration.js"
import { Mistake, Phrase } from "./syntax/phrase.js"
import { readDuration } from "./syntax/values.js"

export const TIME_FORMS = 'Write a time as "7am", "07:00" or "2030-01-31T07:00". With no zone, it is local time.'

const CLOCK = /^(\d\d?)(?:[:.](\d\d)(?::(\d\d))?)?\s*(?:([ap])\.?m\.?)?$/i
const DATED = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:?\d\d)?$/i
const NAMED = new Map([
  ["noon", "12:00"],
  ["midnight", "00:00"],
])

/** Epoch milliseconds. A time of day is the next such time after `now`. Undefined for anything else. */
export function parseTime(typed: string, now: number): number | undefined {
  const text = typed.trim()
  const [, day, time, zone = ""] = DATED.exec(text) ?? []
  if (!day) return nextTimeOfDay(NAMED.get(text.toLowerCase()) ?? text, now)
  // Date would take 30 February for a day in March.
  const exists = new Date(day).toJSON()?.startsWith(day)
  return (exists && Date.parse(`${day}T${time}${zone.toUpperCase()}`)) || undefined
}

/** Milliseconds for a duration as a config or a line writes it: "90m", "1h 30m", "8 hours". */
export function parseSpan(typed: string): number | undefined {
  try {
    const phrase = new Phrase(typed)
    const ms = readDuration(phrase)
    phrase.end()
    return ms
  } catch (error) {
    if (!(error instanceof Mistake)) throw error
    return parseDuration(typed)
  }
}

function nextTimeOfDay(text: string, now: number): number | undefined {
  const [, hours, minutes, seconds, half] = CLOCK.exec(text) ?? []
  // A bare "7" could be morning or evening.
  if (!hours || (!minutes && !half)) return undefined
  const [h, m, s] = [Number(hours), Number(minutes ?? 0), Number(seconds ?? 0)]
  if (m > 59 || s > 59 || (half ? h < 1 || h > 12 : h > 23)) return undefined
  const hour = half ? (h % 12) + (half.toLowerCase() === "p" ? 12 : 0) : h
  const today = new Date(now)
  return [0, 1]
    .map((days) => new Date(today.getFullYear(), today.getMonth(), today.getDate() + days, hour, m, s))
    .flatMap(occurrences)
    .find((time) => time > now)
}

/** When clocks go back, a time comes twice, and Date gives the first. One that they skip, it moves on by the gap. */
function occurrences(first: Date): number[] {
  const dayLater = new Date(+first + 86_400_000)
  const second = new Date(+first + (dayLater.getTimezoneOffset() - first.getTimezoneOffset()) * 60_000)
  const repeats = second.getHours() === first.getHours() && second.getMinutes() === first.getMinutes()
  return repeats ? [+first, +second] : [+first]
}
