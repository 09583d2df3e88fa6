// Server-sent events. Each id says where in the state its event was read, so a reconnect goes on exactly from there.

import type { SSEStreamingApi } from "hono/streaming"
import { historyName, readPartialMessage, readTranscript, stampOf, transcriptRounds } from "../../api/watch.js"
import { plainJson } from "../json.js"
import { readListed } from "../read/row.js"
import type { PartialMessage } from "../views.js"
import type { Catalog } from "./catalog.js"

/** Just after event `seq` of `round` in one history. */
export interface Cursor {
  history: string
  round: number
  seq: number
}

const LIST_MS = 500
const LOOP_MS = 200
/** The row of a backlog is read from all its items, and would otherwise keep the server from answering. */
const REST = 10

/** `HISTORY.ROUND.SEQ`, or `HISTORY.ROUND` for the start of that round. */
export function parseCursor(text: string): Cursor | undefined {
  const [, history, round, seq = -1] = /^([0-9a-f]*)\.(\d{1,9})(?:\.(\d{1,15}))?$/.exec(text) ?? []
  return history === undefined ? undefined : { history, round: Number(round), seq: Number(seq) }
}

export async function streamList(stream: SSEStreamingApi, catalog: Catalog, after: number): Promise<void> {
  await stream.write("retry: 1000\n\n")
  for (let revision = after; !stream.aborted; await stream.sleep(LIST_MS)) {
    const changes = await catalog.changes(revision)
    if (changes.loops.length + changes.removed.length === 0) continue
    revision = changes.revision
    await stream.writeSSE({ event: "loops", id: String(revision), data: plainJson(changes) })
  }
}

export async function streamLoop(stream: SSEStreamingApi, dir: string, after: Cursor): Promise<void> {
  await stream.write("retry: 1000\n\n")
  const sent = { change: "", draft: "" }
  let place = { ...after, offset: 0 }
  for (let took = 0; !stream.aborted; await stream.sleep(Math.max(LOOP_MS, took * REST))) {
    const history = historyName(dir)
    if (history !== place.history) {
      place = { history, round: 0, seq: -1, offset: 0 }
      await stream.writeSSE({ event: "reset", id: `${history}.0`, data: plainJson({ history }) })
    }
    if (history) await sendTranscript(stream, dir, place)

    const text = await readPartialMessage(dir, place.round)
    const draft = plainJson({ round: text ? place.round : 0, text } satisfies PartialMessage)
    if (draft !== sent.draft) await stream.writeSSE({ event: "draft", data: draft })
    const start = performance.now()
    const row = plainJson(readListed(dir)?.row ?? null)
    took = performance.now() - start
    const change = stampOf(dir) + row
    if (change !== sent.change) await stream.writeSSE({ event: "change", data: row })
    Object.assign(sent, { change, draft })
  }
}

/** Sends what follows `place`, and moves it on. Rounds are listed first: once a later one exists, a round is whole. */
async function sendTranscript(stream: SSEStreamingApi, dir: string, place: Cursor & { offset: number }): Promise<void> {
  for (const round of transcriptRounds(dir).filter((round) => round >= place.round)) {
    const { events, end } = readTranscript(dir, round, round === place.round ? place.offset : 0)
    if (historyName(dir) !== place.history || stream.aborted) return
    for (const event of events.filter(({ seq }) => seq > place.seq)) {
      await stream.writeSSE({
        event: "transcript",
        id: `${place.history}.${round}.${event.seq}`,
        data: plainJson(event),
      })
      place.seq = event.seq
    }
    Object.assign(place, { round, offset: end })
  }
}
