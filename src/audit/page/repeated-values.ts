import { type Box, enclosing, type PageLayout } from "./layout.js"
import type { ElementFault, Namer } from "./naming.js"

const NUMBER = String.raw`\d+(?:[.,:/-]\d+)*`
const UNIT = String.raw`%|\p{Sc}(?!\d)|(?:ms|s|min|h|[kKMGT]i?B|k|K|M|USD|EUR|GBP)(?![\p{L}\p{N}])`
const VALUE = new RegExp(
  String.raw`(?<![\p{L}\p{N}#_.-])(?:\p{Sc} ?)?${NUMBER}(?: ?(?:${UNIT}))?(?![\p{L}\p{N}])`,
  "gu",
)
/** Small counts and years are equal by chance all the time, and so is nothing at all. */
const COMMONPLACE = /^(\d{1,2}|(19|20)\d\d|[^1-9]*)$/
/** Places where equal figures are data, quotation or the marks of an axis. */
const EXEMPT = "td, th, pre, code, samp, svg, [role=cell], [role=gridcell], [role=log]"
/** Longer text is prose, which may well mention a figure that is shown elsewhere. */
const LONGEST_LABEL = 80

/** Amounts, percentages, dates, times and larger numbers that a view shows in more than one place. */
export function repeatedValues({ boxes, texts }: PageLayout, namer: Namer): ElementFault[] {
  // Frameworks write "$" and "4.20" as two text nodes of one element.
  const labels = new Map<Box, string>()
  for (const { box, text } of texts) labels.set(box, (labels.get(box) ?? "") + text)
  const places = new Map<string, Box[]>()
  for (const [box, whole] of labels) {
    const label = whole.replace(/\s+/g, " ").trim()
    if (label.length > LONGEST_LABEL || enclosing(box, ({ element }) => element.matches(EXEMPT))) continue
    for (const value of new Set(label.match(VALUE)?.map((match) => match.replaceAll(" ", "")))) {
      if (COMMONPLACE.test(value)) continue
      if (!places.has(value)) places.set(value, [])
      places.get(value)?.push(box)
    }
  }
  const items = listItems(boxes)
  return [...places].flatMap(([subject, where]) => {
    const pair = findPair(where, items)
    if (!pair) return []
    return [{ element: pair[0].element, subject, detail: `is shown again in ${namer.selector(pair[1].element)}` }]
  })
}

/** Items of lists, whether marked up as such or built from three or more like siblings. */
function listItems(boxes: Box[]): Set<Box> {
  const families = new Map<Box | undefined, Map<string, number>>()
  const kindOf = ({ element }: Box) => `${element.localName}.${element.classList[0] ?? ""}`
  for (const box of boxes) {
    const kinds = families.get(box.parent) ?? new Map<string, number>()
    families.set(box.parent, kinds.set(kindOf(box), (kinds.get(kindOf(box)) ?? 0) + 1))
  }
  const repeats = (box: Box) =>
    box.element.classList.length > 0 && (families.get(box.parent)?.get(kindOf(box)) ?? 0) > 2
  return new Set(boxes.filter((box) => box.element.matches("li, article, [role=listitem], [role=row]") || repeats(box)))
}

/** Two places, unless they are in different items: two products may have one price. */
function findPair(where: Box[], items: Set<Box>): [Box, Box] | undefined {
  const firstIn = new Map<Box | undefined, Box>()
  for (const box of where) {
    const item = enclosing(box, (outer) => items.has(outer))
    const earlier = item ? (firstIn.get(item) ?? firstIn.get(undefined)) : firstIn.values().next().value
    if (earlier) return [earlier, box]
    firstIn.set(item, box)
  }
  return undefined
}
