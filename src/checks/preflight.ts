import { existsSync } from "node:fs"
import { delimiter, isAbsolute, relative, resolve } from "node:path"
import which from "which"
import { LoopError } from "../errors.js"
import type { ShellCheck } from "../plan/plan.js"
import { closest } from "../plan/suggest.js"
import { BUILTINS, NOT_LITERAL, type SimpleCommand, simpleCommands } from "../process/shell-syntax.js"
import { manifestOf, nearest, scriptOf } from "../workspace/project.js"
import { checkEnvironment, pathKey } from "./environment.js"
import { invocationFor } from "./named/invocation.js"
import { findTarget } from "./named/target.js"

/** After one of these, a missing program may be installed or never be run, so refusing the check could be wrong. */
const MAY_CHANGE_PROGRAMS = /^(\.|source|eval|alias|hash|command|which|type|test|\[\[?|exit|exec|ln|cp|mv|install)$/
const MAY_INSTALL = /^(install|i|ci|add|link|sync|develop|PATH(=.*)?)$/
const WATCH_FLAG = /^--(watch(All|-all)?(=true)?|looponfail|continuous)$/
const MAX_SCRIPT_DEPTH = 4
const INTERPRETERS = /^(node|tsx|ts-node|python[\d.]*|sh|bash|zsh|ruby|perl)$/

interface CommandContext {
  /** The work tree. */
  top: string
  /** Where the command stands after any `cd`; undefined once that cannot be told. */
  cwd: string | undefined
  env: NodeJS.ProcessEnv
}

/**
 * Looks at a check before anything is spent. Throws for what no worker could mend, and returns warnings for what it
 * could, such as a script that is yet to be written.
 */
export function preflightCheck(check: ShellCheck, start: { cwd: string; env: NodeJS.ProcessEnv }): string[] {
  const context = { top: start.cwd, cwd: start.cwd, env: checkEnvironment(start.cwd, start.env) }
  if (check.kind !== "test") {
    const flag = watchFlagIn(check.command, start.cwd)
    const endless = `The check "${check.command}" runs with ${flag}. If that makes it wait for changes, it will never end.`
    return [...inspectLine(check.command, context), ...(flag ? [endless] : [])]
  }
  const target = findTarget(check.test, start.cwd)
  const missing = target.file && target.paths.length === 0
  const warnings = missing
    ? [`The test file ${target.file} does not exist yet. The check fails until the worker writes it.`]
    : []
  const paths = missing ? [resolve(start.cwd, target.file ?? "")] : target.paths
  const { command, cwd } = invocationFor(check, target.name, paths[0], start)
  return [
    ...warnings,
    ...inspectLine(command, { ...context, cwd, env: checkEnvironment(cwd, start.env) }).filter(() => !missing),
  ]
}

/** The same for the command of a service, or of what a loop needs. */
export function preflightLine(line: string, { cwd, env }: { cwd: string; env: NodeJS.ProcessEnv }): string[] {
  return inspectLine(line, { top: cwd, cwd, env: checkEnvironment(cwd, env) })
}

/** The flag that asks for watch mode, in `line` or in the package's scripts that it leads to. */
export function watchFlagIn(line: string, cwd: string): string | undefined {
  const words = withScripts(line, cwd).flatMap((each) => simpleCommands(each).flatMap(({ words }) => words))
  const runsOnce = words.some((word) => /^--(no-watch|watch(All)?=false|run)$/.test(word))
  return runsOnce ? undefined : words.find((word) => WATCH_FLAG.test(word))
}

/** `line`, and the package's scripts that it leads to. */
export function withScripts(line: string, cwd: string, depth = 0): string[] {
  const names = depth < MAX_SCRIPT_DEPTH ? simpleCommands(line).flatMap(({ words }) => packageScript(words) ?? []) : []
  const scripts = names.flatMap((name) => scriptOf(nearest(cwd, "package.json") ?? cwd, name) ?? [])
  return [line, ...scripts.flatMap((script) => withScripts(script, cwd, depth + 1))]
}

function inspectLine(line: string, context: CommandContext): string[] {
  const commands = simpleCommands(line).filter(({ within }) => within !== "substitution")
  const warnings: (string | undefined)[] = []
  // cmd.exe has other builtins and other syntax.
  let certain = process.platform !== "win32" && !commands.some(({ next }) => next === "||")
  for (const command of commands) {
    const [program, ...args] = command.words
    if ("PATH" in command.assignments || command.within === "branch") certain = false
    if (command.within === "branch" && program === "cd") context.cwd = undefined
    if (command.within === "branch" || program === undefined) continue
    if (program === "cd" || program === "pushd") context.cwd = entered(args[0], context)
    else if (BUILTINS.has(program) || isAvailable(program, context))
      warnings.push(missingScript(command, line, context))
    else if (isInTree(program, context)) warnings.push(unrunnable(program, line, context))
    else if (certain) throw notInstalled(program, line)
    if (MAY_CHANGE_PROGRAMS.test(program) || args.some((arg) => MAY_INSTALL.test(arg))) certain = false
    if (command.endsSubshell) context.cwd = undefined
  }
  return warnings.filter((warning) => warning !== undefined)
}

function entered(dir: string | undefined, { cwd }: CommandContext): string | undefined {
  return cwd && dir && !dir.startsWith("-") && !NOT_LITERAL.test(dir) ? resolve(cwd, dir) : undefined
}

/** Also true for a name that only the shell can work out, so that a good check is never refused. */
function isAvailable(program: string, { cwd, top, env }: CommandContext): boolean {
  if (NOT_LITERAL.test(program)) return true
  if (program.includes("/")) return !cwd || which.sync(resolve(cwd, program), { nothrow: true }) !== null
  const folders = (env[pathKey(env)] ?? "").split(delimiter).map((dir) => resolve(cwd ?? top, dir))
  return which.sync(program, { path: folders.join(delimiter), nothrow: true }) !== null
}

function isInTree(program: string, { cwd, top }: CommandContext): boolean {
  // A relative path may leave the work tree and still be inside its repository.
  return (
    program.includes("/") && (!isAbsolute(program) || !relative(top, resolve(cwd ?? top, program)).startsWith(".."))
  )
}

function notInstalled(program: string, line: string): LoopError {
  const where = program.includes("/") ? "is not an executable file" : "is not on PATH"
  return new LoopError(
    "program-not-found",
    `The command "${line}" runs ${program}, which ${where}.`,
    "Install it, or correct the command.",
  )
}

function unrunnable(script: string, line: string, { cwd, top }: CommandContext): string {
  return existsSync(resolve(cwd ?? top, script))
    ? `The command "${line}" runs ${script}, which is not executable. It fails until that is mended with chmod +x.`
    : unwritten(script, line)
}

function unwritten(script: string, line: string): string {
  return `The command "${line}" runs ${script}, which does not exist yet. It fails until the worker writes it.`
}

function missingScript({ words }: SimpleCommand, line: string, { cwd }: CommandContext): string | undefined {
  const [program = "", first = ""] = words
  if (!cwd) return undefined
  if (INTERPRETERS.test(program)) {
    const isPath = /^[^-].*[./]/.test(first) && !NOT_LITERAL.test(first)
    const there = ["", ".js"].some((extension) => existsSync(resolve(cwd, first + extension)))
    return isPath && !there ? unwritten(first, line) : undefined
  }
  const script = packageScript(words)
  const dir = nearest(cwd, "package.json") ?? cwd
  if (script === undefined || scriptOf(dir, script) !== undefined) return undefined
  const guess = closest(script, Object.keys(manifestOf(dir)?.scripts ?? {}))
  const next = guess ? `Did you mean "${guess}"?` : "It fails until the worker adds it."
  return `The command "${line}" runs the script "${script}", which package.json does not have. ${next}`
}

/** The script that `npm test` or `pnpm run lint` names, unless a flag may send it to another package. */
export function packageScript([program = "", ...args]: string[]): string | undefined {
  const own = args.includes("--") ? args.slice(0, args.indexOf("--")) : args
  const [verb, name, ...rest] = own.filter((arg) => !/^(-s|--silent)$/.test(arg))
  if (!/^(npm|pnpm|yarn)$/.test(program) || [name, ...rest].some((arg) => arg?.startsWith("-"))) return undefined
  if (verb === "test" || verb === "t") return "test"
  return (verb === "run" || verb === "run-script") && !NOT_LITERAL.test(name ?? "") ? name : undefined
}
