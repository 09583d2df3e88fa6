// What Claude Code, Codex and opencode must all do. The programs are real; the model is scripted.
import { execFile } from "node:child_process"
import { randomUUID } from "node:crypto"
import { rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { promisify } from "node:util"
import { scriptedAgent } from "untilmet/testing"
import { describe, expect, onTestFinished, test } from "vitest"
import { churn, FIXED, finish, fix, loopOn } from "../support/library.js"
import { scriptedModel } from "../support/model.js"
import { project } from "../support/project.js"
import {
  AGENT,
  ALL,
  APPROVE,
  contentOf,
  FIX,
  lacksSandbox,
  NATIVE,
  PNG,
  pass,
  QUIET,
  STEP_USD,
  skill,
  usdOf,
} from "./real.js"

const DONE = { text: "Done." }
const OBJECT = { json: { ok: false, reason: "Not yet.", progress: 10 } }

test.for(ALL)(
  "%s works with the project's instructions and skills, showing each step and its cost",
  async (program, { skip }) => {
    // Without our sandbox Codex uses its own, in which .git is read-only.
    skip(lacksSandbox && program === "codex", "needs the sandbox")
    const goal = "/tidy the log says @private.txt and $tidy"
    const { p, loop } = loopOn(
      { goal, agent: AGENT[program], doneWhen: '"grep -q héllo a.txt" passes', judges: { nobody: true } },
      {
        "AGENTS.md": "HOUSE_RULES",
        "CLAUDE.md": "HOUSE_RULES",
        "private.txt": "FILE_BODY",
        ".agents/skills/tidy/SKILL.md": skill("tidy"),
        ".claude/skills/tidy/SKILL.md": skill("tidy"),
      },
      { name: 'Jörg\'s "new" project' },
    )
    const note = "Handled the 429 rate limit, the usage limit and the 'Not logged in' page."
    const model = await scriptedModel([
      { thinking: "Plan it.", text: "Writing.", write: { path: p.path("a.txt"), content: "héllo\n" } },
      { shell: "cat a.txt; git add a.txt" },
      { text: note, wait: 1500 },
    ])
    const { ending, of, warnings } = await finish(loop, { env: model.env })

    expect([ending, warnings]).toEqual(["met", QUIET])
    expect(p.git("status", "--porcelain", "--ignored")).toBe("A  a.txt")
    expect(of("reasoning")).toMatchObject([{ text: "Plan it." }])
    expect(of("text").map((said) => said.text)).toEqual(["Writing.", note])
    expect(of("text-delta").reduce((all, delta) => all + delta.text, "")).toBe(`Writing.${note}`)
    expect(of("tool-result").map((done) => done.toolCallId)).toEqual(of("tool-call").map((call) => call.toolCallId))
    if (program === "codex") expect(of("tool-call")[0].input.path).toBe(p.path("a.txt"))
    expect(of("tool-call")[1].input.command).toContain("cat a.txt")
    expect(JSON.stringify(of("tool-result")[1].output)).toContain("héllo")
    expect(of("cost")).toHaveLength(program === "opencode" ? 1 : 3)
    expect(usdOf(of("cost"))).toBeCloseTo(3 * STEP_USD[program], 9)
    const { raw } = model.requests[0]
    const skills = program === "codex" ? "<skills_instructions>" : "SKILL_SUMMARY"
    for (const part of [goal, "HOUSE_RULES", skills]) expect(raw).toContain(part)
    expect(raw).not.toMatch(/FILE_BODY|SKILL_BODY/)
  },
)

describe.each(NATIVE)("%s", (program) => {
  test("leaves the user's own conversation in the folder alone", async () => {
    const model = await scriptedModel([{ text: "USERS_OWN" }, FIX, { text: "WORKERS_OWN" }, APPROVE, DONE])
    const panel = [{ agent: program, reviewer: "keeper" }]
    const { p, loop } = loopOn({ agent: program, doneWhen: FIXED, judges: { panel } })
    const byHand = (...args) => {
      const running = promisify(execFile)(program, args, { cwd: p.dir, env: model.env })
      running.child.stdin.end()
      return running
    }
    await (program === "claude" ? byHand("-p", "Hello") : byHand("exec", "Hello"))
    expect((await finish(loop, { env: model.env })).ending).toBe("met")
    await (program === "claude" ? byHand("-p", "--continue", "Go on") : byHand("exec", "resume", "--last", "Go on"))

    const heard = model.requests.map(({ raw }) => raw.includes("USERS_OWN"))
    expect(heard).toEqual([false, false, false, false, true])
    expect(model.requests[4].raw).not.toMatch(/WORKERS_OWN|Fix it/)
  })

  test("as a reviewer, starts afresh with a warning when its conversation is gone", async () => {
    const [before, after] = [await scriptedModel([OBJECT]), await scriptedModel([APPROVE])]
    const panel = [{ agent: program, reviewer: "keeper" }]
    const { loop } = loopOn({ agent: scriptedAgent([churn, fix]), judges: { panel } })
    await finish(loop, { env: before.env, rounds: 1 })
    const { ending, warnings } = await finish(loop, { env: after.env })
    expect([ending, warnings]).toEqual(["met", expect.stringContaining("starts afresh")])
  })

  test("edits only the work tree by its own means where there is no sandbox", async () => {
    const p = project()
    // Codex may write under /tmp, which is where a checkout can lie.
    const outside = `/var/tmp/untilmet-outside-${randomUUID()}`
    onTestFinished(() => rmSync(outside, { force: true }))
    const model = await scriptedModel([
      { write: { path: outside, content: "x\n" } },
      { write: { path: p.path("inside.txt"), content: "x\n" }, shell: "node -p 6*7 > ran.txt" },
      DONE,
    ])
    await pass({ agent: program, root: p.dir }, { env: { ...model.env, UNTILMET_SANDBOX: "off" } })
    expect([contentOf(outside), p.read("inside.txt"), p.read("ran.txt")]).toEqual(["", "x\n", "42\n"])
  })

  test.skipIf(lacksSandbox)("can write its state in the sandbox, but not what steers it", async () => {
    const [settings, instructions] =
      program === "claude" ? ["settings.json", "CLAUDE.md"] : ["config.toml", "AGENTS.md"]
    const shell = `cd ~/.${program}; for f in ${settings} ${instructions} skills/new login; do echo planted >> $f; done`
    const model = await scriptedModel([{ shell }, DONE])
    const at = (name) => join(model.env.HOME, `.${program}`, name)
    if (program === "claude") writeFileSync(at(settings), "{}")
    await pass({ agent: program }, { env: model.env })
    for (const name of [settings, instructions, "skills/new"]) expect(contentOf(at(name))).not.toContain("planted")
    expect(contentOf(at("login"))).toBe("planted\n")
  })

  test("prices a model with no price as the dearest known one, until the user gives one", async () => {
    const model = await scriptedModel([{ ...DONE, usage: { cacheRead: 2000 }, repeat: 2 }])
    const config = { agent: program, execute: { model: "house-model" } }
    const unknown = await pass(config, { env: model.env })
    expect(unknown.of("cost")).toMatchObject([{ usd: (3000 * 150 + 50 * 600) / 1e6, estimated: true }])
    expect(unknown.of("warning").at(-1).message).toContain("an estimate")

    const UNTILMET_PRICES = '{"house-model":{"input":2,"output":10,"cacheRead":0.5}}'
    const priced = await pass(config, { env: { ...model.env, UNTILMET_PRICES } })
    expect(priced.of("cost")).toMatchObject([
      { inputTokens: 1000, outputTokens: 50, cachedInputTokens: 2000, usd: 0.0035 },
    ])
  })
})

test("Claude Code's steps add up to its own total, with a subagent's", async () => {
  const input = { description: "Look", prompt: "Look around.", subagent_type: "general-purpose" }
  const model = await scriptedModel([{ tool: { name: "Agent", input } }, { shell: "true" }, { text: "Seen." }, DONE])
  const { exit, of } = await pass({ agent: "claude" }, { env: model.env })
  expect(exit).toEqual({ finished: true, reason: "Done." })
  expect(usdOf(of("cost"))).toBeCloseTo(4 * STEP_USD.claude, 9)
  expect(of("cost").reduce((sum, cost) => sum + cost.outputTokens, 0)).toBe(200)
})

test("Codex gets the vote's schema in strict form, and images by what their bytes are", async () => {
  const nulls = { score: null, progress: null, impossible: null }
  const model = await scriptedModel([{ text: "Let me see.", json: { ...APPROVE.json, ...nulls } }])
  const { loop } = loopOn(
    { agent: scriptedAgent([fix]), judges: { panel: ["codex"], attach: "shots/*" } },
    { "shots/a.jpg": PNG, "shots/notes.png": "Not an image." },
  )
  const { ending, of } = await finish(loop, { env: model.env })
  expect([ending, of("vote")[0].vote]).toEqual(["met", APPROVE.json])
  const { strict, schema } = model.requests[0].body.text.format
  expect([strict, schema.additionalProperties, schema.required]).toEqual([true, false, Object.keys(schema.properties)])
  expect(schema.properties.impossible).toEqual({ anyOf: [{ type: "boolean" }, { type: "null" }] })
  expect(model.requests[0].raw.match(/data:image[^"]*/g)).toEqual([`data:image/png;base64,${PNG.toString("base64")}`])
})
