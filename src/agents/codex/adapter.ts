import { messageOf } from "../../errors.js"
import { VERSION } from "../../version.js"
import type { Adapter, TurnRequest } from "../agent.js"
import { type Fields, fields, list, text } from "../fields.js"
import { type PromptPart, promptParts } from "../images.js"
import { requireProgram } from "../locate.js"
import { loadPricer, ownRates } from "../prices.js"
import { requireServers } from "../settings.js"
import { orOutdated, troubleOf } from "../trouble.js"
import { type ProgramOutcome, takeTurn } from "../turn.js"
import { allowanceTrouble } from "./allowance.js"
import { strictSchema } from "./schema.js"
import { AppServer } from "./server.js"
import { codexKeys, codexServers, paysByKey, type SandboxMode, sandboxMode, threadSettings } from "./setup.js"
import { CodexStream } from "./stream.js"
import { CODEX } from "./trouble.js"

type StartFailure = Pick<ProgramOutcome, "trouble" | "lost">

export function codexAdapter(): Adapter {
  return {
    name: "codex",
    model: true,
    verify(needs) {
      requireProgram("codex", needs.env)
      ownRates(needs.env)
      if (needs.servers.length > 0) requireServers("codex", needs.servers, codexServers(needs))
    },
    keys: codexKeys,
    reportsAllowance: (env) => !paysByKey(env),
    turn: (request) => takeTurn(CODEX.name, request, attempt),
  }
}

async function attempt(request: TurnRequest): Promise<ProgramOutcome> {
  const [parts, price] = await Promise.all([promptParts(request), loadPricer(request)])
  request.signal.throwIfAborted()
  const stream = new CodexStream(request, price)
  const server = new AppServer(request, stream)
  const starting = startTurn(server, stream, request, parts).catch(cannotStart)
  const failure = await Promise.race([starting, server.ended.then(() => undefined)])
  if (failure) server.close()
  return { ...stream.attempt(orOutdated(await server.ended)), ...failure }
}

async function startTurn(
  server: AppServer,
  stream: CodexStream,
  request: TurnRequest,
  parts: PromptPart[],
): Promise<StartFailure | undefined> {
  const clientInfo = { name: "untilmet", version: VERSION }
  const capabilities = { experimentalApi: true, optOutNotificationMethods: ["rawResponseItem/completed"] }
  await server.call("initialize", { clientInfo, capabilities })
  server.notify("initialized")
  // It starts on its defaults if its settings are broken, and would then seem only to be logged out.
  const { config } = await server.call("config/read", { cwd: request.cwd })
  const { account, requiresOpenaiAuth, unread } = await server
    .call("account/read", {})
    .catch((error): Fields => ({ unread: messageOf(error) }))
  // For a ChatGPT login it asks the service, which may be down for a moment.
  if (unread !== undefined) return { trouble: troubleOf(CODEX, "overload", text(unread)) }
  if (requiresOpenaiAuth && !account) return { trouble: troubleOf(CODEX, "login", "") }

  const settings = threadSettings(request, await workingSandbox(server, request), fields(config))
  const failure = (await openThread(server, stream, request, settings)) ?? (await checkEffort(server, stream, request))
  if (failure) return failure
  const { threadId, model } = stream
  const used =
    request.allowance && (await allowanceTrouble(server, request.allowance, { account: fields(account), model }))
  if (used) return { trouble: used }
  // As the turn's input, `$name` in the prompt would pull in the skill of that name. As history it stays text.
  const items = [{ type: "message", role: "user", content: parts.map(contentItem) }]
  await server.call("thread/inject_items", { threadId, items })
  const outputSchema = request.schema && strictSchema(request.schema)
  await server.call("turn/start", { threadId, input: [], outputSchema, effort: request.effort })
  return undefined
}

async function openThread(
  server: AppServer,
  stream: CodexStream,
  request: TurnRequest,
  settings: Fields,
): Promise<StartFailure | undefined> {
  const threadId = request.conversation?.id
  try {
    // Told the folder of a new thread, Codex would mark it as trusted in the user's own settings.
    const { thread, model } = await (threadId
      ? server.call("thread/resume", { ...settings, threadId, cwd: request.cwd, excludeTurns: true })
      : server.call("thread/start", { ...settings, ephemeral: !request.conversation, experimentalRawEvents: true }))
    stream.threadId = text(fields(thread).id)
    stream.model = text(model)
    return undefined
  } catch (error) {
    return { ...cannotStart(error), lost: Boolean(threadId) }
  }
}

/** It sends on whatever level it is given. For a model that it does not list, the model's service decides. */
async function checkEffort(
  server: AppServer,
  { model }: CodexStream,
  { effort }: TurnRequest,
): Promise<StartFailure | undefined> {
  if (!effort) return undefined
  const { data } = await server.call("model/list", { includeHidden: true }).catch(() => ({ data: [] }))
  const listed = list(data)
    .map(fields)
    .find((each) => each.model === model)
  const levels = list(listed?.supportedReasoningEfforts).map((level) => text(fields(level).reasoningEffort))
  if (levels.length === 0 || levels.includes(effort)) return undefined
  const message = `Codex cannot give ${model} "${effort}" effort. Its levels are ${levels.join(", ")}.`
  return { trouble: { kind: "fatal", message } }
}

function cannotStart(error: unknown): StartFailure {
  const message = `Codex could not start (${messageOf(error)}). Mend its settings, or update it, and run again.`
  return { trouble: { kind: "fatal", message } }
}

/** Where our sandbox cannot start, Codex's often cannot either. It would then fail every command and still answer. */
async function workingSandbox(server: AppServer, request: TurnRequest): Promise<SandboxMode> {
  const mode = sandboxMode(request)
  if (mode !== "workspace-write") return mode
  const trial = { command: [process.execPath, "--version"], sandboxPolicy: { type: "readOnly", networkAccess: false } }
  const { exitCode } = await server.call("command/exec", trial).catch(() => ({ exitCode: null }))
  if (exitCode === 0) return mode
  request.emit({ type: "warning", message: "Codex's own sandbox cannot start here, so its commands are not confined." })
  return "danger-full-access"
}

function contentItem(part: PromptPart): object {
  if (part.type === "text") return { type: "input_text", text: part.text }
  return { type: "input_image", image_url: `data:${part.mimeType};base64,${part.data}` }
}
