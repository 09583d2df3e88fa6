// A job's items: its list as it is when the job is submitted.
import { resolve } from "node:path"
import { LoopError } from "../api/basics.js"
import { called, fillLoop, readList } from "../api/transfer.js"
import type { LoopPlan, LoopSpec } from "../api/types.js"
import { plural } from "../api/words.js"
import { type JobState, MAX_DEPENDENCIES } from "./job.js"
import type { JobPlan } from "./job-plan.js"
import type { JobManifest } from "./manifest.js"

type JobItems = JobManifest["items"]

/** `skips` says what is left out. Throws for a field that could not be filled in, before any worker meets it. */
export async function itemsOf(spec: LoopSpec, jobPlan: JobPlan): Promise<{ items: JobItems; skips: string[] }> {
  const { toRun, skipped } = readList(resolve(spec.root, jobPlan.forEach?.file ?? ""))
  if (toRun.length === 0) {
    const problem = `The list has nothing to run${skipped.length > 0 ? `: it skips ${plural(skipped.length, "item")}` : ""}.`
    throw new LoopError("empty-list", problem, "`loop explain` says why each is skipped.")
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

export function loopFor({ loop, forEach }: JobPlan, { fields }: JobItems[number]): LoopPlan {
  return forEach && fields ? fillLoop(loop, [{ variable: forEach.variable, fields, byUser: true }]) : loop
}

export function needsOf(items: JobItems): JobState["needs"] {
  const places = new Map(items.map(({ key }, n) => [key, n]))
  return items.flatMap(({ needs = [] }, n): [number, number[]][] =>
    needs.length > 0 ? [[n, needs.flatMap((key) => places.get(key) ?? [])]] : [],
  )
}
