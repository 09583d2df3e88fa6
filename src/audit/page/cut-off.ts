import { type Box, enclosing, type PageLayout, type TextRun } from "./layout.js"
import type { ElementFault } from "./naming.js"

/** Text of which only a part can be seen, however one scrolls. */
export function cutOffLabels({ boxes, texts }: PageLayout): ElementFault[] {
  const faults = new Map<Box, ElementFault>()
  for (const run of texts) {
    const detail = howCut(run)
    if (detail && !offersWhole(run)) faults.set(run.box, { element: run.box.element, text: run.text, detail })
  }
  const pen = new OffscreenCanvas(1, 1).getContext("2d")
  for (const box of boxes) {
    const text = box.visible && fieldLabel(box.element)
    if (!text || !pen) continue
    const { fontStyle, fontWeight, fontSize, fontFamily, paddingLeft, paddingRight } = box.style
    pen.font = `${fontStyle} ${fontWeight} ${fontSize} ${fontFamily}`
    const room = box.element.clientWidth - Number.parseFloat(paddingLeft) - Number.parseFloat(paddingRight)
    const lost = pen.measureText(text).width - room
    if (lost > 2) faults.set(box, { element: box.element, text, detail: `${Math.round(lost)} px of it do not fit` })
  }
  return [...faults.values()]
}

function howCut({ box, rect }: TextRun): string | undefined {
  const clip = box.inner.flow
  const sideways = Math.max(clip.left - rect.left, rect.right - clip.right)
  if (sideways > 1.5) return `${Math.round(sideways)} px are cut off at the side`
  // A line's box is taller than its letters, so tight line heights lose some of it and no ink.
  const upright = Math.max(clip.top - rect.top, rect.bottom - clip.bottom)
  if (upright <= Number.parseFloat(box.style.fontSize) * 0.3) return undefined
  return `${Math.round(upright)} px are cut off at the ${clip.top > rect.top + 1 ? "top" : "bottom"}`
}

/** Shortening is deliberate when an ellipsis shows it and a tooltip has the rest. */
function offersWhole({ box, text }: TextRun): boolean {
  const squeeze = (words: string) => words.replace(/\s+/g, "")
  const marked = ({ style }: Box) => style.textOverflow === "ellipsis" || style.webkitLineClamp !== "none"
  const titled = ({ element }: Box) => squeeze(element.getAttribute("title") ?? "").includes(squeeze(text))
  return Boolean(enclosing(box, marked) && enclosing(box, titled))
}

/** What a field shows that the user did not type, and cannot scroll through. */
function fieldLabel(element: Element): string | undefined {
  if (element.matches("select:not([multiple], [size])")) return (element as HTMLSelectElement).selectedOptions[0]?.label
  if (element.localName !== "input") return undefined
  const { type, value, placeholder } = element as HTMLInputElement
  if (/^(button|submit|reset)$/.test(type)) return value
  return element.matches(":placeholder-shown") ? placeholder : undefined
}
