// Headings that sort items, as "To do" and "Phase 2: Data" do, and the sections in them that may be items.
import { markedTitle } from "./marks.js"
import { type OutlineLine, plainWords } from "./outline.js"
import { isNumbered, type ListSection, sectionsOf, subsectionsOf } from "./sections.js"
import { isBar, isBlank, isOrder, isPart, isProse, isStage, listKind } from "./words.js"

export interface GroupedSection extends ListSection {
  /** The heading of the outermost group that it is in, unless that only names a list. */
  group?: OutlineLine
}

/** The `##` sections, but in place of a list or a group, the sections in it. */
export function ungrouped(lines: OutlineLine[]): GroupedSection[] {
  const repeated = repeatedTitles(lines)
  const open = (section: GroupedSection): GroupedSection[] => {
    const inner = subsectionsOf(section)
    const namesList = isList(section)
    if (!namesList && !isGroup(section, inner, repeated)) return [section]
    const group = section.group ?? (namesList ? undefined : section.head)
    return inner.flatMap((each) => open({ ...each, group }))
  }
  return sectionsOf(lines).flatMap(open)
}

/** The lines between its heading and the next that say something. */
export function ownText({ lines }: ListSection): OutlineLine[] {
  const end = lines.findIndex(({ heading }) => heading)
  return lines.slice(0, end < 0 ? undefined : end).filter(({ text, hidden }) => !hidden && !isBlank(text))
}

function nameOf({ title }: { title: string }): string {
  return markedTitle(title).name
}

/** "## Bugs" with a paragraph under it lists nothing, and so is a piece of work. */
function isList(section: ListSection): boolean {
  const kind = listKind(nameOf(section))
  if (kind !== "group") return kind !== undefined
  return (
    section.lines.some(({ box, bullet, heading }) => box || bullet || heading) ||
    section.lines.every(({ text }) => !text)
  )
}

/** Whether the sections `inner` are tasks, and not the parts of one task. */
function isGroup(section: ListSection, inner: ListSection[], repeated: Set<string>): boolean {
  const [name, names] = [nameOf(section), inner.map(nameOf)]
  if (names.length === 0 || isProse(name) || isBar(name) || names.some(isBar)) return false
  // Only a stage may introduce its tasks. Under any other heading, text describes one task.
  const stage = isStage(name)
  if (!stage && (isOrder(name) || isNumbered(name) || ownText(section).length > 0)) return false
  const isTask = (title: string): boolean => {
    if (isPart(title)) return false
    // In any language, the parts of a task have names of one word, or come again in the next task.
    const isOneWord = /^\P{L}*[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\p{M}]+\P{L}*$/u.test(title)
    return isOrder(title) || isNumbered(title) || !(repeated.has(plainWords(title)) || (isOneWord && !stage))
  }
  return names.filter(isTask).length * 2 > names.length
}

/** The plain words of those that more than one heading has. */
function repeatedTitles(lines: OutlineLine[]): Set<string> {
  const [seen, repeated] = [new Set<string>(), new Set<string>()]
  for (const { heading } of lines) {
    if (!heading || heading.level < 3) continue
    const words = plainWords(nameOf(heading))
    if (seen.has(words)) repeated.add(words)
    seen.add(words)
  }
  return repeated
}
