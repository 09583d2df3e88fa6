// Which changes to a list leave the bar of its items as it was.
import { LoopError } from "../../errors.js"
import type { ListItem } from "../../plan/item.js"
import { parseList } from "./read.js"

/** Whether `after` has new items, and every item of `before` just as it was. */
export function onlyAdds(path: string, before: Buffer, after: Buffer): boolean {
  // Not only its key: a plan's commands and a story's goal stand outside the item, and are a part of its bar.
  const same = ({ key, done, held, needs, text, fields }: ListItem) => [key, done, held, needs, text, fields]
  return (
    keepsItems(path, before, after, same) && parseList(after, path).items.length > parseList(before, path).items.length
  )
}

/** The same, but items may have been ticked off, and none need be new. */
export function onlyTicksOrAdds(path: string, before: Buffer, after: Buffer): boolean {
  return keepsItems(path, before, after, ({ key, held, fields }) => [key, held, fields])
}

function keepsItems(path: string, before: Buffer, after: Buffer, same: (item: ListItem) => unknown): boolean {
  const described = (bytes: Buffer): string[] => parseList(bytes, path).items.map((item) => JSON.stringify(same(item)))
  try {
    const now = new Set(described(after))
    return described(before).every((item) => now.has(item))
  } catch (error) {
    if (error instanceof LoopError) return false
    throw error
  }
}
