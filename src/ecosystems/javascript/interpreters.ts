// Node and the programs that stand in for it.
import type { Command } from "../ecosystem.js"
import { pathFrom } from "../paths.js"
import { tableOf } from "../values.js"
import { type Arguments, programName, readArguments } from "./arguments.js"
import { filesAt } from "./outputs.js"
import { modulesNamed, type Packages } from "./packages.js"
import { entriesOf } from "./resolve.js"

const INTERPRETER = /^(node|nodejs|tsx|ts-node(-esm)?|babel-node|vite-node|jiti|esno|nodemon|bun|deno)$/
const PRELOADS = ["r", "require", "import", "loader", "experimental-loader", "preload"]
const SETTINGS = ["env-file", "env-file-if-exists", "test-reporter", "test-global-setup", "experimental-config-file"]
const VALUED = new RegExp(
  `^(${[...PRELOADS, ...SETTINGS].join("|")}|[eCP]|p|eval|print|run|conditions|tsconfig|project|config|cwd|input-type|disable-warning|(experimental-)?test-(reporter-destination|\\w+-pattern|concurrency|timeout|shard|isolation|coverage-\\w+))$`,
)

/** The interpreter's own arguments. Undefined for any other program. */
export function interpreterArguments([program, ...words]: string[]): Arguments | undefined {
  const name = programName(program)
  if (!INTERPRETER.test(name)) return undefined
  const own = name !== "node" && /^(run|watch)$/.test(words[0] ?? "") ? words.slice(1) : words
  return readArguments(own, VALUED, !own.includes("--test"))
}

/** The source of the file that an interpreter runs, or of a program that a package of the tree installs. */
export function programOf(tree: Packages, { words, cwd }: Command): string | undefined {
  const args = interpreterArguments(words)
  if (!args) return installedProgram(tree, programName(words[0]))
  const [script] = args.operands
  const runsNone = args.has("test", "e", "eval", "p", "print", "c", "check", "run")
  if (!script || runsNone || (/^(bun|deno)$/.test(programName(words[0])) && !/[./]/.test(script))) return undefined
  const path = pathFrom(cwd, script)
  const home = tree.around(path ?? "")
  return home && home.folder === path ? entriesOf(tree, home, ".")[0] : filesAt(tree, path).at(-1)
}

/** The files that Node is told to load before the program or its tests. */
export function preloadsOf(tree: Packages, { words, variables, cwd }: Command): string[] {
  const lists = [interpreterArguments(words), readArguments(variables.NODE_OPTIONS?.split(/\s+/) ?? [], VALUED)]
  return lists.flatMap((args) => modulesNamed(tree, cwd, args?.values(...PRELOADS, ...SETTINGS)))
}

function installedProgram(tree: Packages, name: string): string | undefined {
  for (const { folder, manifest } of tree.all) {
    const target =
      manifest.name === name && typeof manifest.bin === "string" ? manifest.bin : tableOf(manifest.bin)[name]
    if (typeof target === "string") return filesAt(tree, pathFrom(folder, target)).at(-1)
  }
  return undefined
}
