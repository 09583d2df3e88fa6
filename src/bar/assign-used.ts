// The files that the bar uses, and that no work is known to: helpers and answers, or else the very thing under test.
import { baseName } from "../workspace/names.js"
import type { Assignment } from "./assignment.js"
import { isInToolFolder, isLockFile } from "./names.js"
import { barTest, work } from "./role.js"

const HELPER = barTest("the bar uses it, and the work does not")
const ANSWER = barTest("the bar reads it, and the work does not")
const SUBJECT = work("a check is about it")
/** A test in one of these languages uses its own package without an import. */
const COMPILED = /\.(go|java|kt|rs|c|cc|cpp)$/
const STARTS_PROGRAMS = /spawn|execFile|execSync|subprocess|fetch\(|\b(dist|build|target)\b/
const MANIFEST = /(^|\/)(package\.json|pyproject\.toml|Cargo\.toml)$/
const STANDARD =
  /(^|[._-])(schema\.(json|ya?ml)$|(rules|baseline|thresholds?|budgets?|allow(ed|list)|required|policy)\b)/i

export function weighWhatTestsUse(assignment: Assignment): void {
  const { graph, roles, shipped, helpers, checking, signsOf } = assignment
  const shipping = new Set<unknown>([...shipped.keys()].flatMap((path) => graph.projectOf(path) ?? []))
  const weighed = new Set<string>()
  const isKnownWork = (path: string): boolean => assignment.isWork(path) && !weighed.has(path)

  /** A test tests something. If that is no known work, it is the likeliest of the files that the test uses. */
  const isLikeliestSubject = (path: string, user: string, open: string[]): boolean => {
    const mostSigns = helpers.has(user) ? 0 : assignment.codeIn(graph.usesOf(path)).length > 0 ? 1 : 2
    return signsOf(path) <= mostSigns && open.every((other) => signsOf(other) >= signsOf(path))
  }
  const whyWork = (path: string): string | undefined => {
    // Where a manifest names the ways into the product, and none leads here, it has spoken against this file.
    const isUnreachable = graph.projectOf(path)?.isEntryPoint?.(path) === false
    if (shipped.has(path) && !isUnreachable) return signsOf(path) < 2 ? shipped.get(path) : undefined
    if (signsOf(path) > 0) return undefined
    if (assignment.usersOf(path).some((user) => mayBeProduct(assignment, user))) return "code other than tests uses it"
    const isLeftOut =
      isUnreachable || isInToolFolder(graph.local(path)) || (!shipped.has(path) && shipping.has(graph.projectOf(path)))
    return signsOf(path) < 0 || !isLeftOut ? "tests use it, and nothing marks it as their helper" : undefined
  }

  const queue = assignment.usesOfBar()
  for (const [user, uses] of queue) {
    const used = assignment.codeIn(uses)
    const candidates = used.filter(
      (path) => !assignment.isAmongTests(path) && (assignment.isOpen(path) || weighed.has(path)),
    )
    const lacksSubject =
      candidates.length > 0 && checking.has(user) && ![...used, ...assignment.namesakesOf(user)].some(isKnownWork)
    for (const path of used) {
      if (!assignment.isOpen(path)) continue
      const isSubject = lacksSubject && candidates.includes(path) && isLikeliestSubject(path, user, candidates)
      const reason = candidates.includes(path) && (whyWork(path) ?? (isSubject && "it is what a test tests"))
      if (reason) {
        weighed.add(path)
        assignment.makeWork(path, work(reason))
      } else if (!roles.has(path)) {
        assignment.give(path, HELPER)
        helpers.add(path)
        queue.push([path, graph.usesOf(path)])
      }
    }
  }
}

function mayBeProduct(assignment: Assignment, path: string): boolean {
  const isBars = assignment.isOnBarSide(path) || assignment.isUsedByBar(path) || assignment.isAnswer(path)
  return !isBars && !isInToolFolder(assignment.graph.local(path))
}

/** A check that runs the work compares it with the data. One that runs none is a check of the data itself. */
export function findData(assignment: Assignment): void {
  const { graph, roles, traces, checking } = assignment
  const runsWork = checksThatRunWork(assignment)
  const isOwn = (path: string): boolean => assignment.isAmongTests(path) || assignment.isAnswer(path)
  const answers: (readonly string[])[] = []
  const subjects: (readonly string[])[] = []
  const listed = new Map<string, boolean>()
  for (const [user, { imports, reads, lists }] of assignment.usesOfBar()) {
    const data = [...imports, ...reads].filter((path) => !graph.isCode(path))
    // A test may hold a file to the manifest, as when both state the version. Both are then the work.
    if (data.some((path) => MANIFEST.test(path)))
      for (const path of data.filter(
        (each) => !isOwn(each) && !MANIFEST.test(each) && /\d+\.\d+\.\d+/.test(graph.files.text(each) ?? ""),
      ))
        assignment.makeWork(path, work("a test holds it to the manifest"))
    const isAboutData = checking.has(user) && !runsWork.has(user)
    ;(isAboutData ? subjects : answers).push([...imports, ...reads])
    for (const folder of lists) listed.set(folder, isAboutData && listed.get(folder) !== false)
  }
  for (const [folder, isAboutData] of listed) (isAboutData ? subjects : answers).push(graph.filesIn(folder))
  for (const { inputs, started, runsCode } of traces) {
    const startsWork =
      [...started.values()].includes("program") || (runsCode && started.size === 0 && inputs.length > 1)
    const isAnswer = ([, script]: [string, string]): boolean => (script ? runsWork.has(script) : startsWork)
    answers.push(inputs.filter(isAnswer).map(([path]) => path))
    subjects.push(inputs.filter((input) => !isAnswer(input)).map(([path]) => path))
  }

  // What one test compares with stays the bar, though another only looks at its form.
  for (const path of answers.flat()) {
    if (roles.has(path) || isLockFile(path)) continue
    if (isOwn(path) || !graph.isCode(path) || (!assignment.shipped.has(path) && assignment.signsOf(path) > 0))
      assignment.give(path, ANSWER, false)
  }
  for (const paths of subjects) {
    for (const path of paths.filter((each) => !roles.has(each))) {
      if (isOwn(path) || (paths.length > 1 && STANDARD.test(baseName(path)))) assignment.give(path, ANSWER, false)
      else assignment.makeWork(path, SUBJECT)
    }
  }
}

function checksThatRunWork(assignment: Assignment): Set<string> {
  const { graph, roles, traces, checking } = assignment
  const isCodeOfWork = (path: string): boolean => assignment.isWork(path) && graph.isCode(path)
  if (![...roles.keys()].some(isCodeOfWork)) return new Set()
  const builds = traces.some(({ tools }) => tools.some(({ kind }) => kind === "build"))
  const runs = (path: string): boolean =>
    assignment.codeIn(graph.usesOf(path)).some(isCodeOfWork) ||
    assignment.namesakesOf(path).some(isCodeOfWork) ||
    COMPILED.test(path) ||
    // It may start a program that is built or installed, and so is no file of the tree.
    (graph.projectOf(path) ? STARTS_PROGRAMS.test(graph.files.text(path) ?? "") : builds)
  const found = new Set([...checking].filter(runs))
  for (const path of found) for (const user of assignment.usersOf(path)) if (checking.has(user)) found.add(user)
  // A helper that only loads the data does so for the tests that use it.
  for (const path of found)
    for (const used of assignment.codeIn(graph.usesOf(path))) if (checking.has(used)) found.add(used)
  return found
}
