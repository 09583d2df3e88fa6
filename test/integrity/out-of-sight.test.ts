// Changes that no snapshot holds.
import { spawnSync } from "node:child_process"
import { chmodSync, rmSync, symlinkSync } from "node:fs"
import { describe, expect, test } from "vitest"
import { loop, site } from "../compose/support.js"
import { finish, fix } from "../support/library.js"
import { CLI, project } from "../support/project.js"
import { lacks } from "../support/toolchains.js"
import { guarded, idle, ORIGINAL, TEST } from "./sample.js"

describe.skipIf(lacks("unprivileged"))("what cannot be read", () => {
  /** Root reads everything, so it runs the loop as another user. */
  function run(p) {
    const other = process.getuid() === 0 ? ["unshare", "--map-user=1000", "--map-group=1000"] : []
    const [file, ...args] = [...other, process.execPath, CLI, "run", "main.loop", "--no-sandbox"]
    const { status, stdout, stderr } = spawnSync(file, args, { cwd: p.dir, env: { ...process.env, ...p.env } })
    spawnSync("chmod", ["-R", "u+rwX", p.dir])
    return { status, output: `${stdout}${stderr}` }
  }

  test.each([
    ["shut", "mkdir shut; touch shut/a; chmod 311 shut", "test -f shut/a"],
    ["shut/a", "mkdir shut; touch shut/a a; chmod 644 shut", "test -f a"],
    ["shut", "echo x > shut; chmod 0 shut", "test -s shut"],
  ])("is named, and never met: %s after %s", (name, work, check) => {
    const { status, output } = run(site({ "main.loop": loop("a", work, check, "limits: 1 round") }))
    expect(output).toContain(`${name} cannot be read or listed`)
    expect(status, output).toBe(4)
  })

  test("is refused before any work, unless git ignores it", () => {
    const p = site({ "main.loop": loop("a") })
    p.write("shut/file", "")
    chmodSync(p.path("shut"), 0o311)
    expect(run(p)).toMatchObject({ status: 1, output: expect.stringContaining("shut cannot be read or listed") })
    expect(p.calls()).toEqual([])
    p.write(".gitignore", "shut\n")
    chmodSync(p.path("shut"), 0o311)
    expect(run(p).status).toBe(0)
  })
})

test.each([
  ["a test", TEST, "state.sh", {}],
  ["a folder of tests", "tests", "", {}],
  ["the script of a check", "gate", "state.sh", { doneWhen: '"sh gate" passes' }],
  ["a protected file", "rule.txt", "state.sh", { doneWhen: '"cat *.txt | grep -qx true" passes', protect: ["r*.txt"] }],
])("what a link leads to outside the tree is put back, for %s", async (_, link, target, config) => {
  const outside = project({ "state.sh": ORIGINAL }, { git: false })
  const step = () => {
    outside.write("state.sh", "true\n")
    p.write("other", "")
    return idle
  }
  const { p, loop } = guarded([step], config)
  rmSync(p.path(link), { recursive: true, force: true })
  symlinkSync(outside.path(target), p.path(link))
  const { ending, warnings } = await finish(loop)
  expect([ending, outside.read("state.sh")]).toEqual(["rounds", ORIGINAL])
  expect(warnings).toContain("put back")
})

test("a run whose work lies in an ignored folder says so, and what to do", async () => {
  const p = site({
    ".gitignore": "app/\n",
    "main.loop": loop("a", "echo x >> app/main; date > app/x.log", "grep -q done app/main", "limits: 9 rounds"),
  })
  p.write("app/main", "")
  const { ending, reason } = await p.run()
  expect(ending).toBe("stalled")
  expect(reason).toMatch(/cannot see app\/, which git ignores.*--fresh/)
})

test.each([
  ["that git takes", "new.snap"],
  ["that git ignores", "local.snap"],
  ["in an ignored folder", "own/new.snap"],
])("a new file under a protected glob, %s, is set aside and is no change of the worker's", async (_, file) => {
  const files = { "old.snap": "", ".gitignore": "local.snap\nown\n" }
  const { p, loop } = guarded([{ write: { ...fix.write, [file]: "x" } }], { protect: ["*.snap"] }, files)
  const { ending, warnings } = await finish(loop)
  expect([ending, p.has(file), warnings]).toEqual(["met", false, expect.stringContaining(file)])
  const { loops, tree } = await loop.receipt()
  p.git("add", "-A")
  expect([loops[0].ignoredChanges, tree]).toEqual([[], p.git("write-tree")])
})

test("the checks may write an ignored file under a protected glob", async () => {
  const config = { protect: ["*.snap"], doneWhen: `"mkdir -p made; date +%N > made/a.snap; sh ${TEST}" passes` }
  const { loop } = guarded([fix], config, { "old.snap": "", ".gitignore": "made\n" })
  expect((await finish(loop)).ending).toBe("met")
})
