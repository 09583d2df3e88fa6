// Compares what a save holds with what is there now, to tell what a worker, a check or a rollback did to it.
import { readFileSync, type Stats } from "node:fs"
import { isWithin, parentOf } from "../names.js"
import { located } from "../restore.js"
import { entriesOf } from "../scan.js"
import type { Snapshots } from "../snapshots.js"
import { type Stamp, stampOf, statsOf } from "../stamps.js"
import { differences, fileAt } from "../trees.js"
import { type Contents, isUnchanged, listingOf, type SavedFile } from "./contents.js"
import { editTest, type GitStatus, isUntracked } from "./edits.js"
import type { Loss } from "./notes.js"
import { askGit, commitOf, isWhole, leadsTo, type Refs, readRefs, splitRef, stashesIn, textOf } from "./refs.js"
import type { Save, Saves } from "./saves.js"

/** Who had the tree. What the engine's own `commit` does to HEAD and the index is meant, and is never undone. */
export type Actor = "worker" | "checks" | "judge" | "rollback" | "commit" | "killed"

/** Git's files whose loss is worth naming. The others come back with them. */
const GIT_SETTING = /(^|\/)(\.git|config(\.worktree)?|info\/(exclude|attributes)|hooks\/[^/]+(?<!\.sample))$/
const GIT_STATE = /(?<!\/logs(\/.+)?)\/(HEAD|index)$/
const MAX_COMPARED_BYTES = 4 << 20

export class Watch {
  private readonly top: string
  /** Each saved file as it was at the last look. It has no stamp while it is gone. */
  private readonly seen: { file: SavedFile; disk: string | Buffer; stamp?: Stamp }[]
  private readonly objectStamps: Map<string, Stamp | undefined>
  private readonly missingObjects = new Map<string, number>()
  private readonly untracked: ReadonlySet<string>
  private news: Loss[] = []

  constructor(
    private readonly snapshots: Snapshots,
    private readonly saves: Saves,
    readonly save: Save,
    readonly contents: Contents,
    private readonly uncommitted: GitStatus,
  ) {
    this.top = snapshots.top
    this.untracked = new Set(uncommitted.untracked)
    this.seen = contents.files.map((file) => ({ file, disk: located(this.top, file.path), stamp: file }))
    this.objectStamps = new Map(contents.objects.map(({ path, stamp }) => [path, stamp]))
  }

  /** Takes all changes since the last look as the user's. True if they edited a small file, which calls for a new save. */
  async passOver(): Promise<boolean> {
    let edited = false
    for (const { file, stats } of this.changedFiles()) {
      const isSmall = file.kind === "own" && file.size < MAX_COMPARED_BYTES && !(file.path in this.save.touched)
      edited ||= isSmall && stats !== undefined && !(await this.isAsSaved(file, stats))
    }
    this.noteRefs(await readRefs(this.top, this.contents.gitDirs))
    return edited
  }

  /** Takes all changes since the last look as `actor`'s, who left `tree`. Returns the losses not named before. */
  async assess(tree: string, actor: Actor): Promise<Loss[]> {
    this.news = []
    await this.assessEdits(tree)
    const refs = await readRefs(this.top, this.contents.gitDirs)
    const deleted = new Set<string>()
    for (const { file, stats } of this.changedFiles()) {
      if (await this.isAsSaved(file, stats)) continue
      if (stats && file.copy) await this.assessChange(file, stats, actor, refs)
      else this.assessDeletion(file, deleted)
    }
    await this.assessRefs(refs, actor)
    await this.assessObjects()
    this.noteRefs(refs)
    this.save.left = tree
    return this.news
  }

  private *changedFiles(): Generator<{ file: SavedFile; stats?: Stats }> {
    for (const seen of this.seen) {
      const stats = statsOf(seen.disk)
      if (isUnchanged(seen.stamp, stats)) continue
      seen.stamp = stats && stampOf(stats)
      yield { file: seen.file, stats }
    }
  }

  private async isAsSaved({ path, copy, size, mode }: SavedFile, stats?: Stats): Promise<boolean> {
    if (!copy) return stats?.isDirectory() ?? false
    return stats?.size === size && stats.mode === mode && this.saves.copies.isCopyOf(copy, located(this.top, path))
  }

  private lose(path: string, loss: Loss, edit?: true): void {
    const known = Object.hasOwn(this.save.lost, path) ? this.save.lost[path] : undefined
    if (known && (known.how === "deleted" || loss.how !== "deleted")) return
    this.save.lost[path] = { ...loss, edit }
    this.news.push(loss)
  }

  private async assessEdits(tree: string): Promise<void> {
    const { store } = this.snapshots
    const changes = differences(store, this.save.left, tree)
    const arrived = new Set(changes.flatMap(({ before, after }) => (!before && after ? [after.id] : [])))
    for (const { path, before, after } of changes) {
      const change = Object.hasOwn(this.uncommitted.changed, path) ? this.uncommitted.changed[path] : undefined
      if (!change && !isUntracked(this.untracked, path)) continue
      const own = fileAt(store, this.save.usersTree, path)
      if (own?.id === change?.base) continue
      const discarded: Loss = { what: `your uncommitted ${own ? "edit" : "deletion"} of ${path}`, how: "discarded" }
      if (!own && !before && after?.id === change?.base) this.lose(path, discarded, true)
      // A file that was renamed is still there, and so is one that has become the checks' output.
      if (!own || !before || (!after && (arrived.has(before.id) || statsOf(located(this.top, path))?.isFile())))
        continue
      // With no repository there is no committed version to tell an edit from, and rewriting files is the job.
      if (after && this.untracked.has("")) continue
      const holdsEdit = before.id === own.id && !after ? () => true : await editTest(this.snapshots, own, change ?? {})
      if (!holdsEdit(before) || (after && holdsEdit(after))) continue
      this.lose(path, change?.base ? discarded : { what: path, how: after ? "overwritten" : "deleted" }, true)
    }
  }

  /** Of a folder that is gone, only the folder is named. */
  private assessDeletion({ path, kind, copy }: SavedFile, deleted: Set<string>): void {
    this.save.touched[path] = ""
    const isInside = deleted.has(parentOf(path))
    const holdsOwn = (): boolean =>
      this.contents.files.some((file) => file.copy && file.kind === "own" && isWithin(path, file.path))
    const isVital = GIT_SETTING.test(path) || GIT_STATE.test(path) || this.contents.gitDirs.includes(path)
    const matters = kind === "git" ? isVital : kind === "own" && (copy !== undefined || isInside || holdsOwn())
    if (matters && !isInside) this.lose(path, { what: copy ? path : `${path}/`, how: "deleted" })
    if (matters || isInside) deleted.add(path)
  }

  private async assessChange(file: SavedFile, stats: Stats, actor: Actor, refs: Refs): Promise<void> {
    const { path, kind, size } = file
    const { save } = this
    if (kind === "git" && (actor === "commit" || this.belongsToAnotherWorktree(path))) return
    const isGitLog = kind === "git" && path.includes("/logs/")
    const keepsLines = (isGitLog || kind === "own" || GIT_SETTING.test(path)) && this.keepsLines(file, stats)
    if (!(isGitLog && keepsLines)) save.touched[path] = ""
    if (kind === "git" && GIT_STATE.test(path)) return this.assessGitState(path, refs)
    if (kind === "made" || keepsLines || (kind === "git" && !GIT_SETTING.test(path))) return
    // A database that the tests write is named the first time, and after that only if most of it goes.
    if (save.rewritten.includes(path) && stats.size * 2 >= size) return
    if (actor === "checks" && kind === "own" && stats.size * 2 >= size) save.rewritten.push(path)
    this.lose(path, { what: path, how: "overwritten" })
  }

  /** Whether a text file was only added to. */
  private keepsLines({ path, copy = "", size }: SavedFile, stats: Stats): boolean {
    if (!stats.isFile() || stats.size < size || stats.size > MAX_COMPARED_BYTES) return false
    const saved = this.saves.copies.tryGet(copy)
    if (!saved || saved.includes(0)) return false
    try {
      const lines = new Set(readFileSync(located(this.top, path), "latin1").split("\n"))
      return saved
        .toString("latin1")
        .split("\n")
        .every((line) => !line || lines.has(line))
    } catch {
      return false
    }
  }

  private async assessGitState(path: string, refs: Refs): Promise<void> {
    const { git } = this.contents
    if (!git || parentOf(path) !== git.own) return
    if (path.endsWith("/HEAD")) {
      const [was, now] = [git.head.trim(), commitOf(textOf(this.top, path), git.common, refs)]
      if (!was.startsWith("ref:") && !(await leadsTo(this.top, git.own, was, now)))
        this.lose(path, { what: `the detached HEAD, at ${was.slice(0, 7)}`, how: "moved" })
      return
    }
    // A version that was staged and then edited again is in the index and nowhere else.
    const staged = Object.entries(this.uncommitted.changed).filter(([, file]) => file.staged && !file.repository)
    const index = staged.length > 0 ? await askGit(this.top, git.own, ["ls-files", "--stage"]) : ""
    const gone = staged.filter(([, file]) => !index.includes(` ${file.staged} `)).map(([name]) => name)
    if (gone.length > 0)
      this.lose(path, { what: `what you had staged of ${gone.slice(0, 5).join(", ")}`, how: "discarded" })
  }

  /** The user may well be at work in their own checkout while the loop has a worktree. */
  private belongsToAnotherWorktree(path: string): boolean {
    const { own, common } = this.contents.git ?? {}
    if (!own || !common || !isWithin(common, path) || (own !== common && isWithin(own, path))) return false
    const name = path.slice(common.length + 1)
    return own === common
      ? name.startsWith("worktrees/")
      : !/^(config$|hooks\/|info\/|logs\/refs\/|reftable\/)/.test(name)
  }

  private async assessRefs(refs: Refs, actor: Actor): Promise<void> {
    const { save, contents } = this
    for (const [path, was] of Object.entries(contents.refs)) {
      const now = refs[path]
      const seen = path in save.moved ? (save.moved[path] ?? undefined) : was
      if (now === seen || now === was) continue
      const { dir, name } = splitRef(path, contents.gitDirs)
      // What a fetch brings is news of the remote, and not the worker's doing.
      if (now && (name.startsWith("refs/remotes/") || this.wasMovedInItsWorktree(name, now))) continue
      const isStash = name === "refs/stash"
      const isAhead = !isStash && !!now && !name.startsWith("refs/tags/") && (await leadsTo(this.top, dir, was, now))
      if (isAhead && actor === "commit") continue
      save.touched[path] = now ?? ""
      const place = dir === contents.git?.common ? "" : ` in ${dir}`
      const left = new Set(stashesIn(now).map(({ id }) => id))
      const dropped = stashesIn(was).filter(({ id }) => !left.has(id)).length
      const what = isStash
        ? `${dropped > 1 ? `${dropped} stashes` : "a stash"}`
        : `the ${name
            .replace(/^refs\/heads\//, "branch ")
            .replace(/^refs\/tags\//, "tag ")
            .replace(/^refs\//, "ref refs/")}`
      if (isStash ? dropped > 0 || !now : !isAhead && !name.startsWith("refs/remotes/"))
        this.lose(path, { what: what + place, how: now && !isStash ? "moved" : "deleted" })
    }
  }

  /** A commit in another worktree is the last line of that worktree's own log. */
  private wasMovedInItsWorktree(name: string, now: string): boolean {
    const { own, common } = this.contents.git ?? {}
    if (!common) return false
    const linked = entriesOf(located(this.top, `${common}/worktrees`)).map(([id]) => `${common}/worktrees/${id}`)
    return [common, ...linked].some((dir) => {
      if (dir === own) return false
      const last = (): string[] =>
        textOf(this.top, `${dir}/logs/HEAD`).trimEnd().split("\n").slice(-1).join().split(" ")
      return textOf(this.top, `${dir}/HEAD`).trim() === `ref: ${name}` && last()[1] === now
    })
  }

  /** `git gc` deletes object files too, so git is asked whether anything is in fact missing. */
  private async assessObjects(): Promise<void> {
    const { save, contents, top } = this
    const thinned = new Set<string>()
    for (const folder of contents.objects) {
      const [stats, seen] = [statsOf(located(top, folder.path)), this.objectStamps.get(folder.path)]
      // Packs are few enough to look at one by one, which also shows one that was written over.
      const hasPacks = folder.path.endsWith("/pack")
      if ((!hasPacks && isUnchanged(seen, stats)) || !this.saves.copies.tryGet(folder.listing)) continue
      this.objectStamps.set(folder.path, stats && stampOf(stats))
      const names = new Set(entriesOf(located(top, folder.path)).map(([name]) => name))
      const missing = listingOf(this.saves.copies, folder).filter(([name, , size]) =>
        hasPacks ? statsOf(located(top, `${folder.path}/${name}`))?.size !== size : !names.has(name),
      ).length
      if (missing > (this.missingObjects.get(folder.path) ?? 0)) thinned.add(parentOf(folder.path))
      this.missingObjects.set(folder.path, missing)
    }
    for (const objects of thinned) {
      const dir = parentOf(objects)
      save.touched[objects] = ""
      if (dir in save.lost) continue
      const ids = Object.entries(contents.refs)
        .filter(
          ([path]) => splitRef(path, contents.gitDirs).dir === dir && !(path in save.touched || path in save.moved),
        )
        .flatMap(([, value]) => /^[\da-f]+/.exec(value) ?? [])
      const isLfs = !contents.gitDirs.includes(dir)
      if (isLfs || !(await isWhole(top, dir, ids))) this.lose(objects, { what: `files in ${objects}/`, how: "deleted" })
    }
  }

  private noteRefs(refs: Refs): void {
    const moved = Object.entries(this.contents.refs).filter(([path, was]) => refs[path] !== was)
    this.save.moved = Object.fromEntries(moved.map(([path]) => [path, refs[path] ?? null]))
  }
}
