// What a newcomer types by mistake. Each gets a message that leads to the right command.
import { expect, test } from "vitest"
import { project, until } from "../support/project.js"
import { counting, json, WAITS } from "./fixtures.js"

test.each([
  [["run", "fix the tests"], "`loop run --goal 'fix the tests'`"],
  [["run", "--goal", "fix", "the", "tests"], "needs quotes"],
  [["run", "--agent", "./worker.sh"], "Did you mean command:./worker.sh?"],
  [["say", "try", "harder"], "`loop say 'try harder'`"],
])("loop %j", async (args, hint) => {
  const { code, stderr } = await counting().loop(args)
  expect([code, stderr]).toEqual([1, expect.stringContaining(hint)])
})

test("an unquoted note that ends in a file's name makes no loop of that file", async () => {
  const p = counting([], undefined, { "sum.js": "" })
  for (const file of ["sum.js", "count.txt"])
    expect((await p.loop(["say", "try", file])).stderr).toContain(`\`loop say 'try ${file}'\``)
  expect((await json(p, ["ls"])).filter(({ root }) => root === p.dir)).toEqual([])
  expect(await json(p, ["say", "hurry", "count.loop"])).toMatchObject({ noted: true })
})

test("a folder with no loop points to the one above it", async () => {
  const { code, stderr } = await counting([], undefined, { "src/deep/a.js": "" }).loop(["run", "src/deep"])
  expect([code, stderr]).toEqual([1, expect.stringContaining("A folder above it has one")])
})

test("a baseline shows why a command failed, and of several loops the latest is offered", async () => {
  const p = project({ "a.txt": "" })
  const run = (goal) => p.loop(["run", "--goal", goal, "--check", "cat b.txt", "--agent", "command:true", "-n", "1"])
  for (const goals of [["one", "two"], ["one"]]) {
    for (const goal of goals) {
      const { stdout } = await run(goal)
      if (goals.length > 1) expect(stdout).toMatch(/Baseline\n.*\n +cat: b\.txt: No such file/)
    }
    const { stderr } = await p.loop(["status"])
    expect(stderr).toMatch(new RegExp(`loops:\\n +(\\w+) +${goals.at(-1)} .*The latest is --loop \\1\\.`, "s"))
  }
})

test("a judge that is not installed is named as the judge", async () => {
  const { code, stderr } = await counting(["judged by claude"]).loop(["run"])
  expect([code, stderr]).toEqual([1, expect.stringContaining("The loop names it as a judge")])
})

test("beside a loop file, `stop` names the night that is running, and `review` reads it", async () => {
  const p = counting([], WAITS, { "TODO.md": "- [ ] Count to two\n" })
  const night = p.start(["run", "--tasks", "TODO.md", "--check", "false", "--agent", "command:sh worker.sh"])
  await until(() => p.has("../started"))
  const [, id] = /not running\.\n"tasks-todo-md" is.*`loop stop --loop (\w+)`/.exec((await p.loop(["stop"])).stdout)
  await p.loop(["stop", "--loop", id])
  expect((await night.ended).code).toBe(130)
  expect(await json(p, ["review"])).toMatchObject({ id, next: "Go on with `loop run --loop tasks-todo-md`." })
  await p.loop(["run", "--agent", "command:true", "-n", "1"])
  expect(await json(p, ["review"])).toMatchObject({ name: "count" })
})

test.each([
  ['[project]\noptional-dependencies.dev = []\noptional-dependencies.tests = ["pytest"]', `-e '.[tests]'"`],
  ['[dependency-groups]\ndev = ["pytest"]', '-e . --group dev"'],
  ['[project]\ndependencies = ["pytest"]', '-e ."'],
])("`loop init` installs a Python project's test runner too: %j", async (pyproject, install) => {
  const p = project({
    "pyproject.toml": `${pyproject}\n[tool.pytest.ini_options]\n`,
    "tests/test_a.py": "def test_a(): pass\n",
    ".gitignore": ".venv\n",
    ".venv/bin/python": "",
  })
  await p.loop(["init"])
  expect(p.read("main.loop")).toContain(`.venv/bin/pip install ${install}\n`)
  await p.loop(["init", "--template", "migration"])
  expect(p.read("migration.loop")).toContain('".venv/bin/python -m mypy --strict ." passes')
})

test("a failure's excerpt passes over the tests that passed", async () => {
  const report = `  × adds\n${"  ✓ another\n".repeat(20)}AssertionError: 3 is not 4\n`
  const p = counting(['done when "cat report.txt; false" passes'], undefined, { "report.txt": report })
  expect((await p.loop(["run", "-n", "1"])).stdout).toMatch(/× adds\n +AssertionError: 3 is not 4/)
})
