// The page's address. An exported file has no paths of its own, so there it follows the `#`.
import type { ComponentChildren, VNode } from "preact"
import { useEffect, useState } from "preact/hooks"
import { bundle, token } from "./source.js"

export interface Route {
  id?: string
  /** Absent: the latest, as it moves on. */
  attempt?: number
  tab?: string
  review?: boolean
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute)
  useEffect(() => {
    const update = (): void => setRoute(currentRoute())
    addEventListener("popstate", update)
    return () => removeEventListener("popstate", update)
  }, [])
  return route
}

/** Moving within one loop replaces the address, so that Back leaves the loop. */
export function go(route: Route): void {
  const within = route.id === currentRoute().id && !route.review === !currentRoute().review
  history[within ? "replaceState" : "pushState"](null, "", hrefOf(route))
  dispatchEvent(new PopStateEvent("popstate"))
  if (!within) scrollTo(0, 0)
}

export function Link({ to, ...rest }: { to: Route; class?: string; children: ComponentChildren }): VNode {
  const follow = (event: MouseEvent): void => {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return
    event.preventDefault()
    go(to)
  }
  return <a {...rest} href={hrefOf(to)} onClick={follow} />
}

function hrefOf({ id, attempt, tab, review }: Route): string {
  const query = new URLSearchParams(bundle ? {} : { token })
  if (attempt !== undefined) query.set("attempt", String(attempt))
  if (review) query.set("view", "review")
  if (tab) query.set("tab", tab)
  return `${bundle ? "#" : ""}/${id ? `loops/${id}` : ""}?${query}`
}

function currentRoute(): Route {
  const [path = "", search] = (bundle ? location.hash.slice(1) : location.pathname + location.search).split("?")
  const query = new URLSearchParams(search)
  const attempt = query.get("attempt") ?? ""
  return {
    id: /^\/loops\/([\w-]+)$/.exec(path)?.[1] ?? bundle?.id,
    attempt: /^\d+$/.test(attempt) ? Number(attempt) : undefined,
    review: query.get("view") === "review",
    tab: query.get("tab") ?? undefined,
  }
}
