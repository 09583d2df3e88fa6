// Telling the user what the machine has run out of, and where.
import { statfsSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, sep } from "node:path"
import { LoopError, messageOf } from "../errors.js"

/** A disk with less room than this is taken for the one that was full. */
const FULL_BYTES = 1 << 20

/**
 * The error to show if `error` is a full disk or a lack of file descriptors. A failed write names no file, so
 * `places` are the paths that it may have been to.
 */
export function shortageOf(error: unknown, ...places: string[]): LoopError | undefined {
  if (error instanceof LoopError) return undefined
  const message = messageOf(error)
  if (/\b(EMFILE|ENFILE)\b|Too many open files/.test(message)) {
    return new LoopError(
      "too-many-open-files",
      `No file descriptors are left: ${message}.`,
      "Raise the limit with `ulimit -n`, or end programs that hold many files open, then run again. Nothing recorded is lost.",
    )
  }
  if (!/\b(ENOSPC|EDQUOT)\b|No space left|Disk quota exceeded/.test(message)) return undefined
  const { dest, path } = error as { dest?: string; path?: string }
  const place = dest ?? path ?? (places.length === 1 ? places[0] : places.find(isFull))
  const isTemporary = place === tmpdir() || place?.includes(`${sep}untilmet-views-`)
  const disk = isTemporary
    ? `the temporary folder ${tmpdir()}`
    : (place ?? "the work tree, the state folder or the temporary folder")
  return new LoopError(
    "disk-full",
    `The disk that holds ${disk} is full: ${message}.`,
    `Free some space there${isTemporary ? ", or set TMPDIR to a folder with more room" : ""}, then run again. Nothing recorded is lost.`,
  )
}

function isFull(path: string): boolean {
  try {
    const { bavail, bsize, files, ffree } = statfsSync(path)
    return bavail * bsize < FULL_BYTES || (files > 0 && ffree === 0)
  } catch {
    return path !== dirname(path) && isFull(dirname(path))
  }
}
