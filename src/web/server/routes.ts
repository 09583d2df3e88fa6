// The routes under /api/v1/. They are public: docs/dashboard.md lists them.

import type { RequestListener } from "node:http"
import { gzipSync } from "node:zlib"
import { getRequestListener } from "@hono/node-server"
import type { Context } from "hono"
import { bodyLimit } from "hono/body-limit"
import { streamSSE } from "hono/streaming"
import { Hono } from "hono/tiny"
import type { ContentfulStatusCode } from "hono/utils/http-status"
import { LoopError, messageOf } from "../../api/basics.js"
import type { DiffReader } from "../../api/changes.js"
import { type Located, locateById } from "../../api/find.js"
import { retry } from "../../api/retry.js"
import { readReview, readReviewOutline, reviewDiffReader } from "../../api/review.js"
import { answer, say, stop } from "../../api/steer.js"
import { parseObject } from "../../api/text.js"
import { historyName, readImage, readTranscript, rememberRestingParts } from "../../api/watch.js"
import { plainJson } from "../json.js"
import { type LoopReader, openLoop } from "../read/loop.js"
import { Catalog } from "./catalog.js"
import { parseCursor, streamList, streamLoop } from "./streams.js"

type RequestFields = Record<string, unknown>

const MAX_BODY_BYTES = 256 * 1024
/** Histories kept in memory. */
const OPEN_LOOPS = 8
const STATUSES: Record<string, ContentfulStatusCode> = {
  "bad-request": 400,
  "not-a-person": 403,
  "not-found": 404,
  "never-ran": 404,
  "question-gone": 409,
  "question-open": 409,
  "already-answered": 409,
  "needs-yes-or-no": 409,
  "not-parked": 409,
  "which-part": 409,
  "not-running": 409,
  "message-too-long": 413,
}

export function apiListener(env: NodeJS.ProcessEnv): RequestListener {
  rememberRestingParts()
  const catalog = new Catalog(env)
  // The first reading is the slow one. If it fails, so will the request for the list, which says why.
  catalog.all().catch(() => {})
  const app = new Hono()
  app.get("/api/v1/loops", async (c) => json(c, await catalog.all()))
  app.get("/api/v1/search", async (c) => json(c, { ids: await catalog.search(c.req.query("words") ?? "") }))
  app.get("/api/v1/events", (c) => {
    const after = resumeFrom(c) ?? "0"
    if (!/^\d+$/.test(after)) throw badCursor(after)
    return streamSSE(c, (stream) => streamList(stream, catalog, Number(after)))
  })
  const loopOf = (c: Context): Located => found(locateById(c.req.param("id") as string, env), "loop")
  app.route("/api/v1/loops/:id{[\\w-]+}", reading(loopOf, env).route("/", writing(loopOf, env)))
  app.notFound(() => found<Response>(undefined, "route"))
  app.onError((error, c) => {
    const code = error instanceof LoopError ? error.code : "unreadable"
    return json(c, { error: { code, message: messageOf(error) } }, STATUSES[code] ?? 500)
  })
  return getRequestListener(app.fetch)
}

function reading(locate: (c: Context) => Located, env: NodeJS.ProcessEnv): Hono {
  const dirOf = (c: Context): string => locate(c).dir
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
    .get("/attempts/:n{\\d+}/diff/:key?", async (c) => diff(c, found(await loopOf(c).diff(number(c)), "attempt")))
    .get("/attempts/:n{\\d+}/diagnostics", (c) =>
      json(c, { checks: found(loopOf(c).diagnostics(number(c)), "attempt") }),
    )
    .get("/rounds/:n{\\d+}/transcript", (c) => json(c, { events: readTranscript(dirOf(c), number(c)).events }))
    .get("/rounds/:n{\\d+}/images/:name", (c) => {
      const { type, bytes } = found(readImage(dirOf(c), number(c), c.req.param("name")), "image")
      return c.body(new Uint8Array(bytes), 200, { "content-type": type })
    })
    .get("/review", async (c) => json(c, await readReview(locate(c), {}, env)))
    .get("/review/diff/:key?", async (c) => diff(c, await reviewDiffReader(locate(c), env)))
    .get("/review/outline", async (c) => json(c, await readReviewOutline(locate(c), env)))
    .get("/roles", async (c) => json(c, await (await import("../../api/roles.js")).readRoles(locate(c), env)))
    .get("/receipt", async (c) => {
      const { readReceipt } = await import("../../api/receipt.js")
      return json(c, await readReceipt(dirOf(c), env, loopOf(c).history))
    })
    .get("/events", (c) => {
      const dir = dirOf(c)
      const after = resumeFrom(c) ?? `${historyName(dir)}.0`
      const cursor = parseCursor(after)
      if (!cursor) throw badCursor(after)
      return streamSSE(c, (stream) => streamLoop(stream, dir, cursor))
    })
}

/** The whole change, or the file that the route's `key` names. */
async function diff(c: Context, reader: DiffReader): Promise<Response> {
  const key = c.req.param("key")
  return json(c, key ? { hunks: found((await reader.hunks([key])).get(key), "file") } : await reader.whole())
}

function writing(loopOf: (c: Context) => Located, env: NodeJS.ProcessEnv): Hono {
  const tooLong = (): never => {
    throw new LoopError("message-too-long", `The request is over ${MAX_BODY_BYTES} bytes.`, "Send a shorter text.")
  }
  const limit = bodyLimit({ maxSize: MAX_BODY_BYTES, onError: tooLong })
  const accept = (act: (loop: Located, fields: RequestFields) => unknown) => async (c: Context) => {
    const fields = parseObject<RequestFields>((await c.req.text()) || "{}")
    if (!fields) throw new LoopError("bad-request", "The body is not a JSON object.", "Send one.")
    await act(loopOf(c), fields)
    return json(c, { accepted: true }, 202)
  }
  // The question must be named, or a page that has fallen behind could approve what nobody has seen.
  const answering = (approved: boolean) => (loop: Located, fields: RequestFields) =>
    answer(loop, approved, { ...questionIn(fields), reason: textOf(fields, "reason", !approved) }, env)
  const noting = (loop: Located, fields: RequestFields) => say(loop, textOf(fields, "text"), env, meantBy(fields))
  const retrying = (loop: Located, fields: RequestFields) => retry(loop, textOf(fields, "part"), env)
  const stopping = async (loop: Located): Promise<void> => {
    const { stopped } = await stop(loop, { wait: false })
    if (!stopped) throw new LoopError("not-running", "The loop is not running.", "There is nothing to stop.")
  }
  return new Hono()
    .post("/approve", limit, accept(answering(true)))
    .post("/reject", limit, accept(answering(false)))
    .post("/notes", limit, accept(noting))
    .post("/retry", limit, accept(retrying))
    .post("/stop", limit, accept(stopping))
}

function questionIn(fields: RequestFields): { question: string; digest?: string } {
  return { question: textOf(fields, "question"), digest: "digest" in fields ? textOf(fields, "digest") : undefined }
}

function meantBy(fields: RequestFields): Parameters<typeof say>[3] {
  if (fields.question === null) return { question: null }
  return "question" in fields || "digest" in fields ? questionIn(fields) : {}
}

function textOf(fields: RequestFields, key: string, required = true): string {
  const value = fields[key] ?? ""
  if (typeof value === "string" && (value.trim() || !required)) return value
  throw new LoopError("bad-request", `"${key}" must be text${required ? ", and not empty" : ""}.`, "Send it again.")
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
