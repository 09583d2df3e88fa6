// Following loops as they run, cheaply enough to poll: what has changed in a state folder, and only that.
import { createHash } from "node:crypto"
import { existsSync } from "node:fs"
import { readFile } from "node:fs/promises"
import { join } from "node:path"
import type { DiagnosticFile } from "../checks/diagnostic-files.js"
import type { CheckResult } from "../core/events.js"
import { listFolder, parseObject, readRange } from "../state/files.js"
import { followHistory, type History, readCheckFile } from "../state/history.js"
import { isPlainNote, readInbox } from "../state/inbox.js"
import { FILES, loopsDir } from "../state/paths.js"
import { isLoopId } from "./find.js"

export { type History, readCheckOutput } from "../state/history.js"
export { rememberRestingParts } from "../state/resting.js"
export { redactorOfRuns } from "../state/secrets.js"
export { readImage, shownIn } from "../state/shown.js"
export { stampOf } from "../state/stamp.js"
export { readTranscript, transcriptRounds } from "../state/transcript.js"

/** The state folder of every loop and part on this machine. */
export function stateFolders(env: NodeJS.ProcessEnv): string[] {
  const home = loopsDir(env)
  return listFolder(home).flatMap((name) => (isLoopId(name) ? [join(home, name)] : []))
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
  const start = readRange(path, 0, 64)
  return start.length < 64 ? "" : createHash("sha1").update(start).digest("hex").slice(0, 8)
}

/** The notes that the worker has yet to get, other than follow-ups. `taken` are those in the journal already. */
export function waitingNotes(dir: string, taken: string[]): string[] {
  return [
    ...taken,
    ...readInbox(dir).flatMap((message) => (isPlainNote(message) && !("followUp" in message) ? message.text : [])),
  ]
}

/** The message that the worker is still writing; empty once it is whole. */
export function readPartialMessage(dir: string, round: number): Promise<string> {
  return readFile(join(dir, FILES.partial(round)), "utf8").catch(() => "")
}

/** Undefined where no list was kept. */
export function readDiagnosticFiles(dir: string, { diagnosticFiles }: CheckResult): DiagnosticFile[] | undefined {
  return parseObject<{ files: DiagnosticFile[] }>(readCheckFile(dir, diagnosticFiles) ?? "")?.files
}

/** Whether `loop ls --prune` took a finished round's transcript, check output and images. It spares the baseline's. */
export function isPruned(dir: string, round: number): boolean {
  return round > 0 && !existsSync(join(dir, FILES.round(round)))
}
