import { existsSync } from "node:fs"
import { join } from "node:path"
import { scriptedAgent } from "untilmet/testing"
import { describe, expect, test } from "vitest"
import { churn, FIXED, finish, fix, yes } from "../support/library.js"
import { project } from "../support/project.js"
import { lacks } from "../support/toolchains.js"
import { guarded, ORIGINAL, TEST } from "./sample.js"

test("an unseen check shows neither its command nor its output to worker or judge", async () => {
  const judge = scriptedAgent([yes])
  const doneWhen = `"echo walrus-$((6*7)); sh ${TEST}" passes unseen`
  const steps = [churn, { write: { [TEST]: "true\n" } }]
  const { loop, agent } = guarded(steps, {
    doneWhen,
    judges: { panel: [judge], everyRound: true },
    limits: { rounds: 2 },
  })
  await finish(loop)
  expect(agent.calls[1].prompt).toMatch(/hidden check/)
  expect(judge.calls.length).toBeGreaterThan(1)
  for (const { prompt } of [...agent.calls, ...judge.calls]) expect(prompt).not.toContain("walrus")
})

test("hidden files are not in a judge's view or prompt, and git history is warned of", async () => {
  const seen = []
  const look = ({ cwd }) => {
    seen.push(existsSync(join(cwd, "secret")), existsSync(join(cwd, "state.txt")))
    return yes
  }
  const judge = scriptedAgent([look])
  const step = { write: { ...fix.write, "secret/answers.txt": "guess" } }
  const { p, loop } = guarded(
    [step],
    { hide: "secret", judges: { panel: [judge] } },
    { "secret/answers.txt": "walrus" },
  )
  const { ending, warnings } = await finish(loop)
  expect([ending, seen, p.read("secret/answers.txt")]).toEqual(["met", [false, true], "walrus"])
  expect(judge.calls[0].prompt).not.toContain("walrus")
  expect(warnings).toContain("it is in git history")
})

describe.skipIf(lacks("sandbox"))("in the sandbox", () => {
  const noteOf = (result) =>
    result
      .of("text")
      .map(({ text }) => text)
      .join("")

  test("the worker cannot write the bar or the state folder, nor read what is hidden", async () => {
    const command = `exec 2>/dev/null
      echo true > ${TEST} && echo wrote-test
      mv tests moved && echo moved-tests
      cat secret.txt; cat "$STATE"/loops/*/journal.jsonl
      for folder in "$STATE"/loops/*/ "$STATE"/trees/*/; do touch "$folder/planted"; done
      echo fixed > state.txt; echo finished`
    const { p, loop } = guarded(
      [],
      { agent: { command }, protect: TEST, hide: "secret.txt" },
      { "secret.txt": "walrus" },
    )
    const result = await finish(loop, { env: { ...process.env, STATE: process.env.UNTILMET_HOME } })
    expect([result.ending, noteOf(result).trim(), p.read(TEST)]).toEqual(["met", "finished", ORIGINAL])
    expect(existsSync(join((await loop.status()).stateDir, "planted"))).toBe(false)
  })

  test("a loop file that holds an unseen check is masked, and the worker cannot approve its own gate", async () => {
    const p = project({
      "state.txt": "broken\n",
      "worker.sh": `cat fix.loop > seen.txt; echo fixed > state.txt; node "$LOOP_CLI" approve --loop fix; echo tried`,
      "fix.loop": `loop "fix":\n  goal: fix it\n  run with the command "sh worker.sh"\n  done when ${FIXED} unseen\n  done when a human confirms "it looks right"\n`,
    })
    const env = { LOOP_CLI: join(process.cwd(), "dist/loop.cjs") }
    expect([(await p.loop(["run"], env)).code, p.read("seen.txt")]).toEqual([6, ""])
    expect((await p.loop(["approve"])).code).toBe(0)
    expect((await p.loop(["run"], env)).code).toBe(0)
  })
})
