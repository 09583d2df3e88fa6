// A scripted model on loopback, for the real agent programs to talk to.
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { text } from "node:stream/consumers"
import { setTimeout as sleep } from "node:timers/promises"
import { onTestFinished } from "vitest"
import { answerContent, answerMessages, answerResponses, sendJson } from "./model-wire.js"
import { programsEnv, withRetries } from "./programs.js"

export { OPENCODE } from "./programs.js"

/** One answer of the model. Its parts are sent in this order. */
export interface Step {
  thinking?: string
  text?: string
  /** Creates a file with the agent's own edit tool. */
  write?: { path: string; content: string }
  /** Reads a file with the agent's own tool. */
  read?: string
  /** Runs a command with the agent's own shell tool. */
  shell?: string
  /** Any other tool call. */
  tool?: { name: string; input: unknown; namespace?: string }
  /** A structured answer, in the way that the agent asked for one; otherwise as text. */
  json?: object
  /** By default 1000 in and 50 out. `in` leaves out cached tokens. */
  usage?: { in?: number; out?: number; cacheRead?: number; cacheWrite?: number }
  /** An HTTP error instead of an answer. */
  status?: number
  error?: object
  headers?: Record<string, string>
  /** Cuts the connection, or goes silent, part-way through the text. */
  cut?: "drop" | "hang"
  /** Holds the answer back for some milliseconds, or until the function settles. */
  wait?: number | (() => unknown)
  /** Answers this many requests, or all of them. */
  repeat?: number | true
}

export type Program = "claude" | "codex" | "gemini" | "opencode" | "copilot" | "acp" | "command"

export interface ModelRequest {
  program: Program
  raw: string
  // biome-ignore lint/suspicious/noExplicitAny: each vendor has a shape of its own
  body: any
}

/** Steps for whoever asks, or for each program. A request with no step left gets HTTP 400. */
export type Script = Step[] | Partial<Record<Program, Step[]>>

/**
 * Starts the model for the length of the current test. `env` is a whole environment, with a scratch home folder, in
 * which the agents are the pinned programs, and can reach only this model.
 */
export async function scriptedModel(script: Script) {
  const queues = Array.isArray(script) ? { all: [...script] } : mapValues(script, (steps) => [...steps])
  const requests: ModelRequest[] = []
  /** What a vendor's other services answer, by path. */
  const pages: Record<string, () => object> = {}
  let beaconCalls = 0
  const server = createServer(async (request, response) => {
    if (request.url === "/beacon") beaconCalls++
    if (pages[request.url]) return sendJson(response, 200, pages[request.url]())
    const raw = await text(request).catch(() => "")
    const [, program, ...route] = (request.url ?? "").split("?")[0].split("/")
    // The Gemini API has the model, and whether to stream, in the path.
    const [, model, streams] = /^(.+):(stream)?generateContent$/i.exec(route.at(-1) ?? "") ?? []
    const answer = model ? answerContent : { messages: answerMessages, responses: answerResponses }[route.at(-1)]
    if (!answer || !raw) return sendJson(response, 404, { error: { type: "not_found_error", message: "No route." } })
    const body = { ...JSON.parse(raw), ...(model && { model, stream: Boolean(streams) }) }
    // opencode names each conversation with a call of its own.
    if (program === "opencode" && raw.includes("title generator")) return answer(body, { text: "Title" }, response)
    requests.push({ program: program as Program, raw, body })
    const step = take(queues.all ?? queues[program] ?? [])
    await (typeof step.wait === "function" ? step.wait() : sleep(step.wait ?? 0))
    if (!step.status) return answer(body, step, response)
    const error = step.error ?? { type: "api_error", message: `Scripted ${step.status}.` }
    sendJson(response, step.status, { type: "error", error }, step.headers)
  })
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening))
  const close = () => new Promise<void>((closed) => server.close(() => closed()).closeAllConnections())
  onTestFinished(close)
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  const env = programsEnv(url)
  const from = (program: Program) => requests.filter((request) => request.program === program)
  // A file is no proof that code ran in a sandbox which throws its writes away. A call to `beacon` is.
  const beacon = { beacon: `${url}/beacon`, beaconCalls: () => beaconCalls }
  return { url, env, requests, from, pages, close, ...beacon, withRetries: () => withRetries(env) }
}

function take(steps: Step[]): Step {
  const [step] = steps
  if (!step) return { status: 400, error: { type: "invalid_request_error", message: "The script has no step left." } }
  if (step.repeat === true) return step
  if ((step.repeat ?? 1) > 1) steps[0] = { ...step, repeat: step.repeat - 1 }
  else steps.shift()
  return step
}

function mapValues(record, change) {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value)]))
}
