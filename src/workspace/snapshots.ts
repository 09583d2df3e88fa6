import { join } from "node:path"
import { during } from "../process/steps.js"
import { stateHome } from "../state/home.js"
import { diffTrees } from "./diff.js"
import { importCommit } from "./import-commit.js"
import { Membership, type Pins } from "./membership.js"
import { baseName, inTree, parentOf } from "./names.js"
import { Outputs } from "./outputs.js"
import { readRecord, writeRecord } from "./records.js"
import { finishInterrupted } from "./replace.js"
import { savedReports } from "./reports.js"
import { realPath, treeTop } from "./repository.js"
import { restoreTree } from "./restore.js"
import { type Scan, Scanner } from "./scan.js"
import { ScanCache } from "./scan-cache.js"
import { scratchHome } from "./scratch.js"
import { Store } from "./store.js"
import { type Difference, differences, fileAt, filesOf, pathsIn } from "./trees.js"

export { treeTop }

export interface SnapshotOptions {
  workspace: string
  /** The top of the tree, where that is known better than a missing `.git` could tell. */
  top?: string
  /** State shared by all loops on this tree. */
  treeDir: string
  loopDir: string
  /** Absolute paths that are never tree. */
  exclude?: string[]
  /** Once it aborts, a snapshot that takes long is given up. */
  signal?: AbortSignal
}

export interface Change {
  /** Relative to the top of the tree, with forward slashes. */
  path: string
  status: "added" | "changed" | "deleted"
}

export function changeOf({ path, before, after }: Difference): Change {
  return { path, status: before ? (after ? "changed" : "deleted") : "added" }
}

export async function openSnapshots(options: SnapshotOptions): Promise<Snapshots> {
  // Half of a restore is not a tree that anybody should see.
  finishInterrupted(options.treeDir)
  return new Snapshots(options.top ?? treeTop(options.workspace), options)
}

/** Records the work tree in a private store. A tree is named by the hash that git would give the same files. */
export class Snapshots {
  readonly workspace: string
  readonly store: Store
  /** Files that stay tree at a new baseline, whatever the ignore rules have come to say. */
  held: () => string[] = () => []
  /** Our own files and folders in the tree. */
  readonly leftOut: ReadonlySet<string>
  private readonly pinsFile: string
  private readonly treeDir: string
  private loaded?: Outputs
  private scanner?: Scanner
  private latest?: Scan
  private queue: Promise<unknown> = Promise.resolve()

  constructor(
    readonly top: string,
    { workspace, treeDir, loopDir, exclude = [], signal }: SnapshotOptions,
  ) {
    this.workspace = realPath(workspace)
    this.store = new Store(join(treeDir, "snapshots.git"), signal)
    this.pinsFile = join(loopDir, "ignore-rules.json")
    this.treeDir = treeDir
    this.leftOut = new Set(this.pathsOf([stateHome(process.env), treeDir, loopDir, scratchHome(), ...exclude]))
  }

  /** Pins the ignore rules as they are now, and takes a snapshot. That is quicker if the caller has `justLooked`. */
  baseline({ justLooked = false } = {}): Promise<string> {
    return this.inTurn(async () => {
      // Rules that are not pinned were read from disk for that look.
      const isCurrent = justLooked && this.scanner?.membership.pinned === false
      const { membership } = isCurrent
        ? await this.currentRules()
        : this.follow(await Membership.current(this.top, this.held()))
      const scan = await this.scan(justLooked)
      writeRecord(this.pinsFile, membership.pin(pathsIn(this.store, scan)))
      this.outputs.review(scan, membership.tracked)
      return this.outputs.treeOf(scan)
    })
  }

  /** Pins the ignore rules that the stored `tree` has, so that a rule added since then hides nothing. */
  pinAs(tree: string): Promise<void> {
    return this.inTurn(async () => {
      const files = filesOf(this.store, tree)
      const rules = files
        .filter(([path]) => baseName(path) === ".gitignore")
        .map(([path, { id }]): [string, string] => [parentOf(path), this.store.get(id).toString()])
      const pins = { ...(await Membership.current(this.top, [])).pin(files.map(([path]) => path)), rules }
      writeRecord(this.pinsFile, pins)
      this.follow(new Membership(this.top, pins))
    })
  }

  take(): Promise<string> {
    return this.inTurn(async () => {
      const scan = await this.scan()
      this.outputs.see(scan)
      return this.outputs.treeOf(scan)
    })
  }

  /** A snapshot after the checks ran on `before`. Untracked files that they wrote become output. */
  takeAfterChecks(before: string): Promise<string> {
    return this.inTurn(async () => {
      const scan = await this.scan()
      this.outputs.learn(before, scan, (await this.currentRules()).membership.tracked)
      return this.outputs.treeOf(scan)
    })
  }

  /** The tree of the latest snapshot. */
  async latestTree(): Promise<string> {
    return this.latest ? this.outputs.treeOf(this.latest.tree) : this.peek()
  }

  /** Like `take`, but it changes nothing that the loop's owner relies on, so it needs no lock. */
  peek(): Promise<string> {
    return this.inTurn(async () => this.outputs.treeOf(await this.scan()))
  }

  /** What lay beside the tree at the latest snapshot. */
  async outsiders(): Promise<Omit<Scan, "tree"> & { outputs: string[] }> {
    if (!this.latest) await this.peek()
    const { tree, ...beside } = this.latest as Scan
    return { ...beside, outputs: this.outputs.within(tree) }
  }

  async changes(a: string, b: string): Promise<Change[]> {
    return differences(this.store, a, b).map(changeOf)
  }

  /** A unified diff that says what was cut. `exclude` holds absolute paths of files or folders. */
  diff(a: string, b: string, options: { maxChars: number; exclude?: string[] }): Promise<string> {
    return diffTrees(this.store, a, b, options.maxChars, this.pathsOf(options.exclude ?? []))
  }

  async read(tree: string, path: string): Promise<Buffer | undefined> {
    const entry = fileAt(this.store, tree, path)
    return entry && this.store.get(entry.id)
  }

  async files(tree: string): Promise<string[]> {
    return pathsIn(this.store, tree)
  }

  /**
   * Makes the work tree `tree`, after saving it as `saved`, or throws with nothing changed. Ignored files and output are never removed or
   * overwritten: `blocked` lists the files of `tree` in whose way one of them stands.
   */
  async restore(tree: string): Promise<{ saved: string; blocked: string[] }> {
    const saved = await this.take()
    return { saved, blocked: await during("writing the files of a snapshot", () => restoreTree(this, saved, tree)) }
  }

  /** Commit `rev` of the user's repository as a tree. Throws a LoopError if there is no such commit. */
  async importCommit(rev: string): Promise<string> {
    const { top, store, leftOut } = this
    const now = await this.peek()
    return during(`reading the files of ${rev}`, () => importCommit({ top, store, leftOut, now }, rev))
  }

  /** The tree's names for those of these absolute paths that lie in it. A link is named along with its target. */
  pathsOf(absolute: string[]): string[] {
    const spellings = absolute.flatMap((path) => [path, realPath(path)])
    return [...new Set(spellings.flatMap((path) => inTree(this.top, path) || []))]
  }

  /** Read at the first snapshot, by when the caller has the lock. */
  private get outputs(): Outputs {
    this.loaded ??= new Outputs(this.store, join(this.treeDir, "outputs.json"), () =>
      savedReports(this.treeDir).filter(([path]) => !this.scanner?.membership.tracked.has(path)),
    )
    return this.loaded
  }

  private async scan(asLastSeen = false): Promise<string> {
    this.latest = await (await this.currentRules()).scan(asLastSeen)
    return this.latest.tree
  }

  private async currentRules(): Promise<Scanner> {
    if (this.scanner) return this.scanner
    const pins = readRecord<Pins>(this.pinsFile)
    return this.follow(pins ? new Membership(this.top, pins) : await Membership.current(this.top, this.held()))
  }

  private follow(membership: Membership): Scanner {
    const { top, store, leftOut } = this
    this.scanner ??= new Scanner({ top, store, leftOut, cache: new ScanCache(store) }, membership)
    this.scanner.membership = membership
    return this.scanner
  }

  private inTurn<T>(step: () => Promise<T>): Promise<T> {
    const result = this.queue.then(() => during("taking a snapshot of the work tree", step))
    this.queue = result.catch(() => {})
    return result
  }
}
