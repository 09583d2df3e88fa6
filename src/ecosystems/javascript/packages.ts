// The packages of a tree, their workspaces, and TypeScript's settings for them.
import { baseName, childOf, parentOf } from "../../workspace/names.js"
import type { SourceFacts, TreeFiles } from "../ecosystem.js"
import { foldersUp, memoized, nearestFile, pathFrom } from "../paths.js"
import { stringsUnder, tableOf } from "../values.js"
import { fileFor, matching, within } from "./files.js"
import { type Settings, settingsReader } from "./settings.js"

export interface Package {
  folder: string
  /** Its package.json, or Deno's deno.json. */
  file: string
  manifest: Settings
  scripts: Settings
}

/** A tsconfig with all that it extends. Paths count from the top. */
interface Compilation {
  /** This file and those that it extends. */
  files: string[]
  references: string[]
  outDir?: string
  rootDir?: string
  baseUrl?: string
  noEmit?: boolean
  paths?: { folder: string; targets: Settings }
  include?: string[]
  exclude?: string[]
}

/** A tree as JavaScript's tools see it. */
export interface Packages {
  files: TreeFiles
  source(path: string): SourceFacts
  settings(path: string | undefined): Settings
  all: Package[]
  /** The package in this folder, or the nearest above it. */
  around(folder: string): Package | undefined
  named(name: string): Package | undefined
  /** The package whose workspace this one is a member of, or itself. */
  rootOf(member: Package): Package
  membersOf(root: Package): Package[]
  compilation(tsconfig: string): Compilation
  /** Those of the tsconfig files that lie in a folder. */
  compilationsIn(folder: string): Compilation[]
}

export const TSCONFIG = /^[tj]sconfig([.-][\w.-]+)?\.json$/

export function openPackages(files: TreeFiles, source: (path: string) => SourceFacts): Packages {
  const settings = settingsReader(files)
  const manifests = ["deno.jsonc", "deno.json", "package.json"].flatMap((name) => files.named(name))
  const byFolder = new Map<string, Package>()
  for (const file of manifests.filter((path) => !/(^|\/)node_modules\//.test(path))) {
    const [folder, own] = [parentOf(file), settings(file)]
    const manifest = { ...byFolder.get(folder)?.manifest, ...own }
    byFolder.set(folder, {
      folder,
      file,
      manifest,
      scripts: { ...tableOf(manifest.tasks), ...tableOf(manifest.scripts) },
    })
  }
  const all = [...byFolder.values()]
  // Of two with one name, the deeper is more likely a fixture or an example.
  const byName = new Map(all.toSorted((a, b) => b.folder.length - a.folder.length).map((it) => [it.manifest.name, it]))
  const membersIn = memoized((folder) => {
    const { workspaces, workspace } = byFolder.get(folder)?.manifest ?? {}
    const listed = ["pnpm-workspace.yaml", "lerna.json"].map((name) => settings(childOf(folder, name)).packages)
    const globs = stringsUnder([tableOf(workspaces).packages ?? workspaces, workspace, listed])
    const isMember = within(folder, matching(globs.map((glob) => glob.replace(/^(!?)\.\//, "$1").replace(/\/$/, ""))))
    return globs.length > 0 ? all.filter((each) => each.folder !== folder && isMember(each.folder)) : []
  })
  const tsconfigs = files.paths.filter((path) => path.endsWith(".json") && TSCONFIG.test(baseName(path)))
  const tree: Packages = {
    files,
    source,
    settings,
    all,
    around: memoized((folder) => byFolder.get(folder) ?? (folder ? tree.around(parentOf(folder)) : undefined)),
    named: (name) => byName.get(name),
    rootOf: (member) =>
      foldersUp(member.folder)
        .map((folder) => byFolder.get(folder))
        .find((root) => root && membersIn(root.folder).includes(member)) ?? member,
    membersOf: ({ folder }) => membersIn(folder),
    compilation: memoized((path) => compilationOf(tree, path, [])),
    compilationsIn: memoized((folder) => tsconfigs.filter((path) => parentOf(path) === folder).map(tree.compilation)),
  }
  return tree
}

/** The package that a bare import names, and the path in it as `exports` spells it. */
export function splitImport(imported: string): [name: string, subpath: string] {
  const name = /^(@[^/]+\/)?[^/]*/.exec(imported)?.[0] ?? ""
  return [name, `.${imported.slice(name.length)}`]
}

export function dependenciesOf({ manifest }: Package): string[] {
  const { dependencies, devDependencies, peerDependencies } = manifest
  return Object.keys({ ...tableOf(dependencies), ...tableOf(devDependencies), ...tableOf(peerDependencies) })
}

export function managerOf({ files, rootOf }: Packages, member: Package): string {
  const { manifest, folder, file } = rootOf(member)
  const marks = { pnpm: ["pnpm-lock.yaml", "pnpm-workspace.yaml"], yarn: ["yarn.lock"], bun: ["bun.lock", "bun.lockb"] }
  const marked = Object.entries(marks).find(([, names]) => nearestFile(files, folder, ...names))?.[0]
  const declared = /^(npm|pnpm|yarn|bun)@/.exec(String(manifest.packageManager))?.[1]
  return declared ?? marked ?? (file.endsWith("package.json") ? "npm" : "deno")
}

/** The tsconfig file that a path to it, or to its folder, means. */
export function tsconfigAt(files: TreeFiles, path: string | undefined): string | undefined {
  if (path === undefined) return undefined
  return [path, `${path}.json`, childOf(path, "tsconfig.json")].find((each) => files.has(each))
}

function compilationOf(tree: Packages, path: string, extending: string[]): Compilation {
  const { compilerOptions, extends: bases, references, include, exclude } = tree.settings(path)
  const [folder, options] = [parentOf(path), tableOf(compilerOptions)]
  const place = (value: unknown): string[] => stringsUnder(value).flatMap((each) => pathFrom(folder, each) ?? [])
  const inherited = stringsUnder(bases).flatMap((base) => {
    const [name, subpath] = splitImport(base)
    const home = base.startsWith(".") ? folder : tree.named(name)?.folder
    const file = home !== undefined && tsconfigAt(tree.files, pathFrom(home, base.startsWith(".") ? base : subpath))
    return file && !extending.includes(file) ? compilationOf(tree, file, [...extending, path]) : []
  })
  const own = {
    outDir: place(options.outDir)[0],
    rootDir: place(options.rootDir)[0],
    baseUrl: place(options.baseUrl)[0],
    noEmit: options.noEmit,
    paths: options.paths && { folder, targets: tableOf(options.paths) },
    include: include && place(include),
    exclude: exclude && place(exclude),
  }
  return {
    ...Object.assign({}, ...inherited),
    ...Object.fromEntries(Object.entries(own).filter(([, value]) => value !== undefined)),
    files: [path, ...inherited.flatMap(({ files }) => files)],
    references: place(references).flatMap((each) => tsconfigAt(tree.files, each) ?? []),
  }
}

/** The files that settings or arguments name as modules, as seen from `folder`. */
export function modulesNamed(tree: Packages, folder: string, names: unknown): string[] {
  return stringsUnder(names).flatMap((name) => {
    const path = name.startsWith("/") ? name.slice(1) : pathFrom(folder, name.replace(/^<rootDir>\/?/, ""))
    // A bare word such as "default" or "node" is a built-in or a package, even if a folder has that name.
    const file = /[./]/.test(name) ? fileFor(tree.files, path) : undefined
    return file ?? (/^(\.|<rootDir>)|\.\w+$/.test(name) && path ? path : [])
  })
}
