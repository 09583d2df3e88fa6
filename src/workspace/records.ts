import { closeSync, fdatasyncSync, openSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { LoopError, messageOf } from "../errors.js"
import { writeWhole } from "../state/files.js"
import { shortageOf } from "../state/shortage.js"

const MAX_LOG_BYTES = 64 << 10

/** Reads a JSON file of the state folder; undefined if there is none. */
export function readRecord<T>(path: string): T | undefined {
  return read(path, JSON.parse)
}

export function writeRecord(path: string, value: unknown): void {
  writeWhole(path, JSON.stringify(value), { flush: true })
}

/** For a record that changes several times a round: adding a line costs far less than replacing a file. */
export function appendRecord(path: string, value: unknown, { fsync }: { fsync: boolean }): void {
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0
  if (size === 0 || size > MAX_LOG_BYTES) {
    writeRecord(path, value)
    return
  }
  const file = openSync(path, "a")
  try {
    // The line end comes first, so that a torn line stays one of its own.
    writeFileSync(file, `\n${JSON.stringify(value)}`)
    if (fsync) fdatasyncSync(file)
  } finally {
    closeSync(file)
  }
}

/** The latest value that `appendRecord` wrote whole. */
export function lastRecord<T>(path: string): T | undefined {
  return read(path, (text) => {
    const [first = "", ...later] = text.split("\n")
    for (const line of later.reverse()) {
      try {
        return JSON.parse(line)
      } catch {
        // Torn by a crash.
      }
    }
    return JSON.parse(first)
  })
}

function read<T>(path: string, parse: (text: string) => T): T | undefined {
  try {
    // Most records are absent most of the time, and an error takes far longer to make than this answer.
    return statSync(path, { throwIfNoEntry: false }) && parse(readFileSync(path, "utf8"))
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined
    throw (
      shortageOf(error) ??
      new LoopError(
        "state-unreadable",
        `${path} cannot be read: ${messageOf(error)}.`,
        "Look over the changes in the work tree, then delete that file to go on from the tree as it is.",
      )
    )
  }
}
