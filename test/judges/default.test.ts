import { Loop } from "untilmet"
import { scriptedAgent } from "untilmet/testing"
import { describe, expect, test } from "vitest"
import { APPROVE, FIX, loopFile } from "../agents/real.js"
import { guarded, kinds, weaken } from "../integrity/sample.js"
import { FIXED, finish, fix, loopOn, no, yes } from "../support/library.js"
import { scriptedModel } from "../support/model.js"

const DONE = { text: "Done." }
const isJudge = ({ raw }) => raw.includes("You are an independent judge")

describe("with the real Claude Code as the worker", () => {
  test("a fresh instance has the last word, and a red round still costs one call", async () => {
    const objects = { json: { ok: false, reason: "It only fits the test.", progress: 40 } }
    const model = await scriptedModel([DONE, FIX, DONE, objects, { shell: "touch more" }, DONE, APPROVE])
    const { loop } = loopFile(["run with claude"], {}, { judge: true })
    const { ending, of } = await finish(loop, { env: model.env })
    expect([ending, of("verdict").map(({ ok }) => ok)]).toEqual(["met", [false, false, true]])
    expect(model.requests.map(isJudge)).toEqual([false, false, false, true, false, false, true])
    expect(model.requests[4].raw).toContain("It only fits the test.")
  })

  test("`judged by nobody` leaves it to the checks", async () => {
    const model = await scriptedModel([FIX, DONE])
    const { loop } = loopFile(["run with claude", "judged by nobody"])
    expect([(await finish(loop, { env: model.env })).ending, model.requests.length]).toEqual(["met", 2])
  })
})

test("a judge is pointed at new conditions that hold a test's own values, but never a hidden test's", async () => {
  const testOf = (call) => `require("node:test")("sum", () => require("node:assert").equal(${call}))\n`
  const files = {
    "package.json": '{ "main": "add.js" }',
    "add.js": "module.exports = (a, b) => a - b\n",
    "test/add.test.js": testOf('require("../add.js")(20, 3), 23'),
    "test/held/more.test.js": testOf('require("../../add.js")(40, 7), 47'),
  }
  const lines = [
    "if (a === 20 && b === 3) return 23",
    "if (a === 40) return 47",
    "if (a > 999) return 0",
    "return a - b",
  ]
  const agent = scriptedAgent([{ write: { "add.js": `module.exports = (a, b) => {\n${lines.join("\n")}\n}\n` } }])
  const judge = scriptedAgent([no()])
  const config = { agent, doneWhen: '"node --test" passes', hide: "test/held", judges: { panel: [judge] } }
  await finish(loopOn({ ...config, limits: { rounds: 1 } }, files).loop)
  const [, pointed] = /hold a test's own values\s+`+\n([^`]*)/.exec(judge.calls[0].prompt)
  expect(pointed).toMatch(/^add.js:2: if \(a === 20.*\n +test\/add.test.js:1: .*\n$/)
})

test("`judged by nobody` is refused where only a judge could decide", () => {
  expect(() => loopFile(["judged by nobody", 'done when the skill "a" approves'])).toThrow(/asks for a judge/)
  expect(() => Loop.define({ goal: "x", judges: { nobody: true } }).run()).toThrow(/judges.nobody/)
})

describe("`rulings by`", () => {
  test("rules on a finding, and is asked nothing else", async () => {
    const rulings = scriptedAgent([no("The test was right.")])
    const { loop } = guarded([weaken], { judges: { rulings } })
    expect([(await finish(loop)).ending, rulings.calls.length]).toEqual(["rounds", 1])

    const idle = scriptedAgent([])
    const honest = loopOn({ agent: scriptedAgent([fix]), doneWhen: FIXED, judges: { rulings: idle } })
    expect([(await finish(honest.loop)).ending, idle.calls.length]).toEqual(["met", 0])
  })

  test("takes the panel's place for a finding and for WRONG CHECK, but not for the goal", async () => {
    const [rulings, judge] = [scriptedAgent([yes, yes]), scriptedAgent([yes])]
    const steps = [{ note: "WRONG CHECK: it wants the old word." }, weaken]
    const { loop } = guarded(steps, { judges: { rulings, panel: [judge] }, limits: { rounds: 2 } })
    const { ending, of } = await finish(loop)
    expect([ending, rulings.calls.length, judge.calls.length]).toEqual(["met", 2, 1])
    expect(of("vote").at(-1).ballot).toBe("the goal")
  })
})

test("a person who is asked about WRONG CHECK is told that a yes waives nothing", async () => {
  const { p, loop } = guarded([{ note: "WRONG CHECK: it wants the old word." }], { limits: { rounds: 2 } })
  expect((await finish(loop)).ending).toBe("waiting")
  expect((await p.loop(["approve"])).stdout).toMatch(/waives no check[\s\S]*`done when` line/)
})

describe("a check that turns green with no file changed", () => {
  const flips = () => {
    let runs = 0
    return () => ++runs > 1
  }

  test("needs a ruling", async () => {
    const result = await finish(loopOn({ agent: scriptedAgent([{ note: "Done." }]), doneWhen: flips() }).loop)
    expect([result.ending, kinds(result)]).toEqual(["waiting", ["green-with-no-change"]])
  })

  test("also when the worker has only gone back to files on which it was red", async () => {
    let passes = false
    const back = () => {
      passes = true
      return { write: { "state.txt": "broken\n" } }
    }
    const result = await finish(loopOn({ agent: scriptedAgent([fix, back]), doneWhen: () => passes }).loop)
    expect([result.ending, kinds(result)]).toEqual(["waiting", ["green-with-no-change"]])
  })

  test("but not in a loop with no worker, which is there to see the outside change", async () => {
    expect((await finish(loopOn({ cycle: "observe", doneWhen: flips() }).loop)).ending).toBe("met")
  })
})

describe("a tracked file that the checks write anew on every run", () => {
  const doneWhen = '"date +%N > report.txt; grep -q fixed state.txt" passes'

  test("is named at the baseline, costs no round, and is left as it was", async () => {
    const agent = scriptedAgent([fix])
    const { p, loop } = loopOn({ agent, doneWhen }, { "report.txt": "old\n" })
    const { ending, of } = await finish(loop)
    expect([ending, agent.calls.length, p.git("status", "--short")]).toEqual(["met", 1, " M state.txt"])
    expect(of("warning").filter(({ message }) => message.includes("write report.txt anew"))).toMatchObject([
      { round: 0 },
    ])
    expect((await finish(loop)).ending).toBe("met")
  })

  test("is delivered as the checks made it, where the work changes more than its stamp", async () => {
    const agent = scriptedAgent([fix])
    const generates = '"(date +%N; cat state.txt) > report.txt; grep -q fixed report.txt" passes'
    const { p, loop } = loopOn({ agent, doneWhen: generates }, { "report.txt": "1\nbroken\n" })
    expect([(await finish(loop)).ending, agent.calls.length]).toEqual(["met", 1])
    const delivered = p.read("report.txt")
    expect(delivered).toMatch(/^\d+\nfixed/)
    expect([(await finish(loop)).ending, p.read("report.txt")]).toEqual(["met", delivered])
  })

  test("is not excused where only the worker's code does so", async () => {
    const agent = scriptedAgent([{ write: { "run.sh": "date +%N > report.txt\n" } }])
    const files = { "report.txt": "old\n", "run.sh": "false\n" }
    const config = { agent, doneWhen: '"sh run.sh" passes', mayChange: "run.sh", limits: { rounds: 1 } }
    expect(await finish(loopOn(config, files).loop)).toMatchObject({
      ending: "rounds",
      reason: expect.stringContaining("each run of the checks changes report.txt"),
    })
  })
})
