// The kinds of line, from the table of settings, and reading one of them into its block.
import { posix, win32 } from "node:path"
import type { Heading, LineContext, LineRule } from "../plan/setting.js"
import { label, Mistake, Phrase, words } from "../plan/syntax/phrase.js"
import { SEPARATOR } from "../plan/syntax/values.js"
import { SETTING, SETTINGS, type SettingName, type SettingValues } from "../plan/table.js"
import type { Report } from "./diagnostics.js"
import type { Layer } from "./layer.js"
import { type FileLine, typedUnder } from "./lines.js"

export interface KnownLine extends Omit<LineRule<unknown, SettingValues>, "read"> {
  /** The setting that takes what `read` returns. */
  name?: SettingName
  read(phrase: Phrase, reader: LineReader, opening: RegExpExecArray): unknown
}

/** Every line and clause of every setting. */
export const SETTING_LINES: KnownLine[] = SETTINGS.flatMap(({ name, lines, block }) =>
  lines.map((line) => ({ block, ...line, name }) as KnownLine),
)

export const RULES: KnownLine[] = [
  // LoopFlow's lines that only warn come first, as some open like other lines.
  inert("rigor: TEXT", label("rigou?r"), "changes nothing here."),
  inert("mode: TEXT", label("mode"), "changes nothing here."),
  inert("live=false", words("live\\s*[=:]"), "changes nothing here; `loop ui` opens the dashboard."),
  inert(
    "recommend skills with ctx",
    words("recommend skills with ctx|grant ctx|ctx may use|use skills recommended by ctx|top up skills from ctx"),
    "changes nothing here, as in LoopFlow with no ctx server.",
  ),
  ...SETTING_LINES.filter(({ block }) => !block),
  ...[...new Set(SETTING_LINES.flatMap(({ block }) => block ?? []))].map(blockRule),
]

function blockRule(heading: Heading): KnownLine {
  const clauses = SETTING_LINES.filter(({ block }) => block === heading)
  return { ...heading, under: "clauses", read: (phrase, reader) => reader.readBlock(phrase, clauses) }
}

function inert(form: string, starts: RegExp, consequence: string): KnownLine {
  return {
    form,
    starts,
    likeProse: true,
    read(phrase, reader) {
      phrase.moveTo(phrase.text.length)
      reader.warn(consequence)
    },
  }
}

/** The file whose lines are being read, and where its mistakes go. */
export interface SourceFile {
  report: Report
  /** The file's folder, relative to the project folder, with forward slashes. */
  folder: string
}

/** A path as written in a file in `folder`, made relative to the project folder. */
export function rebase(folder: string, path: string): string {
  if (win32.isAbsolute(path) || path.startsWith("~")) return path
  return posix.join(folder, path.replaceAll("\\", "/")).replace(/(?<=.)\/$/, "")
}

/** One line being read into the settings of its block. */
export class LineReader implements LineContext<SettingValues> {
  constructor(
    private readonly line: FileLine,
    private readonly layer: Layer,
    private readonly origin: SourceFile,
    /** The lines under it that are not its own. */
    private readonly strays: FileLine[] = [],
  ) {}

  typed(opening: RegExpExecArray): string {
    const first = this.line.text.slice(opening.index + opening[0].length).trim()
    return `${first}\n${typedUnder(this.line, this.strays)}`.replace(/^\n+/, "").trimEnd()
  }

  get start(): number {
    return this.line.start
  }

  get values(): SettingValues {
    return this.layer.values
  }

  /** Reads what follows a rule's opening words. */
  read(phrase: Phrase, { rule, opening }: MatchedRule): void {
    const value = rule.read(phrase, this, opening)
    if (rule.name && value !== undefined) this.set(rule.name, value, opening.index)
  }

  set(name: SettingName, value: unknown, at = this.start): void {
    const { merge } = SETTING[name]
    const values: Record<string, unknown> = this.values
    const earlier = this.layer.lines[name]
    if (merge === "list" || merge === "restriction") {
      // Copying the list for each line would make a file of many such lines take quadratic time.
      const list = (values[name] ?? []) as unknown[]
      for (const entry of value as unknown[]) list.push(entry)
      values[name] = list
    } else if (!earlier || (merge === "agreeing" && values[name] === value)) values[name] = value
    else {
      const where = earlier.file === this.line.file ? `line ${earlier.number}` : `${earlier.file}:${earlier.number}`
      const problem = `This is already set, on ${earlier === this.line ? "this line" : where}.`
      throw new Mistake(at, problem, "Keep one of the two.")
    }
    this.layer.lines[name] = this.line
  }

  warn(consequence: string): void {
    this.origin.report.warn(this.line, consequence)
  }

  file(path: string): string {
    return rebase(this.origin.folder, path)
  }

  skill(name: string): string {
    if (this.origin.folder === "." || !/[\\/]|\.md$/i.test(name)) return name
    const path = this.file(name)
    return path.includes("/") ? path : `./${path}`
  }

  /** Reads a block such as `git:`, whose clauses stand under it or after the colon. */
  readBlock(phrase: Phrase, rules: KnownLine[]): void {
    const { line, layer, origin } = this
    if (phrase.done && line.children.length === 0) {
      phrase.fail("Nothing stands in this block.", `Indent a line such as \`${rules[0]?.form}\` under it.`, line.start)
    }
    for (const child of line.children) {
      const clauses = new Phrase(child.text, child.start)
      layer.size += child.text.length
      origin.report.attempt([child], () => new LineReader(child, layer, origin).readClauses(clauses, rules))
      refuseChildren(child, origin.report)
    }
    if (!phrase.done) this.readClauses(phrase, rules)
  }

  /** Reads clauses parted by commas or `and`, to the end of the line. */
  private readClauses(phrase: Phrase, rules: KnownLine[]): void {
    do {
      this.read(phrase, takeRule(phrase, rules) ?? phrase.expected(rules.map(({ form }) => form)))
    } while (phrase.take(SEPARATOR) && !phrase.done)
    phrase.end()
  }
}

interface MatchedRule {
  rule: KnownLine
  opening: RegExpExecArray
}

export function takeRule(phrase: Phrase, rules: KnownLine[]): MatchedRule | undefined {
  for (const rule of rules) {
    const opening = phrase.take(rule.starts)
    if (opening) return { rule, opening }
  }
  return undefined
}

export function refuseChildren(line: FileLine, report: Report): void {
  for (const child of line.children) reportTooDeep(child, line, report)
}

export function reportTooDeep(child: FileLine, parent: FileLine, report: Report, otherwise = ""): void {
  const mixed = /\t/.test(child.text.slice(0, child.start)) !== /\t/.test(parent.text.slice(0, parent.start))
  const cause = mixed ? " One of the two is indented with tabs and the other with spaces." : ""
  report.error(
    child,
    `This line is indented under line ${parent.number}.${cause}`,
    `Line it up with that line.${otherwise}`,
  )
}
