// What marks an entry of a Markdown list as done or dropped. Boxes, bullets and sections are all judged here.
import { ITEM_ID, type OutlineLine } from "./outline.js"
import { type ListKind, listKind } from "./words.js"

export interface Standing {
  done: boolean
  /** Why it is not to be worked on. */
  held?: string
}

export interface MarkedTitle {
  /** The title without its mark, and so the same before and after it is ticked. */
  name: string
  /** Where the mark stands in the title. An open one is an empty box. */
  mark?: { at: number; text: string; isOpen: boolean }
}

/** What may stand before a title's first word: emphasis, a number or an id, and spec-kit's tags. */
const LEAD = `[*_]{0,2}(?:(?:(?:[Tt]ask|TASK|Iteration|Step|Story|Phase)\\s+)?(?:\\d+(?:\\.\\d+)*[a-z]?|${ITEM_ID})\\s*(?:[:.)–—-]\\s*)?(?:\\[(?:P|US\\d+)\\]\\s*)*)?[*_]{0,2}`
const TICK = "[✅✔✓☑]\\uFE0F?"

/**
 * Finds one of `words` where it is a note on a title and no part of it: first or last in brackets, first in capitals,
 * or last after a dash or a sign.
 */
function notePatterns(words: string, sign: string): RegExp[] {
  const date = "(?: (?:on |in )?[v#]?\\d[\\w./-]*)?"
  const bracketed = `[*_]{0,2}[([](?:${sign} ?)?(?:${words})(?:${date}|[:,;] [^()[\\]]*)[)\\]][*_]{0,2}`
  return [
    new RegExp(`^(${LEAD})((?:${bracketed}(?!\\()|${sign}) ?)`, "i"),
    new RegExp(`^(${LEAD})([*_]{0,2}(?:${words.toUpperCase()})[*_]{0,2}(?::[*_]{0,2}| [–—-]) )`),
    new RegExp(`^(.*? )(${bracketed}|(?:[–—-]+ |${sign} ?)[*_]{0,2}(?:${words})${date}[*_.!]{0,3})$`, "i"),
    // A title may well end by speaking of the sign, as "Show a ✅" does.
    new RegExp(`^(.* )(?<!\\b(?:an?|the|with|as|to|of|or|and|show|use) )(${sign})$`, "i"),
  ]
}

const BOX_MARKS = [new RegExp(`^(${LEAD})(\\[[ xX]\\] ?)`), /^(.* )(\[[ xX]\])$/]
const DONE_MARKS = notePatterns("done|completed?|finished|shipped|fixed|resolved|implemented", TICK)
const DROPPED_WORDS =
  "dropped|skipped|cancell?ed|won['’]?t ?(?:do|fix)|not needed|obsolete|abandoned|deferred|on hold|blocked"
const DROPPED_MARKS = notePatterns(DROPPED_WORDS, "❌")
/** Words that are struck out and followed by others are a correction: "~~Redis~~ Valkey as the cache". */
const STRUCK = new RegExp(
  `^${LEAD}(?:~~[^~]+~~|<(s|del|strike)>.+</\\1>)[*_]{0,2}(?:$|\\s*(?:[^\\s\\p{L}\\p{N}\`"']|done\\b|${DROPPED_WORDS}))`,
  "iu",
)
/** In a longer title only its start is searched for a mark, which keeps the search quick. */
const MAX_TITLE = 2000

function markAmong(patterns: RegExp[], title: string): { at: number; text: string } | undefined {
  for (const pattern of title.length > MAX_TITLE ? patterns.slice(0, 1) : patterns) {
    const [, before = "", text] = pattern.exec(title) ?? []
    if (text) return { at: before.length, text }
  }
  return undefined
}

export function markedTitle(title: string): MarkedTitle {
  const mark = markAmong(BOX_MARKS, title) ?? markAmong(DONE_MARKS, title)
  if (!mark) return { name: title }
  const name = (title.slice(0, mark.at) + title.slice(mark.at + mark.text.length)).trim()
  return { name, mark: { ...mark, isOpen: mark.text.startsWith("[ ]") } }
}

function isWord(mark: string): boolean {
  return /\p{L}{2}/u.test(mark)
}

function whyDropped(title: string): string | undefined {
  if (STRUCK.test(title)) return "it is struck out"
  const mark = markAmong(DROPPED_MARKS, title)
  // With no word beside it, ❌ as often means "not done yet".
  return mark && isWord(mark.text) ? `it is marked "${mark.text.replace(/^[\s–—-]+|[\s:–—-]+$/g, "")}"` : undefined
}

/** What a heading says of all that stands under it. Its name counts before its marks: "✅ To do" is decoration. */
function headingKind(title: string): ListKind | undefined {
  const { name, mark } = markedTitle(title)
  const kind = listKind(name) ?? listKind(title)
  if (kind && kind !== "group") return kind
  if (whyDropped(name)) return "dropped"
  return mark && !mark.isOpen && !(kind && mark.at === 0) ? "done" : kind
}

interface HeadingsAbove {
  doneAbove?: string
  droppedAbove?: string
}

/** The lines under one heading share their array of titles, so a long list has its headings read once. */
const known = new WeakMap<string[], HeadingsAbove>()

/** The first of the titles `under` that says "done", and the first that says "dropped". */
export function closingHeadings(under: string[]): HeadingsAbove {
  const first = (kind: ListKind): string | undefined => under.find((title) => headingKind(title) === kind)
  const found = known.get(under) ?? { doneAbove: first("done"), droppedAbove: first("dropped") }
  known.set(under, found)
  return found
}

/** Of the box, bullet or heading on `line`, whose text is `title`. */
export function standingOf({ box, under }: OutlineLine, title: string): Standing {
  const { name, mark } = markedTitle(title)
  const { doneAbove, droppedAbove } = closingHeadings(under)
  const held = box?.optional
    ? "it is optional"
    : (whyDropped(name) ?? (droppedAbove && `it is under "${droppedAbove}"`))
  if (!box) return { done: mark ? !mark.isOpen : doneAbove !== undefined, held }
  // An open box that is also said to be done may be either, so it is neither worked on nor counted as done.
  // A sign such as ✅ raises no doubt: beside an open box it is decoration.
  const doneNote = mark && isWord(mark.text) ? mark.text.trim() : undefined
  const saysDone = doneAbove && (listKind(doneAbove) === "done" || isWord(markedTitle(doneAbove).mark?.text ?? ""))
  const doubt = saysDone ? `under "${doneAbove}"` : doneNote && `marked "${doneNote}"`
  const next = saysDone ? "move it" : "remove the mark"
  return { done: box.ticked, held: held ?? (doubt && `it is ${doubt}, but its box is open: tick it, or ${next}`) }
}
