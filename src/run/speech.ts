import type { AgentOutput } from "../plan/callbacks.js"
import { bound } from "../process/output.js"
import type { Redactor } from "../process/redact.js"
import type { ContentEvent } from "../state/events.js"

const TEXT_CHARS = 100_000
const TOOL_CHARS = 20_000
/** A longer unfinished line is shown only once it ends. */
const LIVE_LINE_CHARS = 2000
/** The word that a text ends in. Scripts that are written without spaces have none, or they would never be live. */
const LAST_WORD =
  /(?<=^|[\s\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{scx=Thai}])[^\s\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{scx=Thai}]+$/u

export interface Speech {
  hear(output: Exclude<AgentOutput, { type: "cost" }>): void
  /** The turn is over: a message that it left unfinished is given as partial. */
  end(): void
}

/** Turns what one agent says into events that are redacted and bounded. `keep` is told of the message being written. */
export function openSpeech(
  redactor: Redactor,
  emit: (event: ContentEvent) => void,
  keep?: (text: string) => void,
): Speech {
  let message: ReturnType<typeof liveMessage> | undefined
  const finish = (): string => {
    const text = message?.end() ?? ""
    message = undefined
    return text
  }
  const clean = (text: string): string => bound(redactor.text(text), TEXT_CHARS)
  const cleanData = (data: unknown): unknown => {
    const safe = redactor.json(data)
    const text = typeof safe === "string" ? safe : (JSON.stringify(safe) ?? "")
    return text.length > TOOL_CHARS ? bound(text, TOOL_CHARS) : safe
  }
  const end = (): void => {
    const text = finish()
    if (!text) return
    emit({ type: "text", text, partial: true })
    keep?.("")
  }
  return {
    end,
    hear(output) {
      switch (output.type) {
        case "text-delta":
          message ??= liveMessage(redactor, (text) => emit({ type: "text-delta", text }), keep)
          return message.add(output.text)
        case "text": {
          const wasLive = finish()
          emit({ type: "text", text: clean(output.text) })
          return wasLive ? keep?.("") : undefined
        }
        case "text-cut":
          return end()
        case "reasoning":
          return emit({ type: "reasoning", text: clean(output.text) })
        case "tool-call":
          return emit({
            type: "tool-call",
            toolCallId: output.toolCallId,
            toolName: output.toolName,
            input: cleanData(output.input),
          })
        case "tool-result":
          return emit({ type: "tool-result", toolCallId: output.toolCallId, output: cleanData(output.output) })
        case "warning":
          return emit({ type: "warning", message: clean(output.message) })
      }
    },
  }
}

/** Shows a message as it is written, holding back an unfinished word, which may be the start of a secret. */
function liveMessage(
  redactor: Redactor,
  show: (text: string) => void,
  keep?: (text: string) => void,
): { add(chunk: string): void; end(): string } {
  const stream = redactor.stream()
  let lines = ""
  let line = ""
  let shown = 0
  const catchUp = (text: string): void => {
    if (text.length > shown) show(text.slice(shown))
    shown = Math.max(shown, text.length)
  }
  return {
    add(chunk) {
      const finished = stream.add(chunk)
      line = finished ? chunk.slice(Math.max(chunk.lastIndexOf("\n"), chunk.lastIndexOf("\r")) + 1) : line + chunk
      if (lines.length < TEXT_CHARS) lines += finished
      const live = line.length <= LIVE_LINE_CHARS
      if (lines.length < TEXT_CHARS && (live || finished))
        keep?.(lines + (live ? redactor.text(line.replace(LAST_WORD, unlessKeyLike)) : ""))
      if (finished) {
        catchUp(finished)
        shown = 0
      }
      if (live) catchUp(redactor.text(redactor.settled(line.replace(LAST_WORD, ""))))
    },
    end() {
      const rest = stream.end()
      catchUp(rest)
      return bound(lines + rest, TEXT_CHARS)
    },
  }
}

/** What is kept for after a crash may end in half a word, but not in half a key. */
function unlessKeyLike(word: string): string {
  return word.length >= 8 && /\d/.test(word) ? "" : word
}
