// JavaScript and TypeScript.
import { posix } from "node:path"
import { shellQuote } from "../../process/run.js"
import { baseName } from "../../workspace/names.js"
import type { Ecosystem, Project, ShellLine } from "../ecosystem.js"
import { nearestFile } from "../paths.js"
import { COMPONENT, SCRIPT } from "./extensions.js"
import { programOf } from "./interpreters.js"
import { restorePackage, restoreTsconfig } from "./manifest-bar.js"
import { namesakesOf } from "./namesakes.js"
import { managerOf, openPackages, type Package, type Packages, TSCONFIG } from "./packages.js"
import { entryPoints, shipper } from "./product.js"
import { resolver } from "./resolve.js"
import { buildScripts, expand, inBuildOrder } from "./scripts.js"
import { readSource } from "./source.js"
import { restoreInSourceTests, restoreViteConfig } from "./source-bar.js"
import { toolOf } from "./tools.js"

export const javascript: Ecosystem = {
  name: "JavaScript",
  isSource: (path) => SCRIPT.test(path) || COMPONENT.test(path),
  readSource,
  open(files, source) {
    const isPresent = files.named("package.json").length > 0 || files.paths.some((path) => SCRIPT.test(path))
    return isPresent ? projectOf(openPackages(files, source)) : undefined
  },
  barPartOf(path) {
    const name = baseName(path)
    if (/^(package\.json|deno\.jsonc?)$/.test(name)) return restorePackage
    if (TSCONFIG.test(name)) return restoreTsconfig
    if (!SCRIPT.test(name)) return undefined
    return /^vite(st)?\.config\./.test(name) ? restoreViteConfig(path) : restoreInSourceTests(path)
  },
}

function projectOf(tree: Packages): Project {
  const resolve = resolver(tree)
  return {
    expand: (command) => expand(tree, command),
    tool: (command) => toolOf(tree, command),
    program: (command) => programOf(tree, command),
    resolve,
    ships: shipper(tree),
    isEntryPoint: entryPoints(tree),
    namesakes: (test) => namesakesOf(tree, test, resolve),
    build(cwd) {
      const home = tree.around(cwd)
      return home && buildOf(tree, home)
    },
    setUp(cwd) {
      const home = tree.around(cwd)
      if (!home) return undefined
      const line = [installOf(tree, home), buildOf(tree, home)?.line].filter(Boolean).join(" && ")
      const { folder } = tree.rootOf(home)
      return folder === cwd ? line : `cd ${shellQuote(posix.relative(`/${cwd}`, `/${folder}`))} && ${line}`
    },
  }
}

/** A member of a workspace may need the others built, so the whole workspace is. */
function buildOf(tree: Packages, home: Package): ShellLine | undefined {
  const root = tree.rootOf(home)
  const manager = managerOf(tree, root)
  const stepsOf = (each: Package): string[] =>
    buildScripts(each).map((name) => {
      const step = `${manager} ${manager === "deno" ? "task" : "run"} ${name}`
      return each === root
        ? step
        : `(cd ${shellQuote(posix.relative(`/${root.folder}`, `/${each.folder}`))} && ${step})`
    })
  const steps = stepsOf(root).length > 0 ? stepsOf(root) : inBuildOrder(tree.membersOf(root)).flatMap(stepsOf)
  return steps.length > 0 ? { line: steps.join(" && "), cwd: root.folder } : undefined
}

function installOf(tree: Packages, home: Package): string {
  const manager = managerOf(tree, home)
  const isLocked = nearestFile(tree.files, home.folder, "package-lock.json", "npm-shrinkwrap.json")
  return manager === "npm" && isLocked ? "npm ci" : `${manager} install`
}
