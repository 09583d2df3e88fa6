// The roles of one loop: made from its baseline, kept by hash, and asked by everything else.
import { join } from "node:path"
import type { Command, Project } from "../ecosystems/ecosystem.js"
import { memoized } from "../ecosystems/paths.js"
import { ownTestLines } from "../ecosystems/test-lines.js"
import { isMachineCheck, type MachineCheck } from "../plan/checks.js"
import { hashOf } from "../plan/hash.js"
import type { LoopPlan } from "../plan/plan.js"
import { isCode } from "../workspace/kinds.js"
import { inTree } from "../workspace/names.js"
import type { Snapshots } from "../workspace/snapshots.js"
import { differences } from "../workspace/trees.js"
import { assignRoles, roleByTools } from "./assign.js"
import { Cache } from "./cache.js"
import { fromTop, matcher, selection } from "./globs.js"
import { Graph } from "./graph.js"
import { isNamedLikeTest } from "./names.js"
import { reversalsOf } from "./reversals.js"
import { barSetting, barTest, type Role, type RoleGroup, type Roles, work } from "./role.js"
import { Sources } from "./sources.js"
import { type Trace, traceLine } from "./trace.js"
import { groupedBy, treeFiles } from "./tree-files.js"
import { workGlobs } from "./work-globs.js"

export interface RolesSite {
  snapshots: Snapshots
  plan: LoopPlan
  /** State shared by all loops on this tree. */
  treeDir: string
}

interface StoredEvidence {
  baseline: string
  groups: RoleGroup[]
  hasTests: boolean
}

/** Source files that say both how the product is built and how it is tested. */
const BUILD_PROGRAM = /(^|\/)(setup\.py|vite(st)?\.config\.\w+)$|\.gradle\.kts$/
const NEW = work("it is new")
const NEW_TEST = barTest("it is named like a test")
const PROTECTED = barSetting("`protect` names it")
const MAY_CHANGE = work("`may change` names it")
const NAMED_WORK = work("`the work` names it")
const UNCHECKED = work("no command or function checks it")

/** Loads the parsers, so a red round does without it. */
export async function openRoles({ snapshots, plan, treeDir }: RolesSite, baseline: string): Promise<Roles> {
  const { ECOSYSTEMS: ecosystems } = await import("../ecosystems/all.js")
  const { store } = snapshots
  const cache = new Cache(join(treeDir, "roles"))
  const sources = new Sources(ecosystems, cache)
  const cwd = inTree(snapshots.top, snapshots.workspace) ?? ""
  const graphOf = memoized((tree) => new Graph(treeFiles(store, tree), cwd, sources, ecosystems))
  const graph = graphOf(baseline)
  const checks = [...plan.checks.filter(isMachineCheck), ...plan.hooks.map(({ check }) => check)]
  const traces = tracesOf(graph, checks)
  const commands = traces.flatMap((trace) => trace.commands)
  const known = knownEcosystems(graph, traces)

  /** A manifest or build file is the bar only in part. Settings that are a program, such as conftest.py, are so whole. */
  const withParts = (path: string, role: Role): Role => {
    if (role.is === "work" || (role.is === "bar" && role.isTest)) return role
    if (sources.ecosystemOf(path) && !BUILD_PROGRAM.test(path)) return role
    if (!ecosystems.some((ecosystem) => ecosystem.barPartOf(path, { baseline: graph.files, now: graph.files })))
      return role
    const reason = role.is === "bar" ? role.reason : "it is a manifest"
    return { is: "bar", reason: `${reason}, though what it adds to the product is work`, inPart: true }
  }

  const name = hashOf([cwd, checks, plan.setUp ?? ""]).slice(0, 16)
  let stored = cache.read<StoredEvidence>(name)
  if (stored?.baseline !== baseline) {
    const { roles, hasTests } =
      checks.length > 0
        ? await assignRoles(graph, [...traces, ...buildsOf(graph, plan, commands)], known.length === 0, store.pause)
        : { roles: undefined, hasTests: false }
    const groups = groupsOf(graph.files.paths, (path) => withParts(path, roles?.get(path) ?? UNCHECKED))
    stored = { baseline, groups, hasTests }
    cache.write(name, stored)
    sources.save()
  }
  const evidence = new Map<string, Role>()
  for (const { paths, ...role } of stored.groups) for (const path of paths) evidence.set(path, role)

  const byTools = roleByTools(traces)
  const roleOfNew = memoized((path) => {
    if (checks.length === 0) return NEW
    const isTest = (): boolean => isNamedLikeTest(path) && isCode(path) && !graph.ask((project) => project.ships(path))
    return withParts(path, byTools(path) ?? (isTest() ? NEW_TEST : NEW))
  })
  const evidenceOf = (path: string): Role => evidence.get(path) ?? roleOfNew(path)
  const isProtected = matcher(fromTop(snapshots, plan.protect))
  const mayChange = matcher(fromTop(snapshots, plan.mayChange))
  const isNamedWork = plan.work && selection(snapshots, plan.work)
  const roleOf = (path: string): Role => {
    if (isProtected(path)) return PROTECTED
    if (mayChange(path)) return MAY_CHANGE
    const role = evidenceOf(path)
    // Or a worker could put a runner's settings into a folder of the work.
    if (!isNamedWork || !evidence.has(path)) return role
    if (isNamedWork(path)) return NAMED_WORK
    return { is: "bar", reason: "`the work` does not name it", isTest: role.is === "bar" && role.isTest }
  }

  const isOverridden = plan.work || plan.protect.length + plan.mayChange.length > 0
  const groups = isOverridden ? groupsOf(graph.files.paths, roleOf) : stored.groups
  const list = JSON.stringify(groups)
  const traceOf = memoized((line) => traceLine(graph, line))
  const foldersOf = (tree: string): string[] => [
    ...new Set([cwd, ...tracesOf(graphOf(tree), checks).flatMap(({ commands }) => commands.map(({ cwd }) => cwd))]),
  ]
  const declared = <T>(tree: string, ask: (project: Project, folder: string) => T | undefined): T[] => {
    const answers = foldersOf(tree).flatMap((folder) =>
      [...graphOf(tree).projects.values()].flatMap((project) => ask(project, folder) ?? []),
    )
    return [...new Map(answers.map((answer) => [hashOf(answer), answer as T])).values()]
  }
  return {
    hash: store.put("blob", Buffer.from(list)),
    groups,
    ecosystems: known,
    warning: known.length === 0 && checks.length > 0 && !plan.work ? guessWarning(workGlobs(groups, cwd)) : undefined,
    hasTests: stored.hasTests,
    of: roleOf,
    toolsOf: (line) => traceOf(line).tools,
    commandsOf: (line) => traceOf(line).commands,
    onlyReads: (line) => !traceOf(line).runsCode,
    reversals: (tree) =>
      reversalsOf({
        store,
        sources,
        ecosystems,
        baseline: graph,
        after: treeFiles(store, tree),
        changes: differences(store, baseline, tree),
        roleOf,
        evidenceOf,
        mayChange: (path) => mayChange(path) && !isProtected(path),
      }),
    newTests: (tree) =>
      differences(store, baseline, tree).flatMap(({ path, before }) => (!before && roleOf(path).isTest ? path : [])),
    builds: (tree) => declared(tree, (project, folder) => project.build(folder, commands)),
    setUp: (tree) =>
      [...graphOf(tree).projects.values()].flatMap((project) => project.setUp(cwd) ?? []).join(" && ") || undefined,
  }
}

function guessWarning(globs: string[] | undefined): string {
  const line = `the work: ${globs?.join(", ") ?? "GLOBS"}`
  return `No manifest or runner here is known, so names decide which files are tests. To say which are the work, add \`${line}\`.`
}

function tracesOf(graph: Graph, checks: MachineCheck[]): Trace[] {
  const traces = checks.flatMap((check) => {
    if (check.kind === "function") return []
    if (check.kind !== "test") return traceLine(graph, check.command, { measures: check.kind === "metric" })
    const file = check.test.split("::")[0] ?? ""
    return check.runWith
      ? traceLine(
          graph,
          check.runWith.replaceAll("{file}", () => JSON.stringify(file)),
        )
      : []
  })
  // A function, a named test or a script of the project's own may start a runner without a line that says so.
  const isUntold =
    traces.length < checks.length ||
    traces.some(({ runsCode, tools }) => runsCode && !tools.some(({ kind }) => kind === "tests"))
  const own = isUntold ? ownTestLines(graph.files, graph.cwd).map((line) => traceLine(graph, line)) : []
  return [...traces, ...own]
}

/** The scripts and inputs from which the work is built are work too, though no check builds it. */
function buildsOf(graph: Graph, { setUp }: LoopPlan, commands: Command[]): Trace[] {
  const declared = [...graph.projects.values()].flatMap((project) => project.build(graph.cwd, commands) ?? [])
  const lines = setUp ? [{ line: setUp, cwd: graph.cwd }, ...declared] : declared
  return lines.map(({ line, cwd }) => traceLine(graph, line, { cwd, prepares: true }))
}

/** One stray script in a language does not make the project one of that language. */
function knownEcosystems(graph: Graph, traces: Trace[]): string[] {
  const commands = traces.flatMap((trace) => trace.commands)
  return [...graph.projects].flatMap(([ecosystem, project]) => {
    const isUsed = commands.some((command) => project.tool(command) ?? project.program(command))
    const paths = graph.files.paths
    const knows = isUsed ? paths.some((path) => ecosystem.isSource(path)) : paths.some((path) => project.ships(path))
    return knows ? ecosystem.name : []
  })
}

function groupsOf(paths: readonly string[], roleOf: (path: string) => Role): RoleGroup[] {
  const groups = groupedBy(paths, (path) => {
    const { is, reason, isTest } = roleOf(path)
    return `${is} ${isTest === true} ${reason}`
  })
  return Array.from(groups.values(), (paths) => ({ ...roleOf(paths[0] as string), paths }))
}
