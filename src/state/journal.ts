import { createHash } from "node:crypto"
import {
  closeSync,
  copyFileSync,
  existsSync,
  fdatasyncSync,
  fstatSync,
  openSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs"
import { join } from "node:path"
import { crc32 } from "node:zlib"
import { LoopError } from "../errors.js"
import { VERSION } from "../version.js"
import { parseObject, readJson, readRange, scanLines, syncFolder, writeWhole, writing } from "./files.js"
import { FORMAT, refuseNewer } from "./identity.js"
import { FILES } from "./paths.js"

/** How a journal's events add up to a state, which must be plain JSON. */
export interface Fold<S, E extends { type: string }> {
  initial(): S
  apply(state: S, event: E): S
  /** Events that are flushed to the disk before anybody hears of them. The rest survive all but a power cut. */
  durable: E["type"][]
}

/** An event as it is stored. `time` is in epoch milliseconds, and `crc` is of the bytes before it in its line. */
export type JournalEntry<E> = E & { v: number; time: number; crc: number }

export interface Folded<S> {
  state: S
  /** Bytes of the journal that `state` covers. */
  end: number
  /** When the last event was written; 0 for none. */
  time: number
}

export interface Journal<S, E> {
  readonly state: S
  record(event: E): void
  close(): void
}

interface Checkpoint {
  sum: string
  folded: string
}

/** The most that a reader has to fold on top of the checkpoint, unless the checkpoint itself is larger. */
const CHECKPOINT_BYTES = 64 * 1024
const CRC_KEY = ',"crc":'

/** Reads a journal that may be being written. The checkpoint is only a short cut, and is passed over unless it fits. */
export function readJournal<S, E extends { type: string }>(dir: string, fold: Fold<S, E>): Folded<S> {
  return replay(dir, fold, readCheckpoint(dir, fold.initial()))
}

/** Folds the whole journal, showing `visit` each entry with the states on both sides of it. */
export function replay<S, E extends { type: string }>(
  dir: string,
  fold: Fold<S, E>,
  from: Folded<S> = { state: fold.initial(), end: 0, time: 0 },
  visit?: (entry: JournalEntry<E>, before: S, after: S) => void,
): Folded<S> {
  const path = join(dir, FILES.journal)
  let folded = from
  let damaged = false
  scanLines(path, from.end, (line, end) => {
    // Only the last line can have been torn by a crash.
    if (damaged) throw damage(path, folded.end)
    const entry = entryIn<E>(line, path)
    damaged = !entry
    if (!entry) return
    try {
      const { v: _v, crc: _crc, time, ...event } = entry
      const state = fold.apply(folded.state, event as unknown as E)
      visit?.(entry, folded.state, state)
      folded = { state, end, time }
    } catch {
      throw damage(path, folded.end)
    }
  })
  return folded
}

/** Opens a journal for writing, cutting off a torn last line. Hold the loop's lock. */
export function openJournal<S, E extends { type: string }>(dir: string, fold: Fold<S, E>): Journal<S, E> {
  const path = join(dir, FILES.journal)
  let folded = readJournal(dir, fold)
  let [saved, savedBytes] = [folded.end, 0]
  const fd = writing(path, () => {
    if (existsSync(path)) truncateSync(path, folded.end)
    const opened = openSync(path, "a")
    if (folded.end === 0) syncFolder(dir)
    return opened
  })
  return {
    get state() {
      return folded.state
    },
    record(event) {
      const time = Date.now()
      const line = lineOf(event, time)
      writing(path, () => cutForeign(fd, path, folded.end))
      writing(path, () => append(path, fd, line, folded.end, fold.durable.includes(event.type)))
      // Only now, since `apply` may change the state in place, and the write may have failed.
      folded = { state: fold.apply(folded.state, event), time, end: folded.end + line.length }
      if (folded.end - saved < Math.max(CHECKPOINT_BYTES, savedBytes)) return
      savedBytes = writeCheckpoint(dir, fold.initial(), folded)
      saved = folded.end
    },
    close() {
      closeSync(fd)
      writeCheckpoint(dir, fold.initial(), folded)
    },
  }
}

/** Whether the journal in `dir` has an entry of this type, which is told without parsing any. */
export function hasEntry(dir: string, type: string): boolean {
  const start = Buffer.from(`{"type":"${type}"`)
  let found = false
  scanLines(join(dir, FILES.journal), 0, (line) => {
    found ||= line.length >= start.length && start.compare(line, 0, start.length) === 0
  })
  return found
}

/** Undefined for a damaged line of the journal at `path`. */
export function entryIn<E>(line: Buffer, path: string): JournalEntry<E> | undefined {
  const entry = parseObject<JournalEntry<E>>(line.toString())
  refuseNewer(entry?.v, path)
  return entry?.crc === crc32(line.subarray(0, line.lastIndexOf(CRC_KEY))) ? entry : undefined
}

/** The type comes first, so that readers can pick lines out without parsing them. */
function lineOf(event: { type: string }, time: number): Buffer {
  const open = JSON.stringify(Object.assign({ type: event.type, v: FORMAT, time }, event)).slice(0, -1)
  return Buffer.from(`${open}${CRC_KEY}${crc32(open)}}\n`)
}

/** With no sandbox a worker can reach the journal. What it adds must not be read as ours by the next run. */
function cutForeign(fd: number, path: string, end: number): void {
  const [ours, named] = [fstatSync(fd), statSync(path, { throwIfNoEntry: false })]
  if (named?.ino === ours.ino && ours.size === end) return
  if (named) copyFileSync(path, `${path}.foreign`)
  if (named?.ino === ours.ino && ours.size > end) {
    // By name, since Windows will not shorten a file through a descriptor that appends.
    truncateSync(path, end)
    return
  }
  // The true history is gone, and the next run is better off with none than with somebody else's.
  rmSync(path, { force: true })
  throw new LoopError(
    "journal-replaced",
    `${path} was replaced or deleted during the run, so its history is not trusted.`,
    "Run again to start a new history. The work tree is as it was left.",
  )
}

function append(path: string, fd: number, line: Buffer, end: number, durable: boolean): void {
  try {
    writeFileSync(fd, line)
    if (durable) fdatasyncSync(fd)
  } catch (error) {
    // A full disk may have taken part of the line, and the next one must not be glued to it.
    // By name, since Windows will not shorten a file through a descriptor that appends.
    truncateSync(path, end)
    throw error
  }
}

function damage(path: string, offset: number): LoopError {
  return new LoopError(
    "journal-damaged",
    `${path} is damaged in the line that starts at byte ${offset}.`,
    "Restore the file or delete that line, or run with --fresh, which archives this history and starts another.",
  )
}

function readCheckpoint<S>(dir: string, initial: S): Folded<S> | undefined {
  const checkpoint = readJson<Checkpoint>(join(dir, FILES.checkpoint))
  const folded = typeof checkpoint?.folded === "string" ? parseObject<Folded<S>>(checkpoint.folded) : undefined
  if (!checkpoint || !folded || !Number.isSafeInteger(folded.end) || folded.end < 0) return undefined
  const sum = sumOf(dir, initial, checkpoint.folded, folded.end)
  return sum !== undefined && checkpoint.sum === sum ? folded : undefined
}

/** Returns its size. */
function writeCheckpoint<S>(dir: string, initial: S, state: Folded<S>): number {
  const folded = JSON.stringify(state)
  try {
    const sum = sumOf(dir, initial, folded, state.end)
    if (sum !== undefined) writeWhole(join(dir, FILES.checkpoint), JSON.stringify({ sum, folded }))
  } catch {
    // Without it the journal is only slower to read.
  }
  return folded.length
}

/**
 * Ties a checkpoint to its own text, to the release and the shape of state that folded it, and
 * to the journal's bytes where it ends. Undefined if the journal has been deleted, and no checkpoint may then
 * stand in for it.
 */
function sumOf(dir: string, initial: unknown, folded: string, end: number): string | undefined {
  const path = join(dir, FILES.journal)
  if (!existsSync(path)) return undefined
  const length = Math.min(end, 1024)
  const tail = readRange(path, end - length, length)
  return createHash("sha1")
    .update(JSON.stringify([VERSION, initial]))
    .update(folded)
    .update(tail)
    .digest("hex")
}
