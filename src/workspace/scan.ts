import { accessSync, constants, type Dirent, readdirSync, type Stats } from "node:fs"
import type { Membership } from "./membership.js"
import { childOf, nameOfLatin1, onDisk } from "./names.js"
import type { KnownFile, KnownFolder, ScanCache } from "./scan-cache.js"
import { isOutOfReach, type Stamp, sameStamp, stampOf, statsOf } from "./stamps.js"
import { type Entry, FOLDER, type Store } from "./store.js"
import { sameEntry } from "./trees.js"

/** A file or folder in the work tree that is not tree. Nothing under such a folder is listed. */
export interface Outsider {
  path: string
  folder: boolean
}

export interface Scan {
  /** Every file that the rules admit, the output of checks included. */
  tree: string
  ignored: Outsider[]
  /** The folders that hold a `.git`. */
  repositories: string[]
  /** The folders that hold no file of the tree, and that git therefore cannot hold. */
  empty: string[]
  /** The files and folders that belong in the tree, and may not be read or listed. */
  unreadable: string[]
}

export interface ScanContext {
  top: string
  store: Store
  cache: ScanCache
  /** Folders of our own, relative to `top`. */
  leftOut: ReadonlySet<string>
}

/** A directory entry, with what the last scan learned of it. */
interface ScannedEntry extends Outsider {
  name: string
  disk?: string | Buffer
  member: boolean
  ignored: boolean
  known?: KnownFile
  entry?: Entry
  listing?: FolderListing
}

interface FolderListing {
  stamp: Stamp
  items: ScannedEntry[]
  /** How many names it holds. `items` lacks `.git` and our own folders. */
  size: number
  hasGit: boolean
  /** The rules by which `items` were told apart. */
  membership?: Membership
  /** Absent until every change in `items` has been stored. */
  id?: string
  /** What the cache says of it, until the first scan has used that. */
  cached?: KnownFolder
}

/** Snapshots one folder again and again. A file or folder that has not changed costs one `lstat`. */
export class Scanner {
  private readonly root: ScannedEntry
  private ignored: Outsider[] = []
  private repositories: string[] = []
  private empty: string[] = []
  private unreadable: string[] = []
  private entries = 0
  private asLastSeen = false

  constructor(
    private readonly ctx: ScanContext,
    /** It may be replaced between scans. */
    public membership: Membership,
  ) {
    this.root = newItem("", "", true)
  }

  /** One call at a time. With `asLastSeen`, the files that the last scan saw are taken not to have changed. */
  async scan(asLastSeen = false): Promise<Scan> {
    this.asLastSeen = asLastSeen
    this.ignored = []
    this.repositories = []
    this.empty = []
    this.unreadable = []
    this.entries = 0
    const { top, cache } = this.ctx
    const walk = (): Promise<Entry | undefined> => this.folder(this.root, false)
    const entry = await (asLastSeen ? walk() : cache.during(top, walk))
    cache.save(this.knownFolders(this.root))
    return {
      tree: entry?.id ?? this.ctx.store.putFolder([]),
      ignored: this.ignored,
      repositories: this.repositories,
      empty: this.empty,
      unreadable: this.unreadable,
    }
  }

  /** Under a `generated` folder only members count. An empty folder has no entry. */
  private async folder(folder: ScannedEntry, generated: boolean): Promise<Entry | undefined> {
    const listing = this.list(folder)
    if (!listing) return undefined
    if (listing.membership !== this.membership) this.applyRules(folder.path, listing)
    this.entries += listing.items.length
    this.ctx.store.treeEntries = Math.max(this.ctx.store.treeEntries, this.entries)
    if (listing.hasGit) this.repositories.push(folder.path)
    for (const item of listing.items) {
      const shut = generated || item.ignored || (item.folder && this.membership.isGenerated(item.path))
      let entry: Entry | undefined
      if (shut && !item.member) this.ignored.push({ path: item.path, folder: item.folder })
      else if (item.folder) entry = await this.folder(item, shut)
      else {
        const found = this.file(item)
        entry = found instanceof Promise ? await found : found
      }
      if (!entry && (item.member || !shut) && isUnreadable(this.diskOf(item), item.member))
        this.unreadable.push(item.path)
      if (!sameEntry(entry, item.entry)) listing.id = undefined
      item.entry = entry
    }
    await this.ctx.store.pause()
    if (!listing.items.some((item) => item.entry)) {
      if (folder.path) this.empty.push(folder.path)
      return undefined
    }
    listing.id ??= this.store(listing)
    return { mode: FOLDER, id: listing.id }
  }

  private store(listing: FolderListing): string {
    const { items, cached } = listing
    listing.cached = undefined
    const held = items.filter((item) => item.entry)
    const isAsCached =
      cached?.entries.size === held.length &&
      held.every(({ name, entry }) => sameEntry(entry, cached.entries.get(name)))
    if (isAsCached && this.ctx.store.recall(cached.id, cached.entries)) return cached.id
    return this.ctx.store.putFolder(held.map(({ name, entry }) => [name, entry as Entry]))
  }

  private file(item: ScannedEntry): Entry | undefined | Promise<Entry | undefined> {
    const { known } = item
    if (this.asLastSeen && item.entry) return item.entry
    if (known && this.ctx.cache.isUnchanged(known)) return known.entry
    const stats = statsOf(this.diskOf(item))
    if (stats && known && sameStamp(known, stats)) return known.entry
    item.known = undefined
    return stats?.isFile() || stats?.isSymbolicLink() ? this.read(item, stats) : undefined
  }

  /** Undefined for a file that has just vanished or may not be read. */
  private async read(item: ScannedEntry, stats: Stats): Promise<Entry | undefined> {
    const { store, cache } = this.ctx
    const [disk, stamp] = [this.diskOf(item), stampOf(stats)]
    try {
      item.known = { entry: await store.putFile(disk, stats), row: -1, ...stamp }
      cache.noteRead(stats.size)
    } catch (error) {
      if (!isOutOfReach(error) || (error as NodeJS.ErrnoException).path !== String(disk)) throw error
    }
    await store.pause()
    return item.known?.entry
  }

  /** The folders of the tree just taken, in the order in which a scan enters them. */
  private *knownFolders({ path, listing }: ScannedEntry): Generator<[string, KnownFolder]> {
    if (!listing?.id) return
    const { id, items, stamp, size } = listing
    const entries = this.ctx.store.folder(id)
    const files = new Map(items.map(({ name, known }) => [name, known]))
    yield [path, { id, entries, files, stamp: entries.size === size ? stamp : undefined }]
    for (const item of items) if (item.folder && item.entry) yield* this.knownFolders(item)
  }

  private list(folder: ScannedEntry): FolderListing | undefined {
    const { leftOut, cache } = this.ctx
    const stats = statsOf(this.diskOf(folder))
    if (!stats?.isDirectory()) return undefined
    if (folder.listing && sameStamp(folder.listing.stamp, stats)) return folder.listing
    const earlier = new Map(folder.listing?.items.map((item) => [item.name, item]))
    const cached = folder.listing ? undefined : cache.folder(folder.path)
    const listing: FolderListing = { stamp: stampOf(stats), items: [], size: 0, hasGit: false, cached }
    const add = (name: string, isFolder: boolean): void => {
      const path = childOf(folder.path, name)
      listing.size++
      listing.hasGit ||= name === ".git"
      if (name === ".git" || leftOut.has(path)) return
      const [same, known] = [earlier.get(name), isFolder ? undefined : cached?.files.get(name)]
      listing.items.push(same?.folder === isFolder ? same : newItem(name, path, isFolder, known))
    }
    if (cached?.stamp && sameStamp(cached.stamp, stats))
      cached.entries.forEach(({ mode }, name) => void add(name, mode === FOLDER))
    else for (const [name, found] of entriesOf(this.diskOf(folder))) add(name, found.isDirectory())
    // The cache has them in another order than the disk.
    listing.items.sort((a, b) => (a.name < b.name ? -1 : 1))
    folder.listing = listing
    return listing
  }

  private diskOf(item: ScannedEntry): string | Buffer {
    item.disk ??= onDisk(this.ctx.top, item.path)
    return item.disk
  }

  private applyRules(folder: string, listing: FolderListing): void {
    const { membership } = this
    for (const item of listing.items) {
      if (item.name === ".gitignore") membership.rulesIn(folder)
      item.member = membership.isMember(item.path)
      item.ignored = !item.member && membership.isIgnored(item.path, item.folder)
    }
    listing.membership = membership
  }
}

/** Every field is set, so that V8 gives all items one shape. */
function newItem(name: string, path: string, folder: boolean, known?: KnownFile): ScannedEntry {
  return {
    name,
    path,
    folder,
    known,
    member: false,
    ignored: false,
    disk: undefined,
    entry: undefined,
    listing: undefined,
  }
}

/** Another user's, such as a database's folder, is no part of the work as long as nothing in the run can use it. */
function isUnreadable(disk: string | Buffer, member: boolean): boolean {
  if (!isDenied(disk, constants.R_OK)) return false
  const owner = statsOf(disk)?.uid
  return member || owner === undefined || owner === process.getuid?.() || !isDenied(disk, constants.X_OK)
}

function isDenied(path: string | Buffer, use: number): boolean {
  try {
    accessSync(path, use)
    return false
  } catch (error) {
    return ["EACCES", "EPERM"].includes((error as NodeJS.ErrnoException).code ?? "")
  }
}

/** The names in a folder; none if it has vanished or may not be read. */
export function entriesOf(folder: string | Buffer): [string, Dirent][] {
  try {
    const found = readdirSync(folder, { withFileTypes: true, encoding: "latin1" })
    return found.map((entry) => [nameOfLatin1(entry.name), entry])
  } catch (error) {
    if (isOutOfReach(error)) return []
    throw error
  }
}
