// The lines behind package managers, task runners and wrappers.
import { childOf } from "../../workspace/names.js"
import type { Command, ShellLine } from "../ecosystem.js"
import { pathFrom } from "../paths.js"
import { stringsUnder, tableOf } from "../values.js"
import { programName, readArguments } from "./arguments.js"
import { matching } from "./files.js"
import { interpreterArguments } from "./interpreters.js"
import { dependenciesOf, type Package, type Packages } from "./packages.js"

/** Programs that run the rest of their arguments, with those of their own flags that take a value. */
const WRAPPERS: Record<string, RegExp> = {
  npx: /^(p|package)$/,
  pnpx: /^(p|package)$/,
  bunx: /^(p|package)$/,
  corepack: /^$/,
  "cross-env": /^$/,
  dotenv: /^[ev]$/,
  "env-cmd": /^(f|file|e|environments)$/,
  c8: /^([rxnoec]|reporter|include|exclude|extension|src|config|lines|branches|functions|statements|.*-dir(ectory)?)$/,
  nyc: /^([rxnie]|reporter|include|exclude|extension|require|nycrc-path|lines|branches|functions|statements|.*-dir)$/,
}
const MANAGER_VALUED =
  /^(C|F|prefix|dir|cwd|workspace|filter|include|exclude|from|loglevel|reporter|.*concurrency|jobs)$/
const OWN_COMMANDS = /^(i|install|ci|add|remove|update|audit|pack|publish|ls|list|outdated|why|view|config|link)$/

export function expand(tree: Packages, command: Command): ShellLine[] | undefined {
  const { cwd, words } = command
  const [name, args, home] = [programName(words[0]), words.slice(1), tree.around(cwd)]
  const wrapper = Object.hasOwn(WRAPPERS, name) && WRAPPERS[name]
  if (wrapper) return [lineOf(readArguments(args, wrapper, true).rest, cwd)]
  const interpreted = interpreterArguments(words)
  if (interpreted?.rest[0]?.includes("node_modules/") && !interpreted.has("test"))
    return [lineOf(interpreted.rest, cwd)]
  if (!home) return undefined
  switch (name) {
    case "npm":
    case "pnpm":
    case "yarn":
    case "bun":
      return managed(tree, name, args, cwd)
    case "node":
      return interpreted?.has("run")
        ? scriptLines(home, interpreted.values("run")[0] ?? "", interpreted.rest)
        : undefined
    case "deno":
      return args[0] === "task" ? scriptLines(home, args[1] ?? "", args.slice(2)) : undefined
    case "run-s":
    case "run-p":
    case "npm-run-all":
    case "npm-run-all2":
      return readArguments(args, /^(max-parallel|npm-path)$/).operands.flatMap((task) => matchingScripts(home, task))
    case "concurrently":
    case "start-server-and-test":
    case "start-test":
    case "cross-env-shell":
      return readArguments(args, /^([ncspm]|names|prefix(-colors)?|success|max-processes)$/).operands.flatMap(
        (line) => {
          const scripts = matchingScripts(home, line.replace(/^(npm|pnpm|yarn|bun):/, ""))
          return scripts.length > 0 ? scripts : { line, cwd }
        },
      )
    case "turbo":
    case "lerna":
    case "nx":
      return tasks(tree, home, args)
    default:
      return undefined
  }
}

/** A script with those that run before and after it. */
function scriptLines({ folder, scripts, manifest }: Package, name: string, args: string[] = []): ShellLine[] {
  if (!Object.hasOwn(scripts, name)) return []
  return [`pre${name}`, name, `post${name}`].flatMap((each) => {
    const script = scripts[each] === "wireit" ? tableOf(manifest.wireit)[each] : scripts[each]
    const needs = stringsUnder(tableOf(script).dependencies).map((needed) => `npm run ${needed}`)
    const passed = each === name && args.length > 0 ? ` ${lineOf(args, folder).line}` : ""
    const own = stringsUnder(tableOf(script).command ?? (needs.length > 0 ? [] : script)).map((line) => line + passed)
    return [...needs, ...own].map((line) => ({ line, cwd: folder }))
  })
}

function managed(tree: Packages, manager: string, args: string[], cwd: string): ShellLine[] | undefined {
  const valued = manager === "npm" ? new RegExp(`^w$|${MANAGER_VALUED.source}`) : MANAGER_VALUED
  const own = readArguments(args.slice(0, args.includes("--") ? args.indexOf("--") : undefined), valued)
  const here = pathFrom(cwd, own.values("prefix", "C", "dir", "cwd")[0] ?? ".") ?? cwd
  const home = tree.around(here)
  if (!home) return undefined
  const operands = [...own.operands]
  const filters = own.values("w", "workspace", "filter", "F", "include")
  let inAll = own.has("workspaces", "ws", "r", "recursive") || filters.length > 0
  if (/^(workspaces?|recursive)$/.test(operands[0] ?? "")) {
    inAll = true
    if (operands.shift() === "workspace") filters.push(operands.shift() ?? "")
    if (operands[0] === "foreach") operands.shift()
  }
  const verb = /^(run|run-script|exec|dlx|x)$/.test(operands[0] ?? "") ? operands.shift() : undefined
  if (
    !verb &&
    (OWN_COMMANDS.test(operands[0] ?? "") || (manager === "bun" && /^(test|build)$/.test(operands[0] ?? "")))
  )
    return undefined
  const root = tree.rootOf(home)
  const chosen = inAll ? selected(tree, root, filters) : [manager === "pnpm" && own.has("w") ? root : home]
  const targets = own.has("include-workspace-root") ? [root, ...chosen] : chosen
  const [word = args[args.indexOf("--") + 1] ?? ""] = operands
  const after = args.slice(args.indexOf(word, verb ? args.indexOf(verb) : 0) + 1)
  // npm keeps for itself the flags that stand before `--`.
  const ofNpm =
    operands.length > 0 ? [...operands.slice(1), ...after.slice(after.indexOf("--") + 1 || after.length)] : after
  const passed = manager === "npm" ? ofNpm : after.filter((each) => each !== "--")
  const script = !verb && /^(t|tst)$/.test(word) ? "test" : word
  if (!verb || verb.startsWith("run")) {
    const lines = targets.flatMap((target) =>
      /^\/.+\/$/.test(script) ? matchingScripts(target, script) : scriptLines(target, script, passed),
    )
    if (lines.length > 0 || manager === "npm") return lines
    if (manager === "bun" && /[./]/.test(word)) return undefined
  }
  return targets.map(({ folder }) => lineOf([word, ...passed], inAll ? folder : here))
}

/** The members of a workspace that filters name, by name or folder. A filter that cannot be told names them all. */
function selected(tree: Packages, root: Package, filters: string[]): Package[] {
  const members = tree.membersOf(root)
  const wanted = filters.filter((filter) => !filter.startsWith("!"))
  if (wanted.length === 0 || wanted.some((filter) => /\.\.\.|[[$]/.test(filter))) return members
  const globs = wanted.map((filter) => filter.replace(/^\{(.*)\}$/, "$1"))
  const byName = matching(globs.flatMap((glob) => [glob, `@*/${glob}`]))
  const byFolder = matching(globs.flatMap((glob) => [glob, `${glob}/*`]).map((glob) => pathFrom(root.folder, glob)))
  return [root, ...members].filter(({ manifest, folder }) => byName(String(manifest.name)) || byFolder(folder))
}

/** Turborepo, Lerna and Nx run a script in each member, after the tasks that it depends on. */
function tasks(tree: Packages, home: Package, args: string[]): ShellLine[] {
  const end = args.includes("--") ? args.indexOf("--") : args.length
  const own = readArguments(args.slice(0, end), /^(F|filter|scope|t|targets?|p|projects|concurrency|cache-dir)$/)
  const root = tree.rootOf(home)
  const { tasks, pipeline = tasks } = tree.settings(childOf(root.folder, "turbo.json"))
  const given = [...own.operands, ...own.values("t", "target", "targets")]
  const asked = new Set(given.flatMap((task) => [task, ...task.split(",")]))
  const names = new Set(asked)
  for (const name of names)
    for (const needed of stringsUnder(tableOf(tableOf(pipeline)[name]).dependsOn))
      names.add(needed.replace(/^\^|^.*#/, ""))
  const members = tree.membersOf(root).length > 0 ? selected(tree, root, own.values("F", "filter", "scope")) : [root]
  return [...names].flatMap((name) =>
    [...members, ...(tableOf(pipeline)[`//#${name}`] ? [root] : [])].flatMap((member) =>
      scriptLines(member, name, asked.has(name) ? args.slice(end + 1) : []),
    ),
  )
}

/** The scripts that `test:*` or `/^test:/` names. Words after the pattern are their arguments. */
function matchingScripts(home: Package, task: string): ShellLine[] {
  const [pattern = "", ...args] = task.split(" ").filter((word) => word !== "--")
  const glob = pattern.replace(/^\/\^?(.*?)(\.[*+])?\$?\/$/, "$1*")
  const fits = matching([glob])
  return Object.keys(home.scripts).flatMap((name) => (fits(name) ? scriptLines(home, name, args) : []))
}

/** A leading `NAME=value` stays an assignment. */
function lineOf(words: string[], cwd: string): ShellLine {
  const quoted = (word: string): string => (/^[\w./:@,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)
  return {
    line: words.map((word) => word.replace(/^(\w+=)?(.*)$/s, (_, name = "", rest) => name + quoted(rest))).join(" "),
    cwd,
  }
}

/** The names of the scripts that make a package's generated and built files, in the order to run them. */
export function buildScripts({ scripts }: Package): string[] {
  const build = ["build", "compile", "bundle"].find((name) => name in scripts)
  const called = stringsUnder([scripts[`pre${build}`], scripts[build ?? ""]]).flatMap((line) => line.split(/\s+/))
  const generate = ["generate", "codegen", "gen"].filter((name) => name in scripts && !called.includes(name))
  return [...generate, ...(build ? [build] : [])]
}

/** `members`, each after those of them that it depends on. */
export function inBuildOrder(members: Package[]): Package[] {
  const [ordered, seen] = [[] as Package[], new Set<Package>()]
  const visit = (member: Package): void => {
    if (seen.has(member)) return
    seen.add(member)
    const needs = dependenciesOf(member)
    members.filter(({ manifest }) => needs.includes(String(manifest.name))).forEach(visit)
    ordered.push(member)
  }
  members.forEach(visit)
  return ordered
}
