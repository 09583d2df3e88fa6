// The night of the backlog guide, in a project like most: tasks add to one file of tests, whose runner leaves a cache.
import { expect, test } from "vitest"
import { site } from "../compose/support.js"

const task = (name: string) => `- [ ] Add ${name}
  «echo 'exports.${name} = 1' >> lib.js; echo 'test("${name}", () => assert.equal(lib.${name}, 1))' >> lib.test.js»
`

test("the tests that one task added are not missed when the next is tried on the original tests", async () => {
  const p = site({
    "TODO.md": task("one") + task("two"),
    ".gitignore": "last-run.txt\n",
    "lib.js": "exports.zero = 0\n",
    "lib.test.js": `const [test, assert, lib] = [require("node:test"), require("node:assert"), require("./lib.js")]
test("zero", () => assert.equal(lib.zero, 0))
`,
  })
  const check = "node --test && echo $$ > last-run.txt"
  const flags = ["--check", check, "--branch", "night", "--agent", `command:sh ${p.box}/worker.sh`]
  const { code, output } = await p.cli(["run", "--tasks", "TODO.md", ...flags])
  expect(code, output).toBe(0)
  expect(p.git("rev-list", "--count", "main..night")).toBe("2")
})
