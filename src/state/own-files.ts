// Where untilmet is installed in the project, or in npx's cache, the worker can write its files. All of our own code is
// read before any turn. The few files that are read later must have the hash that they were built with.
import { createHash } from "node:crypto"
import { readFileSync } from "node:fs"
import { createRequire } from "node:module"
import { fileURLToPath } from "node:url"
import { compileFunction } from "node:vm"
import { LoopError } from "../errors.js"
import { shortageOf } from "./shortage.js"

/** The SHA-256 of each file, filled in by the build. */
declare const UNTILMET_FILES: Record<string, string>

const packages = new Map<string, unknown>()
/** The files that were asked for, and could not be had. */
const failed = new Set<string>()

/** `path` is relative to dist/. */
export function readOwnFile(path: string): string {
  const file = placeOf(path)
  failed.add(path)
  let content: Buffer
  try {
    content = readFileSync(file)
  } catch (error) {
    throw shortageOf(error) ?? notAsInstalled(`${file} cannot be read (${(error as NodeJS.ErrnoException).code})`)
  }
  if (createHash("sha256").update(content).digest("hex") !== UNTILMET_FILES[path])
    throw notAsInstalled(`${file} has been changed`)
  failed.delete(path)
  return content.toString()
}

/**
 * Throws again what `readOwnFile` threw, unless the file has been mended. A check or a turn takes any error for a failure
 * of its own, and the run would go on paying for rounds.
 */
export function requireOwnFiles(): void {
  for (const path of [...failed]) readOwnFile(path)
}

/**
 * What a CommonJS file of dist/ exports. The build sends the imports of large packages here.
 * @public
 */
export function loadPackage(path: string): unknown {
  if (!packages.has(path)) {
    const [filename, module] = [placeOf(path), { exports: {} }]
    compileFunction(readOwnFile(path), ["module", "require"], { filename })(module, createRequire(filename))
    packages.set(path, module.exports)
  }
  return packages.get(path)
}

function placeOf(path: string): string {
  return fileURLToPath(new URL(path, import.meta.url))
}

function notAsInstalled(what: string): LoopError {
  return new LoopError(
    "install-changed",
    `A file of untilmet itself is not as it was installed: ${what}.`,
    "Install untilmet again, unless you have just upgraded it, then run again. Nothing recorded is lost.",
  )
}
