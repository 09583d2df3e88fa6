// The crates of a tree, and which of their files are the product and which are there to test it.
import { baseName, childOf, isWithin, parentOf } from "../../workspace/names.js"
import type { SourceFacts, TreeFiles } from "../ecosystem.js"
import { foldersUp, memoized, pathFrom } from "../paths.js"
import { tableOf } from "../values.js"
import { type CargoTable, readToml, stringsOf, tablesOf } from "./manifest.js"
import { importOf, type RustImport } from "./source.js"

export interface Crate {
  folder: string
  name: string
  manifest: CargoTable
  lib: string | undefined
  /** The first file of each target of a kind, by the target's name. */
  targets(kind: "bin" | "test" | "bench" | "example"): Map<string, string>
}

export interface Crates {
  all: Crate[]
  of(path: string): Crate | undefined
  resolve(from: string, imported: RustImport): string[]
  /** Only tests compile it: an integration test, a `#[cfg(test)]` module's file, a document with doctests. */
  isTest(path: string): boolean
  /** It is there only for the tests of other crates. */
  isHelper(crate: Crate): boolean
}

const FOLDERS = { bin: "src/bin", test: "tests", bench: "benches", example: "examples" }
const HELPER_NAME = /(^|[-_/])(test(s|ing|kit|utils?|lib)?|mocks?|fixtures?|harness|asserts?)([-_/]|$)/

export function cratesOf(files: TreeFiles, source: (path: string) => SourceFacts): Crates {
  const all = files.named("Cargo.toml").flatMap((path) => crateAt(files, path) ?? [])
  const byFolder = new Map(all.map((crate) => [crate.folder, crate]))
  const byName = new Map(all.map((crate) => [crate.name.replaceAll("-", "_"), crate]))
  const nearest = memoized((folder) => byFolder.get(foldersUp(folder).find((each) => byFolder.has(each)) ?? "\0"))
  const importsOf = (path: string): RustImport[] => {
    const { imports = [], inTests } = path.endsWith(".rs") ? source(path) : {}
    return [...imports.map((each) => importOf(each)), ...(inTests?.imports ?? []).map((each) => importOf(each, true))]
  }
  const resolve = (from: string, { kind, name }: RustImport): string[] => {
    if (kind === "crate") return stringsOf(byName.get(name)?.lib)
    if (kind === "tests") return []
    if (kind !== "mod") return stringsOf(pathFrom(parentOf(from), name)).filter((path) => files.has(path))
    // The modules of a target's first file, and of a mod.rs, lie beside it. Those of any other lie under its name.
    const stems = [childOf(from.slice(0, -3), name), childOf(parentOf(from), name)]
    return stringsOf(stems.flatMap((stem) => [`${stem}.rs`, `${stem}/mod.rs`]).find((path) => files.has(path)))
  }
  const reached = (roots: string[], follows: (imported: RustImport) => boolean): Set<string> => {
    const found = new Set(roots)
    for (const from of found)
      for (const imported of importsOf(from))
        if (imported.kind !== "crate" && follows(imported)) for (const path of resolve(from, imported)) found.add(path)
    return found
  }
  const testFiles = memoized((folder): Set<string> => {
    const crate = byFolder.get(folder) as Crate
    const roots = [...stringsOf(crate.lib), ...crate.targets("bin").values()]
    const product = reached(roots, ({ forTests }) => !forTests)
    const everything = reached([...roots, ...crate.targets("test").values()], () => true)
    const isTest = (path: string): boolean =>
      path.endsWith(".rs")
        ? !product.has(path) || importsOf(path).some(({ kind }) => kind === "tests")
        : path.endsWith(".md") && !product.has(path) && /^```(rust.*)?\r?\n[^`]*assert/m.test(files.text(path) ?? "")
    return new Set([...everything].filter(isTest))
  })
  const sources = (crate: Crate): string[] =>
    files.under(childOf(crate.folder, "src")).filter((path) => path.endsWith(".rs"))
  const isHelper = memoized((folder): boolean => {
    const crate = byFolder.get(folder) as Crate
    const users = (kinds: string[]): Crate[] => all.filter((other) => other !== crate && dependsOn(other, crate, kinds))
    const serves = users(["dev-dependencies"]).some((user) =>
      sources(user).some((path) => source(path).declares.length > 0),
    )
    const isProduct = crate.targets("bin").size > 0 || users(["dependencies", "build-dependencies"]).length > 0
    if (!serves || isProduct) return false
    const isTested = crate.targets("test").size > 0 || sources(crate).some((path) => source(path).inTests)
    return HELPER_NAME.test(`${folder}/${crate.name}`) || !(isTested || tableOf(crate.manifest.lib)["proc-macro"])
  })
  return {
    all,
    resolve,
    of: (path) => nearest(parentOf(path)),
    isHelper: ({ folder }) => isHelper(folder),
    isTest(path) {
      const crate = nearest(parentOf(path))
      if (!crate) return false
      return (
        testFiles(crate.folder).has(path) || (path.endsWith(".rs") && isWithin(childOf(crate.folder, "tests"), path))
      )
    },
  }
}

function crateAt(files: TreeFiles, path: string): Crate | undefined {
  const manifest = readToml(files.text(path))
  const name = tableOf(manifest?.package).name
  if (!manifest || typeof name !== "string") return undefined
  const folder = parentOf(path)
  const fileAt = (relative: unknown): string | undefined => {
    const file = typeof relative === "string" ? pathFrom(folder, relative) : undefined
    return file !== undefined && files.has(file) ? file : undefined
  }
  const targets = memoized((kind) => {
    const home = childOf(folder, FOLDERS[kind as keyof typeof FOLDERS])
    const found = files.under(home).flatMap((file): [string, string][] => {
      const target = /^([^/]+?)(\/main)?\.rs$/.exec(file.slice(home.length + 1))?.[1]
      return target ? [[target, file]] : []
    })
    const declared = [...(kind === "bin" ? [{ name, path: "src/main.rs" }] : []), ...tablesOf(manifest[kind])]
    for (const target of declared)
      for (const file of stringsOf(fileAt(target.path))) found.push([String(target.name ?? baseName(file)), file])
    return new Map(found)
  })
  return { folder, name, manifest, lib: fileAt(tableOf(manifest.lib).path ?? "src/lib.rs"), targets }
}

function dependsOn({ manifest }: Crate, { name }: Crate, kinds: string[]): boolean {
  const tables = [manifest, ...Object.values(tableOf(manifest.target)).map(tableOf)]
  return tables
    .flatMap((table) => kinds.flatMap((kind) => Object.entries(tableOf(table[kind]))))
    .some(([key, value]) => (tableOf(value).package ?? key) === name)
}
