// Built files and their sources. Git seldom holds the built ones, while manifests, tests and commands name them.
import { childOf, isWithin, parentOf } from "../../workspace/names.js"
import { EXTENSION, fileFor } from "./files.js"
import type { Packages } from "./packages.js"

export const SOURCE_FOLDERS = ["src", "source", "lib"]

/** Where bundlers write, which only running their settings would tell for sure. */
const OUTPUT = /^\.?(dist|distribution|build|lib|out|output|es|esm|cjs|umd|types)([-.][\w-]+)?(\/|$)/
const FORMAT = /\.(min|esm?|cjs|umd|modern|module)(?=\.[cm]?js$)/

/** The file that a module's path means, and the source that it is built from. */
export function filesAt(tree: Packages, path: string | undefined): string[] {
  if (path === undefined) return []
  const source = sourcePaths(tree, path)
    .map((each) => fileFor(tree.files, each))
    .find(Boolean)
  return [...new Set([fileFor(tree.files, path), source])].filter((file) => file !== undefined)
}

/** Where the source of a built file, folder or glob may be, the likeliest first. */
export function sourcePaths(tree: Packages, path: string): string[] {
  const home = tree.around(parentOf(path))?.folder ?? ""
  const roots = [...SOURCE_FOLDERS.map((name) => childOf(home, name)), home]
  const under = (folders: string[], rest: string): string[] =>
    folders.map((folder) => (rest ? childOf(folder, rest.replace(FORMAT, "")) : folder))
  const compiled = tree.compilationsIn(home).flatMap(({ outDir, rootDir }) => {
    if (!outDir || outDir === home || !isWithin(outDir, path)) return []
    return under(rootDir === undefined ? roots : [rootDir], path.slice(outDir.length + 1))
  })
  const bundled: string[] = []
  for (let rest = path.slice(home ? home.length + 1 : 0); OUTPUT.test(rest); ) {
    const isSource = SOURCE_FOLDERS.includes(rest.split("/")[0] ?? "")
    rest = rest.replace(OUTPUT, "")
    bundled.push(...under(isSource ? roots.slice(0, 2) : roots, rest))
  }
  return [...compiled, ...bundled].filter((each) => each !== path)
}

/** Where TypeScript may write a source file, by which a runner of compiled tests is seen to collect it. */
export function outputPaths(tree: Packages, path: string): string[] {
  if (!/\.[cm]?tsx?$/.test(path)) return []
  const home = tree.around(parentOf(path))?.folder ?? ""
  const built = path.replace(EXTENSION, (extension) => extension.replace(/tsx?$/, "js"))
  return tree.compilationsIn(home).flatMap(({ outDir, rootDir, noEmit }) => {
    if (outDir === undefined) return noEmit ? [] : built
    const roots = rootDir === undefined ? [home, childOf(home, "src")] : [rootDir]
    return roots
      .filter((root) => isWithin(root, path))
      .map((root) => childOf(outDir, built.slice(root ? root.length + 1 : 0)))
  })
}
