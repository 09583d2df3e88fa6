// Parking a part, with its work saved and out of the tree, and taking it up again.

import type { Outset, Parked, WorkMove } from "../../core/composition/events.js"
import { isLoop, isWithin, itemOf, loopsIn, type Part, plannedLoops } from "../../core/composition/parts.js"
import { own } from "../../core/composition/state.js"
import { shortReasonOf } from "../../core/endings.js"
import type { TakenUp, TestFile } from "../../core/events.js"
import type { Exit } from "../../core/results.js"
import type { State } from "../../core/state.js"
import { firstLine, listed } from "../../plan/wording.js"
import { LOOP_FOLD } from "../../state/fold.js"
import { post } from "../../state/inbox.js"
import { openJournal, readJournal } from "../../state/journal.js"
import { mergeTrees } from "../../workspace/merge.js"
import type { Store } from "../../workspace/store.js"
import { differences, edited, fileAt, sameEntry } from "../../workspace/trees.js"
import { commitRemoval } from "../commits.js"
import { isIn, withFiles } from "../first-tests/files.js"
import { takeMessages } from "../people.js"
import { dirOf, ledgerOf, listsIn, type PartsContext, type Placement, workspaceOf } from "./context.js"
import { noteFailure } from "./outage.js"
import { subjectOf } from "./run-part.js"
import { loopsAt, termsOf } from "./stock.js"
import { completeMove, openTree, type PartPlace, withoutWork, workspaceAt } from "./work-tree.js"

const NO_WORK = { base: "", tree: "" }
const DIFF_CHARS = 12_000

/** Notes where the work on `part` begins. */
export async function begin(ctx: PartsContext, where: Placement, part: Part): Promise<void> {
  await makeRoom(ctx, where, part)
  await noteOutset(ctx, placeOf(ctx, where, part), part.path)
}

/** The work of a unit inside another is committed, and stays in the tree whatever becomes of the outer one. */
export async function beginOuterAnew(ctx: PartsContext, { path, scope }: Part): Promise<void> {
  for (const { path: outer } of scope.units) {
    const outset = outer === path ? undefined : own(ctx.journal.state.underway, outer)
    if (outset) await noteOutset(ctx, outset, outer)
  }
}

export async function park(ctx: PartsContext, part: Part, exit: Exit): Promise<void> {
  const { session, journal } = ctx
  const { path } = part
  const kept = { ...session.redactor.json({ exit, id: itemOf(part)?.item.fields.id }), terms: termsOf(ctx, part) }
  const aside = ctx.unmerged.has(path)
  if (aside) {
    const states = statesOf(ctx, part.path)
    const [base = "", tree = base] = [states[0]?.opening?.tree, states.at(-1)?.tree]
    journal.record({ type: "parked", path, parked: { ...kept, base: base || tree, tree, aside } })
  } else await setAside(ctx, path, kept)
  ctx.parkedNow.add(path)
  const { base, tree } = own(journal.state.parked, path) as Parked
  const work = base === tree ? "" : `\nIts work is saved${aside ? "" : ", and has been taken out of the tree"}.`
  if (part.unit?.keepGoing) ctx.warn(`Parked ${shortReasonOf(exit)}${work}`)
  noteFailure(ctx, part, exit)
}

/** The unfinished work of a part that has left the plan would otherwise be committed as another's. */
export function setAsideRemoved(ctx: PartsContext): Promise<void> {
  const holds = (part: Part, path: string): boolean =>
    part.path === path ||
    (!isLoop(part) && isWithin(path, part.path) && (part.parts?.some((inner) => holds(inner, path)) ?? true))
  return setAsideOthers(ctx, (path) => !holds(ctx.whole, path))
}

/** Takes out the work of the units that are under way and that `isOther` picks. Each goes on if it is reached again. */
export async function setAsideOthers(ctx: PartsContext, isOther: (path: string) => boolean): Promise<void> {
  const { state } = ctx.journal
  for (const path of Object.keys(state.underway).filter(isOther).sort()) {
    if (!own(state.underway, path)) continue
    const exit: Exit = { settled: false, cause: "yield", reason: `${path}: It was set aside for another part.` }
    await setAside(ctx, path, { exit, terms: "", retry: true })
    const { base, tree } = own(state.parked, path) as Parked
    if (base !== tree)
      ctx.warn(`The unfinished work on ${path} has been taken out of the tree. It is saved as ${tree.slice(0, 12)}.`)
  }
}

/** Brings the part's work back on top of what has been done since. Its loops keep their histories. */
export async function unpark(ctx: PartsContext, where: Placement, part: Part): Promise<void> {
  const { journal, results } = ctx
  const { path } = part
  const parked = own(journal.state.parked, path) as Parked
  // What is asked of it may have been reworded, and the saved work is for the old words.
  const entered = loopsIn(part).filter((loop) => own(journal.state.entered, loop.path) !== undefined)
  const isSame = entered.every((loop) => [subjectOf(loop), ""].includes(own(journal.state.entered, loop.path) ?? ""))
  if (!parked.aside) await makeRoom(ctx, where, part)
  const { move, outset, note, ...taken } = parked.aside
    ? NOT_MOVED
    : await broughtBack(ctx, where, part, isSame ? parked : NO_WORK)
  if (note) ctx.warn(`${path}: ${firstLine(note)}`)
  ctx.sortMail()
  for (const loop of loopsAt(ctx, path)) {
    const dir = dirOf(ctx.session, { path: loop })
    const own = openJournal(dir, LOOP_FOLD)
    try {
      // A gate is asked again whenever the rounds start again, and its answer would be lost.
      const renew = parked.renew === true && own.state.question?.kind !== "gate"
      // An answer is about the tree that it was asked on, so it is taken before that changes.
      if (own.state.run) takeMessages({ dir, journal: own })
      own.record({ type: "taken-up", renew, ...taken })
    } finally {
      own.close()
    }
    if (note && !own.state.last?.verdict.ok) post(dir, { type: "note", text: note })
    journal.record({ type: "unmet", path: loop, sameWork: true })
  }
  for (const stopped of results.stops.keys()) if (isWithin(stopped, path)) results.stops.delete(stopped)
  journal.record({ type: "unparked", path, outset, move })
  if (move) await completeMove(ctx, path, move)
}

type RestoredWork = Pick<TakenUp, "trees" | "sameWork"> & { move?: WorkMove; outset?: Outset; note?: string }

const NOT_MOVED: RestoredWork = {}

/** The tree never holds conflict markers: a file that does not merge stays as it is, and the worker is shown its old change. */
async function broughtBack(
  ctx: PartsContext,
  where: Placement,
  part: Part,
  { base, tree: saved }: Pick<Parked, "base" | "tree">,
): Promise<RestoredWork> {
  const place = placeOf(ctx, where, part)
  const { snapshots, tree: from, original } = await openTree(ctx, place, { repin: true })
  const { store } = snapshots
  const hasWork = base !== saved && store.has(base) && store.has(saved)
  const { clean, conflicts } = hasWork ? await mergeTrees(store, base, from, saved) : { clean: [], conflicts: [] }
  const tree = edited(store, from, clean)
  const work = hasWork ? differences(store, base, saved) : []
  const sameWork = work.every(({ path, after }) => sameEntry(after, fileAt(store, tree, path)))
  const tests = firstTestsIn(ctx, part.path, store, tree)
  const move = { ...place, from, tree, original: withFiles(store, original, tests) }
  const outset = { ...place, tree: from, original }
  const brought = { move, outset, trees: { baseline: withFiles(store, from, tests), tree }, sameWork }
  if (conflicts.length === 0) return brought
  const paths = conflicts.map(({ path }) => path)
  const lost = edited(
    store,
    base,
    paths.map((path) => [path, fileAt(store, saved, path)] as const),
  )
  const diff = await snapshots.diff(base, lost, { maxChars: DIFF_CHARS })
  const note = `Its earlier changes to ${listed(paths)} no longer fit, and were not brought back.\nThey were:\n${diff}`
  return { ...brought, note }
}

async function setAside(ctx: PartsContext, path: string, kept: Omit<Parked, "base" | "tree">): Promise<void> {
  const { session, journal } = ctx
  const outset = own(journal.state.underway, path)
  if (!outset) return journal.record({ type: "parked", path, parked: { ...kept, ...NO_WORK } })
  const now = await openTree(ctx, outset)
  const { store } = now.snapshots
  // The new files of a loop that is met count as original, like the user's.
  const accepted = statesOf(ctx, path).flatMap(({ opening, last }) =>
    opening && last?.verdict.ok ? differences(store, opening.tree, last.tree) : [],
  )
  // So do its tests that were written first, which would be red for every part after it.
  const written = new Set(firstTestsIn(ctx, path, store, now.tree).map(({ path }) => path))
  const left = withoutWork(now, outset, {
    spared: listsIn(ctx, { moves: session.moves }, workspaceAt(ctx, outset), path),
    isAccepted: (name, entry) =>
      written.has(name) || accepted.some((change) => change.path === name && sameEntry(change.after, entry)),
  })
  const move = { ...outset, ...left, from: now.tree }
  journal.record({ type: "parked", path, parked: { ...kept, base: left.tree, tree: now.tree }, move })
  await completeMove(ctx, path, move)
  if (left.tree !== now.tree) await commitRemoval(session, path)
}

/** No other unit's unfinished work may be in the tree, or it would be verified and committed with this one's. */
async function makeRoom(ctx: PartsContext, where: Placement, part: Part): Promise<void> {
  const { underway } = ctx.journal.state
  const { workspace } = placeOf(ctx, where, part)
  await setAsideOthers(ctx, (path) => own(underway, path)?.workspace === workspace && !isWithin(part.path, path))
}

async function noteOutset(ctx: PartsContext, place: PartPlace, path: string): Promise<void> {
  const { seen, original, watching } = ledgerOf(ctx.session, workspaceAt(ctx, place)).ledger.entries
  // Once a loop of this run has looked at the tree, the ledger has it, and any later change is known for the user's.
  const isKnown = ctx.looked.has(place.workspace) && seen && original && !watching
  const now = isKnown ? { tree: seen, original } : await openTree(ctx, place)
  ctx.looked.add(place.workspace)
  ctx.journal.record({
    type: "began",
    path,
    workspace: place.workspace,
    loop: place.loop,
    tree: now.tree,
    original: now.original,
  })
}

function placeOf(ctx: PartsContext, where: Placement, part: Part): PartPlace {
  const [first] = [...loopsIn(part), ...plannedLoops(part)] as [ReturnType<typeof loopsIn>[0]]
  // As the plan has it, so that it is found again if the project is moved.
  const workspace = where.aside ? workspaceOf(ctx, where, first) : first.plan.workspace
  return { workspace, loop: loopsIn(part)[0]?.path ?? part.path }
}

function firstTestsIn(ctx: PartsContext, path: string, store: Store, tree: string): TestFile[] {
  const written = statesOf(ctx, path).flatMap(({ firstTests }) => firstTests?.files ?? [])
  return written.filter((file) => isIn(store, tree, file))
}

function statesOf(ctx: PartsContext, path: string): State[] {
  return loopsAt(ctx, path).map((loop) => readJournal(dirOf(ctx.session, { path: loop }), LOOP_FOLD).state)
}
