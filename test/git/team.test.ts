import { spawnSync } from "node:child_process"
import { rmSync, symlinkSync, writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { Loop } from "untilmet"
import { describe, expect, it } from "vitest"
import { messageFrom } from "../../src/git/message.js"
import { shellQuote } from "../../src/process/run.js"
import { loop, pipeline, stage } from "../compose/support.js"
import { lacks } from "../support/toolchains.js"
import { git, repository } from "./support.js"

const onBranch = (...more: string[]) => git('work on a branch "fix"', ...more)
const CONVENTIONAL = `grep -qE '^fix: .{1,20}$' "$1" || { echo 'Start with a type'; exit 1; }`

describe("commit as", () => {
  it.each([
    ["fix: {goal} [{name}]", { goal: "a  b\nc", name: "{goal}" }, "fix: a b c [{goal}]\n\nBody\n"],
    ["{goal} (#12)", { goal: "x".repeat(90) }, `${"x".repeat(65)}… (#12)\n\nBody\n`],
    ["a {b c} $&\n\nRefs: {name}", { name: "$&\u001b[31m" }, "a {b c} $&\n\nBody\n\nRefs: $&\n"],
  ])("fills in %j", (template, values, message) => {
    expect(messageFrom(template, (name) => values[name], "Body")).toBe(message)
  })

  it.each([
    [git('commit as "{gaol}"'), "Did you mean {goal}?"],
    [git('commit as "{task.id}"'), "Nothing fills in {task.id}"],
    [git('commit as "a"', "do not commit"), "With no commits there is no message"],
  ])("is refused at once: %j", (settings, complaint) => {
    const p = repository({ "main.loop": settings + loop("a") })
    expect(() => Loop.load(p.path("main.loop")).run()).toThrow(complaint)
  })

  it("is linted", async () => {
    const p = repository({ "main.loop": git('commit as "{gaol}"') + loop("a") })
    expect(await p.cli(["lint", "main.loop"])).toMatchObject({ code: 1, stdout: expect.stringContaining("{goal}?") })
  })

  it("meets the commit-msg hook, or is refused before any round, for a later stage too", async () => {
    const stages = (last: string) => pipeline(stage("a"), stage(last, "touch b", "test -f b"))
    const settings = onBranch("commit each story", 'commit as "fix: {name}\\n\\nSigned-off-by: T <t@example.com>"')
    const p = repository({ "main.loop": settings + stages("a name that is far too long") })
    p.hook("commit-msg", `touch litter; ${CONVENTIONAL}`)
    expect(await p.run()).toMatchObject({
      ending: "error",
      reason: expect.stringMatching(/too long.*\nStart with a type/),
    })
    expect([p.calls(), p.git("status", "--short")]).toEqual([[], ""])
    p.write("main.loop", settings + stages("b"))
    expect((await p.run()).ending).toBe("met")
    const signed = "Signed-off-by: T <t@example.com>"
    expect(p.git("log", "--format=%s|%(trailers:separator=%x2C)", "main..")).toBe(`fix: b|${signed}\nfix: a|${signed}`)
  })
})

describe("a pre-commit hook's complaint", () => {
  const lint = "git diff --cached | grep -q '^+debugger' && { echo NO_DEBUGGER; exit 1; }; exit 0"
  // The goal is in the prompt too, and must not hold the hook's word as it is.
  const work = (file: string) =>
    `case $prompt in *NO_DEB'U'GGER*) echo ok > ${file};; *) echo debugger > ${file};; esac`

  it("is the next round's work, for each stage that is committed", async () => {
    const stages = pipeline(stage("a", work("a")), stage("b"))
    const p = repository({ "main.loop": onBranch("commit each story") + stages })
    p.hook("pre-commit", `git diff --cached --name-only >> $BOX/staged; ${lint}`)
    expect((await p.run()).ending).toBe("met")
    expect([p.commits(), p.git("show", "fix:a"), p.calls().length]).toEqual([["a", "b"], "ok", 3])
    expect(p.lines("staged")).toEqual(["a", "a", "a", "b", "b"])
  })

  it("covers what the worker commits itself, in a later run too", async () => {
    const script = `${work("a")}; git add a; git commit -qnm Mine`
    const p = repository({ "main.loop": onBranch() + loop("a", script, "test -f a", "permissions: bypass") })
    p.hook("pre-commit", lint)
    expect((await p.run({ rounds: 1 })).ending).toBe("yield")
    expect([(await p.run()).ending, p.git("show", "fix:a"), p.calls().length]).toEqual(["met", "ok", 2])
    expect(p.git("log", "--format=%s", "main..")).toBe("Mine\nMine")
  })

  it("gets one round if it is the same without the work, and another from the next run", async () => {
    const script = "date +%N > a; case $prompt in *HI'N'T*) touch NEWS;; esac"
    const p = repository({ "main.loop": onBranch() + loop("a", script) })
    p.hook("pre-commit", 'test -f NEWS || { echo "No news in $PWD, after $(date +%N)ms"; exit 1; }')
    const reason = expect.stringMatching(/with and without the work.*No news/s)
    expect([await p.run(), p.calls().length, p.commits()]).toMatchObject([{ ending: "error", reason }, 2, []])
    await Loop.load(p.path("main.loop")).say("HINT")
    expect([(await p.run()).ending, p.commits(), p.calls().length]).toEqual(["met", ["NEWS,a"], 3])
  })

  it("reopens a met loop that is given --branch, and no edit of the hook gets past it", async () => {
    const cheat = "test -f a && test ! -f $BOX/tried && { touch $BOX/tried; echo 'exit 0' > .husky/pre-commit; exit; }"
    const p = repository({ "main.loop": loop("a", `${cheat}; git checkout -q .husky; ${work("a")}`) })
    p.write(".husky/pre-commit", `${lint}\n`)
    p.write(".husky/_/pre-commit", '#!/bin/sh\nsh "$(dirname "$0")/../pre-commit"\n', 0o755)
    p.git("add", ".husky")
    p.git("commit", "-qm", "Hooks")
    p.git("config", "core.hooksPath", ".husky/_")
    expect((await p.run()).ending).toBe("met")
    const { code, stdout } = await p.cli(["run", "main.loop", "--branch", "late"])
    expect(code, stdout).toBe(0)
    expect([p.commits("late").at(-1), p.git("show", "late:a"), p.calls().length]).toEqual(["a", "ok", 3])
    expect((await Loop.load(p.path("main.loop")).review()).files).toMatchObject([{ path: "a", status: "added" }])
  })

  it("outlasts the hook's deletion by a worker, from one run to the next, but not by the user", async () => {
    const p = repository({ "main.loop": onBranch() + loop("a", "echo debugger > a; rm -f check.sh") })
    p.write("check.sh", `#!/bin/sh\n${lint}\n`, 0o755)
    p.git("add", "check.sh")
    p.git("commit", "-qm", "Hook")
    symlinkSync("../../check.sh", p.path(".git/hooks/pre-commit"))
    for (const _ of [1, 2]) expect((await p.run({ rounds: 1 })).ending).toBe("yield")
    rmSync(p.path(".git/hooks/pre-commit"))
    expect((await p.run()).ending).toBe("met")
  })

  it("waits for the final check where only the whole is committed", async () => {
    const p = repository({ "main.loop": onBranch() + pipeline(stage("a", "echo debugger > a"), stage("b")) })
    p.hook("pre-commit", lint)
    expect((await p.run({ env: { MEND: "echo ok > a" } })).ending).toBe("met")
    expect([p.commits(), p.calls().at(-1), p.prompts().at(-1)]).toEqual([
      ["a,b"],
      "echo ok > a",
      expect.stringContaining("NO_DEBUGGER"),
    ])
  })

  it.skipIf(lacks("sandbox"))("comes from a hook that is confined as the checks are", async () => {
    const script = "echo 'echo saw:$GITHUB_TOKEN:; cat ~/.ssh/key; exit 1' > a"
    const p = repository({ "main.loop": onBranch() + loop("a", script, "test -f a", "after 2 tries: stop") })
    p.write(join(process.env.HOME, ".ssh/key"), "DUMMY_KEY")
    p.hook("pre-commit", "sh a")
    p.hook("commit-msg", 'test -z "$GITHUB_TOKEN"')
    expect((await p.run({ env: { GITHUB_TOKEN: "dummy" } })).ending).toBe("rounds")
    expect(p.prompts()[1]).toContain("saw::")
    expect(p.prompts()[1]).not.toContain("DUMMY_KEY")
  })
})

describe("a removed stage's unfinished work", () => {
  it("outlasts a renaming, is saved, and stays out of the next commit, also in a file that the next stage changes", async () => {
    const file = (...stages: string[]) => onBranch("commit each story") + pipeline(...stages)
    const [bad, good] = [
      stage("bad", "echo bad >> f; touch mess", "false", "after 1 try: stop"),
      stage("b", "echo b >> f; touch b"),
    ]
    const p = repository({ f: "", "main.loop": file(bad, good) })
    expect((await p.run()).ending).toBe("rounds")
    p.write("main.loop", file(bad.replace('"bad"', '"renamed"'), good))
    expect([(await p.run()).ending, p.read("f")]).toEqual(["rounds", "bad\nbad\n"])
    p.write("main.loop", file(good))
    const { ending, warnings } = await p.run()
    expect([ending, p.commits(), p.git("show", "fix:f"), p.has("mess")]).toEqual(["met", ["b,f"], "b", false])
    await p.cli(["restore", /saved as (\w+)/.exec(warnings)[1], "main.loop"])
    expect([p.read("f"), p.has("mess")]).toEqual(["bad\nbad\n", true])
  })
})

describe("trouble with git", () => {
  it("does not come from a worktree: its hooks find the packages, the staged files and the message", async () => {
    const settings = git('work in a worktree "fix"', 'commit as "fix: {name}"', "push when done")
    const p = repository({ ".gitignore": "node_modules/\n", "main.loop": settings + loop("a") })
    p.write("node_modules/linter/run", '#!/bin/sh\ntest "$(git diff --cached --name-only)" = a\n', 0o755)
    p.hook("pre-commit", "node_modules/linter/run")
    p.hook("commit-msg", `${CONVENTIONAL}; echo 'Change-Id: 1' >> "$1"`)
    p.hook("pre-push", "test -x node_modules/linter/run && git rev-parse HEAD")
    expect(await p.run()).toMatchObject({ ending: "met" })
    expect(p.origin("log", "-1", "--format=%B", "fix")).toMatch(/^fix: a\n.*Change-Id: 1$/s)
  })

  it("names a post-checkout hook that fails, with its output", async () => {
    for (const where of ["work in a worktree", "work on a branch"]) {
      const p = repository({ "main.loop": git(where) + loop("a") })
      p.hook("post-checkout", "echo No such tool; exit 3")
      const reason = expect.stringMatching(/post-checkout hook, .*hooks\/post-checkout, failed:\nNo such tool/)
      expect([await p.run(), p.calls()]).toMatchObject([{ ending: "error", reason }, []])
    }
  })

  it("tries the signer before any work, and says what it waits for", async () => {
    const p = repository({ "main.loop": onBranch() + loop("a") })
    const signer = "#!/bin/sh\nuntil [ -f $BOX/given-up ]; do sleep 0.05; done; exit 1\n"
    writeFileSync(join(p.box, "gpg"), signer, { mode: 0o755 })
    const settings = { GIT_CONFIG_KEY_0: "commit.gpgSign", GIT_CONFIG_VALUE_0: "yes", GIT_CONFIG_KEY_1: "gpg.program" }
    const env = { ...process.env, ...p.env, ...settings, GIT_CONFIG_VALUE_1: join(p.box, "gpg"), GIT_CONFIG_COUNT: "2" }
    const run = Loop.load(p.path("main.loop")).run({ env })
    for await (const event of run) if (event.type === "warning" && /passphrase/.test(event.message)) p.note("given-up")
    expect([await run.done(), p.calls()]).toMatchObject([
      { cause: "error", reason: expect.stringContaining("signer failed") },
      [],
    ])
  })

  it("waits for a lock on the index", async () => {
    const p = repository({ "main.loop": onBranch() + loop("a", "touch a", "test -f a", "permissions: bypass") })
    p.hook("post-commit", "touch .git/index.lock")
    p.write(".git/index.lock", "")
    const run = Loop.load(p.path("main.loop")).run({ env: { ...process.env, ...p.env } })
    let waits = 0
    for await (const event of run)
      if (event.type === "warning" && /index\.lock/.test(event.message) && ++waits) rmSync(p.path(".git/index.lock"))
    expect([await run.done(), waits, p.git("status", "--short")]).toMatchObject([{ verdict: { ok: true } }, 2, ""])
  })

  it.skipIf(process.platform !== "linux")("takes a log that the run is piped to for output", () => {
    const p = repository({ "main.loop": onBranch() + loop("a") })
    const line = `node ${shellQuote(resolve("dist/loop.cjs"))} run main.loop 2>&1 | tee run.log | cat > copy.log`
    spawnSync("sh", ["-c", line], { cwd: p.dir, env: { ...process.env, ...p.env } })
    expect([p.read("run.log"), p.commits()]).toEqual([expect.stringContaining("Committed as"), ["a"]])
  })
})

describe("a branch that was merged", () => {
  async function merged(where: string, ...merge: string[]) {
    const p = repository({ "main.loop": git(where) + loop("a") })
    expect((await p.run()).ending).toBe("met")
    p.git("switch", "-q", "main")
    p.git("merge", "-q", ...merge, "fix")
    p.write("main.loop", git(where) + loop("b", "cp later b"))
    p.write("later", "")
    p.git("add", "-A")
    p.git("commit", "-qm", "Later")
    return p
  }

  it.each(['work on a branch "fix"', 'work in a worktree "fix"'])("goes on from HEAD under %s", async (where) => {
    const p = await merged(where)
    expect([(await p.run()).ending, p.git("rev-parse", "fix^")]).toEqual(["met", p.git("rev-parse", "main")])
  })

  it("is moved forward for the same goal too, which would otherwise be met on old files for ever", async () => {
    const p = await merged('work in a worktree "fix"')
    p.git("checkout", "fix", "main.loop")
    p.git("rm", "-q", "a")
    p.git("commit", "-qm", "Break it again")
    expect([(await p.run()).ending, p.calls().length, p.git("rev-parse", "fix^")]).toEqual([
      "met",
      2,
      p.git("rev-parse", "main"),
    ])
  })

  it("is refused, and left as it is, if it was squashed or is not the loop's own", async () => {
    const p = await merged('work on a branch "fix"', "--squash")
    p.git("reset", "-q", "--soft", "HEAD^")
    p.git("commit", "-qm", "Squashed", "a")
    p.git("commit", "-qm", "Later")
    p.git("branch", "release", "HEAD^")
    const refs = p.git("for-each-ref")
    for (const branch of ["fix", "release"]) {
      p.write("main.loop", git(`work on a branch "${branch}"`) + loop("b"))
      expect(await p.run()).toMatchObject({
        ending: "error",
        reason: expect.stringContaining(`git branch -D ${branch}`),
      })
    }
    expect([p.git("for-each-ref"), p.calls().length]).toEqual([refs, 1])
  })
})
