import { execFileSync } from "node:child_process"
import { generateKeyPairSync } from "node:crypto"
import { describe, expect, it } from "vitest"
import { loop, parallel, pipeline, stage } from "../compose/support.js"
import { git, repository } from "./support.js"

const VALUE = "dummy-7f3a9c1e5b2d8406"
const KEY = `ghp_${"a1B2".repeat(9)}`
const PEM = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }).toString()
const env = { SHOP_API_KEY: VALUE }
const PUSH = git('work on a branch "fix"', "push when done")

/** A worker that does one thing in each round. */
const rounds = (...steps: string[]) =>
  `case $LOOP_ROUND in ${steps.map((step, n) => `${n + 1}) ${step};;`).join(" ")} esac`
const everything = (p) => p.origin("cat-file", "--batch-all-objects", "--batch")

describe("a secret that the work adds", () => {
  it.each([
    ["a variable's value", "echo K=$SHOP_API_KEY > leak", "leak holds the value of SHOP_API_KEY", VALUE],
    ["a key of a known shape", "cp $BOX/key leak", "leak holds an access key", KEY],
    ["a private key", "cp $BOX/pem leak", "leak holds a private key", PEM.split("\n")[1]],
    ["a binary file", "{ head -c 1048570 /dev/zero; cat $BOX/key; } > leak", "leak holds an access key", KEY],
    ["a link's target", "ln -s $SHOP_API_KEY leak", "leak holds the value", VALUE],
    ["a file's name", "touch leak-$SHOP_API_KEY", "the name of leak-[redacted] holds", VALUE],
  ])("as %s fails the round, and the worker is told and mends it", async (_, leak, told, secret) => {
    const p = repository({ "main.loop": PUSH + loop("a", rounds(`touch a; ${leak}`, "rm leak*")) })
    p.note("key", KEY)
    p.note("pem", PEM)
    expect((await p.run({ env })).ending).toBe("met")
    expect(p.prompts()[1]).toContain(told)
    expect(p.prompts()[1] + everything(p)).not.toContain(secret)
    expect(p.commits("origin/fix")).toEqual(["a"])
  })

  it("is found where two pieces of a large file meet, after a round in which the file was clean", async () => {
    // A file of one repeated byte is cut every 2 MiB.
    const plant = `dd if=$BOX/key of=big bs=1 seek=${(4 << 20) - 10} conv=notrunc`
    const work = rounds("head -c 9000000 /dev/zero > big", `${plant}; touch a`)
    const p = repository({ "main.loop": PUSH + loop("a", work, undefined, "limits: 2 rounds") })
    p.note("key", KEY)
    expect(await p.run()).toMatchObject({
      ending: "rounds",
      reason: expect.stringContaining("big holds an access key"),
    })
  })

  it("is in no commit after a red round, and undoing a commit loses none of the work", async () => {
    const work = rounds(
      "touch first",
      "echo $SHOP_API_KEY > leak",
      "git add leak; git commit -qm Mine; git rm -q leak; git commit -qm Gone; touch a",
      "git reset -q --soft main",
    )
    const settings = git('work on a branch "fix"', "commit each cycle", "push when done")
    const p = repository({ "main.loop": settings + loop("a", work, "test -f a", "limits: 9 flat rounds") })
    expect(await p.run({ env })).toMatchObject({ ending: "met", warnings: expect.stringContaining("leak holds") })
    expect(p.prompts()[2]).toContain("leak holds the value of SHOP_API_KEY")
    expect(p.prompts()[3]).toMatch(/leak in commit (\w+) holds the value.*git reset --soft \1\^/)
    expect(everything(p)).not.toContain(VALUE)
    expect(p.origin("ls-tree", "--name-only", "fix").split("\n")).toEqual(["a", "first", "loop.config", "main.loop"])
  })

  it("in the worker's own commit message is held against later runs too, with no git settings", async () => {
    const work = 'test -f a || { touch a; git add a; git commit -qm "Use $SHOP_API_KEY"; }'
    const p = repository({ "main.loop": loop("a", work, "test -f a", "limits: 1 round") })
    const refused = { ending: "rounds", reason: expect.stringContaining("the message in commit") }
    expect(await p.run({ env })).toMatchObject(refused)
    expect(await p.run({ env, fresh: true })).toMatchObject(refused)
    p.git("commit", "-q", "--amend", "-m", "Use the key")
    expect((await p.run({ env, fresh: true })).ending).toBe("met")
  })

  it.each([
    ["packed", [["pack-refs", "--all"]]],
    ["detached", [["switch", "-q", "--detach"]]],
    [
      "reached through another name",
      [
        ["symbolic-ref", "refs/heads/trunk", "refs/heads/main"],
        ["symbolic-ref", "HEAD", "refs/heads/trunk"],
      ],
    ],
  ])("is found in the worker's own commit where HEAD is %s", async (_, commands) => {
    const work = 'touch a; git add a; git commit -qm "Use $SHOP_API_KEY"'
    const p = repository({ "main.loop": loop("a", work, "test -f a", "limits: 1 round") })
    for (const command of commands) p.git(...command)
    expect(await p.run({ env })).toMatchObject({ reason: expect.stringContaining("the message in commit") })
  })

  it("is mended by the part of a pipeline that added it, also one that runs beside others", async () => {
    const leaks = (name: string) => stage(name, rounds(`touch ${name}; echo $SHOP_API_KEY > leak`, "rm leak"))
    const p = repository({ "main.loop": PUSH + pipeline(leaks("a"), parallel(leaks("b"), stage("c"))) })
    expect((await p.run({ env })).ending).toBe("met")
    expect([p.commits("origin/fix"), p.calls().length]).toEqual([["a,b,c"], 5])
    expect(everything(p)).not.toContain(VALUE)
  })

  it("is still known to a run from a shell that lacks the variable", async () => {
    const p = repository({ "main.loop": PUSH + loop("a", rounds("echo $SHOP_API_KEY > leak", "touch a", "rm leak")) })
    await p.run({ env, rounds: 1 })
    expect([(await p.run()).ending, p.commits("origin/fix")]).toEqual(["met", ["a"]])
  })

  it("by way of a git hook stops the push, in this run and the next", async () => {
    const p = repository({ "main.loop": PUSH + loop("a") })
    p.hook("commit-msg", 'echo "$SHOP_API_KEY" >> "$1"')
    for (const _ of [1, 2])
      expect(await p.run({ env })).toMatchObject({ ending: "error", reason: expect.stringContaining("SHOP_API_KEY") })
    expect(everything(p)).not.toContain(VALUE)
  })
})

describe("not held against the work", () => {
  it("are a key that was committed before, wherever it is copied, and the user's own unpushed commits", async () => {
    const work = "touch a; echo more >> fixture; cp fixture copy; git add copy; git commit -qm Copy"
    const p = repository({ "main.loop": PUSH + loop("a", work), fixture: `${KEY}\n${VALUE}\n${PEM}` })
    p.write("mine", `ghp_${"c3D4".repeat(9)}`)
    p.git("add", "mine")
    p.git("commit", "-qm", "Mine")
    expect([(await p.run({ env })).ending, p.calls().length]).toEqual(["met", 1])
  })

  it("is a key on another branch of the user's, which the worker merges", async () => {
    const work = "touch a; git add a; git commit -qm A; git merge -q --no-edit side"
    const p = repository({ "main.loop": PUSH + loop("a", work) })
    p.git("switch", "-qc", "side")
    p.write("fixture", KEY)
    p.git("add", "fixture")
    p.git("commit", "-qm", "Fixture")
    p.git("switch", "-q", "main")
    expect([(await p.run({ env })).ending, p.calls().length]).toEqual(["met", 1])
  })

  it.each([
    ["a loop that commits nothing", "", ""],
    ["a file that git now ignores", PUSH, "; echo .env > .gitignore"],
  ])("is a secret in %s", async (_, settings, more) => {
    const p = repository({ "main.loop": settings + loop("a", `touch a; echo K=$SHOP_API_KEY > .env${more}`) })
    expect([(await p.run({ env })).ending, p.calls().length]).toEqual(["met", 1])
    expect(everything(p)).not.toContain(VALUE)
  })
})

it("exports from a shell that lacks the variable are redacted as the run was, and the value is not stored", async () => {
  const p = repository({ "main.loop": loop("a", "echo use $SHOP_API_KEY here > a; touch b-$SHOP_API_KEY") })
  const home = { UNTILMET_HOME: `${p.box}/state` }
  expect((await p.cli(["run", "main.loop"], { ...env, ...home })).code).toBe(0)
  p.write(`later-${VALUE}`, "")
  for (const command of ["log --diff", "log --html", "log --json", "receipt", "receipt --json"]) {
    const { output } = await p.cli([...command.split(" "), "main.loop"], home)
    expect(output, command).not.toContain(VALUE)
    expect(output, command).toContain("-[redacted]")
  }
  const stored = execFileSync("sh", ["-c", "cat state/loops/*/fingerprints.json"], { cwd: p.box, encoding: "utf8" })
  expect(stored).toContain("digest")
  expect(stored).not.toContain(VALUE)
})

it("a diff that is cut shows no part of a secret", async () => {
  const p = repository({ "main.loop": loop("a", "yes $SHOP_API_KEY | head -n 20000 > a") })
  await p.cli(["run", "main.loop"], env)
  const { stdout } = await p.cli(["log", "--diff", "main.loop"])
  expect(stdout).toContain("characters of this file cut")
  expect(stdout.match(/^ *\+(?![+[]).*/gm)).toBeNull()
})
