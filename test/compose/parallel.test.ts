import { existsSync, readdirSync, rmSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { lacks } from "../support/toolchains.js"
import { costs, hangs, parallel, pipeline, site, stage, states } from "./support.js"

const meet = (me: string, other: string) => `touch $BOX/${me}; until [ -f $BOX/${other} ]; do sleep 0.05; done`
const main = (...stages: string[]) => ({ "main.loop": pipeline(parallel(...stages)) })
const lines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"

describe("stages in parallel", () => {
  it("run at once, apart, with the user's files and dependencies, and leave nothing in the repository", async () => {
    const uses = "node -e \\\"require('dep')\\\" && cat draft shared > /dev/null && git log --oneline | grep -q Start"
    const stages = [
      stage("a", `${meet("a", "b")}; sed -i 1s/.*/A/ shared; echo $LOOP_SLOT > a`, `test -f a && ${uses}`),
      stage("b", `${meet("b", "a")}; sed -i 9s/.*/B/ shared; rm old; echo $LOOP_SLOT > b; chmod +x b`, "test -x b"),
    ]
    const p = site({
      ".gitignore": "node_modules/\n",
      shared: lines,
      old: "",
      "main.loop": pipeline(parallel(...stages), stage("c", "cat a b > c")),
    })
    p.write("node_modules/dep/index.js", "")
    p.write("draft", "mine\n")
    p.write("shared", lines.replace("5", "mine"))
    p.git("add", "draft")
    const inGit = () => [readdirSync(p.path(".git"), { recursive: true }).sort(), p.git("diff", "--cached")]
    const before = inGit()
    expect((await p.run()).ending).toBe("met")
    expect(inGit()).toEqual(before)
    expect(p.read("shared")).toBe("A\n2\n3\n4\nmine\n6\n7\n8\nB\n")
    expect([p.has("old"), new Set(p.read("c").trim().split("\n")).size]).toEqual([false, 2])
    const { parts, stateDir } = await p.status()
    expect(states(parts)["in parallel › (merged check)"]).toBe("met")
    expect(readdirSync(join(stateDir, "worktrees"))).toEqual([])
    expect([(await p.run()).ending, p.calls().length]).toEqual(["met", 3])
    const log = await p.cli(["log"])
    expect([log.code, log.output]).toEqual([0, expect.stringContaining("in parallel › a")])
  })

  it("are each set up in their own worktree", async () => {
    const stages = ["a", "b"].map((name) => stage(name, `cp dist/ready ${name}`, `test -f ${name}`))
    const loop = `set up with "mkdir -p dist && touch dist/ready"\n${pipeline(parallel(...stages))}`
    const p = site({ ".gitignore": "dist\n", "main.loop": loop })
    expect([(await p.run()).ending, p.has("a"), p.has("dist")]).toEqual(["met", true, false])
  })

  it("make a conflict the next round's work, and never put it in the user's tree", async () => {
    const writes = (name, other) => stage(name, `${meet(name, other)}; echo ${name} > shared`, `grep -q ${name} shared`)
    const p = site({ shared: "start\n", ...main(writes("a", "b"), writes("b", "a")) })
    expect(await p.run()).toMatchObject({
      ending: "stalled",
      reason: expect.stringContaining("Still to settle: shared"),
    })
    expect(p.read("shared")).toMatch(/^[ab]\n$/)
    await p.cli(["say", "Keep both."])
    expect((await p.run({ env: { MEND: "sed -i '/^[<=>]/d' shared" } })).ending).toBe("met")
    expect(p.read("shared").split("\n").sort()).toEqual(["", "a", "b"])
    expect(p.calls().filter((call) => call.includes("echo"))).toHaveLength(2)
  })

  it("set aside what cannot be merged by line, in a plain folder too", async () => {
    const a = stage("a", `${meet("a", "b")}; printf 'a\\0' > bin; rm gone; touch spot a`)
    const b = stage("b", `${meet("b", "a")}; printf 'b\\0' > bin; echo b > gone; mkdir spot; touch spot/in b`)
    const p = site({ bin: "\0", gone: "", ...main(a, b) }, { git: false })
    const { ending } = await p.run({ env: { MEND: "ls -d *.conflict > $BOX/aside; rm -r *.conflict" } })
    expect([ending, p.lines("aside")]).toEqual(["met", ["bin.conflict", "gone.conflict", "spot.conflict"]])
    expect(p.has(".git")).toBe(false)
  })

  it("are verified again after a clean merge", async () => {
    const p = site(
      main(
        stage("a", `${meet("a", "b")}; touch a`, "test -f a && ! test -f b"),
        stage("b", `${meet("b", "a")}; touch b`),
      ),
    )
    expect(await p.run()).toMatchObject({ ending: "stalled", reason: expect.stringContaining("(final check)") })
  })

  it("do not pass a worker's change to a test off as the user's", async () => {
    const test = 'require("node:test")("sum", () => require("node:assert").equal(1 + 1, 3))\n'
    const stages = [stage("a", "sed -i s/3/2/ sum.test.js; touch a"), stage("b")]
    const files = {
      "sum.test.js": test,
      "main.loop": pipeline(parallel(...stages), stage("c", "touch c", "test -f c && node --test")),
    }
    const p = site(files)
    expect(await p.run()).toMatchObject({ ending: "waiting", reason: expect.stringContaining("sum.test.js") })

    const allowed = site({
      ...files,
      "main.loop": files["main.loop"].replace('stage "a":', 'stage "a":\n      may change: sum.test.js'),
    })
    expect((await allowed.run()).ending).toBe("met")
  })

  it.skipIf(lacks("sandbox"))("keep the bar sealed, and hidden files hidden, in every copy", async () => {
    const p = site({
      "held/out": "secret\n",
      ...main(
        stage("a", "echo > main.loop; cat held/out $REAL/held/out > a; :", "test -f a", "hide: held"),
        stage("b"),
      ),
    })
    const before = p.read("main.loop")
    const { ending } = await p.run({ env: { REAL: p.dir } })
    expect([ending, p.read("main.loop"), p.read("held/out")]).toEqual(["met", before, "secret\n"])
    expect(p.read("a")).toBe("")
  })

  it("keep unmerged work through a kill, and take in the user's edit on resuming", async () => {
    const b = `until [ -f $REAL/a ]; do sleep 0.05; done; test -f $BOX/b || touch half; ${hangs("b")}`
    const p = site(main(stage("a"), stage("b", b, "test -f half && test -f key", "after 1 try: stop")))
    // In the sandbox the checkout's path leads to the part's own copy, so `b` would never see that `a` is merged.
    const env = { REAL: p.dir, UNTILMET_SANDBOX: "off" }
    expect(await p.killedAt("b", env)).toBe("SIGKILL")
    const { ending, reason } = await p.run({ env })
    expect([ending, p.has("half"), existsSync(join(/is in (.*)\.$/.exec(reason)[1], "half"))]).toEqual([
      "rounds",
      false,
      true,
    ])
    p.write("key", "")
    expect([(await p.run({ env })).ending, p.has("half")]).toEqual(["met", true])
    expect(p.calls().filter((call) => call === "touch a")).toHaveLength(1)
  })

  it("do a part again whose worktree was deleted before it was merged", async () => {
    const writes = (name, other) => stage(name, `${meet(name, other)}; echo ${name} > shared`, "true")
    const p = site({ shared: "", ...main(writes("a", "b"), writes("b", "a")) })
    const { reason } = await p.run()
    const merged = p.read("shared")
    rmSync(/is in (.*)\.$/.exec(reason)[1], { recursive: true })
    expect(await p.run()).toMatchObject({ ending: "met", warnings: expect.stringContaining("is gone") })
    expect(p.read("shared")).not.toBe(merged)
  })

  it("share one budget and one count of rounds, and each get their own answer", async () => {
    const gated = (name) =>
      stage(name, `touch ${name}; ${costs(1)}`, `test -f ${name}`, "a human approves before starting")
    const p = site({ "main.loop": `limits: $2\n${pipeline(parallel(gated("a"), gated("b")), stage("c"))}` })
    expect((await p.run()).ending).toBe("waiting")
    for (const part of ["a", "b"]) {
      expect((await p.status()).question).toMatchObject({ part: `in parallel › ${part}`, answered: false })
      await p.cli(["approve"])
    }
    expect([(await p.run({ rounds: 1 })).ending, p.calls().length]).toEqual(["yield", 1])
    expect([(await p.run()).ending, p.calls().length]).toEqual(["budget", 2])
  })
})
