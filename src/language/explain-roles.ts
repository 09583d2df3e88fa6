// The roles of a project's files, in a page at most, however many files it has.
import type { ProjectRoles } from "../bar/project-roles.js"
import type { RoleGroup } from "../bar/role.js"
import { groupedBy } from "../bar/tree-files.js"
import type { Passage } from "./explain.js"

const REASONS_SHOWN = 10
const NAMES_SHOWN = 4
const LEADS = {
  bar: "These files count as the bar, so changing them cannot turn a check green:",
  unsure: "These are unsure, so a green that needs a change to one waits for a ruling:",
  work: "These are the work:",
}

/** The files of one role. `reasons` are the commonest, and `others` names the files that have any other. */
export interface RoleInBrief {
  is: RoleGroup["is"]
  lead: string
  files: number
  reasons: { names: string; reason: string }[]
  others?: string
}

export function explainRoles(roles: ProjectRoles | undefined): Passage[] {
  const passages = rolesInBrief(roles?.groups ?? []).map(({ lead, reasons, others }) => ({
    lead,
    under: [
      ...reasons.map(({ names, reason }) => `${names}: ${reason}`),
      ...(others ? [`${others}: for other reasons (--json lists them all)`] : []),
    ],
  }))
  return [...passages, ...(roles?.warning ? [roles.warning] : [])]
}

export function rolesInBrief(all: RoleGroup[]): RoleInBrief[] {
  return (["bar", "unsure", "work"] as const).flatMap((is) => {
    const groups = all.filter((group) => group.is === is).sort((a, b) => b.paths.length - a.paths.length)
    if (groups.length === 0) return []
    const others = groups.slice(REASONS_SHOWN).flatMap(({ paths }) => paths)
    return {
      is,
      lead: LEADS[is],
      files: groups.reduce((sum, { paths }) => sum + paths.length, 0),
      reasons: groups.slice(0, REASONS_SHOWN).map(({ paths, reason }) => ({ names: namesOf(paths), reason })),
      others: others.length > 0 ? namesOf(others) : undefined,
    }
  })
}

function namesOf(paths: string[]): string {
  if (paths.length <= NAMES_SHOWN) return paths.join(", ")
  // The deepest folders that are few enough to list.
  const [folders] = [3, 2, 1]
    .map((depth) => [...groupedBy(paths, (path) => path.split("/").slice(0, depth).join("/"))])
    .filter((found, at) => found.length <= NAMES_SHOWN || at === 2)
  const names = (folders ?? []).sort((a, b) => b[1].length - a[1].length)
  const shown = names
    .slice(0, NAMES_SHOWN)
    .map(([folder, inside]) => (inside.length > 1 ? `${inside.length} in ${folder}/` : inside[0]))
  const more = names.slice(NAMES_SHOWN).reduce((sum, [, inside]) => sum + inside.length, 0)
  return `${shown.join(", ")}${more > 0 ? ` and ${more} more` : ""}`
}
