// C and C++ under CMake or make. Make's recipes serve every other language too.
import { shellQuote } from "../../process/run.js"
import { simpleCommands } from "../../process/shell-syntax.js"
import { baseName, isWithin, parentOf } from "../../workspace/names.js"
import { optionValue, programOf } from "../command.js"
import type { Command, Ecosystem, Project, ShellLine, SourceFacts, Tool, TreeFiles } from "../ecosystem.js"
import { memoized, pathFrom } from "../paths.js"
import { buildFor } from "./build.js"
import { cmakeRestorer } from "./cmake-bar.js"
import { type CMakeProject, readCMakeProject } from "./cmake-project.js"
import { CMAKE_FILE } from "./cmake-syntax.js"
import { makefileRestorer } from "./make-bar.js"
import { type MakeRun, makeRunOf } from "./make-run.js"
import { MAKEFILE, MAKEFILES } from "./makefile.js"
import { subjectOf, type TargetEvidence, testFilesOf } from "./sides.js"
import { C_FILE, HEADER, hasMain, isNamedLikeTest, looksLikeTest, readC, withoutSilencing } from "./source.js"

const CTEST_SETTINGS = /(^|\/)(CMake(User)?Presets\.json|CTest(Config|Custom)\.cmake(\.in)?)$/
const COMPILER = /^([\w-]+-)?(cc|gcc|clang|[cg]\+\+|clang\+\+)(-\d+)?$/
const LINTER = /^(clang-(tidy|format)|cppcheck|cpplint)(-\d+)?$/
const PRODUCT_FOLDER = /(^|\/)(|src|source|apps?|cli|cmd|bin|tools?|programs?)$/
const STANDARD_HEADER = /^(c?(assert|stdlib|stdio)(\.h)?|gtest\.h|catch\.hpp|doctest\.h|cmocka\.h)$/

export const c: Ecosystem = {
  name: "C, C++ or make",
  isSource: (path) => C_FILE.test(path),
  readSource: (_, text) => readC(text),
  open: (files, source) =>
    files.paths.some((path) => C_FILE.test(path) || MAKEFILE.test(path) || CMAKE_FILE.test(path))
      ? projectOf(files, source)
      : undefined,
  barPartOf(path, trees) {
    if (MAKEFILE.test(path)) return makefileRestorer(path, trees)
    if (CMAKE_FILE.test(path) && !CTEST_SETTINGS.test(path)) return cmakeRestorer(path, trees)
    return HEADER.test(path) ? withoutSilencing : undefined
  },
}

function projectOf(files: TreeFiles, source: (path: string) => SourceFacts): Project {
  const cmake = readCMakeProject(files)
  const resolve = (from: string, included: string): string[] => {
    const beside = pathFrom(parentOf(from), included) ?? ""
    if (files.has(beside)) return [beside]
    const ending = `/${included.replace(/^(\.\.?\/)+/, "")}`
    return [...files.named(baseName(included)), ...files.named(`${baseName(included)}.in`)].filter((path) =>
      `/${path}`.includes(ending),
    )
  }
  const includes = memoized((path) =>
    C_FILE.test(path) ? source(path).imports.flatMap((name) => resolve(path, name)) : [],
  )
  const declared = evidenceOf(cmake, files)
  const testsWith = memoized((started) =>
    testFilesOf(files, source, includes, { ...declared, tested: [...declared.tested, ...started.split("\0")] }),
  )
  const runOf = memoized((command) => makeRunOf(files, JSON.parse(command)))
  const data = dataOf(cmake)
  const testsIn = (tests: Set<string>, path: string): boolean =>
    C_FILE.test(path)
      ? files.has(path)
        ? tests.has(path)
        : !HEADER.test(path) && isNamedLikeTest(path)
      : data.has(path)
  /** A new header that is found before the one that the tests used to include. */
  const takesAPlace = (path: string): boolean =>
    !files.has(path) &&
    (STANDARD_HEADER.test(baseName(path)) ||
      (HEADER.test(path) &&
        files
          .named(baseName(path))
          .some((other) =>
            testsWith("").has(other)
              ? !isNamedLikeTest(path) || isWithin(parentOf(path), other)
              : isNamedLikeTest(parentOf(path)),
          )))
  const toolFor = (
    name: string,
    kind: Tool["kind"],
    isSetting: (path: string) => boolean,
    started: string[] = [],
  ): Tool => {
    const tests = testsWith(started.join("\0"))
    return {
      name,
      kind,
      collects: (path) => testsIn(tests, path),
      isConfiguredBy: (path) => isSetting(path) || takesAPlace(path),
      sharesProcess: false,
    }
  }
  /** A command that compiles a test is as near as these tools come to a runner. */
  const kindOf = (words: string[], cwd: string, started: string[] = []): Tool["kind"] =>
    words.some((word) => testsWith(started.join("\0")).has(pathFrom(cwd, word) ?? "")) ? "tests" : "build"
  const usesCMake = (command: Command): boolean =>
    /^(ctest|cmake|ninja)$/.test(programOf(command)) ||
    (/^g?make$/.test(programOf(command)) && files.named("CMakeLists.txt").length > 0)
  return {
    expand(command) {
      const run = runOf(JSON.stringify(command))
      if (run) return run.lines.map(({ line }) => ({ line, cwd: run.cwd }))
      return usesCMake(command) && runsTests(command) ? scriptsOf(cmake) : undefined
    },
    tool(command) {
      const program = programOf(command)
      const run = runOf(JSON.stringify(command))
      if (run) {
        const isMakefile = (path: string): boolean =>
          run.makefiles.includes(path) ||
          (MAKEFILE.test(path) && (parentOf(path) === run.cwd || !MAKEFILES.includes(baseName(path))))
        const started = startedBy(run, files)
        const words = [
          ...run.needs.keys(),
          ...run.lines.filter(({ line }) => / -o/.test(line)).flatMap(({ line }) => line.split(/\s+/)),
        ]
        return toolFor("make", kindOf(words, run.cwd, started), isMakefile, started)
      }
      if (usesCMake(command))
        return toolFor(
          runsTests(command) ? "CTest" : "CMake",
          runsTests(command) ? "tests" : "build",
          (path) => CMAKE_FILE.test(path) || CTEST_SETTINGS.test(path),
        )
      if (COMPILER.test(program)) return toolFor(program, kindOf(command.words, command.cwd), () => false)
      if (!LINTER.test(program)) return undefined
      return {
        name: program,
        kind: "lint",
        collects: () => false,
        isConfiguredBy: (path) => /(^|\/)(\.clang-(tidy|format)(-ignore)?|CPPLINT\.cfg)$/.test(path),
        sharesProcess: false,
      }
    },
    program: () => undefined,
    resolve,
    ships(path) {
      if (C_FILE.test(path)) return testsWith("").has(path) ? undefined : "it is compiled, and is no test"
      return cmake.inputs.has(path) && !isNamedLikeTest(path) ? "CMake builds the product from it" : undefined
    },
    namesakes: (test) =>
      C_FILE.test(test)
        ? ["c", "cc", "cpp", "h", "hpp"]
            .flatMap((type) => files.named(`${subjectOf(test)}.${type}`))
            .filter((path) => !testsWith("").has(path))
        : [],
    build: (cwd, commands) => buildFor(files, cwd, commands),
    setUp: (cwd) => buildFor(files, cwd, [])?.line,
  }
}

function runsTests(command: Command): boolean {
  return programOf(command) === "ctest" || command.words.some((word) => /^(test|check|--workflow)$/.test(word))
}

function evidenceOf({ targets, tests }: CMakeProject, files: TreeFiles): TargetEvidence {
  const installs = [...targets.values()].some(({ isInstalled }) => isInstalled)
  const isFolderOfTests = (folder: string): boolean =>
    !PRODUCT_FOLDER.test(folder) && /\badd_test\b/i.test(files.text(`${folder}/CMakeLists.txt`) ?? "")
  const isTest = (name: string): boolean => {
    const { sources = [], isInstalled = true } = targets.get(name) ?? {}
    const mains = sources.filter((path) => hasMain(files.text(path) ?? ""))
    if (mains.some((path) => looksLikeTest(path, files.text(path))) || isNamedLikeTest(name))
      return !isInstalled || mains.some(isNamedLikeTest)
    // A program whose output is compared is being put to the test. So is one that is given arguments, unless the
    // product is plainly something else.
    const isNoProduct = installs || mains.every((path) => isFolderOfTests(parentOf(path)))
    return (
      !isInstalled &&
      [...tests.values()].some(
        ({ words, isCompared }) =>
          words[0] === name && !isCompared && (isNoProduct || words.length === 1 || words[1] === "WORKING_DIRECTORY"),
      )
    )
  }
  const names = [...targets.keys()]
  const tested = names.filter((name) => targets.get(name)?.isProgram && isTest(name))
  const isUsed = (name: string): boolean => [...tests.values()].some(({ words }) => words.includes(name))
  const shipped = new Set(
    names.filter(
      (name) =>
        !tested.includes(name) && (targets.get(name)?.isInstalled || (targets.get(name)?.isProgram && isUsed(name))),
    ),
  )
  for (const name of shipped) for (const link of targets.get(name)?.links ?? []) shipped.add(link)
  const sourcesOf = (some: string[]): string[] => some.flatMap((name) => targets.get(name)?.sources ?? [])
  return { tested: sourcesOf(tested), shipped: sourcesOf([...shipped]) }
}

/** The files that tests hand to a program of the project's, less those that the product is built from or installs. */
function dataOf({ tests, targets, inputs }: CMakeProject): Set<string> {
  const given = [...tests.values()].flatMap(({ words: [program = "", ...rest] }) => (targets.has(program) ? rest : []))
  return new Set(given.flatMap((word) => (word.startsWith("/") && !inputs.has(word.slice(1)) ? word.slice(1) : [])))
}

/** The tests that start a script or an interpreter. */
function scriptsOf({ tests, targets }: CMakeProject): ShellLine[] {
  return [...tests.values()]
    .filter(({ words }) => words.some((word) => word.startsWith("/")) && !targets.has(words[0] ?? ""))
    .map(({ words }) => ({ line: words.map((word) => shellQuote(word.replace(/^\//, "./"))).join(" "), cwd: "" }))
}

/** The sources of the programs that a recipe starts with no arguments and no use for their output. */
function startedBy({ lines, needs, cwd }: MakeRun, files: TreeFiles): string[] {
  const commands = lines.flatMap(({ target, line }) => simpleCommands(line).map((command) => ({ ...command, target })))
  const started = commands.flatMap(({ words, next, redirections, within }) => {
    const isBare = words.length === 1 && next !== "|" && redirections.length === 0 && within !== "substitution"
    return words[0] === "for" || isBare ? words.map((word) => word.replace(/^\.\//, "")) : []
  })
  const parts = new Set(started)
  for (const name of parts) {
    const compiled = commands
      .filter(({ words }) => optionValue(words, "-o")?.replace(/^\.\//, "") === name)
      .flatMap(({ words }) => words)
    for (const part of [...(needs.get(name) ?? []), ...compiled]) if (/\.(o|c|cc|cpp|cxx)$/.test(part)) parts.add(part)
  }
  return [...parts].map((name) => pathFrom(cwd, name) ?? "").filter((path) => C_FILE.test(path) && files.has(path))
}
