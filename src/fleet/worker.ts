import { hostname } from "node:os"
import { fileURLToPath } from "node:url"
import type { Client } from "@temporalio/client"
import { LoopError, messageOf } from "../api/basics.js"
import { createRedactor } from "../api/text.js"
import { Bases, openWorkerFolder } from "./bases.js"
import { type Activities, OVERDRAWN, workflowIdOf } from "./job.js"
import { loadWorkerSdk } from "./sdk.js"
import { isCloud, type TemporalServer, unreachable } from "./server.js"
import { type ActivityContext, announceEnding, runSlice } from "./slice.js"

export interface WorkerOptions {
  server: TemporalServer
  queue: string
  /** Slices at a time. */
  slots: number
  /** Running slices save their work and end, and then the worker does. */
  stop: AbortSignal
  onReady(identity: string): void
  say(subject: string, text: string): void
}

type WorkerModule = ReturnType<typeof loadWorkerSdk>

/** Heartbeats also bring back a cancellation, so they are frequent. */
const BEAT_MS = 1000
/** Temporal Cloud bills each one that is sent. The SDK still sends them in time for a shorter --lost-after. */
const CLOUD_BEAT_MS = 15_000

/** Serves a queue until it is stopped. */
export async function runWorker(options: WorkerOptions): Promise<void> {
  const { server, stop } = options
  const sdk = loadWorkerSdk()
  installLogger(sdk, options)
  const connection = await sdk.NativeConnection.connect(server.connection).catch((error) => {
    throw unreachable(server, error)
  })
  const bases = new Bases()
  // Without it, what a dead worker left would run on until this one got its first slice.
  const folder = await openWorkerFolder()
  const identity = `${process.pid}@${hostname()}`
  try {
    const worker = await sdk.Worker.create({
      connection,
      identity,
      namespace: server.namespace,
      taskQueue: options.queue,
      activities: activitiesOf(sdk, bases, options),
      workflowBundle: { codePath: fileURLToPath(new URL("fleet/workflow.js", import.meta.url)) },
      // See scripts/assets/fleet.mjs.
      reuseV8Context: false,
      // The default is 5 s by the clock, which a busy or paused machine passes. Node 20 can crash when that fires.
      isolateExecutionTimeout: "24h",
      workflowThreadPoolSize: 1,
      maxCachedWorkflows: 20,
      maxConcurrentWorkflowTaskExecutions: 4,
      maxConcurrentActivityTaskExecutions: options.slots,
      maxHeartbeatThrottleInterval: isCloud(server) ? CLOUD_BEAT_MS : BEAT_MS,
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
    await bases.trim(0)
    await folder.dispose()
    await connection.close().catch(() => {})
  }
}

function installLogger(sdk: WorkerModule, { say }: WorkerOptions): void {
  // A failed slice has already been reported in its own words.
  const logger = new sdk.DefaultLogger("WARN", ({ message, meta }) => {
    const { error, sdkComponent, activityType } = (meta ?? {}) as Record<string, unknown>
    if (!activityType) say(`temporal ${sdkComponent ?? ""}`.trim(), error ? `${message}: ${messageOf(error)}` : message)
  })
  const logging = { filter: { core: "ERROR", other: "ERROR" }, forward: {} }
  sdk.Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging } })
}

function activitiesOf(sdk: WorkerModule, bases: Bases, options: WorkerOptions): Activities {
  // An agent must not be able to approve its own work, or to submit more.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("TEMPORAL_")))
  const redactor = createRedactor(process.env)

  async function withHeartbeat<T>(job: string, act: (context: ActivityContext) => Promise<T>): Promise<T> {
    const activity = sdk.Context.current()
    const { attempt, heartbeatDetails: reportedUsd = 0 } = activity.info
    // Temporal hands the last heartbeat to the next try, so what a lost machine had spent is not lost with it.
    let usd: number = reportedUsd
    const reportUsd = (total: number): void => {
      usd = total
      activity.heartbeat(usd)
    }
    const beats = setInterval(() => reportUsd(usd), BEAT_MS)
    const isOverdrawn = (): Promise<boolean> => askOverdrawn(activity.client, job)
    const say = (key: string, text: string): void => options.say(`${job} ${key}`.trim(), redactor.text(text))
    try {
      const signal = activity.cancellationSignal
      return await act({ bases, env, say, attempt, signal, reportedUsd, reportUsd, isOverdrawn })
    } catch (error) {
      say("", messageOf(error))
      // Temporal stores a failure's message, stack and causes.
      throw Object.assign(new Error(redactor.text(messageOf(error))), { stack: "" })
    } finally {
      clearInterval(beats)
    }
  }
  return {
    slice: (order) => withHeartbeat(order.job.id, (context) => runSlice(order, context)),
    announce: (notice) => withHeartbeat(notice.job.id, (context) => announceEnding(notice, context)),
  }
}

/** Temporal may hand the question to a worker that is paused or dead, so one that takes long is put again. */
async function askOverdrawn(client: Client, job: string, waitMs = 5000): Promise<boolean> {
  try {
    return await client.withDeadline(Date.now() + waitMs, () =>
      client.workflow.getHandle(workflowIdOf(job)).query(OVERDRAWN),
    )
  } catch (error) {
    if (waitMs > 60_000) throw error
    return askOverdrawn(client, job, waitMs * 2)
  }
}
