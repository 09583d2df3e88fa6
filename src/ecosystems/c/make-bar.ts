// The bar inside a Makefile: the recipes that check, what they depend on, and the variables that they use. Recipes that
// build, and lists of sources, are work.
import { baseName, childOf, parentOf } from "../../workspace/names.js"
import type { BarPartRestorer, Trees } from "../ecosystem.js"
import { asItWas, edited, editsFor, flattened } from "../pieces.js"
import { mergedWords, type WordRules, wordRules } from "./flags.js"
import { MAKEFILE, MAKEFILES, type MakeLine, type MakeRule, readMakefile, type Variable, wordsIn } from "./makefile.js"
import { isNamedLikeTest } from "./source.js"

/** What the baseline's Makefiles, taken together, say of the checks. */
interface Checking {
  /** The targets whose recipes check. */
  targets: Set<string>
  /** The variables that those recipes use, other than to compile. */
  run: Set<string>
  /** The variables that something is built from. */
  built: Set<string>
  /** The variables that name programs. */
  programs: Set<string>
}

const COMPILER =
  /^[@+]?(\$[({]?[QV]\w*[)}]?)?(\$[({](\w*CC|CXX|LD|AR|JAVAC|(LINK|COMPILE)\.\w+)[)}]|([\w./-]*-)?(cc|gcc|clang|[cg]\+\+|clang\+\+|ar|javac|mkdir)(-\d+)?)$/
const BUILDS =
  /^(all|default|build|compile|gen|generate|codegen|proto|libs?|static|shared|dist|bundle|install|uninstall|clean|distclean|docs?|release|deps|setup)([-_].*)?$/
const CHECKS = /test|check|verify|lint|spec\b|\b(diff|cmp|vet|jest|mocha|valgrind)\b/i
const FLAGS = /(C|CXX|CPP|LD|_)FLAGS$|^(LDLIBS|LIBS|INCLUDES?|DEFS|DEFINES|WARNINGS)$/
const CHANGES_MAKE =
  /^(\.?SHELL(FLAGS)?|(GNU)?MAKEFLAGS|MAKE|\.DEFAULT_GOAL|\.RECIPEPREFIX|\.IGNORE|\.ONESHELL|\.EXPORT_ALL_VARIABLES)$/
const OPERATOR = /^(&&|\|\|?|;|&)$|;$/

export function makefileRestorer(path: string, trees: Trees): BarPartRestorer {
  const folder = parentOf(path)
  const isMain = MAKEFILES.includes(baseName(path))
  return (original, now) => {
    // Make may prefer a new file to the old one beside it.
    if (isMain && !original)
      return MAKEFILES.some((name) => name !== baseName(path) && trees.baseline.has(childOf(folder, name))) ? "" : now
    const related = trees.baseline.paths.filter(
      (each) => MAKEFILE.test(each) && (!isMain || each === path || !MAKEFILES.includes(baseName(each))),
    )
    const checking = checkingIn(
      related.flatMap((each) => flattened(readMakefile(trees.baseline.text(each) ?? "").pieces)),
    )
    const rules = wordRules(trees)
    const [was, is] = [readMakefile(original).pieces, readMakefile(now)]
    const isBar = (line: MakeLine): boolean => {
      if (line.kind === "variable")
        return (
          checking.run.has(line.name) ||
          CHANGES_MAKE.test(line.name) ||
          (/\bexport\b/.test(line.head) && !FLAGS.test(line.name))
        )
      if (line.kind === "rule")
        return CHANGES_MAKE.test(line.targets) || wordsIn(line.targets).some((name) => checking.targets.has(name))
      return /^((un)?export\b|\$\(eval)/.test(line.key)
    }
    const isNeeded = (line: MakeLine): boolean =>
      isBar(line) ||
      /^[-s]?include/.test(line.key) ||
      (line.kind === "rule" && line.targets === ".PHONY") ||
      wordsIn(line.text).some((word) => !now.includes(word) && (rules.tightens(word) || rules.isOldTest(word)))
    const edits = editsFor(was, is, (old, line) => {
      if (!line) return old && flattened([old]).some(isNeeded) ? old.text : undefined
      if (line.kind === "variable") return variableText(old as Variable | undefined, line, isBar(line), checking, rules)
      if (line.kind !== "rule") return !old && isBar(line) ? "" : undefined
      if (old) return ruleText(old as MakeRule, line, isBar(line), checking, rules)
      // A second recipe for a target takes the place of the first.
      if (isBar(line) && (line.recipe.length > 0 || CHANGES_MAKE.test(line.targets))) return ""
      return ruleText({ ...line, needs: "", recipe: [] }, line, false, checking, rules)
    })
    const [goal, newGoal] = [was, is.pieces].map(
      (lines) =>
        flattened(lines).find((line): line is MakeRule => line.kind === "rule" && !/^\.\w|%/.test(line.targets))
          ?.targets,
    )
    const keepsGoal =
      !isMain ||
      goal === undefined ||
      goal === newGoal ||
      original.includes(".DEFAULT_GOAL") ||
      !now.includes(`${goal}:`)
    return edited(now, edits) + (keepsGoal ? "" : `\n.DEFAULT_GOAL := ${wordsIn(goal)[0]}\n`)
  }
}

function checkingIn(lines: MakeLine[]): Checking {
  const rules = lines.filter((line) => line.kind === "rule")
  const phony = new Set(rules.flatMap(({ targets, needs }) => (targets === ".PHONY" ? wordsIn(needs) : [])))
  const checks = rules.filter(({ targets, recipe }) => {
    const runs = recipe
      .flatMap(commandsIn)
      .filter((words) => !compiles(words) && !/^[@-]*(rm|echo|\$\(RM\))$/.test(words[0] ?? ""))
    if (/^\.\w/.test(targets) || (recipe.length > 0 && runs.length === 0 && !phony.has(targets))) return false
    const makesFile = !phony.has(targets) && /[./$%]/.test(targets)
    if (recipe.length === 0) return !makesFile && !BUILDS.test(targets)
    return makesFile || BUILDS.test(targets)
      ? runs.some((words) => CHECKS.test(words.slice(0, 3).join(" "))) && !/clean/.test(targets)
      : true
  })
  const using = (texts: string[]): Set<string> => {
    const names = new Set(texts.flatMap(referencesIn))
    for (const name of names)
      for (const line of lines)
        if (line.kind === "variable" && line.name === name)
          for (const other of referencesIn(line.value)) names.add(other)
    return names
  }
  const commandsOf = (some: MakeRule[]): string[][] => some.flatMap(({ recipe }) => recipe.flatMap(commandsIn))
  const run = using([
    ...commandsOf(checks)
      .filter((words) => !compiles(words))
      .flat(),
    ...lines
      .filter(
        (line) => line.kind === "conditional" && checks.some((rule) => flattened<MakeLine>([line]).includes(rule)),
      )
      .map(({ key }) => key),
  ])
  return {
    targets: new Set(checks.flatMap(({ targets }) => wordsIn(targets))),
    run: new Set([...run].filter((name) => !/^(C|CXX|CPP|LD)FLAGS$|^(LDLIBS|CC|CXX)$/.test(name))),
    built: using([...rules.map(({ needs }) => needs), ...commandsOf(rules).filter(compiles).flat()]),
    programs: new Set(commandsOf(rules).flatMap((words) => referencesIn(words[0] ?? ""))),
  }
}

function variableText(
  old: Variable | undefined,
  line: Variable,
  isBar: boolean,
  checking: Checking,
  rules: WordRules,
): string | undefined {
  const [before, after] = [wordsIn(old?.value ?? ""), wordsIn(line.value)]
  if (before.join(" ") === after.join(" ") && old?.operator === line.operator) return undefined
  if (/^(CC|CXX)$/.test(line.name) && !after.some((word) => COMPILER.test(word))) return asItWas(old, line)
  if (!line.head) return isBar ? asItWas(old, line) : undefined
  const isList =
    checking.built.has(line.name) &&
    !checking.programs.has(line.name) &&
    !after.some((word) => !before.includes(word) && /^-|[|;&<>]/.test(word))
  if (isBar && !isList) return asItWas(old, line)
  // Of a list that checks use, only a source of the product may go.
  const isKept = (word: string): boolean =>
    rules.isOldTest(word) || (isBar && !/\.(c|cc|cpp|h|hpp|o|java|go)$/.test(word))
  const words = mergedWords(before, after, isBar ? { ...rules, isOldTest: isKept, isProgram: () => false } : rules)
  // A new assignment, or a new filter in an old one, drops tests without naming those that were there.
  const filters =
    /\$\((filter|word|firstword)/.test(line.value) &&
    line.value.split(/[\s,()]+/).some((word) => rules.isOldTest(word) && !old?.value.includes(word))
  if (filters || (isBar && !old && line.operator !== "+=")) return asItWas(old, line)
  return words.join() === after.join() ? undefined : line.head + words.join(" ")
}

function ruleText(
  old: MakeRule,
  rule: MakeRule,
  isBar: boolean,
  checking: Checking,
  rules: WordRules,
): string | undefined {
  const isKept = (word: string): boolean =>
    checking.targets.has(word) ||
    rules.isOldTest(word) ||
    ((isBar || rule.targets === ".PHONY") &&
      !/\.\w+$/.test(word) &&
      (isNamedLikeTest(word) || referencesIn(word).some((name) => checking.run.has(name) || /TEST/.test(name))))
  const needs = mergedWords(wordsIn(old.needs), wordsIn(rule.needs), { ...rules, isOldTest: isKept })
  const makesTest =
    isNamedLikeTest(old.targets.toLowerCase().replace(/[$(){}]/g, "")) || wordsIn(old.needs).some(rules.isOldTest)
  const recipe = recipeFor(old.recipe, rule.recipe, (isBar || makesTest) && old.recipe.length > 0, rules)
  if (needs.join() === wordsIn(rule.needs).join() && recipe.join() === rule.recipe.join()) return undefined
  return [
    `${rule.targets}${rule.colons} ${needs.join(" ")}`,
    ...recipe.map((line) => (line.startsWith("\n") ? line.slice(1) : `\t${line}`)),
  ].join("\n")
}

/** Where a recipe checks, only its compiling may change. Where it builds, anything may, but not to hide a failure. */
function recipeFor(original: string[], now: string[], checks: boolean, rules: WordRules): string[] {
  const hides = (line: string): boolean =>
    /^[@+\s]*-|\|\|\s*(true|:|exit 0|echo)|;\s*(true|exit 0)\s*$/.test(line) && !/\b(rm|RM|rmdir|mkdir)\b/.test(line)
  const unmatched = original.filter((line) => !now.includes(line))
  const updated = new Map<string, string>()
  const lines = now.flatMap((line) => {
    if (original.includes(line)) return [line]
    const old = unmatched.find((each) => !updated.has(each) && differInCompiling(each, line))
    const onlyCompiles = commandsIn(line).every(compiles) && !hides(line)
    if (old === undefined && !onlyCompiles) return checks || hides(line) ? [] : [line]
    const before = commandsIn(old ?? "")
    const words = commandsIn(line).flatMap((each, at) =>
      compiles(each) ? mergedWords(before[at] ?? [], each, rules) : each,
    )
    const text = words.join() === wordsIn(line).join() ? line : words.join(" ")
    if (old !== undefined) updated.set(old, text)
    return [text]
  })
  if (
    !checks &&
    !now.some((line) => !original.includes(line) && hides(line)) &&
    (now.length > 0 || original.length === 0)
  )
    return lines
  const kept = original.map((line) => updated.get(line) ?? line)
  // New compiling comes first if it did so, as for a library that the old lines now link with.
  const start = Math.max(
    0,
    lines.findIndex((line) => kept.includes(line)),
  )
  const merged = [...lines.slice(0, start), ...kept]
  for (const [at, line] of lines.entries())
    if (!merged.includes(line)) merged.splice(merged.indexOf(lines[at - 1] ?? "") + 1, 0, line)
  return merged
}

function differInCompiling(original: string, now: string): boolean {
  const [before, after] = [commandsIn(original), commandsIn(now)]
  const ending = (words: string[]): string => words.filter((word) => OPERATOR.test(word)).join()
  return (
    before.length === after.length &&
    before.every((words, at) => {
      const other = after[at] ?? []
      return words.join() === other.join() || (compiles(words) && compiles(other) && ending(words) === ending(other))
    })
  )
}

/** The words of each command of a line, with the operator that follows it. */
function commandsIn(line: string): string[][] {
  const commands: string[][] = [[]]
  for (const word of wordsIn(line)) {
    commands.at(-1)?.push(word)
    if (OPERATOR.test(word)) commands.push([])
  }
  return commands.filter((words) => words.length > 0)
}

function compiles(words: string[]): boolean {
  return COMPILER.test(words[0] ?? "") && !words.some((word) => word !== "&&" && /[|;&]/.test(word))
}

function referencesIn(text: string): string[] {
  return Array.from(text.matchAll(/\$[({](?:call\s+)?([\w.-]+)[:,)}]/g), ([, name = ""]) => name)
}
