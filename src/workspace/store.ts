import { createHash } from "node:crypto"
import * as fs from "node:fs"
import { dirname, join } from "node:path"
import { pipeline } from "node:stream/promises"
import { promisify } from "node:util"
import { constants, createDeflate, createInflate, deflateSync, inflateSync } from "node:zlib"
import { LoopError } from "../errors.js"
import { stillBusy } from "../process/steps.js"
import { writing } from "../state/files.js"
import { shortageOf } from "../state/shortage.js"
import { draftIn, writeViaDraft } from "./drafts.js"
import { LargeFiles } from "./large-files.js"
import { latin1Of, nameOfLatin1 } from "./names.js"
import { pacer } from "./pace.js"

export const FILE = "100644"
export const PROGRAM = "100755"
export const LINK = "120000"
export const FOLDER = "40000"

/** A file, link or folder in the store, as git describes it. */
export interface Entry {
  mode: string
  id: string
}

export type Folder = ReadonlyMap<string, Entry>

/** Files above this size are stored in pieces, and streamed. */
export const WHOLE_BYTES = 8 << 20
const REMEMBERED_ENTRIES = 5000
export const ID_BYTES = 20
const FAST = { level: 1 }
const writeFile = promisify(fs.writeFile)

/**
 * A bare git repository of loose objects, read and written here without starting git: a round takes several
 * snapshots, and each start costs more than a small tree's whole snapshot. It has no index and no lock, so a crash
 * leaves nothing stale and any number of processes may write at once. Git cannot read its large files: see `copyTo`.
 */
export class Store {
  readonly objects: string
  readonly large: LargeFiles
  /** To be awaited often in long work on the store. It throws soon after the run is stopped. */
  readonly pause: () => Promise<void>
  /** How many entries the work tree has. Its folders stay in memory, since a run walks them many times. */
  treeEntries = 0
  private readonly folders = new Map<string, Folder>()
  private remembered = 0
  private largest = 0

  constructor(
    readonly dir: string,
    signal?: AbortSignal,
  ) {
    this.objects = `${dir}/objects`
    this.large = new LargeFiles(this.objects)
    this.pause = pacer(signal)
    if (fs.existsSync(join(dir, "HEAD"))) return
    writing(dir, () => {
      for (const part of ["objects", "refs"]) fs.mkdirSync(join(dir, part), { recursive: true, mode: 0o700 })
      fs.writeFileSync(join(dir, "HEAD"), "ref: refs/heads/main\n")
    })
  }

  /** Where git keeps an object. A large file has none there. */
  pathOf(id: string, objects = this.objects): string {
    return `${objects}/${id.slice(0, 2)}/${id.slice(2)}`
  }

  put(type: "blob" | "tree" | "commit", content: Buffer): string {
    const object = Buffer.concat([Buffer.from(`${type} ${content.length}\0`), content])
    const id = createHash("sha1").update(object).digest("hex")
    if (!this.storedBytes(id)) writeViaDraft(this.objects, this.pathOf(id), deflateSync(object, FAST))
    return id
  }

  /** Stores the file or link that `stats` describes. */
  async putFile(path: string | Buffer, stats: fs.Stats): Promise<Entry> {
    if (stats.isSymbolicLink()) return { mode: LINK, id: this.put("blob", fs.readlinkSync(path, "buffer")) }
    const id =
      stats.size > WHOLE_BYTES
        ? await this.large.put(path, stats.size, this.pause)
        : this.put("blob", fs.readFileSync(path))
    return { mode: stats.mode & 0o100 ? PROGRAM : FILE, id }
  }

  putFolder(entries: Iterable<readonly [string, Entry]>): string {
    // Held as Latin-1, a character is a byte, so these strings sort as git sorts names.
    const rows = Array.from(entries, ([name, { mode, id }]) => {
      const bytes = latin1Of(name)
      return { name, bytes, order: mode === FOLDER ? `${bytes}/` : bytes, entry: { mode, id } }
    })
    rows.sort((a, b) => (a.order < b.order ? -1 : 1))
    const ids = Buffer.from(rows.map(({ entry }) => entry.id).join(""), "hex").toString("latin1")
    const folder = new Map<string, Entry>()
    let text = ""
    for (const [n, { name, bytes, entry }] of rows.entries()) {
      text += `${entry.mode} ${bytes}\0${ids.slice(n * ID_BYTES, (n + 1) * ID_BYTES)}`
      folder.set(name, entry)
    }
    const id = this.put("tree", Buffer.from(text, "latin1"))
    if (!this.folders.has(id)) this.remember(id, folder)
    return id
  }

  /** Whether the folder `id` is stored. If so, it is taken to hold `entries`, which spares reading it. */
  recall(id: string, entries: Folder): boolean {
    if (!this.storedBytes(id)) return false
    if (!this.folders.has(id)) this.remember(id, entries)
    return true
  }

  /** From now on folders are read from disk again, so that damage to their copies there is noticed. */
  forgetFolders(): void {
    this.folders.clear()
    this.remembered = 0
  }

  /** The whole object in memory. For a file that may be large, use `read`. */
  get(id: string): Buffer {
    stillBusy()
    try {
      const listing = this.storedBytes(id) ? undefined : this.large.listing(id)
      const object = listing
        ? Buffer.concat([
            Buffer.from(`blob ${listing.size}\0`),
            ...listing.pieces.map((name) => this.large.piece(name)),
          ])
        : inflateSync(fs.readFileSync(this.pathOf(id)))
      if (createHash("sha1").update(object).digest("hex") === id) return object.subarray(object.indexOf(0) + 1)
    } catch (error) {
      throw this.unreadable(id, error)
    }
    throw this.unreadable(id)
  }

  /** A blob of any size, a little at a time. Damage may show only after the last chunk, as a LoopError. */
  async *read(id: string): AsyncGenerator<Buffer> {
    const hash = createHash("sha1").update(`blob ${this.sizeOf(id)}\0`)
    for await (const chunk of this.chunksOf(id)) {
      hash.update(chunk)
      yield chunk
      await this.pause()
    }
    if (hash.digest("hex") !== id) throw this.unreadable(id)
  }

  /** The pieces of a large file. Its other versions share most of them, under the same names. */
  piecesOf(id: string): { name: string; read(): Buffer }[] | undefined {
    return this.large.listing(id)?.pieces.map((name) => ({ name, read: () => this.large.piece(name) }))
  }

  /** Whether a blob reads back whole. One that does not is removed, so that storing the file again mends it. */
  async prove(id: string): Promise<boolean> {
    try {
      if (!this.isLarge(id)) this.get(id)
      else for await (const _ of this.read(id));
      return true
    } catch (error) {
      if (!(error instanceof LoopError && error.code.startsWith("snapshot-"))) throw error
      fs.rmSync(this.pathOf(id), { force: true })
      this.large.discard(id)
      return false
    }
  }

  /** The length of an object's content, without reading it. */
  sizeOf(id: string): number {
    return this.headerOf(id).size
  }

  headerOf(id: string): { type: string; size: number } {
    const listing = this.large.listing(id)
    if (listing) return { type: "blob", size: listing.size }
    let fd: number | undefined
    try {
      fd = fs.openSync(this.pathOf(id), "r")
      const start = Buffer.alloc(512)
      const text = inflateSync(start.subarray(0, fs.readSync(fd, start)), { finishFlush: constants.Z_SYNC_FLUSH })
      const [type = "", size] = text.toString("latin1", 0, text.indexOf(0)).split(" ")
      if (size) return { type, size: Number(size) }
    } catch (error) {
      throw this.unreadable(id, error)
    } finally {
      if (fd !== undefined) fs.closeSync(fd)
    }
    throw this.unreadable(id)
  }

  folder(id: string): Folder {
    const known = this.folders.get(id)
    if (known) return known
    const bytes = this.get(id)
    const entries = new Map<string, Entry>()
    for (let at = 0; at < bytes.length; ) {
      const space = bytes.indexOf(0x20, at)
      const end = bytes.indexOf(0, space)
      const next = end + 1 + ID_BYTES
      const entry = { mode: bytes.toString("latin1", at, space), id: bytes.toString("hex", end + 1, next) }
      entries.set(nameOfLatin1(bytes.toString("latin1", space + 1, end)), entry)
      at = next
    }
    this.remember(id, entries)
    return entries
  }

  /** Creates `path`, which must not exist. */
  async writeOut({ mode, id }: Entry, path: string | Buffer): Promise<void> {
    const options = { mode: mode === PROGRAM ? 0o777 : 0o666 }
    try {
      if (mode === LINK) fs.symlinkSync(this.get(id), path)
      else if (!this.isLarge(id)) await writeFile(path, this.get(id), { ...options, flag: "wx" })
      else await pipeline(this.read(id), fs.createWriteStream(path, { ...options, flags: "wx" }))
    } catch (error) {
      throw shortageOf(error, String(path)) ?? error
    }
  }

  /** Puts an object where git can read it, in the folder `objects`. That may be this store's own. */
  async copyTo(id: string, objects: string): Promise<void> {
    const target = this.pathOf(id, objects)
    if (fs.existsSync(target)) return
    fs.mkdirSync(dirname(target), { recursive: true })
    if (this.storedBytes(id)) return fs.copyFileSync(this.pathOf(id), target, fs.constants.COPYFILE_FICLONE)
    const [header, content, draft] = [`blob ${this.sizeOf(id)}\0`, this.read(id), draftIn(objects)]
    async function* object(): AsyncGenerator<Buffer | string> {
      yield header
      yield* content
    }
    // The copy is short-lived, and shrinking it would take longer than all the rest of a round.
    await pipeline(object, createDeflate({ level: 0, chunkSize: 1 << 20 }), fs.createWriteStream(draft))
    fs.renameSync(draft, target)
  }

  /** Whether a blob is too large to hold in memory and search. Deflate shrinks by at most a thousand times. */
  isLarge(id: string): boolean {
    const stored = this.storedBytes(id)
    return stored > 512 << 10 || ((stored === 0 || stored > WHOLE_BYTES >> 11) && this.sizeOf(id) > WHOLE_BYTES)
  }

  has(id: string): boolean {
    return this.storedBytes(id) > 0 || this.large.listing(id) !== undefined
  }

  /** Zero for no object of git's kind, and for one that a power cut left empty. */
  private storedBytes(id: string): number {
    return fs.statSync(this.pathOf(id), { throwIfNoEntry: false })?.size ?? 0
  }

  /** There is always room for a few of the largest folder, or each lookup under it would read it again. */
  private remember(id: string, folder: Folder): void {
    this.largest = Math.max(this.largest, folder.size)
    if (this.remembered > REMEMBERED_ENTRIES + this.treeEntries + 4 * this.largest) this.forgetFolders()
    this.folders.set(id, folder)
    this.remembered += folder.size
  }

  private async *chunksOf(id: string): AsyncGenerator<Buffer> {
    const listing = this.large.listing(id)
    try {
      if (listing) {
        for (const name of listing.pieces) yield this.large.piece(name)
        return
      }
      const inflate = createInflate({ chunkSize: 1 << 18 })
      // A failure reaches the loop below, through the stream that it destroys.
      pipeline(fs.createReadStream(this.pathOf(id)), inflate).catch(() => {})
      let first = true
      for await (const chunk of inflate as AsyncIterable<Buffer>) {
        yield first ? chunk.subarray(chunk.indexOf(0) + 1) : chunk
        first = false
      }
    } catch (error) {
      throw this.unreadable(id, error)
    }
  }

  private unreadable(id: string, cause?: unknown): LoopError {
    const known = cause instanceof LoopError ? cause : shortageOf(cause)
    if (known) return known
    if (fs.existsSync(this.large.prunedPath(id))) {
      return new LoopError(
        "snapshot-pruned",
        `That version of a large file (${id.slice(0, 12)}) was deleted by \`loop ls --prune\`.`,
        "Use the baseline or the latest round, whose files are always kept.",
      )
    }
    return new LoopError(
      "snapshot-damaged",
      `The snapshot object ${id} is missing from ${this.dir}, or damaged.`,
      `Look over the changes in the work tree, delete ${dirname(this.dir)}, then run with --fresh.`,
    )
  }
}

/** All in `text` that could name an object of a store. */
export function objectIdsIn(text: string): string[] {
  return text.match(/(?<![\da-f])[\da-f]{40}(?![\da-f])/g) ?? []
}
