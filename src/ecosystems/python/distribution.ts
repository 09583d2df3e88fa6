// What the manifests in one folder say that the product is, whichever of setuptools, Poetry, Hatch, Flit and PDM builds it.
import type { SyntaxNode } from "@lezer/common"
import { childOf } from "../../workspace/names.js"
import type { TreeFiles } from "../ecosystem.js"
import { parserOf } from "../parsers.js"
import { childrenOf, visitNodes } from "../syntax.js"
import { stringsUnder } from "../values.js"
import { listOf, type SettingsTable, settingsIn, tableAt, valueAt } from "./settings.js"
import { callOf, stringOf, stringsIn } from "./source.js"

/** Paths and globs are relative to the manifests' folder. */
export interface Distribution {
  name?: string
  /** The folders that its packages lie in, where it says so. */
  roots: string[]
  /** Globs of its packages and modules. With none, they are left to be discovered. */
  packages: string[]
  excluded: string[]
  /** Globs of the files in its packages, other than code, that it ships. */
  data: string[]
  /** The files and folders outside its packages that it ships. */
  extras: string[]
  /** Every backend but setuptools ships all that is in a package's folder. */
  shipsWholeFolders: boolean
  /** The modules of its commands and plugins. */
  entryPoints: string[]
  /** As PEP 508 writes them, from every group. */
  requirements: string[]
}

export const MANIFESTS = ["pyproject.toml", "setup.py", "setup.cfg"]

export function distributionIn(files: TreeFiles, folder: string): Distribution {
  const pyproject = settingsIn(files, childOf(folder, "pyproject.toml"))
  const cfg = settingsIn(files, childOf(folder, "setup.cfg"))
  const script = setupArguments(files.text(childOf(folder, "setup.py")) ?? "")
  const [project, tool] = [tableAt(pyproject, "project"), tableAt(pyproject, "tool")]
  const [poetry, hatch] = [tableAt(tool, "poetry"), tableAt(tool, "hatch", "build")]
  const own = setuptoolsOf(tableAt(tool, "setuptools"), cfg, script)
  const wheel = { ...hatch, ...tableAt(hatch, "targets", "wheel") }
  const included = (Array.isArray(poetry.packages) ? poetry.packages : []).map((each) => tableAt(each))
  const uv = tableAt(tool, "uv", "build-backend")
  const modules = listOf(valueAt(tool, "flit", "module", "name") ?? uv["module-name"]).map(pathOf)
  const entries = [project.scripts, project["gui-scripts"], project["entry-points"], poetry.scripts, poetry.plugins]
  const groups = [poetry.dependencies, poetry["dev-dependencies"]].concat(
    Object.values(tableAt(poetry, "group")).map((group) => valueAt(group, "dependencies")),
  )
  return {
    name: stringsUnder([project.name, poetry.name, valueAt(cfg, "metadata", "name"), script.name])[0],
    roots: [...own.roots, ...stringsUnder([included.map(({ from }) => from), uv["module-root"]])],
    packages: [
      ...own.packages,
      ...included.map(({ from = "", include }) => childOf(String(from), String(include))),
      ...[wheel.packages, wheel["only-include"], wheel.include, valueAt(tool, "pdm", "build", "includes")].flatMap(
        listOf,
      ),
      ...modules.flatMap((module) => [module, `src/${module}`]),
    ],
    excluded: [...own.excluded, ...listOf(wheel.exclude), ...listOf(poetry.exclude)],
    data: [...own.data, ...templateGlobs(files.text(childOf(folder, "MANIFEST.in")) ?? "")],
    extras: [...own.scripts, ...Object.keys(tableAt(wheel, "force-include"))],
    shipsWholeFolders: !/^(setuptools|$)/.test(String(valueAt(pyproject, "build-system", "build-backend") ?? "")),
    entryPoints: stringsUnder([entries, script.entry_points, cfg["options.entry_points"]]).flatMap((text) =>
      text.split("\n").flatMap((line) => /^(?:[^=]*=)?\s*([\w.]+)/.exec(line)?.[1] ?? []),
    ),
    requirements: [
      ...stringsUnder([
        [project.dependencies, project["optional-dependencies"], pyproject["dependency-groups"]],
        [valueAt(tool, "uv", "dev-dependencies"), valueAt(tool, "pdm", "dev-dependencies")],
        [valueAt(cfg, "options", "install_requires"), cfg["options.extras_require"]],
        [script.install_requires, script.extras_require, script.tests_require],
      ]).flatMap((text) => text.split("\n")),
      ...groups.flatMap((group) =>
        Object.entries(tableAt(group)).map(([name, spec]) => `${name}[${listOf(valueAt(spec, "extras"))}]`),
      ),
    ],
  }
}

/** setuptools takes the same settings from pyproject.toml, setup.cfg and setup.py. */
function setuptoolsOf(toml: SettingsTable, cfg: SettingsTable, script: SettingsTable) {
  const options = { ...tableAt(cfg, "options"), ...script }
  const setting = (name: string): unknown => toml[name.replace("_", "-")] ?? options[name]
  const pairs = (value: unknown): SettingsTable =>
    typeof value === "string"
      ? Object.fromEntries(value.split("\n").map((line) => line.split("=").map((side) => side.trim())))
      : tableAt(value)
  const { "": base, ...mapped } = pairs(setting("package_dir"))
  const find = tableAt(valueAt(setting("packages"), "find") ?? cfg["options.packages.find"])
  const roots = [...listOf(base), ...listOf(find.where)]
  const placed = (names: string[]): string[] =>
    (roots.length > 0 ? roots : ["."]).flatMap((root) => names.map((name) => `${root}/${pathOf(name)}`))
  const named = [setting("packages"), setting("py_modules"), find.include].flatMap(listOf)
  const data = Object.values(tableAt(setting("package_data") ?? cfg["options.package_data"])).flatMap(listOf)
  return {
    roots,
    packages: [...placed(named.filter((name) => !/^find\w*:$|^\*$/.test(name))), ...stringsUnder(mapped)],
    excluded: placed(listOf(find.exclude)),
    data: data.map((glob) => `**/${glob}`),
    scripts: listOf(options.scripts ?? toml["script-files"]),
  }
}

function pathOf(module: string): string {
  return module.replaceAll(".", "/")
}

function templateGlobs(template: string): string[] {
  return template.split("\n").flatMap((line) => {
    const [verb, ...words] = line.trim().split(/\s+/)
    if (verb === "recursive-include") return words.slice(1).map((glob) => `${words[0]}/**/${glob}`)
    if (verb === "global-include") return words.map((glob) => `**/${glob}`)
    return verb === "include" || verb === "graft" ? words : []
  })
}

/** The keywords of the call of `setup`, as far as they are literals or names for literals. */
function setupArguments(text: string): SettingsTable {
  const assigned = new Map<string, unknown>()
  const evaluate = (node: SyntaxNode | null | undefined): unknown => {
    if (node?.name === "VariableName") return assigned.get(text.slice(node.from, node.to))
    if (node?.name === "DictionaryExpression") {
      const colons = childrenOf(node).filter(({ name }) => name === ":")
      return Object.fromEntries(colons.map((colon) => [stringOf(text, colon.prevSibling), evaluate(colon.nextSibling)]))
    }
    if (node?.name !== "CallExpression") return stringOf(text, node) ?? stringsIn(text, node)
    const { name, args, keywords } = callOf(text, node)
    const given = Object.fromEntries(Array.from(keywords, ([key, value]) => [key, evaluate(value)]))
    return /^find_\w*packages$/.test(name) ? { find: { where: evaluate(args[0]), ...given } } : given
  }
  let found: SettingsTable = {}
  visitNodes(parserOf("python"), text, ["AssignStatement", "CallExpression"], (node) => {
    const { firstChild: target } = node
    if (node.name === "AssignStatement") assigned.set(text.slice(target?.from, target?.to), evaluate(node.lastChild))
    else if (callOf(text, node).name === "setup") found = tableAt(evaluate(node))
  })
  return found
}
