import { hostname } from "node:os"
import { fileURLToPath } from "node:url"
import { LoopError, messageOf } from "../errors.js"
import { createRedactor } from "../process/redact.js"
import { announceEnding } from "./announce.js"
import { type Activities, OVERDRAWN, workflowIdOf } from "./job.js"
import { loadWorkerSdk } from "./sdk.js"
import { type Server, unreachable } from "./server.js"
import { runSlice, type SliceSite } from "./slice.js"
import { Yard } from "./yard.js"

export interface WorkerOptions {
  server: Server
  queue: string
  /** Slices at a time. */
  slots: number
  /** Running slices save their work and end, and then the worker does. */
  stop: AbortSignal
  onReady(identity: string): void
  say(subject: string, text: string): void
}

type Sdk = ReturnType<typeof loadWorkerSdk>

/** Heartbeats also bring back a cancellation, so they are frequent. */
const BEAT_MS = 1000

/** Serves a queue until it is stopped. */
export async function runWorker(options: WorkerOptions): Promise<void> {
  const { server, stop } = options
  const sdk = loadWorkerSdk()
  install(sdk, options)
  const connection = await sdk.NativeConnection.connect(server.connection).catch((error) => {
    throw unreachable(server, error)
  })
  const yard = new Yard()
  const identity = `${process.pid}@${hostname()}`
  try {
    await yard.sweep()
    const worker = await sdk.Worker.create({
      connection,
      identity,
      namespace: server.namespace,
      taskQueue: options.queue,
      activities: activitiesOf(sdk, yard, options),
      workflowBundle: { codePath: fileURLToPath(new URL("fleet/workflow.js", import.meta.url)) },
      // See scripts/assets/fleet.mjs.
      reuseV8Context: false,
      // The default is 5 s by the clock, which a busy or paused machine passes. Node 20 can crash when that fires.
      isolateExecutionTimeout: "24h",
      workflowThreadPoolSize: 1,
      maxCachedWorkflows: 20,
      maxConcurrentWorkflowTaskExecutions: 4,
      maxConcurrentActivityTaskExecutions: options.slots,
      maxHeartbeatThrottleInterval: BEAT_MS,
      stickyQueueScheduleToStartTimeout: "2s",
    }).catch((error) => {
      throw new LoopError(
        "fleet-refused",
        `The worker could not start: ${messageOf(error)}`,
        "Check the namespace and the credentials.",
      )
    })
    if (stop.aborted) return
    const running = worker.run()
    stop.addEventListener("abort", () => worker.shutdown(), { once: true })
    options.onReady(identity)
    await running
  } finally {
    await yard.close()
    await connection.close().catch(() => {})
  }
}

function install(sdk: Sdk, { say }: WorkerOptions): void {
  // A failed slice has already been reported in its own words.
  const logger = new sdk.DefaultLogger("WARN", ({ message, meta }) => {
    const { error, sdkComponent, activityType } = (meta ?? {}) as Record<string, unknown>
    if (!activityType) say(`temporal ${sdkComponent ?? ""}`.trim(), error ? `${message}: ${messageOf(error)}` : message)
  })
  const logging = { filter: { core: "ERROR", other: "ERROR" }, forward: {} }
  sdk.Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging } })
}

function activitiesOf(sdk: Sdk, yard: Yard, options: WorkerOptions): Activities {
  // An agent must not be able to approve its own work, or to submit more.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("TEMPORAL_")))
  const redactor = createRedactor(process.env)

  async function attended<T>(job: string, act: (site: SliceSite) => Promise<T>): Promise<T> {
    const context = sdk.Context.current()
    // Temporal hands the last heartbeat to the next try, so what a lost machine had spent is not lost with it.
    let usd: number = context.info.heartbeatDetails ?? 0
    const beats = setInterval(() => context.heartbeat(usd), BEAT_MS)
    const budget: SliceSite["budget"] = {
      lastReported: usd,
      report(total) {
        usd = total
        context.heartbeat(usd)
      },
      isOverdrawn: () => context.client.workflow.getHandle(workflowIdOf(job)).query(OVERDRAWN),
    }
    const say = (key: string, text: string): void => options.say(`${job} ${key}`.trim(), redactor.text(text))
    try {
      return await act({ yard, env, say, budget, attempt: context.info.attempt, signal: context.cancellationSignal })
    } catch (error) {
      say("", messageOf(error))
      // Temporal stores a failure's message, stack and causes.
      throw Object.assign(new Error(redactor.text(messageOf(error))), { stack: "" })
    } finally {
      clearInterval(beats)
    }
  }
  return {
    slice: (order) => attended(order.job.id, (site) => runSlice(order, site)),
    announce: (notice) => attended(notice.job.id, (site) => announceEnding(notice, site)),
  }
}
