import { rmSync } from "node:fs"
import { join } from "node:path"
import { endingOf, nextStep, reasonOf } from "../core/endings.js"
import type { Question } from "../core/events.js"
import type { Exit } from "../core/results.js"
import { messageOf } from "../errors.js"
import { notify } from "../notify/notify.js"
import { shellQuote } from "../process/run.js"
import { createSpawn } from "../process/spawn.js"
import { readJson, writeWhole } from "../state/files.js"
import { readSummary } from "../state/status.js"
import type { Driver, Session } from "./session.js"

type News = { type: "exit"; exit: Exit } | { type: "question"; question: Question }

/** Sends the plan's notifications. A failure to notify changes nothing but adds a warning. */
export async function announce({ spec, options, env, dir }: Session, driver: Driver, news: News): Promise<void> {
  const { plan, name, root } = spec
  if (plan.notify.length === 0 || options.checkOnly) return
  try {
    const { round: rounds, usd, question } = readSummary(dir)
    const [outcome, reason, asked] =
      news.type === "exit"
        ? [endingOf(news.exit), reasonOf(news.exit), question]
        : (["waiting", news.question.text, news.question] as const)
    const next = nextStep(outcome, options.target ?? `--loop ${shellQuote(name)}`, asked, options.flags)
    const message = { loop: plan.title ?? name, root, event: news.type, outcome, reason, next, rounds, usd }
    const spawn = createSpawn(join(dir, "processes"))
    // Each tick of a schedule comes upon the same question until somebody answers it.
    const [path, open] = [join(dir, "notified.json"), outcome === "waiting" ? `${rounds} ${asked?.id}` : ""]
    if (open && env.UNTILMET_SCHEDULE && readJson<{ open: string }>(path)?.open === open) return
    const warnings = await notify(plan.notify, message, { env, cwd: root, spawn })
    for (const warning of warnings) driver.warn(warning)
    // A question that reached nobody is sent again.
    if (open && warnings.length < plan.notify.length) writeWhole(path, JSON.stringify({ open }))
    else rmSync(path, { force: true })
  } catch (error) {
    driver.warn(messageOf(error))
  }
}
