// The headings and boxes of a Markdown list, line by line.
import { stripVTControlCharacters } from "node:util"
import { parseMarkdown, sourceOf } from "../../checks/markdown-blocks.js"
import { badList, type ListEdit, MAX_ITEMS, MAX_VALUES, tooLong } from "./entry.js"
import { linesOf, type SourceLine } from "./source.js"

export interface OutlineLine extends SourceLine {
  /** In a code fence or a comment. */
  hidden?: boolean
  heading?: { level: number; title: string }
  /** A line that is typed as a heading, though not with `#`: "**Done**", "Done:", or "Done" with a rule under it. */
  label?: boolean
  /** The titles of the headings and the label that it stands under, outermost first. */
  under: string[]
  box?: CheckBox
  /** What follows the dash or number of a line with no box. */
  bullet?: string
}

interface CheckBox {
  ticked: boolean
  /** Kiro's `- [ ]*`. */
  optional: boolean
  label: string
  /** What stands between the brackets, as offsets in the line. */
  from: number
  to: number
}

/** `[-]`, `[~]` and `[/]` are begun, not done. Before a parenthesis the brackets are a link's. */
const BOX = /^(\s*(?:(?:[-*+•–—]|\d+[.)])\s*)?\[)( ?[xX✓✔] ?| {0,2}|[-~/])\](?![(:])(\\?\*(?=\s))?\s*(\S.*)$/

const BULLET = /^\s*(?:[-*+•–—]|\d+[.)])\s+(.*)/

/** The source of a code fence or a comment that runs on to the end of the file. */
const UNCLOSED: Record<string, RegExp> = { code: /^(?!(```+|~~~+).*\n\s*\1[`~]*$)/s, html: /^<!--(?!.*-->)/s }

export function outlineOf(source: string, path: string): OutlineLine[] {
  // With every key there from the start, all lines have one shape, and each pass over them is much faster.
  const lines = linesOf(source).map(
    ({ text, at }): OutlineLine => ({
      text,
      at,
      under: [],
      hidden: false,
      label: false,
      heading: undefined,
      box: undefined,
      bullet: undefined,
    }),
  )
  if (lines.filter(({ text }) => text.includes("]")).length > MAX_VALUES) throw tooLong(path)
  refuseColours(lines, path)
  // The parser is slow on a long file, so it gets only the lines that can be a heading, or open or close a block.
  const marked = [...lines.entries()].filter(([, { text }]) => /^ {0,3}#|^\s*(```|~~~|<!--)|-->/.test(text))
  const sections = marked.filter(([, { text }]) => /^ {0,3}##(?!#)/.test(text))
  if (sections.length > MAX_ITEMS || marked.length > MAX_VALUES) throw tooLong(path)
  // It gets no titles either. People leave out the space after ##, without which Markdown sees no heading.
  const untitled = (text: string): string =>
    text.replace(
      /^ {0,3}(#(?=\s)|#{2,6}(?!#))(.+)/,
      (_, marks, title) => `${marks} ${title.includes("-->") ? "-->" : "_"}`,
    )
  const text = marked.map(([, line]) => untitled(line.text)).join("\n")
  const blocks = parseMarkdown(text, ["list", "table"]).children
  for (const block of blocks) {
    const [first = 0, last = 0] = [block.position?.start, block.position?.end].map(
      (at) => marked[(at?.line ?? 0) - 1]?.[0],
    )
    const written = sourceOf(block, text).trim()
    if (
      block === blocks.at(-1) &&
      UNCLOSED[block.type]?.test(written) &&
      lines.slice(first + 1).some(({ text }) => text)
    )
      throw badList(`${path}:${first + 1}: This block is never closed.`, "Close it: it hides all that follows.")
    if (block.type === "code" || block.type === "html")
      for (const line of lines.slice(first, last + 1)) line.hidden = true
    if (block.type !== "heading") continue
    const line = lines[first] as OutlineLine
    const title = line.text
      .trim()
      .slice(block.depth)
      .replace(/[ \t]#+$/, "")
    line.heading = { level: block.depth, title: title.trim() }
  }
  for (const line of lines) {
    const [, opening, mark = "", star, label = ""] = (!line.hidden && BOX.exec(line.text)) || []
    if (!opening) {
      if (!line.hidden) line.bullet = BULLET.exec(line.text)?.[1]
      continue
    }
    const ticked = /[xX✓✔]/.test(mark)
    line.box = { ticked, optional: Boolean(star), label, from: opening.length, to: opening.length + mark.length }
  }
  placeUnderHeadings(lines)
  return lines
}

/** A label holds until the next heading, label or paragraph. */
function placeUnderHeadings(lines: OutlineLine[]): void {
  let headings: { level: number; title: string }[] = []
  let under: string[] = []
  for (const [n, line] of lines.entries()) {
    const { heading, text } = line
    const isText = !heading && !line.hidden && !line.box && !line.bullet && /^\S/.test(text) && /\p{L}/u.test(text)
    line.label = isText && (/^(\*\*.*\*\*|.*:)$/.test(text) || /^(={3,}|-{3,})$/.test(lines[n + 1]?.text ?? ""))
    if (heading) headings = headings.filter(({ level }) => level < heading.level)
    if (heading || line.label || (isText && !lines[n - 1]?.text)) under = headings.map(({ title }) => title)
    line.under = under
    if (heading) headings.push(heading)
    if (heading || line.label) under = [...under, heading?.title ?? text.replace(/^\*+|[*:]+$/g, "")]
  }
}

/** Copied from a terminal, a heading, a box or a bullet would be taken for plain text, and its item lost. */
function refuseColours(lines: SourceLine[], path: string): void {
  const opensItem = (text: string): boolean => /^ {0,3}#/.test(text) || BOX.test(text) || BULLET.test(text)
  const at = lines.findIndex(
    ({ text }) => text.includes("\x1b") && !opensItem(text) && opensItem(stripVTControlCharacters(text)),
  )
  if (at >= 0) throw badList(`${path}:${at + 1}: This line holds a terminal's colour codes.`, "Remove them.")
}

/** What ticks the open boxes among `lines`. */
export function boxTicks(lines: OutlineLine[], mark = "x"): ListEdit[] {
  return lines.flatMap(({ at, box }) => (box && !box.ticked ? { at: at + box.from, end: at + box.to, text: mark } : []))
}

export function unticked({ text, box }: OutlineLine): string {
  return box ? `${text.slice(0, box.from)} ${text.slice(box.to)}` : text
}

export function indentOf({ text }: SourceLine): number {
  const width = text.length - text.trimStart().length
  return width === 0 ? 0 : text.slice(0, width).replaceAll("\t", "    ").length
}

/** A heading or a label without its emphasis, emoji, number and colon, in lower case. */
export function plainWords(title: string): string {
  return (
    title
      .slice(0, 200)
      .toLowerCase()
      .match(/\p{L}[\p{L}\p{N}'’]*|(?<=\p{L}.{0,3})\p{N}+/gu) ?? []
  ).join(" ")
}

export const CRITERIA_LABEL =
  /^[\s#*_-]*(?:acceptance(?: criteria)?|done when|definition of done)[*_]*(?::[*_]*\s*(.*))?$/i

/** The boxes among `lines`, and what is listed under "Acceptance criteria". */
export function criteriaAmong(lines: Omit<OutlineLine, "under">[]): string[] {
  let isListing = false
  return lines.flatMap(({ text, box, hidden }) => {
    if (box) return box.optional ? [] : box.label
    if (hidden || !text) return []
    const label = CRITERIA_LABEL.exec(text)
    const bullet = BULLET.exec(text)?.[1]
    if (label || !bullet) isListing = label !== null
    return (label ? label[1] : isListing && bullet) || []
  })
}

/** An id as people write one in a title: T012, US-3 or API-12a. */
export const ITEM_ID = "[A-Z]{1,10}-?\\d+(?:\\.\\d+)*[a-z]?"

/** The ids in "T012, T013 and T015-T017". */
export function idsIn(text: string): string[] {
  const found = text.matchAll(
    new RegExp(`\\b(${ITEM_ID})(?:\\s*(?:[-–—]|\\.\\.+|to|through)\\s*(${ITEM_ID}))?\\b`, "g"),
  )
  return [...found].flatMap(([, first = "", last]) => (last ? `${first}..${last}` : first))
}
