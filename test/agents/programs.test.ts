// What single programs do beyond the contract. The programs are real; the model is scripted.
import { execFile } from "node:child_process"
import { randomUUID } from "node:crypto"
import { rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { promisify } from "node:util"
import { scriptedAgent } from "untilmet/testing"
import { describe, expect, onTestFinished, test } from "vitest"
import { PROFILES } from "../../src/agents/acp/program.js"
import type { TurnRequest } from "../../src/agents/agent.js"
import { claudeProgram } from "../../src/agents/claude/setup.js"
import { churn, FIXED, finish, fix, loopOn } from "../support/library.js"
import { scriptedModel } from "../support/model.js"
import { GEMINI_SETTINGS } from "../support/programs.js"
import { project } from "../support/project.js"
import { APPROVE, cancelled, contentOf, FIX, loopFile, NATIVE, PNG, pass, STEP_USD, usdOf } from "./real.js"

const DONE = { text: "Done." }
const OBJECT = { json: { ok: false, reason: "Not yet.", progress: 10 } }

describe.each(NATIVE)("%s", (program) => {
  test("leaves the user's own conversation in the folder alone", async () => {
    const model = await scriptedModel([{ text: "USERS_OWN" }, FIX, { text: "WORKERS_OWN" }, APPROVE, DONE])
    const panel = [{ agent: program, reviewer: "keeper" }]
    const { p, loop } = loopOn({ agent: program, doneWhen: FIXED, judges: { panel } })
    const byHand = (...args) => {
      const running = promisify(execFile)(program, args, { cwd: p.dir, env: model.env })
      running.child.stdin.end()
      return running
    }
    await (program === "claude" ? byHand("-p", "Hello") : byHand("exec", "Hello"))
    expect((await finish(loop, { env: model.env })).ending).toBe("met")
    await (program === "claude" ? byHand("-p", "--continue", "Go on") : byHand("exec", "resume", "--last", "Go on"))

    const heard = model.requests.map(({ raw }) => raw.includes("USERS_OWN"))
    expect(heard).toEqual([false, false, false, false, true])
    expect(model.requests[4].raw).not.toMatch(/WORKERS_OWN|Fix it/)
  })

  test("as a reviewer, starts afresh with a warning when its conversation is gone", async () => {
    const [before, after] = [await scriptedModel([OBJECT]), await scriptedModel([APPROVE])]
    const panel = [{ agent: program, reviewer: "keeper" }]
    const { loop } = loopOn({ agent: scriptedAgent([churn, fix]), judges: { panel } })
    await finish(loop, { env: before.env, rounds: 1 })
    const { ending, warnings } = await finish(loop, { env: after.env })
    expect([ending, warnings]).toEqual(["met", expect.stringContaining("starts afresh")])
  })

  test("edits only the work tree by its own means where there is no sandbox", async () => {
    const p = project()
    // Codex may write under /tmp, which is where a checkout can lie.
    const outside = `/var/tmp/untilmet-outside-${randomUUID()}`
    onTestFinished(() => rmSync(outside, { force: true }))
    const model = await scriptedModel([
      { write: { path: outside, content: "x\n" } },
      { write: { path: p.path("inside.txt"), content: "x\n" }, shell: "node -p 6*7 > ran.txt" },
      DONE,
    ])
    await pass({ agent: program, root: p.dir }, { env: { ...model.env, UNTILMET_SANDBOX: "off" } })
    expect([contentOf(outside), p.read("inside.txt"), p.read("ran.txt")]).toEqual(["", "x\n", "42\n"])
  })

  test("prices a model with no price as the dearest known one, until the user gives one", async () => {
    const model = await scriptedModel([{ ...DONE, usage: { cacheRead: 2000 }, repeat: 2 }])
    const config = { agent: program, execute: { model: "house-model" } }
    const unknown = await pass(config, { env: model.env })
    expect(unknown.of("cost")).toMatchObject([{ usd: (3000 * 150 + 50 * 600) / 1e6, estimated: true }])
    expect(unknown.of("warning").at(-1).message).toContain("an estimate")

    const UNTILMET_PRICES = '{"house-model":{"input":2,"output":10,"cacheRead":0.5}}'
    const priced = await pass(config, { env: { ...model.env, UNTILMET_PRICES } })
    expect(priced.of("cost")).toMatchObject([
      { inputTokens: 1000, outputTokens: 50, cachedInputTokens: 2000, usd: 0.0035 },
    ])
  })
})

test("Claude Code's steps add up to its own total, with a subagent's", async () => {
  const input = { description: "Look", prompt: "Look around.", subagent_type: "general-purpose" }
  const model = await scriptedModel([{ tool: { name: "Agent", input } }, { shell: "true" }, { text: "Seen." }, DONE])
  const { exit, of } = await pass({ agent: "claude" }, { env: model.env })
  expect(exit).toEqual({ finished: true, reason: "Done." })
  expect(usdOf(of("cost"))).toBeCloseTo(4 * STEP_USD.claude, 9)
  expect(of("cost").reduce((sum, cost) => sum + cost.outputTokens, 0)).toBe(200)
})

test("Codex gets the vote's schema in strict form, and images by what their bytes are", async () => {
  const nulls = { score: null, progress: null, impossible: null }
  const model = await scriptedModel([{ text: "Let me see.", json: { ...APPROVE.json, ...nulls } }])
  const { loop } = loopOn(
    { agent: scriptedAgent([fix]), judges: { panel: ["codex"], attach: "shots/*" } },
    { "shots/a.jpg": PNG, "shots/notes.png": "Not an image." },
  )
  const { ending, of } = await finish(loop, { env: model.env })
  expect([ending, of("vote")[0].vote]).toEqual(["met", APPROVE.json])
  const { strict, schema } = model.requests[0].body.text.format
  expect([strict, schema.additionalProperties, schema.required]).toEqual([true, false, Object.keys(schema.properties)])
  expect(schema.properties.impossible).toEqual({ anyOf: [{ type: "boolean" }, { type: "null" }] })
  expect(model.requests[0].raw.match(/data:image[^"]*/g)).toEqual([`data:image/png;base64,${PNG.toString("base64")}`])
})

test("Gemini CLI's router is paid for, and its daily quota lasts until midnight Pacific time", async () => {
  const violations = [{ quotaId: "GenerateRequestsPerDayPerProjectPerModel-FreeTier" }]
  const details = [{ "@type": "type.googleapis.com/google.rpc.QuotaFailure", violations }]
  const quota = { status: 429, error: { code: 429, message: "You exceeded your current quota.", details } }
  const route = { json: { complexity_reasoning: "Hard.", complexity_score: 90 } }
  const model = await scriptedModel([route, { ...quota, repeat: true }])
  const { loop } = loopOn({ agent: "gemini", execute: { model: "auto" }, doneWhen: FIXED })
  const { ending, warnings, of } = await cancelled(loop, { env: model.env }, ({ message }) => /resets at/.test(message))
  expect([ending, warnings]).toEqual(["cancel", expect.stringContaining("usage limit (You exceeded your current")])
  expect(of("cost")).toMatchObject([{ inputTokens: 1000, outputTokens: 50 }])
  const resetsAt = new Date(/resets at (.*)\./.exec(warnings)[1])
  expect(resetsAt.toLocaleTimeString("en-GB", { timeZone: "America/Los_Angeles" })).toBe("00:00:00")
  expect(resetsAt.getTime() - Date.now()).toBeLessThan(25 * 3_600_000)
})

test("Gemini CLI as a judge finds the key in its own .env, and leaves the user's telemetry where it goes", async () => {
  const model = await scriptedModel([{ read: "/no-such-file" }, APPROVE])
  const at = (name) => join(model.env.HOME, ".gemini", name)
  writeFileSync(at(".env"), "GEMINI_API_KEY=dummy-key-for-tests\n")
  const telemetry = { enabled: true, target: "local", outfile: at("own.log") }
  writeFileSync(at("settings.json"), JSON.stringify({ ...GEMINI_SETTINGS, telemetry }))
  const { loop } = loopOn({ agent: scriptedAgent([fix]), judges: { panel: [{ acp: "gemini --acp" }] } })
  const { ending, reason, of } = await finish(loop, { env: { ...model.env, GEMINI_API_KEY: undefined } })
  expect(ending, reason).toBe("met")
  expect(contentOf(at("own.log"))).toContain("gemini_cli.api_response")
  expect(usdOf(of("cost"))).toBeCloseTo(2 * STEP_USD.gemini, 9)
})

test("Gemini CLI with no key says how to log in, and is refused a folder that its tools cannot name", async () => {
  const { env } = await scriptedModel([])
  const { exit } = await pass({ agent: "gemini" }, { env: { ...env, GEMINI_API_KEY: undefined } })
  expect(exit.reason).toMatch(/not logged in.*GEMINI_API_KEY/)
  // The real program would call Google with whatever it reads next, so a stand-in prints its words for a lapsed login.
  const lapsed = project({}, { git: false })
  lapsed.write("gemini", "#!/bin/sh\necho Please visit the following URL to authorize the application:; cat >&2", 0o755)
  const asked = await pass({ agent: "gemini" }, { env: { ...env, PATH: `${lapsed.dir}:${env.PATH}` } })
  expect(asked.exit.reason).toMatch(/not logged in.*Google login/)
  const { loop } = loopOn({ agent: "gemini", doneWhen: FIXED }, {}, { name: 'the "new" project' })
  expect(() => loop.run({ env })).toThrow("Gemini CLI's tools refuse a path")
})

test("Copilot CLI takes an effort that its model has, and Gemini CLI none", async () => {
  const model = await scriptedModel([{ ...DONE, repeat: true }])
  const run = (name) => pass({ agent: "copilot", execute: { model: name, effort: "high" } }, { env: model.env })
  expect((await run("claude-opus-4-6")).exit.finished).toBe(true)
  expect(model.requests[0].body.output_config).toEqual({ effort: "high" })
  expect((await run("house-model")).exit.reason).toMatch(/cannot use the model.*does not support reasoning effort/)
  expect(model.requests).toHaveLength(1)
  expect(() => loopFile(['run with gemini with "high" effort'])).toThrow("Gemini CLI takes no level of effort")
})

test("a program that saves every conversation may not both work and write unseen tests", async () => {
  const { env } = await scriptedModel([])
  const { loop } = loopFile(["run with claude, or else gemini", "tests written first by gemini, unseen"])
  expect(() => loop.run({ env })).toThrow("could read the unseen tests")
})

// Its own service cannot be scripted, so a stand-in gives the events that its published schema describes.
test("Copilot CLI on GitHub's service gets a forge token only through `may use`, and its credits and quota are read", async () => {
  const resetDate = new Date(Date.now() + 3 * 86_400_000)
  const call = { model: "new", copilotUsage: { totalNanoAiu: 25e9 }, quotaSnapshots: { chat: { resetDate } } }
  const standIn = project({}, { git: false })
  const program = `#!/usr/bin/env node
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }))
const event = (type, data) => send({ method: "github.com/copilot/sessionEvent", params: { type, data } })
const tokens = Object.keys(process.env).filter((name) => process.env[name] === "dummy-forge-token")
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method } = JSON.parse(line)
  if (method === "session/new" && tokens.length === 0)
    return send({ id, error: { code: -32000, message: "Authentication required" } })
  if (method === "session/prompt") {
    event("assistant.usage", ${JSON.stringify(call)})
    event("session.error", { errorType: "quota", errorCode: "quota_exceeded", message: "It has " + tokens })
  }
  if (id !== undefined) send({ id, result: { protocolVersion: 1, sessionId: "s", stopReason: "end_turn" } })
})`
  standIn.write("copilot", program, 0o755)
  const env = { ...process.env, PATH: `${standIn.dir}:${process.env.PATH}`, GH_TOKEN: "dummy-forge-token" }
  const run = (more = {}) =>
    finish(loopOn({ agent: "copilot", doneWhen: FIXED, ...more }).loop, { env, deadline: "1h" })
  const refused = await run()
  expect(refused.ending).toBe("error")
  expect(refused.reason).toMatch(/COPILOT_GITHUB_TOKEN.*`may use: GH_TOKEN`/)
  const { ending, warnings, of } = await run({ mayUse: "GH_TOKEN" })
  expect([ending, usdOf(of("cost"))]).toEqual(["yield", 0.25])
  expect(warnings).toContain("usage limit (It has GH_TOKEN)")
  expect(warnings).toContain(resetDate.toLocaleString())
})

// These services cannot be scripted, so this starts nothing. It holds what a network limit would leave in reach.
test.each([
  ["gemini", {}, "cloudcode-pa.googleapis.com", undefined],
  [
    "gemini",
    { GOOGLE_GENAI_USE_VERTEXAI: "true", GOOGLE_CLOUD_LOCATION: "eu" },
    "eu-aiplatform.googleapis.com",
    "CLOUDSDK_*",
  ],
  ["copilot", {}, "*.githubcopilot.com", undefined],
  ["copilot", { GH_HOST: "shop.ghe.com" }, "*.shop.ghe.com", undefined],
  ["opencode", { OPENCODE_CONFIG_CONTENT: '{"model":"openrouter/a/b"}' }, "openrouter.ai", undefined],
  ["opencode", { OPENCODE_CONFIG_CONTENT: '{"model":"amazon-bedrock/a"}' }, "sts.us-east-1.amazonaws.com", "AWS_*"],
  ["claude", { CLAUDE_CODE_USE_BEDROCK: "1", AWS_REGION: "eu" }, "bedrock.eu.amazonaws.com", "AWS_*"],
])("%s with %j keeps its model's hosts and credentials", (name, variables, host, credential) => {
  const env = { ...process.env, ...variables }
  const request = { env, role: "execute", permissions: "bypass", scratch: tmpdir(), servers: [] } as TurnRequest
  const { hosts, uses = [] } = name === "claude" ? claudeProgram(request) : PROFILES[name].setup(request)
  expect(hosts).toContain(host)
  expect(hosts).not.toContain("api.anthropic.com")
  expect(uses).toEqual(credential ? expect.arrayContaining([credential]) : [])
})

test.each([undefined, "opus", "sonnet", "haiku"])(
  "a subscription's model, %s, is priced step by step as Claude Code prices it",
  async (name) => {
    const model = await scriptedModel([
      { text: "Done.", usage: { in: 1e5, out: 1e4, cacheRead: 1e3, cacheWrite: 100 } },
    ])
    const env = { ...model.env, ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: "dummy-token" }
    const { of } = await pass({ agent: "claude", execute: { model: name }, limits: { usd: 100 } }, { env })
    // A second event would be the correction to its own figure.
    expect(of("cost").map(({ estimated }) => estimated)).toEqual([undefined])
  },
)
