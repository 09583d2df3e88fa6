// The examples run unchanged, with the real Claude Code as the default agent. The model is scripted.
import { expect, test } from "vitest"
import { scriptedModel } from "../support/model.js"
import { eventsIn, eventsKeptBy, example } from "./copy.js"
import { expectGuideToShow } from "./guide.js"

const DONE = { text: "Done." }
const approval = (path: string, quote: string) => ({ json: { ok: true, reason: "Met.", evidence: [{ path, quote }] } })
const rewrite = (file: string, content: string) => ({ shell: `cat > ${file} <<'END'\n${content}END` })

test("performance: a fast but wrong round is rolled back, and one query meets the number", async () => {
  const p = example("performance")
  const board = p.read("src/board.js")
  const loading = (how) => board.replace(/const tasks = \[\]\n.*\n/, `const tasks = ${how}\n`)
  const right = loading("await store.getMany(await store.ids())")
  const wrong = loading("(await store.ids()).map((id) => ({ id, after: [] }))")
  const model = await scriptedModel([
    rewrite("src/board.js", wrong),
    DONE,
    { shell: "cat src/board.js" },
    rewrite("src/board.js", right),
    DONE,
    approval("src/board.js", "getMany"),
  ])
  const { code, output } = await p.loop(["run"], model.env)
  expect(code, output).toBe(0)
  expectGuideToShow("performance-budget", output)

  const of = await eventsKeptBy(p, model.env)
  expect(of("check").map(({ round, status }) => `${round} ${status}`)).toEqual([
    ...["0 passed", "0 failed"],
    ...["1 failed", "1 passed"],
    ...["2 passed", "2 passed"],
  ])
  const [before, , after] = of("check").flatMap(({ metric }) => metric ?? [])
  // 770 round trips take this long on any machine.
  expect(before.value).toBeGreaterThan(5000)
  expect(after.value).toBeLessThanOrEqual(3000)
  expect(of("tool-result")[1].output.trim()).toBe(board.trim())
  expect(model.requests[2].raw).toContain("rolled back")
  expect(p.read("src/board.js")).toBe(right)
})

test("scorecard: the rows are scored before any work, and the lowest reach the worker first", async () => {
  const p = example("scorecard")
  const rows = ["Help", "Wrong unit", "Wrong amount", "Readable result"]
  const original = p.read("convert.js")
  const readable = original.replace(/console\.log\((.*)\)\n/, "console.log(Number(($1).toFixed(3)), to)\n")
  const guards = `const units = Object.keys(METRES).join(", ")
if (!to) stop("Usage: node convert.js AMOUNT FROM TO, as in 5 km mi. Units: " + units, 0)
if (Number.isNaN(Number(amount))) stop(amount + " is not a number.", 1)
for (const unit of [from, to]) if (!METRES[unit]) stop(unit + " is not one of " + units, 1)
function stop(message, code) { console.error(message); process.exit(code) }
`
  const pleasant = readable.replace("console.log", `${guards}console.log`)
  const look = (...scores) => [
    { shell: "node convert.js 5 kms mi" },
    {
      json: {
        ok: Math.min(...scores) >= 9,
        reason: "Ran it.",
        progress: scores.reduce((sum, score) => sum + score * 2.5, 0),
        scores: Object.fromEntries(rows.map((row, at) => [row, scores[at]])),
        evidence: [{ path: "convert.js", quote: "METRES" }],
      },
    },
  ]
  const model = await scriptedModel([
    ...look(2, 0, 1, 3),
    ...[rewrite("convert.js", readable), DONE, ...look(2, 0, 1, 10)],
    ...[rewrite("convert.js", pleasant), DONE, ...look(10, 10, 9, 10)],
    approval("convert.js", "METRES"),
  ])
  const { code, stdout, output } = await p.loop(["run", "--json"], model.env)
  const of = eventsIn(stdout)

  expect(code, output).toBe(0)
  expect(of("vote").map(({ round, vote }) => [round, vote.ok])).toEqual([
    [0, false],
    [1, false],
    [2, true],
    [2, true],
  ])
  expect(of("verdict")[0].reason).toMatch(/Wrong unit.*Wrong amount.*Help/s)
  const seen = of("tool-result").flatMap(
    ({ judge, output }) => (judge && /NaN|kms is not one of/.exec(output)?.[0]) || [],
  )
  expect(seen).toEqual(["NaN", "NaN", "kms is not one of"])
  expect(model.requests[0].raw).toContain("node convert.js five km mi")
})
