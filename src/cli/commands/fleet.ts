// Each export is a `loop fleet` command. It takes the arguments and the flags, and returns the exit code.
import { LoopError, refuseFlag } from "../../api/basics.js"
import { locate } from "../../api/find.js"
import { type DeadlineFlags, readCount, readDeadline, readOverrides } from "../../api/overrides.js"
import { createRedactor, DURATION_FORMS, parseDuration } from "../../api/text.js"
import { dollars, EXIT_CODES, plural } from "../../api/words.js"
import { type Fleet, jobEnded, withFleet } from "../../fleet/client.js"
import type { ItemAnswer } from "../../fleet/job.js"
import { findItem, type ItemReport, type JobReport, readJob } from "../../fleet/report.js"
import { type ServerOptions, serverOf } from "../../fleet/server.js"
import { interruptible } from "../signals.js"
import { itemLines, jobLines } from "../view/fleet.js"
import { oneLine, printJson, printLines, table } from "../view/text.js"

type FleetArgs = [first?: string, second?: string | string[]] | string[]

interface FleetFlags extends ServerOptions, DeadlineFlags {
  queue: string
  slots: string
  remote: string
  slice: string
  lostAfter: string
  id?: string
  setup?: string
  usd?: string
  atOnce?: string
  note?: string
  reason?: string
  all?: boolean
  wait?: boolean
  json?: boolean
}

const LEAST_LOST_AFTER_MS = 3000
const MAX_JOBS_LISTED = 50
/** An answer lies in the workflow's history until a worker takes it. */
const MAX_ANSWER_CHARS = 2000

export async function worker(_args: FleetArgs, flags: FleetFlags): Promise<number> {
  const [server, slots, queue] = [serverOf(flags, process.env), readCount("--slots", flags.slots), queueOf(flags)]
  const say = (subject: string, text: string): void =>
    printLines([`${new Date().toISOString().slice(0, 19)}Z ${subject}: ${oneLine(text, 600)}`])
  const onReady = (identity: string): void =>
    say(identity, `serving "${queue}" at ${server.connection.address}, with ${plural(slots, "slot")}`)
  await interruptible(async (stop) =>
    (await import("../../fleet/worker.js")).runWorker({ server, queue, slots, say, onReady, stop }),
  )
  return 0
}

export async function submit([path]: FleetArgs, flags: FleetFlags): Promise<number> {
  const { prepareJob, submitJob } = await import("../../fleet/submit.js")
  const [server, queue] = [serverOf(flags, process.env), queueOf(flags)]
  const lostAfterMs = parseDuration(flags.lostAfter) ?? refuseFlag("--lost-after", flags.lostAfter, DURATION_FORMS)
  if (lostAfterMs < LEAST_LOST_AFTER_MS) refuseFlag("--lost-after", flags.lostAfter, "Give 3s or more.")
  const { file } = locate(path)
  if (!file)
    throw new LoopError(
      "fleet-unsupported",
      "A `--goal` loop has no file for workers to read.",
      "Write one with `loop init`.",
    )
  const { id, remote, setup } = flags
  const sliceRounds = readCount("--slice", flags.slice)
  const submission = await prepareJob(file, { id, remote, setup, sliceRounds, lostAfterMs, ...limitsOf(flags) })
  const { job, manifest, warnings } = submission
  for (const warning of warnings) console.error(`warning: ${oneLine(warning, 1000)}`)
  return withFleet(server, async (fleet) => {
    await submitJob(fleet, submission, queue)
    const budget = job.usd === null ? "no budget" : `${dollars(job.usd)} in all`
    const said = `Submitted ${job.id}: ${plural(manifest.items.length, "item")}, ${job.atOnce} at a time, ${budget}.`
    return reportJob(fleet, job.id, flags, said)
  })
}

export function status([id, item]: FleetArgs, flags: FleetFlags): Promise<number> {
  return connected(flags, async (fleet) => {
    if (id === undefined) return listJobs(fleet, flags)
    let job = await readJob(fleet, id)
    const index = typeof item === "string" ? findItem(job, item) : undefined
    if (flags.wait && !job.ending) job = await fleet.ended(id, sayAway).then(() => readJob(fleet, id))
    const one = index === undefined ? undefined : job.items[index]
    if (flags.json) printJson(one ?? job)
    else printLines(one ? itemLines(job, one) : jobLines(job))
    return flags.wait ? codeOf(job) : 0
  })
}

export function approve(args: FleetArgs, flags: FleetFlags): Promise<number> {
  return answer(args, flags, { approved: true, text: flags.note ?? "" })
}

export function reject(args: FleetArgs, flags: FleetFlags): Promise<number> {
  if (!flags.reason?.trim()) refuseFlag("--reason", "", "Tell the worker what to change.")
  return answer(args, flags, { approved: false, text: flags.reason })
}

export function cancel([id = ""]: FleetArgs, flags: FleetFlags): Promise<number> {
  return connected(flags, async (fleet) => {
    await fleet.read(id)
    await fleet.cancel(id)
    return reportJob(fleet, id, flags, `Cancelling ${id}. Running items save their work first.`)
  })
}

export async function resume([id = ""]: FleetArgs, flags: FleetFlags): Promise<number> {
  const [{ resumeJob }, limits] = [await import("../../fleet/submit.js"), limitsOf(flags)]
  return connected(flags, async (fleet) =>
    reportJob(fleet, id, flags, `Resumed ${id}, with ${plural(await resumeJob(fleet, id, limits), "item")} to go.`),
  )
}

function answer(
  [id = "", named = []]: FleetArgs,
  flags: FleetFlags,
  { approved, text }: Omit<ItemAnswer, "to">,
): Promise<number> {
  if (text.length > MAX_ANSWER_CHARS)
    throw new LoopError(
      "message-too-long",
      `The text has ${text.length} characters, and the limit is ${MAX_ANSWER_CHARS}.`,
      "Shorten it.",
    )
  return connected(flags, async (fleet) => {
    const job = await readJob(fleet, id)
    if (job.ending || job.cancelling) throw jobEnded(id)
    const items = chosen(job, [named].flat(), flags.all).map(
      (index) => [index, job.items[index] as ItemReport] as const,
    )
    const to = items.map(([index, { slices }]): [number, number] => [index, slices])
    await fleet.answer(id, { approved, text: createRedactor(process.env).text(text), to })
    const lines = items.map(([, { key, question }]) =>
      oneLine(`${approved ? "Approved" : "Rejected"} ${key}: ${question?.text}`),
    )
    if (flags.json) printJson({ id, approved, items: items.map(([, { key }]) => key) })
    else printLines(lines)
    return 0
  })
}

/** The places of the items to answer, all of which are waiting. */
function chosen(job: JobReport, named: string[], all = false): number[] {
  const waiting = job.items.flatMap(({ state }, index) => (state === "waiting" ? [index] : []))
  const see = `See \`loop fleet status ${job.id}\`.`
  if (all && named.length > 0)
    throw new LoopError("bad-flag", "Both --all and items are given.", "Give only one of them.")
  const picked = named.length > 0 ? [...new Set(named.map((name) => findItem(job, name)))] : waiting
  const idle = picked.map((index) => job.items[index] as ItemReport).find(({ state }) => state !== "waiting")
  if (idle) throw new LoopError("no-question", `${idle.key} has no open question: it is ${idle.state}.`, see)
  if (picked.length === 0) throw new LoopError("no-question", `No item of ${job.id} is waiting for an answer.`, see)
  if (named.length === 0 && !all && picked.length > 1)
    throw new LoopError("fleet-which-item", `${picked.length} items are waiting.`, `Name some, or give --all. ${see}`)
  return picked
}

async function listJobs(fleet: Fleet, flags: FleetFlags): Promise<number> {
  if (flags.wait) throw new LoopError("bad-flag", "--wait needs a job.", "Give its id.")
  const jobs = await fleet.list(MAX_JOBS_LISTED)
  const rows = jobs.map(({ id, open, startedAt }) => [
    oneLine(id),
    open ? "open" : "ended",
    `${new Date(startedAt).toISOString().slice(0, 16)}Z`,
  ])
  if (flags.json) printJson(jobs)
  else
    printLines(
      jobs.length > 0
        ? table([["JOB", "STATE", "SINCE"], ...rows])
        : ["There are no jobs. Start one with `loop fleet submit`."],
    )
  return 0
}

/** Says what was done, and under --wait how the job ended. */
async function reportJob(fleet: Fleet, id: string, { wait, json }: FleetFlags, said: string): Promise<number> {
  if (!json)
    printLines([
      said,
      wait ? "Waiting for it to end. Ctrl-C leaves it running." : `Follow it with \`loop fleet status ${id}\`.`,
    ])
  if (!wait && !json) return 0
  if (wait) await fleet.ended(id, sayAway)
  const job = await readJob(fleet, id)
  if (json) printJson(job)
  else printLines(["", ...jobLines(job)])
  return wait ? codeOf(job) : 0
}

function sayAway(): void {
  console.error("warning: Temporal does not answer. Waiting for it to come back.")
}

function codeOf({ ending }: JobReport): number {
  // A job that is open again has been resumed by somebody else.
  return EXIT_CODES[ending === "terminated" ? "cancel" : (ending ?? "yield")]
}

function connected(flags: FleetFlags, use: (fleet: Fleet) => Promise<number>): Promise<number> {
  return withFleet(serverOf(flags, process.env), use)
}

function limitsOf({ usd, atOnce, ...flags }: FleetFlags): { usd?: number | null; atOnce?: number; deadline?: number } {
  return {
    deadline: readDeadline(flags),
    usd: readOverrides({ usd }).limits.usd,
    atOnce: atOnce === undefined ? undefined : readCount("--at-once", atOnce),
  }
}

function queueOf({ queue }: FleetFlags): string {
  return /^\w[\w./-]{0,199}$/.test(queue) ? queue : refuseFlag("--queue", queue, "Use letters, digits and . / - _")
}
