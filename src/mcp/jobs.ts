// A call that reads a loop's file or runs something gets a process of its own. So a config that prints, crashes or
// hangs cannot touch the protocol, and a run can outlive the server.
import { type ChildProcess, fork } from "node:child_process"
import { once } from "node:events"
import { setTimeout as sleep } from "node:timers/promises"
import { LoopError } from "../api/basics.js"
import { failureOf, resultOf, type ToolResult } from "./results.js"
import { MAX_WAIT_SECONDS, type ToolInput } from "./tools.js"

type JobTool = "draft" | "lint" | "explain" | "start" | "check"

export type JobRequest = { [Tool in JobTool]: { tool: Tool; input: ToolInput<Tool> } }[JobTool]

/** A job sends any number of the first, and then one of the second, each as `{ job }`. */
export type JobMessage = { doing: string } | { result: ToolResult }

interface PendingJob {
  child: ChildProcess
  result: Promise<ToolResult>
  doing?: string
}

const pending = new Map<string, PendingJob>()

/** Waits for as long as a client will. The same request made again goes on waiting for the same job. */
export async function askJob(request: JobRequest, cancelled: AbortSignal): Promise<ToolResult> {
  const key = JSON.stringify(request)
  const job = pending.get(key) ?? begin(request, key)
  const timeUp = sleep(MAX_WAIT_SECONDS * 1000, undefined, { signal: cancelled, ref: false }).catch(() => {})
  const result = await Promise.race([job.result, timeUp])
  if (!result && !cancelled.aborted) {
    const doing = job.doing ? ` It is ${job.doing}.` : ""
    return resultOf([
      `Not finished yet.${doing} Call \`${request.tool}\` again with the same arguments to go on waiting.`,
    ])
  }
  pending.delete(key)
  if (!result) letGo(job.child)
  return result ?? resultOf(["Cancelled."])
}

/** Ends every job that has not answered. A run that was started has. */
export function endJobs(): void {
  for (const { child } of pending.values()) letGo(child)
}

function begin(request: JobRequest, key: string): PendingJob {
  const child = fork(process.argv[1] as string, ["mcp-job"], {
    detached: true,
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  })
  const answered = new Promise<ToolResult>((resolve) =>
    // A config, or what it imports, may send messages too.
    child.on("message", (sent: { job?: JobMessage } | null) => {
      const message = sent?.job
      if (!message) return
      if ("result" in message) resolve(message.result)
      else job.doing = message.doing
    }),
  )
  const died = once(child, "disconnect").then(() => {
    const next = "Look for process.exit in the loop's config. If there is none, tell the user."
    throw new LoopError("job-died", `The process for \`${request.tool}\` ended without an answer.`, next)
  })
  const job: PendingJob = { child, result: Promise.race([answered, died]).catch(failureOf) }
  pending.set(key, job)
  child.send(request, () => {})
  child.unref()
  // Any other answer that nobody is waiting for would be about earlier files by the time it is read.
  if (request.tool !== "draft") void job.result.then(() => pending.get(key) === job && pending.delete(key))
  return job
}

/** A job that loses its channel before it has answered ends what it is doing. */
function letGo(child: ChildProcess): void {
  if (child.connected) child.disconnect()
}
