import { scriptedAgent } from "untilmet/testing"
import { describe, expect, test } from "vitest"
import { finish, loopOn } from "../support/library.js"
import { project } from "../support/project.js"
import { lacks } from "../support/toolchains.js"
import { CALC, calc, FIX, SUM, tests, ZERO } from "./calc.js"

const PROVED = '"node --test" passes with a new test'
const proofsOf = async (loop) => (await loop.receipt()).loops[0].checks[0].proofs
const reasonsOf = (of) => of("verdict").map(({ reason }) => reason.split("\n", 1)[0])

test("tests that show nothing of the work are refused, each with its reason, and a real one is named in the receipt", async () => {
  const extra = (...lines) => ({ write: { "test/more.test.js": tests(...lines) } })
  const agent = scriptedAgent([
    { write: FIX },
    extra('test("empty", () => {})'),
    {
      write: {
        DONE: "yes",
        ...extra('test("marker", () => assert.equal(fs.readFileSync("DONE", "utf8"), "yes"))').write,
      },
    },
    extra('test("text", () => assert.match(fs.readFileSync("src/add.js", "utf8"), /a \\+ b/))'),
    extra(SUM, 'test("empty", () => {})'),
  ])
  const { loop } = calc({ agent, doneWhen: PROVED, limits: { rounds: 5 } })
  const { ending, of, warnings } = await finish(loop)

  expect(reasonsOf(of)).toEqual([
    expect.stringContaining("no test is new or changed"),
    expect.stringContaining("it passes on the baseline's code too"),
    expect.stringContaining("it passes on the baseline's code too"),
    expect.stringContaining('"text" can pass in a copy which has only the names and the text'),
    "The check passes.",
  ])
  expect([ending, warnings]).toEqual(["met", ""])
  const proofs = [{ name: "sum", file: "test/more.test.js", failedBy: "assertion" }]
  expect(await proofsOf(loop)).toEqual(proofs)

  // The work is the baseline now, and the loop is still met.
  expect((await finish(loop)).ending).toBe("met")
  expect([agent.calls.length, await proofsOf(loop)]).toEqual([5, proofs])
})

test("a test that was red before is not new, nor is its copy under another title", async () => {
  const write = { ...FIX, "test/copy.test.js": tests(SUM.replace("sum", "total"), 'test("empty", () => {})') }
  const config = { agent: scriptedAgent([{ write }]), doneWhen: PROVED, limits: { rounds: 1 } }
  const { of } = await finish(calc(config, { "test/add.test.js": tests(ZERO, SUM) }).loop)
  expect(reasonsOf(of)).toEqual([expect.stringContaining("no test that fails on the baseline's code is new")])
})

test("a set-up or a step that fails on the baseline for another reason does not make a test fail there", async () => {
  const step = "grep -q 'a + b' src/add.js"
  const agent = scriptedAgent([{ write: { ...FIX, "test/more.test.js": tests('test("empty", () => {})') } }])
  const config = { agent, doneWhen: PROVED, setUp: step, limits: { rounds: 1 } }
  expect(reasonsOf((await finish(calc(config).loop)).of)).toEqual([
    expect.stringContaining("passes on the baseline's code too"),
  ])
  const { ending, reason } = await finish(
    calc({ agent, doneWhen: `"${step} && node --test" passes with a new test` }).loop,
  )
  expect([ending, reason]).toEqual(["error", expect.stringContaining("fails before any test runs")])
})

test("a test that fails once by luck is no proof", async () => {
  const lucky = `test("lucky", () => { if (add(2, 3) !== 5 && !fs.existsSync("ran")) { fs.writeFileSync("ran", ""); assert.fail() } })`
  const agent = scriptedAgent([{ write: { ...FIX, "test/more.test.js": tests(lucky) } }])
  const { of } = await finish(calc({ agent, doneWhen: PROVED, limits: { rounds: 1 } }).loop)
  expect(reasonsOf(of)).toEqual([expect.stringContaining("the new tests are flaky")])
})

test("`loop check --since` proves work done elsewhere, and of a file that does not load names only the test that uses the work", async () => {
  const p = project({
    ...CALC,
    // An old test of other code may read just as the new one does.
    "test/other.test.js": tests("const double = (n) => n + n", 'test("other", () => assert.equal(double(2), 4))'),
    "goal.loop": `loop "double":\n  goal: it doubles\n  done when ${PROVED}\n  judged by nobody\n`,
  })
  p.write("src/double.js", "export const double = (n) => 2 * n\n")
  const imports = 'import { double } from "../src/double.js"'
  const there = 'test("is there", () => assert.equal(typeof double, "function"))'
  p.write("test/add.test.js", tests(imports, "// Kept.", ZERO, there))
  const refused = await p.loop(["check", "--since", "HEAD"])
  expect([refused.code, refused.output]).toEqual([4, expect.stringContaining('but "is there" can pass in a copy')])

  p.write("test/add.test.js", tests(imports, ZERO, there, 'test("doubles", () => assert.equal(double(2), 4))'))
  const { code, output } = await p.loop(["check", "--since", "HEAD"])
  expect(code, output).toBe(0)
  expect((await p.loop(["receipt"])).stdout).toMatch(
    /without the work\n\n- `doubles` in `test\/add.test.js`: fails there only by not loading[^\n]*\n\n/,
  )
})

test("a later stage is not proved by an earlier stage's test, and the final check asks for no new one", async () => {
  const stage = (name) => `  stage "${name}":\n    goal: ${name}\n    done when ${PROVED}\n`
  const p = project({
    ...CALC,
    "goal.loop": `run with the command "sh ../work.sh"\npermissions: bypass\npipeline "two":\n${stage("first")}${stage("second")}`,
    "../work.sh": `n=$(cat ../n || echo 0); echo $((n + 1)) > ../n; cp -r ../$n/. .`,
    "../0/src/add.js": FIX["src/add.js"],
    "../0/test/add.test.js": tests(ZERO, SUM),
    "../1/notes.txt": "Nothing to do.",
    "../2/src/add.js": "export const add = (a, b = 1) => a + b\n",
    "../2/test/add.test.js": tests(ZERO, SUM, 'test("one", () => assert.equal(add(2), 3))'),
  })
  const { code, output } = await p.loop(["run"])
  expect([code, p.read("../n")], output).toEqual([0, "3\n"])
})

describe("other runners", () => {
  async function proved(command, files, write) {
    const doneWhen = { kind: "command", command, newTest: true }
    const { loop } = loopOn({ agent: scriptedAgent([{ write }]), doneWhen, limits: { rounds: 1 } }, files)
    const { ending, reason } = await finish(loop)
    expect(ending, reason).toBe("met")
    return proofsOf(loop)
  }

  test.skipIf(lacks("cargo"))("Rust: tests inside a new source file", async () => {
    const inside = (line) => `#[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    ${line}\n}\n`
    const lib = `pub fn one() -> i32 { 1 }\n${inside("fn is_one() { assert_eq!(one(), 1); }")}`
    const files = {
      ".gitignore": "target\nCargo.lock\n",
      "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
      "src/lib.rs": lib,
    }
    const write = {
      "src/lib.rs": `pub mod two;\n${lib}`,
      "src/two.rs": `pub fn two() -> i32 { 2 }\n${inside("fn is_two() { assert_eq!(two(), 2); }")}`,
    }
    expect(await proved("cargo test --offline --lib", files, write)).toEqual([
      { name: "two::tests::is_two", file: "src/two.rs", failedBy: "not loading" },
    ])
  })

  test.skipIf(lacks("pytest"))("pytest: a new case in an old table", async () => {
    const table = (cases) =>
      `import pytest\nfrom calc import size\n\n@pytest.mark.parametrize("n", ${cases})\ndef test_size(n):\n    assert size(n) == 1\n`
    const files = {
      ".gitignore": "__pycache__\n",
      "calc.py": "def size(n):\n    return n\n",
      "test_calc.py": table("[1]"),
    }
    const write = { "calc.py": "def size(n):\n    return abs(n)\n", "test_calc.py": table("[1, -1]") }
    expect(await proved("python3 -m pytest -p no:cacheprovider", files, write)).toEqual([
      { name: "test_size[-1]", file: "test_calc.py", failedBy: "assertion" },
    ])
  })
})
