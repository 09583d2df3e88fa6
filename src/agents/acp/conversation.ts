import { type ClientContext, methods, PROTOCOL_VERSION } from "@agentclientprotocol/sdk"
import { messageOf } from "../../errors.js"
import { VERSION } from "../../version.js"
import type { Trouble, TurnRequest } from "../agent.js"
import { type Fields, fields, list, text } from "../fields.js"
import type { PromptPart } from "../images.js"
import { loggingIn } from "./login.js"
import type { AcpAgent } from "./program.js"
import type { SavedConversation } from "./saved-conversation.js"
import type { AcpStream } from "./stream.js"

/** Filled in once the prompt is sent. Before that there is no session to cancel or to save. */
export interface ConversationHandle {
  sessionId?: string
  cancel?(): void
  reply?: Fields
}

interface ConversationContext {
  program: AcpAgent
  agent: ClientContext
  request: TurnRequest
  saved: SavedConversation
  parts: PromptPart[]
  stream: AcpStream
  handle: ConversationHandle
  /** Extensions of the protocol to ask for. */
  asks?: Fields
}

interface PromptOutcome {
  answered?: boolean
  blocked?: string
  lost?: boolean
  trouble?: Trouble
}

interface Opened {
  sessionId: string
  configOptions?: unknown
}

const { session } = methods.agent
/** What a turn can choose, and the protocol's category of each. */
const CHOICES = [
  ["model", "model"],
  ["effort", "thought_level"],
] as const
const CUT_SHORT = ["max_tokens", "max_turn_requests", "refusal"]

/** From the greeting to the end of one prompt. */
export async function converse(context: ConversationContext): Promise<PromptOutcome> {
  const { program, agent, request, stream, handle, asks } = context
  const { name } = program
  const greeting = { protocolVersion: PROTOCOL_VERSION, clientInfo: { name: "untilmet", version: VERSION } }
  const { protocolVersion, agentCapabilities, authMethods } = fields(
    await agent.request(methods.agent.initialize, {
      ...greeting,
      ...(asks && { clientCapabilities: { _meta: asks } }),
    }),
  )
  if (protocolVersion !== PROTOCOL_VERSION) {
    const versions = `version ${JSON.stringify(protocolVersion)} of ACP, and untilmet speaks version ${PROTOCOL_VERSION}`
    return fatal(`${name} speaks ${versions}. Update the older of the two.`)
  }
  const can = fields(agentCapabilities)
  if (context.parts.some((part) => part.type === "image") && !fields(can.promptCapabilities).image) {
    return fatal(`${name} takes no images. Choose another judge, or show the judges no images.`)
  }
  if (request.effort && program.takesFlags && !program.profile?.takesEffort)
    return fatal(`${name} takes no level of effort. Leave it out.`)
  const opened = await openConversation(context, can, authMethods)
  if (!opened) return { lost: true }
  const refused = !program.takesFlags && (await chooseOptions(context, opened))
  if (refused) return refused

  const { sessionId } = opened
  if (request.signal.aborted) return {}
  handle.sessionId = sessionId
  handle.cancel = () => void agent.notify(session.cancel, { sessionId }).catch(() => {})
  stream.live = true
  const prompt = [preface(request), ...context.parts]
  handle.reply = fields(await agent.request(session.prompt, { sessionId, prompt }))
  const { stopReason } = handle.reply
  if (stopReason === "end_turn") return { answered: true }
  const message = `${name} ended its turn with "${text(stopReason)}".`
  // A worker's edits are there to be checked. What a judge said before it was cut short is no vote.
  if (request.role !== "execute" || !CUT_SHORT.includes(text(stopReason)))
    return { trouble: { kind: "crash", message } }
  request.emit({ type: "warning", message })
  return { answered: true, ...(stopReason === "refusal" && { blocked: "Its model refused to go on." }) }
}

async function openConversation(
  { program, agent, request, saved }: ConversationContext,
  can: Fields,
  authMethods: unknown,
): Promise<Opened | undefined> {
  // The programs that we know find their own login. Asked for another, Gemini CLI would delete the one that it has.
  const withLogin = loggingIn(agent, program.profile ? [] : authMethods, request.env)
  const { sessionId, folder = request.cwd } = saved
  const place = { cwd: folder, mcpServers: [] }
  if (!request.conversation?.id) return withLogin(() => agent.request(session.new, place))
  if (!sessionId || !(can.loadSession || fields(can.sessionCapabilities).resume)) return undefined
  const params = { ...place, sessionId }
  return withLogin(() => agent.request(can.loadSession ? session.load : session.resume, params)).then(
    (reopened) => ({ ...fields(reopened), sessionId }),
    () => undefined,
  )
}

/** The model comes first, since the levels of effort that the agent offers depend on it. */
async function chooseOptions(
  { program: { name }, agent, request }: ConversationContext,
  { sessionId, configOptions }: Opened,
): Promise<PromptOutcome | undefined> {
  let offered = configOptions
  for (const [what, category] of CHOICES) {
    const value = request[what]
    if (!value) continue
    const option = list(offered)
      .map(fields)
      .find((each) => each.category === category || each.id === what)
    if (!option) return fatal(`${name} offers no choice of ${what}. Name "${value}" in its command instead.`)
    // An agent may take a model that it does not list.
    const levels = what === "effort" ? valuesOf(option) : [value]
    if (!levels.includes(value)) return fatal(`${name} has no "${value}" effort. Its levels are ${levels.join(", ")}.`)
    try {
      const chosen = await agent.request(session.setConfigOption, { sessionId, configId: text(option.id), value })
      offered = fields(chosen).configOptions ?? offered
    } catch (error) {
      return fatal(`${name} cannot use the ${what} "${value}" (${messageOf(error)}). Name one that it lists.`)
    }
  }
  return undefined
}

/** An option's values may stand in groups. */
function valuesOf({ options }: Fields): string[] {
  return list(options)
    .map(fields)
    .flatMap((each) => (each.options ? valuesOf(each) : text(each.value)))
}

/** Coming first, it also keeps a prompt that begins with `/` from being read as a command. */
function preface({ role, cwd, schema }: TurnRequest): PromptPart {
  const lines = [
    `The project is in ${JSON.stringify(cwd)}.`,
    role === "verify" && "Your session is in another folder: read files and run commands in the project's.",
    schema && `Your last message must be one JSON object, and nothing else, in this schema: ${JSON.stringify(schema)}`,
  ]
  return { type: "text", text: `${lines.filter(Boolean).join("\n")}\n\n` }
}

function fatal(message: string): PromptOutcome {
  return { trouble: { kind: "fatal", message } }
}
