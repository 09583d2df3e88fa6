import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { scriptedAgent } from "untilmet/testing"
import { expect, test } from "vitest"
import { finish, fix, loopOn } from "../support/library.js"

/** A loop whose check passes only while the file `up` is there. */
function withDatabase(steps, { within = 0.2, need = "", ...more } = {}) {
  const up = join(mkdtempSync(join(tmpdir(), "db-")), "up")
  const db = { start: () => writeFileSync(up, ""), stop: () => rmSync(up) }
  const agent = scriptedAgent(steps(db))
  const needs = { command: need.replaceAll("UP", up) || `cat ${up}`, within }
  const doneWhen = `"cat ${up} && grep -q fixed state.txt" passes`
  return { db, agent, up, ...loopOn({ agent, needs, doneWhen, limits: { rounds: 1 }, ...more }) }
}

test("an outage ends the run with its cause, costs no round, and leaves the user's next edit the user's", async () => {
  const { db, agent, loop, p } = withDatabase((db) => [() => db.stop() ?? fix], { protect: "state.txt.lock" })
  const before = await finish(loop)
  expect([before.ending, agent.calls.length]).toEqual(["error", 0])
  expect(before.reason).toMatch(/needs `cat .*` to pass, and for 200ms it did not \(exit 1\).\ncat: .*No such file/)

  db.start()
  const during = await finish(loop)
  expect([during.ending, during.of("verdict")]).toEqual(["error", []])

  db.start()
  p.write("state.txt.lock", "the user's")
  expect((await finish(loop)).ending).toBe("met")
  expect(agent.calls).toHaveLength(1)
  expect(p.read("state.txt.lock")).toBe("the user's")
})

test("a check that failed during an outage is run again once that is over", async () => {
  // The first try that finds it down brings it back.
  const need = "cat UP || { touch UP; false; }"
  const { db, loop } = withDatabase((db) => [() => db.stop() ?? fix], { need, within: "5m" })
  db.start()
  const { ending, of, warnings } = await finish(loop)
  expect(ending).toBe("met")
  expect(of("check").map(({ round, status }) => `${round} ${status}`)).toEqual(["0 failed", "1 passed"])
  expect(warnings).toContain("Waiting for up to 5m")
})

test("an outage during the clean copy is not blamed on the work", async () => {
  const { db, up, define } = withDatabase(() => [fix])
  db.start()
  const { ending, reason, of } = await finish(define({ setUp: `rm -f ${up}` }))
  expect([ending, of("verdict"), of("finding")]).toEqual(["error", [], []])
  expect(reason).toContain("The loop needs")
})
