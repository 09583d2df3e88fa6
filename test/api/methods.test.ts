// The library's methods, against the commands that they mirror.
import { mkdtempSync, readdirSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { Loop, LoopBusy } from "untilmet"
import { scriptedAgent } from "untilmet/testing"
import { describe, expect, test } from "vitest"
import { counting, json, loopFile, WAITS } from "../cli/fixtures.js"
import { churn, FIXED, finish, fix, loopOn } from "../support/library.js"
import { project, until } from "../support/project.js"

const LOOKS = { kind: "human", text: "it looks right" } as const
const asJson = (value) => JSON.parse(JSON.stringify(value))
const codeOf = (promise) => promise.then(undefined, (error) => error.code)

/** The same work as one loop, and as the second stage of a pipeline. */
const SHAPES = {
  loop: (config) => loopOn(config),
  pipeline(config) {
    const p = project({ "state.txt": "broken\n" })
    const first = {
      ...{ name: "first", goal: "Begin", doneWhen: '"test -f work.txt" passes' },
      agent: scriptedAgent([churn]),
    }
    const stages = [first, { name: "second", goal: "Fix it", ...config }]
    return { p, loop: Loop.pipeline({ root: p.dir, defaults: { workspace: "." }, stages }) }
  },
}

describe.each(Object.entries(SHAPES))("a %s", (kind, make) => {
  const part = kind === "pipeline" ? "second" : undefined

  test("is rejected, told, approved and read back, as by the commands", async () => {
    const agent = scriptedAgent([fix, { write: { "state.txt": "fixed well\n" } }])
    const { p, loop } = make({ agent, doneWhen: [FIXED, LOOKS] })
    expect(await codeOf(loop.approve())).toBe("no-question")
    expect((await finish(loop)).ending).toBe("waiting")
    const { id, question } = await loop.status()
    expect(await codeOf(loop.reject(" "))).toBe("bad-flag")
    expect(await loop.reject("Do it well")).toMatchObject({ approved: false, question: { id: question.id } })
    expect(await codeOf(loop.approve())).toBe("already-answered")
    expect(await loop.say("Mind the comma")).toEqual({ noted: true, answers: false, running: false })

    expect((await finish(loop)).ending).toBe("waiting")
    expect(agent.calls.at(-1).prompt).toContain("Do it well")
    expect(agent.calls.at(-1).prompt).toContain("Mind the comma")
    expect(await codeOf(loop.approve({ question: question.id }))).toBe("question-gone")
    expect((await loop.receipt()).valid).toBe(false)
    expect((await loop.approve({ question: (await loop.status()).question.id })).question.part).toBe(part)
    expect((await finish(loop)).ending).toBe("met")

    const log = await loop.log({ round: 2 })
    expect(log.attempts[0]).toMatchObject({ part, round: 2, changes: [{ path: "state.txt", status: "changed" }] })
    expect(log.attempts[0].diff).toContain("+fixed well")
    expect(await codeOf(loop.log({ round: 9 }))).toBe("no-round")
    expect((await loop.receipt()).valid).toBe(true)
    for (const method of ["status", "log", "receipt"])
      expect(asJson(await loop[method]())).toEqual(await json(p, [method, "--loop", id]))
    p.write("state.txt", "fixed by hand\n")
    expect(await loop.receipt()).toMatchObject({ valid: false, differences: [{ path: "state.txt" }] })
  })

  test("is checked and explained with no worker", async () => {
    const agent = scriptedAgent([fix])
    const { p, loop } = make({ agent, doneWhen: FIXED, limits: { usd: 3 } })
    p.write("work.txt", "")
    const seen = []
    const red = await loop.check({ onEvent: ({ type }) => seen.push(type) })
    expect(red).toMatchObject({ ok: false, ending: "not-yet", checks: [{ status: "failed" }] })
    expect([seen.includes("check"), seen.at(-1)]).toEqual([true, "exit"])
    expect((await loop.status()).state).toBe("not-yet")
    p.write("state.txt", "fixed\n")
    expect(await loop.check()).toMatchObject({ ok: true, ending: "met", id: red.id })
    expect((await loop.receipt()).valid).toBe(true)
    expect(await loop.explain()).toMatchObject({ kind, text: expect.stringContaining("grep -q fixed state.txt") })
    expect(agent.calls).toEqual([])
  })

  test("has a round restored, and then the user's edit again", async () => {
    const { p, loop } = make({ agent: scriptedAgent([fix]), doneWhen: FIXED })
    expect(await codeOf(loop.restore(0))).toBe("never-ran")
    await finish(loop)
    p.write("state.txt", "my edit\n")
    const stage = (await loop.status()).parts?.find(({ name }) => name === part)
    const { saved, changes } = await (stage ? Loop.open(stage) : loop).restore(0)
    expect([changes, p.read("state.txt")]).toEqual([[{ path: "state.txt", status: "changed" }], "broken\n"])
    await loop.restore(saved)
    expect(p.read("state.txt")).toBe("my edit\n")
    expect(await codeOf(loop.restore(-1))).toBe("bad-flag")
  })

  test("is stopped, and is busy until then", async () => {
    const agent = scriptedAgent([{ delayMs: 170_000 }])
    const { loop } = make({ agent, doneWhen: FIXED })
    expect(await loop.stop()).toEqual({ stopped: false })
    const run = loop.run()
    await until(() => agent.calls.length)
    await expect(loop.check()).rejects.toBeInstanceOf(LoopBusy)
    expect(await loop.stop()).toEqual({ stopped: true, pid: process.pid })
    expect(await run.done()).toMatchObject({ cause: "cancel" })
  })
})

test("check takes a file's bar from `since`, though the work tree's is weakened or broken", async () => {
  const p = counting()
  const loop = Loop.load(p.path("count.loop"))
  expect(await loop.explain()).toEqual(await json(p, ["explain"]))
  p.write("count.loop", loopFile('done when "true" passes'))
  const strict = await loop.check({ since: "HEAD" })
  expect(strict).toMatchObject({ ok: false, ending: "not-yet" })
  p.write("count.loop", "no loop at all")
  expect((await loop.check({ since: "HEAD" })).ending).toBe("not-yet")
  expect((await loop.status()).state).toBe("new")
  expect((await Loop.open(strict.id).status()).state).toBe("not-yet")
})

test("a check's question is answered by `ask`, or later through its id", async () => {
  const { p, loop } = loopOn({ doneWhen: [FIXED, LOOKS] })
  p.write("state.txt", "fixed\n")
  const waiting = await loop.check({ since: "HEAD" })
  expect(waiting).toMatchObject({ ending: "waiting", question: { kind: "confirm" } })
  await Loop.open(waiting).approve()
  expect((await loop.check({ since: "HEAD" })).ok).toBe(true)
  expect((await loop.check({ ask: () => ({ approved: true, text: "" }) })).ok).toBe(true)
})

test("a listener that throws ends the check, and leaves the loop free", async () => {
  const { loop } = loopOn({ doneWhen: FIXED })
  const onEvent = () => {
    throw new Error("Mine")
  }
  await expect(loop.check({ onEvent })).rejects.toThrow("Mine")
  expect((await loop.check()).ending).toBe("not-yet")
})

test("a listed loop is opened and steered with its config never executed", async () => {
  const home = { UNTILMET_HOME: mkdtempSync(join(tmpdir(), "home-")) }
  const env = { ...process.env, ...home }
  const config = { goal: "Count", workspace: ".", doneWhen: LOOKS, agent: { command: "sh worker.sh" } }
  const source = `import { writeFileSync } from "node:fs"
writeFileSync(new URL("../executed", import.meta.url), "")
export default ${JSON.stringify(config)}`
  const p = project({ "loop.config.mjs": source, "worker.sh": WAITS })
  const run = p.start(["run"], home)
  await until(() => p.has("../started"))
  rmSync(p.path("../executed"))

  const rows = await Loop.list({ env })
  expect(asJson(rows)).toMatchObject([{ name: "default", root: p.dir, state: "running" }])
  expect((await Loop.list()).map(({ id }) => id)).not.toContain(rows[0].id)
  const opened = Loop.open(rows[0], { env })
  await opened.say("Slowly")
  expect(await opened.stop()).toEqual({ stopped: true, pid: run.child.pid })
  expect((await run.ended).code).toBe(130)
  expect((await opened.status()).state).toBe("cancel")
  expect((await opened.log()).exits).toHaveLength(1)
  expect(asJson(await Loop.list({ env }))).toEqual(await json(p, ["ls"], home))
  expect(p.has("../executed")).toBe(false)
})

test("`env` keeps a check's state apart, and its secrets out of a note", async () => {
  const env = {
    ...process.env,
    UNTILMET_HOME: mkdtempSync(join(tmpdir(), "home-")),
    MY_TOKEN: "dummy-0123456789abcdef",
  }
  const agent = scriptedAgent([fix])
  const { loop } = loopOn({ agent, doneWhen: FIXED })
  await loop.check({ since: "HEAD", env })
  expect(readdirSync(join(env.UNTILMET_HOME, "trees"))).toHaveLength(1)
  await loop.say(`Use ${env.MY_TOKEN} there`, { env })
  await finish(loop, { env: { ...env, MY_TOKEN: "" } })
  expect(agent.calls[0].prompt).toMatch(/Use (?!dummy).* there/)
  expect((await loop.status()).state).toBe("new")
})

test("bad arguments and an agent's turn are refused by name", async () => {
  const { loop } = loopOn({ doneWhen: FIXED })
  await expect(loop.check({ sinse: "HEAD" })).rejects.toThrow('check() has no option "sinse". Did you mean "since"?')
  await expect(loop.check({ since: "" })).rejects.toThrow("Name a branch")
  await expect(loop.log({ round: "2" })).rejects.toThrow("log() cannot use round")
  await expect(loop.log(2)).rejects.toThrow("not an object")
  await expect(loop.say()).rejects.toThrow("Give a string")
  expect(await codeOf(loop.approve({ env: { ...process.env, LOOP_ROLE: "execute" } }))).toBe("not-a-person")
  for (const id of ["nothing", "..", "", undefined]) expect(() => Loop.open(id)).toThrow("No loop has the id")
})
