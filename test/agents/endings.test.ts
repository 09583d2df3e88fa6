import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { scriptedAgent } from "untilmet/testing"
import { describe, expect, test } from "vitest"
import { FIXED, finish, fix, loopOn } from "../support/library.js"
import { type Program, type Step, scriptedModel } from "../support/model.js"
import { project } from "../support/project.js"
import { AGENT, APPROVE, cancelled, contentOf, FIX, httpError, NATIVE, QUIET, usageLimit } from "./real.js"

const DONE = { text: "Done." }
const REFUSED = httpError(401, "authentication_error", "invalid x-api-key")

const working = (program: Program, more = {}) =>
  loopOn({ agent: AGENT[program], doneWhen: FIXED, judges: { nobody: true }, ...more })
const judging = (program: Program, more = {}) => {
  const agent = scriptedAgent([fix])
  return { agent, ...loopOn({ agent, judges: { panel: [AGENT[program]] }, ...more }) }
}

describe.each(NATIVE)("%s", (program) => {
  const LASTING: [string, Step, RegExp][] = [
    [
      "no credit",
      program === "claude"
        ? httpError(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API.")
        : httpError(429, "insufficient_quota", "You exceeded your current quota."),
      /billing problem.*Check the account/,
    ],
    [
      "an unknown model",
      httpError(404, program === "claude" ? "not_found_error" : "model_not_found", "model: nope"),
      /cannot use the model.*--model/,
    ],
  ]

  test.each(LASTING)("ends at once on %s, saying what to do, and counts no round", async (_, step, advice) => {
    const model = await scriptedModel([{ ...step, repeat: true }])
    const { ending, reason, of } = await finish(working(program).loop, { env: model.withRetries() })
    expect([ending, of("exit")[0].rounds, of("verdict")]).toEqual(["error", 0, []])
    expect(reason).toMatch(advice)
    // Left to itself, either program would ask six times or more.
    expect(model.requests.length).toBeLessThanOrEqual(4)
  })

  test("a judge that is logged out ends the run, and the next one buys no work again", async () => {
    const [out, back] = [await scriptedModel([{ ...REFUSED, repeat: true }]), await scriptedModel([APPROVE])]
    const { loop, agent } = judging(program)
    const { ending, reason } = await finish(loop, { env: out.env })
    expect([ending, reason]).toEqual(["error", expect.stringContaining("not logged in")])
    expect((await finish(loop, { env: back.env })).ending).toBe("met")
    expect(agent.calls).toHaveLength(1)
  })

  test.each(["a plain 429", "no connection"])("backs off from %s, until it is cancelled", async (fault) => {
    const model = await scriptedModel([{ ...httpError(429, "rate_limit_error", "Slow down."), repeat: true }])
    if (fault === "no connection") await model.close()
    const { ending, warnings, of } = await cancelled(working(program).loop, { env: model.env }, (event) =>
      /Trying again in 1s/.test(event.message),
    )
    expect([ending, of("exit")[0].rounds]).toEqual(["cancel", 0])
    expect(warnings).toContain("no answer from its model service")
  })

  test("is tried three times on any other failure", async () => {
    const model = await scriptedModel([{ ...httpError(400, "invalid_request_error", "Odd field."), repeat: true }])
    const { ending, reason, warnings } = await finish(working(program).loop, { env: model.env })
    expect([ending, warnings.match(/Trying again/g).length]).toEqual(["error", 2])
    expect(reason).toContain("Odd field")
  })

  test("waits out a usage limit, and counts no round for it", async () => {
    const limit = usageLimit(program, 3)
    let resumedAt = 0
    const model = await scriptedModel([limit.step, { ...FIX, wait: () => (resumedAt = Date.now()) }, DONE])
    const { ending, of, warnings } = await finish(working(program).loop, { env: { ...model.env, ...limit.env } })
    expect([ending, of("exit")[0].rounds]).toEqual(["met", 1])
    expect(warnings).toContain("usage limit")
    expect(resumedAt).toBeGreaterThanOrEqual(limit.resetsAt)
  })

  test.each(["its own retry", "ours"])("keeps half a message from a cut stream as partial, with %s", async (whose) => {
    const model = await scriptedModel([{ text: "Half of a message ", cut: "drop" }, FIX, DONE])
    const env = whose === "ours" ? model.env : model.withRetries()
    const { ending, of } = await finish(working(program).loop, { env })
    expect([ending, of("exit")[0].rounds]).toEqual(["met", 1])
    expect(of("text").map(({ text, partial }) => [text, partial])).toEqual([
      ["Half of a message ", true],
      ["Done.", undefined],
    ])
    // Each step that was paid for is counted as it ends, not only with the result.
    expect(of("cost").filter(({ outputTokens }) => outputTokens === 50)).toHaveLength(2)
  })

  test("may be silent for a while, and its answer counts though it never exits", async () => {
    const model = await scriptedModel([FIX, { ...DONE, wait: 4000 }])
    const wrapper = project({}, { git: false })
    wrapper.write(program, `#!/bin/sh\nPATH=\${PATH#*:}\n${program} "$@"\ntrap '' TERM\nsleep 600\n`, 0o755)
    const env = { ...model.env, PATH: `${wrapper.dir}:${model.env.PATH}` }
    const { ending, of, warnings } = await finish(working(program).loop, { env })
    expect([ending, of("text").at(-1).text, warnings]).toEqual(["met", "Done.", QUIET])
  })

  test("a verdict in prose is asked for again, and is never a pass", async () => {
    const model = await scriptedModel([{ text: "APPROVED. Looks good to me!", repeat: true }])
    const { ending, of, warnings } = await finish(judging(program).loop, { env: model.env })
    expect(ending).toBe("error")
    expect(warnings.match(/is asked again/g)).toHaveLength(1)
    expect(of("vote")).toMatchObject([{ silence: expect.stringContaining("not a JSON object") }])
  })

  test("is held to the cap on a model with no known price, whose spend is called an estimate", async () => {
    const model = await scriptedModel([1, 2, 3, 4, 5, 6].map((n) => ({ shell: `echo ${n} >> steps.txt` })))
    const { loop } = working(program, { execute: { model: "house-model" }, limits: { usd: 0.5 } })
    const { ending, reason } = await finish(loop, { env: model.env })
    expect([ending, model.requests.length]).toEqual(["budget", 3])
    expect(reason).toContain("$0.54 of $0.50, by an estimate")
    expect(await loop.status()).toMatchObject({ usdEstimated: true, usdUnknown: false })
  })
})

test("Claude Code with no login says how to log in", async () => {
  const { env } = await scriptedModel([])
  const { reason } = await finish(working("claude").loop, { env: { ...env, ANTHROPIC_API_KEY: undefined } })
  expect(reason).toMatch(/Not logged in.*claude auth login/)
})

test("Codex takes its key from CODEX_API_KEY, and without one says how to log in", async () => {
  const model = await scriptedModel([FIX, DONE])
  const path = join(model.env.HOME, ".codex/config.toml")
  const config = contentOf(path).replace('model_provider = "scripted"', `openai_base_url = "${model.url}/codex/v1"`)
  writeFileSync(path, config)
  const { loop } = working("codex", { permissions: "bypass" })
  expect((await finish(loop, { env: model.env })).reason).toMatch(/not logged in.*codex login/)
  expect((await finish(loop, { env: { ...model.env, CODEX_API_KEY: "dummy" } })).ending).toBe("met")
  expect(contentOf(path)).toBe(config)
})

test.each([
  ["today", 600],
  ["on another day", 200_000],
])("Codex's usage limit that ends %s is read from its message", async (_, seconds) => {
  const resets_at = Math.floor(Date.now() / 1000) + seconds
  const model = await scriptedModel([{ status: 429, error: { type: "usage_limit_reached", resets_at } }])
  const { warnings } = await finish(working("codex").loop, { env: model.env, deadline: "5m" })
  expect(warnings).toContain(new Date((Math.floor(resets_at / 60) + 1) * 60_000).toLocaleString())
})

test("Codex goes on over HTTP where its WebSocket gets a 404", async () => {
  const model = await scriptedModel([FIX, DONE])
  const path = join(model.env.HOME, ".codex/config.toml")
  writeFileSync(
    path,
    contentOf(path).replace("stream_max_retries = 0", "stream_max_retries = 2\nsupports_websockets = true"),
  )
  const { ending, warnings } = await finish(working("codex").loop, { env: model.env })
  expect([ending, warnings]).toEqual(["met", expect.stringMatching(/Codex is trying again.*404.*ws:/s)])
})

test("Codex is tried again when it cannot read its account", async () => {
  const { env } = await scriptedModel([])
  const standIn = project({}, { git: false })
  const program = `#!/usr/bin/env node
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method } = JSON.parse(line)
  const reply = method === "account/read" ? { error: { code: -32603, message: "Timed out" } } : { result: {} }
  if (id) console.log(JSON.stringify({ id, ...reply }))
})`
  standIn.write("codex", program, 0o755)
  const options = { env: { ...env, PATH: `${standIn.dir}:${env.PATH}` } }
  const { ending } = await cancelled(working("codex").loop, options, ({ message }) =>
    /Timed out.*Trying again/s.test(message),
  )
  expect(ending).toBe("cancel")
})

test("Codex with a broken settings file says so", async () => {
  const model = await scriptedModel([])
  const path = join(model.env.HOME, ".codex/config.toml")
  writeFileSync(path, `sandbox_mode = "roomy"\n${contentOf(path)}`)
  const { ending, reason } = await finish(working("codex").loop, { env: model.env })
  expect([ending, reason]).toEqual(["error", expect.stringContaining("roomy")])
})
