import { readdirSync } from "node:fs"
import { describe, expect, test } from "vitest"
import { project } from "../support/project.js"
import { json, loopFile } from "./fixtures.js"

const CONFIG = `import { appendFileSync } from "node:fs"
import { Loop, type LoopConfig } from "@loop.js/core"
import { agent } from "./agent.mjs"
appendFileSync(new URL("../executed", import.meta.url), "x")
const config: LoopConfig = { goal: "a.txt exists", agent, limits: { usd: 2 } }
export default Loop.define(config)
`
const AGENT = `import { scriptedAgent } from "untilmet/testing"
export const agent = scriptedAgent({ execute: [{ write: { "a.txt": "a" } }], verify: [{ vote: { ok: true, reason: "It does." } }] })
`

describe("a config", () => {
  test("runs from another folder with nothing installed, and only commands that need its plan execute it", async () => {
    const p = project({ "sub/loop.config.ts": CONFIG, "sub/agent.mjs": AGENT })
    expect((await p.loop(["run", "sub/loop.config.ts"])).code).toBe(0)
    expect(p.read("sub/workspace/a.txt")).toBe("a")
    expect(readdirSync(p.path("sub"))).toEqual(["agent.mjs", "loop.config.ts", "workspace"])
    expect(await json(p, ["status", "sub"])).toMatchObject({ name: "default", root: p.path("sub"), state: "met" })
    await json(p, ["log", "sub"])
    await json(p, ["ls"])
    expect(p.read("executed")).toBe("x")
    expect(await json(p, ["parse", "sub"])).toMatchObject({
      sources: ["loop.config.ts", "agent.mjs"],
      limits: { usd: 2, rounds: 3 },
    })
    expect((await json(p, ["explain", "sub"])).maxUsd).toBe(2)
    expect((await json(p, ["lint", "sub"])).ok).toBe(true)
  })

  test("is sealed against its worker", async () => {
    const config = `import { Loop } from "untilmet"
export default Loop.define({ goal: "g", workspace: ".", doneWhen: '"false" passes', agent: { command: "echo // > loop.config.mjs; true" } })`
    const p = project({ "loop.config.mjs": config, "other.loop": loopFile() })
    expect((await p.loop(["run", "-n1"], { UNTILMET_SANDBOX: "off" })).code).toBe(7)
    expect(p.read("loop.config.mjs")).toBe(config)
  })

  test.each([
    ["a syntax error", "const a = 1\nexport default {{", /loop\.config\.ts:2: .*Unexpected token/],
    ["a throw", '\n\nthrow new Error("no key")', /loop\.config\.ts:3: no key/],
    ["a missing import", 'import x from "./nope.js"\nexport default x', /Cannot find module '\.\/nope\.js'/],
    ["no export", "export const a = 1", /no loop as its default export/],
    ["a slip in a key", 'export default { goal: "g", limts: {} }', /loop\.config\.ts: .*limts.*limits/s],
    ["another root", 'export default { goal: "g", root: "sub" }', /always the config's own folder/],
  ])("with %s is refused with no stack trace", async (_, config, message) => {
    const { code, stderr } = await project({ "loop.config.ts": config }, { git: false }).loop(["run"])
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(message) })
    expect(stderr.trim().split("\n")).toHaveLength(2)
  })
})

describe("loop init", () => {
  test("writes a loop for the project's tests, and never overwrites", async () => {
    const p = project({ "package.json": '{ "scripts": { "test": "node --test" } }' })
    expect(await json(p, ["init"])).toEqual({ files: ["main.loop"], testCommand: "npm test" })
    expect((await json(p, ["parse"])).checks).toMatchObject([{ command: "npm test" }])
    p.write("bench/measure.mjs", "mine")
    const again = await p.loop(["init", "--template", "performance-budget"])
    expect([again.code, p.read("bench/measure.mjs"), p.has("performance-budget.loop")]).toEqual([1, "mine", false])
    expect((await p.loop(["init", "--template", "bug fix"])).stdout).toContain("`loop run bug-fix.loop`")
    expect((await p.loop(["run"])).stderr).toContain("several loops: bug-fix.loop, main.loop")
    expect((await p.loop(["init", "--template", "flaky"])).stderr).toContain("Did you mean flaky-test?")
  })

  test("fills in the set-up, and a server that the tests look for and do not start", async () => {
    const written = async (test, ...flags) => {
      const p = project({
        "package.json": JSON.stringify({ scripts: { test: "node --test", dev: "vite", build: "vite build" } }),
        "package-lock.json": "{}",
        "test/page.test.js": test,
      })
      await json(p, ["init", ...flags])
      const { setUp, services, environment } = await json(p, ["parse"])
      return { setUp, services, environment }
    }
    const setUp = "npm ci && npm run build"
    const services = [{ name: "web", command: "npm run dev -- --host 127.0.0.1 --port $PORT" }]
    const served = { setUp, services, environment: ["APP_URL=http://127.0.0.1:$WEB_PORT"] }
    expect(await written("fetch(process.env.APP_URL)")).toEqual(served)
    expect(await written("fetch(process.env.APP_URL)", "--template", "web-app")).toEqual(served)
    expect(await written("app.listen(0); fetch(process.env.APP_URL)")).toEqual({ setUp })
  })

  test("every template, and the starter in an empty folder, reads back within a budget", async () => {
    const p = project()
    const names = (await json(p, ["init", "--template", "list"])).map(({ name }) => name)
    expect(names).toHaveLength(9)
    for (const name of [...names, undefined]) {
      await json(p, ["init", name ?? "plain", ...(name ? ["--template", name] : [])])
      expect((await json(p, ["explain", name ?? "plain"])).maxUsd).toBeGreaterThan(0)
    }
  })
})

test("explain reads back a flow, its cost and its bar's files, and keeps a webhook's path to itself", async () => {
  const p = project({
    "all.loop":
      'limits: $12\nnotify: webhook "https://example.com/hook/hush"\nflow "all":\n  run "parts/a.loop"\n  then for each page in "pages.yaml", 2 at a time:\n    run "parts/a.loop"\n',
    "parts/a.loop": `target: ..\n${loopFile('done when "sh scripts/check.sh" passes')}`,
    "scripts/check.sh": "true",
    "test/a.test.js": "",
    "src/a.js": "",
  })
  const { text, maxUsd, barFiles } = await json(p, ["explain"])
  expect({ maxUsd, barFiles }).toEqual({ maxUsd: 12, barFiles: ["scripts/check.sh", "test/a.test.js"] })
  expect(text).toMatch(
    /in order.*for each page in pages.yaml, 2 at a time.*a webhook at example.com.*The most it can cost is \$12/s,
  )
  expect(text).not.toContain("hush")
})

test("doctor names the agents that it finds, and what is lost with no sandbox", async () => {
  const p = project()
  p.write("bin/codex", "#!/bin/sh\necho codex-cli 0.1.2\n", 0o755)
  const env = { PATH: `${p.path("bin")}:${process.env.PATH}`, UNTILMET_SANDBOX: "off" }
  const { stdout, code } = await p.loop(["doctor"], env)
  expect(code).toBe(0)
  expect(stdout).toMatch(
    /claude +not found.*codex +0\.1\.2 \(tested with.*sandbox +none.*detected and undone.*default worker is codex/s,
  )
  const broken = await p.loop(["doctor", "--json"], { UNTILMET_HOME: p.path("bin/codex/state") })
  expect([broken.code, JSON.parse(broken.stdout).problems]).toEqual([1, [expect.stringContaining("UNTILMET_HOME")]])
})
