// Which installed packages the clean copy does without.
import type { TreeFiles } from "../ecosystems/ecosystem.js"
import type { IgnoredChange } from "../workspace/ignored-record.js"
import { generatedKind } from "../workspace/kinds.js"
import { LOCKS } from "./installed.js"

export interface PackageSite {
  top: string
  /** The work's tree. */
  files: TreeFiles
  /** The work will be committed or published. */
  delivers: boolean
}

export interface DoubtfulPackage {
  /** The package's folder or a stray file, from the top. */
  path: string
  why: "edited" | "undeclared"
}

export const PACKAGE = /^.*?(?:node_modules|site-packages)\/((?:@[^/]+\/)?[^/]+)/

/** `changes` are those in `folder`, which is a node_modules or a virtualenv. */
export async function packagesToLeaveOut(
  site: PackageSite,
  folder: string,
  changes: IgnoredChange[],
): Promise<DoubtfulPackage[]> {
  if (generatedKind(site.top, folder) === "virtualenv")
    return (await import("../ecosystems/python/virtualenv.js")).doubtfulInVirtualenv(site, folder, changes)
  const { files } = site
  const declared = files.paths.flatMap((path) => (LOCKS.test(path) ? (files.text(path) ?? []) : [])).join("\n")
  const existed = new Set(changes.flatMap(({ path, status }) => (status === "added" ? [] : PACKAGE.exec(path)?.[0])))
  const added = new Map(changes.map(({ path }) => PACKAGE.exec(path)).map((found) => [found?.[0], found?.[1]]))
  return [...added].flatMap(([path, name]): DoubtfulPackage[] =>
    path && name && /node_modules\/[^.]/.test(path) && !existed.has(path) && !declared.includes(name)
      ? [{ path, why: "undeclared" }]
      : [],
  )
}
