import { spawnSync } from "node:child_process"
import { describe, expect, test } from "vitest"
import { CLI, project, until } from "../support/project.js"
import { lacks } from "../support/toolchains.js"
import { events } from "./fixtures.js"

const config = (more: string, before = "") =>
  `${before}\nexport default { goal: "x exists", workspace: ".", ${more} }\n`
const MAKES_X = `agent: { command: "touch x" }, doneWhen: ['"test -f x" passes']`

describe("a config's own code", () => {
  test.each([
    ["as it loads", config(MAKES_X, "process.exit(0)")],
    ["in a check", config(`agent: { command: "true" }, doneWhen: [() => process.exit(0)]`)],
  ])("cannot end the process with 0 %s", async (_, text) => {
    const { code, stderr } = await project({ "loop.config.mjs": text }).loop(["run"])
    expect([code, stderr]).toEqual([1, expect.stringContaining("nothing is verified")])
  })

  test("does not hold the process open with a timer, or log between the events", async () => {
    const p = project({ "loop.config.mjs": config(MAKES_X, 'setInterval(() => {}, 1000); console.log("hello")') })
    const { code, stdout, stderr } = await p.loop(["run", "--json"])
    expect([code, events(stdout).at(-1).type, stderr]).toEqual([0, "exit", expect.stringContaining("hello")])
  })

  test("is sealed through its imports", async () => {
    const agent = `() => writeFileSync("bar/limit.json", '{"most":9}')`
    const p = project({
      "loop.config.ts": config(
        `agent: ${agent}, doneWhen: [check], limits: { rounds: 1 }`,
        'import { writeFileSync } from "node:fs"\nimport {\n  check,\n} from "./bar/check.js"',
      ),
      "bar/check.ts": 'import limit from "./limit.json"\nexport const check = () => 5 < limit.most\n',
      "bar/limit.json": '{"most":1}',
    })
    const first = await p.loop(["run"])
    expect([first.code, first.stdout]).toEqual([4, expect.stringContaining("put back: bar/limit.json")])
    expect(p.read("bar/limit.json")).toBe('{"most":1}')
  })

  test("is not run on with an import that its user has edited", async () => {
    const p = project({
      "loop.config.mjs": config(
        `agent: { command: "true" }, doneWhen: [check, 'a human confirms "it"']`,
        'import { check } from "./check.mjs"',
      ),
      "check.mjs": "export const check = () => true\n",
    })
    const run = p.start(["run", "--wait"])
    await until(() => run.seen.stdout.includes("Do you confirm"))
    p.write("check.mjs", "export const check = () => false\n")
    await p.loop(["approve"])
    const { code, stdout } = await run.ended
    expect([code, stdout]).toEqual([7, expect.stringContaining("check.mjs, which changed during the run")])
  })
})

test.skipIf(lacks("sandbox"))("the file that a run prints to does not give an unseen check away", () => {
  const p = project({
    "a.loop": `loop "a":\n  goal: g\n  run with the command "cat out.log > ../seen; touch x"\n  done when "test -f x && : HELD-OUT" passes unseen\n`,
  })
  const { status } = spawnSync("sh", ["-c", '"$0" "$1" run > out.log 2>&1', process.execPath, CLI], { cwd: p.dir })
  expect([status, p.read("out.log")]).toEqual([0, expect.stringContaining("HELD-OUT")])
  expect(p.read("../seen")).toBe("")
})
