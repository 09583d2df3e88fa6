// Markdown whose items are boxes. What is indented under a box is its body, and the boxes there are its criteria.
import type { ListReading, WrittenItem } from "./entry.js"
import { boxTicks, criteriaAmong, ITEM_ID, idsIn, indentOf, type OutlineLine, plainWords, unticked } from "./outline.js"
import { isProse, sectionsOf } from "./sections.js"

export interface BoxBlock {
  head: OutlineLine
  label: string
  lines: OutlineLine[]
  /** The headings that it stands under, outermost first. */
  headings: OutlineLine[]
}

const GROUP =
  /^(to ?do|backlog|done|completed?|doing|in progress|next|up next|now|later|soon|someday|today|tonight|bugs|features|chores|ideas|tasks|open|checklist|(this|next) (week|sprint|month)|\w+ priority|(phase|sprint|milestone|week) \d.*)$/
const UNWANTED = /^(non goals|out of scope|not (doing|planned)|won['’]?t (do|fix)|cancell?ed|dropped)$/
const ORDER =
  /^(add|allow|build|change|convert|create|delete|document|drop|extract|fix|handle|implement|improve|let|make|migrate|move|port|refactor|remove|rename|replace|rewrite|set up|show|support|update|upgrade|write|as an?|(task|story|step|us|feature) \d+)( |$)/

/** Whether the `##` headings only sort the boxes. Otherwise each is an item, and its boxes are its criteria. */
export function isChecklist(lines: OutlineLine[]): boolean {
  if (!lines.some(({ box }) => box)) return false
  const sections = sectionsOf(lines).filter(({ title }) => !isProse(title))
  const titles = sections.map(({ title }) => plainWords(title))
  const boxed = sections.filter((section) => section.lines.some(({ box }) => box))
  // Boxes in the notes alone are reminders, and those above the first section are the list.
  const isOnTop = lines.find(({ box, heading }) => box || heading?.level === 2)?.box !== undefined
  if (boxed.length === 0) return sections.length === 0 || (isOnTop && !titles.some((title) => ORDER.test(title)))
  if (boxed.some((section) => section.lines.some(({ box }) => /^\d+\.\d+ /.test(box?.label ?? "")))) return true
  if (titles.some((title) => ORDER.test(title)) && !boxed.every(({ title }) => GROUP.test(plainWords(title))))
    return false
  if (boxed.some(({ title }) => GROUP.test(plainWords(title)))) return true
  // A criterion is one line, and a task often has notes under it.
  const blocks = boxBlocks(lines)
  if (blocks.filter((block) => block.lines.some(({ text }) => /^\s+[-*+] /.test(text))).length * 2 > blocks.length)
    return true
  return sections.every((section) => {
    const first = section.lines.find(
      ({ text, hidden, heading }) => text && !hidden && (!heading || /criteria/i.test(text)),
    )
    return !first || first.box
  })
}

export function readChecklist(lines: OutlineLine[]): ListReading {
  const blocks = boxBlocks(lines)
  const entries = blocks.map((block) => boxEntry(block))
  // "(depends on S3)" names an item only in a list whose items have such ids.
  const hasIds = entries.some(({ id }) => id)
  const used = new Set(blocks.flatMap(({ headings }) => headings))
  return {
    format: "a checklist",
    entries: hasIds ? entries : entries.map((entry) => ({ ...entry, dependsOn: [] })),
    ignored: [
      ...sectionsOf(lines).flatMap(({ head, title }) => (used.has(head) ? [] : title)),
      ...bulletsBeside(blocks, lines),
    ],
  }
}

/** Each may be a task whose box was forgotten. */
function bulletsBeside(blocks: BoxBlock[], lines: OutlineLine[]): string[] {
  const withBoxes = new Set(blocks.map(({ headings }) => headings.at(-1)))
  let above: OutlineLine | undefined
  return lines.flatMap((line) => {
    if (line.heading) above = line
    return (!line.box && !line.hidden && withBoxes.has(above) && /^[-*+] +(\w.*)/.exec(line.text)?.[1]) || []
  })
}

/** The outermost boxes among `lines`, each with what belongs to it. */
export function boxBlocks(lines: OutlineLine[]): BoxBlock[] {
  const blocks: BoxBlock[] = []
  let headings: OutlineLine[] = []
  let open: BoxBlock | undefined
  for (const line of lines) {
    if (open && belongsTo(open, line)) open.lines.push(line)
    else if (line.box) {
      open = { head: line, label: line.box.label, lines: [], headings }
      blocks.push(open)
    } else open = undefined
    const level = line.heading?.level
    if (level) headings = [...headings.filter(({ heading }) => (heading?.level ?? 0) < level), line]
  }
  return blocks
}

function belongsTo({ head, lines }: BoxBlock, line: OutlineLine): boolean {
  if (line.heading) return false
  if (!line.text || indentOf(line) >= indentOf(head) + 2) return true
  const previous = lines.at(-1) ?? head
  if (line.hidden) return previous.hidden === true || /^\s*(```|~~~)/.test(line.text)
  // A line that was wrapped without being indented.
  return previous.text !== "" && !line.box && !/^\s*([-*+_=>|<]|\d+[.)]\s)/.test(line.text)
}

function whyHeld({ box }: OutlineLine, headings: OutlineLine[]): string | undefined {
  if (box?.optional) return "it is optional"
  if (/^~~[^~]+~~(?:$|\s*[(:–—-])/.test(box?.label ?? "")) return "it is struck out"
  const above = headings.map(({ heading }) => heading?.title ?? "").find((title) => UNWANTED.test(plainWords(title)))
  return above && `it is under "${above}"`
}

const OWN_ID = new RegExp(`^[*[]{0,2}(${ITEM_ID})(?:[*\\]]{0,2}[:.][*]{0,2}|[*\\]]{1,2})\\s+`)

/** @param number What stands before the title, and the id in it. */
export function boxEntry(
  { head, label, lines, headings }: BoxBlock,
  number = OWN_ID.exec(label),
  mark = "x",
): WrittenItem {
  const margin = lines.reduce((least, line) => (line.text ? Math.min(least, indentOf(line)) : least), Infinity)
  const bodyOf = (write: (line: OutlineLine) => string): string =>
    lines
      .map((line) => " ".repeat(Math.max(0, indentOf(line) - margin)) + write(line).trimStart())
      .join("\n")
      .replace(/^\n+/, "")
      .trimEnd()
  const body = bodyOf(unticked)
  const done = head.box?.ticked ?? false
  const section = headings.at(-1)?.heading
  const needed = [...`${label}\n${body}`.matchAll(/\b(?:depends? on|blocked by|dependencies:)([^)\n;]*)/gi)]
  return {
    id: number?.[1],
    title: label.slice(number?.[0].length) || label,
    name: label,
    body,
    text: `${label}\n${done ? body : bodyOf(({ text }) => text)}`.trimEnd(),
    unmarked: `${label}\n${body}`.trimEnd(),
    context: section && section.level > 1 ? `It is listed under "${section.title}".` : undefined,
    fields: { section: section?.title ?? "" },
    criteria: criteriaAmong(lines),
    done,
    held: whyHeld(head, headings),
    dependsOn: needed.flatMap(([, ids = ""]) => idsIn(ids)),
    ticks: boxTicks([head, ...lines.filter(({ box }) => !box?.optional)], mark),
  }
}
