// Gives each file of a baseline its role. The steps are in order of the strength of their evidence: see docs/roles.md.
import { foldersUp } from "../ecosystems/paths.js"
import { baseName, parentOf } from "../workspace/names.js"
import { findData, weighWhatTestsUse } from "./assign-used.js"
import { Assignment } from "./assignment.js"
import type { Graph } from "./graph.js"
import {
  isInSourceFolder,
  isInToolFolder,
  isLockFile,
  isNamedLikeSettings,
  isNamedLikeTest,
  isTestFolder,
  programConfiguredBy,
} from "./names.js"
import { barSetting, barTest, type Role, work } from "./role.js"
import type { Trace } from "./trace.js"

/** What the checks' tools make of a path, which need not exist. */
export function roleByTools(traces: Trace[]): (path: string) => Role | undefined {
  const tools = traces.flatMap((trace) => trace.tools)
  const runners = tools.filter(({ kind }) => kind === "tests")
  const programs = new Set(traces.flatMap(({ commands }) => commands.map(({ words }) => baseName(words[0] ?? ""))))
  return (path) => {
    const runner = runners.find((tool) => tool.collects(path))
    const configured = tools.find((tool) => tool.isConfiguredBy(path))
    if (configured) return barSetting(`it configures ${configured.name}`)
    if (runner) return barTest(`${runner.name} collects it`)
    const program = programConfiguredBy(path)
    if (program && programs.has(program)) return barSetting(`it is named like the settings of ${program}`)
    return isNamedLikeSettings(path) ? barSetting("it is named like a runner's settings") : undefined
  }
}

/** `byNames`: no ecosystem knows the project. `pause` is awaited often. */
export async function assignRoles(
  graph: Graph,
  traces: Trace[],
  byNames: boolean,
  pause: () => Promise<void>,
): Promise<{ roles: Map<string, Role>; hasTests: boolean }> {
  const byTools = roleByTools(traces)
  const assignment = new Assignment(graph, traces)
  const { roles, checking, testsInside } = assignment
  for (const [at, path] of graph.files.paths.entries()) {
    const role = byTools(path)
    if (role) assignment.give(path, role)
    assignment.index(path)
    if (at % 8 === 0) await pause()
  }
  for (const step of [findScriptsAndTests, findWork, findFoldersOfTests, weighWhatTestsUse, findData]) {
    step(assignment)
    await pause()
  }
  const hasTests = testsInside.size > 0 || [...checking].some((path) => roles.get(path)?.isTest)
  const roleOf = roleOfUnused(assignment, byNames)
  const rest = graph.files.paths.filter((path) => !roles.has(path)).map((path) => [path, roleOf(path)] as const)
  for (const [path, role] of rest) roles.set(path, role)
  return { roles, hasTests }
}

function findScriptsAndTests(assignment: Assignment): void {
  const { graph, roles, traces, shipped, testFolders } = assignment
  const started = traces.flatMap((trace) => [...trace.started])
  const programs = new Set(started.flatMap(([path, purpose]) => (purpose === "program" ? path : [])))
  for (const [path, purpose] of started)
    if (purpose === "check" && !programs.has(path))
      assignment.give(path, barSetting("it decides a check's exit code"), true)
  for (const path of traces.flatMap(({ settings }) => [...settings]))
    assignment.give(path, barSetting("a check's command names it as settings"))

  // Tests that these checks do not run, or whose runner is unknown, still tell what is under test.
  for (const path of graph.files.paths) {
    if (roles.has(path) || !graph.isCode(path) || programs.has(path)) continue
    const local = graph.local(path)
    if (!isNamedLikeTest(path) && !/^(tests?|spec)\/[^/]+$/.test(local)) continue
    const isUsed = assignment
      .usersOf(path)
      .some((user) => !roles.has(user) || graph.usesOf(user).imports.includes(path))
    if (!isUsed && (!shipped.has(path) || foldersUp(parentOf(local)).some(isTestFolder)))
      assignment.give(path, barTest("it is named like a test, and nothing imports it"))
  }
  for (const folder of new Set([...assignment.checking].map(parentOf)))
    for (const above of foldersUp(folder))
      if (above.length > graph.cwd.length && isTestFolder(above)) testFolders.add(above)
}

function findWork(assignment: Assignment): void {
  const { graph, traces, shipped } = assignment
  const doubted = shippedInDoubt(assignment)
  for (const [path, reason] of shipped)
    if (graph.isEntryPoint(path) && !doubted.has(path)) assignment.makeWork(path, work(reason))
  const named = work("a test is named after it")
  for (const test of [...assignment.checking]) {
    for (const path of assignment.namesakesOf(test)) {
      // In a product's own folder named `spec`, the tests lie beside what they test.
      const isBeside =
        parentOf(path) === parentOf(test) && isInSourceFolder(path) && !/tests?(\b|__)/.test(parentOf(path))
      if (isBeside || !assignment.isAmongTests(path)) assignment.makeWork(path, named)
    }
  }
  for (const { started, subjects } of traces) {
    for (const [path, purpose] of started)
      if (purpose !== "check")
        assignment.makeWork(path, work(purpose === "build" ? "it builds the work" : "a check runs it"))
    for (const path of subjects) {
      // A linter or compiler is handed the tests' helpers too.
      const isInDoubt = graph.isCode(path) && assignment.isOnlyUsedByBar(path) && assignment.signsOf(path) > 0
      if (!isInDoubt && !assignment.isAmongTests(path) && !assignment.isAnswer(path))
        assignment.makeWork(path, work("a check's command reads it"))
    }
  }
  for (const [path, reason] of shipped) if (!doubted.has(path)) assignment.makeWork(path, work(reason))
}

/** A manifest may ship whole folders, with the tests' helpers and data in them. Those wait for the later steps. */
function shippedInDoubt(assignment: Assignment): Set<string> {
  const { graph, shipped } = assignment
  const doubted = new Set<string>()
  for (const path of shipped.keys()) {
    const isData = !graph.isCode(path) && assignment.isAnswer(path)
    if (isData || assignment.isAmongTests(path) || (assignment.isOnlyUsedByBar(path) && !graph.isEntryPoint(path)))
      doubted.add(path)
  }
  const mayHelp = (path: string): boolean =>
    assignment.isOnBarSide(path) || (doubted.has(path) && assignment.signsOf(path) > 0)
  for (const path of doubted)
    for (const used of assignment.codeIn(graph.usesOf(path)).concat(graph.usesOf(path).reads))
      if (shipped.has(used) && !graph.isEntryPoint(used) && assignment.usersOf(used).every(mayHelp)) doubted.add(used)
  return doubted
}

/** A folder of any name is the tests' own if it holds no work, and its tests reach out of it for theirs. */
function findFoldersOfTests(assignment: Assignment): void {
  const { graph, roles, checking, testFolders } = assignment
  const worked = new Set<string>()
  for (const [path, { is }] of roles) if (is === "work") worked.add(parentOf(path))
  const holdsWork = new Set([graph.cwd, "", ...[...worked].flatMap(foldersUp)])
  for (const path of checking) {
    const [folder, local] = [parentOf(path), graph.local(path)]
    if (holdsWork.has(folder) || assignment.isAmongTests(path) || isInSourceFolder(local) || isInToolFolder(local))
      continue
    if (assignment.codeIn(graph.usesOf(path)).some((used) => !used.startsWith(`${folder}/`))) testFolders.add(folder)
  }
}

/** For the files that neither the work nor the bar is known to use. */
function roleOfUnused(assignment: Assignment, byNames: boolean): (path: string) => Role {
  const { graph, traces, shipped } = assignment
  const filesIn = (folders: Set<string>): string[] => [...folders].flatMap((folder) => graph.filesIn(folder))
  const inspected = new Set(
    traces.flatMap((trace) => [
      ...filesIn(trace.subjectFolders),
      ...filesIn(trace.compiledFolders).filter(graph.isCode),
    ]),
  )
  const isLinted = traces.some(({ tools }) => tools.some(({ kind }) => kind === "lint"))
  return (path) => {
    if (assignment.isAmongTests(path)) return barTest("it lies in the tests' own folder")
    if (isLockFile(path)) return work("it lists the packages that the work needs")
    const [isCode, isAnswer, local] = [graph.isCode(path), assignment.isAnswer(path), graph.local(path)]
    const ships = shipped.get(path)
    if (ships && !isAnswer) return work(ships)
    if (byNames || (isCode && !graph.projectOf(path)))
      return isAnswer || isNamedLikeTest(path)
        ? barTest("it is named like a test or its data")
        : work("it is not named like a test")
    const mayConfigure = /(^|\/)\.|\b(conf(ig)?|setup|rc)\b/.test(local)
    if (!mayConfigure && !isAnswer) {
      if (inspected.has(path)) return work("a check's command reads its folder")
      const usesWork = !isInToolFolder(local) && graph.usesOf(path).imports.some((used) => assignment.isWork(used))
      if (isCode && (usesWork || isLinted) && assignment.signsOf(path) <= 0)
        return work(`${usesWork ? "it builds on the work" : "it is linted"}, and the bar does not use it`)
    }
    return { is: "unsure", reason: "nothing is known to use it", isTest: !mayConfigure }
  }
}
