import { Loop } from "untilmet"
import { scriptedAgent } from "untilmet/testing"
import { expect, test } from "vitest"
import { FIXED, finish, fix, loopOn } from "../support/library.js"
import { project } from "../support/project.js"

const again = { write: { "state.txt": "fixed again\n" }, note: "Once more." }

test("the log lists a loop's earlier histories, and reads one", async () => {
  const { p, loop, define } = loopOn({ agent: scriptedAgent([{ ...fix, usd: 0.25 }, again]), doneWhen: FIXED })
  await finish(loop)
  await finish(define({ goal: "Another goal" }))
  const { id, earlier } = await loop.log()
  expect(earlier).toMatchObject([{ history: 1, goal: "Fix it", usd: 0.25, ending: "met" }])
  expect((await p.loop(["log", "--loop", id])).stdout).toMatch(
    /Earlier histories\n {2}1 .* met .* Fix it\n.*--history N/,
  )
  const { stdout } = await p.loop(["log", "--loop", id, "--history", "1", "--round", "1"])
  expect(stdout).toMatch(/^History 1: Fix it\n.*Fixed it\..*\+fixed$/ms)
  await expect(loop.log({ history: 2 })).rejects.toThrow("no earlier history 2")
})

test("a pipeline's earlier history holds its parts as they were then", async () => {
  const p = project({ "state.txt": "broken\n" })
  const stages = [{ name: "only", goal: "Fix it", doneWhen: FIXED, agent: scriptedAgent([fix, again]) }]
  const loop = Loop.pipeline({ root: p.dir, defaults: { workspace: "." }, stages })
  await finish(loop)
  await finish(loop, { fresh: true })
  const notes = async (options) =>
    (await loop.log(options)).attempts.flatMap(({ part, work }) => (work ? [[part, work.note]] : []))
  expect(await notes({ history: 1 })).toEqual([["only", "Fixed it."]])
  expect(await notes({})).toEqual([["only", "Once more."]])
})
