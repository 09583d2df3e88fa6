import { type Command, forEachChild, parse, type SyntaxNode } from "unbash"

/** One program that a shell line starts. `for` and `[[` count as programs. */
export interface SimpleCommand {
  /** The leading `NAME=value` words. */
  assignments: Record<string, string>
  /** The program and its arguments, unquoted, without redirections. Expansions stay as they were written. */
  words: string[]
  /** The same words with their quotes. */
  written: string[]
  /** The files of its redirections, and the text of its here-documents. */
  redirections: string[]
  /** The source of the pipeline that it is part of, with any `!`. */
  pipeline: string
  /** The operator after it: `&&`, `||`, `|`, or `;` for any other. */
  next: string
  /** A "branch" is inside `if`, `case`, a loop or a function, and so may never run. */
  within: "line" | "branch" | "substitution"
  endsSubshell?: boolean
}

type Position = Pick<SimpleCommand, "pipeline" | "within"> & { source: string }

export const BUILTINS = new Set(
  `. : [ [[ alias bg break builtin cd command continue declare echo eval exec exit export false fg getopts hash jobs
  kill let local popd printf pushd pwd read readonly return set shift shopt source test time times trap true type typeset
  ulimit umask unalias unset wait`.split(/\s+/),
)
/** A word whose value only the shell can work out. */
export const NOT_LITERAL = /[$`*?[{~]/

/** Thousands of nested `$(` would overflow the stack. */
const MAX_DEPTH = 200
const BRANCHING = /^(If|For|ArithmeticFor|While|Select|Case|Function)$/

/** The commands of a line or script of sh, in order. Past a syntax error, they are those that can still be made out. */
export function simpleCommands(line: string): SimpleCommand[] {
  const commands: SimpleCommand[] = []
  const visit = (node: SyntaxNode, outer: Position, depth = 0): void => {
    if (depth > MAX_DEPTH) return
    const position = positionOf(node, outer)
    if (node.type === "Command") commands.push(simpleCommand(node, position))
    if (node.type === "For")
      commands.push(keyword(["for", ...(node.wordlist ?? []).map(({ value }) => value)], position))
    if (node.type === "TestCommand") commands.push(keyword(["[["], position))
    const operators = "operators" in node ? [...node.operators] : []
    const lastHere = () => commands.findLast(({ within }) => within !== "substitution" || position.within === within)
    forEachChild(node, (child) => {
      visit(child, position, depth + 1)
      const last = operators.length > 0 && child.type !== "Negation" && child.type !== "Time" && lastHere()
      if (last) last.next = operators.shift()?.replace("|&", "|") ?? ";"
    })
    // As in `while read line; do …; done < list`.
    const inputs = node.type === "Redirected" ? node.redirects.filter(({ operator }) => operator === "<") : []
    for (const each of inputs) if ("target" in each) lastHere()?.redirections.push(each.target?.value ?? "")
    if (node.type === "Subshell") Object.assign(lastHere() ?? {}, { endsSubshell: true })
  }
  // To cmd.exe a backslash is part of a path, where the parser would drop it.
  const script = parse(process.platform === "win32" ? line.replace(/\\(?!")/g, "/") : line)
  for (const statement of script.commands) visit(statement, { source: line, pipeline: "", within: "line" })
  return commands
}

function positionOf(node: SyntaxNode, outer: Position): Position {
  if (node.type === "Script") return { source: node.source ?? outer.source, pipeline: "", within: "substitution" }
  if (node.type === "Statement") return { ...outer, pipeline: "" }
  if (BRANCHING.test(node.type) && outer.within === "line") return { ...outer, within: "branch" }
  const startsPipeline = !outer.pipeline && /^(Pipeline|Command|TestCommand)$/.test(node.type)
  return startsPipeline ? { ...outer, pipeline: outer.source.slice(node.pos, node.end) } : outer
}

function simpleCommand({ name, args, prefix, redirects }: Command, position: Position): SimpleCommand {
  const words = name ? [name, ...args] : []
  const assigned = prefix.filter((node) => node.type === "Assignment")
  return {
    ...keyword([], position),
    assignments: Object.fromEntries(
      assigned.map(({ name, value, text }) => [name, "value" in value ? value.value : text]),
    ),
    words: words.map((word) => (word.type === "Word" ? word.value : word.text)),
    written: words.map(({ pos, end }) => position.source.slice(pos, end)),
    redirections: redirects.map((each) => (each.type === "HereDoc" ? each.body.text : (each.target?.value ?? ""))),
  }
}

function keyword(words: string[], { pipeline, within }: Position): SimpleCommand {
  return { assignments: {}, words, written: words, redirections: [], pipeline, next: ";", within }
}

/** The commands whose exit codes decide the line's, without those that only yield a word, as in `$(date)`. */
export function outerCommands(line: string): SimpleCommand[] {
  return simpleCommands(line).filter(({ words, within }) => words.length > 0 && within !== "substitution")
}
