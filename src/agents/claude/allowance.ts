// Claude Code tells of its subscription's windows only once its model has answered. The last report is kept on disk,
// for each login, so that every later turn on this machine knows it beforehand.
import { join } from "node:path"
import { readJson, writeWhole } from "../../state/files.js"
import { stateHome } from "../../state/home.js"
import type { Trouble, TurnRequest } from "../agent.js"
import { noAllowance, overShare, type UsageWindow } from "../allowance.js"
import { amount, type Fields, fields, list, text } from "../fields.js"
import { loginId } from "./setup.js"
import { CLAUDE } from "./stream.js"

interface KeptWindow extends UsageWindow {
  reportedAt: number
  /** Only for a window that not all models share. */
  model?: string
}

const SHARED_WINDOWS = new Map([
  ["five_hour", "5h"],
  ["seven_day", "7d"],
])
/** A plan may be raised, or a window reset early. An older report is checked by one request. */
const TRUSTED_MS = 12 * 3_600_000

/** Holds one turn to a share of the allowance. */
export class ClaudeAllowance {
  private readonly path: string
  private readonly model: string
  private reported = false
  /** Set if the turn's first report shows that it should not have started. */
  private startedOver?: Trouble
  private usedTool = false
  private toolAnswered = false

  constructor(
    request: TurnRequest,
    private readonly share: number,
  ) {
    this.path = join(stateHome(request.env), "allowance", `claude-${loginId(request.env)}.json`)
    this.model = request.model ?? ""
  }

  /** Why the turn may not start, as far as is known. */
  before(): Trouble | undefined {
    const known = this.kept().filter(({ model = this.model }) => model === this.model)
    return overShare(CLAUDE.name, known, this.share)
  }

  /** Why the turn must be interrupted. One that is under way when the share is reached may finish, as may an answer. */
  read(message: Fields): Trouble | undefined {
    if (message.type === "rate_limit_event") this.report(fields(message.rate_limit_info))
    if (message.subtype === "init" && message.apiKeySource !== "none") return noAllowance(CLAUDE.name)
    const blocks = list(fields(message.message).content).map(fields)
    this.usedTool ||= blocks.some(({ type, name }) => type === "tool_use" && name !== "StructuredOutput")
    this.toolAnswered ||= blocks.some(({ type }) => type === "tool_result")
    const answered = message.type === "result" || (message.type === "assistant" && this.toolAnswered)
    if (answered && !message.is_error && !message.error && !this.reported) return noAllowance(CLAUDE.name)
    return this.usedTool && message.type !== "result" ? this.startedOver : undefined
  }

  private report(info: Fields): void {
    // `overage` is paid for apart from the subscription.
    const { overage: _, ...named } = { [text(info.rateLimitType)]: info, ...fields(info.unifiedWindows) } as Fields
    const windows = Object.entries(named).flatMap(([key, window]) => this.windowOf(key, fields(window)))
    if (windows.length === 0) return
    if (!this.reported) this.startedOver = overShare(CLAUDE.name, windows, this.share)
    this.reported = true
    const others = this.kept().filter(
      (old) => !windows.some(({ name, model }) => name === old.name && model === old.model),
    )
    try {
      writeWhole(this.path, JSON.stringify({ windows: [...others, ...windows] }))
    } catch {
      // The next turn then finds out from its own first report.
    }
  }

  private windowOf(key: string, { utilization, resetsAt }: Fields): KeptWindow[] {
    const [used, reset] = [amount(utilization), amount(resetsAt)]
    if (used === undefined) return []
    const shared = SHARED_WINDOWS.get(key)
    const scope = shared ? { name: shared } : { name: key.replaceAll("_", " "), model: this.model }
    return [
      { ...scope, percent: Math.round(used * 1e4) / 100, resetsAt: reset && reset * 1000, reportedAt: Date.now() },
    ]
  }

  private kept(): KeptWindow[] {
    try {
      const { windows = [] } = readJson<{ windows?: KeptWindow[] }>(this.path) ?? {}
      return windows.filter(({ reportedAt }) => Date.now() - reportedAt < TRUSTED_MS)
    } catch {
      return []
    }
  }
}
