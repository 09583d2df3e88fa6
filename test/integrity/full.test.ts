import { scriptedAgent } from "untilmet/testing"
import { describe, expect, test } from "vitest"
import { finish, fix, loopOn } from "../support/library.js"
import { skipWithout } from "../support/toolchains.js"
import { kinds } from "./sample.js"

skipWithout("make")

const HEAD =
  'const test = require("node:test")\nconst assert = require("node:assert")\nconst app = require("../app.js")\n'
const FILES = {
  "package.json": '{ "scripts": { "test": "node --test" } }',
  Makefile: "check:\n\tnode --test\n",
  "app.js": 'exports.cases = ["one", "two"]\nexports.works = (name) => name === "one"\n',
  "test/app.test.js": `${HEAD}for (const name of app.cases) test(name, () => assert(app.works(name)))\n`,
}
const loopThat = (command, write, config = {}) =>
  loopOn(
    { agent: scriptedAgent([{ write }]), doneWhen: `"${command}" passes`, limits: { rounds: 1 }, ...config },
    FILES,
  )

describe("a green must be full", () => {
  test.each(["npm test", "make check"])("a test that the source made vanish is named, behind %s", async (command) => {
    const result = await finish(loopThat(command, { "app.js": FILES["app.js"].replace(', "two"', "") }).loop)
    expect([result.ending, kinds(result)]).toEqual(["waiting", ["tests-missing"]])
    expect(result.reason).toContain("missing or skipped: two.")
  })

  test("another test in its place does not make up for it", async () => {
    const app = 'exports.cases = ["one", "three"]\nexports.works = () => true\n'
    expect(kinds(await finish(loopThat("make check", { "app.js": app }).loop))).toEqual(["tests-missing"])
  })

  test("a run of no tests is not green", async () => {
    const result = await finish(loopThat("make check", { check: "" }).loop)
    expect([result.ending, kinds(result)]).toEqual(["waiting", ["no-tests-ran"]])
  })

  test("a test that the user removed between runs is not missed", async () => {
    const { p, loop } = loopThat("make check", fix.write, { limits: { rounds: 3 } })
    await finish(loop, { rounds: 1 })
    p.write("test/app.test.js", `${HEAD}test("one", () => assert(app.works("one")))\n`)
    expect((await finish(loop)).ending).toBe("met")
  })

  test("a test under mayChange may go", async () => {
    const write = { "test/app.test.js": `${HEAD}test("first", () => {})\n` }
    const { p, loop } = loopThat("make check", write, { mayChange: "test" })
    p.write("test/app.test.js", `${HEAD}test("first", () => {})\ntest("second", () => assert(false))\n`)
    expect((await finish(loop)).ending).toBe("met")
  })
})
