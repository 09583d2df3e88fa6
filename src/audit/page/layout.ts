export interface Edges {
  left: number
  right: number
  top: number
  bottom: number
}

/** An element as it is laid out. Shadow roots, slots and same-origin frames are flattened into one tree. */
export interface Box {
  element: Element
  parent: Box | undefined
  style: CSSStyleDeclaration
  rect: Edges
  /** Whether some of it can be seen, if need be after scrolling. */
  visible: boolean
  /** Where it can be seen. */
  clip: Edges
  /** Where its contents can be seen, by how they are positioned. */
  inner: { flow: Edges; absolute: Edges; fixed: Edges }
  /** False under `display: none`, in closed `details` and at zero opacity. */
  painted: boolean
}

/** A text node of which some can be seen. */
export interface TextRun {
  box: Box
  text: string
  rect: Edges
}

export interface PageLayout {
  /** In document order. */
  boxes: Box[]
  boxOf: Map<Element, Box>
  texts: TextRun[]
}

const FAR = 1e9
const NOWHERE: Edges = { left: 0, right: 0, top: 0, bottom: 0 }
const PAINTED = { checkOpacity: true }

export function readLayout(): PageLayout {
  const layout: PageLayout = { boxes: [], boxOf: new Map(), texts: [] }
  visit(document.documentElement, undefined, pageClips(document), layout)
  return layout
}

export const widthOf = (edges: Edges): number => edges.right - edges.left
export const heightOf = (edges: Edges): number => edges.bottom - edges.top

function intersect(a: Edges, b: Edges): Edges {
  const [left, top] = [Math.max(a.left, b.left), Math.max(a.top, b.top)]
  return { left, top, right: Math.min(a.right, b.right), bottom: Math.min(a.bottom, b.bottom) }
}

/** The nearest box, from this one outwards, that passes `test`. */
export function enclosing(box: Box | undefined, test: (box: Box) => boolean): Box | undefined {
  let found = box
  while (found && !test(found)) found = found.parent
  return found
}

/** The element whose `overflow` applies to the window instead of to itself. */
export function overflowSource(page: Document): Element {
  const root = page.documentElement
  return getComputedStyle(root).overflow === "visible" ? (page.body ?? root) : root
}

function visit(element: Element, parent: Box | undefined, outer: Box["inner"], layout: PageLayout): void {
  const style = getComputedStyle(element)
  if (style.display === "none") return
  const box = measure(element, parent, style, outer)
  layout.boxes.push(box)
  layout.boxOf.set(element, box)
  const frame = box.visible && element.localName === "iframe" ? (element as HTMLIFrameElement).contentDocument : null
  if (frame?.documentElement) visit(frame.documentElement, box, pageClips(frame), layout)
  if (element.matches("iframe, select, textarea, noscript") || style.contentVisibility === "hidden") return
  const closed = element.matches("details:not([open])")
  for (const child of childrenOf(element)) {
    if (child.nodeType === Node.ELEMENT_NODE) visit(child as Element, box, box.inner, layout)
    else if (child.nodeType === Node.TEXT_NODE && !closed) addText(child as Text, box, layout)
  }
}

function childrenOf(element: Element): Iterable<Node> {
  const slotted = element.localName === "slot" ? (element as HTMLSlotElement).assignedNodes() : []
  return slotted.length > 0 ? slotted : (element.shadowRoot ?? element).childNodes
}

function measure(element: Element, parent: Box | undefined, style: CSSStyleDeclaration, outer: Box["inner"]): Box {
  const rect = element.getBoundingClientRect()
  if (style.display === "contents") {
    const painted = (parent?.painted ?? true) && !parent?.element.matches("details:not([open])")
    return { element, parent, style, rect, painted, visible: false, clip: outer.flow, inner: outer }
  }
  const { position } = style
  const around = element.matches(":modal, :popover-open") ? pageClips(element.ownerDocument) : outer
  const inherited = position === "fixed" ? around.fixed : position === "absolute" ? around.absolute : around.flow
  const painted = element.checkVisibility(PAINTED)
  const masked = isMasked(style)
  const clip = masked ? NOWHERE : inherited
  const flow = contentClip(element, style, rect, clip)
  const holdsFixed =
    masked || style.transform !== "none" || style.filter !== "none" || /paint|strict|content/.test(style.contain)
  const inner = {
    flow,
    absolute: holdsFixed || position !== "static" ? flow : around.absolute,
    fixed: holdsFixed ? flow : around.fixed,
  }
  const visible = painted && style.visibility === "visible" && hasArea(intersect(rect, clip))
  return { element, parent, style, rect, visible, clip, inner, painted }
}

/** The usual ways of hiding something from the eye and not from a screen reader. */
function isMasked(style: CSSStyleDeclaration): boolean {
  const clipped =
    /^rect\(([01]px,? ?){4}\)$/.test(style.getPropertyValue("clip")) && /absolute|fixed/.test(style.position)
  return clipped || /^(inset\((50|100)%\)|circle\(0(px|%)?[ )])/.test(style.clipPath)
}

function contentClip(element: Element, style: CSSStyleDeclaration, rect: Edges, clip: Edges): Edges {
  const inline = style.display === "inline" && element.localName !== "svg"
  if (style.overflow === "visible" || inline || element === overflowSource(element.ownerDocument)) return clip
  const cuts = (overflow: string) => overflow === "hidden" || overflow === "clip"
  const scrolls = (overflow: string) => overflow === "auto" || overflow === "scroll"
  const shown = intersect(rect, clip)
  if (style.overflowX !== "visible" && widthOf(shown) <= 1) return NOWHERE
  if (style.overflowY !== "visible" && heightOf(shown) <= 1) return NOWHERE
  const axis = (overflow: string, start: "left" | "top", end: "right" | "bottom") => {
    const from = cuts(overflow) ? shown : clip
    return scrolls(overflow) ? [-FAR, FAR] : [from[start], from[end]]
  }
  const [left = 0, right = 0] = axis(style.overflowX, "left", "right")
  const [top = 0, bottom = 0] = axis(style.overflowY, "top", "bottom")
  return { left, right, top, bottom }
}

/** Scrolling reaches everything after the start of a page, and nothing fixed outside the window. */
function pageClips(page: Document): Box["inner"] {
  const { innerWidth, innerHeight, scrollX, scrollY } = page.defaultView ?? window
  const locked = /hidden|clip/.test(getComputedStyle(overflowSource(page)).overflowX)
  const backwards = getComputedStyle(page.body ?? page.documentElement).direction === "rtl"
  const left = backwards && !locked ? -FAR : -scrollX
  const right = backwards || locked ? innerWidth - scrollX : FAR
  const flow = { left, right, top: -scrollY, bottom: FAR }
  return { flow, absolute: flow, fixed: { left: 0, right: innerWidth, top: 0, bottom: innerHeight } }
}

function addText(node: Text, box: Box, layout: PageLayout): void {
  const text = node.data.trim()
  if (!text || !box.painted || box.style.visibility !== "visible") return
  const range = node.ownerDocument.createRange()
  range.selectNodeContents(node)
  const rect = range.getBoundingClientRect()
  if (hasArea(intersect(rect, box.inner.flow))) layout.texts.push({ box, text: node.data, rect })
}

function hasArea(edges: Edges): boolean {
  return widthOf(edges) > 1 && heightOf(edges) > 1
}
