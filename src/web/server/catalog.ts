import { basename, dirname, join } from "node:path"
import { setImmediate } from "node:timers/promises"
import { stampOf, stateFolders } from "../../api/watch.js"
import { readListed } from "../read/row.js"
import { matcherFor } from "../search.js"
import type { LoopList, LoopRow } from "../views.js"

interface CachedRow {
  stamp: string
  revision: number
  /** Absent once the loop has gone, and for a folder in which none has run. */
  row?: LoopRow
  uncut?: string
}

const BATCH = 100
/** A sweep over all loops is followed by a rest this many times as long, so that a large list costs little. */
const REST = 15
const UNDER_WAY = ["running", "waiting", "answered"]

/** Every loop on the machine, read again only when its files change. Each change has a revision, to resume from. */
export class Catalog {
  /** By state folder. */
  private readonly entries = new Map<string, CachedRow>()
  private revision = 0
  private sweeping?: Promise<void>
  private sweepDue = 0

  constructor(private readonly env: NodeJS.ProcessEnv) {}

  /** The whole list as it is now. */
  async all(): Promise<LoopList> {
    await this.sweep()
    return { ...this.since(0), removed: [] }
  }

  /** What changed after `revision`. Loops that are under way are looked at on every call, the rest now and then. */
  async changes(revision: number): Promise<LoopList> {
    if (performance.now() >= this.sweepDue) await this.sweep()
    else for (const [dir, { row }] of this.entries) if (!row || UNDER_WAY.includes(row.standing)) this.look(dir)
    return this.since(revision)
  }

  /** The ids of the loops that match `search` only by text that their rows leave out. */
  async search(search: string): Promise<string[]> {
    await this.changes(this.revision)
    const matches = matcherFor(search)
    return [...this.entries.values()].flatMap(({ row, uncut }) =>
      row && uncut && matches(row, uncut) && !matches(row) ? row.id : [],
    )
  }

  private since(revision: number): LoopList {
    const list: LoopList = { revision: this.revision, loops: [], removed: [] }
    for (const [dir, entry] of this.entries) {
      if (entry.revision <= revision) continue
      if (entry.row) list.loops.push(entry.row)
      else list.removed.push(basename(dir))
    }
    return list
  }

  private sweep(): Promise<void> {
    this.sweeping ??= this.lookAtAll().finally(() => {
      this.sweeping = undefined
    })
    return this.sweeping
  }

  private async lookAtAll(): Promise<void> {
    const [start, first] = [performance.now(), this.entries.size === 0]
    let count = 0
    for (const dir of new Set([...stateFolders(this.env), ...this.entries.keys()])) {
      this.look(dir)
      if (++count % BATCH === 0) await setImmediate()
    }
    const end = performance.now()
    this.sweepDue = first ? end : end + (end - start) * REST
  }

  private look(dir: string): void {
    const known = this.entries.get(dir) ?? { stamp: "", revision: 0 }
    const stamp = stampOf(dir)
    // A running loop is always read again: a kill changes no file, so it would stay "running" for ever.
    if (stamp === known.stamp && known.row?.standing !== "running") return
    const { row, uncut } = readListed(dir) ?? {}
    const same = JSON.stringify(row) === JSON.stringify(known.row)
    this.entries.set(dir, { stamp, row, uncut, revision: same ? known.revision : ++this.revision })
    // A part's progress touches none of its pipeline's files, so the pipeline's row would go stale without this.
    const whole = row?.parent && this.entries.get(join(dirname(dir), row.parent))
    if (whole && !same) whole.stamp = ""
  }
}
