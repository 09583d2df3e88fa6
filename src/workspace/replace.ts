// Changes many files as one. All that is new is first written beside the files that it replaces; what follows is
// renames alone, which need no room, can be reversed, and can be finished after a crash.
import { randomUUID } from "node:crypto"
import { chmodSync, linkSync, mkdirSync, renameSync, rmdirSync, rmSync, type Stats } from "node:fs"
import { join } from "node:path"
import { LoopError, messageOf } from "../errors.js"
import { listFolder } from "../state/files.js"
import { tryLock } from "../state/lock.js"
import { bytesOf, childOf, isWithin, isWithinAny, parentOf } from "./names.js"
import { readRecord, writeRecord } from "./records.js"
import { statsOf } from "./stamps.js"

/** Paths are absolute, with forward slashes. */
export interface Replacement {
  /** Files, or folders with all that they hold. */
  remove: string[]
  /** Each function creates the file at the path that it is given. */
  write: Map<string, (to: string | Buffer) => Promise<void>>
  /** Folders that must be there afterwards, with the mode that a missing one gets. */
  folders?: Map<string, number>
  /** Runs before anything is written. It must see to it that what is displaced is safe. */
  secure(): Promise<void>
  /** What `loop restore` takes to bring back what is displaced. */
  wayBack: string
}

export interface ReplaceContext {
  top: string
  treeDir: string
  /** Stays, even when it is left empty. */
  workspace: string
  /** The way back stays on record until `takeWaysBack`, in case this process dies before it has shown it. */
  remind?: boolean
}

interface Swap {
  path: string
  /** Where the new file or folder waits. Absent for a removal. */
  staged?: string
  /** Where the old one goes until all is done. */
  aside: string
  /** Of the old one, if there is one. */
  mark?: string
}

interface Intent extends Pick<ReplaceContext, "top" | "workspace"> {
  wayBack: string
  stages: string[]
  /** Absent until everything is staged. */
  moves?: Swap[]
}

/** Throws with nothing changed, or returns the paths that it left alone because somebody wrote them meanwhile. */
export async function replaceFiles(ctx: ReplaceContext, replacement: Replacement): Promise<string[]> {
  const id = randomUUID()
  const { moves, stages, placeOf } = arrange(ctx.top, replacement, id)
  if (moves.length === 0) return []
  await replacement.secure()
  const file = join(intentsDir(ctx.treeDir), `${id}.json`)
  const intent: Intent = { top: ctx.top, workspace: ctx.workspace, wayBack: replacement.wayBack, stages }
  const lock = tryLock(`${file}.lock`)
  try {
    try {
      writeRecord(file, intent)
      await stage(replacement, stages, placeOf)
      writeRecord(file, { ...intent, moves })
    } catch (error) {
      clear(file, intent)
      throw error
    }
    const { skipped, failure } = commit({ ...intent, moves })
    clear(file, intent, ctx.remind && !failure ? `${file}.finished` : undefined)
    if (failure) throw failure
    return skipped
  } finally {
    lock?.release()
    rmSync(`${file}.lock`, { force: true })
  }
}

/** Finishes each replacement whose process died, or clears it away if it had changed nothing yet. */
export function finishInterrupted(treeDir: string): void {
  for (const name of listFolder(intentsDir(treeDir)).filter((name) => /\.(json|spent)$/.test(name))) {
    const found = join(intentsDir(treeDir), name)
    const file = found.replace(/\.spent$/, ".json")
    const lock = tryLock(`${file}.lock`)
    if (!lock) continue
    try {
      const intent = readRecord<Intent>(found)
      if (!intent) continue
      const { moves } = intent
      const finished = moves && (found !== file || !commit({ ...intent, moves }).failure)
      clear(file, intent, finished ? `${file}.finished` : undefined)
    } finally {
      lock.release()
      rmSync(`${file}.lock`, { force: true })
    }
  }
}

/** What to tell the user, once, of replacements whose own process did not. `shown` needs no telling. */
export function takeWaysBack(treeDir: string, shown?: string): string[] {
  const names = listFolder(intentsDir(treeDir)).filter((name) => name.endsWith(".finished"))
  return names.flatMap((name) => {
    const file = join(intentsDir(treeDir), name)
    const wayBack = readRecord<Intent>(file)?.wayBack
    rmSync(file, { force: true })
    if (!wayBack || wayBack === shown) return []
    return `A restore or rollback was cut short, and has now been finished. What it displaced is kept: \`loop restore ${wayBack.slice(0, 12)}\` brings it back.`
  })
}

/** What the file system takes for an absolute path whose name need not be UTF-8. */
export function raw(path: string): string | Buffer {
  return /[\udc80-\udcff]/u.test(path) ? bytesOf(path) : path
}

function intentsDir(treeDir: string): string {
  return join(treeDir, "restoring")
}

/** Decides the renames. A missing folder is staged with all that goes in it, so it comes back in one step. */
function arrange(
  top: string,
  { remove, write, folders }: Replacement,
  id: string,
): { moves: Swap[]; stages: string[]; placeOf: Map<string, string> } {
  const removed = new Set(remove)
  const stageByDevice = new Map<string, string>()
  const moves: Swap[] = []
  const move = (path: string, stats: Stats | undefined, isNew: boolean): Swap => {
    // A rename cannot leave its file system.
    const device = statsOf(raw(parentOf(path)))?.dev
    const inside = isWithin(top, parentOf(path))
    const home = inside && statsOf(top)?.dev === device ? top : parentOf(path)
    const key = `${inside} ${device}`
    if (!stageByDevice.has(key)) stageByDevice.set(key, childOf(home, `.untilmet-${id}`))
    // Neither git nor a snapshot looks into a folder called .git, so a staged secret gets into no commit or diff.
    const slot = `${stageByDevice.get(key)}/.git/${moves.length}`
    const made = { path, aside: `${slot}.old`, staged: isNew ? `${slot}.new` : undefined, mark: markOf(stats) }
    moves.push(made)
    return made
  }
  for (const path of removed) if (!isWithinAny(removed, parentOf(path))) move(path, statsOf(raw(path)), false)

  const placeOf = new Map<string, string>()
  const present = new Set([""])
  const place = (path: string, folder: boolean): void => {
    if (placeOf.has(path) || present.has(path)) return
    const stats = isWithinAny(removed, path) ? undefined : statsOf(raw(path))
    if (folder && stats) return void present.add(path)
    place(parentOf(path), true)
    const above = placeOf.get(parentOf(path))
    placeOf.set(path, above ? above + path.slice(parentOf(path).length) : (move(path, stats, true).staged as string))
  }
  for (const path of folders?.keys() ?? []) place(path, true)
  for (const path of write.keys()) place(path, false)
  return { moves, stages: [...stageByDevice.values()], placeOf }
}

async function stage({ write, folders }: Replacement, stages: string[], placeOf: Map<string, string>): Promise<void> {
  let path = ""
  try {
    for (const folder of stages) {
      path = parentOf(folder)
      mkdirSync(raw(`${folder}/.git`), { recursive: true, mode: 0o700 })
    }
    for (const [target, staged] of placeOf) {
      path = target
      await (write.get(target) ?? mkdirSync)(raw(staged))
      const mode = folders?.get(target)
      if (mode !== undefined && !write.has(target)) chmodSync(raw(staged), mode | 0o700)
    }
  } catch (error) {
    throw refusal(path, error)
  }
}

/** Safe to repeat from any point. After a failure, all is as it was before the first move. */
function commit({ moves, top, workspace }: Required<Intent>): { skipped: string[]; failure?: LoopError } {
  const skipped: string[] = []
  for (const move of moves) {
    try {
      if (!perform(move)) skipped.push(move.path)
    } catch (error) {
      for (const done of moves.toReversed()) reverse(done)
      return { skipped: [], failure: refusal(move.path, error) }
    }
  }
  for (const { path, staged } of moves) {
    let folder = parentOf(path)
    while (!staged && folder !== top && folder !== workspace && isWithin(top, folder) && removeIfEmpty(folder))
      folder = parentOf(folder)
  }
  return { skipped }
}

/** False if the file is no longer the one that was saved. */
function perform({ path, staged, aside, mark }: Swap): boolean {
  if (staged ? !statsOf(raw(staged)) : statsOf(raw(aside))) return true
  const present = markOf(statsOf(raw(path)))
  if (present && present !== mark) return false
  if (present && !statsOf(raw(aside)) && !(staged && linked(path, aside))) renameSync(raw(path), raw(aside))
  if (staged) renameSync(raw(staged), raw(path))
  return true
}

/** With a second name for the old file, the new one can take its place with no moment at which neither is there. */
function linked(path: string, aside: string): boolean {
  try {
    if (!statsOf(raw(path))?.isFile()) return false
    linkSync(raw(path), raw(aside))
    return true
  } catch {
    return false
  }
}

function reverse({ path, staged, aside }: Swap): void {
  if (!statsOf(raw(parentOf(aside)))) return
  if (staged && !statsOf(raw(staged)) && statsOf(raw(path))) renameSync(raw(path), raw(staged))
  if (statsOf(raw(aside)) && !statsOf(raw(path))) renameSync(raw(aside), raw(path))
}

/** The change time is left out, since a link or a rename sets it. */
function markOf(stats: Stats | undefined): string | undefined {
  return stats && `${stats.ino} ${stats.size} ${stats.mtimeMs}`
}

/** The record is renamed first: once stages begin to go, they no longer tell which moves were made. */
function clear(file: string, { stages }: Intent, keepAs?: string): void {
  const spent = file.replace(/\.json$/, ".spent")
  if (statsOf(file)) renameSync(file, spent)
  for (const folder of stages) rmSync(raw(folder), { recursive: true, force: true })
  if (keepAs) renameSync(spent, keepAs)
  else rmSync(spent, { force: true })
}

function removeIfEmpty(folder: string): boolean {
  try {
    rmdirSync(raw(folder))
    return true
  } catch {
    return false
  }
}

function refusal(path: string, error: unknown): LoopError {
  if (error instanceof LoopError && /-damaged$/.test(error.code))
    return new LoopError(error.code, `${path} cannot be restored, so nothing was changed. ${error.problem}`, error.next)
  return new LoopError(
    "restore-failed",
    `${path} cannot be restored, so nothing was changed: ${(error instanceof LoopError ? error.problem : messageOf(error)).replace(/\.$/, "")}.`,
    "Free some space on that disk, or mend its permissions, and try again.",
  )
}
