import { messageOf } from "../errors.js"
import type { CheckCtx, CheckFunction } from "../plan/callbacks.js"
import { formatDuration } from "../plan/duration.js"
import { firstLine } from "../plan/wording.js"
import { bound } from "../process/output.js"
import { after } from "../process/run.js"
import type { CheckOutcome, CheckRunContext } from "./outcome.js"

type FunctionReply = Pick<CheckOutcome, "status" | "output">

/** Runs the user's own check. A function cannot be ended, so one that outlasts its signal is left behind. */
export async function runFunctionCheck(
  check: CheckFunction | undefined,
  { round, cwd, env, signal, timeoutMs, redact }: CheckCtx & Pick<CheckRunContext, "timeoutMs" | "redact">,
): Promise<CheckOutcome> {
  const start = performance.now()
  const limit = new AbortController()
  const stop = (): void => limit.abort()
  const clearTimer = timeoutMs === null ? undefined : after(timeoutMs, stop)
  signal.addEventListener("abort", stop)
  const stopped = new Promise<FunctionReply>((resolve) => {
    const output = signal.aborted || timeoutMs === null ? "stopped" : `timed out after ${formatDuration(timeoutMs)}`
    limit.signal.addEventListener("abort", () => resolve({ status: "failed", output }))
  })
  const reply = await Promise.race([stopped, call(check, { round, cwd, env: { ...env }, signal: limit.signal })])
  clearTimer?.()
  signal.removeEventListener("abort", stop)
  const text = bound(redact(reply.output), 16_000)
  const summary = firstLine(text).slice(0, 200) || reply.status
  return { status: reply.status, summary, output: text === summary ? "" : text, ms: performance.now() - start }
}

async function call(check: CheckFunction | undefined, ctx: CheckCtx): Promise<FunctionReply> {
  try {
    const reply = await check?.(ctx)
    const { ok, reason = "" } = typeof reply === "object" && reply !== null ? reply : { ok: reply }
    if (typeof ok === "boolean") return { status: ok ? "passed" : "failed", output: String(reason) }
    return { status: "unknown", output: "it returned neither a boolean nor { ok, reason }" }
  } catch (error) {
    return { status: "unknown", output: `it threw: ${messageOf(error)}` }
  }
}
