// Telling a loop's `notify` targets what no run of it can: that a tick failed, or that its schedule is gone.
import { existsSync } from "node:fs"
import { join } from "node:path"
import { messageOf } from "../api/basics.js"
import { notifyFor, readJson, writeWhole } from "../api/host.js"
import { createRedactor, isLoopFile } from "../api/text.js"
import type { LoopSpec } from "../api/types.js"
import { parseLoopFile } from "../api/unattended.js"
import { stateDirOf } from "./backend.js"
import { entryDir, type ScheduleEntry } from "./entries.js"
import { tickEnvironment } from "./environment.js"
import { logLine } from "./log.js"

type NotifyingPlan = Pick<LoopSpec["plan"], "title" | "notify">
type NotifyTarget = NotifyingPlan["notify"][number]

interface Audience {
  title?: string
  /** A webhook whose address is a variable's value is kept by the variable's name. */
  targets: (NotifyTarget | { kind: "variable"; name: string })[]
}

const audiencePath = (id: string, env: NodeJS.ProcessEnv): string => join(entryDir(id, env), "notify.json")

/** Keeps whom to tell for when the loop cannot be read. Returns a warning if a target holds a secret, and is left out. */
export function recordAudience(
  { id }: ScheduleEntry,
  { title, notify }: NotifyingPlan,
  env: NodeJS.ProcessEnv,
): string[] {
  const { text } = createRedactor(env)
  const targets = notify.flatMap((target): Audience["targets"] => {
    const name = target.kind === "webhook" && Object.keys(env).find((name) => env[name] === target.url)
    if (name) return [{ kind: "variable", name }]
    return Object.values(target).every((value) => text(value) === value) ? [target] : []
  })
  writeWhole(audiencePath(id, env), JSON.stringify({ title, targets }))
  if (targets.length === notify.length) return []
  return ["A `notify` target holds a secret and is not stored, so it will not hear if the loop cannot be read."]
}

/** Follows edits to the file's `notify` lines. */
export function refreshAudience(entry: ScheduleEntry, bare: NodeJS.ProcessEnv): void {
  const plan = readablePlan(entry)
  if (plan) recordAudience(entry, plan, environmentOf(entry, bare))
}

/** A failure to tell is only logged. */
export async function tell(
  entry: ScheduleEntry,
  news: { outcome: "error" | "unscheduled"; reason: string; next: string },
  bare: NodeJS.ProcessEnv,
): Promise<void> {
  const { id, root, name } = entry
  const env = environmentOf(entry, bare)
  const send = async (): Promise<string[]> => {
    const { title, notify } = readablePlan(entry) ?? recordedAudience(id, env)
    const message = { loop: title ?? name, root, event: "exit", ...news, rounds: 0, usd: 0 } as const
    return notifyFor({ plan: { notify }, root: existsSync(root) ? root : entryDir(id, env) }, message, env)
  }
  for (const warning of await send().catch((error) => [`Could not notify anyone: ${messageOf(error)}`]))
    logLine(stateDirOf(entry, bare), id, `warning: ${warning}`)
}

function recordedAudience(id: string, env: NodeJS.ProcessEnv): NotifyingPlan {
  const { title, targets = [] } = readJson<Audience>(audiencePath(id, env)) ?? {}
  const notify = targets.map(
    (target): NotifyTarget => (target.kind === "variable" ? { kind: "webhook", url: env[target.name] ?? "" } : target),
  )
  return { title, notify }
}

/** Only a .loop file is read: a config is code, and may be the very thing that ended the run. */
function readablePlan({ file }: ScheduleEntry): NotifyingPlan | undefined {
  try {
    return file && isLoopFile(file) ? parseLoopFile(file) : undefined
  } catch {
    return undefined
  }
}

function environmentOf(entry: ScheduleEntry, bare: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const { UNTILMET_HOME } = bare
  try {
    return { ...bare, ...tickEnvironment(entry), UNTILMET_HOME }
  } catch {
    // An --env-file that cannot be used may be the very failure to tell of.
    return { ...bare, ...entry.env, UNTILMET_HOME }
  }
}
