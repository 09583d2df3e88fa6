import { diffLargeFiles } from "./large-diff.js"
import { isWithin } from "./names.js"
import { runGit } from "./run-git.js"
import type { Store } from "./store.js"
import { type Difference, differences, edited } from "./trees.js"

/** No more than this many times `maxChars` is read from git. */
const READ_AHEAD = 50
/** Git needs over 100 bytes of memory for each line that it compares, so larger files are not given to it. */
const MAX_GIT_BYTES = 1 << 20
const LOCK_FILE = /(^|\/)([^/]+\.lock|package-lock\.json|pnpm-lock\.yaml|go\.sum)$/

/** A unified diff of at most `maxChars`. Files share the room, so that one huge change cannot push the others out. */
export async function diffTrees(store: Store, a: string, b: string, maxChars: number, omit: string[]): Promise<string> {
  const [first, locks, large]: [Difference[], Difference[], Difference[]] = [[], [], []]
  for (const change of differences(store, a, b)) {
    const { path } = change
    if (omit.some((omitted) => isWithin(omitted, path))) continue
    if (!fitsGit(store, change)) large.push(change)
    else (LOCK_FILE.test(path) ? locks : first).push(change)
    await store.pause()
  }
  const maxBytes = Math.max(maxChars * READ_AHEAD, 16 << 20)
  const patches: string[] = []
  for (const group of [first, locks].filter(({ length }) => length > 0)) {
    const edits = group.map(({ path, after }) => [path, after] as const)
    const args = ["diff-tree", "-p", "-M", "--no-ext-diff", "--no-textconv", a, edited(store, a, edits)]
    const output = await runGit(args, { cwd: store.dir, env: { GIT_DIR: store.dir }, isolated: true, maxBytes })
    for (const patch of `${output}`.split(/^(?=diff --git )/m)) patches.push(patch)
    if (output.length > maxBytes) patches.push(`[Cut: the diff goes on beyond ${maxBytes} bytes.]\n`)
  }
  return fitted([...patches, ...(await diffLargeFiles(store, large, maxChars))], maxChars)
}

export function fitsGit(store: Store, { before, after }: Difference): boolean {
  return [before, after].every((side) => !side || (store.has(side.id) && store.sizeOf(side.id) <= MAX_GIT_BYTES))
}

function fitted(patches: string[], maxChars: number): string {
  const total = patches.reduce((sum, patch) => sum + patch.length, 0)
  if (total <= maxChars) return patches.join("")
  const kept = patches.slice(0, Math.max(1, Math.floor(maxChars / 400)))
  const dropped = patches.length - kept.length
  const notice = `[Cut: the whole diff has ${total} characters${dropped ? `; ${dropped} more files are not shown` : ""}.]\n`
  const share = fairShare(kept, maxChars - notice.length)
  return kept.map((patch) => shortened(patch, share)).join("") + notice
}

/** The greatest length to which the longer patches can be cut so that all fit in `room`. */
function fairShare(patches: string[], room: number): number {
  const lengths = patches.map((patch) => patch.length).sort((x, y) => x - y)
  let left = room
  for (const [index, length] of lengths.entries()) {
    const share = Math.floor(left / (lengths.length - index))
    if (length > share) return share
    left -= length
  }
  return room
}

function shortened(patch: string, share: number): string {
  if (patch.length <= share) return patch
  // The cut goes between words where it can, since half a secret is not recognised, and so not redacted.
  const end = Math.max(0, share - 60)
  const keep = end - (/\S*$/.exec(patch.slice(Math.max(0, end - 300), end))?.[0].length ?? 0)
  return keep > 0 ? `${patch.slice(0, keep)}\n[${patch.length - keep} more characters of this file cut]\n` : ""
}
