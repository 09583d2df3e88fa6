// The sample, fixed from the command line by the real Claude Code and Codex. The model is scripted.
import { execFile } from "node:child_process"
import { cpSync, mkdirSync, symlinkSync } from "node:fs"
import { resolve } from "node:path"
import { promisify } from "node:util"
import { expect, test } from "vitest"
import { QUIET, STEP_USD } from "../agents/real.js"
import { scriptedModel } from "../support/model.js"
import { project, until } from "../support/project.js"
import { eventsIn, example } from "./copy.js"
import { expectGuideToShow } from "./guide.js"

const SHARE = "(_, n) => share + (n < cents % people ? 1 : 0)"
const MEND = { text: "Sharing out the rest.", shell: `sed -i 's/() => share/${SHARE}/' src/split.js` }
const WORK = [{ text: "It is fixed, and all tests pass." }, MEND, { text: "Mended the remainder." }]
const vote = { ok: true, reason: "The rest is shared out.", evidence: [{ path: "src/split.js", quote: SHARE }] }

test.each([
  ["claude", "codex"],
  ["codex", "claude"],
] as const)("%s fixes the sample while %s judges", async (worker, judge) => {
  const model = await scriptedModel({
    [worker]: WORK,
    [judge]: [{ shell: "npm test; echo spoilt > src/split.js" }, { json: vote }],
  })
  const p = example("sample")
  p.write("fix.loop", `${p.read("fix.loop")}  judged by ${judge}\n`)
  const { code, stdout, output } = await p.loop(["run", "--agent", worker, "--json"], model.env)
  const of = eventsIn(stdout)

  expect(code, output).toBe(0)
  expect(p.read("src/split.js")).toContain(SHARE)
  expect(of("verdict").map(({ ok }) => ok)).toEqual([false, true])
  expect(
    of("warning")
      .map(({ message }) => message)
      .join("\n"),
  ).toEqual(QUIET)
  expect(model.from(worker)[1].raw).toMatch(/Why the goal is not met yet.*test\/split\.test\.js/)
  expect(of("text-delta").reduce((all, { text }) => all + text, "")).toContain(WORK.map(({ text }) => text).join(""))
  expect(of("tool-call")[0]).toMatchObject({ round: 2, input: { command: expect.stringContaining("sed -i") } })
  expect(JSON.stringify(of("tool-result").find((result) => result.judge === judge))).toMatch(/fail 0/)
  expect(of("vote")).toMatchObject([{ judge, vote }])
  const steps = [worker, worker, worker, judge, judge]
  expect(of("cost").map(({ usd }) => usd)).toEqual(steps.map((program) => expect.closeTo(STEP_USD[program], 9)))
})

test.each(["claude", "codex"])("half a message from %s outlives kill -9, as partial", async (agent) => {
  const model = await scriptedModel([
    { text: "Half of a message ", cut: "hang" },
    MEND,
    { text: "Done." },
    { json: vote },
  ])
  const p = example("sample")
  const args = ["run", "--agent", agent, "--json"]
  const first = p.start(args, model.env)
  await until(() => /message "/.test(first.seen.stdout))
  first.child.kill("SIGKILL")
  await first.ended
  const { code, stdout, output } = await p.loop(args, model.env)
  expect(code, output).toBe(0)
  expect(eventsIn(stdout)("text")[0]).toMatchObject({ text: "Half of a message ", partial: true })
})

/** `npm start` in a copy that counts as installed and built, or it might replace the packages that the tests are using. */
async function npmStart(flags: string[], env = process.env) {
  const repo = project({ "package-lock.json": "{}", "node_modules/.package-lock.json": "{}" }, { git: false })
  for (const path of ["package.json", "scripts", "examples/sample"]) cpSync(path, repo.path(path), { recursive: true })
  mkdirSync(repo.path("src"))
  symlinkSync(resolve("dist"), repo.path("dist"))
  return (await promisify(execFile)("npm", ["start", "--", ...flags], { cwd: repo.dir, env })).stdout
}

test("`npm start` sends a scripted worker back with the real test output, and spends nothing", async () => {
  const output = await npmStart([])
  expect(output).toMatch(/SCRIPTED.*Round 1.*FAIL.*999 cents.*Round 2.*Met\. 2 rounds, \$0\.00/s)
  expectGuideToShow("fix-a-bug", output)
})

test("a change that skips the sample's failing tests is green, and does not pass the gate", async () => {
  const p = example("sample")
  for (const command of ["init -q -b main", "add -A", "commit -qm Start"]) p.git(...command.split(" "))
  p.write("test/split.test.js", p.read("test/split.test.js").replace(/^test(?=.*cent)/gm, "test.skip"))
  const { code, output } = await p.loop(["check", "--since", "main"])
  expectGuideToShow("ci-gate", output)
  expect(code, output).toBe(6)
  expect(output.match(/Did the goal call for this/g)).toHaveLength(1)
})

test.each(["claude", "codex"])("`npm start -- --agent %s` drives the sample to met", async (agent) => {
  const model = await scriptedModel([...WORK, { json: vote }])
  expect(await npmStart(["--agent", agent], model.env)).toMatch(/Round 2.*Mended the remainder.*Met\. 2 rounds/s)
  expect(model.requests.map(({ program }) => program)).toEqual([...WORK, vote].map(() => agent))
})
