import { describe, expect, test } from "vitest"
import { GO_ENV, lacks } from "../support/toolchains.js"
import { checked, listed } from "./site.js"

Object.assign(process.env, GO_ENV)

async function expectNamed(p, cases: Record<string, string>) {
  for (const [name, summary] of Object.entries(cases)) expect((await p.named(name)).summary, name).toContain(summary)
}

describe.skipIf(lacks("pytest", "make"))("pytest", () => {
  const source = `import pytest
class TestCart:
    @pytest.mark.parametrize("text", ["a - b", "c or d"])
    def test_adds(self, text): pass
def test_rounds(): assert 1 == 2, "off - by one"
@pytest.mark.skip
def test_adds_later(): pass
@pytest.mark.xfail
def test_known(): assert False
`
  const shop = () => checked({ "tests/test_cart.py": source, Makefile: "check:\n\tpython3 -m pytest -q\n" })

  test("names tests behind make, and the list of passes stays out of the output", async () => {
    const outcome = await shop().passes("make check")
    expect(listed(outcome)).toEqual([
      "failed test_rounds",
      "passed TestCart::test_adds[a - b]",
      "passed TestCart::test_adds[c or d]",
      "skipped test_known",
    ])
    expect(outcome.tests).toMatchObject({ counts: { passed: 2, failed: 1, skipped: 2 }, complete: true })
    expect(outcome.output).toContain("off - by one")
    expect(outcome.output).not.toContain("PASSED")
  })

  test("a command that reads pytest's output gets it unchanged", async () => {
    expect((await shop().passes("! python3 -m pytest | grep PASSED")).status).toBe("passed")
  })

  test("named tests", () =>
    expectNamed(shop(), {
      "test_cart.py::TestCart::test_adds[c or d]": "1 matching test passed",
      test_adds: "skipped: test_adds_later",
      "tests/test_cart.py": "1 of 5 matching failed: test_rounds",
      "test_cart.py::absent": 'no test with "absent"',
    }))

  test("an early exit, and no tests at all", async () => {
    const p = checked({ "test_a.py": "import os\ndef test_a(): os._exit(0)\n", "empty/x": "" })
    expect(await p.passes("python3 -m pytest")).toMatchObject({ status: "passed", tests: { complete: false } })
    expect((await p.named("test_a")).status).toBe("failed")
    expect((await p.passes("python3 -m pytest empty")).summary).toBe("exit 5, no tests ran")
  })

  test("a plugin's own word in the totals, and deselected tests apart from skipped ones", async () => {
    const p = shop()
    p.write(
      "conftest.py",
      'def pytest_terminal_summary(terminalreporter): terminalreporter.stats["retried"] = [object()]\n',
    )
    for (const flags of ["", "-q"]) {
      const outcome = await p.passes(`python3 -m pytest -k adds ${flags}`)
      expect(outcome.output).toContain("1 retried")
      expect(outcome.summary).toBe("exit 0, 2 tests passed, 1 skipped, 2 deselected")
    }
  })

  test("unittest is counted", async () => {
    const body = "    def test_a(s): pass\n    def test_b(s): s.fail()\n    def test_c(s): s.skipTest('')\n"
    const p = checked({ "test_a.py": `import unittest\nclass T(unittest.TestCase):\n${body}` })
    expect((await p.passes("python3 -m unittest")).tests.counts).toEqual({ passed: 1, failed: 1, skipped: 1 })
  })
})

describe.skipIf(lacks("go", "make"))("go test", () => {
  const module = (body: string, imports = "") => ({
    "go.mod": "module shop\n\ngo 1.20\n",
    "cart/cart_test.go": `package cart\nimport ("testing"; ${imports})\n${body}\n`,
  })
  const cart = module(`func TestAdds(t *testing.T) { t.Run("two items (a+b)", func(t *testing.T) { print("noise") }) }
func TestRounds(t *testing.T) { t.Error("off by one") }
func TestShips(t *testing.T) { t.Skip() }`)
  const names = ["failed TestRounds", "passed TestAdds", "passed TestAdds/two_items_(a+b)", "skipped TestShips"]

  test.each(["make check", "go test -json ./..."])("names tests under %s", async (command) => {
    const outcome = await checked({ ...cart, Makefile: "check:\n\tgo build ./... && go test ./...\n" }).passes(command)
    expect(listed(outcome)).toEqual(names)
    expect(outcome.tests.complete).toBe(true)
    expect(outcome.output).toContain("off by one")
  })

  test("keeps the flags saved with go env -w, and a Makefile's own GOFLAGS", async () => {
    const Makefile = "GOFLAGS ?= -run=TestAdds\ncheck:\n\tgo test $(GOFLAGS) ./...\n"
    const p = checked({ ...cart, Makefile, saved: "GOFLAGS=-run=TestShips\n" })
    expect(listed(await p.passes("go test ./...", { env: { GOENV: p.path("saved") } }))).toEqual(["skipped TestShips"])
    expect((await p.passes("make check")).summary).toBe("exit 0, 1 test passed")
  })

  test("named tests", () =>
    expectNamed(checked(cart), {
      "cart_test.go::TestAdds": "2 matching tests passed",
      "two items (a+b)": "1 matching test passed",
      TestShips: "skipped: TestShips",
      "cart/cart_test.go": "1 of 4 matching failed",
      TestAbsent: 'no test with "TestAbsent"',
    }))

  test("a TestMain that exits early", async () => {
    const p = checked(module("func TestMain(m *testing.M) { os.Exit(0) }\nfunc TestA(t *testing.T) {}", '"os"'))
    expect(await p.passes("go test ./...")).toMatchObject({ status: "passed", tests: { complete: false } })
    expect((await p.named("TestA")).status).toBe("failed")
  })

  test.each(["go test ./...", "go test -json ./..."])(
    "a TestMain that may return skips its package: %s",
    async (command) => {
      const main = (first) =>
        `func TestMain(m *testing.M) {\n\t${first}\n\tos.Exit(m.Run())\n}\nfunc TestA(t *testing.T) {}`
      const skipping = checked(module(main('if os.Getenv("SHOP_DB") == "" {\n\t\treturn\n\t}'), '"os"'))
      const outcome = await skipping.passes(command)
      expect([listed(outcome), outcome.tests.complete]).toEqual([["skipped shop/cart"], true])
      const exiting = { "cart/cart.go": 'package cart\nimport "os"\nfunc init() { os.Exit(0) }\n' }
      expect((await checked({ ...module(main(""), '"os"'), ...exiting }).passes(command)).tests.complete).toBe(false)
    },
  )

  test("repeats are not answered from the cache", async () => {
    const outcome = await checked(module("func TestA(t *testing.T) {}")).run('"go test ./..." passes 2 times')
    expect(outcome.summary).toBe("exit 0, 1 test passed, 2 times in a row")
    expect(outcome.output).not.toContain("(cached)")
  })
})

test("Go 1.19 sends no event for a result that follows output with no line end, and it still counts", async () => {
  const events = (...lines) =>
    lines.map(([Action, Test, Output]) => `${JSON.stringify({ Action, Package: "shop", Test, Output })}\n`).join("")
  const started = events(
    ["run", "TestAdds"],
    ["run", "TestAdds/a"],
    ["output", "TestAdds/a", "noise=== RUN   TestAdds/b\n"],
  )
  const ended = events(
    ["output", "TestAdds/a", "noise--- FAIL: TestAdds (0.00s)\n"],
    ["output", "TestAdds/a", "    --- PASS: TestAdds/a (0.00s)\n"],
    ["output", "TestAdds/a", "    --- FAIL: TestAdds/b (0.00s)\n"],
    ["run", "TestShips"],
    ["output", "TestShips", "--- PASS: TestShips (0.00s)\n"],
    ["pass", "TestShips"],
    ["fail"],
  )
  const p = checked({ started, ended })
  const outcome = await p.passes("cat started ended")
  expect(listed(outcome)).toEqual(["failed TestAdds", "failed TestAdds/b", "passed TestAdds/a", "passed TestShips"])
  expect(outcome.tests.complete).toBe(true)
  expect((await p.passes("cat started")).tests.complete).toBe(false)
})

test("libtest-mimic's padding is no part of a name", async () => {
  const lines = ["running 2 tests", "test [ui]    a      ... ok", "test         longer ... ignored"]
  const p = checked({ output: `${lines.join("\n")}\ntest result: ok. 1 passed; 0 failed; 1 ignored; 4 filtered out\n` })
  const outcome = await p.passes("cat output")
  expect(listed(outcome)).toEqual(["passed [ui] a", "skipped longer"])
  expect(outcome.summary).toBe("exit 0, 1 test passed, 1 skipped, 4 deselected")
})

describe.skipIf(lacks("cargo"))("cargo test", () => {
  const manifest = { "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n' }

  test("names tests, and runs them by name", async () => {
    const p = checked({
      ...manifest,
      "src/lib.rs": "/// ```\n/// assert!(true);\n/// ```\npub mod cart;",
      "src/cart.rs":
        "mod tests { #[test] fn adds() {} #[test] #[ignore] fn ships() {} #[test] #[should_panic] fn refuses() { panic!() } }",
      "tests/api.rs": "#[test] fn adds() { panic!() }",
    })
    const outcome = await p.passes("cargo test --no-fail-fast")
    expect(listed(outcome)).toEqual([
      "failed adds",
      "passed cart (doc)",
      "passed cart::tests::adds",
      "passed cart::tests::refuses",
      "skipped cart::tests::ships",
    ])
    expect(outcome.tests).toMatchObject({ counts: { passed: 3, failed: 1, skipped: 1 }, complete: true })
    await expectNamed(p, {
      "cart.rs::adds": "1 matching test passed",
      "tests::refuses": "1 matching test passed",
      "src/cart.rs": "2 matching tests passed",
      "api.rs::adds": "1 of 1 matching failed",
      "cart.rs::ships": "skipped: cart::tests::ships",
      absent: 'no test with "absent"',
    })
  })

  test("an early exit", async () => {
    const p = checked({ ...manifest, "src/lib.rs": "#[test] fn a() { std::process::exit(0) }" })
    expect(await p.passes("cargo test --lib")).toMatchObject({ status: "passed", tests: { complete: false } })
    expect((await p.named("lib.rs::a")).status).toBe("failed")
  })
})
