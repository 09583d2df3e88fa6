// What is kept between the hooks of one interactive conversation.
import { rmSync, statSync } from "node:fs"
import { join } from "node:path"
import type { Subject } from "../../core/events.js"
import { hashOf } from "../../plan/hash.js"
import { listFolder, readJson, writeWhole } from "../../state/files.js"
import { stateHome } from "../../state/home.js"
import { FORMAT, refuseNewer } from "../../state/identity.js"
import { IgnoredRecord } from "../../workspace/ignored-record.js"
import { differences, edited } from "../../workspace/trees.js"
import { type Baseline, withSnapshots } from "./baseline.js"

export interface Conversation extends Baseline {
  /** Times in a row that this turn has been kept from ending. */
  blocks: number
  /** The tree as the agent left it. Present only while it is the user's turn. */
  left?: string
  /** The loop's file, if no tree holds it: it is ignored, or lies outside. */
  files: Subject["files"]
}

const KEPT_MS = 30 * 86_400_000

/** `key` tells one hook of one conversation from all others. */
export function readConversation(key: unknown): Conversation | undefined {
  const stored = readJson<Conversation & { format: number }>(fileOf(key))
  refuseNewer(stored?.format, fileOf(key))
  return stored
}

export function writeConversation(key: unknown, conversation: Conversation): void {
  writeWhole(fileOf(key), JSON.stringify({ ...conversation, format: FORMAT }))
}

export function forgetOldConversations(): void {
  for (const path of listFolder(folder()).map((name) => join(folder(), name))) {
    if (Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) > KEPT_MS)
      rmSync(path, { force: true, recursive: true })
  }
}

/** What changes of the ignored files from now until the next check is the agent's doing. Returns where that is kept. */
export async function watchIgnored(key: unknown, top: string, { anew = false } = {}): Promise<string> {
  const dir = fileOf(key).replace(/\.json$/, "")
  if (anew) rmSync(dir, { force: true, recursive: true })
  await withSnapshots(top, (snapshots) => new IgnoredRecord(snapshots, dir).watch())
  return dir
}

export function treeNow(top: string): Promise<string> {
  return withSnapshots(top, (snapshots) => snapshots.peek())
}

/** The baseline, with what the user has changed since the agent's turn ended. */
export function withUsersEdits({ top, tree, left }: Conversation): Promise<string> {
  return withSnapshots(top, async (snapshots) => {
    const edits = left ? differences(snapshots.store, left, await snapshots.peek()) : []
    return edited(
      snapshots.store,
      tree,
      edits.map(({ path, after }) => [path, after] as const),
    )
  })
}

function folder(): string {
  return join(stateHome(process.env), "conversations")
}

function fileOf(key: unknown): string {
  return join(folder(), `${hashOf(key).slice(0, 16)}.json`)
}
