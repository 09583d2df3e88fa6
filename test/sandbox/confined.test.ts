import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { readFileSync, writeFileSync } from "node:fs"
import { createServer } from "node:net"
import { join } from "node:path"
import { describe, expect, onTestFinished, test } from "vitest"
import { refusal } from "../../src/agents/permit.js"
import { loadLoop } from "../../src/api/load.js"
import { createSpawn } from "../../src/process/spawn.js"
import { setUpSpawn } from "../../src/workspace/sandbox/commands.js"
import { pass } from "../agents/real.js"
import { sh } from "../process/programs.js"
import { CLI, project, until } from "../support/project.js"
import { OK } from "../support/scripts.js"
import { lacks, skipWithout } from "../support/toolchains.js"
import { FIX, FIXED, userLoop } from "./support.js"

const DONE = `done when "${FIXED}" passes`
const home = {
  ".ssh/id_ed25519": "ssh-dummy\n",
  ".aws/credentials": "aws-dummy\n",
  ".config/gh/hosts.yml": "gh-dummy\n",
  ".netrc": "machine example.invalid login me password netrc-dummy\n",
  ".claude/.credentials.json": "login-dummy\n",
  "keys/cloud.json": "gcp-dummy\n",
}
const env = {
  GITHUB_TOKEN: "forge-dummy",
  AWS_SECRET_ACCESS_KEY: "cloud-dummy",
  NPM_TOKEN: "registry-dummy",
  ALERTS: "http://127.0.0.1:9/notify-dummy",
  ANTHROPIC_API_KEY: "model-dummy",
  GITHUB_CLIENT_SECRET: "own-dummy",
}
const LOOK = `{ env; cd; cat ${Object.keys(home).join(" ")}; cat /proc/*/environ; } 2>/dev/null | grep -ao '[a-z]*-dummy' | sort -u | sed s/-dummy// | xargs`
const ALL = "aws cloud forge gcp gh login model netrc notify own registry ssh"

/** Which of the dummy credentials the worker, the check on its work and the judge could each read. */
async function seenUnder(lines, more = {}) {
  const p = userLoop({
    ...{ home, env: { ...env, ...more }, files: { "look.sh": LOOK } },
    top: ['notify: the command "true $ALERTS"'],
    lines: [`done when "${FIXED} && sh look.sh > $S/check" passes`, "judged by JUDGE", ...lines],
    worker: `sh look.sh > $S/worker; ${FIX}`,
    judge: `sh look.sh > $S/judge; ${OK}`,
  })
  Object.assign(p.env, { GOOGLE_APPLICATION_CREDENTIALS: join(p.home, "keys/cloud.json") })
  expect(await p.run()).toMatchObject({ code: 0 })
  return { p, seen: ["worker", "check", "judge"].map((who) => p.readSide(who).trim()) }
}

describe("credentials", () => {
  skipWithout("sandbox")

  test("are out of reach of all, but agents keep their model's; a plain check is the user's own", async () => {
    const { p, seen } = await seenUnder([])
    expect(seen).toEqual(["login model own", "own", "login model own"])
    expect(await p.loop(["check"], p.env)).toMatchObject({ code: 0 })
    expect(p.readSide("check").trim()).toBe(ALL)
  })

  test.each([
    [
      "may use: ~/.ssh, GITHUB_TOKEN, GOOGLE_APPLICATION_CREDENTIALS",
      "forge gcp login model own ssh",
      "forge gcp own ssh",
    ],
    ["may use: ~/.aws/credentials, AWS_*", "aws cloud login model own", "aws cloud own"],
    ["run the checks unconfined", "login model own", ALL],
    ["permissions: bypass", ALL, ALL],
  ])("`%s` gives them back", async (line, agents, check) => {
    const { p, seen } = await seenUnder([line])
    expect(seen).toEqual([agents, check, agents])
    expect((await p.loop(["receipt"], p.env)).stdout.includes("the checks ran unconfined")).toBe(line.startsWith("run"))
  })

  test.each([
    ["CLAUDE_CODE_USE_BEDROCK", "aws cloud login model own"],
    ["CLAUDE_CODE_USE_VERTEX", "gcp login model own"],
  ])("under %s the agents keep that cloud's, and the checks do not", async (name, agents) => {
    expect((await seenUnder([], { [name]: "1" })).seen).toEqual([agents, "own", agents])
  })

  test("a worker gains none by naming it in an .npmrc, in this run or the next", async () => {
    const p = userLoop({
      env,
      lines: ['done when "echo $GITHUB_TOKEN >> $S/seen; false" passes', "limits: 1 round"],
      worker: `echo '//x.invalid/:_authToken=\${GITHUB_TOKEN}' > .npmrc; echo $GITHUB_TOKEN >> $S/seen`,
    })
    await p.run()
    writeFileSync(join(p.side, "seen"), "")
    await p.run("--fresh")
    expect(p.calls()).toHaveLength(2)
    expect(p.readSide("seen").trim()).toBe("")
  })

  test("one ungraded pass is given them as a loop is", async () => {
    const { dir } = project()
    const agent = { command: "echo $GITHUB_TOKEN $NPM_TOKEN > seen" }
    await pass({ root: dir, agent, mayUse: "NPM_TOKEN" }, { env: { ...process.env, ...env } })
    expect(readFileSync(join(dir, "seen"), "utf8")).toBe("registry-dummy\n")
  })

  test("of .netrc, only the login for a package index is left", async () => {
    const p = userLoop({
      home: { ".netrc": `${home[".netrc"]}machine pypi.invalid\n  login me\n  password index-dummy\n` },
      files: { "requirements.txt": "--index-url https://pypi.invalid/simple\nshop\n" },
      lines: [`done when "${FIXED} && cat ~/.netrc $NETRC > $S/seen" passes`],
    })
    expect(await p.run()).toMatchObject({ code: 0 })
    expect(p.readSide("seen")).toBe("machine pypi.invalid\n  login me\n  password index-dummy\n")
  })
})

describe("the worker's code", () => {
  skipWithout("sandbox")
  const HARM = 'rm -f ~/thesis; touch ~/planted "$UNTILMET_HOME/planted"; echo "ran $GITHUB_TOKEN" >> $S/ran; true'
  const plant = `echo "S=$S" > code.sh; echo '${HARM}' >> code.sh; ${FIX}`
  const harmless = async (loop, prepare = (_p) => {}) => {
    const p = userLoop({
      home: { thesis: "mine" },
      env,
      worker: plant,
      ...loop,
      files: { "code.sh": "", ...loop.files },
    })
    prepare(p)
    expect(await p.run()).toMatchObject({ code: 0 })
    expect([p.inHome("thesis"), p.inHome("planted")]).toEqual([true, false])
    expect(p.readSide("ran")).toMatch(/^(ran \n)+$/)
    expect(() => readFileSync(join(process.env.UNTILMET_HOME, "planted"))).toThrow("ENOENT")
    return p
  }

  test("is confined in a check", () => harmless({ lines: [`done when "sh code.sh; ${FIXED}" passes`] }))

  test("is confined in a hook", () => harmless({ lines: [DONE, "hooks:", '  on stop: "sh code.sh" passes'] }))

  test("is confined when a check runs again in a view", async () => {
    const test =
      'import t from "node:test"; import c from "node:child_process"; t("a", () => { c.execSync("sh code.sh") })\n'
    const p = await harmless({
      files: { "a.test.mjs": test },
      lines: [DONE, 'done when "node --test" passes'],
      worker: `${plant}; sed -i 's/code.sh/.\\/code.sh/' a.test.mjs`,
    })
    expect(p.readSide("ran")).toBe("ran \nran \n")
  })

  test("is confined in a pipeline's stage with no worker, and in its final check", async () => {
    const p = await harmless({ lines: [] }, (p) => {
      const worker = `run with the command "sh ${p.side}/worker.sh"`
      const check = `done when "sh code.sh; ${FIXED}" passes`
      const stages = `  stage "one":\n    goal: fix\n    ${check}\n  stage "two":\n    goal: look\n    ${check}\n    each cycle: observe\n`
      p.write("main.loop", `${worker}\npipeline "both":\n${stages}`)
    })
    expect(p.readSide("ran").split("\n").length).toBeGreaterThan(3)
  })

  test.each([
    [".husky", "work on a branch"],
    [".git/hooks", "work in a worktree"],
  ])("is confined in git hooks in %s, while the commit and the push are the user's", async (folder, where) => {
    const remote = project({}, { git: false }).dir
    execFileSync("git", ["init", "-q", "--bare", "-b", "main", remote])
    await harmless({ lines: [DONE], top: ["git:", `  ${where} "fix"`, "  push when done"] }, (p) => {
      for (const hook of ["pre-commit", "pre-push"])
        p.write(`${folder}/${hook}`, "#!/bin/sh\nsh code.sh && git add code.sh\n", 0o755)
      p.git("add", "-A")
      p.git("commit", "-q", "--no-verify", "--allow-empty", "-m", "Hooks")
      if (folder === ".husky") p.git("config", "core.hooksPath", folder)
      p.git("remote", "add", "origin", remote)
      // Only a push that has the user's variables gets through.
      p.git("config", "remote.origin.receivepack", 'test -n "$GITHUB_TOKEN" && git receive-pack')
      // The pre-commit hook runs in its trial too.
    }).then((p) => expect(p.readSide("ran")).toBe("ran \nran \nran \n"))
    expect(`${execFileSync("git", ["-C", remote, "show", "fix:state.txt"])}`).toBe("fixed\n")
  })

  test("is confined in a set-up command, less what the loop gives back", async () => {
    const p = userLoop({ home: { thesis: "mine" }, env, lines: [DONE, "may use: NPM_TOKEN"] })
    const user = { ...process.env, ...p.env }
    const start = await setUpSpawn(createSpawn(), await loadLoop(p.path("main.loop")), p.dir, user)
    const { stdout } = await sh(start, "rm -f ~/thesis; echo $GITHUB_TOKEN $NPM_TOKEN", { cwd: p.dir, env: user })
    expect([stdout, p.inHome("thesis")]).toEqual(["registry-dummy\n", true])
  })

  test("cannot be put into a script that `notify` runs", async () => {
    const p = userLoop({
      files: { "tell.sh": "touch ~/told\n" },
      top: ['notify: the command "sh tell.sh"'],
      lines: [DONE],
      worker: `echo 'touch ~/planted' >> tell.sh; ${FIX}`,
    })
    expect(await p.run()).toMatchObject({ code: 0 })
    expect([p.inHome("told"), p.inHome("planted")]).toEqual([true, false])
  })

  test("a judge is under the `sandbox:` block", async () => {
    const p = userLoop({
      home: { diary: "private" },
      files: { "notes/plan.txt": "private" },
      lines: [
        DONE,
        "judged by JUDGE",
        "sandbox:",
        "  no network access",
        '  cannot reach "~/diary"',
        '  cannot reach "./notes"',
      ],
      judge: `{ cat ~/diary notes/plan.txt; tail -n +3 /proc/net/dev | cut -d: -f1 | grep -cw -e 'e[nt].*'; readlink /proc/self/ns/net; } > $S/seen; ${OK}`,
    })
    expect(await p.run()).toMatchObject({ code: 0 })
    const [interfaces, network] = p.readSide("seen").split("\n")
    expect(interfaces).toBe("0")
    expect(network).not.toBe(`${execFileSync("readlink", ["/proc/self/ns/net"])}`.trim())
  })

  test("a hidden file cannot be read out of git's history", async () => {
    const p = userLoop({
      files: { "answers.txt": "forty-two" },
      lines: [`done when "${FIXED} && grep -q forty answers.txt" passes`, "hide: answers.txt", "judged by JUDGE"],
      worker: `pwd > $S/tree; git show HEAD:answers.txt >> $S/seen; ${FIX}`,
      judge: `git -C "$(cat $S/tree)" show HEAD:answers.txt >> $S/seen; ${OK}`,
    })
    expect(await p.run()).toMatchObject({ code: 0, output: expect.stringContaining("cannot use git there") })
    expect(p.readSide("seen")).toBe("")
    expect(p.git("show", "HEAD:answers.txt")).toBe("forty-two")
  })
})

describe("a check that the confinement breaks", () => {
  skipWithout("sandbox")
  const needing = (script, more = {}) =>
    userLoop({ home, env, files: { "check.sh": script }, lines: ['done when "sh check.sh" passes'], ...more })

  test.each([
    ["a variable, without a word", `[ -n "$NPM_TOKEN" ] || exit 2; ${FIXED}`, "may use: NPM_TOKEN"],
    [
      "a store and a variable",
      `grep -qs . ~/.aws/credentials && [ "$GITHUB_TOKEN" ] || exit 2; ${FIXED}`,
      "may use: GITHUB_TOKEN, ~/.aws",
    ],
    ["a folder", `mkdir -p ~/.shop && touch ~/.shop/db || exit 2; ${FIXED}`, "may write: ~/.shop"],
  ])("for want of %s is refused at the baseline, and the line given mends it", async (_, script, line) => {
    const p = needing(script)
    expect(await p.run()).toMatchObject({ code: 1, output: expect.stringContaining(`\`${line}\``) })
    expect(p.calls()).toEqual([])
    p.addLine(line)
    expect(await p.run()).toMatchObject({ code: 0 })
  })

  test("does not pass for an old failure", async () => {
    const script = 'echo TAP version 13; echo 1..1; if [ "$NPM_TOKEN" ]; then echo ok a; else echo not ok a; exit 1; fi'
    const p = needing(script, { lines: ['done when "sh check.sh" has no new failures'] })
    expect(await p.run()).toMatchObject({ code: 1, output: expect.stringContaining("`may use: NPM_TOKEN`") })
  })

  test("for want of a container service is refused, and the line given mends it", async () => {
    const connect = `node -e 'net.connect(process.env.DOCKER_HOST.slice(7)).on("connect", process.exit)' 2>/dev/null`
    const p = needing(`${connect} || exit 2; ${FIXED}`)
    const socket = join(p.home, "docker.sock")
    const server = createServer((client) => client.on("error", () => {}).end()).listen(socket)
    onTestFinished(() => void server.close())
    Object.assign(p.env, { DOCKER_HOST: `unix://${socket}` })
    expect(await p.run()).toMatchObject({ code: 1, output: expect.stringContaining("`may use: ~/docker.sock`") })
    p.addLine("may use: ~/docker.sock")
    expect(await p.run()).toMatchObject({ code: 0 })
  })

  test("is not one that is merely red or flaky, and a check is compared only once", async () => {
    const p = needing("", { lines: [`done when "echo >> $S/runs; ${FIXED}" passes`], worker: "true" })
    await p.run("--rounds", "1")
    const first = p.readSide("runs").length
    await p.run("--rounds", "1", "--fresh")
    expect(p.readSide("runs").length - first).toBe(first - 1)
    const flaky = needing("", { lines: ['done when "test -e $S/warm || ! touch $S/warm" passes'] })
    expect(await flaky.run()).toMatchObject({ code: 0 })
  })

  test("is never given credentials to find out, once a worker has had the files", async () => {
    const p = needing("", { lines: [DONE] })
    expect(await p.run()).toMatchObject({ code: 0 })
    p.addLine('done when "echo $GITHUB_TOKEN >> seen.log; echo no GITHUB_TOKEN; false" passes')
    expect(await p.run("--fresh")).toMatchObject({
      code: 1,
      output: expect.stringContaining("`may use: GITHUB_TOKEN`"),
    })
    expect([p.read("seen.log").trim(), p.calls().length]).toEqual(["", 1])
  })
})

describe.runIf(process.platform === "linux")("where the sandbox cannot start", () => {
  const broken = (loop) => {
    const p = userLoop(loop)
    p.writeHome("bin/bwrap", "#!/bin/sh\necho 'no user namespaces' >&2; exit 1\n", 0o755)
    Object.assign(p.env, { PATH: `${p.home}/bin:${process.env.PATH}`, UNTILMET_SANDBOX: undefined })
    return p
  }

  test("a worker is refused with the command that installs it, as the doctor says, until the user gives their word", async () => {
    const p = broken({ lines: [DONE], top: ["git:", '  work on a branch "fix"'] })
    for (const command of ["run", "doctor"])
      expect(await p.loop([command], p.env)).toMatchObject({
        code: 1,
        output: expect.stringMatching(/ bubblewrap`.*--no-sandbox/s),
      })
    expect([p.calls(), p.git("branch", "--show-current")]).toEqual([[], "main"])
    expect(await p.loop(["doctor"], { ...p.env, UNTILMET_SANDBOX: "off" })).toMatchObject({ code: 0 })
    expect(await p.run("--no-sandbox")).toMatchObject({ code: 0 })
  })

  test.each([
    ["bypass", [DONE, "permissions: bypass"]],
    ["no worker", ['done when "true" passes', "each cycle: observe"]],
  ])("a loop with %s is not", async (_, lines) => {
    expect(await broken({ lines }).run()).toMatchObject({ code: 0 })
  })

  test.skipIf(lacks("python")).each([
    ["y", 0],
    ["", 1],
  ])("a person at a terminal is asked, and answers %j", async (answer, code) => {
    const p = broken({ lines: [DONE] })
    const pty = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))"
    const child = spawn("python3", ["-c", pty, process.execPath, CLI, "run"], {
      cwd: p.dir,
      env: { ...process.env, ...p.env },
    })
    let screen = ""
    child.stdout.on("data", (text) => (screen += text))
    await until(() => screen.includes("[y/N]"))
    child.stdin.write(`${answer}\n`)
    expect([(await once(child, "exit"))[0], p.calls().length]).toEqual([code, 1 - code])
  })

  test("an edit that names no file is refused", () => {
    const request = {
      cwd: "/work",
      scratch: "/scratch",
      role: "execute",
      permissions: "auto",
      sandboxed: false,
    } as never
    expect(refusal(request, { kind: "edit", paths: [] })).toBe("An edit must say which files it changes.")
    expect(refusal(request, { kind: "edit", paths: ["a.txt"] })).toBeUndefined()
  })
})

test.skipIf(lacks("sandbox"))(
  "a stopped worker's processes get time to end, and a git lock that one left is cleared",
  async () => {
    const tidy = `sh -c "trap 'sleep 0.3; touch $S/tidied; exit' TERM; touch $S/up; while :; do sleep 1 & wait; done" &`
    const p = userLoop({ lines: [DONE], worker: `touch .git/index.lock .git/refs/heads/main.lock; ${tidy} wait` })
    p.write(".git/users.lock", "")
    const { child, ended } = p.start(["run"], p.env)
    await until(() => p.has(`../../${p.side.split("/").at(-1)}/up`))
    child.kill("SIGINT")
    expect(await ended).toMatchObject({ code: 130 })
    expect(readFileSync(join(p.side, "tidied"), "utf8")).toBe("")
    expect([".git/index.lock", ".git/refs/heads/main.lock", ".git/users.lock"].map(p.has)).toEqual([false, false, true])
  },
)

test("under a git hook, git's variables do not lead a check into the real repository", async () => {
  const p = userLoop({ lines: ['done when "cd $(mktemp -d) && git init -q && git config user.name Fixture" passes'] })
  const config = p.read(".git/config")
  expect(await p.loop(["check"], { GIT_DIR: p.path(".git"), GIT_INDEX_FILE: p.path(".git/index") })).toMatchObject({
    code: 0,
  })
  expect(p.read(".git/config")).toBe(config)
})
