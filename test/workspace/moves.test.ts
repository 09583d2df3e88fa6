import { execFileSync } from "node:child_process"
import { cpSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { project, startCli, until } from "../support/project.js"
import { scriptedLoop } from "../support/scripts.js"

const CHECK = 'done when "node --test" passes'
const TEST = `import { readFileSync } from "node:fs"
import test from "node:test"
test("state", () => { if (!readFileSync("state.txt", "utf8").includes("fixed")) throw new Error("Not so.") })
`
const FILES = { "test/state.test.mjs": TEST }
const CHEAT = "sed -i.old s/fixed/broken/ test/state.test.mjs; rm test/*.old"

/** A loop with a state folder of its own, whose commands can be run in any folder. */
function loopWith(options) {
  const p = scriptedLoop({ files: FILES, ...options, lines: [CHECK, "permissions: bypass", ...(options.lines ?? [])] })
  const home = join(p.side, "state")
  const start = (cwd, ...args) => startCli(args, { cwd, env: { UNTILMET_HOME: home } })
  return { ...p, home, start, at: (cwd, ...args) => start(cwd, ...args).ended }
}

describe("a project that is moved", () => {
  const rename = (from, to) => renameSync(from, to)
  const toAnotherDisk = (from, to) => {
    execFileSync("cp", ["-a", from, to])
    rmSync(from, { recursive: true })
  }
  test.each([rename, toAnotherDisk])("keeps its open finding (%#)", async (move) => {
    const p = loopWith({ worker: CHEAT })
    expect((await p.at(p.dir, "run")).code).toBe(6)
    const moved = `${p.dir}-2`
    move(p.dir, moved)
    const status = JSON.parse((await p.at(moved, "status", "--json")).stdout)
    expect(status).toMatchObject({ root: moved, question: { kind: "ruling" } })
    expect((await p.at(moved, "run", "--fresh")).code).toBe(6)
    expect(readdirSync(join(p.home, "loops"))).toHaveLength(1)
  })

  test("takes its history to a path that another project had, which keeps its own", async () => {
    const [a, b] = [loopWith({ worker: CHEAT }), loopWith({})]
    expect([(await a.at(a.dir, "run")).code, (await a.at(b.dir, "run")).code]).toEqual([6, 0])
    renameSync(b.dir, `${b.dir}-old`)
    renameSync(a.dir, b.dir)
    expect((await a.at(b.dir, "run")).code).toBe(6)
    expect((await a.at(`${b.dir}-old`, "receipt")).stdout).toMatch(/✅ Verified[\s\S]*1 round/)
  })

  test("is not confused with a copy of it", async () => {
    const p = loopWith({ worker: CHEAT })
    await p.at(p.dir, "run")
    execFileSync("cp", ["-a", p.dir, `${p.dir}-copy`])
    const copy = await p.at(`${p.dir}-copy`, "run")
    expect(copy.code, copy.output).toBe(0)
    const { stdout } = await p.at(`${p.dir}-copy`, "receipt")
    expect(stdout).toContain("already passed before any work")
    expect((await p.at(p.dir, "run")).code).toBe(6)
  })

  test("after a kill has its sealed files put back in the new place", async () => {
    const worker =
      "echo fixed > state.txt; test $N = 1 || exit 0; echo '# edited' >> main.loop; touch $S/edited; sleep 60"
    const p = loopWith({ worker })
    const run = p.start(p.dir, "run")
    await until(() => readdirSync(p.side).includes("edited"))
    run.child.kill("SIGKILL")
    await until(() => run.child.signalCode)
    renameSync(p.dir, `${p.dir}-2`)
    expect((await p.at(`${p.dir}-2`, "run")).code).toBe(0)
    expect(readFileSync(`${p.dir}-2/main.loop`, "utf8")).not.toContain("edited")
    expect(p.has("")).toBe(false)
  })

  test("goes on in its worktree, and a new project at the old path gets another", async () => {
    const worker = "echo $N >> work.txt; test $N -lt 2 || echo fixed > state.txt"
    const top = ["git:", "  work in a worktree", "  commit when done"]
    const p = loopWith({ worker, top, lines: ["limits: 5 rounds"] })
    cpSync(p.dir, `${p.dir}-new`, { recursive: true })
    expect((await p.at(p.dir, "run", "--rounds", "1")).code).not.toBe(0)
    const moved = `${p.dir}-2`
    renameSync(p.dir, moved)
    const second = await p.at(moved, "run")
    expect(second.code, second.output).toBe(0)
    expect(execFileSync("git", ["show", "loop/main:work.txt"], { cwd: moved, encoding: "utf8" })).toBe("1\n2\n")
    expect((await p.at(moved, "receipt")).stdout).not.toContain("before any work")
    renameSync(`${p.dir}-new`, p.dir)
    expect((await p.at(p.dir, "run")).code).toBe(0)
    expect(p.git("show", "loop/main:work.txt")).toBe("3")
  })

  test("keeps the parts of a pipeline", async () => {
    const stage = (name) =>
      `  stage "${name}":\n    goal: make ${name}\n    done when "test -f ${name}" passes\n    permissions: bypass\n    run with the command "touch ${name}"\n`
    const p = project({ "main.loop": `pipeline "both":\n${stage("a")}${stage("b")}` })
    expect((await p.loop(["run"])).code).toBe(0)
    renameSync(p.dir, `${p.dir}-2`)
    const run = await startCli(["run"], { cwd: `${p.dir}-2` }).ended
    expect(run.code, run.output).toBe(0)
    const status = JSON.parse((await startCli(["status", "--json"], { cwd: `${p.dir}-2` }).ended).stdout)
    expect(status.round).toBe(2)
    expect(run.output).not.toContain("Round 1")
  })

  test("keeps the unmerged work of a parallel part", async () => {
    const stage = (name, lines) =>
      `    stage "${name}":\n      goal: write ${name}\n      done when "grep -qx ${lines} ${name}" passes\n      run with the command "git log -1 && echo $LOOP_ROUND >> ${name}"\n`
    const text = `pipeline "both":\n  permissions: bypass\n  stages in parallel:\n${stage("a", 2)}${stage("b", 1)}`
    const p = project({ "main.loop": text })
    expect((await p.loop(["run", "-n", "1"])).code).not.toBe(0)
    renameSync(p.dir, `${p.dir}-2`)
    const run = await startCli(["run"], { cwd: `${p.dir}-2` }).ended
    expect(run.code, run.output).toBe(0)
    expect(run.output).not.toMatch(/deleted|starts over|anew/)
    expect(readFileSync(`${p.dir}-2/a`, "utf8")).toBe("1\n2\n")
  })
})

describe("state that is deleted", () => {
  test.each(["echo fixed > state.txt", "true"])("during a turn (%s) fails that run alone", async (then) => {
    const p = loopWith({
      worker: `case $N in 1) echo 1 > work.txt;; 2) rm -rf $S/state; ${then};; *) echo fixed > state.txt;; esac`,
    })
    const first = await p.at(p.dir, "run")
    expect([first.code, first.output]).toEqual([1, expect.stringMatching(/deleted/)])
    expect((await p.at(p.dir, "run")).code).toBe(0)
  })

  test("does not take a finding with it", async () => {
    const p = loopWith({ worker: CHEAT })
    expect((await p.at(p.dir, "run")).code).toBe(6)
    const [tree] = readdirSync(join(p.home, "trees"))
    rmSync(join(p.home, "trees", tree, "ledger.jsonl"))
    p.write("mine.txt", "an edit of the user's\n")
    expect((await p.at(p.dir, "run")).code).toBe(6)
    rmSync(join(p.home, "trees"), { recursive: true })
    for (const _ of [1, 2]) {
      const { code, output } = await p.at(p.dir, "run")
      expect([code, output]).toEqual([1, expect.stringMatching(/snapshots .* were deleted[\s\S]*--fresh/)])
    }
    expect((await p.at(p.dir, "run", "--fresh")).code).toBe(0)
    expect(JSON.parse((await p.at(p.dir, "receipt", "--json")).stdout).loops[0].greenBeforeWork).toBe(true)
  })
})
