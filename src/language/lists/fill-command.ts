// Fields in a shell command. The command is parsed with a stand-in for each, to learn what quoting keeps it text there.
import { type Command, forEachChild, parse, type SyntaxNode } from "unbash"
import { LoopError } from "../../errors.js"
import { type BoundItem, fillText } from "../../plan/item.js"
import { brief } from "../../plan/syntax/phrase.js"
import { shellQuote } from "../../process/run.js"

interface UsedField {
  value: string
  written: string
  item: BoundItem
}

const STAND_IN = /\uE000(\d+)\uE001/g
const SHELL = /(?:^|\/)(?:(?:ba|da|z|k|a)?sh|su|npx|flock|script)$/
const INTERPRETER = /(?:^|\/)(?:node|deno|bun|tsx|python[\d.]*|perl|ruby|php|pwsh|powershell|fish|psql|mysql|Rscript)$/
const FILTER = /^(?:[gm]?awk|sed)$/
/** Programs that start another, and their settings. */
const BEFORE_PROGRAM = /^(?:env|exec|command|nice|nohup|sudo|time|timeout|xargs|npx|-.*|\w+=.*|\d[\d.]*[smh]?)$/s
const CODE_OPTION = /^(?:-[a-zA-Z]*[ceEpr]|--eval|--print|--command|-Command|eval)$/
/** What is text in any language, inside its quotes. */
const PLAIN = /^[\p{L}\p{N}_ .,:/+-]*$/u

export function fillCommand(template: string, items: readonly BoundItem[]): string {
  const fields: UsedField[] = []
  const marked = fillText(template, items, (value, { item, written, at }) => {
    const isEscaped = process.platform !== "win32" && /(?<!\\)(?:\\\\)*\\$/.test(template.slice(0, at))
    return isEscaped ? written : `\uE000${fields.push({ value, written, item }) - 1}\uE001`
  })
  if (fields.length === 0) return template
  for (const field of fields) if (field.value.includes("\0")) refuse(field, "holds a zero byte", "Remove it.")
  const texts = process.platform === "win32" ? forCmd(marked, fields) : forShell(marked, fields)
  return marked.replace(STAND_IN, (standIn, n) => texts.get(Number(n)) ?? standIn)
}

/** What to write for each field that stands in `script`, by its number. */
function forShell(script: string, fields: UsedField[]): Map<number, string> {
  const whole = wholeCommand(script, fields)
  if (whole) return whole
  const texts = new Map(numbersIn(script).map((n) => [n, fields[n]?.value ?? ""]))
  const unplaced = new Set(texts.keys())
  const rewrite = (source: string, write: (text: string, field: UsedField) => string): void => {
    for (const n of numbersIn(source)) {
      if (unplaced.delete(n)) texts.set(n, write(texts.get(n) ?? "", fields[n] as UsedField))
    }
  }
  /** `code` is read by a second shell, so its fields are quoted for that one first. */
  const nest = (code: string): void => {
    if (numbersIn(code).length > 0) for (const [n, text] of forShell(code, fields)) texts.set(n, text)
  }
  const visit = (node: SyntaxNode, inQuotes: boolean): void => {
    if ("text" in node && numbersIn(node.text).length === 0) return
    if (node.type === "Command") inspect(node, fields, nest)
    if (runsItsInput(node) || (node.type === "Pipeline" && node.commands.some(runsItsInput)))
      fieldsIn(script.slice(node.pos, node.end), fields).forEach(mustBeUsers)
    if (node.type === "CommandExpansion" && node.text.startsWith("`")) {
      const escaped = inQuotes ? /[\\`$"]/g : /[\\`$]/g
      nest(node.text.slice(1, -1).replace(new RegExp(`\\\\(${escaped.source})`, "g"), "$1"))
      rewrite(node.text, (text) => text.replace(escaped, "\\$&"))
    } else if (
      /^Arithmetic/.test(node.type) ||
      (node.type === "TestBinary" && /^-(eq|ne|[lg][te])$/.test(node.operator))
    ) {
      rewrite(script.slice(node.pos, node.end), (text, field) =>
        /^\d+$/.test(text) ? text : refuse(field, "is not a number", "Take it out of the sum."),
      )
    } else if (node.type === "HereDoc") {
      rewrite(node.body.text, (text, field) =>
        node.delimiter && text.includes(node.delimiter.value) ? plain("\n", field) : plain(text, field),
      )
    } else if (node.type === "SingleQuoted") rewrite(node.text, (text) => text.replaceAll("'", "'\\''"))
    else if (/^(AnsiCQuoted|ParameterExpansion|LocaleString)$/.test(node.type))
      rewrite(script.slice(node.pos, node.end), plain)
    else if (node.type === "Literal" && inQuotes)
      rewrite(node.text, (text) => `${/\$\w+\uE000/.test(script) ? '""' : ""}${text.replace(/[\\`$"]/g, "\\$&")}`)
    else {
      forEachChild(node, (child) => visit(child, node.type === "DoubleQuoted"))
      // Without quotes a value would join the name of a variable before it, or be split at its commas within braces.
      if (node.type === "Word")
        rewrite(node.text, (text) => (/[${]/.test(node.text) ? `'${text.replaceAll("'", "'\\''")}'` : shellQuote(text)))
    }
  }
  const tree = parse(script)
  if (!tree.errors?.length) visit(tree, false)
  // What is left stands in a comment, or in a command that cannot be parsed.
  rewrite(script, plain)
  return texts
}

/** Finds the fields that a program, rather than the shell, would take for something other than text. */
function inspect(command: Command, fields: UsedField[], nest: (code: string) => void): void {
  const words = wordsOf(command)
  const [program = "", ...args] = words.slice(
    Math.max(
      0,
      words.findIndex((word) => !BEFORE_PROGRAM.test(word)),
    ),
  )
  // `bin/{task.id}` picks among the user's own programs, and `{task.id}` among all.
  const isInFolder = /^[\w./-]+\//.test(program)
  for (const field of fieldsIn(program, fields)) if (!isInFolder || field.value.includes("..")) mustBeUsers(field)
  if (/^(?:eval|trap|watch)$/.test(program)) nest(args.join(" "))
  else if (program === "ssh") nest([program, ...args].join(" "))
  else inspectCode(words, fields, nest)
  if (/^(?:echo|printf|test|\[|eval)$/.test(program)) return
  for (const word of args.slice(0, args.includes("--") ? args.indexOf("--") : undefined)) {
    const [first] = word.startsWith("\uE000") ? fieldsIn(word, fields) : []
    if (!first?.value.startsWith("-") || first.item.byUser) continue
    const problem = `starts with a dash, so ${brief(program)} would take it for an option`
    refuse(first, problem, "Put `--` before it, or join it to its option with `=`.")
  }
}

/** Looks at the words that are the script of a shell or of another language, as after `sh -c` and `node -e`. */
function inspectCode(words: string[], fields: UsedField[], nest: (code: string) => void): void {
  let awaited: "script" | "filter" | undefined
  let runner = ""
  for (const [n, word] of words.entries()) {
    const before = words[n - 1] ?? ""
    const isOperand = !word.startsWith("-") && !/^-[vFfo]$/.test(before)
    const isFilter = (awaited === "filter" && isOperand) || (FILTER.test(runner) && before === "-e")
    const isCode =
      isFilter || (INTERPRETER.test(runner) && (CODE_OPTION.test(before) || /^--(?:eval|print)=/.test(word)))
    if (awaited === "script" && isOperand) nest(word)
    for (const field of isCode ? fieldsIn(word, fields) : []) {
      if (/^\uE000\d+\uE001$/.test(word)) mustBeUsers(field)
      else plain(field.value, field)
    }
    if (isOperand) awaited = FILTER.test(word) ? "filter" : undefined
    if (SHELL.test(runner) && /^-[a-z]*c[a-z]*$/.test(word)) awaited = "script"
    if ([SHELL, INTERPRETER, FILTER].some((pattern) => pattern.test(word))) runner = word
  }
}

/** As `sh` does at the end of `echo … | sh`. */
function runsItsInput(node: SyntaxNode): boolean {
  const [program = "", ...args] = node.type === "Command" ? wordsOf(node) : []
  return (SHELL.test(program) || INTERPRETER.test(program)) && args.every((word) => /^-(?:[eusx]*)$/.test(word))
}

function wordsOf({ name, args }: Command): string[] {
  return [...(name ? [name] : []), ...args].map((word) => (word.type === "Word" ? word.value : word.text))
}

function fieldsIn(text: string, fields: UsedField[]): UsedField[] {
  return numbersIn(text).flatMap((n) => fields[n] ?? [])
}

/** cmd.exe has one kind of quotes, and ends a command at a line break even inside them. */
function forCmd(script: string, fields: UsedField[]): Map<number, string> {
  const write = ({ 1: n, index }: RegExpExecArray): [number, string] => {
    const field = fields[Number(n)] as UsedField
    const inQuotes = script.slice(0, index).split('"').length % 2 === 0
    const isRisky = inQuotes || /[\r\n]/.test(field.value)
    return [Number(n), isRisky ? plain(field.value, field) : shellQuote(field.value)]
  }
  return wholeCommand(script, fields) ?? new Map([...script.matchAll(STAND_IN)].map(write))
}

function wholeCommand(script: string, fields: UsedField[]): Map<number, string> | undefined {
  const n = Number(/^\s*\uE000(\d+)\uE001\s*$/.exec(script)?.[1])
  const field = fields[n]
  if (!field) return undefined
  mustBeUsers(field)
  // An empty command exits with 0.
  if (!field.value.trim()) refuse(field, "is empty, and it is the whole command", "Give the item a command.")
  return new Map([[n, field.value]])
}

function numbersIn(text: string): number[] {
  return [...text.matchAll(STAND_IN)].map(([, n]) => Number(n))
}

function plain(text: string, field: UsedField): string {
  if (PLAIN.test(text)) return text
  return refuse(field, "holds marks that would be read as code where it stands", "Make it an argument of its own.")
}

function mustBeUsers(field: UsedField): void {
  if (field.item.byUser) return
  refuse(
    field,
    "would be run as a command, and it is not from a list that you wrote",
    "Write the command in the .loop file, with fields as its arguments.",
  )
}

function refuse({ written, item }: UsedField, problem: string, next: string): never {
  throw new LoopError("unsafe-field", `${written} of the item "${brief(item.fields.title)}" ${problem}.`, next)
}
