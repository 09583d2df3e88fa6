import { existsSync } from "node:fs"
import { join } from "node:path"
import { scriptedAgent } from "untilmet/testing"
import { expect, test } from "vitest"
import { finish, no, yes } from "../support/library.js"
import { project, until } from "../support/project.js"
import { CALC, calc, FIX, SUM, tests, ZERO } from "./calc.js"

const GOAL = "test/goal.test.js"
const SECRET = tests(SUM.replace("sum", "SECRET_TITLE"))

test("the author tries until its tests are red, changes no work, is paid for, and binds the worker", async () => {
  const author = scriptedAgent([
    { write: { [GOAL]: tests(ZERO) }, usd: 0.25 },
    { write: { [GOAL]: tests(SUM), ...FIX, "test/add.test.js": null }, usd: 0.5 },
  ])
  const agent = scriptedAgent([{ write: { [GOAL]: tests() } }, { write: FIX }])
  const { p, loop } = calc({ agent, testsFirst: { agent: scriptedAgent([{ crash: "Down." }]), orElse: author } })
  const { ending, warnings, reason } = await finish(loop)

  expect([ending, author.calls.length, agent.calls.length], reason).toEqual(["met", 2, 2])
  expect(author.calls[1].prompt).toContain("No check fails because of them")
  expect(agent.calls[0].prompt).toContain(GOAL)
  expect(warnings).toContain("and not src/add.js, test/add.test.js")
  expect(warnings).toContain(`has been put back: ${GOAL}`)
  expect([p.read(GOAL), p.read("test/add.test.js")]).toEqual([tests(SUM), tests(ZERO)])
  expect(await loop.receipt()).toMatchObject({
    valid: true,
    usd: 0.75,
    loops: [{ testsWrittenFirst: { paths: [GOAL], by: "testsFirst.orElse" } }],
  })
})

test("under `has no new failures`, they are no old failures", async () => {
  const agent = scriptedAgent([{ write: { "a.txt": "" } }, { write: FIX }])
  const config = {
    agent,
    doneWhen: '"node --test" has no new failures',
    testsFirst: scriptedAgent([{ write: { [GOAL]: tests(SUM) } }]),
  }
  const { ending, reason, of } = await finish(
    calc(config, { "test/old.test.js": tests('test("old", () => assert.fail())') }).loop,
  )
  expect([ending, of("verdict").map(({ ok }) => ok)], reason).toEqual(["met", [false, true]])
})

test("with no red test after three tries, no round is paid for and the tree is untouched", async () => {
  const author = scriptedAgent([{ write: FIX }, { write: { [GOAL]: "test(" } }, { write: { [GOAL]: null } }])
  const agent = scriptedAgent([{ write: FIX }])
  const { p, loop } = calc({ agent, testsFirst: author })
  const { ending, reason } = await finish(loop)
  expect([ending, agent.calls.length, p.git("status", "--porcelain")]).toEqual(["error", 0, ""])
  expect(reason).toContain("refused 3 times. No new test file was written.")
  expect(author.calls[2].prompt).toContain("They have a syntax error")
})

test("unseen tests reach no worker, judge or round's commit, and are committed with the work", async () => {
  const saw = []
  const looking =
    (step) =>
    ({ cwd }) => {
      saw.push(existsSync(join(cwd, GOAL)), p.git("log", "--all", "--format=%h", "--", GOAL) !== "")
      return step
    }
  const agent = scriptedAgent([{ write: { "a.txt": "" } }, { write: FIX }, { write: { "b.txt": "" } }].map(looking))
  const judge = scriptedAgent([no(), yes].map(looking))
  const testsFirst = { agent: scriptedAgent([{ write: { [GOAL]: SECRET } }]), unseen: true }
  const git = { branch: "work", commit: "cycle" }
  const doneWhen = '"node --test" passes with a new test'
  const { p, loop } = calc({ agent, git, doneWhen, testsFirst, judges: { panel: [judge] } })
  const { ending, reason, of } = await finish(loop)

  expect(ending, reason).toBe("met")
  expect(of("verdict")[0].reason).toBe("A hidden check failed.")
  expect(saw).toEqual(Array(10).fill(false))
  expect([...agent.calls, ...judge.calls].map(({ prompt }) => prompt).join()).not.toMatch(/SECRET_TITLE|goal\.test/)
  expect([p.git("show", `work:${GOAL}`), p.git("status", "--porcelain")]).toEqual([SECRET.trim(), ""])
  const receipt = await loop.receipt()
  expect([receipt.valid, receipt.loops[0].checks[0].proofs]).toMatchObject([true, [{ name: "SECRET_TITLE" }]])
})

test("after kill -9, tests that were paid for are not written again", async () => {
  const p = project({
    ...CALC,
    "goal.loop": `loop "sum":\n  goal: it adds\n  done when "sh ../check.sh" passes\n  run with the command "cp ../add.js src"\n  tests written first by the command "sh $SIDE/author.sh"\n  permissions: bypass\n`,
    "../add.js": FIX["src/add.js"],
    "../goal.js": tests(SUM),
    "../author.sh": `echo x >> $SIDE/calls; cp $SIDE/goal.js ${GOAL}`,
  })
  p.write(
    "goal.loop",
    p
      .read("goal.loop")
      .replace(
        "sh ../check.sh",
        "test -f $SIDE/go || test ! -f $SIDE/calls || { touch $SIDE/held; sleep 600; }; node --test",
      ),
  )
  const env = { SIDE: p.path("..") }
  const first = p.start(["run"], env)
  await until(() => p.has("../held"))
  first.child.kill("SIGKILL")
  await first.ended
  expect(p.has(GOAL)).toBe(false)

  p.write("../go", "")
  const { code, output } = await p.loop(["run"], env)
  expect([code, p.read("../calls"), p.read(GOAL)], output).toEqual([0, "x\n", tests(SUM)])
})

test("a parked item takes its tests with it, each time, and brings them back", async () => {
  const testOf = (name) => tests(`import { f } from "../src/${name}.js"`, `test("${name}", () => assert.equal(f(), 1))`)
  const p = project({
    ...CALC,
    "TODO.md": "- [ ] make beta\n- [ ] make alpha\n",
    "all.loop": 'flow "all":\n  for each task in "TODO.md":\n    run "one.loop"\n    keep going\n',
    "one.loop": `loop "one":\n  goal: do it\n  done when "node --test" passes\n  run with the command "sh $SIDE/copy.sh src"\n  tests written first by the command "sh $SIDE/copy.sh test"\n  permissions: bypass\n  limits: 1 round\n`,
    "../copy.sh": `cp $SIDE/$1/$(grep -o 'make [a-z]*' | head -1 | cut -c6-).* $1`,
    "../test/alpha.test.js": testOf("alpha"),
    "../test/beta.test.js": testOf("beta"),
    "../src/alpha.js": "export const f = () => 0\n",
    "../src/beta.js": "export const f = () => 1\n",
  })
  const retry = ["retry", "make alpha", "all.loop"]
  for (const args of [["run", "all.loop"], retry]) {
    const { code, output } = await p.loop(args, { SIDE: p.path("..") })
    expect([code, p.has("test/alpha.test.js"), p.has("test/beta.test.js")], output).toEqual([4, false, true])
  }
  p.write("../src/alpha.js", p.read("../src/beta.js"))
  const { code, output } = await p.loop(retry, { SIDE: p.path("..") })
  expect([code, p.read("test/alpha.test.js")], output).toEqual([0, testOf("alpha")])
})

test("the author is not paid if no check would run its tests, or if a check is broken", async () => {
  const author = scriptedAgent([{}])
  const broken = calc({ agent: author, doneWhen: '"node --no-such-flag --test" passes', testsFirst: author })
  expect([(await finish(broken.loop)).reason, author.calls]).toEqual([
    expect.stringContaining("No work could meet"),
    [],
  ])
  const { loop } = calc({ agent: scriptedAgent([]), doneWhen: '"true" finds nothing', testsFirst: scriptedAgent([]) })
  await expect(finish(loop)).rejects.toThrow("no check that would run them")
})
