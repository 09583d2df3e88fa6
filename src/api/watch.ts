// Following loops as they run, cheaply enough to poll: what has changed in a state folder, and only that.
import { createHash } from "node:crypto"
import { closeSync, existsSync, lstatSync, openSync, readFileSync, readSync, realpathSync, statSync } from "node:fs"
import { readFile } from "node:fs/promises"
import { extname, join } from "node:path"
import { listFolder } from "../state/files.js"
import { followHistory, type History } from "../state/history.js"
import { readInbox } from "../state/inbox.js"
import { FILES, loopsDir } from "../state/paths.js"
import { isLoopId } from "./find.js"

export { type History, readCheckOutput } from "../state/history.js"
export { redactorOfRuns } from "../state/secrets.js"
export { readTranscript, transcriptRounds } from "../state/transcript.js"

const IMAGE_TYPES: Record<string, string> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".gif": "image/gif",
  ".webp": "image/webp",
}

/** The state folder of every loop and part on this machine. */
export function stateFolders(env: NodeJS.ProcessEnv): string[] {
  const home = loopsDir(env)
  return listFolder(home).flatMap((name) => (isLoopId(name) ? [join(home, name)] : []))
}

/** Changes when a run starts or ends, when the journal grows, and when a message comes or goes. */
export function stampOf(dir: string): string {
  const stamp = (name: string): string => {
    try {
      const stats = statSync(join(dir, name), { throwIfNoEntry: false })
      return `${stats?.size}:${stats?.ctimeMs}`
    } catch {
      return "unreadable"
    }
  }
  return [".", FILES.journal, FILES.inbox].map(stamp).join(" ")
}

/** Returns a reader of the history in `dir` that takes in only what the journal has gained, and survives `--fresh`. */
export function watchHistory(dir: string): () => History {
  let following: { name: string; read(): History } | undefined
  return () => {
    const name = historyName(dir)
    if (following?.name !== name) following = { name, read: followHistory(dir) }
    try {
      return following.read()
    } catch (error) {
      // It stopped part of the way, and would count those entries twice.
      following = undefined
      throw error
    }
  }
}

/** Tells one history from the next, since a journal's first line holds its time. Empty while there is no journal. */
export function historyName(dir: string): string {
  const path = join(dir, FILES.journal)
  if (!existsSync(path)) return ""
  const start = Buffer.alloc(64)
  const fd = openSync(path, "r")
  const length = readSync(fd, start)
  closeSync(fd)
  return length < start.length ? "" : createHash("sha1").update(start).digest("hex").slice(0, 8)
}

/** The notes that the worker has yet to get, other than follow-ups. `taken` are those in the journal already. */
export function waitingNotes(dir: string, taken: string[]): string[] {
  return [
    ...taken,
    ...readInbox(dir).flatMap((message) => (message.type === "note" && !message.followUp ? message.text : [])),
  ]
}

/** The message that the worker is still writing; empty once it is whole. */
export function readPartialMessage(dir: string, round: number): Promise<string> {
  return readFile(join(dir, FILES.partial(round)), "utf8").catch(() => "")
}

/** An image that the judges were shown. The name must be one of the folder's own files, and no link is followed. */
export function readImage(dir: string, round: number, name: string): { type: string; bytes: Buffer } | undefined {
  if (!imageNames(dir, round).includes(name)) return undefined
  const path = join(realpathSync(dir), FILES.shown(round), name)
  if (!lstatSync(path).isFile() || realpathSync(path) !== path) return undefined
  return { type: IMAGE_TYPES[extname(name).toLowerCase()] as string, bytes: readFileSync(path) }
}

export function imageNames(dir: string, round: number): string[] {
  return listFolder(join(dir, FILES.shown(round)))
    .filter((name) => extname(name).toLowerCase() in IMAGE_TYPES)
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }))
}
