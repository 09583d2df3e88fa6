// Brings the work tree's ignored files into a view or a worktree. They are copied while that is cheap, and linked after that.
import * as fs from "node:fs"
import { dirname, isAbsolute, join, resolve } from "node:path"
import { setImmediate as breathe } from "node:timers/promises"
import { generatedKind } from "./kinds.js"
import { baseName, childOf, inTree, isWithinAny, onDisk, parentOf } from "./names.js"
import { linkOrigin, originLink } from "./origin.js"
import { entriesOf, type Outsider } from "./scan.js"
import { isOutOfReach, statsOf } from "./stamps.js"

export interface Mirror {
  from: string
  to: string
  /** Paths to leave alone, relative to both. */
  omit: string[]
  /** Where programs will find the copy, if not at `to`. */
  seenAt?: string
  /** Packages are copied too, so that nothing can be written through a link to one. */
  whole?: boolean
}

interface Allowance {
  files: number
  bytes: number
}

interface Job extends Pick<Mirror, "from" | "to"> {
  seenAt: string
  /** Inside one of CMake's build folders, nearly every file of which holds the tree's path. */
  inCMakeBuild?: boolean
  omitted: ReadonlySet<string>
  /** The folders above omitted paths. A link to one would bring the path back. */
  opened: ReadonlySet<string>
}

/** Folders that hold packages, rather than being one. They are always real, so that tools can write beside them. */
const CONTAINER =
  /(^|\/)(node_modules(\/(@[^/]+|\.bin))?|[^/]*env[^/]*(\/(bin|Scripts|[lL]ib(64)?(\/(python|pypy)[^/]*)?))?|site-packages)$/i
const TOOL_CACHE = /(^|\/)(__pycache__|node_modules\/\.(cache|vite|vite-temp|vitest|tmp))$/
/** Files in which installers write the tree's absolute path: launchers and editable installs. */
const LOCATOR = /\/(bin|\.bin|Scripts)\/[^/]+$|\/site-packages\/([^/]+\.(pth|egg-link)|_[^/]*editable[^/]*\.py)$/

export async function mirrorIgnored(request: Mirror, ignored: Outsider[]): Promise<void> {
  const { from, to, omit, seenAt = to, whole } = request
  linkOrigin(from, to)
  const opened = new Set<string>()
  for (const path of omit) for (let dir = parentOf(path); dir; dir = parentOf(dir)) opened.add(dir)
  const job = { from, to, seenAt, omitted: new Set(omit), opened }
  // Checks rebuild what they built, so a link to it would be written through. Packages are only read.
  const built = whole ? { files: Infinity, bytes: 2e9 } : { files: 10_000, bytes: 500 << 20 }
  const installed = whole ? { files: Infinity, bytes: Infinity } : { files: 500, bytes: 8 << 20 }
  for (const { path, folder } of ignored.toSorted((a, b) => Number(a.folder) - Number(b.folder))) {
    const kind = folder ? generatedKind(from, path) : undefined
    if (kind === "cache" || isWithinAny(job.omitted, path) || !makeParent(to, path)) continue
    await mirror(job, path, kind ? installed : built)
  }
}

/** The tools' caches that a mirror goes without. Unless `deep`, ignored folders are not searched. */
export function cachesAmong(top: string, ignored: Outsider[], deep: boolean): string[] {
  const within = (path: string): string[] => {
    if (TOOL_CACHE.test(path)) return [path]
    // Tools keep their caches beside a project's packages, and not inside one.
    if (!deep || baseName(parentOf(path)) === "node_modules") return []
    return entriesOf(onDisk(top, path)).flatMap(([name, entry]) =>
      entry.isDirectory() ? within(childOf(path, name)) : [],
    )
  }
  return ignored.flatMap(({ path, folder }) =>
    !folder ? [] : generatedKind(top, path) === "cache" ? [path] : within(path),
  )
}

async function mirror(job: Job, path: string, allowance: Allowance): Promise<void> {
  if (job.omitted.has(path) || TOOL_CACHE.test(path) || baseName(path) === ".git") return
  const [source, target] = [onDisk(job.from, path), onDisk(job.to, path)]
  const stats = statsOf(source)
  const present = statsOf(target)
  if (!stats || (present && !(present.isDirectory() && stats.isDirectory()))) return
  try {
    if (stats.isSymbolicLink()) fs.symlinkSync(linkTarget(job, path), target, linkType(source))
    else if (stats.isFile()) mirrorFile(job, path, stats, allowance)
    else if (stats.isDirectory()) await mirrorFolder(job, path, allowance, present !== undefined)
  } catch (error) {
    if (!isOutOfReach(error)) throw error
  }
}

async function mirrorFolder(job: Job, path: string, allowance: Allowance, present: boolean): Promise<void> {
  const isContainer = CONTAINER.test(path)
  const isPackage = !isContainer && /(node_modules|site-packages)(\/@[^/]+)?$/.test(parentOf(path))
  const mustOpen = present || isContainer || job.opened.has(path)
  // A package is copied whole or not at all: half linked, its modules would load twice.
  const whole = isPackage && (mustOpen || allowance.bytes === Infinity || fits(job.from, path, allowance))
  if (!mustOpen && (isPackage ? !whole : allowance.files <= 0)) {
    return fs.symlinkSync(onDisk(originLink(job.to), path), onDisk(job.to, path), "junction")
  }
  fs.mkdirSync(onDisk(job.to, path), { recursive: true })
  const inner = whole ? { files: Number.POSITIVE_INFINITY, bytes: Number.POSITIVE_INFINITY } : allowance
  const names = entriesOf(onDisk(job.from, path)).map(([name]) => name)
  const below = names.includes("CMakeCache.txt") ? { ...job, inCMakeBuild: true } : job
  for (const name of names) await mirror(below, childOf(path, name), inner)
  await breathe()
}

/** Spends the allowance on a folder, and says whether it was enough. */
function fits(top: string, path: string, allowance: Allowance): boolean {
  if (allowance.files <= 0 || allowance.bytes <= 0) return false
  return entriesOf(onDisk(top, path)).every(([name, entry]) => {
    if (entry.isDirectory()) return fits(top, childOf(path, name), allowance)
    allowance.bytes -= statsOf(onDisk(top, childOf(path, name)))?.size ?? 0
    return --allowance.files >= 0 && allowance.bytes >= 0
  })
}

function mirrorFile(
  { from, to, seenAt, inCMakeBuild }: Job,
  path: string,
  stats: fs.Stats,
  allowance: Allowance,
): void {
  const [source, target] = [onDisk(from, path), onDisk(to, path)]
  const small = stats.size < 256 << 10
  const mayHoldPath = inCMakeBuild ? stats.size < 32 << 20 : small && LOCATOR.test(path)
  const text = seenAt !== from && mayHoldPath ? fs.readFileSync(source) : undefined
  if (text && !text.includes(0)) {
    fs.writeFileSync(target, relocated(text, from, seenAt), { mode: stats.mode })
  } else if (small || stats.size <= allowance.bytes || process.platform === "win32") {
    fs.copyFileSync(source, target, fs.constants.COPYFILE_FICLONE)
    allowance.files -= 1
    allowance.bytes -= stats.size
  } else fs.symlinkSync(onDisk(originLink(to), path), target)
  // Build tools must find it older than the sources that have changed.
  fs.lutimesSync(target, stats.atimeMs / 1000, stats.mtimeMs / 1000)
}

/** For a file that was written into the copy apart from the mirror: in CMake's build folder it gets the copy's path. */
export function relocateInBuild({ from, to }: Pick<Mirror, "from" | "to">, path: string): void {
  const isBuild = (dir: string): boolean =>
    dir !== "" && (statsOf(onDisk(from, `${dir}/CMakeCache.txt`)) !== undefined || isBuild(parentOf(dir)))
  const [file, stats] = [onDisk(to, path), statsOf(onDisk(to, path))]
  const text = stats?.isFile() && isBuild(parentOf(path)) ? fs.readFileSync(file) : undefined
  if (!stats || !text || text.includes(0)) return
  fs.writeFileSync(file, relocated(text, from, to))
  fs.utimesSync(file, stats.atimeMs / 1000, stats.mtimeMs / 1000)
}

/** Windows lets any user make a junction, but not a link. */
function linkType(link: string | Buffer): "junction" | undefined {
  return process.platform === "win32" && fs.statSync(link).isDirectory() ? "junction" : undefined
}

/** Byte for byte, since the file need not be UTF-8. */
function relocated(text: Buffer, from: string, to: string): Buffer {
  const [old = "", now = ""] = [from, to].map((path) => Buffer.from(path).toString("latin1"))
  const [first = "", ...rest] = text.toString("latin1").split(old)
  return Buffer.from(first + rest.map((after) => (/^[\w.-]/.test(after) ? old : now) + after).join(""), "latin1")
}

/** A link into the tree, such as a workspace package's, leads to the view's own copy. */
function linkTarget({ from, seenAt }: Job, path: string): string {
  const written = fs.readlinkSync(onDisk(from, path))
  const absolute = resolve(dirname(join(from, path)), written)
  const inside = inTree(from, absolute)
  if (inside === undefined) return absolute
  return isAbsolute(written) ? join(seenAt, inside) : written
}

/** False where the copy at `top` has a file or a link in the way, through which nothing may be written. */
export function makeParent(top: string, path: string): boolean {
  for (let dir = parentOf(path); dir; dir = parentOf(dir)) {
    if (statsOf(onDisk(top, dir))?.isDirectory() === false) return false
  }
  fs.mkdirSync(onDisk(top, parentOf(path)), { recursive: true })
  return true
}
