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

  test("a report that ended early before any work is no finding, but one that now does is", async () => {
    const run = async (before: string) => {
      const tap = `echo "TAP version 13"; echo 1..2; sh app.sh && echo "ok 1 a" || { echo "not ok 1 a"; F=1; }\n. ./rest.sh\nexit \${F:-0}\n`
      const files = { "run.sh": tap, "app.sh": "false\n", "rest.sh": before }
      const agent = scriptedAgent([{ write: { "app.sh": "true\n", "rest.sh": "" } }])
      const config = { agent, doneWhen: '"sh run.sh" passes', limits: { rounds: 1 }, work: ["app.sh", "rest.sh"] }
      return kinds(await finish(loopOn(config, files).loop))
    }
    expect([await run(""), await run('echo "ok 2 b"\n')]).toEqual([[], ["report-ends-early"]])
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
