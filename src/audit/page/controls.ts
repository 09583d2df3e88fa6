import { type Box, type Edges, enclosing, heightOf, type PageLayout, widthOf } from "./layout.js"
import type { ElementFault } from "./naming.js"

const LEAST = 44
const ROLES = "button link checkbox radio switch tab menuitem menuitemcheckbox menuitemradio option slider combobox"
const CONTROL = [
  "a[href], button, input, select, textarea, summary, [onclick], [contenteditable=''], [contenteditable=true]",
  ...ROLES.split(" ").map((role) => `[role=${role}]`),
].join(", ")
/** A label this close to its field makes one target with it. */
const GAP = 8

/** Controls that a finger cannot hit in a 44 px square, less the exceptions of WCAG 2.5.5. */
export function smallControls(layout: PageLayout): ElementFault[] {
  const modal = layout.boxes.findLast((box) => box.element.matches(":modal"))
  const sentences = blocksWithWords(layout)
  const targets = layout.boxes
    .filter((box) => box.element.matches(CONTROL) && isOperable(box, modal))
    .map((box) => ({ box, areas: hitAreas(box, layout) }))
    .filter(({ areas }) => areas.length > 0)
  const reachable = new Set(targets.filter(({ areas }) => areas.some(isLarge)).map(({ box }) => destination(box)))
  return targets.flatMap(({ box, areas }) => {
    if (reachable.has(destination(box)) || isInSentence(box, sentences)) return []
    const best = areas.reduce((a, b) => (shortSide(b) > shortSide(a) ? b : a))
    const size = [widthOf(best), heightOf(best)].map((side) => Math.round(side * 10) / 10).join(" × ")
    return [{ element: box.element, detail: `${size} px, under ${LEAST} × ${LEAST}` }]
  })
}

const shortSide = (area: Edges): number => Math.min(widthOf(area), heightOf(area))
const isLarge = (area: Edges): boolean => shortSide(area) >= LEAST - 0.05

function isOperable(box: Box, modal: Box | undefined): boolean {
  if (box.element.matches(":disabled, [aria-disabled=true]")) return false
  if (enclosing(box, ({ element }) => element.hasAttribute("inert"))) return false
  return !modal || enclosing(box, (outer) => outer === modal) !== undefined
}

/** Links to one address are equivalent, so one large one is enough. Any other control stands for itself. */
function destination({ element }: Box): Element | string {
  const href = element.localName === "a" ? (element.getAttribute("href") ?? "") : ""
  return /^(#!?|javascript:.*|)$/i.test(href) ? element : String((element as HTMLAnchorElement).href)
}

/** The places where a tap works the control. A control hidden until it has focus, as a skip link is, has none. */
function hitAreas(box: Box, { boxOf }: PageLayout): Edges[] {
  const { element, style, rect } = box
  // A styled checkbox or file field is often a transparent real one laid over a picture of one.
  const overlaid = element.localName === "input" && style.opacity === "0" && box.parent?.visible && shortSide(rect) > 4
  const own = (box.visible || overlaid) && style.pointerEvents !== "none" ? [rect] : []
  const visible = (elements: Iterable<Element>) =>
    [...elements].flatMap((other) => boxOf.get(other) ?? []).filter((other) => other.visible)
  const labels = visible((element as HTMLInputElement).labels ?? []).map((label) => label.rect)
  const joined = own.flatMap((field) =>
    labels.filter((label) => touches(field, label)).map((label) => union(field, label)),
  )
  const children = visible(element.children).map((child) => child.rect)
  return [...own, ...labels, ...joined, ...children, ...(own.length > 0 ? stretchedAreas(box) : [])]
}

function stretchedAreas({ element }: Box): Edges[] {
  return ["::before", "::after"].flatMap((pseudo) => {
    const { content, position, pointerEvents, width, height } = getComputedStyle(element, pseudo)
    if (content === "none" || position !== "absolute" || pointerEvents === "none") return []
    return [{ left: 0, top: 0, right: Number.parseFloat(width) || 0, bottom: Number.parseFloat(height) || 0 }]
  })
}

function touches(a: Edges, b: Edges): boolean {
  return Math.max(a.left - b.right, b.left - a.right, a.top - b.bottom, b.top - a.bottom) <= GAP
}

function union(a: Edges, b: Edges): Edges {
  const [left, top] = [Math.min(a.left, b.left), Math.min(a.top, b.top)]
  return { left, top, right: Math.max(a.right, b.right), bottom: Math.max(a.bottom, b.bottom) }
}

const blockOf = (box: Box | undefined) => enclosing(box, ({ style }) => !/^(inline|contents)$/.test(style.display))

/** The blocks that hold words outside any control. A row of links with only separators between them is not one. */
function blocksWithWords({ texts }: PageLayout): Set<Box | undefined> {
  const blocks = new Set<Box | undefined>()
  for (const { box, text } of texts) {
    const block = blockOf(box)
    const stop = enclosing(box, (outer) => outer === block || outer.element.matches(`${CONTROL}, label`))
    if (stop === block && /\p{L}/u.test(text)) blocks.add(block)
  }
  return blocks
}

function isInSentence(box: Box, sentences: Set<Box | undefined>): boolean {
  const flows = box.style.display === "inline" || (box.style.display === "inline-block" && box.element.matches("a"))
  return flows && !box.element.matches("input, select, textarea") && sentences.has(blockOf(box.parent))
}
