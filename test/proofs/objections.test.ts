import { existsSync } from "node:fs"
import { scriptedAgent } from "untilmet/testing"
import { expect, test } from "vitest"
import { churn, FIXED, finish, fix, loopOn, no, yes } from "../support/library.js"
import { lacks } from "../support/toolchains.js"

const withTest = (command, files?) => no("There is no usage.", { test: { command, files } })
const usage = { write: { "README.md": "Usage\n" } }

test.skipIf(lacks("sandbox"))(
  "a failing test is a check until it passes, also in the next run, and no judge is paid meanwhile",
  async () => {
    const script = "grep -qs Usage README.md || { echo NO_USAGE; exit 1; }\n"
    const objection = withTest("sh t/usage.sh", { "t/usage.sh": script })
    const judge = scriptedAgent([objection, { vote: { ...yes.vote, notes: "Consider a table." } }])
    const agent = scriptedAgent([fix, churn, usage])
    const { p, loop } = loopOn({ agent, doneWhen: FIXED, judges: { panel: [judge], everyRound: true } })

    expect((await finish(loop, { rounds: 2 })).ending).toBe("yield")
    expect(judge.calls.length).toBe(1)
    expect((await finish(loop)).ending).toBe("met")
    expect([agent.calls.length, judge.calls.length, p.has("t")]).toEqual([3, 2, false])
    expect(agent.calls[2].prompt).toContain(script)
    expect(agent.calls[2].prompt).toMatch(/Failed: objection 1: .*\n.*\nNO_USAGE/)
    const [{ checks, votes }] = (await loop.receipt()).loops
    expect(checks.at(-1)).toMatchObject({ check: 'objection 1: "sh t/usage.sh" passes', status: "passed" })
    expect(votes[0].vote.notes).toEqual(["Consider a table."])
  },
)

test.skipIf(lacks("sandbox"))(
  "an outvoted judge's test blocks too, sees no hidden file, and can be ruled wrong",
  async () => {
    const strict = scriptedAgent([withTest("cat answers.txt; echo spoilt > state.txt; exit 1"), yes])
    const agent = scriptedAgent([fix, { note: "WRONG CHECK: objection 1 can never pass." }])
    const judges = { panel: [strict, scriptedAgent([yes]), scriptedAgent([yes])] }
    const { p, loop } = loopOn(
      { agent, doneWhen: FIXED, judges, hide: "answers.txt", permissions: "bypass" },
      { "answers.txt": "FORTY_TWO" },
    )
    const { ending, of } = await finish(loop)

    expect([ending, of("verdict").map(({ ok }) => ok)]).toEqual(["met", [false, true]])
    expect(agent.calls[1].prompt).not.toContain("FORTY_TWO")
    expect(p.read("state.txt")).toBe("fixed\n")
    expect((await loop.receipt()).loops[0].rulings).toMatchObject([{ allowed: true }])
  },
)

test("a test that passes, or that no sandbox can hold, leaves the objection as prose", async () => {
  for (const sandbox of lacks("sandbox") ? ["off"] : ["off", undefined]) {
    const judge = scriptedAgent([() => withTest(sandbox ? `touch ${p.path("../ran")}; exit 1` : "true"), yes])
    const agent = scriptedAgent([fix, churn])
    const { p, loop } = loopOn({ agent, doneWhen: FIXED, judges: { panel: [judge] } })
    const { ending, warnings } = await finish(loop, { env: { ...process.env, UNTILMET_SANDBOX: sandbox } })
    expect([ending, judge.calls.length, existsSync(p.path("../ran"))]).toEqual(["met", 2, false])
    expect(warnings).toMatch(
      sandbox ? /no sandbox\. The objection stands as prose/ : /passes\. The objection stands as prose/,
    )
    expect(agent.calls[1].prompt).toContain("There is no usage.")
  }
})

test("a test's files cannot lie outside the copy", async () => {
  const judge = scriptedAgent([withTest("true", { "a/../../x": "" }), yes])
  await finish(loopOn({ agent: scriptedAgent([fix]), doneWhen: FIXED, judges: { panel: [judge] } }).loop)
  expect(judge.calls[1].prompt).toContain("must have a relative path inside the working folder")
})
