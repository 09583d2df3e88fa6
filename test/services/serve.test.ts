import { once } from "node:events"
import { createServer } from "node:http"
import { scriptedAgent } from "untilmet/testing"
import { describe, expect, test } from "vitest"
import { parseLoopText } from "../../src/language/load.js"
import { claimPort } from "../../src/services/ports.js"
import { finish, fix, loopOn, yes } from "../support/library.js"
import { processesWith } from "../support/processes.js"
import { until } from "../support/project.js"
import { OK, scriptedLoop } from "../support/scripts.js"
import { lacks, skipWithout } from "../support/toolchains.js"
import { get, SERVE, SERVED, SERVER } from "./site.js"

skipWithout("curl")

const files = { "server.mjs": SERVER, "package.json": "{}" }
const LINE = 'serve "node server.mjs" as web'
const ask = async (env, path) => (await fetch(`http://127.0.0.1:${env.WEB_PORT}/${path}`)).text()
const failures = (of) => of("check").filter(({ status }) => status !== "passed")

test("each turn, verification and copy has a server of its own, and the server's file is the work", async () => {
  const seen = []
  const look = async (who, { env }) => void seen.push([who, env.WEB_PORT, (await ask(env, "read/state.txt")).trim()])
  const edited = `${SERVER}// edited\n`
  const agent = scriptedAgent({
    execute: [async (ctx) => (await look("worker", ctx)) ?? { write: { ...fix.write, "server.mjs": edited } }],
    verify: [async (ctx) => (await look("judge", ctx)) ?? yes],
  })
  const check = async (ctx) => (await look("check", ctx)) ?? seen.at(-1)[2] === "fixed"
  const { loop } = loopOn(
    {
      agent,
      serve: { ...SERVE, command: "mkdir $SERVICE_DIR/new && node server.mjs" },
      doneWhen: [check, SERVED],
      judges: {},
      setUp: "true",
      environment: { URL: ":$WEB_PORT" },
    },
    files,
  )
  const { ending, reason, of } = await finish(loop)

  expect(ending, reason).toBe("met")
  expect(seen.map(([who, , state]) => `${who} ${state}`)).toEqual([
    ...["check broken", "worker broken"],
    ...["check fixed", "check fixed", "judge fixed"],
  ])
  expect(new Set(seen.map(([, port]) => port)).size).toBe(5)
  expect(failures(of)[1].output).toContain("the service web printed:\nasked for /read/state.txt")
  expect(of("finding")).toEqual([])
  expect(agent.calls[0].prompt).toContain("127.0.0.1:$WEB_PORT")
})

describe("a service that is down is a red check, though every other passes", () => {
  const crash = `"${get("crash/SECRET_CASE")}" passes`
  test.each([
    ["dies", { command: "echo NO START; exit 3" }, "exited with 3 before it was ready", "NO START"],
    ["detaches", { command: "node server.mjs &" }, "exited with 0 before it was ready", "stay in the foreground"],
    ["never answers", { command: "sleep 600", within: 0.3 }, "did not answer within 300ms", "variable PORT"],
    ["is never ready", { ready: "false", within: 0.3 }, "was not ready within 300ms", ""],
    [
      "dies in use",
      { check: `"${get("crash")}; while ${get("up")}; do :; done" passes` },
      "exited with 1 while",
      "CRASHED",
    ],
    [
      "dies behind a command that runs on",
      {
        command: "node server.mjs; sleep 600",
        ready: get("up"),
        check: `"${get("crash")}; while ${get("up")}; do :; done" passes`,
      },
      "stopped answering",
      "CRASHED",
    ],
    ["has only judges", { command: "exit 1", check: [] }, "exited with 1", ""],
  ])("one that %s", async (_, { check = '"true" passes', ...service }, summary, output) => {
    const agent = scriptedAgent({ verify: [yes] })
    const config = { agent, serve: { ...SERVE, ...service }, doneWhen: check, cycle: "observe", limits: { rounds: 1 } }
    const { ending, of } = await finish(loopOn(config, files).loop)
    expect(ending).not.toBe("met")
    expect(failures(of).at(-1)).toMatchObject({
      check: expect.stringMatching(/^serve ".*" as web$/),
      summary: expect.stringContaining(summary),
      output: expect.stringContaining(output),
    })
    expect(agent.calls).toEqual([])
  })

  test("and its log does not give an unseen check away", async () => {
    const command = `${crash.slice(1, -8)}; while ${get("up")}; do :; done`
    const doneWhen = { kind: "command", command, unseen: true }
    const agent = scriptedAgent([fix])
    await finish(loopOn({ agent, serve: SERVE, doneWhen, limits: { rounds: 1 } }, files).loop)
    expect(agent.calls[0].prompt).toContain("the service web exited with 1")
    expect(agent.calls[0].prompt).not.toContain("SECRET_CASE")
  })

  test("and so is one that starts only with a file that git ignores", async () => {
    const agent = scriptedAgent([{ write: { "local.txt": "x", ...fix.write } }])
    const serve = { ...SERVE, command: "cat local.txt && node server.mjs" }
    const config = { agent, serve, doneWhen: '"grep fixed state.txt" passes', limits: { rounds: 1 } }
    const { ending, of } = await finish(loopOn(config, { ...files, ".gitignore": "local.txt\n" }).loop)
    expect(agent.calls[0].prompt).toContain("local.txt: No such file")
    expect(ending).not.toBe("met")
    expect(JSON.stringify([...of("finding"), ...failures(of).filter(({ round }) => round === 1)])).toContain(
      "local.txt",
    )
  })
})

test("copies of the baseline are served from their own files", async () => {
  const asks = `import assert from "node:assert"
import test from "node:test"
const answer = await fetch(\`http://127.0.0.1:\${process.env.WEB_PORT}/read/state.txt\`).then((r) => r.text(), String)
test("empty", () => {})
test("served", () => assert.match(answer, /fixed/))
`
  const agent = scriptedAgent([{ write: { ...fix.write, ms: "100\n", "test/a.test.mjs": asks } }])
  const doneWhen = ['"node --test" passes with a new test', `"${get("read/ms")}" reports 40% less`]
  const config = { agent, serve: SERVE, doneWhen, work: ["state.txt", "ms"], limits: { rounds: 1 } }
  const { ending, reason, of } = await finish(loopOn(config, { ...files, ms: "200\n" }).loop)
  expect(ending, reason).toBe("met")
  expect(of("check").at(-1).summary).toContain('"served" fails without the work')
})

test("a service whose program is missing costs nothing", () => {
  const { loop } = loopOn({ agent: scriptedAgent([fix]), serve: { name: "db", command: "no-such-db -p $PORT" } })
  expect(() => loop.run()).toThrow("runs no-such-db, which is not on PATH")
})

test("a port is given to nobody else while it is claimed, or while something listens on it", async () => {
  const first = await claimPort()
  const second = await claimPort(first.port)
  const server = createServer().listen(first.port, "127.0.0.1")
  await once(server, "listening")
  first.release()
  const third = await claimPort(first.port)
  for (const claim of [second, third]) claim.release()
  server.close()
  expect(new Set([first, second, third].map(({ port }) => port)).size).toBe(3)
})

test.each(["bypass", ...(lacks("sandbox") ? [] : ["auto"])])(
  "kill -9 leaves no service, with permissions: %s",
  async (permissions) => {
    const p = scriptedLoop({
      files,
      lines: [
        `serve "export OF=$S; (trap '' TERM; exec setsid sleep 600) & env -u UNTILMET_MARKS node server.mjs" as web`,
        `done when ${SERVED}`,
        permissions === "auto" ? "sandbox: no network access" : "permissions: bypass",
      ],
      worker: "touch $S/working; until [ -e $S/over ]; do sleep 0.05; done",
    })
    const run = p.start(["run"])
    await until(() => p.calls().length > 0)
    expect(processesWith(`OF=${p.side}`).join()).toMatch(/sleep 600.*server|server.*sleep 600/)
    run.child.kill("SIGKILL")
    p.touch("over")
    await until(() => processesWith(`OF=${p.side}`).length === 0)
  },
)

describe("in the sandbox", () => {
  skipWithout("sandbox")

  test("under a list of hosts, services reach each other and nothing else, and keep what the agents may not have", async () => {
    const p = scriptedLoop({
      files: { ...files, "held.txt": "HIDDEN", "kept.txt": "kept", big: "x".repeat(2e6) },
      lines: [
        'serve "HOST=localhost node server.mjs" as back-end',
        `  ready when "${get("up", "BACK_END")}" passes`,
        `serve "${get("read/kept.txt", "BACK_END")} > $S/behind; ${get("up", "OTHER")}; echo $? > $S/other; node server.mjs" as web`,
        `done when ${SERVED} and "${get("read/big")} | cmp - big" passes`,
        ...[
          "hide: held.txt",
          "protect: kept.txt",
          'judged by JUDGE and the command "sh $S/judge.sh again"',
          'sandbox: allow egress to "example.invalid" only',
        ],
      ],
      worker: `for ask in read/held.txt write/kept.txt env/GH_TOKEN; do ${get("$ask")}; done > $S/seen; echo fixed > state.txt`,
      judge: `${get("read/state.txt")} >> $S/judged; ${get("read/held.txt")} >> $S/judged; ${OK}`,
    })
    const other = createServer((_, response) => response.end())
    await new Promise((done) => other.listen(0, "127.0.0.1", done))
    const env = { GH_TOKEN: "dummy-token-1234", OTHER_PORT: String(other.address().port) }
    const { code, output } = await p.loop(["run"], env).finally(() => other.close())

    expect(code, output).toBe(0)
    expect(p.readSide("behind")).toBe("kept")
    expect(p.readSide("other")).toBe("7\n")
    expect(p.readSide("seen")).toBe("nothingkept")
    expect(p.readSide("judged").match(/fixed|HIDDEN/g)).toEqual(["fixed", "fixed"])
    expect(output).not.toContain("cannot reach")
  })

  test("parts side by side each have their own, and so do the checks of the whole and `loop check`", async () => {
    const stage = (name) => [
      `    stage "${name}":`,
      `      goal: write ${name}`,
      `      run with the command "echo made > ${name}; echo $WEB_PORT > $S/${name}; until [ -s $S/a -a -s $S/b ]; do sleep 0.05; done"`,
      `      done when "${get(`read/${name}`)} | grep made" passes`,
    ]
    const p = scriptedLoop({ files })
    const text = [LINE, 'pipeline "both":', "  in parallel:", ...stage("a"), ...stage("b"), ""].join("\n")
    p.write("main.loop", text.replaceAll("$S", p.side))
    const run = await p.loop(["run"])
    expect(run.code, run.output).toBe(0)
    expect(run.output).not.toContain("cannot reach")
    expect(p.readSide("a")).not.toBe(p.readSide("b"))
    expect((await p.loop(["check"])).code).toBe(0)
    p.write("state.txt", "dead\n")
    const check = await p.loop(["check"])
    expect(check.code).not.toBe(0)
    expect(check.output).toContain("exited with 3")
  })

  test("a service that the confinement breaks costs no round", async () => {
    const serve = 'serve "mkdir ~/.app-data && rmdir ~/.app-data && node server.mjs" as web'
    const p = scriptedLoop({ files, lines: [serve, `done when ${SERVED}`] })
    const { code, output } = await p.loop(["run"])
    expect([code, p.calls()], output).toEqual([1, []])
    expect(output).toContain("may write: ~")
  })
})

test.each([
  ['serve "a"', "as NAME"],
  ['serve "a" as 2b', "Expected the service's name"],
  ['serve "a" as a-b\n  serve "b" as A_B', "Another service has this name"],
  ['ready when "a" passes', "follows no service"],
  ['needs "a"', "to pass"],
  ["environment: A=one two", "quotes around a value"],
])("%j is refused", (lines, message) => {
  expect(() => parseLoopText(`loop:\n  goal: a\n  ${lines}\n`)).toThrow(message)
})

test("lint knows the usual slips, and tries the checks among the services", async () => {
  const lines = [
    'serve "node server.mjs --port 3000 &" as web',
    'needs "no-such-client" to pass',
    'environment from ".env"',
  ]
  const slips = await scriptedLoop({ files, lines: [...lines, `done when ${SERVED}`] }).loop(["lint", "--json"])
  expect(JSON.parse(slips.stdout).findings.map(({ rule }) => rule)).toEqual([
    ...["no-such-file", "program-not-found", "fixed-port", "detached-service"],
  ])
  const p = scriptedLoop({ files, lines: [LINE, `done when "${get("up")}" passes`] })
  expect(JSON.parse((await p.loop(["lint", "--try", "--json"])).stdout).trials).toMatchObject([{ status: "passed" }])
})
