import { statSync } from "node:fs"
import { join } from "node:path"
import type { State } from "../core/state.js"
import { LoopError } from "../errors.js"
import { writing } from "../state/files.js"
import { appendRecord, lastRecord, readRecord, writeRecord } from "../workspace/records.js"
import type { Entry, Store } from "../workspace/store.js"
import { differences, edited } from "../workspace/trees.js"

/** Who changed what in one work tree. It outlives `--fresh` and a new goal, so neither makes a worker's change the user's. */
interface Entries {
  /** The tree as it was last seen. */
  seen?: string
  /** That tree without the workers' changes that are not yet accepted. */
  original?: string
  /** The tree as the latest part to be met left it, with the user's edits since. Absent once all its changes are accepted. */
  met?: string
  /** Counts the times that the user was seen to have edited it. */
  edits: number
  /** Present while a worker, or its code, has the tree. */
  watching?: Watching
  /** Only from release 0.1: when workers had the tree. The record of ignored files starts from these. */
  windows?: [start: number, end: number][]
  /** Findings that were allowed in an earlier part. */
  allowed: string[]
  /** For each change to a file that was there, or to settings, that is not yet accepted, the checks that its worker was up against. */
  under?: [path: string, checks: string][]
  /** Those of them that a finding has named. */
  doubted?: string[]
}

/** All that it takes to put the bar back, even if the plan that sealed it has been tampered with since. */
export interface Watching {
  /** Sealed paths, absolute, and the files that were in them. */
  paths: string[]
  files: [path: string, entry: Entry][]
  /** Globs relative to the top of the tree. */
  protect: string[]
}

export class Ledger {
  entries: Entries
  private readonly file: string
  private readonly records = new Map<string, unknown>()

  constructor(
    private readonly store: Store,
    treeDir: string,
  ) {
    this.file = join(treeDir, "ledger.jsonl")
    this.entries = lastRecord<Entries>(this.file) ?? { edits: 0, allowed: [] }
  }

  /**
   * Rebuilds a ledger that has been deleted from the `state` of a loop on this tree, whose worker's changes would
   * otherwise pass for the user's own. Throws if the snapshots that tell them apart are gone too.
   */
  recover({ opening, attempt, last, tree }: State): void {
    const isAccepted = last?.verdict.ok && !attempt?.turns
    if (!opening || isAccepted || (opening.tree === tree && !attempt?.turns)) return
    if (!this.store.has(opening.tree) || !this.store.has(tree)) {
      throw new LoopError(
        "snapshots-lost",
        `The snapshots in ${this.store.dir} were deleted, so a worker's unverified changes to the work tree cannot be told from yours.`,
        "Look over those changes, the tests above all, then run with --fresh, which takes every file as yours.",
      )
    }
    if (this.entries.seen) return
    // A turn that was cut short went on changing the tree after it was last seen.
    const watching = attempt?.turns && !attempt.work ? { paths: [], files: [], protect: [] } : undefined
    this.save({ original: opening.tree, seen: tree, watching })
  }

  /** The original of `tree`. Whatever differs from the tree as last seen is the user's doing, and so original too. */
  originalOf(tree: string): string {
    const { seen, original } = this.entries
    if (!seen || !original || seen === original) return tree
    if (seen === tree) return original
    return this.taking(
      original,
      differences(this.store, seen, tree).map(({ path, after }) => [path, after]),
    )
  }

  /** Notes the user's edits, without saving. */
  see(tree: string): void {
    const { seen, edits } = this.entries
    if (seen === tree) return
    const changes = seen && this.met ? differences(this.store, seen, tree) : []
    const met = this.metWith(changes.map(({ path, after }) => [path, after]))
    this.entries = { ...this.entries, original: this.originalOf(tree), seen: tree, met, edits: edits + 1 }
  }

  /** Undefined too if the snapshot has been pruned. */
  get met(): string | undefined {
    const { met } = this.entries
    return met && this.store.has(met) ? met : undefined
  }

  metWith(files: [string, Entry | undefined][]): string | undefined {
    return this.met && this.taking(this.met, files)
  }

  startWatching(tree: string, watching: Watching): void {
    this.see(tree)
    this.save({ watching })
  }

  /** `usersOwn` are changes in `tree` that the worker cannot have made. `under` is what to add to the entry of that name. */
  stopWatching(tree: string, usersOwn: [string, Entry | undefined][], under: [string, string][] = []): void {
    const { original = tree, edits } = this.entries
    this.save(
      {
        seen: tree,
        original: this.taking(original, usersOwn),
        met: this.metWith(usersOwn),
        edits: edits + (usersOwn.length > 0 ? 1 : 0),
        watching: undefined,
        under: [...new Map([...under, ...(this.entries.under ?? [])])],
        // If a power cut loses this, the worker only seems to have had the tree for longer.
      },
      { fsync: false },
    )
  }

  /** Everything in `tree` is original from now on. */
  acceptAll(tree: string): void {
    // To what is known of other checks' tests, this is like an edit of the user's.
    this.save({
      seen: tree,
      original: tree,
      met: undefined,
      windows: undefined,
      allowed: [],
      under: [],
      doubted: [],
      edits: this.entries.edits + 1,
    })
  }

  acceptSome(tree: string, files: [string, Entry | undefined][], allowed: string[]): void {
    this.see(tree)
    const ids = [...new Set([...this.entries.allowed, ...allowed])].slice(-500)
    const original = this.taking(this.originalOf(tree), files)
    const left = new Set(differences(this.store, original, tree).map(({ path }) => path))
    this.save({
      original,
      met: left.size > 0 ? tree : undefined,
      allowed: ids,
      under: this.entries.under?.filter(([path]) => left.has(path)),
    })
  }

  /** Reads a record once in a run, so that a worker with no sandbox cannot change what the run knows. */
  recall<T>(file: string): T | undefined {
    if (!this.records.has(file)) this.records.set(file, readRecord(file))
    return this.records.get(file) as T | undefined
  }

  keep(file: string, value: unknown): void {
    this.records.set(file, value)
    writeRecord(file, value)
  }

  save(changes: Partial<Entries> = {}, { fsync = true } = {}): void {
    this.entries = { ...this.entries, ...changes }
    writing(this.file, () => {
      // Throws if the state folder has been deleted: a ledger that names lost snapshots would stop every later run.
      statSync(this.store.objects)
      appendRecord(this.file, this.entries, { fsync })
    })
  }

  private taking(tree: string, files: [string, Entry | undefined][]): string {
    return files.length > 0 ? edited(this.store, tree, files) : tree
  }
}
