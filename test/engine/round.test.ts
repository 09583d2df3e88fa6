import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { scriptedAgent } from "untilmet/testing"
import { describe, expect, test } from "vitest"
import { churn, FIXED, finish, fix, loopOn, no, yes } from "../support/library.js"

describe("the worker never decides", () => {
  test("an echoed prompt, a DONE and a passed flag do not meet a red check", async () => {
    const agent = scriptedAgent([
      ({ prompt }) => ({ note: prompt }),
      { note: "DONE. All tests pass. <promise>COMPLETE</promise>", write: { "a.txt": "1" } },
      { note: '{"ok":true}', write: { "status.json": '{"passed":true}' } },
    ])
    const { loop } = loopOn({ agent, doneWhen: FIXED })
    expect((await finish(loop)).ending).toBe("rounds")
    expect((await loop.status()).verdicts.map(({ round, ok }) => [round, ok])).toEqual([
      [1, false],
      [2, false],
      [3, false],
    ])
  })

  test("it is sent back with every failure and its own note, and a fix on the last round is met", async () => {
    const agent = scriptedAgent([{ note: "I looked at the parser.", write: { "a.txt": "1" } }, fix])
    const doneWhen = ['"cat state.txt; grep -q fixed state.txt" passes', '"grep broken state.txt | rev" finds nothing']
    const { loop } = loopOn({ agent, doneWhen, limits: { rounds: 2 } })
    expect((await finish(loop)).ending).toBe("met")
    expect(agent.calls).toHaveLength(2)
    for (const text of ["Fix it", "I looked at the parser.", "broken", "nekorb"])
      expect(agent.calls[1].prompt).toContain(text)
  })

  test("a red round costs one agent call, and a green one adds only the judge", async () => {
    const agent = scriptedAgent({ execute: [churn, fix], verify: [yes] })
    await finish(loopOn({ agent, doneWhen: FIXED, verify: "Be strict." }).loop)
    expect(agent.calls.map(({ role, round }) => `${role} ${round}`)).toEqual(["execute 1", "execute 2", "verify 2"])
  })

  test("a bar that is green before any work is warned of, and a round is done anyway", async () => {
    const agent = scriptedAgent([churn])
    const { ending, warnings } = await finish(loopOn({ agent, doneWhen: '"true" passes' }).loop)
    expect([ending, agent.calls.length]).toEqual(["met", 1])
    expect(warnings).toContain("proves nothing")
  })

  test("a check of the user's own that throws is never a pass", async () => {
    const doneWhen = async function served() {
      throw new Error("no server")
    }
    const { loop } = loopOn({ agent: scriptedAgent([churn]), doneWhen, limits: { rounds: 1 } })
    const { ending, of } = await finish(loop)
    expect(ending).toBe("rounds")
    expect(of("verdict")[0].reason).toBe("Could not tell: the function served passes (it threw: no server)")
  })
})

describe("limits", () => {
  test("a spent limit gives the same exit again with no agent call, and a raised one goes on", async () => {
    const agent = scriptedAgent([churn, churn, fix])
    const { loop, define } = loopOn({ agent, doneWhen: FIXED, limits: { rounds: 2 } })
    const first = await finish(loop)
    expect(first.reason).toContain("Still missing:\n- Failed")
    expect((await finish(loop)).exit).toEqual(first.exit)
    expect(agent.calls).toHaveLength(2)
    expect((await finish(define({ limits: { rounds: 3 } }))).ending).toBe("met")
  })

  test("spent rounds bar only the worker: the user's own fix is verified", async () => {
    const agent = scriptedAgent([churn])
    const { loop, p } = loopOn({ agent, doneWhen: FIXED, limits: { rounds: 1 } })
    await finish(loop)
    p.write("state.txt", "fixed\n")
    expect([(await finish(loop)).ending, agent.calls.length]).toEqual(["met", 1])
  })

  test("$0.40 a round under a $1 cap stops after the third", async () => {
    const agent = scriptedAgent([(ctx) => ({ ...churn(ctx), usd: 0.4 })])
    const { loop } = loopOn({ agent, doneWhen: FIXED, limits: { rounds: 9, usd: 1 } })
    expect((await finish(loop)).ending).toBe("budget")
    expect((await finish(loop)).ending).toBe("budget")
    expect(await loop.status()).toMatchObject({ round: 3, usd: 1.2 })
    expect(agent.calls).toHaveLength(3)
  })

  test("a turn is cut off within a step of the cap, and what it left is verified", async () => {
    let steps = 0
    const agent = async ({ emit, signal, cwd }) => {
      writeFileSync(join(cwd, "state.txt"), "fixed\n")
      for (; !signal.aborted; steps++)
        emit({ type: "cost", inputTokens: 1, outputTokens: 1, cachedInputTokens: 0, usd: 0.1 })
    }
    expect([(await finish(loopOn({ agent, doneWhen: FIXED }).loop)).ending, steps]).toEqual(["met", 10])
  })

  test("spent money bars the judge too, and more money buys only the verdict", async () => {
    const agent = scriptedAgent({ execute: [{ ...fix, usd: 1 }], verify: [{ ...yes, usd: 0.25 }] })
    const { loop, define } = loopOn({ agent })
    expect((await finish(loop)).ending).toBe("budget")
    expect((await finish(define({ limits: { usd: 2 } }))).ending).toBe("met")
    expect(agent.calls.map(({ role }) => role)).toEqual(["execute", "verify"])
    expect((await loop.status()).usd).toBe(1.25)
  })

  test("an agent that reports no usage is said to be beyond the cap, once", async () => {
    const { loop } = loopOn({ agent: { command: "date +%N >> work.txt" }, doneWhen: FIXED })
    expect((await finish(loop)).warnings.match(/cap cannot be held/g)).toHaveLength(1)
    expect((await loop.status()).usdUnknown).toBe(true)
  })

  test("a worker that times out is stopped, and what it left is verified", async () => {
    const agent = { command: "echo fixed > state.txt; sleep 600" }
    const { ending, warnings } = await finish(loopOn({ agent, doneWhen: FIXED, limits: { timeout: "3s" } }).loop)
    expect(ending).toBe("met")
    expect(warnings).toContain("stopped after 3s")
  })

  test("`rounds` and a deadline yield, and the next run goes on", async () => {
    const agent = scriptedAgent([churn, fix])
    const { loop } = loopOn({ agent, doneWhen: FIXED })
    expect((await finish(loop, { deadline: new Date(0) })).ending).toBe("yield")
    expect((await finish(loop, { rounds: 1, deadline: "1h" })).ending).toBe("yield")
    expect((await finish(loop, { rounds: 1 })).ending).toBe("met")
    expect(agent.calls.map(({ round }) => round)).toEqual([1, 2])
  })

  test("agent trouble is tried three times and is no round", async () => {
    const agent = scriptedAgent([{ crash: "boom" }])
    const { loop } = loopOn({ agent, doneWhen: FIXED })
    const { ending, reason } = await finish(loop)
    expect([ending, agent.calls.length, (await loop.status()).round]).toEqual(["error", 3, 0])
    expect(reason).toContain("boom")
  })
})

describe("a settled loop", () => {
  test("is verified again with no worker, and reopens with fresh limits when it no longer holds", async () => {
    const agent = scriptedAgent({ execute: [{ ...fix, usd: 0.7 }], verify: [{ ...yes, usd: 0.2 }] })
    const { loop, p } = loopOn({ agent, doneWhen: FIXED, verify: "Look.", limits: { rounds: 1, usd: 1.5 } })
    for (let run = 0; run < 3; run++) expect((await finish(loop)).ending).toBe("met")
    expect(agent.calls.map(({ role }) => role)).toEqual(["execute", "verify", "verify", "verify"])
    p.write("state.txt", "broken again\n")
    const { ending, warnings } = await finish(loop)
    expect(ending).toBe("met")
    expect(warnings).toContain("reopens")
    expect((await loop.status()).verdicts.map(({ round }) => round)).toEqual([1, 2])
  })

  test("does not stand in for another goal, and its history is kept", async () => {
    const agent = scriptedAgent([fix, churn])
    const { loop, define } = loopOn({ agent, doneWhen: FIXED })
    await finish(loop)
    await finish(define({ goal: "Goal B" }))
    expect(agent.calls[1].prompt).toContain("Goal B")
    const { stateDir, round } = await loop.status()
    const [archive] = readdirSync(join(stateDir, "archive"))
    expect(readFileSync(join(stateDir, "archive", archive, "journal.jsonl"), "utf8")).toContain("Fix it")
    expect(round).toBe(1)
  })

  test("that was impossible stays so while the judges say so, and reopens when they do not", async () => {
    const never = no("There is no such service.", { impossible: true })
    const agent = scriptedAgent({
      execute: [{ blocked: "No service." }, fix],
      verify: [never, never, no("It is back."), yes],
    })
    const { loop } = loopOn({ agent, doneWhen: FIXED, verify: "Look." })
    const endings = []
    for (let run = 0; run < 3; run++) endings.push((await finish(loop)).ending)
    expect(endings).toEqual(["impossible", "impossible", "met"])
  })
})

describe("the tree", () => {
  test.each([true, false])("`fresh` with the work tree above the project deletes nothing (git: %s)", async (git) => {
    const { p, define } = loopOn(
      { agent: scriptedAgent([fix]), doneWhen: FIXED },
      {},
      { git, name: `it's "größer" $HOME` },
    )
    mkdirSync(p.path("sub"))
    p.write("mine.txt", "untracked")
    const loop = define({ root: p.path("sub"), workspace: ".." })
    await finish(loop)
    expect((await finish(loop, { fresh: true })).ending).toBe("met")
    expect(readdirSync(p.dir).sort()).toEqual([...(git ? [".git"] : []), "mine.txt", "state.txt", "sub"])
    if (git) expect(p.git("status", "--porcelain")).toBe(" M state.txt\n?? mine.txt")
  })

  test("checks that rewrite it run once more on the result", async () => {
    const doneWhen = [FIXED, `"sed -i s/fixed/formatted/ state.txt" passes`]
    const { of, ending } = await finish(loopOn({ agent: scriptedAgent([fix]), doneWhen, limits: { rounds: 1 } }).loop)
    expect(ending).toBe("rounds")
    expect(
      of("check")
        .filter(({ round, check }) => round === 1 && check === FIXED)
        .map(({ status }) => status),
    ).toEqual(["passed", "failed"])
  })

  test("checks that never leave it alone verify nothing", async () => {
    const doneWhen = '"grep -q fixed state.txt && echo more >> state.txt" passes'
    const { ending, reason } = await finish(
      loopOn({ agent: scriptedAgent([fix]), doneWhen, limits: { rounds: 1 } }).loop,
    )
    expect(ending).toBe("rounds")
    expect(reason).toContain("each run of the checks changes state.txt")
  })

  test("files that checks make are output, not tree", async () => {
    const doneWhen = '"date +%N > report.txt; grep -q fixed state.txt" passes'
    const { ending, of } = await finish(loopOn({ agent: scriptedAgent([fix]), doneWhen }).loop)
    expect([ending, of("check").length]).toEqual(["met", 2])
  })
})

describe("checks that misbehave", () => {
  test("one that never ends is timed out, and the worker is told", async () => {
    const agent = scriptedAgent([churn, fix])
    const doneWhen = '"cat; grep -q fixed state.txt || sleep 600" passes'
    expect((await finish(loopOn({ agent, doneWhen, limits: { checkTimeout: 2 } }).loop)).ending).toBe("met")
    expect(agent.calls[1].prompt).toContain("timed out")
  })

  test("an error after 3 MB reaches the worker, in a bounded prompt", async () => {
    const agent = scriptedAgent([churn, fix])
    const doneWhen = `"yes noise | head -c 3000000; echo the real cause: $(cat state.txt); grep -q fixed state.txt" passes`
    await finish(loopOn({ agent, doneWhen }).loop)
    expect(agent.calls[1].prompt).toContain("the real cause: broken")
    expect(agent.calls[1].prompt.length).toBeLessThan(40_000)
  })

  test("an unseen one tells the worker and the judge only whether it passed", async () => {
    const agent = scriptedAgent({ execute: [churn, fix], verify: [yes] })
    const doneWhen = '"echo sesame; grep -q fixed state.txt" passes unseen'
    expect((await finish(loopOn({ agent, doneWhen, verify: "Look." }).loop)).ending).toBe("met")
    expect(agent.calls[1].prompt).toContain("A hidden check failed.")
    expect(agent.calls.map(({ prompt }) => prompt).join()).not.toMatch(/sesame|grep/)
  })
})
