// The files that JavaScript's tools read unasked.
import { baseName, childOf, isWithin, parentOf } from "../../workspace/names.js"
import { nearestFile } from "../paths.js"
import type { PathTest } from "./files.js"
import type { Packages } from "./packages.js"

/** Of Babel and SWC, which turn a test into what runs. */
const TRANSFORMS = /^(\.babelrc(\.\w+)?|babel\.config\.\w+|\.swcrc)$/

export function configNames(tool: string): string[] {
  return ["ts", "mts", "cts", "js", "mjs", "cjs", "json"].map((extension) => `${tool}.config.${extension}`)
}

/** The files of such a name in `folder` or above it, which is where most tools look. */
export function above(folder: string, names: RegExp): PathTest {
  return (path) => names.test(baseName(path)) && isWithin(parentOf(path), folder)
}

/** Also those below it, for a tool that looks upwards from each file that it reads. */
export function aboveOrBelow(folder: string, names: RegExp): PathTest {
  return (path) => names.test(baseName(path)) && (isWithin(parentOf(path), folder) || isWithin(folder, path))
}

/** A tsconfig file, with those that it extends or refers to. */
export function tsconfigsFrom(tree: Packages, start: (string | undefined)[]): Set<string> {
  const found = new Set(start.filter((path) => path !== undefined))
  for (const path of found) {
    const { files, references } = tree.compilation(path)
    for (const other of [...files, ...references]) found.add(other)
  }
  return found
}

/** What decides how the tests under `folder` are compiled and what their imports mean. */
export function compilerSettings(tree: Packages, folder: string): PathTest {
  const used = tsconfigsFrom(tree, [nearestFile(tree.files, folder, "tsconfig.json")])
  const isTransform = aboveOrBelow(folder, TRANSFORMS)
  const manifest = tree.around(folder)?.file ?? childOf(folder, "package.json")
  return (path) => used.has(path) || path === manifest || isTransform(path)
}
