// Taking one part's work out of the tree and putting it back, with the ledger kept true of whose each change is.
import { join, resolve } from "node:path"
import { Ledger } from "../../bar/ledger.js"
import type { Outset, WorkMove } from "../../core/composition/events.js"
import { own } from "../../core/composition/state.js"
import { onlyAdds } from "../../language/lists/changes.js"
import { bareLoop, FILE_LIMITS } from "../../plan/defaults.js"
import { ownOutputFiles } from "../../process/own-output.js"
import { treeDir } from "../../state/paths.js"
import { openGuard } from "../../verify/open.js"
import type { PathEdit } from "../../workspace/merge.js"
import { treeTop } from "../../workspace/repository.js"
import { noteEngineEdit } from "../../workspace/saved/keeper.js"
import { openSnapshots, type Snapshots } from "../../workspace/snapshots.js"
import type { Entry, Store } from "../../workspace/store.js"
import { differences, edited, fileAt, sameEntry } from "../../workspace/trees.js"
import { moved } from "../placement.js"
import { dirOf, listsIn, type PartsContext } from "./context.js"

export interface PartTree extends Pick<Outset, "tree" | "original"> {
  snapshots: Snapshots
  ledger: Ledger
}

export type PartPlace = Pick<Outset, "workspace" | "loop">

/** The tree as it is now, under the ignore rules of the part's own loop. `repin` takes those on disk for its rules first. */
export async function openTree(ctx: PartsContext, place: PartPlace, { repin = false } = {}): Promise<PartTree> {
  const { spec, env, signal } = ctx.session
  const workspace = workspaceAt(ctx, place)
  const folders = {
    workspace,
    treeDir: treeDir(treeTop(workspace), env),
    loopDir: dirOf(ctx.session, { path: place.loop }),
  }
  const exclude = [...spec.memories, ...ownOutputFiles()]
  const snapshots = await openSnapshots({ ...folders, exclude, signal })
  let tree = await snapshots.take()
  if (new Ledger(snapshots.store, folders.treeDir).entries.watching) {
    // A run that was killed left the tree in a worker's hands.
    const never = (): Promise<never> => Promise.reject(new Error("No check is run between parts."))
    const guard = await openGuard({
      ...{ ...folders, snapshots, sealed: [], onlyChecks: true, runCheck: never, runLine: never, runLive: never },
      spec: { ...spec, plan: bareLoop({ text: "" }, FILE_LIMITS) },
      backlogs: {
        paths: [...listsIn(ctx, ctx.session, workspace)].map((path) => join(snapshots.top, path)),
        mayStand: onlyAdds,
      },
    })
    const released = await guard.release(tree)
    tree = released.tree
    for (const notice of released.notices) ctx.warn(notice)
  }
  if (repin) tree = await snapshots.baseline()
  const ledger = new Ledger(snapshots.store, folders.treeDir)
  return { snapshots, ledger, tree, original: ledger.originalOf(tree) }
}

export function workspaceAt({ session }: PartsContext, { workspace }: Pick<Outset, "workspace">): string {
  return moved(resolve(session.spec.root, workspace), session.moves)
}

/**
 * The present tree without what has been done since `outset`, but with the user's edits since. Those are told by being
 * original, which so are the files that `isAccepted`. The paths in `spared` stay as they are.
 */
export function withoutWork(
  { snapshots: { store }, tree, original }: PartTree,
  outset: Outset,
  { spared, isAccepted }: { spared: Set<string>; isAccepted(path: string, entry?: Entry): boolean },
): Pick<Outset, "tree" | "original"> {
  const [files, originals]: [PathEdit[], PathEdit[]] = [[], []]
  for (const { path, before } of differences(store, outset.tree, tree).filter(({ path }) => !spared.has(path))) {
    const [was, is] = [fileAt(store, outset.original, path), fileAt(store, original, path)]
    const isUsers = !sameEntry(was, is) && !isAccepted(path, is)
    files.push([path, isUsers ? is : before])
    originals.push([path, isUsers ? is : was])
  }
  return { tree: edited(store, tree, files), original: edited(store, original, originals) }
}

/** Carries out a move that the journal holds. A file that the user has edited since it was recorded is left alone. */
export async function completeMove(ctx: PartsContext, path: string, move: WorkMove): Promise<void> {
  const { snapshots, ledger, tree, original } = await openTree(ctx, move)
  const { store } = snapshots
  const changes = differences(store, move.from, move.tree).filter(({ path, before, after }) =>
    [before, after].some((entry) => sameEntry(entry, fileAt(store, tree, path))),
  )
  const paths = changes.map(({ path }) => path)
  const seen = taking(store, tree, move.tree, paths)
  // Work that was met and is parked with its unit takes its tests along.
  const isParking = own(ctx.journal.state.parked, path) !== undefined
  const leaving = changes.filter(
    ({ path, before }) => isParking && ledger.met && sameEntry(before, fileAt(store, ledger.met, path)),
  )
  const met = ledger.metWith(leaving.map(({ path, after }) => [path, after]))
  // The ledger goes first: should the files not follow, it errs towards calling them the worker's.
  // It counts as an edit, or the tests that go with the part would seem to have gone missing.
  ledger.save({ seen, met, original: taking(store, original, move.original, paths), edits: ledger.entries.edits + 1 })
  noteEngineEdit(treeDir(snapshots.top, ctx.session.env), store, tree, seen)
  const { blocked } = await snapshots.restore(seen)
  if (blocked.length > 0)
    ctx.warn(`Not written, because an ignored file is in the way: ${blocked.slice(0, 10).join(", ")}.`)
  ctx.journal.record({ type: "moved", path })
}

function taking(store: Store, tree: string, other: string, paths: string[]): string {
  return edited(
    store,
    tree,
    paths.map((path): PathEdit => [path, fileAt(store, other, path)]),
  )
}
