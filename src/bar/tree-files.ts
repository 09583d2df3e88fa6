import type { TreeFiles } from "../ecosystems/ecosystem.js"
import { baseName } from "../workspace/names.js"
import type { Entry, Store } from "../workspace/store.js"
import { fileAt, pathsIn } from "../workspace/trees.js"

export interface StoredFiles extends TreeFiles {
  entry(path: string): Entry | undefined
}

/** The files of a stored tree. It is listed only when that is asked for. */
export function treeFiles(store: Store, tree: string): StoredFiles {
  let sorted: string[] | undefined
  let byName: Map<string, string[]> | undefined
  const paths = (): string[] => (sorted ??= pathsIn(store, tree).sort())
  const entry = (path: string): Entry | undefined => fileAt(store, tree, path)
  return {
    entry,
    get paths() {
      return paths()
    },
    has: (path) => paths()[rankOf(paths(), path)] === path,
    text(path) {
      const id = entry(path)?.id
      return id && (store.isLarge(id) ? "" : new TextDecoder().decode(store.get(id)))
    },
    // "0" is the character after the slash.
    under: (folder) => (folder ? paths().slice(rankOf(paths(), `${folder}/`), rankOf(paths(), `${folder}0`)) : paths()),
    named(name) {
      byName ??= groupedBy(paths(), baseName)
      return byName.get(name) ?? []
    },
  }
}

export function groupedBy<T>(items: Iterable<T>, keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>()
  for (const item of items) {
    const key = keyOf(item)
    if (!groups.get(key)?.push(item)) groups.set(key, [item])
  }
  return groups
}

/** How many of `sorted` come before `text`. */
function rankOf(sorted: string[], text: string): number {
  let [low, high] = [0, sorted.length]
  while (low < high) {
    const middle = (low + high) >>> 1
    if ((sorted[middle] as string) < text) low = middle + 1
    else high = middle
  }
  return low
}
