import { execFileSync } from "node:child_process"
import { Loop } from "untilmet"
import { scriptedAgent } from "untilmet/testing"
import { expect, test } from "vitest"
import { parallel, pipeline, site, stage } from "../compose/support.js"
import { FIXED, finish, fix, loopOn } from "../support/library.js"

const SECRET = "s3cr3t-value-of-the-token"

test("a loop's review has its change, its cost and what was said of it, all as text", async () => {
  const write = { "state.txt": `fixed\n${SECRET}\n`, "old.txt": null, "logo.bin": "\0\x01", "draft.txt": null }
  const agent = scriptedAgent([
    { write: { "draft.txt": "x\n" }, usd: 0.25, note: "Began." },
    { write, usd: 0.5, note: "Done.\nNeeds a decision (1)\x1b[2J" },
  ])
  const judge = scriptedAgent([{ vote: { ok: true, reason: "Fine.", notes: ["The name could be better."] } }])
  const { p, loop } = loopOn({ agent, doneWhen: FIXED, judges: { panel: [judge] } }, { "old.txt": "a\nb\n" })
  await expect(loop.review()).rejects.toThrow("has not run yet")
  await finish(loop, { env: { ...process.env, MY_TOKEN: SECRET }, rounds: 1 })
  p.write("mine.txt", "The user's own, between two rounds\n")
  expect((await finish(loop)).ending).toBe("met")

  const review = await loop.review({ diff: true })
  expect(review).toMatchObject({ state: "met", round: 2, usd: 0.75, lost: [] })
  expect(review.files).toEqual([
    { path: "logo.bin", status: "added" },
    { path: "old.txt", status: "deleted", added: 0, removed: 2 },
    { path: "state.txt", status: "changed", added: 2, removed: 1 },
  ])
  expect(review.parts).toMatchObject([{ needs: "nothing", notes: [{ text: "The name could be better." }] }])
  const json = await p.loop(["review", "--loop", review.id, "--diff", "--json"])
  expect(JSON.parse(json.stdout)).toEqual(JSON.parse(JSON.stringify(review)))

  const { stdout } = await p.loop(["review", "--loop", review.id, "--diff"])
  expect(stdout).toMatch(/2 rounds, \$0\.75; 3 files, \+2 −3\n.*the worker's claim: Done\.\n {4}Needs a.*^\+fixed$/ms)
  for (const unwanted of [SECRET, "\x1b", "Began."]) expect(stdout).not.toContain(unwanted)
})

test("the whole change of parts that ran side by side is one patch, which git applies", async () => {
  const edit = (name, line) => stage(name, `sed -i ${line}s/.*/${name}/ lines.txt`, `grep -q ${name} lines.txt`)
  const p = site({
    "lines.txt": "1\n2\n3\n4\n5\n6\n7\n8\n9\n",
    "main.loop": pipeline(parallel(edit("a", 1), edit("b", 9))),
  })
  expect((await p.run()).ending).toBe("met")
  const { parts, files, diff } = await Loop.load(p.path("main.loop")).review({ diff: true })
  expect(parts).toMatchObject(["a", "b"].map((name) => ({ name, files: [{ added: 1, removed: 1 }] })))
  expect(files).toEqual([{ path: "lines.txt", status: "changed", added: 2, removed: 2 }])
  execFileSync("git", ["apply", "--reverse"], { cwd: p.dir, input: diff.patch })
  expect(p.git("status", "--porcelain")).toBe("")
})

test("a note that no worker read is not passed over", async () => {
  const { loop } = loopOn({ doneWhen: FIXED, agent: scriptedAgent([() => loop.say("Too late").then(() => fix)]) })
  expect((await finish(loop)).ending).toBe("met")
  expect((await loop.review()).unreadNotes).toEqual(["Too late"])
})
