// Which installed packages a tree's manifests and lock files ask for.
import { existsSync } from "node:fs"
import { dirname, join } from "node:path"
import { parseObject, tryReadText } from "../../state/files.js"
import { parentOf } from "../../workspace/names.js"
import { realPath } from "../../workspace/repository.js"
import type { TreeFiles } from "../ecosystem.js"
import { memoized } from "../paths.js"

export interface Manifest {
  name?: string
  version?: string
  bin?: string | Record<string, string>
  scripts?: Record<string, string>
  dependencies?: Record<string, string>
  devDependencies?: Record<string, string>
  optionalDependencies?: Record<string, string>
  peerDependencies?: Record<string, string>
}

interface LockEntry {
  version?: string
  resolved?: string
  integrity?: string
}

export function textAt(file: string): string {
  return tryReadText(file) ?? ""
}

export function manifestAt(folder: string): Manifest | undefined {
  return parseObject<Manifest>(textAt(join(folder, "package.json")))
}

/** Gives the entry for a package's folder in npm's lock file. `names` are those that the file may have. */
export function lockReader(files: Pick<TreeFiles, "text">, names: string[]): (path: string) => LockEntry | undefined {
  const entriesIn = memoized((folder) =>
    names
      .map((name) => parseObject<{ packages?: Record<string, LockEntry> }>(files.text(folder + name) ?? "")?.packages)
      .find(Boolean),
  )
  return (path) => {
    const starts = [0, ...Array.from(path.matchAll(/\//g), ({ index }) => index + 1)]
    const outside = starts.filter((start) => !path.slice(0, start).includes("node_modules/"))
    return outside.map((start) => entriesIn(path.slice(0, start))?.[path.slice(start)]).findLast(Boolean)
  }
}

/** The installed packages that the manifests lead to, as Node finds them, each with the versions asked of it. */
export function wantedPackages(top: string, files: TreeFiles): Map<string, string[]> {
  const wanted = new Map<string, string[]>()
  const homes = new Map<string, Manifest | undefined>(
    files
      .named("package.json")
      .map((path) => [join(top, parentOf(path)), parseObject<Manifest>(files.text(path) ?? "")]),
  )
  for (const [home, manifest] of homes) {
    const { dependencies, devDependencies, optionalDependencies, peerDependencies } = manifest ?? {}
    const asked = { ...peerDependencies, ...devDependencies, ...optionalDependencies, ...dependencies }
    for (const [name, range] of Object.entries(asked)) {
      const found = installedAs(home, name)
      if (!found) continue
      const real = realPath(found)
      for (const path of new Set([found, real])) wanted.set(path, [...(wanted.get(path) ?? []), String(range)])
      if (!homes.has(real)) homes.set(real, { ...manifestAt(real), devDependencies: {} })
    }
  }
  return wanted
}

/** The folder that `name` means to a file in `folder`. */
export function installedAs(folder: string, name: string): string | undefined {
  const path = join(folder, "node_modules", name)
  if (existsSync(join(path, "package.json"))) return path
  return dirname(folder) === folder ? undefined : installedAs(dirname(folder), name)
}

/** Only a plain range can rule a version out: one exact version, or one that keeps to a major. */
export function mayFit(version: string, range: string): boolean {
  if (/^\d+\.\d+\.\d+$/.test(range)) return version === range
  const major = /^[~^]?(\d+)(\.[\dx]+)*$/.exec(range)?.[1]
  return major === undefined || version.startsWith(`${major}.`)
}
