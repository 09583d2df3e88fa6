// The roles given so far, and what is known of who uses what.
import { foldersUp, memoized } from "../ecosystems/paths.js"
import { baseName, parentOf } from "../workspace/names.js"
import type { Graph, Uses } from "./graph.js"
import { isNamedLikeAnswer } from "./names.js"
import { type Role, work } from "./role.js"
import type { Trace } from "./trace.js"
import { signsOfHelper } from "./weigh.js"

const IMPORTED = work("the work imports it")
const READ = work("the work reads it")
const LISTS_FOLDER = /read_?dir|listdir|scandir|iterdir|glob\b|\bwalk|go:embed|include_dir|\.list(Files)?\(|static\(/i

export class Assignment {
  readonly roles = new Map<string, Role>()
  /** Why a manifest ships each file that one does. */
  readonly shipped = new Map<string, string>()
  /** What the tests inside each source file use. */
  readonly testsInside = new Map<string, Uses>()
  /** The folders that are the tests' own. */
  readonly testFolders = new Set<string>()
  /** Tests, their helpers and the scripts that decide, as against settings. */
  readonly checking = new Set<string>()
  /** Bar only for want of any work that uses them, which may yet be found. */
  readonly helpers = new Set<string>()
  private readonly users = new Map<string, string[]>()
  private readonly usedInside = new Set<string>()
  private readonly listedByWork = new Set<string>()
  private listedByBar?: Set<string>

  constructor(
    readonly graph: Graph,
    readonly traces: Trace[],
  ) {}

  readonly signsOf = memoized((path) => signsOfHelper(this.graph, path, this.usersOf(path)))

  readonly namesakesOf = memoized((path): string[] => {
    const project = this.graph.projectOf(path)
    if (project) return project.namesakes(path)
    const name = baseName(path).replace(/^test[-_]|[-_.](test|spec)(?=\.)|(Tests?|Spec)(?=\.)/, "")
    return name === baseName(path) ? [] : [...this.graph.files.named(name)]
  })

  /** Takes in what a file uses, and whether it is shipped. */
  index(path: string): void {
    const { graph, users } = this
    const ships = this.roles.has(path) ? undefined : graph.ask((project) => project.ships(path))
    if (ships) this.shipped.set(path, ships)
    if (!graph.isCode(path)) return
    const { imports, reads } = graph.usesOf(path)
    for (const list of [imports, reads])
      for (const used of list) if (!users.get(used)?.push(path)) users.set(used, [path])
    const inside = graph.usesOfTestsIn(path)
    if (!inside) return
    this.testsInside.set(path, inside)
    for (const used of [...inside.imports, ...inside.reads]) this.usedInside.add(used)
  }

  /** The first role that a file is given holds. */
  give(path: string, role: Role, isChecking = role.is === "bar" && role.isTest): void {
    if (this.roles.has(path)) return
    this.roles.set(path, role)
    if (isChecking && this.graph.isCode(path)) this.checking.add(path)
  }

  /** Makes a file the work, with all that it uses. */
  makeWork(first: string, role: Role): void {
    const pending: [string, Role][] = [[first, role]]
    for (const [path, role] of pending) {
      if (!this.isOpen(path)) continue
      this.roles.set(path, role)
      this.helpers.delete(path)
      this.checking.delete(path)
      const { imports, reads, lists } = this.graph.usesOf(path)
      for (const used of imports) if (this.isOpen(used)) pending.push([used, IMPORTED])
      // A string may only look like a path, so it cannot take a file from the tests.
      for (const used of reads)
        if (!this.isAmongTests(used) && !(this.isAnswer(used) && this.isUsedByBar(used))) pending.push([used, READ])
      for (const folder of lists) for (const used of this.takenFrom(folder, path)) pending.push([used, READ])
    }
  }

  /** Whether it may still turn out to be work. */
  isOpen(path: string): boolean {
    return !this.roles.has(path) || this.helpers.has(path)
  }

  isWork(path: string): boolean {
    return this.roles.get(path)?.is === "work"
  }

  /** The source files that import a file or name it. */
  usersOf(path: string): string[] {
    return this.users.get(path) ?? []
  }

  /** What each part of the bar uses. Settings name source files for many reasons, so only their imports count as code. */
  usesOfBar(): [user: string, uses: Uses][] {
    const { graph } = this
    const found = [...this.testsInside]
    for (const [path, { is }] of this.roles) {
      if (is !== "bar" || !graph.isCode(path)) continue
      const uses = graph.usesOf(path)
      found.push([
        path,
        this.checking.has(path)
          ? uses
          : { ...uses, reads: uses.reads.filter((used) => !graph.isCode(used)), lists: [] },
      ])
    }
    return found
  }

  codeIn({ imports, reads }: Uses): string[] {
    return [...new Set([...imports, ...reads])].filter(this.graph.isCode)
  }

  isUsedByBar(path: string): boolean {
    return this.usedInside.has(path) || this.usersOf(path).some((user) => this.isOnBarSide(user))
  }

  isOnlyUsedByBar(path: string): boolean {
    return this.isUsedByBar(path) && this.usersOf(path).every((user) => this.isOnBarSide(user))
  }

  isOnBarSide(path: string): boolean {
    return this.roles.get(path)?.is === "bar" || this.isAmongTests(path)
  }

  isAmongTests(path: string): boolean {
    for (let folder = parentOf(path); folder; folder = parentOf(folder)) if (this.testFolders.has(folder)) return true
    return false
  }

  isAnswer(path: string): boolean {
    return isNamedLikeAnswer(this.graph.local(path))
  }

  /** The files that a folder's name in a file of the work stands for. Unless that lists folders, the bar keeps its own. */
  private takenFrom(folder: string, user: string): string[] {
    const { graph } = this
    if (this.listedByWork.has(folder)) return []
    const isListed = folder.includes("*") || LISTS_FOLDER.test(graph.files.text(user) ?? "")
    if (isListed) this.listedByWork.add(folder)
    this.listedByBar ??= new Set(
      this.usesOfBar().flatMap(([, { lists }]) => lists.map((each) => each.replace(/\/[^/]*\*.*/, ""))),
    )
    const isBars = (path: string): boolean =>
      this.isUsedByBar(path) || foldersUp(parentOf(path)).some((above) => this.listedByBar?.has(above))
    return graph.filesIn(folder).filter((path) => {
      if (!this.isOpen(path) || this.isAmongTests(path) || this.isAnswer(path)) return false
      return graph.isCode(path) ? !this.isOnlyUsedByBar(path) : isListed || !isBars(path)
    })
  }
}
