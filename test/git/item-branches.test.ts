import { describe, expect, it } from "vitest"
import { block, flow, hangs, loop } from "../compose/support.js"
import { git, repository } from "./support.js"

const EACH = 'work on a branch "fix/{t.id}-{t.title}"'
const boxes = (...titles: string[]) => titles.map((title) => `- [ ] ${title}\n`).join("")
const records = (...titles: string[]) => JSON.stringify(titles.map((title, n) => ({ id: n + 1, title })))

/** Each item makes the file that it names, but "bad" only once `$BOX/may` is there. */
function backlog(settings: string[], list: string, { file = "list.json", before = "true" } = {}) {
  const does = `${before}; test {t.title} = bad -a ! -f $BOX/may || touch {t.title}`
  return repository({
    [file]: list,
    "task.loop": loop("task", does, "test -f {t.title}", "limits: 1 round"),
    "main.loop":
      (settings.length > 0 ? git(...settings) : "") +
      flow(block(`for each t in "${file}"`, 'run "task.loop"', "keep going", "tick them off")),
  })
}

const creations = (p) => p.lines("gh").flatMap((line) => /^pr create (.*) --body-file/.exec(line)?.[1] ?? [])
const branches = (ask) => ask("branch", "--format=%(refname:short)").split("\n")

describe("a branch whose name has an item's fields", () => {
  it("is made for each item that is met, on top of the one before, with a pull request of its own", async () => {
    const p = backlog([EACH, "open a pull request"], records("a", "bad", "c"))
    const first = await p.run()
    expect([first.ending, first.reason]).toEqual(["rounds", expect.stringMatching(/Branch fix\/3-c: .*pull\/2/)])
    expect(branches(p.origin)).toEqual(["fix/1-a", "fix/3-c", "loop/main", "main"])
    expect(p.commits("origin/fix/1-a")).toEqual(["a,list.json"])
    expect(p.commits("origin/fix/3-c")).toEqual(["a,list.json", "c,list.json"])
    expect(creations(p)).toEqual(["--head fix/1-a --base main --title a", "--head fix/3-c --base fix/1-a --title c"])
    const [forA, forC] = p.lines("bodies", "\f")
    expect([forA, forC]).toEqual([expect.stringContaining("Verified"), expect.stringContaining("test -f c")])
    expect([forA.includes("test -f c"), forC.includes("test -f a"), forC.includes("`a`")]).toEqual([
      false,
      false,
      false,
    ])

    // These were merged on the forge, which deleted them.
    for (const branch of ["fix/1-a", "fix/3-c"]) p.origin("branch", "-D", branch)
    p.note("may")
    expect((await p.cli(["retry", "bad"])).code).toBe(0)
    expect(branches(p.origin)).toEqual(["fix/2-bad", "loop/main", "main"])
    expect(creations(p).slice(2)).toEqual(["--head fix/2-bad --base main --title bad"])
  })

  it("never takes the name of a branch that somebody has, or has pushed meanwhile", async () => {
    const before = "test {t.title} != late || git -C $BOX/origin.git branch late main"
    const list = records("main", "mine", "theirs", "late")
    const p = backlog(['work on a branch "{t.title}"', "push when done"], list, { before })
    p.git("branch", "mine")
    p.origin("branch", "theirs", "main")
    expect(await p.run()).toMatchObject({ ending: "error", reason: expect.stringContaining("late") })
    expect(branches(p.git)).toEqual(["late", "loop/main", "main", "main-2", "mine", "mine-2", "theirs-2"])
    const tips = [p.git("rev-parse", "mine"), ...p.origin("rev-parse", "main", "theirs", "late").split("\n")]
    expect(new Set(tips)).toEqual(new Set([p.git("rev-parse", "main")]))
  })

  it("is made once for each item though the run is killed", async () => {
    const p = backlog([EACH], records("a", "b"), { before: `test {t.title} = a || ${hangs("b")}` })
    expect(await p.killedAt("b")).toBe("SIGKILL")
    expect((await p.run()).ending).toBe("met")
    expect([branches(p.git), p.commits("fix/2-b")]).toEqual([
      ["fix/1-a", "fix/2-b", "loop/main", "main"],
      ["a,list.json", "b,list.json"],
    ])
  })

  it.each([
    [['work on a branch "fix/{x.id}"'], /Nothing fills in \{x.id\} in the branch's name/],
    [[EACH, "commit when the goal is met"], /one commit for all the items/],
    [[EACH, "do not commit"], /no commit for the items/],
  ])("is refused before any round: %j", async (settings, complaint) => {
    const p = backlog(settings, records("a"))
    await expect(p.run()).rejects.toThrow(complaint)
    expect(branches(p.git)).toEqual(["main"])
  })
})

describe("git settings that a backlog was given by flags", () => {
  it("hold for `loop retry` too", async () => {
    const p = backlog([], boxes("a", "bad"), { file: "TODO.md" })
    expect((await p.cli(["run", "main.loop", "--branch", "night", "--pr"])).code).toBe(4)
    p.note("may")
    expect((await p.cli(["retry", "bad"])).code).toBe(0)
    expect([p.commits("origin/night"), p.git("status", "--short")]).toEqual([["TODO.md,a", "TODO.md,bad"], ""])
  })

  it("are not reported for a run that did without them", async () => {
    const p = backlog([], boxes("a"), { file: "TODO.md" })
    expect((await p.cli(["run", "main.loop", "--branch", "night"])).stdout).toContain("Git: branch night")
    p.write("TODO.md", p.read("TODO.md") + boxes("b"))
    const { code, stdout } = await p.cli(["run", "main.loop"])
    expect([code, p.has("b"), stdout.includes("Git:")]).toEqual([0, true, false])
  })

  it("deliver the ticks along with work that was done without them", async () => {
    const p = backlog([], boxes("a", "b"), { file: "TODO.md" })
    expect((await p.cli(["run", "main.loop"])).code).toBe(0)
    expect((await p.cli(["run", "main.loop", "--branch", "later"])).code).toBe(0)
    expect([p.git("show", "later:TODO.md"), p.git("status", "--short")]).toEqual(["- [x] a\n- [x] b", ""])
  })

  it("under --tasks give the pull request a title that says what was done", async () => {
    const p = repository({ "TODO.md": boxes("Add a cart", "Show the total", "Pay") })
    const args = ["--check", "true", "--agent", "command:echo x >> work", "--pr"]
    expect((await p.cli(["run", "--tasks", "TODO.md", ...args])).code).toBe(0)
    expect(creations(p)).toEqual([expect.stringMatching(/--title Add a cart, and 2 more$/)])
  })
})
