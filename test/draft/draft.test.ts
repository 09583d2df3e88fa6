import { spawn } from "node:child_process"
import { expect, test } from "vitest"
import { scriptedModel } from "../support/model.js"
import { CLI, project, until } from "../support/project.js"

const GOAL = "make the settings page better"
const [FILE, CARD] = [".loop", ".scorecard.md"].map((ending) => `make-the-settings-page-better${ending}`)
const loopWith = (...lines) => ['loop "settings":', "goal: every setting has a label", ...lines].join("\n  ")
const CHECK = 'done when "touch tried; grep -q label page.html" passes'
const GOOD = { loop: loopWith(CHECK), scorecard: [], neverMet: "", notes: "No label yet." }
const SCORED = {
  ...GOOD,
  loop: loopWith(CHECK, `done when every row of "${CARD}" scores 8 or more`),
  scorecard: [{ row: "Labels | hints", how: "Open page.html.\n10: every field has one; 5: half do." }],
}

/** Gives the answers in turn, from a copy that it also scribbles in. It crashes unless its prompt holds `expect`. */
function drafting(answers, files = {}) {
  const agent = `const fs = require("fs"), round = +process.env.LOOP_ROUND, answers = ${JSON.stringify(answers)}
const prompt = fs.readFileSync(0, "utf8")
fs.writeFileSync("page.html", "scribble")
const answer = answers[Math.min(round, answers.length) - 1]
if (answer.expect && !prompt.includes(answer.expect)) process.exit(9)
console.log(typeof answer === "string" ? answer : JSON.stringify(answer))`
  const p = project({ "page.html": "<input>", "agent.cjs": agent, ...files })
  const args = (more, goal = GOAL) => ["draft", goal, "--agent", "command:node agent.cjs", ...more]
  return { p, args, draft: (more = [], goal = GOAL) => p.loop(args(more, goal)) }
}

test("writes a loop and a scorecard that pass lint, shows the commands, and runs nothing", async () => {
  const { p, draft } = drafting([SCORED])
  const { code, stdout } = await draft()
  expect(code).toBe(0)
  expect(stdout).toMatch(
    /with your privileges:\n {2}"touch tried; grep -q label page.html" passes\nThey were not tried/,
  )
  expect(stdout).toContain("Spent: unknown")
  expect(p.git("status", "--porcelain")).toBe(`?? ${FILE}\n?? ${CARD}`)
  expect(p.read(CARD)).toContain("| Labels \\| hints | Open page.html. 10: every field has one; 5: half do. |")
  expect((await p.loop(["lint", FILE])).code).toBe(0)
})

test("adds the project's set-up, and shows it and a drafted service among the commands", async () => {
  const loop = loopWith('done when "npm test" passes with a new test', 'serve "node app.js" as web')
  const files = { "package.json": '{"scripts":{"test":"node --test"}}', "package-lock.json": "{}" }
  const { p, draft } = drafting([{ loop, expect: "has no new failures" }], files)
  const { commands } = JSON.parse((await draft(["--json"])).stdout)
  expect(commands).toEqual(['"npm test" passes with a new test', "npm ci", "node app.js"])
  expect(p.read(FILE)).toContain('\n  set up with "npm ci"\n')
})

test("--try runs them, and calls out a check that is already green", async () => {
  const { p, draft } = drafting([{ ...GOOD, loop: loopWith(CHECK, 'done when "test -f page.html" passes'), usd: 0.5 }])
  const result = JSON.parse((await draft(["--try", "--json"])).stdout)
  expect(result).toMatchObject({
    ok: true,
    files: [FILE],
    usd: 0.5,
    trials: [{ status: "failed" }, { status: "passed" }],
  })
  expect(result.warnings.map(({ rule }) => rule)).toContain("already-green")
  expect(p.has("tried")).toBe(true)
})

test.runIf(process.platform === "linux").each([
  ["y", true],
  ["", false],
])("at a terminal, the answer %j means tried: %s", async (answer, tried) => {
  const { p, args } = drafting([GOOD])
  const command = ["node", CLI, ...args([])].map((word) => `'${word}'`).join(" ")
  const child = spawn("script", ["-qec", command, "/dev/null"], { cwd: p.dir })
  let screen = ""
  child.stdout.on("data", (chunk) => (screen += chunk))
  await until(() => screen.includes("Try them now?"))
  expect(p.has("tried")).toBe(false)
  child.stdin.write(`${answer}\n`)
  expect(await new Promise((ended) => child.on("close", ended))).toBe(0)
  expect(p.has("tried")).toBe(tried)
})

const MISTAKES = [
  ["prose", "I would add labels.", "one JSON object"],
  ["a wrong shape", { loop: 3 }, "wrong type: loop"],
  ["a slip", { loop: loopWith('done when "true" pases') }, "Did you mean `passes`?"],
  ["a program that is not there", { loop: loopWith('done when "no-such-tool" passes') }, "no-such-tool"],
  ["no check", { loop: loopWith() }, "Nothing measurable"],
  ["powers", { loop: loopWith(CHECK, "permissions: bypass") }, "may not use `permissions: bypass`"],
  ["a hidden command", { loop: loopWith('done when "true \u001b]0;; touch x\u0007" passes') }, "control characters"],
  ["a vague row", { ...SCORED, scorecard: [{ row: "Looks", how: "good" }] }, "does not say how to measure"],
  ["a scorecard with no rows", { ...SCORED, scorecard: [] }, `${CARD} does not exist`],
  [
    "an endless goal",
    { loop: loopWith(CHECK).replace("every setting has a label", "the page is perfect") },
    "Give it an end",
  ],
]

// Two to a draft, since it has three tries.
test.each([0, 2, 4, 6, 8].map((n) => [MISTAKES[n][0], MISTAKES[n + 1][0], n]))(
  "%s, and then %s, goes back to the agent",
  async (_, __, n) => {
    const [[, first, aboutFirst], [, second, aboutSecond]] = MISTAKES.slice(n)
    const { p, draft } = drafting([first, { ...second, expect: aboutFirst }, { ...GOOD, expect: aboutSecond }])
    const { code, stdout } = await draft()
    expect([code, stdout.match(/goes back to the agent/g)?.length]).toEqual([0, 2])
    expect(p.read(FILE)).toBe(`${loopWith("the work: agent.cjs, page.html", CHECK)}\n`)
  },
)

test("gives up after three tries, or when the money is spent, and writes nothing", async () => {
  const stubborn = drafting(["no", "no", "no", GOOD])
  expect(await stubborn.draft()).toMatchObject({ code: 1, stdout: expect.stringContaining("in 3 tries") })
  const costly = drafting([{ loop: "x", usd: 0.6 }, { loop: "x", usd: 0.6 }, GOOD])
  expect(await costly.draft(["--usd", "1"])).toMatchObject({
    code: 3,
    stdout: expect.stringContaining("$1.20 of $1.00"),
  })
  for (const { p } of [stubborn, costly]) expect(p.git("status", "--porcelain")).toBe("")
})

test("a goal with no end is called out, whether or not the agent sees it", async () => {
  const unaware = await drafting([GOOD]).draft([], "refactor until there is nothing left to improve")
  expect(unaware).toMatchObject({ code: 0, stdout: expect.stringContaining('"nothing left to improve" sets no end') })
  const { p, draft } = drafting([{ loop: "", neverMet: "No program can decide that." }])
  expect(await draft([], "decide halting")).toMatchObject({
    code: 2,
    stdout: expect.stringContaining("No program can decide that."),
  })
  expect(p.git("status", "--porcelain")).toBe("")
})

test("overwrites nothing", async () => {
  const { p, draft } = drafting([GOOD], { "mine.loop": "mine", [CARD]: "mine" })
  expect(await draft(["--out", "mine.loop"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("overwrites nothing"),
  })
  for (let n = 0; n < 2; n++) expect((await draft()).code).toBe(0)
  expect(p.git("status", "--porcelain")).toMatch(/^\?\? \S+\.loop\n\?\? \S+\.loop$/)
})

test.each(["claude", "codex"])(
  "the real %s drafts against the scripted model, and its edits go nowhere",
  async (agent) => {
    const p = project({ "page.html": "<input>" })
    const model = await scriptedModel([
      { shell: "cat page.html; echo scribble > page.html" },
      { json: { ...GOOD, loop: loopWith('done when "true" pases') } },
      { json: SCORED },
    ])
    expect((await p.loop(["draft", GOAL, "--agent", agent], model.env)).code).toBe(0)
    expect(model.requests[2].raw).toMatch(/<input>[\s\S]*Did you mean `passes`/)
    expect(p.git("status", "--porcelain")).toBe(`?? ${FILE}\n?? ${CARD}`)
  },
)
