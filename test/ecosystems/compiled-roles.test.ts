import { Loop } from "untilmet"
import { expect, test } from "vitest"
import { project } from "../support/project.js"
import { SAMPLES } from "./compiled-projects.js"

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
