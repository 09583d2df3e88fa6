import { chmodSync } from "node:fs"
import { expect, test } from "vitest"
import { project } from "../support/project.js"

const LOOP = 'loop "it":\n  goal: it holds\n  done when "test -f done" passes\n  protect: kept\n'

test.each([
  ["line ends", (p) => [p.write("kept/a.txt", "a\r\n"), p.git("add", "kept")]],
  [
    "a filter",
    (p) => [
      p.git("config", "filter.strip.clean", "sed /draft/d"),
      p.write("kept/b", "b\ndraft\n"),
      p.git("add", "kept"),
    ],
  ],
  ["a mode", (p) => [p.git("config", "core.fileMode", "false"), chmodSync(p.path("kept/b"), 0o755)]],
  ["a sparse checkout", (p) => p.git("sparse-checkout", "set", "--no-cone", "/*", "!/kept/a.txt")],
])("check --since counts only real changes where the disk differs from git by %s", async (_, differ) => {
  const attributes = "*.txt text\nb filter=strip\n"
  const p = project({ "it.loop": LOOP, "kept/a.txt": "a\n", "kept/b": "b\n", ".gitattributes": attributes })
  differ(p)
  expect(p.git("status", "--short")).toBe("")
  p.write("done", "")
  const untouched = await p.loop(["check", "--since", "main"])
  expect(untouched.code, untouched.output).toBe(0)
  p.git("update-index", "--assume-unchanged", "kept/b")
  p.write("kept/b", "c\n")
  expect(await p.loop(["check", "--since", "main"])).toMatchObject({
    code: 4,
    output: expect.stringContaining("Protected files were changed: kept/b."),
  })
})
