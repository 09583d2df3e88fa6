// What the reader of each format returns, and the refusals that they share.
import { LoopError } from "../../errors.js"

/** Puts `text` in place of the characters from `at` to `end` of the file. */
export interface ListEdit {
  at: number
  end: number
  text: string
}

/** An item as its file has it, before it is given a key and tied to the others. */
export interface WrittenItem {
  id?: string
  title: string
  /** What its part is called, where that is not the title cut short. */
  name?: string
  body: string
  text: string
  /** `text` without done marks, and so the same before and after it is ticked. */
  unmarked: string
  /** What its key is made from, where that is not `unmarked`. */
  identity?: string
  /** Said after `text`, and no part of what the item is: its heading, or its story's goal. */
  context?: string
  fields?: Record<string, string>
  criteria: string[]
  done: boolean
  held?: string
  /** Ids or titles. One that names no item is refused. */
  dependsOn?: string[]
  /** The same, but one that names no item is taken for prose. */
  mayDependOn?: string[]
  priority?: string
  /** It leaves the checks red on purpose. The last entry of the same `story` turns them green. */
  endsRed?: boolean
  story?: string
  /** What marks it as done. Absent where no edit can. */
  ticks?: ListEdit[]
  /** What ticks the open boxes that it stands under, each of which is done with the last item under it. */
  parentTicks?: ListEdit[]
}

export interface ListReading {
  /** As `loop explain` calls it. */
  format: string
  /** In the order in which to take those of the same priority. */
  entries: WrittenItem[]
  /** Headings and boxes that are not work. */
  ignored?: string[]
  tag?: string
}

/** What ticks an item that has neither a box nor a field for it. */
export const DONE_PREFIX = "(done) "

export const MAX_MEGABYTES = 4
export const MAX_ITEMS = 20_000
/** Parsed, each value of a YAML file takes over a kilobyte, so these two are checked first. */
export const MAX_VALUES = 100_000
export const MAX_DEPTH = 100

export function badList(problem: string, next: string): LoopError {
  return new LoopError("bad-list", problem, next)
}

export function tooLong(path: string): LoopError {
  const [items, values] = [MAX_ITEMS, MAX_VALUES].map((count) => count.toLocaleString("en"))
  return badList(
    `${path} is too long: the limit is ${items} items, with ${values} keys and values among them.`,
    "Split it into several lists.",
  )
}

export function tooDeep(path: string): LoopError {
  return badList(`${path} is nested more than ${MAX_DEPTH} levels deep, which is the limit.`, "Flatten its items.")
}
