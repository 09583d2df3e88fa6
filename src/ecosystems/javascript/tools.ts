// Which tool a command starts.
import { childOf } from "../../workspace/names.js"
import type { Command, Tool } from "../ecosystem.js"
import { nearestFile, pathFrom } from "../paths.js"
import { programName, readArguments } from "./arguments.js"
import type { PathTest } from "./files.js"
import { interpreterArguments, preloadsOf, programOf } from "./interpreters.js"
import { jest } from "./jest.js"
import { outputPaths } from "./outputs.js"
import { dependenciesOf, modulesNamed, type Packages, splitImport, tsconfigAt } from "./packages.js"
import type { RunnerStart, Suite } from "./runner.js"
import { ava, bunTest, denoTest, jasmine, mocha, nodeTest, playwright, tap, tape, tsd, uvu } from "./runners.js"
import { above, aboveOrBelow, compilerSettings, tsconfigsFrom } from "./tool-settings.js"
import { vitest } from "./vitest.js"

type Runner = [name: string, suiteOf: (start: RunnerStart) => Suite]

/** By the program's name, with its subcommand if it has one for tests. */
const RUNNERS = new Map<string, Runner>([
  ["vitest", ["Vitest", vitest]],
  ["jest", ["Jest", jest]],
  ["react-scripts test", ["Jest", createReactApp]],
  ["mocha", ["Mocha", mocha]],
  ["ts-mocha", ["Mocha", mocha]],
  ["ava", ["AVA", ava]],
  ["tap", ["tap", tap]],
  ["tape", ["tape", tape]],
  ["uvu", ["uvu", uvu]],
  ["jasmine", ["Jasmine", jasmine]],
  ["playwright test", ["Playwright", playwright]],
  ["bun test", ["Bun", bunTest]],
  ["deno test", ["Deno", denoTest]],
  ["tsd", ["tsd", tsd]],
])
const NODE_TEST: Runner = ["node:test", nodeTest]

const dotFiles = (tool: string): string => String.raw`\.${tool}(rc(\.\w+)?|ignore)|${tool}\.config\.\w+`
const ESLINT = String.raw`${dotFiles("eslint")}|eslint-suppressions\.json`
/** Each with the names of the files that it reads unasked. */
const LINTERS = new Map([
  ["eslint", ESLINT],
  ["next lint", ESLINT],
  ["standard", ESLINT],
  ["xo", String.raw`${ESLINT}|\.?xo[.-]config(\.\w+)?`],
  ["oxlint", `${dotFiles("oxlint")}|\\.eslintignore`],
  ["biome", String.raw`\.?biome\.jsonc?|\.editorconfig`],
  ["prettier", `${dotFiles("prettier")}|\\.editorconfig`],
  ["stylelint", dotFiles("stylelint")],
  ["jshint", dotFiles("jshint")],
  ["knip", String.raw`\.?knip(\.config)?\.\w+`],
  ...["lint", "fmt", "check"].map((verb) => [`deno ${verb}`, String.raw`deno\.jsonc?`] as const),
])
const MANAGER = String.raw`\.npmrc|\.yarnrc(\.yml)?|\.pnpmfile\.[cm]?js|pnpm-workspace\.yaml|bunfig\.toml`
/** Programs that run others. Bundlers are here with no settings, since theirs say how the product is made. */
const RUN_OTHERS = new Map([
  ...["npm", "npx", "pnpm", "yarn"].map((name) => [name, MANAGER] as const),
  ...["turbo", "nx", "lerna"].map((name) => [name, String.raw`${name}\.jsonc?`] as const),
  ...["c8", "nyc"].map((name) => [name, `${dotFiles("c8")}|${dotFiles("nyc")}`] as const),
  ...["vite build", "next build", "tsup", "tsdown", "rollup", "webpack", "esbuild", "babel", "swc", "unbuild"].map(
    (name) => [name, ""] as const,
  ),
])
const COMPILER = /^(tsc|tsgo|vue-tsc|svelte-check)$/

export function toolOf(tree: Packages, command: Command): Tool | undefined {
  const { words, cwd } = command
  const program = programName(words[0])
  const names = [`${program} ${words[1]}`, program]
  const preloads = preloadsOf(tree, command)
  const known = names.find((name) => RUNNERS.has(name))
  if (known) {
    const start = { tree, cwd, words: words.slice(known.split(" ").length) }
    return runnerOf(RUNNERS.get(known) as Runner, start, preloads)
  }
  const tests = testsGivenToNode(tree, command)
  if (tests)
    return runnerOf(
      NODE_TEST,
      { tree, cwd, words: tests },
      preloads,
      words.some((word) => /isolation=none/.test(word)),
    )
  const hidden = runnerInScript(tree, command)
  if (hidden) return runnerOf(hidden, { tree, cwd, words: [] }, preloads)
  if (COMPILER.test(program)) return compilerOf(tree, command)
  const name = names.find((each) => LINTERS.has(each) || RUN_OTHERS.has(each))
  if (!name) return preloads.length > 0 ? otherTool("Node", "build", preloads, []) : undefined
  const [isLinter, settings] = [LINTERS.has(name), LINTERS.get(name) ?? RUN_OTHERS.get(name)]
  if (!settings) return otherTool(name, "build", [], [])
  const flags = ["c", "config", "config-path", "ignore-path", "nycrc-path"]
  const given = readArguments(words.slice(1), new RegExp(`^(${flags.join("|")})$`), !isLinter).values(...flags)
  const isUnasked = (isLinter ? aboveOrBelow : above)(cwd, new RegExp(`^(${settings}|package\\.json)$`))
  return otherTool(name, isLinter ? "lint" : "build", [...preloads, ...modulesNamed(tree, cwd, given)], [isUnasked])
}

/** The operands of `node --test`, or a file of tests that runs itself. */
function testsGivenToNode(tree: Packages, command: Command): string[] | undefined {
  const args = interpreterArguments(command.words)
  if (args?.has("test")) return args.operands
  const program = args && programOf(tree, command)
  const imports = program ? tree.source(program).imports : []
  return imports.some((imported) => /^(node:test|tape?|uvu|zora)$/.test(imported))
    ? args?.operands.slice(0, 1)
    : undefined
}

/** The installed runner that a script of the project's own starts. Its arguments cannot be told, but its settings can. */
function runnerInScript(tree: Packages, command: Command): Runner | undefined {
  const script = programOf(tree, command)
  const home = tree.around(command.cwd)
  if (!script || !home) return undefined
  const { imports, strings } = tree.source(script)
  const named = [...imports.map((imported) => splitImport(imported)[0]), ...strings.map(programName)]
  const installed = [home, tree.rootOf(home)].flatMap(dependenciesOf)
  return RUNNERS.get(named.find((name) => RUNNERS.has(name) && installed.includes(name)) ?? "")
}

function runnerOf([name, suiteOf]: Runner, start: RunnerStart, preloads: string[], shares = false): Tool {
  const { tree, cwd } = start
  const { collects, named, unasked, sharesProcess } = suiteOf(start)
  return {
    ...otherTool(name, "tests", [...named, ...preloads], [...unasked, compilerSettings(tree, cwd)]),
    collects: (path) => collects(path) || (!path.endsWith(".d.ts") && outputPaths(tree, path).some(collects)),
    sharesProcess: sharesProcess || shares,
  }
}

function compilerOf(tree: Packages, { words, cwd }: Command): Tool {
  const args = readArguments(words.slice(1), /^(p|project|tsconfig)$/)
  const given = [...args.values("p", "project", "tsconfig"), ...(args.has("b", "build") ? args.operands : [])]
  const configs =
    given.length > 0
      ? given.map((path) => tsconfigAt(tree.files, pathFrom(cwd, path)))
      : [nearestFile(tree.files, cwd, "tsconfig.json"), childOf(cwd, "tsconfig.json")]
  const onlyChecks = args.has("noEmit") || configs.some((path) => path && tree.compilation(path).noEmit)
  return otherTool("TypeScript", onlyChecks ? "lint" : "build", [...tsconfigsFrom(tree, configs)], [])
}

function otherTool(name: string, kind: Tool["kind"], named: (string | undefined)[], unasked: PathTest[]): Tool {
  const paths = new Set(named)
  const isConfiguredBy: PathTest = (path) => paths.has(path) || unasked.some((test) => test(path))
  return { name, kind, collects: () => false, isConfiguredBy, sharesProcess: false }
}

function createReactApp(start: RunnerStart): Suite {
  const suite = jest({ ...start, words: [...start.words, "--roots=src"] })
  const setUp = ["js", "ts"].map((extension) => childOf(start.cwd, `src/setupTests.${extension}`))
  return { ...suite, named: [...suite.named, ...setUp] }
}
