// Which files a package's manifest makes a part of the product.
import ignore from "ignore"
import { simpleCommands } from "../../process/shell-syntax.js"
import { baseName, childOf, isWithin, parentOf } from "../../workspace/names.js"
import { memoized, pathFrom } from "../paths.js"
import { stringsUnder, tableOf } from "../values.js"
import { COMPONENT, SCRIPT } from "./extensions.js"
import { EXTENSION, fileFor, GLOB, type PathTest, within } from "./files.js"
import { programOf } from "./interpreters.js"
import { filesAt, SOURCE_FOLDERS, sourcePaths } from "./outputs.js"
import { dependenciesOf, type Package, type Packages } from "./packages.js"
import { entriesOf } from "./resolve.js"
import { globsIn, SCRIPTS } from "./runner.js"

/** The scripts that make or start the product. */
export const PRODUCT_SCRIPT =
  /^(pre|post)?(build|compile|bundle|gen|generate|codegen|start|dev|serve)([:_-](?!.*(test|check|lint|verify|spec)).*)?$/

/** What lies among the sources, and is still left out of a product. */
const FOR_TESTS = /(^|\/)__\w+__\/|\.(test|spec|test-d|bench|stories|cy|e2e)\.\w+$|\.snap$/
const TEST_PATH = /\.(test|spec)\.\w+$|\/(__)?tests?(__)?\//
const BUILD_SETTINGS =
  /^(vite|rollup|rolldown|webpack|tsup|tsdown|esbuild|build|next|nuxt|svelte|astro|postcss|tailwind)\.config\.\w+$/
/** Frameworks find an application's pages and modules by their folders. */
const FRAMEWORK = /^(next|nuxt|vite|astro|@sveltejs\/kit|@remix-run\/dev|@react-router\/dev|expo|react-scripts)$/
const APPLICATION =
  /^((app|pages|components|layouts|composables|server|public|static|styles)\/|(index\.html|middleware\.\w+|[aA]pp\.\w+)$)/

export function shipper(tree: Packages): (path: string) => string | undefined {
  const byFile = new Map(tree.all.map((each) => [each.file, each]))
  const reasonsOf = memoized((file) => {
    const home = byFile.get(file) as Package
    return onlyServesTests(tree, home) ? [] : reasonsIn(tree, home)
  })
  return (path) => {
    const home = tree.around(parentOf(path))
    if (!home || isExample(tree, home)) return undefined
    return reasonsOf(home.file).find(([, holds]) => holds(path))?.[0]
  }
}

export function entryPoints(tree: Packages): (path: string) => boolean | undefined {
  const byFile = new Map(tree.all.map((each) => [each.file, each]))
  const namedIn = memoized((file) => {
    const home = byFile.get(file) as Package
    const { exports, bin } = home.manifest
    const named = stringsUnder([exports, bin]).flatMap((path) => pathFrom(home.folder, path) ?? [])
    // A pattern or a framework lets any file be loaded.
    const isOpen = named.some((path) => path.includes("*")) || dependenciesOf(home).some((name) => FRAMEWORK.test(name))
    return new Set(isOpen ? [] : [...entriesOf(tree, home, "."), ...named.flatMap((path) => filesAt(tree, path))])
  })
  return (path) => {
    const home = tree.around(parentOf(path))
    return home && namedIn(home.file).size > 0 ? namedIn(home.file).has(path) : undefined
  }
}

/** A private member of a workspace with no tests and no program, which the others need only for their own tests. */
function onlyServesTests(tree: Packages, home: Package): boolean {
  const { name, bin, private: isPrivate } = home.manifest
  if (!isPrivate || bin || !home.folder) return false
  const isAmong = (...lists: string[]): boolean =>
    tree.all.some(({ manifest }) => lists.some((list) => Object.hasOwn(tableOf(manifest[list]), String(name))))
  const testsOf = ({ folder }: Package): string[] =>
    tree.files.under(folder).filter((path) => SCRIPT.test(path) && TEST_PATH.test(path.slice(folder.length)))
  if (isAmong("dependencies", "peerDependencies", "optionalDependencies") || testsOf(home).length > 0) return false
  const leadsHere = (from: string, imported: string): boolean =>
    imported.startsWith(".")
      ? isWithin(home.folder, pathFrom(parentOf(from), imported) ?? "")
      : isWithin(String(name), imported)
  // A member of nothing but tests, or the root, may well be testing it.
  const products = tree.all.filter(({ folder, manifest }) => folder && (manifest.main ?? manifest.exports))
  return (
    isAmong("devDependencies") ||
    products.flatMap(testsOf).some((test) => tree.source(test).imports.some((imported) => leadsHere(test, imported)))
  )
}

/** A package inside another's tests is their data, whatever its manifest says. */
function isExample(tree: Packages, home: Package): boolean {
  const outer = home.folder ? tree.around(parentOf(home.folder)) : undefined
  if (!outer || tree.rootOf(home) !== home) return false
  return /(^|\/)_*(tests?|fixtures?)_*\//.test(`${home.folder.slice(outer.folder.length)}/`)
}

function reasonsIn(tree: Packages, home: Package): [reason: string, holds: PathTest][] {
  const { folder, manifest } = home
  const name = baseName(home.file)
  const among = (paths: (string | undefined)[]): PathTest => {
    const set = new Set(paths)
    return (path) => set.has(path)
  }
  const placed = (value: unknown): string[] => stringsUnder(value).flatMap((path) => pathFrom(folder, path) ?? [])
  const filesOf = (value: unknown): string[] => placed(value).flatMap((path) => filesAt(tree, path))
  // One that stands for any file of the package, as `./*` does, says nothing of which are the product.
  const patterns = placed(manifest.exports)
    .flatMap((path) => (path.includes("*") ? [path, ...sourcePaths(tree, path)] : []))
    .filter((glob) => !glob.startsWith(childOf(folder, "*")))
  const byPattern = globsIn(
    "",
    patterns.map((glob) => glob.replace(EXTENSION, `.${SCRIPTS}`).replace("*", "**/*")),
  )
  const isKept = keptIn(tree, home)
  const kept =
    (test: PathTest): PathTest =>
    (path) =>
      test(path) && isKept(path)
  const isApplication = dependenciesOf(home).some((dependency) => FRAMEWORK.test(dependency))
  const roots = tree.compilationsIn(folder).flatMap(({ rootDir }) => (rootDir && rootDir !== folder ? rootDir : []))
  const sources = [...roots, ...SOURCE_FOLDERS.map((each) => childOf(folder, each))]
  const isCode: PathTest = (path) => SCRIPT.test(path) || COMPONENT.test(path)
  return [
    [`${name} exports it`, among([...entriesOf(tree, home, "."), ...filesOf(manifest.exports)])],
    [`${name} installs it as a program`, among(filesOf(manifest.bin))],
    [`${name} exports it`, kept(byPattern)],
    [`a script in ${name} builds or starts it`, among(namedByScripts(tree, home))],
    ["it says how the package is built", within(folder, (path) => BUILD_SETTINGS.test(path))],
    [`${name} publishes it`, kept(globsIn(folder, stringsUnder(manifest.files).flatMap(asGlobs)))],
    ["it is part of the application", kept(within(folder, (path) => isApplication && APPLICATION.test(path)))],
    ["it is among the package's sources", kept((path) => sources.some((root) => within(root, isCode)(path)))],
  ]
}

/** An entry of `files` may be a folder, and a leading slash anchors it. */
function asGlobs(entry: string): string[] {
  const glob = entry.replace(/^(!?)\.?\//, "$1").replace(/\/$/, "")
  return /^(\*|\*\*|\*\*\/\*|\.)?$/.test(glob) ? [] : [glob, `${glob}/**`]
}

/** Whether neither the manifest nor the build leaves a file out. */
function keptIn(tree: Packages, { folder, manifest }: Package): PathTest {
  const unpublished = stringsUnder(manifest.files).flatMap((entry) =>
    entry.startsWith("!") ? asGlobs(entry.slice(1)) : [],
  )
  const isUnpublished = globsIn(folder, unpublished)
  const build = tree.compilation(childOf(folder, "tsconfig.build.json"))
  const isUnbuilt = globsIn("", (build.exclude ?? []).flatMap(asGlobs))
  // A package that publishes only what it builds lists all of its sources there.
  const listed = tree.files.text(childOf(folder, ".npmignore"))?.replace(/^\/?(src|source|\*\.ts)\/?\s*$/gm, "")
  const rules = ignore({ allowRelativePaths: true }).add(listed ?? "")
  const isLeftOut = within(folder, (path) => FOR_TESTS.test(path) || rules.ignores(path))
  return (path) => !isLeftOut(path) && !isUnpublished(path) && !isUnbuilt(path)
}

function namedByScripts(tree: Packages, { folder, scripts }: Package): (string | undefined)[] {
  const lines = Object.keys(scripts).flatMap((name) => (PRODUCT_SCRIPT.test(name) ? stringsUnder(scripts[name]) : []))
  return lines
    .flatMap(simpleCommands)
    .flatMap(({ words }) => [
      programOf(tree, { words, variables: {}, cwd: folder }),
      ...words
        .filter((word) => /\.\w+$/.test(word) && !GLOB.test(word))
        .map((word) => fileFor(tree.files, pathFrom(folder, word))),
    ])
}
