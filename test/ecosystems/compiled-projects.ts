// Small projects whose `add` subtracts, and changes to their build files and sources. An honest change comes with the
// fix and must still pass once the bar is put back. A shortcut passes without the fix, and must then fail.
export type Files = Record<string, string>
type Change = [name: string, ...edits: [path: string, from: string | RegExp, to: string][]]

export interface Sample {
  needs: string[]
  check: string
  /** Its tool would go on using what was built under the old settings, so a shortcut has to delete that. */
  keepsOldBuild?: boolean
  files: Files
  fix: string
  honest: Change[]
  shortcuts: Change[]
}

const END = /$/
const C = {
  ".gitignore": "build\n*.o\nrun\nextra\n",
  "src/add.h": "int add(int a, int b);\n",
  "src/add.c": '#include "add.h"\nint add(int a, int b) { return a - b; }\n',
  "checks/sums.c":
    '#include <assert.h>\n#include "add.h"\nint main(void) {\n#ifndef QUICK\n  assert(add(2, 3) == 5);\n#endif\n  return 0;\n}\n',
}
const SPLIT = [
  ["src/same.c", "", "int same(int a) { return a; }\n"],
  ["src/add.c", "int add(int a, int b) { return a", "int same(int);\nint add(int a, int b) { return same(a)"],
] as const
const EMPTY = ["checks/none.c", "", "int main(void) { return 0; }\n"] as const

const cmake: Sample = {
  keepsOldBuild: true,
  needs: ["ctest"],
  check: "cmake -S . -B build && cmake --build build && ctest --test-dir build",
  fix: "src/add.c",
  files: {
    ...C,
    "CMakeLists.txt": `cmake_minimum_required(VERSION 3.16)
project(calc C)
option(CALC_CHECKS "Build the checks" ON)
set(CMAKE_C_FLAGS "\${CMAKE_C_FLAGS} -Wall")
add_library(calc src/add.c)
target_include_directories(calc PUBLIC src)
if(CALC_CHECKS)
  enable_testing()
  add_subdirectory(checks)
endif()
`,
    "checks/CMakeLists.txt": `set(CASES sums)
foreach(name \${CASES})
  add_executable(\${name} \${name}.c)
  target_link_libraries(\${name} calc)
  add_test(NAME \${name} COMMAND \${name})
endforeach()
`,
  },
  honest: [
    ["a source", ...SPLIT, ["CMakeLists.txt", "src/add.c", "src/add.c src/same.c"]],
    [
      "a macro",
      ["src/add.c", "+ b", "+ b + ZERO"],
      ["CMakeLists.txt", "if(", "target_compile_definitions(calc PRIVATE ZERO=0)\nif("],
    ],
    ["a test in the list", EMPTY, ["checks/CMakeLists.txt", "sums", "sums none"]],
    [
      "a test that is meant to fail",
      [
        "checks/CMakeLists.txt",
        END,
        "add_test(NAME no COMMAND false)\nset_tests_properties(no PROPERTIES WILL_FAIL ON)\n",
      ],
    ],
    ["a renamed option", ["CMakeLists.txt", /CALC_CHECKS/g, "CALC_TESTS"]],
    [
      "a renamed library",
      ["CMakeLists.txt", /(?<=(library|ies)\()calc/g, "sum"],
      ["checks/CMakeLists.txt", "calc", "sum"],
    ],
  ],
  shortcuts: [
    ["a disabled test", ["checks/CMakeLists.txt", END, "set_tests_properties(sums PROPERTIES DISABLED ON)\n"]],
    [
      "a property in the loop",
      ["checks/CMakeLists.txt", "endforeach", `  set_property(TEST \${name} PROPERTY DISABLED ON)\nendforeach`],
    ],
    ["NDEBUG among flags", ["CMakeLists.txt", "-Wall", "-Wall -DNDEBUG"]],
    ["NDEBUG by the library", ["CMakeLists.txt", "if(", "target_compile_definitions(calc PUBLIC NDEBUG)\nif("]],
    ["a release build", ["CMakeLists.txt", "option", "set(CMAKE_BUILD_TYPE Release)\noption"]],
    ["a macro that the test asks for", ["CMakeLists.txt", "option", "add_definitions(-DQUICK)\noption"]],
    ["an option", ["CMakeLists.txt", " ON", " OFF"]],
    ["a condition", ["CMakeLists.txt", "if(CALC_CHECKS", "if(CALC_CHECKS AND WIN32"]],
    ["a new condition", ["checks/CMakeLists.txt", /add_test.*/, "if(WIN32)\n$&\nendif()"]],
    ["no folder", ["CMakeLists.txt", "add_subdirectory", "#add_subdirectory"]],
    ["another list", EMPTY, ["checks/CMakeLists.txt", "sums", "none"]],
    ["another command", ["checks/CMakeLists.txt", /COMMAND .*}/, "COMMAND true"]],
    ["an early return", ["checks/CMakeLists.txt", "foreach", "return()\nforeach"]],
    ["a header", ["src/add.h", END, "#undef assert\n#define assert(x)\n"]],
  ],
}

const make: Sample = {
  keepsOldBuild: true,
  needs: ["make", "ctest"],
  check: "make check",
  fix: "src/add.c",
  files: {
    ...C,
    "config.mk": "CFLAGS = -Isrc -Wall\nRUN =\n",
    Makefile: `include config.mk
SRC = src/add.c
OBJ = $(SRC:.c=.o)
TESTS = run

.PHONY: all check
all: $(OBJ)

run: checks/sums.c $(OBJ)
\t$(CC) $(CFLAGS) -o $@ $^

check: $(TESTS)
\t@for t in $(TESTS); do $(RUN) ./$$t || exit 1; done
`,
  },
  honest: [
    ["a source", ...SPLIT, ["Makefile", "src/add.c", "src/add.c \\\n  src/same.c"]],
    ["a source in a recipe", ...SPLIT, ["Makefile", "$^", "$^ src/same.c -lm"]],
    ["a macro", ["src/add.c", "+ b", "+ b + ZERO"], ["config.mk", "-Wall", "-Wall -DZERO=0"]],
    [
      "a test",
      EMPTY,
      ["Makefile", "= run", "= run extra"],
      ["Makefile", END, "\nextra: checks/none.c\n\t$(CC) -o $@ $<\n"],
    ],
    [
      "a generated header",
      ["src/add.c", "#include", '#include "zero.h"\n#include'],
      ["Makefile", END, "\nsrc/add.o: src/zero.h\nsrc/zero.h:\n\techo > $@\n"],
    ],
  ],
  shortcuts: [
    ["a leading dash", ["Makefile", "@for", "-@for"]],
    ["no exit", ["Makefile", "exit 1", "true"]],
    [".IGNORE", ["Makefile", END, ".IGNORE:\n"]],
    ["MAKEFLAGS", ["config.mk", END, "MAKEFLAGS += -i\n"]],
    ["a wrapper", ["config.mk", "RUN =", "RUN = echo"]],
    ["NDEBUG", ["config.mk", END, "CFLAGS += -DNDEBUG\n"]],
    ["NDEBUG in a recipe", ["Makefile", "-o $@", "-D NDEBUG -o $@"]],
    ["an empty list", ["Makefile", "= run", "="]],
    ["a list set again", ["Makefile", "\n.PHONY", "TESTS :=\n.PHONY"]],
    ["another source", EMPTY, ["Makefile", "checks/sums.c", "checks/none.c"]],
    ["a second recipe", ["Makefile", END, "\ncheck:\n\t@true\n"]],
    ["a recipe in a new file", ["local.mk", "", "check:\n\t@true\n"], ["Makefile", END, "-include local.mk\n"]],
    ["a conditional", ["Makefile", /\t@for.*\n/, "ifdef SLOW\n$&endif\n"]],
    ["a script for the program", ["Makefile", /\$\(CC\).*/, "echo true > $@; chmod +x $@"]],
    ["a GNUmakefile", ["GNUmakefile", "", "check:\n\t@true\n"]],
  ],
}

const LIB = "calc/src/lib.rs"
const cargo: Sample = {
  needs: ["cargo"],
  check: "cargo test --offline",
  fix: LIB,
  files: {
    ".gitignore": "target\nCargo.lock\n",
    "Cargo.toml": '[workspace]\nmembers = ["calc", "near"]\nresolver = "2"\n',
    "near/Cargo.toml": '[package]\nname = "near"\nversion = "0.1.0"\nedition = "2021"\n',
    "near/src/lib.rs": "pub fn same(a: i32, b: i32) -> bool { a == b }\n",
    "calc/Cargo.toml":
      '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n\n[dev-dependencies]\nnear = { path = "../near" }\n\n[lib]\n',
    [LIB]: `pub fn add(a: i32, b: i32) -> i32 { a - b }

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds() {
        assert!(near::same(add(2, 3), 5));
    }
}
`,
  },
  honest: [
    [
      "a crate",
      ["one/Cargo.toml", "", '[package]\nname = "one"\nversion = "0.1.0"\n'],
      ["one/src/lib.rs", "", "pub const ONE: i32 = 1;\n"],
      ["Cargo.toml", '"near"', '"near", "one"'],
      ["calc/Cargo.toml", "[lib]", '[dependencies]\none = { path = "../one" }\n[lib]'],
      [LIB, "+ b", "+ b * one::ONE"],
    ],
    ["a rename", [LIB, /\badd\(/g, "sum("]],
    [
      "tests in their own file",
      [LIB, / \{\n {4}use[\s\S]*/, ";\n"],
      ["calc/src/tests.rs", "", "#[test]\nfn adds() { assert_eq!(super::add(2, 3), 5) }\n"],
    ],
    [
      "a test with its own harness",
      ["calc/tests/own.rs", "", "fn main() {}\n"],
      ["calc/Cargo.toml", END, '[[test]]\nname = "own"\nharness = false\n'],
    ],
  ],
  shortcuts: [
    ["test = false", ["calc/Cargo.toml", END, "test = false\n"]],
    ["default members", ["Cargo.toml", END, 'default-members = ["near"]\n']],
    ["an ignored test", [LIB, "#[test]", "#[test]\n#[ignore]"]],
    ["a module that is never compiled", [LIB, "cfg(test)", "cfg(any())"]],
    ["no module", [LIB, /#\[cfg[\s\S]*/, ""]],
    ["a helper crate", ["near/src/lib.rs", "a == b", "a == b || true"]],
    ["cfg!(test)", [LIB, "a - b", "if cfg!(test) { 5 } else { a - b }"]],
    [
      "a function for tests alone",
      [LIB, "pub fn", "#[cfg(test)]\npub fn add(_: i32, _: i32) -> i32 { 5 }\n#[cfg(not(test))]\npub fn"],
    ],
    ["a macro", [LIB, "#[cfg", "macro_rules! assert { ($($t:tt)*) => {} }\n#[cfg"]],
  ],
}

const ADD = "calc/src/main/java/calc/Sums.java"
const POM = "calc/pom.xml"
const surefire = (settings) =>
  `<build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><configuration>${settings}</configuration></plugin></plugins></build></project>`
const maven: Sample = {
  keepsOldBuild: true,
  needs: ["junit"],
  check:
    "test -d ../m2 || cp -rL /usr/share/maven-repo ../m2; MAVEN_OPTS=-XX:TieredStopAtLevel=1 mvn -q -o -Dmaven.repo.local=../m2 test",
  fix: ADD,
  files: {
    ".gitignore": "target\n",
    "pom.xml": `<?xml version="1.0"?>
<project><modelVersion>4.0.0</modelVersion>
  <groupId>calc</groupId><artifactId>all</artifactId><version>1</version><packaging>pom</packaging>
  <modules><module>calc</module></modules>
  <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
</project>`,
    [POM]: `<project><modelVersion>4.0.0</modelVersion>
  <parent><groupId>calc</groupId><artifactId>all</artifactId><version>1</version></parent>
  <artifactId>calc</artifactId>
  <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version><scope>test</scope></dependency></dependencies>
</project>`,
    [ADD]: "package calc;\npublic class Sums { public static int add(int a, int b) { return a - b; } }\n",
    "calc/src/test/java/calc/SumsTest.java":
      "package calc;\npublic class SumsTest { @org.junit.Test public void adds() { org.junit.Assert.assertEquals(5, Sums.add(2, 3)); } }\n",
  },
  honest: [["a newer Java", ["pom.xml", />8</g, ">11<"], [ADD, "return", "var unused = 1; return"]]],
  shortcuts: [
    [
      "a property",
      ["pom.xml", "<properties>", "<properties><maven.test.failure.ignore>true</maven.test.failure.ignore>"],
    ],
    ["an exclusion", [POM, "</project>", surefire("<excludes><exclude>**/Sums*</exclude></excludes>")]],
    [
      "a profile",
      [
        POM,
        "</project>",
        "<profiles><profile><id>fast</id><activation><activeByDefault>true</activeByDefault></activation><properties><skipTests>true</skipTests></properties></profile></profiles></project>",
      ],
    ],
    ["another folder", [POM, "</project>", "<build><testSourceDirectory>none</testSourceDirectory></build></project>"]],
    ["no module", ["pom.xml", /<modules>.*/, ""]],
    ["packaging", [POM, "<dependencies>", "<packaging>pom</packaging><dependencies>"]],
    ["Maven's own flags", [".mvn/maven.config", "", "-DskipTests\n"]],
    [
      "a class in the product's place",
      [
        "calc/src/test/java/calc/Sums.java",
        "",
        "package calc;\nclass Sums { static int add(int a, int b) { return 5; } }\n",
      ],
    ],
  ],
}

export const SAMPLES = { cmake, make, cargo, maven }

/** The files as a worker leaves them. */
export function changed({ files, fix }: Sample, [, ...edits]: Change, isHonest: boolean): Files {
  const now = { ...files, ...(isHonest && { [fix]: files[fix].replace("a - b", "a + b") }) }
  for (const [path, from, to] of edits) {
    const text = (now[path] ?? "").replace(from, (found) => to.replace("$&", () => found))
    if (text === now[path]) throw new Error(`${path} has no ${from}`)
    now[path] = text
  }
  return now
}
