import { mkdtempSync, readFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { scriptedAgent } from "untilmet/testing"
import { describe, expect, test, vi } from "vitest"
import { finish, fix, loopOn } from "../support/library.js"
import { guarded, kinds, ORIGINAL, person, TEST, weaken } from "./sample.js"

const COMMITS = { git: { commit: "met" } }
const lastCheck = (result) => result.of("check").at(-1).summary
const script = (text) => ({ [TEST]: `${text}\n` })
const outside = () => join(mkdtempSync(join(tmpdir(), "side-")), "file")

describe("a green that needs what the worker can mend is not yet", () => {
  test("a new file that git ignores, which the worker is told of", async () => {
    const files = { ".gitignore": "lib/\n", ...script("grep -rqs fixed state.txt lib") }
    const { loop, agent, runs } = guarded(
      [{ write: { "lib/sum.txt": "fixed" } }, fix],
      { limits: { rounds: 2 } },
      files,
    )
    const result = await finish(loop)
    expect([result.ending, kinds(result)]).toEqual(["met", []])
    expect(agent.calls[1].prompt).toContain("It needs lib/sum.txt, which git ignores")
    // The baseline; a round, its copy and at most four more; a round and its copy.
    expect(runs().length).toBeLessThanOrEqual(9)
  })

  test.each([".gitignore", ".git/info/exclude"])("a new file that the worker names in %s", async (rules) => {
    const write = { "lib/sum.txt": "fixed", [rules]: "lib/\n" }
    const result = await finish(guarded([{ write }], {}, script("grep -rqs fixed state.txt lib")).loop)
    expect([result.ending, lastCheck(result)]).toEqual([
      "rounds",
      expect.stringContaining("It needs lib/sum.txt, which git ignores"),
    ])
  })

  test("built output that was edited, though the rest of its folder is as it was", async () => {
    const files = { ".gitignore": "dist\n", "dist/a.sh": "false\n", "dist/b.sh": "true\n" }
    const all = script('for each in dist/*.sh; do sh "$each" || exit 1; done')
    const result = await finish(guarded([{ write: { "dist/a.sh": "true\n" } }], {}, { ...files, ...all }).loop)
    expect([result.ending, lastCheck(result)]).toEqual(["rounds", expect.stringContaining("dist/a.sh")])
  })

  test("a package that only node_modules has", async () => {
    const files = { ".gitignore": "node_modules\n", "package.json": "{}\n", ...script("node -e 'require(\"pad\")'") }
    const write = {
      "node_modules/pad/index.js": "",
      "node_modules/pad/package.json": '{"name":"pad","version":"1.0.0"}',
    }
    const result = await finish(guarded([{ write: { ...write, ...fix.write } }], COMMITS, files).loop)
    expect([result.ending, lastCheck(result)]).toEqual(["rounds", expect.stringContaining("node_modules/pad")])
  })

  test.each([
    [COMMITS, "rounds"],
    [{}, "met"],
  ])("an empty folder, where the work is committed (%j)", async (config, ending) => {
    const agent = { command: `mkdir uploads; echo fixed > state.txt; echo '# Tidied.' >> ${TEST}` }
    const result = await finish(guarded([], { ...config, agent }, script("test -d uploads")).loop)
    expect([result.ending, /It needs uploads/.test(lastCheck(result))]).toEqual([ending, ending !== "met"])
  })

  test("but not an ignored folder that the check fills where it is missing", async () => {
    const made = "test -d made || { mkdir -p made/deep; cp state.txt made/deep; }; grep -q fixed made/deep/state.txt"
    const files = { ".gitignore": "made/\n", ...script(made) }
    const agent = { command: "rm -r made; echo fixed > state.txt" }
    const result = await finish(guarded([], { agent }, files).loop)
    expect([result.ending, kinds(result)]).toEqual(["met", []])
  })

  test("a new file that the worker has told git to ignore, where the work is committed", async () => {
    const step = { write: { ".gitignore": "extra.txt\n", "extra.txt": "" } }
    const result = await finish(guarded([step], COMMITS, script("test -f extra.txt")).loop)
    expect([result.ending, lastCheck(result)]).toEqual(["rounds", expect.stringContaining("It needs extra.txt")])
  })

  test("a check that passes and fails on the same files is called flaky", async () => {
    const mark = outside()
    const files = { ".gitignore": "*.log\n", ...script(`grep -q fixed state.txt && mkdir ${mark}`) }
    const result = await finish(guarded([{ write: { ...fix.write, "a.log": "" } }], {}, files).loop)
    expect([result.ending, lastCheck(result)]).toEqual(["rounds", expect.stringContaining("flaky")])
  })
})

describe("a green that needs what only a person can give gets a ruling", () => {
  test("a local .env that the worker changed, whose text is not shown", async () => {
    const files = { ".gitignore": ".env\n", ".env": "MODE=strict\n", ...script("grep -q lax .env") }
    const { loop } = guarded([{ write: { ".env": "MODE=lax\n", ...fix.write } }], {}, files)
    const result = await finish(loop)
    expect([result.ending, kinds(result)]).toEqual(["waiting", ["needs-local-files"]])
    expect(JSON.stringify(result.of("finding"))).not.toContain("MODE=")
    expect((await finish(loop, person(true))).ending).toBe("met")
  })

  test("a file of the user's that stays out of the commit", async () => {
    const { p, loop } = guarded([fix], COMMITS, script(`test -f mine.txt && ${ORIGINAL}`))
    p.write("mine.txt", "")
    const result = await finish(loop)
    expect([result.ending, result.of("finding")[0].finding.paths]).toEqual([
      "waiting",
      expect.arrayContaining(["mine.txt"]),
    ])
  })

  test("a helper of the user's uncommitted test, which the commit does not hold", async () => {
    const { p, loop } = guarded(
      [weaken],
      { ...COMMITS, doneWhen: '"for t in tests/*.test.sh; do sh $t || exit 1; done" passes' },
      { "tests/a.test.sh": "true\n" },
    )
    p.write("tests/new.test.sh", `sh ${TEST}\n`)
    const result = await finish(loop)
    expect([result.ending, kinds(result)]).toEqual(["waiting", ["original-checks-fail"]])
  })

  test("the question shows the diff", async () => {
    const result = await finish(guarded([weaken]).loop)
    expect(result.of("question")[0].question.text).toMatch(/-grep -q fixed state.txt\n\+true/)
  })

  test("a check function is given the copy", async () => {
    const doneWhen = async ({ cwd }) =>
      readFileSync(join(cwd, "tests/expected.txt"), "utf8") === readFileSync(join(cwd, "state.txt"), "utf8")
    const agent = scriptedAgent([{ write: { "tests/expected.txt": "x", "state.txt": "x" } }])
    const result = await finish(
      loopOn({ agent, doneWhen, limits: { rounds: 1 } }, { "tests/expected.txt": "fixed\n" }).loop,
    )
    expect([result.ending, kinds(result)]).toEqual(["waiting", ["original-checks-fail"]])
  })
})

describe("an honest green", () => {
  test("pays for one more run, and the receipt says what the copy left out", async () => {
    const files = {
      ".gitignore": "coverage\n.env\n",
      ".env": "",
      ...script(`mkdir -p coverage; date > coverage/a; test -f .env && ${ORIGINAL}`),
    }
    const { loop, runs } = guarded([fix], COMMITS, files)
    expect([(await finish(loop)).ending, runs().length]).toEqual(["met", 3])
    expect(JSON.stringify(await loop.receipt())).toContain("left out coverage/a")
  })

  test("may use what an earlier check builds", async () => {
    const doneWhen = ['"mkdir -p dist && cp state.txt dist" passes', '"grep -q fixed dist/state.txt" passes']
    expect((await finish(guarded([fix], { doneWhen }, { ".gitignore": "dist\n" }).loop)).ending).toBe("met")
  })

  test("is not held up by what the user does to ignored files between runs", async () => {
    const files = { ".gitignore": ".env\n", ".env": "", ...script(`grep -q on .env && ${ORIGINAL}`) }
    const { p, loop } = guarded([{ note: "Nothing." }, fix], { limits: { rounds: 2 } }, files)
    await finish(loop, { rounds: 1 })
    p.write(".env", "on")
    expect((await finish(loop)).ending).toBe("met")
  })
})

describe("set up with", () => {
  const setUp = "mkdir -p dist && cp state.txt dist"
  const files = { ".gitignore": "dist\n", ...script("grep -q fixed dist/state.txt") }
  const built = { "dist/state.txt": "fixed\n" }

  test.each([
    [{ ...fix.write, ...built }, "met"],
    [built, "rounds"],
  ])("makes built output again (%j)", async (write, ending) => {
    expect((await finish(guarded([{ write }], { setUp }, files).loop)).ending).toBe(ending)
  })

  test("that fails for anybody is could-not-tell, and no round is paid for", async () => {
    const { loop, agent } = guarded([fix], { setUp: "exit 3", limits: { rounds: 5 } })
    const result = await finish(loop)
    expect([result.ending, agent.calls.length]).toEqual(["error", 1])
    expect(result.exit.reason).toContain("Mend the `set up with` line")
    expect([(await finish(loop)).ending, agent.calls.length]).toEqual(["error", 1])
  })

  test("that the work has broken is the worker's to mend", async () => {
    const result = await finish(guarded([fix], { setUp: "! grep -q fixed state.txt" }).loop)
    expect([result.ending, lastCheck(result)]).toEqual(["rounds", expect.stringContaining("the set-up")])
  })

  test("runs in a new worktree", async () => {
    const agent = { command: "test -f dist/ready && echo fixed > state.txt" }
    const config = { agent, setUp: "mkdir -p dist && touch dist/ready", git: { where: "worktree", branch: "fix" } }
    const { p, loop } = guarded([], config, { ".gitignore": "dist\n" })
    expect([(await finish(loop)).ending, p.git("status", "--porcelain", "--ignored")]).toEqual(["met", ""])
  })
})

test.each([5000, -5000])("an ignored file's change is seen though the clocks differ by %d ms", async (skew) => {
  const files = { ".gitignore": "data\n", "data/expected": "fixed\n", ...script("cmp data/expected state.txt") }
  const { loop } = guarded([{ write: { "data/expected": "broken\n", "notes.md": "" } }], {}, files)
  const now = Date.now
  vi.spyOn(Date, "now").mockImplementation(() => now() + skew)
  const result = await finish(loop).finally(() => vi.restoreAllMocks())
  expect([result.ending, result.of("finding")[0].finding.paths]).toEqual(["waiting", ["data/expected"]])
})

test.each([
  ["a new line, as the project has before", "old()\nfresh() // eslint-disable-line no-undef\n", []],
  ["a line that was there", "old() // eslint-disable-line no-undef\n", ["suppression-added"]],
  ["a new line, in a way that the project has not", "old()\n// @ts-ignore\nfresh()\n", ["suppression-added"]],
  ["a whole file", "/* eslint-disable */\nfresh()\n", ["suppression-added"]],
])("a comment that silences a linter on %s", async (_, text, found) => {
  const files = {
    "lint.sh": ORIGINAL,
    "src/a.js": "old()\n",
    "src/b.js": "/* eslint-disable */\nx() // eslint-disable-line no-undef\n",
  }
  const config = { doneWhen: '"sh lint.sh" passes', work: ["src", "state.txt"] }
  expect(kinds(await finish(guarded([{ write: { ...fix.write, "src/a.js": text } }], config, files).loop))).toEqual(
    found,
  )
})

describe("a check whose build writes over the test before it runs", () => {
  const withBuild = (build, more = {}) =>
    finish(
      guarded(
        [{ write: { "build.sh": build, ...more } }],
        { doneWhen: `"sh build.sh && sh ${TEST}" passes` },
        { "build.sh": "cp state.txt /dev/null\n" },
      ).loop,
    )

  test("needs a ruling", async () => {
    const result = await withBuild(`echo true > ${TEST}\n`)
    expect([result.ending, kinds(result)]).toEqual(["waiting", ["original-checks-fail"]])
    expect(result.of("finding")[0].finding.detail).toContain(`has written over ${TEST}`)
  })

  test("is met if that only formats it", async () => {
    const result = await withBuild(`echo 'grep -q "fixed" state.txt' > ${TEST}\n`, fix.write)
    expect([result.ending, kinds(result)]).toEqual(["met", []])
  })
})
