import { setTimeout as sleep } from "node:timers/promises"
import type { Client, WorkflowExecutionDescription } from "@temporalio/client"
import { LoopError, messageOf } from "../api/basics.js"
import { refuseNewer } from "../api/host.js"
import { Dispatcher } from "./dispatcher.js"
import {
  ANSWER,
  CANCEL,
  type ItemAnswer,
  type JobEnding,
  type JobState,
  type SliceOrder,
  WORKFLOW,
  workflowIdOf,
} from "./job.js"
import { loadClientSdk } from "./sdk.js"
import { type TemporalServer, unreachable } from "./server.js"

export interface JobView {
  dispatcher: Dispatcher
  queue: string
  /** Absent while the job is open. `terminated`: somebody ended its workflow by force. */
  ending?: JobEnding | "terminated"
  /** By item: the slices that Temporal has handed out or is about to. */
  pending: Map<number, { worker?: string; attempt: number; trouble?: string }>
}

export interface ListedJob {
  id: string
  open: boolean
  startedAt: number
}

type ClientModule = ReturnType<typeof loadClientSdk>
type Payloads =
  { payloads?: Parameters<ClientModule["defaultPayloadConverter"]["fromPayload"]>[0][] | null } | null | undefined

const ACTIVITY_QUEUE = 2
const SCHEDULED = 1
/** gRPC's CANCELLED, DEADLINE_EXCEEDED, INTERNAL (also a stream that was cut) and UNAVAILABLE. */
const AWAY_CODES = [1, 4, 13, 14]

/** Connects for as long as `use` takes. */
export async function withFleet<T>(server: TemporalServer, use: (fleet: Fleet) => Promise<T>): Promise<T> {
  const sdk = loadClientSdk()
  const connection = await sdk.Connection.connect({ ...server.connection, connectTimeout: "10s" }).catch((error) => {
    throw unreachable(server, error)
  })
  try {
    return await use(new Fleet(sdk, new sdk.Client({ connection, namespace: server.namespace })))
  } catch (error) {
    if (error instanceof sdk.NamespaceNotFoundError)
      throw new LoopError("fleet-namespace", `Temporal has no namespace "${server.namespace}".`, "Give --namespace.")
    if (!(error instanceof sdk.ServiceError) && !sdk.isGrpcServiceError(error)) throw error
    if (isAway(sdk, error)) throw unreachable(server, error.cause ?? error)
    throw new LoopError(
      "fleet-refused",
      `Temporal refused: ${messageOf(error.cause ?? error)}.`,
      "Check the namespace and the credentials.",
    )
  } finally {
    await connection.close()
  }
}

function isAway(sdk: ClientModule, error: unknown): boolean {
  const cause = error instanceof sdk.ServiceError ? error.cause : error
  return sdk.isGrpcServiceError(cause) && AWAY_CODES.includes(cause.code)
}

export class Fleet {
  constructor(
    private readonly sdk: ClientModule,
    private readonly client: Client,
  ) {}

  async start(jobState: JobState, queue: string): Promise<void> {
    const { id, lostAfterMs } = jobState.job
    // Taking over a large job means replaying its history, which on a busy worker outlasts the default of 10 s.
    const workflowTaskTimeout = Math.min(Math.max(lostAfterMs, 10_000), 120_000)
    try {
      await this.client.workflow.start(WORKFLOW, {
        workflowId: workflowIdOf(id),
        taskQueue: queue,
        args: [jobState],
        workflowTaskTimeout,
      })
    } catch (error) {
      throw error instanceof this.sdk.WorkflowExecutionAlreadyStartedError ? jobExists(id) : error
    }
  }

  async has(id: string): Promise<boolean> {
    return (await this.describe(id)) !== undefined
  }

  /** The job as its history tells it. */
  async read(id: string): Promise<JobView> {
    const described = await this.describe(id)
    if (!described) {
      throw new LoopError(
        "fleet-no-job",
        `Temporal knows no job "${id}" in this namespace.`,
        "`loop fleet status` lists the jobs. One that ended is forgotten after the namespace's retention; its branches stay.",
      )
    }
    const { events } = await this.client.workflow.getHandle(workflowIdOf(id), described.runId).fetchHistory()
    if (events?.at(-1)?.workflowExecutionContinuedAsNewEventAttributes) return this.read(id)
    const { dispatcher, ending, items } = this.replay(events ?? [])
    const pending: JobView["pending"] = new Map()
    for (const activity of described.raw.pendingActivities ?? []) {
      pending.set(items.get(activity.activityId ?? "") ?? -1, {
        worker: activity.state === SCHEDULED ? undefined : (activity.lastWorkerIdentity ?? undefined),
        attempt: activity.attempt ?? 1,
        trouble: activity.lastFailure?.message ?? undefined,
      })
    }
    const ended = ending ?? (["RUNNING", "CONTINUED_AS_NEW"].includes(described.status.name) ? undefined : "terminated")
    return { dispatcher, queue: described.taskQueue, pending, ending: ended }
  }

  /** Returns once the job has ended, in whatever way. A server that is away, as in a restart, is waited for. */
  async ended(id: string, onAway: () => void): Promise<void> {
    for (let told = false; ; told = true) {
      try {
        await this.client.workflow.getHandle(workflowIdOf(id)).result()
        return
      } catch (error) {
        if (error instanceof this.sdk.WorkflowFailedError) return
        if (!isAway(this.sdk, error)) throw error
      }
      if (!told) onAway()
      await sleep(1000)
    }
  }

  async list(most: number): Promise<ListedJob[]> {
    const jobs = new Map<string, ListedJob>()
    const query = `WorkflowType = '${WORKFLOW}' AND ExecutionStatus != 'ContinuedAsNew'`
    for await (const { workflowId, status, startTime } of this.client.workflow.list({ query })) {
      const id = workflowId.slice(workflowIdOf("").length)
      if (!jobs.has(id)) jobs.set(id, { id, open: status.name === "RUNNING", startedAt: startTime.getTime() })
      if (jobs.size >= most) break
    }
    return [...jobs.values()]
  }

  /** The workers that Temporal has heard from on this queue in the last few minutes. */
  async workers(queue: string): Promise<number> {
    const { pollers } = await this.client.workflowService.describeTaskQueue({
      namespace: this.client.options.namespace,
      taskQueue: { name: queue },
      taskQueueType: ACTIVITY_QUEUE,
    })
    return pollers.length
  }

  answer(id: string, reply: ItemAnswer): Promise<void> {
    return this.signal(id, ANSWER, reply)
  }

  cancel(id: string): Promise<void> {
    return this.signal(id, CANCEL)
  }

  private async signal(id: string, name: string, ...args: unknown[]): Promise<void> {
    try {
      await this.client.workflow.getHandle(workflowIdOf(id)).signal(name, ...args)
    } catch (error) {
      throw error instanceof this.sdk.WorkflowNotFoundError ? jobEnded(id) : error
    }
  }

  private async describe(id: string): Promise<WorkflowExecutionDescription | undefined> {
    try {
      return await this.client.workflow.getHandle(workflowIdOf(id)).describe()
    } catch (error) {
      if (error instanceof this.sdk.WorkflowNotFoundError) return undefined
      throw error
    }
  }

  /** `items` gives the item of each activity id. */
  private replay(events: HistoryEvent[]): { dispatcher: Dispatcher; ending?: JobEnding; items: Map<string, number> } {
    const first = <T>(list: Payloads): T => this.sdk.defaultPayloadConverter.fromPayload<T>(list?.payloads?.[0] ?? {})
    const jobState = first<JobState>(events[0]?.workflowExecutionStartedEventAttributes?.input)
    refuseNewer(jobState.job.format, `The job ${jobState.job.id}`)
    const dispatcher = new Dispatcher(jobState)
    const [items, scheduled] = [new Map<string, number>(), new Map<string, number>()]
    let ending: JobEnding | undefined
    for (const event of events) {
      const { activityTaskScheduledEventAttributes: begun, activityTaskCompletedEventAttributes: done } = event
      const { workflowExecutionSignaledEventAttributes: signal, workflowExecutionCompletedEventAttributes: end } = event
      const lost =
        event.activityTaskFailedEventAttributes ??
        event.activityTaskTimedOutEventAttributes ??
        event.activityTaskCanceledEventAttributes
      const item = scheduled.get(String((done ?? lost)?.scheduledEventId))
      if (begun?.activityType?.name === "slice") {
        const order = first<SliceOrder>(begun.input)
        dispatcher.start(order)
        scheduled.set(String(event.eventId), order.item)
        items.set(begun.activityId ?? "", order.item)
      } else if (item !== undefined && done) dispatcher.finish(item, first(done.result))
      else if (item !== undefined) dispatcher.lose(item)
      else if (signal?.signalName === ANSWER) dispatcher.answer(first(signal.input))
      else if (signal?.signalName === CANCEL || event.workflowExecutionCancelRequestedEventAttributes)
        dispatcher.cancelled = true
      else if (event.timerFiredEventAttributes) dispatcher.timeIsUp()
      else if (end) ending = first(end.result)
    }
    return { dispatcher, ending, items }
  }
}

type HistoryEvent = NonNullable<
  Awaited<ReturnType<ReturnType<Client["workflow"]["getHandle"]>["fetchHistory"]>>["events"]
>[number]

export function jobExists(id: string): LoopError {
  return new LoopError("fleet-job-exists", `There is already a job "${id}".`, "Give another --id, or none.")
}

export function jobEnded(id: string): LoopError {
  return new LoopError(
    "fleet-job-ended",
    `The job ${id} has ended.`,
    `See it with \`loop fleet status ${id}\`, or go on with \`loop fleet resume ${id}\`.`,
  )
}
