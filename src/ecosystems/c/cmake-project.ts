// The targets and tests that a tree's CMake files declare. Every branch of a condition counts, since which one is taken
// depends on the machine.
import { globMatcher } from "../../workspace/glob.js"
import { childOf, parentOf } from "../../workspace/names.js"
import type { TreeFiles } from "../ecosystem.js"
import { foldersUp, pathFrom } from "../paths.js"
import { type CMakeCommand, readCMake, unquoted } from "./cmake-syntax.js"

export interface CMakeTarget {
  isProgram: boolean
  sources: string[]
  links: string[]
  isInstalled: boolean
}

export interface CMakeTest {
  /** The program and its arguments. A file of the tree starts with a slash, and a target is its name. */
  words: string[]
  /** What it prints is compared with an expression. */
  isCompared: boolean
}

export interface CMakeProject {
  targets: Map<string, CMakeTarget>
  tests: Map<string, CMakeTest>
  /** The files that the product's own commands read: templates, generators and their inputs. */
  inputs: Set<string>
}

interface CmakeScope {
  folder: string
  variables: Map<string, string>
}

/** Loops and functions that call themselves could go on for ever. */
const MAX_COMMANDS = 200_000
const MAX_DEPTH = 50
const MAX_VALUE = 1_000_000

export function readCMakeProject(files: TreeFiles): CMakeProject {
  const project: CMakeProject = { targets: new Map(), tests: new Map(), inputs: new Set() }
  const functions = new Map<string, CMakeCommand>()
  const aliases = new Map<string, string>()
  const visited = new Set<string>()
  let [budget, depth] = [MAX_COMMANDS, 0]

  const pathsIn = (words: string[], { folder }: CmakeScope): string[] =>
    words.flatMap((word) => pathFrom(word.startsWith("/") ? "" : folder, word.replace(/^\/+/, "")) ?? [])
  const filesIn = (words: string[], scope: CmakeScope): string[] =>
    pathsIn(words, scope).filter((path) => files.has(path))
  const read = (path: string | undefined, scope: CmakeScope): void => {
    if (path === undefined || !files.has(path)) return
    visited.add(path)
    scope.variables.set("CMAKE_CURRENT_LIST_DIR", `/${parentOf(path)}`)
    run(readCMake(files.text(path) ?? "").pieces, scope)
    scope.variables.set("CMAKE_CURRENT_LIST_DIR", `/${scope.folder}`)
  }
  const enter = (folder: string, outer: Map<string, string>): void =>
    read(childOf(folder, "CMakeLists.txt"), {
      folder,
      variables: new Map([...outer, ["CMAKE_CURRENT_SOURCE_DIR", `/${folder}`]]),
    })
  const run = (commands: CMakeCommand[], scope: CmakeScope): void => {
    depth++
    for (const command of commands) if (budget-- > 0 && depth < MAX_DEPTH) step(command, scope)
    depth--
  }
  const step = (command: CMakeCommand, scope: CmakeScope): void => {
    const { variables, folder } = scope
    const words = command.words.flatMap((word) => expanded(unquoted(word), variables).split(";")).filter(Boolean)
    const [first = "", ...rest] = words
    const body = command.inside?.pieces ?? []
    const set = (name: string, values: string[]): unknown => variables.set(name, values.join(";").slice(0, MAX_VALUE))
    const target = project.targets.get(first)
    switch (command.name) {
      case "function":
      case "macro":
        return void functions.set(first.toLowerCase(), command)
      case "foreach":
        for (const item of rest[1] === "LISTS"
          ? rest.slice(2).flatMap((name) => variables.get(name)?.split(";") ?? [])
          : rest.filter((word) => !/^(IN|ITEMS)$/.test(word))) {
          set(first, [item])
          run(body, scope)
        }
        return
      case "project":
        set("PROJECT_NAME", [first])
        for (const name of ["PROJECT", first]) set(`${name}_SOURCE_DIR`, [`/${folder}`])
        return
      case "set":
        return void set(first, rest.slice(0, rest.includes("CACHE") ? rest.indexOf("CACHE") : undefined))
      case "list":
        return void (first === "APPEND" && set(rest[0] ?? "", [variables.get(rest[0] ?? "") ?? "", ...rest.slice(1)]))
      case "get_filename_component":
        return void set(first, [
          (rest[0] ?? "")
            .replace(/^NAME/.test(rest[1] ?? "") ? /^.*\// : /^$/, "")
            .replace(/^NAME_W/.test(rest[1] ?? "") ? /\..*/ : /^$/, ""),
        ])
      case "file": {
        if (!first.startsWith("GLOB")) return
        const globs = pathsIn(
          rest.slice(1).filter((word) => /[*?]/.test(word)),
          scope,
        )
        const matchers = globs.map((glob) => globMatcher(first === "GLOB" ? glob : glob.replace(/[^/]*$/, "**/$&")))
        return void set(
          rest[0] ?? "",
          files.paths.filter((path) => matchers.some((matches) => matches(path))).map((path) => `/${path}`),
        )
      }
      case "aux_source_directory":
        return void set(
          rest[0] ?? "",
          pathsIn([first], scope).flatMap((at) =>
            files
              .under(at)
              .filter((path) => parentOf(path) === at)
              .map((path) => `/${path}`),
          ),
        )
      case "add_subdirectory":
        return void pathsIn([first], scope).map((at) => enter(at, variables))
      case "include":
        return void read(filesIn([first], scope)[0] ?? files.named(`${first}.cmake`)[0], scope)
      case "add_executable":
      case "add_library":
        if (rest[0] === "ALIAS") return void aliases.set(first, rest[1] ?? "")
        return void project.targets.set(first, {
          isProgram: command.name === "add_executable",
          sources: [...(target?.sources ?? []), ...filesIn(rest, scope)],
          links: rest.flatMap((word) => /TARGET_OBJECTS:(.+)>/.exec(word)?.[1] ?? []),
          isInstalled: false,
        })
      case "target_sources":
        return void target?.sources.push(...filesIn(rest, scope))
      case "target_link_libraries":
        return void target?.links.push(...rest.map((name) => aliases.get(name) ?? name))
      case "install":
        for (const name of first === "TARGETS" ? rest : [])
          Object.assign(project.targets.get(name) ?? {}, { isInstalled: true })
        for (const path of filesIn(rest, scope)) project.inputs.add(path)
        return
      case "configure_file":
      case "add_custom_command":
        for (const path of filesIn(words, scope)) project.inputs.add(path)
        return
      case "add_test": {
        const line = first === "NAME" ? rest.slice(rest.indexOf("COMMAND") + 1) : rest
        const named = line.map(
          (word) =>
            /TARGET_FILE:(.+)>/.exec(word)?.[1] ??
            (project.targets.has(word) ? word : filesIn([word], scope).map((path) => `/${path}`)[0]) ??
            word.replace(/^.*\//, ""),
        )
        return void project.tests.set(first === "NAME" ? (rest[0] ?? "") : first, { words: named, isCompared: false })
      }
      case "set_tests_properties":
        for (const name of words.includes("PASS_REGULAR_EXPRESSION") ? words : [])
          Object.assign(project.tests.get(name) ?? {}, { isCompared: true })
        return
    }
    if (/_(discover|add)_tests$/.test(command.name))
      project.tests.set(first, { words: [first === "TARGET" ? (rest[0] ?? "") : first], isCompared: false })
    const called = functions.get(command.name)
    if (!called) return void run(body, scope)
    const names = called.words.slice(1)
    for (const [at, name] of names.entries()) set(name, words.slice(at, at + 1))
    for (const [at, word] of words.entries()) set(`ARGV${at}`, [word])
    set("ARGV", words)
    set("ARGN", words.slice(names.length))
    run(called.inside?.pieces ?? [], scope)
  }

  const roots = files.named("CMakeLists.txt").toSorted((a, b) => foldersUp(a).length - foldersUp(b).length)
  for (const path of roots)
    if (!visited.has(path)) enter(parentOf(path), new Map([["CMAKE_SOURCE_DIR", `/${parentOf(path)}`]]))
  return project
}

function expanded(word: string, variables: Map<string, string>): string {
  const once = (text: string): string =>
    text.replace(/\$\{([^${}]*)\}/g, (_, name) => variables.get(name) ?? "").slice(0, MAX_VALUE)
  return once(once(word))
}
