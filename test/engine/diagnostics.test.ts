import { scriptedAgent } from "untilmet/testing"
import { describe, expect, test } from "vitest"
import { FIXED, finish, fix, loopOn } from "../support/library.js"

const limits = { rounds: 9 }
const errors = (count: number, code = 2322) => `a.ts(1,1): error TS${code}: Wrong.\n`.repeat(count)
const lints = (count: number) => `/a.js\n${"  1:1  error  Wrong  no-undef\n".repeat(count)}`
const printing = (...outputs: string[]) => scriptedAgent(outputs.map((out) => ({ write: { "out.txt": out } })))
const COMPILES = '"cat out.txt; test ! -s out.txt" passes'

describe("a compiler's errors", () => {
  test("a count that grows stalls, and a syntax error that hides the rest is no progress", async () => {
    const agent = printing(errors(130), errors(1, 1005), errors(5))
    const { loop } = loopOn({ agent, doneWhen: COMPILES, limits }, { "out.txt": errors(100) })
    const { ending, reason } = await finish(loop)
    expect([ending, agent.calls.length, reason]).toEqual(["stalled", 2, expect.stringContaining("tsc): 100 → 130")])
  })

  test("`keep the best` undoes more errors, but not those that a mended syntax error or the next tool shows", async () => {
    const agent = printing(errors(40), errors(50), errors(2), lints(90), errors(1, 1005), lints(3), "")
    const { loop } = loopOn({ agent, doneWhen: COMPILES, limits, keepBest: true }, { "out.txt": errors(1, 1005) })
    expect((await finish(loop)).ending).toBe("met")
    const rolledBack = agent.calls.map(({ prompt }) => /went from \d+ to \d+|no longer be counted/.exec(prompt)?.[0])
    expect(rolledBack.flatMap((why, round) => (why ? `${round}: ${why}` : []))).toEqual([
      "2: went from 40 to 50",
      "5: no longer be counted",
    ])
  })

  test("once they are gone, a later step that fails is neither a setback nor a stall", async () => {
    const agent = printing("one", "two", "three", "")
    const { loop } = loopOn({ agent, doneWhen: COMPILES, limits, keepBest: true }, { "out.txt": errors(3) })
    expect((await finish(loop)).ending).toBe("met")
  })
})

describe("has no new failures", () => {
  const files = {
    "n.js": "module.exports = 1",
    "n.test.js": `const { test } = require("node:test"), assert = require("assert"), n = require("./n.js")
      test("is one", () => assert.equal(n, 1)); test("is two", () => assert.equal(n, 2))`,
  }
  const doneWhen = ['"node --test" has no new failures', FIXED]
  const swap = { write: { ...fix.write, "n.js": "module.exports = 2" } }

  test("a later run, a fresh start and a check since a commit all keep the baseline", async () => {
    const agent = scriptedAgent([swap, swap, { write: { "n.js": files["n.js"] } }])
    const { loop, p } = loopOn({ agent, doneWhen, limits }, files)
    const first = await finish(loop, { rounds: 1 })
    expect(first.of("verdict")[0].reason).toMatch(/1 new failure \(is one at n.test.js:2/)
    expect(first.of("verdict")[0].reason).not.toContain("is two")
    expect((await finish(loop, { rounds: 1, fresh: true })).of("verdict")[0].ok).toBe(false)
    expect((await finish(loop)).ending).toBe("met")
    p.write("n.js", "module.exports = 2")
    const check = (...args) => p.loop(["check", "--done-when", doneWhen[0], ...args])
    expect(JSON.stringify(await loop.check())).toContain("1 new failure")
    expect((await check("--since", "HEAD")).output).toContain("1 new failure")
    expect(await check()).toMatchObject({ code: 4, output: expect.stringContaining("no baseline to compare with") })
  })

  test("what an upgrade broke is no old failure, though the baseline's copy has the new package", async () => {
    const manifest = (version: string) => JSON.stringify({ dependencies: { n: version } })
    const { p } = loopOn(
      {},
      {
        ...files,
        ".gitignore": "node_modules\n",
        "package.json": manifest("1.0.0"),
        "n.js": 'module.exports = require("n")',
        "node_modules/n/index.js": "module.exports = 2",
      },
    )
    p.write("package.json", manifest("2.0.0"))
    const { code, output } = await p.loop(["check", "--done-when", doneWhen[0], "--since", "HEAD"])
    expect([code, output]).toEqual([4, expect.stringContaining("which changes package.json: add `set up with")])
  })

  const BREAKS = 'echo "module.exports = 2" > n.js'
  const stages = (one: string, two: string, work: string) =>
    loopOn(
      {},
      {
        ...files,
        "work.sh": work,
        "all.loop": `run with the command "sh work.sh"\nlimits: 1 round\npipeline "all":
  stage "one":\n    goal: one\n    done when "test -e one" passes${one}
  stage "two":\n    goal: two\n    done when "test -e two" passes${two}\n`,
      },
    ).p

  test("a pipeline's last check holds a later stage to an earlier one's baseline", async () => {
    const p = stages(` and ${doneWhen[0]}`, "", `if [ -e one ]; then ${BREAKS}; touch two; else touch one; fi`)
    const { code, output } = await p.loop(["run"])
    expect([code, output]).toEqual([4, expect.stringMatching(/final check.*1 new failure/s)])
  })

  test("what an earlier stage or an earlier run broke or added is no old failure", async () => {
    const adds = `echo 'require("node:test")("added", () => { throw 1 })' > m.test.js`
    const p = stages("", ` and ${doneWhen[0]}`, `if [ -e one ]; then touch two; else ${BREAKS}; ${adds}; touch one; fi`)
    const run = await p.loop(["run"])
    expect([run.code, run.output]).toEqual([4, expect.stringContaining("2 new failures")])
    const fresh = await p.loop(["run", "--fresh"])
    expect([fresh.code, fresh.output]).toEqual([4, expect.stringMatching(/new failures? \((is one|added)/)])
  })

  test("a fresh start goes on though a worker has left a run that cannot be read", async () => {
    const agent = scriptedAgent([{ write: { "out.txt": "crash" } }, { write: { "out.txt": errors(1), ...fix.write } }])
    const config = { agent, doneWhen: ['"cat out.txt; exit 2" has no new failures', FIXED], work: ["*.txt"] }
    const { loop } = loopOn(config, { "out.txt": errors(2) })
    await finish(loop, { rounds: 1 })
    expect((await finish(loop, { fresh: true })).ending).toBe("met")
  })

  test("a baseline that cannot be read costs no round", async () => {
    const agent = scriptedAgent([fix])
    const { reason } = await finish(loopOn({ agent, doneWhen: '"echo no; exit 1" has no new failures' }).loop)
    expect([agent.calls.length, reason]).toEqual([0, expect.stringMatching(/Could not tell.*results in/s)])
  })
})

test("a report that no check writes is never a pass, and one that only one of them writes is enough", async () => {
  const files = { "old.xml": '<testsuite><testcase name="a"/></testsuite>' }
  const writer = `"sed s/ZZ/$$/ in.txt > new.xml" passes`
  const { define, p } = loopOn({ agent: scriptedAgent([fix]), doneWhen: [FIXED, writer], limits: { rounds: 1 } }, files)
  p.write("in.txt", '<testsuite time="ZZ"><testcase name="a"/></testsuite>')
  const stale = await finish(define({ resultsIn: "old.xml" }))
  expect([stale.ending, stale.reason]).toEqual(["rounds", expect.stringContaining("old.xml is stale")])
  expect((await finish(define({ resultsIn: "new.xml" }), { fresh: true })).ending).toBe("met")
})
