// The modules of a Maven or Gradle build, and which of their folders hold the product and which the tests.
import { baseName, childOf, isWithin, parentOf } from "../../workspace/names.js"
import type { TreeFiles } from "../ecosystem.js"
import { foldersUp, memoized, pathFrom } from "../paths.js"
import { flattened } from "../pieces.js"
import { quotedIn, readGradle } from "./gradle.js"
import { type Element, elementsAt, readPom, valueAt } from "./pom.js"

export type SourceSet = "product" | "tests"

export interface JvmModules {
  /** The build file of the module that holds this path. */
  buildFileOf(path: string): string | undefined
  sideOf(path: string): SourceSet | undefined
}

interface Module {
  file: string
  name: string
  /** The folders that its build file names. */
  folders: [string, SourceSet][]
  uses: { name: string; side: SourceSet }[]
}

export const BUILD_FILES = ["pom.xml", "build.gradle", "build.gradle.kts"]
const TEST_SOURCE_SET = /^(test|it$|e2e)|Test/
const HELPER_NAME = /(^|[-_])(test(s|ing|kit|lib|utils?)?|mocks?|fixtures?|harness)([-_]|$)/i

export function modulesOf(files: TreeFiles): JvmModules {
  const poms = new Map(files.named("pom.xml").map((path) => [parentOf(path), readPom(files.text(path))]))
  const all = BUILD_FILES.flatMap((name) => files.named(name))
    // A build file among a module's sources is a sample or a fixture.
    .filter((path) => !/(^|\/)src\/(main|test|it)\//.test(path))
    .map((path) => (path.endsWith(".xml") ? mavenModule(path, poms) : gradleModule(path, files.text(path) ?? "")))
  const byFolder = new Map(all.toReversed().map((module) => [parentOf(module.file), module]))
  const moduleAt = memoized((folder) => byFolder.get(foldersUp(folder).find((each) => byFolder.has(each)) ?? "\0"))
  const ownSide = (module: Module, path: string): SourceSet | undefined => {
    const named = module.folders.filter(([folder]) => isWithin(folder, path)).sort(([a], [b]) => b.length - a.length)[0]
    const home = childOf(parentOf(module.file), "src/")
    const set = path.startsWith(home) ? /^([^/]+)\//.exec(path.slice(home.length))?.[1] : undefined
    if (set && TEST_SOURCE_SET.test(set) && (named?.[0].length ?? 0) < home.length) return "tests"
    return named?.[1] ?? (set && /^main$|Main$/.test(set) ? "product" : undefined)
  }
  const has = (module: Module, side: SourceSet): boolean =>
    files
      .under(parentOf(module.file))
      .some((path) => moduleAt(parentOf(path)) === module && ownSide(module, path) === side)
  /** A module that only the tests of other products use. One that a module of nothing but tests uses is what those test. */
  const isHelper = memoized((folder) => {
    const module = byFolder.get(folder) as Module
    const users = (side: SourceSet): Module[] =>
      all.filter(({ uses }) => uses.some((use) => use.name === module.name && use.side === side))
    if (users("product").length > 0 || !users("tests").some((user) => user !== module && has(user, "product")))
      return false
    return HELPER_NAME.test(module.name) || !has(module, "tests")
  })
  return {
    buildFileOf: (path) => moduleAt(parentOf(path))?.file,
    sideOf(path) {
      const module = moduleAt(parentOf(path))
      const side = module && ownSide(module, path)
      return module && side && isHelper(parentOf(module.file)) ? "tests" : side
    },
  }
}

function mavenModule(file: string, poms: Map<string, Element | undefined>): Module {
  const folder = parentOf(file)
  const line = foldersUp(folder).flatMap((each) => poms.get(each) ?? [])
  const named = (path: string, side: SourceSet): [string, SourceSet][] =>
    (line.map((pom) => elementsAt(pom, `build/${path}`)).find((found) => found.length > 0) ?? []).flatMap(
      ({ value }) => {
        const at = pathFrom(folder, value.replace(/^\$\{(project\.)?basedir\}\/?/, ""))
        // Resources are often picked from the module's top, which says nothing of the rest of it.
        return at === undefined || (at === folder && path.includes("/")) ? [] : [[at, side]]
      },
    )
  return {
    file,
    name: valueAt(poms.get(folder), "artifactId") ?? "",
    folders: [
      ...named("sourceDirectory", "product"),
      ...named("resources/resource/directory", "product"),
      ...named("testSourceDirectory", "tests"),
      ...named("testResources/testResource/directory", "tests"),
    ],
    uses: elementsAt(poms.get(folder), "dependencies/dependency").map((dependency) => {
      const name = valueAt(dependency, "artifactId") ?? ""
      const managed = line.flatMap((pom) => elementsAt(pom, "dependencyManagement/dependencies/dependency"))
      const scope = [dependency, ...managed.filter((each) => valueAt(each, "artifactId") === name)]
        .map((each) => valueAt(each, "scope"))
        .find(Boolean)
      // A test-jar holds a module's tests, not its product.
      return {
        name: valueAt(dependency, "type") === "test-jar" ? "\0" : name,
        side: scope === "test" ? "tests" : "product",
      }
    }),
  }
}

function gradleModule(file: string, text: string): Module {
  const folder = parentOf(file)
  const statements = flattened(readGradle(text).pieces)
  const folders = statements.flatMap(({ head, text }) => {
    const set = /^(?:sourceSets\W+)?(?:(?:named|getByName)\W+)?(main|test)\b/.exec(head)?.[1]
    const lines = set ? (text.match(/[sS]rcDirs?\b.*/g) ?? []) : []
    return lines.flatMap(quotedIn).flatMap((name): [string, SourceSet][] => {
      const at = pathFrom(folder, name)
      return at === undefined ? [] : [[at, set === "main" ? "product" : "tests"]]
    })
  })
  const uses = statements.flatMap(({ head }): Module["uses"] => {
    const name = /^\w+[ (]+project\(["'][^"']*?([\w.-]+)["']/.exec(head)?.[1]
    return name ? [{ name, side: /^test|^\w+Test/.test(head) ? "tests" : "product" }] : []
  })
  return { file, name: baseName(folder), folders, uses }
}
