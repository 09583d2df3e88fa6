// Where a list comes from: a file that its items' workers cannot change, or a command of the user's.
import { copyFileSync, renameSync, writeFileSync } from "node:fs"
import { basename, dirname, join, resolve } from "node:path"
import { isWithin, type ListPart, loopsIn, type PartItem } from "../../core/composition/parts.js"
import { own } from "../../core/composition/state.js"
import { readBytes } from "../../language/files.js"
import { onlyAdds } from "../../language/lists/changes.js"
import { printedBy } from "../../language/lists/command.js"
import { MAX_MEGABYTES } from "../../language/lists/entry.js"
import { markDone } from "../../language/lists/read.js"
import { createSpawn } from "../../process/spawn.js"
import { writing } from "../../state/files.js"
import { readHistory } from "../../state/history.js"
import { inTree } from "../../workspace/names.js"
import { realPath, treeTop } from "../../workspace/repository.js"
import { fileAt, sameEntry } from "../../workspace/trees.js"
import { found, moved, movedEnv } from "../placement.js"
import { dirOf, ledgerOf, type PartsContext, type Placement, workspaceOf } from "./context.js"

export function listPath({ session }: PartsContext, { moves }: Placement, { list }: ListPart): string {
  return found(resolve(session.spec.root, list.file), moves)
}

/** The list as its user has it. After a kill the file may still hold a worker's edit, which the next loop puts back. */
export function listBytes(ctx: PartsContext, where: Placement, step: ListPart): Buffer {
  const path = listPath(ctx, where, step)
  const bytes = readBytes(path, path, MAX_MEGABYTES)
  if (ctx.lists.get(step)?.bytes?.equals(bytes)) return bytes
  const { ledger, store } = ledgerOf(ctx.session, workspaceOf(ctx, where, step))
  const [, entry] = ledger.entries.watching?.files.find(([sealed]) => sealed === realPath(path)) ?? []
  const sealed = entry && store.get(entry.id)
  return !sealed || (takesAdditions(step) && onlyAdds(path, sealed, bytes)) ? bytes : sealed
}

/** A backlog may grow at any moment, even when no sandbox can tell its user's edit from a worker's. */
export function takesAdditions({ list }: ListPart): boolean {
  return list.keepGoing === true || list.tick !== undefined
}

/** Marks the item as done in its file. False if the file no longer holds it. */
export function tickInFile(ctx: PartsContext, where: Placement, { step, item }: PartItem): boolean {
  const [path, bytes] = [listPath(ctx, where, step), listBytes(ctx, where, step)]
  const ticked = markDone(bytes, path, item)
  if (!ticked) return false
  const state = ctx.lists.get(step)
  if (state?.bytes?.equals(bytes)) state.bytes = ticked
  if (ticked === bytes) return true
  const file = realPath(path)
  // Always this name, so that what a kill leaves of it is used up when the tick is made again.
  const draft = join(dirname(file), `.${basename(file)}.tick`)
  writing(file, () => {
    copyFileSync(file, draft)
    writeFileSync(draft, ticked, { flush: true })
    renameSync(draft, file)
  })
  return true
}

/** Whether the worker of any part outside `step` has changed its file. */
export function wasWrittenByWorker(ctx: PartsContext, where: Placement, step: ListPart): boolean {
  const { session, journal } = ctx
  const path = realPath(listPath(ctx, where, step))
  const others = loopsIn(ctx.whole).filter(
    (loop) => !isWithin(loop.path, step.path) && own(journal.state.entered, loop.path),
  )
  return others.some((loop) => {
    const workspace = workspaceOf(ctx, where, loop)
    const [name, { store }] = [inTree(treeTop(workspace), path), ledgerOf(session, workspace)]
    const { attempts, state } = readHistory(dirOf(session, loop))
    if (name === undefined) return loop.plan.mayWrite.length > 0
    const versions = [attempts[0]?.before, ...attempts.map(({ tree }) => tree)].flatMap((tree) => tree ?? [])
    const [first, ...later] = versions.map((tree) => (store.has(tree) ? fileAt(store, tree, name) : undefined))
    // A file that git ignores is in no snapshot.
    if (!first) return later.some(Boolean) || state.last?.ignoredChanges.length !== 0
    const isWorkers = (n: number): boolean => !sameEntry(fileAt(store, attempts[n]?.before ?? "", name), later[n])
    return later.some((_, n) => isWorkers(n))
  })
}

export function runListCommand(
  { session }: PartsContext,
  { moves }: Placement,
  step: ListPart,
  command: string,
): Promise<string> {
  const { spec, dir, signal, redactor } = session
  const [cwd, env] = [moved(resolve(spec.root, step.workspace), moves), movedEnv(session.env, moves)]
  const spawn = createSpawn(join(dir, "processes"))
  return printedBy(command, { step: step.path, cwd, env, spawn, signal, redact: redactor.text })
}
