// A run ticks its lists, and its workers may add to them. Any other edit takes an item off the bar.
import { existsSync, readFileSync } from "node:fs"
import { parseList } from "../language/lists/read.js"
import type { ListItem } from "../plan/item.js"
import { COMPOSITION_FOLD, compositionDir } from "../state/composition.js"
import { readJournal } from "../state/journal.js"

/** Returns a test for whether an item that is open now has since been removed, reworded, or ticked though it is not met. */
export function droppedItemsWatch(lists: string[], dir: string): () => boolean {
  const first = lists.flatMap((path) => (existsSync(path) ? [{ path, bytes: readFileSync(path) }] : []))
  const hasDropped = (list: (typeof first)[number]): boolean => {
    const bytes = readFileSync(list.path)
    if (bytes.equals(list.bytes)) return false
    const { items } = readJournal(compositionDir(dir), COMPOSITION_FOLD).state
    const met = new Set(Object.values(items).flatMap(({ item, met }) => (met ? item.key : [])))
    const open = new Set(parseList(bytes, list.path).toRun.map(wording))
    if (parseList(list.bytes, list.path).toRun.some((item) => !met.has(item.key) && !open.has(wording(item))))
      return true
    list.bytes = bytes
    return false
  }
  return () => {
    try {
      return first.some(hasDropped)
    } catch {
      // A list that is gone, or can no longer be read, has lost all its items.
      return true
    }
  }
}

function wording({ key, fields, criteria }: ListItem): string {
  return JSON.stringify([key, fields.title, fields.body, criteria])
}
