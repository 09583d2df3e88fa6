// The sealed bar: files that a worker may not change, and that are put back if it does.
import { mkdirSync, rmSync } from "node:fs"
import { basename, dirname, join, relative, resolve, sep } from "node:path"
import { LoopError } from "../errors.js"
import { describeCheck, isShellCheck, isUnseen } from "../plan/checks.js"
import type { LoopSpec } from "../plan/functions.js"
import { hashOf } from "../plan/hash.js"
import type { LoopPlan } from "../plan/plan.js"
import { listed } from "../plan/wording.js"
import { generatedKind, isBuildFolder, isBuiltFile, isDisposable } from "../workspace/kinds.js"
import { childOf, inTree, onDisk } from "../workspace/names.js"
import { realPath } from "../workspace/repository.js"
import { entriesOf, type Outsider } from "../workspace/scan.js"
import type { Snapshots } from "../workspace/snapshots.js"
import { statsOf } from "../workspace/stamps.js"
import type { Entry } from "../workspace/store.js"
import { differences, edited, pathsIn, sameEntry } from "../workspace/trees.js"
import { absolutePath, fromTop, matcher, wholePath } from "./globs.js"
import type { Watching } from "./ledger.js"
import { isNamedLikeBar, isNamedLikeCheck, isTestFolder } from "./names.js"
import { OutwardLinks } from "./outward-links.js"

/** Each is a mount in the sandbox. Protected files past this are guarded by being put back. */
const MAX_MOUNTS = 200
const MAX_SEALED_FILES = 20_000

interface SealContext {
  spec: LoopSpec<LoopPlan>
  workspace: string
  snapshots: Snapshots
  loopDir: string
  /** Absolute paths of the loop file, prompt files, skills, scorecards and knowledge. */
  sealed: string[]
  sealedTests?(): string[]
}

export interface Breach {
  /** Absolute. */
  path: string
  before?: Entry
  after?: Entry
}

export class Seals {
  readonly protect: string[]
  private readonly place: { top: string; workspace: string }
  private readonly links: OutwardLinks
  private ignoredBefore?: Set<string>
  private readonly hashes = new Map<string, { stamp: string; entry: Entry }>()

  constructor(private readonly ctx: SealContext) {
    this.place = { top: ctx.snapshots.top, workspace: ctx.workspace }
    this.links = new OutwardLinks(ctx.snapshots.store, this.place.top)
    this.protect = fromTop(this.place, ctx.spec.plan.protect)
  }

  async hash(): Promise<string> {
    const files = await this.filesIn(this.ctx.sealed.map(realPath))
    return hashOf([...files.values()].map(({ id }) => id).sort())
  }

  /** The bar as it is now. Protected paths that are no tree, being ignored or outside it, are sealed file by file. */
  async watching(tree: string): Promise<Watching> {
    const { ignored } = this.protect.length > 0 ? await this.ctx.snapshots.outsiders() : { ignored: [] }
    const isProtected = matcher(this.protect)
    const beside = ignored.filter(
      ({ path, folder }) => isProtected(path) && !(folder && generatedKind(this.place.top, path)),
    )
    const whole = this.ctx.spec.plan.protect
      .flatMap((glob) => wholePath(this.place, glob) ?? [])
      .filter((path) => {
        const name = inTree(this.place.top, path)
        return name === undefined || ignored.some((outsider) => outsider.folder && name.startsWith(`${outsider.path}/`))
      })
    const named = [
      ...this.ctx.sealed,
      ...(this.ctx.sealedTests?.() ?? []),
      ...this.hidden(tree),
      ...whole,
      ...this.linkedBar(tree),
      ...beside.map(({ path }) => join(this.place.top, path)),
    ]
    this.ignoredBefore = new Set(await this.ignoredProtected())
    const paths = [...new Set(named.flatMap((path) => [path, realPath(path)]))]
    return { paths, files: [...(await this.filesIn(paths))], protect: this.protect }
  }

  /** What has changed of the bar between `before`, when `watching` was taken, and `tree`. `byWorker`: it was a worker's turn. */
  async breaches(watching: Watching, before: string, tree: string, byWorker: boolean): Promise<Breach[]> {
    const [was, now] = [new Map(watching.files), await this.filesIn(watching.paths)]
    const { outputs } = now.size > was.size ? await this.ctx.snapshots.outsiders() : { outputs: [] }
    const made = new Set(outputs.map((path) => join(this.place.top, path)))
    const found = new Map<string, Breach>()
    for (const path of new Set([...was.keys(), ...now.keys()])) {
      const breach = { path, before: was.get(path), after: now.get(path) }
      if (!sameEntry(breach.before, breach.after) && (breach.before || !made.has(path))) found.set(path, breach)
    }
    // Checks may write ignored files wherever they like, and would never pass if those were taken away.
    const known = byWorker ? this.ignoredBefore : undefined
    const added = known ? (await this.ignoredProtected()).filter((path) => !known.has(path) && !was.has(path)) : []
    for (const [path, after] of await this.filesIn(added)) found.set(path, { path, after })
    const isProtected = matcher(watching.protect)
    for (const change of watching.protect.length > 0 ? differences(this.ctx.snapshots.store, before, tree) : []) {
      const path = join(this.place.top, change.path)
      if (isProtected(change.path)) found.set(path, { ...change, path })
    }
    return [...found.values()]
  }

  /** Keeps the changed copies aside, puts the sealed ones back, and says so. */
  async putBack(breaches: Breach[], tree: string): Promise<string> {
    const { snapshots, loopDir, workspace } = this.ctx
    const { store, top } = snapshots
    const aside = join(loopDir, "set-aside", hashOf(breaches).slice(0, 12))
    for (const { path, after } of breaches) {
      const copy = join(aside, inTree(top, path) ?? join("outside", hashOf(path).slice(0, 6), basename(path)))
      if (!after || statsOf(copy)) continue
      mkdirSync(dirname(copy), { recursive: true })
      await store.writeOut(after, copy)
    }
    // Through the tree where that can be, since a restore also undoes a folder swapped for a link or a file.
    const edits = breaches.flatMap(({ path, before }) => {
      const name = inTree(top, path)
      return name ? [[name, before] as const] : []
    })
    await snapshots.restore(edited(store, tree, edits))
    const now = await this.filesIn(breaches.map(({ path }) => path))
    for (const { path, before } of breaches.filter((breach) => !sameEntry(breach.before, now.get(breach.path)))) {
      // Every file at or under this path is one of the breaches, and so has been kept aside.
      rmSync(path, { force: true, recursive: true })
      mkdirSync(dirname(path), { recursive: true })
      if (before) await store.writeOut(before, path)
    }
    const names = breaches.map(({ path }) => relative(workspace, path))
    const kept = breaches.some(({ after }) => after) ? ` The changed copy is in ${aside}.` : ""
    return `The sealed bar was changed, and has been put back: ${listed(names, 8)}.${kept}`
  }

  readOnly(tree: string): string[] {
    const { spec, sealed, snapshots } = this.ctx
    const whole = spec.plan.protect.flatMap((glob) => wholePath(this.place, glob) ?? []).filter((path) => statsOf(path))
    const isProtected = matcher(this.protect)
    const files = this.protect.length > 0 ? pathsIn(snapshots.store, tree).filter(isProtected) : []
    const single = files.map((path) => join(snapshots.top, path)).filter((path) => !covers(whole, path))
    return [...sealed, ...(this.ctx.sealedTests?.() ?? []), ...whole, ...single.slice(0, MAX_MOUNTS)]
  }

  hidden(tree: string): string[] {
    const { spec, snapshots } = this.ctx
    const { hide, checks, sources } = spec.plan
    const globs = hide.filter((written) => !wholePath(this.place, written))
    const isHidden = matcher(fromTop(this.place, globs))
    const picked = globs.length > 0 ? pathsIn(snapshots.store, tree).filter(isHidden) : []
    return [
      ...hide.flatMap((written) => wholePath(this.place, written) ?? []),
      ...picked.map((path) => join(snapshots.top, path)),
      ...(checks.some(isUnseen)
        ? sources.map((file) => absolutePath({ ...this.place, workspace: spec.root }, file))
        : []),
    ]
  }

  /** The ignored files that `protect` names, absolute. What tools and builds make is passed over. */
  private async ignoredProtected(): Promise<string[]> {
    if (this.protect.length === 0) return []
    const { top } = this.place
    const isProtected = matcher(this.protect)
    const filesAt = ({ path, folder }: Outsider): string[] => {
      if (!folder) return isProtected(path) && !isBuiltFile(path) && !isDisposable(path) ? [join(top, path)] : []
      const entries = generatedKind(top, path) || basename(path) === ".git" ? [] : entriesOf(onDisk(top, path))
      const names = entries.map(([name]) => name)
      if (isBuildFolder(path, names)) return []
      return entries.flatMap(([name, entry]) => filesAt({ path: childOf(path, name), folder: entry.isDirectory() }))
    }
    return (await this.ctx.snapshots.outsiders()).ignored.flatMap(filesAt)
  }

  /** Where the bar's links lead, outside the tree. */
  private linkedBar(tree: string): string[] {
    const links = this.links.in(tree)
    if (links.length === 0) return []
    const { sealed, spec, workspace } = this.ctx
    const { top } = this.place
    const isProtected = matcher(this.protect)
    const words = spec.plan.checks
      .filter(isShellCheck)
      .flatMap((check) => describeCheck(check).split(/[\s"'`=;&|()<>]+/))
    const named = words.map((word) => resolve(workspace, word))
    const isBar = (path: string): boolean =>
      isProtected(path) || isNamedLikeBar(path) || isNamedLikeCheck(path) || covers(sealed, join(top, path))
    return links.flatMap(({ path, target }) => {
      const inside = statsOf(target)?.isDirectory() ? entriesOf(target).map(([name]) => `${path}/${name}`) : []
      const run = named.filter((word) => covers([join(top, path)], word) && statsOf(realPath(word))?.isFile())
      if (isBar(path) || isTestFolder(path)) return target
      return [...inside.filter(isBar).map((file) => join(top, file)), ...run].map(realPath)
    })
  }

  private async filesIn(paths: string[]): Promise<Map<string, Entry>> {
    const files = new Map<string, Entry>()
    const visit = async (path: string, depth: number): Promise<void> => {
      const stats = statsOf(path)
      if (stats?.isDirectory()) {
        if (depth > 0 && (basename(path) === ".git" || generatedKind(dirname(path), basename(path)))) return
        for (const [name] of entriesOf(path)) await visit(join(path, name), depth + 1)
      } else if (stats?.isFile() || stats?.isSymbolicLink()) {
        const stamp = `${stats.ino} ${stats.size} ${stats.ctimeMs}`
        const known = this.hashes.get(path)
        const entry = known?.stamp === stamp ? known.entry : await this.ctx.snapshots.store.putFile(path, stats)
        // A file written a moment ago can be written again within the same tick of the file clock.
        if (Date.now() - stats.ctimeMs > 2000) this.hashes.set(path, { stamp, entry })
        if (files.set(path, entry).size > MAX_SEALED_FILES) throw tooMany(path)
      }
    }
    for (const path of paths) await visit(path, 0)
    return files
  }
}

export function covers(folders: string[], path: string): boolean {
  return folders.some((folder) => path === folder || path.startsWith(folder + sep))
}

function tooMany(path: string): LoopError {
  return new LoopError(
    "too-many-sealed",
    `Over ${MAX_SEALED_FILES} files are hidden, or protected though they are not in the tree; one is ${path}.`,
    "Name narrower paths under `hide`, `protect` and `knowledge`.",
  )
}
