import { lstatSync, readFileSync, type Stats } from "node:fs"
import { join } from "node:path"
import { type KnownFile, LookAhead } from "./look-ahead.js"
import { writeRecord } from "./records.js"
import type { Entry, Store } from "./store.js"

/** Enough of a file's metadata to tell that it has not been written to. No program can set `ctimeMs` back. */
export type Stamp = Pick<Stats, "ctimeMs" | "mtimeMs" | "size" | "ino">

export interface Hashed extends Entry, KnownFile {}

type Row = [path: string, mode: string, id: string, ctimeMs: number, mtimeMs: number, size: number, ino: number]

/** Reading this many bytes again costs about as much as saving the cache. Opening a file counts as 16 kB. */
const WORTH_SAVING = 4 << 20

/** Stores files, and remembers their metadata so that each version is read once. Its file is only a cache. */
export class Hashes {
  private readonly file: string
  private readonly known = new Map<string, Hashed>()
  private unsavedBytes = 0

  constructor(private readonly store: Store) {
    this.file = join(store.dir, "hashes.json")
    try {
      for (const [path, mode, id, ctimeMs, mtimeMs, size, ino] of JSON.parse(
        readFileSync(this.file, "utf8"),
      ) as Row[]) {
        this.known.set(path, { mode, id, ctimeMs, mtimeMs, size, ino, place: -1 })
      }
    } catch {
      this.known.clear()
    }
  }

  /** The version that was last read. The file may have changed since. */
  last(key: string): Hashed | undefined {
    return this.known.get(key)
  }

  /** Starts finding out which of the files are still as they were, if there are many. Their keys are paths under `top`. */
  lookAhead(top: string): LookAhead | undefined {
    return LookAhead.start(top, this.known)
  }

  /** Undefined for a file that has just vanished or may not be read. */
  async read(key: string, path: string | Buffer, stats: Stats): Promise<Hashed | undefined> {
    const stamp = stampOf(stats)
    try {
      const hashed = { ...(await this.store.putFile(path, stats)), ...stamp, place: -1 }
      this.known.set(key, hashed)
      this.unsavedBytes += stats.size + (16 << 10)
      return hashed
    } catch (error) {
      if (isOutOfReach(error) && (error as NodeJS.ErrnoException).path === String(path)) return undefined
      throw error
    }
  }

  save(): void {
    if (this.unsavedBytes < WORTH_SAVING) return
    this.unsavedBytes = 0
    const rows = Array.from(this.known, ([path, h]): Row => [path, h.mode, h.id, h.ctimeMs, h.mtimeMs, h.size, h.ino])
    writeRecord(this.file, rows)
  }
}

/**
 * To be taken before the file is read. A file written within the current tick of the file system's clock could be
 * written again with no sign, so its stamp matches nothing.
 */
export function stampOf({ ctimeMs, mtimeMs, size, ino }: Stats): Stamp {
  const tickMs = ctimeMs % 1000 === 0 ? 2000 : 50
  return { ctimeMs: Date.now() - ctimeMs > tickMs ? ctimeMs : -1, mtimeMs, size, ino }
}

export function sameStamp(a: Stamp, b: Stamp): boolean {
  return a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.ino === b.ino
}

const QUIET = { throwIfNoEntry: false }

export function statsOf(path: string | Buffer): Stats | undefined {
  try {
    return lstatSync(path, QUIET)
  } catch (error) {
    if (isOutOfReach(error)) return undefined
    throw error
  }
}

export function isOutOfReach(error: unknown): boolean {
  const { code = "" } = error as NodeJS.ErrnoException
  return ["ENOENT", "ENOTDIR", "EISDIR", "EACCES", "EPERM", "ELOOP", "ENAMETOOLONG"].includes(code)
}
