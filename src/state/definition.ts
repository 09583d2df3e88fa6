// The files that said what a loop is, as its latest run found them. An agent may start it only while they are the same.
import { join, relative, resolve } from "node:path"
import { readJson, writeWhole } from "./files.js"
import { digestOf } from "./subject.js"

export const DEFINITION_FILE = "definition.json"

/** By absolute path. */
export type FileDigests = Record<string, string>

interface DefinedLoop {
  dir: string
  root: string
}

export function digestsOf(paths: string[]): FileDigests {
  return Object.fromEntries(paths.map((path) => [path, digestOf(path)]))
}

/** Hold the loop's lock. Paths are stored from the project folder, which may be moved. */
export function keepDefinition({ dir, root }: DefinedLoop, digests: FileDigests): void {
  const files = Object.entries(digests).map(([path, digest]) => [relative(root, path), digest])
  writeWhole(join(dir, DEFINITION_FILE), JSON.stringify({ files }))
}

export function readDefinition({ dir, root }: DefinedLoop): FileDigests | undefined {
  const { files } = readJson<{ files: [string, string][] }>(join(dir, DEFINITION_FILE)) ?? {}
  return files && Object.fromEntries(files.map(([path, digest]) => [resolve(root, path), digest]))
}
