// Markdown whose items are headings: `##` sections, or the `### Task 1:` sections of a plan such as ralphex's.
import { fieldName } from "../../plan/item.js"
import type { ListEdit, ListReading, WrittenItem } from "./entry.js"
import { boxTicks, criteriaAmong, ITEM_ID, idsIn, type OutlineLine, plainWords, unticked } from "./outline.js"
import { wordStatus } from "./status.js"

export interface ListSection {
  head: OutlineLine
  title: string
  lines: OutlineLine[]
}

/** Headings that explain a list. They are few, since a section that is passed over is work that is never done. */
const PROSE =
  /^(overview|(general |technical |implementation )?notes?|context|background|references|(table of )?contents|non goals|out of scope|open questions|assumptions|legend|validation commands)$/
const NUMBER = "\\d+(?:\\.\\d+)*[a-z]?"
const NUMBERED = new RegExp(
  `^(?:(?:[Tt]ask|TASK|Iteration|Step|Story)\\s+(${NUMBER}|${ITEM_ID})|(${ITEM_ID}))\\s*(?:[:.–—-]\\s*|$)`,
)
const PLAN_TASK = /^(?:\[.?\]\s*)?(?:task|iteration)\s+[^\s:]*\d[^\s:]*\s*(?:[:–—-]|\.\s|$)/i
const HEADING_MARK = /\[[ xX]\] ?|\(done\) ?|✅ ?/i

export function isProse(title: string): boolean {
  return PROSE.test(plainWords(title))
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

export function readSections(lines: OutlineLine[]): ListReading {
  const sections = sectionsOf(lines)
  return reading(
    "`##` sections",
    sections.filter(({ title }) => !isProse(title)),
    lines,
  )
}

/** Undefined if the file has no numbered tasks under its `##` headings. */
export function readPlan(lines: OutlineLine[]): ListReading | undefined {
  const isDeep = ({ heading }: OutlineLine): boolean => (heading?.level ?? 0) > 2
  // "### Step 1" may as well be a step of a `##` item, so it counts only under a heading that announces a list.
  const announced = new Set(
    sectionsOf(lines)
      .filter(({ title }) =>
        /^(implementation( steps| plan)?|steps|tasks|(user )?stories|plan)$/.test(plainWords(title)),
      )
      .flatMap((section) =>
        section.lines.filter(({ heading }) => heading?.level === 3 && NUMBERED.test(heading.title)),
      ),
  )
  const isTask = (line: OutlineLine): boolean => PLAN_TASK.test(line.heading?.title ?? "")
  const hasTasks = lines.some((line) => isDeep(line) && isTask(line))
  if (!hasTasks && announced.size === 0) return undefined
  return reading(
    "a plan of numbered tasks",
    sectionsOf(lines, hasTasks ? isTask : (line) => announced.has(line)),
    lines,
  )
}

function reading(format: string, sections: ListSection[], lines: OutlineLine[]): ListReading {
  const all = sectionsOf(lines)
  const commands = all
    .filter(({ title }) => plainWords(title) === "validation commands")
    .flatMap((section) => section.lines.flatMap(({ text }) => /^\s*[-*+]\s+`([^`]+)`/.exec(text)?.[1] ?? []))
  const check = commands.map((command) => (commands.length > 1 && /[;|&#]/.test(command) ? `(${command}\n)` : command))
  const heads = new Set(sections.map(({ head }) => head))
  return {
    format,
    entries: sections.map((section) => sectionEntry(section, check.length > 0 ? { check: check.join(" && ") } : {})),
    ignored: all
      .filter(({ head, lines }) => ![head, ...lines].some((line) => heads.has(line)))
      .map(({ title }) => title),
  }
}

function sectionEntry({ head, title: written, lines }: ListSection, shared: Record<string, string>): WrittenItem {
  const mark = markIn(written)
  const name = mark ? (written.slice(0, mark.index) + written.slice(mark.index + mark[0].length)).trim() : written
  const [number = "", taskId, ownId] = NUMBERED.exec(name) ?? []
  // A box that speaks of boxes is an example of the format.
  const meant = lines.filter(({ box }) => !box || !/\[[ xX]\]/.test(box.label))
  const boxes = meant.filter(({ box }) => box)
  const labels = labelsAmong(lines)
  const statusLabel = labels.get("status")
  const status = statusLabel && wordStatus(statusLabel.value)
  const done =
    (mark && !mark[0].startsWith("[ ]")) || status?.done || (boxes.length > 0 && boxes.every(({ box }) => box?.ticked))
  const body = lines.filter((line) => !status || line !== statusLabel.line).map(unticked)
  const textOf = (title: string, body: string[]): string =>
    [`${"#".repeat(head.heading?.level ?? 2)} ${title}`, ...body].join("\n").trimEnd()
  const unmarked = textOf(name, body)
  const titleAt = head.at + head.text.indexOf(written)
  const headTick: ListEdit = mark
    ? { at: titleAt + mark.index + 1, end: titleAt + mark.index + 2, text: "x" }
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
    title: name.slice(number.length) || name,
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
    held: status?.held,
    dependsOn: ownId ? idsIn(needed) : taskId ? tasks : [],
    mayDependOn: needed ? [needed] : [],
    priority: labels.get("priority")?.value,
    ticks: mark || ticks.length === 0 ? [headTick, ...ticks] : ticks,
  }
}

/** A mark stands first in the title, last, or just after its number. */
function markIn(title: string): RegExpExecArray | undefined {
  const mark = HEADING_MARK.exec(title)
  if (!mark) return undefined
  const before = title.slice(0, mark.index)
  // A title may well end by speaking of ✅.
  const isLast = !mark[0].startsWith("✅") && before.endsWith(" ") && mark.index + mark[0].length === title.length
  return !before || isLast || NUMBERED.exec(before)?.[0] === before ? mark : undefined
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
