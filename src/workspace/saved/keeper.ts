import { basename, dirname } from "node:path"
import { listed } from "../../plan/wording.js"
import { during } from "../../process/steps.js"
import { isWithin } from "../names.js"
import { absolute, located, proveCopies } from "../restore.js"
import type { Snapshots } from "../snapshots.js"
import { statsOf } from "../stamps.js"
import type { Store } from "../store.js"
import { differences, edited, entryAt, fileAt, filesOf, sameEntry } from "../trees.js"
import { gatherContents } from "./contents.js"
import { type GitStatus, readUncommitted } from "./edits.js"
import { historiesOf, type Loss, noteSave, readSaveNotes } from "./notes.js"
import { type Save, Saves } from "./saves.js"
import { SAVE_LIMITS } from "./survey.js"
import { type Actor, Watch } from "./watch.js"

export interface KeeperContext {
  snapshots: Snapshots
  treeDir: string
  loopDir: string
  /** The id of the loop, or of the pipeline or flow that it is a part of. */
  owner: string
  /** Absolute paths that the loop's `may write` names. */
  writable?: string[]
  /** Whether a sandbox holds the worker to `readOnly`. */
  confined?: boolean
  signal?: AbortSignal
}

const SUBJECT: Record<Actor, string> = {
  worker: "The worker",
  checks: "A check",
  judge: "A judge",
  rollback: "The rollback",
  commit: "A git hook",
  killed: "The run that was cut short",
}
const MAX_NAMED = 12
const MAX_NOTED = 200
/** Of the user's uncommitted files, the stored copies of this many are read back at each save. */
const MAX_PROVED = 500

/**
 * Saves what the user has before a run, and says what becomes of it. Hold the work tree's lock. Changes between
 * `watch` and `release` are the run's; all others are the user's. Each method returns what to tell the user.
 */
export class Keeper {
  /** Absolute paths of what is too large to save, and so may not be written. */
  readOnly: string[] = []
  private readonly saves: Saves
  private current?: Watch
  private status?: Promise<GitStatus>

  constructor(private readonly context: KeeperContext) {
    this.saves = new Saves(context.treeDir, context.signal)
  }

  /** Starts git on its part of the first save, which then costs no time beside the first snapshot. */
  prepare(): void {
    if (!this.current) this.status ??= readUncommitted(this.context.snapshots.top)
  }

  /** Saves, unless this run has and the user has edited nothing since. `tree` is the latest snapshot. */
  async look(tree: string): Promise<string[]> {
    if (this.current?.save.open) return this.release(tree, "judge")
    if (this.current?.save.left === tree && !(await this.current.passOver())) return []
    const earlier = this.saves.latest()
    const notices = earlier?.save.open ? await this.settle(tree, earlier) : []
    await during("saving your ignored files and uncommitted work", () => this.save(tree, earlier))
    return notices
  }

  /** Looks at what a run that was killed left behind. */
  async settle(tree: string, latest = this.saves.latest()): Promise<string[]> {
    if (!latest?.save.open) return []
    const { save, contents } = latest
    const watch = new Watch(this.context.snapshots, this.saves, save, contents, this.saves.uncommittedOf(save))
    return this.assess(watch, tree, "killed")
  }

  watch(): void {
    if (!this.current) return
    this.current.save.open = true
    this.saves.update(this.current.save)
  }

  async release(tree: string, actor: Actor): Promise<string[]> {
    return this.current ? this.assess(this.current, tree, actor) : []
  }

  /** What is not saved, for before the first turn. */
  warnings(): string[] {
    const { snapshots, confined } = this.context
    const tooLarge = this.current?.contents.tooLarge ?? []
    const isKept = (path: string): boolean => !!confined && this.readOnly.includes(absolute(snapshots.top, path))
    const say = (paths: string[], rest: string): string[] =>
      paths.length > 0
        ? [`Too large to save (the limit is ${limitInWords()}): ${listed(paths, MAX_NAMED)}. ${rest}`]
        : []
    return [
      ...say(tooLarge.filter(isKept), "It is read-only in this run, unless `may write` names it."),
      ...say(
        tooLarge.filter((path) => !isKept(path)),
        "This run can write it, and `loop restore` could not bring it back.",
      ),
    ]
  }

  private async assess(watch: Watch, tree: string, actor: Actor): Promise<string[]> {
    const { save } = watch
    const losses = await during("comparing your ignored files with what was saved", () => watch.assess(tree, actor))
    save.open = false
    this.saves.update(save)
    if (losses.length === 0) return []
    this.saves.keepNamed(save.id)
    const lost = Object.values(save.lost).map(({ what, how }): Loss => ({ what, how }))
    for (const history of historiesOf(dirname(this.context.loopDir), save))
      noteSave(history, save.id, { lost: lost.slice(0, MAX_NOTED), restored: false })
    const each = losses.map(({ what, how }) => `${what} (${how})`)
    const named = listed(each, MAX_NAMED)
    return [
      `${SUBJECT[actor]} destroyed what was there before the run: ${named}. It is saved: \`${restoreCommand(save)}\` brings it back, and leaves the rest of the work as it is.`,
    ]
  }

  private async save(tree: string, earlier: ReturnType<Saves["latest"]>): Promise<void> {
    const { snapshots, loopDir, owner, writable = [] } = this.context
    const { store, top } = snapshots
    const status = this.status ?? readUncommitted(top)
    this.status = undefined
    const since = earlier && { contents: earlier.contents, at: earlier.save.at }
    const contents = await gatherContents(snapshots, this.saves.copies, { earlier: since })
    const uncommitted = await status
    const files = uncommittedFiles(snapshots, tree, uncommitted)
    await proveCopies(snapshots, files)
    const modes = files.map(({ path }) => [path, (statsOf(located(top, path))?.mode ?? 0o644) & 0o7777] as const)
    contents.privateModes = Object.fromEntries(modes.filter(([, mode]) => (mode & 0o044) !== 0o044))

    const loop = basename(loopDir)
    const histories = historiesOf(dirname(loopDir), { loop, owner })
    const firstOf = histories.filter((history) => readSaveNotes(history).length === 0)
    const before = earlier?.save
    const goesOn = before?.owner === owner && !before.wayBack && firstOf.length < histories.length
    const usersChanges = goesOn
      ? differences(store, before.left, tree).map(({ path, after }) => [path, after] as const)
      : []
    const usersTree = goesOn ? edited(store, before.usersTree, usersChanges) : tree
    const fields = { id: this.saves.newId(), owner, loop, tree, usersTree, rewritten: before?.rewritten ?? [] }
    // Only the whole's first save is kept for good. One for each item would make every later save slower.
    const keptFor = firstOf.filter((history) => history === histories.at(-1))
    const held = { contents, uncommitted, earlier: earlier?.contents, firstOf: keptFor }
    const save = this.saves.add(fields, held)
    for (const history of histories) noteSave(history, save.id, {}, { add: true })
    this.current = new Watch(snapshots, this.saves, save, contents, uncommitted)
    const given = writable.map((path) => absolute(path, ""))
    const paths = contents.tooLarge.map((path) => absolute(top, path))
    this.readOnly = paths.filter((path) => !given.some((folder) => isWithin(folder, path) || isWithin(path, folder)))
  }
}

/**
 * Tells the latest save that the engine itself is about to turn the tree `from` into `to`. The next save would otherwise take that
 * for the user's edit, and warn when a worker rewrites its own work. A file that the user has edited since stays theirs.
 */
export function noteEngineEdit(treeDir: string, store: Store, from: string, to: string): void {
  const saves = new Saves(treeDir)
  const save = saves.latest()?.save
  if (!save || !store.has(save.left)) return
  const edits = differences(store, from, to).flatMap(({ path, before, after }) =>
    sameEntry(before, fileAt(store, save.left, path)) ? [[path, after] as const] : [],
  )
  saves.update({ ...save, left: edited(store, save.left, edits) })
}

/** Not a constant, since the first number that is formatted loads the tables of every language. */
function limitInWords(): string {
  return `${SAVE_LIMITS.bytes / 1e9} GB of ignored files, and ${SAVE_LIMITS.files.toLocaleString("en")} files in ignored folders`
}

/** It names the loop by its id, since the loop's file may be among what is lost. */
function restoreCommand({ id, owner }: Pick<Save, "id" | "owner">): string {
  return `loop restore ${id.slice(0, 12)} --loop ${owner}`
}

function uncommittedFiles({ store }: Snapshots, tree: string, status: GitStatus): Parameters<typeof proveCopies>[1] {
  const files: Parameters<typeof proveCopies>[1] = []
  for (const path of [...Object.keys(status.changed), ...status.untracked]) {
    const [entry, file] = [entryAt(store, tree, path), fileAt(store, tree, path)]
    const found = file ? [[path, file] as const] : entry ? filesOf(store, entry.id, path) : []
    for (const [name, before] of found) {
      if (files.length >= MAX_PROVED) return files
      files.push({ path: name, before })
    }
  }
  return files
}
