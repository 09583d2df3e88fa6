import { LoopError, messageOf } from "../errors.js"
import type { NotifyPlan } from "../plan/plan.js"
import type { Spawn } from "../process/child.js"
import { BoundedText, printable } from "../process/output.js"
import { createRedactor } from "../process/redact.js"
import { runProcess, shell } from "../process/run.js"
import { during } from "../process/steps.js"
import type { Notification } from "./message.js"
import { post } from "./post.js"
import { slackBody } from "./slack.js"

const COMMAND_MS = 30_000
const NAMES = { slack: "Slack", webhook: "the webhook", command: "the command" } as const

interface NotifyContext {
  env: NodeJS.ProcessEnv
  cwd: string
  spawn: Spawn
}

/** Tells every target, side by side. Returns a warning for each that was not reached, and never rejects. */
export async function notify(targets: NotifyPlan[], message: Notification, context: NotifyContext): Promise<string[]> {
  const clean = cleaned(message, context.env)
  const failures = await during("sending notifications", () =>
    Promise.all(targets.map((target) => deliver(target, clean, context).catch(messageOf))),
  )
  return targets.flatMap((target, index) => {
    const which = targets.length > 1 ? ` (notify target ${index + 1})` : ""
    return failures[index] ? [`Could not notify ${NAMES[target.kind]}${which}: ${failures[index]}`] : []
  })
}

/** Refuses, before any spending, a target that could never be reached. Sends nothing. */
export function verifyNotify(targets: NotifyPlan[], env: NodeJS.ProcessEnv): void {
  for (const target of targets) if (target.kind !== "command") addressOf(target, env)
}

/** The receiver may well print it. Redaction comes last, since a secret that a colour code split is whole again. */
function cleaned(message: Notification, env: NodeJS.ProcessEnv): Notification {
  const { text } = createRedactor(env)
  const clean = (key: "loop" | "root" | "reason" | "next"): string => text(printable(message[key]))
  return { ...message, loop: clean("loop"), root: clean("root"), reason: clean("reason"), next: clean("next") }
}

async function deliver(target: NotifyPlan, message: Notification, context: NotifyContext): Promise<string | undefined> {
  if (target.kind === "command") return runCommand(target.command, message, context)
  return post(addressOf(target, context.env), target.kind === "slack" ? slackBody(message) : message, context.env)
}

function addressOf(target: Exclude<NotifyPlan, { kind: "command" }>, env: NodeJS.ProcessEnv): string {
  const address = target.kind === "webhook" ? target.url : env.SLACK_WEBHOOK_URL
  if (target.kind === "slack" && !address) {
    throw new LoopError(
      "notify-address",
      "This loop notifies Slack, but SLACK_WEBHOOK_URL is not set.",
      "Set it to the address of a Slack incoming webhook, or remove the notify setting.",
    )
  }
  if (address && URL.canParse(address) && /^https?:$/.test(new URL(address).protocol)) return address
  throw new LoopError(
    "notify-address",
    `${target.kind === "slack" ? "SLACK_WEBHOOK_URL" : "The webhook to notify"} is not an http or https address.`,
    "Give the whole address, starting with https://.",
  )
}

/**
 * An agent's words go by standard input only: in a variable, one missing pair of quotes would make them shell words.
 * The command runs once, since it may not be safe to repeat.
 */
async function runCommand(
  command: string,
  message: Notification,
  { env, cwd, spawn }: NotifyContext,
): Promise<string | undefined> {
  const facts = {
    LOOP_NAME: message.loop,
    LOOP_EVENT: message.event,
    LOOP_OUTCOME: message.outcome,
    LOOP_ROUNDS: String(message.rounds),
    LOOP_USD: message.usd.toFixed(2),
  }
  const secrets = createRedactor(env).stream()
  const output = new BoundedText(500)
  const exit = await runProcess(
    spawn,
    { ...shell(command), cwd, env: { ...env, ...facts } },
    { input: `${JSON.stringify(message)}\n`, timeoutMs: COMMAND_MS, onOutput: (text) => output.add(secrets.add(text)) },
  )
  if (exit.timedOut) return `it did not finish in ${COMMAND_MS / 1000}s`
  if (exit.code === 0) return undefined
  output.add(secrets.end())
  // A failing `curl` repeats its address, which for a webhook is the credential.
  const said = printable(output.toString()).replace(/https?:\/\/\S+/gi, "[address]")
  return `it ${exit.signal ? `was ended by ${exit.signal}` : `exited ${exit.code}`}. ${said}`.trim()
}
