import { existsSync, rmSync } from "node:fs"
import { join } from "node:path"
import { Loop, LoopBusy } from "untilmet"
import { describe, expect, it } from "vitest"
import { until } from "../support/project.js"
import { lacks } from "../support/toolchains.js"
import { block, costs, loop, pipeline, site, stage, states } from "./support.js"

const two = pipeline(stage("a"), stage("b"))
const judged = 'judged by the command "echo vote >> $BOX/votes; cat $BOX/vote"'

describe("a pipeline", () => {
  it("runs its stages in order, as one run with one exit and one status", async () => {
    const p = site({ "main.loop": pipeline(stage("a"), stage("b", "cp a b")) })
    const { ending, events, of } = await p.run()
    expect(ending).toBe("met")
    expect(p.calls()).toEqual(["touch a", "cp a b"])
    expect(of("exit")).toMatchObject([{ rounds: 2 }])
    expect(of("verdict").map(({ part }) => part)).toEqual(["a", "b", "(final check)"])
    const status = await p.status()
    expect(status).toMatchObject({ kind: "pipeline", round: 2, running: false, verdict: { ok: true } })
    expect(status.verdicts.map(({ part }) => part)).toEqual(["a", "b"])
    expect(status.parts.map(({ earlierTree }) => earlierTree)).toEqual([true, false, false])

    const again = await p.run()
    expect([again.ending, p.calls().length]).toEqual(["met", 2])
    const numbers = [...events, ...again.events].map(({ seq }) => seq)
    expect(numbers).toEqual([...new Set(numbers)].sort((x, y) => x - y))
  })

  it("stops at the first stage that is not met, and resumes there", async () => {
    const p = site({ "main.loop": pipeline(stage("a"), stage("b", ":", "test -f b", "after 1 try: stop"), stage("c")) })
    expect(await p.run()).toMatchObject({ ending: "rounds", reason: expect.stringMatching(/^b: /) })
    expect(states((await p.status()).parts)).toEqual({ a: "met", b: "rounds", c: "pending" })
    p.write("b", "")
    expect((await p.run()).ending).toBe("met")
    expect(p.calls()).toEqual(["touch a", ":", "touch c"])
  })

  it("is never met when a later stage breaks an earlier one, until a worker has mended that", async () => {
    const p = site({ "main.loop": pipeline(stage("a"), stage("b", "rm a; touch b")) })
    const broken = await p.run()
    expect(broken).toMatchObject({ ending: "stalled", reason: expect.stringContaining("test -f a") })
    expect((await p.run()).ending).toBe("stalled")
    expect((await p.cli(["say", "Put a back."])).code).toBe(0)
    expect((await p.run({ env: { MEND: "touch a" } })).ending).toBe("met")
    expect(p.prompts().at(-1)).toContain("Put a back.")
    expect(p.calls().filter((call) => call.includes("touch b"))).toHaveLength(1)
  })

  it("checks stages in different folders on one tree", async () => {
    const files = { "x/keep": "", "y/keep": "" }
    const stages = [
      stage("a", "touch a", "test -f a", "target: x"),
      stage("b", "touch b; rm ../x/a", "test -f b", "target: y"),
    ]
    const p = site({ ...files, "main.loop": pipeline(...stages) })
    expect((await p.run({ env: { MEND: "touch a; rm -f ../y/b" }, rounds: 3 })).ending).toBe("yield")
    expect((await p.run({ env: { MEND: "touch b" } })).ending).toBe("met")
    expect([p.has("x/a"), p.has("y/b")]).toEqual([true, true])
  })

  it("is verified again once settled, and reopens only what no longer holds", async () => {
    const p = site({ "main.loop": pipeline(stage("a"), stage("b", "touch b", "test -f b", judged)) })
    const vote = (ok) => p.note("vote", JSON.stringify({ ok, reason: "So." }))
    vote(true)
    expect((await p.run()).ending).toBe("met")
    rmSync(p.path("a"))
    expect(await p.run()).toMatchObject({ ending: "met", warnings: expect.stringContaining("a was met, but") })
    expect([p.calls(), p.lines("votes").length]).toEqual([["touch a", "touch b", "touch a"], 2])
    vote(false)
    expect((await p.run()).ending).toBe("stalled")
  })

  it("does a stage again when what is asked of it changes, and all of them when fresh", async () => {
    const p = site({ "main.loop": pipeline(stage("a"), stage("b", ":", "test -f b", "after 1 try: stop")) })
    await p.run()
    p.write("main.loop", pipeline(stage("a", "touch a2", "test -f a2"), stage("b")))
    expect((await p.run()).ending).toBe("met")
    expect(await p.run({ fresh: true })).toMatchObject({ ending: "met", warnings: expect.stringContaining("afresh") })
    expect(p.calls()).toEqual(["touch a", ":", "touch a2", "touch b", "touch a2", "touch b"])
    expect((await p.status()).round).toBe(2)
  })

  it("may have been a single loop, and become one again", async () => {
    const p = site({ "main.loop": loop("a") })
    for (const text of [loop("a"), two, loop("c"), two]) {
      p.write("main.loop", text)
      expect((await p.run()).ending).toBe("met")
      expect((await p.status()).parts?.length).toBe(text === two ? 3 : undefined)
    }
  })

  it.skipIf(lacks("sandbox"))(
    "keeps a stage's worker from the bar of a later one, and from its unseen checks",
    async () => {
      const first = stage("a", "cat main.loop > seen; echo > main.loop; touch a")
      const p = site({
        "main.loop": pipeline(first, block('stage "b"', "goal: «touch b»", 'done when "test -f b" passes unseen')),
      })
      const before = p.read("main.loop")
      const { ending } = await p.run()
      expect([ending, p.read("main.loop")]).toEqual(["met", before])
      expect(p.read("seen")).toBe("")
    },
  )

  it("refuses a mistake in its last stage before the first is paid for", () => {
    const p = site({ "main.loop": pipeline(stage("a"), stage("b", ":", "no-such-program --x")) })
    expect(() => Loop.load(p.path("main.loop")).run()).toThrow(/^b: .*no-such-program/)
  })

  it("takes any name for a stage", async () => {
    const named = (name, file) => stage(file).replace(`"${file}"`, `"${name}"`)
    const p = site({
      "main.loop": pipeline(named("constructor", "a"), named("constructor", "b"), named("(final check)", "c")),
    })
    expect((await p.run()).ending).toBe("met")
    expect(Object.keys(states((await p.status()).parts))).toHaveLength(4)
  })
})

describe("the run as a whole", () => {
  it("has one budget, which a second run does not refill", async () => {
    const stages = ["a", "b", "c"].map((name) => stage(name, `touch ${name}; ${costs(0.6)}`))
    const text = pipeline(...stages)
    const p = site({ "main.loop": block("observe", 'stop and warn if cost exceeds "$1"') + text })
    for (const _ of [1, 2])
      expect(await p.run()).toMatchObject({ ending: "budget", reason: expect.stringMatching(/^c: /) })
    expect(await p.status()).toMatchObject({ usd: 1.2, used: { usd: 1.2 }, limits: { usd: 1 } })
    p.write("main.loop", text)
    expect((await p.run()).ending).toBe("met")
    expect(p.calls()).toHaveLength(3)
  })

  it("counts `rounds` over all stages, and begins none after the deadline", async () => {
    const p = site({ "main.loop": pipeline(stage("a"), stage("b"), stage("c")) })
    expect([(await p.run({ deadline: Date.now() - 1 })).ending, p.calls()]).toEqual(["yield", []])
    expect([(await p.run({ rounds: 2 })).ending, p.calls().length]).toEqual(["yield", 2])
    expect((await p.run({ rounds: 1 })).ending).toBe("met")
  })

  it("holds one lock, and can be cancelled, stopped and taken over", async () => {
    const slow = stage("b", "test -f $BOX/go || { touch $BOX/in; sleep 600; }; touch b")
    const p = site({ "main.loop": pipeline(stage("a"), slow), "other.loop": loop("c") })
    const started = async (options = {}) => {
      rmSync(join(p.box, "in"), { force: true })
      const ended = p.run(options)
      await until(() => existsSync(join(p.box, "in")))
      return { ended }
    }
    const controller = new AbortController()
    let run = await started({ signal: controller.signal })
    for (const file of ["main.loop", "other.loop"]) expect(() => Loop.load(p.path(file)).run()).toThrow(LoopBusy)
    expect(states((await p.status()).parts)).toEqual({ a: "met", b: "running" })
    controller.abort()
    expect((await run.ended).ending).toBe("cancel")
    run = await started()
    expect((await p.cli(["stop", "main.loop"])).code).toBe(0)
    expect((await run.ended).ending).toBe("cancel")
    run = await started()
    p.note("go")
    expect((await p.run({ force: true })).ending).toBe("met")
    expect((await run.ended).ending).toBe("cancel")
  })

  it("notifies once, and records who it runs as", async () => {
    const p = site({
      "main.loop": `notify: the command "cat >> $BOX/told; echo >> $BOX/told"\nruns as: release-bot\n${two}`,
    })
    await p.run()
    expect(p.lines("told").map((line) => JSON.parse(line))).toMatchObject([{ loop: "all", outcome: "met", rounds: 2 }])
    expect((await p.status()).runsAs).toBe("release-bot")
  })

  it("passes a note to the stage that asked, and an answer to the stage that waits", async () => {
    const asks = stage(
      "a",
      `case "$prompt" in *blue*) touch a;; *) echo '{"blocked": "Which colour?"}';; esac`.replace("blue", "bl[u]e"),
    )
    const p = site({
      "main.loop": pipeline(asks, stage("b", "touch b", "test -f b", 'done when a human confirms "it looks right"')),
    })
    expect((await p.run()).ending).toBe("waiting")
    expect((await p.status()).question).toMatchObject({ part: "a", kind: "worker", answered: false })
    await p.cli(["say", "blue"])
    expect((await p.status()).question.answered).toBe(true)
    const run = p.run({ wait: true })
    await until(async () => (await p.status()).question?.part === "b")
    expect((await p.cli(["approve"])).code).toBe(0)
    expect((await run).ending).toBe("met")
    expect((await p.run()).ending).toBe("met")
  })

  it("goes on under its file when the user edits that during the run", async () => {
    const p = site({ "main.loop": pipeline(stage("a", "touch a", "test -f a", "a human approves before starting")) })
    const ask = async () => {
      p.write("main.loop", p.read("main.loop") + stage("b").replace(/^(?=.)/gm, "  "))
      return { approved: true, text: "" }
    }
    expect((await p.run({ ask })).ending).toBe("met")
    expect(p.has("b")).toBe(true)
  })

  it("is checked with no worker, showing every failure, and against a revision", async () => {
    const test = (want) => `require("node:test")("sum", () => require("node:assert").equal(1, ${want}))\n`
    const p = site({ "main.loop": pipeline(stage("a"), stage("b", ":", "node --test")), "sum.test.js": test(2) })
    const red = await p.cli(["check"])
    expect([red.code, red.output]).toEqual([4, expect.stringMatching(/test -f a[\s\S]*node --test/)])
    p.write("a", "")
    p.write("sum.test.js", test(1))
    expect((await p.cli(["check"])).code).toBe(0)
    expect((await p.cli(["check", "--since", "HEAD"])).code).toBe(6)
    expect(p.calls()).toEqual([])
  })
})
