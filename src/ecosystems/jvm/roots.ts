// With no build file, tests are kept apart by giving their packages a second folder, under a root of their own.
import { isWithin, parentOf } from "../../workspace/names.js"
import type { TreeFiles } from "../ecosystem.js"

interface SourceRoot {
  place: string
  packages: Set<string>
  sources: string[]
}

interface LooseSources {
  paths: string[]
  isTest(path: string): boolean
  /** The files of the classes that one uses. */
  usedBy(path: string): string[]
}

const NAMED_AFTER = /Tests?(?=\.\w+$)/

export interface RootSides {
  /** Those that are mostly tests, and share a package with a root that holds none, which they use and not the reverse. */
  tests: string[]
  /** Those that are the only such root of some tests. Of several, one may hold their helpers. */
  products: string[]
}

export function sidesOfRoots(files: TreeFiles, { paths, isTest, usedBy }: LooseSources): RootSides {
  const roots = new Map<string, SourceRoot>()
  for (const path of paths) {
    const name = /^\s*package\s+([\w.]+)/m.exec(files.text(path) ?? "")?.[1]
    const [folder, ending] = [parentOf(path), `/${name?.replaceAll(".", "/")}`]
    if (!name || !folder.endsWith(ending)) continue
    const place = folder.slice(0, -ending.length)
    const root = roots.get(place) ?? { place, packages: new Set(), sources: [] }
    roots.set(place, root)
    root.packages.add(name)
    root.sources.push(path)
  }
  const untested = [...roots.values()].filter(({ sources }) => !sources.some(isTest))
  const uses = ({ sources }: SourceRoot, { place }: SourceRoot): boolean =>
    sources.some((path) => [path, ...usedBy(path)].some((used) => isWithin(place, used)))
  const isFor = (root: SourceRoot, product: SourceRoot): boolean =>
    [...root.packages].some((name) => product.packages.has(name)) && uses(root, product) && !uses(product, root)
  // Tests that lie beside what they are named after may use another root for their helpers.
  const isOfTests = ({ sources }: SourceRoot): boolean =>
    2 * sources.filter(isTest).length >= sources.length &&
    !sources.some((path) => NAMED_AFTER.test(path) && files.has(path.replace(NAMED_AFTER, "")))
  const sides: RootSides = { tests: [], products: [] }
  for (const root of [...roots.values()].filter(isOfTests)) {
    const [product, another] = untested.filter((other) => isFor(root, other))
    if (product) sides.tests.push(root.place)
    if (product && !another) sides.products.push(product.place)
  }
  return sides
}
