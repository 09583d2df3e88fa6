// The example runs unchanged, on the real tsc. Its worker is a script.
import { symlinkSync } from "node:fs"
import { resolve } from "node:path"
import { expect, test } from "vitest"
import { eventsKeptBy, example } from "./copy.js"
import { expectGuideToShow } from "./guide.js"

test("migration: over 100 errors end at zero, and a syntax error that hides them is rolled back", async () => {
  const p = example("migration")
  symlinkSync(resolve("node_modules"), p.path("node_modules"))
  const { code, output } = await p.loop(["run", "--agent", "command:node scripted-worker.mjs"])
  expect(code, output).toBe(0)
  expectGuideToShow("migration", output)

  const of = await eventsKeptBy(p)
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
