// Which installed packages the clean copy does without.
import type { TreeFiles } from "../ecosystems/ecosystem.js"
import type { IgnoredChange } from "../workspace/ignored-record.js"
import { generatedKind } from "../workspace/kinds.js"

export interface PackageContext {
  top: string
  /** The work's tree, and the baseline's. */
  files: TreeFiles
  before: TreeFiles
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
  ctx: PackageContext,
  folder: string,
  changes: IgnoredChange[],
): Promise<DoubtfulPackage[]> {
  if (generatedKind(ctx.top, folder) === "virtualenv")
    return (await import("../ecosystems/python/virtualenv.js")).doubtfulInVirtualenv(ctx, folder, changes)
  return (await import("../ecosystems/javascript/installed.js")).doubtfulNodePackages(ctx, folder, changes)
}
