// A change that is too long for one patch, file by file: first the list with its counts, then the lines of any file.
import { hashOf } from "../plan/hash.js"
import { fitsGit } from "./diff.js"
import { diffLargeFiles } from "./large-diff.js"
import { runGit } from "./run-git.js"
import type { Entry, Store } from "./store.js"
import { type Difference, edited } from "./trees.js"

export interface ListedFile {
  /** Asks for its lines. It stays the same while other files join or leave the change. */
  key: string
  path: string
  status: "added" | "changed" | "deleted"
  renamedFrom?: string
  newMode?: string
  binary?: boolean
  /** Absent for a binary file, and for one that is too large to compare or no longer stored. */
  added?: number
  removed?: number
}

type LineCounts = Pick<ListedFile, "added" | "removed" | "binary">

/** Git needs over 100 bytes of memory for each line that it compares. */
const MAX_GIT_LINES = 500_000
const LARGE_FILE_CHARS = 10_000_000
const NEWLINE = 10

export async function listFiles(store: Store, files: Difference[]): Promise<ListedFile[]> {
  const [small, large] = await bySize(store, files)
  const listed: ListedFile[] = []
  const numstat = await compareNumbered(store, small, ["--numstat", "-M"])
  for (const [, added, removed, from, to] of numstat.matchAll(/^(\d+|-)\t(\d+|-)\t(?:(\d+) => )?(\d+)$/gm)) {
    const counts = added === "-" ? { binary: true } : { added: Number(added), removed: Number(removed) }
    listed.push({ ...entryOf(small[Number(to)] as Difference, from ? small[Number(from)] : undefined), ...counts })
  }
  for (const file of large) listed.push({ ...entryOf(file), ...(await countLarge(store, file)) })
  return listed.sort((a, b) => (a.path < b.path ? -1 : 1))
}

/** By key: each file's hunks, or a note between brackets where it has none to show. Unknown keys are left out. */
export async function hunksOf(store: Store, files: Difference[], keys: string[]): Promise<Map<string, string>> {
  const byKey = new Map(files.map((file) => [keyOf(file), file]))
  // Each goes by its key from here on, and a renamed file is one that changed.
  const asked = keys.flatMap((key): Difference[] => {
    const [to, from = to] = key.split("-").map((part) => byKey.get(part))
    return to && from ? [{ path: key, before: from.before, after: to.after }] : []
  })
  const [small, large] = await bySize(store, asked)
  const hunks = new Map(asked.map(({ path }) => [path, ""]))
  for (const patch of (await compareNumbered(store, small, ["-p", "--no-renames"])).split(/^(?=diff --git )/m)) {
    const key = small[Number(/^diff --git a\/(\d+)/.exec(patch)?.[1])]?.path
    // A file that became a link has two patches.
    if (key) hunks.set(key, hunks.get(key) + withoutHeader(patch))
  }
  for (const file of large) hunks.set(file.path, await largeHunks(store, file))
  return hunks
}

/** Git compares two trees that hold only these files, each named by its number, so that no name needs unquoting. */
export async function compareNumbered(store: Store, files: Difference[], flags: string[]): Promise<string> {
  const numbered = files.map((file, n) => ({ ...file, path: String(n) }))
  const args = ["diff-tree", ...flags, "--no-ext-diff", "--no-textconv", ...sidesOf(store, numbered)]
  return `${await runGit(args, { cwd: store.dir, env: { GIT_DIR: store.dir }, isolated: true })}`
}

/** Two trees that hold nothing but these files, as they were and as they are. */
export function sidesOf(store: Store, files: Difference[]): [string, string] {
  const side = (which: "before" | "after"): string =>
    edited(
      store,
      store.putFolder([]),
      files.flatMap((file) => (file[which] ? [[file.path, file[which]] as const] : [])),
    )
  return [side("before"), side("after")]
}

function entryOf(file: Difference, from?: Difference): ListedFile {
  const { path, after } = file
  const { before } = from ?? file
  return {
    key: from ? `${keyOf(file)}-${keyOf(from)}` : keyOf(file),
    path,
    status: before ? (after ? "changed" : "deleted") : "added",
    renamedFrom: from?.path,
    newMode: before && after && before.mode !== after.mode ? after.mode : undefined,
  }
}

function keyOf({ path }: Difference): string {
  return hashOf(path).slice(0, 16)
}

/** Those that git can compare, and the rest. Somebody has asked to see them, so it is given more than in a run. */
async function bySize(store: Store, files: Difference[]): Promise<[small: Difference[], large: Difference[]]> {
  const fits = async (side: Entry | undefined): Promise<boolean> =>
    !side || (store.has(side.id) && !store.isLarge(side.id) && (await linesIn(store, side)) <= MAX_GIT_LINES)
  const [small, large]: [Difference[], Difference[]] = [[], []]
  for (const file of files) {
    const isSmall = fitsGit(store, file) || ((await fits(file.before)) && (await fits(file.after)))
    ;(isSmall ? small : large).push(file)
  }
  return [small, large]
}

async function countLarge(store: Store, file: Difference): Promise<LineCounts> {
  const { before, after } = file
  if ([before, after].some((side) => side && !store.has(side.id))) return {}
  const hunks = await largeHunks(store, file)
  if (!hunks && before?.id !== after?.id) return { binary: true }
  if (!before || !after) return { added: await linesIn(store, after), removed: await linesIn(store, before) }
  const count = (line: RegExp): number => hunks.match(line)?.length ?? 0
  return count(/^\[/gm) > 0 ? {} : { added: count(/^\+/gm), removed: count(/^-/gm) }
}

async function largeHunks(store: Store, file: Difference): Promise<string> {
  return withoutHeader((await diffLargeFiles(store, [file], LARGE_FILE_CHARS)).join(""))
}

async function linesIn(store: Store, side: Entry | undefined): Promise<number> {
  let [lines, last] = [0, NEWLINE]
  for await (const chunk of side ? store.read(side.id) : []) {
    for (let at = chunk.indexOf(NEWLINE); at >= 0; at = chunk.indexOf(NEWLINE, at + 1)) lines++
    last = chunk.at(-1) ?? last
  }
  return last === NEWLINE ? lines : lines + 1
}

function withoutHeader(patch: string): string {
  const start = patch.search(/^(@@|\[)/m)
  return start < 0 ? "" : patch.slice(start)
}
