// What make would run for a command, worked out from the Makefiles' text. Every branch of a conditional counts.
import { globMatcher } from "../../workspace/glob.js"
import { baseName, childOf, parentOf } from "../../workspace/names.js"
import { optionValue, programOf } from "../command.js"
import type { Command, TreeFiles } from "../ecosystem.js"
import { pathFrom } from "../paths.js"
import { flattened } from "../pieces.js"
import { joined, MAKEFILES, readMakefile } from "./makefile.js"

export interface MakeRun {
  cwd: string
  makefiles: string[]
  /** The recipes' lines, with the variables filled in, each with the target that it makes. */
  lines: { target: string; line: string }[]
  /** The prerequisites of each target that is reached. */
  needs: Map<string, string[]>
}

interface Target {
  needs: string[]
  recipe: string[]
  stem?: string
}

const BUILT_IN = { CC: "cc", CXX: "c++", AR: "ar", RM: "rm -f", MAKE: "make", CURDIR: ".", PWD: "." }
const TAKES_VALUE = /^(-[CfIoW]|--(directory|file|makefile))$/
const MAX_STEPS = 200_000
const MAX_DEPTH = 30
const MAX_VALUE = 1_000_000

export function makeRunOf(files: TreeFiles, command: Command): MakeRun | undefined {
  if (!/^(g|gnu|mingw32-)?make$/.test(programOf(command))) return undefined
  const { words } = command
  const cwd = pathFrom(command.cwd, optionValue(words, "-C", "--directory") ?? ".")
  if (cwd === undefined) return undefined
  const given = optionValue(words, "-f", "--file", "--makefile")
  const first = (given ? [given] : MAKEFILES).map((name) => pathFrom(cwd, name) ?? "").find((path) => files.has(path))
  if (!first) return undefined
  const operands = words.filter(
    (word, n) => n > 0 && !/^-|^\d+$|^\$\(/.test(word) && !TAKES_VALUE.test(words[n - 1] ?? ""),
  )
  const fixed = new Map(
    operands.filter((word) => word.includes("=")).map((word) => word.split(/=(.*)/s, 2) as [string, string]),
  )
  const variables = new Map([...Object.entries({ ...BUILT_IN, ...command.variables }), ...fixed])
  const expand = expander(files, cwd, variables)
  const split = (text: string): string[] =>
    expand(text)
      .split(/\s+/)
      .filter((word) => word && word !== "|")
  const run: MakeRun = { cwd, makefiles: [], lines: [], needs: new Map() }
  const targets = new Map<string, Target>()
  const patterns: [string, Target][] = []

  const read = (path: string): void => {
    if (run.makefiles.includes(path) || !files.has(path)) return
    run.makefiles.push(path)
    for (const line of flattened(readMakefile(files.text(path) ?? "").pieces)) {
      if (line.kind === "variable" && !fixed.has(line.name) && !(line.operator === "?=" && variables.has(line.name))) {
        const value = line.operator.startsWith(":") ? expand(line.value).replaceAll("$", "$$$$") : line.value
        variables.set(line.name, line.operator === "+=" ? `${variables.get(line.name) ?? ""} ${value}` : value)
      }
      for (const name of line.kind === "other" ? split(/^[-s]?include\s(.*)/.exec(line.key)?.[1] ?? "") : [])
        read(pathFrom(cwd, name) ?? "")
      if (line.kind !== "rule") continue
      const [needs = "", staticPattern] = expand(line.needs).split(":").reverse()
      for (const name of split(line.targets)) {
        const stem = staticPattern === undefined ? undefined : stemFor(staticPattern.trim(), name)
        const own = split(needs).map((need) => (stem === undefined ? need : need.replace("%", stem)))
        const known = targets.get(name) ?? { needs: [], recipe: [] }
        if (name.includes("%")) patterns.push([name, { needs: own, recipe: line.recipe }])
        else
          targets.set(name, {
            needs: line.recipe.length > 0 ? [...own, ...known.needs] : [...known.needs, ...own],
            recipe: [...known.recipe, ...line.recipe],
            stem: stem ?? known.stem,
          })
      }
    }
  }
  const exists = (name: string): boolean => files.has(pathFrom(cwd, name) ?? "")
  const targetFor = (name: string): Target => {
    const known = targets.get(name) ?? { needs: [], recipe: [] }
    if (known.recipe.length > 0 || exists(name)) return known
    for (const [pattern, { needs, recipe }] of patterns) {
      const stem = stemFor(pattern, name)
      const own = needs.map((need) => need.replace("%", stem ?? ""))
      if (
        stem !== undefined &&
        recipe.length > 0 &&
        own.every((need) => exists(need) || targets.has(need) || need.endsWith(".o"))
      )
        return { needs: [...own, ...known.needs], recipe, stem }
    }
    // Make's own rules compile an object or a program from the source of the same name.
    const source = ["c", "cc", "cpp"].map((type) => `${name.replace(/\.o$/, "")}.${type}`).filter(exists)
    return { ...known, needs: [...source, ...known.needs] }
  }
  const make = (name: string, depth: number): void => {
    if (run.needs.has(name) || depth > MAX_DEPTH) return
    const { needs, recipe, stem = "" } = targetFor(name)
    run.needs.set(name, needs)
    for (const need of needs) make(need, depth + 1)
    for (const [key, value] of Object.entries({
      "@": name,
      "<": needs[0] ?? "",
      "^": needs.join(" "),
      "+": needs.join(" "),
      "?": needs.join(" "),
      "*": stem,
      "@D": parentOf(name) || ".",
    }))
      variables.set(key, value)
    const lines = recipe
      .filter((line) => !line.startsWith("\n"))
      .flatMap((line) => joined(expand(joined(line))).split("\n"))
    for (const line of lines) run.lines.push({ target: name, line: line.replace(/^[\s@+-]+/, "") })
  }

  read(first)
  const goals = operands.filter((word) => !word.includes("="))
  const byDefault = [...split("$(.DEFAULT_GOAL)"), ...[...targets.keys()].filter((name) => !/^\.\w/.test(name))]
  for (const goal of goals.length > 0 ? goals : byDefault.slice(0, 1)) make(goal, 0)
  return run
}

function stemFor(pattern: string, name: string): string | undefined {
  const [start = "", end] = pattern.split("%")
  if (end === undefined) return pattern === name ? "" : undefined
  return name.startsWith(start) && name.endsWith(end) ? name.slice(start.length, name.length - end.length) : undefined
}

/** Fills in variables and the common functions. `$(shell ...)` stays a command for the shell, and is never run. */
function expander(files: TreeFiles, cwd: string, variables: Map<string, string>): (text: string) => string {
  let steps = MAX_STEPS
  const list = (text = ""): string[] => text.split(/\s+/).filter(Boolean)
  const substitute = (from = "", to = "", text = ""): string[] =>
    list(text).map((word) => {
      const stem = stemFor(from.trim(), word)
      return stem === undefined ? word : to.trim().replace("%", stem)
    })
  const matches = (patterns = "", word: string): boolean =>
    list(patterns).some((each) => stemFor(each, word) !== undefined)
  const wildcard = (glob: string): string[] => {
    const [isMatch, prefix] = [globMatcher(pathFrom(cwd, glob) || "\0"), childOf(cwd, "")]
    const upwards = "../".repeat(list(cwd.replaceAll("/", " ")).length)
    return files.paths
      .filter(isMatch)
      .map((path) => (path.startsWith(prefix) ? path.slice(prefix.length) : upwards + path))
  }
  const functions: Record<string, (...given: string[]) => string[]> = {
    wildcard: (globs) => list(globs).flatMap(wildcard),
    patsubst: substitute,
    subst: (from = "", to = "", text = "") => [from ? text.replaceAll(from, to) : text],
    addprefix: (prefix = "", text) => list(text).map((word) => prefix.trim() + word),
    addsuffix: (suffix = "", text) => list(text).map((word) => word + suffix.trim()),
    filter: (patterns, text) => list(text).filter((word) => matches(patterns, word)),
    "filter-out": (patterns, text) => list(text).filter((word) => !matches(patterns, word)),
    notdir: (text) => list(text).map(baseName),
    basename: (text) => list(text).map((word) => word.replace(/\.[^./]*$/, "")),
    if: (condition = "", yes = "", no = "") => [condition.trim() ? yes : no],
    or: (...given) => [given.find((each) => each.trim()) ?? ""],
    sort: list,
    strip: list,
    abspath: list,
    realpath: list,
    shell: (...line) => [`\`${line.join(",")}\``],
  }
  const referred = (inner: string, depth: number): string => {
    const [, name = "", rest = ""] = /^([a-z-]+)\s+(.*)$/s.exec(inner) ?? []
    const given = rest.match(/(?:\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|[^,])+|(?<=,)(?=,)/g) ?? []
    const [first = "", second = "", third = ""] = given
    if (name === "foreach")
      return list(expand(second, depth))
        .map((item) => variables.set(first.trim(), item) && expand(third, depth))
        .join(" ")
    if (name === "call") {
      for (const [at, value] of given.map((each) => expand(each, depth)).entries()) variables.set(String(at), value)
      return expand(variables.get(first.trim()) ?? "", depth)
    }
    if (name)
      return Object.hasOwn(functions, name)
        ? (functions[name]?.(...given.map((each) => expand(each, depth))).join(" ") ?? "")
        : ""
    const [, variable = "", from, to = ""] = /^([^:]*)(?::([^=]*)=(.*))?/s.exec(expand(inner, depth)) ?? []
    const value = expand(variables.get(variable) ?? "", depth)
    return from === undefined
      ? value
      : (from.includes("%") ? substitute(from, to, value) : substitute(`%${from}`, `%${to}`, value)).join(" ")
  }
  const expand = (text: string, depth = 0): string => {
    if (depth > MAX_DEPTH || steps-- < 0) return ""
    let [result, at] = ["", 0]
    for (let sign = text.indexOf("$"); sign >= 0 && result.length < MAX_VALUE; sign = text.indexOf("$", at)) {
      const opening = text[sign + 1] ?? ""
      const closing = { "(": ")", "{": "}" }[opening]
      let end = sign + 2
      for (let open = closing ? 1 : 0; open > 0 && end < text.length; end++)
        open += text[end] === opening ? 1 : text[end] === closing ? -1 : 0
      result +=
        text.slice(at, sign) +
        (opening === "$" ? "$" : referred(closing ? text.slice(sign + 2, end - 1) : opening, depth + 1))
      at = end
    }
    return result + text.slice(at)
  }
  return (text) => expand(text)
}
