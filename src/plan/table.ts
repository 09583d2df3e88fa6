// The table of settings. Configs, .loop files, plans, the bar's hash, `loop explain` and the editor's grammar all read it.

import type { TableRow } from "./setting.js"
import { ACCESS, type AccessPlan } from "./settings/access.js"
import { BAR, type BarSettings } from "./settings/bar.js"
import { CONTEXT, type ContextPlan } from "./settings/context.js"
import { CYCLE, type CycleSettings } from "./settings/cycle.js"
import { GATES, type GateSettings } from "./settings/gates.js"
import { GIT, type GitSettings } from "./settings/git.js"
import { JUDGES, type JudgeSettings } from "./settings/judges.js"
import { LIMITS, type LimitSettings } from "./settings/limits.js"
import { RUN, type RunSettings } from "./settings/run.js"
import { SANDBOX, type SandboxSettings } from "./settings/sandbox.js"
import { SERVICES, type ServicesPlan } from "./settings/services.js"
import { WORKER, type WorkerSettings } from "./settings/worker.js"

/** What a config or some lines have said, by each setting's name. Files are relative to the project folder. */
export type SettingValues = Partial<
  BarSettings &
    WorkerSettings &
    JudgeSettings &
    ContextPlan &
    AccessPlan &
    GateSettings &
    CycleSettings &
    SandboxSettings &
    ServicesPlan &
    LimitSettings &
    GitSettings &
    RunSettings
>

export type SettingName = keyof SettingValues

export const SETTINGS = [
  BAR,
  WORKER,
  JUDGES,
  CONTEXT,
  ACCESS,
  GATES,
  CYCLE,
  SANDBOX,
  SERVICES,
  LIMITS,
  GIT,
  RUN,
].flat() as (TableRow & { name: SettingName })[]

export const SETTING = Object.fromEntries<TableRow>(SETTINGS.map((row) => [row.name, row])) as Record<
  SettingName,
  TableRow
>

export const WHOLE_RUN_SETTINGS = SETTINGS.filter(({ wholeRun }) => wholeRun)

/** What a plan or a config holds at `path`. */
export function valueAt(holder: object, path: string[] | undefined): unknown {
  return path?.reduce<unknown>((within, key) => (within as Record<string, unknown> | undefined)?.[key], holder)
}

/** Sets `path`, making the objects that lead to it. */
export function putAt(holder: object, path: string[], value: unknown): void {
  let within = holder as Record<string, unknown>
  for (let n = 0; n < path.length - 1; n++) {
    const key = path[n] as string
    within[key] ??= {}
    within = within[key] as Record<string, unknown>
  }
  within[path.at(-1) as string] = value
}
