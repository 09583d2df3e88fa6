// What the journal of a pipeline or flow adds up to.
import type { Answer, Question } from "../events.js"
import type { Outage } from "../outages.js"
import type { Exit } from "../results.js"
import type { Composed, MetPart, Outline, Outset, Parked, StoredItem, Verified, WorkMove } from "./events.js"
import type { Part } from "./parts.js"

export interface Composition {
  run?: Composed
  parts: Outline[]
  /** By path: the loops that have run in this history, each with a hash of its list items. */
  entered: Record<string, string>
  met: Record<string, MetPart>
  /** The parts that were met when the whole last settled, and have not been verified since. */
  unverified: Record<string, MetPart>
  /** The parts whose work is in the tree, and is neither finished nor parked. */
  underway: Record<string, Outset>
  parked: Record<string, Parked>
  /** The parts that were parked once, and taken up again. */
  retried: Record<string, true>
  /** The moves that are not complete. A run that finds one does nothing else until it is. */
  moves: Record<string, WorkMove>
  items: Record<string, StoredItem>
  /** Each part's latest commit, and the latest of them all. */
  commits: Record<string, string>
  lastCommit?: string
  questions: Record<string, Question>
  answers: Record<string, Answer>
  usd: number
  usdUnknown: boolean
  /** Dollars since the latest opening, by the path of each part that has a cap. The whole is "". */
  used: Record<string, number>
  /** The whole was met and has had no work to do since. New work gets its dollars again; verifying does not. */
  renewable?: boolean
  verified?: Verified
  /** What one part has found out about an agent holds for all. */
  outages?: Outage[]
  /** A run ended met, and no later one has begun to verify that again. */
  settled: boolean
  lastExit: Exit | null
  unfinished: boolean
  /** No event so far has a higher number. */
  seq: number
}

export function initialComposition(): Composition {
  return {
    ...{ parts: [], entered: {}, met: {}, unverified: {}, questions: {}, answers: {}, used: {} },
    ...{ underway: {}, parked: {}, retried: {}, moves: {}, items: {}, commits: {} },
    ...{ usd: 0, usdUnknown: false, settled: false, lastExit: null, unfinished: false, seq: 0 },
  }
}

/** Whether `part` is, or lies in, an item that the engine has marked as done. */
export function isTicked({ items }: Composition, { scope }: Part): boolean {
  return scope.items.some(({ path }) => own(items, path)?.ticked)
}

export function isFinalTree(
  { tree, trees = [] }: Pick<Verified, "tree"> & { trees?: { tree: string }[] },
  seen: string,
): boolean {
  return seen === tree || trees.some((other) => other.tree === seen)
}

/** A part may be called "constructor". */
export function own<T>(byPath: Record<string, T>, path: string): T | undefined {
  return Object.hasOwn(byPath, path) ? byPath[path] : undefined
}
