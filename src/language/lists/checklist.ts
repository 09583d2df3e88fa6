// Items that are boxes or bullets. What is indented under one is its body, and the boxes there are its criteria.
import { DONE_PREFIX, type WrittenItem } from "./entry.js"
import { markedTitle, standingOf } from "./marks.js"
import { boxTicks, criteriaAmong, ITEM_ID, idsIn, indentOf, type OutlineLine, unticked } from "./outline.js"
import { isBlank, listKind } from "./words.js"

/** A box or a bullet, with what belongs to it. */
export interface BoxBlock {
  head: OutlineLine
  label: string
  lines: OutlineLine[]
  /** The headings that it stands under, outermost first. */
  headings: OutlineLine[]
}

export function checklistEntries(blocks: BoxBlock[]): WrittenItem[] {
  const entries = blocks.map((block) => (block.head.box ? boxEntry(block) : bulletEntry(block)))
  // "(depends on S3)" names an item only in a list whose items have such ids.
  return entries.some(({ id }) => id) ? entries : entries.map((entry) => ({ ...entry, dependsOn: [] }))
}

/** The lines of the items `blocks`, and the headings that `boxEntry` tells them of. */
export function linesUsedBy(blocks: BoxBlock[]): { taken: OutlineLine[]; quoted: OutlineLine[] } {
  const taken: OutlineLine[] = []
  for (const { head, lines } of blocks) for (const line of [head].concat(lines)) taken.push(line)
  const nearest = new Set(blocks.map(({ headings }) => headings.at(-1)))
  return { taken, quoted: [...nearest].flatMap((line) => (line?.heading && line.heading.level > 1 ? line : [])) }
}

/** The outermost boxes among `lines`. */
export function boxBlocks(lines: OutlineLine[]): BoxBlock[] {
  return blocksOf(lines, ({ box }) => box?.label)
}

/** The outermost bullets among `lines`, but for those that only hold boxes or keep a place. */
export function bulletBlocks(lines: OutlineLine[]): BoxBlock[] {
  if (!lines.some(({ bullet }) => bullet)) return []
  return blocksOf(lines, ({ box, bullet }) => box?.label ?? bullet).filter(
    ({ head, label, lines }) => !head.box && !lines.some(({ box }) => box) && !isBlank(label),
  )
}

function blocksOf(lines: OutlineLine[], labelOf: (line: OutlineLine) => string | undefined): BoxBlock[] {
  const blocks: BoxBlock[] = []
  let headings: OutlineLine[] = []
  let open: BoxBlock | undefined
  for (const line of lines) {
    const label = labelOf(line)
    if (open && belongsTo(open, line)) open.lines.push(line)
    else if (label) {
      open = { head: line, label, lines: [], headings }
      blocks.push(open)
    } else open = undefined
    const level = line.heading?.level
    if (level) headings = [...headings.filter(({ heading }) => (heading?.level ?? 0) < level), line]
  }
  return blocks
}

function belongsTo({ head, lines }: BoxBlock, line: OutlineLine): boolean {
  if (line.heading || (line.label && startsList(line))) return false
  if (!line.text || indentOf(line) >= indentOf(head) + 2) return true
  const previous = lines.at(-1) ?? head
  if (line.hidden) return previous.hidden === true || /^\s*(```|~~~)/.test(line.text)
  // A line that was wrapped without being indented.
  return previous.text !== "" && !line.box && !line.bullet && !/^\s*([-*+_=>|<]|\d+[.)]\s)/.test(line.text)
}

function startsList({ text }: OutlineLine): boolean {
  return listKind(text) !== undefined
}

/** A bullet is ticked with a word, since a box would make the bullets beside it look like notes. */
function bulletEntry(block: BoxBlock): WrittenItem {
  const { head, label } = block
  const at = head.at + head.text.length - label.length
  const { name, mark } = markedTitle(label)
  const tick = mark ? { at: at + mark.at + 1, end: at + mark.at + 2, text: "x" } : { at, end: at, text: DONE_PREFIX }
  return {
    ...boxEntry({ ...block, label: name }),
    ...standingOf(head, label),
    ticks: [tick],
  }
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
  const { done, held } = standingOf(head, label)
  const section = headings.at(-1)?.heading
  const needed = `${label}\n${body}`.match(/(?<=\b(?:depends? on|blocked by|dependencies:))[^)\n;]*/gi) ?? []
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
    held,
    dependsOn: needed.flatMap(idsIn),
    ticks: boxTicks([head, ...lines.filter(({ box }) => !box?.optional)], mark),
  }
}
