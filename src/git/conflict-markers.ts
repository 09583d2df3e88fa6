// Conflict markers that the work added. A fixture or a document that held some before is not the work's doing.

import { unpaired } from "../checks/new-failures.js"
import type { Entry, Store } from "../workspace/store.js"
import type { Difference } from "../workspace/trees.js"

/** Either end counts by itself, as after half a resolution. The line between the sides is also how titles are underlined. */
const MARKER = /\n((?:<{7}|>{7})(?: [^\r\n]{1,200})?)(?=\r?\n)/g
/** Longer than a marker's line. */
const OVERLAP = 256
/** Git looks this far for a zero byte. */
const BINARY_PROBE = 8000

/** The files among `changes` that gained markers. Those that only moved from one file to another do not count. */
export async function addedMarkers(store: Store, changes: Difference[]): Promise<string[]> {
  const now = new Map<string, string[]>()
  for (const { path, after } of changes) now.set(path, await markersIn(store, after))
  if (![...now.values()].some((markers) => markers.length > 0)) return []
  const [gains, losses]: [[string, string[]][], string[]] = [[], []]
  for (const { path, before } of changes) {
    const [was, is] = [await markersIn(store, before), now.get(path) ?? []]
    gains.push([path, unpaired(is, was, String)])
    for (const marker of unpaired(was, is, String)) losses.push(marker)
  }
  const gained = gains.flatMap(([, markers]) => markers)
  const added = new Set(unpaired(gained, losses, String))
  return gains.flatMap(([path, markers]) => (markers.some((marker) => added.has(marker)) ? path : []))
}

async function markersIn(store: Store, entry: Entry | undefined): Promise<string[]> {
  if (!entry) return []
  const markers: string[] = []
  let [rest, first] = ["\n", true]
  const search = (text: string): void => {
    let end = 0
    for (const match of text.matchAll(MARKER)) {
      markers.push(match[1] ?? "")
      end = match.index + match[0].length
    }
    rest = text.slice(Math.max(end, text.length - OVERLAP))
  }
  for await (const chunk of store.read(entry.id)) {
    if (first && chunk.subarray(0, BINARY_PROBE).includes(0)) return []
    first = false
    search(rest + chunk.toString("latin1"))
  }
  search(`${rest}\n`)
  return markers
}
