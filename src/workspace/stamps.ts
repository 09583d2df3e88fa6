import { lstatSync, type Stats } from "node:fs"

/** Enough of a file's metadata to tell that it has not been written to. No program can set `ctimeMs` back. */
export type Stamp = Pick<Stats, "ctimeMs" | "mtimeMs" | "size" | "ino">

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
