import { unescape as percentDecode } from "node:querystring"
import { setTimeout as sleep } from "node:timers/promises"
import { after } from "../process/run.js"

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
export async function post(address: string, body: object): Promise<string | undefined> {
  for (let tries = 1; ; tries++) {
    const failure = await attempt(new URL(address), JSON.stringify(body))
    if (!failure) return undefined
    const pause = PAUSES_MS[tries - 1]
    if (pause === undefined || failure.retryInMs === undefined || failure.retryInMs > MAX_RETRY_AFTER_MS) {
      return tries === 1 ? failure.why : `${failure.why} (tried ${tries} times)`
    }
    await sleep(Math.max(pause, failure.retryInMs))
  }
}

async function attempt(url: URL, body: string): Promise<Failure | undefined> {
  const headers = new Headers({ "content-type": "application/json" })
  // fetch() refuses an address that holds a user or password.
  if (url.username || url.password) {
    const login = percentDecode(`${url.username}:${url.password}`)
    headers.set("authorization", `Basic ${Buffer.from(login).toString("base64")}`)
    url.username = url.password = ""
  }
  const late = new AbortController()
  const { signal } = late
  const cancelTimer = after(ATTEMPT_MS, () => late.abort())
  try {
    // Following a redirect would turn the POST into a GET, whose 200 would pass for a delivery.
    const response = await fetch(url, { method: "POST", headers, body, redirect: "manual", signal })
    await response.body?.cancel()
    return response.ok ? undefined : refusal(response)
  } catch (error) {
    const { cause } = error as Error & { cause?: { code?: string } }
    if (signal.aborted) return { why: `it did not answer in ${ATTEMPT_MS / 1000}s`, retryInMs: 0 }
    return { why: `it could not be reached${cause?.code ? `: ${cause.code}` : ""}`, retryInMs: 0 }
  } finally {
    cancelTimer()
  }
}

function refusal({ status, headers }: Response): Failure {
  const why = `it answered HTTP ${status}`
  if (status < 400) return { why: `${why}, a redirect, so give the final address` }
  if (status < 500 && status !== 408 && status !== 429) return { why }
  return { why, retryInMs: Number(headers.get("retry-after")) * 1000 || 0 }
}
