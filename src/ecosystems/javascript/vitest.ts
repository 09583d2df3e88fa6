// Vitest: https://vitest.dev/config/
import { baseName, childOf, parentOf } from "../../workspace/names.js"
import { nearestFile, pathFrom } from "../paths.js"
import { stringsUnder, tableOf } from "../values.js"
import { type Arguments, readArguments } from "./arguments.js"
import { SCRIPT } from "./extensions.js"
import { modulesNamed, type Packages } from "./packages.js"
import { globsIn, mocksUnder, type RunnerStart, type Suite, snapshotsUnder, TEST_OR_SPEC } from "./runner.js"
import { listOr, placed, type Settings } from "./settings.js"
import { above, configNames } from "./tool-settings.js"

const VALUED =
  /^([crt]|config|root|dir|project|workspace|reporter|outputFile.*|environment|exclude|mode|pool|shard|bail|retry|testNamePattern|\w+Timeout|m(ax|in)Workers|coverage\.(?!enabled|all).*|browser\.name)$/
const CONFIGS = [...configNames("vitest"), ...configNames("vite")]
const UNASKED = /^(vitest\.(config|workspace|projects)\.\w+|\.env\.test(\.local)?)$/
const LOADED = ["setupFiles", "globalSetup", "snapshotSerializers", "reporters", "environment", "runner", "diff"]

interface VitestProject {
  root: string
  file?: string
  test: Settings
}

export function vitest({ tree, words, cwd }: RunnerStart): Suite {
  const args = readArguments(words, VALUED)
  const start = pathFrom(cwd, args.values("r", "root")[0] ?? ".") ?? cwd
  const [given] = args.values("c", "config")
  const main = projectAt(tree, start, given ? pathFrom(cwd, given) : nearestFile(tree.files, start, ...CONFIGS))
  const members = membersOf(tree, main)
  const projects = members.length > 0 ? members : [main]
  const collectors = projects.map((project) => collectorOf(project, args))
  const filters = args.operands.filter((word, n) => !(n === 0 && /^(run|watch|dev|list)$/.test(word)))
  const isChosen = (path: string): boolean =>
    filters.length === 0 ||
    filters.some((filter) => /[*$]/.test(filter) || path.includes(filter.replace(/^\.\/|:\d+$/g, "")))
  return {
    collects: (path) => isChosen(path) && collectors.some((collects) => collects(path)),
    named: [main, ...members].flatMap(({ root, file, test }) => [
      file,
      // With none there yet, a new one would be read.
      ...(file ? [] : CONFIGS.map((name) => childOf(root, name))),
      ...modulesNamed(tree, root, [LOADED.map((key) => test[key]), args.values("reporter", "environment")]),
    ]),
    unasked: [main, ...members].flatMap(({ root }) => [
      above(root, UNASKED),
      snapshotsUnder(tree, root),
      mocksUnder(root),
    ]),
    sharesProcess: args.has("no-isolate") || projects.some(({ test }) => test.isolate === false),
  }
}

function projectAt(
  tree: Packages,
  folder: string,
  file: string | undefined,
  config = tree.settings(file),
): VitestProject {
  const test = tableOf(config.test)
  return { root: placed(folder, stringsUnder(test.root ?? config.root)[0] ?? ".") ?? folder, file, test }
}

function membersOf(tree: Packages, main: VitestProject): VitestProject[] {
  const { root, file, test } = main
  const workspace = ["ts", "mts", "js", "mjs", "json"].map((extension) =>
    childOf(root, `vitest.workspace.${extension}`),
  )
  const listed = test.projects ?? test.workspace ?? tree.settings(workspace.find((path) => tree.files.has(path))).items
  if (!Array.isArray(listed)) return []
  const isListed = globsIn(
    root,
    listed.filter((item) => typeof item === "string"),
  )
  const configs = tree.files.paths.filter(
    (path) => /^vite(st)?\.(.*\.)?config\./.test(baseName(path)) && SCRIPT.test(path),
  )
  const folders = new Set([...tree.all.map(({ folder }) => folder), ...configs.map(parentOf)])
  const configIn = (folder: string) => CONFIGS.map((name) => childOf(folder, name)).find((path) => tree.files.has(path))
  return [
    ...configs.filter(isListed).map((path) => projectAt(tree, parentOf(path), path)),
    ...[...folders].filter(isListed).map((folder) => projectAt(tree, folder, configIn(folder))),
    ...listed
      .filter((item) => typeof item !== "string")
      .map(tableOf)
      .map((own) =>
        projectAt(tree, root, file, { ...own, test: { ...(own.extends ? test : {}), ...tableOf(own.test) } }),
      ),
  ]
}

function collectorOf({ root, test }: VitestProject, args: Arguments): (path: string) => boolean {
  const folder = placed(root, args.values("dir")[0] ?? stringsUnder(test.dir)[0] ?? ".") ?? root
  const types = tableOf(test.typecheck)
  const ofTypes =
    types.enabled || args.has("typecheck") ? listOr(types.include, ["**/*.{test,spec}-d.?(c|m)ts?(x)"]) : []
  const excluded = [...stringsUnder(test.exclude), ...args.values("exclude")].flatMap((glob) => [
    `!${glob}`,
    `!${glob}/**`,
  ])
  return globsIn(folder, [...listOr(test.include, [TEST_OR_SPEC]), ...ofTypes, ...excluded])
}
