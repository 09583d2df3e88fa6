import { createHash } from "node:crypto"
import { closeSync, openSync, readdirSync, readSync, statSync } from "node:fs"
import { join } from "node:path"
import type { Subject } from "../core/events.js"
import { hashOf } from "../plan/hash.js"

export function subjectOf(workspace: string, excluded: string[], sealed: string[]): Subject {
  return { workspace, excluded, files: [...new Set(sealed)].map((path) => [path, digestOf(path)]) }
}

/** The bar's files that are no longer as they were. */
export function changedFiles({ files }: Pick<Subject, "files">): string[] {
  return files.flatMap(([path, digest]) => (digestOf(path) === digest ? [] : [path]))
}

/** Empty for a path with nothing at it. */
export function digestOf(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false })
  if (stats?.isFile()) return digestOfFile(path)
  if (!stats?.isDirectory()) return ""
  const entries = readdirSync(path, { withFileTypes: true }).filter(
    (entry) => !entry.isSymbolicLink() && !["node_modules", ".git", "__pycache__"].includes(entry.name),
  )
  return hashOf(entries.map(({ name }) => [name, digestOf(join(path, name))]).sort())
}

/** In chunks, since a file of knowledge may be of any size. */
function digestOfFile(path: string): string {
  const [hash, chunk, fd] = [createHash("sha256"), Buffer.allocUnsafe(64 << 10), openSync(path, "r")]
  try {
    for (let read = readSync(fd, chunk); read > 0; read = readSync(fd, chunk)) hash.update(chunk.subarray(0, read))
  } finally {
    closeSync(fd)
  }
  return hash.digest("hex")
}
