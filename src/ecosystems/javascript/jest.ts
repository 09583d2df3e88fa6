// Jest: https://jestjs.io/docs/configuration
import { childOf, isWithin, parentOf } from "../../workspace/names.js"
import { nearestFile, pathFrom } from "../paths.js"
import { stringsUnder, tableOf } from "../values.js"
import { readArguments } from "./arguments.js"
import { expression, matching, type PathTest } from "./files.js"
import { modulesNamed, type Packages } from "./packages.js"
import { globsIn, mocksUnder, type RunnerStart, SCRIPTS, type Suite, snapshotsUnder } from "./runner.js"
import { listOr, placed, type Settings } from "./settings.js"
import { above, configNames } from "./tool-settings.js"

const PATTERNS = ["testMatch", "testRegex", "roots", "rootDir", "testPathIgnorePatterns", "projects"]
const LOADED =
  "setupFiles setupFilesAfterEnv globalSetup globalTeardown testEnvironment transform reporters resolver runner testRunner testSequencer testResultsProcessor snapshotSerializers snapshotResolver preset filter".split(
    " ",
  )
const VALUED = new RegExp(
  `^(${[...PATTERNS, ...LOADED].join("|")}|[ctw]|config|env|maxWorkers|testNamePattern|testPathPatterns?|testTimeout|selectProjects|shard|outputFile|coverage(Directory|Reporters|Provider)|collectCoverageFrom)$`,
)
const TEST_MATCH = [`**/__tests__/**/*.${SCRIPTS}`, `**/?(*.)+(spec|test).${SCRIPTS}`]

interface JestProject {
  root: string
  file?: string
  config: Settings
}

export function jest({ tree, words, cwd }: RunnerStart): Suite {
  const args = readArguments(words, VALUED)
  const [given] = args.values("c", "config")
  const file = given ? pathFrom(cwd, given) : nearestFile(tree.files, cwd, ...configNames("jest"), "package.json")
  const flags = [...PATTERNS, ...LOADED].flatMap((key) => (args.has(key) ? [[key, args.values(key)]] : []))
  const folder = file && tree.files.has(file) ? parentOf(file) : cwd
  const main = projectAt(tree, folder, file, { ...configIn(tree, file), ...Object.fromEntries(flags) })
  const members = membersOf(tree, main)
  const collectors = (members.length > 0 ? members : [main]).map(collectorOf)
  const filters = [...args.operands, ...args.values("testPathPattern", "testPathPatterns")].map((filter) =>
    /[*$]./.test(filter) ? /^/ : expression(filter.replace(/^\.\//, "")),
  )
  const isChosen = (path: string): boolean => filters.length === 0 || filters.some((filter) => filter.test(`/${path}`))
  return {
    collects: (path) => isChosen(path) && collectors.some((collects) => collects(path)),
    named: [main, ...members].flatMap(({ root, file, config }) => [
      file,
      ...modulesNamed(tree, root, [LOADED.map((key) => config[key]), args.values("env")]),
    ]),
    unasked: [main, ...members].flatMap(({ root }) => [
      above(root, /^jest\.config\.\w+$/),
      snapshotsUnder(tree, root),
      mocksUnder(root),
    ]),
    sharesProcess: false,
  }
}

function configIn(tree: Packages, file: string | undefined): Settings {
  return file?.endsWith("package.json") ? tableOf(tree.settings(file).jest) : tree.settings(file)
}

function projectAt(tree: Packages, folder: string, file: string | undefined, config: Settings): JestProject {
  const root = placed(folder, stringsUnder(config.rootDir)[0] ?? ".") ?? folder
  return { root, file, config: { ...tree.settings(modulesNamed(tree, root, config.preset)[0]), ...config } }
}

function membersOf(tree: Packages, { root, file, config }: JestProject): JestProject[] {
  return [config.projects ?? []].flat().flatMap((item) => {
    if (typeof item !== "string") return projectAt(tree, root, file, tableOf(item))
    const isListed = globsIn(root, [item])
    const inFolders = tree.all
      .filter(({ folder }) => isListed(folder))
      .map(
        ({ folder, file }) =>
          configNames("jest")
            .map((name) => childOf(folder, name))
            .find((path) => tree.files.has(path)) ?? file,
      )
    const configs = tree.files.paths.filter((path) => /jest[^/]*$/.test(path) && isListed(path))
    return [...inFolders, ...configs].map((path) => projectAt(tree, parentOf(path), path, configIn(tree, path)))
  })
}

/** Jest matches absolute paths, for which the top of the tree stands here as `/`. */
function collectorOf({ root, config }: JestProject): PathTest {
  const rooted = (pattern: string): string => pattern.replace(/<rootDir>\/?/, root ? `/${root}/` : "/")
  const expressions = (value: unknown): RegExp[] =>
    [value].flat().flatMap((each) => (each instanceof RegExp ? each : stringsUnder(each).map(rooted).map(expression)))
  const roots = listOr(config.roots, ["."]).flatMap((each) => placed(root, each) ?? [])
  const [wanted, ignored] = [expressions(config.testRegex), expressions(config.testPathIgnorePatterns)]
  const globs = listOr(config.testMatch, wanted.length > 0 ? [] : TEST_MATCH)
  const fits = matching(globs.map((glob) => rooted(glob).replace(/^(!?)\//, "$1")))
  return (path) =>
    /\.([cm]?[jt]sx?|vue)$/.test(path) &&
    roots.some((folder) => isWithin(folder, path)) &&
    (fits(path) || wanted.some((each) => each.test(`/${path}`))) &&
    !ignored.some((each) => each.test(`/${path}`))
}
