// The worktree of one part that runs beside others. It is a repository of its own, in the state folder, that borrows
// the user's history, so nothing about it is ever written into the user's repository.

import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { Ledger } from "../../bar/ledger.js"
import { LoopError } from "../../errors.js"
import { reconnectClone } from "../../git/reconnect.js"
import type { LoopSpec } from "../../plan/functions.js"
import { listed } from "../../plan/wording.js"
import { ownOutputFiles } from "../../process/own-output.js"
import { createSpawn, endLeftovers } from "../../process/spawn.js"
import { during } from "../../process/steps.js"
import { listFolder } from "../../state/files.js"
import { treeDir } from "../../state/paths.js"
import { type Conflict, mergeTrees, type PathEdit } from "../../workspace/merge.js"
import { mirrorIgnored } from "../../workspace/mirror.js"
import { inTree, onDisk } from "../../workspace/names.js"
import { readRecord, writeRecord } from "../../workspace/records.js"
import { isRepository, realPath, standingRules } from "../../workspace/repository.js"
import { restoreTree } from "../../workspace/restore.js"
import { runGit } from "../../workspace/run-git.js"
import { setUpCopy } from "../../workspace/set-up.js"
import { openSnapshots, type Snapshots } from "../../workspace/snapshots.js"
import { statsOf } from "../../workspace/stamps.js"
import { differences, edited, entryAt, fileAt, sameEntry } from "../../workspace/trees.js"
import { linkOuterPackages } from "../../workspace/view.js"

/** What the stored records call the part's side of a merge. */
const COPY = "lane"
type SideName = "main" | typeof COPY

/** A tree, and the same without the workers' changes that nobody has accepted. */
interface Version {
  tree: string
  original: string
}

/** What was allowed, and what the changes that are not yet accepted were made to get past. */
type Rulings = Pick<Ledger["entries"], "allowed" | "under">

interface WorktreeRecord {
  /** The main tree as the worktree last took it in. */
  base: Version
  /** Paths that the two trees' ignore rules disagree about. The worktree has no say on them. */
  unseen: string[]
  conflicts: Conflict[]
  /** Files being written over the tree `over`. A crash leaves it here, and they are written again. */
  writing?: { into: SideName; over: string; files: PathEdit[]; originals: PathEdit[]; rulings: Rulings }
}

interface MergeSide extends Version {
  snapshots: Snapshots
  ledger: Ledger
}

export class PartWorktree {
  readonly top: string
  private readonly file: string
  private stored?: WorktreeRecord

  /** `main` is the top of the tree that it is a copy of. `dir` holds nothing else. */
  constructor(
    readonly main: string,
    private readonly dir: string,
    private readonly env: NodeJS.ProcessEnv,
    private readonly signal: AbortSignal,
  ) {
    // It keeps its name if the main tree is renamed, or its work would be taken for lost.
    const made = listFolder(join(dir, "tree")).find((name) => isRepository(join(dir, "tree", name)))
    this.top = realPath(join(dir, "tree", made ?? (basename(main) || "tree")))
    this.file = join(dir, "lane.json")
    this.stored = readRecord<WorktreeRecord>(this.file)
  }

  /** It holds work that has not been merged. */
  get exists(): boolean {
    return this.stored !== undefined
  }

  get conflicts(): Conflict[] {
    return this.stored?.conflicts ?? []
  }

  /** Tells one conflict from the next. */
  get base(): string | undefined {
    return this.stored?.base.tree
  }

  /** Finishes what a crash cut short. False if the worktree has been deleted, and its work with it. */
  async recover(): Promise<boolean> {
    await endLeftovers(join(treeDir(this.top, this.env), "processes"))
    if (this.stored?.writing?.into !== "main" && !isRepository(this.top)) return false
    reconnectClone(this.main, this.top)
    if (!existsSync(objectsOf(this.top, this.env))) this.shareObjects()
    if (this.stored) await this.write(this.stored, await this.editedMeanwhile())
    return !this.exists || isRepository(this.top)
  }

  /** The files of a merge that was cut short which the user has changed since. */
  private async editedMeanwhile(): Promise<Set<string>> {
    const { into, over = "", files = [] } = this.stored?.writing ?? {}
    if (into !== "main") return new Set()
    const { snapshots, tree } = await this.side("main")
    const { store } = snapshots
    const edits = files.filter(([path, wanted]) => {
      const now = fileAt(store, tree, path)
      return now && !sameEntry(now, wanted) && !sameEntry(now, fileAt(store, over, path))
    })
    return new Set(edits.map(([path]) => path))
  }

  /** Copies the main tree as it is, with its uncommitted and its ignored files, and sets it up. */
  create(spec: Pick<LoopSpec, "root" | "plan">): Promise<void> {
    return during("making a copy of the work tree for a part", () => this.copyMain(spec))
  }

  private async copyMain(spec: Pick<LoopSpec, "root" | "plan">): Promise<void> {
    const { top } = this
    const state = treeDir(top, this.env)
    for (const stale of [this.dir, state]) rmSync(stale, { recursive: true, force: true })
    const main = await this.side("main", { pin: true })
    const { store } = main.snapshots
    await this.borrowHistory()
    this.shareObjects()
    await restoreTree({ store, top, workspace: top }, store.putFolder([]), main.tree)
    await mirrorIgnored({ from: this.main, to: top, omit: [] }, (await main.snapshots.outsiders()).ignored)
    linkOuterPackages(this.main, dirname(top))
    const ctx = { spawn: createSpawn(join(state, "processes")), env: this.env, signal: this.signal }
    const usersText = async (path: string): Promise<string | undefined> =>
      (await main.snapshots.read(main.original, inTree(top, path) ?? ""))?.toString()
    await setUpCopy(spec, top, ctx, usersText)
    const copy = await this.side(COPY, { pin: true })
    copy.ledger.save({ seen: main.tree, original: main.original, ...rulingsOf([main]) })
    const unseen = differences(store, main.tree, copy.tree).map(({ path }) => path)
    this.save({ base: { tree: main.tree, original: main.original }, unseen, conflicts: [] })
  }

  /** Takes in what has changed in the main tree meanwhile, if that merges cleanly. */
  async refresh(): Promise<void> {
    if (this.conflicts.length === 0) await this.combine("refresh")
  }

  /** Puts the worktree's work into the main tree and removes the worktree; or else puts the conflicts into the worktree. */
  async merge(): Promise<void> {
    await during("merging a part's work", () => this.combine("merge"))
  }

  private async combine(purpose: "refresh" | "merge"): Promise<void> {
    const stored = this.stored as WorktreeRecord
    const { base, unseen } = stored
    const [main, copy] = [await this.side("main"), await this.side(COPY)]
    if (purpose === "refresh" && (main.tree === base.tree || copy.ledger.entries.watching)) return
    const { store } = main.snapshots
    const own = (key: keyof Version): string =>
      edited(
        store,
        copy[key],
        unseen.map((path): PathEdit => [path, fileAt(store, base[key], path)]),
      )
    const { clean, marked, conflicts } = await mergeTrees(store, base.tree, main.tree, own("tree"))
    if (purpose === "refresh" && conflicts.length > 0) return
    // The originals are merged too, so that a change which nobody accepted in the worktree is not taken for the user's.
    const accepted = await mergeTrees(store, base.original, main.original, own("original"))
    const tree = edited(store, main.tree, [...clean, ...marked])
    const original = edited(store, main.original, accepted.clean)
    const into = purpose === "merge" && conflicts.length === 0 ? "main" : COPY
    const from = into === "main" ? main : { tree: own("tree"), original: own("original") }
    const files = differences(store, from.tree, tree).map(({ path, after }): PathEdit => [path, after])
    const paths = new Set([
      ...files.map(([path]) => path),
      ...differences(store, from.original, original).map(({ path }) => path),
    ])
    const originals = [...paths].map((path): PathEdit => [path, fileAt(store, original, path)])
    if (into === "main") refuseObstacles(main, files, this.top)
    const writing = { into, over: from.tree, files, originals, rulings: rulingsOf([copy, main]) } as const
    const next = into === "main" ? base : { tree: main.tree, original: main.original }
    await this.write(this.save({ unseen, conflicts, base: next, writing }))
  }

  /**
   * The ledger goes first: should the files not follow, it errs towards calling them the worker's. The `spared` paths
   * are left as they are, and the worktree then stays, to be merged with them.
   */
  private async write({ writing, ...stored }: WorktreeRecord, spared = new Set<string>()): Promise<void> {
    if (!writing) return
    const { snapshots, ledger, tree, original } = await this.side(writing.into)
    const { store } = snapshots
    const rest = (edits: PathEdit[]): PathEdit[] => edits.filter(([path]) => !spared.has(path))
    const seen = edited(store, tree, rest(writing.files))
    ledger.save({ seen, original: edited(store, original, rest(writing.originals)), ...writing.rulings })
    await snapshots.restore(seen)
    if (writing.into === "main" && spared.size === 0) this.remove()
    else this.save(stored)
  }

  /** With one set of objects, the part's rounds can still be shown once the worktree is gone. */
  private shareObjects(): void {
    const link = objectsOf(this.top, this.env)
    mkdirSync(dirname(link), { recursive: true, mode: 0o700 })
    // An earlier link leads nowhere once the main tree has been renamed.
    rmSync(link, { force: true })
    symlinkSync(realPath(objectsOf(this.main, this.env)), link, "junction")
  }

  private async side(which: SideName, { pin = false } = {}): Promise<MergeSide> {
    const workspace = which === "main" ? this.main : this.top
    const state = treeDir(workspace, this.env)
    const snapshots = await openSnapshots({
      workspace,
      treeDir: state,
      loopDir: join(this.dir, which),
      exclude: ownOutputFiles(),
      signal: this.signal,
    })
    const tree = await (pin ? snapshots.baseline() : snapshots.take())
    const ledger = new Ledger(snapshots.store, state)
    const { watching, original = tree } = ledger.entries
    return { snapshots, ledger, tree, original: watching ? original : ledger.originalOf(tree) }
  }

  private async borrowHistory(): Promise<void> {
    const { top, main } = this
    mkdirSync(top, { recursive: true, mode: 0o700 })
    if (!isRepository(main)) return void (await runGit(["init", "--quiet", "--template="], { cwd: top }))
    const clone = ["clone", "--quiet", "--shared", "--no-checkout", "--template=", "--origin=origin", "--", main, top]
    await runGit(clone, { cwd: dirname(top) })
    // A worker's push must not land in the user's repository.
    await runGit(["remote", "remove", "origin"], { cwd: top })
    await runGit(["read-tree", "HEAD"], { cwd: top, answers: [128] })
    mkdirSync(join(top, ".git/info"), { recursive: true })
    writeFileSync(join(top, ".git/info/exclude"), await standingRules(main))
  }

  private save(stored: WorktreeRecord): WorktreeRecord {
    writeRecord(this.file, stored)
    this.stored = stored
    return stored
  }

  remove(): void {
    this.stored = undefined
    for (const path of [this.file, this.dir]) rmSync(path, { recursive: true, force: true, maxRetries: 3 })
  }
}

function rulingsOf(sides: MergeSide[]): Rulings {
  const all = sides.map(({ ledger }) => ledger.entries)
  return {
    allowed: [...new Set(all.flatMap(({ allowed }) => allowed))],
    under: [...new Map(all.flatMap(({ under = [] }) => under))],
  }
}

/** An ignored file of the user's is never overwritten, and the part's file of that name is not dropped either. */
function refuseObstacles({ snapshots: { store, top }, tree }: MergeSide, files: PathEdit[], worktree: string): void {
  const paths = files.flatMap(([path, entry]) =>
    entry && !entryAt(store, tree, path) && statsOf(onDisk(top, path))?.isDirectory() === false ? [path] : [],
  )
  if (paths.length === 0) return
  throw new LoopError(
    "merge-blocked",
    `A part wrote ${listed(paths)}, and the work tree has an ignored or generated file of that name.`,
    `Move that file away, then run again. The part's work is kept in ${worktree}.`,
  )
}

function objectsOf(top: string, env: NodeJS.ProcessEnv): string {
  return join(treeDir(top, env), "snapshots.git", "objects")
}
