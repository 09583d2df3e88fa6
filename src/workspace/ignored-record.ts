// Which ignored files a worker has changed. They are in no snapshot, so each is compared with what was recorded of it.
import { join } from "node:path"
import { hashOf } from "../plan/hash.js"
import { generatedKind } from "./kinds.js"
import { childOf, onDisk, parentOf } from "./names.js"
import { readRecord, writeRecord } from "./records.js"
import { entriesOf, type Outsider } from "./scan.js"
import type { Change, Snapshots } from "./snapshots.js"
import { statsOf } from "./stamps.js"

export interface IgnoredChange extends Change {
  /** The stamp that the user's version had. */
  was?: string
  /** For an added file: the outermost ignored folder that was made with it. */
  newFolder?: string
}

interface Summary {
  /** The workers' changes that nobody has accepted. */
  changes: IgnoredChange[]
  /** A run is under way, or was killed: what has changed since is a worker's. */
  watching: boolean
  /** A hash of the stamps nearest the top, as of the latest comparison. */
  sample?: string
}

/** The stamps are in a file of their own, since a start that finds the sample unchanged does not read them. */
export const IGNORED_FILES = { summary: "ignored.json", stamps: "ignored-stamps.json" }
const NOT_FOLLOWED = /(^|\/)(\.git|node_modules\/\.(cache|vite[^/]*|tmp))$/
/** Entries in the sample. Any install shows within the first few of a folder of packages. */
const SAMPLED = { own: 2000, installed: 200 }

/** Like the ledger, it belongs to the work tree and outlives a loop's history. Hold the tree's lock. */
export class IgnoredRecord {
  private readonly pending: Map<string, IgnoredChange>
  private watching: boolean
  private sample?: string
  /** Each ignored file as it was last seen, and each ignored folder, with a slash after its path. */
  private loaded?: Map<string, string>
  private stampsAreSaved = true
  /** No worker has had the tree since the latest comparison. */
  private isCurrent = false

  /** `windows`: when workers had the tree, by a ledger of release 0.1, which kept no such record. */
  constructor(
    private readonly snapshots: Snapshots,
    private readonly treeDir: string,
    private readonly windows: [start: number, end: number][] = [],
  ) {
    const stored = readRecord<Summary>(join(treeDir, IGNORED_FILES.summary))
    this.pending = new Map(stored?.changes.map((change) => [change.path, change]))
    this.watching = stored?.watching ?? false
    this.sample = stored?.sample
  }

  /**
   * What changes from now until `release` is a worker's. An edit of the user's that the sample misses, deep in a large
   * folder, is taken for a worker's too, which is the safe mistake.
   */
  async watch(): Promise<void> {
    this.isCurrent = false
    if (this.watching) return
    if (this.sample !== (await this.sampleNow())) await this.compare()
    this.isCurrent = false
    this.save(true)
  }

  async release(): Promise<void> {
    if (!this.watching) return
    await this.compare()
    this.save(false)
  }

  /** The workers' changes, as of the latest snapshot. Tools' caches are not followed. */
  async changes(): Promise<IgnoredChange[]> {
    const mayHaveAny = this.watching || this.pending.size > 0 || (!this.sample && this.windows.length > 0)
    if (mayHaveAny && !this.isCurrent) await this.compare()
    return this.known()
  }

  /** Those that the latest comparison found. */
  known(): IgnoredChange[] {
    return [...this.pending.values()].sort((a, b) => (a.path < b.path ? -1 : 1))
  }

  /** The changes last listed are the user's from now on, except at the paths that `stays` picks. */
  accept(stays: (path: string) => boolean): void {
    if (this.pending.size === 0) return
    for (const path of this.pending.keys()) if (!stays(path)) this.pending.delete(path)
    this.save(this.watching)
  }

  /** Whether a worker may have written this file, without looking at any other. */
  mayBeWorkers(path: string): boolean {
    const isAsSeen = (): boolean => stampAt(this.snapshots.top, path) === this.stamps?.get(path)
    return this.watching ? this.pending.has(path) || !isAsSeen() : this.pending.has(path) && isAsSeen()
  }

  private get stamps(): Map<string, string> | undefined {
    if (!this.loaded && this.sample)
      this.loaded = new Map(readRecord<[string, string][]>(join(this.treeDir, IGNORED_FILES.stamps)))
    return this.loaded
  }

  private async compare(): Promise<void> {
    const before = this.stamps
    this.sample = await this.sampleNow()
    const now = await this.stampAll()
    this.loaded = now
    this.isCurrent = true
    if (!before) {
      this.stampsAreSaved = false
      for (const [path, stamp] of now) {
        const time = Number.parseFloat(stamp)
        if (this.windows.some(([start, end]) => time >= start && time <= end))
          this.pending.set(path, { path, status: "changed" })
      }
      return
    }
    const newFolderOf = (path: string): string | undefined => {
      const folder = parentOf(path)
      return now.has(`${folder}/`) && !before.has(`${folder}/`) ? (newFolderOf(folder) ?? folder) : undefined
    }
    for (const [path, stamp] of now)
      if (before.get(path) !== stamp) this.note(path, before.get(path), true, newFolderOf(path))
    for (const [path, stamp] of before) if (!now.has(path)) this.note(path, stamp, false)
  }

  private note(path: string, seen: string | undefined, isThere: boolean, newFolder?: string): void {
    this.stampsAreSaved = false
    if (path.endsWith("/")) return
    const earlier = this.pending.get(path)
    const isNew = earlier ? earlier.status === "added" : seen === undefined
    const status = isNew ? "added" : isThere ? "changed" : "deleted"
    if (!this.watching || (isNew && !isThere)) this.pending.delete(path)
    else
      this.pending.set(path, {
        path,
        status,
        was: earlier ? earlier.was : seen,
        newFolder: earlier?.newFolder ?? newFolder,
      })
  }

  private async stampAll(): Promise<Map<string, string>> {
    const { top, store } = this.snapshots
    const stamps = new Map<string, string>()
    for (const { path, folder } of followed(top, (await this.snapshots.outsiders()).ignored)) {
      const stamp = folder ? "folder" : stampAt(top, path)
      if (stamp) stamps.set(folder ? `${path}/` : path, stamp)
      if (folder) await store.pause()
    }
    return stamps
  }

  private async sampleNow(): Promise<string> {
    const { top } = this.snapshots
    const { ignored } = await this.snapshots.outsiders()
    const installed = new Set(ignored.filter(({ path, folder }) => folder && generatedKind(top, path)))
    const stamps: unknown[] = []
    const take = (roots: Outsider[], count: number): void => {
      const end = stamps.length + count
      for (const { path } of followed(top, roots)) if (stamps.push([path, stampAt(top, path)]) >= end) return
    }
    const own = ignored.filter((outsider) => !installed.has(outsider))
    take(own, SAMPLED.own)
    for (const folder of installed) take([folder], SAMPLED.installed)
    return hashOf([stamps, own.map(({ path }) => path)])
  }

  /** The changes go first: were the new stamps alone to outlast a crash, those changes would be the user's. */
  private save(watching: boolean): void {
    const summarize = (): void =>
      writeRecord(join(this.treeDir, IGNORED_FILES.summary), {
        changes: this.known(),
        watching: this.watching,
        sample: this.sample,
      })
    if (!this.stampsAreSaved) {
      if (this.watching) summarize()
      writeRecord(join(this.treeDir, IGNORED_FILES.stamps), [...(this.loaded ?? [])])
      this.stampsAreSaved = true
    }
    this.watching = watching
    summarize()
  }
}

/** `roots` and all under them but tools' caches, the shallowest first. */
function* followed(top: string, roots: Outsider[]): Generator<Outsider> {
  const isFollowed = ({ path, folder }: Outsider): boolean =>
    !NOT_FOLLOWED.test(path) && !(folder && generatedKind(top, path) === "cache")
  const first = roots.filter(isFollowed)
  yield* first
  const folders = first.filter(({ folder }) => folder)
  for (const { path } of folders) {
    for (const [name, entry] of entriesOf(onDisk(top, path))) {
      const found = { path: childOf(path, name), folder: entry.isDirectory() }
      if (!isFollowed(found)) continue
      if (found.folder) folders.push(found)
      yield found
    }
  }
}

/** No program can set a file's change time, which comes first. */
function stampAt(top: string, path: string): string | undefined {
  const stats = statsOf(onDisk(top, path))
  return stats && `${stats.ctimeMs} ${stats.mtimeMs} ${stats.size} ${stats.ino}`
}
