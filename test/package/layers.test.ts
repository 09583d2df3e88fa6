import { spawnSync } from "node:child_process"
import { expect, test } from "vitest"
import { project } from "../support/project.js"

function check(files: Record<string, string>) {
  const { dir } = project({ "core/a.ts": "", "run/a.ts": "", "api/a.ts": "", ...files }, { git: false })
  return spawnSync(process.execPath, ["scripts/layers.mjs", dir], { encoding: "utf8" })
}

test("imports that run down the layers pass", () => {
  expect(check({ "run/b.ts": 'import "../core/a.js"', "web/b.tsx": 'import { a } from "../api/a.js"' }).status).toBe(0)
})

test("importing a type does not count as declaring it", () => {
  const files = { "core/b.ts": "export type Row = 1", "run/b.ts": 'import {\n  type Row,\n} from "../core/b.js"' }
  expect(check(files).status).toBe(0)
})

test.each([
  ["from a higher layer", { "core/b.ts": 'import type {\n  A,\n} from "../run/a.js"' }],
  ["from a higher layer", { "core/b.ts": 'export * from "../run/a.js"' }],
  ["only through api/", { "cli/b.ts": 'const a = await import("../run/a.js")' }],
  ["A circle", { "run/b.ts": 'import type { C } from "./c.js"', "run/c.ts": 'import "./b.js"' }],
  ["Row is declared in", { "core/b.ts": "export interface Row {}", "run/b.ts": "type Row<T> = T[]" }],
  ["Row is declared in", { "core/b.ts": "export class Row {}", "run/b.ts": "interface Row {}" }],
  ["is in no layer", { "utils/b.ts": "" }],
])("a breach fails the check: %s", (message, files) => {
  expect(check(files)).toMatchObject({ status: 1, stderr: expect.stringContaining(message) })
})
