// Where the reader was on each page, so that coming back to one finds it as it was left.
import { useState } from "preact/hooks"

/** By page: how far it was scrolled, and what its parts have remembered. */
const places = new Map<string, { top: number; kept: Map<string, unknown> }>()
const WAYS_TO_SCROLL = ["wheel", "touchstart", "pointerdown", "keydown"]
let page = ""
let returning: AbortController | undefined

// The browser would scroll before the page has loaded what makes it long enough.
history.scrollRestoration = "manual"

/** Call it before the next page is drawn. Unless it is `comingBack`, that starts as new. */
export function turnTo(next: string, comingBack: boolean): void {
  if (next === page) return
  if (!returning || returning.signal.aborted) placeOf(page).top = scrollY
  returning?.abort()
  page = next
  if (!comingBack) places.delete(page)
  const { top } = placeOf(page)
  scrollTo(0, 0)
  if (top > 0) scrollBackTo(top)
}

/** State that, if it has a `name`, outlives its component until the page is opened anew. */
export function useKept<T>(name: string | undefined, first: T): [T, (value: T) => void] {
  const [{ kept }] = useState(() => placeOf(page))
  const [value, setValue] = useState(name && kept.has(name) ? (kept.get(name) as T) : first)
  const keep = (next: T): void => {
    if (name) kept.set(name, next)
    setValue(next)
  }
  return [value, keep]
}

function placeOf(name: string): { top: number; kept: Map<string, unknown> } {
  const place = places.get(name) ?? { top: 0, kept: new Map() }
  places.set(name, place)
  return place
}

/** Tries again whenever the page grows, until it is there or the reader takes over. */
function scrollBackTo(top: number): void {
  const ending = new AbortController()
  const observer = new ResizeObserver(() => {
    scrollTo(0, top)
    if (Math.abs(scrollY - top) < 1) ending.abort()
  })
  returning = ending
  observer.observe(document.body)
  ending.signal.addEventListener("abort", () => observer.disconnect())
  for (const way of WAYS_TO_SCROLL) addEventListener(way, () => ending.abort(), { signal: ending.signal })
}
