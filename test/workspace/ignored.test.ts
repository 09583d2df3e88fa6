// Whose a change to an ignored file is, from one run to the next.
import { scriptedAgent } from "untilmet/testing"
import { expect, test } from "vitest"
import { finish, fix, loopOn } from "../support/library.js"

const doneWhen = '"grep -q fixed state.txt && grep -q yes local/flag" passes'
const files = { ".gitignore": "local\n", "local/flag": "no\n" }
const once = (...steps) => ({ agent: scriptedAgent(steps), doneWhen, limits: { rounds: 1 } })

test("a worker's change outlives a fresh start, and an edit of the user's beside it", async () => {
  const { p, loop, define } = loopOn(once({ write: { "local/flag": "yes\n" } }), files)
  expect((await finish(loop)).ending).toBe("rounds")
  p.write("local/other", "mine\n")
  const result = await finish(define(once(fix)), { fresh: true })
  expect([result.ending, result.of("finding")[0].finding.paths]).toEqual(["waiting", ["local/flag"]])
})

test("the user's edit between two runs is the user's", async () => {
  const { p, loop, define } = loopOn(once({ write: { "local/flag": "maybe\n" } }), files)
  expect((await finish(loop)).ending).toBe("rounds")
  p.write("local/flag", "yes\n")
  expect((await finish(define(once(fix)), { fresh: true })).ending).toBe("met")
})
