// What Temporal is told about a job. These shapes lie in workflow histories, so later releases must go on reading them.
// They hold numbers and names only: goals, items, reasons and questions stay in the git remote.
import { STATE_WORDS } from "../api/words.js"

export const WORKFLOW = "untilmetJob"
export const ANSWER = "answer"
export const CANCEL = "cancel"
export const OVERDRAWN = "overdrawn"

export const MAX_ITEMS = 10_000
export const MAX_DEPENDENCIES = 50_000
export const MAX_AT_ONCE = 500

export interface FleetJob {
  format: number
  id: string
  /** Tells it from an earlier job with the same id, which a worker may still have a copy of. */
  stamp: string
  /** Holds no credentials: each machine reaches it with its own. */
  remote: string
  atOnce: number
  /** For all items together; null for no limit. */
  usd: number | null
  /** The most that one item may spend. */
  itemUsd: number | null
  sliceRounds: number
  /** A worker that is silent for this long is replaced. */
  lostAfterMs: number
  notifies: boolean
  /** Epoch milliseconds. Running slices then save their work, and the job ends as `yield`. */
  deadline?: number
  /** The file's time `in all`, which a resumed job gets again. */
  inAllMs?: number
}

export const ITEM_STATES = [
  "met",
  "running",
  "queued",
  "waiting",
  "error",
  "impossible",
  "rounds",
  "stalled",
  "budget",
  "cancel",
] as const

export type ItemState = (typeof ITEM_STATES)[number]

/** A tuple, since the rows of a whole job must fit one payload. */
export type ItemRow = [state: ItemState, slices: number, rounds: number, usd: number]

/** One person's answer to the questions that these slices ended with. */
export interface ItemAnswer {
  approved: boolean
  text: string
  to: [item: number, slice: number][]
}

/** All that the workflow knows. It is the input of each of a job's workflow runs. */
export interface JobState {
  job: FleetJob
  rows: ItemRow[]
  /** For each item that has any, the items that must be met before it starts. */
  needs?: [item: number, needs: number[]][]
  replies: ItemAnswer[]
  /** The most that a round has cost, on a slice's average. */
  roundUsd: number
  /** Set aside for slices that never reported back, and may have spent it. */
  unaccountedUsd: number
  usdUnknown: boolean
  errorsInARow: number
}

/** What a worker needs of a job. It is repeated in every order, and a history has a size limit. */
export type JobRef = Pick<FleetJob, "format" | "id" | "stamp" | "remote" | "sliceRounds">

export interface SliceOrder {
  job: JobRef
  item: number
  /** Counts from 1 for each item. */
  slice: number
  /** What the item's whole spend may come to. As a ceiling, it holds however often the slice is tried. */
  upToUsd: number | null
  answer?: { approved: boolean; text: string }
}

export interface SliceResult {
  state: Exclude<ItemState, "running">
  /** The item's totals. */
  rounds: number
  usd: number
  usdUnknown: boolean
}

export type JobEnding = Exclude<ItemState, "running" | "queued" | "waiting"> | "yield"

export interface JobNotice {
  job: JobRef
  ending: JobEnding
  reason: string
  rounds: number
  usd: number
}

export interface Activities {
  slice(order: SliceOrder): Promise<SliceResult>
  announce(notice: JobNotice): Promise<void>
}

export function workflowIdOf(id: string): string {
  return `untilmet/${id}`
}

export function jobRefOf({ format, id, stamp, remote, sliceRounds }: FleetJob): JobRef {
  return { format, id, stamp, remote, sliceRounds }
}

export function newJobState(job: FleetJob, items: number): JobState {
  const rows = Array.from({ length: items }, (): ItemRow => ["queued", 0, 0, 0])
  return { job, rows, replies: [], roundUsd: 0, unaccountedUsd: 0, usdUnknown: false, errorsInARow: 0 }
}

export function countStates(states: ItemState[]): Record<ItemState, number> {
  const counts = ITEM_STATES.map((state) => [state, states.filter((each) => each === state).length])
  return Object.fromEntries(counts)
}

/** `item` is the job's id and the item's key, as they are typed. */
export function howToAnswer(item: string): string {
  return `Answer with \`loop fleet approve ${item}\` or \`loop fleet reject ${item} --reason "…"\`.`
}

export function stateWords(state: ItemState | JobEnding): string {
  return state === "queued" ? state : STATE_WORDS[state]
}

/** "27 met, 2 out of rounds, 1 error". */
export function countsText(counts: Record<ItemState, number>): string {
  return ITEM_STATES.flatMap((state) => (counts[state] > 0 ? `${counts[state]} ${stateWords(state)}` : [])).join(", ")
}
