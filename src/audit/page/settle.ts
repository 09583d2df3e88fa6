import { readLayout } from "./layout.js"

const QUIET_MS = 100
const MAX_WAIT_MS = 1000
const SHOWS_SOMETHING = "img, svg, canvas, video, iframe, object, embed, input, button, select, textarea"

/** Waits for the document to stop changing, and brings pictures, fonts and animations to their final state. */
export async function settle(): Promise<void> {
  const roots = rootsUnder(document)
  for (const root of roots) {
    for (const image of root.querySelectorAll<HTMLImageElement>("img[loading=lazy]")) image.loading = "eager"
  }
  await quiet(roots)
  for (const animation of rootsUnder(document).flatMap((root) => root.getAnimations())) {
    const { endTime } = animation.effect?.getComputedTiming() ?? {}
    if (animation.playState === "running" && animation.playbackRate && Number.isFinite(endTime)) animation.finish()
  }
}

export function state(): "blank" | "loading" | "ready" {
  const { boxes, texts } = readLayout()
  if (texts.length === 0 && !boxes.some((box) => box.visible && box.element.matches(SHOWS_SOMETHING))) return "blank"
  return boxes.some((box) => box.visible && box.element.ariaBusy === "true") ? "loading" : "ready"
}

function quiet(roots: (Document | ShadowRoot)[]): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      observer.disconnect()
      resolve()
    }
    let timer = setTimeout(end, QUIET_MS)
    const observer = new MutationObserver(() => {
      clearTimeout(timer)
      timer = setTimeout(end, QUIET_MS)
    })
    for (const root of roots) observer.observe(root, { subtree: true, childList: true, characterData: true })
    setTimeout(end, MAX_WAIT_MS)
  })
}

function rootsUnder(root: Document | ShadowRoot): (Document | ShadowRoot)[] {
  return [
    root,
    ...[...root.querySelectorAll("*")].flatMap(({ shadowRoot }) => (shadowRoot ? rootsUnder(shadowRoot) : [])),
  ]
}
