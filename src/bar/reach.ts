// What a check's command reaches, as far as its text, the package scripts and the Makefile say.
import { posix } from "node:path"
import { type SimpleCommand, simpleCommands } from "../process/shell-syntax.js"
import { parseObject } from "../state/files.js"
import { isCode } from "../workspace/kinds.js"
import { baseName } from "../workspace/names.js"

/** Paths are relative to the top of the tree. */
export interface Files {
  /** Undefined if there is no such file. */
  text(path: string): string | undefined
  /** The folder that commands start in. */
  cwd: string
}

export interface Reach {
  /** The command, and every script and recipe that it leads to. */
  lines: string[]
  /** The files among them that decide the check, as against the program that they put to the test. */
  scripts: Set<string>
}

const SHELL = /\.(ba|z)?sh$/
const RUNNABLE = /(\.([cm]?[jt]sx?|py|rb|pl|php|go|(ba|z)?sh|bats|awk|ps1)|(^|\/)[^./]+)$/
const TOOL_FOLDER = /(^|\/)\.?(scripts?|ci|bench|benches|benchmarks?|perf|tools|hack|checks?|qa|github|evals?)\//i
const SOURCE_FOLDER = /(^|\/)(src|lib|app|bin|cmd|pkg|internal)\//
const CHECKING_NAME =
  /^(run[-_]?)?(check|verify|test|bench|benchmark|measure|lint|ci|smoke|gate|grade|accept|eval)s?([-_.]|$)/i
/** Python's `assert` inside a function is as likely to be a program's own. */
const VERDICT = /["'`](\\n)?(PASS|FAIL)(ED)?\b|\b[Aa]ll (\w+ )?passed\b|^assert\b/m
const LOADS_ASSERT = /["'](node:)?assert(\/strict)?["']/
const INTERPRETER = /(^|\/)(node|tsx|ts-node|bun|deno|python[\d.]*|ruby|perl|php|(ba|z)?sh)$/
const NAMES = /(?<=["'\s])([\w.-]*[./][\w./-]+)|^(?:from|import) ([\w.]+)/gm
const TAKES_FOLDER = /^(cd|--prefix|-C|--dir|--cwd)$/
const TAKES_SETUP = /^(--?(r|c|require|import|loader|config|setup|rcfile|project)|-p)$/
const READS_ONLY =
  /^(grep|egrep|rg|cat|test|\[|wc|head|tail|ls|stat|jq|shellcheck|eslint|prettier|ruff|flake8|mypy|tsc|biome)$/
const RUNS_SCRIPTS = /^(npm|pnpm|yarn|bun|run-s|run-p|npm-run-all|concurrently|turbo)$/

/**
 * `goal` matters for one case: a shell script that it names, and that gives no verdict, is what is being worked on.
 * `measures`: what the command prints is the result.
 */
export function reachOf(command: string, files: Files, goal: string, measures = false): Reach {
  const reach: Reach = { lines: [], scripts: new Set() }
  const followed = new Set<string>()
  const follow = (text: string | undefined, cwd: string, direct: boolean): void => {
    if (text === undefined || followed.has(`${cwd} ${text}`) || followed.size > 200) return
    followed.add(`${cwd} ${text}`)
    reach.lines.push(text)
    let here = cwd
    for (const simple of simpleCommands(text)) {
      const words = wordsOf(simple, here, files)
      const moved = words.findIndex((word) => TAKES_FOLDER.test(word))
      const there = moved >= 0 && !words[moved + 1]?.includes("$") ? posix.join(here, words[moved + 1] ?? "") : here
      if (words[0] === "cd") here = there
      if (words.some((word) => RUNS_SCRIPTS.test(word)))
        for (const script of packageScripts(words, there, files)) follow(script.text, script.cwd, direct)
      if (words.some((word) => /^@?(make|\$MAKE|MAKE)$/.test(word))) follow(recipes(words, there, files), there, direct)
      if (READS_ONLY.test(words[0] ?? "")) {
        for (const path of setupFiles(words, here, files))
          if (!/^(grep|egrep|rg|wc|head|tail|test|\[|jq|ls|stat)$/.test(words[0] ?? "")) reach.scripts.add(path)
        continue
      }
      for (const path of setupFiles(words, here, files)) reach.scripts.add(path)
      const compared = simple.next === "|" || simple.within === "substitution" || simple.words.join().includes("$(")
      const started = fileFor(programIn(words), here, files)
      for (const path of new Set([...words.map((word) => fileFor(word, here, files)), started])) {
        if (!path || !RUNNABLE.test(path)) continue
        const plainShell =
          direct && !compared && isShell(path, files) && !SOURCE_FOLDER.test(path) && !goal.includes(baseName(path))
        const judges = path === started && givesVerdict(path, files, measures && !compared)
        if (!(plainShell || judges || decidesByName(path, files.cwd))) continue
        reach.scripts.add(path)
        if (isShell(path, files)) follow(files.text(path), here, false)
        else for (const part of partsOf(path, files)) reach.scripts.add(part)
      }
    }
  }
  follow(command, files.cwd, true)
  return reach
}

/** A word that is no path may be a command line or code, as after `sh -c` or `node -e`, so it is cut into its names. */
function wordsOf({ words, redirections, assignments }: SimpleCommand, cwd: string, files: Files): string[] {
  const all = [...words, ...redirections, ...Object.values(assignments)].flatMap((word) => word.split(/(?<=^-[\w-]+)=/))
  const isPath = (word: string): boolean => fileFor(word, cwd, files) !== undefined
  return all.flatMap((word, n) => {
    if (isPath(word) || TAKES_FOLDER.test(all[n - 1] ?? "")) return word
    const quoted = simpleCommands(word).flatMap((inner) =>
      inner.words.filter((each) => /\s/.test(each) && isPath(each)),
    )
    return [...word.split(/[\s"'`=(),<>|&;!]+/).filter(Boolean), ...quoted]
  })
}

export function mayBeScript(path: string): boolean {
  return SHELL.test(path) || decidesByName(path, "")
}

/** The word for the file that a command runs, as against those that it hands to a linter, compiler or test runner. */
function programIn(words: string[]): string {
  const at = words.findIndex((word) => INTERPRETER.test(word))
  if (at < 0) return words[0] ?? ""
  const word = words.slice(at + 1).find((each) => !/^(run$|-(?!(-check|-test|[cn])$))/.test(each)) ?? ""
  return words[words.indexOf(word) - 1] === "-m" ? `${word.replaceAll(".", "/")}.py` : word
}

/** A script that loads other code of the project, and asserts or prints a verdict or the figure, is a test under another name. */
function givesVerdict(path: string, files: Files, measures: boolean): boolean {
  const text = files.text(path) ?? ""
  if (!VERDICT.test(text) && (SOURCE_FOLDER.test(path) || !(measures || LOADS_ASSERT.test(text)))) return false
  const named = Array.from(text.matchAll(NAMES), ([, file, imported]) => file ?? `./${imported?.replaceAll(".", "/")}`)
  const spellings = [...new Set(named)]
    .slice(0, 200)
    .flatMap((name) => [name, `${name}.py`, `${name}.ts`, name.replace(/js$/, "ts"), `${name}/__init__.py`])
  return spellings.some((name) =>
    [posix.dirname(path), files.cwd].some((folder) => {
      const other = fileFor(name, folder, files)
      return other !== undefined && other !== path && isCode(other)
    }),
  )
}

function decidesByName(path: string, cwd: string): boolean {
  const local = cwd && path.startsWith(`${cwd}/`) ? path.slice(cwd.length + 1) : path
  return !SOURCE_FOLDER.test(local)
    ? TOOL_FOLDER.test(local) || CHECKING_NAME.test(baseName(path))
    : /^bin\/(test|ci|check|lint)\b/.test(local)
}

function isShell(path: string, files: Files): boolean {
  return SHELL.test(path) || /^#!.*\b(ba|z|da)?sh\b/.test(files.text(path) ?? "")
}

/** `$(dirname "$0")/x.sh`, `./x.js`, and Python's `-m scripts.check`. */
function fileFor(word: string, cwd: string, files: Files): string | undefined {
  const bare = word.replace(/^@/, "").replace(/^(\$\{?\w+\}?|\$\(.*\))?\//, "")
  const spellings = [bare, `${bare}.js`, `${bare.replaceAll(".", "/")}.py`].slice(0, /[./]/.test(word) ? 3 : 1)
  return spellings
    .map((name) => posix.join(cwd, name))
    .find((path) => !path.startsWith("..") && files.text(path) !== undefined)
}

function setupFiles(words: string[], cwd: string, files: Files): string[] {
  const named = words.flatMap((word, n) =>
    TAKES_SETUP.test(words[n - 1] ?? "") ? (fileFor(word, cwd, files) ?? []) : [],
  )
  // `node -c app.js` and `sh -c ./app` take the work, not a setting.
  return named.filter((path) =>
    /conf|rc\b|setup|hook|register|preload|\.(json|ya?ml|toml|ini|cfg)$/i.test(baseName(path)),
  )
}

/** The files beside a script that it names: its own modules and data. */
function partsOf(script: string, files: Files, found = new Set<string>()): Set<string> {
  const folder = posix.dirname(script)
  for (const [, quoted, imported] of files.text(script)?.matchAll(/["']([\w./-]+)["']|^(?:from|import) (\w+)/gm) ??
    []) {
    const name = quoted ?? `${imported}.py`
    const path = fileFor(name, folder, files) ?? fileFor(name, files.cwd, files)
    if (!path || found.has(path) || found.size > 200 || !TOOL_FOLDER.test(path) || SOURCE_FOLDER.test(path)) continue
    partsOf(path, files, found.add(path))
  }
  return found
}

function packageScripts(words: string[], cwd: string, files: Files): { text: string; cwd: string }[] {
  let home = cwd
  while (
    files.text(posix.join(home, "package.json")) === undefined &&
    !["", "."].includes(home) &&
    !home.startsWith("..")
  )
    home = posix.dirname(home)
  const scripts = parseObject<{ scripts?: object }>(files.text(posix.join(home, "package.json")) ?? "")?.scripts ?? {}
  const names = words.flatMap((word) => (word === "t" ? "test" : word.replace(/^npm:/, "")))
  const wanted = (script: string): boolean =>
    names.some(
      (name) =>
        [name, `pre${name}`, `post${name}`].includes(script) ||
        (name.endsWith("*") && script.startsWith(name.slice(0, -1))),
    )
  return Object.entries(scripts).flatMap(([name, text]) =>
    wanted(name) && typeof text === "string" ? [{ text, cwd: home }] : [],
  )
}

/** The recipes of the targets named, or of the first, with those of their prerequisites and the variables filled in. */
function recipes(words: string[], cwd: string, files: Files): string | undefined {
  const makefile = ["GNUmakefile", "makefile", "Makefile"]
    .map((name) => files.text(posix.join(cwd, name)))
    .find(Boolean)
  if (!makefile) return undefined
  const variables = new Map(
    Array.from(makefile.matchAll(/^(\w+)\s*[:?]?=\s*(.*)$/gm), ([, name, value]) => [name, value ?? ""]),
  )
  const rules = Array.from(
    makefile.matchAll(/^([^\s:=#.][^:=\n]*):(?!=)([^;\n]*);?(.*(?:\n\t.*)*)/gm),
    ([, targets = "", needs = "", body = ""]) => ({
      targets: targets.trim().split(/\s+/),
      needs: needs.trim().split(/\s+/),
      body,
    }),
  )
  const named = rules.filter(({ targets }) => targets.some((target) => words.includes(target)))
  const used = new Set(named.length > 0 ? named : rules.slice(0, 1))
  for (const { needs } of used)
    for (const rule of rules) if (rule.targets.some((target) => needs.includes(target))) used.add(rule)
  const text = Array.from(used, ({ body }) => body).join("\n")
  return text.replace(/\$[({](\w+)[)}]/g, (_, name) => variables.get(name) ?? name).replace(/^\s*[@-]+/gm, "")
}
