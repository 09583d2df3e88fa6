import { setTimeout as sleep } from "node:timers/promises"
import { LoopError } from "../errors.js"
import { FORMAT } from "../state/identity.js"
import { exact } from "./job.js"
import { refuseLeaks } from "./leaks.js"
import { type ItemRecord, recordIn } from "./manifest.js"
import { type Depot, type Move, REFS } from "./remote.js"

export interface LeaseSite {
  depot: Depot
  job: string
  key: string
  /** The job's base commit. */
  base: string
  author: string
}

/** What a push may carry beside the record: trees for the item's state, and for its branch. */
export interface Cargo {
  state?: string
  branch?: { tree: string; message: string }
}

/** Another try has taken the item over. */
class Superseded extends Error {}

const PUSH_PAUSES_MS = [500, 2000, 8000]

/**
 * The right to write one item. Every push is atomic, and succeeds only if the item's record is still the one that this
 * try last wrote. A successor's first act is to write a record, so whoever it replaced can push nothing more.
 */
export class Lease {
  record: ItemRecord = { format: FORMAT, slice: 0, attempt: 0, rounds: 0, usd: 0, unkeptUsd: 0 }
  /** The commits that the item's refs stand at. */
  at: { record?: string; state?: string; branch?: string } = {}

  constructor(private readonly site: LeaseSite) {}

  async read(signal: AbortSignal): Promise<void> {
    const { depot } = this.site
    // Patterns, since naming a ref that does not exist yet is an error.
    await depot.fetch([`+${this.ref("*")}:refs/item/*`, `+${this.ref("branch")}*:refs/item/branch*`], signal)
    const refs = await depot.refs("refs/item/")
    this.at = { record: refs.get("record")?.id, state: refs.get("state")?.id, branch: refs.get("branch")?.id }
    this.record = recordIn(refs.get("record")?.message, this.ref("record")) ?? this.record
  }

  /** `spent` is the item's total as an earlier try last knew it, which covers a round that was never pushed. */
  async claim(slice: number, attempt: number, spent: number): Promise<void> {
    const held = this.record
    if ((held.slice - slice || held.attempt - attempt) >= 0) throw this.superseded()
    const usd = Math.max(held.usd, spent)
    await this.write({ slice, attempt, usd, unkeptUsd: exact(held.unkeptUsd + usd - held.usd) })
  }

  async write(changes: Partial<ItemRecord>, { state, branch }: Cargo = {}): Promise<void> {
    const { depot, base, author } = this.site
    const to: Lease["at"] = {}
    // With the base as an ancestor, git knows that the remote has every file which the worker left alone.
    if (state) to.state = depot.commit(state, [this.at.state ?? base], author, "The state of a loop")
    if (branch) to.branch = depot.commit(branch.tree, [base], author, branch.message)
    const record = { ...this.record, ...changes, commit: to.branch ?? this.record.commit }
    to.record = depot.commit(depot.store.putFolder([]), [this.at.record], author, JSON.stringify(record))
    const names = Object.keys(to) as (keyof Lease["at"])[]
    const moves = names.map((name) => ({ ref: this.ref(name), from: this.at[name], to: to[name] as string }))
    if (state || branch) await refuseLeaks(depot, moves, base)
    await this.push(moves, to.record)
    this.at = { ...this.at, ...to }
    this.record = record
  }

  /** A paid round is worth a few tries. After a failure the remote is asked, since only the reply may have been lost. */
  private async push(moves: Move[], record: string): Promise<void> {
    const { depot } = this.site
    for (let tries = 0; ; tries++) {
      try {
        return await depot.push(moves)
      } catch (error) {
        const reached = await depot.fetch([`+${this.ref("record")}*:refs/probe/record*`]).then(
          () => true,
          () => false,
        )
        const now = reached ? (await depot.refs("refs/probe/")).get("record")?.id : this.at.record
        if (now === record) return
        if (now !== this.at.record) throw this.superseded()
        if (tries >= PUSH_PAUSES_MS.length) throw error
        await sleep(PUSH_PAUSES_MS[tries])
      }
    }
  }

  /** Throws if a person has pushed to the item's branch, which the next push would undo. */
  refuseForeignCommits(): void {
    if (!this.at.branch || this.at.branch === this.record.commit) return
    throw new LoopError(
      "fleet-branch-moved",
      `Somebody else has pushed to ${REFS.branch(this.site.job, this.site.key)}, and going on would overwrite that.`,
      "Keep their commits under another name, delete the branch, then resume the job.",
    )
  }

  private ref(name: string): string {
    const { job, key } = this.site
    return name === "branch" ? `refs/heads/${REFS.branch(job, key)}` : `${REFS.item(job, key)}/${name}`
  }

  private superseded(): Superseded {
    return new Superseded("Another worker has taken this item over, so nothing more is pushed from here.")
  }
}
