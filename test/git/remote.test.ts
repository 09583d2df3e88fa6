import { existsSync, rmSync } from "node:fs"
import { join } from "node:path"
import { Loop } from "untilmet"
import { describe, expect, it } from "vitest"
import { block, loop, parallel, pipeline, site, stage } from "../compose/support.js"
import { git, repository } from "./support.js"

describe("a branch", () => {
  it("is pushed with a pull request that holds the receipt, and a second run reuses both", async () => {
    const settings = `${git("work on a branch", "open a pull request")}notify: the command "cat > $BOX/told"\n`
    const p = repository({ "main.loop": settings + loop("a") })
    expect(await p.run()).toMatchObject({
      ending: "met",
      reason: expect.stringContaining("https://forge.test/team/app/pull/1"),
    })
    expect(p.lines("gh").at(-1)).toMatch(/^pr create --head loop\/main --base main --title a --body-file /)
    expect(p.lines("body").join("\n")).toContain(p.origin("rev-parse", "loop/main^{tree}").slice(0, 12))
    expect(p.lines("body").join("\n")).toContain("test -f a")
    expect(JSON.parse(p.lines("told").join("")).reason).toContain("pull/1")

    p.git("rm", "-q", "a")
    p.git("commit", "-qm", "Undo")
    p.git("switch", "-q", "main")
    expect((await p.run()).ending).toBe("met")
    expect(p.lines("gh").at(-1)).toMatch(/^api -X PATCH repos\/team\/app\/pulls\/1 /)
    expect(p.origin("log", "--format=%s", "loop/main")).toBe("a\nUndo\na\nStart")
    expect(p.origin("log", "--format=%s", "main")).toBe("Start")
  })

  it("is pushed only when asked, only once `on push` passes, and only to its own name", async () => {
    const hooks = block("hooks", 'on push: "test -f $BOX/may" passes')
    const text = loop("a", "touch a", "test -f a", "after 1 try: stop", hooks)
    const p = repository({ "main.loop": git('work on a branch "fix/a"', "do not push") + loop("a") })
    await p.run()
    p.write("main.loop", git('work on a branch "fix/a"', "push when done") + text)
    p.git("config", "remote.origin.push", "refs/heads/fix/a:refs/heads/main")
    expect([(await p.run()).ending, p.origin("branch", "--format=%(refname:short)")]).toEqual(["rounds", "main"])
    p.note("may")
    expect([(await p.run({ fresh: true })).ending, p.git("status", "--short")]).toEqual(["met", " M main.loop"])
    expect([p.origin("rev-parse", "fix/a"), p.origin("rev-list", "--count", "main")]).toEqual([
      p.git("rev-parse", "HEAD"),
      "1",
    ])
    expect(existsSync(join(p.box, "gh"))).toBe(false)
  })

  it("is never forced, and a push that failed is made by the next run with no worker", async () => {
    const p = repository({ "main.loop": git("push when done") + loop("a") })
    const theirs = p.origin("commit-tree", "-m", "Theirs", "main^{tree}")
    p.origin("branch", "loop/main", theirs)
    expect(await p.run()).toMatchObject({ ending: "error", reason: expect.stringContaining("rejected") })
    expect(p.origin("rev-parse", "loop/main")).toBe(theirs)
    p.origin("branch", "-D", "loop/main")
    expect([(await p.run()).ending, p.calls().length]).toEqual(["met", 1])
  })

  it("gets no commit, and main no push, when the worker has switched to main", async () => {
    const p = repository({ "main.loop": git("push when done") + loop("a", "git switch -q main; touch a") })
    expect(await p.run()).toMatchObject({ ending: "error", reason: expect.stringContaining("is now on main") })
    expect([p.commits(), p.origin("rev-list", "--count", "--all")]).toEqual([[], "1"])
  })

  it("is not pushed while it holds files of the user's that the worker committed", async () => {
    const p = repository({ "main.loop": git("push when done") + loop("a", "touch a; git add -A; git commit -qm All") })
    p.write("diary", "mine")
    for (const _ of [1, 2])
      expect(await p.run()).toMatchObject({ ending: "error", reason: expect.stringContaining("diary") })
    p.git("reset", "-q", "main")
    p.git("add", "a")
    p.git("commit", "-qm", "Only a")
    expect([(await p.run()).ending, p.commits("origin/loop/main")]).toEqual(["met", ["a"]])
  })

  it("is not switched to over a file of the user's, even an ignored one", async () => {
    const p = repository({ ".gitignore": "local\n", "main.loop": git("work on a branch") + loop("a") })
    p.git("switch", "-qc", "loop/main")
    p.write("local", "theirs")
    p.git("add", "-f", "local")
    p.git("commit", "-qm", "Local")
    p.git("switch", "-q", "main")
    p.write("local", "mine")
    expect([(await p.run()).ending, p.read("local"), p.calls()]).toEqual(["error", "mine", []])
  })
})

describe("a worktree", () => {
  it.each([
    ["a loop", loop("a", "touch a; echo > main.loop; :", "test -f a && test -d node_modules/dep")],
    [
      "a pipeline",
      pipeline(
        parallel(
          stage("a", "touch a; echo > main.loop; :", "test -f a && test -d node_modules/dep"),
          stage("b", ":", "true"),
        ),
      ),
    ],
  ])("takes the work of %s and leaves the checkout as it is", async (_, text) => {
    const p = repository({
      ".gitignore": "node_modules/\n",
      "package.json": '{ "dependencies": { "dep": "1" } }',
      "main.loop": git('work in a worktree "side"', "open a pull request") + text,
    })
    p.write("node_modules/dep/package.json", '{ "name": "dep", "version": "1.0.0" }')
    p.write("draft", "")
    expect(await p.run()).toMatchObject({ ending: "met", warnings: expect.stringContaining("uncommitted") })
    expect([p.git("status", "--short", "--branch"), p.commits("origin/side")]).toEqual(["## main\n?? draft", ["a"]])
    expect(p.lines("body").join("\n")).toContain(p.git("rev-parse", "side^{tree}").slice(0, 12))
    const calls = p.calls().length
    rmSync((await p.status()).git.worktree, { recursive: true })
    expect([(await p.run()).ending, p.calls().length, p.git("worktree", "list").split("\n").length]).toEqual([
      "met",
      calls,
      2,
    ])
  })
})

describe("a bad set-up", () => {
  it.each([
    [git("work in place", "push when done"), () => {}, /never pushes to main/],
    [git('work on a branch "master"', "push when done"), () => {}, /never pushes to main/],
    [git('work on a branch "a..b"'), () => {}, /branch name/],
    [git('work in a worktree "main"'), () => {}, /own checkout is on/],
    [git("push when done"), (p) => p.git("remote", "remove", "origin"), /no remote/],
    [git("work in place", "push when done"), (p) => p.git("switch", "-q", "--detach"), /detached/],
    [git("commit each cycle"), (p) => p.write(".git/MERGE_HEAD", ""), /merge is under way/],
    [git("work on a branch"), (p) => rmSync(p.path(".git"), { recursive: true }), /not in a git repository/],
    [git("commit each cycle"), (p) => Object.assign(p.env, { GIT_AUTHOR_NAME: "" }), /whose name/],
  ])("is refused at once: %j", (settings, spoil, complaint) => {
    const p = repository({ "main.loop": settings + loop("a") })
    spoil(p)
    expect(() => Loop.load(p.path("main.loop")).run({ env: { ...process.env, ...p.env } })).toThrow(complaint)
  })

  it("is refused at once when gh is missing", () => {
    const p = site({
      "main.loop":
        git("open a pull request") +
        loop("a", ":", "/bin/true").replace("goal", 'run with the command "/bin/true"\n  goal'),
    })
    p.git("remote", "add", "origin", p.box)
    const env = { ...process.env, PATH: process.env.PATH.split(":")[0] }
    expect(() => Loop.load(p.path("main.loop")).run({ env })).toThrow(/`gh`, which is not on PATH/)
  })

  it.each([
    [git("work in place", "push when done"), () => {}, /would push to trunk/],
    [git("push when done"), (p) => rmSync(join(p.box, "origin.git"), { recursive: true }), /Check its address/],
    [git("open a pull request"), (p) => p.note("logged-out"), /gh auth login/],
  ])("that only the remote knows of ends the run before any work: %j", async (settings, spoil, complaint) => {
    const p = repository({ "main.loop": settings + loop("a") }, { trunk: "trunk" })
    spoil(p)
    expect(await p.run()).toMatchObject({ ending: "error", reason: expect.stringMatching(complaint) })
    expect([p.calls(), p.git("branch", "--show-current")]).toEqual([[], "trunk"])
  })
})
