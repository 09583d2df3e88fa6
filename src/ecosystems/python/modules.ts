// Which files of a tree a module's name means.
import { baseName, childOf, isWithin, parentOf } from "../../workspace/names.js"
import type { TreeFiles } from "../ecosystem.js"
import { foldersUp, memoized } from "../paths.js"
import { MAY_IMPORT, PLUGIN } from "./source.js"

export interface PythonModules {
  /** The file of the module, to code in `folder`. */
  find(folder: string, module: string): string | undefined
  /** That file, or the one that declares the name, and the `__init__.py` of each package on the way to it. */
  resolve(from: string, imported: string): string[]
}

/** A file that a module's name would mean if `root` were on Python's path. */
interface Candidate {
  root: string
  path: string
}

/** `roots` are the folders that manifests put on Python's path. */
export function openModules(files: TreeFiles, roots: ReadonlySet<string>): PythonModules {
  const isPackage = (folder: string): boolean => files.has(childOf(folder, "__init__.py"))
  const packagesNamed = new Map<string, string[]>()
  for (const path of files.named("__init__.py")) {
    const name = baseName(parentOf(path))
    packagesNamed.get(name)?.push(path) ?? packagesNamed.set(name, [path])
  }
  const candidates = memoized((module): Candidate[] => {
    const [name, ending] = [module.slice(module.lastIndexOf(".") + 1), `/${module.replaceAll(".", "/")}`]
    return [...(packagesNamed.get(name) ?? []), ...files.named(`${name}.py`)].flatMap((path) => {
      const stem = `/${path.replace(/(\/__init__)?\.py$/, "")}`
      return stem.endsWith(ending) ? [{ root: stem.slice(1, Math.max(1, stem.length - ending.length)), path }] : []
    })
  })
  /** Tests put folders on the path in too many ways to follow, so the nearest candidate is taken, wherever it is. */
  const locate = (folder: string, module: string): Candidate | undefined => {
    const possible = candidates(module).filter(({ root }) => !isPackage(root) || roots.has(root) || root === "")
    if (possible.length < 2) return possible[0]
    const own = foldersUp(folder).flatMap((above) => possible.filter(({ root }) => root === above))
    const near = foldersUp(folder).flatMap((above) => possible.find(({ root }) => isWithin(above, root)) ?? [])
    return own[0] ?? near.find(({ root }) => roots.has(root)) ?? possible.find(({ root }) => roots.has(root)) ?? near[0]
  }
  const along = (root: string, names: string[]): string[] =>
    names.flatMap((_, n) => {
      const stem = childOf(root, names.slice(0, n + 1).join("/"))
      return [`${stem}/__init__.py`, `${stem}.py`, `${stem}.pyi`].filter((path) => files.has(path))
    })
  return {
    find: (folder, module) => locate(folder, module)?.path,
    resolve(from, imported) {
      const isGuess = imported.startsWith(MAY_IMPORT)
      const name = imported.replace(isGuess ? MAY_IMPORT : PLUGIN, "")
      const dots = name.search(/[^.]|$/)
      const names = name.slice(dots).split(".")
      if (dots > 0) {
        const base = foldersUp(parentOf(from))[dots - 1]
        return base === undefined ? [] : [...along(base, ["__init__"]), ...along(base, names)]
      }
      // One matching name is no evidence that a string such as "cart.json" means a module.
      for (let count = names.length; count >= (isGuess ? 2 : 1); count--) {
        const found = locate(parentOf(from), names.slice(0, count).join("."))
        if (found) return along(found.root, names)
      }
      // A script finds the files beside it, even inside a package.
      return isGuess || isPackage(parentOf(parentOf(from))) ? [] : along(parentOf(from), names)
    },
  }
}
