// Which loop a command is about. Nothing here executes a config or loads the engine, so `loop status` starts fast.

import { existsSync, readdirSync, statSync } from "node:fs"
import { basename, dirname, join, relative, resolve } from "node:path"
import { LoopError } from "../errors.js"
import { CONFIG_FILES, isConfigFile, isLoopFile, loopNameOf } from "../plan/file-names.js"
import { closest } from "../plan/suggest.js"
import { shellQuote } from "../process/run.js"
import { isCheckRecord } from "../run/check/name.js"
import { listFolder, readJson } from "../state/files.js"
import type { Identity } from "../state/identity.js"
import { FILES, loopDir, loopId, loopsDir, realFolder } from "../state/paths.js"
import { readSummary, tryReadSummary } from "../state/status.js"
import { ancestors } from "../workspace/project.js"

export interface Located {
  /** The project folder's real path. */
  root: string
  name: string
  /** Its state folder, which exists only once it has run. */
  dir: string
  /** Absolute. A `--goal` loop has none. */
  file?: string
  /** What picks it in a command typed here: a file, `--loop NAME`, or nothing. Already quoted. */
  target: string
}

export { isCheckRecord }

type StoredIdentity = Identity & { id: string }

const START_ONE = 'Write one with `loop init`, or run `loop run --goal "…" --check "…"`.'

export function locate(file?: string, { loop }: { loop?: string } = {}): Located {
  if (file !== undefined && loop !== undefined)
    throw new LoopError("bad-flag", `Both ${file} and --loop ${loop} pick a loop.`, "Give only one of them.")
  if (loop !== undefined) return byName(loop)
  if (file === undefined) return inFolder(".", "")
  const stats = existsSync(file) ? statSync(file) : undefined
  if (stats) return stats.isDirectory() ? inFolder(file, shellQuote(file)) : ofFile(file, shellQuote(file))
  const named = knownLoops().some(({ name, id }) => name === file || id === file)
  const meant = closest(basename(file), existsSync(dirname(file)) ? loopFilesIn(dirname(file)) : [])
  const slip = existsSync(`${file}.loop`) ? `${file}.loop` : meant && join(dirname(file), meant)
  const guess = slip ?? (named ? `--loop ${shellQuote(file)}` : undefined)
  const isSentence = /\s/.test(file) && !/\.\w+$/.test(file)
  const otherwise = isSentence ? `If that is a goal, type \`loop run --goal ${shellQuote(file)}\`.` : START_ONE
  throw new LoopError("missing-file", `There is no file ${file}.`, guess ? `Did you mean ${guess}?` : otherwise)
}

/** As `locate`, but if none is named, the loop that ran here last. A night's `--tasks` is often not the folder's own loop. */
export function locateLatest(file?: string, { loop }: { loop?: string } = {}): Located {
  const [latest] = file === undefined && loop === undefined ? latestFirst(loopsIn(realFolder("."))) : []
  if (!latest || isCheckRecord(latest.name)) return locate(file, { loop })
  const files = loopFilesIn(".")
  const own = files.find((name) => loopNameOf(name) === latest.name)
  if (own) return ofFile(own, files.length === 1 ? "" : shellQuote(own))
  return ofKnown(latest, locateFileless(latest.root, latest.name).target)
}

/** Relative where that is shorter, since mistakes are reported under the path given. */
export function shownPath(file: string): string {
  const near = relative(process.cwd(), file)
  return near.length < file.length ? near : file
}

/** A loop that has no file, such as one that `--goal` is about to start. */
export function locateFileless(root: string, name: string): Located {
  const alone =
    loopFilesIn(root).length === 0 && loopsIn(root).every((other) => other.name === name || isCheckRecord(other.name))
  return { root, name, dir: loopDir(root, name, process.env), target: alone ? "" : `--loop ${shellQuote(name)}` }
}

/** The loop whose state is in the folder `id`, if there is one. An id is never a path. */
export function locateById(id: string, env: NodeJS.ProcessEnv): Located | undefined {
  const dir = join(loopsDir(env), id)
  if (!isLoopId(id) || ![FILES.identity, FILES.journal].some((file) => existsSync(join(dir, file)))) return undefined
  const { root = "", name = "" } = readJson<Identity>(join(dir, FILES.identity)) ?? {}
  return { root, name, dir, target: `--loop ${id}` }
}

/** The loops that have run in this folder. */
export function locateAllHere(): Located[] {
  return loopsIn(realFolder(".")).map((known) => ofKnown(known, `--loop ${known.id}`))
}

/** The loop of this name in this project, which may not have run yet. */
export function locateByName(root: string, name: string, env: NodeJS.ProcessEnv): Located {
  return { root: realFolder(root), name, dir: loopDir(root, name, env), target: `--loop ${loopId(root, name)}` }
}

/** False for what else may lie among the loops' folders, such as a file that a file manager left. */
export function isLoopId(name: string): boolean {
  return /^[\w-]+$/.test(name)
}

/** The loop files in `folder`, in the order in which one is picked: configs first. */
export function loopFilesIn(folder: string): string[] {
  const names = readdirSync(folder).sort()
  return [...CONFIG_FILES.filter((name) => names.includes(name)), ...names.filter(isLoopFile)].filter(
    (name) => !name.startsWith(".") && statSync(join(folder, name), { throwIfNoEntry: false })?.isFile(),
  )
}

function ofFile(path: string, target: string): Located {
  const [root, name] = [realFolder(dirname(resolve(path))), loopNameOf(path)]
  return { root, name, dir: loopDir(root, name, process.env), file: join(root, basename(path)), target }
}

function inFolder(folder: string, target: string): Located {
  const files = loopFilesIn(folder)
  const [first] = files
  if (first && (isConfigFile(first) || files.length === 1)) return ofFile(join(folder, first), target)
  const where = folder === "." ? "This folder" : folder
  if (first) {
    const example = shellQuote(join(folder, first))
    throw new LoopError(
      "which-loop",
      `${where} has several loops: ${files.join(", ")}.`,
      `Name one, such as ${example}.`,
    )
  }
  const known = loopsIn(realFolder(folder))
  if (known.length > 1) throw several(`${where} has several loops`, known)
  if (known[0]) return ofKnown(known[0], target)
  const above = loopAbove(realFolder(folder))
  const next = above
    ? `A folder above it has one: \`cd ${shellQuote(relative(".", above) || ".")}\`. Or write one here with \`loop init\`.`
    : START_ONE
  throw new LoopError("no-loop", `${where} has no loop.config.ts or .loop file, and no loop has run in it.`, next)
}

/** Only for a hint: a loop is never picked from another folder, where it would spend money on other files. */
function loopAbove(folder: string): string | undefined {
  const roots = new Set(knownLoops().map(({ root }) => root))
  const hasLoop = (above: string): boolean => {
    try {
      return roots.has(above) || loopFilesIn(above).length > 0
    } catch {
      return false
    }
  }
  return ancestors(folder).slice(1).find(hasLoop)
}

/** An id wins; then a name in this folder; then a name that only one loop on this machine has. */
function byName(wanted: string): Located {
  const target = `--loop ${shellQuote(wanted)}`
  const here = realFolder(".")
  // Brings along the loops of a folder that was renamed.
  loopDir(here, wanted, process.env)
  const known = knownLoops()
  const exact =
    known.find(({ id }) => id === wanted) ?? known.find(({ root, name }) => root === here && name === wanted)
  if (exact) return ofKnown(exact, target)
  const file = loopFilesIn(here).find((name) => loopNameOf(name) === wanted)
  if (file) return ofFile(file, target)
  const named = known.filter(({ name }) => name === wanted)
  if (named.length > 1) throw several(`Several loops are called "${wanted}"`, named)
  if (named[0]) return ofKnown(named[0], target)
  const meant = closest(wanted, [...known.map(({ name }) => name), ...loopFilesIn(here).map(loopNameOf)])
  const next = meant ? `Did you mean "${meant}"?` : "`loop ls` lists them all."
  throw new LoopError("no-loop", `No loop has the name or id "${wanted}".`, next)
}

function ofKnown({ root, name, id, parent }: StoredIdentity, target: string): Located {
  const dir = join(loopsDir(process.env), id)
  if (parent) return { root, name, dir, target }
  const file =
    (existsSync(root) && loopFilesIn(root).find((file) => loopNameOf(file) === name)) || readSummary(dir).file
  return { root, name, dir, file: file && resolve(root, file), target }
}

/** Leaves out the records of `loop check` if there is a real loop, or one check would make the folder ambiguous. */
function loopsIn(folder: string): StoredIdentity[] {
  // Brings along the loops of a folder that was renamed.
  loopDir(folder, "", process.env)
  const all = knownLoops().filter(({ root, parent }) => root === folder && !parent)
  const worked = all.filter(({ name }) => !isCheckRecord(name))
  return worked.length > 0 ? worked : all
}

/** Loops in a newer format are listed too, so that the command that picks one can say so. */
function knownLoops(): StoredIdentity[] {
  const home = loopsDir(process.env)
  return listFolder(home).flatMap((id) => {
    const identity = readJson<Identity>(join(home, id, FILES.identity))
    return typeof identity?.root === "string" && typeof identity.name === "string" ? [{ ...identity, id }] : []
  })
}

function latestFirst(loops: StoredIdentity[]): StoredIdentity[] {
  return loops
    .map((loop) => {
      const summary = tryReadSummary(join(loopsDir(process.env), loop.id))
      return { ...loop, updatedAt: summary && "used" in summary ? summary.updatedAt : 0 }
    })
    .sort((a, b) => b.updatedAt - a.updatedAt)
}

/** The latest comes first, since it is the one most likely meant. */
function several(problem: string, loops: StoredIdentity[]): LoopError {
  const sorted = latestFirst(loops)
  const list = sorted.map(({ id, name, root }) => `\n  ${id}  ${name}  ${root}`).join("")
  return new LoopError("which-loop", `${problem}:${list}`, `Pick one. The latest is --loop ${sorted[0]?.id}.`)
}
