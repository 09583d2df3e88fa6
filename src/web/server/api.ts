// The routes under /api/v1/. They are public: docs/dashboard.md lists them.
import { existsSync } from "node:fs"
import type { RequestListener } from "node:http"
import { join } from "node:path"
import { gzipSync } from "node:zlib"
import { getRequestListener } from "@hono/node-server"
import type { Context } from "hono"
import { bodyLimit } from "hono/body-limit"
import { streamSSE } from "hono/streaming"
import { Hono } from "hono/tiny"
import type { ContentfulStatusCode } from "hono/utils/http-status"
import { LoopError, messageOf } from "../../api/basics.js"
import { parseObject } from "../../api/text.js"
import { FILES, loopsDir } from "../../state/paths.js"
import { readTranscript } from "../../state/transcript.js"
import { plainJson } from "../json.js"
import { readImage } from "../read/attempt.js"
import { historyName, type LoopReader, openLoop } from "../read/loop.js"
import { answer, type Fields, note, stop } from "./answers.js"
import { Catalog } from "./catalog.js"
import { parseCursor, streamList, streamLoop } from "./streams.js"

const MAX_BODY_BYTES = 256 * 1024
/** Histories kept in memory. */
const OPEN_LOOPS = 8
const STATUSES: Record<string, ContentfulStatusCode> = {
  "bad-request": 400,
  "not-found": 404,
  "question-gone": 409,
  "already-answered": 409,
  "not-running": 409,
  "message-too-long": 413,
}

export function apiListener(env: NodeJS.ProcessEnv): RequestListener {
  const home = loopsDir(env)
  const catalog = new Catalog(home)
  // The first reading is the slow one. If it fails, so will the request for the list, which says why.
  catalog.all().catch(() => {})
  const app = new Hono()
  app.get("/api/v1/loops", async (c) => json(c, await catalog.all()))
  app.get("/api/v1/events", (c) => {
    const after = resumeFrom(c) ?? "0"
    if (!/^\d+$/.test(after)) throw badCursor(after)
    return streamSSE(c, (stream) => streamList(stream, catalog, Number(after)))
  })
  const dirOf = (c: Context): string => {
    const dir = join(home, c.req.param("id") as string)
    return found([FILES.identity, FILES.journal].some((file) => existsSync(join(dir, file))) ? dir : undefined, "loop")
  }
  app.route("/api/v1/loops/:id{[\\w-]+}", reading(dirOf).route("/", writing(dirOf)))
  app.notFound(() => found<Response>(undefined, "route"))
  app.onError((error, c) => {
    const code = error instanceof LoopError ? error.code : "unreadable"
    return json(c, { error: { code, message: messageOf(error) } }, STATUSES[code] ?? 500)
  })
  return getRequestListener(app.fetch)
}

function reading(dirOf: (c: Context) => string): Hono {
  const readers = new Map<string, LoopReader>()
  const loopOf = (c: Context): LoopReader => {
    const dir = dirOf(c)
    const reader = readers.get(dir) ?? openLoop(dir)
    readers.delete(dir)
    readers.set(dir, reader)
    if (readers.size > OPEN_LOOPS) readers.delete(readers.keys().next().value as string)
    return reader
  }
  const number = (c: Context): number => Number(c.req.param("n"))
  return new Hono()
    .get("/", (c) => json(c, loopOf(c).view()))
    .get("/attempts/:n{\\d+}", (c) => json(c, found(loopOf(c).attempt(number(c)), "attempt")))
    .get("/attempts/:n{\\d+}/diff", async (c) => json(c, found(await loopOf(c).diff(number(c)), "attempt")))
    .get("/rounds/:n{\\d+}/transcript", (c) => json(c, { events: readTranscript(dirOf(c), number(c)).events }))
    .get("/rounds/:n{\\d+}/images/:name", (c) => {
      const { type, bytes } = found(readImage(dirOf(c), number(c), c.req.param("name")), "image")
      return c.body(new Uint8Array(bytes), 200, { "content-type": type })
    })
    .get("/receipt", async (c) => json(c, await (await import("../../receipt/receipt.js")).readReceipt(dirOf(c))))
    .get("/events", (c) => {
      const dir = dirOf(c)
      const after = resumeFrom(c) ?? `${historyName(dir)}.0`
      const cursor = parseCursor(after)
      if (!cursor) throw badCursor(after)
      return streamSSE(c, (stream) => streamLoop(stream, dir, cursor))
    })
}

function writing(dirOf: (c: Context) => string): Hono {
  const tooLong = (): never => {
    throw new LoopError("message-too-long", `The request is over ${MAX_BODY_BYTES} bytes.`, "Send a shorter text.")
  }
  const limit = bodyLimit({ maxSize: MAX_BODY_BYTES, onError: tooLong })
  const accept = (act: (dir: string, fields: Fields) => void) => async (c: Context) => {
    const fields = parseObject<Fields>((await c.req.text()) || "{}")
    if (!fields) throw new LoopError("bad-request", "The body is not a JSON object.", "Send one.")
    act(dirOf(c), fields)
    return json(c, { accepted: true }, 202)
  }
  const answering = (approved: boolean) => accept((dir, fields) => answer(dir, approved, fields))
  return new Hono()
    .post("/approve", limit, answering(true))
    .post("/reject", limit, answering(false))
    .post("/notes", limit, accept(note))
    .post("/stop", limit, accept(stop))
}

function json(c: Context, value: unknown, status: ContentfulStatusCode = 200): Response {
  const text = plainJson(value)
  const headers = { "content-type": "application/json" }
  if (text.length < 4096 || !/\bgzip\b/.test(c.req.header("accept-encoding") ?? ""))
    return c.body(text, status, headers)
  return c.body(new Uint8Array(gzipSync(text)), status, { ...headers, "content-encoding": "gzip" })
}

function resumeFrom(c: Context): string | undefined {
  return c.req.header("last-event-id") ?? c.req.query("after")
}

function badCursor(text: string): LoopError {
  return new LoopError("bad-request", `"${text}" is not the id of an event.`, "Leave it out to start at the beginning.")
}

function found<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw new LoopError("not-found", `There is no such ${what}.`, "Check the address.")
  return value
}
