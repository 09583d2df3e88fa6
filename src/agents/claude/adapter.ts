import type { Adapter, Trouble, TurnRequest } from "../agent.js"
import { type Fields, fields, text } from "../fields.js"
import { type PromptPart, promptParts } from "../images.js"
import { requireProgram } from "../locate.js"
import { refusal, type ToolAction } from "../permit.js"
import { loadPricer, ownRates } from "../prices.js"
import { openSession } from "../session.js"
import { requireServers } from "../settings.js"
import { orOutdated } from "../trouble.js"
import { type ProgramOutcome, takeTurn } from "../turn.js"
import { ClaudeAllowance } from "./allowance.js"
import { claudeProgram, claudeServers, paysByToken } from "./setup.js"
import { ClaudeSpend } from "./spend.js"
import { CLAUDE, ClaudeStream } from "./stream.js"

const SESSION_ID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/

export function claudeAdapter(): Adapter {
  return {
    name: "claude",
    model: true,
    verify(needs) {
      requireProgram("claude", needs.env)
      ownRates(needs.env)
      if (needs.servers.length > 0) requireServers("claude", needs.servers, claudeServers(needs))
    },
    reportsAllowance: (env) => !paysByToken(env),
    turn: (request) => takeTurn(CLAUDE.name, request, attempt),
  }
}

async function attempt(request: TurnRequest): Promise<ProgramOutcome> {
  const resumed = request.conversation?.id
  // It would take anything but an id as the name of one of the user's own sessions.
  if (resumed && !SESSION_ID.test(resumed)) return { lost: true, lastSaid: "" }
  const allowance = request.allowance === undefined ? undefined : new ClaudeAllowance(request, request.allowance)
  const used = allowance?.before()
  if (used) return { trouble: used, lastSaid: "" }
  const [parts, price] = await Promise.all([promptParts(request), loadPricer(request)])
  request.signal.throwIfAborted()
  const spend = new ClaudeSpend(price, request.emit)
  const stream = new ClaudeStream(request, spend)
  const session = openSession(CLAUDE.name, request, claudeProgram(request), {
    message(message) {
      if (stream.result) return
      if (message.type === "control_request") session.send(reply(request, message))
      if (message.type === "control_response") settingsTold(fields(message.response))
      stream.read(message)
      const overAllowance = allowance?.read(message)
      stream.lastingTrouble ??= overAllowance
      if (stream.result) session.close()
      else if (stream.lastingTrouble) session.interrupt()
    },
    interrupt: () => session.send({ type: "control_request", request_id: "stop", request: { subtype: "interrupt" } }),
  })
  // `client_composed` keeps it from reading `@file` and a leading `/` as commands.
  const prompt = { type: "user", message: { role: "user", content: parts.map(contentBlock) }, client_composed: true }
  const settingsTold = ({ request_id, response }: Fields): void => {
    if (request_id !== "settings") return
    stream.lastingTrouble ??= effortTrouble(request, fields(fields(response).applied))
    if (stream.lastingTrouble || request.signal.aborted) session.close()
    else session.send(prompt)
  }
  const askSettings = { type: "control_request", request_id: "settings", request: { subtype: "get_settings" } }
  session.send(request.effort ? askSettings : prompt)
  const crash = await session.ended
  spend.settle(stream.result, Boolean(resumed))
  return stream.attempt(orOutdated(crash))
}

/** It lowers or drops, without a word, an effort that the model lacks. `applied` is what it says that it will send. */
function effortTrouble({ effort }: TurnRequest, applied: Fields): Trouble | undefined {
  if (applied.effort === effort) return undefined
  const problem = `${CLAUDE.name} cannot give ${text(applied.model) || "its model"} "${effort}" effort`
  const next = text(applied.effort)
    ? `, and would use "${text(applied.effort)}". Ask for that, or name another model.`
    : ". Leave the effort out, name another model, or update the program."
  return { kind: "fatal", message: problem + next }
}

function contentBlock(part: PromptPart): object {
  if (part.type === "text") return part
  return { type: "image", source: { type: "base64", media_type: part.mimeType, data: part.data } }
}

function reply(request: TurnRequest, { request_id, request: question }: Fields): object {
  const { subtype, tool_name, input } = fields(question)
  if (subtype !== "can_use_tool") {
    return { type: "control_response", response: { subtype: "error", request_id, error: "Nobody is there to answer." } }
  }
  const tool = text(tool_name)
  // The servers that the loop names are allowed by rule, and never asked about.
  const message =
    tool.startsWith("mcp__") && request.permissions !== "bypass"
      ? "This loop does not use that server."
      : refusal(request, actionOf(tool, fields(input)))
  const response = message ? { behavior: "deny", message } : { behavior: "allow", updatedInput: input }
  return { type: "control_response", response: { subtype: "success", request_id, response } }
}

function actionOf(tool: string, input: Fields): ToolAction {
  if (["Read", "Grep", "Glob", "WebFetch", "WebSearch"].includes(tool)) return { kind: "read" }
  const path = text(input.file_path) || text(input.notebook_path)
  if (path) return { kind: "edit", paths: [path] }
  return "command" in input ? { kind: "execute", command: text(input.command) } : { kind: "other" }
}
