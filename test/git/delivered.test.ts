import { execFileSync } from "node:child_process"
import { existsSync, mkdtempSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { hangs, loop, parallel, pipeline, stage } from "../compose/support.js"
import { fuzzing } from "../support/fuzz.js"
import { until } from "../support/project.js"
import { git, repository } from "./support.js"

const commits = git("commit when the goal is met")
const pushes = git('work on a branch "fix"', "push when done")
const once = "limits: 1 round"
const sh = (line: string, cwd: string) => execFileSync("sh", ["-ec", line], { cwd, stdio: "pipe" })
const addGit = (p, settings = commits) => p.write("loop.config", p.read("loop.config") + settings)

/** Each is a way for a check to pass here. Those that `hold` must be met; the rest would fail in a clone. */
const NEEDS = {
  "a new file": { holds: true, work: "echo x > new", check: "test -f new" },
  "a deleted file": { holds: true, work: "rm old", check: "test ! -e old" },
  "a mode": { holds: true, work: "chmod +x tool", check: "test -x tool" },
  "a link": { holds: true, work: "ln -s kept link", check: "test -f link" },
  "a folder turned into a link": { holds: true, work: "mv dir moved; ln -s moved dir", check: "test -L dir" },
  "a worker's own commit": {
    holds: true,
    work: "echo x > own; git add own; git commit -qm Own own",
    check: "test -f own",
  },
  "what the set-up builds": {
    holds: true,
    work: "echo new > source; mkdir -p dist; cp source dist",
    check: "grep -q new dist/source",
  },
  "line ends that it can do without": { holds: true, work: "printf 'x\\r\\n' > any.lf", check: "grep -q x any.lf" },
  "an ignored file": { work: "echo x > a.local", check: "test -f a.local" },
  "a link to an ignored file": { work: "echo x > b.local; ln -s b.local to-b", check: "test -f to-b" },
  "an empty folder": { work: "mkdir empty", check: "test -d empty" },
  "a file that the worker has git ignore": { work: "echo x > hid; echo hid >> .gitignore", check: "test -f hid" },
  "an edit that git is told to overlook": {
    work: "git update-index --assume-unchanged quiet; echo x > quiet",
    check: "test -s quiet",
  },
  "a mode that git overlooks": {
    before: "git config core.fileMode false",
    work: "echo x > run; chmod +x run",
    check: "test -x run",
  },
  "line ends that git takes out": { work: "printf 'x\\r\\n' > two.lf", check: "test $(wc -c < two.lf) = 3" },
  "line ends that git puts in": { work: "echo x > one.crlf", check: "test $(wc -c < one.crlf) = 2" },
  "attributes that convert an old file": {
    work: "echo 'plain eol=crlf' >> .gitattributes; touch attrs",
    check: "test -f attrs && test $(wc -c < plain) = 2",
  },
  "what a filter takes out": {
    before: "git config filter.strip.clean 'sed /draft/d'",
    work: "echo draft > a.strip",
    check: "grep -q draft a.strip",
  },
  "the user's untracked file": { before: "echo x > mine", work: "touch m", check: "test -f m && test -f mine" },
  "the user's edit": { before: "echo x > edited", work: "touch e", check: "test -f e && test -s edited" },
  "the user's deletion": { before: "rm gone", work: "touch g", check: "test -f g && test ! -e gone" },
}
const SET_UP = "mkdir -p dist && cp source dist"
const FILES = {
  ...Object.fromEntries(["old", "tool", "kept", "dir/file", "source", "quiet", "edited", "gone"].map((n) => [n, ""])),
  plain: "x\n",
  ".gitignore": "*.local\ndist\n",
  ".gitattributes": "*.lf text eol=lf\n*.crlf text eol=crlf\n*.strip filter=strip\n",
}

/** The worker does all of `done`, and the checks need only `needed`. Returns the ending, once a clone has passed. */
async function deliver(needed: string[], { done = needed, shape = "loop", commit = "when the goal is met" } = {}) {
  const all = [...new Set([...done, ...needed])].map((name) => NEEDS[name])
  const check = needed.map((name) => NEEDS[name].check).join(" && ")
  const lines = [`set up with "${SET_UP}"`, once]
  const body =
    shape === "loop"
      ? loop("it", "sh $BOX/work", check, ...lines)
      : pipeline(stage("it", "sh $BOX/work", check, ...lines), stage("last", undefined, undefined, ...lines))
  const p = repository({
    ...FILES,
    "main.loop": git('work on a branch "fix"', `commit ${commit}`, "push when done") + body,
  })
  p.note("work", all.map(({ work }) => `${work}\n`).join(""))
  for (const { before = ":" } of all) sh(before, p.dir)
  const { ending, reason } = await p.run()
  if (ending !== "met") expect(p.origin("branch", "--list", "fix")).toBe("")
  else {
    const clone = mkdtempSync(join(tmpdir(), "clone-"))
    sh(`git clone -q -b fix ${p.box}/origin.git . && ${SET_UP} && ${check}`, clone)
  }
  return { ending, reason }
}

describe("what a loop delivers", () => {
  const names = Object.keys(NEEDS)
  const holding = names.filter((name) => NEEDS[name].holds)

  it("passes its checks in a fresh clone whenever the loop is met", { timeout: 3_600_000 }, async () => {
    const cases = fc.record({
      sound: fc.subarray(holding, { minLength: 1, maxLength: 3 }),
      any: fc.subarray(names, { maxLength: 1 }),
      done: fc.subarray(names, { maxLength: 4 }),
      shape: fc.constantFrom("loop", "pipeline"),
      commit: fc.constantFrom("when the goal is met", "each cycle", "each story"),
    })
    const property = fc.asyncProperty(cases, async ({ sound, any, ...how }) => {
      const needed = [...new Set([...sound, ...any])]
      // Git cannot be told of a mode that it overlooks.
      const done = how.done.filter((name) => !(name === "a mode that git overlooks" && needed.includes("a mode")))
      const { ending, reason } = await deliver(needed, { ...how, done })
      if (needed.every((name) => NEEDS[name].holds)) expect(ending, reason).toBe("met")
    })
    await fc.assert(property, { ...fuzzing(13, 12), endOnFailure: true })
  })

  it.each(names.filter((name) => !NEEDS[name].holds))("is not met by %s", async (name) => {
    const { ending, reason } = await deliver([name])
    expect(ending, reason).toBe(name.startsWith("the user's") || name.includes("an old file") ? "waiting" : "rounds")
  })

  it("is verified again if a hook changes the commit and not the files", async () => {
    const p = repository({ "main.loop": pushes + loop("a", "touch a b", "test -f a && test -f b", once) })
    p.hook("pre-commit", "git rm -q --cached b; echo b > .gitignore; git add .gitignore")
    expect((await p.run()).ending).not.toBe("met")
    expect(p.origin("branch", "--list", "fix")).toBe("")
  })
})

describe("git settings that are added later", () => {
  it("deliver the work of a loop that was met, and nothing of the user's", async () => {
    const p = repository({ old: "", dirty: "", "main.loop": loop("a", "touch a; rm old") })
    p.write("before", "mine")
    expect((await p.run()).ending).toBe("met")
    p.write("dirty", "mine")
    addGit(p, pushes)
    expect((await p.run()).ending).toBe("met")
    expect([p.commits("origin/fix"), p.calls().length]).toEqual([["a,old"], 1])
  })

  it("deliver the rounds so far, also one that was stopped", async () => {
    const work = `if [ -f a ]; then test -f $BOX/b || touch b; ${hangs("b")}; touch c; else touch a; fi`
    const p = repository({ "main.loop": loop("c", work) })
    const run = p.start(["run", "main.loop"], p.env)
    await until(() => existsSync(join(p.box, "b")))
    run.child.kill("SIGTERM")
    await run.ended
    p.write("mine", "")
    addGit(p)
    expect((await p.run()).ending).toBe("met")
    expect(p.commits()).toEqual(["a,b,c"])
  })

  it("deliver the work of parts that changed one file side by side", async () => {
    const edit = (name: string, line: number) => stage(name, `sed -i ${line}s/.*/${name}/ f`, `grep -q ${name} f`)
    const p = repository({
      f: "1\n2\n3\n4\n5\n",
      "main.loop": pipeline(stage("a"), parallel(edit("b", 1), edit("c", 5))),
    })
    expect((await p.run()).ending).toBe("met")
    addGit(p)
    expect((await p.run()).ending).toBe("met")
    expect([p.commits(), p.git("show", "HEAD:f")]).toEqual([["a,f"], "b\n2\n3\n4\nc"])
  })

  it.each(["before", "after"])("commit nothing if the user edited the loop's file %s it", async (when) => {
    const p = repository({ f: "", "main.loop": loop("a", "echo a >> f", "grep -q a f") })
    if (when === "before") p.write("f", "mine\n")
    await p.run()
    if (when === "after") p.write("f", "a\nmine\n")
    addGit(p)
    expect(await p.run()).toMatchObject({ ending: "error", reason: expect.stringContaining("changes of yours (f)") })
    p.git("commit", "-qm", "Mine", "f")
    p.write("f", `${p.read("f")}more\n`)
    expect([(await p.run()).ending, p.commits()]).toEqual(["met", ["f"]])
  })
})

describe("conflict markers", () => {
  const conflict = [`${"<".repeat(7)} HEAD`, "x", "=".repeat(7), "y", `${">".repeat(7)} other`, ""].join("\r\n")

  it("are fed back, and reach no commit", async () => {
    const work = "touch a; if [ -f notes ]; then echo x > notes; else cp $BOX/conflict notes; fi"
    const p = repository({ "main.loop": git("commit each cycle") + loop("a", work) })
    p.note("conflict", conflict)
    expect((await p.run()).ending).toBe("met")
    expect(p.prompts()[1]).toContain("added conflict markers to notes")
    expect([p.commits(), p.git("show", "HEAD:notes")]).toEqual([["a,notes"], "x"])
  })

  it.each([
    ["rounds", "half of a conflict, with no git settings", "tail -n 1 fixture | tr -d '\\r\\n' > notes"],
    ["rounds", "a second conflict in a fixture", "cat fixture fixture > two; mv two fixture"],
    ["met", "an edited and moved fixture", "sed s/x/z/ fixture > moved; rm fixture"],
    ["met", "an underlined title", "printf 'Heading\\n=======\\n' > notes"],
    ["met", "a file that may change", "cp fixture free"],
  ])("end as %s for %s", async (ending, _, work) => {
    const p = repository({
      fixture: conflict,
      "main.loop": loop("a", "sh $BOX/work", undefined, once, "may change: free"),
    })
    p.note("work", `touch a; ${work}`)
    expect((await p.run()).ending).toBe(ending)
  })
})
