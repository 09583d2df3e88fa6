// Which parts of a Markdown file are its items. Each section is either an item itself, a group whose boxes or bullets
// are items, or no work at all. A section that is wrongly taken for an item has unrelated boxes ticked by one verdict,
// so that needs evidence. Nothing here looks at what is ticked: a file must be read the same way after each tick.
import { type BoxBlock, boxBlocks, bulletBlocks, checklistEntries, linesUsedBy } from "./checklist.js"
import { badList } from "./entry.js"
import { type GroupedSection, ownText, ungrouped } from "./groups.js"
import { readKiro } from "./kiro.js"
import { closingHeadings, markedTitle } from "./marks.js"
import { CRITERIA_LABEL, indentOf, type OutlineLine, plainWords } from "./outline.js"
import type { MarkdownReading } from "./passed-over.js"
import { isNumbered, type ListSection, linesIn, sectionEntries } from "./sections.js"
import { isChoice } from "./status.js"
import { isBar, isBlank, isOrder, isProse, isStage, isStatement, type ListKind, listKind } from "./words.js"

/** A section whose heading neither explains a list nor names one. */
interface PossibleItem extends GroupedSection {
  /** Its title, without marks. */
  name: string
  /** The labels of its outermost boxes. */
  boxes: string[]
  /** What it says before its first box. */
  intro: OutlineLine[]
}

export function readLayout(lines: OutlineLine[], path: string): MarkdownReading {
  // Numbers such as 1.1 are those of tasks, whatever the headings say.
  const candidates = lines.some(({ box }) => /^\d+\.\d+ /.test(box?.label ?? "")) ? [] : candidatesIn(lines)
  const topics = bulletTopics(candidates, lines)
  const sections = itemSections(candidates, topics, lines)
  const kiro = sections.length === 0 && readKiro(lines)
  if (kiro) return kiro
  const blocks = blocksBeside(sections, topics, lines)
  refuseUnmarked(sections, blocks, lines, path)
  const heads = [...sections, ...blocks].map(({ head }) => head)
  const entries = [...sectionEntries(sections, lines), ...checklistEntries(blocks)]
    .map((entry, n) => ({ entry, at: heads[n]?.at ?? 0 }))
    .sort((a, b) => a.at - b.at)
    .map(({ entry }) => entry)
  const { taken, quoted } = linesUsedBy(blocks)
  return { format: formatOf(sections, blocks), entries, taken: [...linesIn(sections), ...taken], quoted }
}

function candidatesIn(lines: OutlineLine[]): PossibleItem[] {
  return ungrouped(lines)
    .map((section) => {
      const firstBox = section.lines.findIndex(({ box }) => box)
      return {
        ...section,
        name: markedTitle(section.title).name,
        boxes: boxBlocks(section.lines).map(({ label }) => label),
        intro: section.lines
          .slice(0, firstBox < 0 ? undefined : firstBox)
          .filter(({ text, hidden }) => text && !hidden),
      }
    })
    .filter(({ name, boxes }) => !isProse(name) && !isBar(name) && !(isStage(name) && boxes.length > 0))
}

/** Stops as soon as the answer is certain, since a section may have thousands of boxes. */
function most<T>(things: T[], holds: (thing: T) => boolean): boolean {
  let lead = 0
  for (const [n, thing] of things.entries()) {
    lead += holds(thing) ? 1 : -1
    if (Math.abs(lead) > things.length - n - 1) break
  }
  return lead > 0
}

/** Whether it says outright that it is one item: with a user story, with criteria, or with a box in its heading. */
function declaresItself(section: PossibleItem): boolean {
  const { title, intro, boxes } = section
  const isStory = (text: string): boolean =>
    /^as an? /.test(plainWords(text)) && (/\bI\b/.test(text) || !most(boxes, isOrder))
  return (
    intro.some((line) => isStory(line.text) || (indentOf(line) === 0 && CRITERIA_LABEL.test(line.text))) ||
    (boxes.length > 0 && (/^\[[ xX]\]/.test(title) || boxesTestIt(section)))
  )
}

/** Whether it describes some work, and keeps all its boxes under a heading such as "Testing checklist". */
function boxesTestIt(section: PossibleItem): boolean {
  const isCheck = ({ box, under }: OutlineLine): boolean =>
    !box || /^(test|testing|qa|verification) checklist$/.test(plainWords(under.at(-1) ?? ""))
  return section.lines.every(isCheck) && ownText(section).length > 0 && section.intro.some(({ heading }) => heading)
}

/** Weaker evidence, which counts only where most of the file's sections have it. */
function readsAsTask(section: PossibleItem): boolean {
  const { name, intro, boxes } = section
  return (
    declaresItself(section) ||
    isOrder(name.replace(/~~/g, "")) ||
    isNumbered(name) ||
    /^(as an?|(us|feature) \d+)\b/.test(plainWords(name)) ||
    (intro.some(statesField) && !intro.some(({ text }) => isChoice(text.slice(text.indexOf(":") + 1)))) ||
    (intro.some(({ heading }) => !heading) && most(boxes, isStatement))
  )
}

/** Whether it is a line such as "Priority: high". */
function statesField({ text }: OutlineLine): boolean {
  return text.includes(":") && /^(status|priority|depends on) /.test(plainWords(text))
}

/** The headings such as "Backend" over nothing but bullets, where those bullets are tasks. */
function bulletTopics(candidates: PossibleItem[], lines: OutlineLine[]): Set<OutlineLine> {
  if (lines.some(({ box }) => box) || most(candidates, readsAsTask)) return new Set()
  const bulletsOf = ({ lines }: PossibleItem): string[] =>
    bulletBlocks(lines).map(({ label }) => markedTitle(label).name)
  const topics = candidates.filter(
    (section) => !readsAsTask(section) && section.intro.find(({ heading }) => !heading)?.bullet !== undefined,
  )
  const labels = topics.flatMap(bulletsOf)
  const areTasks =
    labels.filter(isOrder).length * 2 >= labels.length ||
    topics.every(({ head }) => ["open", "done"].includes(kindAbove(head) ?? ""))
  // A topic is a word or two. "Crash on an empty file" is an item, and its bullets are details.
  const areTopics = most(topics, ({ name }) => plainWords(name).split(" ").length <= 2)
  return new Set(areTasks && areTopics ? topics.map(({ head }) => head) : [])
}

function itemSections(candidates: PossibleItem[], topics: Set<OutlineLine>, lines: OutlineLine[]): PossibleItem[] {
  const boxed = candidates.filter(({ boxes }) => boxes.length > 0)
  // One heading alone, over boxes that are tasks in their own right, is the title of their list.
  const isTitle = candidates.length === 1 && boxed.some(({ name, boxes }) => !isNumbered(name) && most(boxes, isOrder))
  const tasksLead = !isTitle && (most(candidates, readsAsTask) || most(boxed, readsAsTask))
  const storiesLead = boxed.some(declaresItself)
  const holdsCriteria = ({ boxes }: PossibleItem): boolean => most(boxes, isStatement)
  const sure = new Set(
    candidates.filter(
      (section) =>
        declaresItself(section) ||
        (tasksLead && readsAsTask(section)) ||
        ((tasksLead || storiesLead) && holdsCriteria(section)),
    ),
  )
  const plain = candidates.filter(
    (section) => section.boxes.length === 0 && !topics.has(section.head) && !opensWithList(section),
  )
  if (plain.length === 0) return [...sure]
  const list = blocksBeside([...sure, ...plain], topics, lines).filter(isLive)
  // Sections of plain text are work, unless the file keeps its work in a list beside them. A few bullets under
  // "Future work" are no such list.
  const isAside =
    list.every(({ head }) => !head.box) &&
    (plain.some(readsAsTask) || (plain.length > 1 && list.every(({ head }) => kindAbove(head) === "group")))
  const framing = framingOf(candidates)
  if (list.length === 0 || isAside || tasksLead)
    for (const section of plain) if (!framing.has(section)) sure.add(section)
  return candidates.filter((section) => sure.has(section))
}

/** Whether it is a topic with lists of its own, as "Backend" is over "To do" and "Done". */
function opensWithList({ intro: [first, second] }: PossibleItem): boolean {
  const isHeading = first?.heading !== undefined || first?.label === true
  return isHeading && second?.bullet !== undefined && ["open", "done"].includes(kindAbove(second) ?? "")
}

/** The sections before and after a run of "Step 1", "Step 2", or of groups, which introduce a plan and close it. */
function framingOf(candidates: PossibleItem[]): Set<PossibleItem> {
  const around = (isInRun: (section: PossibleItem) => boolean): PossibleItem[] => {
    const [first, last] = [candidates.findIndex(isInRun), candidates.findLastIndex(isInRun)]
    return candidates.filter((section, n) => first < last && (n < first || n > last) && !readsAsTask(section))
  }
  const groups = new Set(candidates.flatMap(({ group }) => group ?? []))
  const aroundGroups = groups.size > 1 ? around(({ group }) => group !== undefined) : []
  return new Set([
    ...around(({ name }) => /^(step|task) \d/.test(plainWords(name))),
    ...aroundGroups.filter(({ head, name }) => head.heading?.level === 2 && !isStage(name)),
  ])
}

/** Whether it stands where work is kept, and not under "Done" or "Dropped". */
function isLive({ head }: { head: OutlineLine }): boolean {
  const { doneAbove, droppedAbove } = closingHeadings(head.under)
  return !doneAbove && !droppedAbove
}

/** The boxes and bullets outside `sections` that are items. */
function blocksBeside(sections: ListSection[], topics: Set<OutlineLine>, lines: OutlineLine[]): BoxBlock[] {
  const taken = new Set(linesIn(sections))
  const [isNote, isCriterion] = [standsUnder(isProse, lines), standsUnder(isBar, lines)]
  // Beside sections, boxes in the notes are reminders.
  const loose = boxBlocks(lines).filter((block) => !taken.has(block.head) && !(sections.length > 0 && isNote(block)))
  // The criteria of the whole list are its items only where it has no others.
  const tasks = loose.filter((block) => !isCriterion(block))
  const boxes = tasks.length + sections.length > 0 ? tasks : loose
  const withBoxes = new Set(boxes.map(({ headings }) => headings.at(-1)))
  const named = lines.flatMap(({ heading }) => (heading ? { level: heading.level, kind: listKind(heading.title) } : []))
  const hasDoneList = named.some(({ kind }) => kind === "done")
  const hasOpenList = named.some(({ level, kind }) => level > 1 && kind === "open")
  const isItem = ({ head, label, headings }: BoxBlock): boolean => {
    const nearest = headings.at(-1)
    const isOnTop = (nearest?.heading?.level ?? 1) === 1
    const kind = kindAbove(head)
    if (isOnTop && sections.length > 0) return kind === "open" && isOrder(markedTitle(label).name)
    // Beside a list of what is to do, "Features" says what the product has already.
    if (hasOpenList && plainWords(head.under.at(-1) ?? "") === "features")
      return isOrder(markedTitle(label).name) && boxes.length === 0
    // Where tasks have boxes, a bullet without one is mostly a note or an idea.
    if (boxes.length > 0)
      return kind === "open" && (isOrder(markedTitle(label).name) || !(isOnTop || withBoxes.has(nearest)))
    if (headings.some((heading) => topics.has(heading))) return true
    return (
      kind !== undefined || (isOnTop && (hasDoneList || /\b(to ?do|backlog)\b/.test(plainWords(head.under[0] ?? ""))))
    )
  }
  const bullets = bulletBlocks(lines).filter((block) => !taken.has(block.head) && !isNote(block) && isItem(block))
  return [...boxes, ...bullets]
}

/** Tells the blocks under a heading whose title `matches`. Each title is read once, however many blocks it has. */
function standsUnder(matches: (title: string) => boolean, lines: OutlineLine[]): (block: BoxBlock) => boolean {
  const matching = new Set(lines.filter(({ heading }) => heading && matches(heading.title)))
  return ({ headings }) => headings.some((heading) => matching.has(heading))
}

/** That of the list which `line` is directly in. */
function kindAbove({ under }: OutlineLine): ListKind | undefined {
  return listKind(markedTitle(under.at(-1) ?? "").name)
}

/** Tasks on bare lines cannot be told from prose. Were they passed over, the list would seem to be finished. */
function refuseUnmarked(sections: ListSection[], blocks: BoxBlock[], lines: OutlineLine[], path: string): void {
  if ([...sections, ...blocks].some(isLive)) return
  const at = lines.findIndex(
    (line) =>
      /^\s*[\p{L}|]/u.test(line.text) &&
      !line.hidden &&
      !line.label &&
      kindAbove(line) === "open" &&
      !isBlank(line.text),
  )
  if (at < 0) return
  throw badList(
    `${path}:${at + 1}: "${lines[at]?.under.at(-1)}" has text under it, but no items.`,
    "Start each item with `- [ ] `.",
  )
}

function formatOf(sections: ListSection[], blocks: BoxBlock[]): string {
  const forms = [
    sections.length > 0 && `\`${"#".repeat(sections[0]?.head.heading?.level ?? 2)}\` sections`,
    blocks.some(({ head }) => head.box) && "a checklist",
    blocks.some(({ head }) => !head.box) && "a list of bullets",
  ]
  return forms.filter(Boolean).join(" and ")
}
