// Each line inside a loop, run with and without it. Lines about agent programs, composition and git are tested with those.
import { existsSync, mkdtempSync, writeFileSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"
import { Loop } from "untilmet"
import { scriptedAgent } from "untilmet/testing"
import { describe, expect, test } from "vitest"
import { finish, fix, loopOn } from "../support/library.js"
import { OK, scriptedLoop } from "../support/scripts.js"
import { lacks } from "../support/toolchains.js"

const FIXED = 'done when "grep -q fixed state.txt" passes'
const FIX = "echo fixed > state.txt"
const CHURN = "echo $N > work.txt"
const NO = `echo '{"ok":false,"reason":"Not yet."}'`
const SECOND_TRY = `${CHURN}; test $N = 1 || ${FIX}`
const BLOCKED = `${CHURN}; echo "BLOCKED: no key"`
const ONCE = "limits: 1 round"
const TEST = 'require("node:test")("adds", () => require("node:assert").equal(1 + 1, 3))\n'

async function run(site, lines, options = {}) {
  const p = scriptedLoop({ ...site, lines: [...(site.base ?? [FIXED]), ...lines] })
  return { ...p, ...(await finish(Loop.load(p.path("main.loop")), options)) }
}

const ending = (r) => r.ending
const calls = (r) => r.calls().join(", ")
const course = (r) => `${r.ending}: ${calls(r)}`
const tells = (text, turn = 1, who = "worker") => ({
  see: (r) => r.prompt(turn, who).includes(text),
  is: [false, true],
})
const hook = (point, command) => ["hooks:", `  ${point}: "${command}" passes`]

// `is` holds what `see` gives without the lines, and with them.
const CASES = [
  [['done when "false" passes'], { base: [FIXED, ONCE], see: ending, is: ["met", "rounds"] }],
  [["check: false"], { base: [FIXED, ONCE], see: ending, is: ["met", "rounds"] }],
  [['done when "echo hit" finds nothing'], { base: [FIXED, ONCE], see: ending, is: ["met", "rounds"] }],
  [['done when "echo x >> $S/runs" passes 3 times'], { see: (r) => r.readSide("runs").length / 2, is: [0, 6] }],
  [['done when "echo 9" reports at most 8'], { base: [FIXED, ONCE], see: ending, is: ["met", "rounds"] }],
  [
    ['done when "echo x >> $S/runs; echo 9" reports at least 8 over 3 runs'],
    { see: (r) => r.readSide("runs").length / 2, is: [0, 6] },
  ],
  [
    ['done when the test "a.test.js::adds" passes'],
    {
      base: [FIXED, ONCE],
      files: { "a.test.js": TEST, "package.json": '{"scripts":{"test":"node --test"}}' },
      see: ending,
      is: ["met", "rounds"],
    },
  ],
  [
    ['done when the test "a.js::b" passes', 'run tests with "echo {file} {name} > $S/asked"'],
    { files: { "a.js": "" }, see: (r) => r.readSide("asked"), is: ["", "a.js b\n"] },
  ],
  [['done when a human confirms "it looks right"'], { see: ending, is: ["met", "waiting"] }],
  [["a human reviews before stopping"], { see: course, is: ["met: worker 1", "waiting: worker 1"] }],
  [["a human approves before deploying"], { see: course, is: ["met: worker 1", "waiting: "] }],
  [
    ["a human approves the plan first"],
    {
      worker: `${FIX}; echo A plan.`,
      see: (r) => [r.ending, r.read("state.txt")],
      is: [
        ["met", "fixed\n"],
        ["waiting", "broken\n"],
      ],
    },
  ],
  [
    ['done when the skill "review" approves', "  the bar: nothing else changed"],
    {
      base: [FIXED, "judged by JUDGE"],
      see: (r) => [1, 2].some((n) => r.prompt(n, "judge").includes("nothing else changed")),
      is: [false, true],
    },
  ],
  [["judged by JUDGE"], { base: [FIXED, ONCE], judge: NO, see: ending, is: ["met", "rounds"] }],
  [
    ["votes needed: any"],
    {
      base: [FIXED, ONCE, 'judged by JUDGE and the command "sh $S/judge.sh no"'],
      judge: `test "$1" && ${NO} || ${OK}`,
      see: ending,
      is: ["rounds", "met"],
    },
  ],
  [
    ["ask the judges every round"],
    { base: [FIXED, ONCE, "judged by JUDGE"], worker: CHURN, see: calls, is: ["worker 1", "worker 1, judge 1"] },
  ],
  [["audited by JUDGE"], { base: [FIXED, ONCE], judge: NO, see: ending, is: ["met", "rounds"] }],
  [
    ["show the judges: report.txt"],
    {
      base: [FIXED, "judged by JUDGE"],
      files: { "report.txt": "the tally is 41" },
      ...tells("the tally is 41", 1, "judge"),
    },
  ],
  [["limits: 2 rounds"], { worker: CHURN, see: (r) => r.calls().length, is: [10, 2] }],
  [["limits: unlimited rounds"], { worker: `${CHURN}; test $N -lt 11 || ${FIX}`, see: ending, is: ["rounds", "met"] }],
  [["limits: $1"], { worker: `${SECOND_TRY}; echo '{"usd":1}'`, see: ending, is: ["met", "budget"] }],
  [
    ["limits: 1s a round"],
    { worker: `${FIX}; sleep 2`, see: (r) => r.warnings.includes("was stopped after"), is: [false, true] },
  ],
  [
    ["limits: 1s a check"],
    {
      base: ['done when "grep -q fixed state.txt && sleep 2" passes', "after 1 try: stop"],
      see: ending,
      is: ["met", "rounds"],
    },
  ],
  [["limits: 3 flat rounds"], { worker: "true", see: (r) => r.calls().length, is: [2, 3] }],
  [
    ['after 1 try: stop and warn "call Support"'],
    {
      worker: SECOND_TRY,
      see: (r) => [r.ending, r.reason.includes("call Support")],
      is: [
        ["met", false],
        ["rounds", true],
      ],
    },
  ],
  [
    ["permissions: read"],
    { base: [FIXED, ONCE], worker: `${FIX}; true`, see: (r) => r.read("state.txt"), is: ["fixed\n", "broken\n"] },
  ],
  [
    ["protect: notes.md"],
    {
      files: { "notes.md": "mine" },
      worker: `${FIX}; echo theirs > notes.md; true`,
      see: (r) => r.read("notes.md"),
      is: ["theirs\n", "mine"],
    },
  ],
  [
    ["knowledge: notes.md"],
    {
      files: { "notes.md": "mine" },
      worker: `${FIX}; echo theirs > notes.md; true`,
      see: (r) => r.read("notes.md"),
      is: ["theirs\n", "mine"],
    },
  ],
  [
    ["may change: test/**"],
    {
      base: ['done when "node --test test/" passes'],
      files: { "test/a.test.js": TEST },
      worker: "sed -i s/3/2/ test/a.test.js",
      see: ending,
      is: ["waiting", "met"],
    },
  ],
  [
    ["hide: key.txt"],
    {
      confined: true,
      files: { "key.txt": "42" },
      worker: `${FIX}; cat key.txt > $S/saw; true`,
      see: (r) => r.readSide("saw"),
      is: ["42", ""],
    },
  ],
  [
    ["keep the best"],
    {
      base: ['done when "cat n.txt" reports at most 1', ONCE],
      files: { "n.txt": "5\n" },
      worker: "echo 9 > n.txt",
      see: (r) => r.read("n.txt"),
      is: ["9\n", "5\n"],
    },
  ],
  [["look at: the billing module"], tells("the billing module")],
  [["examples: the orders page"], tells("the orders page")],
  [["allow edits automatically"], tells("Allowed without asking: edits")],
  [
    ["ask me before migrations"],
    { worker: `${FIX}; echo "QUESTION: may I migrate?"`, see: ending, is: ["met", "waiting"] },
  ],
  [["ask me before dropping tables"], { base: [FIXED, "judged by JUDGE"], ...tells("dropping tables", 1, "judge") }],
  [["each cycle: plan, then act, then observe"], tells("Plan before you act")],
  [
    ["each cycle: plan, then observe"],
    { base: [FIXED, ONCE], worker: `${FIX}; true`, see: course, is: ["met: worker 1", "rounds: worker 1"] },
  ],
  [["each cycle: observe"], { base: [FIXED, ONCE], see: course, is: ["met: worker 1", "rounds: "] }],
  [
    ["when it fails: reflect on the cache, then plan again"],
    { worker: SECOND_TRY, ...tells("reflect on the cache", 2) },
  ],
  [["when it fails: ask a human"], { worker: SECOND_TRY, see: ending, is: ["met", "waiting"] }],
  [["when it fails: stop"], { worker: SECOND_TRY, see: ending, is: ["met", "rounds"] }],
  [["when it passes: ask a human"], { see: ending, is: ["met", "waiting"] }],
  [
    ["when blocked: ask a human"],
    {
      base: [FIXED, "judged by JUDGE"],
      worker: BLOCKED,
      judge: NO,
      see: course,
      is: ["waiting: worker 1, judge 1, worker 2, judge 2", "waiting: worker 1"],
    },
  ],
  [["when blocked: stop"], { worker: BLOCKED, see: ending, is: ["waiting", "stalled"] }],
  [['plan from "PLAN.md"'], { files: { "PLAN.md": "Start with the parser." }, ...tells("Start with the parser.") }],
  [
    ["also: polish, break it"],
    {
      worker: `case $N in 1) ${FIX};; 2) echo yes > polished;; 3) echo broken > state.txt;; esac`,
      see: (r) => [r.ending, r.calls().length, r.has("polished"), r.read("state.txt")],
      is: [
        ["met", 1, false, "fixed\n"],
        ["met", 3, true, "fixed\n"],
      ],
    },
  ],
  [["use skills: tidy"], { files: { ".claude/skills/tidy/SKILL.md": "Be tidy." }, ...tells("skills/tidy/SKILL.md") }],
  [
    ['remember in "LESSONS.md"'],
    {
      files: { "LESSONS.md": "Mind the cache.\n" },
      worker: `${FIX}; echo Learned a thing.`,
      see: (r) => [
        r.prompt().includes("Mind the cache"),
        /## \d{4}-\d\d-\d\d[\s\S]*Learned a thing/.test(r.read("LESSONS.md")),
      ],
      is: [
        [false, false],
        [true, true],
      ],
    },
  ],
  [hook("before each cycle", "false"), { base: [FIXED, ONCE], see: course, is: ["met: worker 1", "rounds: "] }],
  [
    hook("after plan", "false"),
    {
      base: [FIXED, ONCE],
      worker: `${FIX}; echo A plan.`,
      see: (r) => [r.ending, r.read("state.txt")],
      is: [
        ["met", "fixed\n"],
        ["rounds", "broken\n"],
      ],
    },
  ],
  ...["after act", "after observe", "on stop"].map((point) => [
    hook(point, "echo not so fast; false"),
    {
      base: [FIXED, "limits: 2 rounds"],
      see: (r) => [r.ending, r.prompt(2).includes("not so fast\n")],
      is: [
        ["met", false],
        ["rounds", true],
      ],
    },
  ]),
  [
    ["models: fast small, strong big"],
    {
      worker: `${FIX}; echo A plan.`,
      base: [FIXED, "each cycle: plan, then act, then observe", "also: polish"],
      see: calls,
      is: ["worker 1, worker 1", "worker 1 small, worker 1 big, worker 1 small"],
    },
  ],
]

test.for(CASES)("%j", async ([lines, { see, is, confined, ...site }], { skip }) => {
  skip(confined === true && lacks("sandbox"), "needs the sandbox")
  const [without, withIt] = await Promise.all([run(site, []), run(site, lines)])
  expect([see(without), see(withIt)]).toEqual(is)
})

test.skipIf(lacks("sandbox"))("`may write` and `permissions: bypass` open a folder outside the work tree", async () => {
  const outside = mkdtempSync(join(homedir(), "outside-"))
  const wrote = async (name, lines) => {
    await run({ worker: `${FIX}; touch ${outside}/${name}; true` }, lines)
    return existsSync(join(outside, name))
  }
  expect([
    await wrote("a", []),
    await wrote("b", [`may write: ${outside}`]),
    await wrote("c", ["permissions: bypass"]),
  ]).toEqual([false, true, true])
})

test.skipIf(lacks("sandbox"))("a `sandbox:` block binds the worker's commands and the checks", async () => {
  const secret = join(mkdtempSync(join(homedir(), "outside-")), "secret.txt")
  writeFileSync(secret, "42")
  const site = {
    worker: `${FIX}; cat ${secret} > $S/worker-saw; true`,
    base: [FIXED, `done when "cat ${secret} > $S/check-saw; true" passes`],
  }
  const saw = (r) => [r.readSide("worker-saw"), r.readSide("check-saw")]
  expect(saw(await run(site, []))).toEqual(["42", "42"])
  expect(saw(await run({ ...site, top: ["sandbox:", `  cannot reach ${secret}`] }, []))).toEqual(["", ""])
})

describe("gates last across runs", () => {
  test("a confirmation is for one tree, and a rejection's reason is the next round's feedback", async () => {
    const p = scriptedLoop({
      worker: `${FIX}; ${CHURN}`,
      lines: [FIXED, 'done when a human confirms "it looks right"'],
    })
    const code = async (...args) => (await p.loop(args)).code
    expect([
      await code("run"),
      await code("run"),
      await code("reject", "--reason", "too blue"),
      await code("run"),
    ]).toEqual([6, 6, 0, 6])
    expect(p.prompt(2)).toContain("too blue")
    await code("approve")
    p.write("work.txt", "edited after the approval")
    expect([await code("run"), await code("approve"), await code("run"), p.calls().length]).toEqual([6, 0, 0, 2])
  })

  test("a rejected plan is made again, and the approved one is given to the worker", async () => {
    const p = scriptedLoop({
      worker: `${FIX}; echo Plan number $N.`,
      lines: [FIXED, "a human approves the plan first"],
    })
    const code = async (...args) => (await p.loop(args)).code
    expect([
      await code("run"),
      await code("reject", "--reason", "too long"),
      await code("run"),
      await code("approve"),
      await code("run"),
    ]).toEqual([6, 0, 6, 0, 0])
    expect(p.prompt(2)).toContain("too long")
    expect(p.prompt(3)).toMatch(/Follow this plan:\s+`+\nPlan number 2\./)
  })

  test("a gate that is refused starts no worker", async () => {
    const answers = [false, true]
    const p = scriptedLoop({ lines: [FIXED, "a human approves before deploying"] })
    const again = () =>
      finish(Loop.load(p.path("main.loop")), { ask: async () => ({ approved: answers.shift(), text: "" }) })
    expect([(await again()).ending, p.calls()]).toEqual(["cancel", []])
    expect((await again()).ending).toBe("met")
  })
})

test("a config's `hooks` hold back the step that they stand before", async () => {
  const endingWith = async (more) =>
    (await finish(loopOn({ agent: scriptedAgent([fix]), doneWhen: FIXED, limits: { rounds: 1 }, ...more }).loop)).ending
  expect([await endingWith({}), await endingWith({ hooks: { at: "stop", check: '"false" passes' } })]).toEqual([
    "met",
    "rounds",
  ])
})

test.skipIf(lacks("sandbox"))("a config's `sandbox` binds the checks", async () => {
  const secret = join(mkdtempSync(join(homedir(), "outside-")), "secret.txt")
  writeFileSync(secret, "42")
  const doneWhen = [FIXED, `"grep -q 42 ${secret}" passes`]
  const endingWith = async (more) =>
    (await finish(loopOn({ agent: { command: FIX }, doneWhen, limits: { rounds: 1 }, ...more }).loop)).ending
  expect([await endingWith({}), await endingWith({ sandbox: { cannotReach: secret } })]).toEqual(["met", "rounds"])
})
