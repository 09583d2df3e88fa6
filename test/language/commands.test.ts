import { symlinkSync } from "node:fs"
import { delimiter } from "node:path"
import { describe, expect, test } from "vitest"
import { lint } from "../../src/language/lint/lint.js"
import { loadLoopFile } from "../../src/language/load.js"
import { TEMPLATES } from "../../src/templates/templates.js"
import { CLI, project, until } from "../support/project.js"
import { loopText } from "./plans.js"

const folder = (files: Record<string, string>) => project(files, { git: false })

describe("parse", () => {
  test("prints the plan, with warnings apart, even for a method that is absent", async () => {
    const { code, stdout, stderr } = await folder({ "a.loop": "use the Kata method\nmode: x\nrun with codex\n" }).loop([
      "parse",
      "a.loop",
    ])
    expect(code).toBe(0)
    expect(JSON.parse(stdout)).toMatchObject({
      uses: [["Kata.loop", "methods/Kata.loop"]],
      defaults: { agent: { kind: "codex" } },
    })
    expect(stderr).toContain("a.loop:2: `mode: x` changes nothing")
  })

  test("prints every mistake, as text or JSON", async () => {
    const files = folder({ "a.loop": loopText("oops", "limits: $0") })
    const [text, json] = await Promise.all([files.loop(["parse", "a.loop"]), files.loop(["parse", "a.loop", "--json"])])
    expect([text.code, json.code, text.stdout]).toEqual([1, 1, ""])
    expect(text.stderr).toMatch(/a\.loop:3:3: .*\n {2}3 \| {3}oops\n.*a\.loop:4:11: /s)
    expect(JSON.parse(json.stdout).diagnostics).toMatchObject([{ line: 3 }, { line: 4, column: 11 }])
  })
})

describe("lint", () => {
  function findings(files: Record<string, string>, file = "a.loop") {
    const place = folder({ ".claude/skills/there/SKILL.md": "Be strict.", ...files })
    for (const program of ["semgrep", "make", "tsc"]) place.write(`bin/${program}`, "#!/bin/sh\n", 0o755)
    symlinkSync(CLI, place.path("bin/loop"))
    return lint(loadLoopFile(place.path(file)), {
      ...process.env,
      PATH: place.path("bin") + delimiter + process.env.PATH,
    })
  }

  test.each([
    ["check: no-such-program --all", "error program-not-found", "check: node --version"],
    ["check: all the tests are green", "error prose-command", "check: make all tests"],
    ["check: make sure it works", "warning prose-command", "check: echo it is done"],
    ["check: node missing.js", "warning not-runnable-yet", "check: node -e 0"],
    ["check: semgrep --config auto", "warning scanner-passes", "check: semgrep --config auto --error"],
    ["check: grep -rn TODO src", "warning scanner-passes", "check: grep -q ready status.txt"],
    ["check: find . -name x", "warning scanner-passes", "check: find . -name x -delete"],
    ["check: git diff --stat", "warning scanner-passes", "check: git diff --stat; git diff --quiet"],
    [
      'check: "ls | xargs -r grep x" finds nothing',
      "error grep-finds-nothing",
      'check: "ls | xargs -r cat" finds nothing',
    ],
    ["check: git status --porcelain", "warning scanner-passes", 'check: "git status --porcelain" finds nothing'],
    [
      'check: "grep -r TODO src" finds nothing',
      "error grep-finds-nothing",
      'check: "! grep -r TODO src" finds nothing',
    ],
    ['check: "cat a | grep b" finds nothing', "error grep-finds-nothing", 'check: "grep b a || true" finds nothing'],
    [
      'check: "ls | grep -c error" reports at most 0',
      "error grep-count",
      'check: "ls | grep error | wc -l" reports at most 0',
    ],
    ["check: make | tail -5", "warning cannot-fail", "check: make && echo ok"],
    ["check: make || true", "warning cannot-fail", "check: make | grep -q ok"],
    ["check: node -e ‘0’", "warning typographic-marks", "check: node -e '0'"],
    ['check: the skill "gone" approves', "error missing-skill", 'check: the skill "gone" approves\n  the bar: tidy'],
    ["check: true\nuse skills: gone", "error missing-skill", "check: true\nuse skills: there"],
    ['check: every row of "gone.md" scores 8', "error missing-file", 'check: the skill "there" approves'],
    ["", "warning nothing-measurable", "check: true"],
    [
      "schedule: nightly\neach cycle: observe\na human reviews before stopping",
      "warning human-only-schedule",
      "schedule: nightly\ncheck: true\na human reviews before stopping",
    ],
    [
      "check: true\nhooks: on commit: make",
      "warning idle-hook",
      "check: true\nhooks: on commit: make\ngit: commit each cycle",
    ],
    [
      "check: true\nshow the judges: a.png",
      "warning no-judges",
      "check: true\nshow the judges: a.png\njudged by codex",
    ],
    [
      "check: true\nlimits: unlimited rounds, unlimited cost",
      "warning no-limit",
      "check: true\nlimits: unlimited rounds",
    ],
  ])("%j: %s", (bad, expected, good) => {
    expect(findings({ "a.loop": loopText(bad) }).map(({ level, rule }) => `${level} ${rule}`)).toEqual([expected])
    expect(findings({ "a.loop": loopText(good) })).toEqual([])
  })

  test("names the part, and allows that an earlier one writes a list", () => {
    const flow = 'flow:\n  run "b.loop"\n  for each x in "later.md":\n    run "c.loop"\n'
    expect(
      findings({ "a.loop": flow, "b.loop": loopText("check: true"), "c.loop": loopText("check: no-such-program") }),
    ).toMatchObject([
      { rule: "missing-file", level: "warning" },
      { rule: "program-not-found", where: "c.loop" },
    ])
  })

  test.each(Object.keys(TEMPLATES))("the %s template has no findings", (name) => {
    for (const testCommand of [undefined, 'node --test "a b"']) {
      const files = TEMPLATES[name].files({ testCommand })
      const found = findings({ ...files, "package.json": '{"scripts":{"test":"true","start":"true"}}' }, `${name}.loop`)
      expect(found.map(({ level, problem }) => `${level} ${problem}`)).toEqual([])
    }
  })

  test("exits 1 on an error, and runs nothing without --try", async () => {
    const files = folder({ "a.loop": loopText("check: touch ran", "check: no-such-program") })
    const { code, stdout } = await files.loop(["lint", "a.loop"])
    expect([code, files.has("ran")]).toEqual([1, false])
    expect(stdout).toMatch(/^error: .*no-such-program.*\n {2}Install it.*\n1 error, 0 warnings/)
  })

  test("--try does not pass off a green command for a new test", async () => {
    const files = folder({ "a.loop": loopText('done when "true" passes with a new test') })
    const { stdout } = await files.loop(["lint", "a.loop", "--try"])
    expect(stdout).toContain("exit 0, and the new test is yet to be written")
  })

  test("--try tells green, red and flaky checks apart", async () => {
    const files = folder({ "a.loop": loopText("check: true", "check: false", "check: mkdir once") })
    const { code, stdout } = await files.loop(["lint", "a.loop", "--try", "--json"])
    expect(code).toBe(0)
    expect(JSON.parse(stdout)).toMatchObject({
      trials: [{ status: "passed", runs: 3, ms: expect.any(Number) }, { status: "failed" }, { status: "flaky" }],
      findings: [{ rule: "already-green" }, { rule: "flaky" }],
    })
  })

  test("--try ends its check when it is interrupted", async () => {
    const files = folder({ "a.loop": loopText("check: echo $$ > pid; exec sleep 600") })
    const { child, ended } = files.start(["lint", "a.loop", "--try"])
    const pid = await until(() => files.has("pid") && Number(files.read("pid")))
    child.kill("SIGINT")
    expect((await ended).code).toBe(130)
    expect(() => process.kill(pid, 0)).toThrow("ESRCH")
  })
})
