import { readFileSync } from "node:fs"
import { resolve } from "node:path"
import { describe, expect, test } from "vitest"
import { uncheckedBy } from "../../src/checks/steps.js"
import { DiagnosticTally } from "../../src/ecosystems/diagnostics.js"
import { addJUnit } from "../../src/ecosystems/junit.js"
import { addSarif } from "../../src/ecosystems/sarif.js"
import { TestTally } from "../../src/ecosystems/tally.js"
import { GO_ENV, lacks } from "../support/toolchains.js"
import { checked, commandCheck, listed } from "./site.js"

const BIN = resolve("node_modules/.bin")
const shown = ({ failures = [] }) => failures.map(({ name, place, message }) => `${name} | ${place} | ${message}`)

/** A project in which `cat NAME` prints what the real program did. */
function replaying(...names: string[]) {
  const p = checked()
  for (const name of names) {
    const text = readFileSync(`test/checks/recorded/${name}.txt`, "utf8")
    p.write(name, text.replaceAll("/project", p.dir))
  }
  return p
}

describe("diagnostics", () => {
  const HIDDEN = ", others may be hidden"
  test.each([
    ["tsc", "4 errors in 2 files", "error TS7006 | src/a.ts:1:19 | Parameter 'x' implicitly has an 'any' type."],
    ["tsc-pretty", "4 errors in 2 files", "error TS7006 | src/a.ts:1:19 | Parameter 'x'"],
    ["tsc-syntax", `4 errors in 1 file${HIDDEN}`, "error TS1134 | src/c.ts:1:14 | Variable"],
    ["tsc-config", `1 error${HIDDEN}`, "error TS2688 | undefined | Cannot find type definition file"],
    ["eslint", "3 errors in 2 files, 1 warning", "error no-unused-vars | a.js:1:5 | 'a' is assigned"],
    ["eslint-syntax", `1 error in 1 file${HIDDEN}`, "error | c.js:1:1 | Parsing error"],
    ["eslint-warnings", "1 warning in 1 file", "warning eqeqeq | w.js:1:27 | Expected '==='"],
    ["mypy", "3 errors in 2 files", "error assignment | b.py:2 | Incompatible types"],
    ["mypy-syntax", `1 error in 1 file${HIDDEN}`, "error syntax | c.py:1 | Invalid syntax"],
    ["ruff", "6 errors in 2 files", "error I001 | a.py:1:1 | Import block"],
    ["ruff-concise", "6 errors in 2 files", "error I001 | a.py:1:1 | Import block"],
    ["ruff-syntax", `3 errors in 1 file${HIDDEN}`, "error invalid-syntax | c.py:1:5 | Expected an identifier"],
    ["govet", `3 errors in 2 files${HIDDEN}`, "error | b/b.go:2:23 | undefined: x"],
    ["gobuild", "2 errors in 1 file", "error | b/b.go:2:23 | undefined: x"],
    ["clippy", "4 errors in 1 file", "error | src/lib.rs:1:38 | unused variable: `u`"],
    ["rustc", "2 errors in 1 file", "error E0425 | src/lib.rs:2:21 | cannot find value `y`"],
    ["rustc-short", "2 errors in 1 file", "error E0425 | src/lib.rs:2:21 | cannot find value `y`"],
    ["rustc-syntax", `1 error in 1 file${HIDDEN}`, "error | src/lib.rs:1:13 | this file contains an unclosed"],
    ["javac", "2 errors in 1 file", "error | A.java:1 | cannot find symbol\n  symbol:   variable x"],
    ["javac-syntax", `2 errors in 1 file${HIDDEN}`, "error | B.java:1 | illegal start of type"],
    ["maven", "2 errors in 1 file", "error | src/main/java/A.java:1:"],
    ["make", "2 errors in 1 file, 3 warnings", "error | a.c:1:29 | ‘x’ undeclared"],
    ["make-k", `3 errors in 2 files, 3 warnings${HIDDEN}`, "error | a.c:1:29"],
    ["pnpm-tsc", "2 errors in 2 files", "/src/b.ts:1:14 | Type 'string'"],
  ])("%s", async (name, summary, first) => {
    const outcome = await replaying(name).passes(`cat ${name}; exit 1`)
    expect(outcome.summary).toBe(`exit 1, ${summary}`)
    expect(shown(outcome)[0]).toContain(first)
  })

  test("the real Biome is counted past the 20 that it prints, and all are printed for a comparison", async () => {
    const p = checked({ "biome.json": "{}", "a.js": "debugger\n".repeat(25), "b.js": "let = (\n" })
    expect((await p.passes(`${BIN}/biome lint a.js`)).summary).toBe("exit 1, 25 errors")
    expect((await p.passes(`${BIN}/biome lint b.js`)).summary).toBe(`exit 1, 2 errors in 1 file${HIDDEN}`)
    const compared = await p.run(`"${BIN}/biome lint a.js" has no new failures`)
    expect(compared.summary).toBe("no new failures: exit 1, 25 errors in 1 file")
  })

  test.skipIf(lacks("make", "cmake"))("the real GCC, under `finds nothing` too", async () => {
    const p = checked({ "a.c": "int f(void) { int u; return 0; }\n" })
    expect(shown(await p.run('"cc -Wall -fsyntax-only a.c" finds nothing'))).toEqual([
      expect.stringMatching(/^warning -Wunused-variable \| a.c:1:19 \| unused variable .u.$/),
    ])
  })

  test.for([
    ["go", "go vet .", "1 error in 1 file"],
    ["cargo", "rustc --crate-type lib --emit metadata a.rs", "1 error in 1 file"],
    ["maven", "javac A.java", "1 error in 1 file"],
  ] as const)("the real %s: %s", async ([need, command, summary], { skip }) => {
    skip(lacks(need))
    const p = checked({
      "go.mod": "module a\ngo 1.19\n",
      "a.go": "package a\nfunc F(x int) { x = x }\n",
      "a.rs": 'pub fn f() -> i32 { "" }',
      "A.java": "class A { int f() { return x; } }",
    })
    expect((await p.passes(command, { env: GO_ENV })).summary).toBe(`exit 1, ${summary}`)
  })

  test("a very long line counts, a secret in it stays out, and what passing tests print is no diagnostic", async () => {
    const p = checked({ long: `a.ts(1,1): error TS2322: hunter2 ${"x".repeat(9000)}\n` })
    const outcome = await p.passes("cat long; exit 2", { redact: (text) => text.replaceAll("hunter2", "[secret]") })
    expect([outcome.summary, JSON.stringify(outcome).includes("hunter2")]).toEqual(["exit 2, 1 error in 1 file", false])
    const tap = await p.passes("echo 'TAP version 13'; echo 'ok 1 a'; echo 1..1; cat long")
    expect(tap.summary).toBe("exit 0, 1 test passed")
  })
})

describe("runners", () => {
  const PANIC = "tests::a_bad | src/lib.rs:2:22 | thread 'tests::a_bad'"
  test.each([
    ["nextest", "1 of 4 tests failed, 1 skipped", [PANIC]],
    ["nextest-retries", "1 of 1 test failed, 1 skipped, the report ends early", [PANIC]],
    ["cargo", "1 of 3 tests failed, 1 skipped", [PANIC]],
    ["pnpm", "1 of 2 tests failed", ["same | packages/b/x.test.js:1:30 | 'b' == 'a'"]],
    ["turbo", "1 of 2 tests failed", ["same | packages/b/x.test.js:1:30 | 'b' == 'a'"]],
    [
      "pytest",
      "4 of 4 tests failed",
      [
        "TestK::test_p[a.b] | test_a.py:5 | AssertionError: assert 'a.b' == 'c'\n  - c\n  + a.b",
        "U::test_u | test_a.py:10 | AssertionError: 1 != 2",
        "test_e | test_a.py:7 | ValueError: deep",
        "test_b.py | test_b.py:1 | ModuleNotFoundError",
      ],
    ],
    ["unittest", "2 of 2 tests failed", ["| test_b.py:1 | ImportError", "test_u) | test_a.py:10 | AssertionError"]],
    [
      "gov",
      "2 of 3 tests failed, 1 skipped, 1 error in 1 file",
      [
        "TestBad | undefined | A test inside it failed.",
        "TestBad/sub | a_test.go:5 | a_test.go:5: got 1",
        "example.com/m/b |",
        "undefined: x",
      ],
    ],
  ])("%s", async (name, summary, failures) => {
    const outcome = await replaying(name).passes(`cat ${name}; exit 1`)
    expect(outcome.summary).toBe(`exit 1, ${summary}`)
    expect(shown(outcome)).toEqual(failures.map((text) => expect.stringContaining(text)))
  })

  test("gotestsum gives its events through a variable, and otherwise its totals", async () => {
    const p = replaying("gotestsum", "gotestsum-events")
    const outcome = await p.passes("cp gotestsum-events $GOTESTSUM_JSONFILE; cat gotestsum; exit 1")
    expect(listed(outcome)).toEqual(["failed TestBad", "failed TestBad/sub", "passed TestOk", "skipped TestSkip"])
    expect(shown(outcome).at(-1)).toMatch(/^example.com\/m\/b \| b\/b_test.go:3:28 \|.*undefined: x$/s)
    expect(shown(await p.passes("cat gotestsum; exit 1"))[0]).toBe(
      "a TestBad/sub | a_test.go:5 | a_test.go:5: got 1, want 2",
    )
  })

  test.skipIf(lacks("gotestsum"))("the real gotestsum", async () => {
    const tests = 'package a\nimport "testing"\nfunc TestA(t *testing.T) {}\nfunc TestB(t *testing.T) { t.Fail() }\n'
    const p = checked({ "go.mod": "module a\ngo 1.19\n", "a_test.go": tests })
    const outcome = await p.passes("gotestsum -f standard-verbose", { env: GO_ENV })
    expect([outcome.summary, listed(outcome)]).toEqual([
      "exit 1, 1 of 2 tests failed",
      ["failed TestB", "passed TestA"],
    ])
  })

  test.each([
    ["node --test", "const { test } = require('node:test')"],
    ["node --test --test-reporter=spec", "const { test } = require('node:test')"],
    ["mocha a.test.js", "const test = it"],
    ["jest -i", ""],
    ["vitest run --globals", ""],
  ])("%s gives each failure's message and place, and names a file that does not load", async (command, header) => {
    const files = {
      "package.json": "{}",
      "a.test.js": `${header}\ntest("adds", () => { throw new Error("off by one") })\n`,
      "b.test.js": "throw new Error('no such thing')\n",
    }
    const outcome = await checked(files, { runners: true }).passes(command)
    expect(shown(outcome)[0]).toMatch(/^adds \| a.test.js:2:\d+ \| (Error: )?off by one$/)
    expect(outcome.tests.broken?.map(({ name }) => name.replace("./", ""))).toEqual(
      command.startsWith("mocha") ? undefined : ["b.test.js"],
    )
  })
})

describe("results in", () => {
  const writing = (p, command: string, glob = "out/*") => p.run({ ...commandCheck(command), results: [glob] })

  test.each([
    ["gotestsum-junit", "3 of 4 tests failed, 1 skipped", "example.com/m/a > TestBad/sub | a_test.go:5 |"],
    ["eslint-sarif", "3 errors in 2 files, 1 warning", "error no-unused-vars | a.js:1:5 | 'a' is assigned"],
    ["ruff-sarif", "2 errors in 1 file", "error I001 | b.py:1:1 | Import block"],
  ])("%s", async (name, summary, first) => {
    const outcome = await writing(replaying(name), `mkdir -p out/x; cp ${name} out/x/r.xml; exit 1`, "**/*.xml")
    expect([outcome.summary, shown(outcome)[0]]).toEqual([`exit 1, ${summary}`, expect.stringContaining(first)])
  })

  test("what a second tool only prints counts beside the files", async () => {
    const p = replaying("eslint", "eslint-sarif", "tsc", "gotestsum-junit", "gov", "pnpm")
    const linted = await writing(p, "cp eslint-sarif r; cat eslint tsc; exit 1", "r")
    expect(linted.summary).toBe("exit 1, 7 errors in 4 files, 1 warning")
    const tested = await writing(p, "cp gotestsum-junit r; cat gov pnpm pnpm; exit 1", "r")
    expect(shown(tested).join()).toContain("same | packages/b/x.test.js")
  })

  test("a runner that prints its tests and writes them is counted once", async () => {
    const p = checked({ "a.test.js": "require('node:test')('a < b', () => { throw new Error('x\\n'.repeat(3000)) })" })
    const both = "--test-reporter=tap --test-reporter-destination=stdout --test-reporter=junit"
    const outcome = await writing(p, `node --test ${both} --test-reporter-destination=r.xml`, "r.xml")
    expect([outcome.summary, listed(outcome)]).toEqual(["exit 1, 1 of 1 test failed", ["failed test > a < b"]])
  })

  test.each([
    ["", "is empty"],
    ['<testsuite><testcase name="a">', "is not well-formed XML"],
    ['{"runs": [{"results": [', "is not valid JSON"],
    ["all good", "is neither JUnit XML nor SARIF"],
  ])("%j is never a pass", async (text, problem) => {
    const outcome = await writing(checked({ text, "out/.keep.txt": "" }), "cp text out/r")
    expect([outcome.status, outcome.summary]).toEqual(["unknown", expect.stringContaining(`out/r ${problem}`)])
  })

  test.each([
    ["<coverage/>", "has no <testsuite>"],
    ['{"runs": [{}]}', "has a run with no list of `results`"],
    ['{"runs": [{"results": [null]}]}', "has a result that is not as SARIF"],
    ['{"runs": [{"results": [], "invocations": [{"executionSuccessful": false}]}]}', "says that its tool did not"],
  ])("nor is %j", async (text, problem) => {
    const source = { clean: String }
    const said = text.startsWith("<")
      ? addJUnit(new TestTally(source), text)
      : addSarif(new DiagnosticTally(source), text)
    expect(await said).toContain(problem)
  })

  test("a file from before the check is not read, even if the check moves it there or its date lies ahead", async () => {
    const report = '\ufeff<testsuite><testcase name="a"/></testsuite>'
    const p = checked({ "out/ahead": report, old: report })
    await p.passes("touch -t 209901010000 out/ahead; touch -t 200101010000 old")
    expect((await writing(p, "mv old out/old")).tests).toBeUndefined()
    expect((await writing(p, "cp out/old out/new")).summary).toBe("exit 0, 1 test passed")
  })
})

describe("has no new failures", () => {
  const tap = (...lines: string[]) => `TAP version 13\n${lines.join("\n")}\n1..${lines.length}\n`
  const tsc = (...lines: string[]) => lines.map((line) => line.replace(/ /, ": error TS2322: ")).join("\n")
  const recorded = (name: string) => readFileSync(`test/checks/recorded/${name}.txt`, "utf8")
  const OLD = tap("ok a", "not ok b")
  const ERRORS = tsc("old.ts(1,1) one", "old.ts(5,1) two, as on line 1")

  test.each([
    ["the same failure", OLD, OLD, 1, "passed", "no new failures: exit 1, 1 of 2 tests failed"],
    ["a new test that passes", OLD, tap("ok c", "ok a", "ok b"), 0, "passed", "3 tests passed"],
    ["one mended, one broken", OLD, tap("not ok a", "ok b"), 1, "failed", "1 new failure (a)"],
    ["the same, under one name", tap("ok a", "not ok a"), tap("not ok a", "ok a"), 1, "failed", "1 new failure"],
    ["a new test that fails", OLD, tap("ok a", "ok b", "not ok c"), 1, "failed", "1 new failure (c)"],
    ["a test replaced", OLD, tap("ok c", "not ok b"), 1, "failed", "1 test that passed no longer runs (a)"],
    ["a test skipped", OLD, tap("ok a # SKIP", "not ok b"), 1, "failed", "no longer runs"],
    ["no report at all", OLD, "", 0, "failed", "no longer runs"],
    ["a crash", OLD, "Segmentation fault", 1, "unknown", "no failed test or diagnostic accounts for that"],
    ["half a report", OLD, "TAP version 13\nok a\nnot ok b", 1, "unknown", "ends early"],
    ["a later step that fails", OLD, tap("ok a", "ok b"), 1, "unknown", "accounts for that"],
    ["failures with no names", "Tests: 1 failed, 1 passed, 2 total", "", 0, "unknown", "which tests fail"],
    ["a runner that stops early", recorded("cargo"), recorded("cargo"), 1, "unknown", "--no-fail-fast"],
    ["a build that stops early", recorded("make"), recorded("make"), 1, "unknown", "make -k"],
    ["lines that moved", ERRORS, tsc("old.ts(9,3) two, as on line 4", "old.ts(4,3) one"), 1, "passed", "2 errors"],
    ["a file that was renamed", ERRORS.replaceAll("old", "gone"), ERRORS.replaceAll("old", "new"), 1, "passed", ""],
    ["an error in another file", ERRORS, tsc("new.ts(1,1) one"), 1, "failed", "(error TS2322 at new.ts:1:1)"],
    ["one more of the same", ERRORS, `${tsc("old.ts(3,1) one")}\n${ERRORS}`, 1, "failed", "at old.ts:3:1"],
    ["a syntax error", ERRORS, "old.ts(1,1): error TS1005: ';' expected.", 1, "failed", "1 new diagnostic"],
    ["a baseline that hides its errors", recorded("tsc-syntax"), recorded("tsc-syntax"), 1, "unknown", "nothing else"],
    [
      "no file loads, as before",
      tap("not ok /a.test.js"),
      tap("not ok /a.test.js"),
      1,
      "unknown",
      "no test file loads",
    ],
    ["all mended", ERRORS, "", 0, "passed", "no new failures: exit 0"],
  ])("%s", async (_, before, now, code, status, summary) => {
    const p = checked({ before, now, "old.ts": "", "new.ts": "" })
    const { observed } = await p.passes("cat before; exit 1")
    const outcome = await p.run(`"cat now; exit ${code}" has no new failures`, { baseline: async () => observed })
    expect([outcome.status, outcome.summary]).toEqual([status, expect.stringContaining(summary)])
  })

  test.each([
    ["tsc && jest", {}, "tsc", "`jest` does not run while `tsc` fails"],
    ["npm test", { pretest: "npm run lint", lint: "npx eslint .", test: "jest" }, "ESLint", "`jest` does not run"],
    ["npm test", { test: "node --test", posttest: "tsc" }, "tests", "`tsc` does not run"],
    ["sh unit.sh && sh e2e.sh", {}, "tests", "`sh e2e.sh` does not run"],
    ["make && ./run-tests", {}, "the compiler", "`run-tests` does not run"],
    ["go test -failfast ./...", {}, "tests", "without `-failfast`"],
    ["npm test", { pretest: "tsc -p test", test: "jest && rm -r tmp && echo done" }, "tests", undefined],
    ["mkdir -p test-out && node build.js && pytest", {}, "tests", undefined],
    ["tsc && eslint .", {}, "ESLint", undefined],
    ["tsc; eslint .", {}, "tsc", undefined],
  ])("what %s leaves unchecked, with the scripts %j, when it is for %s that it fails", (line, scripts, from, said) => {
    const p = checked({ "package.json": JSON.stringify({ scripts }) })
    const run = from === "tests" ? { tests: { failures: [{}] } } : { diagnostics: { counts: { from } } }
    expect(uncheckedBy(line, p.dir, run)).toEqual(said && expect.stringContaining(said))
  })

  test.each([
    ["mocha a.test.js", { ".mocharc.json": '{ "bail": true }' }, "mocha --no-bail"],
    ["vitest run --globals --bail 1", {}, "vitest --bail=0"],
    ["node --test a.js && mocha", { "a.js": "require('node:test')('a', () => { throw 1 })" }, "a check of its own"],
  ])("%s never comes to a later test", async (command, files, said) => {
    const tests = 'it("old", () => { throw new Error("no") }); it("later", () => {})'
    const p = checked({ "package.json": "{}", "a.test.js": tests, ...files }, { runners: true })
    const outcome = await p.run(`"${command}" has no new failures`)
    expect([outcome.status, outcome.summary]).toEqual(["unknown", expect.stringContaining(said)])
  })

  test.skipIf(lacks("make"))("a warning counts though its file has been built already", async () => {
    const p = checked({ Makefile: "a.o: a.c\n\t$(CC) -Wall -c a.c\n", "a.c": "void f(void) { int old; }\n" })
    await p.passes("make")
    const { observed } = await p.run('"make" has no new failures')
    p.write("a.c", "void f(void) { int old, added; }\n")
    await p.passes("make")
    const { summary } = await p.run('"make" has no new failures', { baseline: async () => observed })
    expect(summary).toMatch(/^1 new diagnostic .*2 warnings/)
  })

  test("a green from a runner that is not known shows nothing", async () => {
    expect((await checked().run('"echo 3 examples, 0 wrong" has no new failures')).status).toBe("unknown")
  })
})
