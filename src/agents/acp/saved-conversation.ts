import { randomUUID } from "node:crypto"
import { mkdir, rm } from "node:fs/promises"
import { tmpdir } from "node:os"
import { basename, isAbsolute, join } from "node:path"
import type { TurnRequest } from "../agent.js"
import { amount, parseFields, text } from "../fields.js"

/** What it takes to continue a conversation. As JSON, it is the conversation's id. */
export interface SavedConversation {
  sessionId?: string
  /** Cost is reported as a conversation's total, so without this a resumed turn would be charged for all earlier ones. */
  usd: number
  /** A judge's session folder. opencode ties a session to its first folder, so each turn needs the same one. */
  folder?: string
}

const JUDGE_FOLDER = /^untilmet-judge-[\da-f-]{36}$/

/**
 * Runs `turn` with the conversation that the request names, or a new one. The protocol cannot tell an agent to load nothing
 * from its folder, so a judge's session is in an empty one, which lasts only for the turn.
 */
export async function withSavedConversation<T>(
  request: TurnRequest,
  turn: (saved: SavedConversation) => Promise<T>,
): Promise<T> {
  const kept = parseFields(request.conversation?.id ?? "") ?? {}
  const saved = { sessionId: text(kept.sessionId) || undefined, usd: amount(kept.usd) ?? 0 }
  if (request.role !== "verify") return turn(saved)
  const earlier = text(kept.folder)
  const isOurs = isAbsolute(earlier) && JUDGE_FOLDER.test(basename(earlier))
  const folder = isOurs ? earlier : join(tmpdir(), `untilmet-judge-${randomUUID()}`)
  await rm(folder, { recursive: true, force: true })
  await mkdir(folder, { recursive: true, mode: 0o700 })
  try {
    return await turn({ ...saved, folder })
  } finally {
    await rm(folder, { recursive: true, force: true }).catch(() => {})
  }
}
