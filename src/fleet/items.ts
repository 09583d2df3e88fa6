// A job's items: its list as it is when the job is submitted.
import { resolve } from "node:path"
import { LoopError } from "../api/basics.js"
import { createSpawn } from "../api/host.js"
import { createRedactor } from "../api/text.js"
import { called, fillLoop, parseOutput, printedBy, readList, type TaskList } from "../api/transfer.js"
import type { LoopPlan, LoopSpec } from "../api/types.js"
import { plural } from "../api/words.js"
import { type JobState, MAX_DEPENDENCIES } from "./job.js"
import type { JobPlan } from "./job-plan.js"
import type { JobManifest } from "./manifest.js"

type JobItems = JobManifest["items"]

/** `skips` says what is left out. Throws for a field that could not be filled in, before any worker meets it. */
export async function itemsOf(spec: LoopSpec, jobPlan: JobPlan): Promise<{ items: JobItems; skips: string[] }> {
  const { toRun, skipped } = await listOf(spec, jobPlan)
  if (toRun.length === 0) {
    const problem = `The list has nothing to run${skipped.length > 0 ? `: it skips ${plural(skipped.length, "item")}` : ""}.`
    throw new LoopError("empty-list", problem, "Add an item that is not done.")
  }
  const keys = new Set(toRun.map(({ key }) => key))
  const items = toRun.map(({ key, title, text, fields, criteria, needs }) => {
    return { key, title, text, fields, criteria, needs: needs.filter((other) => keys.has(other)) }
  })
  if (items.reduce((sum, { needs }) => sum + needs.length, 0) > MAX_DEPENDENCIES) {
    const most = MAX_DEPENDENCIES.toLocaleString("en")
    throw new LoopError(
      "fleet-too-many",
      `The list has over ${most} dependencies, which is a job's limit.`,
      "Split it.",
    )
  }
  for (const item of items) loopFor(jobPlan, item)
  const held = skipped.flatMap(({ item, why }) => (item.done ? [] : `${called(item)} is skipped: ${why}.`))
  return { items, skips: held.length > 10 ? [...held.slice(0, 10), `${held.length - 10} more are skipped.`] : held }
}

async function listOf({ root, name, plan }: LoopSpec, { forEach }: JobPlan): Promise<TaskList> {
  const { file = "", command } = forEach ?? {}
  if (command === undefined) return readList(resolve(root, file))
  const { env } = process
  const redactor = createRedactor(env)
  const place = { step: name, cwd: resolve(root, plan.workspace), env, spawn: createSpawn(), redact: redactor.text }
  // Unlike a committed file, the output is not in the remote already.
  return redactor.json(parseOutput(await printedBy(command, place), command))
}

export function loopFor({ loop, forEach }: JobPlan, { fields }: JobItems[number]): LoopPlan {
  return forEach && fields
    ? fillLoop(loop, [{ variable: forEach.variable, fields, byUser: forEach.command === undefined }])
    : loop
}

/** What the worker and the judges are told beside the goal. */
export function contextFor({ forEach }: JobPlan, { text, criteria }: JobItems[number]): string | undefined {
  if (!forEach) return undefined
  const bar = criteria?.length ? "\n\nIts acceptance criteria are part of the goal: each of them must hold." : ""
  return `This run is for one ${forEach.variable} of ${forEach.file || "a list that a command printed"}:\n\n${text}${bar}`
}

export function needsOf(items: JobItems): JobState["needs"] {
  const places = new Map(items.map(({ key }, n) => [key, n]))
  return items.flatMap(({ needs = [] }, n): [number, number[]][] =>
    needs.length > 0 ? [[n, needs.flatMap((key) => places.get(key) ?? [])]] : [],
  )
}
