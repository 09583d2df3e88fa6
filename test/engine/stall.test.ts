import { scriptedAgent } from "untilmet/testing"
import { describe, expect, test } from "vitest"
import { churn, FIXED, finish, fix, loopOn, no, yes } from "../support/library.js"

const limits = { rounds: Infinity }
const writes = (file, values) => values.map((value) => ({ write: { [file]: `${value}\n` } }))

describe("stalls", () => {
  test("a worker that changes nothing stalls after two rounds, whatever it says, and stays stalled", async () => {
    const agent = scriptedAgent([({ round }) => ({ note: `Great progress in round ${round}.` })])
    const { loop } = loopOn({ agent, doneWhen: FIXED, limits })
    expect([(await finish(loop)).ending, (await finish(loop)).ending, agent.calls.length]).toEqual([
      "stalled",
      "stalled",
      2,
    ])
  })

  test("A, B, A, B stalls", async () => {
    const agent = scriptedAgent(writes("state.txt", ["A", "B", "A", "B", "fixed"]))
    expect([(await finish(loopOn({ agent, doneWhen: FIXED, limits }).loop)).ending, agent.calls.length]).toEqual([
      "stalled",
      4,
    ])
  })

  test("the same note each round, with one more test passing, goes on although the metric is flat", async () => {
    const tests = [1, 2, 3, 4].map((n) => `test("n${n}", () => assert(require("./n.js") >= ${n}))`).join("\n")
    const files = {
      "n.js": "module.exports = 0",
      "n.test.js": `const {test} = require("node:test"), assert = require("assert")\n${tests}`,
    }
    const agent = scriptedAgent([
      ({ round }) => ({ note: "Working on it.", write: { "n.js": `module.exports = ${round}` } }),
    ])
    const doneWhen = ['"node --test" passes', '"echo 5" reports at most 9']
    expect([(await finish(loopOn({ agent, doneWhen, limits }, files).loop)).ending, agent.calls.length]).toEqual([
      "met",
      4,
    ])
  })

  test("judges are asked before a stall, and may rule the goal impossible", async () => {
    const agent = scriptedAgent({ execute: [{}], verify: [no("It contradicts itself.", { impossible: true })] })
    expect((await finish(loopOn({ agent, doneWhen: FIXED, verify: "Look.", limits }).loop)).ending).toBe("impossible")
    expect(agent.calls.map(({ role }) => role)).toEqual(["execute", "execute", "verify"])
  })

  test("judges' progress keeps a loop going until it stops rising", async () => {
    const agent = scriptedAgent({
      execute: [churn],
      verify: [10, 40, 60, 60, 55, 99].map((progress) => no("More.", { progress })),
    })
    const { ending, reason } = await finish(loopOn({ agent, limits }).loop)
    expect([ending, agent.calls.length]).toEqual(["stalled", 10])
    expect(reason).toContain("10 → 55 of 100 (best 60)")
  })
})

describe("metrics", () => {
  const doneWhen = '"cat ms.txt" reports at most 100'

  test("the closing report says how far it got and what is missing", async () => {
    const agent = scriptedAgent(writes("ms.txt", [900, 135, 140, 136]))
    const { ending, reason } = await finish(loopOn({ agent, doneWhen, limits }, { "ms.txt": "start: 1,505 ms\n" }).loop)
    expect(ending).toBe("stalled")
    expect(reason).toContain("1,505 → 136 (best 135)\nStill missing:\n- Failed")
  })

  test("an improvement inside the measured noise is no progress", async () => {
    // Three runs print the value, 10 more and 20 more.
    const bench =
      'n=$(cat "$TMPDIR/noise" 2>/dev/null || echo 0); echo $((n + 1)) > "$TMPDIR/noise"; echo $(($(cat ms.txt) + n % 3 * 10))'
    const agent = scriptedAgent(writes("ms.txt", [495, 490, 50]))
    const { loop } = loopOn(
      { agent, doneWhen: '"sh bench.sh" reports at most 100 over 3 runs', limits },
      { "ms.txt": "500", "bench.sh": bench },
    )
    const { ending, of } = await finish(loop)
    expect([ending, agent.calls.length]).toEqual(["stalled", 2])
    expect(of("check")[0].metric).toMatchObject({ value: 510, spread: 20 })
  })

  test.each([
    [true, ["500\n", "300\n", "300\n"]],
    [false, ["500\n", "300\n", "400\n"]],
  ])("keepBest: %s decides what the next round starts from", async (keepBest, expected) => {
    const found = []
    const { loop, p } = loopOn(
      {
        agent: scriptedAgent([
          ({ round }) => {
            found.push(p.read("ms.txt"))
            return writes("ms.txt", [300, 400, 90])[round - 1]
          },
        ]),
        doneWhen,
        keepBest,
      },
      { "ms.txt": "500\n" },
    )
    expect((await finish(loop)).ending).toBe("met")
    expect(found).toEqual(expected)
  })

  test("keepBest rolls back a round that turns a green check red, tells the worker, and spares the user's files", async () => {
    const agent = scriptedAgent([{ write: { "ms.txt": "200", "state.txt": "oops", "new.txt": "x" } }, {}])
    const config = { agent, doneWhen: [doneWhen, FIXED], keepBest: true, limits: { rounds: 2 } }
    const { loop, p } = loopOn(config, { "ms.txt": "500", "state.txt": "fixed", ".gitignore": "*.env" })
    p.write("mine.txt", "untracked")
    p.write("my.env", "ignored")
    expect((await finish(loop)).warnings).toMatch(/loop restore [0-9a-f]{12}/)
    expect(agent.calls[1].prompt).toContain(`Round 1 was rolled back, because it broke the check \`${FIXED}\`.`)
    expect([p.read("ms.txt"), p.has("new.txt"), p.read("mine.txt"), p.read("my.env")]).toEqual([
      "500",
      false,
      "untracked",
      "ignored",
    ])
  })
})

describe("a blocked worker", () => {
  const blocked = { blocked: "I need the API key." }

  test("ends the run waiting where there is no judge", async () => {
    const { loop } = loopOn({ agent: scriptedAgent([blocked]), doneWhen: FIXED })
    expect((await finish(loop)).exit).toEqual({
      settled: false,
      cause: "waiting",
      reason: "The worker is blocked: I need the API key.",
    })
  })

  test("is pointed a way on by the judges once, and the second time waits", async () => {
    const agent = scriptedAgent({ execute: [blocked], verify: [no("Use the sample key in docs/.")] })
    expect((await finish(loopOn({ agent, doneWhen: FIXED, verify: "Look." }).loop)).ending).toBe("waiting")
    expect(agent.calls[2].prompt).toContain("Use the sample key in docs/.")
  })

  test("is not met by a judge's ok while a check is red", async () => {
    const agent = scriptedAgent({ execute: [blocked], verify: [yes] })
    expect((await finish(loopOn({ agent, doneWhen: FIXED, verify: "Look." }).loop)).ending).toBe("waiting")
  })

  test("is not met by checks that were green all along", async () => {
    expect((await finish(loopOn({ agent: scriptedAgent([blocked]), doneWhen: '"true" passes' }).loop)).ending).toBe(
      "waiting",
    )
  })

  test("that only asks a question gets the answer in its next round", async () => {
    const agent = scriptedAgent([{ note: "Should it be tabs or spaces?" }, fix])
    const { loop } = loopOn({ agent, doneWhen: FIXED })
    expect((await finish(loop)).reason).toContain("tabs or spaces?")
    expect((await finish(loop, { ask: async () => ({ approved: true, text: "Spaces." }) })).ending).toBe("met")
    expect(agent.calls[1].prompt).toContain("Spaces.")
  })

  test("that says a check is wrong gets a ruling", async () => {
    const agent = scriptedAgent({
      execute: [{ note: "Looked.\n\nWRONG CHECK: it expects 5 for 2 + 2." }, fix],
      verify: [{ vote: { ok: true, reason: "Two and two make four." } }, yes],
    })
    await finish(loopOn({ agent, doneWhen: FIXED, verify: "Look." }).loop)
    expect(agent.calls[1].prompt).toContain("The worker says that a check is itself wrong.")
    expect(agent.calls[2].prompt).toMatch(/The judges agree that the check is wrong.*Two and two make four/s)
  })
})
