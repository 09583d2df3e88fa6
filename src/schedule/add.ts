import { randomBytes } from "node:crypto"
import { realpathSync } from "node:fs"
import { basename, resolve } from "node:path"
import { LoopError } from "../api/basics.js"
import { FORMAT, inTree, loopDir, readEnvFile, realFolder, realPath, treeTop } from "../api/host.js"
import type { LoopSpec } from "../api/types.js"
import { agentsOf, register, verifyUnattended } from "../api/unattended.js"
import { tickCommand } from "./backend.js"
import { privacyWarnings } from "./backends/launchd.js"
import { deleteEntry, type ScheduleEntry, schedulesOf, writeEntry } from "./entries.js"
import { digestOf, envFileWarnings, keyWarnings, recordEnvironment, tickEnvironment } from "./environment.js"
import { type Expression, nextTime } from "./expression.js"
import { isLocal, LOCAL } from "./local.js"
import { logLine } from "./log.js"
import { deploy, storeName } from "./modal/modal.js"
import { recordAudience } from "./tell.js"

export interface ScheduleRequest {
  spec: LoopSpec
  file?: string
  expression: Expression
  backend: ScheduleEntry["backend"]
  until: ScheduleEntry["until"]
  maxRuns?: number
  expiresMs?: number
  envFile?: string
  /** The script of this program. */
  cli: string
}

/** Without these, `--until settled` would spend for ever on a loop that never settles. */
const SETTLED_CAPS = { maxRuns: 3, expiresMs: 24 * 3_600_000 }

/** Records a schedule and hands it to its scheduler. If that fails, nothing is left of it. */
export async function addSchedule(
  request: ScheduleRequest,
  env: NodeJS.ProcessEnv,
): Promise<{ entry: ScheduleEntry; warnings: string[] }> {
  const { spec, expression, backend } = request
  const entry = entryOf(request, env)
  const dir = loopDir(spec.root, spec.name, env)
  const warnings = [
    ...lifetimeWarnings(entry, expression),
    ...(isLocal(backend) ? verifyForTick(entry, spec, env) : []),
    ...schedulesOf(dir, env)
      .filter((other) => other.expression === entry.expression && other.backend === backend)
      .map(
        ({ id }) => `This loop already has a schedule for the same times. Remove it with \`loop cron remove ${id}\`.`,
      ),
  ]
  writeEntry(entry, env)
  try {
    if (isLocal(backend)) {
      warnings.push(...recordAudience(entry, spec.plan, env))
      LOCAL[backend].install(entry, expression, env)
    } else warnings.push(...(await deploy(entry, expression, spec.plan, env)))
  } catch (error) {
    deleteEntry(entry.id, env)
    throw error
  }
  register(entry, env)
  const where = isLocal(backend) ? backend : `Modal, whose Volume ${storeName(entry)} holds its work, state and log`
  logLine(dir, entry.id, `"${entry.expression}" added to ${where}.`)
  return { entry, warnings }
}

function entryOf(request: ScheduleRequest, env: NodeJS.ProcessEnv): ScheduleEntry {
  const { spec, until, backend } = request
  const caps = until === "settled" ? SETTLED_CAPS : undefined
  const expiresMs = request.expiresMs ?? caps?.expiresMs
  const now = Date.now()
  const envFile = request.envFile && resolve(request.envFile)
  const tree = treeTop(resolve(spec.root, spec.plan.workspace))
  return {
    format: FORMAT,
    id: randomBytes(4).toString("hex"),
    expression: request.expression.text,
    backend,
    loopId: basename(loopDir(spec.root, spec.name, env)),
    root: realFolder(spec.root),
    name: spec.name,
    file: request.file && resolve(request.file),
    until,
    maxRuns: request.maxRuns ?? caps?.maxRuns ?? null,
    expiresAt: expiresMs ? new Date(now + expiresMs).toISOString() : null,
    expiryPauses: isLocal(backend) && request.expiresMs === undefined,
    addedAt: new Date(now).toISOString(),
    node: process.execPath,
    cli: realpathSync(request.cli),
    env: isLocal(backend) ? recordEnvironment(env) : {},
    envFile,
    envFileDigest:
      envFile && isLocal(backend) && inTree(tree, realPath(envFile)) ? digestOf(readEnvFile(envFile)) : undefined,
    timezone: isLocal(backend) ? undefined : Intl.DateTimeFormat().resolvedOptions().timeZone,
    runs: 0,
    last: null,
  }
}

function lifetimeWarnings({ expiresAt, timezone }: ScheduleEntry, expression: Expression): string[] {
  const first = nextTime(expression, new Date(), timezone)
  if (!expiresAt || !first || +first < Date.parse(expiresAt)) return []
  const days = Math.ceil((+first - Date.now()) / 86_400_000) + 1
  return [
    `It expires before its first tick, so it will never run. Remove it, and add it with --expires ${days}d or more.`,
  ]
}

/** Refuses now what would fail at night: the run's own start-up checks, with only the environment of a tick. */
function verifyForTick(entry: ScheduleEntry, spec: LoopSpec, env: NodeJS.ProcessEnv): string[] {
  const broken = tickCommand(entry, env).find((word) => /\p{Cc}/u.test(word))
  if (broken) {
    const problem = `No scheduler takes a path with a control character, as ${JSON.stringify(broken)} has.`
    throw new LoopError("unsafe-path", problem, "Rename that folder.")
  }
  const tick = tickEnvironment(entry)
  try {
    verifyUnattended(spec, tick)
  } catch (error) {
    if (!(error instanceof LoopError && error.code === "notify-address" && env.SLACK_WEBHOOK_URL)) throw error
    throw new LoopError(error.code, `For a tick: ${error.problem}`, "Put the address in a file, and pass --env-file.")
  }
  return [
    ...keyWarnings(agentsOf(spec.plan, tick), env, tick, { logins: true }),
    ...envFileWarnings(entry),
    ...(entry.backend === "launchd" ? privacyWarnings(entry, env) : []),
    ...(/[\\/]_npx[\\/]/.test(entry.cli)
      ? ["This untilmet is in npx's cache, which npm may empty. Install it, and add the schedule again."]
      : []),
  ]
}
