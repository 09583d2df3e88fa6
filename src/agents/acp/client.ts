import { type AnyMessage, client, methods, type RequestPermissionResponse } from "@agentclientprotocol/sdk"
import { messageOf } from "../../errors.js"
import type { Trouble, TurnRequest } from "../agent.js"
import { amount, type Fields, fields, list, text } from "../fields.js"
import { promptParts } from "../images.js"
import { confinesItself, mayWrite, refusal, type ToolAction } from "../permit.js"
import { openSession } from "../session.js"
import { causeOfStatus, type TroubleCause, troubleOf } from "../trouble.js"
import type { ProgramOutcome } from "../turn.js"
import { type ConversationHandle, converse } from "./conversation.js"
import { AUTH_REQUIRED } from "./login.js"
import { type SavedConversation, withSavedConversation } from "./saved-conversation.js"
import { acpProgram, isOpencode } from "./setup.js"
import { AcpStream } from "./stream.js"

/** The protocol has a code only for a missing login, so the rest is told from the words of the error. */
const CAUSE_PATTERNS: [RegExp, TroubleCause][] = [
  [/\b401\b|unauthori[sz]ed|authenticat|api[ _-]?key|not logged in/i, "login"],
  [/billing|credit balance|insufficient[ _](?:quota|credit|funds)/i, "billing"],
  [/model.{0,80}not.?found|unknown model/i, "model"],
  [/usage limit/i, "usage-limit"],
  [/\b(?:429|5\d\d)\b|overloaded|rate.?limit|ECONN|timed out|connect|socket/i, "overload"],
]

export function acpAttempt(name: string, command: string, request: TurnRequest): Promise<ProgramOutcome> {
  if (!isOpencode(command) && (request.denyPush || (confinesItself(request) && !mayWrite(request)))) {
    request.emit({ type: "warning", message: `${name} can be refused only what it asks permission for.` })
  }
  return withSavedConversation(request, (saved) => connect(name, command, request, saved))
}

async function connect(
  name: string,
  command: string,
  request: TurnRequest,
  saved: SavedConversation,
): Promise<ProgramOutcome> {
  const parts = await promptParts(request)
  request.signal.throwIfAborted()
  const stream = new AcpStream(request.emit, saved.usd)
  const handle: ConversationHandle = {}
  const incoming = new TransformStream<AnyMessage, AnyMessage>()
  const inbox = incoming.writable.getWriter()
  const session = openSession(name, request, acpProgram(command, request, saved.folder), {
    // Updates are read here, since the SDK prints to the terminal each one that it does not know.
    message(message) {
      if (message.method === methods.client.session.update) stream.read(fields(fields(message.params).update))
      else if (isCallOrReply(message)) inbox.write(message as AnyMessage).catch(() => {})
    },
    interrupt: () => (handle.cancel ? handle.cancel() : session.close()),
  })
  const writable = new WritableStream<AnyMessage>({ write: (message) => session.send(message) })
  const gone = session.ended.then(() => inbox.close()).catch(() => {})

  const ending = await client({ name: "untilmet" })
    .onRequest(methods.client.session.requestPermission, ({ params }) => permission(request, stream, fields(params)))
    .connectWith({ readable: incoming.readable, writable }, (agent) =>
      converse({ name, agent, request, saved, parts, stream, handle }),
    )
    .catch((error: unknown) => ({ error }))
  session.close()
  const crash = await session.ended
  await gone
  stream.finish(!("error" in ending) && ending.answered === true)

  const { lastSaid, totalUsd } = stream
  const { sessionId } = handle
  const known = { lastSaid, conversation: sessionId && JSON.stringify({ ...saved, sessionId, usd: totalUsd }) }
  if ("error" in ending) return { ...known, trouble: troubleIn(name, ending.error) ?? crash }
  const { answered, ...rest } = ending
  return { ...known, ...rest, ...(answered && { answer: lastSaid }) }
}

function isCallOrReply(message: Fields): boolean {
  const { jsonrpc, id, method } = message
  if (jsonrpc !== "2.0" || (typeof id !== "number" && typeof id !== "string")) return false
  return typeof method === "string" || "result" in message || "error" in message
}

function permission(request: TurnRequest, stream: AcpStream, params: Fields): RequestPermissionResponse {
  const refused = refusal(request, actionOf(stream.known(fields(params.toolCall))))
  // Never "always": the agent would remember it in the user's own settings.
  const option = list(params.options)
    .map(fields)
    .find(({ kind }) => kind === (refused ? "reject_once" : "allow_once"))
  if (!option || request.signal.aborted) return { outcome: { outcome: "cancelled" } }
  return { outcome: { outcome: "selected", optionId: text(option.optionId) } }
}

function actionOf({ kind, title, rawInput, locations, content }: Fields): ToolAction {
  if (["read", "search", "think", "fetch"].includes(text(kind))) return { kind: "read" }
  if (["edit", "delete", "move"].includes(text(kind))) {
    return {
      kind: "edit",
      paths: [...list(locations), ...list(content)].flatMap((place) => text(fields(place).path) || []),
    }
  }
  const { command } = fields(rawInput)
  return { kind: "execute", command: text(command) || list(command).map(text).join(" ") || text(title) }
}

/** Undefined if the error is not the agent's own, as when the program has gone. */
function troubleIn(name: string, error: unknown): Trouble | undefined {
  const { code, data } = fields(error)
  if (typeof code !== "number") return undefined
  const said = data ? `${messageOf(error)} ${JSON.stringify(data)}` : messageOf(error)
  const status = amount(fields(data).statusCode ?? fields(data).status) ?? amount(code)
  const worded = CAUSE_PATTERNS.find(([words]) => words.test(said.slice(0, 2000)))?.[1]
  const cause = code === AUTH_REQUIRED ? "login" : (causeOfStatus(status) ?? worded ?? "crash")
  return troubleOf({ name, login: "Start it by hand and log in." }, cause, said)
}
