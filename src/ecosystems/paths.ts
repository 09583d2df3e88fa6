// Paths within one tree.
import { posix } from "node:path"
import { childOf, parentOf } from "../workspace/names.js"
import type { TreeFiles } from "./ecosystem.js"

/** The tree's name for `path` as seen from `folder`; undefined if it is absolute or leads out of the tree. */
export function pathFrom(folder: string, path: string): string | undefined {
  if (path.startsWith("/")) return undefined
  // Nearly every path is this plain, and posix.join is slow enough to show in a large tree.
  if (/^(\.\/)?\w[\w.-]*(\/\w[\w.-]*)*$/.test(path)) return childOf(folder, path.replace(/^\.\//, ""))
  const joined = posix.join(folder, path).replace(/\/$/, "")
  return joined === ".." || joined.startsWith("../") ? undefined : joined === "." ? "" : joined
}

/** `folder`, then each folder above it, ending with the top. */
export function foldersUp(folder: string): string[] {
  return folder ? [folder, ...foldersUp(parentOf(folder))] : [""]
}

/** The path of the nearest file with one of these names, in `folder` or above it. */
export function nearestFile(files: TreeFiles, folder: string, ...names: string[]): string | undefined {
  return foldersUp(folder)
    .flatMap((each) => names.map((name) => childOf(each, name)))
    .find((path) => files.has(path))
}

/** `compute`, called at most once for each key. */
export function memoized<T>(compute: (key: string) => T): (key: string) => T {
  const known = new Map<string, T>()
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key))
    return known.get(key) as T
  }
}
