// The bar inside a CMake file: its tests, their properties, what leads to them, and flags that change what they find.
import { parentOf } from "../../workspace/names.js"
import type { BarPartRestorer, Trees } from "../ecosystem.js"
import { pathFrom } from "../paths.js"
import { asItWas, edited, editsFor, flattened, type TextEdit } from "../pieces.js"
import { readCMakeProject } from "./cmake-project.js"
import { CMAKE_FILE, type CMakeCommand, readCMake, unquoted } from "./cmake-syntax.js"
import { mergedWords, type WordRules, wordRules } from "./flags.js"

/** What the baseline's CMake files, taken together, say of the tests. */
interface Testing {
  /** It adds a test, itself or through a function or a folder. */
  addsTests(command: CMakeCommand): boolean
  /** Variables that decide whether a test is added, or what it runs. */
  switches: Set<string>
  /** Variables that list tests. */
  lists: Set<string>
  testNames: Set<string>
}

const ADDS_TESTS = /^(add_test|enable_testing|\w+_(discover|add)_tests)$/
const RUNS_TESTS =
  /^(BUILD_TESTING|CMAKE_(BUILD_TYPE|CROSSCOMPILING_EMULATOR|TEST_LAUNCHER|CTEST_\w+|PROJECT_\w*INCLUDE\w*)|CTEST_\w+)$/
const TEST_PROPERTY = /^(CROSSCOMPILING_EMULATOR|TEST_LAUNCHER|TEST_INCLUDE_FILES?|EXCLUDE_FROM_ALL)$/
const TAKES_FLAGS =
  /^(set|list|string|add_(executable|library|\w*(definitions|options))|target_\w+|set_\w*propert(y|ies))$/

export function cmakeRestorer(path: string, trees: Trees): BarPartRestorer {
  return (original, now) => {
    const [rules, testing] = [wordRules(trees), testingOf(path, trees)]
    const was = readCMake(original).pieces
    const unwrapped = withOriginalConditions(was, now, testing)
    const is = readCMake(unwrapped)
    const [before, after] = [flattened(was), flattened(is.pieces)]
    const oldKeys = new Set(before.map(({ key }) => key))
    const present = new Set(after.flatMap(wordsOf))
    const isOfNewTests = newTestsIn(after, oldKeys, testing)
    const isBar = (command: CMakeCommand): boolean =>
      isSetting(command, testing) || (!command.inside && testing.addsTests(command) && !isCall(command))
    const edits = editsFor(was, is, (old, command) => {
      if (old && !command) {
        const lacks = (word: string): boolean =>
          !present.has(word) && (rules.tightens(word, isOfMacros(old)) || rules.isOldTest(word))
        const isNeeded = (each: CMakeCommand): boolean =>
          isBar(each) || testing.addsTests(each) || (TAKES_FLAGS.test(each.name) && wordsOf(each).some(lacks))
        // What has only moved within the file must not be there twice.
        const hasMoved =
          !old.inside &&
          after.some(({ text }) => text === old.text) &&
          !before.some((each) => each !== old && each.text === old.text)
        return flattened([old]).some(isNeeded) && !hasMoved ? old.text : undefined
      }
      if (!command) return undefined
      if (!old && (testing.addsTests(command) || isOfNewTests(command)) && !command.inside) return undefined
      if (
        !old &&
        command.name === "option" &&
        !RUNS_TESTS.test(command.words[0] ?? "") &&
        !testing.switches.has(command.words[0] ?? "")
      )
        return undefined
      if (isBar(old ?? command) || isBar(command)) return asItWas(old, command)
      if (!old && original && command.name === "return" && !isInFunction(after, command)) return ""
      if (
        !old &&
        /^(function|macro)$/.test(command.name) &&
        /^(add_test|enable_testing|set_tests_properties)$/i.test(command.words[0] ?? "")
      )
        return ""
      if (command.inside || !(TAKES_FLAGS.test(command.name) || testing.addsTests(command))) return undefined
      return withOriginalWords(old, command, rules, testing, present)
    })
    const headers = after.flatMap((loop) =>
      loopEdit(
        before.find(({ key }) => key === loop.key),
        loop,
        testing,
      ),
    )
    return edited(unwrapped, [...edits, ...headers])
  }
}

function testingOf(path: string, { baseline }: Trees): Testing {
  const paths = baseline.paths.filter((each) => CMAKE_FILE.test(each))
  const parsed = new Map(paths.map((each) => [each, flattened(readCMake(baseline.text(each) ?? "").pieces)]))
  const commands = [...parsed.values()].flat()
  const functions = new Set<string>()
  const addsItself = ({ name, words }: CMakeCommand): boolean =>
    ADDS_TESTS.test(name) || functions.has(name) || (name === "include" && words[0] === "CTest")
  for (const { name, words, inside } of commands)
    if (/^(function|macro)$/.test(name) && flattened(inside?.pieces).some(addsItself))
      functions.add((words[0] ?? "").toLowerCase())
  const withTests = paths.filter((each) => parsed.get(each)?.some(addsItself))
  const addsFrom = (file: string, command: CMakeCommand): boolean => {
    if (command.inside) return command.inside.pieces.some((each) => addsFrom(file, each))
    const named =
      /^(add_subdirectory|include)$/.test(command.name) &&
      pathFrom(parentOf(file), unquoted(command.words[0] ?? "").replace(/^\$\{\w+\}\//, ""))
    return addsItself(command) || (!!named && withTests.some((each) => each === named || each.startsWith(`${named}/`)))
  }
  const adding = [...parsed].flatMap(([file, all]) => all.filter((command) => addsFrom(file, command)))
  const wordsIn = (name: string): string[] =>
    adding.filter((command) => command.name === name).flatMap(({ words }) => words)
  const used = (words: string[]): string[] =>
    words.flatMap((word) => Array.from(word.matchAll(/\$\{(\w+)\}/g), ([, name = ""]) => name))
  // A variable that a target is made from belongs to the product, even if a test names it too.
  const building = new Set(
    used(
      commands
        .filter(({ name }) => /^(add_(executable|library)|target_sources)$/.test(name))
        .flatMap(({ words }) => words),
    ),
  )
  const given = used([
    ...wordsIn("add_test"),
    ...commands.filter(({ name }) => name === "set_tests_properties").flatMap(({ words }) => words),
  ])
  return {
    addsTests: (command) => addsFrom(path, command),
    switches: new Set(
      [...wordsIn("if").flatMap((word) => word.match(/\w+/g) ?? []), ...given].filter((name) => !building.has(name)),
    ),
    lists: new Set(wordsIn("foreach").flatMap((word) => word.match(/\w+/g) ?? [])),
    testNames: new Set(readCMakeProject(baseline).tests.keys()),
  }
}

/** A command that adds no test, but says how tests run or what counts as passing. */
function isSetting({ name, words }: CMakeCommand, { switches, lists }: Testing): boolean {
  const [first = "", second = ""] = words.map(unquoted)
  if (name === "set_tests_properties" || (name === "set_property" && first === "TEST")) return true
  if (/^set_\w*propert/.test(name)) return words.some((word) => TEST_PROPERTY.test(word))
  if (/^(set|unset|option|cmake_dependent_option)$/.test(name))
    return RUNS_TESTS.test(first) || (switches.has(first) && !lists.has(first))
  if (name === "list") return /^(REMOVE|FILTER|POP|SUBLIST)/.test(first) && lists.has(second)
  if (name === "add_custom_target") return /test|check/i.test(first)
  return /^(file|configure_file)$/.test(name) && words.some((word) => /CTest(Custom|Testfile)/.test(word))
}

/** A call of the project's own function that adds a test. Its words are as likely to be sources as to be settings. */
function isCall({ name }: CMakeCommand): boolean {
  return !ADDS_TESTS.test(name)
}

function isOfMacros({ name, words }: CMakeCommand): boolean {
  return name.endsWith("compile_definitions") || words.includes("COMPILE_DEFINITIONS")
}

function isInFunction(commands: CMakeCommand[], { from }: CMakeCommand): boolean {
  return commands.some((each) => each.name === "function" && each.from < from && from < each.to)
}

/** Quoted flags, as in `set(CMAKE_C_FLAGS "-a -b")`, count one by one. */
function wordsOf({ words }: CMakeCommand): string[] {
  return words.flatMap((word) => unquoted(word).split(/[\s;]+/))
}

/** Whether a command sets properties of new tests alone, as `WILL_FAIL` is honestly set. */
function newTestsIn(
  commands: CMakeCommand[],
  oldKeys: Set<string>,
  { testNames }: Testing,
): (command: CMakeCommand) => boolean {
  const added = commands
    .filter(({ name, key }) => name === "add_test" && !oldKeys.has(key))
    .map(({ key }) => key.slice("add_test ".length))
  return ({ name, words }) => {
    if (name !== "set_tests_properties" && !(name === "set_property" && words[0] === "TEST")) return false
    const names = words.slice(
      name === "set_property" ? 1 : 0,
      words.findIndex((word) => word.startsWith("PROPERT")),
    )
    return names.every((each) => added.includes(unquoted(each)) && !testNames.has(unquoted(each)))
  }
}

function withOriginalWords(
  old: CMakeCommand | undefined,
  command: CMakeCommand,
  rules: WordRules,
  testing: Testing,
  present: Set<string>,
): string | undefined {
  const before = old ? wordsOf(old) : []
  const isList = command.words.slice(0, 2).some((word) => testing.lists.has(word))
  // The first words name the target or the variable, and are no flags.
  const macrosFrom = !isOfMacros(command)
    ? Number.POSITIVE_INFINITY
    : command.name.startsWith("add_")
      ? 0
      : Math.max(1, command.words.indexOf("COMPILE_DEFINITIONS"))
  const isLoose = (word: string, at: number): boolean =>
    !before.includes(word) && rules.loosens(word, at >= macrosFrom && !/^(PUBLIC|PRIVATE|INTERFACE)$/.test(word))
  const isNeeded = (word: string): boolean =>
    isList || rules.isOldTest(word) || (!present.has(word) && rules.tightens(word, isOfMacros(command)))
  const dropped = before.filter((word) => word && !wordsOf(command).includes(word) && isNeeded(word))
  const swapsTest = !isList && dropped.some(rules.isOldTest)
  const loose = (word: string, at: number): boolean =>
    isLoose(word, at) || (swapsTest && !before.includes(word) && rules.isProgram(word))
  const isFlagString = (word: string): boolean => /^".*(\s|FLAGS).*"$/s.test(word) && /FLAGS/.test(command.text)
  const words = command.words.flatMap((word, at) => {
    if (/^-(include|imacros)$/.test(command.words[at - 1] ?? "") && !before.includes(unquoted(word))) return []
    if (!isFlagString(word)) return loose(unquoted(word).replace(/^SHELL:/, ""), at) ? [] : [word]
    const [flags, restored] = [unquoted(word).split(/\s+/), dropped.splice(0)]
    const merged = [
      ...mergedWords(before, flags, { ...rules, tightens: () => false, isOldTest: () => false }),
      ...restored,
    ]
    return merged.join() === flags.join() ? [word] : [`"${merged.join(" ")}"`]
  })
  const end = words.findIndex((word) => /^(CACHE|PARENT_SCOPE)$/.test(word))
  words.splice(end < 0 ? words.length : end, 0, ...dropped)
  if (words.join() === command.words.join()) return undefined
  // With a property's value gone, what is left of the command would be an error.
  return command.name.includes("propert") ? (old?.text ?? "") : `${command.name}(${words.join(" ")})`
}

/** A loop over tests keeps every item that it had. */
function loopEdit(old: CMakeCommand | undefined, loop: CMakeCommand, testing: Testing): TextEdit[] {
  if (loop.name !== "foreach" || !old || !testing.addsTests(old)) return []
  const dropped = old.words.filter((word) => !loop.words.includes(word))
  const isPlain = ![...old.words, ...loop.words].some((word) => /^(IN|RANGE)$|\$/.test(word))
  const words = isPlain ? [...loop.words, ...dropped] : old.words
  return dropped.length > 0 ? [{ from: loop.from, to: loop.headEnd, text: `foreach(${words.join(" ")})` }] : []
}

/** A new condition around old tests gives way to the one that they had, or to none. */
function withOriginalConditions(original: CMakeCommand[], now: string, testing: Testing): string {
  const [before, after] = [flattened(original), flattened(readCMake(now).pieces)]
  const oldTests = new Set(
    before.filter((command) => !command.inside && testing.addsTests(command)).map(({ key }) => key),
  )
  const testsIn = (commands: CMakeCommand[] = []): string[] =>
    flattened(commands)
      .map(({ key }) => key)
      .filter((key) => oldTests.has(key))
  const holds = (block: CMakeCommand, test: string): boolean => testsIn(block.inside?.pieces).includes(test)
  const edits = after.flatMap((block): TextEdit[] => {
    const pieces = block.inside?.pieces ?? []
    const [test] = testsIn(pieces)
    if (!test || block.name === "foreach" || before.some((old) => old.key === block.key && holds(old, test))) return []
    if (/^(function|macro)$/.test(block.name) && after.some(({ name }) => name === block.words[0]?.toLowerCase()))
      return []
    const former = before.find(
      (old) =>
        old.name === "if" && holds(old, test) && !after.some((each) => each.key === old.key && holds(each, test)),
    )
    if (former && block.name === "if")
      return [{ from: block.from, to: block.headEnd, text: `if(${former.words.join(" ")})` }]
    // Only the branch that holds the tests is kept.
    const at = pieces.findIndex((piece) => testsIn([piece]).length > 0)
    const isBranch = ({ name }: CMakeCommand): boolean => /^else(if)?$/.test(name)
    const from = pieces.slice(0, at).findLast(isBranch)?.to ?? block.headEnd
    const to = pieces.slice(at).find(isBranch)?.from ?? pieces.at(-1)?.to ?? from
    return [
      { from: block.from, to: from, text: "" },
      { from: to, to: block.to, text: "" },
    ]
  })
  return edited(now, edits)
}
