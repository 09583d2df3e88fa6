import type { ComponentChildren, VNode } from "preact"
import { useLayoutEffect, useRef, useState } from "preact/hooks"
import type { LoopEvent } from "../../api/types.js"
import { STATE_WORDS, verdictState } from "../../api/words.js"
import type { LoopView, PartialMessage } from "../views.js"
import { Line } from "./evidence.js"
import { Fold, Pending, Prose } from "./pieces.js"
import { useLoaded } from "./source.js"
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

export function Transcript({ loop, round, live }: { loop: LoopView; round: number; live?: LiveEvents }): VNode {
  if (!live || round < live.from) return <Stored path={`loops/${loop.id}/rounds/${round}/transcript`} />
  const draft = live.draft?.round === round ? live.draft.text : ""
  return <Log events={live.events.filter((event) => event.round === round)} draft={draft} />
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

function Stored({ path }: { path: string }): VNode {
  const transcript = useLoaded<{ events: LoopEvent[] }>(path)
  return transcript.data ? <Log events={transcript.data.events} /> : <Pending of={transcript} />
}

/** Stays at its end as events come, unless the reader has scrolled up. */
function Log({ events, draft }: { events: LoopEvent[]; draft?: string }): VNode {
  const [most, setMost] = useState(PAGE)
  const pane = useRef<HTMLDivElement>(null)
  const following = useRef(true)
  useLayoutEffect(() => {
    if (pane.current && following.current) pane.current.scrollTop = pane.current.scrollHeight
  }, [events.length, draft])
  const keyOf = (event: LoopEvent & { toolCallId: string }): string => `${event.judge} ${event.toolCallId}`
  const results = new Map(
    events.flatMap((event) => (event.type === "tool-result" ? [[keyOf(event), event.output]] : [])),
  )
  const shown = events.filter(({ type }) => type !== "tool-result" && type !== "cost")
  const onScroll = ({ currentTarget: box }: { currentTarget: HTMLElement }): void => {
    following.current = box.scrollHeight - box.scrollTop - box.clientHeight < 40
  }
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a pane that scrolls must be reachable by keyboard
    <div class="log" role="log" aria-label="Transcript" tabIndex={0} ref={pane} onScroll={onScroll}>
      {shown.length === 0 && !draft && <p class="empty">Nothing has been said yet.</p>}
      {shown.length > most && (
        <button type="button" class="plain" onClick={() => setMost(most + PAGE)}>
          Show earlier ({figure(shown.length - most)} more)
        </button>
      )}
      {shown.slice(-most).map((event) => (
        <div key={event.seq} class={`said ${event.type}`}>
          {event.judge && event.type !== "vote" && <span class="small block">{event.judge}</span>}
          {entryOf(event, event.type === "tool-call" ? results.get(keyOf(event)) : undefined)}
        </div>
      ))}
      {draft && <p class="said prose draft">{draft}</p>}
    </div>
  )
}

function entryOf(event: LoopEvent, result: unknown): ComponentChildren {
  switch (event.type) {
    case "phase-start":
      return PHASES[event.phase]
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
