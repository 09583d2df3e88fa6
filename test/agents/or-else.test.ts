// `or else` with the real Claude Code and Codex, against a scripted model.
import { expect, onTestFinished, test, vi } from "vitest"
import { finish } from "../support/library.js"
import { type Step, scriptedModel } from "../support/model.js"
import { until } from "../support/project.js"
import { APPROVE, FIX, loopFile, STEP_USD, usageLimit } from "./real.js"

const HOUR = 3_600_000
/** With a subscription, Claude Code takes a cheaper model than with a key. */
const CLAUDE_USD = 0.0025
const DONE: Step = { text: "Done." }
const writes = (name: string): Step => ({ shell: `echo ${name} > ${name}.txt` })

test("Codex takes round 2 at Claude Code's usage limit, through kill -9, and Claude Code is back after its reset", async () => {
  const limit = usageLimit("claude", 7200)
  const realNow = Date.now
  const passReset = () => {
    const clock = vi.spyOn(Date, "now").mockImplementation(() => realNow() + 3 * HOUR)
    onTestFinished(() => clock.mockRestore())
  }
  const model = await scriptedModel({
    claude: [writes("one"), DONE, writes("half"), limit.step, FIX, DONE, APPROVE],
    codex: [
      writes("two"),
      { text: "Cut ", cut: "hang" },
      writes("more"),
      DONE,
      writes("three"),
      { ...DONE, wait: passReset },
    ],
  })
  const env = { ...model.env, ...limit.env }
  const { p, loop } = loopFile(["run with claude, or else codex", "limits: 4 rounds"], {}, { judge: true })

  const first = p.start(["run", "fix.loop"], env)
  await until(() => model.from("codex").length === 2)
  await until(async () => (await loop.status({ env })).usd > STEP_USD.codex + 2 * CLAUDE_USD)
  first.child.kill("SIGKILL")
  expect((await first.ended).output).toMatch(/by claude.*usage limit.*codex takes the turn.*by codex/s)
  expect(model.from("codex")[0].raw).toContain("half done")
  expect((await p.loop(["status", "fix.loop"], env)).stdout).toMatch(/Worker +codex\n +Out +claude: at its usage limit/)

  const { ending, of } = await finish(loop, { env })
  expect([ending, of("turn").map(({ round, agent }) => `${round} ${agent}`)]).toEqual([
    "met",
    ["2 codex", "3 codex", "4 claude"],
  ])
  expect(of("vote")).toMatchObject([{ judge: "claude", agent: "claude" }])
  // The judge shares nothing with the worker's conversation.
  expect(model.from("claude").at(-1).raw).not.toContain("echo fixed")
  expect([model.from("claude").length, model.from("codex").length]).toEqual([7, 6])

  const status = await loop.status({ env })
  expect([status.verdicts.map(({ round }) => round), status.outages]).toEqual([[1, 2, 3, 4], undefined])
  expect(status.usd).toBeCloseTo(6 * CLAUDE_USD + 5 * STEP_USD.codex, 9)
  const log = (await p.loop(["log", "fix.loop"], env)).stdout
  expect(log).toMatch(/Round 2.*\n +by: claude, \$0.0025, cut short: at its usage limit\n +by: codex, \$0.03\n/)
  expect((await p.loop(["receipt", "fix.loop"], env)).stdout).toContain(
    "`claude` (rounds 1 to 2, 4), `codex` (rounds 2 to 3), 4 rounds",
  )
  expect((await p.loop(["review", "fix.loop"], env)).stdout).toMatch(/claude: rounds 1 to 2, 4\s+codex: rounds 2 to 3/)
})

test("with both at their limits it waits for the earlier, who is the default judge too", async () => {
  const [claude, codex] = [usageLimit("claude", 7200), usageLimit("codex", 1)]
  const model = await scriptedModel({ claude: [claude.step], codex: [codex.step, FIX, DONE, APPROVE] })
  const env = { ...model.env, ...claude.env }
  const { loop } = loopFile(["run with claude, or else codex"], {}, { judge: true })
  const { ending, warnings, of } = await finish(loop, { env, deadline: "1h" })
  expect([ending, of("exit")[0].rounds, model.from("claude").length]).toEqual(["met", 1, 1])
  expect(warnings).toContain("Every agent listed is out. Trying codex again")
  expect(of("vote")).toMatchObject([{ judge: "codex in place of claude", agent: "codex" }])
  expect((await loop.receipt({ env })).loops[0].workers).toMatchObject([{ agent: "codex", rounds: [1] }])
})

test("a reviewer's conversation is not continued by the program that stands in for it", async () => {
  const objection: Step = { json: { ok: false, reason: "Not yet.", progress: 10 } }
  const limit = usageLimit("claude", 7200)
  const model = await scriptedModel({ claude: [objection, limit.step], codex: [APPROVE] })
  const { loop } = loopFile([
    'run with the command "echo fixed $LOOP_ROUND > state.txt"',
    'judged by claude as the reviewer "ada", or else codex',
  ])
  const { ending, of, warnings } = await finish(loop, { env: { ...model.env, ...limit.env } })
  expect([ending, of("vote").map(({ judge }) => judge)]).toEqual(["met", ["ada", "codex in place of ada"]])
  expect(warnings).not.toContain("no longer has the earlier conversation")
})
