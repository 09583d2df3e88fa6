// What a scan learned of each file, kept so that the next process need not read the files again. It is only a cache.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { type FileTable, LookAhead, STAMP_FIELDS } from "./look-ahead.js"
import { writeRecord } from "./records.js"
import type { Stamp } from "./stamps.js"
import { type Entry, FILE, FOLDER, type Folder, LINK, PROGRAM, type Store } from "./store.js"

/** A file as it was when last read. */
export interface KnownFile extends Stamp {
  entry: Entry
  /** Its row in the cache's table, if it has one. */
  row: number
}

export interface KnownFolder {
  id: string
  entries: Folder
  files: ReadonlyMap<string, KnownFile | undefined>
  /** Its own, if `entries` are all that it held. */
  stamp?: Stamp
}

/** A row for each entry of each folder. Columns are read far quicker than as many small values. */
interface Table extends FileTable {
  /** For each folder. */
  folderIds: string[]
  /** For each folder. */
  folderStamps: (Stamp | null)[]
  /** For each folder, how many rows it has. */
  counts: number[]
  /** For each row, its place in `MODES` as a digit. */
  modes: string
  /** For each row, 40 characters. */
  ids: string
}

type StoredTable = Omit<Table, "stamps"> & { stamps: string }

const MODES = [FILE, PROGRAM, LINK, FOLDER]
const ID_CHARS = 40
const NO_STAMP: Stamp = { ctimeMs: -1, mtimeMs: 0, size: 0, ino: 0 }
/** Reading this many bytes again costs about as much as saving the cache. */
const WORTH_SAVING = 4 << 20
const BYTES_FOR_OPENING = 16 << 10

export class ScanCache {
  private readonly file: string
  private table?: Table
  /** For each folder, its place in the table and its first row. */
  private readonly places = new Map<string, { place: number; first: number }>()
  /** The files that were handed out, by row. One from an earlier table must not be taken for them. */
  private files: (KnownFile | undefined)[] = []
  private ahead?: LookAhead
  private unsavedBytes = 0

  constructor(store: Store) {
    this.file = join(store.dir, "hashes.json")
    try {
      const stored: StoredTable = JSON.parse(readFileSync(this.file, "utf8"))
      this.use({ ...stored, stamps: new Float64Array(new Uint8Array(Buffer.from(stored.stamps, "base64")).buffer) })
    } catch {
      // The files are read again.
    }
  }

  /** The folder as it was when the cache was saved. Anything in it may have changed since. */
  folder(path: string): KnownFolder | undefined {
    const [table, found] = [this.table, this.places.get(path)]
    if (!table || !found) return undefined
    const { modes, ids, stamps } = table
    const [entries, files] = [new Map<string, Entry>(), new Map<string, KnownFile>()]
    let row = found.first
    for (const name of (table.names[found.place] as string).split("/")) {
      const entry = { mode: MODES[Number(modes[row])] as string, id: ids.slice(row * ID_CHARS, (row + 1) * ID_CHARS) }
      const at = row * STAMP_FIELDS
      const file = {
        entry,
        row,
        ctimeMs: stamps[at] ?? -1,
        mtimeMs: stamps[at + 1] ?? 0,
        size: stamps[at + 2] ?? 0,
        ino: stamps[at + 3] ?? 0,
      }
      entries.set(name, entry)
      files.set(name, file)
      this.files[row++] = file
    }
    return {
      id: table.folderIds[found.place] as string,
      entries,
      files,
      stamp: table.folderStamps[found.place] ?? undefined,
    }
  }

  /** Runs a scan of the files under `top`. During it, `isUnchanged` may know of some. */
  async during<T>(top: string, scan: () => Promise<T>): Promise<T> {
    this.ahead = this.table && LookAhead.start(top, this.table)
    try {
      return await scan()
    } finally {
      this.ahead?.stop()
      this.ahead = undefined
    }
  }

  /** False says nothing, and leaves the caller to look. */
  isUnchanged(file: KnownFile): boolean {
    return this.files[file.row] === file && this.ahead?.isUnchanged(file.row) === true
  }

  /** To be told of each file that had to be read. */
  noteRead(bytes: number): void {
    this.unsavedBytes += bytes + BYTES_FOR_OPENING
  }

  /** `folders` is gone through only if saving pays. */
  save(folders: Iterable<[path: string, KnownFolder]>): void {
    if (this.unsavedBytes < WORTH_SAVING) return
    this.unsavedBytes = 0
    const table: Omit<Table, "stamps"> = {
      folders: [],
      folderIds: [],
      folderStamps: [],
      counts: [],
      names: [],
      modes: "",
      ids: "",
    }
    const [stamps, files] = [[] as number[], [] as ScanCache["files"]]
    for (const [path, folder] of folders) {
      table.folders.push(path)
      table.folderIds.push(folder.id)
      table.folderStamps.push(folder.stamp ?? null)
      table.counts.push(folder.entries.size)
      table.names.push([...folder.entries.keys()].join("/"))
      for (const [name, { mode, id }] of folder.entries) {
        const file = folder.files.get(name)
        const { ctimeMs, mtimeMs, size, ino } = file ?? NO_STAMP
        if (file) file.row = files.length
        files.push(file)
        stamps.push(ctimeMs, mtimeMs, size, ino)
        table.modes += MODES.indexOf(mode)
        table.ids += id
      }
    }
    const packed = Float64Array.from(stamps)
    this.use({ ...table, stamps: packed })
    this.files = files
    const stored: StoredTable = { ...table, stamps: Buffer.from(packed.buffer).toString("base64") }
    writeRecord(this.file, stored)
  }

  private use(table: Table): void {
    this.places.clear()
    let first = 0
    for (const [place, path] of table.folders.entries()) {
      this.places.set(path, { place, first })
      first += table.counts[place] as number
    }
    this.files = new Array(first).fill(undefined)
    this.table = table
  }
}
