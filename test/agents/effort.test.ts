// `with "high" effort`, on the real programs and a scripted model.
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { finish } from "../support/library.js"
import { OPENCODE, scriptedModel } from "../support/model.js"
import { AGENT, APPROVE, FIX, loopFile, pass } from "./real.js"

const DONE = { text: "Done." }
const sent = ({ body }) => (body.output_config ?? body.reasoning)?.effort

test("a worker's and a judge's effort reach the model, over the user's own settings", async () => {
  const model = await scriptedModel({ claude: [FIX, DONE], codex: [APPROVE] })
  const own = { CLAUDE_CODE_EFFORT_LEVEL: "low" }
  writeFileSync(join(model.env.HOME, ".claude/settings.json"), JSON.stringify({ env: own }))
  const { loop } = loopFile(['run with claude with "max" effort', 'judged by codex with "xhigh" effort'])
  const { exit } = await finish(loop, { env: { ...model.env, ...own } })
  expect(exit.settled).toBe(true)
  expect(model.requests.map(sent)).toEqual(["max", "max", "xhigh"])
})

test("the fast model keeps its own effort", async () => {
  const model = await scriptedModel([FIX, DONE, APPROVE])
  const lines = ["run with claude with high effort", "models: fast claude-haiku-4-5, plan strong"]
  const { exit } = await finish(loopFile(lines, {}, { judge: true }).loop, { env: model.env })
  expect(exit.settled).toBe(true)
  expect(model.requests.map(sent)).toEqual(["high", "high", undefined])
})

test.for([
  ["claude", "claude-sonnet-4-6", "xhigh", 'would use "high"'],
  ["claude", "claude-haiku-4-5", "high", "Leave the effort out"],
  ["codex", "gpt-5.5", "max", "Its levels are low, medium, high, xhigh."],
])("%s is refused an effort that %s lacks, before any spend", async ([agent, name, effort, message]) => {
  const model = await scriptedModel([DONE])
  const { exit } = await pass({ agent, execute: { model: name, effort } }, { env: model.env })
  expect(exit.reason).toContain(message)
  expect(model.requests).toEqual([])
})

test.skipIf(!OPENCODE)("an ACP agent takes a level that it offers, and no other", async () => {
  const model = await scriptedModel([DONE])
  const run = (effort) =>
    pass({ agent: AGENT.opencode, execute: { model: "anthropic/claude-opus-4-6", effort } }, { env: model.env })
  expect((await run("huge")).exit.reason).toMatch(/has no "huge" effort. Its levels are .*high/)
  await run("low")
  expect(model.requests.map(sent)).toEqual(["low"])
})

test("a command and a function are told the effort", async () => {
  const { of } = await pass({ agent: { command: "echo $LOOP_EFFORT" }, execute: { effort: "deep" } })
  expect(of("text")[0].text).toBe("deep")
  const told = []
  await pass({ agent: ({ effort }) => void told.push(effort), execute: { effort: "deep" } })
  expect(told).toEqual(["deep"])
})
