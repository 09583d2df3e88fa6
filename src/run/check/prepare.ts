// Turns a loop into a check of it: a run with no worker, which commits nothing and notifies nobody.
import { existsSync } from "node:fs"
import { basename, dirname, join, resolve } from "node:path"
import { LoopError } from "../../errors.js"
import type { LoopSpec } from "../../plan/functions.js"
import { isFolder } from "../../state/files.js"
import { inTree } from "../../workspace/names.js"
import { isRepository, realPath, treeTop } from "../../workspace/repository.js"
import type { Snapshots } from "../../workspace/snapshots.js"
import { openView } from "../../workspace/view.js"
import type { StartOptions } from "../options.js"
import { type Baseline, baselineAt, inRealTree, withSnapshots } from "./baseline.js"
import { checkName } from "./name.js"

/** What to give `startRun`. */
export interface PreparedCheck {
  spec: LoopSpec
  options: Pick<StartOptions, "checkOnly">
}

/** Where the bar is read from. */
export interface BarSource {
  /** Absolute: the loop's file, or the folder to look for it in. Absent for a bar that no file holds. */
  path?: string
  /** `path` is the one above, or its twin in a copy of the baseline. */
  read(path: string): LoopSpec | Promise<LoopSpec>
}

/** `apart` keeps the verdict out of the loop's own history. */
export function asCheck({ plan, name, ...rest }: LoopSpec, apart = false): PreparedCheck {
  // The history of a loop with a git worktree is about that folder, and not about this one.
  const history = apart || plan.git?.where === "worktree" ? checkName(name) : name
  return { spec: { ...rest, name: history, plan: { ...plan, git: undefined, notify: [] } }, options: { checkOnly: {} } }
}

/** The bar as a commit or baseline has it, while `use` runs. Were it read from the work tree, a change could weaken it. */
export async function withBarAt<T>(
  since: string | Baseline,
  source: BarSource,
  use: (check: PreparedCheck) => Promise<T>,
  env = process.env,
): Promise<T> {
  const baseline = typeof since === "string" ? await baselineAt(await treeOfBar(source), since, env) : since
  const { top, tree, label, ignoredIn } = baseline
  const inCopy = async (snapshots: Snapshots): Promise<T> => {
    const view = await openView(snapshots, tree)
    try {
      const { spec } = asCheck(inRealTree(top, view.top, await readIn(view.top, baseline, source)), true)
      return await use({ spec, options: { checkOnly: { since: { tree, label, ignoredIn, copy: view.top } } } })
    } finally {
      await view.dispose()
    }
  }
  return withSnapshots(top, inCopy, env)
}

/** The top of the tree that a bar is about. A file in a repository is not read for that: it may have been tampered with. */
export async function treeOfBar({ path, read }: BarSource): Promise<string> {
  let folder = path
  while (folder && !isFolder(folder)) folder = dirname(folder)
  if (folder && isRepository(treeTop(folder))) return treeTop(folder)
  const { root, plan } = await read(path ?? "")
  return treeTop(resolve(root, plan.workspace))
}

/** `file` with links resolved in its folder only, so that it is found under the repository's real path by its own name. */
export function barPath(file: string): string {
  return join(realPath(dirname(resolve(file))), basename(resolve(file)))
}

async function readIn(copy: string, { top, label }: Baseline, { path = "", read }: BarSource): Promise<LoopSpec> {
  const name = path ? inTree(top, path) : undefined
  if (name === undefined) return read(path)
  const noBar = (what: string): LoopError =>
    new LoopError(
      "no-bar",
      `There is no ${what} in ${label}, which the bar is taken from.`,
      "Commit the loop file first, or give the bar with --check or --done-when.",
    )
  if (!existsSync(join(copy, name))) throw noBar(name)
  try {
    return await read(join(copy, name))
  } catch (error) {
    if (!(error instanceof LoopError)) throw error
    if (error.code === "no-loop") throw noBar("loop file")
    const real = (text: string): string => text.replaceAll(copy, top)
    throw new LoopError(error.code, `As of ${label}: ${real(error.problem)}`, real(error.next))
  }
}
