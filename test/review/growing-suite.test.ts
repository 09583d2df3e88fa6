// The night of the backlog guide, in a project like most: tasks add to one file of tests, whose runner leaves a cache.
import { expect, test } from "vitest"
import { site } from "../compose/support.js"

const task = (name: string) => `- [ ] Add ${name}
  «echo 'exports.${name} = 1' >> lib.js; echo 'test("${name}", () => assert.equal(lib.${name}, 1))' >> lib.test.js»
`

async function night(list: string) {
  const p = site({
    "TODO.md": list,
    ".gitignore": "last-run.txt\n",
    "lib.js": "exports.zero = 0\n",
    "lib.test.js": `const [test, assert, lib] = [require("node:test"), require("node:assert"), require("./lib.js")]
test("zero", () => assert.equal(lib.zero, 0))
`,
  })
  const check = "node --test && echo $$ > last-run.txt"
  const flags = ["--check", check, "--branch", "night", "--agent", `command:sh ${p.box}/worker.sh`]
  const { code, output } = await p.cli(["run", "--tasks", "TODO.md", ...flags])
  return { code, output, commits: p.git("rev-list", "--count", "main..night") }
}

test("the tests that one task added are not missed when the next is tried on the original tests", async () => {
  const { code, output, commits } = await night(task("one") + task("two"))
  expect([code, commits], output).toEqual([0, "2"])
})

test("a task that weakens a test which an earlier one added to an old file waits for a ruling", async () => {
  const weakens = "- [ ] Tidy up\n  «sed -i /one/d lib.js; sed -i 's/equal(lib.one, 1)/ok(lib)/' lib.test.js»\n"
  const { code, output, commits } = await night(task("one") + weakens + task("two"))
  expect([code, commits], output).toEqual([6, "2"])
  expect(output).toMatch(/Parked.*Tidy up.*lib\.test\.js/s)
})
