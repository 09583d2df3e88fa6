import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs"
import { basename, delimiter, dirname, isAbsolute, join } from "node:path"
import { shortageOf } from "../state/shortage.js"
import { instructionsAt } from "./kinds.js"
import { mirrorIgnored } from "./mirror.js"
import { childOf, inTree, onDisk } from "./names.js"
import { isRepository } from "./repository.js"
import { runGit } from "./run-git.js"
import { openScratch } from "./scratch.js"
import type { Snapshots } from "./snapshots.js"
import { type Entry, FOLDER, type Store } from "./store.js"
import { edited, entryAt, filesOf } from "./trees.js"

export interface View {
  top: string
  /** The workspace, in the view. */
  cwd: string
  /** `env` with its search paths, such as an activated virtualenv's, pointing into the view. */
  env(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv
  dispose(): Promise<void>
}

export interface ViewOptions {
  /** Absolute paths, in the real tree, of files and folders to leave out. */
  hide?: string[]
  /** Files, relative to the top, that are to be as `tree` has them even though they lie in an ignored place. */
  exact?: string[]
  /** Agents' instruction files get `.inert` after their names, for a program that cannot be told not to load them. */
  inert?: boolean
}

/** A view with more objects than this borrows them from the store, which a sandbox may mask. */
const MAX_COPIED_OBJECTS = 5000
const WRITERS = 8

/** A disposable copy of `tree` in the temp folder, with the work tree's ignored files and dependencies beside it. */
export async function openView(snapshots: Snapshots, tree: string, options: ViewOptions = {}): Promise<View> {
  const { store } = snapshots
  const scratch = await openScratch()
  try {
    // Tools take a project's name from its folder.
    const top = join(scratch.dir, basename(snapshots.top) || "tree")
    const cwd = join(top, inTree(snapshots.top, snapshots.workspace) ?? "")
    const hidden = snapshots.pathsOf(options.hide ?? [])
    const removals = hidden.map((path) => [path, undefined] as const)
    const visible = edited(store, tree, removals)
    const shown = options.inert ? withInertInstructions(store, visible) : visible
    const objects = await writeTree(store, shown, top)
    mkdirSync(cwd, { recursive: true })
    const { ignored } = await snapshots.outsiders()
    const mirrored = options.inert ? ignored.filter(({ path }) => !instructionsAt(path)) : ignored
    await mirrorIgnored({ from: snapshots.top, to: top, omit: [...hidden, ...(options.exact ?? [])] }, mirrored)
    linkOuterPackages(snapshots.top, scratch.dir)
    if (isRepository(snapshots.top)) await commitView(store, shown, top, objects)
    return { top, cwd, env: (env) => redirected(env, snapshots.top, top), dispose: scratch.dispose }
  } catch (error) {
    await scratch.dispose()
    throw shortageOf(error, scratch.dir) ?? error
  }
}

function withInertInstructions(store: Store, tree: string): string {
  const paths = new Set(Array.from(filesOf(store, tree)).flatMap(([path]) => instructionsAt(path) ?? []))
  const moves = [...paths].flatMap((path) => [
    [path, undefined] as const,
    [`${path}.inert`, entryAt(store, tree, path)] as const,
  ])
  return edited(store, tree, moves)
}

/** Returns the ids of all that was written. Creating files is most of a view's cost, so several threads share it. */
async function writeTree(store: Store, tree: string, top: string): Promise<string[]> {
  const objects: string[] = []
  function* filesUnder(id: string, path: string): Generator<[Entry, string]> {
    mkdirSync(onDisk(top, path))
    objects.push(id)
    for (const [name, entry] of store.folder(id)) {
      if (entry.mode === FOLDER) yield* filesUnder(entry.id, childOf(path, name))
      else yield [entry, childOf(path, name)]
    }
  }
  // A writer that fails closes the generator, which stops the others.
  const files = filesUnder(tree, "")
  const writers = Array.from({ length: WRITERS }, async () => {
    for (const [entry, path] of files) {
      objects.push(entry.id)
      await store.writeOut(entry, onDisk(top, path))
      await store.pause()
    }
  })
  await Promise.allSettled(writers)
  await Promise.all(writers)
  return objects
}

/** Node looks for packages in the folders above the tree as well. */
export function linkOuterPackages(top: string, above: string): void {
  for (let dir = top; dir !== dirname(dir); dir = dirname(dir)) {
    const packages = join(dirname(dir), "node_modules")
    if (!existsSync(packages)) continue
    symlinkSync(packages, join(above, "node_modules"), "junction")
    return
  }
}

/** Makes the view a repository of its own with one commit, so that `git grep` and `git status` work there. */
async function commitView(store: Store, tree: string, top: string, objects: string[]): Promise<void> {
  const author = "untilmet <untilmet@localhost> 0 +0000"
  const commit = store.put("commit", Buffer.from(`tree ${tree}\nauthor ${author}\ncommitter ${author}\n\nThe work\n`))
  const git = join(top, ".git")
  for (const part of ["objects/info", "refs/heads"]) mkdirSync(join(git, part), { recursive: true })
  writeFileSync(join(git, "HEAD"), "ref: refs/heads/view\n")
  writeFileSync(join(git, "refs/heads/view"), `${commit}\n`)
  const borrows = objects.length > MAX_COPIED_OBJECTS
  if (borrows) writeFileSync(join(git, "objects/info/alternates"), `${store.objects}\n`)
  for (const id of new Set([commit, ...objects])) {
    if (!borrows || !existsSync(store.pathOf(id))) await store.copyTo(id, join(git, "objects"))
  }
  // Git refuses a few names that a folder can hold, such as `.GIT`. The view then has no index, and is still of use.
  await runGit(["read-tree", "HEAD"], { cwd: top, isolated: true, answers: [128] })
}

export function redirected(env: NodeJS.ProcessEnv, from: string, to: string): NodeJS.ProcessEnv {
  const move = (dir: string): string => {
    const path = isAbsolute(dir) ? inTree(from, dir) : undefined
    return path === undefined ? dir : join(to, path)
  }
  const result = { ...env }
  for (const name of ["PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH"]) {
    if (env[name]) result[name] = env[name].split(delimiter).map(move).join(delimiter)
  }
  return result
}
