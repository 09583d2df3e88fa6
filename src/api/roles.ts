// Which files count as a loop's bar and which as its work, in a page at most. It executes no config.
import { existsSync } from "node:fs"
import { join, resolve } from "node:path"
import type { RoleGroup } from "../bar/role.js"
import { LoopError } from "../errors.js"
import { type RoleInBrief, rolesInBrief } from "../language/explain-roles.js"
import { listFolder } from "../state/files.js"
import { readHistory } from "../state/history.js"
import { redactorOfRuns } from "../state/secrets.js"
import { Store } from "../workspace/store.js"
import type { Located } from "./find.js"

export interface LoopRoles {
  /** The latest green was verified by these. Otherwise they are what a run would go by now. */
  recorded: boolean
  roles: RoleInBrief[]
  /** Present where names alone have decided. */
  warning?: string
}

export async function readRoles(
  { dir, root }: Pick<Located, "dir" | "root">,
  env: NodeJS.ProcessEnv,
): Promise<LoopRoles> {
  const { roles, state } = readHistory(dir)
  const brief = (recorded: boolean, groups: RoleGroup[], warning?: string): LoopRoles =>
    redactorOfRuns([dir], env).json({ recorded, roles: rolesInBrief(groups), warning })
  const stored = roles && storedGroups(dir, roles.hash)
  if (stored) return brief(true, stored, roles.warning)
  if (!state.run) throw new LoopError("not-found", "Only a loop that has run has roles.", "Look at one of its parts.")
  const workspace = resolve(root, state.run.plan.workspace)
  if (!existsSync(workspace))
    throw new LoopError("not-found", `No roles are on record, and ${workspace} is gone.`, "Put the folder back first.")
  // A red round does without roles, so none are on record before the first green.
  const { projectRoles } = await import("../bar/project-roles.js")
  const { groups, warning } = await projectRoles(state.run.plan, workspace, env)
  return brief(false, groups, warning)
}

/** The list is named by its content, so any work tree's store that holds it will do. */
function storedGroups(dir: string, hash: string): RoleGroup[] | undefined {
  const trees = join(dir, "../../trees")
  const store = listFolder(trees)
    .map((name) => join(trees, name, "snapshots.git"))
    .flatMap((path) => (existsSync(join(path, "HEAD")) ? new Store(path) : []))
    .find((each) => each.has(hash))
  return store && JSON.parse(store.get(hash).toString())
}
