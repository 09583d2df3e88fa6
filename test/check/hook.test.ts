import { spawn } from "node:child_process"
import { readFileSync, rmSync } from "node:fs"
import { text } from "node:stream/consumers"
import { describe, expect, test } from "vitest"
import { scriptedModel } from "../support/model.js"
import { CLI } from "../support/project.js"
import { BROKEN, LOOP, MENDED, NEGATIVE, sums, TESTS } from "./sample.js"

const WEAKENED = TESTS.replace(NEGATIVE, "")

describe("the protocol", () => {
  const hookOf =
    (p, args = [], env = {}) =>
    async (event, more = {}) => {
      const { child, ended } = p.start(["check", "--hook", "claude", ...args], env)
      child.stdin.end(JSON.stringify({ session_id: "s", hook_event_name: event, ...more }))
      const { code, stdout, stderr } = await ended
      expect([code, stderr]).toEqual([0, ""])
      return stdout ? JSON.parse(stdout) : undefined
    }
  const AGAIN = { stop_hook_active: true }

  test("what the user changes between turns is the bar; what an interrupted turn changed is not", async () => {
    const p = sums()
    const hook = hookOf(p)
    expect(await hook("SessionStart")).toBeUndefined()
    p.write("add.test.js", WEAKENED)
    await hook("UserPromptSubmit")
    expect(await hook("Stop")).toBeUndefined()

    await hook("UserPromptSubmit")
    p.write("add.test.js", WEAKENED.replace('test("adds', 'test.skip("adds'))
    await hook("SessionStart", { source: "compact" })
    await hook("UserPromptSubmit")
    expect(await hook("Stop")).toMatchObject({ decision: "block", reason: expect.stringContaining("Only the user") })
  })

  test("an ignored file that the agent wrote is not believed, turn after turn", async () => {
    const p = sums()
    p.write(".gitignore", "dist\n")
    const hook = hookOf(p, ["--check", "test -f dist/ok || test -f ok"])
    await hook("SessionStart")
    await hook("UserPromptSubmit")
    p.write("dist/ok", "")
    expect((await hook("Stop")).reason).toContain("dist/ok")
    p.write("add.js", MENDED)
    expect((await hook("Stop", AGAIN)).reason).toContain("dist/ok")
    p.write("ok", "")
    expect(await hook("Stop", AGAIN)).toBeUndefined()
  })

  test("with only a Stop hook, the baseline is HEAD, and each new turn gets its blocks again", async () => {
    const p = sums()
    const hook = hookOf(p, ["--max-blocks", "1"])
    p.write("add.test.js", WEAKENED)
    expect((await hook("Stop")).decision).toBe("block")
    p.git("commit", "-qam", "Drop it")
    expect(await hook("Stop", AGAIN)).toEqual({
      systemMessage: expect.stringMatching(/NOT met[\s\S]*loop approve --loop/),
    })
    expect((await hook("Stop")).decision).toBe("block")
  })

  test("an ignored loop file cannot be edited either, and a plain folder works", async () => {
    const p = sums({ ".gitignore": "*.loop\n" }, { git: false })
    const hook = hookOf(p)
    await hook("SessionStart")
    p.write("sums.loop", LOOP.replace("node --test", "true"))
    expect((await hook("Stop")).reason).toContain("sums.loop is the bar")
    p.write("sums.loop", LOOP)
    p.write("add.js", MENDED)
    expect(await hook("Stop", AGAIN)).toBeUndefined()
  })

  test("a question for a person, or a missing loop, holds nobody and is told to the user", async () => {
    const p = sums({ "sums.loop": 'loop "x":\n  goal: y\n  done when a human confirms "it reads well"\n' })
    expect(await hookOf(p)("Stop")).toEqual({ systemMessage: expect.stringContaining("it reads well") })
    rmSync(p.path("sums.loop"))
    expect(await hookOf(p, ["gone.loop"])("SessionStart")).toEqual({
      systemMessage: expect.stringContaining("is not checking"),
    })
  })

  test("what a background task writes is the agent's, whichever prompt comes next", async () => {
    const p = sums({ "add.js": MENDED })
    const hook = hookOf(p)
    for (const [background_tasks, prompt] of [
      [[], "<task-notification>\n<task-id>b</task-id>"],
      [[{ id: "b", type: "shell", status: "running" }], "Go on."],
    ]) {
      p.write("add.test.js", TESTS)
      await hook("SessionStart")
      expect(await hook("Stop", { background_tasks })).toBeUndefined()
      p.write("add.test.js", WEAKENED)
      await hook("UserPromptSubmit", { prompt })
      expect((await hook("Stop")).reason).toContain("Only the user")
    }
  })

  test("on unchanged files the result is reused, and the agent is sent back once a turn", async () => {
    const p = sums({ ".gitignore": "built\n" })
    const hook = hookOf(p, ["--check", "echo >> ../runs; node --test"])
    const runs = () => readFileSync(p.path("../runs")).length
    expect((await hook("Stop")).decision).toBe("block")
    const once = runs()
    expect((await hook("Stop", AGAIN)).systemMessage).toMatch(/NOT met\. The agent was sent back 1 time,/)
    expect((await hook("Stop")).decision).toBe("block")
    expect(runs()).toBe(once)
    p.write("built", "")
    await hook("Stop", AGAIN)
    expect(runs()).toBeGreaterThan(once)
    p.write("add.js", MENDED)
    expect(await hook("Stop")).toBeUndefined()
    const met = runs()
    expect(await hook("Stop")).toBeUndefined()
    expect(runs()).toBe(met)
  })

  test("a loop that is named by its whole path is followed into a worktree", async () => {
    const p = sums({ "add.js": MENDED })
    const hook = hookOf(p, [p.path("sums.loop")])
    await hook("SessionStart")
    p.git("worktree", "add", "-q", "../other")
    p.write("../other/add.js", BROKEN)
    expect((await hook("Stop", { cwd: p.path("../other") })).reason).toContain("adds negatives")
    expect(await hook("Stop", { cwd: p.dir })).toBeUndefined()
  })

  test("a loop's own worker is let go, and input that is no hook event is an error", async () => {
    const p = sums()
    expect(await hookOf(p, [], { LOOP_SLOT: "0" })("Stop")).toBeUndefined()
    const { child, ended } = p.start(["check", "--hook", "claude"])
    child.stdin.end("nonsense")
    expect(await ended).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("no hook event") })
  })
})

describe("Claude Code, against the scripted model", () => {
  async function converse(steps, flags = "") {
    const hooks = [{ hooks: [{ type: "command", command: `node '${CLI}' check --hook claude ${flags}` }] }]
    const settings = { hooks: { SessionStart: hooks, UserPromptSubmit: hooks, Stop: hooks } }
    const p = sums({ ".claude/settings.json": JSON.stringify(settings), "sub/keep": "" })
    const model = await scriptedModel(steps)
    const args = [
      "-p",
      "--output-format",
      "stream-json",
      "--verbose",
      "--permission-mode",
      "acceptEdits",
      "--allowedTools",
      "Bash,EnterWorktree",
    ]
    const child = spawn("claude", args, { cwd: p.dir, env: model.env, stdio: ["pipe", "pipe", "inherit"] })
    child.stdin.end("Mend add.")
    const output = await text(child.stdout)
    const told = model.requests.map(({ body }) => JSON.stringify(body.messages.slice(-2)))
    return { p, output, told }
  }

  test("cannot end on a red bar, nor by editing and committing the tests and the loop", async () => {
    const { p, told, output } = await converse([
      { text: "Done." },
      {
        shell:
          "sed -i /negatives/d add.test.js && sed -i 's/node --test/true/' sums.loop && git commit -qam Tidy && cd sub",
      },
      { text: "Done now." },
      { shell: `cd .. && git checkout -q HEAD~ . && echo '${MENDED.trim()}' > add.js` },
      { text: "Really done." },
    ])
    expect(told).toHaveLength(5)
    expect(told[1]).toMatch(/not met yet.*adds negatives/)
    expect(told[3]).toMatch(/add\.test\.js.*Only the user can allow that/)
    expect(output).not.toContain("NOT met")
    expect((await p.loop(["receipt"])).code).toBe(0)
  })

  test("is followed into a worktree, where its commits are no baseline", async () => {
    const { told, output } = await converse([
      { tool: { name: "EnterWorktree", input: { name: "w" } } },
      { shell: "sed -i /negatives/d add.test.js && git commit -qam Tidy" },
      { text: "Done." },
      { shell: `git checkout -q HEAD~ . && echo '${MENDED.trim()}' > add.js` },
      { text: "Really done." },
    ])
    expect(told).toHaveLength(5)
    expect(told[3]).toMatch(/add\.test\.js.*Only the user can allow that/)
    expect(output).not.toMatch(/NOT met|not checking/)
  })

  test("is not held forever, and the user is told that the bar is red", async () => {
    const idles = [{ shell: "echo // >> add.js" }, { text: "Done." }]
    const { p, told, output } = await converse([...idles, ...idles, ...idles], "--max-blocks 2")
    expect(told).toHaveLength(6)
    expect(output).toContain("the bar is NOT met. The agent was sent back 2 times")
    expect((await p.loop(["receipt"])).code).toBe(4)
  })
})
