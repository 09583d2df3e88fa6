// Which files of a tree are a Python product: by its manifests, by where packaging tools would look, and as Django's apps.
import { globMatcher } from "../../workspace/glob.js"
import { baseName, childOf, isWithin, parentOf } from "../../workspace/names.js"
import type { Project, SourceFacts, TreeFiles } from "../ecosystem.js"
import { foldersUp, memoized, nearestFile, pathFrom } from "../paths.js"
import { type Distribution, distributionIn, MANIFESTS } from "./distribution.js"
import { openModules, type PythonModules } from "./modules.js"
import { REQUIREMENTS_FILE } from "./requirements.js"

export interface Product extends Pick<Project, "ships" | "namesakes" | "isEntryPoint"> {
  modules: PythonModules
}

const CODE = /\.(py[ix]?|pxd|c|cpp|h)$|(^|\/)py\.typed$/
const MANIFEST = /(^|\/)(pyproject\.toml|setup\.(py|cfg)|MANIFEST\.in|Pipfile)$/
const TEST_FILE = /(^|\/)(test[^/]*|[^/]+_tests?|conftest)\.py$/
/** The folders that setuptools passes over when it looks for packages beside a manifest. */
const NO_PACKAGE =
  /^([._].*|ci|bin|debian|docs?|documentation|manpages|news|newsfragments|changelog|(unit_?)?tests?|examples?|scripts|tools|utils?|python|build|dist|venv|env|requirements|tasks|fabfile|site_scons|benchmarks?|exercises?|htmlcov)$/

export function openProduct(files: TreeFiles, source: (path: string) => SourceFacts): Product {
  /** A folder of tests may lie in a package, and be shipped with it, and is still no part of what they test. */
  const holdsTests = memoized(
    (folder) =>
      /^_*(\w+_)?tests?_*$/.test(baseName(folder)) && files.under(folder).some((path) => TEST_FILE.test(path)),
  )
  const amongTests = memoized((folder) => foldersUp(folder).some(holdsTests))
  const marks = [...MANIFESTS, "requirements.txt", "Pipfile", "manage.py", "pytest.ini"]
  const homes = new Set(
    ["", ...marks.flatMap((name) => files.named(name).map(parentOf))].filter((at) => !amongTests(at)),
  )
  // A module of the product may be called setup.py too.
  for (const home of homes) if (home && files.has(`${home}/__init__.py`)) homes.delete(home)
  const distribution = memoized((home) => distributionIn(files, home))
  const rootsOf = (home: string): string[] =>
    [...distribution(home).roots, "src", "lib", "."].flatMap((root) => pathFrom(home, root) ?? [])
  const modules = openModules(files, new Set([...homes].flatMap(rootsOf)))
  const homeOf = memoized((folder) => foldersUp(folder).find((above) => homes.has(above)) ?? "")
  const shipperAt = memoized((home) => shipper(files, home, distribution(home), rootsOf(home)))
  const entryPoints = new Set(
    [...homes].flatMap((home) => distribution(home).entryPoints.map((module) => modules.find(home, module))),
  )
  const appOf = memoized(
    (folder) => nearestFile(files, folder, "manage.py") && foldersUp(folder).find((above) => isDjangoApp(files, above)),
  )

  const ships = (path: string): string | undefined => {
    const folder = parentOf(path)
    if (amongTests(folder) || /(^|\/)(conftest|tests)\.py$/.test(path)) return undefined
    if (MANIFEST.test(path) || REQUIREMENTS_FILE.test(path)) return "it lists the product's packages or dependencies"
    const app = appOf(folder)
    if (app && (CODE.test(path) || /^\/(templates|static|locale|jinja2)\//.test(path.slice(app.length))))
      return "Django loads it with its app"
    return entryPoints.has(path) ? "a manifest makes it an entry point" : shipperAt(homeOf(folder))(path)
  }
  return {
    modules,
    ships,
    // Any module of a package may be imported, so none is out of reach for not being listed.
    isEntryPoint: (path) => entryPoints.has(path) || undefined,
    namesakes(test) {
      if (!test.endsWith(".py")) return []
      const name = baseName(test).replace(/^tests?_?|(_tests?)?\.py$/g, "")
      const imported = source(test).imports.flatMap((module) => modules.resolve(test, module))
      const outside = [...new Set(imported)].filter((path) => !amongTests(parentOf(path)) && !TEST_FILE.test(path))
      const isNamed = (path: string): boolean => baseName(path.replace(/(\/__init__)?\.py$/, "")) === name
      if (outside.some(isNamed)) return outside.filter(isNamed)
      // A test that imports one module of the project, and no more, has no other subject.
      if (outside.length === 1) return outside
      const named = files.named(`${name}.py`).filter((path) => !amongTests(parentOf(path)))
      return named.filter((path) => homeOf(parentOf(path)) === homeOf(parentOf(test)))
    },
  }
}

function isDjangoApp(files: TreeFiles, folder: string): boolean {
  const marks = ["apps.py", "models.py", "urls.py", "wsgi.py", "migrations/__init__.py"]
  return folder !== "" && marks.some((mark) => files.has(`${folder}/${mark}`))
}

/** Gives the reason why the distribution in `home` ships a path, if it does. */
function shipper(files: TreeFiles, home: string, declared: Distribution, roots: string[]) {
  const matching = (globs: string[]): ((path: string) => boolean) => {
    const placed = globs.flatMap((glob) => pathFrom(home, glob.replace(/^\//, "")) || [])
    const tests = placed.flatMap((glob) => [glob, `${glob}.py`, `${glob}/**`]).map((glob) => globMatcher(glob))
    return (path) => tests.some((matches) => matches(path))
  }
  const isNamed = declared.packages.length > 0
  const [isListed, isExcluded, isData] = [declared.packages, declared.excluded, declared.data].map(matching)
  const isExtra = matching(declared.extras)
  const discovered = isNamed ? [] : discover(files, home, declared, roots)
  const manifest = MANIFESTS.map((name) => childOf(home, name)).find((path) => files.has(path))
  return (path: string): string | undefined => {
    if (isExtra(path)) return `${manifest} ships it`
    if (!(CODE.test(path) || declared.shipsWholeFolders || isData?.(path)) || isExcluded?.(path)) return undefined
    if (!(isNamed ? isListed?.(path) : discovered.some((place) => isWithin(place, path)))) return undefined
    return declared.name ? `${manifest} ships it` : "it is in a package of the project"
  }
}

/** Where no manifest lists them: a source folder, else what bears the project's name, else the packages beside it. */
function discover(files: TreeFiles, home: string, { name, roots: declared }: Distribution, roots: string[]): string[] {
  const hasCode = (folder: string): boolean => files.under(folder).some((path) => path.endsWith(".py"))
  const sources = roots.filter(
    (root) => root !== home && hasCode(root) && (declared.length > 0 || baseName(root) === "src"),
  )
  if (sources.length > 0) return sources
  const own = childOf(home, name?.toLowerCase().replace(/[-.]/g, "_") ?? "")
  const named = name ? [own, `${own}.py`].filter((path) => files.has(path) || hasCode(path)) : []
  if (named.length > 0) return named
  const start = home ? home.length + 1 : 0
  const inside = files.under(home).filter((path) => path.endsWith(".py") && path.includes("/", start))
  const folders = new Set(inside.map((path) => path.slice(0, path.indexOf("/", start))))
  return [...folders].filter((folder) => !NO_PACKAGE.test(baseName(folder)))
}
