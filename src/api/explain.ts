// A loop read back in plain English, without running it.
import { existsSync } from "node:fs"
import { resolve } from "node:path"
import { type ProjectRoles, projectRoles } from "../bar/project-roles.js"
import type { RoleGroup } from "../bar/role.js"
import { rolesKey } from "../bar/roles.js"
import { explain, render } from "../language/explain.js"
import { explainRoles } from "../language/explain-roles.js"
import { type ListPreview, previewLists } from "../language/lists/preview.js"
import { partsOf } from "../language/parts.js"
import type { LoopSpec } from "../plan/functions.js"
import type { Plan } from "../plan/plan.js"
import { printable } from "../process/output.js"
import { createRedactor } from "../process/redact.js"

export interface LoopExplanation {
  kind: Plan["kind"]
  text: string
  /** The most that it can cost; null with no cap. */
  maxUsd: number | null
  /** The files that count as its bar. */
  barFiles: string[]
  /** Every file, with its role and the reason for it. A file that parts see differently is listed for each. */
  roles: RoleGroup[]
  /** What each `for each` would run and skip, with its list as it is now. */
  lists: ListPreview[]
}

export async function explainLoop({ root, plan }: LoopSpec, env: NodeJS.ProcessEnv): Promise<LoopExplanation> {
  // Parts often have the same checks, and each look reads the whole tree.
  const found = new Map<string, ProjectRoles>()
  for (const part of partsOf(plan)) {
    if (!("loop" in part) || found.has(rolesKey(part.loop))) continue
    const workspace = resolve(root, part.loop.workspace)
    if (existsSync(workspace)) found.set(rolesKey(part.loop), await projectRoles(part.loop, workspace, env))
  }
  const { passages, maxUsd } = explain(plan, (loop) => explainRoles(found.get(rolesKey(loop))))
  const preview = previewLists(root, plan)
  const redactor = createRedactor(env)
  const text = printable(redactor.text(render([...passages, ...preview.passages]).join("\n")))
  const roles = [...found.values()].flatMap(({ groups }) => groups)
  const barFiles = [...new Set(roles.flatMap(({ is, paths }) => (is === "bar" ? paths : [])))].sort()
  return { kind: plan.kind, text, maxUsd, barFiles, roles, lists: redactor.json(preview.lists) }
}
