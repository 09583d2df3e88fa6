// Loops over the real agent programs and a scripted model.
import { readFileSync } from "node:fs"
import { resolve } from "node:path"
import { Agent, Loop } from "untilmet"
import { expect } from "vitest"
import { finish } from "../support/library.js"
import { OPENCODE, type Program, type Step } from "../support/model.js"
import { project } from "../support/project.js"
import { lacks } from "../support/toolchains.js"

export const lacksSandbox = lacks("sandbox")
/** The warnings of a run that had nothing to warn of. */
export const QUIET = lacksSandbox ? expect.stringMatching(/^There is no sandbox.*$/) : ""

export const NATIVE: Program[] = ["claude", "codex"]
export const ALL: Program[] = [...NATIVE, "gemini", "copilot", ...(OPENCODE ? ["opencode" as const] : [])]

const own = (way: string) => `node '${resolve("test/agents/fixtures/own-agent.mjs")}' ${way}`
const BY_NAME = {
  claude: "claude",
  codex: "codex",
  gemini: "gemini",
  copilot: "copilot",
  opencode: "opencode",
} as const

/** Each program as a config names it, and as a .loop file does. */
export const AGENT = { ...BY_NAME, acp: { acp: own("acp") }, command: { command: own("command") } }
export const NAMED = { ...BY_NAME, acp: `the acp agent "${own("acp")}"`, command: `the command "${own("command")}"` }

/** The price of a step of 1000 tokens in and 50 out, on each program's default model. */
export const STEP_USD = {
  ...{ claude: 0.005, codex: 0.01, gemini: 0.00175, copilot: 0.00375, opencode: 0.00375 },
  ...{ acp: 0.25, command: 0.25 },
}

/** A fast model and a strong one. */
export const MODELS = {
  claude: ["claude-haiku-4-5", "claude-sonnet-4-5"],
  codex: ["gpt-5.4-mini", "gpt-5.5"],
  gemini: ["gemini-3-flash-preview", "gemini-2.5-pro"],
  copilot: ["claude-haiku-4-5", "claude-opus-4-6"],
  opencode: ["anthropic/claude-haiku-4-5", "anthropic/claude-opus-4-6"],
  acp: ["small", "big"],
  command: ["small", "big"],
}

/** A usage limit that resets `seconds` after it is met, and the environment in which the program knows it for one. */
export function usageLimit(program: Program, seconds: number) {
  const limit = {
    resetsAt: 0,
    step: { status: 429, wait: () => Object.assign(limit.step, refusal()) } as Step,
    env: program === "claude" ? { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: "dummy-token" } : {},
  }
  function refusal() {
    const resets_at = Math.ceil(Date.now() / 1000) + seconds
    limit.resetsAt = resets_at * 1000
    if (program === "gemini") {
      const message = `You have exhausted your capacity on this model. Your quota will reset after ${seconds}s.`
      const reason = { reason: "QUOTA_EXHAUSTED", domain: "cloudcode-pa.googleapis.com" }
      return {
        error: { code: 429, message, details: [{ "@type": "type.googleapis.com/google.rpc.ErrorInfo", ...reason }] },
      }
    }
    if (!NATIVE.includes(program)) {
      const message = `You have reached your usage limit. Please wait for it to reset in ${seconds / 3600} hours.`
      return { headers: { "retry-after": String(seconds) }, error: { type: "rate_limit_error", message } }
    }
    const headers = {
      "anthropic-ratelimit-unified-status": "rejected",
      "anthropic-ratelimit-unified-reset": String(resets_at),
      "anthropic-ratelimit-unified-representative-claim": "five_hour",
      "x-codex-primary-used-percent": "100",
      "x-codex-primary-window-minutes": "300",
      "x-codex-primary-reset-at": String(resets_at),
    }
    return { headers, error: { type: program === "claude" ? "rate_limit_error" : "usage_limit_reached", resets_at } }
  }
  return limit
}

export const FIX: Step = { shell: "echo fixed > state.txt" }
export const APPROVE: Step = {
  json: { ok: true, reason: "Mended.", evidence: [{ path: "state.txt", quote: "fixed" }] },
}

/** A 2 by 2 PNG. */
export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAIAAAACCAIAAAD91JpzAAAAEElEQVR4nGP4z8AARAwQCgAf7gP9i18U1AAAAABJRU5ErkJggg==",
  "base64",
)

export const skill = (name: string) => `---\nname: ${name}\ndescription: SKILL_SUMMARY\n---\nSKILL_BODY\n`

export const httpError = (status: number, type: string, message: string): Step => ({
  status,
  error: { type, code: type, message },
})

/** A project whose fix.loop holds `lines`, and is met once state.txt says "fixed". It has the default judge only if asked. */
export function loopFile(
  lines: string[],
  files = {},
  { judge = lines.some((line) => /judge|skill "/.test(line)) } = {},
) {
  const body = [
    "goal: Fix it",
    'done when "grep -q fixed state.txt" passes',
    ...lines,
    ...(judge ? [] : ["judged by nobody"]),
  ]
  const text = `loop "fix":\n${body.map((line) => `  ${line}\n`).join("")}`
  const p = project({ "state.txt": "broken\n", "fix.loop": text, ...files })
  return { p, loop: Loop.load(p.path("fix.loop")) }
}

/** One ungraded pass in `root`. */
export async function pass(config, options = {}) {
  const root = config.root ?? project().dir
  const run = Agent.define({ goal: "Do the work.", workspace: ".", ...config, root }).run(options)
  const events = []
  for await (const event of run) events.push(event)
  return { exit: await run.done(), of: (type: string) => events.filter((event) => event.type === type) }
}

/** As `finish`, but cancels the run at the first event that `when` accepts. */
export function cancelled(loop, options, when: (event) => boolean) {
  const run = loop.run(options)
  async function* watched() {
    for await (const event of run) {
      if (when(event)) run.cancel()
      yield event
    }
  }
  return finish({ run: () => ({ [Symbol.asyncIterator]: watched, done: run.done }) })
}

export const usdOf = (costs: { usd: number }[]) => costs.reduce((sum, { usd }) => sum + usd, 0)

/** What a program has saved, or nothing. */
export function contentOf(path: string) {
  try {
    return readFileSync(path, "utf8")
  } catch {
    return ""
  }
}
