// Runs inside Temporal's sandbox, from the bundle that scripts/assets/fleet.mjs builds. Running jobs replay it, so a
// change to which commands it gives, or to the Dispatcher's choices, needs `patched()`.
import {
  ActivityCancellationType,
  CancellationScope,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  proxyActivities,
  setHandler,
  sleep,
  workflowInfo,
} from "@temporalio/workflow"
import { Dispatcher } from "./dispatcher.js"
import {
  type Activities,
  ANSWER,
  CANCEL,
  type ItemAnswer,
  type JobEnding,
  type JobState,
  jobRefOf,
  OVERDRAWN,
} from "./job.js"

/** Running slices must end before a new history can begin, so each history is long enough to make that pause rare. */
const EVENTS_A_SLOT = 40

export async function untilmetJob(jobState: JobState): Promise<JobEnding> {
  const dispatcher = new Dispatcher(jobState)
  const { slice } = proxyActivities<Activities>({
    // A slice may wait out an agent's weekly usage limit. Heartbeats tell whether it is alive.
    startToCloseTimeout: "30 days",
    heartbeatTimeout: dispatcher.job.lostAfterMs,
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    retry: { initialInterval: "1s", maximumInterval: "5m", maximumAttempts: 12 },
  })
  const slices = new CancellationScope({ cancellable: true })
  const cancel = (): void => {
    dispatcher.cancelled = true
    slices.cancel()
  }
  setHandler(defineSignal<[ItemAnswer]>(ANSWER), (reply) => dispatcher.answer(reply))
  setHandler(defineSignal(CANCEL), cancel)
  setHandler(defineQuery<boolean>(OVERDRAWN), () => dispatcher.overdrawn)
  CancellationScope.current().cancelRequested.catch(cancel)
  // The workflow's only timer, which is how a reader of its history knows it. No worker's own clock counts.
  const { deadline } = dispatcher.job
  const timeIsUp = (): void => {
    dispatcher.timeIsUp()
    slices.cancel()
  }
  if (deadline !== undefined) sleep(Math.max(1, deadline - Date.now())).then(timeIsUp, () => {})

  const historyIsFull = (): boolean =>
    workflowInfo().continueAsNewSuggested && workflowInfo().historyLength > dispatcher.job.atOnce * EVENTS_A_SLOT
  const canAct = (): boolean =>
    historyIsFull() ? dispatcher.running === 0 : Boolean(dispatcher.next() ?? dispatcher.ending())

  return CancellationScope.nonCancellable(async () => {
    for (;;) {
      await condition(canAct)
      const ending = dispatcher.ending()
      if (ending) return announce(dispatcher, ending)
      if (historyIsFull()) return continueAsNew<typeof untilmetJob>(dispatcher.toState())
      for (let order = dispatcher.next(); order; order = dispatcher.next()) {
        const started = order
        dispatcher.start(started)
        slices
          .run(() => slice(started))
          .then(
            (result) => dispatcher.finish(started.item, result),
            () => dispatcher.lose(started.item),
          )
      }
    }
  })
}

async function announce(dispatcher: Dispatcher, ending: JobEnding): Promise<JobEnding> {
  if (!dispatcher.job.notifies) return ending
  const activities = proxyActivities<Activities>({ startToCloseTimeout: "30m", retry: { maximumAttempts: 3 } })
  const rounds = dispatcher.rows.reduce((sum, row) => sum + row[2], 0)
  const unknown = dispatcher.toState().usdUnknown ? ". An agent reported no spend, so the true total is unknown." : ""
  const notice = {
    job: jobRefOf(dispatcher.job),
    ending,
    reason: dispatcher.summary() + unknown,
    rounds,
    usd: dispatcher.usd,
  }
  // A failure to notify changes no ending.
  await activities.announce(notice).catch(() => {})
  return ending
}
