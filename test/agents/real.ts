// Loops over the real agent programs and a scripted model.
import { readFileSync } from "node:fs"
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
export const ALL: Program[] = OPENCODE ? [...NATIVE, "opencode"] : NATIVE

/** Each program as a config names it, and as a .loop file does. */
export const AGENT = { claude: "claude", codex: "codex", opencode: { acp: OPENCODE } } as const
export const NAMED = { claude: "claude", codex: "codex", opencode: `the acp agent "${OPENCODE}"` }

/** The price of a step of 1000 tokens in and 50 out, on each program's default model. */
export const STEP_USD = { claude: 0.005, codex: 0.01, opencode: 0.00375 }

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
