// Over the protocol Copilot CLI ends a failed turn as it does a good one, and gives its own notices as the model's
// words. A client that asks gets its session's events too, each just ahead of any such notice.
import type { Trouble, TurnRequest } from "../agent.js"
import { amount, type Fields, fields, text } from "../fields.js"
import { causeOfStatus, resetTimeIn, type TroubleCause, troubleOf, type Vendor } from "../trouble.js"
import { openMeter } from "./meter.js"
import type { Observer } from "./profile.js"
import type { AcpStream } from "./stream.js"
import { causeInWords } from "./trouble.js"

const NAMESPACE = "github.com/copilot"
const NOTICES = ["session.info", "session.warning", "session.error"]
/** Its service charges in billionths of an AI credit, and a credit is a cent. */
const UNITS_PER_USD = 1e11
const CAUSES = new Map<unknown, TroubleCause>([
  ["authentication", "login"],
  ["authorization", "refused"],
  ["policy", "refused"],
  ["quota", "usage-limit"],
])

export async function observeCopilot(vendor: Vendor, request: TurnRequest, stream: AcpStream): Promise<Observer> {
  const meter = await openMeter(request, stream)
  let [notice, model] = ["", request.model ?? ""]
  let quotaResetsAt: number | undefined

  const used = (call: Fields, isMain: boolean): void => {
    const count = (name: string): number => amount(call[`${name}Tokens`]) ?? 0
    const tokens = { input: count("input"), output: count("output"), cacheRead: count("cacheRead") }
    const charge = amount(fields(call.copilotUsage).totalNanoAiu)
    meter.count(
      text(call.model),
      { ...tokens, cacheWrite: count("cacheWrite") },
      charge ? charge / UNITS_PER_USD : undefined,
    )
    for (const quota of Object.values(fields(call.quotaSnapshots)))
      quotaResetsAt = Date.parse(text(fields(quota).resetDate)) || quotaResetsAt
    if (isMain) model = text(call.model)
  }

  const observer: Observer = {
    asks: { [NAMESPACE]: { events: ["assistant.usage", ...NOTICES] } },
    hear({ method, params }) {
      const { type, data, agentId, update } = fields(params)
      if (method !== `${NAMESPACE}/sessionEvent`) return isAside(fields(update), notice)
      if (!stream.live) return true
      const event = fields(data)
      if (type === "assistant.usage") used(event, !agentId)
      else notice = text(event.message)
      if (agentId) return true
      if (type === "session.error") observer.trouble ??= troubleIn(vendor, event, quotaResetsAt)
      if (event.infoType === "model_retry") stream.cutMessage()
      if (event.infoType === "model_retry" || type === "session.warning")
        request.emit({ type: "warning", message: `${vendor.name}: ${notice}` })
      return true
    },
    end(reply) {
      // It drops events that a client is slow to read. A continued conversation's total may hold earlier turns.
      if (!request.conversation?.id) meter.settle(model, { ...fields(reply.usage), thoughtTokens: 0 })
    },
  }
  return observer
}

/** A notice of its own, or what a subagent says. */
function isAside({ sessionUpdate, content, _meta }: Fields, notice: string): boolean {
  if (sessionUpdate !== "agent_message_chunk") return false
  const [, said] = /^(?:Info|Warning|Error): (.*)$/s.exec(text(fields(content).text)) ?? []
  return Boolean((notice && said?.startsWith(notice)) || fields(fields(_meta)[NAMESPACE]).agentId)
}

function troubleIn(vendor: Vendor, error: Fields, quotaResetsAt: number | undefined): Trouble {
  const { errorType, errorCode, statusCode } = error
  const said = text(error.message)
  if (errorCode === "billing_not_configured") return troubleOf(vendor, "billing", said)
  const resetsAt = resetTimeIn(said) ?? (errorType === "quota" ? quotaResetsAt : undefined)
  const isLimit = errorType === "rate_limit" && (resetsAt || /weekly/.test(text(errorCode)))
  const cause = isLimit
    ? "usage-limit"
    : (CAUSES.get(errorType) ?? causeOfStatus(amount(statusCode)) ?? causeInWords(said) ?? "crash")
  return { ...troubleOf(vendor, cause, said), ...(cause === "usage-limit" && { resetsAt }) }
}
