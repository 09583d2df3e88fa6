// An earlier tree, as the source of both the baseline and the bar.
import { existsSync } from "node:fs"
import { dirname, isAbsolute, join, relative, resolve } from "node:path"
import { LoopError } from "../../errors.js"
import { CONFIG_NAMES } from "../../language/files.js"
import { partsOf } from "../../language/parts.js"
import { CONFIG_FILES } from "../../plan/file-names.js"
import type { LoopSpec } from "../../plan/functions.js"
import type { ParallelPlan, Plan } from "../../plan/plan.js"
import { ownOutputFiles } from "../../process/own-output.js"
import { treeDir } from "../../state/paths.js"
import { inTree } from "../../workspace/names.js"
import { realPath, treeTop } from "../../workspace/repository.js"
import { runGit } from "../../workspace/run-git.js"
import { openSnapshots, type Snapshots } from "../../workspace/snapshots.js"
import { withScratch } from "../turn.js"

export interface Baseline {
  /** The top of the work tree, in whose store `tree` is. */
  top: string
  tree: string
  /** How messages name it, such as "commit 4f2a9c1be07d". */
  label: string
  /** The folder that holds a record of the ignored files as of then, if one was made. */
  ignoredIn?: string
}

/** Commit `rev` of the repository at `top`. */
export function baselineAt(top: string, rev: string, env = process.env): Promise<Baseline> {
  const read = async (snapshots: Snapshots): Promise<Baseline> => {
    const tree = await snapshots.importCommit(rev)
    const commit = await runGit(["rev-parse", "--verify", "--end-of-options", `${rev}^{commit}`], { cwd: top })
    return { top, tree, label: `commit ${commit.toString().slice(0, 12)}` }
  }
  return withSnapshots(top, read, env)
}

/** Opens the tree's snapshots for no particular loop, so under today's ignore rules and not a loop's stored ones. */
export function withSnapshots<T>(
  top: string,
  use: (snapshots: Snapshots) => Promise<T>,
  env = process.env,
): Promise<T> {
  return withScratch(async (loopDir) =>
    use(await openSnapshots({ workspace: top, loopDir, treeDir: treeDir(top, env), exclude: ownOutputFiles() })),
  )
}

/** A loop that was read from `copy`, a copy of the tree at `top`, with its paths turned back to the real tree. */
export function inRealTree(top: string, copy: string, spec: LoopSpec): LoopSpec {
  const real = (path: string): string => {
    const name = inTree(copy, realPath(path))
    return name === undefined ? path : join(top, name)
  }
  // A config may name its own folder by its absolute path, and the copy must never be what is checked.
  const plan = structuredClone(spec.plan)
  for (const each of plansIn(plan)) if (isAbsolute(each.workspace)) each.workspace = real(each.workspace)
  const root = real(spec.root)
  for (const part of partsOf(plan)) {
    const workspace = "loop" in part ? resolve(root, part.loop.workspace) : top
    if (treeTop(workspace) === top) continue
    throw new LoopError(
      "other-tree",
      `The loop works in ${workspace}, which is not part of the tree at ${top}.`,
      "Keep the loop file in the repository that it is about, or outside any repository.",
    )
  }
  const added = plan.sources.length > 0 ? addedSources(top, copy, root) : []
  for (const each of plansIn(plan)) each.sources.push(...added)
  return { ...spec, root, plan }
}

/** Configs added since the baseline. They could weaken every later check, so they are listed as sources and need a ruling. */
function addedSources(top: string, copy: string, root: string): string[] {
  const paths = CONFIG_FILES.map((name) => join(root, name))
  for (let folder = root; inTree(top, folder) !== undefined && folder !== dirname(folder); folder = dirname(folder))
    paths.push(...CONFIG_NAMES.map((name) => join(folder, name)))
  const isNew = (path: string): boolean => existsSync(path) && !existsSync(join(copy, relative(top, path)))
  return paths.filter((path) => inTree(top, path) && isNew(path)).map((path) => relative(root, path))
}

function plansIn(plan: Plan | ParallelPlan): Plan[] {
  if (plan.kind === "loop") return [plan]
  if (plan.kind === "flow") return [plan, ...plan.steps.flatMap((step) => (step.plan ? plansIn(step.plan) : []))]
  return [...(plan.kind === "pipeline" ? [plan] : []), ...plan.stages.flatMap(plansIn)]
}
