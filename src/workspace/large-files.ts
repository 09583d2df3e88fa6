// A large file is stored as a list of pieces, which its versions share, so that a small change to it costs one piece.
// Pieces end where the content says, not at fixed offsets: otherwise an insertion would change every later piece.

import { createHash } from "node:crypto"
import { closeSync, openSync, readFileSync, readSync, rmSync, statSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import { deflateSync, inflateSync } from "node:zlib"
import { during } from "../process/steps.js"
import { listFolder, readJson } from "../state/files.js"
import { type Lock, tryLock } from "../state/lock.js"
import { writeViaDraft } from "./drafts.js"

interface ChunkList {
  size: number
  pieces: string[]
}

const MIN_PIECE = 512 << 10
const MAX_PIECE = 2 << 20
/** A piece ends where these bits of the rolling hash are zero: once in 256 kB. */
const END_MASK = 0xffffc000 | 0
const SAMPLE_BYTES = 16 << 10
let byteValues: Int32Array | undefined

export class LargeFiles {
  /** Both folders lie among the objects, which a parallel part's store shares through a link. */
  constructor(private readonly objects: string) {}

  /** Stores the first `size` bytes of a file, and returns the id that git would give them. */
  async put(path: string | Buffer, size: number, pause: () => Promise<void>): Promise<string> {
    const lock = await this.lock({ shared: true })
    let fd: number | undefined
    try {
      fd = openSync(path, "r")
      const whole = createHash("sha1").update(`blob ${size}\0`)
      const buffer = Buffer.allocUnsafe(MAX_PIECE)
      const pieces: string[] = []
      for (let at = 0; at < size; await pause()) {
        const read = readSync(fd, buffer, 0, Math.min(MAX_PIECE, size - at), at)
        // The file has shrunk, and its size is part of its id.
        if (read === 0) return await this.put(path, at, pause)
        const piece = buffer.subarray(0, pieceLength(buffer, read))
        whole.update(piece)
        pieces.push(this.putPiece(piece))
        at += piece.length
      }
      const id = whole.digest("hex")
      // Written even if it is there: its time tells a prune that this version is in use again.
      writeViaDraft(this.objects, this.listPath(id), JSON.stringify({ size, pieces }))
      return id
    } finally {
      if (fd !== undefined) closeSync(fd)
      lock.release()
    }
  }

  ids(): string[] {
    return listFolder(`${this.objects}/large`).filter((id) => /^[\da-f]{40}$/.test(id))
  }

  listing(id: string): ChunkList | undefined {
    return readJson<ChunkList>(this.listPath(id))
  }

  /** Throws for a piece that is missing or damaged. */
  piece(name: string): Buffer {
    return inflateSync(readFileSync(this.piecePath(name)), { chunkSize: MAX_PIECE >> 2 })
  }

  /** Removes a damaged version, so that the next `put` writes what is missing of it. */
  discard(id: string): void {
    for (const name of this.listing(id)?.pieces ?? []) {
      if (!this.isSound(name)) rmSync(this.piecePath(name), { force: true })
    }
    rmSync(this.listPath(id), { force: true })
  }

  /** The files of the pieces that only these versions use, or that none does, as after a kill. Hold the whole lock. */
  piecesFreedBy(dropped: ReadonlySet<string>): string[] {
    const kept = this.ids().filter((id) => !dropped.has(id))
    const used = new Set(kept.flatMap((id) => this.listing(id)?.pieces ?? []))
    return listFolder(`${this.objects}/pieces`).flatMap((name) => (used.has(name) ? [] : this.piecePath(name)))
  }

  /** Writers share it. Whoever deletes pieces holds it alone, or a writer could count on a piece that is about to go. */
  lock(options: { shared: boolean }): Promise<Lock> {
    return during("waiting for the lock on the store of large files", async () => {
      for (; ; await sleep(20)) {
        const lock = tryLock(`${this.objects}/large/lock`, options)
        if (lock) return lock
      }
    })
  }

  listPath(id: string): string {
    return `${this.objects}/large/${id}`
  }

  /** An empty file there tells a version that was pruned from one that was lost. */
  prunedPath(id: string): string {
    return `${this.listPath(id)}.pruned`
  }

  private piecePath(name: string): string {
    return `${this.objects}/pieces/${name}`
  }

  private putPiece(piece: Buffer): string {
    const name = nameOfPiece(piece)
    if (statSync(this.piecePath(name), { throwIfNoEntry: false })?.size) return name
    // Deflate is slowest on what it cannot shrink, such as an archive or a video.
    const sample = piece.subarray(piece.length >> 1).subarray(0, SAMPLE_BYTES)
    const level = deflateSync(sample, { level: 1 }).length < 0.9 * sample.length ? 1 : 0
    writeViaDraft(this.objects, this.piecePath(name), deflateSync(piece, { level, chunkSize: MAX_PIECE >> 2 }))
    return name
  }

  private isSound(name: string): boolean {
    try {
      return nameOfPiece(this.piece(name)) === name
    } catch {
      return false
    }
  }
}

function nameOfPiece(piece: Buffer): string {
  return createHash("sha1").update(piece).digest("hex")
}

/** Each shift pushes an old byte out of the hash, so it depends on the last 32 bytes alone. */
function pieceLength(bytes: Buffer, length: number): number {
  byteValues ??= Int32Array.from({ length: 256 }, (_, n) => createHash("sha1").update(`${n}`).digest().readInt32BE())
  const values = byteValues
  let hash = 0
  for (let at = MIN_PIECE - 32; at < length; at++) {
    hash = ((hash << 1) + (values[bytes[at] as number] as number)) | 0
    if ((hash & END_MASK) === 0 && at >= MIN_PIECE) return at + 1
  }
  return length
}
