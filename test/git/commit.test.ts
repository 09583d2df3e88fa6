import { rmSync } from "node:fs"
import { Loop } from "untilmet"
import { scriptedAgent } from "untilmet/testing"
import { describe, expect, it } from "vitest"
import { block, hangs, loop, parallel, pipeline, stage } from "../compose/support.js"
import { finish } from "../support/library.js"
import { untilFileClockPasses } from "../support/project.js"
import { git, repository } from "./support.js"

const commits = git("commit when the goal is met")
const twice = "if [ -f a ]; then touch b; else touch a; fi"

/** Leaves a staged, a half-staged, a dirty, an untracked and an ignored file, and returns a look at them all. */
function mess(p) {
  for (const file of ["staged", "half", "dirty", "untracked", "ignored"]) p.write(file, "mine\n")
  p.git("add", "staged", "half")
  p.write("half", "mine, and more\n")
  const files = ["staged", "half", "dirty", "untracked", "ignored"]
  return () => [p.git("diff", "--cached"), p.git("diff", "--", ...files), p.git("stash", "list"), files.map(p.read)]
}
const messy = { half: "", dirty: "", ".gitignore": "ignored\n" }

describe("commits", () => {
  it.each([
    ["", []],
    [git("work in place", "do not commit"), []],
    [commits, ["a,b"]],
    [git("commit each cycle"), ["a", "b"]],
  ])("of a loop under %j", async (settings, made) => {
    const p = repository({ "main.loop": settings + loop("b", twice) })
    expect((await p.run()).ending).toBe("met")
    expect([p.commits(), p.git("branch", "--show-current")]).toEqual([made, "main"])
  })

  it.each([
    [commits, ["a,b,c"]],
    [git("commit each story"), ["a", expect.stringMatching(/^[bc]$/), expect.stringMatching(/^[bc]$/)]],
  ])("of a pipeline under %j", async (settings, made) => {
    const p = repository({ "main.loop": settings + pipeline(stage("a"), parallel(stage("b"), stage("c"))) })
    expect((await p.run()).ending).toBe("met")
    expect([p.commits(), p.git("status", "--short")]).toEqual([made, ""])
  })

  it("hold only what the loop changed, through a rollback, a new branch and a rewritten .gitignore", async () => {
    const work =
      "if [ -f $BOX/once ]; then touch 'ä *' :b; rm old; echo > .gitignore; else touch $BOX/once junk; rm ok; fi"
    const text = loop("it", work, "test -f :b", 'done when "test -f ok && date > report" passes', "keep the best")
    const p = repository({
      ...messy,
      old: "",
      ok: "",
      "main.loop": git("work on a branch", "commit each cycle") + text,
    })
    const look = mess(p)
    const before = look()
    expect(await p.run()).toMatchObject({ ending: "met", warnings: expect.stringContaining("rolled back") })
    p.git("config", "core.quotePath", "false")
    expect([p.commits(), p.commits("main"), look()]).toEqual([[".gitignore,:b,old,ä *"], [], before])
  })

  it("are not made if they would take in a file that the user left dirty, until the user has seen to it", async () => {
    const p = repository({ ...messy, "main.loop": commits + loop("a", "echo more >> dirty; touch a") })
    p.write("dirty", "mine\n")
    for (const _ of [1, 2])
      expect(await p.run()).toMatchObject({
        ending: "error",
        reason: expect.stringMatching(/Nothing was committed.*dirty/),
      })
    expect([p.commits(), p.read("dirty")]).toEqual([[], "mine\nmore\n"])
    p.git("commit", "-qm", "Mine", "dirty")
    await p.run()
    expect(p.commits()).toEqual(["dirty", "a"])
  })

  it("hold the work of earlier runs, killed or not, and not what the user did in between or at a gate", async () => {
    const work = `if [ -f a ]; then test -f $BOX/b || touch b; ${hangs("b")}; touch c; else touch a; fi`
    const p = repository({ "main.loop": commits + loop("c", work, "test -f c", 'done when a human confirms "fine"') })
    expect((await p.run({ rounds: 1 })).ending).toBe("yield")
    p.write("between", "")
    expect(await p.killedAt("b")).toBe("SIGKILL")
    const ask = async () => {
      await untilFileClockPasses(Date.now() + 1)
      if (!p.has("at-gate")) p.write("at-gate", "")
      await untilFileClockPasses(Date.now() + 1)
      return { approved: true, text: "" }
    }
    expect((await p.run({ ask })).ending).toBe("met")
    expect([p.commits(), p.git("status", "--short")]).toEqual([["a,b,c"], "?? at-gate\n?? between"])
  })

  it("are made from a config, in a repository with no commit yet", async () => {
    const p = repository({})
    rmSync(p.path(".git"), { recursive: true })
    p.git("init", "-q")
    const agent = scriptedAgent([{ write: { a: "" } }])
    const config = {
      goal: "Write a",
      root: p.dir,
      workspace: ".",
      agent,
      doneWhen: '"test -f a" passes',
      git: { branch: "work" },
    }
    const whole = Loop.define(config)
    expect((await finish(whole)).ending).toBe("met")
    expect([p.git("log", "--format=%s %D", "--name-only"), (await whole.status()).git.commit]).toEqual([
      "Write a HEAD -> work\n\na",
      p.git("rev-parse", "HEAD"),
    ])
  })
})

describe("hooks", () => {
  it("of the loop block a commit and are fed back", async () => {
    const hooks = block("hooks", 'on commit: "test -f b" passes')
    const p = repository({ "main.loop": git("commit each cycle") + loop("a", twice, "test -f a", hooks) })
    expect((await p.run()).ending).toBe("met")
    expect([p.commits(), p.prompts()[1]]).toEqual([["a,b"], expect.stringContaining("on commit")])
  })

  it("of git run, and one that cannot start keeps the work and ends the run as an error", async () => {
    const p = repository({ ...messy, "main.loop": commits + loop("a") })
    const look = mess(p)
    const before = look()
    p.hook("pre-commit", "no-such-linter")
    expect(await p.run()).toMatchObject({ ending: "error", reason: expect.stringContaining("no-such-linter") })
    expect([(await p.status()).lastExit.cause, p.commits(), look()]).toEqual(["error", [], before])
    p.hook("pre-commit", "git add -A")
    expect(await p.run()).toMatchObject({ ending: "error", reason: expect.stringContaining("untracked") })
    expect([p.commits(), look()]).toEqual([[], before])
    p.hook("pre-commit", "echo ran >> hook.log")
    expect((await p.run()).ending).toBe("met")
    expect([p.commits(), look(), p.calls().length]).toEqual([["a"], before, 1])
  })

  it.each([
    ["and stage them", "echo tidy > a; git add a"],
    ["and fail", "grep -q tidy a || { echo tidy > a; exit 1; }"],
  ])("that rewrite files %s have the result verified and committed", async (_, script) => {
    const p = repository({ "main.loop": commits + loop("a", "echo raw > a", "cat a >> $BOX/checked") })
    p.hook("pre-commit", script)
    expect((await p.run()).ending).toBe("met")
    expect([p.lines("checked").at(-1), p.git("show", "HEAD:a"), p.git("status", "--short")]).toEqual([
      "tidy",
      "tidy",
      "",
    ])
  })

  it.each([
    ["a loop", loop("a", "echo raw > a", "grep -q raw a", "after 1 try: stop")],
    ["a pipeline", pipeline(stage("a", "echo raw > a", "grep -q raw a"))],
  ])("that break the bar of %s never leave it met", async (_, text) => {
    const p = repository({ "main.loop": git("push when done") + text })
    p.hook("pre-commit", "echo tidy > a; git add a")
    expect((await p.run()).ending).toMatch(/^(error|stalled)$/)
    expect(p.origin("branch", "--list", "loop/*")).toBe("")
  })

  it("that reformat a weakened test do not make it the user's", async () => {
    const test = 'require("node:test")("sum", () => require("node:assert").equal(1 + 1, 3))\n'
    const work = `sed -i s/3/2/ sum.test.js; ${twice}`
    const p = repository({
      "sum.test.js": test,
      "main.loop": git("commit each cycle") + loop("b", work, "node --test && test -f b"),
    })
    p.hook("pre-commit", "grep -q ';' sum.test.js || sed -i 's/$/;/' sum.test.js")
    expect(await p.run()).toMatchObject({ ending: "waiting", reason: expect.stringContaining("sum.test.js") })
  })
})
