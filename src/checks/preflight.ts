import { existsSync } from "node:fs"
import { delimiter, isAbsolute, relative, resolve } from "node:path"
import which from "which"
import { LoopError } from "../errors.js"
import type { ShellCheck } from "../plan/plan.js"
import { closest } from "../plan/suggest.js"
import { type SimpleCommand, simpleCommands } from "../process/shell-syntax.js"
import { checkEnvironment, pathKey } from "./environment.js"
import { invocationFor } from "./named/invocation.js"
import { findTarget } from "./named/target.js"
import { manifestOf, nearest, scriptOf } from "./project.js"

const BUILTINS = new Set(
  `. : [ [[ alias bg break builtin cd command continue declare echo eval exec exit export false fg getopts hash jobs
  kill let local popd printf pushd pwd read readonly return set shift shopt source test time times trap true type typeset
  ulimit umask unalias unset wait`.split(/\s+/),
)
/** After one of these, a program may be there that is not there now, or may never be asked for. */
const UNSETTLING_PROGRAMS = /^(\.|source|eval|alias|hash|command|which|type|test|\[\[?|exit|exec|ln|cp|mv|install)$/
const UNSETTLING_ARGUMENTS = /^(install|i|ci|add|link|sync|develop|PATH(=.*)?)$/
const INTERPRETERS = /^(node|tsx|ts-node|python[\d.]*|sh|bash|zsh|ruby|perl)$/
const NOT_LITERAL = /[$`*?[{~]/

interface Place {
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
export function preflightCheck(check: ShellCheck, site: { cwd: string; env: NodeJS.ProcessEnv }): string[] {
  const place = { top: site.cwd, cwd: site.cwd, env: checkEnvironment(site.cwd, site.env) }
  if (check.kind !== "test") return inspectLine(check.command, place)
  const target = findTarget(check.test, site.cwd)
  const missing = target.file && target.paths.length === 0
  const warnings = missing
    ? [`The test file ${target.file} does not exist yet. The check fails until the worker writes it.`]
    : []
  const paths = missing ? [resolve(site.cwd, target.file ?? "")] : target.paths
  const { command, cwd } = invocationFor(check, target.name, paths[0], site)
  return [
    ...warnings,
    ...inspectLine(command, { ...place, cwd, env: checkEnvironment(cwd, site.env) }).filter(() => !missing),
  ]
}

function inspectLine(line: string, place: Place): string[] {
  const commands = simpleCommands(line).filter(({ within }) => within !== "substitution")
  const warnings: (string | undefined)[] = []
  // cmd.exe has other builtins and other syntax.
  let certain = process.platform !== "win32" && !commands.some(({ next }) => next === "||")
  for (const command of commands) {
    const [program, ...args] = command.words
    if ("PATH" in command.assignments || command.within === "branch") certain = false
    if (command.within === "branch" && program === "cd") place.cwd = undefined
    if (command.within === "branch" || program === undefined) continue
    if (program === "cd" || program === "pushd") place.cwd = entered(args[0], place)
    else if (BUILTINS.has(program) || isAvailable(program, place)) warnings.push(missingScript(command, line, place))
    else if (isInTree(program, place)) warnings.push(unrunnable(program, line, place))
    else if (certain) throw notInstalled(program, line)
    if (UNSETTLING_PROGRAMS.test(program) || args.some((arg) => UNSETTLING_ARGUMENTS.test(arg))) certain = false
    if (command.endsSubshell) place.cwd = undefined
  }
  return warnings.filter((warning) => warning !== undefined)
}

function entered(dir: string | undefined, { cwd }: Place): string | undefined {
  return cwd && dir && !dir.startsWith("-") && !NOT_LITERAL.test(dir) ? resolve(cwd, dir) : undefined
}

/** True too where there is no telling. */
function isAvailable(program: string, { cwd, top, env }: Place): boolean {
  if (NOT_LITERAL.test(program)) return true
  if (program.includes("/")) return !cwd || which.sync(resolve(cwd, program), { nothrow: true }) !== null
  const folders = (env[pathKey(env)] ?? "").split(delimiter).map((dir) => resolve(cwd ?? top, dir))
  return which.sync(program, { path: folders.join(delimiter), nothrow: true }) !== null
}

function isInTree(program: string, { cwd, top }: Place): boolean {
  // A relative path may leave the work tree and still be inside its repository.
  return (
    program.includes("/") && (!isAbsolute(program) || !relative(top, resolve(cwd ?? top, program)).startsWith(".."))
  )
}

function notInstalled(program: string, line: string): LoopError {
  const where = program.includes("/") ? "is not an executable file" : "is not on PATH"
  return new LoopError(
    "program-not-found",
    `The check "${line}" runs ${program}, which ${where}.`,
    "Install it, or correct the command.",
  )
}

function unrunnable(script: string, line: string, { cwd, top }: Place): string {
  return existsSync(resolve(cwd ?? top, script))
    ? `The check "${line}" runs ${script}, which is not executable. It fails until that is mended with chmod +x.`
    : unwritten(script, line)
}

function unwritten(script: string, line: string): string {
  return `The check "${line}" runs ${script}, which does not exist yet. It fails until the worker writes it.`
}

function missingScript({ words }: SimpleCommand, line: string, { cwd }: Place): string | undefined {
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
  return `The check "${line}" runs the script "${script}", which package.json does not have. ${next}`
}

/** The script that `npm test` or `pnpm run lint` names, unless a flag may send it to another package. */
function packageScript([program = "", ...args]: string[]): string | undefined {
  const own = args.includes("--") ? args.slice(0, args.indexOf("--")) : args
  const [verb, name, ...rest] = own.filter((arg) => !/^(-s|--silent)$/.test(arg))
  if (!/^(npm|pnpm|yarn)$/.test(program) || [name, ...rest].some((arg) => arg?.startsWith("-"))) return undefined
  if (verb === "test" || verb === "t") return "test"
  return (verb === "run" || verb === "run-script") && !NOT_LITERAL.test(name ?? "") ? name : undefined
}
