import { LoopError } from "../api/basics.js"
import { notifyFor, refuseNewer, verifyNotify } from "../api/host.js"
import { startRun } from "../api/run.js"
import { readSummary } from "../api/status.js"
import { answer } from "../api/steer.js"
import { bound, createRedactor, isLoopFile, printable } from "../api/text.js"
import {
  buildOn,
  type Checkout,
  canWrite,
  holdsSecret,
  loadLoop,
  loadProject,
  packResult,
  packState,
  restoreState,
  showsNothing,
  UNCHANGED,
  unitOf,
} from "../api/transfer.js"
import type { Exit, LoopSpec } from "../api/types.js"
import { endingOf, exact, reasonOf } from "../api/words.js"
import type { Bases } from "./bases.js"
import { contextFor, loopFor } from "./items.js"
import { howToAnswer, type JobNotice, type SliceOrder, type SliceResult } from "./job.js"
import { jobPlanOf } from "./job-plan.js"
import { Lease } from "./lease.js"
import { type JobManifest, REFS, recordIn, type SliceEnding } from "./manifest.js"

/** What a worker gives to one try of an activity. */
export interface ActivityContext {
  bases: Bases
  /** For agents, checks and the set-up command. */
  env: NodeJS.ProcessEnv
  attempt: number
  /** The item's whole spend, as the try before this one last reported it. */
  reportedUsd: number
  reportUsd(usd: number): void
  isOverdrawn(): Promise<boolean>
  /** Aborts when the job is cancelled, the worker stops, or Temporal has given the slice to another worker. */
  signal: AbortSignal
  say(key: string, text: string): void
}

interface Slice extends ActivityContext {
  order: SliceOrder
  item: JobManifest["items"][number]
  setup?: string
  author: string
  checkout: Checkout
  lease: Lease
}

const MAX_REASON_CHARS = 4000
const MAX_TITLE_CHARS = 100

/** A few rounds of one item. Trouble with the remote is thrown, for Temporal to try again; all else is the item's ending. */
export function runSlice(order: SliceOrder, context: ActivityContext): Promise<SliceResult> {
  const { job } = order
  const { attempt, say } = context
  refuseNewer(job.format, `The job ${job.id}`)
  return context.bases.withCheckout(job, async (checkout, { items, author, setup }) => {
    const item = items[order.item] as Slice["item"]
    const lease = new Lease(checkout, job.id, item.key, author)
    await lease.read(context.signal)
    // An earlier try finished, and only its report was lost.
    if (lease.record.ended?.slice === order.slice) return lease.record.ended.result
    await lease.claim(order.slice, attempt, context.reportedUsd)
    // The share was granted when the slice was queued, and others may have spent it since. An answer costs nothing.
    if (order.upToUsd !== null && (await context.isOverdrawn())) {
      const { rounds, usd } = lease.record
      if (!order.answer) return { state: "queued", rounds, usd, usdUnknown: false }
      order.upToUsd = 0
    }
    say(item.key, `slice ${order.slice} begins${attempt > 1 ? ` (try ${attempt})` : ""}`)
    const slice: Slice = { ...context, order, item, setup, author, checkout, lease }
    const { result, reason } = await work(slice).catch((error) => abandon(slice, error))
    say(item.key, result.state === "queued" ? "goes on in another slice" : `${result.state}: ${reason}`)
    return result
  })
}

/** The targets are read from the job's own file, so that a webhook's address is never in a Temporal payload. */
export function announceEnding({ job, ending, ...facts }: JobNotice, context: ActivityContext): Promise<void> {
  return context.bases.withCheckout(job, async (checkout, { setup }) => {
    // Only a config can need what the set-up installs, and a set-up that fails may be the very thing to tell of.
    const spec = await loadProject(checkout, {
      ...context,
      setup: isLoopFile(checkout.file) ? undefined : setup,
    }).catch(() => loadLoop(checkout.file))
    const next = `See each item with \`loop fleet status ${job.id}\`.`
    const message = { loop: job.id, root: job.remote, event: "exit", outcome: ending, next, ...facts } as const
    for (const warning of await notifyFor(spec, message, context.env)) context.say("notify", warning)
  })
}

async function work(slice: Slice): Promise<SliceEnding> {
  const { checkout, lease, order, item, env } = slice
  lease.refuseForeignCommits()
  // The loop is read before the worker's files are put back, or a worker could have rewritten it.
  const spec = await loadProject(checkout, slice)
  verifyNotify(spec.plan.notify, env)
  // The set-up command runs outside a `sandbox` block's limits, so under one it never runs the worker's code.
  const setup = jobPlanOf(spec).loop.sandbox ? undefined : (slice.setup ?? jobPlanOf(spec).loop.setUp)
  if (item.needs?.length) await buildOn(checkout, await neededCommits(slice), slice.author, { ...slice, setup }, spec)
  if (lease.at.state) await restoreState(checkout, lease.at.state, { ...slice, setup }, spec)
  if (order.answer && lease.record.ended?.question) {
    const loop = { ...spec, dir: checkout.loopDir, target: "" }
    answer(loop, order.answer.approved, { reason: order.answer.text }, {})
  }

  const ended = endingOfSlice(slice, proven(slice, spec, await runRounds(slice, spec)))
  const { reason, question, result } = ended
  const { state, tree, receipt } = await packResult(checkout, result.state === "met", reason)
  const title = [...printable(item.title).replace(/\s+/g, " ").trim()].slice(0, MAX_TITLE_CHARS).join("")
  const mark = result.state === "met" ? "" : `Not met (${result.state}): `
  // The receipt goes in the message, since as a file it would be one that nobody verified.
  const branch = { tree, message: `${mark}${title}\n\n${receipt}\nFleet-Job: ${order.job.id}` }
  await lease.write({ ...totalsOf(slice), ended }, { state, branch })
  if (question) {
    const loop = `${order.job.id} ${item.key}`
    const facts = { root: order.job.remote, reason, rounds: result.rounds, usd: result.usd }
    const message = { loop, event: "question", outcome: "waiting", next: howToAnswer(loop), ...facts } as const
    for (const warning of await notifyFor(spec, message, env)) slice.say("notify", warning)
  }
  return ended
}

/** The commits that were verified, whatever has been pushed on top of them since. */
async function neededCommits({ checkout: { repo }, order: { job }, item, signal }: Slice): Promise<string[]> {
  const keys = item.needs ?? []
  // Patterns, since naming a ref that does not exist is an error, which would be taken for trouble with the remote.
  const refspecs = keys.flatMap((key) => [
    `${REFS.item(job.id, key)}/record:refs/needed/${key}`,
    `refs/heads/${REFS.branch(job.id, key)}*:refs/needed-work/${key}/_*`,
  ])
  await repo.fetch(refspecs, signal)
  const records = await repo.refs("refs/needed/")
  const commits = keys.map((key) => recordIn(records.get(key)?.message, key)?.commit ?? "none")
  const found = `${await repo.git(["cat-file", "--batch-check=%(objecttype)"], { input: commits.join("\n") })}`.split(
    "\n",
  )
  const lost = keys.find((_, n) => found[n] !== "commit")
  if (lost === undefined) return commits
  throw new LoopError(
    "fleet-branch-moved",
    `It depends on the work in ${REFS.branch(job.id, lost)}, which has been deleted or rewritten.`,
    `Push the commit ${commits[keys.indexOf(lost)]} to that branch, then resume the job.`,
  )
}

/** Each round is a run of its own and is pushed before the next, so that a lost machine costs no more than one. */
async function runRounds(slice: Slice, spec: LoopSpec): Promise<Exit> {
  const { order, item, checkout, lease, env, signal, say } = slice
  const jobPlan = jobPlanOf(spec)
  const loop = loopFor(jobPlan, item)
  let { rounds, usd } = totalsOf(slice)
  const lastRound = rounds + order.job.sliceRounds
  const left = (): number | null => (order.upToUsd === null ? null : exact(order.upToUsd - usd))
  const spend = (step: number | null): void => {
    usd = exact(usd + (step ?? 0))
    slice.reportUsd(usd)
  }
  const part = {
    sealed: jobPlan.sources,
    publishesTree: true,
    cloneSetUp: slice.setup,
    context: contextFor(jobPlan, item),
    // Nobody else spends from this slice's share, so there is nothing to listen for.
    budget: { left, spend, onSpend: () => () => {} },
  }
  for (; ; rounds++) {
    const usdBefore = usd
    // Notifications and the time `in all` are the job's.
    const run = startRun(
      { ...spec, plan: { ...loop, notify: [], inAllMs: undefined } },
      { env, signal, part, rounds: 1 },
    )
    for await (const event of run) if (event.type === "warning") say(item.key, `warning: ${event.message}`)
    const exit = await run.done()
    const totals = totalsOf(slice)
    if (endingOf(exit) !== "yield" || totals.rounds === rounds) return exit
    // Work that holds a secret cannot be pushed, so the slice goes on until the worker has taken it out.
    if (await holdsSecret(checkout)) continue
    // A share that would cut the next round short is given back, and the next slice gets a new one.
    if (totals.rounds >= lastRound || (left() ?? Infinity) < usd - usdBefore) return exit
    try {
      await lease.write({ ...totals, ended: undefined }, { state: await packState(checkout) })
      say(item.key, `round ${totals.rounds} is saved`)
    } catch {
      // Another round would be paid for and could not be kept. The slice's last push meets the same trouble, or gets past it.
      return exit
    }
  }
}

/** As under `loop run`, a backlog's item that changed nothing and has no judge is not met. */
function proven({ checkout }: Slice, spec: LoopSpec, exit: Exit): Exit {
  const { forEach, loop } = jobPlanOf(spec)
  const mustShow = endingOf(exit) === "met" && forEach && unitOf(forEach) && canWrite(loop)
  return mustShow && showsNothing(checkout.loopDir) ? UNCHANGED : exit
}

/** The item's state is the engine's ending, unless the run only stopped because this slice did. */
function endingOfSlice(slice: Slice, exit: Exit): SliceEnding {
  const { used, limits, question } = readSummary(slice.checkout.loopDir)
  const { rounds, usd, usdUnknown } = totalsOf(slice)
  const ending = endingOf(exit)
  const stopped = ending === "cancel" && slice.signal.aborted
  const shareSpent = ending === "budget" && used.usd < (limits?.usd ?? Infinity)
  const state = ending === "yield" || ending === "not-yet" || stopped || shareSpent ? "queued" : ending
  return {
    slice: slice.order.slice,
    result: { state, rounds, usd, usdUnknown },
    reason: state === "queued" ? "" : bound(reasonOf(exit), MAX_REASON_CHARS),
    question: state === "waiting" ? question : undefined,
  }
}

/** Ends the slice with its state as it was last pushed. What has been spent since is still counted. */
async function abandon(slice: Slice, error: unknown): Promise<SliceEnding> {
  if (!(error instanceof LoopError) || error.code === "fleet-remote") throw error
  const { lease, order } = slice
  const { usd, usdUnknown } = totalsOf(slice)
  const spend = lease.withUnkept(usd)
  const stopped = slice.signal.aborted && error.code !== "fleet-secret"
  const ended: SliceEnding = {
    slice: order.slice,
    result: { state: stopped ? "queued" : "error", rounds: lease.record.rounds, usd: spend.usd, usdUnknown },
    reason: stopped ? "" : bound(createRedactor(process.env).text(error.message), MAX_REASON_CHARS),
  }
  await lease.write({ ...spend, ended })
  return ended
}

function totalsOf({ checkout, lease }: Slice): Omit<SliceResult, "state"> & { usdEstimated?: boolean } {
  const { round, usd, usdUnknown, usdEstimated } = readSummary(checkout.loopDir)
  return { rounds: round, usd: exact(usd + lease.record.unkeptUsd), usdUnknown, usdEstimated }
}
