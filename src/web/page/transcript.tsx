import type { ComponentChildren, VNode } from "preact"
import { useLayoutEffect, useRef, useState } from "preact/hooks"
import type { LoopEvent } from "../../api/types.js"
import { STATE_WORDS, verdictState } from "../../api/words.js"
import type { LoopView, PartialMessage } from "../views.js"
import { Line } from "./evidence.js"
import { Fold, Pending, Prose } from "./pieces.js"
import { useLoaded } from "./source.js"
import { resultsOf } from "./tool-results.js"
import { figure } from "./words.js"

/** What has come by the live stream: every event from round `from` on. */
export interface LiveEvents {
  from: number
  events: LoopEvent[]
  draft?: PartialMessage
}

const PAGE = 200
const GIST_CHARS = 300
const PHASES = { execute: "Execute", handoff: "Handoff", verify: "Verify" }

interface TranscriptProps {
  loop: LoopView
  round: number
  live?: LiveEvents
  /** The reader has left the end, or is back at it. */
  onReading(isReading: boolean): void
}

export function Transcript({ loop, round, live, onReading }: TranscriptProps): VNode {
  const isLive = live !== undefined && round >= live.from
  const path = `loops/${loop.id}/rounds/${round}/transcript`
  const stored = useLoaded<{ events: LoopEvent[] }>(isLive ? undefined : path, live !== undefined)
  const events = isLive ? live.events.filter((event) => event.round === round) : stored.data?.events
  // A transcript only grows, so when the stream and the stored events take over from each other, the longer stays.
  const latest = useRef(events)
  if (events && events.length >= (latest.current?.length ?? 0)) latest.current = events
  if (!latest.current) return <Pending of={stored} />
  return (
    <Log events={latest.current} draft={live?.draft?.round === round ? live.draft.text : ""} onReading={onReading} />
  )
}

/** The latest thing said or done, on one line that keeps its height. */
export function Now({ live: { events, draft } }: { live: LiveEvents }): VNode {
  const last = events.at(-1)
  const said = events.findLast((event) => event.round === last?.round && gistOf(event))
  const gist = (draft?.text.trim().split("\n").at(-1) || (said ? gistOf(said) : "")).slice(0, GIST_CHARS)
  return (
    <div class="card notice now busy">
      <h2>{last?.round ? `${PHASES[last.phase]}, round ${last.round}` : "Baseline"}</h2>
      <p class="clipped" title={gist}>
        {gist}
      </p>
    </div>
  )
}

function gistOf(event: LoopEvent): string {
  if (event.type === "text" || event.type === "reasoning") return event.text
  if (event.type === "check") return `${event.check}: ${event.summary}`
  if (event.type === "warning") return event.message
  if (event.type !== "tool-call") return ""
  const { input, toolName } = event
  const subject =
    typeof input === "string" ? input : Object.values(input ?? {}).find((value) => typeof value === "string")
  return `${toolName} ${subject ?? ""}`
}

/** Stays at its end as events come, and drops the earliest, unless the reader has scrolled up. */
function Log({
  events,
  draft,
  onReading,
}: { events: LoopEvent[]; draft: string } & Pick<TranscriptProps, "onReading">): VNode {
  const [earlier, setEarlier] = useState(0)
  const pane = useRef<HTMLDivElement>(null)
  const [first, reading] = [useRef(0), useRef(false)]
  const results = resultsOf(events)
  const shown = events.filter(({ type }) => type !== "tool-result" && type !== "cost")
  // Measured before the new events are drawn: a scroll event may come too late.
  const following = !pane.current || isAtEnd(pane.current)
  if (following || first.current > shown.length) first.current = Math.max(0, shown.length - PAGE)
  const start = Math.max(0, first.current - earlier)
  useLayoutEffect(() => {
    if (pane.current && following) pane.current.scrollTop = pane.current.scrollHeight
  }, [events.length, draft])
  const onScroll = ({ currentTarget }: { currentTarget: HTMLElement }): void => {
    if (reading.current !== isAtEnd(currentTarget)) return
    reading.current = !reading.current
    onReading(reading.current)
  }
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a pane that scrolls must be reachable by keyboard
    <div class="log" role="log" aria-label="Transcript" tabIndex={0} ref={pane} onScroll={onScroll}>
      {shown.length === 0 && !draft && <p class="empty">Nothing has been said yet.</p>}
      {start > 0 && (
        <button type="button" class="plain" onClick={() => setEarlier(earlier + PAGE)}>
          Show earlier ({figure(start)} more)
        </button>
      )}
      {shown.slice(start).map((event) => (
        <div key={event.seq} class={`said ${event.type}`}>
          {event.judge && event.type !== "vote" && <span class="small block">{event.judge}</span>}
          {entryOf(event, results.get(event.seq))}
        </div>
      ))}
      {draft && <p class="said prose draft">{draft}</p>}
    </div>
  )
}

function isAtEnd({ scrollHeight, scrollTop, clientHeight }: HTMLElement): boolean {
  return scrollHeight - scrollTop - clientHeight < 40
}

function entryOf(event: LoopEvent, result: unknown): ComponentChildren {
  switch (event.type) {
    case "phase-start":
      return PHASES[event.phase]
    case "turn":
      return <strong class="small">{event.agent} takes the turn</strong>
    case "text":
    case "reasoning":
      return <Prose text={event.text + ("partial" in event && event.partial ? " [cut off]" : "")} />
    case "tool-call":
      return <ToolCall call={event} result={result} />
    case "check":
      return <Line mark={event.status} text={event.check} note={event.summary} />
    case "vote": {
      const mark = event.vote ? (event.vote.ok ? "passed" : "failed") : "unknown"
      return <Line mark={mark} text={`${event.judge} on: ${event.ballot}`} note={event.vote?.reason ?? event.silence} />
    }
    case "finding":
      return <Line mark="unknown" text={event.finding.message} />
    case "warning":
      return <Line mark="unknown" text={event.message} />
    case "question":
      return <Line mark="unknown" text={event.question.text} />
    case "verdict":
      return <strong>Verdict: {STATE_WORDS[verdictState(event)]}</strong>
    case "exit":
      return <Prose text={event.exit.settled ? "The run ended." : `The run ended: ${event.exit.reason}`} />
    default:
      return null
  }
}

function ToolCall({ call, result }: { call: LoopEvent & { type: "tool-call" }; result: unknown }): VNode {
  const written = (value: unknown): string =>
    typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? "")
  const gist = gistOf(call).slice(0, GIST_CHARS)
  const summary = (
    <code class="clipped" title={gist}>
      <strong>{call.toolName}</strong>
      {gist.slice(call.toolName.length)}
    </code>
  )
  return (
    <Fold summary={summary}>
      <pre>{written(call.input)}</pre>
      {result !== undefined && <pre>{written(result)}</pre>}
    </Fold>
  )
}
