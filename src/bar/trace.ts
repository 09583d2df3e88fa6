// Follows a check's command through shell scripts, package scripts and recipes, to the tools and files that it ends in.
import { posix } from "node:path"
import type { Command, Tool } from "../ecosystems/ecosystem.js"
import { pathFrom } from "../ecosystems/paths.js"
import { BUILTINS, type SimpleCommand, simpleCommands } from "../process/shell-syntax.js"
import { baseName, parentOf } from "../workspace/names.js"
import type { Graph } from "./graph.js"
import { type Purpose, purposeOf, type Start } from "./purpose.js"
import { ShellScope } from "./shell-scope.js"
import { isShellScript } from "./sources.js"

export interface Trace {
  commands: Command[]
  tools: Tool[]
  /** The files of the tree that it runs. */
  started: Map<string, Purpose>
  /** Files that a flag names as settings. */
  settings: Set<string>
  /** Files that it searches, counts, lints or compiles, or hands to a script that checks them. */
  subjects: Set<string>
  /** The other files that its lines name, each with the script that names it, or "" for the command itself. */
  inputs: [path: string, script: string][]
  /** Folders and globs, as `subjects` has files. */
  subjectFolders: Set<string>
  /** Those that only a compiler or a build tool is given. It reads the code there, and not every file. */
  compiledFolders: Set<string>
  /** Whether it may run the project's code, as against only reading it. */
  runsCode: boolean
}

const MAX_LINES = 2000
const SHELL = /^((ba|z|da)?sh|source|\.)$/
const INTERPRETER = /^(node|python[\d.]*|ruby|perl|php|lua|Rscript|elixir|swift|pwsh|g?awk)$/
const WRAPPER = /^(env|exec|command|time|timeout|nice|nohup|xargs|stdbuf|xvfb-run)$/
const INSPECTS =
  /^(e?grep|rg|wc|ls|find|stat|test|\[\[?|jq|yq|head|tail|shellcheck|rubocop|semgrep|phpstan|codespell|vale|\w*lint[\w-]*)$/
const PLUMBING = /^(cat|sort|uniq|cut|tr|tee|sed|diff|cmp|git|mkdir|mktemp|rm|dirname|basename|for)$/
/** Their arguments are no files that they read. */
const READS_NOTHING = /^(echo|printf|mkdir|rm|touch|chmod|tee|dirname|basename|export|local|set|trap)$/
const SETTINGS_FLAG = /^(-[cf]|--(config|rcfile|rules?|schema|file|baseline|ignore-path)(-file)?)$/

export function traceLine(
  graph: Graph,
  line: string,
  { measures = false, prepares = false, cwd = graph.cwd } = {},
): Trace {
  const tracer = new Tracer(graph, measures)
  tracer.follow(line, new ShellScope(cwd, ""), { isCompared: false, prepares })
  return tracer.trace
}

class Tracer {
  readonly trace: Trace = {
    commands: [],
    tools: [],
    started: new Map(),
    settings: new Set(),
    subjects: new Set(),
    inputs: [],
    subjectFolders: new Set(),
    compiledFolders: new Set(),
    runsCode: false,
  }
  private readonly followed = new Set<string>()

  constructor(
    private readonly graph: Graph,
    private readonly measures: boolean,
  ) {}

  follow(line: string, scope: ShellScope, outer: Omit<Start, "measures">): void {
    const key = `${scope.cwd}\0${line}`
    if (this.followed.has(key) || this.followed.size > MAX_LINES) return
    this.followed.add(key)
    const simples = simpleCommands(line)
    const last = simples.findLastIndex(
      ({ words: [name = ""], within }) => within !== "substitution" && !BUILTINS.has(name),
    )
    let looped: string[] = []
    for (const [at, simple] of simples.entries()) {
      const command = unwrapped(scope.commandOf(simple))
      const start = {
        isCompared: outer.isCompared || isCompared(simple, simples[at + 1]),
        prepares: outer.prepares || at < last,
      }
      if (command.words[0] === "for") looped = command.words.slice(1).flatMap((word) => this.filesFor(word, scope))
      for (const each of simple.within === "line" ? [command] : withEach(command, looped))
        if (each.words.length > 0) this.run(each, scope, start, simple.pipeline)
      for (const file of simple.redirections.flatMap((word) => this.fileFor(scope.expanded(word), scope) ?? []))
        if (!simple.pipeline.match(/>\s*(\S+)/)?.[1]?.endsWith(baseName(file)))
          this.trace.inputs.push([file, scope.script])
      scope.pass(simple)
    }
  }

  private run(command: Command, scope: ShellScope, start: Omit<Start, "measures">, pipeline: string): void {
    const { graph, trace } = this
    const [first = "", ...args] = command.words
    const name = baseName(first)
    trace.commands.push(command)
    const inline = SHELL.test(name) ? args.findIndex((word) => /^-\w*c$/.test(word)) : -1
    if (inline >= 0) {
      this.follow(args[inline + 1] ?? "", scope.inner(), start)
      return
    }

    const tools = [...graph.projects.values()].flatMap((project) => project.tool(command) ?? [])
    const lines = graph.ask((project) => project.expand(command))
    trace.tools.push(...tools)
    trace.runsCode ||= tools.some(({ kind }) => kind === "tests")
    for (const [at, { line, cwd }] of (lines ?? []).entries()) {
      const prepares = start.prepares || at + 1 < (lines?.length ?? 0)
      this.follow(line, scope.inner(cwd), { ...start, prepares })
    }
    const program =
      graph.ask((project) => project.program(command)) ??
      (tools.length > 0 || lines ? undefined : this.programOf(command, scope))
    if (lines && !program) return
    const purpose = program && this.start(program, scope, start, /^(\.|source)$/.test(name))
    const inspects = tools.length > 0 ? tools.every(({ kind }) => kind !== "tests") : INSPECTS.test(name)
    if (!program && tools.length === 0) {
      trace.runsCode ||= !(inspects || BUILTINS.has(name) || PLUMBING.test(name))
      if (INTERPRETER.test(name)) this.readInlineCode(args.length > 1 ? args.join(" ") : pipeline, scope)
    }
    if (READS_NOTHING.test(name) || (tools.length > 0 && !inspects && !program)) return

    const words = args.flatMap((word) => word.split(/(?<=^-[\w-]+)=/))
    for (const [at, word] of words.entries()) {
      const file = this.fileFor(word, scope)
      const isSetting = SETTINGS_FLAG.test(words[at - 1] ?? "") && !/^(test|\[\[?|wc|grep)$/.test(name)
      // The worker's program may be given anything, but what is compared with its output depends on its input.
      const isSubject = purpose ? purpose !== "check" && !start.isCompared : inspects
      if (file === program && file) continue
      if (!file && !isSubject && (name === "for" || purpose))
        for (const path of this.filesFor(word, scope))
          trace.inputs.push([path, purpose === "check" ? (program as string) : scope.script])
      else if (!file) {
        const folder = this.folderFor(word, scope)
        const compiles = tools.length > 0 && tools.every(({ kind }) => kind === "build")
        if (folder !== undefined && (isSubject || !scope.script))
          (compiles ? trace.compiledFolders : trace.subjectFolders).add(folder)
      } else if (isSetting && !graph.isCode(file) && (!purpose || purpose === "check")) trace.settings.add(file)
      else if (isSubject) trace.subjects.add(file)
      else trace.inputs.push([file, purpose === "check" ? (program as string) : scope.script])
    }
  }

  private start(
    program: string,
    scope: ShellScope,
    start: Omit<Start, "measures">,
    isSourced: boolean,
  ): Purpose | undefined {
    const { graph, trace } = this
    const text = graph.files.text(program) ?? ""
    // A library of functions may be the tests' or the work's, which is weighed as for any import.
    if (isSourced && scope.script) {
      this.follow(text, scope, start)
      return undefined
    }
    const purpose = purposeOf(graph, program, { ...start, measures: this.measures })
    // A script that is put to the test anywhere is no judge of it.
    if (trace.started.get(program) !== "program") trace.started.set(program, purpose)
    if (purpose !== "program" && isShellScript(graph.files, program))
      this.follow(text, new ShellScope(scope.cwd, program), { ...start, isCompared: false })
    else trace.runsCode = true
    return purpose
  }

  private programOf({ words: [first = "", ...args] }: Command, scope: ShellScope): string | undefined {
    const name = baseName(first)
    if (!SHELL.test(name) && !INTERPRETER.test(name))
      return first.includes("/") ? this.fileFor(first, scope) : undefined
    // These only check its syntax.
    if (args.some((word) => /^(-[cn]|--check)$/.test(word))) return undefined
    return args.map((word) => this.fileFor(word, scope)).find(Boolean)
  }

  /** Code on the command line, as after `node -e`, is the check, and the modules that it names are under test. */
  private readInlineCode(code: string, scope: ShellScope): void {
    for (const word of new Set(code.match(/[\w./-]+/g))) {
      const module = word.replaceAll(".", "/")
      const spellings = [word, `${word}.js`, `${module}.py`, `${module}/__init__.py`]
      const file = spellings.map((each) => this.fileFor(each, scope)).find(Boolean)
      if (file && this.graph.isCode(file)) this.trace.subjects.add(file)
      else if (file) this.trace.inputs.push([file, scope.script])
    }
  }

  /** The files that a word names, as a path, a folder or a glob. */
  private filesFor(word: string, scope: ShellScope): readonly string[] {
    const [file, listed] = [this.fileFor(word, scope), this.folderFor(word, scope)]
    return file ? [file] : listed ? this.graph.filesIn(listed) : []
  }

  private folderFor(word: string, { cwd }: ShellScope): string | undefined {
    const path = word && word.length < 500 ? pathFrom(cwd, word) : undefined
    const isListed = path !== undefined && (this.graph.isFolder(path) || /^[\w./-]*\*[\w./*-]*$/.test(path))
    return isListed ? path : undefined
  }

  private fileFor(word: string, { cwd, script }: ShellScope): string | undefined {
    // A variable that could not be worked out most often holds the script's folder or the project's.
    const bare = word.replace(/^.*(\$\w+|[)}])\//, "")
    const folders = bare === word ? [cwd] : [parentOf(script), cwd, this.graph.cwd]
    return folders
      .map((folder) => pathFrom(folder, posix.normalize(bare)))
      .find((path) => path && this.graph.files.has(path))
  }
}

/** In a `for` loop over `files`, a variable with no other value stands for each of them. */
function withEach(command: Command, files: string[]): Command[] {
  const variable = /^(\.\/)?\$(\w+|\{\w+\})$/
  if (files.length === 0 || !command.words.some((word) => variable.test(word))) return [command]
  return files.slice(0, MAX_LINES).map((file) => {
    const path = `./${posix.relative(`/${command.cwd}`, `/${file}`)}`
    return { ...command, words: command.words.map((word) => (variable.test(word) ? path : word)) }
  })
}

/** Whether the line looks at what the command prints, and not only at its exit code. */
function isCompared({ next, within, pipeline }: SimpleCommand, following: SimpleCommand | undefined): boolean {
  if (within === "substitution" || /(?<!2)>\s*(?!\/dev\/null|&|\S*log\b)\S/.test(pipeline)) return true
  return next === "|" && !/^(tee|tail|head|cat)$/.test(following?.words[0] ?? "")
}

/** The command behind programs such as `env` and `timeout`. */
function unwrapped(command: Command): Command {
  const [first = "", ...rest] = command.words
  if (!WRAPPER.test(baseName(first)) || (first === "command" && rest[0] === "-v")) return command
  const at = rest.findIndex(
    (word, n) => !/^(-|[\d.]+[smhd]?$|\w+=|\{\}$)/.test(word) && !/^-[us]$/.test(rest[n - 1] ?? ""),
  )
  const assigned = rest.slice(0, at).flatMap((word) => (/^\w+=/.test(word) ? [word.split(/=(.*)/s, 2)] : []))
  const variables = { ...command.variables, ...Object.fromEntries(assigned) }
  return unwrapped({ ...command, variables, words: at < 0 ? [] : rest.slice(at) })
}
