// What pytest collects, and where it takes its settings and plugins from.
import { NOT_LITERAL, simpleCommands } from "../../process/shell-syntax.js"
import { globMatcher } from "../../workspace/glob.js"
import { baseName, childOf, isWithin, parentOf } from "../../workspace/names.js"
import type { Tool, TreeFiles } from "../ecosystem.js"
import { foldersUp, pathFrom } from "../paths.js"
import { type Invocation, operandsOf, valuesOf } from "./invocation.js"
import { djangoTestSettings, isNewTestPackage, type PythonTree, takesPlaceOfModule } from "./loading.js"
import { isTable, listOf, type SettingsTable, settingsIn, tableAt, valueAt } from "./settings.js"
import { PLUGIN } from "./source.js"

/** In the order in which pytest tries them in each folder. */
const SETTINGS = ["pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"]
const TAKES_VALUE =
  /^(-[kmpcoWnr]|--(ignore(-glob)?|deselect|rootdir|confcutdir|basetemp|config-file|override-ini|junit-?xml|cov(-report|-config|-fail-under)?|tb|maxfail|durations|timeout|doctest-glob|import-mode|ds|color|dist|capture|log-[\w-]+))$/
const NOT_ENTERED = ["*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv"]
/** Where the snapshot plugins keep what a test expects. */
const SNAPSHOT = /(^|\/)__snapshots__\/.*\.ambr$|\.approved\.\w+$/

export function pytest(tree: PythonTree, invocation: Invocation): Tool {
  const { files, source, modules } = tree
  const { cwd, variables } = invocation
  const typed = [...wordsOf(variables.PYTEST_ADDOPTS), ...invocation.args]
  const placed = (from: string, words: string[]): string[] => words.flatMap((word) => pathFrom(from, word) ?? [])
  const targetsIn = (words: string[]): string[] =>
    placed(
      cwd,
      operandsOf(words, TAKES_VALUE).map((word) => word.replace(/::.*/s, "")),
    ).filter(
      (path) => !path.includes("$") && (files.has(path) || files.under(path).length > 0 || /\*|\.py$/.test(path)),
    )
  const [chosen] = placed(cwd, valuesOf(typed, "-c", "--config-file"))
  const { root, settings } = settingsFor(files, chosen, targetsIn(typed), cwd)
  const args = [...wordsOf(settings.addopts), ...typed]
  const overrides = Object.fromEntries(valuesOf(args, "-o", "--override-ini").map((pair) => pair.split("=")))
  const setting = (key: string, ...fallback: string[]): string[] => listOf(overrides[key] ?? settings[key] ?? fallback)

  const targets = targetsIn(args)
  const testpaths = cwd === root && !args.includes("--pyargs") ? placed(root, setting("testpaths")) : []
  const scope = [targets, testpaths, [cwd]].find((paths) => paths.length > 0) ?? []
  const inScope = within(scope)
  const isIgnored = within(placed(cwd, valuesOf(args, "--ignore", "--ignore-glob")))
  const isTestName = named(setting("python_files", "test_*.py", "*_test.py"))
  const globs = valuesOf(args, "--doctest-glob")
  const isDoctestName = named(globs.length > 0 ? globs : ["test*.txt"])
  // pytest also opens `test-requirements.txt`, and finds no example.
  const isDoctest = (path: string): boolean => isDoctestName(path) && (files.text(path)?.includes(">>>") ?? true)
  const isNotEntered = named(setting("norecursedirs", ...NOT_ENTERED))
  const isEntered = (path: string): boolean =>
    !foldersUp(parentOf(path)).some(
      (folder) => folder && isNotEntered(folder) && !scope.some((top) => isWithin(folder, top)),
    )
  const hasOwnNames = "python_functions" in settings || "python_classes" in settings
  /** A module of the product may be called `ab_test.py`: pytest loads it, and finds no test. */
  const holdsNoTest = (path: string): boolean =>
    !hasOwnNames &&
    files.has(path) &&
    !/\bdef test|\bclass \w*Test|TestCase|^assert\b|\bpytest\b/m.test(files.text(path) ?? "")
  const runsExamples = args.includes("--doctest-modules")

  const listed = files
    .named("conftest.py")
    .flatMap((path) => source(path).imports.filter((name) => name.startsWith(PLUGIN)))
  const plugins = [
    ...valuesOf(args, "-p"),
    ...listOf(variables.PYTEST_PLUGINS),
    ...listed.map((name) => name.slice(PLUGIN.length)),
  ]
  const loaded = new Set([
    chosen,
    ...placed(cwd, valuesOf(args, "--cov-config")),
    // A package named so is a plugin by trade, and then the product.
    ...plugins.filter((name) => !name.startsWith("pytest_")).map((name) => modules.find(cwd, name)),
    ...djangoTestSettings(tree, invocation, [...valuesOf(args, "--ds"), ...setting("DJANGO_SETTINGS_MODULE")]),
  ])
  const takesPlace = takesPlaceOfModule(tree, invocation, placed(root, setting("pythonpath")))
  return {
    name: "pytest",
    kind: "tests",
    sharesProcess: true,
    collects(path) {
      if (scope.includes(path)) return !path.endsWith(".py") || !runsExamples || isTestName(path)
      if (isNewTestPackage(files, path)) return true
      const isTest = path.endsWith(".py") ? isTestName(path) : isDoctest(path) || SNAPSHOT.test(path)
      return (
        isTest && inScope(path) && !isIgnored(path) && isEntered(path) && !(path.endsWith(".py") && holdsNoTest(path))
      )
    },
    isConfiguredBy(path) {
      if (loaded.has(path) || takesPlace(path)) return true
      if (![...SETTINGS, "conftest.py", ".coveragerc"].includes(baseName(path))) return false
      const isAbove = [cwd, ...scope].some((target) => isWithin(parentOf(path), target))
      return isAbove || (baseName(path) === "conftest.py" && inScope(path))
    },
  }
}

function wordsOf(options: unknown): string[] {
  if (typeof options !== "string") return listOf(options)
  return simpleCommands(`pytest ${options.replaceAll("\n", " ")}`)[0]?.words.slice(1) ?? []
}

/** The first file with a section for pytest, upwards from the folder that holds all of the targets. */
function settingsFor(files: TreeFiles, chosen: string | undefined, targets: string[], cwd: string) {
  const shared = foldersUp(targets[0] ?? cwd).filter((folder) => targets.every((target) => isWithin(folder, target)))
  for (const path of chosen ? [chosen] : shared.flatMap((folder) => SETTINGS.map((name) => childOf(folder, name)))) {
    if (!files.has(path)) continue
    const all = settingsIn(files, path)
    const section =
      valueAt(all, "tool", "pytest", "ini_options") ??
      valueAt(all, "tool", "pytest") ??
      all.pytest ??
      all["tool:pytest"]
    if (isTable(section) || /pytest\.\w+$/.test(path)) return { root: parentOf(path), settings: tableAt(section) }
  }
  return { root: cwd, settings: {} as SettingsTable }
}

function within(places: string[]): (path: string) => boolean {
  const globs = places
    .filter((place) => NOT_LITERAL.test(place))
    .flatMap((glob) => [globMatcher(glob), globMatcher(`${glob}/**`)])
  return (path) => places.some((place) => isWithin(place, path)) || globs.some((matches) => matches(path))
}

/** As pytest matches: a pattern with a slash against the end of the path, any other against the last name. */
function named(patterns: string[]): (path: string) => boolean {
  const tests = patterns.filter(Boolean).map((pattern) => globMatcher(`**/${pattern}`))
  return (path) => tests.some((matches) => matches(path))
}
