// spec-kit's tasks.md: `- [ ] T012 [P] [US1] text`, under the heading of a phase.
import { type BoxBlock, boxBlocks, boxEntry, linesUsedBy } from "./checklist.js"
import { type OutlineLine, plainWords } from "./outline.js"
import type { MarkdownReading } from "./passed-over.js"
import { sectionsOf } from "./sections.js"
import { isProse } from "./words.js"

const TASK = /^[*[]{0,2}(T\d{3,}(?:\.\d+|[a-z])?)\b[*\]:.]{0,3}\s*(?:\[(?:P|US\d+)\]\s*)*/

/** Undefined if the file is not spec-kit's. */
export function readSpecKit(lines: OutlineLine[]): MarkdownReading | undefined {
  if (!lines.some(({ box }) => box && TASK.test(box.label))) return undefined
  const blocks = boxBlocks(lines).flatMap(withInnerTasks)
  const withTasks = new Set(blocks.flatMap(({ label, headings }) => (TASK.test(label) ? [headings.at(-1)] : [])))
  // A box with no id is a task among tasks, or when it is added to the closing notes. Elsewhere it is a reminder.
  const isWork = ({ headings }: BoxBlock): boolean =>
    withTasks.has(headings.at(-1)) || isProse(headings.at(-1)?.heading?.title ?? "")
  const aims = new Map(
    sectionsOf(lines).map(({ head, lines }) => [
      head,
      lines.flatMap(({ text, hidden }) =>
        !hidden && /^\*\*(Goal|Purpose|Independent Test)\b/i.test(text) ? text : [],
      ),
    ]),
  )
  const tasks = blocks.filter(isWork)
  const entries = tasks.map((block) => {
    const entry = boxEntry(block, TASK.exec(block.label), "X")
    const phase = block.headings.find(({ heading }) => heading?.level === 2)
    const story = /\[(US\d+)\]/.exec(block.label)?.[1] ?? ""
    const above = block.headings.flatMap(({ heading }) => (heading && heading.level > 1 ? heading.title : []))
    const context =
      above.length > 0 ? [`It is listed under "${above.join(" › ")}".`, ...((phase && aims.get(phase)) ?? [])] : []
    const isTest =
      /^tests? for/i.test(above.at(-1) ?? "") || (/test/i.test(entry.title) && !/^implement/i.test(entry.title))
    const endsRed = (isTest && above.some(announcesRedTests)) || undefined
    return {
      ...entry,
      context: context.join("\n"),
      fields: { ...entry.fields, story, phase: phase?.heading?.title ?? "" },
      dependsOn: entry.dependsOn?.filter((id) => /^T\d/.test(id)),
      endsRed,
      story: phase?.heading?.title,
    }
  })
  return {
    format: "spec-kit's tasks",
    entries,
    taken: linesUsedBy(tasks).taken,
    quoted: tasks.flatMap(({ headings }) => headings.filter(({ heading }) => heading?.level !== 1)),
    reminders: blocks.flatMap((block) => (isWork(block) ? [] : block.head)),
  }
}

function announcesRedTests(heading: string): boolean {
  return (
    /\btests? (for user story|for us\d|first)|\b(tdd|failing tests|must fail|fail first)\b/.test(plainWords(heading)) &&
    !/\b(implementation|green)\b/i.test(heading.replace(/(\(|\bbefore\b).*/i, ""))
  )
}

/** A task that is indented under a box with no id is a task all the same. */
function withInnerTasks(block: BoxBlock): BoxBlock[] {
  if (TASK.test(block.label) || !block.lines.some(({ box }) => box && TASK.test(box.label))) return [block]
  return boxBlocks(block.lines).map((inner) => ({ ...inner, headings: block.headings }))
}
