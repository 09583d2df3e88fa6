// Looking into, comparing and deriving stored trees.
import { childOf } from "./names.js"
import { type Entry, FOLDER, type Folder, type Store } from "./store.js"

export interface Difference {
  path: string
  before?: Entry
  after?: Entry
}

const EMPTY: Folder = new Map()

export function entryAt(store: Store, tree: string, path: string): Entry | undefined {
  let entry: Entry | undefined = { mode: FOLDER, id: tree }
  for (const name of path ? path.split("/") : []) entry = inside(store, entry).get(name)
  return entry
}

/** Like `entryAt`, but a folder is no file. */
export function fileAt(store: Store, tree: string, path: string): Entry | undefined {
  return fileOnly(entryAt(store, tree, path))
}

export function filesOf(store: Store, tree: string, folder = ""): [string, Entry][] {
  const files: [string, Entry][] = []
  const add = (id: string, path: string): void =>
    store.folder(id).forEach((entry, name) => {
      if (entry.mode === FOLDER) add(entry.id, childOf(path, name))
      else files.push([childOf(path, name), entry])
    })
  add(tree, folder)
  return files
}

/** The paths of the files of `tree`. */
export function pathsIn(store: Store, tree: string): string[] {
  return findIn(store, tree, (_, { mode }) => mode !== FOLDER)
}

/** The paths of the files and folders that `picks`, which is quicker than to sift all paths. A picked folder is not entered. */
export function findIn(store: Store, tree: string, picks: (name: string, entry: Entry) => boolean): string[] {
  const paths: string[] = []
  const add = (id: string, path: string): void =>
    store.folder(id).forEach((entry, name) => {
      if (picks(name, entry)) paths.push(childOf(path, name))
      else if (entry.mode === FOLDER) add(entry.id, childOf(path, name))
    })
  add(tree, "")
  return paths
}

/** The files that differ, by path. Folders that are the same in both trees are not opened. */
export function differences(store: Store, a: string, b: string): Difference[] {
  const found: Difference[] = []
  const compare = (path: string, older?: Entry, newer?: Entry): void => {
    if (sameEntry(older, newer)) return
    const [before, after] = [fileOnly(older), fileOnly(newer)]
    if (before || after) found.push({ path, before, after })
    const [left, right] = [inside(store, older), inside(store, newer)]
    for (const name of new Set([...left.keys(), ...right.keys()])) {
      compare(childOf(path, name), left.get(name), right.get(name))
    }
  }
  compare("", { mode: FOLDER, id: a }, { mode: FOLDER, id: b })
  return found.sort((x, y) => (x.path < y.path ? -1 : 1))
}

/** `tree` with each path set to its entry, or removed where it has none. */
export function edited(store: Store, tree: string, edits: Iterable<readonly [string, Entry | undefined]>): string {
  return store.putFolder(editedFolder(store, store.folder(tree), edits))
}

export function sameEntry(a: Entry | undefined, b: Entry | undefined): boolean {
  return a?.id === b?.id && a?.mode === b?.mode
}

function editedFolder(store: Store, folder: Folder, edits: Iterable<readonly [string, Entry | undefined]>): Folder {
  const result = new Map(folder)
  const deeper = new Map<string, [string, Entry | undefined][]>()
  for (const [path, entry] of edits) {
    const slash = path.indexOf("/")
    if (slash >= 0) {
      const name = path.slice(0, slash)
      if (!deeper.has(name)) deeper.set(name, [])
      deeper.get(name)?.push([path.slice(slash + 1), entry])
    } else if (entry) result.set(path, entry)
    else result.delete(path)
  }
  for (const [name, below] of deeper) {
    const child = editedFolder(store, inside(store, result.get(name)), below)
    if (child.size > 0) result.set(name, { mode: FOLDER, id: store.putFolder(child) })
    else if (result.get(name)?.mode === FOLDER) result.delete(name)
  }
  return result
}

function inside(store: Store, entry: Entry | undefined): Folder {
  return entry?.mode === FOLDER ? store.folder(entry.id) : EMPTY
}

function fileOnly(entry: Entry | undefined): Entry | undefined {
  return entry?.mode === FOLDER ? undefined : entry
}
