import type Axe from "axe-core"
import type { ElementFault } from "./naming.js"

declare const axe: typeof Axe

/** Each element that breaks one of axe's default rules. */
export async function axeViolations(internals: unknown): Promise<ElementFault[]> {
  axe.externalAPIs({ getElementInternals: async () => internals as Axe.ElementInternalsMap })
  // Preloading would fetch other hosts' style sheets again, and wait for media.
  const { violations } = await onPaintedCanvas(() =>
    axe.run(document, { resultTypes: ["violations"], elementRef: true, preload: false }),
  )
  return violations.flatMap(({ id, help, nodes }) =>
    nodes.map(({ element, target, any }) => ({
      element: element && target.length === 1 ? element : target.flat().join(" >>> "),
      subject: id,
      detail: id === "color-contrast" ? (any[0]?.message ?? help) : help,
    })),
  )
}

/** axe takes a page with no background to be white, though under `color-scheme: dark` the browser paints it dark. */
async function onPaintedCanvas<T>(measure: () => Promise<T>): Promise<T> {
  const bare = [document.documentElement, document.body].every((element) => {
    const { backgroundColor, backgroundImage } = getComputedStyle(element)
    return backgroundColor === "rgba(0, 0, 0, 0)" && backgroundImage === "none"
  })
  // An animation, unlike a style, leaves no trace in the document.
  const paint = bare
    ? document.documentElement.animate({ backgroundColor: ["Canvas", "Canvas"] }, { fill: "both" })
    : undefined
  try {
    return await measure()
  } finally {
    paint?.cancel()
  }
}
