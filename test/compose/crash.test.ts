import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { git, repository } from "../git/support.js"
import { untilFileClockPasses } from "../support/project.js"
import { hangs, loop, parallel, pipeline, site, stage } from "./support.js"

// Kills the CLI just before it moves the new version of the file $DIES_AT into place.
const DIES = `const fs = require("node:fs"), { renameSync } = fs
fs.renameSync = (from, to) => {
  if (String(to) === process.env.DIES_AT) process.kill(process.pid, "SIGKILL")
  renameSync(from, to)
}
require("node:module").syncBuiltinESMExports()
`

describe("a merge that is cut short", () => {
  const lines = "1\n2\n3\n4\n5\n"
  async function cut() {
    const edits = "sed -i s/1/one/ f1 f2 f3"
    const main = pipeline(parallel(stage("a", edits, "grep -q one f3"), stage("b")))
    const p = site({ f1: lines, f2: lines, f3: lines, "main.loop": main })
    p.note("dies.cjs", DIES)
    const env = { NODE_OPTIONS: `--require ${join(p.box, "dies.cjs")}`, DIES_AT: p.path("f2") }
    expect((await p.cli(["run", "-n", "9"], env)).signal).toBe("SIGKILL")
    expect([p.read("f1")[0], p.read("f2"), p.read("f3")]).toEqual(["o", lines, lines])
    return { ...p, bought: () => p.calls().filter((call) => call === edits).length }
  }

  it("is spared by a prune, and finished with no worker", async () => {
    const p = await cut()
    const { id } = await p.status()
    const items = JSON.parse((await p.cli(["ls", "--prune", "--older-than", "0", "--json"])).stdout)
    expect(JSON.stringify(items.filter(({ action }) => action === "keep"))).toMatch(new RegExp(`${id}.*not merged`))
    expect((await p.run()).ending).toBe("met")
    expect([["f1", "f2", "f3"].map(p.read), p.bought()]).toEqual([Array(3).fill("one\n2\n3\n4\n5\n"), 1])
  })

  it("keeps what the user has since written in its files", async () => {
    const p = await cut()
    for (const file of ["f1", "f3"]) p.write(file, `${p.read(file)}mine\n`)
    expect((await p.run()).ending).toBe("met")
    const merged = "one\n2\n3\n4\n5\n"
    expect([["f1", "f2", "f3"].map(p.read), p.bought()]).toEqual([[`${merged}mine\n`, merged, `${merged}mine\n`], 1])
  })
})

describe("a run that is killed", () => {
  const main = git("push when done") + loop("a")

  it.each(["pre-commit", "prepare-commit-msg", "post-commit"])(
    "in %s makes one commit, and leaves the user's index",
    async (hook) => {
      const p = repository({ "main.loop": main })
      p.write("staged", "mine")
      p.git("add", "staged")
      p.hook(hook, hangs("hook"))
      expect(await p.killedAt("hook")).toBe("SIGKILL")
      const { ending, reason } = await p.run()
      expect([ending, p.commits("origin/loop/main"), p.git("status", "--short"), p.calls()]).toEqual([
        "met",
        ["a"],
        "A  staged",
        ["touch a"],
      ])
      expect(reason).toContain(`Committed as ${p.git("rev-parse", "--short=7", "HEAD")}`)
    },
  )

  it("while it commits does not unstage what the user stages afterwards", async () => {
    const p = repository({ "main.loop": main })
    p.hook("post-commit", hangs("hook"))
    await p.killedAt("hook")
    p.write("a", "staged only")
    p.git("add", "a")
    p.write("a", "")
    await p.run()
    expect(p.git("show", ":a")).toBe("staged only")
  })

  it("does not later push the user's files that its worker had committed", async () => {
    const work = `touch a; git add -A; git commit -qm All; ${hangs("all")}`
    const p = repository({ "main.loop": git("push when done") + loop("a", work) })
    p.write("diary", "mine")
    await p.killedAt("all")
    expect(await p.run()).toMatchObject({ ending: "error", reason: expect.stringContaining("diary") })
    expect(p.origin("rev-list", "--count", "--all")).toBe("1")
  })

  it("leaves the user's later edits out of its commit, and says so", async () => {
    const p = repository({ kept: "", "main.loop": git("commit when done") + loop("b", `${hangs("b")}; touch b`) })
    await p.killedAt("b")
    // Until three seconds have passed, an edit may be the worker's.
    await untilFileClockPasses(Date.now() + 3000)
    for (const file of ["kept", "new"]) p.write(file, "mine")
    expect(await p.run()).toMatchObject({ ending: "met", warnings: expect.stringMatching(/taken as yours.*kept.*new/) })
    expect([p.commits(), p.git("status", "--short")]).toEqual([["b"], " M kept\n?? new"])
  })
})

describe("a run that is resumed", () => {
  it("judges a finished stage again once the user has changed its rubric", async () => {
    const judge = `grep -q STRICT && ok=false || ok=true; echo "{\\"ok\\":$ok,\\"reason\\":\\"So.\\"}"`
    const judged = [
      'done when the skill "rubric.md" approves',
      'judged by the command "sh judge.sh"',
      "limits: 1 round",
    ]
    const stages = [stage("a", undefined, undefined, ...judged), stage("b")]
    const p = site({ "judge.sh": judge, "rubric.md": "Any will do.", "main.loop": pipeline(...stages) })
    expect((await p.run({ rounds: 1 })).ending).toBe("yield")
    p.write("rubric.md", "STRICT")
    expect(await p.run()).toMatchObject({ ending: "rounds", reason: expect.stringMatching(/^a: /) })
  })
})
