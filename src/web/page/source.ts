// Where the page gets its data: from the server, or from the bundle inside an exported file.
import { useEffect, useState } from "preact/hooks"
import type { Bundle } from "../views.js"

const packed = document.getElementById("bundle")?.textContent
export const bundle: Bundle | undefined = packed ? JSON.parse(packed) : undefined
export const token = new URLSearchParams(location.search).get("token") ?? ""

export function apiUrl(path: string, query: Record<string, string> = {}): string {
  return `/api/v1/${path}${path.includes("?") ? "&" : "?"}${new URLSearchParams({ ...query, token })}`
}

export function imageUrl(id: string, round: number, name: string): string | undefined {
  const path = `loops/${id}/rounds/${round}/images/${encodeURIComponent(name)}`
  return bundle ? (bundle.answers[path] as string | undefined) : apiUrl(path)
}

export async function load<T>(path: string): Promise<T> {
  if (!bundle) return ask(path)
  if (bundle.answers[path]) return bundle.answers[path] as T
  throw new Error("This was left out, to keep the file small.")
}

export function send(path: string, body: object = {}): Promise<unknown> {
  return ask(path, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) })
}

export interface Loaded<T> {
  data?: T
  error?: string
}

/** Loads `path`, if any, and again when `version` changes. Requests go one at a time, so a busy loop cannot pile them up. */
export function useLoaded<T>(path: string | undefined, version: unknown = 0): Loaded<T> {
  const [state, setState] = useState<Loaded<T> & { path?: string; version?: unknown }>({})
  const [asking, setAsking] = useState(false)
  useEffect(() => {
    if (path === undefined || asking || (state.path === path && state.version === version)) return
    setAsking(true)
    load<T>(path)
      .then(
        (data) => ({ data }),
        (error: Error) => ({ error: error.message }),
      )
      .then((result) => {
        setState({ ...result, path, version })
        setAsking(false)
      })
  }, [path, version, asking, state])
  return state.path === path ? state : {}
}

async function ask<T>(path: string, init?: RequestInit): Promise<T> {
  const response = await fetch(apiUrl(path), init).catch(() => {
    throw new Error("The dashboard cannot be reached. Is `loop ui` still running?")
  })
  const body = await response.json()
  if (!response.ok) throw new Error(body.error.message)
  return body
}
