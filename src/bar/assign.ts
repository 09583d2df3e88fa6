// Gives each file of a baseline its role, from evidence. The steps are in order of strength: see docs/roles.md.
import { foldersUp, memoized } from "../ecosystems/paths.js"
import { baseName, parentOf } from "../workspace/names.js"
import type { Graph, Uses } from "./graph.js"
import {
  isInSourceFolder,
  isInToolFolder,
  isLockFile,
  isNamedLikeAnswer,
  isNamedLikeSettings,
  isNamedLikeTest,
  isTestFolder,
  programConfiguredBy,
} from "./names.js"
import type { Role } from "./role.js"
import type { Trace } from "./trace.js"
import { signsOfHelper } from "./weigh.js"

export const work = (reason: string): Role => ({ is: "work", reason })
const test = (reason: string): Role => ({ is: "bar", reason, isTest: true })
const setting = (reason: string): Role => ({ is: "bar", reason })

const NAMED_LIKE_TEST = test("it is named like a test, and nothing imports it")
const IMPORTED = work("the work imports it")
const READ = work("the work reads it")

/** What the checks' tools make of a path, which need not exist. */
export function roleByTools(traces: Trace[]): (path: string) => Role | undefined {
  const tools = traces.flatMap((trace) => trace.tools)
  const runners = tools.filter(({ kind }) => kind === "tests")
  const programs = new Set(traces.flatMap(({ commands }) => commands.map(({ words }) => baseName(words[0] ?? ""))))
  return (path) => {
    const runner = runners.find((tool) => tool.collects(path))
    const configured = tools.find((tool) => tool.isConfiguredBy(path))
    if (configured) return setting(`it configures ${configured.name}`)
    if (runner) return test(`${runner.name} collects it`)
    const program = programConfiguredBy(path)
    if (program && programs.has(program)) return setting(`it is named like the settings of ${program}`)
    return isNamedLikeSettings(path) ? setting("it is named like a runner's settings") : undefined
  }
}

/** `byNames`: no ecosystem knows the project. `pause` is awaited often. */
export async function assignRoles(
  graph: Graph,
  traces: Trace[],
  byNames: boolean,
  pause: () => Promise<void>,
): Promise<Map<string, Role>> {
  const byTools = roleByTools(traces)
  const assignment = new Assignment(graph, traces, byNames)
  for (const [at, path] of graph.files.paths.entries()) {
    assignment.add(path, byTools(path))
    if (at % 16 === 0) await pause()
  }
  for (const step of assignment.steps) {
    step()
    await pause()
  }
  return assignment.roles
}

class Assignment {
  readonly roles = new Map<string, Role>()
  readonly steps = [
    () => this.findScriptsAndTests(),
    () => this.findWork(),
    () => this.weighWhatTestsUse(),
    () => this.findData(),
    () => this.settleTheRest(),
  ]
  /** For each file, the source files that import it or name it. */
  private readonly users = new Map<string, string[]>()
  private readonly shipped = new Map<string, string>()
  private readonly testsInside = new Map<string, Uses>()
  /** Bar only for want of any work that uses them, which may yet be found. */
  private readonly helpers = new Set<string>()
  private readonly testFolders = new Set<string>()
  private readonly listedByWork = new Set<string>()

  constructor(
    private readonly graph: Graph,
    private readonly traces: Trace[],
    private readonly byNames: boolean,
  ) {}

  add(path: string, byTools: Role | undefined): void {
    const { graph } = this
    const ships = byTools ? undefined : graph.ask((project) => project.ships(path))
    if (ships) this.shipped.set(path, ships)
    if (byTools) this.roles.set(path, byTools)
    const { imports, reads } = graph.usesOf(path)
    for (const used of [...imports, ...reads]) if (!this.users.get(used)?.push(path)) this.users.set(used, [path])
    const inside = graph.usesOfTestsIn(path)
    if (inside) this.testsInside.set(path, inside)
  }

  private findScriptsAndTests(): void {
    const { graph, roles, traces } = this
    const programs = new Set(
      traces.flatMap(({ started }) => [...started.keys()].filter((path) => started.get(path) === "program")),
    )
    for (const { started, settings } of traces) {
      for (const [path, purpose] of started)
        if (purpose === "check" && !programs.has(path)) this.give(path, setting("it decides a check's exit code"))
      for (const path of settings) this.give(path, setting("a check's command names it as settings"))
    }
    // Tests that these checks do not run, or whose runner is unknown, still tell what is under test.
    for (const path of graph.files.paths) {
      if (roles.has(path) || !graph.isCode(path) || programs.has(path)) continue
      if (!isNamedLikeTest(path) && !/^(tests?|spec)\/[^/]+$/.test(graph.local(path))) continue
      const isAmongTests = foldersUp(parentOf(graph.local(path))).some(isTestFolder)
      const isUsed = this.users.get(path)?.some((user) => !roles.has(user) || graph.usesOf(user).imports.includes(path))
      if (!isUsed && (isAmongTests || !this.shipped.has(path))) roles.set(path, NAMED_LIKE_TEST)
    }
    for (const folder of new Set(this.checkingFiles().map(parentOf)))
      for (const above of foldersUp(folder)) if (isTestFolder(graph.local(above))) this.testFolders.add(above)
    this.testFolders.delete(graph.cwd)
  }

  private findWork(): void {
    const { graph, roles, traces } = this
    for (const path of this.checkingFiles()) {
      for (const namesake of this.namesakesOf(path)) {
        // In a product's own folder named `spec`, the tests lie beside what they test.
        const isBeside =
          parentOf(namesake) === parentOf(path) &&
          isInSourceFolder(namesake) &&
          !/tests?\b|tests__/.test(parentOf(path))
        if (isBeside || !this.isAmongTests(namesake)) this.makeWork(namesake, work("a test is named after it"))
      }
    }
    for (const { started, subjects } of traces) {
      for (const [path, purpose] of started)
        if (purpose !== "check")
          this.makeWork(path, work(purpose === "build" ? "it builds the work" : "a check runs it"))
      for (const path of subjects) {
        // A linter or compiler is handed the tests' helpers too.
        const isInDoubt = this.isOnlyUsedByBar(path) && graph.isCode(path)
        if (!isInDoubt && !this.isAmongTests(path) && !this.isAnswer(path))
          this.makeWork(path, work("a check's command reads it"))
      }
    }
    for (const [path, reason] of this.shipped) {
      if (this.isAmongTests(path) || this.isOnlyUsedByBar(path) || (!graph.isCode(path) && this.isAnswer(path)))
        continue
      if (roles.get(path)?.is === "work") roles.set(path, work(reason))
      else this.makeWork(path, work(reason))
    }
    this.addFoldersOfTests()
  }

  /** A folder of any name is the tests' own if it holds no work, and its tests reach out of it for theirs. */
  private addFoldersOfTests(): void {
    const { graph, roles } = this
    const worked = new Set([...roles].flatMap(([path, { is }]) => (is === "work" ? parentOf(path) : [])))
    const holdsWork = new Set([...worked].flatMap(foldersUp))
    for (const path of this.checkingFiles()) {
      const folder = parentOf(path)
      if (
        holdsWork.has(folder) ||
        isInSourceFolder(graph.local(path)) ||
        isInToolFolder(graph.local(path)) ||
        folder === graph.cwd
      )
        continue
      if (this.codeUsedBy(graph.usesOf(path)).some((used) => !used.startsWith(`${folder}/`)))
        this.testFolders.add(folder)
    }
    this.testFolders.delete("")
  }

  private weighWhatTestsUse(): void {
    const { graph, roles } = this
    const known = new Set([...roles.keys()].filter((path) => roles.get(path)?.is === "work"))
    const shipping = new Set(
      [...this.shipped.keys()].flatMap((path) => (graph.isCode(path) && graph.projectOf(path)) || []),
    )
    const signs = memoized((path) => signsOfHelper(graph, path, this.users.get(path) ?? []))
    const queue = this.barUses()
    for (const [user, uses] of queue) {
      const used = this.codeUsedBy(uses)
      const open = used.filter((path) => (!roles.has(path) || this.helpers.has(path)) && !this.isAmongTests(path))
      // A test tests something. If that is no work known so far, it is the likeliest of the files that it uses.
      const lacksSubject =
        open.length > 0 && !known.has(user) && ![...used, ...this.namesakesOf(user)].some((path) => known.has(path))
      const fewest = Math.min(...open.map(signs))
      for (const path of used) {
        const isOpen = open.includes(path)
        const project = graph.projectOf(path)
        const mostSigns = this.helpers.has(user) ? 0 : this.codeUsedBy(graph.usesOf(path)).length > 0 ? 1 : 2
        const reason = !isOpen
          ? undefined
          : lacksSubject && signs(path) === fewest && fewest <= mostSigns && this.isChecking(user)
            ? "it is what a test tests"
            : signs(path) > 0
              ? undefined
              : (this.shipped.get(path) ??
                (this.users.get(path)?.some((other) => this.mayBeProduct(other))
                  ? "code other than tests uses it"
                  : signs(path) < 0 || (!(project && shipping.has(project)) && !isInToolFolder(graph.local(path)))
                    ? "tests use it, and nothing marks it as their helper"
                    : undefined))
        if (reason) this.makeWork(path, work(reason))
        else if (!roles.has(path)) {
          roles.set(path, test("the bar uses it, and the work does not"))
          this.helpers.add(path)
          queue.push([path, graph.usesOf(path)])
        }
      }
    }
  }

  private findData(): void {
    const { graph, roles, traces } = this
    const runsWork = this.runsWork()
    const readings: [files: readonly string[], isSubject: boolean][] = []
    const listed = new Map<string, boolean>()
    for (const [user, { imports, reads, lists }] of this.barUses()) {
      // A check that runs none of the work's code is a check of the data itself.
      const isSubject = this.isChecking(user) && !runsWork.has(user)
      readings.push([[...imports, ...reads], isSubject])
      for (const folder of lists) listed.set(folder, isSubject && listed.get(folder) !== false)
    }
    for (const [folder, isSubject] of listed) readings.push([graph.filesIn(folder), isSubject])
    for (const { inputs, started, runsCode } of traces) {
      const startsWork = [...started.values()].includes("program")
      const startsUnknown = runsCode && started.size === 0 && inputs.length > 1
      for (const [path, script] of inputs)
        readings.push([[path], script ? !runsWork.has(script) : !startsWork && !startsUnknown])
    }
    // What one test compares with stays the bar, though another only looks at its form.
    for (const [paths, isSubject] of readings.sort((a, b) => Number(a[1]) - Number(b[1]))) {
      for (const path of paths) {
        if (roles.has(path) || isLockFile(path)) continue
        const isOwn = this.isAmongTests(path) || this.isAnswer(path)
        if (isSubject && !isOwn) this.makeWork(path, work("a check is about it"))
        else if (isOwn || !graph.isCode(path) || !this.shipped.has(path))
          roles.set(path, test("the bar reads it, and the work does not"))
      }
    }
  }

  private settleTheRest(): void {
    const { graph, roles, traces } = this
    const inspected = new Set(
      traces.flatMap(({ subjectFolders }) => [...subjectFolders].flatMap((folder) => graph.filesIn(folder))),
    )
    const isLinted = traces.some(({ tools }) => tools.some(({ kind }) => kind === "lint"))
    const roleOf = (path: string): Role => {
      const [isCode, local] = [graph.isCode(path), graph.local(path)]
      if (isLockFile(path) && !this.isAmongTests(path)) return work("it lists the packages that the work needs")
      if (this.isAmongTests(path)) return test("it lies in the tests' own folder")
      const ships = this.shipped.get(path)
      if (ships && !this.isAnswer(path)) return work(ships)
      if (this.byNames || (isCode && !graph.projectOf(path)))
        return isNamedLikeTest(local) || this.isAnswer(path)
          ? test("it is named like a test or its data")
          : work("it is not named like a test")
      const isSettings = /(^|\/)\.|\b(conf(ig)?|setup|rc)\b/.test(local)
      if (!isSettings && !this.isAnswer(path)) {
        if (inspected.has(path)) return work("a check's command reads its folder")
        const usesWork = isCode && graph.usesOf(path).imports.some((used) => roles.get(used)?.is === "work")
        if (isCode && (isLinted || (usesWork && !isInToolFolder(local))) && signsOfHelper(graph, path, []) <= 0)
          return work(
            usesWork
              ? "it builds on the work, and the bar does not use it"
              : "it is linted, and the bar does not use it",
          )
      }
      return { is: "unsure", reason: "nothing is known to use it", isTest: !isSettings }
    }
    const rest = graph.files.paths.filter((path) => !roles.has(path)).map((path) => [path, roleOf(path)] as const)
    for (const [path, role] of rest) roles.set(path, role)
  }

  /** Makes a file the work, with all that it uses. */
  private makeWork(first: string, role: Role): void {
    const { graph, roles } = this
    const pending: [string, Role][] = [[first, role]]
    for (const [path, role] of pending) {
      if (roles.has(path) && !this.helpers.delete(path)) continue
      roles.set(path, role)
      const { imports, reads, lists } = graph.usesOf(path)
      for (const used of imports) if (!roles.has(used) || this.helpers.has(used)) pending.push([used, IMPORTED])
      // A string may only look like a path, so it cannot take a file from the tests.
      for (const used of reads)
        if (!this.isAmongTests(used) && !(this.isAnswer(used) && this.isUsedByBar(used))) pending.push([used, READ])
      for (const folder of lists) {
        if (this.listedByWork.has(folder)) continue
        this.listedByWork.add(folder)
        for (const used of graph.filesIn(folder)) {
          const isOwn =
            this.isAmongTests(used) || this.isAnswer(used) || (graph.isCode(used) && this.isOnlyUsedByBar(used))
          if (!isOwn) pending.push([used, READ])
        }
      }
    }
  }

  /** The files of the bar that lead to code of the work. */
  private runsWork(): Set<string> {
    const { graph, roles, traces } = this
    const found = new Set([...roles.keys()].filter((path) => roles.get(path)?.is === "work" && graph.isCode(path)))
    for (const path of found) for (const user of this.users.get(path) ?? []) found.add(user)
    const builds = traces.some(({ tools }) => tools.some(({ kind }) => kind === "build"))
    const hasWork = found.size > 0
    for (const path of this.checkingFiles()) {
      // A test need not import its own package, and may start a program that is built or installed.
      const isTest = roles.get(path)?.isTest && /\.(go|java|kt|rs|c|cc|cpp)$/.test(path)
      const starts = () =>
        builds || /spawn|exec|subprocess|fetch\(|\b(dist|build|target)\b/.test(graph.files.text(path) ?? "")
      if (
        !found.has(path) &&
        hasWork &&
        (isTest || this.namesakesOf(path).some((other) => found.has(other)) || starts())
      )
        found.add(path)
    }
    return found
  }

  private readonly namesakesOf = memoized((path): string[] => {
    const project = this.graph.projectOf(path)
    if (project) return project.namesakes(path)
    const name = baseName(path).replace(/^test[-_]|[-_.](test|spec)(?=\.)|(Tests?|Spec)(?=\.)/, "")
    return name === baseName(path) ? [] : [...this.graph.files.named(name)]
  })

  private barUses(): [string, Uses][] {
    const bar = [...this.roles.keys()].filter((path) => this.roles.get(path)?.is === "bar" && this.graph.isCode(path))
    return [...bar.map((path): [string, Uses] => [path, this.graph.usesOf(path)]), ...this.testsInside]
  }

  private codeUsedBy({ imports, reads }: Uses): string[] {
    return [...new Set([...imports, ...reads])].filter(this.graph.isCode)
  }

  /** Tests, their helpers and scripts that decide, as against settings. */
  private isChecking(path: string): boolean {
    const role = this.roles.get(path)
    return role?.is === "bar" && (role.isTest === true || this.traces.some(({ started }) => started.has(path)))
  }

  private checkingFiles(): string[] {
    return [...this.roles.keys()].filter((path) => this.isChecking(path) && this.graph.isCode(path))
  }

  private mayBeProduct(path: string): boolean {
    const local = this.graph.local(path)
    return (
      !this.roles.has(path) &&
      !this.isAmongTests(path) &&
      !isInToolFolder(local) &&
      !this.isUsedByBar(path) &&
      !this.isAnswer(path)
    )
  }

  private isUsedByBar(path: string): boolean {
    return this.users.get(path)?.some((user) => this.isOnBarSide(user)) ?? false
  }

  private isOnlyUsedByBar(path: string): boolean {
    return this.users.get(path)?.every((user) => this.isOnBarSide(user)) ?? false
  }

  private isOnBarSide(path: string): boolean {
    return this.roles.get(path)?.is === "bar" || this.isAmongTests(path)
  }

  private isAmongTests(path: string): boolean {
    for (let folder = parentOf(path); folder; folder = parentOf(folder)) if (this.testFolders.has(folder)) return true
    return false
  }

  private isAnswer(path: string): boolean {
    return isNamedLikeAnswer(this.graph.local(path))
  }

  private give(path: string, role: Role): void {
    if (!this.roles.has(path)) this.roles.set(path, role)
  }
}
