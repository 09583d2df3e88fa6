import { once } from "node:events"
import { request as httpRequest, type IncomingMessage } from "node:http"
import { request as httpsRequest } from "node:https"
import { isIP } from "node:net"
import { unescape as percentDecode } from "node:querystring"
import { setTimeout as sleep } from "node:timers/promises"
import { connect, type TLSSocket } from "node:tls"
import { after } from "../process/run.js"
import { parseHost } from "../workspace/sandbox/hosts.js"
import { tunnel, upstreamFor } from "../workspace/sandbox/proxy.js"

const PAUSES_MS = [500, 2000]
const ATTEMPT_MS = 8000
const MAX_RETRY_AFTER_MS = 10_000

interface Failure {
  why: string
  /** The least wait before another try. Absent when another try would meet the same answer. */
  retryInMs?: number
}

/**
 * Posts JSON, at most three times. Returns why it failed, or undefined once it was accepted. The address is itself a
 * credential, so nothing that could repeat it (an error's message, a response's body) goes into the reason.
 */
export async function post(address: string, body: object, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  for (let tries = 1; ; tries++) {
    const failure = await attempt(new URL(address), JSON.stringify(body), env)
    if (!failure) return undefined
    const pause = PAUSES_MS[tries - 1]
    if (pause === undefined || failure.retryInMs === undefined || failure.retryInMs > MAX_RETRY_AFTER_MS) {
      return tries === 1 ? failure.why : `${failure.why} (tried ${tries} times)`
    }
    await sleep(Math.max(pause, failure.retryInMs))
  }
}

async function attempt(url: URL, body: string, env: NodeJS.ProcessEnv): Promise<Failure | undefined> {
  const headers: Record<string, string> = {
    "content-type": "application/json",
    "user-agent": "untilmet",
    host: url.host,
  }
  // Node's own reading of a login throws on a bare %.
  if (url.username || url.password) {
    const login = percentDecode(`${url.username}:${url.password}`)
    headers.authorization = `Basic ${Buffer.from(login).toString("base64")}`
    url.username = url.password = ""
  }
  const late = new AbortController()
  const { signal } = late
  const cancelTimer = after(ATTEMPT_MS, () => late.abort())
  let proxied: TLSSocket | undefined
  try {
    const secure = url.protocol === "https:"
    proxied = secure ? await throughProxy(url, env, signal) : undefined
    const route = proxied ? { createConnection: () => proxied } : { agent: false }
    const request = (secure ? httpsRequest : httpRequest)(url, { method: "POST", headers, signal, ...route })
    const [response] = (await once(request.on("error", () => {}).end(body), "response")) as [IncomingMessage]
    response.destroy()
    return refusal(response)
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    if (signal.aborted) return { why: `it did not answer in ${ATTEMPT_MS / 1000}s`, retryInMs: 0 }
    return { why: `it could not be reached${code ? `: ${code}` : ""}`, retryInMs: 0 }
  } finally {
    proxied?.destroy()
    cancelTimer()
  }
}

/** Undefined where no HTTPS_PROXY of the kind http:// applies. Node itself ignores that variable. */
async function throughProxy(url: URL, env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<TLSSocket | undefined> {
  const target = { name: parseHost(url.host)?.name ?? url.hostname, port: Number(url.port) || 443 }
  const proxy = env.https_proxy || env.HTTPS_PROXY ? upstreamFor(target, env) : undefined
  if (proxy?.protocol !== "http:") return undefined
  const socket = await tunnel(proxy, target, signal)
  return connect({ socket, host: target.name, servername: isIP(target.name) ? undefined : target.name })
}

/** A redirect is not followed: that would turn the POST into a GET, whose 200 would pass for a delivery. */
function refusal({ statusCode: status = 0, headers }: IncomingMessage): Failure | undefined {
  if (status < 300) return undefined
  const why = `it answered HTTP ${status}`
  if (status < 400) return { why: `${why}, a redirect, so give the final address` }
  if (status < 500 && status !== 408 && status !== 429) return { why }
  return { why, retryInMs: Number(headers["retry-after"]) * 1000 || 0 }
}
