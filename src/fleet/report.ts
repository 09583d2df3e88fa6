import { LoopError } from "../api/basics.js"
import { closest } from "../api/text.js"
import type { Question } from "../api/types.js"
import { exact } from "../api/words.js"
import type { Fleet, JobView } from "./client.js"
import { countStates, type ItemRow, type ItemState } from "./job.js"
import { fetchRecords, REFS } from "./manifest.js"

export interface ItemReport {
  key: string
  title: string
  state: ItemState
  slices: number
  rounds: number
  usd: number
  usdUnknown: boolean
  /** Present once a slice has ended. */
  branch?: string
  commit?: string
  reason?: string
  question?: Question
  /** While it runs. */
  worker?: string
  /** Why its slice is being tried again. */
  trouble?: string
}

export interface JobReport {
  id: string
  title: string
  remote: string
  queue: string
  /** Null while the job is open. */
  ending: NonNullable<JobView["ending"]> | null
  /** It has been cancelled, and its slices are still saving their work. */
  cancelling: boolean
  /** It stopped starting items, after too many errors in a row. */
  halted: boolean
  /** Those that Temporal has heard from in the last few minutes. */
  workers: number
  limits: { usd: number | null; atOnce: number }
  usd: number
  /** Some spend could not be priced, so `usd` is a lower bound. */
  usdUnknown: boolean
  /** Some of `usd` is an estimate, for a model with no known price. */
  usdEstimated: boolean
  counts: Record<ItemState, number>
  /** In the list's order. */
  items: ItemReport[]
}

/** Joins what Temporal knows of a job with what its remote does. No worker need be up. */
export async function readJob(fleet: Fleet, id: string): Promise<JobReport> {
  const { dispatcher, queue, ending, pending } = await fleet.read(id)
  const { remote, usd, atOnce } = dispatcher.job
  const [{ manifest, records }, workers] = await Promise.all([fetchRecords(dispatcher.job), fleet.workers(queue)])
  const items = manifest.items.map(({ key, title }, index): ItemReport => {
    const [dispatched, slices, rounds, usd] = dispatcher.rows[index] as ItemRow
    const record = records.get(key)
    const { worker, trouble } = (!ending && pending.get(index)) || {}
    const state = dispatched === "running" && !worker ? "queued" : dispatched
    const ended = record?.ended?.slice === slices && state !== "running" ? record.ended : undefined
    const lost = state === "error" ? "Its slice failed on every try. The workers' output says why." : undefined
    const [needed] = dispatcher.blocked.get(index) ?? []
    const blocked = needed === undefined ? undefined : `It depends on ${manifest.items[needed]?.key}, which is not met.`
    return {
      ...{ key, title, state, slices, worker, trouble },
      // The remote hears of each round, and Temporal only of each slice.
      rounds: Math.max(rounds, record?.rounds ?? 0),
      usd: Math.max(usd, record?.usd ?? 0),
      usdUnknown: Boolean(record?.usdUnknown ?? record?.ended?.result.usdUnknown),
      branch: record?.commit && REFS.branch(id, key),
      commit: record?.commit,
      reason: ended?.reason || lost || blocked,
      question: state === "waiting" ? ended?.question : undefined,
    }
  })
  return {
    ...{ id, title: manifest.title, remote, queue, ending: ending ?? null },
    ...{ cancelling: dispatcher.cancelled && !ending, halted: dispatcher.halted, workers, limits: { usd, atOnce } },
    usd: exact(items.reduce((sum, item) => sum + item.usd, 0)),
    usdUnknown: dispatcher.toState().usdUnknown || items.some((item) => item.usdUnknown),
    usdEstimated: [...records.values()].some((record) => record?.usdEstimated),
    counts: countStates(items.map(({ state }) => state)),
    items,
  }
}

/** The place in the list of the item with this key, or else of the only one with this title. */
export function findItem({ id, items }: JobReport, wanted: string): number {
  const byKey = items.findIndex(({ key }) => key === wanted)
  const titled = items.filter(({ title }) => title.normalize() === wanted.normalize())
  if (byKey >= 0) return byKey
  if (titled.length === 1) return items.indexOf(titled[0] as ItemReport)
  const meant =
    titled[0]?.key ??
    closest(
      wanted,
      items.flatMap(({ key, title }) => [title, key]),
    )
  throw new LoopError(
    "fleet-no-item",
    `The job ${id} has ${titled.length > 1 ? "several items" : "no item"} "${wanted}".`,
    meant ? `Did you mean "${meant}"?` : `\`loop fleet status ${id} --json\` lists them all.`,
  )
}
