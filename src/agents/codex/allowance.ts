import { messageOf } from "../../errors.js"
import { formatDuration } from "../../plan/duration.js"
import type { Trouble } from "../agent.js"
import { noAllowance, overShare, type UsageWindow } from "../allowance.js"
import { amount, type Fields, fields, text } from "../fields.js"
import { troubleOf } from "../trouble.js"
import type { AppServer } from "./server.js"
import { CODEX } from "./trouble.js"

/** Codex asks its service for the account's usage at no cost, so nothing need be remembered between turns. */
export async function allowanceTrouble(
  server: AppServer,
  share: number,
  { account, model }: { account: Fields; model: string },
): Promise<Trouble | undefined> {
  if (account.type !== "chatgpt") return noAllowance(CODEX.name)
  try {
    const { rateLimits, rateLimitsByLimitId } = await server.call("account/rateLimits/read", {})
    // Some models have windows of their own, which say nothing of the others.
    const ofModel = Object.values(fields(rateLimitsByLimitId))
      .map(fields)
      .filter(({ limitName, normalModelSlug }) => [text(limitName).toLowerCase(), normalModelSlug].includes(model))
    const windows = [fields(rateLimits), ...ofModel].flatMap(({ primary, secondary }) =>
      [primary, secondary].map(fields).flatMap(windowOf),
    )
    return windows.length > 0 ? overShare(CODEX.name, windows, share) : noAllowance(CODEX.name)
  } catch (error) {
    return troubleOf(CODEX, "overload", `its allowance could not be read: ${messageOf(error)}`)
  }
}

function windowOf({ usedPercent, windowDurationMins, resetsAt }: Fields): UsageWindow[] {
  const [percent, minutes, reset] = [usedPercent, windowDurationMins, resetsAt].map(amount)
  if (percent === undefined) return []
  return [{ name: minutes ? formatDuration(minutes * 60_000) : "present", percent, resetsAt: reset && reset * 1000 }]
}
