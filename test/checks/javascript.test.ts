import { renameSync } from "node:fs"
import { describe, expect, test } from "vitest"
import { lacks } from "../support/toolchains.js"
import { checked, listed, scripts } from "./site.js"

const SUITE = `
describe("cart", () => {
  it("adds 10% (or $5) [a*]", () => {})
  it("rounds", () => { throw new Error("off by one") })
  it.skip("ships", () => {})
  describe("tax", () => { it("is O'Neill's", () => {}) })
})`
const NAMES = [
  "failed cart > rounds",
  "passed cart > adds 10% (or $5) [a*]",
  "passed cart > tax > is O'Neill's",
  "skipped cart > ships",
]
const NODE = 'const { describe, it, test } = require("node:test")\n'
const RUNNERS = [
  { runner: "node:test", script: "node --test --test-reporter=tap test/*/*.js", head: NODE },
  { runner: "Vitest", script: "vitest run --globals", head: "" },
  { runner: "Jest", script: "jest", head: "" },
  { runner: "Mocha", script: "mocha --reporter dot --recursive test", head: "" },
]

describe.each(RUNNERS)("$runner", ({ runner, script, head }) => {
  const shop = (source = SUITE) =>
    checked({ "package.json": scripts({ test: script }), "test/shop/cart.test.js": head + source }, { runners: true })

  test("names every test behind npm test, whatever its file is called", async () => {
    const p = shop()
    renameSync(p.path("test/shop/cart.test.js"), p.path("test/shop/basket.test.js"))
    const outcome = await p.passes("npm test", { env: { FORCE_COLOR: "1", NODE_TEST_CONTEXT: "child-v8" } })
    expect(listed(outcome)).toEqual(NAMES)
    expect(outcome.tests).toMatchObject({ counts: { passed: 2, failed: 1, skipped: 1 }, complete: true })
    expect(outcome.summary).toBe("exit 1, 1 of 3 tests failed, 1 skipped")
    expect(outcome.output).toContain("off by one")
    if (runner !== "node:test") expect(outcome.tests.tests[0].file).toBe("test/shop/basket.test.js")
  })

  test("a named test passes beside a failing one, its name being plain text", async () => {
    const p = shop()
    p.write("test/shop/other.test.js", `${head}it("adds 10% (or $5) [a*]", () => { throw new Error("no") })`)
    expect(await p.named("cart.test.js::10% (or $5) [a*]")).toMatchObject({ status: "passed" })
  })

  test.each([
    ["cart.test.js::ships", "skipped: cart > ships"],
    ["cart.test.js::r.unds", 'no test with "r.unds" in its name ran'],
    ["cart rounds", "1 of 1 matching failed: cart > rounds"],
  ])("the named test %s fails", async (name, summary) => {
    expect(await shop().named(name)).toMatchObject({ status: "failed", summary: expect.stringContaining(summary) })
  })

  test("an early exit is never a full pass", async () => {
    const outcome = await shop(`process.exit(0)\n${SUITE}`).passes("npm test")
    expect(outcome.tests?.counts.passed ?? 0).toBe(0)
    if (runner === "Vitest") expect(outcome.status).toBe("failed")
    else expect(outcome.tests.complete).toBe(false)
  })

  if (runner !== "node:test")
    test("is still counted when the command replaces NODE_OPTIONS", async () => {
      const { tests } = await shop().passes(`NODE_OPTIONS=--no-warnings ${script}`)
      expect(tests).toEqual({ counts: { passed: 2, failed: 1, skipped: 1 }, tests: [], complete: true })
    })
})

test("node:test's spec format gives the same tests, and their suites", async () => {
  const p = checked({ "a.test.js": NODE + SUITE, "helper.test.js": "" })
  const outcome = await p.passes("node --test --test-reporter=spec")
  expect(listed(outcome)).toEqual([...NAMES, "failed cart", "passed cart > tax"].sort())
  expect(outcome.tests).toMatchObject({ counts: { passed: 2, failed: 1, skipped: 1 }, complete: true })
})

test("node:test's spec format: a suite may be named like a file", async () => {
  const suites = ["add.js", "a.test.js"].map((name) => `describe("${name}", () => { it("adds", () => {}) })\n`)
  const p = checked({ "a.test.js": NODE + suites.join(""), "add.js": "" })
  expect((await p.passes("node --test --test-reporter=spec")).summary).toBe("exit 0, 2 tests passed")
})

test.each([
  ["1..2\nok 1 adds\nok - rounds # SKIP", "exit 0, 1 test passed, 1 skipped"],
  ["1..2\n    1..1\n    ok 1 - inner\nok 1 - outer\nok 2\nok 3 is no test", "exit 0, 3 tests passed"],
  ["1..2\nok 1 adds", "exit 0, 1 test passed, the report ends early"],
  ["1..0 # SKIP no database", "exit 0, no tests ran"],
])("TAP with its plan first: %j", async (tap, summary) => {
  expect((await checked({ tap: `TAP version 13\n${tap}\n` }).passes("cat tap")).summary).toBe(summary)
})

test("node:test: output that looks like a result is none, and subtests are found by name", async () => {
  const source = `test("a # b", async (t) => { console.log("ok 7 - fake"); await t.test("inner", () => {}) })
    test("later", { todo: true }, () => {})`
  const p = checked({ "a.test.js": NODE + source })
  expect(listed(await p.passes("node --test"))).toEqual(["passed a # b", "passed a # b > inner", "skipped later"])
  expect((await p.named("a.test.js::inner")).status).toBe("passed")
  expect((await p.named("a.test.js")).summary).toBe("2 matching tests passed")
  expect((await p.named("b.test.js")).summary).toBe("there is no file b.test.js")
})

test("a named test gets the build step, variables and loaders of the package's script", async () => {
  const unit = "MODE=strict node --require ./load.js --test test/*.js"
  const p = checked({
    "packages/a/package.json": scripts({ test: "eslint . && touch built && npm run unit", unit }),
    "packages/a/load.js": "globalThis.loaded = true",
    "packages/a/test/x.js": `${NODE}test("ready", () => require("assert")(loaded && process.env.MODE && require("fs").existsSync("built")))`,
  })
  expect(await p.named("test/x.js::ready")).toMatchObject({ status: "passed" })
})

test("a named test follows a script that changes folder", async () => {
  const p = checked({ "package.json": scripts({ test: "cd app && node --test" }), "app/a.test.js": NODE + SUITE })
  expect((await p.named("a.test.js::O'Neill")).summary).toBe("1 matching test passed")
})

test.skipIf(lacks("make"))(
  "several runners behind make add up, `.only` shows, and tests do not meet the probe",
  async () => {
    const p = checked(
      {
        Makefile: "check:\n\tnode --test n.js\n\tmocha m.js\n\tjest j.test.js\n",
        "package.json": "{}",
        "n.js": `${NODE}test("n", () => require("assert").equal(process.env.NODE_OPTIONS, "--no-warnings"))`,
        "m.js": 'it("m", () => require("assert").equal(process.env.NODE_OPTIONS, "--no-warnings"))',
        "j.test.js": 'it.only("j", () => expect(process.env.NODE_OPTIONS).toBe("--no-warnings")); it("k", () => {})',
      },
      { runners: true },
    )
    const outcome = await p.passes("make check", { env: { NODE_OPTIONS: "--no-warnings" } })
    expect(listed(outcome)).toEqual(["passed j", "passed m", "passed n", "skipped k"])
    expect(outcome.summary).toBe("exit 0, 3 tests passed, 1 skipped")
  },
)

test.each(["node --test", "jest --passWithNoTests", "vitest run --passWithNoTests"])(
  "%s with no tests",
  async (command) => {
    const outcome = await checked({ "package.json": "{}" }, { runners: true }).passes(command)
    expect(outcome).toMatchObject({ summary: "exit 0, no tests ran", tests: { tests: [], complete: true } })
  },
)

test("`run tests with` quotes its values wherever they stand", async () => {
  const p = checked({ "my spec.rb": "" })
  const name = `it's "$(touch bad)" \`x\` $& {file}`
  expect((await p.named(`my spec.rb::${name}`, `printf '%s\\n' {name} "{name}" '{file}::{name}' > got`)).status).toBe(
    "passed",
  )
  expect(p.read("got")).toBe(`${name}\n${name}\nmy spec.rb::${name}\n`)
  expect(p.has("bad")).toBe(false)
})

test("`run tests with` is held to the report of a runner that is known", async () => {
  const p = checked({ "a.js": `${NODE}test("here", () => {})` })
  const runWith = "node --test --test-name-pattern={name} {file}"
  expect((await p.named("a.js::here", runWith)).status).toBe("passed")
  expect((await p.named("a.js::gone", runWith)).status).toBe("failed")
})
