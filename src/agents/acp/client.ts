import { type AnyMessage, client, methods, type RequestPermissionResponse } from "@agentclientprotocol/sdk"
import type { TurnRequest } from "../agent.js"
import { type Fields, fields, list, text } from "../fields.js"
import { promptParts } from "../images.js"
import { confinesItself, mayWrite, refusal, type ToolAction } from "../permit.js"
import { openSession } from "../session.js"
import type { ProgramOutcome } from "../turn.js"
import { type ConversationHandle, converse } from "./conversation.js"
import { type AcpAgent, acpProgram } from "./program.js"
import { type SavedConversation, withSavedConversation } from "./saved-conversation.js"
import { AcpStream } from "./stream.js"
import { troubleIn } from "./trouble.js"

export function acpAttempt(program: AcpAgent, request: TurnRequest): Promise<ProgramOutcome> {
  const { name, profile, takesFlags } = program
  const hasRules = profile && (takesFlags || !profile.needsFlags)
  if (!hasRules && (request.denyPush || (confinesItself(request) && !mayWrite(request)))) {
    request.emit({ type: "warning", message: `${name} can be refused only what it asks permission for.` })
  }
  return withSavedConversation(request, (saved) => connect(program, request, saved))
}

async function connect(program: AcpAgent, request: TurnRequest, saved: SavedConversation): Promise<ProgramOutcome> {
  const stream = new AcpStream(request.emit, saved.usd)
  const [parts, observer] = await Promise.all([promptParts(request), program.profile?.observe?.(request, stream)])
  request.signal.throwIfAborted()
  const launch = acpProgram(program, request, saved.folder)
  const handle: ConversationHandle = {}
  const incoming = new TransformStream<AnyMessage, AnyMessage>()
  const inbox = incoming.writable.getWriter()
  const session = openSession(program.name, request, launch, {
    // Updates are read here, since the SDK prints to the terminal each one that it does not know.
    message(message) {
      const heard = observer?.hear?.(message)
      if (observer?.trouble) session.interrupt()
      if (heard) return
      if (message.method === methods.client.session.update) stream.read(fields(fields(message.params).update))
      else if (isCallOrReply(message)) inbox.write(message as AnyMessage).catch(() => {})
    },
    stray(printed) {
      observer?.stray?.(printed)
      if (observer?.trouble) session.interrupt()
    },
    interrupt: () => (handle.cancel ? handle.cancel() : session.close()),
  })
  observer?.follow?.(session.ended)
  const writable = new WritableStream<AnyMessage>({ write: (message) => session.send(message) })
  const gone = session.ended.then(() => inbox.close()).catch(() => {})

  const ending = await client({ name: "untilmet" })
    .onRequest(methods.client.session.requestPermission, ({ params }) => permission(request, stream, fields(params)))
    .connectWith({ readable: incoming.readable, writable }, (agent) =>
      converse({ program, agent, request, saved, parts, stream, handle, asks: observer?.asks }),
    )
    .catch((error: unknown) => ({ error }))
  session.close()
  const crash = await session.ended
  await gone
  const told = "error" in ending ? (troubleIn(program, ending.error) ?? crash) : ending.trouble
  observer?.end?.(handle.reply ?? {}, told, crash.message)
  const trouble = observer?.trouble ?? told
  stream.finish(!trouble && !("error" in ending) && ending.answered === true)

  const { lastSaid, totalUsd } = stream
  const { sessionId } = handle
  const known = { lastSaid, conversation: sessionId && JSON.stringify({ ...saved, sessionId, usd: totalUsd }) }
  if (trouble || "error" in ending) return { ...known, trouble }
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
  if (!refused) stream.allowed(fields(params.toolCall))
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
