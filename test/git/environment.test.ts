import { expect, test } from "vitest"
import { scriptedLoop } from "../support/scripts.js"

const settings = (key, value) => ({ GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: key, GIT_CONFIG_VALUE_0: value })
const CHECK = 'done when "grep -q fixed state.txt" passes'
const worker = "echo fixed > state.txt; echo private > notes.tmp; echo 'test -e x' > shown.sh"

test("settings in git's variables hold in the user's repository", async () => {
  const p = scriptedLoop({ worker, lines: [CHECK, "judged by JUDGE"] })
  p.write("../ignore", "*.tmp\n")
  expect((await p.loop(["run"], settings("core.excludesFile", p.path("../ignore")))).code).toBe(0)
  expect(p.prompt(1, "judge")).toContain("b/shown.sh")
  expect(p.prompt(1, "judge")).not.toContain("b/notes.tmp")
})

test("they do not reach the store, and a hook's variables reach nothing", async () => {
  const p = scriptedLoop({ worker, lines: [CHECK, "judged by JUDGE"] })
  const env = { ...settings("core.abbrev", "40"), GIT_INDEX_FILE: "/nowhere/index", GIT_OBJECT_DIRECTORY: "/nowhere" }
  expect((await p.loop(["run"], env)).code).toBe(0)
  expect(p.prompt(1, "judge")).toMatch(/^index [\da-f]{7}\.\.[\da-f]{7} /m)
})
