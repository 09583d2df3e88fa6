import { exact } from "../api/words.js"
import {
  countStates,
  countsText,
  type FleetJob,
  type ItemAnswer,
  type ItemRow,
  type JobEnding,
  type JobState,
  jobRefOf,
  type SliceOrder,
  type SliceResult,
} from "./job.js"

/** A revoked key or a broken worker would otherwise fail every item of a job, one after another. */
export const MAX_ERRORS_IN_A_ROW = 10

const WORST_FIRST = ["error", "impossible", "rounds", "stalled", "budget", "cancel", "met"] as const

/**
 * Which item runs next, and on how much money. It is pure: the workflow drives it as things happen, and the command
 * line drives another from the workflow's history, so that a job can be read while no worker is up.
 */
export class Dispatcher {
  readonly job: FleetJob
  readonly rows: ItemRow[]
  cancelled = false
  /** It was its deadline that cancelled it. */
  private timedOut = false
  usd = 0
  private readonly totals: Omit<JobState, "job" | "rows" | "replies">
  private readonly grants = new Map<number, number>()
  private readonly replies = new Map<number, ItemAnswer>()
  /** Queued items. Those that have begun go first, so that a tight budget finishes some items instead of none. */
  private readonly begun = new Set<number>()
  private fresh = new Set<number>()
  /** Queued items that cannot start yet, each with the items that it still waits for. */
  readonly blocked = new Map<number, Set<number>>()
  private readonly dependents = new Map<number, number[]>()
  private readonly waiting = new Set<number>()

  constructor({ job, rows, replies, ...totals }: JobState) {
    this.job = job
    this.rows = rows
    this.totals = totals
    for (const [item, [state, slices, , usd]] of rows.entries()) {
      this.usd = exact(this.usd + usd)
      if (state === "queued") (slices > 0 ? this.begun : this.fresh).add(item)
      if (state === "waiting") this.waiting.add(item)
    }
    for (const [item, needs] of totals.needs ?? []) {
      const unmet = needs.filter((other) => this.row(other)[0] !== "met")
      if (unmet.length > 0 && this.fresh.delete(item)) this.blocked.set(item, new Set(unmet))
      for (const other of unmet) if (!this.dependents.get(other)?.push(item)) this.dependents.set(other, [item])
    }
    for (const reply of replies) this.answer(reply)
  }

  get running(): number {
    return this.grants.size
  }

  get halted(): boolean {
    return this.totals.errorsInARow >= MAX_ERRORS_IN_A_ROW
  }

  /** Some slices have passed their shares, so what is promised to the others is no longer all there. */
  get overdrawn(): boolean {
    return this.unpromised() < 0
  }

  /** The next slice to start now, if there is one. */
  next(): SliceOrder | undefined {
    if (this.cancelled || this.halted || this.running >= this.job.atOnce) return undefined
    const grant = this.grant()
    // An answer may settle an item at no cost, so it is delivered even when the budget is spent.
    const answered = this.firstAnswered()
    const [queued] = this.begun.size > 0 ? this.begun : this.fresh
    const item = grant !== 0 ? (answered ?? queued) : this.running === 0 ? answered : undefined
    if (item === undefined) return undefined
    const [, slices, , usd] = this.row(item)
    const reply = this.replies.get(item)
    return {
      job: jobRefOf(this.job),
      item,
      slice: slices + 1,
      upToUsd: grant === null ? null : exact(usd + grant),
      ...(reply && { answer: { approved: reply.approved, text: reply.text } }),
    }
  }

  start({ item, slice, upToUsd }: SliceOrder): void {
    const [, , rounds, usd] = this.row(item)
    this.rows[item] = ["running", slice, rounds, usd]
    this.grants.set(item, upToUsd === null ? 0 : exact(upToUsd - usd))
    for (const list of [this.begun, this.fresh, this.replies]) list.delete(item)
  }

  finish(item: number, { state, rounds, usd, usdUnknown }: SliceResult): void {
    const [, slices, roundsBefore, usdBefore] = this.row(item)
    const { totals } = this
    this.usd = exact(this.usd + usd - usdBefore)
    if (rounds > roundsBefore)
      totals.roundUsd = Math.max(totals.roundUsd, exact((usd - usdBefore) / (rounds - roundsBefore)))
    totals.usdUnknown ||= usdUnknown
    if (!this.halted) totals.errorsInARow = state === "error" ? totals.errorsInARow + 1 : 0
    this.grants.delete(item)
    const answered = state === "waiting" && this.replies.has(item)
    this.rows[item] = [answered ? "queued" : state, slices, rounds, usd]
    if (answered || state === "queued") this.begun.add(item)
    else if (state === "waiting") this.waiting.add(item)
    else if (state === "met") this.release(item)
  }

  /** The slice never reported back: Temporal gave up on it, or the job was cancelled under it. */
  lose(item: number): void {
    const [, , rounds, usd] = this.row(item)
    if (!this.cancelled) this.totals.unaccountedUsd = exact(this.totals.unaccountedUsd + (this.grants.get(item) ?? 0))
    this.finish(item, { state: this.cancelled ? "queued" : "error", rounds, usd, usdUnknown: false })
  }

  /** The first answer to a question counts. It may be seen just before the slice that asked it is seen to end. */
  answer(reply: ItemAnswer): void {
    for (const [item, slice] of reply.to) {
      const row = this.rows[item]
      if (!row || row[1] !== slice || this.replies.has(item)) continue
      if (row[0] !== "waiting" && row[0] !== "running") continue
      this.replies.set(item, reply)
      if (!this.waiting.delete(item)) continue
      row[0] = "queued"
      this.begun.add(item)
    }
  }

  timeIsUp(): void {
    this.timedOut ||= !this.cancelled
    this.cancelled = true
  }

  /** Undefined while anything runs, can be started, or waits for a person. */
  ending(): JobEnding | undefined {
    if (this.running > 0) return undefined
    if (this.cancelled && !this.timedOut) return "cancel"
    if (this.timedOut && this.waiting.size + this.begun.size + this.fresh.size > 0) return "yield"
    if (this.halted) return "error"
    if (this.waiting.size > 0 || this.next()) return undefined
    if (this.begun.size + this.fresh.size > 0) return "budget"
    // An item that is still blocked depends on one that ended unmet, and that one's ending is the job's.
    // A job is met only on its items' own verdicts. One with no item has verified nothing.
    return WORST_FIRST.find((ending) => this.rows.some(([state]) => state === ending)) ?? "error"
  }

  summary(): string {
    return countsText(countStates(this.rows.map(([state]) => state)))
  }

  /** An answer that has not been delivered is stored with its item still waiting, as it was when it came. */
  toState(): JobState {
    const replies = new Map<ItemAnswer, ItemAnswer>()
    const rows = this.rows.map((row): ItemRow => [...row])
    for (const [item, reply] of this.replies) {
      const row = rows[item] as ItemRow
      if (row[0] !== "queued") continue
      row[0] = "waiting"
      if (!replies.has(reply)) replies.set(reply, { ...reply, to: [] })
      replies.get(reply)?.to.push([item, row[1]])
    }
    return { job: this.job, rows, replies: [...replies.values()], ...this.totals }
  }

  /**
   * What is neither spent nor granted, shared among the slices that could start now. A share too small for a round
   * would only cut that round short, so then fewer slices run. Null for no limit, 0 for none to be had now.
   */
  private grant(): number | null {
    const { usd, itemUsd, atOnce } = this.job
    if (usd === null) return null
    const free = Math.max(0, this.unpromised())
    const takers = Math.max(1, Math.min(atOnce - this.running, this.begun.size + this.fresh.size))
    const least = Math.min(itemUsd ?? Infinity, 2 * this.totals.roundUsd)
    if (free < least && this.running > 0) return 0
    return exact(Math.min(free, itemUsd ?? Infinity, Math.max(free / takers, least)))
  }

  /** Queues the items that waited only for `met`, in the list's order. */
  private release(met: number): void {
    const freed = (this.dependents.get(met) ?? []).filter((item) => {
      const needs = this.blocked.get(item)
      return needs?.delete(met) && needs.size === 0 && this.blocked.delete(item)
    })
    if (freed.length > 0) this.fresh = new Set([...this.fresh, ...freed].sort((a, b) => a - b))
  }

  private unpromised(): number {
    const granted = [...this.grants.values()].reduce((sum, grant) => sum + grant, 0)
    return exact((this.job.usd ?? Infinity) - this.usd - this.totals.unaccountedUsd - granted)
  }

  private firstAnswered(): number | undefined {
    for (const item of this.replies.keys()) if (this.begun.has(item)) return item
    return undefined
  }

  private row(item: number): ItemRow {
    return this.rows[item] as ItemRow
  }
}
