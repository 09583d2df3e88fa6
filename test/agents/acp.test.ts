// The corners of the protocol that opencode does not reach, against a stand-in agent.
import { existsSync } from "node:fs"
import { resolve } from "node:path"
import { scriptedAgent } from "untilmet/testing"
import { expect, test } from "vitest"
import { churn, finish, loopOn } from "../support/library.js"
import { loopFile, PNG, pass } from "./real.js"

const COMMAND = `node '${resolve("test/agents/fixtures/acp-agent.mjs")}'`
const agent = { acp: COMMAND }
const withEnv = (added) => ({ env: { ...process.env, UNTILMET_SANDBOX: "off", ...added } })

const ASKS = JSON.stringify([
  { kind: "read" },
  { kind: "edit", locations: [{ path: "inside.txt" }] },
  { kind: "edit", locations: [{ path: "../outside.txt" }] },
  { kind: "execute", rawInput: { command: "git stash push && git log --grep push" } },
  { kind: "execute", rawInput: { command: ["sh", "-c", "cd x; /usr/bin/git -c a=b --no-pager push"] } },
])

test.each([
  ["read", "allow reject reject reject reject"],
  ["auto", "allow allow reject allow reject"],
  ["bypass", "allow allow allow allow reject"],
])("answers requests for permission under %s, with pushes denied", async (permissions, told) => {
  const lines = [`run with the acp agent "${COMMAND}"`, `permissions: ${permissions}`, "ask me before pushes"]
  const { p, loop } = loopFile([...lines, "after 1 try: stop"])
  const { of, warnings } = await finish(loop, withEnv({ ASKS }))
  expect(of("text").at(-1).text).toBe(` ${told.replace(/\w+/g, "$&_once")} in ${p.dir}`)
  expect(of("tool-call")).toHaveLength(5)
  expect(warnings).toContain("only what it asks permission for")
  expect(warnings).toContain("its spend is unknown")
})

test("gives a judge's session a folder of its own, and starts afresh if the agent cannot resume", async () => {
  const { loop } = loopOn({ agent: scriptedAgent([churn]), judges: { panel: [{ ...agent, reviewer: "keeper" }] } })
  const { of, warnings } = await finish(loop, withEnv({}))
  const folder = of("text").at(-1).text.split(" in ")[1]
  expect(folder).toContain("untilmet-judge-")
  expect(existsSync(folder)).toBe(false)
  expect(warnings).toContain("starts afresh")
})

test("refuses what the agent cannot take", async () => {
  const { loop } = loopOn(
    { agent: scriptedAgent([churn]), judges: { panel: [agent], attach: "a.png" } },
    { "a.png": PNG },
  )
  expect((await finish(loop, withEnv({}))).reason).toContain("takes no images")
  expect((await pass({ agent, execute: { model: "big" } })).exit.reason).toContain("no choice of model")
  const served = loopFile([`run with the acp agent "${COMMAND}"`, 'use tools from the "db" server'])
  expect(() => served.loop.run()).toThrow('"db" server')
})

test.each([
  [{ REFUSE: '{"code":-32000,"message":"Sign in"}' }, [], "not logged in"],
  [{ REFUSE: '{"code":-32603,"message":"Usage limit reached"}' }, [], "Run again once the limit has reset"],
  [{ REFUSE: '{"code":-32603,"message":"Internal error","data":{"statusCode":529}}' }, ["1s", "2s"], "529"],
  [{ REFUSE: '{"code":-32603,"message":"Internal error: Overloaded"}' }, ["1s", "2s"], "once the service is back"],
  [{ REFUSE: '{"code":-32603,"message":"Out of cheese"}' }, ["200ms", "200ms"], "Out of cheese"],
  [{ STOP: "cancelled" }, ["200ms", "200ms"], "cancelled"],
  [{ SPEAKS: "9" }, [], "version 9 of ACP"],
  [{ LOGINS: "shop-key browser" }, [], "not logged in"],
  [{ ASKS: "not JSON" }, ["200ms", "200ms"], "exited with code 1"],
])("tells trouble apart, and gives up in the end: %j", async (env, waits, words) => {
  const { exit, of } = await pass({ agent, permissions: "bypass", limits: { timeout: "6.9s" } }, withEnv(env))
  expect(exit).toEqual({ finished: false, cause: "error", reason: expect.stringContaining(words) })
  expect(of("warning").flatMap(({ message }) => /Trying again in (\w+)/.exec(message)?.[1] ?? [])).toEqual(waits)
})

test.each([{ LOGINS: "shop-key" }, { LOGINS: "browser shop-key", SHOP_KEY: "dummy" }])("logs in: %j", async (env) => {
  expect((await pass({ agent, permissions: "bypass" }, withEnv(env))).exit.finished).toBe(true)
})

test.each(["max_turn_requests", "refusal"])("a worker's edits are checked after %s", async (STOP) => {
  const { loop } = loopFile([`run with the acp agent "echo fixed > state.txt; ${COMMAND}"`])
  expect(await finish(loop, withEnv({ STOP }))).toMatchObject({
    ending: "met",
    warnings: expect.stringContaining(STOP),
  })
})
