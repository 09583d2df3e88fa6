import { join } from "node:path"
import { loadLoop } from "../api/load.js"
import { isLoopFile } from "../api/text.js"
import { endingOf, reasonOf } from "../core/endings.js"
import type { Exit } from "../core/results.js"
import { LoopError } from "../errors.js"
import { Ledger } from "../integrity/ledger.js"
import { verifyNotify } from "../notify/notify.js"
import type { LoopSpec } from "../plan/functions.js"
import { bound } from "../process/output.js"
import { createRedactor } from "../process/redact.js"
import { linkSignals } from "../run/handle.js"
import type { PartOptions } from "../run/options.js"
import { startRun } from "../run/start.js"
import { refuseNewer } from "../state/identity.js"
import { post } from "../state/inbox.js"
import { readSummary } from "../state/status.js"
import { FOLDER } from "../workspace/store.js"
import { announceQuestion } from "./announce.js"
import { pack, unpack } from "./baggage.js"
import { branchMessage } from "./branch.js"
import { type Checkout, committable, openSetUp, placeCheckout, populate, restoreWork, snapshotsOf } from "./checkout.js"
import { exact, type SliceOrder, type SliceResult } from "./job.js"
import { addsSecret } from "./leaks.js"
import { Lease } from "./lease.js"
import type { ItemRecord, Manifest } from "./manifest.js"
import { Depot } from "./remote.js"
import { shapeOf } from "./shape.js"
import type { Base, Yard } from "./yard.js"

export interface SliceSite {
  yard: Yard
  /** For agents, checks and the set-up command. */
  env: NodeJS.ProcessEnv
  attempt: number
  budget: {
    /** The item's whole spend, as the try before this one last reported it. */
    lastReported: number
    report(usd: number): void
    isOverdrawn(): Promise<boolean>
  }
  /** Aborts when the job is cancelled, the worker stops, or Temporal has given the slice to another worker. */
  signal: AbortSignal
  say(key: string, text: string): void
}

interface Slice extends SliceSite {
  order: SliceOrder
  base: Base
  item: Manifest["items"][number]
  checkout: Checkout
  depot: Depot
  lease: Lease
}

type Ended = NonNullable<ItemRecord["ended"]>

const MAX_REASON_CHARS = 4000

/** A few rounds of one item. Trouble with the remote is thrown, for Temporal to try again; all else is the item's ending. */
export function runSlice(order: SliceOrder, site: SliceSite): Promise<SliceResult> {
  const { job } = order
  refuseNewer(job.format, `The job ${job.id}`)
  return site.yard.lend(job, async (base, dir) => {
    const item = base.manifest.items[order.item] as Slice["item"]
    const checkout = await placeCheckout(dir, base)
    const depot = new Depot(join(dir, "item.git"), job.remote, [base.depot.dir, checkout.store.dir])
    const lease = new Lease({ depot, job: job.id, key: item.key, base: base.commit, author: base.manifest.author })
    await lease.read(site.signal)
    // An earlier try finished, and only its report was lost.
    if (lease.record.ended?.slice === order.slice) return lease.record.ended.result
    await lease.claim(order.slice, site.attempt, site.budget.lastReported)
    // The share was granted when the slice was queued, and others may have spent it since. An answer costs nothing.
    if (order.upToUsd !== null && (await site.budget.isOverdrawn())) {
      const { rounds, usd } = lease.record
      if (!order.answer) return { state: "queued", rounds, usd, usdUnknown: false }
      order.upToUsd = 0
    }
    site.say(item.key, `slice ${order.slice} begins${site.attempt > 1 ? ` (try ${site.attempt})` : ""}`)

    const slice: Slice = { ...site, order, base, item, checkout, depot, lease }
    const { result, reason } = await work(slice).catch((error) => abandon(slice, error))
    site.say(item.key, result.state === "queued" ? "goes on in another slice" : `${result.state}: ${reason}`)
    return result
  })
}

async function work(slice: Slice): Promise<Ended> {
  const { checkout, lease, order, base, depot } = slice
  const spec = await prepare(slice)
  const { question } = lease.record.ended ?? {}
  if (order.answer && question) post(checkout.loopDir, { type: "answer", question: question.id, ...order.answer })

  let exit = await run(slice, spec)
  // Work that holds a secret cannot travel to the next slice, so this one goes on until the worker has taken it out.
  for (let seen = -1; exit && endingOf(exit) === "yield" && totalsOf(slice).rounds > seen; ) {
    if (!(await holdsSecret(slice))) break
    seen = totalsOf(slice).rounds
    exit = await run(slice, spec)
  }
  const ended = endedOf(slice, exit)
  if (new Ledger(checkout.store, checkout.treeDir).entries.watching)
    throw new LoopError("fleet-cut-short", ended.reason, "The round that was under way is not kept.")
  const snapshots = await snapshotsOf(checkout)
  const verified = ended.result.state === "met" ? readSummary(checkout.loopDir).verdict?.tree : undefined
  // A met item's branch holds what was verified, whatever has touched the checkout since.
  if (verified) await snapshots.restore(verified)
  const tree = verified ?? (await snapshots.peek())
  const branch = {
    tree: await committable(checkout, depot, base.commit, tree),
    message: await branchMessage(checkout.loopDir, order.job.id, slice.item.title, ended.result.state),
  }
  await lease.write({ ...totalsOf(slice), ended }, { state: await pack(checkout, depot, tree, base.commit), branch })
  if (ended.question) await announceQuestion(spec, slice, ended)
  return ended
}

/** The loop is read before the worker's files are put back, so that none of them has a hand in it. */
async function prepare({ checkout, base, lease, depot, env, signal }: Slice): Promise<LoopSpec> {
  const { setup } = base.manifest
  const installer = async (spec?: LoopSpec): Promise<(() => Promise<void>) | undefined> =>
    setup === undefined ? undefined : openSetUp(checkout, setup, spec, { env, signal })
  lease.refuseForeignCommits()
  await populate(checkout, base)
  await (await installer(isLoopFile(checkout.file) ? await loadLoop(checkout.file) : undefined))?.()
  const spec = await loadLoop(checkout.file)
  verifyNotify(spec.plan.notify, env)
  // The set-up command runs outside a `sandbox` block's limits, so under one it never runs the worker's code.
  const again = shapeOf(spec).loop.sandbox ? undefined : await installer(spec)
  if (lease.at.state) await restoreWork(checkout, await unpack(checkout, depot, lease.at.state), again)
  return spec
}

/** Undefined if the slice stopped the engine itself. */
async function run(slice: Slice, spec: LoopSpec): Promise<Exit | undefined> {
  const { order, item, checkout, lease } = slice
  const { loop, forEach, sources } = shapeOf(spec)
  const { controller, dispose } = linkSignals(slice.signal)
  let spent = totalsOf(slice).usd
  const left = (): number | null => (order.upToUsd === null ? null : exact(order.upToUsd - spent))
  const spend = (usd: number | null): void => {
    spent = exact(spent + (usd ?? 0))
    slice.budget.report(spent)
  }
  const part: PartOptions = {
    sealed: sources,
    publishesTree: true,
    context: forEach && `This run is for one ${forEach.variable} of ${forEach.file}:\n\n${item.text}`,
    // Nobody else spends from this slice's share.
    budget: { left, spend, onSpend: () => () => {} },
    async afterRound({ round }) {
      if (await holdsSecret(slice)) return slice.say(item.key, `round ${round} is not saved: it holds a secret`)
      const cost = spent - lease.record.usd
      try {
        const state = await pack(checkout, slice.depot, await (await snapshotsOf(checkout)).peek(), slice.base.commit)
        await lease.write({ ...totalsOf(slice), ended: undefined }, { state })
        slice.say(item.key, `round ${round} is saved`)
      } catch {
        // No more is spent until that is settled. The end of the slice meets the same trouble, or gets past it.
        controller.abort()
      }
      // The next slice gets a new share, where this one's would cut the next round short.
      if ((left() ?? Infinity) < cost) controller.abort()
    },
  }
  try {
    const options = { env: slice.env, rounds: order.job.sliceRounds, signal: controller.signal, part }
    const running = startRun({ ...spec, plan: { ...loop, notify: [] } }, options)
    for await (const event of running) if (event.type === "warning") slice.say(item.key, `warning: ${event.message}`)
    const exit = await running.done()
    return controller.signal.aborted && endingOf(exit) === "cancel" ? undefined : exit
  } finally {
    dispose()
  }
}

function holdsSecret({ checkout, depot, base }: Slice): Promise<boolean> {
  const { store, treeDir } = checkout
  const { seen = "", original = seen } = new Ledger(store, treeDir).entries
  if (seen === original) return Promise.resolve(false)
  return addsSecret({ depot, store, base: base.commit }, original, { mode: FOLDER, id: seen })
}

function endedOf(slice: Slice, exit: Exit | undefined): Ended {
  const { used, limits, question } = readSummary(slice.checkout.loopDir)
  const { rounds, usd, usdUnknown } = totalsOf(slice)
  const ending = exit ? endingOf(exit) : "yield"
  const shareSpent = ending === "budget" && used.usd < (limits?.usd ?? Infinity)
  const state = ending === "yield" || ending === "not-yet" || shareSpent ? "queued" : ending
  return {
    slice: slice.order.slice,
    result: { state, rounds, usd, usdUnknown },
    reason: exit && state !== "queued" ? bound(reasonOf(exit), MAX_REASON_CHARS) : "",
    question: state === "waiting" ? question : undefined,
  }
}

/** Ends the slice with its state as it was last saved. What has been spent since is still counted. */
async function abandon(slice: Slice, error: unknown): Promise<Ended> {
  if (!(error instanceof LoopError) || error.code === "fleet-remote") throw error
  const { lease, order, checkout } = slice
  const { rounds, unkeptUsd } = lease.record
  const usd = Math.max(totalsOf(slice).usd, lease.record.usd)
  const { usdUnknown } = readSummary(checkout.loopDir)
  const stopped = slice.signal.aborted && error.code !== "fleet-secret"
  const ended: Ended = {
    slice: order.slice,
    result: { state: stopped ? "queued" : "error", rounds, usd, usdUnknown },
    reason: stopped ? "" : bound(createRedactor(process.env).text(error.message), MAX_REASON_CHARS),
  }
  await lease.write({ usd, unkeptUsd: exact(unkeptUsd + usd - lease.record.usd), ended })
  return ended
}

function totalsOf({ checkout, lease }: Slice): Omit<SliceResult, "state"> & { usdEstimated?: boolean } {
  const { round, usd, usdUnknown, usdEstimated } = readSummary(checkout.loopDir)
  return { rounds: round, usd: exact(usd + lease.record.unkeptUsd), usdUnknown, usdEstimated }
}
