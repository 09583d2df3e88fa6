/** What a measure finds, before its element is named. */
export interface ElementFault {
  /** A string is a selector already. */
  element: Element | string
  subject?: string
  /** Stands in for the element's own text. */
  text?: string
  detail: string
}

export interface Namer {
  /** The same for an element in every view, unless the page builds other elements around it. */
  selector(element: Element): string
  excerpt(source: Element | string): string
}

/** Frameworks make up ids like ":r1:" or "input-48213", which differ from load to load. */
const CHOSEN_NAME = /^(?!.*\d{3})[a-z][\w-]{0,39}$/i

export function createNamer(): Namer {
  const steps = new Map<Element, string>()
  const selector = (element: Element): string => {
    const root = element.getRootNode() as Document | ShadowRoot
    const id = element.getAttribute("id") ?? ""
    const anchored = CHOSEN_NAME.test(id) && root.getElementById(id) === element
    if (!steps.has(element)) nameSiblings(element, steps)
    const step = anchored ? `#${id}` : (steps.get(element) ?? element.localName)
    const parent = element.parentElement
    if (parent && !anchored && element.localName !== "body") return `${selector(parent)} > ${step}`
    const host = "host" in root && root.nodeType !== Node.DOCUMENT_NODE ? root.host : frameOf(element)
    return host ? `${selector(host)} >>> ${step}` : step
  }
  return { selector, excerpt }
}

function frameOf({ ownerDocument }: Element): Element | null | undefined {
  return ownerDocument === document ? null : ownerDocument.defaultView?.frameElement
}

/** All at once, so that naming every row of a long table takes one pass. */
function nameSiblings(element: Element, steps: Map<Element, string>): void {
  const siblings = [...(element.parentNode?.children ?? [element])]
  const [totals, passed] = [new Map<string, number>(), new Map<string, number>()]
  for (const { localName } of siblings) totals.set(localName, (totals.get(localName) ?? 0) + 1)
  for (const sibling of siblings) {
    const tag = sibling.localName
    const place = (passed.get(tag) ?? 0) + 1
    passed.set(tag, place)
    const kind =
      tag === "html" || tag === "body" ? undefined : [...sibling.classList].find((name) => CHOSEN_NAME.test(name))
    steps.set(sibling, `${tag}${kind ? `.${kind}` : ""}${totals.get(tag) === 1 ? "" : `:nth-of-type(${place})`}`)
  }
}

function excerpt(source: Element | string): string {
  const whole = typeof source === "string" ? source : labelOf(source)
  const letters = [...whole.trim().slice(0, 400).replace(/\s+/g, " ")]
  return letters.length > 50 ? `${letters.slice(0, 49).join("")}…` : letters.join("")
}

function labelOf(element: Element): string {
  if (element.matches("html, body")) return ""
  const attributes = ["aria-label", "alt", "placeholder", "title"].map((name) => element.getAttribute(name))
  // biome-ignore lint/performance/useDomNodeTextContent: textContent includes styles, scripts and hidden text
  return (element as HTMLElement).innerText || attributes.find(Boolean) || ""
}
