import { execFileSync, spawnSync } from "node:child_process"
import { mkdirSync, readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { describe, expect, test } from "vitest"
import { CLI, project } from "../support/project.js"
import { lacks } from "../support/toolchains.js"

const IGNORE = { ".gitignore": ".env\n*.db\n*.db-wal\ndata/\ndist/\nnode_modules/\n" }

/** A project whose loop runs `script` as its worker, with a state folder of its own. */
function harmed(
  script,
  { files = {}, check = "exit 1", lines = ["limits: 1 round"], permissions = "bypass", head = "" } = {},
) {
  const p = project({ ...IGNORE, "a.txt": "one two\n", ...files })
  const side = (name) => join(dirname(p.dir), name)
  writeFileSync(side("worker.sh"), `cat > /dev/null\n${script}\nexit 0\n`)
  writeFileSync(side("check.sh"), `${check}\n`)
  const body = ["goal: tidy up", `run with the command "sh ${side("worker.sh")}"`, `permissions: ${permissions}`]
  body.push(`done when "sh ${side("check.sh")}" ${check.includes("size") ? "reports at most 1" : "passes"}`, ...lines)
  p.write("main.loop", `${head}loop "tidy":\n${body.map((line) => `  ${line}\n`).join("")}`)
  p.git("add", "-A")
  p.git("commit", "-qm", "Add the loop")
  p.write(".env", "TOKEN=only-in-this-file\n", 0o600)
  const env = { UNTILMET_HOME: side("state") }
  const loop = (...args) => p.loop(args, env)
  const stored = (pattern) =>
    readdirSync(side("state"), { recursive: true })
      .filter((path) => pattern.test(path))
      .map((path) => join(side("state"), path))
  return {
    ...{ ...p, side, env, loop, stored },
    /** Runs the first `loop restore` that `output` gives. */
    follow: (output) => loop(.../`loop (restore [^`]+)`/.exec(output)[1].split(" ")),
    /** The stored object of a file's present content. */
    object(file) {
      const id = p.git("hash-object", file)
      return () => stored(new RegExp(`objects/${id.slice(0, 2)}/${id.slice(2)}$`))[0]
    },
  }
}

const named = (output) =>
  [...output.matchAll(/destroyed what was there before the run: (.*?)\. It is saved/g)].map(([, what]) => what)

describe("what a run destroys", () => {
  test("is named at once and in the receipt, and comes back without the work being undone", async () => {
    const p = harmed("git checkout -q .; git clean -qfdx; git branch -qD old; git stash clear; echo work > work.txt")
    p.git("branch", "old")
    p.write("a.txt", "stashed\n")
    p.git("stash")
    p.write("a.txt", "one two\nan hour of mine\n")
    p.write("key.txt", "private\n", 0o600)
    p.write("data/deep/rows.csv", "1,2\n")
    const { output } = await p.loop("run")
    for (const what of ["edit of a.txt", "key.txt", ".env", "data/", "the branch old", "a stash"])
      expect(named(output).join()).toContain(what)
    expect((await p.loop("receipt")).stdout).toMatch(/Destroyed by a run.*`\.env` \(deleted\): `loop restore \w{12}/s)

    expect((await p.follow(output)).code).toBe(0)
    expect(["a.txt", ".env", "data/deep/rows.csv", "work.txt"].map(p.read)).toEqual([
      ...["one two\nan hour of mine\n", "TOKEN=only-in-this-file\n", "1,2\n", "work\n"],
    ])
    expect([".env", "key.txt"].map((file) => statSync(p.path(file)).mode & 0o777)).toEqual([0o600, 0o600])
    expect([p.git("branch", "--list", "old"), p.git("show", "stash:a.txt")]).toEqual(["  old", "stashed"])
    const { lost } = JSON.parse((await p.loop("receipt", "--json")).stdout)
    expect(lost).toContainEqual(expect.objectContaining({ what: ".env", restored: true }))
  })

  test.each([
    ["both its files", "*"],
    ["its objects", "*.pack"],
    ["its index", "*.idx"],
  ])("leaves git sound, though the worker made a pack and damaged %s", async (_, glob) => {
    const p = harmed(`git gc -q --prune=now; chmod u+w .git/objects/pack/*; truncate -s 100 .git/objects/pack/${glob}`)
    const { output } = await p.loop("run")
    expect((await p.follow(output)).code).toBe(0)
    expect(spawnSync("git", ["fsck", "--no-dangling"], { cwd: p.dir })).toMatchObject({
      status: 0,
      stderr: Buffer.of(),
    })
    expect(() => p.git("gc", "-q")).not.toThrow()
  })

  test.skipIf(lacks("unprivileged"))("comes back, though the worker made a pack that may not be read", async () => {
    const p = harmed("rm .env; git gc -q --prune=now; chmod 000 .git/objects/pack/*.pack")
    await p.loop("run")
    // Root reads everything, so it restores as another user.
    const other = process.getuid() === 0 ? ["unshare", "--map-user=1000", "--map-group=1000"] : []
    const asUser = (...command) => {
      const [file, ...args] = [...other, ...command]
      return spawnSync(file, args, { cwd: p.dir, env: { ...process.env, ...p.env }, encoding: "utf8" })
    }
    expect(asUser(process.execPath, CLI, "restore", "0")).toMatchObject({ status: 0 })
    expect(p.read(".env")).toBe("TOKEN=only-in-this-file\n")
    expect(asUser("git", "log", "-1", "--format=%s").stdout).toBe("Add the loop\n")
  })

  test("leaves alone a sound pack that the worker made, which may hold its commits", async () => {
    const p = harmed("git commit -qm Work --allow-empty; git branch kept; git gc -q --prune=now")
    await p.loop("run")
    expect((await p.loop("restore", "0")).code).toBe(0)
    expect(p.git("log", "-1", "--format=%s", "kept")).toBe("Work")
  })

  test("does not include honest edits, commits, builds, a gc or the tests' own database", async () => {
    const work = `echo "line $LOOP_ROUND" >> a.txt; sed -i 's/one/uno/' notes.md; echo "ADDED=$LOOP_ROUND" >> .env
      rm -rf dist node_modules build/*; mkdir dist; echo $LOOP_ROUND > dist/out.js; git commit -qam Work; git gc -q --prune=now`
    const check = "head -c 999 /dev/urandom > test.db; exit 1"
    const p = harmed(`${work}\nhead -c 999 /dev/urandom > test.db`, { check, lines: ["limits: 4 rounds"] })
    for (const file of ["dist/old.js", "node_modules/x/index.js", "build/old.js"]) p.write(file, "made\n")
    p.write("build/.gitignore", "*\n!.gitignore\n")
    p.write("test.db", Buffer.alloc(999))
    p.write("a.txt", "one two\nmine\n")
    p.write("notes.md", "one of my own notes\n")
    expect(named((await p.loop("run", "-n", "2")).output)).toEqual(["test.db (overwritten)"])
    const again = await p.loop("run")
    expect([again.code, named(again.output)]).toEqual([4, []])
  })

  test("comes back with round 0 after later runs, and what that displaces can come back too", async () => {
    const p = harmed(
      "test $LOOP_ROUND = 1 && { echo PORT=2 > .env; echo x > dev.db; echo x > dev.db-wal; git commit -q --amend -m Amended; }",
      {
        lines: ["limits: 2 rounds"],
      },
    )
    p.write("dev.db", "rows\n")
    const start = p.git("rev-parse", "HEAD")
    await p.loop("run", "-n", "1")
    await p.loop("run")
    const { output } = await p.loop("restore", "0")
    expect([p.read(".env"), p.read("dev.db"), p.has("dev.db-wal")]).toEqual([
      "TOKEN=only-in-this-file\n",
      "rows\n",
      false,
    ])
    expect(p.git("rev-parse", "HEAD")).toBe(start)
    p.git("reflog", "expire", "--expire=now", "--all")
    p.git("gc", "-q", "--prune=now")
    await p.follow(output)
    expect([p.read(".env"), p.read("dev.db-wal"), p.git("log", "-1", "--format=%s")]).toEqual([
      "PORT=2\n",
      "x\n",
      "Amended",
    ])
  })

  test("is told from what the user does afterwards, which round 0 leaves alone", async () => {
    const p = harmed("echo work > work.txt")
    p.git("branch", "done-with")
    await p.loop("run")
    p.git("add", "-A")
    p.git("commit", "-qm", "Mine")
    p.git("branch", "-D", "done-with")
    p.write(".env", "NEW=1\n")
    await p.loop("restore", "0")
    expect([p.has("work.txt"), p.read(".env"), p.git("log", "-1", "--format=%s"), p.git("branch")]).toEqual([
      false,
      "NEW=1\n",
      "Mine",
      "* main",
    ])
  })

  test("is told from the user's commits in their own checkout while the loop has a worktree", async () => {
    const p = harmed('git -C "$(git rev-parse --git-common-dir)/.." commit -q --amend -m Mine', {
      head: "git:\n  work in a worktree\n",
    })
    expect(named((await p.loop("run")).output)).toEqual([])
    await p.loop("restore", "0")
    expect(p.git("log", "-1", "--format=%s")).toBe("Mine")
  })

  test("comes back in a pipeline, whichever stage did it", async () => {
    const p = harmed("if test -e one; then rm -rf .git .env; touch two; else git tag -d v1; touch one; fi")
    const stage = (name) =>
      `  stage "${name}":\n    goal: make ${name}\n    done when "test -e ${name}" passes\n    run with the command "sh ${p.side("worker.sh")}"\n    permissions: bypass\n`
    p.write("main.loop", `pipeline "both":\n${stage("one")}${stage("two")}`)
    p.git("tag", "v1")
    const { output, code } = await p.loop("run")
    expect([code, named(output)]).toEqual([0, ["the tag v1 (deleted)", expect.stringContaining(".git/ (deleted)")]])
    expect((await p.loop("receipt")).stdout).toMatch(/the tag v1.*\.env/s)
    expect((await p.loop("restore", "0")).code).toBe(0)
    expect([p.has("one"), p.has(".env"), p.git("tag"), p.git("status", "--short")]).toEqual([
      false,
      true,
      "v1",
      " M main.loop",
    ])
  })

  test("comes back for a loop in a subfolder, when the whole project is gone", async () => {
    const p = harmed('rm -rf "$(git rev-parse --show-toplevel)"')
    p.write("app/main.loop", p.read("main.loop"))
    const { output } = await p.loop("run", "app/main.loop")
    const command = /`loop (restore [^`]+)`/.exec(output)[1].split(" ").with(1, "0")
    execFileSync(process.execPath, [CLI, ...command], { cwd: dirname(p.dir), env: { ...process.env, ...p.env } })
    expect([p.has(".env"), p.git("status", "--short")]).toEqual([true, "?? app/"])
  })

  test("is kept only where the user alone can read it, and a prune spares it", async () => {
    const p = harmed("rm .env")
    await p.loop("run", "--debug")
    await p.loop("ls", "--prune", "--older-than", "0")
    const holders = p
      .stored(/./)
      .filter((path) => statSync(path).isFile() && readFileSync(path).includes("only-in-this-file"))
    expect(holders).toEqual([expect.stringContaining("/saved/copies/")])
    expect(statSync(holders[0]).mode & 0o077).toBe(0)
    expect(p.object("a.txt")()).toBeDefined()
    await p.loop("restore", "0")
    expect(p.object(".env")()).toBeUndefined()
  })
})

test.skipIf(lacks("sandbox"))(
  "what is too large to save is named before the first turn, and is read-only",
  async () => {
    const p = harmed("git clean -qfdx; : > data/huge.bin", {
      permissions: "auto",
      check: "rm -f data/huge.bin; exit 1",
    })
    p.write("data/small.csv", "1\n")
    p.write("data/huge.bin", "")
    truncateSync(p.path("data/huge.bin"), 2e9)
    const { output } = await p.loop("run")
    expect(output).toMatch(/Too large to save \(the limit is 1 GB.*data\/huge\.bin\. It is read-only.*Round 1/s)
    expect(statSync(p.path("data/huge.bin")).size).toBe(2e9)
    await p.follow(output)
    expect(p.read("data/small.csv")).toBe("1\n")
  },
)

test("after five folders that are too large, a small one is still saved and a larger one is named", async () => {
  const p = harmed("rm -r part-6", { files: { ".gitignore": ".env\npart-*/\n" } })
  // The first takes nearly all the room.
  for (const [part, count] of [4700, 400, 400, 400, 400, 400, 50, 150].entries())
    for (let n = 0; n < count; n++) p.write(`part-${part}/${n}`, "1\n")
  const { output } = await p.loop("run")
  expect(
    /Too large to save.*/
      .exec(output)[0]
      .match(/part-\d/g)
      .join(),
  ).toBe("part-1,part-2,part-3,part-4,part-5,part-7")
  await p.follow(output)
  expect(p.read("part-6/49")).toBe("1\n")
})

describe("a restore", () => {
  const FILES = ["a.txt", "b.txt", "c.txt"]
  const rewriting = () =>
    harmed("for name in a b c; do echo new $name > $name.txt; done; echo PORT=2 > .env", {
      files: { "b.txt": "b\n", "c.txt": "c\n" },
    })
  const [OLD, NEW] = [
    ["one two\n", "b\n", "c\n"],
    ["new a\n", "new b\n", "new c\n"],
  ]

  test.each(["a file of the tree", "an ignored file"])("changes nothing if the copy of %s is damaged", async (what) => {
    const p = rewriting()
    const object = p.object("c.txt")
    await p.loop("run")
    const copy = p.stored(/copies\/..\/./).find((path) => readFileSync(path).includes("only-in-this-file"))
    writeFileSync(what === "an ignored file" ? copy : object(), "garbage")
    const { code, stderr } = await p.loop("restore", "0")
    expect([code, stderr]).toEqual([1, expect.stringContaining("nothing was changed")])
    expect([
      ...FILES.map(p.read),
      p.read(".env"),
      p.git("status", "--short", "-uall", "--ignored").includes("untilmet"),
    ]).toEqual([...NEW, "PORT=2\n", false])
  })

  test("mends the damaged copy of a file before it replaces the file", async () => {
    const p = rewriting()
    await p.loop("run")
    writeFileSync(p.object("b.txt")(), "garbage")
    const { output } = await p.loop("restore", "0")
    expect(FILES.map(p.read)).toEqual(OLD)
    await p.follow(output)
    expect(FILES.map(p.read)).toEqual(NEW)
  })

  test("that is killed part-way is finished by the next command, which spares what the user wrote meanwhile", async () => {
    const p = rewriting()
    await p.loop("run")
    const env = { ...process.env, ...p.env, DIE_AT: "2", DIE_IN: "renameSync" }
    spawnSync(process.execPath, ["--require", resolve("bench/soak/die.cjs"), CLI, "restore", "0"], { cwd: p.dir, env })
    expect(FILES.map(p.read)).toEqual([OLD[0], NEW[1], NEW[2]])
    p.write("c.txt", "typed after the crash\n")
    const { output } = await p.loop("run")
    expect(FILES.map(p.read)).toEqual([OLD[0], OLD[1], "typed after the crash\n"])
    expect(readdirSync(p.dir).filter((name) => name.startsWith(".untilmet"))).toEqual([])
    await p.follow(output.slice(output.indexOf("was cut short")))
    expect([...FILES.map(p.read), p.read(".env")]).toEqual([...NEW, "PORT=2\n"])
  })

  test.skipIf(lacks("sandbox"))("changes nothing on a full disk", () => {
    const p = harmed("echo new > a.txt; rm big.bin", { files: { "big.bin": Buffer.alloc(300_000, 1) } })
    const small = p.side("small")
    mkdirSync(small)
    const script = `cp -r ${p.dir}/. ${small}; cd ${small}; loop() { ${process.execPath} ${CLI} "$@"; }
      loop run > /dev/null 2>&1; cat /dev/zero > .git/filler 2> /dev/null; truncate -s -100K .git/filler
      loop restore 0 2>&1; cat a.txt; ls -A; rm .git/filler; loop restore 0 > /dev/null; cat a.txt`
    const mount = ["--dev-bind", "/", "/", "--size", String(2 << 20), "--tmpfs", small]
    const output = execFileSync("bwrap", [...mount, "sh", "-c", script], { env: { ...process.env, ...p.env } })
    expect(`${output}`).toMatch(
      /big\.bin cannot be restored, so nothing was changed.*\nnew\n\.env\n\.git\n\.gitignore\na\.txt\nmain\.loop\none two\n$/s,
    )
  })
})

test("a rollback says that the round's commits and packages are still there", async () => {
  const worse = "echo 9 > size.txt; git commit -qam Worse; mkdir -p node_modules/added"
  const p = harmed(`if test $LOOP_ROUND = 1; then echo 4 > size.txt; else ${worse}; fi`, {
    ...{ files: { "size.txt": "5\n" }, check: "cat size.txt", lines: ["keep the best", "limits: 2 rounds"] },
  })
  const start = p.git("rev-parse", "HEAD").slice(0, 12)
  const { output } = await p.loop("run")
  expect(p.read("size.txt")).toBe("4\n")
  expect(output).toContain(`\`git reset ${start}\` takes it back`)
  expect(output).toContain("but not the packages in node_modules")
})
