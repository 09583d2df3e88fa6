import { waitForUpdate } from "@pydantic/genai-prices"
import { scriptedAgent } from "untilmet/testing"
import { afterEach, describe, expect, test, vi } from "vitest"
import { loadPricer } from "../../src/agents/prices.js"
import { churn, FIXED, finish, fix, loopOn, no, yes } from "../support/library.js"
import { project } from "../support/project.js"

const costing = (step, usd = 0.4) => ({ ...step, usd })
const turns = (agent, role) => agent.calls.filter((call) => call.role === role).length
async function endings(loop, runs) {
  const all = []
  while (all.length < runs) all.push((await finish(loop)).ending)
  return all
}
afterEach(() => vi.useRealTimers())

describe("a settled loop's dollars", () => {
  test("are not renewed by verifying it again, nor by an edit that breaks nothing", async () => {
    const agent = scriptedAgent({ execute: [fix], verify: [costing(yes)] })
    const { loop, define, p } = loopOn({ agent, doneWhen: FIXED, verify: "Look." })
    expect(await endings(loop, 4)).toEqual(["met", "met", "met", "budget"])
    p.write("other.txt", "mine")
    expect((await finish(loop)).reason).toContain("$1.20 of $1.00. The loop had settled")
    expect((await finish(define({ limits: { usd: 2 } }))).ending).toBe("met")
    expect([turns(agent, "execute"), turns(agent, "verify")]).toEqual([1, 4])
  })

  test("start again when a check stops passing, even if none were left", async () => {
    const agent = scriptedAgent({ execute: [costing(fix, 0.7)], verify: [costing(yes)] })
    const { loop, p } = loopOn({ agent, doneWhen: FIXED, verify: "Look." })
    expect(await endings(loop, 2)).toEqual(["met", "budget"])
    p.write("state.txt", "broken again\n")
    expect((await finish(loop)).ending).toBe("met")
    expect(await loop.status()).toMatchObject({ usd: 2.2, used: { rounds: 1, usd: 1.1 } })
  })

  const wavering = () => {
    const verify = [yes, no(), yes, no(), yes, no(), yes].map((vote) => costing(vote, 0.1))
    return loopOn({ agent: scriptedAgent({ execute: [(ctx) => costing(churn(ctx), 0.5)], verify }) }).loop
  }

  test("are not renewed by judges who change their minds about the same files", async () => {
    const loop = wavering()
    expect(await endings(loop, 4)).toEqual(["met", "budget", "budget", "budget"])
    expect((await loop.status()).usd).toBe(1.2)
  })

  test("are renewed by such judges from one day to the next", async () => {
    const loop = wavering()
    vi.useFakeTimers({ toFake: ["Date"], shouldAdvanceTime: true })
    for (let day = 0; day < 3; day++) {
      expect((await finish(loop)).ending).toBe("met")
      vi.setSystemTime(Date.now() + 86_400_000)
    }
    expect(await loop.status()).toMatchObject({ round: 3, used: { usd: 0.6 } })
  })

  test("are not renewed for an impossible loop whose judges can no longer be paid", async () => {
    const never = costing(no("There is no such service.", { impossible: true }))
    const agent = scriptedAgent({ execute: [{ blocked: "No service." }], verify: [never] })
    const { loop } = loopOn({ agent, doneWhen: FIXED, verify: "Look." })
    expect(await endings(loop, 5)).toEqual(["impossible", "impossible", "impossible", "budget", "budget"])
    expect(turns(agent, "execute")).toBe(1)
  })
})

test.each([
  ["in the loop's own history", [], 3],
  ["apart, for each tree", ["--since", "HEAD"], 0],
])("`loop check` keeps to the dollars %s", async (_, flags, afterEdit) => {
  const p = project({
    "judge.sh": `echo '{"ok":true,"reason":"Fine.","usd":0.6}'`,
    "a.loop": 'loop "a":\n  goal: Be fine\n  judged by the command "sh judge.sh"\n  limits: $1\n',
  })
  const check = async () => (await p.loop(["check", ...flags])).code
  expect([await check(), await check(), await check()]).toEqual([0, 0, 3])
  p.write("new.txt", "x")
  expect(await check()).toBe(afterEdit)
})

describe("a panel", () => {
  const panelOf = (seats, step) => Array.from({ length: seats }, () => scriptedAgent([{ ...step, delayMs: 50 }]))
  const votes = (panel) => panel.flatMap(({ calls }) => calls).length

  test("does not start together on the last cents, and its votes are kept for a higher limit", async () => {
    const panel = panelOf(5, costing(yes))
    const { loop, define } = loopOn({ agent: scriptedAgent([costing(fix, 0.9)]), judges: { panel, rule: "all" } })
    expect([(await finish(loop)).ending, votes(panel)]).toEqual(["budget", 1])
    expect([(await finish(define({ limits: { usd: 2 } }))).ending, votes(panel)]).toEqual(["budget", 3])
    expect([(await finish(define({ limits: { usd: 3 } }))).ending, votes(panel)]).toEqual(["met", 5])
  })

  test("is heard whole on those cents if its votes turn out cheap", async () => {
    const panel = panelOf(5, costing(yes, 0.01))
    const { loop } = loopOn({ agent: scriptedAgent([costing(fix, 0.9)]), judges: { panel, rule: "all" } })
    expect([(await finish(loop)).ending, votes(panel)]).toEqual(["met", 5])
  })
})

test("no model in the price library is dearer than one with no known price", async () => {
  const price = await loadPricer({ env: {}, emit() {} })
  const models = (await waitForUpdate()).flatMap((provider) => provider.models.map(({ id }) => id))
  const none = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 }
  expect(models.length).toBeGreaterThan(100)
  for (const tokens of [{ input: 1000 }, { output: 1000 }]) {
    const usd = (model) => price(model, { ...none, ...tokens }).usd
    const dearer = models.filter((id) => usd(id) > usd(id.includes("claude") ? "house-claude" : "house") + 1e-9)
    expect(dearer).toEqual([])
  }
})
