// Markdown whose items are headings: `##` sections, or the `### Task 1:` sections of a plan such as ralphex's.
import { fieldName } from "../../plan/item.js"
import { bulletBlocks } from "./checklist.js"
import type { ListEdit, WrittenItem } from "./entry.js"
import { markedTitle, standingOf } from "./marks.js"
import { boxTicks, criteriaAmong, ITEM_ID, idsIn, type OutlineLine, plainWords, unticked } from "./outline.js"
import type { MarkdownReading } from "./passed-over.js"
import { wordStatus } from "./status.js"
import { isBlank, isPart } from "./words.js"

export interface ListSection {
  head: OutlineLine
  title: string
  lines: OutlineLine[]
}

const NUMBER = "\\d+(?:\\.\\d+)*[a-z]?"
const NUMBERED = new RegExp(
  `^(?:(?:[Tt]ask|TASK|Iteration|Step|Story)\\s+(${NUMBER}|${ITEM_ID})|(${ITEM_ID}))\\s*(?:[:.–—-]\\s*|$)`,
)
const PLAN_TASK = /^(?:\[.?\]\s*)?(?:task|iteration)\s+[^\s:]*\d[^\s:]*\s*(?:[:–—-]|\.\s|$)/i

/** Whether `name` starts as "Task 2:" or "US-7:" does. */
export function isNumbered(name: string): boolean {
  return NUMBERED.test(name)
}

/** A heading's title without its done mark, and without what strikes it out. */
function bareTitle({ heading }: OutlineLine): string {
  return markedTitle(heading?.title ?? "").name.replace(/~~|<\/?(s|del|strike)>/g, "")
}

/** Each runs to the next, or to a `#` or `##` heading. */
export function sectionsOf(
  lines: OutlineLine[],
  starts = (line: OutlineLine) => line.heading?.level === 2,
): ListSection[] {
  const sections: ListSection[] = []
  let open: ListSection | undefined
  for (const line of lines) {
    if (line.heading && starts(line)) {
      open = { head: line, title: line.heading.title, lines: [] }
      sections.push(open)
    } else if (line.heading && line.heading.level <= 2) open = undefined
    else open?.lines.push(line)
  }
  return sections
}

/** Those of the outermost headings in it. */
export function subsectionsOf({ lines }: ListSection): ListSection[] {
  const level = lines.reduce((least, { heading }) => Math.min(least, heading?.level ?? least), Infinity)
  return sectionsOf(lines, ({ heading }) => heading?.level === level)
}

export function linesIn(sections: ListSection[]): OutlineLine[] {
  return sections.flatMap(({ head, lines }) => [head, ...lines])
}

/** Undefined if the file has no numbered tasks under its `##` headings. */
export function readPlan(lines: OutlineLine[]): MarkdownReading | undefined {
  const isDeep = ({ heading }: OutlineLine): boolean => (heading?.level ?? 0) > 2
  // "### Step 1" may as well be a step of a `##` item, so it counts only under a heading that announces a list.
  const announced = new Set(
    sectionsOf(lines)
      .filter(({ title }) =>
        /^(implementation( steps| plan)?|steps|tasks|(user )?stories|plan)$/.test(plainWords(title)),
      )
      .flatMap((section) => section.lines.filter((line) => line.heading?.level === 3 && isNumbered(bareTitle(line)))),
  )
  const isTask = (line: OutlineLine): boolean => line.heading !== undefined && PLAN_TASK.test(bareTitle(line))
  const hasTasks = lines.some((line) => isDeep(line) && isTask(line))
  if (!hasTasks && announced.size === 0) return undefined
  const sections = sectionsOf(lines, hasTasks ? isTask : (line) => announced.has(line))
  return { format: "a plan of numbered tasks", entries: sectionEntries(sections, lines), taken: linesIn(sections) }
}

/** @param lines Those of the whole file, whose validation commands each item gets as its `check` field. */
export function sectionEntries(sections: ListSection[], lines: OutlineLine[]): WrittenItem[] {
  const commands = sectionsOf(lines)
    .filter(({ title }) => plainWords(title) === "validation commands")
    .flatMap((section) => section.lines.flatMap(({ text }) => /^\s*[-*+]\s+`([^`]+)`/.exec(text)?.[1] ?? []))
  const check = commands.map((command) => (commands.length > 1 && /[;|&#]/.test(command) ? `(${command}\n)` : command))
  return sections.map((section) => sectionEntry(section, check.length > 0 ? { check: check.join(" && ") } : {}))
}

/** Whether it has sub-headings that are tasks, or nothing but bullets, and each of them is marked as done. */
function subItemsAreDone(section: ListSection): boolean {
  const isDone = (title: string): boolean => markedTitle(title).mark?.isOpen === false
  const titles = subsectionsOf(section).map(({ title }) => title)
  // In "✅ Acceptance criteria" the sign is decoration.
  if (titles.length > 0) return titles.every((title) => isDone(title) && !isPart(markedTitle(title).name))
  const bullets = bulletBlocks(section.lines)
  if (bullets.length === 0 || !bullets.every(({ label }) => isDone(label))) return false
  const listed = new Set(bullets.flatMap(({ head, lines }) => [head, ...lines]))
  return section.lines.every((line) => listed.has(line) || isBlank(line.text))
}

function sectionEntry(section: ListSection, shared: Record<string, string>): WrittenItem {
  const { head, title: written, lines } = section
  const { name, mark } = markedTitle(written)
  const standing = standingOf(head, written)
  const [number = "", taskId, ownId] = NUMBERED.exec(name) ?? NUMBERED.exec(bareTitle(head)) ?? []
  // A box that speaks of boxes is an example of the format.
  const meant = lines.filter(({ box }) => !box || !/\[[ xX]\]/.test(box.label))
  const boxes = meant.filter(({ box }) => box)
  const labels = labelsAmong(lines)
  const statusLabel = labels.get("status")
  const status = statusLabel && wordStatus(statusLabel.value)
  const done =
    standing.done ||
    status?.done ||
    (boxes.length > 0 ? boxes.every(({ box }) => box?.ticked) : subItemsAreDone(section))
  const body = lines.filter((line) => !status || line !== statusLabel.line).map(unticked)
  const textOf = (title: string, body: string[]): string =>
    [`${"#".repeat(head.heading?.level ?? 2)} ${title}`, ...body].join("\n").trimEnd()
  const unmarked = textOf(name, body)
  const titleAt = head.at + head.text.indexOf(written)
  const headTick: ListEdit = mark
    ? { at: titleAt + mark.at + 1, end: titleAt + mark.at + 2, text: "x" }
    : { at: titleAt + number.length, end: titleAt + number.length, text: number === name ? " [x]" : "[x] " }
  const ticks = [...boxTicks(boxes), ...(status ? [{ ...statusLabel.place, text: status.doneWord }] : [])]
  const needed = (labels.get("dependson") ?? labels.get("dependencies") ?? labels.get("blockedby"))?.value ?? ""
  const tasks =
    /^tasks?\s/i.test(needed) || /^\d[\d\s,.]*$/.test(needed)
      ? (needed.match(new RegExp(`\\b${NUMBER}\\b`, "g")) ?? [])
      : []
  if (status) labels.delete("status")
  return {
    id: taskId ?? ownId ?? labels.get("id")?.value,
    title: (name.startsWith(number) && name.slice(number.length)) || name,
    name,
    body: body.join("\n").trim(),
    text: done
      ? unmarked
      : textOf(
          written,
          lines.map(({ text }) => text),
        ),
    unmarked,
    fields: { ...shared, ...Object.fromEntries([...labels].map(([key, { value }]) => [key, value])) },
    criteria: criteriaAmong(meant),
    done: Boolean(done),
    held: standing.held ?? status?.held,
    dependsOn: ownId ? idsIn(needed) : taskId ? tasks : [],
    mayDependOn: needed ? [needed] : [],
    priority: labels.get("priority")?.value,
    ticks: mark || ticks.length === 0 ? [headTick, ...ticks] : ticks,
  }
}

interface SectionLabel {
  value: string
  line: OutlineLine
  place: { at: number; end: number }
}

/** Lines such as "**Priority:** high" and "- Check: `npm test`". */
function labelsAmong(lines: OutlineLine[]): Map<string, SectionLabel> {
  const labels = new Map<string, SectionLabel>()
  for (const line of lines) {
    const [, opening = "", key, rest = ""] =
      (!line.hidden &&
        /^((?:[-*+] )?[*_]{0,2}(\p{L}[\p{L} _-]{0,30}?)[*_]{0,2}:[*_]{0,2}\s+)(\S.*)$/u.exec(line.text)) ||
      []
    if (!key || labels.has(fieldName(key))) continue
    const quoted = /^`([^`]+)`$/.exec(rest)?.[1]
    const [at, value] = [line.at + opening.length + (quoted ? 1 : 0), quoted ?? rest]
    labels.set(fieldName(key), { value, line, place: { at, end: at + value.length } })
  }
  return labels
}
