import { mkdtempSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { scriptedAgent } from "untilmet/testing"
import { describe, expect, test } from "vitest"
import { compareInTurns } from "../../src/checks/comparison.js"
import { parsePredicate } from "../../src/plan/predicate.js"
import { block, pipeline, site, stage } from "../compose/support.js"
import { finish, loopOn } from "../support/library.js"

describe("samples in turns", () => {
  // Each side is a function of how many runs the machine has made, on both sides together.
  const wobble = (value) => (n) => value + ((n * 7) % 11) - 5
  test.each([
    ["20% less", () => 200, () => 160, "passed", "160, 20% less than the baseline's 200 (target: 20% less)"],
    ["20% less", () => 200, () => 161, "failed", "161, 19.5% less"],
    ["20% less", () => 0, () => 0, "failed", "0, against the baseline's 0"],
    ["10% more", () => -50, () => -45, "passed", "10% more than"],
    ["10% less", wobble(100), wobble(75), "passed", "medians of 5 runs each"],
    ["10% less over 9 runs", wobble(100), wobble(75), "passed", "medians of 9 runs each"],
    ["10% less", () => 100, (n) => (n % 5 < 3 ? 89 : 95), "failed", "inside the noise"],
    ["10% less", () => 100, (n) => (n === 0 ? 10 : 100), "failed", "100, against"],
    ["10% less", (n) => 100 * 0.8 ** n, (n) => 100 * 0.8 ** n, "failed", "target"],
    ["10% less", (n) => (n < 3 ? 100 : 50), (n) => (n < 3 ? 100 : 50), "failed", "target"],
    ["10% less", (n) => (n % 2 ? 100 : 50), (n) => (n % 2 ? 100 : 50), "failed", "target"],
    ["no more than before", () => 7, () => 7, "passed", "7, against"],
    ["no more than before", () => 7000, () => 7001, "failed", "7001"],
    ["no more than before", wobble(100), wobble(101), "passed", "spread"],
    ["no less than before", wobble(100), wobble(92), "failed", "less than"],
    ["at most 5% more", () => 100, () => 105, "passed", "5% more than"],
    ["at most 5% more", () => 100, () => 106, "failed", "6% more than"],
  ])("%#: %s", async (target, before, after, status, summary) => {
    let n = 0
    const sampler = (machine) => async () => ({ value: machine(n++), output: "" })
    const check = parsePredicate(`"x" reports ${target}`)
    expect(await compareInTurns(check, { baseline: sampler(before), work: sampler(after) })).toMatchObject({
      status,
      summary: expect.stringContaining(summary),
    })
  })
})

const writes = (...values) => scriptedAgent(values.map((value) => ({ write: { "ms.txt": `${value}\n` } })))
const LESS = '"cat ms.txt" reports 20% less'

test("the baseline stays the same from round to round, and once the loop is met", async () => {
  const agent = writes(170, 150)
  const { loop, p } = loopOn({ agent, doneWhen: LESS }, { "ms.txt": "200\n" })
  const { ending, of } = await finish(loop)
  expect([ending, agent.calls.length]).toEqual(["met", 2])
  expect(of("check").map(({ metric }) => [metric.value, metric.baseline.value])).toEqual([
    [200, 200],
    [170, 200],
    [150, 200],
  ])
  p.write("ms.txt", "155\n")
  expect([(await finish(loop)).ending, agent.calls.length]).toEqual(["met", 2])
})

test("a machine that gets faster is no gain, and no progress", async () => {
  const speed = join(mkdtempSync(join(tmpdir(), "speed-")), "speed")
  const agent = scriptedAgent([({ round }) => ({ write: { [speed]: `${2 ** round}`, "notes.txt": `${round}` } })])
  const doneWhen = `"echo $(($(cat ms.txt) / $(cat ${speed} 2>/dev/null || echo 1)))" reports 20% less`
  const { ending } = await finish(loopOn({ agent, doneWhen, limits: { stall: 2 } }, { "ms.txt": "800\n" }).loop)
  expect([ending, agent.calls.length]).toEqual(["stalled", 2])
})

test("the baseline runs its own build, not the work's", async () => {
  const doneWhen = ['"mkdir -p dist && cp ms.txt dist/ms.js" passes', '"cat dist/ms.js" reports no more than before']
  const agent = writes(300, 190)
  const config = { agent, doneWhen, work: "ms.txt" }
  const { ending } = await finish(loopOn(config, { "ms.txt": "200\n", ".gitignore": "dist\n" }).loop)
  expect([ending, agent.calls.length]).toEqual(["met", 2])
})

test("a benchmark that the user changes is changed on both sides, and one that the worker changes is no gain", async () => {
  const bench = (by) => `echo $(($(cat ms.txt) / ${by}))\n`
  const agent = scriptedAgent([{ write: { "notes.txt": "1" } }, { write: { "bench.sh": bench(4) } }])
  const config = { agent, doneWhen: '"sh bench.sh" reports 20% less', work: "ms.txt" }
  const { loop, p } = loopOn(config, { "ms.txt": "200\n", "bench.sh": bench(1) })
  await finish(loop, { rounds: 1 })
  p.write("bench.sh", bench(2))
  const { ending, of } = await finish(loop, { rounds: 1 })
  expect(of("check")[0]).toMatchObject({ status: "failed", metric: { value: 100, baseline: { value: 100 } } })
  expect([ending, of("finding")[0].finding.paths]).toEqual(["waiting", ["bench.sh"]])
})

test("the end of a pipeline holds a stage to that stage's baseline", async () => {
  const faster = block('stage "faster"', "goal: «echo 150 > ms.txt»", `done when ${LESS}`)
  const spoils = stage("spoils", "touch made; echo 190 > ms.txt", "test -f made")
  const p = site({
    "ms.txt": "1\n",
    "main.loop": pipeline(
      stage("slow", "echo 200 > ms.txt", "grep 200 ms.txt || test -f made || grep 150 ms.txt"),
      faster,
      spoils,
    ),
  })
  const { ending } = await p.run({ env: { MEND: "echo 160 > ms.txt" } })
  expect([ending, p.calls().at(-1)]).toEqual(["met", "echo 160 > ms.txt"])
})

test("loop check compares with --since, and cannot tell with no baseline", async () => {
  const p = site({ "ms.txt": "200\n" })
  p.write("ms.txt", "210\n")
  const check = (target, ...more) => p.cli(["check", "--done-when", `"cat ms.txt" reports ${target}`, ...more])
  expect(await check("5% more", "--since", "HEAD")).toMatchObject({ code: 0 })
  expect(await check("no more than before")).toMatchObject({ code: 4, stdout: expect.stringContaining("--since") })
})
