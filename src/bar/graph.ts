// Which files each source file uses, in whatever language either is.
import { posix } from "node:path"
import picomatch from "picomatch"
import type { Ecosystem, Project, SourceFacts } from "../ecosystems/ecosystem.js"
import { foldersUp, memoized, pathFrom } from "../ecosystems/paths.js"
import { globMatcher } from "../workspace/glob.js"
import { baseName, childOf, isWithin, parentOf } from "../workspace/names.js"
import { isNamedLikeEntryPoint } from "./names.js"
import type { Sources } from "./sources.js"
import type { StoredFiles } from "./tree-files.js"

export interface Uses {
  imports: string[]
  /** The files that its strings name. */
  reads: string[]
  /** The folders and globs that its strings name, for `filesIn`. */
  lists: string[]
}

const NOTHING: Uses = { imports: [], reads: [], lists: [] }

export class Graph {
  readonly projects = new Map<Ecosystem, Project>()
  readonly files: StoredFiles
  /** The files whose text or declarations have been looked at, so that any change to one may change a role. */
  readonly studied = new Set<string>()
  private folders?: Set<string>
  private folderNames?: Set<string>

  /** `cwd` is the folder that the checks start in. */
  constructor(
    private readonly stored: StoredFiles,
    readonly cwd: string,
    private readonly sources: Sources,
  ) {
    const text = (path: string): string | undefined => {
      this.studied.add(path)
      return stored.text(path)
    }
    this.files = Object.create(stored, { text: { value: text } })
    for (const ecosystem of sources.ecosystems) {
      const project = ecosystem.open(this.files, (path) => this.sourceFor(path))
      if (project) this.projects.set(ecosystem, project)
    }
  }

  readonly usesOf = memoized((path): Uses => (this.isCode(path) ? this.resolved(path, this.factsOf(path)) : NOTHING))

  readonly isCode = memoized((path) => this.sources.isCode(this.files, path))

  /** The files in a folder, or those that match a glob. */
  readonly filesIn = memoized((listed): readonly string[] => {
    const { base, glob } = picomatch.scan(listed)
    if (!glob || this.isFolder(listed)) return this.files.under(listed)
    return this.files.under(base).filter(globMatcher(listed))
  })

  /** What the tests inside a source file use; undefined if it has none. */
  usesOfTestsIn(path: string): Uses | undefined {
    const inTests = this.isCode(path) ? this.factsOf(path).inTests : undefined
    return inTests && this.resolved(path, inTests)
  }

  factsOf(path: string): SourceFacts {
    return this.sources.factsOf(this.stored, path)
  }

  /** Undefined for a file in a language that no ecosystem knows. */
  projectOf(path: string): Project | undefined {
    const ecosystem = this.sources.ecosystemOf(path)
    return ecosystem && this.projects.get(ecosystem)
  }

  /** Whether a package is imported or started by this file, as its manifest or else its name says. */
  isEntryPoint(path: string): boolean {
    return this.projectOf(path)?.isEntryPoint?.(path) === true || isNamedLikeEntryPoint(path)
  }

  /** The first answer that any project has. */
  ask<T>(question: (project: Project) => T | undefined): T | undefined {
    for (const project of this.projects.values()) {
      const answer = question(project)
      if (answer !== undefined) return answer
    }
    return undefined
  }

  isFolder(path: string): boolean {
    return this.allFolders().has(path)
  }

  /** The path as seen from the checks' folder, whose own name says nothing of the files in it. */
  local(path: string): string {
    return this.cwd && isWithin(this.cwd, path) ? path.slice(this.cwd.length + 1) : path
  }

  private allFolders(): Set<string> {
    this.folders ??= new Set([...new Set(this.files.paths.map(parentOf))].flatMap(foldersUp))
    return this.folders
  }

  /** Whether any file or folder is called so. Most strings are ruled out by this alone. */
  private isName(name: string): boolean {
    this.folderNames ??= new Set(Array.from(this.allFolders(), baseName))
    return this.folderNames.has(name) || this.files.named(name).length > 0
  }

  private sourceFor(path: string): SourceFacts {
    const { declares, ...uses } = this.factsOf(path)
    const { studied } = this
    return {
      ...uses,
      get declares() {
        studied.add(path)
        return declares
      },
    }
  }

  private resolved(path: string, { imports, strings }: Pick<SourceFacts, "imports" | "strings">): Uses {
    const project = this.projectOf(path)
    const uses: Uses = { imports: imports.flatMap((name) => project?.resolve(path, name) ?? []), reads: [], lists: [] }
    if (uses.imports.includes(path)) uses.imports = uses.imports.filter((other) => other !== path)
    for (const text of strings) this.addNamed(uses, path, text, project !== undefined)
    return uses
  }

  /** A program may find a file from its own folder, the project's, or any between. */
  private addNamed(uses: Uses, from: string, text: string, isParsed: boolean): void {
    const name = text.replace(/^\/+/, "")
    const isGlob = /^[\w./-]*\w\/[\w./*{},-]*\*/.test(name)
    // Where no parser has told imports from strings, a string may be a module's name.
    const endings = isParsed ? [""] : ["", posix.extname(from)]
    const last = baseName(name.replace(/\/$/, ""))
    if (!isGlob && !endings.some((ending) => this.isName(last + ending))) return
    for (const folder of [...foldersUp(parentOf(from)), this.cwd, ...(isParsed ? [] : [childOf(this.cwd, "lib")])]) {
      const path = pathFrom(folder, name)
      if (!path || path === from) continue
      const file = endings.map((ending) => path + ending).find((each) => this.files.has(each))
      const listed = isGlob ? picomatch.scan(path).base : path
      if (file) uses.reads.push(file)
      // A folder that holds the program itself is named for some other reason.
      else if (this.isFolder(listed) && (isGlob || !isWithin(listed, from))) uses.lists.push(path)
      else continue
      return
    }
    // The folder may have been worked out at run time.
    const alike = last.includes(".") && !name.startsWith(".") ? this.files.named(last) : []
    const found = alike.length > 20 ? [] : alike.filter((path) => path.endsWith(`/${name}`) && !this.isCode(path))
    if (found.length === 1) uses.reads.push(...found)
  }
}
