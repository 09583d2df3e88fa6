import { brief, Mistake, nearestForm, Phrase } from "../plan/syntax/phrase.js"
import { Report } from "./diagnostics.js"
import { emptyLayer, type Layer } from "./layer.js"
import { type FileLine, fencedAmong, withDescendants } from "./lines.js"
import { type KnownLine, LineReader, RULES, reportTooDeep, type SourceFile, takeRule } from "./rules.js"

/** A block whose lines are being read. */
export interface Block {
  layer: Layer
  /** Anywhere else, settings are defaults. */
  isLoop: boolean
  /** The forms that may stand here besides settings, for suggestions. */
  forms: string[]
}

/** Reads a line that sets something, with those under it, into its block. False if it is no known kind of line. */
export function readStatement(line: FileLine, block: Block, origin: SourceFile): boolean {
  const first = new Phrase(line.text, line.start)
  const found = takeRule(first, RULES)
  if (!found) {
    reportUnknown(line, block, origin.report)
    return false
  }
  const { rule } = found
  if (rule.loopOnly && !block.isLoop) {
    const next = 'Indent it under `loop "NAME":` or `stage "NAME":`.'
    origin.report.error(line, "This line belongs to one loop, and cannot be a default.", next)
    return true
  }
  const { text, strays } = sortChildren(line, rule)
  const phrase = new Phrase(text.map((part) => part.text).join("\n"), first.at)
  block.layer.size += phrase.text.length
  const read = origin.report.attempt(text, () => {
    new LineReader(line, block.layer, origin, strays.flatMap(withDescendants)).read(phrase, found)
    phrase.end()
    return true
  })
  for (const stray of strays) {
    const belongs = isAttached(stray)
    if (!belongs) reportTooDeep(stray, line, origin.report, rule.asTyped ? AS_TEXT : "")
    // Under a check that could not be read, its rubric would only add a second message about the same slip.
    if (read || !belongs) readStatement(stray, block, origin)
  }
  return true
}

/** Parts the lines that continue a line's text from those that are settings in their own right. */
function sortChildren(line: FileLine, rule: KnownLine): { text: FileLine[]; strays: FileLine[] } {
  if (rule.under === "clauses") return { text: [line], strays: [] }
  if (rule.under !== "text") return { text: [line], strays: line.children.map(alone) }
  const text = [line]
  const strays: FileLine[] = []
  const fenced = fencedAmong(rule.asTyped ? withDescendants(line) : [])
  const isText = (part: FileLine): boolean => fenced.has(part) || (rule.asTyped === true && isSentence(part, line))
  for (const child of line.children) {
    if (!rule.attached && isAttached(child) && !fenced.has(child)) strays.push(child)
    else {
      for (const part of withDescendants(child)) {
        if (!isText(part) && isSetting(part)) strays.push(alone(part))
        else text.push(part)
      }
    }
  }
  return { text, strays }
}

/** A line that is out of place is still checked, but not what is under it, which could nest without end. */
function alone(line: FileLine): FileLine {
  const rule = takeRule(new Phrase(line.text, line.start), RULES)?.rule
  return rule?.under === "clauses" ? line : { ...line, children: [] }
}

const ATTACHED = RULES.filter(({ attached }) => attached)

function isAttached(line: FileLine): boolean {
  return takeRule(new Phrase(line.text, line.start), ATTACHED) !== undefined
}

const STRING_AHEAD = /(?:the (?:test|skill) |a human confirms |every row of )?["“]/iy

const AS_TEXT = " If it is a part of the text, put it between two lines of ```, or start it with a capital."

/** A pasted issue has lines such as "Environment: Linux". Whoever types settings in small letters does not mean one. */
function isSentence(line: FileLine, heading: FileLine): boolean {
  const isCapital = ({ text, start }: FileLine): boolean => /\p{Lu}/u.test(text.charAt(start))
  const phrase = new Phrase(line.text, line.start)
  return isCapital(line) && !isCapital(heading) && !(takeRule(phrase, RULES) && phrase.sees(STRING_AHEAD))
}

/** A check that is indented too far must not vanish into the goal above it. */
function isSetting(line: FileLine): boolean {
  const phrase = new Phrase(line.text, line.start)
  const found = takeRule(phrase, RULES)
  if (!found || found.rule.likeProse) return false
  if (found.opening[0].endsWith(":") || (found.rule.loopOnly && phrase.sees(STRING_AHEAD))) return true
  try {
    const scratch = new LineReader({ ...line, children: [] }, emptyLayer(), { report: new Report(), folder: "." })
    scratch.read(phrase, found)
    phrase.end()
    return true
  } catch (error) {
    if (error instanceof Mistake) return false
    throw error
  }
}

const HOMES: [RegExp, string][] = [
  [/^keep\s+going\b/i, 'It stands under `for each`, or under `pipeline "NAME":` in line with the stages.'],
  [/^tick\s/i, 'It stands under `for each item in "FILE":`.'],
  [/^stages?\b/i, 'A stage stands under `pipeline "NAME":`, in line with the other stages.'],
  [/^(?:loop|pipeline|flow)\b/i, "A definition starts at the left margin. In a pipeline, write `stage`."],
  [/^(?:then\s|run\s+["“]|for\s+each\b)/i, 'A step stands under `flow "NAME":`.'],
  [/^use\s+(?:the\s.*method|["“.])/i, "`use` stands at the top of a .loop file."],
  [/^(?:work\s|commit\s|push\s|do\s+not\s|open\s+a\s)/i, "Indent it under `git:`."],
]

function reportUnknown(line: FileLine, block: Block, report: Report): void {
  const typed = line.text.slice(line.start)
  const home = HOMES.find(([pattern]) => pattern.test(typed))?.[1]
  const near = nearestForm(typed, [...block.forms, ...RULES.map(({ form }) => form)])
  const fallback = block.isLoop
    ? "To continue the line above, indent this one further. To make it a comment, start it with #."
    : `Start with \`${block.forms[0] ?? "limits: 20 rounds"}\`, or make this a comment with #.`
  report.error(
    line,
    `\`${brief(typed)}\` is not understood here.`,
    home ?? (near ? `Did you mean \`${near}\`?` : fallback),
  )
}
