import { randomBytes } from "node:crypto"
import { basename, join } from "node:path"
import { LoopError } from "../api/basics.js"
import { FORMAT, inTree, openScratch } from "../api/host.js"
import { createRedactor } from "../api/text.js"
import { BareRepo, loadLoop } from "../api/transfer.js"
import { plural } from "../api/words.js"
import { type Fleet, jobEnded, jobExists } from "./client.js"
import { Dispatcher } from "./dispatcher.js"
import { itemsOf, needsOf } from "./items.js"
import { type FleetJob, type ItemRow, MAX_AT_ONCE, MAX_ITEMS, newJobState } from "./job.js"
import { jobPlanOf } from "./job-plan.js"
import { type JobManifest, MANIFEST_FILE, REFS } from "./manifest.js"
import { openProject, type SubmittedProject } from "./project.js"

export interface SubmitOptions {
  id?: string
  remote: string
  setup?: string
  /** Null lifts the limit; undefined leaves the file's. */
  usd?: number | null
  atOnce?: number
  /** Epoch milliseconds. Infinity lifts the file's time `in all`; undefined leaves it. */
  deadline?: number
  sliceRounds: number
  lostAfterMs: number
}

export interface Submission {
  job: FleetJob
  manifest: JobManifest
  project: SubmittedProject
  warnings: string[]
}

/** Safe in a ref, a workflow id and a shell. */
const JOB_ID = /^[a-z\d][a-z\d_-]{0,63}$/i

/** Reads and checks a job. It contacts nobody. */
export async function prepareJob(file: string, options: SubmitOptions): Promise<Submission> {
  const spec = await loadLoop(file)
  const jobPlan = jobPlanOf(spec)
  const { loop, forEach } = jobPlan
  const project = await openProject(spec, jobPlan, options.remote)
  const name =
    spec.name
      .toLowerCase()
      .match(/[a-z\d]+/g)
      ?.join("-")
      .slice(0, 40) ?? "job"
  const title = spec.plan.title ?? spec.name
  const { items, skips } = forEach ? await itemsOf(spec, jobPlan) : { items: [{ key: name, title }], skips: [] }
  const id = options.id ?? `${name}-${randomBytes(3).toString("hex")}`
  const atOnce = Math.min(options.atOnce ?? forEach?.atOnce ?? 1, items.length)
  if (!JOB_ID.test(id))
    throw new LoopError("bad-flag", `"${id}" cannot be a job's id.`, "Use up to 64 letters, digits, - and _.")
  if (items.length > MAX_ITEMS)
    throw new LoopError(
      "fleet-too-many",
      `The list has ${items.length} items, and a job takes ${MAX_ITEMS}.`,
      "Split it.",
    )
  refuseTooWide(atOnce)
  if (options.setup && createRedactor(process.env).text(options.setup) !== options.setup) {
    throw new LoopError(
      "fleet-secret",
      "The set-up command holds a secret, and it would be stored in the remote.",
      "Name the variable in single quotes, so that each worker's shell fills it in.",
    )
  }
  const usd = options.usd === undefined ? jobPlan.usd : options.usd
  const { remote, author, top } = project
  const { sliceRounds, lostAfterMs, setup } = options
  const limits = { atOnce, usd, itemUsd: loop.limits.usd, sliceRounds, lostAfterMs }
  const stamp = randomBytes(4).toString("hex")
  const serial = atOnce === 1 && items.length > 1 && options.atOnce === undefined
  const hint = `The ${plural(items.length, "item")} run one at a time. For more, give --at-once N, or write \`, N at a time\`.`
  return {
    job: {
      format: FORMAT,
      id,
      stamp,
      remote,
      ...limits,
      ...timeOf(spec.plan.inAllMs, options),
      notifies: spec.plan.notify.length > 0,
    },
    manifest: { format: FORMAT, file: inTree(top, file) ?? "", folder: basename(top), title, author, setup, items },
    project,
    warnings: [...spec.plan.warnings, ...project.warnings, ...skips, ...(serial ? [hint] : [])],
  }
}

/** Puts the job in its remote, and then hands it to Temporal. */
export async function submitJob(fleet: Fleet, { job, manifest, project }: Submission, queue: string): Promise<void> {
  if (await fleet.has(job.id)) throw jobExists(job.id)
  const scratch = await openScratch()
  try {
    const repo = new BareRepo(join(scratch.dir, "job.git"), job.remote)
    await repo.fetch([`${REFS.manifest(job.id)}*:refs/manifest*`])
    if ((await repo.refs("refs/")).size > 0) throw jobExists(job.id)
    const commit = repo.commitFile(MANIFEST_FILE, JSON.stringify(manifest), manifest.author, `The job ${job.id}`)
    await project.pushHead(REFS.base(job.id))
    await repo.push([{ ref: REFS.manifest(job.id), to: commit }])
  } finally {
    await scratch.dispose()
  }
  await fleet.start({ ...newJobState(job, manifest.items.length), needs: needsOf(manifest.items) }, queue)
}

/** Reopens a job that has ended, for the items that no verdict or limit of their own has ended. Says how many those are. */
export async function resumeJob(
  fleet: Fleet,
  id: string,
  changes: Pick<SubmitOptions, "usd" | "atOnce" | "deadline">,
): Promise<number> {
  const { dispatcher, queue, ending } = await fleet.read(id)
  if (!ending)
    throw new LoopError(
      "fleet-job-open",
      `The job ${id} has not ended.`,
      `Cancel it first: \`loop fleet cancel ${id}\`.`,
    )
  const jobState = dispatcher.toState()
  const rows = jobState.rows.map(
    ([state, ...rest]): ItemRow => [["running", "error", "cancel"].includes(state) ? "queued" : state, ...rest],
  )
  const open = rows.filter(([state]) => state === "queued" || state === "waiting").length
  if (open === new Dispatcher({ ...jobState, rows, replies: [] }).blocked.size)
    throw new LoopError("fleet-job-ended", jobEnded(id).problem, `No item can go on: ${dispatcher.summary()}.`)
  const job = {
    ...dispatcher.job,
    ...timeOf(dispatcher.job.inAllMs, changes),
    usd: changes.usd === undefined ? dispatcher.job.usd : changes.usd,
    atOnce: changes.atOnce ?? dispatcher.job.atOnce,
  }
  refuseTooWide(job.atOnce)
  if (job.usd !== null && job.usd <= dispatcher.usd && !rows.some(([state]) => state === "waiting"))
    throw new LoopError("fleet-budget", `The job ${id} has spent its budget.`, "Give a higher total with --usd.")
  // A slice that never reported back tells its true total the next time.
  await fleet.start({ ...jobState, job, rows, errorsInARow: 0, unaccountedUsd: 0 }, queue)
  return open
}

function timeOf(
  inAllMs: number | null | undefined,
  { deadline = Date.now() + (inAllMs ?? Infinity) }: Pick<SubmitOptions, "deadline">,
): Pick<FleetJob, "deadline" | "inAllMs"> {
  return { deadline: deadline < Infinity ? deadline : undefined, inAllMs: inAllMs ?? undefined }
}

function refuseTooWide(atOnce: number): void {
  if (atOnce > MAX_AT_ONCE)
    throw new LoopError(
      "fleet-too-many",
      `A job runs at most ${MAX_AT_ONCE} items at a time, not ${atOnce}.`,
      "Give a lower --at-once.",
    )
}
