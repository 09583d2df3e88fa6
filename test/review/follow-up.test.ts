import { Loop } from "untilmet"
import { scriptedAgent } from "untilmet/testing"
import { expect, test } from "vitest"
import { FIXED, finish, fix, loopOn, no, yes } from "../support/library.js"
import { project } from "../support/project.js"

const paid = (step) => ({ ...step, usd: 0.25 })
const tidy = { write: { "names.txt": "tidy\n" }, note: "Named them." }

test("a note to a met loop opens it again, with its history, spend and baseline", async () => {
  const agent = scriptedAgent([paid(fix), paid(tidy)])
  const judge = scriptedAgent([yes, yes])
  const { loop } = loopOn({ agent, doneWhen: FIXED, judges: { panel: [judge] }, limits: { rounds: 1, usd: 5 } })
  expect((await finish(loop)).ending).toBe("met")
  const votes = judge.calls.length
  expect(await loop.say("Name the arguments")).toMatchObject({ followUp: true })
  expect(await loop.status()).toMatchObject({ state: "not-yet", followUps: [{ waits: true }] })
  expect((await loop.receipt()).valid).toBe(false)

  // The checks are green and the judge would agree, but no worker has had a turn.
  expect(await loop.check()).toMatchObject({ ending: "not-yet", reason: expect.stringContaining("follow-up") })
  expect(judge.calls.length).toBe(votes)

  expect((await finish(loop)).ending).toBe("met")
  expect(agent.calls[1].prompt).toMatch(/# Goal[^#]*Name the arguments/)
  for (const seen of ["Name the arguments", "+fixed", "+tidy"]) expect(judge.calls.at(-1).prompt).toContain(seen)
  expect(await loop.status()).toMatchObject({ state: "met", round: 2, usd: 0.5, used: { rounds: 1, usd: 0.5 } })
  expect((await loop.log()).attempts.filter(({ kind }) => kind === "baseline")).toHaveLength(1)
  expect(await loop.receipt()).toMatchObject({
    valid: true,
    loops: [{ followUps: ["Name the arguments"], changes: [{ path: "names.txt" }, { path: "state.txt" }] }],
  })
  expect([(await finish(loop)).ending, agent.calls.length]).toEqual(["met", 2])
})

test("a follow-up stays in the goal for later rounds, and renews no budget", async () => {
  const agent = scriptedAgent([paid(fix), paid({ note: "Later." }), paid(tidy)])
  const judge = scriptedAgent([({ prompt }) => (/Name the arg/.test(prompt) && !/\+tidy/.test(prompt) ? no() : yes)])
  const { loop, define } = loopOn({ agent, doneWhen: FIXED, judges: { panel: [judge] }, limits: { usd: 0.3 } })
  expect((await finish(loop)).ending).toBe("met")
  await loop.say("Name the arguments")
  expect((await finish(define({ limits: { usd: 0.25 } }))).ending).toBe("budget")
  expect(agent.calls).toHaveLength(1)
  expect((await finish(define({ limits: { usd: 5 } }))).ending).toBe("met")
  expect(agent.calls[2].prompt).toMatch(/# Goal[^#]*Name the arguments/)
})

test("with no judge, a turn that changes nothing has not done a follow-up", async () => {
  const agent = scriptedAgent([fix, { note: "Done." }, tidy])
  const { loop } = loopOn({ agent, doneWhen: FIXED })
  await finish(loop)
  await loop.say("Tidy up")
  expect([(await finish(loop)).ending, agent.calls.length]).toEqual(["met", 3])
  expect(agent.calls[2].prompt).toContain("has changed no file")
})

test("a pipeline takes a follow-up for one part, also while it runs, and one for the whole", async () => {
  const p = project({ "state.txt": "broken\n" })
  const first = scriptedAgent([fix, tidy, { write: { "names.txt": "tidier\n" } }])
  const firstPart = async () => Loop.open((await loop.status()).parts[0])
  const prompts = []
  const second = async ({ prompt }) => {
    if (prompts.push(prompt) === 1) await (await firstPart()).say("EARLY")
    p.write(`second-${prompts.length}.txt`, "")
    return { usd: 0 }
  }
  const stages = [
    { name: "first", goal: "Fix it", doneWhen: FIXED, agent: first },
    { name: "second", goal: "Go on", doneWhen: '"test -f second-1.txt" passes', agent: second },
  ]
  const loop = Loop.pipeline({ root: p.dir, defaults: { workspace: "." }, stages })
  expect((await finish(loop)).ending).toBe("met")
  expect(first.calls[1].prompt).toContain("EARLY")

  expect(await (await firstPart()).say("LATE")).toMatchObject({ followUp: true })
  expect(await loop.status()).toMatchObject({ state: "not-yet", parts: [{ state: "not-yet" }, { state: "met" }, {}] })
  expect((await finish(loop)).ending).toBe("met")
  expect([first.calls.length, prompts.length]).toEqual([3, 1])
  expect(first.calls[2].prompt).toMatch(/EARLY[^#]*LATE/)

  expect(await loop.say("WHOLE")).toMatchObject({ followUp: true })
  expect((await loop.receipt()).valid).toBe(false)
  const { ending, warnings } = await finish(loop)
  expect([ending, warnings]).toEqual(["met", ""])
  expect(prompts[1]).toMatch(/WHOLE[^#]*# The bar[^#]*grep -q fixed[^#]*second-1/)
  expect((await loop.receipt()).valid).toBe(true)
})
