import { existsSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { isFile } from "../../plan/imports.js"
import { shellQuote } from "../../process/run.js"
import { ancestors, nearest, textOf } from "../../workspace/project.js"
import { dependedRunner, detectTestCommand } from "../detect.js"
import { literal, localPath, type TestInvocation, type TestRequest } from "./request.js"
import { type JavaScriptRunner, type RunnerCall, runnerCalls } from "./script.js"

const IMPORTS = { "node:test": "node", vitest: "vitest", "@jest/globals": "jest", mocha: "mocha" } as const
/** Flags whose value may be a path or a glob, and is still no test file. */
const TAKES_PATH =
  /^(-[rc]|--(require|import|(experimental-)?loader|env-file.*|config|file|ignore|exclude|root|dir|rootDir|roots|projects?|workspace|package|setupFiles.*|global(Setup|Teardown)|test-global-setup|test(Match|Regex|Environment|PathIgnorePatterns)|env(ironment)?|reporters?|tsconfig|cacheDirectory|outputFile))$/
/** With these, one test would never end (watching), miss a coverage threshold, or not run (stopping at a failure). */
const DROPPED = /^(run|watch|-b|--(test|watch(All)?|ui|bail(=.*)?|coverage([.=].*)?|experimental-test-coverage))$/
const DROPPED_WITH_VALUE =
  /^(-[tgf]|--(test-(reporter.*?|name-pattern|coverage-.*?)|testNamePattern|f?grep|testPathPatterns?))(=.*)?$/

/** Runs the tests as the nearest package's `test` script would, with its loaders, flags and build steps. */
export function javascriptInvocation(request: TestRequest): TestInvocation | undefined {
  const found = findRunner(request)
  if (!found) return undefined
  const { call, cwd } = found
  const entered = resolve(cwd, ...call.steps.flatMap((step) => /^cd ["']?([^"']+)/.exec(step)?.[1] ?? []))
  const { before, after } = selection(call.runner, request, entered)
  const command = [...call.program, ...before, ...keptArguments(call, request, entered), ...after].join(" ")
  const expand = (value: string) => value.replace(/\$\{?(\w+)\}?/g, (_, name: string) => request.env[name] ?? "")
  const env = Object.fromEntries(Object.entries(call.assignments).map(([name, value]) => [name, expand(value)]))
  // Under Plug'n'Play there is no node_modules/.bin, and only Yarn can find a package.
  const yarn = nearest(cwd, ".pnp.cjs") && call.program[0] !== "yarn" ? "yarn " : ""
  return { command: [...call.steps, yarn + command].join(" && "), cwd, env }
}

function findRunner({ path, cwd: top }: TestRequest): { call: RunnerCall; cwd: string } | undefined {
  const specifier = /(?:from|require\(|import\(?)\s*["'](node:test|vitest|@jest\/globals|mocha)["']/.exec(
    textOf(path ?? ""),
  )
  const imported: JavaScriptRunner | undefined = specifier ? IMPORTS[specifier[1] as keyof typeof IMPORTS] : undefined
  const folders = ancestors(path ? dirname(path) : top).filter((dir) => dir.startsWith(top))
  const packages = [...folders, nearest(top, "package.json") ?? top].filter((dir) => isFile(join(dir, "package.json")))
  for (const cwd of packages) {
    const call = runnerCalls(cwd).find(({ runner }) => !imported || runner === imported)
    if (call) return { call, cwd }
    const depended = dependedRunner(cwd)
    if (depended && (!imported || depended === imported)) return { call: bareCall(depended), cwd }
  }
  const suite = detectTestCommand(top)
  // With nothing else in sight, Node's own runner is there for plain JavaScript.
  const runner = imported ?? (suite === "node --test" || (!suite && /\.[cm]?js$/.test(path ?? "")) ? "node" : undefined)
  return runner && { call: bareCall(runner), cwd: packages[0] ?? top }
}

function bareCall(runner: JavaScriptRunner): RunnerCall {
  return { runner, steps: [], assignments: {}, program: [runner], args: [] }
}

/** The script's own arguments, less those that choose files if a file is given. */
function keptArguments({ args }: RunnerCall, { path }: TestRequest, cwd: string): string[] {
  return args.flatMap(({ word, written }, index) => {
    const previous = args[index - 1]?.word ?? ""
    const isDroppedValue =
      (DROPPED_WITH_VALUE.test(previous) && !previous.includes("=")) || (previous === "--bail" && /^\d+$/.test(word))
    if (DROPPED.test(word) || DROPPED_WITH_VALUE.test(word) || isDroppedValue) return []
    const isFiles =
      !word.startsWith("-") && !TAKES_PATH.test(previous) && (/[*$]/.test(word) || existsSync(resolve(cwd, word)))
    return path && isFiles ? [] : [written]
  })
}

/** Arguments to stand before and after the script's own. */
function selection(
  runner: JavaScriptRunner,
  { path, name }: TestRequest,
  cwd: string,
): Record<"before" | "after", string[]> {
  const file = path ? [shellQuote(localPath(cwd, path))] : []
  const filter = (flag: string) => (name ? [shellQuote(`${flag}=${literal(name).replaceAll(" > ", "(?: > | )")}`)] : [])
  // Mocha reads a pattern between slashes as a regular expression with flags, and so does Node.
  const slashed = name.startsWith("/")
  switch (runner) {
    case "vitest":
      return { before: ["run", ...file], after: ["--coverage.enabled=false", ...filter("--testNamePattern")] }
    case "jest": {
      const before = path ? [...file, "--runTestsByPath"] : []
      return { before, after: ["--coverage=false", "--watchAll=false", ...filter("--testNamePattern")] }
    }
    case "mocha":
      return { before: file, after: slashed ? [] : filter("--grep") }
    case "node": {
      // A filter would also leave out the parent of a matching subtest, and Node 20 matches one title at a time.
      const source = textOf(path ?? "")
      const narrows = source.includes(name) && !source.includes(".test(") && !slashed
      return {
        before: ["--test", "--test-reporter=tap", ...(narrows ? filter("--test-name-pattern") : [])],
        after: file,
      }
    }
  }
}
