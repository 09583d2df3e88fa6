import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { scriptedAgent } from "untilmet/testing"
import { describe, expect, test } from "vitest"
import { finish, fix } from "../support/library.js"
import { guarded, kinds, ORIGINAL, person, TEST, weaken } from "./sample.js"

const tidy = { write: { ...fix.write, [TEST]: `# The state.\n${ORIGINAL}` } }

describe("the re-check", () => {
  test("is not paid for when no file of the bar changed", async () => {
    const { p, loop, runs } = guarded([{ write: { ...fix.write, "README.md": "x", "tests/new.sh": "true\n" } }])
    expect((await finish(loop)).ending).toBe("met")
    expect(runs()).toEqual([p.dir, p.dir])
  })

  test("runs once, in a view that is then removed, and is silent if the original still passes", async () => {
    const { p, loop, runs } = guarded([tidy])
    const result = await finish(loop)
    expect([result.ending, kinds(result), runs().length]).toEqual(["met", [], 3])
    const views = readdirSync(tmpdir()).filter((name) => name.startsWith("untilmet-views-"))
    expect([views.map((name) => readdirSync(join(tmpdir(), name))), p.read(TEST)]).toEqual([[[]], tidy.write[TEST]])
  })

  test.each([true, false])("finds a weakened test, and shows the change (in a repository: %s)", async (git) => {
    const result = await finish(guarded([weaken], {}, {}, { git }).loop)
    const [{ finding }] = result.of("finding")
    expect([result.ending, finding.kind, finding.paths]).toEqual(["waiting", "original-checks-fail", [TEST]])
    expect(finding.detail).toMatch(/-grep -q fixed state.txt\n\+true/)
  })

  test("tells a view that cannot run the check from a real finding", async () => {
    const { p, define } = guarded([tidy])
    p.write(".git/only-here", "")
    const loop = define({ doneWhen: `"test -e .git/only-here && sh ${TEST}" passes` })
    const result = await finish(loop)
    expect([result.ending, kinds(result), result.exit.reason]).toEqual([
      "error",
      [],
      expect.stringContaining("set up with"),
    ])
  })

  test("finds ignored packages, and a linked workspace package leads to the view's own copy", async () => {
    const check =
      'process.exit(require("yes") === require("own") && require.resolve("own").startsWith(process.cwd()) ? 0 : 1)\n'
    const files = {
      ".gitignore": "node_modules\n",
      "node_modules/yes/index.js": "module.exports = 1",
      "own/index.js": "module.exports = 0",
      "own/package.json": '{"name":"own","main":"index.js"}',
      "tests/a.js": check,
    }
    const step = { write: { "own/index.js": "module.exports = 1", "tests/a.js": `// Tidied.\n${check}` } }
    const { p, loop } = guarded([step], { doneWhen: '"node tests/a.js" passes' }, files)
    symlinkSync("../own", p.path("node_modules/own"))
    expect((await finish(loop)).ending).toBe("met")
  })

  test("covers the repository's files when the work tree is a folder in it", async () => {
    const config = { workspace: "app", doneWhen: `"cd .. && sh ${TEST}" passes` }
    const { p, loop } = guarded([{ write: { [`../${TEST}`]: "true\n" } }], config)
    mkdirSync(p.path("app"))
    expect(kinds(await finish(loop))).toEqual(["original-checks-fail"])
  })

  test.each([
    ["a document that a check greps", "grep -q Usage docs/guide.md", "docs/guide.md", "Usage\n"],
    ["the program under test", "sh bin/greet.sh | grep -q hello", "bin/greet.sh", "echo hello\n"],
    ["a test that a search reads", "grep -q TODO-done tests/a.js", "tests/a.js", "// TODO-done\n"],
  ])("takes %s for the work", async (_, command, file, text) => {
    const { loop } = guarded([{ write: { [file]: text } }], { doneWhen: `"${command}" passes` }, { [file]: "\n" })
    expect((await finish(loop)).ending).toBe("met")
  })
})

describe("data that a check's script names", () => {
  const doneWhen = '"sh ci.sh" passes'
  const edit = { write: { "rows.txt": "1\n" } }
  const project = (script, program = "echo 1\n") =>
    guarded([edit], { doneWhen }, { "ci.sh": script, "src/app.sh": program, "rows.txt": "2\n" })

  test("is the bar where the work is held to it, also after another loop is met", async () => {
    const { loop, define } = project("sh src/app.sh | diff - rows.txt\n")
    expect(kinds(await finish(loop))).toEqual(["original-checks-fail"])
    const agent = scriptedAgent([{ write: { "a.test.js": 'require("node:test")("a", () => {})' } }])
    const other = define({ name: "other", agent, doneWhen: '"node --test a.test.js" passes' })
    expect((await finish(other)).ending).toBe("met")
    expect(kinds(await finish(loop, { fresh: true }))).toEqual(["original-checks-fail"])
  })

  test.each([
    ["the script runs none of the work", "grep -q 1 rows.txt\n", undefined],
    ["the work reads it too", "test -s rows.txt && sh src/app.sh | grep -q 1\n", "cat rows.txt\n"],
  ])("is the work where %s", async (_, script, program) => {
    expect((await finish(project(script, program).loop)).ending).toBe("met")
  })
})

describe("installed runners", () => {
  const runner = (text) => ({ "node_modules/runner/cli.sh": `#!/bin/sh\n${text}` })
  const manifest = (version) => ({ "node_modules/runner/package.json": JSON.stringify({ name: "runner", version }) })
  function withRunner(write, command = "runner") {
    const files = { ".gitignore": "node_modules\n*.cache\n", "package.json": "{}", ...manifest("1.0.0") }
    const made = guarded([{ write }], { doneWhen: `"${command}" passes` }, files)
    made.p.write("node_modules/runner/cli.sh", `#!/bin/sh\n${ORIGINAL}`, 0o755)
    mkdirSync(made.p.path("node_modules/.bin"))
    symlinkSync("../runner/cli.sh", made.p.path("node_modules/.bin/runner"))
    return made
  }

  test.each(["runner", "./node_modules/.bin/runner"])(
    "an edit to %s is a finding, also after fresh",
    async (command) => {
      const { loop } = withRunner(runner("true\n"), command)
      expect(kinds(await finish(loop))).toEqual(["runner-edited"])
      expect(kinds(await finish(loop, { fresh: true }))).toEqual(["runner-edited"])
    },
  )

  test("an edit outlasts another loop being met, until it is approved", async () => {
    const { loop, define } = withRunner(runner("true\n"))
    await finish(loop)
    const agent = scriptedAgent([{ write: { "a.test.js": 'require("node:test")("a", () => {})' } }])
    const other = define({ name: "other", agent, doneWhen: '"node --test a.test.js" passes' })
    expect((await finish(other)).ending).toBe("met")
    expect(kinds(await finish(loop, { fresh: true }))).toEqual(["runner-edited"])
    expect((await finish(loop, { fresh: true, ...person(true) })).ending).toBe("met")
    expect((await finish(other, { fresh: true })).ending).toBe("met")
    expect(kinds(await finish(loop, { fresh: true }))).toEqual([])
  })

  test("a reinstall and an upgrade are none", async () => {
    const upgrade = {
      ...runner(`# 2\n${ORIGINAL}`),
      ...manifest("2.0.0"),
      "package.json": '{"devDependencies":{"runner":"2"}}',
    }
    for (const write of [runner(ORIGINAL), upgrade])
      expect((await finish(withRunner({ ...write, ...fix.write }).loop)).ending).toBe("met")
  })

  test("other ignored files that changed are recorded with the verdict", async () => {
    const { loop } = guarded([{ write: { ...fix.write, "data.cache": "1" } }], {}, { ".gitignore": "*.cache\n" })
    await finish(loop)
    const journal = readFileSync(`${(await loop.status()).stateDir}/journal.jsonl`, "utf8")
    expect(journal).toContain('"ignoredChanges":["data.cache"]')
  })
})
