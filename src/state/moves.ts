// State is filed under a hash of its folder's path. Were it left behind when the folder is renamed, a worker's changes
// that nobody has ruled on would pass for the user's own, and the loop's spend would start again from nothing.
import { existsSync, readFileSync, renameSync, statSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { listFolder, readJson, writeWhole, writing } from "./files.js"
import { FILES, loopId, treeId } from "./names.js"
import { ownerOf } from "./owner.js"

/** The folder that some state is about. A loop's identity is one. */
interface StateOrigin {
  root: string
  marks?: string[]
  name?: string
  parent?: string
}

interface StateLeftBehind extends StateOrigin {
  dir: string
}

const TREE_ORIGIN = "folder.json"
const MOVES = "moves.json"
/** A file that keeps a new project at a moved one's old path out of the worktree that went with it. */
export const MOVED_AWAY = "moved-away"

/**
 * What a folder is known by after a move, and no other folder has: its inode and time of birth, and, for a move to
 * another disk, the time at which its repository was made.
 */
export function marksOf(folder: string): string[] {
  const [own, made] = [folder, join(folder, ".git", "description")].map((path) =>
    existsSync(path) ? statSync(path, { bigint: true }) : undefined,
  )
  // Some copies and images keep only whole seconds, or one fixed time, which many repositories would share.
  const isExact = made !== undefined && made.mtimeNs % 1_000_000_000n !== 0n
  return [...(own?.birthtimeNs ? [`${own.ino}@${own.birthtimeNs}`] : []), ...(isExact ? [`git@${made.mtimeNs}`] : [])]
}

/** Records which folder the state in `dir` is about. Hold the work tree's lock. */
export function noteTree(dir: string, top: string): void {
  const [path, origin] = [join(dir, TREE_ORIGIN), JSON.stringify({ root: top, marks: marksOf(top) })]
  if (JSON.stringify(readJson(path)) !== origin) writeWhole(path, origin)
}

/** Returns the state folder, under `trees`, of the work tree `top`. */
export function followTree(trees: string, top: string): string {
  const dir = join(trees, treeId(top))
  const [found] = leftBehind(dir, TREE_ORIGIN, top)
  if (!found) return dir
  // Its owner goes on writing under the old name.
  if (ownerOf(found.dir)) return found.dir
  if (move(found, dir, TREE_ORIGIN, top)) noteTree(dir, top)
  return dir
}

/** Returns the state folder, under `loops`, of the loop `name` in the project `root`. */
export function followLoops(loops: string, root: string, name: string): string {
  const dirOf = (loop = ""): string => join(loops, loopId(root, loop))
  const found = leftBehind(dirOf(name), FILES.identity, root)
  if (found.some(({ dir }) => ownerOf(dir))) return found.find((loop) => loop.name === name)?.dir ?? dirOf(name)
  // Parts first: the whole's own record is what brings us here again after a crash.
  for (const loop of found.toSorted((a, b) => Number(!a.parent) - Number(!b.parent))) {
    const dir = dirOf(loop.name)
    const worktrees = join(dirname(loops), "worktrees", basename(loop.dir))
    if (existsSync(worktrees)) writeWhole(join(worktrees, MOVED_AWAY), "")
    if (!move(loop, dir, FILES.identity, root)) continue
    const whole = found.find((other) => basename(other.dir) === loop.parent)
    const parent = whole ? loopId(root, whole.name ?? "") : loop.parent
    const path = join(dir, FILES.identity)
    writeWhole(path, JSON.stringify({ ...readJson(path), root, parent, marks: marksOf(root) }), { fsync: true })
  }
  return dirOf(name)
}

/** `value`, which the journal in `dir` recorded at `time`, with its paths as they are now. A journal is never rewritten. */
export function relocated<T>(dir: string, value: T, time: number): T {
  const later = movesIn(dir).filter(({ at }) => at >= time)
  return JSON.parse(later.reduce((json, { from, to }) => withPathsMoved(json, from, to), JSON.stringify(value)))
}

/** The state beside `expected` that is about `folder` under an earlier path. None if `expected` is about it already. */
function leftBehind(expected: string, record: string, folder: string): StateLeftBehind[] {
  const marks = marksOf(folder)
  const own = readJson<StateOrigin>(join(expected, record))
  if (marks.length === 0 || (own?.root === folder && shares(own, marks))) return []
  return listFolder(dirname(expected)).flatMap((id) => {
    const dir = join(dirname(expected), id)
    const origin = readJson<StateOrigin>(join(dir, record))
    if (typeof origin?.root !== "string" || origin.root === folder || !shares(origin, marks)) return []
    // A copy leaves the original where it was, and the original keeps its state.
    return shares(origin, marksOf(origin.root)) ? [] : [{ ...origin, dir }]
  })
}

function shares({ marks: known }: StateOrigin, marks: string[]): boolean {
  return Array.isArray(known) && known.some((mark) => marks.includes(mark))
}

/** False if `folder` has state of its own at `to`. It is safe to repeat, until the caller rewrites `record`. */
function move({ dir, root }: StateLeftBehind, to: string, record: string, folder: string): boolean {
  return writing(to, () => {
    if (dir !== to) {
      const present = readJson<StateOrigin>(join(to, record))
      if (!existsSync(dir) || ownerOf(to) || (present && shares(present, marksOf(folder)))) return false
      // That of a folder which had this path before, and may yet turn up under another.
      if (existsSync(to)) renameSync(to, `${to}-${Date.now()}`)
      renameSync(dir, to)
    }
    // Records name sealed files by absolute paths, and would have them put back in the old place.
    const inner = (name: string): string[] =>
      statSync(join(to, name)).isDirectory() ? listFolder(join(to, name)).map((file) => join(name, file)) : [name]
    for (const name of listFolder(to).flatMap(inner)) {
      if (!/\.jsonl?$/.test(name) || [record, MOVES, FILES.journal, FILES.checkpoint].includes(basename(name))) continue
      const text = readFileSync(join(to, name), "utf8")
      const moved = withPathsMoved(text, root, folder)
      if (moved !== text) writeWhole(join(to, name), moved, { fsync: true })
    }
    writeWhole(join(to, MOVES), JSON.stringify([...movesIn(to), { from: root, to: folder, at: Date.now() }]))
    return true
  })
}

function movesIn(dir: string): { from: string; to: string; at: number }[] {
  return readJson(join(dir, MOVES)) ?? []
}

function withPathsMoved(json: string, from: string, to: string): string {
  const [was = "", now = ""] = [from, to].map((path) => JSON.stringify(path).slice(0, -1))
  const [first = "", ...rest] = json.split(was)
  return first + rest.map((after) => (/^["/\\]/.test(after) ? now : was) + after).join("")
}
