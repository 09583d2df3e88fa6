import type { Redactor } from "../process/redact.js"
import type { LoopEvent, LoopEventBody, Phase } from "../state/events.js"
import type { Transcript } from "../state/transcript.js"
import type { Feed } from "./handle.js"

/** Numbers a run's events, stores them, and hands them to whoever is listening. */
export interface Reporter {
  /** The event's text must already be redacted. */
  emit(body: LoopEventBody, judge?: string): void
  /** Announces a phase, unless the round is already in it. */
  enter(phase: Phase): void
  warn(message: string): void
  warnOnce(message: string): void
  keepPartial(text: string): void
}

export function openReporter(
  transcript: Transcript,
  feed: Pick<Feed<LoopEvent>, "push">,
  redactor: Redactor,
  currentRound: () => number,
): Reporter {
  const warned = new Set<string>()
  let seq = transcript.lastSeq
  let phase: Phase = "execute"
  let announced: string | undefined

  const emit = (body: LoopEventBody, judge?: string): void => {
    const round = currentRound()
    if (body.type === "check" || body.type === "verdict" || judge) phase = "verify"
    const event: LoopEvent = { seq: ++seq, round, phase, ...(judge && { judge }), ...body }
    const line = JSON.stringify(event)
    try {
      if (body.type !== "text-delta") transcript.append(round, line)
    } finally {
      feed.push(event, line.length)
    }
  }
  const warn = (message: string): void => emit({ type: "warning", message: redactor.text(message) })

  return {
    emit,
    warn,
    enter(next) {
      const key = `${currentRound()} ${next}`
      phase = next
      if (announced !== key) emit({ type: "phase-start" })
      announced = key
    },
    warnOnce(message) {
      if (!warned.has(message)) warn(message)
      warned.add(message)
    },
    keepPartial: (text) => transcript.keepPartial(currentRound(), text),
  }
}
