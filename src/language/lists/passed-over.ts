// What a Markdown file holds besides its items. A reader may misjudge what is work, so all that it leaves is named.
import type { ListReading } from "./entry.js"
import { indentOf, type OutlineLine } from "./outline.js"
import { isBlank } from "./words.js"

export interface MarkdownReading extends ListReading {
  /** The lines of the items. */
  taken: OutlineLine[]
  /** Headings and lines that an item is only told of, as in "It is listed under…". */
  quoted?: OutlineLine[]
  /** Boxes to name one by one, even where their heading could stand for them. */
  reminders?: OutlineLine[]
}

/**
 * Names each box, each outermost bullet and each heading with text of its own that is in no item.
 * A heading with no item under it stands for all that is.
 */
export function passedOver(lines: OutlineLine[], { taken, quoted = [], reminders = [] }: MarkdownReading): string[] {
  const inItems = new Set([...taken, ...quoted])
  const holders = headingsOver(new Set([...taken, ...reminders]), lines)
  const names: string[] = []
  /** The level of the named heading that the line stands under. */
  let namedLevel: number | undefined
  /** The heading above the line, while it is neither named nor in an item. */
  let unnamed: string | undefined
  /** The indent of the named box or bullet that the line may be a detail of. */
  let margin = Infinity
  for (const line of lines) {
    const { heading, box, bullet, text } = line
    if (namedLevel && (!heading || heading.level > namedLevel)) continue
    if (heading) {
      namedLevel = inItems.has(line) || holders.has(line) ? undefined : heading.level
      unnamed = inItems.has(line) ? undefined : heading.title
      margin = Infinity
      if (namedLevel) names.push(heading.title)
    } else if (inItems.has(line)) margin = Infinity
    else if (box || (bullet && indentOf(line) < margin + 2 && !isBlank(bullet))) {
      names.push(box?.label ?? bullet ?? "")
      margin = Math.min(margin, indentOf(line))
    } else if (unnamed && !bullet && !isBlank(text)) {
      names.push(unnamed)
      unnamed = undefined
    }
  }
  return names
}

/** The headings that have one of `wanted` under them, at any depth. */
function headingsOver(wanted: Set<OutlineLine>, lines: OutlineLine[]): Set<OutlineLine> {
  const found = new Set<OutlineLine>()
  let above: OutlineLine[] = []
  for (const line of lines) {
    const level = line.heading?.level
    if (level) above = [...above.filter(({ heading }) => (heading?.level ?? 0) < level), line]
    if (wanted.has(line)) for (const heading of above) found.add(heading)
  }
  return found
}
