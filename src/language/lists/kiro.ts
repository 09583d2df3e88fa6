// Kiro's tasks.md: `- [ ] 2. text`, with `- [ ] 2.1 text` under it. The children are the items, where there are any.
import { type BoxBlock, boxBlocks, boxEntry, linesUsedBy } from "./checklist.js"
import type { WrittenItem } from "./entry.js"
import { boxTicks, type OutlineLine } from "./outline.js"
import type { MarkdownReading } from "./passed-over.js"

const NUMBER = /^\*{0,2}(\d+(?:\.\d+)+|\d+(?=\\?\.))\\?\.?\*{0,2}\s+/

/** Undefined if the file is not Kiro's. */
export function readKiro(lines: OutlineLine[]): MarkdownReading | undefined {
  if (!lines.some(({ box }) => box && NUMBER.test(box.label))) return undefined
  const blocks = boxBlocks(lines)
  if (blocks.filter(({ label }) => NUMBER.test(label)).length * 2 <= blocks.length) return undefined
  const parents = withChildrenIndented(blocks)
  const entries = parents.flatMap((block) => leavesOf(block))
  // A child is told of its parent, and not of a heading.
  const { quoted } = linesUsedBy(
    parents.filter(({ beside, lines }) => beside.length === 0 && !boxBlocks(lines).some(idOf)),
  )
  return { format: "Kiro's tasks", entries: inWaves(entries, wavesIn(lines)), taken: linesUsedBy(blocks).taken, quoted }
}

/** Kiro often leaves 2.1 at the margin, beside 2. */
function withChildrenIndented(blocks: BoxBlock[]): (BoxBlock & { beside: BoxBlock[] })[] {
  const parents: (BoxBlock & { beside: BoxBlock[] })[] = []
  for (const block of blocks) {
    const parent = parents.at(-1)
    if (parent && idOf(block)?.startsWith(`${idOf(parent)}.`)) parent.beside.push(block)
    else parents.push({ ...block, beside: [] })
  }
  return parents
}

function idOf({ label }: BoxBlock): string | undefined {
  return NUMBER.exec(label)?.[1]
}

function leavesOf(block: BoxBlock & { beside?: BoxBlock[] }, depth = 0): WrittenItem[] {
  const inner = depth < 5 ? boxBlocks(block.lines) : []
  const children = [...(inner.some(idOf) ? inner : []), ...withChildrenIndented(block.beside ?? [])]
  const firstChild = block.lines.indexOf(children[0]?.head as OutlineLine)
  const own = firstChild < 0 ? block : { ...block, lines: block.lines.slice(0, firstChild) }
  const entry = { ...boxEntry(own, NUMBER.exec(block.label)), dependsOn: [] }
  if (children.length === 0) return [entry]
  return children
    .flatMap((child) => leavesOf({ ...child, headings: [] }, depth + 1))
    .map((child) => ({
      ...child,
      context: [child.context, `It is part of: ${entry.unmarked}`].filter(Boolean).join("\n"),
      // A ticked parent says nothing of a child that was added later or left out, so each child keeps its own box.
      held: child.held ?? entry.held,
      parentTicks: [...(child.parentTicks ?? []), ...boxTicks([block.head])],
    }))
}

/** The ids of each wave, from a fenced `{"waves": [{"tasks": ["1.1"]}]}`. */
function wavesIn(lines: OutlineLine[]): string[][] {
  const fenced = lines.flatMap(({ text, hidden }) => (hidden ? text : [])).join("\n")
  const waves = fenced.slice(fenced.includes('"waves"') ? fenced.indexOf('"waves"') : fenced.length)
  return [...waves.matchAll(/"tasks"\s*:\s*\[([^[\]{}]*)\]/g)].map(([, ids = ""]) => ids.match(/\d+(?:\.\d+)*/g) ?? [])
}

/** A task that no wave names, such as a checkpoint, comes after all that stand above it. */
function inWaves(entries: WrittenItem[], waves: string[][]): WrittenItem[] {
  const waveOf = new Map(waves.flatMap((ids, n) => ids.map((id) => [id, n] as const)))
  let latest = 0
  return entries.map((entry) => {
    const wave = waveOf.get(entry.id ?? "") ?? waveOf.get(entry.id?.split(".")[0] ?? "") ?? latest
    latest = Math.max(latest, wave)
    return { ...entry, priority: String(wave) }
  })
}
