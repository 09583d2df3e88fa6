// The words that lists use for how far an item is, and for how much it matters.
import { fieldName } from "../../plan/item.js"

export interface ItemStatus {
  done: boolean
  held?: string
  /** The word that takes its place once the item is done. */
  doneWord: string
}

const YES_FOR_NO: Record<string, string> = { false: "true", no: "yes", n: "y", 0: "1", "": "true", null: "true" }
const DONE = /^(done|completed?|closed|finished|resolved|merged|shipped|fixed|passed|passing|implemented)$/
const HELD = /^(deferred|blocked|cancell?ed|(in)?review|wontfix|wontdo|onhold|skipped|dropped|obsolete|archived)$/
const OPEN =
  /^(|null|pending|todo|open|new|ready|readyfordev|backlog|planned|notstarted|inprogress|doing|wip|failed|failing)$/

/** Of a key such as `passes`. Undefined where it holds something else, as in `done: when the tests pass`. */
export function flagStatus(written: string): ItemStatus | undefined {
  const word = written.normalize("NFKC").trim().toLowerCase()
  if (/^(true|yes|y|x|1|✓|✔|✅|\d{4}-\d\d-\d\d.*)$/.test(word)) return { done: true, doneWord: written }
  if (!Object.hasOwn(YES_FOR_NO, word)) return undefined
  return { done: false, doneWord: word === "null" ? "true" : inCaseOf(written, YES_FOR_NO[word] ?? "") }
}

/** Of `status` or `state`. Undefined where it holds something else, as in `state: Ohio`. */
export function wordStatus(written: string): ItemStatus | undefined {
  const word = fieldName(written.normalize("NFKC")).replace(/[^\p{L}\p{N}]/gu, "")
  const doneWord = inCaseOf(written, word === "open" ? "closed" : "done")
  if (HELD.test(word)) return { done: false, held: `its status is "${written.trim()}"`, doneWord }
  return DONE.test(word) || OPEN.test(word) ? { done: DONE.test(word), doneWord } : undefined
}

function inCaseOf(model: string, word: string): string {
  if (/^[A-Z_ -]{2,}$/.test(model)) return word.toUpperCase()
  return /^[A-Z]/.test(model) ? word.charAt(0).toUpperCase() + word.slice(1) : word
}

const LEVELS = [
  /^(critical|urgent|highest|blocker)/,
  /^(high|must)/,
  /^(med|normal|should)/,
  /^(low$|could)/,
  /^lowest/,
]
const MEDIUM = 2

/** A template's "high/medium/low" or "p0 | p1 | p2" offers priorities, and states none. */
export function isChoice(written: string): boolean {
  const isPriority = (word: string): boolean => /^p?\d+$/.test(word) || LEVELS.some((level) => level.test(word))
  return (
    written
      .toLowerCase()
      .split(/[/|,]|\bor\b/)
      .filter((word) => isPriority(word.trim())).length > 2
  )
}

/** Lowest first. An item with no priority is of medium priority among words, and comes last among numbers. */
export function priorityLevels(priorities: (string | undefined)[]): number[] {
  const words = priorities
    .map((written) => written?.normalize("NFKC").trim().toLowerCase() ?? "")
    .map((word) => (isChoice(word) ? "" : word))
  const numbers = words.map((word) => /^p?(-?\d+(?:\.\d+)?)\b/.exec(word)?.[1])
  const unstated = numbers.some((number) => number !== undefined) ? Number.MAX_SAFE_INTEGER : MEDIUM
  return words.map((word, n) => {
    const level = LEVELS.findIndex((pattern) => pattern.test(word))
    return Number(numbers[n] ?? (level < 0 ? unstated : level))
  })
}
