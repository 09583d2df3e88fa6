// The roles of a project's files, for commands that run no loop.
import { existsSync, mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join, posix } from "node:path"
import type { LoopPlan } from "../plan/plan.js"
import { treeDir as treeDirOf } from "../state/paths.js"
import { inTree } from "../workspace/names.js"
import { Snapshots, treeTop } from "../workspace/snapshots.js"
import { Ledger } from "./ledger.js"
import type { RoleGroup } from "./role.js"
import { openRoles } from "./roles.js"
import { workGlobs } from "./work-globs.js"

export interface ProjectRoles {
  /** Paths are relative to the loop's own folder. */
  groups: RoleGroup[]
  warning?: string
  /** For a `the work:` line that says the same. */
  workGlobs?: string[]
  /** For a `set up with` line. */
  setUp?: string
}

/** The roles that a run would go by now. It leaves no state for a tree on which no loop has run. */
export async function projectRoles(plan: LoopPlan, workspace: string, env: NodeJS.ProcessEnv): Promise<ProjectRoles> {
  const scratch = mkdtempSync(join(tmpdir(), "untilmet-roles-"))
  try {
    const top = treeTop(workspace)
    const kept = treeDirOf(top, env)
    const treeDir = existsSync(join(kept, "snapshots.git")) ? kept : scratch
    const snapshots = new Snapshots(top, { workspace, treeDir, loopDir: scratch })
    const baseline = new Ledger(snapshots.store, treeDir).originalOf(await snapshots.peek())
    const { groups, warning, setUp } = await openRoles({ snapshots, plan, treeDir }, baseline)
    const cwd = inTree(top, snapshots.workspace)
    const local = (path: string): string => (cwd ? posix.relative(`/${cwd}`, `/${path}`) : path)
    return {
      groups: groups.map(({ is, reason, paths }) => ({ is, reason, paths: paths.map(local) })),
      warning,
      workGlobs: workGlobs(groups, cwd ?? ""),
      setUp: setUp(baseline),
    }
  } finally {
    rmSync(scratch, { recursive: true, force: true })
  }
}
