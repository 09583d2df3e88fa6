// The page's address. An exported file has no paths of its own, so there it follows the `#`.
import type { ComponentChildren, VNode } from "preact"
import { useEffect, useState } from "preact/hooks"
import { turnTo } from "./place.js"
import { bundle, token } from "./source.js"

export interface Route {
  id?: string
  /** Absent: the latest, as it moves on. */
  attempt?: number
  tab?: string
  review?: boolean
  /** Of the list. */
  search?: string
}

let lastSearch = currentRoute().search

export function useRoute(): Route {
  const [route, setRoute] = useState(() => arrive(true))
  useEffect(() => {
    // An event of our own making comes from a link, and a trusted one from Back or Forward.
    const update = ({ isTrusted }: Event): void => setRoute(arrive(isTrusted))
    addEventListener("popstate", update)
    return () => removeEventListener("popstate", update)
  }, [])
  return route
}

/** Moving within one page replaces the address, so that Back leaves the page. A link to the list finds it as it was left. */
export function go(route: Route): void {
  const within = pageOf(route) === pageOf(currentRoute())
  const href = hrefOf(within || route.id ? route : { search: lastSearch })
  history[within ? "replaceState" : "pushState"](null, "", href)
  dispatchEvent(new PopStateEvent("popstate"))
}

function arrive(byHistory: boolean): Route {
  const route = currentRoute()
  if (!route.id) lastSearch = route.search
  turnTo(pageOf(route), byHistory || !route.id)
  return route
}

function pageOf({ id, review }: Route): string {
  return `${id ?? ""}/${review ? "review" : ""}`
}

export function Link({ to, ...rest }: { to: Route; class?: string; children: ComponentChildren }): VNode {
  const follow = (event: MouseEvent): void => {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return
    event.preventDefault()
    go(to)
  }
  return <a {...rest} href={hrefOf(to)} onClick={follow} />
}

function hrefOf({ id, attempt, tab, review, search }: Route): string {
  const query = new URLSearchParams(bundle ? {} : { token })
  if (attempt !== undefined) query.set("attempt", String(attempt))
  if (review) query.set("view", "review")
  if (tab) query.set("tab", tab)
  if (search) query.set("search", search)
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
    search: query.get("search") ?? undefined,
  }
}
