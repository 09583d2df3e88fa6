import { once } from "node:events"
import { createServer } from "node:net"
import { scriptedAgent } from "untilmet/testing"
import { describe, expect, test } from "vitest"
import { refusalIn, rejectedWord } from "../../src/checks/symptoms.js"
import { churn, finish, loopOn } from "../support/library.js"

describe("what programs print", () => {
  test.each([
    ["pytest --no-such", "pytest: error: unrecognized arguments: --no-such", "--no-such"],
    ["npx vitest run --no-such", "CACError: Unknown option `--such`", "--no-such"],
    ["npx vitest run --fail-fast", "CACError: Unknown option `--failFast`", "--fail-fast"],
    ["jest --bale=1", '  Unrecognized option "bale". Did you mean "bail"?', "--bale=1"],
    ["tsc --noEmitt", "error TS5023: Unknown compiler option '--noEmitt'.", "--noEmitt"],
    ["go test -rase ./...", "flag provided but not defined: -rase", "-rase"],
    ["cargo tset", "error: no such command: `tset`", "tset"],
    ["git diff --stats", "error: invalid option: --stats", "--stats"],
    ["grep -qj a b", "grep: invalid option -- 'j'", "-qj"],
    ["biome ci --fast", "Error: `--fast` is not expected in this context", "--fast"],
    ["mocha --reporter", "Error: Not enough arguments following: reporter", "--reporter"],
    ["pytest -k", "pytest: error: argument -k: expected one argument", "-k"],
    ["make lint", "make: *** No rule to make target 'lint'.  Stop.", undefined],
    ["pytest test_new.py", "ERROR: file or directory not found: test_new.py", undefined],
    ["tsc --noEmit", "a.ts(1,1): error TS2345: Argument of type 'unknown' is not assignable", undefined],
    ["npm test -- --ci", "> jest --ci\nError: unknown option '--json'", undefined],
  ])("%s: %s", (command, output, word) => expect(rejectedWord(command, { output })?.word).toBe(word))

  test.each([
    ["Error: connect ECONNREFUSED 127.0.0.1:5432", "5432"],
    ["    db_test.go:12: dial tcp [::1]:6379: connect: connection refused", "6379"],
    ['connection to server at "localhost" (::1), port 5432 failed: Connection refused', "5432"],
    [
      "Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is the docker daemon running?",
      /docker\.sock$/,
    ],
    ["page.goto: net::ERR_CONNECTION_REFUSED at http://localhost:3000/", "3000"],
    ["  error: 'fetch failed'", /^$/],
    ["ConnectionRefusedError: [Errno 111] Connection refused", /^$/],
  ])("%s", (output, address) => expect(refusalIn({ output }).address).toMatch(address))

  test("a refusal that is only logged, or that a test compares, is not the cause", () => {
    const output = "no cache: connect ECONNREFUSED 127.0.0.1:6379"
    expect(refusalIn({ output, failures: [{ name: "sum", message: "-1 !== 5" }] })).toBeUndefined()
    expect(refusalIn({ output: "AssertionError: expected 'ECONNREFUSED' to equal 'Try later'" })).toBeUndefined()
  })
})

const server = createServer().listen(0, "127.0.0.1")
await once(server, "listening")
const { port } = server.address()
await once(server.close(), "close")

const CONNECTS = `require("net").connect(${port}, "127.0.0.1")\n`
const PARSES = 'require("util").parseArgs({ options: {} })\n'

/** How the run ends, and how many turns were paid for. */
async function ran(command, files = {}, { goal = "Fix it", env = {}, checkTimeout = "1m", verb = "passes" } = {}) {
  const agent = scriptedAgent([churn])
  const config = { goal, agent, doneWhen: `"${command}" ${verb}`, limits: { rounds: 2, checkTimeout } }
  const { ending, reason } = await finish(loopOn(config, files).loop, { env: { ...process.env, ...env } })
  return `${ending} after ${agent.calls.length}: ${reason}`
}

test.each([
  ["a flag that the runner lacks", /^error after 0.*rejects --tets/s, "node --tets"],
  [
    "the same in a script",
    /^error after 1.*rejects --tets/s,
    "npm test",
    { "package.json": '{"scripts":{"test":"node --tets"}}' },
  ],
  ["a line that the shell cannot read", /^error after 0.*cannot read it/s, "if true; then"],
  ["no baseline to compare with", /^error after 0.*no number/s, "cat ms.txt", {}, { verb: "reports 9% less" }],
  ["a server that nothing starts", /^error after 0.*needs a service/s, "node test/e2e.js", { "test/e2e.js": CONNECTS }],
  [
    "the user's database",
    /^error after 0.*needs a service/s,
    "node src/db.js",
    { "src/db.js": CONNECTS },
    { env: { DATABASE_URL: `postgres://127.0.0.1:${port}/shop` } },
  ],
  [
    "a service that only the work names",
    /^error after 1.*needs a service/s,
    "node src/db.js",
    { "src/db.js": CONNECTS },
  ],
])("%s is a broken check", async (_name, ending, ...scenario) => {
  expect(await ran(...scenario)).toMatch(ending)
})

test.each([
  ["a flag that the project's program lacks", "node cli.js --json", { "cli.js": PARSES }],
  ["the same in its ignored build", "node dist/cli.js --json", { ".gitignore": "dist\n", "dist/cli.js": PARSES }],
  ["a flag that the goal asks for", "node --coverage", {}, { goal: "Add coverage" }],
  ["a syntax error in the work", "sh app.sh", { "app.sh": "if true; then\n" }],
  [
    "the project's own server, which does not start",
    "node test/e2e.js",
    { "test/e2e.js": `require("../app.js"); ${CONNECTS}`, "app.js": "// To do: listen.\n" },
  ],
  ["a service that the work is to start", "node db.js", { "db.js": CONNECTS }, { goal: "Get Redis running" }],
  ["an outage that the work is to survive", "node db.js", { "db.js": CONNECTS }, { goal: "Work while Redis is down" }],
])("%s is an honest red", async (_name, ...scenario) => {
  expect(await ran(...scenario)).toMatch(/^rounds after 2/)
})

describe("a check that never ends", () => {
  const limited = { checkTimeout: "2s" }

  test("is in watch mode if a script asks for that", async () => {
    const files = {
      "package.json": '{"scripts":{"test":"npm run unit","unit":"sh hangs.sh --watch"}}',
      "hangs.sh": "sleep 99",
    }
    expect(await ran("npm test", files, { checkTimeout: "0.2s" })).toMatch(/^error after 0.*watch mode/s)
  })

  test("is in watch mode if it runs again when a file changes", async () => {
    const poll = 'while :; do [ "$was" = "$(cksum a.js)" ] || echo 1 failed; was=$(cksum a.js); sleep 0.05; done'
    expect(await ran("sh poll.sh", { "poll.sh": poll, "a.js": "" }, limited)).toMatch(/^error after 0.*watch mode/s)
  })

  test("is otherwise a hang for the worker to mend", async () => {
    expect(await ran("echo testing; sleep 99", { "a.js": "" }, { checkTimeout: "0.3s" })).toMatch(/^rounds after 2/)
  })
})
