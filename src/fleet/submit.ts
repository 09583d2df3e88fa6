import { randomBytes } from "node:crypto"
import { basename, join, resolve } from "node:path"
import { loadLoop } from "../api/load.js"
import { plural } from "../core/limits.js"
import { LoopError } from "../errors.js"
import { readItems } from "../language/items.js"
import { createRedactor } from "../process/redact.js"
import { FORMAT } from "../state/identity.js"
import { inTree } from "../workspace/names.js"
import { openScratch } from "../workspace/scratch.js"
import { FILE } from "../workspace/store.js"
import { type Fleet, jobEnded, jobExists } from "./client.js"
import { freshStanding, type Job, MAX_AT_ONCE, MAX_ITEMS, type Row } from "./job.js"
import { MANIFEST_FILE, type Manifest } from "./manifest.js"
import { openProject, type Project } from "./project.js"
import { Depot, REFS } from "./remote.js"
import { shapeOf } from "./shape.js"

export interface SubmitOptions {
  id?: string
  remote: string
  setup?: string
  /** Null lifts the limit; undefined leaves the file's. */
  usd?: number | null
  atOnce?: number
  sliceRounds: number
  lostAfterMs: number
}

export interface Submission {
  job: Job
  manifest: Manifest
  project: Project
  warnings: string[]
}

/** Safe in a ref, a workflow id and a shell. */
const JOB_ID = /^[a-z\d][a-z\d_-]{0,63}$/i

/** Reads and checks a job. It contacts nobody. */
export async function prepareJob(file: string, options: SubmitOptions): Promise<Submission> {
  const spec = await loadLoop(file)
  const shape = shapeOf(spec)
  const { loop, forEach } = shape
  const project = await openProject(spec, shape, options.remote)
  const name =
    spec.name
      .toLowerCase()
      .match(/[a-z\d]+/g)
      ?.join("-")
      .slice(0, 40) ?? "job"
  const title = spec.plan.title ?? spec.name
  const items = forEach ? readItems(resolve(spec.root, forEach.file)) : [{ key: name, title }]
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
  const usd = options.usd === undefined ? shape.usd : options.usd
  const { remote, author, top } = project
  const { sliceRounds, lostAfterMs, setup } = options
  const itemUsd = loop.limits.usd
  const notifies = spec.plan.notify.length > 0
  const serial = atOnce === 1 && items.length > 1 && options.atOnce === undefined
  const hint = `The ${plural(items.length, "item")} run one at a time. For more, give --at-once N, or write \`, N at a time\`.`
  return {
    job: {
      format: FORMAT,
      id,
      stamp: randomBytes(4).toString("hex"),
      remote,
      atOnce,
      usd,
      itemUsd,
      sliceRounds,
      lostAfterMs,
      notifies,
    },
    manifest: { format: FORMAT, file: inTree(top, file) ?? "", folder: basename(top), title, author, setup, items },
    project,
    warnings: [...spec.plan.warnings, ...project.warnings, ...(serial ? [hint] : [])],
  }
}

/** Puts the job in its remote, and then hands it to Temporal. */
export async function submitJob(fleet: Fleet, { job, manifest, project }: Submission, queue: string): Promise<void> {
  if (await fleet.has(job.id)) throw jobExists(job.id)
  const scratch = await openScratch()
  try {
    const depot = new Depot(join(scratch.dir, "job.git"), job.remote)
    await depot.fetch([`${REFS.manifest(job.id)}*:refs/manifest*`])
    if ((await depot.refs("refs/")).size > 0) throw jobExists(job.id)
    const blob = depot.store.put("blob", Buffer.from(JSON.stringify(manifest)))
    const tree = depot.store.putFolder([[MANIFEST_FILE, { mode: FILE, id: blob }]])
    await project.pushHead(REFS.base(job.id))
    await depot.push([{ ref: REFS.manifest(job.id), to: depot.commit(tree, [], manifest.author, `The job ${job.id}`) }])
  } finally {
    await scratch.dispose()
  }
  await fleet.start(freshStanding(job, manifest.items.length), queue)
}

/** Reopens a job that has ended, for the items that no verdict or limit of their own has ended. Says how many those are. */
export async function resumeJob(
  fleet: Fleet,
  id: string,
  changes: Pick<SubmitOptions, "usd" | "atOnce">,
): Promise<number> {
  const { board, queue, ending } = await fleet.read(id)
  if (!ending)
    throw new LoopError(
      "fleet-job-open",
      `The job ${id} has not ended.`,
      `Cancel it first: \`loop fleet cancel ${id}\`.`,
    )
  const standing = board.standing()
  const rows = standing.rows.map(
    ([state, ...rest]): Row => [["running", "error", "cancel"].includes(state) ? "queued" : state, ...rest],
  )
  const open = rows.filter(([state]) => state === "queued" || state === "waiting").length
  if (open === 0) throw new LoopError("fleet-job-ended", jobEnded(id).problem, `No item can go on: ${board.summary()}.`)
  const job = {
    ...board.job,
    usd: changes.usd === undefined ? board.job.usd : changes.usd,
    atOnce: changes.atOnce ?? board.job.atOnce,
  }
  refuseTooWide(job.atOnce)
  if (job.usd !== null && job.usd <= board.usd && !rows.some(([state]) => state === "waiting"))
    throw new LoopError("fleet-budget", `The job ${id} has spent its budget.`, "Give a higher total with --usd.")
  // A slice that never reported back tells its true total the next time.
  await fleet.start({ ...standing, job, rows, errorsInARow: 0, unaccountedUsd: 0 }, queue)
  return open
}

function refuseTooWide(atOnce: number): void {
  if (atOnce > MAX_AT_ONCE)
    throw new LoopError(
      "fleet-too-many",
      `A job runs at most ${MAX_AT_ONCE} items at a time, not ${atOnce}.`,
      "Give a lower --at-once.",
    )
}
