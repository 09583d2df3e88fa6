// From what a file imports to the files of the tree.
import { isBuiltin } from "node:module"
import { childOf, parentOf } from "../../workspace/names.js"
import { foldersUp, memoized, pathFrom } from "../paths.js"
import { stringsUnder, tableOf } from "../values.js"
import { expression, filesMatching } from "./files.js"
import { filesAt } from "./outputs.js"
import { type Package, type Packages, splitImport } from "./packages.js"
import { placed, type Settings } from "./settings.js"
import { configNames } from "./tool-settings.js"

/** The paths that a bare import may stand for under some settings. */
type Alias = (imported: string) => (string | undefined)[]

/** Where Nuxt, SvelteKit and others point their own aliases, in settings that git does not hold. */
const FRAMEWORK_ALIAS = /^(?:[@~]{1,2}|\$(lib))(?:\/|$)/

export function resolver(tree: Packages): (from: string, imported: string) => string[] {
  const aliasesIn = memoized((folder) => aliasesOf(tree, folder))
  const resolve = (folder: string, imported: string): string[] => {
    if (/^\.\.?(\/|$)/.test(imported)) return modulesAt(tree, pathFrom(folder, imported))
    if (isBuiltin(imported)) return []
    for (const alias of foldersUp(folder).flatMap(aliasesIn)) {
      const found = alias(imported).flatMap((path) => modulesAt(tree, path))
      if (found.length > 0) return found
    }
    const [name, subpath] = splitImport(imported)
    const local = tree.named(name)
    if (local) return entriesOf(tree, local, subpath)
    if (!FRAMEWORK_ALIAS.test(imported)) return []
    const [home, rest] = [tree.around(folder)?.folder ?? "", imported.replace(FRAMEWORK_ALIAS, "$1/")]
    return ["src", "app", "."].flatMap((root) => modulesAt(tree, pathFrom(home, `${root}/${rest}`)))
  }
  const inFolder = memoized((folder) => memoized((imported) => [...new Set(resolve(folder, imported))]))
  // Bundlers take a query, as in `./logo.svg?raw`.
  return (from, imported) => inFolder(parentOf(from))(imported.replace(/\?.*/, ""))
}

/** The files that importing a package, or a path in it, leads to under any condition. */
export function entriesOf(tree: Packages, { folder, manifest }: Package, subpath: string): string[] {
  const { exports, main, module, source, browser, types, typings } = manifest
  const hasSubpaths = Object.keys(tableOf(exports)).some((key) => key.startsWith("."))
  const exported = mapped(hasSubpaths ? tableOf(exports) : { ".": exports }, subpath)
  const declared = subpath === "." ? stringsUnder([main, module, source, browser, types, typings]) : []
  const find = (paths: string[]): string[] => paths.flatMap((path) => filesAt(tree, pathFrom(folder, path)))
  const found = find([...exported, ...declared])
  // A bundle is often named after its package, and made from the index of the sources.
  return found.length > 0 ? found : find([subpath, `src/${subpath}`])
}

function modulesAt(tree: Packages, path: string | undefined): string[] {
  if (path === undefined) return []
  if (path.includes("*")) return filesMatching(tree.files, path)
  const home = tree.around(path)
  return home?.folder === path ? entriesOf(tree, home, ".") : filesAt(tree, path)
}

/** The targets of the keys that fit, where a key's `*` or closing `/` stands for any text. */
function mapped(map: Settings, imported: string): string[] {
  if (Object.hasOwn(map, imported)) return stringsUnder(map[imported])
  return Object.entries(map).flatMap(([key, targets]) => {
    const [before = "", after] = key.replace(/\/$/, "/*").split("*")
    if (after === undefined || !imported.startsWith(before) || !imported.endsWith(after)) return []
    const middle = imported.slice(before.length, imported.length - after.length)
    return stringsUnder(targets).map((target) => target.replace(/\/$/, "/*").replaceAll("*", () => middle))
  })
}

function aliasesOf(tree: Packages, folder: string): Alias[] {
  const manifest = tree.around(folder)?.folder === folder ? tree.around(folder)?.manifest : undefined
  const settingsOf = (...tools: string[]): Settings[] =>
    tools
      .flatMap(configNames)
      .map((name) => childOf(folder, name))
      .filter((path) => tree.files.has(path))
      .map(tree.settings)
  const byMap =
    (map: unknown, base: string): Alias =>
    (imported) =>
      mapped(tableOf(map), imported).map((target) => pathFrom(base, target))
  const replacing =
    (find: unknown, replacement: unknown): Alias =>
    (imported) => {
      const fits =
        find instanceof RegExp ? find.test(imported) : `${imported}/`.startsWith(`${find}/`.replace("//", "/"))
      return fits ? stringsUnder(replacement).map((to) => placed(folder, imported.replace(find as string, to))) : []
    }
  const bundled = settingsOf("vitest", "vite", "webpack")
    .flatMap(({ resolve, test }) => [tableOf(resolve).alias, tableOf(test).alias])
    .flatMap((alias) =>
      Array.isArray(alias)
        ? alias.map((each) => [tableOf(each).find, tableOf(each).replacement])
        : Object.entries(tableOf(alias)),
    )
  const byJest = [tableOf(manifest?.jest), ...settingsOf("jest")]
    .flatMap(({ moduleNameMapper }) => Object.entries(tableOf(moduleNameMapper)))
    // Those that map many names to one file put a stub in their place, which is no part of the product.
    .filter(([, target]) => /\$\d/.test(String(target)))
  return [
    ...(manifest?.imports ? [byMap(manifest.imports, folder)] : []),
    ...tree
      .compilationsIn(folder)
      .flatMap(({ paths, baseUrl }): Alias[] => [
        byMap(paths?.targets, baseUrl ?? paths?.folder ?? folder),
        (imported) => (baseUrl === undefined ? [] : [pathFrom(baseUrl, imported)]),
      ]),
    ...bundled.map(([find, replacement]) => replacing(find, replacement)),
    ...byJest.map(([find, target]) => replacing(expression(find), target)),
  ]
}
