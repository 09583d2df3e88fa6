// Diffs of files that are too large to hold in memory. Both versions are read side by side: what they share is passed
// over, and only a window of lines at each difference is compared.
import { formatPatch, type StructuredPatchHunk, structuredPatch } from "diff"
import type { Entry, Store } from "./store.js"
import type { Difference } from "./trees.js"

const WINDOW_BYTES = 64 << 10
/** Comparing takes time by the square of the lines that differ. */
const MAX_EDITS = 1000
const CONTEXT_LINES = 3
const CONTEXT_BYTES = 2000
const NEWLINE = 10

/** One patch for each file, in git's format. Each shows about `maxChars` at most, and says where it stops short. */
export async function diffLargeFiles(store: Store, changes: Difference[], maxChars: number): Promise<string[]> {
  const deleted = new Map(changes.flatMap((change) => (change.after ? [] : [[change.before?.id, change]])))
  const moved = new Set<Difference>()
  const pairs = changes.map((change) => {
    const source = change.before ? undefined : deleted.get(change.after?.id)
    if (source) moved.add(source)
    return { from: source ?? change, to: change }
  })
  const patches: string[] = []
  for (const { from, to } of pairs.filter(({ to }) => !moved.has(to))) {
    const [before, after] = [from.before, to.after]
    const { hunks = [], isBinary, note = "" } = await compare(store, before, after, maxChars)
    const patch = formatPatch({
      ...{ isGit: true, isCreate: !before, isDelete: !after, isRename: from !== to, isBinary, hunks },
      ...{ oldFileName: before ? `a/${from.path}` : "/dev/null", oldHeader: undefined },
      ...{ newFileName: after ? `b/${to.path}` : "/dev/null", newHeader: undefined },
      ...(before?.mode !== after?.mode && { oldMode: before?.mode, newMode: after?.mode }),
    })
    patches.push(patch + note)
  }
  return patches
}

async function compare(
  store: Store,
  before: Entry | undefined,
  after: Entry | undefined,
  maxChars: number,
): Promise<{ hunks?: StructuredPatchHunk[]; isBinary?: boolean; note?: string }> {
  if (before?.id === after?.id) return {}
  if ([before, after].some((entry) => entry && !store.has(entry.id)))
    return { note: "[A version of this file is no longer stored.]\n" }
  const [older, newer] = [new Reader(before && store.read(before.id)), new Reader(after && store.read(after.id))]
  try {
    // Git's own test.
    for (const side of [older, newer]) if ((await side.peek(8000)).includes(0)) return { isBinary: true }
    const hunks: StructuredPatchHunk[] = []
    for (let room = maxChars; await passShared(older, newer); ) {
      const found = await nextHunks(older, newer)
      hunks.push(...found.hunks)
      room -= found.hunks.reduce((sum, { lines }) => sum + lines.join("\n").length, 0)
      if (!found.lost && room > 0) continue
      const [was, is] = [before, after].map((entry) => (entry ? store.sizeOf(entry.id) : 0))
      return { hunks, note: `[The rest of this file is cut, and not compared. It had ${was} bytes, and has ${is}.]\n` }
    }
    return { hunks }
  } finally {
    await Promise.all([older.close(), newer.close()])
  }
}

/** Moves both to a few lines before their next difference. False if there is none. */
async function passShared(older: Reader, newer: Reader): Promise<boolean> {
  for (;;) {
    const [a, b] = [await older.peek(WINDOW_BYTES), await newer.peek(WINDOW_BYTES)]
    const same = a.equals(b)
    if (same && a.length < WINDOW_BYTES) return false
    let shared = same ? a.length : 0
    while (shared < a.length && a[shared] === b[shared]) shared++
    let start = shared
    for (let lines = 0; start > Math.max(0, shared - CONTEXT_BYTES); start--) {
      if (a[start - 1] === NEWLINE && ++lines > CONTEXT_LINES) break
    }
    older.skip(start)
    newer.skip(start)
    if (!same) return true
  }
}

/** The hunks at the readers' place, which it moves past them. `lost`: the versions do not meet again in the window. */
async function nextHunks(older: Reader, newer: Reader): Promise<{ hunks: StructuredPatchHunk[]; lost: boolean }> {
  const [a, b] = [await older.window(), await newer.window()]
  const options = { context: CONTEXT_LINES, maxEditLength: MAX_EDITS }
  const all = structuredPatch("", "", a.text, b.text, undefined, undefined, options)?.hunks ?? []
  // The windows end at different places in the text, so a hunk that reaches their end may show a change that is none.
  const isClosed = ({ lines }: StructuredPatchHunk): boolean =>
    lines.slice(-CONTEXT_LINES).every((line) => line[0] === " ")
  const sure = all.filter((hunk, n) => (a.isLast && b.isLast) || n < all.length - 1 || isClosed(hunk))
  const last = sure.at(-1)
  const hunks = (last ? sure : [replacement(a.text, b.text)]).map((hunk) => ({
    ...hunk,
    ...{ oldStart: hunk.oldStart + older.line, newStart: hunk.newStart + newer.line },
    lines: hunk.lines.map((line) => Buffer.from(line, "latin1").toString()),
  }))
  if (last) {
    older.skip(lengthOfLines(a.text, last.oldStart + last.oldLines - 1))
    newer.skip(lengthOfLines(b.text, last.newStart + last.newLines - 1))
  }
  return { hunks, lost: !last }
}

/** The start of each version, as removed and added, after the lines that they share. */
function replacement(older: string, newer: string): StructuredPatchHunk {
  const [a = [], b = []] = [older, newer].map(
    (text) => text.slice(0, 4 * CONTEXT_BYTES).match(/[^\n]*\n|[^\n]+/g) ?? [],
  )
  let shared = 0
  while (shared < a.length && a[shared] === b[shared]) shared++
  const signed = (sign: string, lines: string[]): string[] => lines.map((line) => sign + line.replace("\n", ""))
  const lines = [...signed(" ", a.slice(0, shared)), ...signed("-", a.slice(shared)), ...signed("+", b.slice(shared))]
  return { oldStart: 1, oldLines: a.length, newStart: 1, newLines: b.length, lines }
}

function lengthOfLines(text: string, count: number): number {
  let end = 0
  for (let n = 0; n < count; n++) end = text.indexOf("\n", end) + 1 || text.length
  return end
}

/** One version of a file, with a look ahead. A file that is absent reads as empty. */
class Reader {
  /** How many lines lie behind. */
  line = 0
  private ahead: Buffer = Buffer.alloc(0)

  constructor(private readonly chunks: AsyncGenerator<Buffer> | undefined) {}

  /** Shorter than `length` only at the end. */
  async peek(length: number): Promise<Buffer> {
    while (this.ahead.length < length) {
      const next = await this.chunks?.next()
      if (!next || next.done) break
      this.ahead = Buffer.concat([this.ahead, next.value])
    }
    return this.ahead.subarray(0, length)
  }

  /** One character a byte, so that lengths in the text are lengths in the file. */
  async window(): Promise<{ text: string; isLast: boolean }> {
    const bytes = await this.peek(WINDOW_BYTES)
    return { text: bytes.toString("latin1"), isLast: bytes.length < WINDOW_BYTES }
  }

  skip(length: number): void {
    const { ahead } = this
    let lines = 0
    for (let at = 0; at < length; at++) if (ahead[at] === NEWLINE) lines++
    this.line += lines
    this.ahead = ahead.subarray(length)
  }

  async close(): Promise<void> {
    await this.chunks?.return(undefined)
  }
}
