// The runners whose settings are short. Each one's default patterns are those of its documentation.
import { baseName, childOf, parentOf } from "../../workspace/names.js"
import { nearestFile, pathFrom } from "../paths.js"
import { stringsUnder, tableOf } from "../values.js"
import { readArguments } from "./arguments.js"
import { SCRIPT } from "./extensions.js"
import { expression, matching, type PathTest, within } from "./files.js"
import { modulesNamed } from "./packages.js"
import { globsIn, operandsIn, type RunnerStart, SCRIPTS, type Suite, snapshotsUnder, TEST_OR_SPEC } from "./runner.js"
import { listOr, placed, type Settings } from "./settings.js"
import { above, configNames } from "./tool-settings.js"

/** What a module that holds tests imports. */
const TEST_LIBRARY = /^(node:test|(node:)?assert(\/strict)?|tape?|uvu(\/assert)?|chai|zora)$/

const isScript: PathTest = (path) => SCRIPT.test(path) && !/\.d\.[cm]?ts$/.test(path)
const isNamedTest = matching([TEST_OR_SPEC, `**/{test,tests,__tests__}/**/*.${SCRIPTS}`])

/** `words` are its operands. From version 22 on, Node also takes TypeScript files. */
export function nodeTest(start: RunnerStart): Suite {
  const { tree, words, cwd } = start
  const byName = matching([`**/{test,*.test}.?(c|m)[jt]s`, "**/test/**/*.?(c|m)[jt]s"])
  const byAffix = matching(["**/{test-*,*-test,*_test}.?(c|m)[jt]s"])
  // Node also starts a product's `ab-test.js` or `test-runner.js`, which is no test for that.
  const holdsTests = (path: string): boolean =>
    !tree.files.has(path) || tree.source(path).imports.some((imported) => TEST_LIBRARY.test(imported))
  const inFolder: PathTest = (path) => byName(path) || byAffix(path)
  const isTaken = operandsIn(start, words.length > 0 ? words : ["."], () => false, within(cwd, isNamedTest))
  const folders = (words.length > 0 ? words : ["."]).flatMap((word) => pathFrom(cwd, word) ?? [])
  const searched = folders.map((folder) =>
    within(folder, (path) => (baseName(folder) === "test" ? isScript(path) : inFolder(path))),
  )
  return {
    collects: (path) => isTaken(path) || (searched.some((test) => test(path)) && (byName(path) || holdsTests(path))),
    named: [childOf(cwd, "node.config.json")],
    unasked: [snapshotsUnder(tree, cwd)],
    sharesProcess: false,
  }
}

export function mocha(start: RunnerStart): Suite {
  const { tree, words, cwd } = start
  const args = readArguments(
    words,
    /^([rRgftsujOn]|require|import|loader|reporter(-options?)?|f?grep|timeouts?|slow|ui|jobs|config|package|opts|extension|file|ignore|exclude|spec|retries|node-option|globals?|compilers)$/,
  )
  const names = ["cjs", "js", "mjs", "yaml", "yml", "jsonc", "json"].map((extension) => `.mocharc.${extension}`)
  const file = pathFrom(cwd, args.values("config")[0] ?? "/") ?? nearestFile(tree.files, cwd, ...names)
  const optionsFile = pathFrom(cwd, args.values("opts")[0] ?? "test/mocha.opts") ?? ""
  const options = readArguments(tree.files.text(optionsFile)?.split(/\s+/) ?? [], /^(r|require|file)$/)
  const config = { ...inManifest(start, "mocha"), ...tree.settings(file) }
  const given = (...keys: string[]): string[] =>
    stringsUnder([args.values(...keys), options.values(...keys), keys.map((key) => config[key])])
  const extensions = given("extension").flatMap((list) => list.split(","))
  const isDeep = args.has("recursive") || options.has("recursive") || config.recursive === true
  const inFolder: PathTest = (path) =>
    (isDeep || !path.includes("/")) &&
    (extensions.length > 0 ? extensions : ["js", "cjs", "mjs"]).some((each) => path.endsWith(each.replace(/^\.?/, ".")))
  const specs = [...args.operands, ...given("spec")]
  const isTaken = operandsIn(start, specs.length > 0 ? specs : ["test"], inFolder, within(cwd, isNamedTest))
  const isIgnored = globsIn(cwd, given("ignore", "exclude"))
  const loaded = given("r", "require", "import", "loader", "file", "R", "reporter", "ui")
  const preloads = given("n", "node-option").map((option) => option.replace(/^[\w-]+=/, ""))
  return {
    collects: (path) => isTaken(path) && !isIgnored(path),
    named: [file, optionsFile, ...modulesNamed(tree, cwd, [loaded, preloads])],
    unasked: [above(cwd, /^\.mocharc\.\w+$/)],
    sharesProcess: true,
  }
}

export function ava(start: RunnerStart): Suite {
  const { tree, words, cwd } = start
  const args = readArguments(words, /^([mcT]|match|concurrency|timeout|config|node-arguments)$/)
  const home = tree.around(cwd)?.folder ?? cwd
  const file = pathFrom(cwd, args.values("config")[0] ?? "/") ?? nearestFile(tree.files, home, ...configNames("ava"))
  const config = { ...inManifest(start, "ava"), ...tree.settings(file) }
  const defaults = [
    "{,src/,source/}test.*",
    "**/{__tests__,test,tests}/**",
    "**/{*.spec,*.test,test-*}.*",
    "!**/__tests__/**/__{helper,fixture}?(s)__/**",
    "!**/test?(s)/**/{helper,fixture}?(s)/**",
  ]
  const listed = stringsUnder(config.files)
  const isTaken = globsIn(home, listed.some((glob) => !glob.startsWith("!")) ? listed : [...defaults, ...listed])
  const isChosen = operandsIn(start, args.operands.length > 0 ? args.operands : ["."], isScript, isScript)
  const preloads = stringsUnder(config.nodeArguments).map((word) => word.replace(/^--[\w-]+=/, ""))
  return {
    collects: (path) => isScript(path) && isTaken(path) && isChosen(path) && !/(^|\/)_[^_]/.test(path),
    named: [file, ...modulesNamed(tree, home, [config.require, preloads])],
    unasked: [above(home, /^ava\.config\.\w+$/), snapshotsUnder(tree, home)],
    sharesProcess: false,
  }
}

export function tap(start: RunnerStart): Suite {
  const { tree, words, cwd } = start
  const args = readArguments(
    words,
    /^([Rtjg]|reporter|timeout|jobs|grep|before|after|include|exclude|rcfile|coverage-\w+)$/,
  )
  const config = { ...inManifest(start, "tap"), ...tree.settings(nearestFile(tree.files, cwd, ".taprc")) }
  const defaults = ["**/@(test?(s)|__test?(s)__)/**", "**/*.@(test?(s)|spec).*", "**/test?(s).*"]
  const excluded = listOr(config.exclude, ["**/@(fixture*(s)|dist|tap-snapshots)/**"]).map((glob) => `!${glob}`)
  const byDefault = globsIn(cwd, [...listOr(config.include, defaults), ...excluded])
  const files = [...args.operands.filter((word) => word !== "run"), ...stringsUnder(config.files)]
  const isTaken = files.length > 0 ? operandsIn(start, files, isScript, byDefault) : byDefault
  return {
    collects: (path) => isScript(path) && isTaken(path),
    named: modulesNamed(tree, cwd, [config.before, config.after, args.values("before", "after", "rcfile")]),
    unasked: [above(cwd, /^\.taprc$/), within(childOf(cwd, "tap-snapshots"), () => true)],
    sharesProcess: false,
  }
}

export function tape(start: RunnerStart): Suite {
  const { tree, words, cwd } = start
  const args = readArguments(words, /^([ri]|require|ignore(-pattern)?)$/)
  return {
    collects: operandsIn(start, args.operands, () => false, within(cwd, isNamedTest)),
    named: modulesNamed(tree, cwd, args.values("r", "require")),
    unasked: [],
    sharesProcess: true,
  }
}

export function uvu({ tree, words, cwd }: RunnerStart): Suite {
  const args = readArguments(words, /^([riC]|require|ignore|cwd)$/)
  const [folder, pattern] = args.operands
  const byDefault = folder ? isScript : matching([`**/{test,tests,__tests__}/**`, "**/{,*[-.]}{test,tests,spec}.*"])
  const [wanted, ignored] = [expression(pattern ?? ""), args.values("i", "ignore").map(expression)]
  const isTaken: PathTest = (path) =>
    isScript(path) && byDefault(path) && wanted.test(path) && !ignored.some((each) => each.test(path))
  return {
    collects: within(pathFrom(cwd, folder ?? ".") ?? cwd, isTaken),
    named: modulesNamed(tree, cwd, args.values("r", "require")),
    unasked: [],
    sharesProcess: true,
  }
}

export function jasmine(start: RunnerStart): Suite {
  const { tree, words, cwd } = start
  const args = readArguments(words, /^$/)
  const names = ["mjs", "json", "js"].map((extension) => childOf(cwd, `spec/support/jasmine.${extension}`))
  const file = pathFrom(cwd, args.values("config")[0] ?? "/") ?? names.find((path) => tree.files.has(path))
  const config = tree.settings(file)
  const folder = placed(cwd, stringsUnder(config.spec_dir)[0] ?? (file ? "." : "spec")) ?? cwd
  const byDefault = globsIn(folder, listOr(config.spec_files, ["**/*[sS]pec.?(m)js"]))
  return {
    collects: args.operands.length > 0 ? operandsIn(start, args.operands, isScript, byDefault) : byDefault,
    named: [file, ...names, ...modulesNamed(tree, cwd, [config.requires, args.values("require", "helper")])],
    unasked: [globsIn(folder, stringsUnder(config.helpers))],
    sharesProcess: true,
  }
}

export function playwright({ tree, words, cwd }: RunnerStart): Suite {
  const args = readArguments(words, /^([cgj]|config|grep(-invert)?|project|reporter|workers|retries|timeout|shard)$/)
  const file =
    pathFrom(cwd, args.values("c", "config")[0] ?? "/") ?? nearestFile(tree.files, cwd, ...configNames("playwright"))
  const [config, home] = [tree.settings(file), file ? parentOf(file) : cwd]
  const fitting = (value: unknown): PathTest => {
    const byGlob = matching(stringsUnder(value).map((glob) => `**/${glob}`))
    return (path) => byGlob(path) || [value].flat().some((each) => each instanceof RegExp && each.test(`/${path}`))
  }
  const collectors = [config.projects].flat().map((project) => {
    const { testDir, testMatch = TEST_OR_SPEC, testIgnore } = { ...config, ...tableOf(project) }
    const [isWanted, isIgnored] = [fitting(testMatch), fitting(testIgnore)]
    const isInside = within(placed(home, stringsUnder(testDir)[0] ?? ".") ?? home, isScript)
    return (path: string) => isInside(path) && isWanted(path) && !isIgnored(path)
  })
  return {
    collects: (path) => collectors.some((collects) => collects(path)),
    named: [file, ...modulesNamed(tree, home, [config.globalSetup, config.globalTeardown, config.reporter])],
    unasked: [above(cwd, /^playwright\.config\.\w+$/), within(home, (path) => /\.[cm]?[jt]sx?-snapshots\//.test(path))],
    // Its workers go on from one file to the next.
    sharesProcess: true,
  }
}

export function bunTest({ tree, words, cwd }: RunnerStart): Suite {
  const args = readArguments(words, /^([tr]|preload|timeout|test-name-pattern|rerun-each|reporter(-outfile)?)$/)
  const file = childOf(cwd, "bunfig.toml")
  const config = tree.settings(file)
  const { root, preload } = tableOf(config.test)
  const isTaken = globsIn(placed(cwd, stringsUnder(root)[0] ?? ".") ?? cwd, [`**/*[._]{test,spec}.${SCRIPTS}`])
  const filters = args.operands.map((filter) => filter.replace(/^\.\//, ""))
  return {
    collects: (path) => isTaken(path) && (filters.length === 0 || filters.some((filter) => path.includes(filter))),
    named: [file, ...modulesNamed(tree, cwd, [preload, config.preload, args.values("r", "preload")])],
    unasked: [snapshotsUnder(tree, cwd)],
    sharesProcess: true,
  }
}

export function denoTest(start: RunnerStart): Suite {
  const { tree, words, cwd } = start
  const args = readArguments(words, /^(c|config|filter|import-map|reporter|preload)$/)
  const file = nearestFile(tree.files, cwd, "deno.json", "deno.jsonc")
  const { include, exclude } = tableOf(tree.settings(file).test)
  const inFolder = matching([`**/{*_,*.,}test.${SCRIPTS}`, `**/__tests__/**/*.${SCRIPTS}`])
  const isTaken = operandsIn(
    start,
    args.operands.length > 0 ? args.operands : listOr(include, ["."]),
    inFolder,
    inFolder,
  )
  const isExcluded = operandsIn(start, stringsUnder(exclude), isScript, () => false)
  return {
    collects: (path) => isTaken(path) && !isExcluded(path),
    named: modulesNamed(tree, cwd, args.values("c", "config", "import-map", "preload")),
    unasked: [above(cwd, /^deno\.jsonc?$/), snapshotsUnder(tree, cwd)],
    sharesProcess: false,
  }
}

/** Tests of types, which are compiled and never run. */
export function tsd(start: RunnerStart): Suite {
  const folder = stringsUnder(inManifest(start, "tsd").directory)[0] ?? "test-d"
  const collects = globsIn(start.cwd, ["**/*.test-d.ts?(x)", `${folder}/**/*.ts?(x)`])
  return { collects, named: [], unasked: [], sharesProcess: false }
}

function inManifest({ tree, cwd }: RunnerStart, key: string): Settings {
  return tableOf(tree.around(cwd)?.manifest[key])
}
