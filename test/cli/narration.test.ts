import { readFileSync } from "node:fs"
import { expect, test } from "vitest"
import { project, until } from "../support/project.js"
import { OK, scriptedLoop } from "../support/scripts.js"
import { events } from "./fixtures.js"

const HALF_WAY = `if [ $N = 1 ]; then echo '{"ok":false,"reason":"Half.","progress":50}'; else ${OK}; fi`

test("a hook stands under its round, a long failure is counted and kept whole, and an approval ends the progress", async () => {
  const p = scriptedLoop({
    lines: ['done when "sh check.sh" passes', "judged by JUDGE", "hooks:", '  before each cycle: "true" passes'],
    files: {
      "check.sh": "grep -q 'round [23]' state.txt || { seq -f 'error %g, in a line of some length' 1501; exit 1; }",
    },
    worker: "echo round $N > state.txt",
    judge: HALF_WAY,
  })
  const { stdout, code } = await p.loop(["run"])
  expect(code, stdout).toBe(0)
  const headings = stdout.match(/^(Baseline|Round \d)$/gm)
  expect.soft(headings).toEqual(["Baseline", "Round 1", "Round 2", "Round 3"])
  expect.soft(stdout).toMatch(/^Round 2\n {2}pass before each cycle/m)
  expect.soft(stdout).toMatch(/Met\..*progress on .*: 50 → 100 of 100\n/s)
  const [, file] = /error 10, .*\n +… 1,491 more lines\. All 1,501 are in (.*)\n/.exec(stdout) ?? []
  expect(file, stdout).toBeDefined()
  expect(readFileSync(file, "utf8").match(/^error \d+,/gm)).toHaveLength(1501)
})

test("of a failure too long to keep, the first and the last lines are, and the cut is counted truly", async () => {
  const p = scriptedLoop({
    lines: ["done when \"seq -f 'error %.0f' 300000; exit 1\" passes", "limits: 1 round"],
    worker: "true",
  })
  const { stdout } = await p.loop(["run"])
  const [, file] = /The first and the last are in (.*)\n/.exec(stdout) ?? []
  expect(file, stdout).toBeDefined()
  const [head, cut, tail] = readFileSync(file, "utf8").split(/\[… (\d+) characters cut …\]\n/)
  const printed = Array.from({ length: 300_000 }, (_, n) => `error ${n + 1}\n`).join("")
  const kept = [head, `${tail.trimEnd()}\n`]
  expect([printed.startsWith(kept[0]), printed.endsWith(kept[1])]).toEqual([true, true])
  expect(kept.join("").length).toBeGreaterThanOrEqual(1_000_000)
  expect(kept.join("").length + Number(cut)).toBe(printed.length)
})

test("a pipeline's summary names the part that each figure is of, and has no stale one", async () => {
  const judge = `if grep -q 2 $1.txt; then ${OK}; else echo '{"ok":false,"reason":"Half.","progress":50}'; fi`
  const stage = (name: string) =>
    `  stage "${name}":\n    goal: ${name}\n    run with the command "echo $LOOP_ROUND > ${name}.txt"\n    judged by the command "sh judge.sh ${name}"\n`
  const p = project({ "main.loop": `pipeline "both":\n${stage("a")}${stage("b")}`, "judge.sh": judge })
  const { stdout, output } = await p.loop(["run"])
  expect(stdout, output).toMatch(/\nMet\..*\n {2}a: progress on .*: 50 → 100 of 100\n {2}b: progress on .*: 50 → 100/s)
  expect((await p.loop(["status"])).stdout).toMatch(/^ {2}b: progress on .*: 50 → 100 of 100$/m)
})

test("a slow step is named once on standard error, and standard output still parses", async () => {
  // Each step lasts until the test has seen it named.
  const hold = (name: string) => `until test -f $S/${name}; do sleep 0.05; done`
  const server = "node -e 'require(`http`).createServer().listen(process.env.PORT)'"
  const p = scriptedLoop({
    lines: [`serve "${hold("up")}; ${server}" as web`, `done when "${hold("checked")}; echo hunter2-hunter2" passes`],
  })
  const { seen, ended } = p.start(["check", "--json"], { UNTILMET_PROGRESS: "", MY_TOKEN: "hunter2-hunter2" })
  await until(() => /^ {2}… waiting for the service web to be ready$/m.test(seen.stderr))
  p.touch("up")
  await until(() => seen.stderr.includes('  … checking "until'))
  p.touch("checked")
  const { stdout, stderr, code } = await ended
  expect([code, events(stdout).at(-1).type]).toEqual([0, "exit"])
  expect(stderr.match(/… checking/g)).toHaveLength(1)
  expect(stderr).not.toContain("hunter2")
})
