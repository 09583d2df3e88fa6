// The roles of one loop: made from its baseline, kept by hash, and asked by everything else.

import { join } from "node:path"
import { memoized } from "../ecosystems/paths.js"
import { isMachineCheck } from "../plan/checks.js"
import { hashOf } from "../plan/hash.js"
import type { LoopPlan } from "../plan/plan.js"
import { during } from "../process/steps.js"
import { inTree } from "../workspace/names.js"
import type { Snapshots } from "../workspace/snapshots.js"
import { differences } from "../workspace/trees.js"
import { Cache } from "./cache.js"
import { groupsOf, RoleEvidence } from "./evidence.js"
import { fromTop, matcher, selection } from "./globs.js"
import { type Comparison, reversalsOf } from "./reversals.js"
import { barSetting, type Role, type Roles, work } from "./role.js"
import { Sources } from "./sources.js"
import { testsOnto } from "./tests-onto.js"
import { traceLine } from "./trace.js"
import { treeFiles } from "./tree-files.js"
import { workGlobs } from "./work-globs.js"

export interface RolesInput {
  snapshots: Snapshots
  plan: LoopPlan
  /** State shared by all loops on this tree. */
  treeDir: string
}

const PROTECTED = barSetting("`protect` names it")
const MAY_CHANGE = work("`may change` names it")
const NAMED_WORK = work("`the work` names it")

/** Several steps of a round ask for the same roles, and each would go through every file. */
const latest = new WeakMap<Snapshots, { key: string; roles: Roles }>()

/** Loads the parsers, so a red round does without it. */
export async function openRoles(input: RolesInput, baseline: string): Promise<Roles> {
  const { snapshots, plan } = input
  const key = hashOf([baseline, rolesKey(plan), plan.setUp, plan.services])
  const known = latest.get(snapshots)
  if (known?.key === key) return known.roles
  const roles = await readRoles(input, baseline)
  latest.set(snapshots, { key, roles })
  return roles
}

async function readRoles({ snapshots, plan, treeDir }: RolesInput, baseline: string): Promise<Roles> {
  const { ECOSYSTEMS } = await import("../ecosystems/all.js")
  const { store } = snapshots
  const cache = new Cache(join(treeDir, "roles"))
  const sources = new Sources(ECOSYSTEMS, cache)
  const cwd = inTree(snapshots.top, snapshots.workspace) ?? ""
  const checks = [...plan.checks.filter(isMachineCheck), ...plan.hooks.map(({ check }) => check)]
  const evidenceAt = memoized(
    (tree) =>
      new RoleEvidence(
        { store, cache, sources, cwd, checks, setUp: plan.setUp, serves: plan.services?.map(({ command }) => command) },
        tree,
      ),
  )
  const evidence = evidenceAt(baseline)
  const found = await during("reading which files are the work and which the bar", () => evidence.findings())
  const ofOld = new Map<string, Role>()
  for (const { paths, ...role } of found.groups) for (const path of paths) ofOld.set(path, role)
  const evidenceOf = (path: string): Role => ofOld.get(path) ?? evidence.ofNew(path)

  const isProtected = matcher(fromTop(snapshots, plan.protect))
  const mayChange = matcher(fromTop(snapshots, plan.mayChange))
  const isNamedWork = plan.work && selection(snapshots, plan.work)
  const roleOf = (path: string): Role => {
    if (isProtected(path)) return PROTECTED
    if (mayChange(path)) return MAY_CHANGE
    const role = evidenceOf(path)
    // The line says nothing of new files, or a worker could put a runner's settings into a folder of the work.
    if (!isNamedWork || !ofOld.has(path)) return role
    if (isNamedWork(path)) return NAMED_WORK
    return { is: "bar", reason: "`the work` does not name it", isTest: role.is === "bar" && role.isTest }
  }
  const isOverridden = plan.work || plan.protect.length + plan.mayChange.length > 0
  const groups = isOverridden ? groupsOf([...ofOld.keys()].sort(), roleOf) : found.groups
  const traceOf = memoized((line) => traceLine(evidence.graph, line))
  // A check that only reads files, as grep does, has no tests to be mistaken for the work.
  const mayHaveTests = checks.some((check) => !("command" in check) || traceOf(check.command).runsCode)
  const isByNames = found.ecosystems.length === 0 && mayHaveTests && !plan.work
  const projectsOf = (tree: string) => [...evidenceAt(tree).graph.projects.values()]
  const comparedWith = (tree: string): Comparison => ({
    ...{ store, sources, roleOf, evidenceOf },
    baseline: evidence.graph,
    after: treeFiles(store, tree),
    changes: differences(store, baseline, tree),
    mayChange: (path) => mayChange(path) && !isProtected(path),
  })

  return {
    hash: store.put("blob", Buffer.from(JSON.stringify(groups))),
    groups,
    warning: isByNames ? byNamesWarning(workGlobs(groups, cwd)) : undefined,
    hasTests: found.hasTests,
    of: roleOf,
    toolsOf: (line) => traceOf(line).tools,
    commandsOf: (line) => traceOf(line).commands,
    onlyReads: (line) => !traceOf(line).runsCode,
    reversals: (tree) => reversalsOf(comparedWith(tree)),
    testsOnto: (tree) => testsOnto(comparedWith(tree)),
    newTests: (tree) =>
      differences(store, baseline, tree).flatMap(({ path, before }) => (!before && roleOf(path).isTest ? path : [])),
    builds(tree) {
      const folders = new Set([cwd, ...evidenceAt(tree).commands.map((command) => command.cwd)])
      const lines = [...folders].flatMap((folder) =>
        projectsOf(tree).flatMap((project) => project.build(folder, evidence.commands) ?? []),
      )
      return [...new Map(lines.map((line) => [hashOf(line), line])).values()]
    },
    setUp: (tree) =>
      projectsOf(tree)
        .flatMap((project) => project.setUp(cwd) ?? [])
        .join(" && ") || undefined,
  }
}

function byNamesWarning(globs: string[] | undefined): string {
  const line = `the work: ${globs?.join(", ") ?? "GLOBS"}`
  return `No manifest or runner here is known, so names decide which files are tests. To say which are the work, add \`${line}\`.`
}

/** The same for loops whose files have the same roles. */
export function rolesKey({ workspace, checks, hooks, protect, mayChange, work }: LoopPlan): string {
  return hashOf([workspace, checks, hooks, protect, mayChange, work])
}
