// How long the prompts are for a suite of 20,000 tests with five failures. Run with: node bench/prompts.mjs
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { Loop } from "../dist/index.js"
import { scriptedAgent } from "../dist/testing.js"
import { report, scratch } from "./measure.mjs"

const TESTS = 20_000
const FAILING = [1999, 5999, 9999, 13_999, 17_999]
const TARGET = 8000

const { folder, env } = scratch()
const root = folder("project")
const source = (broken) => `export const double = (n) => (${JSON.stringify(broken)}.includes(n) ? 0 : 2 * n)\n`
writeFileSync(join(root, "double.mjs"), source(FAILING))
writeFileSync(
  join(root, "double.test.mjs"),
  `import assert from "node:assert"
import test from "node:test"
import { double } from "./double.mjs"
for (let n = 0; n < ${TESTS}; n++) test(\`doubles \${n}\`, () => assert.strictEqual(double(n), 2 * n))
`,
)

const note = "I read the tests and the source, and tried another way to round. ".repeat(8)
const agent = scriptedAgent({
  execute: [
    { write: { "a.txt": "1" }, note },
    { write: { "a.txt": "2" }, note },
    { write: { "double.mjs": source([]) } },
  ],
  verify: [{ vote: { ok: true, reason: "It doubles." } }],
})
const config = { goal: "Every number is doubled", doneWhen: '"node --test" passes', judges: { panel: [agent] } }
const run = Loop.define({ ...config, root, workspace: ".", agent, limits: { stall: 5 } }).run({ env })
const exit = await run.done()
if (!exit.verdict?.ok) throw new Error(`The loop was not met: ${JSON.stringify(exit)}`)

for (const { role, round, prompt } of agent.calls) {
  const isWorker = role === "execute"
  const lacking = FAILING.filter(
    (n) => ![`doubles ${n} at double.test.mjs:4`, `0 !== ${2 * n}`].every((text) => prompt.includes(text)),
  )
  if (isWorker && lacking.length > 0) throw new Error(`The prompt lacks the failures ${lacking}:\n${prompt}`)
  report(`The ${isWorker ? "worker" : "judge"}'s prompt in round ${round}`, prompt.length, TARGET, " characters")
}
