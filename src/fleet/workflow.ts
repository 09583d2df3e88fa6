// Runs inside Temporal's sandbox, from the bundle that scripts/assets/fleet.mjs builds. Running jobs replay it, so a
// change to which commands it gives, or to the Board's choices, needs `patched()`.
import {
  ActivityCancellationType,
  CancellationScope,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  proxyActivities,
  setHandler,
  workflowInfo,
} from "@temporalio/workflow"
import { Board } from "./board.js"
import {
  type Activities,
  ANSWER,
  briefOf,
  CANCEL,
  type JobEnding,
  OVERDRAWN,
  type Reply,
  type Standing,
} from "./job.js"

/** Running slices must end before a new history can begin, so each history is long enough to make that pause rare. */
const EVENTS_A_SLOT = 40

export async function untilmetJob(standing: Standing): Promise<JobEnding> {
  const board = new Board(standing)
  const { slice } = proxyActivities<Activities>({
    // A slice may wait out an agent's weekly usage limit. Heartbeats tell whether it is alive.
    startToCloseTimeout: "30 days",
    heartbeatTimeout: board.job.lostAfterMs,
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    retry: { initialInterval: "1s", maximumInterval: "5m", maximumAttempts: 12 },
  })
  const slices = new CancellationScope({ cancellable: true })
  const cancel = (): void => {
    board.cancelled = true
    slices.cancel()
  }
  setHandler(defineSignal<[Reply]>(ANSWER), (reply) => board.answer(reply))
  setHandler(defineSignal(CANCEL), cancel)
  setHandler(defineQuery<boolean>(OVERDRAWN), () => board.overdrawn)
  CancellationScope.current().cancelRequested.catch(cancel)

  const historyIsFull = (): boolean =>
    workflowInfo().continueAsNewSuggested && workflowInfo().historyLength > board.job.atOnce * EVENTS_A_SLOT
  const canAct = (): boolean => (historyIsFull() ? board.running === 0 : Boolean(board.next() ?? board.ending()))

  return CancellationScope.nonCancellable(async () => {
    for (;;) {
      await condition(canAct)
      const ending = board.ending()
      if (ending) return announce(board, ending)
      if (historyIsFull()) return continueAsNew<typeof untilmetJob>(board.standing())
      for (let order = board.next(); order; order = board.next()) {
        const started = order
        board.start(started)
        slices
          .run(() => slice(started))
          .then(
            (result) => board.finish(started.item, result),
            () => board.lose(started.item),
          )
      }
    }
  })
}

async function announce(board: Board, ending: JobEnding): Promise<JobEnding> {
  if (!board.job.notifies) return ending
  const activities = proxyActivities<Activities>({ startToCloseTimeout: "30m", retry: { maximumAttempts: 3 } })
  const rounds = board.rows.reduce((sum, row) => sum + row[2], 0)
  const unknown = board.standing().usdUnknown ? ". An agent reported no spend, so the true total is unknown." : ""
  const notice = { job: briefOf(board.job), ending, reason: board.summary() + unknown, rounds, usd: board.usd }
  // A failure to notify changes no ending.
  await activities.announce(notice).catch(() => {})
  return ending
}
