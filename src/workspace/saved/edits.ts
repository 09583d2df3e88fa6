// The user's uncommitted work: which files hold any, and whether a later version of a file still does.
import { childOf, parentOf } from "../names.js"
import { isRepository } from "../repository.js"
import { fieldsOf, runGit } from "../run-git.js"
import type { Entry, Store } from "../store.js"

/** What `git status` said. */
export interface GitStatus {
  /** Tracked files. `base` is the blob in HEAD, and `staged` the one in the index where that is yet another. */
  changed: Record<string, { repository: string; base?: string; staged?: string }>
  /** Files, and folders of files. "" stands for a tree that is in no repository. */
  untracked: string[]
}

/** Larger files, and binary ones, are not compared word by word. */
const MAX_TEXT_BYTES = 2 << 20

export async function readUncommitted(top: string, repository = ""): Promise<GitStatus> {
  const result: GitStatus = { changed: {}, untracked: [] }
  const cwd = childOf(top, repository)
  const args = ["--no-optional-locks", "status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=normal"]
  const status = isRepository(cwd) ? await runGit(args, { cwd }).catch(() => undefined) : undefined
  if (!status) return { changed: {}, untracked: [repository] }
  for (const row of fieldsOf(status)) {
    const fields = row.split(" ")
    const [type, state = "", submodule = ""] = fields
    const path = childOf(repository, fields.slice({ "1": 8, u: 10 }[type ?? ""] ?? 1).join(" ")).replace(/\/$/, "")
    if (type === "?") result.untracked.push(path)
    else if (submodule.startsWith("S")) {
      const inner = await readUncommitted(top, path)
      Object.assign(result.changed, inner.changed)
      result.untracked = result.untracked.concat(inner.untracked)
    } else if (type === "u") result.changed[path] = { repository, base: blob(fields[8]) }
    else if (type === "1") {
      const staged = state.includes(".") ? undefined : blob(fields[7])
      result.changed[path] = { repository, base: blob(fields[6]), staged }
    }
  }
  return result
}

export function isUntracked(untracked: ReadonlySet<string>, path: string): boolean {
  return untracked.has(path) || (path !== "" && isUntracked(untracked, parentOf(path)))
}

/**
 * Returns a test for whether a version of a file still holds what the user's version, `own`, added to the committed
 * one: at least half of its words. Words are counted, not lines, so that a formatter or a mended line is no loss.
 */
export async function editTest(
  { store, top }: { store: Store; top: string },
  own: Entry,
  { repository = "", base }: { repository?: string; base?: string },
): Promise<(version: Entry) => boolean> {
  const usersWords = wordsAt(store, own)
  if (!usersWords) return ({ id }) => id === own.id
  const options = { cwd: childOf(top, repository), maxBytes: MAX_TEXT_BYTES }
  const committed = wordsOf(base ? await runGit(["cat-file", "blob", base], options).then(String, () => "") : "")
  const added = (words: Map<string, number>, word: string): number =>
    Math.max(0, (words.get(word) ?? 0) - (committed.get(word) ?? 0))
  return (version) => {
    if (version.id === own.id) return true
    const words = version.id === base ? undefined : wordsAt(store, version)
    if (!words) return false
    let [written, left] = [0, 0]
    for (const word of usersWords.keys()) {
      written += added(usersWords, word)
      left += Math.min(added(usersWords, word), added(words, word))
    }
    return left * 2 >= written
  }
}

function blob(id = ""): string | undefined {
  return /[^0]/.test(id) ? id : undefined
}

function wordsAt(store: Store, { id }: Entry): Map<string, number> | undefined {
  try {
    const content = store.sizeOf(id) > MAX_TEXT_BYTES ? undefined : store.get(id)
    return content && !content.includes(0) ? wordsOf(content.toString()) : undefined
  } catch {
    // A damaged copy is reported by whatever needs its bytes.
    return undefined
  }
}

function wordsOf(text: string): Map<string, number> {
  const words = new Map<string, number>()
  for (const word of text.match(/[\p{L}\p{N}_]+/gu) ?? []) words.set(word, (words.get(word) ?? 0) + 1)
  return words
}
