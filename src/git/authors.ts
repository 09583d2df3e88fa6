// Whose each uncommitted change is: the loop's or its user's. Only the loop's are ever committed.
import { statSync, utimesSync } from "node:fs"
import { onDisk, parentOf } from "../workspace/names.js"
import { readRecord, writeRecord } from "../workspace/records.js"
import { askGit, fieldsOf, type GitContext, runGit } from "../workspace/run-git.js"
import type { Snapshots } from "../workspace/snapshots.js"
import { statsOf } from "../workspace/stamps.js"
import type { Entry, Store } from "../workspace/store.js"
import { differences, fileAt, sameEntry } from "../workspace/trees.js"
import type { UncommittedWork } from "./commit.js"
import { changedSince, headOf } from "./commit.js"
import { earlierFiles, type LoopChange } from "./earlier-work.js"

interface AuthorsRecord {
  /** The tree as it was last accounted for. */
  tree: string
  /** The paths that the loop changed, each with what it was before. */
  loops: [string, Entry | null][]
  users: string[]
  /** The commit that was checked out then. */
  head?: string
  /** A run is under way, or was killed. */
  running: boolean
}

const BEAT_MS = 1000
/** How long after its last beat a killed run, or its agent, may still have written. */
const AFTERLIFE_MS = 3 * BEAT_MS

export class Authors {
  private stored: AuthorsRecord = { tree: "", loops: [], users: [], running: false }
  /** Times at which the loop was not at work, in epoch milliseconds. */
  private idle: [start: number, end: number][] = []
  private beat?: NodeJS.Timeout

  constructor(
    private readonly ctx: GitContext,
    private readonly file: string,
    private readonly snapshots: () => Promise<Snapshots>,
    /**
     * The lists that the engine ticks. Were one both the user's and the loop's, no item could be committed. So one
     * that git tracks goes into the commits whole, and one of the user's that it does not track stays out of them.
     */
    private readonly ticked: string[] = [],
  ) {}

  /**
   * Takes all that has changed since the last run as the user's, and returns the user's paths. `late`
   * are those that became so after a kill, which a worker that outlived the run may have written.
   * `history` gives the loop's own changes, of which those made with no commits asked for have not been accounted for.
   */
  async open(history: (store: Store) => LoopChange[]): Promise<{ users: string[]; late: string[] }> {
    const stored = readRecord<AuthorsRecord>(this.file)
    const snapshots = await this.snapshots()
    const lastAtWork = stored ? statSync(this.file).mtimeMs + (stored.running ? AFTERLIFE_MS : 0) : 0
    if (stored && snapshots.store.has(stored.tree)) {
      this.stored = stored
      // Once the user has committed a file, what they do to it next is theirs alone.
      const committed = new Set(stored.running ? [] : await this.changedByCommits(await headOf(this.ctx)))
      this.stored = { ...stored, loops: stored.loops.filter(([path]) => !committed.has(path)) }
      this.idle = [[statSync(this.file).mtimeMs + AFTERLIFE_MS, Infinity]]
      await this.account(stored.running ? undefined : () => false)
      this.idle = []
    }
    const [tree, dirty] = [await snapshots.baseline(), await this.dirty()]
    const loops = new Map(this.stored.loops)
    const own = new Set([...this.stored.users, ...[...dirty.keys()].filter((path) => !loops.has(path))])
    const changes = own.size > 0 ? history(snapshots.store) : []
    const isNews = changes.some(({ time }) => time > lastAtWork)
    for (const { path, before, mixed } of await earlierFiles(this.ctx, snapshots, isNews ? changes : [], {
      tree,
      dirty,
    })) {
      if (!loops.has(path)) loops.set(path, before ?? null)
      if (!mixed) own.delete(path)
    }
    // The ticks for work that was done with no commits asked for belong with that work.
    const hasEarlierWork = loops.size > this.stored.loops.length
    for (const path of hasEarlierWork ? this.ticked : [])
      if (!loops.has(path) && (dirty.get(path) ?? "??") !== "??") loops.set(path, null)
    const users = [...own].filter((path) => !this.ticked.includes(path) || dirty.get(path) === "??")
    this.save({ ...this.stored, tree, loops: [...loops], users, head: await headOf(this.ctx), running: true })
    this.beat = setInterval(() => statsOf(this.file) && utimesSync(this.file, new Date(), new Date()), BEAT_MS)
    const known = new Set(stored?.users)
    return { users, late: stored?.running ? users.filter((path) => !known.has(path)) : [] }
  }

  /** The loop waits for a person, or has stopped waiting. */
  waits(waiting: boolean): void {
    const last = this.idle.at(-1)
    if (last?.[1] === Infinity && !waiting) last[1] = Date.now() - 10
    else if (last?.[1] !== Infinity && waiting) this.idle.push([Date.now(), Infinity])
  }

  /** Shares out what has changed since the last account. By default it is the loop's, unless the loop was idle. */
  async account(isLoops?: (path: string, status?: string) => boolean): Promise<UncommittedWork> {
    const snapshots = await this.snapshots()
    const [tree, dirty] = [await snapshots.peek(), await this.dirty()]
    const [loops, users] = [new Map(this.stored.loops), new Set(this.stored.users)]
    for (const { path, before } of differences(snapshots.store, this.stored.tree, tree)) {
      const isTicked = this.ticked.includes(path)
      if (isTicked && users.has(path) && dirty.get(path) === "??") continue
      if (isTicked) users.delete(path)
      if (!isTicked && !(isLoops ? isLoops(path, dirty.get(path)) : !this.changedWhileIdle(path))) users.add(path)
      else if (!loops.has(path)) loops.set(path, before ?? null)
    }
    const head = await headOf(this.ctx)
    // A worker that takes back a commit changes no file, and yet leaves that commit's files to be committed.
    for (const path of isLoops ? [] : await this.changedByCommits(head))
      if (dirty.has(path) && !users.has(path) && !loops.has(path)) loops.set(path, null)
    const open = [...loops].filter(
      ([path, before]) =>
        (dirty.has(path) || inNested(path, dirty)) &&
        !(users.has(path) && sameEntry(before ?? undefined, fileAt(snapshots.store, tree, path))),
    )
    this.save({ ...this.stored, tree, head, loops: open, users: [...users].filter((path) => dirty.has(path)) })
    const paths = open.map(([path]) => path)
    return { tree, dirty, paths, mixed: paths.filter((path) => users.has(path) || !dirty.has(path)) }
  }

  async close(): Promise<void> {
    if (!this.beat) return
    clearInterval(this.beat)
    await this.account()
    this.save({ ...this.stored, running: false })
  }

  /** The files in which `head` differs from the commit at the last account. */
  private async changedByCommits(head: string): Promise<string[]> {
    const was = this.stored.head
    if (!was || !head || was === head || !(await askGit(this.ctx, "cat-file", "-t", was))) return []
    return changedSince(this.ctx, was)
  }

  /** A deletion is told by the folder that it was in. */
  private changedWhileIdle(path: string): boolean {
    if (this.idle.length === 0) return false
    const stats = statsOf(onDisk(this.ctx.top, path))
    if (!stats) return path !== "" && this.changedWhileIdle(parentOf(path))
    return this.idle.some(([start, end]) => stats.ctimeMs > start && stats.ctimeMs < end)
  }

  private async dirty(): Promise<Map<string, string>> {
    const args = ["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none"]
    const rows = fieldsOf(
      await runGit(["--no-optional-locks", ...args], { cwd: this.ctx.top, inherited: this.ctx.env }),
    )
    return new Map(rows.map((row) => [row.slice(3).replace(/\/$/, ""), row.slice(0, 2)]))
  }

  private save(stored: AuthorsRecord): void {
    this.stored = stored
    writeRecord(this.file, stored)
  }
}

/** Git names a changed submodule, or another repository inside this one, and not the files in it. */
function inNested(path: string, dirty: Map<string, string>): boolean {
  for (let folder = parentOf(path); folder; folder = parentOf(folder)) if (dirty.has(folder)) return true
  return false
}
