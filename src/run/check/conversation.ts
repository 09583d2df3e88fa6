// What is kept between the hooks of one interactive conversation.
import { createHash, randomUUID } from "node:crypto"
import { lstatSync, readdirSync, rmSync, statSync } from "node:fs"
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
  /** The tree as the agent left it. Present only while nobody but the user can change it. */
  left?: string
  /** The loop's file, if no tree holds it: it is ignored, or lies outside. */
  files: Subject["files"]
  /** The commits that the branches had at the baseline, for a worktree that the conversation moves into. */
  tips?: string[]
  /** Names the files on which the agent was last sent back. */
  sentBackOn?: string
  /** The latest verdict, which holds while `stampOf` gives the same. */
  latest?: { stamp: string; outcome: StopOutcome }
}

/** `block` is for the agent, `tell` for the user. `reusable` where only a change of files could change it. */
export type StopOutcome = ({ met: true } | { block: string; tell: string } | { tell: string }) & { reusable?: true }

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

/** A check ends the watch by itself. A turn that ends on a reused verdict has had none. */
export async function releaseIgnored({ top, ignoredIn }: Conversation): Promise<void> {
  if (ignoredIn) await withSnapshots(top, (snapshots) => new IgnoredRecord(snapshots, ignoredIn).release())
}

export function treeNow(top: string): Promise<string> {
  return withSnapshots(top, (snapshots) => snapshots.peek())
}

/** Changes when any file is written, ignored ones too: installing a package or building can change a verdict. */
export function stampOf({ top, files }: Conversation): string {
  const hash = createHash("sha256").update(JSON.stringify(files))
  const visit = (path: string): void => {
    try {
      const stats = lstatSync(path)
      hash.update(`${path}\0${stats.isDirectory() || [stats.size, stats.mtimeMs, stats.ctimeMs]}\0`)
      if (stats.isDirectory()) for (const name of readdirSync(path)) if (name !== ".git") visit(join(path, name))
    } catch {
      // What cannot be looked at may have changed.
      hash.update(randomUUID())
    }
  }
  visit(top)
  return hash.digest("hex")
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
