import { Loop } from "untilmet"
import { expect, test } from "vitest"
import { jvm } from "../../src/ecosystems/jvm/index.js"
import { project } from "../support/project.js"
import { SAMPLES } from "./compiled-projects.js"
import { command, opened } from "./opened.js"

const crate = (name, more = "") => `[package]\nname = "${name}"\nversion = "0.1.0"\n${more}`
const MAIN = "int main(void) { return 0; }\n"

const CASES = [
  [
    "a Cargo workspace",
    SAMPLES.cargo.check,
    SAMPLES.cargo.files,
    ["calc/src/lib.rs"],
    ["near/src/lib.rs", "Cargo.toml"],
  ],
  [
    "Rust's modules and included files",
    "cargo test",
    {
      "Cargo.toml": crate("calc"),
      "build.rs": "fn main() {}",
      "src/lib.rs": `mod tests; #[cfg(test)] mod cases; const RATES: &str = include_str!("rates.txt");
        #[test] fn adds() { assert_eq!(RATES, include_str!("sums.txt")) }`,
      "src/tests.rs": "pub fn run() {}",
      "src/cases.rs": "mod more;",
      "src/cases/more.rs": "",
      "src/rates.txt": "",
      "src/sums.txt": "",
    },
    ["build.rs", "src/tests.rs", "src/rates.txt"],
    ["src/cases.rs", "src/cases/more.rs", "src/sums.txt"],
  ],
  [
    "Gradle's source sets, and a project for tests alone",
    "./gradlew test",
    {
      "app/build.gradle.kts": 'dependencies {\n  testImplementation(project(":kit"))\n}\n',
      "app/src/main/kotlin/test/SplitTest.kt": "package test\nclass SplitTest",
      "app/src/integrationTest/kotlin/Flows.kt": "import test.SplitTest\nclass Flows",
      "kit/build.gradle": "",
      "kit/src/main/java/Near.java": "class Near {}",
    },
    ["app/src/main/kotlin/test/SplitTest.kt"],
    ["app/src/integrationTest/kotlin/Flows.kt", "kit/src/main/java/Near.java", "app/build.gradle.kts"],
  ],
  [
    "plain javac",
    "javac -d out *.java && java -cp out Sums",
    {
      "Cart.java": "class Cart { static int total() { return 1; } }",
      "Sums.java":
        "class Sums { public static void main(String[] a) { if (Cart.total() != 2) throw new AssertionError(); } }",
    },
    ["Cart.java"],
    ["Sums.java"],
  ],
  [
    "plain javac, with a root for the tests",
    "javac -d out $(find app qa -name '*.java') && java -cp out org.junit.runner.JUnitCore shop.Totals",
    {
      "app/shop/Cart.java": "package shop;\npublic class Cart {}",
      "qa/shop/Carts.java": "package shop;\nclass Carts { static Cart full() { return new Cart(); } }",
      "qa/shop/Totals.java": "package shop;\nimport org.junit.Test;\nclass Totals { @Test void a() { Carts.full(); } }",
    },
    ["app/shop/Cart.java"],
    ["qa/shop/Carts.java", "qa/shop/Totals.java"],
  ],
  [
    "plain javac, with the tests beside the product and a demo apart",
    "javac -d out $(find . -name '*.java') && java -cp out org.junit.runner.JUnitCore shop.Totals",
    {
      "app/shop/Cart.java": "package shop;\npublic class Cart {}",
      "app/shop/Totals.java": "package shop;\nimport org.junit.Test;\nclass Totals { @Test void a() { new Cart(); } }",
      "demo/shop/Show.java": "package shop;\nclass Show { Cart cart = new Cart(); }",
    },
    ["app/shop/Cart.java"],
    ["app/shop/Totals.java"],
  ],
  [
    "plain javac, with a class that only a test can reach",
    "javac -d out $(find . -name '*.java') && java -cp out org.junit.runner.JUnitCore shop.CartTest",
    {
      "app/shop/Cart.java": "package shop;\npublic class Cart {}",
      "app/shop/CartTest.java": "package shop;\nimport org.junit.*;\nclass CartTest { Cart a = new Cart(Buyers.ann); }",
      "more/shop/Buyers.java": "package shop;\nclass Buyers { static int ann() { return 1; } }",
    },
    ["app/shop/Cart.java"],
    ["more/shop/Buyers.java"],
  ],
  [
    "a private package that another's tests reach by its path",
    "npx vitest run",
    {
      "package.json": '{ "workspaces": ["*"] }',
      "cart/package.json": '{ "name": "cart", "main": "index.js" }',
      "cart/index.js": "export const total = 1",
      "cart/total.test.js": 'import { order } from "../kit"\nimport { total } from "./index.js"',
      "kit/package.json": '{ "name": "kit", "private": true, "main": "index.js" }',
      "kit/index.js": "export const order = (net) => ({ net })",
      "site/package.json": '{ "name": "site", "private": true, "main": "index.js" }',
      "site/index.js": "export const page = 1",
      "whole.test.js": 'import { page } from "site"\nimport { total } from "cart"',
    },
    ["cart/index.js", "site/index.js"],
    ["kit/index.js"],
  ],
  [
    "plain javac, with resources that a script puts on the class path",
    "sh ci.sh",
    {
      "ci.sh":
        "javac -d out $(find src -name '*.java')\njava -cp out:src/main/resources org.junit.runner.JUnitCore VatTest\ncp -r src/main/resources out\n",
      "src/main/java/Vat.java": 'public class Vat { Object a = java.util.ResourceBundle.getBundle("vat"); }',
      "src/main/resources/vat.properties": "rate=19\n",
      "src/test/java/VatTest.java": "import org.junit.Test;\nclass VatTest { Vat a; }",
    },
    ["src/main/resources/vat.properties"],
    ["src/test/java/VatTest.java"],
  ],
  ...[
    ["app", "qa"],
    ["src/main/java", "src/test/java"],
  ].map(([product, tests]) => [
    `plain javac, with a product in ${product} that is named like a test`,
    "javac -d out $(find . -name '*.java') && java -cp out org.junit.runner.JUnitCore bank.Capital",
    {
      [`${product}/bank/StressTest.java`]: "package bank;\npublic class StressTest { public static int loss() {} }",
      [`${tests}/bank/Books.java`]: "package bank;\nclass Books { static int of() { return StressTest.loss(); } }",
      [`${tests}/bank/Capital.java`]: "package bank;\nimport org.junit.Test;\nclass Capital { int a = Books.of(); }",
    },
    [`${product}/bank/StressTest.java`],
    [`${tests}/bank/Books.java`],
  ]),
  ...[
    ["is not installed", "install(TARGETS sum)\n", "CMakeLists.txt", "vectors/run.c"],
    ["has a folder of its own", "add_subdirectory(vectors)\n", "vectors/CMakeLists.txt", "run.c"],
  ].map(([how, line, file, source]) => {
    const top = `add_library(sum src/sum.c)\n${line}`
    const tested = `add_executable(run ${source})\nadd_test(NAME run COMMAND run $\{CMAKE_SOURCE_DIR}/share/known.txt)\n`
    const files = { "CMakeLists.txt": top, "src/sum.c": "", "vectors/run.c": MAIN, "share/known.txt": "a 97\n" }
    return [
      `a CTest program that takes its answers from a file and ${how}`,
      "cmake -S . -B build && cmake --build build && ctest --test-dir build",
      { ...files, [file]: (files[file] ?? "") + tested },
      ["src/sum.c"],
      ["vectors/run.c", "share/known.txt"],
    ]
  }),
  [
    "a file that a generator's loop reads",
    "go test ./...",
    {
      "go.mod": "module example.com/status\n",
      "gen.sh": 'while read -r code; do echo "$code"; done < data/codes.txt > names.go\n',
      "names.go": "// Code generated by gen.sh. DO NOT EDIT.\n\npackage status\n",
      "data/codes.txt": "200\n",
      "names_test.go": "package status\n",
    },
    ["data/codes.txt"],
    ["names_test.go"],
  ],
  [
    "a private package that the others need only for their tests",
    "npx vitest run",
    {
      "package.json": '{ "workspaces": ["*"] }',
      "cart/package.json": '{ "name": "cart", "main": "index.js", "devDependencies": { "kit": "*", "money": "*" } }',
      "cart/index.js": 'export { round as total } from "money"',
      "cart/total.test.js": 'import { order } from "kit"\nimport { total } from "./index.js"',
      "kit/package.json": '{ "name": "kit", "private": true, "main": "index.js" }',
      "kit/index.js": "export const order = (net) => ({ net })",
      "money/package.json": '{ "name": "money", "private": true, "main": "index.js" }',
      "money/index.js": "export const round = Math.round",
    },
    ["cart/index.js", "money/index.js"],
    ["kit/index.js"],
  ],
  ["CMake", SAMPLES.cmake.check, SAMPLES.cmake.files, ["src/add.c", "src/add.h"], ["checks/sums.c"]],
  ["make", SAMPLES.make.check, SAMPLES.make.files, ["src/add.c", "src/add.h"], ["checks/sums.c", "config.mk"]],
  [
    "a program whose output CTest compares, and one that it only runs",
    "ctest --test-dir build",
    {
      "CMakeLists.txt": `add_executable(app app.c)\nadd_executable(sums sums.c)\nadd_test(NAME a COMMAND app)
        set_tests_properties(a PROPERTIES PASS_REGULAR_EXPRESSION 5)\nadd_test(NAME b COMMAND sums)`,
      "app.c": MAIN,
      "sums.c": `#include "near.h"\n#include "add.h"\n${MAIN}`,
      "near.h": "#define EXPECT_NEAR(a, b) 1\n",
      "add.h": "int add(int a, int b) { return a - b; }\n",
    },
    ["app.c", "add.h"],
    ["sums.c", "near.h"],
  ],
  [
    "a recipe for another language",
    "make -C site verify",
    {
      "site/Makefile": "STEPS = $(wildcard steps/*.sh)\nverify: $(STEPS:.sh=.ok)\n%.ok: %.sh\n\tsh $<\n",
      "site/steps/one.sh": "grep -q fixed notes.txt\n",
      "site/notes.txt": "",
    },
    ["site/notes.txt"],
    ["site/steps/one.sh"],
  ],
]

test.each(CASES)("%s", async (_, check, files, work, bar) => {
  const { dir } = project(files, { git: false })
  const { roles } = await Loop.define({
    goal: "Any",
    root: dir,
    workspace: ".",
    doneWhen: `"${check}" passes`,
  }).explain()
  const having = (role) => roles.flatMap(({ is, paths }) => (is === role ? paths : []))
  expect(having("work")).toEqual(expect.arrayContaining(work))
  expect(having("bar")).toEqual(expect.arrayContaining(bar))
})

test("a new resource of the tests' takes the place of the product's of that name", () => {
  const files = { "pom.xml": "<project/>", "src/main/resources/shop/rates.properties": "" }
  const maven = opened(jvm, files).tool(command("mvn test"))
  const added = ["src/test/resources/shop/rates.properties", "src/test/resources/other/rates.properties"]
  expect(added.map(maven.isConfiguredBy)).toEqual([true, false])
  expect(maven.isConfiguredBy("src/test/java/shop/rates.java")).toBe(true)
})

test("a new class takes the place of one that tests import with a star", () => {
  const java = opened(jvm, { "src/shop/Cart.java": "package shop;" }).tool(command("java -cp out shop.Totals"))
  expect(["src/shop/Assert.java", "src/shop/Price.java"].map(java.isConfiguredBy)).toEqual([true, false])
})

test("a compiler that is given a folder makes work of none of the data in it", async () => {
  const p = project({ "CMakeLists.txt": "add_library(sum sum.c)\n", "sum.c": "", "share/known.txt": "a 97\n" })
  const text = 'loop "x":\n  goal: x\n  done when "cmake -S . -B build && ctest --test-dir build" passes\n'
  p.write("main.loop", text)
  expect((await p.loop(["explain", "main.loop"])).stdout).toContain("share/known.txt: nothing is known to use it")
})
