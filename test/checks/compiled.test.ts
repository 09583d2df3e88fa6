import { describe, expect, test } from "vitest"
import { lacks } from "../support/toolchains.js"
import { checked, listed } from "./site.js"

describe("JUnit's XML files", () => {
  const report = (cases: string) => `<?xml version="1.0"?>\n<testsuite name="shop.CartTest">${cases}</testsuite>\n`
  const ADDS = '<testcase name="adds()" classname="shop.CartTest"/>'
  const RESULTS = "app/build/test-results/test"
  const writing = (text: string) =>
    checked({ "settings.gradle": "", new: text, [`${RESULTS}/TEST-Old.xml`]: report(ADDS) })
  const WRITE = `cp new ${RESULTS}/TEST-New.xml`

  test("only those that this run wrote are read, whatever their dates", async () => {
    const p = writing(
      report(`<testcase name="[1] a &lt; b, Cart@1b2c3d4e" classname="shop.CartTest$Tax"><flakyFailure/></testcase>
        <testcase name="rounds" classname="shop.CartTest"><error><![CDATA[<testcase name="no"/>]]></error></testcase>`),
    )
    expect((await p.passes("true")).tests).toBeUndefined()
    const outcome = await p.passes(`${WRITE} && touch -t 200101010000 ${RESULTS}/TEST-New.xml`)
    expect(listed(outcome)).toEqual(["failed CartTest > rounds", "passed CartTest$Tax > [1] a < b, Cart"])
  })

  test("Gradle's old ones are changed, or it would call its tests up to date", async () => {
    const p = writing(report(ADDS))
    expect((await p.passes(`cmp new ${RESULTS}/TEST-Old.xml || ${WRITE}`)).summary).toBe("exit 0, 1 test passed")
  })

  test.each(["", report(ADDS).slice(0, -14), "<html/>"])("a malformed one ends early: %j", async (text) => {
    expect((await writing(text).passes(WRITE)).summary).toBe("exit 0, no tests ran, the report ends early")
  })

  test.skipIf(lacks("junit"))("Maven", { timeout: 180_000 }, async () => {
    // Debian's repository holds one release of each plugin, under the numbers that its Maven asks for.
    const junit =
      "<dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>"
    const p = checked({
      "pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
        <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
        <dependencies>${junit}</dependencies></project>`,
      "src/test/java/shop/CartTest.java": `package shop; import org.junit.*;
        public class CartTest {
          @Test public void adds() { System.out.println("]]> <testcase/>"); }
          @Test public void rounds() { Assert.fail("off by one"); }
          @Test @Ignore public void ships() {}
        }`,
      "target/surefire-reports/TEST-shop.GoneTest.xml": report(ADDS),
    })
    const outcome = await p.passes("cp -rL /usr/share/maven-repo .m2; mvn -q -o -Dmaven.repo.local=.m2 test")
    expect(outcome.summary, outcome.output).toBe("exit 1, 1 of 2 tests failed, 1 skipped")
    expect(listed(outcome)).toEqual(["failed CartTest > rounds", "passed CartTest > adds", "skipped CartTest > ships"])
  })
})

test.skipIf(lacks("ctest"))("CTest", async () => {
  const p = checked({
    "CMakeLists.txt": `cmake_minimum_required(VERSION 3.16)
      project(shop NONE)
      enable_testing()
      add_test(NAME cart.adds COMMAND true)
      add_test(NAME rounds COMMAND sh -c "echo TAP version 13; echo not ok 1 inner; exit 1")
      add_test(NAME ships COMMAND true)
      add_test(NAME later COMMAND false)
      add_test(NAME aborts COMMAND sh -c "kill -ABRT $$")
      add_test(NAME unbuilt COMMAND no-such-program)
      set_tests_properties(ships PROPERTIES DISABLED TRUE)
      set_tests_properties(later PROPERTIES SKIP_RETURN_CODE 1)`,
  })
  await p.passes("cmake -B build")
  const names = [
    "failed aborts",
    "failed rounds",
    "failed unbuilt",
    "passed cart.adds",
    "skipped later",
    "skipped ships",
  ]
  for (const line of ["make test", "ctest -j3 --output-on-failure", "ctest -V", "ctest --repeat until-pass:2"]) {
    const outcome = await p.passes(`cd build && ${line}`)
    expect([listed(outcome), outcome.tests.complete], line).toEqual([names, true])
  }
  expect((await p.passes("cd build && ctest -R absent")).summary).toBe("exit 0, no tests ran")
  expect((await p.passes("cd build && ctest -R ships")).summary).toMatch(/no tests ran, 1 skipped$/)
  expect((await p.passes("cd build && ctest | head -4")).tests.complete).toBe(false)
  const named = async (name) => (await p.named(name, "cd build && ctest -R {name}")).status
  expect([await named("^cart.*s$"), await named("absent"), await named("later")]).toEqual([
    "passed",
    "failed",
    "failed",
  ])
})

test.skipIf(lacks("googletest"))("GoogleTest", { timeout: 120_000 }, async () => {
  const p = checked({
    "cart.cc": `#include <gtest/gtest.h>
      TEST(Cart, Adds) { printf("noise"); if (getenv("LEAVE")) exit(0); }
      TEST(Cart, Later) { GTEST_SKIP(); }
      TEST(Cart, DISABLED_Ships) {}
      struct Tax : testing::TestWithParam<int> {};
      TEST_P(Tax, Rounds) { FAIL(); }
      INSTANTIATE_TEST_SUITE_P(All, Tax, testing::Values(7));`,
  })
  const outcome = await p.passes("c++ cart.cc -o cart -lgtest -lgtest_main -pthread && ./cart")
  expect(listed(outcome)).toEqual(["failed All/Tax > Rounds/0", "passed Cart > Adds", "skipped Cart > Later"])
  expect(outcome.summary).toBe("exit 1, 1 of 2 tests failed, 2 skipped")
  expect((await p.passes("LEAVE=1 ./cart")).summary).toBe("exit 0, no tests ran, the report ends early")
})
