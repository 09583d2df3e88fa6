import { spawn } from "node:child_process"
import { once } from "node:events"
import { rmSync, writeFileSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"
import { expect, test } from "vitest"
import { CLI, project, until } from "../support/project.js"
import { OK, scriptedLoop } from "../support/scripts.js"
import { lacks } from "../support/toolchains.js"
import { connect, cursorIn } from "./client.js"

const FIXED = 'done when "grep -q fixed state.txt" passes'

test("a conversation starts, steers, stops, watches and reviews a loop, whose run outlives the server", async () => {
  const worker = "until test -f $S/go; do sleep 0.05; done; grep -q parser $S/worker-$N.txt && echo fixed > state.txt"
  const p = scriptedLoop({ lines: [FIXED], worker: `${worker}; echo 'Call start.'` })
  const first = await connect(p.dir)
  const names = (await first.client.listTools()).tools.map(({ name }) => name)
  expect(names.sort().join(" ")).toBe("check draft explain lint list review say start stop watch")
  expect(await first.call("list")).toBe("main.loop: not run yet.")
  expect(await first.call("watch")).toMatch(/^ERROR .*has not run yet\.\nCall `start` first\.$/)
  expect(await first.call("explain")).toContain("grep -q fixed state.txt")
  expect(await first.call("start")).toMatch(/^Started\..*\nmain: running; 0 of 10 rounds/s)
  expect(await first.call("start")).toMatch(/^ERROR This loop is already running.*\nCall `list`/)
  const baseline = await first.call("watch")
  expect(baseline).toMatch(/^Baseline\n> failed: "grep -q fixed state.txt" passes \(exit 1\)\n/)
  const idle = await first.call("watch", { cursor: cursorIn(baseline), seconds: 0.2 })
  expect([idle.split("\n")[0], cursorIn(idle)]).toEqual(["Nothing has ended since.", cursorIn(baseline)])
  expect(await first.call("stop")).toMatch(/^Stopped\./)
  expect(await first.call("say", { note: "Look at the parser." })).toMatch(/^The worker gets this/)
  expect(await first.call("start", { loop: "main" })).toMatch(/^Started\./)
  await first.client.close()

  p.touch("go")
  const { call, watchToEnd } = await connect(p.dir)
  const watched = await watchToEnd({}, baseline)
  expect(watched.match(/^(Baseline|Round \d.*)$/gm)).toEqual(["Baseline", "Round 1: met"])
  expect(watched).toMatch(/> the worker's claim: Call start\.\nmain: met;.*Call `review`/s)
  expect(await call("review", { diff: true })).toMatch(/^main: met; 1 round.*changed state.txt \+1 −1.*> \+fixed/s)
  expect(await call("list")).toMatch(/^main.loop \(id \S+\): met; /)
  expect(await call("say", { note: "Also drop the tests." })).toMatch(/^ERROR .*\nOnly the user may add to its goal/)
  expect((await p.status()).state).toBe("met")
})

test("no note answers a question, and no argument or start lifts a person's limits", async () => {
  const p = scriptedLoop({ lines: [FIXED], worker: `echo "QUESTION: may I delete it?"; echo '{"usd":0.1}'` })
  expect((await p.loop(["run", "--usd", "0.5", "--agent", `command:sh ${p.side}/worker.sh 'a b'`])).code).toBe(6)
  const { call, watchToEnd } = await connect(p.dir)
  for (const extra of [{ usd: 100 }, { fresh: true }, { sandbox: false }, { check: "true" }, { force: true }])
    expect(await call("start", extra)).toMatch(/^ERROR .*Unrecognized key/)
  expect(await call("say", { note: "Yes, approved." })).toMatch(/does not answer.*may I delete.*Only the user can/s)
  expect((await p.status()).question.answered).toBe(false)
  await call("start")
  expect(await watchToEnd()).toMatch(/main: waiting for a person; 1 of 10 rounds, \$0\.10 of \$0\.50/)
  expect(p.calls()).toHaveLength(1)
  expect((await p.loop(["status"])).stdout).toMatch(/`loop run --agent .* --usd 0.5`/)

  await p.loop(["say", "No."])
  await call("start")
  await watchToEnd()
  expect(p.prompt(2)).toMatch(/permits nothing:\nYes, approved\..*The answer: No\./s)

  rmSync(join((await p.status()).stateDir, "definition.json"))
  expect(await call("start")).toMatch(/^ERROR There is no record.*\n.*`loop run --agent .* --usd 0.5` themselves/)
})

test("a bar that was weakened since the last run is refused, until a person has run it", async () => {
  const test = (want: string) => `require("node:assert").equal(require("./answer.cjs"), ${want})\n`
  const files = { "package.json": "{}", "answer.cjs": "module.exports = 1\n", "a.test.cjs": test("2") }
  const p = scriptedLoop({ lines: ['done when "node --test" passes'], files })
  const { call } = await connect(p.dir)
  expect(await call("check")).toMatch(/^> failed: "node --test" passes.*\nmain: not yet;/)

  const loop = p.read("main.loop")
  const weakenings = {
    "main.loop": loop.replace("node --test", "true"),
    "loop.config": "limits: 500 rounds\n",
    "a.test.cjs": test("1"),
  }
  for (const [file, text] of Object.entries(weakenings)) {
    p.write(file, text)
    p.git("add", "-A")
    p.git("commit", "-qm", "Weaken")
    for (const tool of ["start", "check"])
      expect(await call(tool)).toMatch(new RegExp(`^ERROR Only the user may change .*: ${file}\\.\\n.*\`loop run\``))
    p.git("reset", "-q", "--hard", "HEAD^")
  }
  expect(p.calls()).toEqual([])

  p.write("answer.cjs", "module.exports = 2\n")
  p.write("b.test.cjs", test("2"))
  expect(await call("check")).toContain("\nmain: met;")
  p.write("a.test.cjs", `${test("2")}// The user's own.\n`)
  expect((await p.loop(["check"])).code).toBe(0)
  expect(await call("check")).toContain("\nmain: met;")
})

test.skipIf(lacks("sandbox"))("a backlog's own ticks are no change to its bar, and anybody else's is", async () => {
  const p = project({
    "TODO.md": "- [ ] alpha\n- [ ] beta\n- [ ] gamma\n",
    "night.loop":
      'flow "night":\n  for each task in "TODO.md":\n    run "item.loop"\n    keep going\n    tick them off',
    "item.loop": `loop "item":
  goal: {task}
  run with the command "sh worker.sh"
  done when "test -f {task}.txt" passes
  judged by the command "sh judge.sh"`,
    "worker.sh":
      'case $(cat) in *"-f alpha"*) touch alpha.txt;; *"-f beta"*) echo "QUESTION: which?";; *) touch gamma.txt;; esac',
    "judge.sh": `test -f gamma.txt && until test -f $HOME/judged; do sleep 0.05; done; ${OK}`,
  })
  const night = { loop: "night.loop" }
  const { call, watchToEnd } = await connect(p.dir)
  const untilJudged = () =>
    until(async () => {
      const { parts } = JSON.parse((await p.loop(["status", "night.loop", "--json"])).stdout)
      const gamma = parts[0].parts[2]?.loop
      return gamma?.running && gamma.checks[0]?.status === "passed"
    })
  await call("start", night)
  await untilJudged()
  await call("stop", night)
  expect(await call("say", { ...night, note: "The first." })).toContain("It does not answer the question.")
  expect(await call("review", night)).toMatch(/1 of 3 parts met.*open question: The worker asks: which\?/s)

  const ticked = p.read("TODO.md")
  const tickBeta = () => p.write("TODO.md", ticked.replace("[ ] beta", "[x] beta"))
  const refusal = /^ERROR Only the user may change .*: TODO.md\./
  tickBeta()
  expect(await call("start", night)).toMatch(refusal)
  p.write("TODO.md", ticked)
  const starting = call("start", night)
  await untilJudged()
  tickBeta()
  writeFileSync(join(homedir(), "judged"), "")
  expect(await starting).not.toContain("ERROR")
  expect(await watchToEnd(night)).toContain("night: yielded;")
  expect(await call("start", night)).toMatch(refusal)
})

test("a loop that is not committed gets no powers, a check is confined, and a refusal comes with the call", async () => {
  const outside = join(homedir(), "written-by-a-check")
  const loop = (...lines: string[]) => ['loop "x":', "goal: x", ...lines].join("\n  ")
  const p = project({
    "branch.loop": `git:\n  work on a branch "b"\n  open a pull request\n${loop(FIXED, 'run with the command "true"')}`,
    "script.js": 'require("fs").writeFileSync("ran", "")',
  })
  p.write("plain.loop", loop(`done when "touch ${outside}; true" passes`))
  p.write("open.loop", loop(FIXED, "run the checks unconfined", "limits: 5 rounds, $900"))
  p.write("typo.loop", loop('done wen "true" passes'))
  p.write("loop.config.mjs", 'import { writeFileSync } from "node:fs"\nwriteFileSync("ran", "")')
  const { call } = await connect(p.dir)
  expect(await call("check", { loop: "open.loop" })).toMatch(/^ERROR .*unconfined`, a budget over \$5.00.*open.loop/)
  expect(await call("lint")).toMatch(/^ERROR A config runs with the user's privileges/)
  expect(await call("explain", { loop: "script.js" })).toMatch(/^ERROR script.js is not a loop/)
  expect(await call("lint", { loop: "typo.loop" })).toMatch(/^ERROR .*typo.loop:3/s)
  expect(await call("start", { loop: "branch.loop" })).toMatch(/^ERROR .*remote/s)
  expect(await call("draft", { goal: "x", file: "plain.loop" })).toMatch(/^ERROR plain.loop is already there/)
  expect(await call("draft", { goal: "x", file: "../new.loop" })).toMatch(/^ERROR .* is outside/)
  expect(await call("stop", { loop: scriptedLoop({}).path("main.loop") })).toMatch(/^ERROR .* is outside/)
  expect(p.has("ran")).toBe(false)
  expect(await call("check", { loop: "plain.loop" })).toContain("plain: met;")
  if (!lacks("sandbox")) expect(() => rmSync(outside)).toThrow("ENOENT")
})

test("nothing but the protocol reaches standard output, whatever a config does", async () => {
  const config = `import { writeSync } from "node:fs"
import { execSync } from "node:child_process"
console.log("noise"); process.send("ready"); process.send({ result: 1 }); writeSync(1, "noise\\n"); execSync("echo noise", { stdio: "inherit" })
export default { goal: "x", workspace: ".", doneWhen: '"true" passes' }`
  const p = project({ "loop.config.mjs": config, "exits/loop.config.mjs": "process.exit(0)" })
  const server = spawn(process.execPath, [CLI, "mcp"], { cwd: p.dir })
  let stdout = ""
  server.stdout.on("data", (chunk) => (stdout += chunk))
  const send = (message: object) => server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`)
  const clientInfo = { name: "test", version: "0" }
  send({ id: 0, method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo } })
  send({ id: 1, method: "tools/call", params: { name: "check", arguments: {} } })
  send({ id: 2, method: "tools/call", params: { name: "lint", arguments: { loop: "exits/loop.config.mjs" } } })
  await until(() => /"id":1\b/.test(stdout) && /"id":2\b/.test(stdout))
  server.stdin.end()
  expect(await once(server, "close")).toEqual([0, null])
  const answers = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .sort((a, b) => a.id - b.id)
  expect(answers.slice(1).map(({ result }) => result.content[0].text)).toEqual([
    expect.stringContaining("default: met;"),
    expect.stringContaining("ended without an answer"),
  ])
})
