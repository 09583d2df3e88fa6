import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import { LoopError } from "../../api/basics.js"
import { inTree, readEnvFile, readJson, realPath, treeTop, verifyNotify } from "../../api/host.js"
import type { AgentRef, Plan } from "../../api/types.js"
import { agentsOf } from "../../api/unattended.js"
import { type ProgramOutput, requireSuccess, runProgram } from "../backend.js"
import { entryDir, type ScheduleEntry } from "../entries.js"
import { agentVariables, keyWarnings } from "../environment.js"
import { type Expression, inexpressible, refuseJointDays, spelledOut } from "../expression.js"
import type { TickReport } from "../tick.js"
import { appSource } from "./app.js"
import { writeBundle } from "./bundle.js"

const PACKAGES: Partial<Record<AgentRef["kind"], string>> = {
  claude: "@anthropic-ai/claude-code",
  codex: "@openai/codex",
  gemini: "@google/gemini-cli",
  opencode: "opencode-ai",
  copilot: "@github/copilot",
}
/** The first deploy builds an image. */
const DEPLOY_MS = 30 * 60_000

const appName = ({ id }: ScheduleEntry): string => `untilmet-${id}`
/** The Volume, the Dict and the Secret belong to the loop, so that its next schedule finds them. */
export const storeName = ({ loopId }: ScheduleEntry): string => `untilmet-${loopId}`

/** Deploys the entry's app with the user's own `modal` command. Returns warnings. */
export async function deploy(
  entry: ScheduleEntry,
  expression: Expression,
  plan: Plan,
  env: NodeJS.ProcessEnv,
): Promise<string[]> {
  const cron = cronOf(expression)
  const top = treeTop(entry.root)
  const inside = insideEntry(entry, plan, top, env)
  const agents = agentsOf(plan, env)
  const stage = mkdtempSync(join(tmpdir(), "untilmet-modal-"))
  try {
    const { secret, warnings } = ensureSecret(entry, plan, stage, env)
    const packages = agents.flatMap((kind) => PACKAGES[kind] ?? [])
    const names = { app: appName(entry), store: storeName(entry), secret }
    const source = appSource({ ...names, cron, timezone: entry.timezone ?? "UTC", agents: packages, entry: inside })
    for (const dir of [stage, entryDir(entry.id, env)]) writeFileSync(join(dir, "untilmet_app.py"), source)
    await writeBundle(stage, entry, top, env)
    requireSuccess(modal(["deploy", "untilmet_app.py"], env, { cwd: stage, timeout: DEPLOY_MS }), "modal deploy")
    return warnings
  } finally {
    rmSync(stage, { recursive: true, force: true })
  }
}

/** Stops the app. The Volume and the Secret stay. */
export function stopApp(entry: ScheduleEntry, env: NodeJS.ProcessEnv): void {
  const output = modal(["app", "stop", "--yes", appName(entry)], env)
  if (output.ok) return
  // It may have stopped itself.
  const apps = rowsOf("app", env).filter((row) => Object.values(row).includes(appName(entry)))
  if (apps.some(({ state = "" }) => !/^stopp/i.test(state))) requireSuccess(output, "modal app stop")
}

/** What the latest tick left on the Volume. Undefined before the first. */
export function fetchReport(entry: ScheduleEntry, env: NodeJS.ProcessEnv): TickReport | undefined {
  const path = join(entryDir(entry.id, env), "report.json")
  const output = modal(["volume", "get", "--force", storeName(entry), `reports/${entry.id}.json`, path], env)
  if (!output.ok && /no such file|not found|does not exist/i.test(output.said) && !/token/i.test(output.said))
    return undefined
  requireSuccess(output, "modal volume get")
  return readJson<TickReport>(path)
}

function modal(args: string[], env: NodeJS.ProcessEnv, more = {}): ProgramOutput {
  return runProgram("modal", args, "Install it with `pip install modal`, and run `modal setup`.", { env, ...more })
}

/** The keys are the table's headings, whose case differs between releases. */
function rowsOf(kind: "app" | "secret", env: NodeJS.ProcessEnv): Record<string, string | undefined>[] {
  const { stdout, said } = requireSuccess(modal([kind, "list", "--json"], env), `modal ${kind} list`)
  try {
    const rows: object[] = JSON.parse(stdout.toString())
    return rows.map((row) => Object.fromEntries(Object.entries(row).map(([key, value]) => [key.toLowerCase(), value])))
  } catch {
    throw new LoopError("scheduler-failed", `\`modal ${kind} list --json\` gave no list: ${said}`, "Upgrade modal.")
  }
}

/** Modal does not say how it combines the two day fields, or whether 7 is Sunday, so neither is left to it. */
function cronOf(expression: Expression): string {
  refuseJointDays(expression, "Modal")
  const [rule = {}, other] = expression.dates
  if (other) throw inexpressible(expression, "Modal", "it names both days of the month and days of the week")
  return spelledOut(expression, rule)
}

/** The entry as the container will hold it. Refuses a loop that needs something that stays on this machine. */
function insideEntry(entry: ScheduleEntry, plan: Plan, top: string, env: NodeJS.ProcessEnv): ScheduleEntry {
  const refuse = (why: string, next: string): never => {
    throw new LoopError("not-for-modal", `This loop cannot run on Modal: ${why}.`, next)
  }
  const uploaded = (path: string): string =>
    inTree(top, realPath(resolve(entry.root, path))) ??
    refuse(`${path} is outside ${top}, which is all that is uploaded`, "Move it inside.")
  if (plan.git?.push || plan.git?.pullRequest)
    refuse("it pushes, and the upload has no remote or git login", "Take that setting out, or schedule it locally.")
  for (const path of [plan.workspace, ...plan.sources]) uploaded(path)
  const file = uploaded(entry.file ?? refuse("it has no file", "Write its goal and checks in a .loop file."))
  return {
    ...entry,
    backend: "inside-modal",
    root: uploaded("."),
    file,
    env: sandboxSetting(env),
    envFile: undefined,
  }
}

/** Values reach `modal` in a private file, since any user can read a command line. */
function ensureSecret(
  entry: ScheduleEntry,
  plan: Plan,
  stage: string,
  env: NodeJS.ProcessEnv,
): { secret: string | null; warnings: string[] } {
  const secret = storeName(entry)
  const agents = agentsOf(plan, env)
  const slack = plan.notify.some(({ kind }) => kind === "slack") && env.SLACK_WEBHOOK_URL
  const values = {
    ...agentVariables(agents, env),
    ...(slack && { SLACK_WEBHOOK_URL: slack }),
    ...(entry.envFile && readEnvFile(entry.envFile)),
  }
  if (rowsOf("secret", env).some(({ name }) => name === secret))
    return { secret, warnings: [`The Secret ${secret} exists and is used as it is. Edit it in Modal to change a key.`] }
  verifyNotify(plan.notify, values)
  const warnings = keyWarnings(agents, env, values, { logins: false })
  if (Object.keys(values).length === 0) return { secret: null, warnings }
  const path = join(stage, "secret.json")
  writeFileSync(path, JSON.stringify(values), { mode: 0o600 })
  requireSuccess(modal(["secret", "create", secret, "--from-json", path], env), "modal secret create")
  rmSync(path)
  return { secret, warnings }
}

/** Of the user's variables, only their word on the sandbox holds on another machine too. */
function sandboxSetting({ UNTILMET_SANDBOX }: NodeJS.ProcessEnv): ScheduleEntry["env"] {
  return UNTILMET_SANDBOX ? { UNTILMET_SANDBOX } : {}
}
