import { plural } from "../plan/wording.js"
import type { Notification } from "./message.js"

/** Slack refuses the whole message if one text object is longer. */
const MAX_TEXT = 3000
const CUT = "… (cut; see `loop log`)"
const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" }

/**
 * The body for an incoming webhook. An agent's words go only into `plain_text` objects, where Slack looks for no
 * mention or link. `text`, which Slack shows in push notifications, holds none of them.
 */
export function slackBody(message: Notification): object {
  const headline = `${message.loop}: ${message.outcome} after ${plural(message.rounds, "round")}, $${message.usd.toFixed(2)}`
  const parts = [headline, message.reason, message.next && `Next: ${message.next}`].filter((part) => part.trim())
  return {
    text: inert(headline),
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
    blocks: [
      ...parts.map((part) => ({ type: "section", text: plainText(part) })),
      { type: "context", elements: [plainText(message.root)] },
    ],
  }
}

function plainText(text: string): object {
  return { type: "plain_text", text: inert(text), emoji: false }
}

/** Escapes Slack's three control characters, and cuts to its limit between characters, never inside an entity. */
function inert(text: string): string {
  let kept = ""
  for (const character of text) {
    const escaped = ENTITIES[character] ?? character
    if (kept.length + escaped.length > MAX_TEXT - CUT.length) return kept + CUT
    kept += escaped
  }
  return kept
}
