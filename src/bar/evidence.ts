// The roles that evidence gives to the files of one baseline under one set of checks, before the loop's own lines.

import { isDeepStrictEqual } from "node:util"
import type { Command } from "../ecosystems/ecosystem.js"
import { foldersUp } from "../ecosystems/paths.js"
import { ownTestLines } from "../ecosystems/test-lines.js"
import type { MachineCheck } from "../plan/checks.js"
import { hashOf } from "../plan/hash.js"
import { isCode } from "../workspace/kinds.js"
import { parentOf } from "../workspace/names.js"
import type { Store } from "../workspace/store.js"
import { differences } from "../workspace/trees.js"
import { assignRoles, roleByTools } from "./assign.js"
import type { Cache } from "./cache.js"
import { Graph } from "./graph.js"
import { isNamedLikeTest, isTestFolder } from "./names.js"
import { barTest, type Role, type RoleGroup, work } from "./role.js"
import type { Sources } from "./sources.js"
import { type Trace, traceLine } from "./trace.js"
import { groupedBy, treeFiles } from "./tree-files.js"

export interface EvidenceInput {
  store: Store
  cache: Cache
  sources: Sources
  /** The folder that the checks start in. */
  cwd: string
  checks: MachineCheck[]
  setUp?: string
  /** The commands of the loop's services. */
  serves?: string[]
}

interface Findings {
  baseline: string
  groups: RoleGroup[]
  ecosystems: string[]
  hasTests: boolean
  /** The files of which more was looked at than what they import and name. */
  studied: string[]
}

/** Source files that say both how the product is built and how it is tested. */
const BUILD_PROGRAM = /(^|\/)(setup\.py|vite(st)?\.config\.\w+)$|\.gradle\.kts$/
const STAND_IN = /(?<![a-z])(mock|fake|stub)/i
const NEW = work("it is new")
const NEW_TEST = barTest("it is named like a test")
const UNCHECKED = work("no command or function checks it")
/** To compare more changed files than this takes as long as to start again. */
const MAX_COMPARED = 500

export class RoleEvidence {
  private opened?: { graph: Graph; traces: Trace[]; byTools(path: string): Role | undefined }

  constructor(
    private readonly ctx: EvidenceInput,
    private readonly baseline: string,
  ) {}

  get graph(): Graph {
    return this.open().graph
  }

  /** All that the checks start. */
  get commands(): Command[] {
    return this.open().traces.flatMap((trace) => trace.commands)
  }

  /** Those of an earlier baseline serve if nothing that they rest on has changed. */
  async findings(): Promise<Findings> {
    const { cache, sources, cwd, checks, setUp = "", serves = [] } = this.ctx
    const name = hashOf([cwd, checks, setUp, ...serves]).slice(0, 16)
    const stored = cache.read<Findings>(name)
    if (stored && this.stillHold(stored)) return stored
    const found = await this.find()
    cache.write(name, found)
    sources.save()
    return found
  }

  /** The role of a file that the baseline lacks. */
  ofNew(path: string): Role {
    if (this.ctx.checks.length === 0) return NEW
    const { graph, byTools } = this.open()
    const isTest = isNamedLikeTest(path) && isCode(path) && !graph.ask((project) => project.ships(path))
    return this.withParts(path, byTools(path) ?? (isTest ? NEW_TEST : NEW))
  }

  private async find(): Promise<Findings> {
    const { store, checks, setUp, serves = [] } = this.ctx
    const { graph, traces } = this.open()
    const ecosystems = knownEcosystems(graph, traces)
    const all = [
      ...traces,
      ...buildsOf(graph, setUp, this.commands),
      ...serves.map((line) => served(graph, line, traces)),
    ]
    const assigned = checks.length > 0 ? await assignRoles(graph, all, ecosystems.length === 0, store.pause) : undefined
    const groups = groupsOf(graph.files.paths, (path) => this.withParts(path, assigned?.roles.get(path) ?? UNCHECKED))
    const hasTests = assigned?.hasTests ?? false
    return { baseline: this.baseline, groups, ecosystems, hasTests, studied: [...graph.studied] }
  }

  private stillHold({ baseline, studied }: Findings): boolean {
    const { store, sources } = this.ctx
    if (!store.has(baseline)) return false
    const changes = differences(store, baseline, this.baseline)
    const isStudied = new Set(studied)
    if (changes.length > MAX_COMPARED) return false
    if (changes.some(({ path, before, after }) => before?.mode !== after?.mode || isStudied.has(path))) return false
    const [was, is] = [treeFiles(store, baseline), treeFiles(store, this.baseline)]
    return changes.every(({ path }) => {
      if (!sources.isCode(is, path)) return true
      const [older, newer] = [was, is].map((files) => ({ ...sources.parse(files, path), declares: [] }))
      return isDeepStrictEqual(older, newer)
    })
  }

  /** A manifest or build file is the bar only in part. Settings that are a program, such as conftest.py, are so whole. */
  private withParts(path: string, role: Role): Role {
    const { sources } = this.ctx
    if (role.is === "work" || (role.is === "bar" && role.isTest)) return role
    if (sources.ecosystemOf(path) && !BUILD_PROGRAM.test(path)) return role
    const trees = { baseline: this.graph.files, now: this.graph.files }
    if (!sources.ecosystems.some((ecosystem) => ecosystem.barPartOf(path, trees))) return role
    const reason = role.is === "bar" ? role.reason : "it is a manifest"
    return { is: "bar", reason: `${reason}, though what it adds to the product is work`, inPart: true }
  }

  private open(): NonNullable<RoleEvidence["opened"]> {
    if (this.opened) return this.opened
    const { store, cwd, sources, checks } = this.ctx
    const graph = new Graph(treeFiles(store, this.baseline), cwd, sources)
    const traces = tracesOf(graph, checks)
    this.opened = { graph, traces, byTools: roleByTools(traces) }
    return this.opened
  }
}

function tracesOf(graph: Graph, checks: MachineCheck[]): Trace[] {
  const traces = checks.flatMap((check) => {
    if (check.kind === "function") return []
    if (check.kind !== "test") return traceLine(graph, check.command, { measures: check.kind === "metric" })
    const file = check.test.split("::")[0] ?? ""
    const line = check.runWith?.replaceAll("{file}", () => JSON.stringify(file))
    return line ? traceLine(graph, line) : []
  })
  // A function, a named test or a script of the project's own may start a runner without a line that says so.
  const isUntold =
    traces.length < checks.length ||
    traces.some(({ runsCode, tools }) => runsCode && !tools.some(({ kind }) => kind === "tests"))
  const own = isUntold ? ownTestLines(graph.files, graph.cwd).map((line) => traceLine(graph, line)) : []
  return [...traces, ...own]
}

/** The scripts and inputs from which the work is built are work too, though no check builds it. */
function buildsOf(graph: Graph, setUp: string | undefined, commands: Command[]): Trace[] {
  const declared = [...graph.projects.values()].flatMap((project) => project.build(graph.cwd, commands) ?? [])
  const lines = setUp ? [{ line: setUp, cwd: graph.cwd }, ...declared] : declared
  return lines.map(({ line, cwd }) => traceLine(graph, line, { cwd, prepares: true }))
}

/** A server gives no verdict, however it exits. It is under test, unless it is the tests' stand-in for something else. */
function served(graph: Graph, line: string, ofChecks: Trace[]): Trace {
  const trace = traceLine(graph, line)
  for (const path of trace.started.keys()) {
    const local = graph.local(path)
    const isStandIn = isNamedLikeTest(local) || STAND_IN.test(local) || foldersUp(parentOf(local)).some(isTestFolder)
    const decides = ofChecks.some(({ started }) => started.get(path) === "check")
    trace.started.set(path, isStandIn || decides ? "check" : "program")
  }
  return trace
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

export function groupsOf(paths: readonly string[], roleOf: (path: string) => Role): RoleGroup[] {
  const groups = groupedBy(paths, (path) => {
    const { is, reason, isTest } = roleOf(path)
    return `${is} ${isTest === true} ${reason}`
  })
  return Array.from(groups.values(), (paths) => ({ ...roleOf(paths[0] as string), paths }))
}
