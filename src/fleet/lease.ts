import { setTimeout as sleep } from "node:timers/promises"
import { LoopError } from "../api/basics.js"
import { FORMAT } from "../api/host.js"
import { type Checkout, type RefUpdate, refuseLeaks } from "../api/transfer.js"
import { exact } from "../api/words.js"
import { type ItemRecord, REFS, recordIn } from "./manifest.js"

const SUPERSEDED = "Another worker has taken this item over, so nothing more is pushed from here."
const PUSH_PAUSES_MS = [500, 2000, 8000]

/**
 * The right to write one item. Every push is atomic, and succeeds only if the item's record is still the one that this
 * try last wrote. A successor's first act is to write a record, so whoever it replaced can push nothing more.
 */
export class Lease {
  record: ItemRecord = { format: FORMAT, slice: 0, attempt: 0, rounds: 0, usd: 0, unkeptUsd: 0 }
  /** The commits that the item's refs stand at. */
  at: { record?: string; state?: string; branch?: string } = {}

  constructor(
    private readonly checkout: Checkout,
    private readonly job: string,
    private readonly key: string,
    private readonly author: string,
  ) {}

  async read(signal: AbortSignal): Promise<void> {
    const { repo } = this.checkout
    // Patterns, since naming a ref that does not exist yet is an error.
    await repo.fetch([`+${this.ref("*")}:refs/item/*`, `+${this.ref("branch")}*:refs/item/branch*`], signal)
    const refs = await repo.refs("refs/item/")
    this.at = { record: refs.get("record")?.id, state: refs.get("state")?.id, branch: refs.get("branch")?.id }
    this.record = recordIn(refs.get("record")?.message, this.ref("record")) ?? this.record
  }

  /** `spent` is the item's total as an earlier try last knew it, which covers a round that was never pushed. */
  async claim(slice: number, attempt: number, spent: number): Promise<void> {
    const held = this.record
    if ((held.slice - slice || held.attempt - attempt) >= 0) throw new Error(SUPERSEDED)
    await this.write({ slice, attempt, ...this.withUnkept(spent) })
  }

  /** The record's spend, raised to `total` by work that was paid for and is not in the pushed journal. */
  withUnkept(total: number): Pick<ItemRecord, "usd" | "unkeptUsd"> {
    const { usd, unkeptUsd } = this.record
    return { usd: Math.max(usd, total), unkeptUsd: exact(unkeptUsd + Math.max(0, total - usd)) }
  }

  /** Pushes the changed record, and with it any trees for the item's state and its branch. */
  async write(
    changes: Partial<ItemRecord>,
    { state, branch }: { state?: string; branch?: { tree: string; message: string } } = {},
  ): Promise<void> {
    const { checkout, author } = this
    const { repo, base } = checkout
    const to: Lease["at"] = {}
    // With the base as an ancestor, git knows that the remote has every file which the worker left alone.
    if (state) to.state = repo.commit(state, [this.at.state ?? base.commit], author, "The state of a loop")
    if (branch) to.branch = repo.commit(branch.tree, [base.commit], author, branch.message)
    const record = { ...this.record, ...changes, commit: to.branch ?? this.record.commit }
    to.record = repo.commit(repo.store.putFolder([]), [this.at.record], author, JSON.stringify(record))
    const names = Object.keys(to) as (keyof Lease["at"])[]
    const updates = names.map((name) => ({ ref: this.ref(name), from: this.at[name], to: to[name] as string }))
    if (state || branch) await refuseLeaks(checkout, updates)
    await this.push(updates, to.record)
    this.at = { ...this.at, ...to }
    this.record = record
  }

  /** A paid round is worth a few tries. After a failure the remote is asked, since only the reply may have been lost. */
  private async push(updates: RefUpdate[], record: string): Promise<void> {
    const { repo } = this.checkout
    for (let tries = 0; ; tries++) {
      try {
        return await repo.push(updates)
      } catch (error) {
        const reached = await repo.fetch([`+${this.ref("record")}*:refs/probe/record*`]).then(
          () => true,
          () => false,
        )
        const now = reached ? (await repo.refs("refs/probe/")).get("record")?.id : this.at.record
        if (now === record) return
        if (now !== this.at.record) throw new Error(SUPERSEDED)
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
      `Somebody else has pushed to ${REFS.branch(this.job, this.key)}, and going on would overwrite that.`,
      "Keep their commits under another name, delete the branch, then resume the job.",
    )
  }

  private ref(name: string): string {
    const { job, key } = this
    return name === "branch" ? `refs/heads/${REFS.branch(job, key)}` : `${REFS.item(job, key)}/${name}`
  }
}
