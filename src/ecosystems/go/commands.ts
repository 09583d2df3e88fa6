// What the go command, and the runners and linters built on it, make of their arguments.
import { shellQuote } from "../../process/run.js"
import { NOT_LITERAL } from "../../process/shell-syntax.js"
import { baseName, childOf, isWithin, parentOf } from "../../workspace/names.js"
import type { Command, Project, Tool, TreeFiles } from "../ecosystem.js"
import { pathFrom } from "../paths.js"
import { type GoPackages, isGoTest } from "./packages.js"

const RUNNERS = ["gotestsum", "ginkgo", "richgo", "gotest"]
const LINTERS: Record<string, RegExp | undefined> = {
  "golangci-lint": /^\.(golangci|custom-gcl)\.\w+$/,
  staticcheck: /^staticcheck\.conf$/,
  revive: /^\.?revive\.toml$/,
  gofmt: undefined,
  gofumpt: undefined,
  goimports: undefined,
  golint: undefined,
  errcheck: undefined,
  gosec: undefined,
  govulncheck: undefined,
}
const TAKES_VALUE =
  /^--?(C|o|p|run|skip|bench|benchtime|count|cpu|fuzz|fuzztime|list|parallel|shuffle|timeout|tags|vet|exec|mod|modfile|overlay|toolexec|\w+flags|cover(mode|pkg)|\w+profile|outputdir|format|junitfile|jsonfile)$/
const NAMES_SETTINGS = /^--?(c|config|conf|modfile|overlay|exec|toolexec|vettool|exclude)$/

export function goCommands(files: TreeFiles, packages: GoPackages): Pick<Project, "expand" | "tool" | "program"> {
  return {
    expand(command) {
      const { program, args, cwd } = invocationOf(command)
      if (program !== "go run" && program !== "go tool") return undefined
      const [target = ""] = operandsOf(args)
      const name = baseName(target.replace(/(\/v\d+)?(@.*)?$/, ""))
      if (target.startsWith(".") || !(RUNNERS.includes(name) || Object.hasOwn(LINTERS, name))) return undefined
      return [{ line: [name, ...args.slice(args.indexOf(target) + 1)].map(shellQuote).join(" "), cwd }]
    },
    program(command) {
      const { program, args, cwd } = invocationOf(command)
      const [target] = operandsOf(args)
      if (program !== "go run" || target === undefined) return undefined
      const path = /^\.|\.go$/.test(target) ? pathFrom(cwd, target) : packages.folderOf(cwd, target)
      if (path === undefined || files.has(path)) return path
      return packages.sourcesIn(path).find((each) => /^func main\(/m.test(files.text(each) ?? ""))
    },
    tool(command) {
      const { program: name, args, cwd } = invocationOf(command)
      const kind = kindOf(name)
      if (!kind) return undefined
      const given = [...args, ...(command.variables.GOFLAGS?.split(" ") ?? [])].flatMap((word) => word.split("="))
      const named = given.flatMap((word, n) => (NAMES_SETTINGS.test(given[n - 1] ?? "") ? pathFrom(cwd, word) : []))
      const isTested = scopeOf(name, args, cwd, packages)
      return {
        name,
        kind,
        sharesProcess: true,
        collects(path) {
          // A new file in the tests' helper package is compiled into them unasked, and its `init` runs first.
          const joinsHelper = path.endsWith(".go") && !files.has(path) && packages.servesTests(parentOf(path))
          if (kind === "tests" && joinsHelper) return true
          // By Go's own rule, testdata belongs to the tests of the package above it.
          const owner = /^(?:(.*?)\/)??testdata\//.exec(path)
          if (kind !== "tests" || /(^|\/)vendor\//.test(path)) return false
          return owner ? isTested(owner[1] ?? "") : isGoTest(path) && isTested(parentOf(path))
        },
        isConfiguredBy: (path) =>
          named.includes(path) || Boolean(LINTERS[name]?.test(baseName(path))) || choosesModules(files, path),
      }
    },
  }
}

function invocationOf({ words, cwd }: Command): { program: string; args: string[]; cwd: string } {
  const [first = "", ...rest] = words
  const program = baseName(first).replace(/\.exe$/, "")
  if (!/^go(1\.[\d.]+)?$/.test(program)) return { program, args: rest, cwd }
  const all = rest.flatMap((word) => word.split(/(?<=^-C)=/))
  const moved = all.indexOf("-C")
  const [, folder = "."] = moved === 0 || moved === 1 ? all.splice(moved, 2) : []
  return { program: `go ${all[0]}`, args: all.slice(1), cwd: pathFrom(cwd, folder) ?? cwd }
}

function kindOf(program: string): Tool["kind"] | undefined {
  if (program === "go test" || RUNNERS.includes(program)) return "tests"
  if (program === "go vet" || program === "go fmt" || Object.hasOwn(LINTERS, program)) return "lint"
  return /^go (build|install|generate|run|mod)$/.test(program) ? "build" : undefined
}

function operandsOf(args: string[]): string[] {
  const own = args.includes("-args") ? args.slice(0, args.indexOf("-args")) : args
  return own.filter((word, n) => !word.startsWith("-") && !TAKES_VALUE.test(own[n - 1] ?? ""))
}

/** Whether the command tests the package in a folder. Where its arguments cannot be told, it is taken to test all. */
function scopeOf(program: string, args: string[], cwd: string, packages: GoPackages): (folder: string) => boolean {
  const operands = operandsOf(args)
  if (program !== "go test") return () => true
  const tests = (operands.length > 0 ? operands : ["."]).map((pattern) => {
    const start = pattern.replace(/\/\.\.\.$|(^|\/)[^/]+\.go$/, "") || "."
    const root = start.startsWith(".") ? pathFrom(cwd, start) : packages.folderOf(cwd, start)
    if (root === undefined || NOT_LITERAL.test(start) || start.includes("...")) return () => true
    return (folder: string) => (pattern.endsWith("...") ? isWithin(root, folder) : folder === root)
  })
  return (folder) => tests.some((test) => test(folder))
}

/** A vendor folder that the baseline lacks would take the place of every module, assertion libraries included. */
function choosesModules(files: TreeFiles, path: string): boolean {
  const vendor = /^(?:(.*?)\/)??vendor\//.exec(path)
  if (!vendor) return /(^|\/)go\.(mod|work)$/.test(path) && !/(^|\/)testdata\//.test(path)
  const has = (name: string): boolean => files.has(childOf(vendor[1] ?? "", name))
  return (has("go.mod") || has("go.work")) && !has("vendor/modules.txt")
}
