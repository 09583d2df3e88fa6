// The user's own agents, commands and functions, and how any agent is found.
import { scriptedAgent } from "untilmet/testing"
import { expect, test } from "vitest"
import { installedAgents } from "../../src/agents/installed.js"
import { FIXED, finish, fix, loopOn } from "../support/library.js"
import { scriptedModel } from "../support/model.js"
import { project } from "../support/project.js"
import { cancelled, loopFile, pass, usdOf } from "./real.js"

const run = (command: string, config = {}) => pass({ agent: { command }, ...config })

test("a command gets the prompt, its role, the round and the model, and its output is the note", async () => {
  const { exit, of } = await run('tail -n 1; echo; echo "$LOOP_ROLE $LOOP_ROUND $LOOP_MODEL"; echo aside >&2', {
    goal: "Mend $(it).",
    execute: { model: "big" },
  })
  expect(exit).toEqual({ finished: true, reason: "Mend $(it).\nexecute 1 big" })
  const lines = of("text").flatMap(({ text }) => text.split("\n"))
  expect(lines.sort()).toEqual(["Mend $(it).", "aside", "execute 1 big"])
  expect(of("cost")).toEqual([])
})

test.each([
  ['Log\\n{"note":"Did it.","usd":0.25}\\r\\n\\n', "Did it.", [0.25]],
  ['Log\\n{"blocked":false,"usd":"0.25"}', "Log", []],
  ['Log\\n{"tests":3}', 'Log\n{"tests":3}', []],
  ['{"usd":1}\\nLog', '{"usd":1}\nLog', []],
])("a worker's last line may be its report: %s", async (printed, note, costs) => {
  const { exit, of } = await run(`printf '${printed}'`)
  expect(exit).toEqual({ finished: true, reason: note })
  expect(of("cost").map(({ usd }) => usd)).toEqual(costs)
  expect(of("warning").some(({ message }) => message.includes("is unknown"))).toBe(costs.length === 0)
})

test("a command can report itself blocked", async () => {
  const { loop } = loopOn({ agent: { command: `echo Log; echo '{"blocked":"No key."}'` }, doneWhen: FIXED })
  const { ending, reason } = await finish(loop)
  expect([ending, reason]).toEqual(["waiting", expect.stringContaining("No key.")])
})

test("a judge's last line is its vote", async () => {
  const command = `echo Thinking; echo '{"ok":true,"reason":"Fine.","usd":0.5}'; echo Bye >&2`
  const { ending, of } = await finish(loopOn({ agent: scriptedAgent([fix]), judges: { panel: [{ command }] } }).loop)
  expect([ending, of("vote")[0].vote.reason, usdOf(of("cost"))]).toEqual(["met", "Fine.", 0.5])
})

test("a non-zero exit is tried three times, and its spend still counts", async () => {
  const { exit, of } = await run(`echo '{"usd":0.25}'; echo No disk >&2; exit 3`)
  expect(exit).toMatchObject({ cause: "error", reason: expect.stringMatching(/exited with code 3: No disk$/) })
  expect(usdOf(of("cost"))).toBe(0.75)
})

test("a flood of output is bounded in the note and in the events", async () => {
  const { exit, of } = await run(`echo First; yes ${"x".repeat(200)} | head -c 8000000; echo; echo Last`)
  expect(exit.reason).toMatch(/^First\n[\s\S]*characters cut[\s\S]*\nLast$/)
  expect(exit.reason.length).toBeLessThan(21_000)
  expect(of("text").reduce((size, { text }) => size + text.length, 0)).toBeLessThan(1_001_000)
  expect(of("text").at(-1).text).toContain("is not shown")
})

test("a command that runs out of time has its work verified, and what it said is its note", async () => {
  const command =
    'if [ "$LOOP_ROUND" = 1 ]; then echo STARTED; sleep 600; fi; grep -q STARTED && echo fixed > state.txt'
  const { ending, warnings } = await finish(
    loopOn({ agent: { command }, doneWhen: FIXED, limits: { timeout: 3 } }).loop,
  )
  expect([ending, warnings]).toEqual(["met", expect.stringContaining("stopped after 3s")])
})

test("a command whose program is missing is refused", async () => {
  const { p, define } = loopOn({ doneWhen: FIXED }, { "my agent.sh": "" })
  const start = (command: string) => define({ agent: { command } }).run({ rounds: 0 })
  for (const fine of ["node a.js", "A=1 node", '"./my agent.sh" x', "cd x && nope", "$AGENT", "(nope)"]) {
    expect(await start(fine).done()).toMatchObject({ cause: "yield" })
  }
  expect(() => start("A=1 no-such-agent --go")).toThrow('"no-such-agent" is not on PATH')
  expect(() => start("./gone.sh")).toThrow(p.path("gone.sh"))
  const { loop } = loopFile(['run with the command "node a.js"', 'use tools from the "db" server'])
  expect(() => loop.run()).toThrow('"db" server cannot be given to a command agent')
})

test("a function's report or error is passed on", async () => {
  const { exit, of } = await pass({ agent: () => ({ note: "Tried.", usd: 0.5 }) })
  expect([exit.reason, usdOf(of("cost"))]).toEqual(["Tried.", 0.5])
  expect((await pass({ agent: () => JSON.parse("{") })).exit.reason).toContain("function threw")
})

test("a function that ignores the signal is left behind, and no longer heard", async () => {
  let say: (text: string) => void
  const deaf = ({ emit }) =>
    new Promise(() => {
      say = (text) => emit({ type: "text", text })
      say("Early.")
    })
  const { loop } = loopOn({ agent: deaf, doneWhen: FIXED })
  const { ending, of } = await cancelled(loop, {}, ({ type }) => type === "text")
  expect(() => say("Late.")).not.toThrow()
  expect([ending, of("text").map(({ text }) => text)]).toEqual(["cancel", ["Early."]])
})

test("the pinned programs are found, at the versions we call tested, and claude is the default", async () => {
  const model = await scriptedModel([{ text: "Done." }])
  const found = (await installedAgents(model.env)).filter(({ path }) => path)
  expect(found.length).toBeGreaterThanOrEqual(4)
  for (const { version, tested } of found) expect(version).toBe(tested)
  await pass({}, { env: model.env })
  expect(model.from("claude")).toHaveLength(1)
  await expect(pass({}, { env: { PATH: project().dir } })).rejects.toThrow(/No agent is installed.*npm install/)
  const PATH = project({}, { git: false })
  PATH.write("copilot", "", 0o755)
  await expect(pass({}, { env: { PATH: PATH.dir } })).rejects.toThrow("--agent copilot")
  await expect(pass({ agent: "gemini" }, { env: { PATH: PATH.dir } })).rejects.toThrow("@google/gemini-cli")
})

test.each(["[1]", '{"m":{"input":1}}', '{"m":{"input":1,"output":"2"}}', '{"m":{"input":1,"output":2,"cached":1}}'])(
  "prices of the wrong form are refused: %s",
  async (UNTILMET_PRICES) => {
    const env = { ...(await scriptedModel([])).env, UNTILMET_PRICES }
    await expect(pass({ agent: "codex" }, { env })).rejects.toThrow(/UNTILMET_PRICES.*per million/)
  },
)
