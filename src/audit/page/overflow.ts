import type { AuditView } from "../report.js"
import { type Box, type Edges, enclosing, overflowSource, type PageLayout } from "./layout.js"
import type { ElementFault } from "./naming.js"

/** Phones lay out a page this wide unless it asks for their own width. */
const DESKTOP_FALLBACK = 980

/** What makes the page scroll sideways. A table or code block that scrolls within itself is fine. */
export function overflow(layout: PageLayout, view: AuditView): ElementFault[] {
  const root = layout.boxOf.get(document.documentElement)
  const page = document.scrollingElement ?? document.documentElement
  const faults: ElementFault[] = []
  if (root && !/hidden|clip/.test(getComputedStyle(overflowSource(document)).overflowX)) {
    faults.push(...overflowingElements(layout, root, page, 0))
  }
  // In an app's shell it is the main pane that scrolls, not the window.
  const main = layout.boxes.find((box) => box.visible && box.element.matches("main, [role=main]"))
  const pane = enclosing(main, (box) => /auto|scroll/.test(box.style.overflowX))
  if (pane && pane.element !== overflowSource(document)) {
    faults.push(...overflowingElements(layout, pane, pane.element, pane.rect.left + pane.element.clientLeft))
  }
  const viewport = document.querySelector("meta[name=viewport i]")?.getAttribute("content") ?? ""
  if (
    view.input === "touch" &&
    view.width < DESKTOP_FALLBACK &&
    !/device-width|initial-scale\s*=\s*1/i.test(viewport)
  ) {
    const detail = 'has no <meta name="viewport" content="width=device-width">, so a phone lays it out too wide'
    faults.push({ element: "head", detail })
  }
  return faults
}

/** The outermost elements, or texts, that pass the far edge of what scrolls. */
function overflowingElements({ boxes, texts }: PageLayout, top: Box, scroller: Element, left: number): ElementFault[] {
  const excess = scroller.scrollWidth - scroller.clientWidth
  if (excess < 1) return []
  const backwards = getComputedStyle(top.parent ? top.element : (document.body ?? top.element)).direction === "rtl"
  const beyond = (rect: Edges, clip: Edges) =>
    backwards ? left - Math.max(rect.left, clip.left) : Math.min(rect.right, clip.right) - left - scroller.clientWidth
  const found = new Map<Box, number>()
  const shields = (box: Box) =>
    found.has(box) ||
    box.style.position === "fixed" ||
    box.element.localName === "iframe" ||
    (/auto|scroll/.test(box.style.overflowX) && box.element !== overflowSource(document))
  const consider = (box: Box, container: Box | undefined, by: number) => {
    if (by >= 0.5 && enclosing(container, (outer) => outer === top || shields(outer)) === top) found.set(box, by)
  }
  for (const box of boxes) if (box.style.position !== "fixed") consider(box, box.parent, beyond(box.rect, box.clip))
  for (const { box, rect } of texts) consider(box, box, beyond(rect, box.inner.flow))
  if (found.size === 0) found.set(top, excess)
  return [...found].map(([{ element }, by]) => ({ element, detail: `reaches ${Math.round(by)} px past the edge` }))
}
