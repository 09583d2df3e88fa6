import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { dirname, join } from "node:path"
import { describe, expect, test } from "vitest"
import { runProcess } from "../../src/process/run.js"
import { createSpawn } from "../../src/process/spawn.js"
import { confinedLayout } from "../../src/workspace/sandbox/layout.js"
import { repositoryOf } from "../../src/workspace/sandbox/repository.js"
import { seatbeltOptions } from "../../src/workspace/sandbox/seatbelt.js"
import { confinedSpawn, detectSandbox } from "../../src/workspace/sandbox.js"
import { ownerProgram, scratch, sh, startOwner, tagged } from "../process/programs.js"
import { project, until } from "../support/project.js"
import { lacks } from "../support/toolchains.js"

const sandbox = detectSandbox(process.env)
const home = process.env.HOME as string
const plain = (workTree, more = {}) => ({
  workTree,
  write: true,
  writable: [],
  readOnly: [],
  hidden: [],
  visible: [],
  ...more,
})
const confined = (dir, command, more = {}, options = {}) =>
  sh(confinedSpawn(createSpawn(), sandbox, plain(dir, more)), command, { cwd: dir, ...options })
/** Which of the commands succeed. */
async function succeeding(dir, commands: string[], more = {}) {
  const { stdout, stderr } = await confined(
    dir,
    commands.map((c, i) => `(${c}) >/dev/null 2>&1 && echo ${i};`).join(" "),
    more,
  )
  expect(stderr).toBe("")
  return stdout
    .split("\n")
    .filter(Boolean)
    .map((index) => commands[index])
}

describe("detection", () => {
  test("says why there is none", async () => {
    expect(detectSandbox({ UNTILMET_SANDBOX: "off" })).toEqual({ kind: "none", why: "UNTILMET_SANDBOX is off" })
    expect(() => detectSandbox({ UNTILMET_SANDBOX: "of" })).toThrow('UNTILMET_SANDBOX is "of"')
  })

  test.runIf(process.platform === "linux")("really tries bubblewrap", async () => {
    const PATH = scratch()
    expect(detectSandbox({ PATH })).toMatchObject({ why: expect.stringContaining("not installed") })
    fs.writeFileSync(join(PATH, "bwrap"), "#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1", { mode: 0o755 })
    expect(detectSandbox({ PATH })).toMatchObject({ why: expect.stringContaining("bwrap: No permissions") })
  })
})

describe.skipIf(lacks("sandbox"))("in bubblewrap", () => {
  test("a worker writes the tree, temporary files, caches and granted paths, and nothing else of the user's", async () => {
    const p = project({ "a.txt": "a" }, { name: `it's "ü" here` })
    const sibling = join(dirname(p.dir), "sibling")
    execFileSync("git", ["init", "-q", sibling])
    fs.mkdirSync(process.env.UNTILMET_HOME as string, { recursive: true })
    const allowed = [
      "echo b > a.txt",
      "touch $TMPDIR/log",
      "rm $(mktemp -p /tmp)",
      "touch ~/.cache/x ~/.npm/x",
      "touch ~/granted/x",
    ]
    const refused = ["touch ~/.bashrc", "touch $UNTILMET_HOME/x", `touch ${sibling}/x`, "test -w /etc", "mv ~ ~.old"]
    const git = ["touch .git/hooks/pre-commit", "git config a.b c", "mv .git .old"]
    expect(await succeeding(p.dir, [...allowed, ...refused, ...git], { writable: [join(home, "granted")] })).toEqual(
      allowed,
    )
    expect(p.read("a.txt")).toBe("b\n")
  })

  test("with write off, the tree and its repository cannot change", async () => {
    const p = project({ "sub/a": "a" })
    const commands = ["cat a", "touch b", "rm a", "touch ../c", "git tag x", `mv ${dirname(p.dir)} $TMPDIR/moved`]
    expect(await succeeding(p.path("sub"), commands, { write: false })).toEqual(["cat a"])
  })

  test("a read-only path survives renaming, and its neighbours still move freely", async () => {
    const p = project({ "a/b/bar": "bar", "a/b/free": "", "spec/x": "" })
    const refused = ["echo > a/b/bar", "rm a/b/bar", "mv a/b a/c", "mv a z", "ln a/b/bar hard", "touch spec/new"]
    const readOnly = [p.path("a/b/bar"), p.path("spec")]
    expect(await succeeding(p.dir, [...refused, "git mv a/b/free free"], { readOnly })).toEqual([
      "git mv a/b/free free",
    ])
    expect(p.read("a/b/bar")).toBe("bar")
  })

  test("a work tree inside a read-only project folder is writable", async () => {
    const p = project({ "workspace/bar": "", "workspace/a": "" })
    const allowed = ["echo b > a", "git commit -qam Work"]
    const more = { readOnly: [p.dir, p.path("workspace/bar")] }
    const refused = ["touch ../x", "rm bar", "touch ../.git/hooks/x"]
    expect(await succeeding(p.path("workspace"), [...allowed, ...refused], more)).toEqual(allowed)
  })

  test("a missing read-only path is moved aside, a link is put back, and no placeholder shows", async () => {
    const p = project({ real: "rules" })
    const outside = scratch()
    fs.writeFileSync(join(outside, "settings"), "the user's")
    fs.symlinkSync("real", p.path("link"))
    const moved = {}
    const readOnly = ["NOTES.md", "link", "conf/settings", "untouched/x"].map(p.path)
    const command = `ls; echo planted > NOTES.md; rm link; echo other > link; ln -s ${outside} conf`
    const result = await confined(p.dir, command, { readOnly, onSetAside: (path, keptAt) => (moved[path] = keptAt) })
    expect(result.stdout).toBe("link\nreal\n")
    expect(fs.readdirSync(p.dir).sort()).toEqual([".git", "link", "real"])
    expect(p.read("link")).toBe("rules")
    expect(Object.keys(moved)).toEqual(["NOTES.md", "link", "conf"].map(p.path))
    expect(fs.readFileSync(moved[p.path("NOTES.md")], "utf8")).toBe("planted\n")
    expect(fs.readdirSync(outside)).toEqual(["settings"])
  })

  test("hidden paths are masked, less what is visible or writable in them", async () => {
    const p = project({ "unseen/t": "secret", "key.txt": "secret" })
    const state = project({ journal: "secret", "notes/1.md": "note" }, { git: false })
    const more = {
      hidden: [p.path("unseen"), p.path("key.txt"), state.dir, p.path("absent")],
      visible: [state.path("notes")],
      writable: [state.path("scratch")],
      readOnly: [p.path("unseen/t"), state.path("journal"), state.dir],
    }
    const allowed = [`grep note ${state.path("notes/1.md")}`, `touch ${state.path("scratch/x")}`]
    const refused = [
      "cat unseen/t",
      "grep secret key.txt",
      "touch unseen/x",
      "mv unseen seen",
      `cat ${state.path("journal")}`,
      `touch ${state.path("notes/2.md")}`,
    ]
    expect(await succeeding(p.dir, [...allowed, ...refused], more)).toEqual(allowed)
    expect(p.has("absent")).toBe(false)
  })

  test("ordinary work goes: installing, serving, committing", async () => {
    const p = project({
      "package.json": "{}",
      "dep/package.json": '{"name":"dep","version":"1.0.0"}',
      "dep/index.js": "module.exports = 'served'",
      "serve.js": `const s = require("http").createServer((_, r) => r.end(require("dep"))).listen(0, "127.0.0.1", async () => {
        console.log(await (await fetch("http://127.0.0.1:" + s.address().port)).text()); process.exit() })`,
    })
    const install = "npm install --offline --no-audit --silent --install-links ./dep"
    const result = await confined(p.dir, `${install} && node serve.js > /dev/stdout && git commit -qam Work`)
    expect(result).toMatchObject({ code: 0, stdout: "served\n", stderr: "" })
    expect(p.git("log", "-1", "--format=%s")).toBe("Work")
  })

  test("a linked worktree can commit, but not touch the main tree or git's settings", async () => {
    const p = project({ a: "a" })
    const linked = join(scratch(), "linked")
    p.git("worktree", "add", "-q", linked)
    const commit = "echo b > a && git commit -qam Linked"
    const refused = [`touch ${p.path("a")}`, "git config a.b c", `touch ${p.path(".git/hooks/x")}`, "echo > .git"]
    expect(await succeeding(linked, [commit, ...refused], { readOnly: [p.dir] })).toEqual([commit])
  })

  test("a .git file that names someone else's repository opens nothing", async () => {
    const other = join(home, "other")
    execFileSync("git", ["init", "-q", other])
    const p = project({ ".git": `gitdir: ${other}/.git\n` }, { git: false })
    expect(await succeeding(p.dir, [`touch ${other}/.git/x`])).toEqual([])
  })

  test("a missing program gives 127", async () => {
    const dir = scratch()
    const launch = { file: "no-such-program", args: [], cwd: dir, env: process.env }
    expect((await runProcess(confinedSpawn(createSpawn(), sandbox, plain(dir)), launch)).code).toBe(127)
  })

  test("a granted file that does not exist is refused by name", async () => {
    await expect(confined(scratch(), "true", { writable: [join(home, "out.log")] })).rejects.toThrow("out.log")
  })

  test("too many paths are refused by name", async () => {
    const p = project(Object.fromEntries(Array.from({ length: 2001 }, (_, i) => [`f${i}`, ""])), { git: false })
    await expect(confined(p.dir, "true", { readOnly: fs.readdirSync(p.dir).map(p.path) })).rejects.toThrow(
      "whole folders",
    )
  })

  test("a stop is polite, and not even an untraceable process is left", async () => {
    const { env, alive } = tagged()
    const abort = new AbortController()
    const command = "trap 'echo tidied; exit' TERM; (env -i TAG=$TAG setsid sleep 600 &); sleep 600 & echo up; wait"
    const result = await confined(scratch(), command, {}, { env, signal: abort.signal, onOutput: () => abort.abort() })
    expect(result.stdout).toBe("up\ntidied\n")
    expect(await alive()).toEqual([])
  })

  test("kill -9 of the owner leaves no process and no planted file", async () => {
    const { env, alive } = tagged()
    const p = project()
    const confinement = JSON.stringify(plain(p.dir, { readOnly: [p.path("planted")] }))
    const program = ownerProgram(
      `await run(confinedSpawn(createSpawn(), detectSandbox(process.env), ${confinement}), "touch planted; echo up; sleep 600")`,
    )
    const owner = startOwner(program, { cwd: p.dir, env })
    await until(() => owner.seen.output.includes("up"))
    expect(p.has("planted")).toBe(true)
    owner.child.kill("SIGKILL")
    await until(async () => !p.has("planted") && (await alive()).length === 0)
  })

  describe.runIf(process.getuid?.() === 0)("with another user's files", () => {
    test("root can work on them", async () => {
      const dir = scratch()
      fs.chownSync(dir, 65534, 65534)
      expect(await succeeding(dir, ["touch x"])).toEqual(["touch x"])
    })

    test("that user gets the same sandbox", async ({ onTestFinished }) => {
      const base = fs.mkdtempSync("/tmp/um-user-")
      onTestFinished(() => fs.rmSync(base, { recursive: true }))
      const [tree, HOME, node] = ["tree", "home", "node"].map((name) => join(base, name))
      for (const dir of [join(tree, "a"), HOME]) fs.mkdirSync(dir, { recursive: true })
      for (const file of ["a/bar", "secret"]) fs.writeFileSync(join(tree, file), "x")
      // Root's own Node may lie where no other user can read it.
      fs.copyFileSync(process.execPath, node)
      const more = {
        readOnly: [join(tree, "a/bar")],
        hidden: [join(tree, "secret")],
        limits: { egress: [], cannotReach: [] },
      }
      const command =
        "exec 2>/dev/null; id -u; for c in 'touch new' 'touch ../home/x' 'rm a/bar' 'mv a b' 'grep x secret'; do $c && echo $c; done"
      const program = ownerProgram(
        `await run(confinedSpawn(createSpawn(), detectSandbox(process.env), ${JSON.stringify(plain(tree, more))}), "${command}")`,
        base,
      )
      execFileSync("chown", ["-R", "65534:65534", base])
      const env = { HOME, TMPDIR: "/tmp", UNTILMET_HOME: join(base, "state") }
      expect(await startOwner(program, { node, cwd: tree, uid: 65534, gid: 65534, env }).ended).toBe(
        "65534\ntouch new\n",
      )
    })
  })
})

test("the Seatbelt profile puts deeper rules later, and holds no path as text", () => {
  const p = project({}, { name: 'a") (allow default' })
  const keychains = join(home, "Library/Keychains")
  fs.mkdirSync(keychains, { recursive: true })
  const withheld = { variables: [], paths: [], given: [] }
  const optionsOf = (reachesModel) => {
    const confinement = plain(p.dir, { hidden: [p.path("x/unseen")], reachesModel })
    return seatbeltOptions(confinedLayout(confinement, process.env, repositoryOf(p.dir, home), withheld), false)
  }
  const options = optionsOf(true)
  const profile = options.at(-1) as string
  const at = (rule, path) => {
    const name = options.find((option) => option.endsWith(`=${path}`))?.split("=")[0]
    expect(profile).toContain(`(${rule} (param "${name}")))`)
    return profile.indexOf(`(${rule} (param "${name}")))`)
  }
  expect(at("allow file-write* (subpath", p.dir)).toBeLessThan(at("deny file-write* (subpath", p.path(".git/hooks")))
  expect(at("allow file-read-data (subpath", p.dir)).toBeLessThan(
    at("deny file-read-data (subpath", p.path("x/unseen")),
  )
  at("deny file-write-unlink (literal", p.path("x"))
  // Under a network limit its own Unix sockets still answer, and masked ones never do.
  expect(profile).toContain("(deny network-outbound)")
  expect(profile.indexOf("(deny network-outbound)")).toBeLessThan(at("allow network-outbound (subpath", p.dir))
  at("deny network-outbound (subpath", p.path("x/unseen"))
  expect(profile.match(/.*no-sandbox.*/g)).toEqual([expect.stringContaining('(literal "/bin/ps")')])
  at("allow file-write* (subpath", keychains)
  expect(optionsOf(false).join()).not.toContain(keychains)
  expect(profile).not.toContain(p.dir)
})
