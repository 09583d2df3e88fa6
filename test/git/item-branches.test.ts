import { describe, expect, it } from "vitest"
import { block, flow, hangs, loop } from "../compose/support.js"
import { git, repository } from "./support.js"

const EACH = 'work on a branch "fix/{t.id}-{t.title}"'
const boxes = (...titles: string[]) => titles.map((title) => `- [ ] ${title}\n`).join("")
const records = (...titles: string[]) => JSON.stringify(titles.map((title, n) => ({ id: n + 1, title })))

/** Each item makes the file that it names, but "bad" only once `$BOX/may` is there. */
function backlog(
  settings: string[],
  list: string,
  { file = "list.json", before = "true", check = "test -f {t.title}", each = "" } = {},
) {
  const does = `${before}; test {t.title} = bad -a ! -f $BOX/may || touch {t.title}`
  return repository({
    [file]: list,
    "task.loop": loop("task", does, check, "limits: 1 round"),
    "main.loop":
      (settings.length > 0 ? git(...settings) : "") +
      flow(block(`for each t in "${file}"${each}`, 'run "task.loop"', "keep going", "tick them off")),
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

    const { parts } = JSON.parse((await p.cli(["review", "main.loop", "--json"])).stdout)
    expect(parts.at(-1)).toMatchObject({ name: "c", branch: "fix/3-c", pullRequest: expect.stringMatching(/pull\/2$/) })
    expect((await p.cli(["review", "main.loop"])).stdout).toContain("fix/3-c, https://forge.test/team/app/pull/2")

    // Both were merged on the forge, and one was deleted.
    p.note("pr")
    p.origin("branch", "-D", "fix/1-a")
    p.note("may")
    expect((await p.cli(["retry", "bad"])).code).toBe(0)
    expect(branches(p.origin)).toEqual(["fix/2-bad", "fix/3-c", "loop/main", "main"])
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

  it("is refused before the item's round if a branch has the name of its folder", async () => {
    const p = backlog([EACH, "push when done"], records("a"))
    p.origin("branch", "fix", "main")
    expect(await p.run()).toMatchObject({ ending: "error", reason: expect.stringContaining("one called fix") })
    expect(p.calls()).toEqual([])
  })

  it("is made after a merge only if the item's checks pass on the commit", async () => {
    const check = "test -f {t.title} -a '(' ! -f a -o ! -f b -o -f glue ')'"
    const p = backlog([EACH], records("a", "b"), { check, each: ", 2 at a time" })
    const { ending, warnings } = await p.run({ env: { MEND: "touch glue" } })
    expect([ending, warnings]).toEqual(["met", expect.stringContaining("gets no branch of its own")])
    const made = branches(p.git).filter((name) => name.startsWith("fix/"))
    expect([made.length, p.commits(made[0]).length]).toEqual([1, 1])
  })

  it.each([
    ["still pass", "echo formatted >> a", ["fix/1-a", "fix/2-b"]],
    ["fail", "echo broken >> a", ["fix/2-b"]],
  ])("goes by the files that a hook has rewritten, whose checks %s", async (_, rewrite, made) => {
    const check = "test -f {t.title} && ! grep -q broken {t.title}"
    const p = backlog([EACH], records("a", "b"), { check })
    p.hook("pre-commit", `git cat-file -e HEAD:a 2> /dev/null || { ${rewrite}; git add a; }`)
    await p.run({ env: { MEND: ": > a" } })
    expect(branches(p.git)).toEqual([...made, "loop/main", "main"])
  })

  it("waits for a commit that cannot be made, and takes no other item's work along", async () => {
    const p = backlog([EACH], records("a", "b"))
    p.hook("prepare-commit-msg", "exit 1")
    expect(await p.run()).toMatchObject({ ending: "error", reason: expect.stringContaining("is not committed") })
    p.hook("prepare-commit-msg", "exit 0")
    expect([(await p.run()).ending, p.commits("fix/1-a"), p.calls().length]).toEqual(["met", ["a,list.json"], 2])
  })

  it("closes no issue of a parked item, and proposes nothing for it", async () => {
    const settings = [EACH, "commit each cycle", 'commit as "{t.title}\\n\\nCloses #{t.id}"', "open a pull request"]
    const p = backlog(settings, records("a", "bad"), { before: "echo {t.title} >> junk" })
    expect((await p.run()).ending).toBe("rounds")
    const closings = p.origin("log", "--format=%B", "loop/main").match(/Closes \S+/g)
    expect(closings).toEqual(["Closes (#2)", "Closes (#2)", "Closes #1"])
    expect(creations(p)).toEqual(["--head fix/1-a --base main --title a"])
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
