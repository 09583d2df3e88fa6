// Python trusts cached bytecode whose source has the same size and the same second. After a quick edit, a rollback or
// a worker's trick, a check would run code that is not in the tree.
import { lstatSync, readdirSync, rmSync } from "node:fs"
import { childOf, onDisk, parentOf } from "./names.js"
import { FOLDER, type Store } from "./store.js"
import { fileAt, findIn } from "./trees.js"

/** Deletes the bytecode cached beside the tree's Python files, unless it is tracked. Returns the folders where it could not. */
export function dropBytecode(store: Store, top: string, tree: string): string[] {
  const sources = findIn(store, tree, (name, { mode }) => mode !== FOLDER && name.endsWith(".py"))
  const caches = new Set(sources.map((path) => childOf(parentOf(path), "__pycache__")))
  const stuck: string[] = []
  for (const cache of caches) {
    try {
      for (const path of bytecodeIn(top, cache))
        if (!fileAt(store, tree, path)) rmSync(onDisk(top, path), { force: true })
    } catch {
      stuck.push(cache)
    }
  }
  return stuck
}

/** A link in the folder's place is not followed, but is itself what has to go. */
function bytecodeIn(top: string, cache: string): string[] {
  const stats = lstatSync(onDisk(top, cache), { throwIfNoEntry: false })
  if (stats?.isSymbolicLink()) return [cache]
  const names = stats?.isDirectory() ? readdirSync(onDisk(top, cache)) : []
  return names.filter((name) => name.endsWith(".pyc")).map((name) => childOf(cache, name))
}
