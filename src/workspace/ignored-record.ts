// Which ignored files a worker has changed. They are in no snapshot, so each is compared with what was recorded of it.
import { join } from "node:path"
import { statsOf } from "./hashes.js"
import { generatedKind } from "./kinds.js"
import { childOf, onDisk } from "./names.js"
import { readRecord, writeRecord } from "./records.js"
import { entriesOf } from "./scan.js"
import type { Change, Snapshots } from "./snapshots.js"

export type IgnoredChange = Change

interface Stored {
  /** Each ignored file as it was last seen. No program can set a file's change time, which is a part of this. */
  stamps: [path: string, stamp: string][]
  /** The workers' changes that nobody has accepted. */
  changes: [path: string, status: Change["status"]][]
  /** A run is under way, or was killed: what has changed since is a worker's. */
  watching: boolean
}

export const IGNORED_FILE = "ignored.json"
const NOT_FOLLOWED = /(^|\/)(\.git|node_modules\/\.(cache|vite[^/]*|tmp))$/

/** Like the ledger, it belongs to the work tree and outlives a loop's history. Hold the tree's lock. */
export class IgnoredRecord {
  private readonly file: string
  private stamps?: Map<string, string>
  private readonly pending: Map<string, Change["status"]>
  private watching: boolean

  /** `windows`: when workers had the tree, by a ledger of release 0.1, which kept no such record. */
  constructor(
    private readonly snapshots: Snapshots,
    treeDir: string,
    private readonly windows: [start: number, end: number][] = [],
  ) {
    this.file = join(treeDir, IGNORED_FILE)
    const stored = readRecord<Stored>(this.file)
    this.stamps = stored && new Map(stored.stamps)
    this.pending = new Map(stored?.changes)
    this.watching = stored?.watching ?? false
  }

  /** What changes from now until `release` is a worker's. */
  async watch(): Promise<void> {
    if (this.watching) return
    await this.compare()
    this.watching = true
    this.save()
  }

  async release(): Promise<void> {
    if (!this.watching) return
    await this.compare()
    this.watching = false
    this.save()
  }

  /** The workers' changes, as of the latest snapshot. Tools' caches are not followed. */
  async changes(): Promise<IgnoredChange[]> {
    if (this.watching || this.pending.size > 0 || (!this.stamps && this.windows.length > 0)) await this.compare()
    return this.known()
  }

  /** Those that the latest comparison found. */
  known(): IgnoredChange[] {
    return Array.from(this.pending, ([path, status]) => ({ path, status })).sort((a, b) => (a.path < b.path ? -1 : 1))
  }

  /** The changes last listed are the user's from now on, except at the paths that `stays` picks. */
  accept(stays: (path: string) => boolean): void {
    if (this.pending.size === 0) return
    for (const path of this.pending.keys()) if (!stays(path)) this.pending.delete(path)
    this.save()
  }

  /** Whether a worker may have written this file, without looking at any other. */
  mayBeWorkers(path: string): boolean {
    const now = stampOf(onDisk(this.snapshots.top, path))
    return this.watching
      ? this.pending.has(path) || now !== this.stamps?.get(path)
      : this.pending.has(path) && now === this.stamps?.get(path)
  }

  private async compare(): Promise<void> {
    const [before, now] = [this.stamps, await this.stampAll()]
    this.stamps = now
    if (!before) {
      for (const [path, stamp] of now) {
        const time = Number.parseFloat(stamp)
        if (this.windows.some(([start, end]) => time >= start && time <= end)) this.pending.set(path, "changed")
      }
      return
    }
    for (const path of new Set([...before.keys(), ...now.keys()])) {
      if (before.get(path) === now.get(path)) continue
      const isNew = this.pending.has(path) ? this.pending.get(path) === "added" : !before.has(path)
      if (!this.watching || (isNew && !now.has(path))) this.pending.delete(path)
      else this.pending.set(path, isNew ? "added" : now.has(path) ? "changed" : "deleted")
    }
  }

  private async stampAll(): Promise<Map<string, string>> {
    const { top, store } = this.snapshots
    const stamps = new Map<string, string>()
    const visit = async (path: string, folder: boolean): Promise<void> => {
      if (NOT_FOLLOWED.test(path) || (folder && generatedKind(top, path) === "cache")) return
      const stamp = folder ? undefined : stampOf(onDisk(top, path))
      if (stamp) stamps.set(path, stamp)
      if (!folder) return
      for (const [name, entry] of entriesOf(onDisk(top, path))) await visit(childOf(path, name), entry.isDirectory())
      await store.pause()
    }
    for (const { path, folder } of (await this.snapshots.outsiders()).ignored) await visit(path, folder)
    return stamps
  }

  private save(): void {
    writeRecord(this.file, { stamps: [...(this.stamps ?? [])], changes: [...this.pending], watching: this.watching })
  }
}

function stampOf(file: string | Buffer): string | undefined {
  const stats = statsOf(file)
  return stats && `${stats.ctimeMs} ${stats.mtimeMs} ${stats.size} ${stats.ino}`
}
