// The process that does one job: see jobs.ts.
import { once } from "node:events"
import { LoopError } from "../api/basics.js"
import { onSlowSteps } from "../api/steps.js"
import { draft, explain, lint } from "./author.js"
import type { JobMessage, JobRequest } from "./jobs.js"
import { pickLoop } from "./project.js"
import { failureOf, inOneLine, resultOf } from "./results.js"
import { check, start } from "./runs.js"

/** Resolves once the job has answered, and a run that it started has ended. `interrupted` ends either. */
export async function doJob(interrupted: AbortSignal): Promise<void> {
  if (!process.send)
    throw new LoopError("no-server", "This command is only for `loop mcp` to start.", "Use `loop mcp`.")
  const unwanted = new AbortController()
  const giveUp = (): void => unwanted.abort()
  interrupted.addEventListener("abort", giveUp)
  process.on("disconnect", giveUp)
  const [request] = (await once(process, "message")) as [JobRequest]
  const stopTelling = onSlowSteps((slow) => {
    const step = slow.at(-1)
    if (step) void send({ doing: inOneLine(step.doing) })
  })
  const { result, goesOn } = await perform(request, unwanted.signal).then(
    ({ lines, goesOn }) => ({ result: resultOf(lines), goesOn }),
    (error) => ({ result: failureOf(error), goesOn: undefined }),
  )
  stopTelling()
  process.off("disconnect", giveUp)
  await send({ result })
  if (process.connected) process.disconnect()
  await goesOn
}

async function perform(
  request: JobRequest,
  signal: AbortSignal,
): Promise<{ lines: string[]; goesOn?: Promise<unknown> }> {
  if (request.tool === "draft") return { lines: await draft(request.input, signal) }
  const loop = pickLoop(request.input.loop)
  if (request.tool === "start") return start(loop, signal)
  return { lines: await { lint, explain, check }[request.tool](loop, signal) }
}

function send(message: JobMessage): Promise<unknown> {
  return new Promise((sent) => process.send?.({ job: message }, sent))
}
