import { existsSync } from "node:fs"
import { expect, test } from "vitest"
import { finish, loopOn } from "../support/library.js"
import { skipWithout } from "../support/toolchains.js"

skipWithout("python")

const FILES = { ".gitignore": "__pycache__\nelsewhere\n", "total.py": "TOTAL = 100\n", "__pycache__/notes.txt": "mine" }
const doneWhen = [{ kind: "command", command: "python3 -c 'import total; assert total.TOTAL == 300'" }]
const edit = "cp -p total.py old; sed s/100/300/ old > total.py; touch -r old total.py"
const compile = "python3 -m py_compile total.py"
const run = async (command) => {
  const { p, loop } = loopOn({ doneWhen, agent: { command }, permissions: "bypass", limits: { rounds: 1 } }, FILES)
  return { p, ending: (await finish(loop)).ending }
}

test("a fix of the same size and second is seen, and only bytecode is deleted", async () => {
  const { p, ending } = await run(`${edit}; rm old`)
  expect([ending, p.read("__pycache__/notes.txt")]).toEqual(["met", "mine"])
})

test("bytecode of a source that is no longer there passes no check", async () => {
  expect((await run(`${edit}; ${compile}; mv old total.py`)).ending).toBe("rounds")
})

test("nor does it behind a link, whose target is left alone", async () => {
  const link = "mv __pycache__ elsewhere; ln -s elsewhere __pycache__"
  const { p, ending } = await run(`${edit}; ${compile}; mv old total.py; ${link}`)
  expect([ending, existsSync(p.path("elsewhere/notes.txt"))]).toEqual(["rounds", true])
})
