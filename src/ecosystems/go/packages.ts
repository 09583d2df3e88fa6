// The packages of a tree: what an import means, and which of them are the product and which only serve its tests.
import { globMatcher } from "../../workspace/glob.js"
import { baseName, childOf, isWithin, parentOf } from "../../workspace/names.js"
import type { Project, SourceFacts, TreeFiles } from "../ecosystem.js"
import { foldersUp, memoized, nearestFile, pathFrom } from "../paths.js"
import { directivesOf } from "./modules.js"
import { EMBEDS, OWN_PACKAGE } from "./source.js"

interface GoPackage {
  sources: string[]
  tests: string[]
}

export interface GoPackages extends Pick<Project, "resolve" | "ships" | "namesakes"> {
  /** The folder that an import path means to code in the folder `from`. */
  folderOf(from: string, imported: string): string | undefined
  sourcesIn(folder: string): string[]
  /** Whether the package in a folder is only there for the tests of others. */
  servesTests(folder: string): boolean
}

const COMPILED = /\.(go|s|S|c|h|cc|cpp|hpp|m|syso)$/
/** Folders that `./...` passes over. */
const NO_PACKAGE = /(^|\/)(testdata|vendor|[._][^/]*)(\/|$)/
const TEST_LIBRARY = /^testing$|\/testify\/|^github\.com\/onsi\/|^gotest\.tools\//
const NONE: GoPackage = { sources: [], tests: [] }

export function isGoTest(path: string): boolean {
  return path.endsWith("_test.go")
}

export function openPackages(files: TreeFiles, source: (path: string) => SourceFacts): GoPackages {
  const packages = packagesOf(files)
  const at = (folder: string): GoPackage => packages.get(folder) ?? NONE
  const folderOf = importedFolders(files, packages)
  const importsOf = (path: string): string[] => (path.endsWith(".go") ? source(path).imports : [])
  const asserts = (path: string): boolean => importsOf(path).some((name) => TEST_LIBRARY.test(name))
  const hasOwnTest = (path: string): boolean => files.has(path.replace(/\.go$/, "_test.go"))

  /** A package's files, less those that take a `testing.T` where the package is no testing library itself. */
  const productIn = memoized((folder) => {
    const { sources } = at(folder)
    const isLibrary = sources.every(asserts) || sources.some((path) => asserts(path) && hasOwnTest(path))
    return new Set(isLibrary ? sources : sources.filter((path) => !asserts(path)))
  })

  let importers: Map<string, string[]> | undefined
  const asked = new Set<string>()
  const servesTests: (folder: string) => boolean = memoized((folder) => {
    // Go refuses a circle of imports, but a tree can hold one.
    if (asked.has(folder)) return false
    asked.add(folder)
    importers ??= importersIn(packages, (path) => importsOf(path).map((name) => folderOf(parentOf(path), name)))
    const users = importers.get(folder) ?? []
    const isForTests = (user: string): boolean =>
      isGoTest(user) || !productIn(parentOf(user)).has(user) || servesTests(parentOf(user))
    if (users.length === 0 || !users.every(isForTests)) return false
    const { sources, tests } = at(folder)
    if (tests.length > 0) return false
    if (files.has(childOf(folder, "go.mod"))) return sources.some(asserts)
    // Tests in a folder of their own have no other subject than what they import, so that may be the product.
    const hasOtherSubject = (user: string): boolean => {
      const home = parentOf(user)
      return (
        [...productIn(home)].some((path) => baseName(path) !== "doc.go") || isWithin(parentOf(home) || home, folder)
      )
    }
    return sources.some(asserts) || users.every(hasOtherSubject)
  })

  const isProduct = (path: string): boolean => {
    const folder = parentOf(path)
    return !NO_PACKAGE.test(folder) && productIn(folder).has(path) && !servesTests(folder)
  }
  const productFiles = memoized((folder) => [...productIn(folder)])
  const subjects = memoized((folder) => productFiles(folder).filter(isProduct))
  return {
    folderOf,
    servesTests,
    sourcesIn: (folder) => at(folder).sources,
    resolve(from, imported) {
      if (imported.startsWith(EMBEDS)) return embedded(files, parentOf(from), imported.slice(EMBEDS.length))
      const folder = imported === OWN_PACKAGE ? parentOf(from) : folderOf(parentOf(from), imported)
      if (folder === undefined) return []
      return isGoTest(from) || asserts(from) ? at(folder).sources : productFiles(folder)
    },
    ships(path) {
      if (/(^|\/)(go\.(mod|sum|work|work\.sum)|vendor\/modules\.txt)$/.test(path) && !/(^|\/)testdata\//.test(path))
        return "it lists the module's dependencies"
      return COMPILED.test(path) && isProduct(path) ? "it is in a package of the Go module" : undefined
    },
    namesakes(test) {
      const named = test.replace(/(_internal)?_test\.go$/, ".go")
      if (!isGoTest(test)) return []
      return isProduct(named) ? [named] : subjects(parentOf(test))
    },
  }
}

function packagesOf(files: TreeFiles): Map<string, GoPackage> {
  const packages = new Map<string, GoPackage>()
  for (const path of files.paths) if (path.endsWith(".go")) packages.set(parentOf(path), { sources: [], tests: [] })
  for (const path of files.paths)
    if (COMPILED.test(path)) packages.get(parentOf(path))?.[isGoTest(path) ? "tests" : "sources"].push(path)
  return packages
}

/** For each package, the files of other packages that import it. */
function importersIn(packages: Map<string, GoPackage>, foldersImportedBy: (path: string) => (string | undefined)[]) {
  const importers = new Map<string, string[]>()
  for (const [folder, { sources, tests }] of packages)
    for (const path of NO_PACKAGE.test(folder) ? [] : [...sources, ...tests])
      for (const other of foldersImportedBy(path))
        if (other !== undefined && other !== folder && !importers.get(other)?.push(path)) importers.set(other, [path])
  return importers
}

function importedFolders(files: TreeFiles, packages: Map<string, GoPackage>): GoPackages["folderOf"] {
  const manifests = [...files.named("go.mod"), ...files.named("go.work")]
  /** Each name that a manifest gives to a folder of the tree: its own module's, and those that it replaces. */
  const namesIn = memoized((manifest) =>
    directivesOf(files.text(manifest) ?? "").flatMap(([verb, module = "", ...rest]) => {
      const target =
        verb === "module" ? "." : verb === "replace" ? rest.find((word) => word.startsWith(".")) : undefined
      const folder = target && pathFrom(parentOf(manifest), target)
      return folder === undefined ? [] : [[module, folder] as const]
    }),
  )
  const everywhere = new Map(manifests.flatMap(namesIn))
  const manifestOf = memoized((folder) => nearestFile(files, folder, "go.mod") ?? "")
  const within = memoized((manifest) => {
    const own = new Map(namesIn(manifest))
    return memoized((imported) => {
      const inModules = foldersUp(imported).flatMap((module) => {
        const root = own.get(module) ?? everywhere.get(module)
        return root === undefined ? [] : (pathFrom(root, `.${imported.slice(module.length)}`) ?? [])
      })
      const vendored = foldersUp(parentOf(manifest)).map((folder) => childOf(folder, `vendor/${imported}`))
      return [...vendored, ...inModules].find((folder) => packages.has(folder))
    })
  })
  return (from, imported) => (imported === OWN_PACKAGE ? undefined : within(manifestOf(from))(imported))
}

/** A pattern that matches a folder embeds all that is in it. */
function embedded(files: TreeFiles, folder: string, pattern: string): string[] {
  const tests = [globMatcher(pattern), globMatcher(`${pattern}/**`)]
  const start = folder ? folder.length + 1 : 0
  return files.under(folder).filter((path) => tests.some((matches) => matches(path.slice(start))))
}
