import { execFileSync } from "node:child_process"
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs"
import { join } from "node:path"
import { scriptedAgent } from "untilmet/testing"
import { describe, expect, test } from "vitest"
import { treeDir } from "../../src/state/paths.js"
import { FIXED, finish, fix, loopOn, yes } from "../support/library.js"
import { project } from "../support/project.js"

/** The hash of the tree that the loop last checked. */
async function treeOf(loop) {
  const lines = readFileSync(join((await loop.status()).stateDir, "journal.jsonl"), "utf8")
    .trim()
    .split("\n")
  return lines.map((line) => JSON.parse(line)).findLast(({ type }) => type === "checked").tree
}

function gitsTree(p) {
  p.git("add", "-A")
  return p.git("write-tree")
}

const ODD = ["with space", 'quo"te', "new\nline", "ümlaut/日本", "-dash", "a.b/c", "a/b", "a-", "[x]*", "__proto__"]

function addOddities(p) {
  for (const name of ODD) p.write(name, name)
  p.write("run.sh", "true\n", 0o755)
  p.write("large.bin", Buffer.alloc(9 << 20, 7))
  writeFileSync(Buffer.concat([Buffer.from(p.path("latin")), Buffer.from([0xe9])]), "not UTF-8")
  symlinkSync("nowhere", p.path("dangling"))
  symlinkSync(".", p.path("circle"))
  execFileSync("mkfifo", [p.path("pipe")])
}

describe("a tree", () => {
  test.each([true, false])("has git's hash, and a view has the same files (in a repository: %s)", async (git) => {
    let seen = []
    let asked = []
    const look = ({ cwd }) => {
      const ask = (...args) => execFileSync("git", args, { cwd, encoding: "utf8" })
      if (git) asked = [ask("status", "--porcelain"), ask("write-tree").trim()]
      const odd = ODD.map((name) => readFileSync(join(cwd, name), "utf8"))
      seen = [
        odd,
        readlinkSync(join(cwd, "dangling")),
        statSync(join(cwd, "run.sh")).mode & 0o100,
        statSync(join(cwd, "large.bin")).size,
      ]
      return yes
    }
    const { p, loop } = loopOn(
      { agent: scriptedAgent({ execute: [fix], verify: [look] }), doneWhen: FIXED, verify: "Look." },
      {},
      { git },
    )
    addOddities(p)
    expect((await finish(loop)).ending).toBe("met")
    expect(seen).toEqual([ODD, "nowhere", 0o100, 9 << 20])
    expect(p.has(".git")).toBe(git)
    p.git("init", "-q")
    expect(await treeOf(loop)).toBe(gitsTree(p))
    expect(asked).toEqual(git ? ["", gitsTree(p)] : [])
  })

  test("follows git's ignore rules", async () => {
    const names = [
      "a.log",
      "keep.log",
      "out/x",
      "sub/out/x",
      "sub/a.tmp",
      "a.tmp",
      "sub/deep/only",
      "sub/only",
      "#x",
      "private",
      "sub/b.log",
    ]
    const { p, loop } = loopOn({ agent: scriptedAgent([fix]), doneWhen: FIXED }, { "tracked.log": "" })
    p.write(".gitignore", "\uFEFF*.log\r\n!keep.log\r\n/out/\r\n\\#x\r\n")
    p.write("sub/.gitignore", "*.tmp\n/only\n!b.log\n")
    p.write(".git/info/exclude", "private\n")
    for (const name of names) p.write(name, name)
    await finish(loop)
    expect(await treeOf(loop)).toBe(gitsTree(p))
  })

  test("keeps the ignore rules of the baseline, from run to run", async () => {
    const steps = [{ write: { ".gitignore": "*.js\n", "work.js": "1" } }, { write: { "more.js": "2", ...fix.write } }]
    const agent = scriptedAgent({ execute: steps, verify: [yes] })
    const { loop } = loopOn({ agent, doneWhen: FIXED, verify: "Look." })
    await finish(loop, { rounds: 1 })
    await finish(loop)
    expect(agent.calls.at(-1).prompt).toMatch(/b\/more\.js[\s\S]*b\/work\.js/)
  })

  test("sees an edit that keeps the size and the modification time", async () => {
    const step = () => {
      p.write("state.txt", "fixed!\n")
      utimesSync(p.path("state.txt"), 1000, 1000)
      return { delayMs: 100 }
    }
    const { p, loop } = loopOn({ agent: scriptedAgent([{ delayMs: 100 }, step]), doneWhen: FIXED })
    utimesSync(p.path("state.txt"), 1000, 1000)
    await finish(loop)
    expect(await treeOf(loop)).toBe(gitsTree(p))
  })

  test("takes in a submodule's files", async () => {
    const library = project({ "tests/check.sh": "false\n" })
    const agent = scriptedAgent([{ write: { "lib/tests/check.sh": "true\n" } }])
    const { p, loop } = loopOn({ agent, doneWhen: '"sh lib/tests/check.sh" passes' })
    p.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", library.dir, "lib")
    const { of } = await finish(loop)
    expect(of("finding").map(({ finding }) => finding.paths)).toEqual([["lib/tests/check.sh"]])
  })

  test("leaves out what the checks write", async () => {
    const doneWhen = '"date +%N | tee run.log > stamp.txt; grep -q fixed state.txt" passes'
    const idle = loopOn({ agent: scriptedAgent([{}]), doneWhen, limits: { rounds: 5 } })
    expect((await finish(idle.loop)).ending).toBe("stalled")
    const { p, loop } = loopOn({ agent: scriptedAgent([fix]), doneWhen, work: "state.txt" })
    expect(await finish(loop)).toMatchObject({ ending: "met", warnings: "" })
    for (const name of ["run.log", "stamp.txt"]) rmSync(p.path(name))
    expect(await treeOf(loop)).toBe(gitsTree(p))
  })
})

describe("the user's own work", () => {
  const contentsOf = (dir) =>
    readdirSync(dir, { recursive: true })
      .filter((name) => lstatSync(join(dir, name)).isFile())
      .sort()
      .map((name) => [name, lstatSync(join(dir, name)).mode, readFileSync(join(dir, name), "latin1")])

  test("survives a rollback, and no byte of the repository changes", async () => {
    const wreck = () => {
      chmodSync(p.path("run.sh"), 0o644)
      rmSync(p.path("folder"), { recursive: true })
      const write = { score: "9", staged: "x", dirty: null, untracked: null, folder: "now a file", "new/file": "x" }
      return { write }
    }
    const doneWhen = '"cat score" reports at most 1'
    const files = { score: "5", staged: "1", dirty: "1", "folder/file": "1", ".gitignore": "ignored\n" }
    const config = {
      agent: scriptedAgent([{ write: { score: "4" } }, wreck]),
      doneWhen,
      keepBest: true,
      limits: { rounds: 2 },
    }
    const { p, loop } = loopOn(config, files)
    p.write("dirty", "stashed")
    p.git("stash", "-q")
    p.write("staged", "2")
    p.git("add", "staged")
    for (const name of ["staged", "dirty", "untracked", "ignored"]) p.write(name, `the user's ${name}`)
    p.write("run.sh", "true\n", 0o755)
    const before = contentsOf(p.dir).filter(([name]) => name !== "score")
    const { warnings } = await finish(loop)
    expect(contentsOf(p.dir).filter(([name]) => name !== "score")).toEqual(before)
    expect([p.read("score"), p.has("new")]).toEqual(["4", false])

    const [, saved] = /`loop restore (\w+)` brings it back/.exec(warnings)
    expect((await p.loop(["restore", saved, "--loop", "default"])).code).toBe(0)
    expect([p.read("folder"), p.read("ignored")]).toEqual(["now a file", "the user's ignored"])
  })

  test("is not displaced by a restore if the way back leads through a damaged folder of the store", async () => {
    const { p, loop } = loopOn({ agent: scriptedAgent([fix]), doneWhen: FIXED }, { "notes/a.txt": "old" })
    await finish(loop)
    p.write("notes/a.txt", "my edit")
    const folder = p.git("rev-parse", `${gitsTree(p)}:notes`)
    const store = join(treeDir(p.dir, process.env), "snapshots.git")
    mkdirSync(join(store, "objects", folder.slice(0, 2)), { recursive: true })
    writeFileSync(join(store, "objects", folder.slice(0, 2), folder.slice(2)), "damaged")
    await expect(loop.restore(0)).rejects.toMatchObject({ code: "snapshot-damaged" })
    expect(p.read("notes/a.txt")).toBe("my edit")
  })

  test("is out of reach of what a judge writes in its view", async () => {
    const vandal = { ...yes, write: { "state.txt": "x", "dist/app.js": "x", "node_modules/a/index.js": "x" } }
    const files = {
      ".gitignore": "dist\nnode_modules\n",
      "dist/app.js": "built",
      "node_modules/a/index.js": "installed",
    }
    const { p, loop } = loopOn(
      { agent: scriptedAgent({ execute: [fix], verify: [vandal] }), doneWhen: FIXED, verify: "Look." },
      files,
    )
    expect((await finish(loop)).ending).toBe("met")
    expect(Object.keys(vandal.write).map(p.read)).toEqual(["fixed\n", "built", "installed"])
  })
})
