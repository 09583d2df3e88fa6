// The example runs unchanged, on the real tsc. Its worker is a script.
import { symlinkSync } from "node:fs"
import { resolve } from "node:path"
import { expect, test } from "vitest"
import { eventsIn, example } from "./copy.js"

test("migration: over 100 errors end at zero, and a syntax error that hides them is rolled back", async () => {
  const p = example("migration")
  symlinkSync(resolve("node_modules"), p.path("node_modules"))
  const worker = `the command "node ${resolve("test/examples/migration-worker.mjs")}"`
  p.write("loop.config", `run with ${worker}\njudged by nobody\n`)
  const { code, stdout, output } = await p.loop(["run", "--json"])
  const of = eventsIn(stdout)

  expect(code, output).toBe(0)
  const [types, tests] = ["noEmit", "npm test"].map((name) => of("check").filter(({ check }) => check.includes(name)))
  expect(types.map(({ summary }) => summary.replace(/^exit [12], /, ""))).toEqual([
    "108 errors in 5 files",
    "67 errors in 3 files",
    "1 error in 1 file, others may be hidden",
    "exit 0",
  ])
  expect(tests.at(-1).summary).toBe("no new failures: exit 1, 1 of 6 tests failed")
  expect(p.read("src/stock.ts")).toContain("(stock: Stock, sku: string)")
})
