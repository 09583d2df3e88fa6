// State that a release wrote opens, whole, in every later one. Each archive here is such state; see make.mjs.
import { execFileSync } from "node:child_process"
import { mkdtempSync, readdirSync, readFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { lacks } from "../support/toolchains.js"
import { inside, readAll } from "./site.mjs"

const archives = readdirSync("test/stored").filter((name) => name.endsWith(".tar.gz"))

function unpack(archive) {
  const dir = mkdtempSync(join(tmpdir(), "stored-"))
  execFileSync("tar", ["-xzf", join("test/stored", archive), "-C", dir])
  return { dir, read: (file) => readFileSync(join(dir, file), "utf8") }
}

describe.skipIf(lacks("sandbox")).each(archives)("%s", (archive) => {
  test("reads as it did when it was written", () => {
    const { dir, read } = unpack(archive)
    expect(readAll(dir)).toMatchObject(JSON.parse(read("expected.json")))
  })

  test("goes on from where each loop stood, and repeats no finished work", () => {
    const { dir, read } = unpack(archive)
    const before = read("calls")
    const codes = (project, ...commands) => commands.map((command) => inside(dir, project, `loop ${command}`).code)
    expect(codes("met", "receipt", "run", "restore 2")).toEqual([0, 0, 0])
    expect(read("met/size.txt")).toBe("8\n")
    expect(codes("ruling", "run", "approve", "run")).toEqual([6, 0, 0])
    expect(codes("killed", "run")).toEqual([0])
    expect(inside(dir, "killed", "loop log").stdout).toContain("Mind the cache.")
    expect(codes("pipeline", "approve", "run", "receipt")).toEqual([0, 0, 0])
    expect(read("calls")).toBe(`${before}killed 2\n`)
  })
})

test.skipIf(lacks("sandbox"))("a loop in a worktree, and a pipeline with unmerged work, go on", () => {
  const { dir, read } = unpack("format-1-worktrees.tar.gz")
  const before = read("calls")
  expect(inside(dir, "worktree", "loop run && loop receipt > /dev/null && git show fix:state.txt")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/fixed\n$/),
  })
  expect(inside(dir, "parallel", "loop run && loop receipt && ls left half right").code).toBe(0)
  expect([read("calls"), read("worktree/state.txt")]).toEqual([`${before}worktree 2\nright 2\n`, "broken\n"])
})

test.skipIf(lacks("sandbox"))("a parked item is taken up, and a file that a worker destroyed comes back", () => {
  const { dir, read } = unpack("format-1-backlogs.tar.gz")
  const before = read("calls")
  expect(read("backlog/TODO.md")).toBe("- [ ] Make hard\n- [x] Make easy\n")
  expect(inside(dir, "backlog", 'touch /mnt/hint && loop retry "Make hard" && loop receipt').code).toBe(0)
  expect([read("backlog/TODO.md"), read("backlog/loops/hard.txt")]).toEqual([
    "- [x] Make hard\n- [x] Make easy\n",
    "made\n",
  ])
  expect(inside(dir, "saved", "test ! -e .env && loop restore 0").code).toBe(0)
  expect([read("saved/.env"), read("calls")]).toEqual(["PORT=1\n", `${before}task 2\n`])
})
