import { randomInt } from "node:crypto"
import {
  closeSync,
  existsSync,
  fstatSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs"
import { dirname } from "node:path"
import { LoopError, messageOf } from "../errors.js"
import { stillBusy } from "../process/steps.js"
import { shortageOf } from "./shortage.js"

const CHUNK = 1 << 18
const NEWLINE = 10

/** Calls `visit` with each complete line from byte `from` on, and the offset just past it. A missing file has none. */
export function scanLines(path: string, from: number, visit: (line: Buffer, end: number) => void): void {
  if (!existsSync(path)) return
  const fd = openSync(path, "r")
  try {
    const { size } = fstatSync(fd)
    let pieces: Buffer[] = []
    for (let offset = from; offset < size; ) {
      stillBusy()
      const buffer = Buffer.allocUnsafe(Math.min(CHUNK, size - offset))
      const chunk = buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, offset))
      if (chunk.length === 0) return
      let start = 0
      for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
        const piece = chunk.subarray(start, end)
        visit(pieces.length > 0 ? Buffer.concat([...pieces, piece]) : piece, offset + end + 1)
        pieces = []
        start = end + 1
      }
      if (start < chunk.length) pieces.push(chunk.subarray(start))
      offset += chunk.length
    }
  } finally {
    closeSync(fd)
  }
}

/** Up to `length` bytes from byte `from` on: fewer where the file ends before. */
export function readRange(path: string | Buffer, from: number, length: number): Buffer {
  const bytes = Buffer.alloc(length)
  const fd = openSync(path, "r")
  try {
    return bytes.subarray(0, readSync(fd, bytes, 0, length, from))
  } finally {
    closeSync(fd)
  }
}

/** Undefined for text that is no JSON object. */
export function parseObject<T>(text: string): T | undefined {
  try {
    const value = JSON.parse(text)
    return typeof value === "object" && value !== null ? value : undefined
  } catch {
    return undefined
  }
}

/** Undefined for a file that is missing or holds no JSON object. */
export function readJson<T>(path: string): T | undefined {
  // An error takes far longer to make than this answer.
  if (!existsSync(path)) return undefined
  try {
    return parseObject<T>(readFileSync(path, "utf8"))
  } catch (error) {
    // Or a lack of descriptors would pass for a file that is not there.
    const shortage = shortageOf(error)
    if (shortage) throw shortage
    return undefined
  }
}

export function listFolder(dir: string): string[] {
  return existsSync(dir) ? readdirSync(dir) : []
}

/**
 * Readers see the old file or the new one, never a part. With `flush` that holds after a power cut too, and with
 * `fsync` it is then the new one. The write-file-atomic package will not do: it takes a short write on a full disk for
 * a whole one.
 */
export function writeWhole(path: string, content: string, { fsync = false, flush = false } = {}): void {
  const draft = `${path}.${randomInt(2 ** 32)}`
  writing(path, () => {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
    try {
      writeFileSync(draft, content, { flush: flush || fsync })
      pastReaders(() => renameSync(draft, path))
    } catch (error) {
      rmSync(draft, { force: true })
      throw error
    }
    if (fsync) syncFolder(dirname(path))
  })
}

/** Windows refuses a rename while a reader, such as `status` or a virus scanner, has the file open. */
export function pastReaders(rename: () => void): void {
  for (let left = process.platform === "win32" ? 40 : 0; ; left--) {
    try {
      rename()
      return
    } catch (error) {
      if (left === 0 || !/^E(?:PERM|BUSY|ACCES)$/.test((error as NodeJS.ErrnoException).code ?? "")) throw error
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 25)
    }
  }
}

export function syncFolder(dir: string): void {
  // Windows cannot open a folder as a file.
  if (process.platform === "win32") return
  const fd = openSync(dir, "r")
  try {
    fsyncSync(fd)
  } finally {
    closeSync(fd)
  }
}

/** Runs `write`, and turns its failure into an error that names the file. */
export function writing<T>(path: string, write: () => T): T {
  try {
    return write()
  } catch (error) {
    throw error instanceof LoopError ? error : unwritable(path, error)
  }
}

function unwritable(path: string, error: unknown): LoopError {
  const shortage = shortageOf(error, path)
  if (shortage?.code === "too-many-open-files") return shortage
  if ((error as NodeJS.ErrnoException).code === "ENOENT") {
    return new LoopError(
      "state-unwritable",
      `Cannot write ${path}: its folder was deleted while it was in use.`,
      "Run again. The work tree is as it was left.",
    )
  }
  return new LoopError(
    "state-unwritable",
    `Cannot write ${path}: ${messageOf(error)}.`,
    "Free some disk space, or set UNTILMET_HOME to a folder that can be written, and run again. Nothing recorded is lost.",
  )
}

/** Undefined for a file that cannot be read, for whatever reason. */
export function tryReadText(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8")
  } catch {
    return undefined
  }
}

/** It follows a link. */
export function isFolder(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false
}
