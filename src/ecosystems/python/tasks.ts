// The commands behind Python's wrappers and task runners.

import { shellQuote } from "../../process/run.js"
import { parentOf } from "../../workspace/names.js"
import type { ShellLine, TreeFiles } from "../ecosystem.js"
import { parserOf } from "../parsers.js"
import { nearestFile, pathFrom } from "../paths.js"
import { sourceOf, visitNodes } from "../syntax.js"
import { stringsUnder } from "../values.js"
import { type Invocation, operandsOf, valuesOf } from "./invocation.js"
import { isTable, listOf, parseSettings, type SettingsTable, settingsIn, tableAt, valueAt } from "./settings.js"
import { callOf, stringOf } from "./source.js"

const WRAPPER = /^(uv|poetry|pdm|pipenv|hatch|rye|pipx|pixi|conda|mamba|micromamba|coverage3?)$/
const TAKES_VALUE =
  /^(-[pnCPew]|--(with[\w-]*|python|extra|(no-|only-)?group|package|project|directory|env-file|from|spec|index[\w-]*|name|prefix|env|environment|source|rcfile|omit|include|data-file|context|concurrency))$/

export function linesBehind(files: TreeFiles, invocation: Invocation): ShellLine[] | undefined {
  const { program, args } = invocation
  if (program === "tox") return toxLines(files, invocation)
  if (program === "nox") return noxLines(files, invocation)
  const [verb, next] = operandsOf(args, TAKES_VALUE)
  if (program === "hatch" && verb === "test") return [{ line: "pytest", cwd: invocation.cwd }]
  const isToolRun = program === "uv" && verb === "tool" && next === "run"
  if (program !== "uvx" && program !== "poe" && !isToolRun && !(WRAPPER.test(program) && verb === "run"))
    return undefined
  const rest = WRAPPER.test(program) ? args.slice(args.indexOf("run") + 1) : args
  const [name] = operandsOf(rest, TAKES_VALUE)
  if (name === undefined) return undefined
  const words = rest.slice(rest.indexOf(name))
  const own = args.slice(0, args.length - words.length)
  const cwd = pathFrom(invocation.cwd, valuesOf(own, "--directory", "-C")[0] ?? ".") ?? invocation.cwd
  const manifest = nearestFile(files, cwd, program === "pipenv" ? "Pipfile" : "pyproject.toml")
  const tasks = taskLines(tasksOf(program, settingsIn(files, manifest), name), name.replace(/^.*:/, ""), words.slice(1))
  if (tasks.length > 0) return tasks.map((line) => ({ line, cwd: parentOf(manifest ?? "") }))
  const start = own.includes("-m") ? ["python", "-m"] : name.endsWith(".py") ? ["python"] : []
  // The tool's version may follow its name, and Hatch's environment may come before it.
  const bare = name.replace(/(@|==).*|^[\w.-]*:/, "")
  return [{ line: lineOf([...start, bare, ...words.slice(1)]), cwd }]
}

function lineOf(words: string[]): string {
  return words.map(shellQuote).join(" ")
}

function tasksOf(program: string, settings: SettingsTable, name: string): SettingsTable {
  if (program === "pipenv") return tableAt(settings, "scripts")
  const tool = tableAt(settings, "tool", program)
  if (program !== "hatch") return tableAt(tool.tasks ?? (program === "poetry" ? {} : tool.scripts))
  const scriptsOf = (env: string): SettingsTable => tableAt(tool, "envs", env, "scripts")
  return { ...scriptsOf("default"), ...scriptsOf(name.split(":")[0] ?? "") }
}

/** A task is a line, a list of lines or a table of them, and a line may start with the name of another task. */
function taskLines(tasks: SettingsTable, name: string, args: string[]): string[] {
  const { [name]: task, ...others } = Object.hasOwn(tasks, name) ? tasks : {}
  const steps = isTable(task)
    ? [
        Array.isArray(task.cmd) ? lineOf(listOf(task.cmd)) : task.cmd,
        task.shell,
        task.composite,
        task.sequence,
        task.chain,
      ]
    : task
  return stringsUnder(steps).flatMap((step) => {
    const filled = step.replace(/\{args(?::([^}]*))?\}/g, (_, fallback = "") => lineOf(args) || fallback)
    const line = step.includes("{args") ? filled : `${step} ${lineOf(args)}`.trim()
    const [first = "", ...rest] = line.split(/\s+/)
    return Object.hasOwn(others, first) ? taskLines(others, first, rest) : [line]
  })
}

function toxLines(files: TreeFiles, { args, cwd }: Invocation): ShellLine[] {
  const [given] = valuesOf(args, "-c", "--conf")
  const path = given
    ? pathFrom(cwd, given)
    : nearestFile(files, cwd, "tox.ini", "tox.toml", "pyproject.toml", "setup.cfg")
  const whole = settingsIn(files, path)
  const inner = tableAt(valueAt(whole, "tool", "tox") ?? whole)
  const settings =
    typeof inner.legacy_tox_ini === "string" ? tableAt(parseSettings("tox.ini", inner.legacy_tox_ini)) : inner
  const core = tableAt(settings.tox ?? settings["tox:tox"] ?? settings)
  const asked = valuesOf(args, "-e").flatMap(listOf)
  const names = asked.length > 0 ? asked : listOf(core.envlist ?? core.env_list)
  const passed = args.includes("--") ? lineOf(args.slice(args.indexOf("--") + 1)) : ""
  const filled = (text: string): string =>
    text
      .replace(/\{(toxinidir|tox_root)\}/g, ".")
      .replace(/\{env_?python\}/g, "python")
      .replace(/\{posargs(?::([^}]*))?\}/g, (_, fallback = "") => passed || fallback)
  return (names.length > 0 ? names : [""]).flatMap((name) => {
    const own = settings[`testenv:${name}`] ?? valueAt(settings, "env", name)
    const env = { ...tableAt(settings.testenv ?? settings.env_run_base), ...tableAt(own) }
    const lines = [env.commands_pre, env.commands, env.commands_post].flatMap((commands) => {
      if (Array.isArray(commands)) return commands.map((words) => lineOf(listOf(words)))
      const text = String(commands ?? "").replace(/\{\[([^\]]+)\](\w+)\}/g, (_, section, key) =>
        String(valueAt(settings, section, key) ?? ""),
      )
      // A line may start with the factors that it is for, and with `-` or `!` for what its exit code means.
      return text
        .replaceAll("\\\n", " ")
        .split("\n")
        .map((line) => line.replace(/^([\w!,{}.-]+: +)?([-!] *)?/, ""))
    })
    const folder = pathFrom(parentOf(path ?? ""), filled(String(env.changedir ?? env.change_dir ?? "."))) ?? cwd
    return lines.filter(Boolean).map((line) => ({ line: filled(line), cwd: folder }))
  })
}

/** The `run` calls of the sessions asked for, and of functions that are no sessions, which any of them may call. */
function noxLines(files: TreeFiles, { args, cwd }: Invocation): ShellLine[] {
  const path = pathFrom(cwd, valuesOf(args, "-f", "--noxfile")[0] ?? "noxfile.py") ?? ""
  const text = files.text(path) ?? ""
  const picks = valuesOf(args, "-s", "-e", "--session", "--sessions")
  const asked = picks.length > 0 ? [...picks, ...args].map((word) => word.replace(/(-[\d.]+)?(\(.*)?$/, "")) : undefined
  const lines: ShellLine[] = []
  visitNodes(parserOf("python"), text, ["DecoratedStatement", "CallExpression"], (node) => {
    if (node.name === "DecoratedStatement") {
      const decorators = node.getChildren("Decorator").map((each) => callOf(text, each))
      const session = decorators.find(({ name }) => name === "session")
      const named = stringOf(text, session?.keywords.get("name"))
      return !session || !asked || asked.includes(named ?? sourceOf(text, node.lastChild?.getChild("VariableName")))
    }
    const call = callOf(text, node)
    const words = call.args.flatMap((word) => stringOf(text, word) ?? [])
    if (call.name === "run" && words.length > 0) lines.push({ line: lineOf(words), cwd: parentOf(path) })
    return true
  })
  return lines
}
