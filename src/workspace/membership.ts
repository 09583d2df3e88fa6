import { readFileSync } from "node:fs"
import ignore, { type Ignore } from "ignore"
import { generatedKind } from "./kinds.js"
import { childOf, onDisk, parentOf } from "./names.js"
import { standingRules, trackedFiles } from "./repository.js"

/** What decides which files are tree, as it stood at one moment. */
export interface Pins {
  standing: string
  /** Each folder that had a .gitignore, with its text. */
  rules: [string, string][]
  tracked: string[]
  /** The other files that were tree. They stay so, whatever appears beside them. */
  untracked: string[]
}

/** Answers which paths are tree, from pinned ignore rules or, until `pin` is called, from those on disk. */
export class Membership {
  readonly tracked: ReadonlySet<string>
  private readonly texts: Map<string, string>
  /** The members that are not tracked files: the untracked ones, and the folders above both. */
  private readonly members = new Set<string>()
  private readonly matchers = new Map<string, Ignore>()

  static async current(top: string, held: string[]): Promise<Membership> {
    const [standing, tracked] = await Promise.all([standingRules(top), trackedFiles(top)])
    return new Membership(top, { standing, tracked, rules: [], untracked: held }, false)
  }

  constructor(
    private readonly top: string,
    private readonly pins: Pins,
    public pinned = true,
  ) {
    const { files, folders } = trackedPaths(pins.tracked)
    this.tracked = files
    this.texts = new Map(pins.rules)
    this.admit(folders)
    this.admit(pins.untracked)
  }

  /** Stops reading rules from disk. `files` are those of the tree just taken. */
  pin(files: string[]): Pins {
    this.pinned = true
    const untracked = files.filter((path) => !this.tracked.has(path))
    this.admit(untracked)
    return { ...this.pins, rules: [...this.texts], untracked }
  }

  /** Whether the path is, or holds, a file that is tree whatever the rules say. */
  isMember(path: string): boolean {
    return this.tracked.has(path) || this.members.has(path)
  }

  isIgnored(path: string, folder: boolean): boolean {
    return this.matcher(parentOf(path)).ignores(folder ? `${path}/` : path)
  }

  isGenerated(folder: string): boolean {
    return generatedKind(this.top, folder) !== undefined
  }

  private admit(paths: string[]): void {
    for (const file of paths) {
      for (let path = file; path && !this.members.has(path); path = parentOf(path)) this.members.add(path)
    }
  }

  private matcher(folder: string): Ignore {
    const known = this.matchers.get(folder)
    if (known) return known
    const above = folder ? this.matcher(parentOf(folder)) : newMatcher().add(rooted(this.pins.standing, ""))
    const text = this.rulesIn(folder)
    const matcher = text ? newMatcher().add(above).add(rooted(text, folder)) : above
    this.matchers.set(folder, matcher)
    return matcher
  }

  /** Called for every folder that is entered, so that its rules are pinned although no file has needed them yet. */
  rulesIn(folder: string): string | undefined {
    if (this.pinned || this.texts.has(folder)) return this.texts.get(folder)
    try {
      this.texts.set(folder, new TextDecoder().decode(readFileSync(onDisk(this.top, childOf(folder, ".gitignore")))))
    } catch {
      // As for git, a file that cannot be read holds no rules.
    }
    return this.texts.get(folder)
  }
}

/** A new baseline most often has the tracked files of the one before. */
let latest: { list: string[]; files: ReadonlySet<string>; folders: string[] } | undefined

function trackedPaths(list: string[]): NonNullable<typeof latest> {
  if (latest?.list.length === list.length && latest.list.every((path, n) => path === list[n])) return latest
  // Git lists a folder's files in a row.
  const folders = list.map(parentOf).filter((folder, n, all) => folder !== all[n - 1])
  latest = { list, files: new Set(list), folders }
  return latest
}

function newMatcher(): Ignore {
  return ignore({ ignorecase: process.platform !== "linux", allowRelativePaths: true })
}

/** The rules of a folder's .gitignore, rewritten as they would stand in the top folder's. */
function rooted(text: string, folder: string): string[] {
  const lines = text.split(/\r?\n/).filter((line) => line.trim() && !line.startsWith("#"))
  if (!folder) return lines
  const prefix = folder.replace(/[\\*?[]/g, "\\$&")
  return lines.map((line) => {
    const pattern = line.replace(/^!/, "")
    const anchored = pattern.trimEnd().slice(0, -1).includes("/")
    return `${line.startsWith("!") ? "!" : ""}/${prefix}/${anchored ? pattern.replace(/^\//, "") : `**/${pattern}`}`
  })
}
