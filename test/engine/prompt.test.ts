import { scriptedAgent } from "untilmet/testing"
import { expect, test } from "vitest"
import { digestOf } from "../../src/checks/digest.js"
import { finish, fix, loopOn, yes } from "../support/library.js"

test("the worker is shown every failure and no test that passed, and the judge only the totals", async () => {
  const suite = `const fixed = require("fs").readFileSync("state.txt", "utf8") === "fixed\\n"
for (let n = 0; n < 600; n++) require("node:test")("case " + n, () => require("assert")(fixed || n % 200 !== 99, "WHY " + n))`
  const agent = scriptedAgent({ execute: [fix], verify: [yes] })
  const config = { agent, doneWhen: '"node --test" passes', work: "state.txt", judges: { panel: [agent] } }
  expect((await finish(loopOn(config, { "a.test.js": suite }).loop)).ending).toBe("met")
  const [worker, judge] = agent.calls.map(({ prompt }) => prompt)
  for (const n of [99, 299, 499]) expect(worker).toMatch(new RegExp(`case ${n} at a.test.js:2.*\\n.*WHY ${n}`))
  expect([worker.match(/case \d+/g).length, judge.match(/case \d+/g)]).toEqual([3, null])
  expect(judge).toContain("600 tests passed")
})

test("the worker is told what earlier rounds tried and scored, but nothing of a hidden check", async () => {
  const agent = scriptedAgent(
    [400, 711, 822, 1].map((ms) => ({ write: { "ms.txt": `${ms}\n` }, note: `Tried\n${ms}.` })),
  )
  const doneWhen = ['"cat ms.txt" reports at most 100', '"grep -x 1 ms.txt" passes unseen']
  await finish(loopOn({ agent, doneWhen, keepBest: true, limits: { stall: 9, rounds: 4 } }, { "ms.txt": "500\n" }).loop)
  const scored = (ms) => `"cat ms.txt" reports at most 100: ${ms}; a hidden check failed | Tried ${ms}.`
  const { prompt } = agent.calls[3]
  expect(prompt).toContain(`\n1 | ${scored(400)}\n2, rolled back | ${scored(711)}\n3, rolled back | ${scored(822)}\n`)
  expect(prompt).not.toContain("grep")
})

const failed = (failures, more = {}) => digestOf({ status: "failed", output: "✔ fine\ncrash\n", failures, ...more })
const many = (count, message) =>
  Array.from({ length: count }, (_, n) => ({ name: `t${n}`, place: "a.js:1", message: message(n) }))

test("failures share a message that they have in common, and a long list says what it leaves out", () => {
  expect(failed(many(2, () => "no db"))).toBe("t0 at a.js:1\nt1 at a.js:1\n  no db")
  const long = failed(many(1000, (n) => `${n}`.repeat(200)))
  expect(long).toMatch(/^t0 at a.js:1\n {2}0+\n.*These failed too:\n.*And \d+ or more others/s)
  expect(long.length).toBeLessThan(24_000)
})

test("where the failures do not explain the run, its output follows, as does a service's", () => {
  expect(failed(many(1, () => ""))).toMatch(/^t0 at a.js:1\n\n.*:\ncrash\n$/)
  expect(
    failed(
      many(1, () => "x"),
      { tests: { complete: false } },
    ),
  ).toContain("crash")
  expect(
    failed(
      many(1, () => "x"),
      { serviceLogs: "\nweb: 500" },
    ),
  ).toMatch(/x\nweb: 500$/)
})
