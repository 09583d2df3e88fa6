import type { Box, PageLayout } from "./layout.js"
import type { ElementFault } from "./naming.js"

const WORDLESS_INPUTS = ["checkbox", "radio", "range", "color", "image"]

/** Each size of visible text, with the first element that has it. */
export function fontSizes({ boxes, texts }: PageLayout): ElementFault[] {
  const sizes = new Map<number, ElementFault>()
  const add = ({ element }: Box, style: CSSStyleDeclaration, text?: string) => {
    const size = Math.round(Number.parseFloat(style.fontSize) * 10) / 10
    if (size > 0 && !sizes.has(size))
      sizes.set(size, { element, text, subject: `${size}px`, detail: `text at ${size}px` })
  }
  for (const { box, text } of texts) add(box, box.style, text)
  for (const box of boxes) {
    if (!box.visible) continue
    if (showsOwnText(box.element)) add(box, box.style)
    for (const pseudo of ["::before", "::after"]) {
      const style = getComputedStyle(box.element, pseudo)
      const words = /^(".*[\p{L}\p{N}].*"|counters?\()/u.test(style.content)
      if (words && style.display !== "none" && style.visibility === "visible" && style.opacity !== "0") add(box, style)
    }
  }
  return [...sizes].sort(([a], [b]) => a - b).map(([, fault]) => fault)
}

/** Form fields draw text that is in no text node. */
function showsOwnText(element: Element): boolean {
  if (!element.matches("input, textarea, select")) return false
  const { type, value, placeholder } = element as HTMLInputElement
  const typed = /^(text|textarea|search|email|url|tel|password|number)$/.test(type)
  return typed ? Boolean(value || placeholder) : !WORDLESS_INPUTS.includes(type)
}
