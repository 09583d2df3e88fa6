import { dirname, join, resolve } from "node:path"
import { Ledger } from "../../bar/ledger.js"
import type { Situation } from "../../core/composition/decide.js"
import type { CompositionEvent, Outline, StoredItem } from "../../core/composition/events.js"
import {
  type GroupPart,
  isLoop,
  isWithin,
  type ListPart,
  type Part,
  pathOf,
  plannedLists,
  plannedLoops,
} from "../../core/composition/parts.js"
import type { PartResults } from "../../core/composition/results.js"
import type { Composition } from "../../core/composition/state.js"
import type { LoopSpec } from "../../plan/functions.js"
import { hashOf } from "../../plan/hash.js"
import type { EventEnvelope, LoopEventBody } from "../../state/events.js"
import type { Journal } from "../../state/journal.js"
import { loopId, treeDir } from "../../state/paths.js"
import { inTree } from "../../workspace/names.js"
import { realPath, treeTop } from "../../workspace/repository.js"
import { Store } from "../../workspace/store.js"
import type { PartOptions, Run, RunOptions, SharedBudget, StartOptions } from "../options.js"
import { found, moved, type PlacementChange } from "../placement.js"
import type { Reporter } from "../reporter.js"
import type { Session } from "../session.js"

export type CompositionJournal = Journal<Composition, CompositionEvent>

/** All that the effects of one run of a pipeline or flow work with. */
export interface PartsContext extends Pick<Reporter, "warn"> {
  session: Session
  journal: CompositionJournal
  whole: GroupPart
  results: PartResults
  unmerged: Set<string>
  passed: Situation["passed"]
  unchanged: boolean
  lists: WeakMap<ListPart, ListState>
  /** The paths of the parts that this run has parked, and the latest of them in a row that had one cause. */
  parkedNow: Set<string>
  failures: { path: string; cause: string }[]
  /** The work trees in which a unit of this run has begun. */
  looked: Set<string>
  /** What is left of `-n`. */
  roundsLeft: number
  /** The warnings that parts have started with, so that each is given once. */
  warned: Set<string>
  wholeStart: PartOptions["wholeStart"]
  /** Whether the files that the plan was read from have changed since. */
  outdated(): boolean
  /** Starts one loop, through the same life cycle as any other run. */
  start(spec: LoopSpec, options: StartOptions): Run
  /** The budget of a loop that lies under these limits. */
  budget(caps: Part["scope"]["caps"]): SharedBudget
  /** Takes people's messages to the parts that they are for. `next` is the state folder of a loop about to work. */
  sortMail(next?: string): void
  /** The run's `ask`, for one question at a time. */
  ask: RunOptions["ask"]
  /** Passes on an event of the part at `path` as one of the run's own. */
  forward(event: LoopEventBody & Partial<EventEnvelope>, path: string): void
}

/** A list as it was last read. */
export interface ListState {
  /** Absent for a command's. */
  bytes?: Buffer
  /** It is a file, which this run has not read before. */
  isFirst: boolean
  /** By the items' keys. */
  parts: Map<string, Part>
  stored: Map<string, StoredItem & { name: string }>
  unique(wanted: string): string
}

/** Which copy of the tree a part works in. */
export interface Placement {
  moves: PlacementChange[]
  /** It is a worktree of its own, beside others. */
  aside: boolean
}

export function situationOf(ctx: PartsContext): Situation {
  const { journal, results, unmerged, passed, unchanged, roundsLeft, session } = ctx
  const limits = { roundsDone: roundsLeft <= 0, pastDeadline: Date.now() >= session.deadline }
  return { state: journal.state, results, unmerged, passed, unchanged, ...limits }
}

export function loopNameOf({ spec }: Session, { path }: Pick<Part, "path">): string {
  return pathOf(spec.name, path)
}

/** Beside the whole's, with which it has been brought along if the project was moved. */
export function dirOf(session: Session, part: Pick<Part, "path">): string {
  return join(dirname(session.dir), loopId(session.spec.root, loopNameOf(session, part)))
}

export function worktreeDir({ dir }: Session, { path }: Part): string {
  return join(dir, "worktrees", hashOf(path).slice(0, 12))
}

/** Where the first loop of `part` works. */
export function workspaceOf({ session }: PartsContext, { moves }: Placement, part: Part): string {
  return moved(realPath(resolve(session.spec.root, plannedLoops(part)[0]?.plan.workspace ?? ".")), moves)
}

export function ledgerOf({ env }: Session, workspace: string): { ledger: Ledger; store: Store } {
  const dir = treeDir(treeTop(workspace), env)
  const store = new Store(join(dir, "snapshots.git"))
  return { ledger: new Ledger(store, dir), store }
}

/** The files of the lists that the part at `path` is an item of, or of all that are ticked, as the tree of `workspace` names them. */
export function listsIn(
  ctx: PartsContext,
  { moves }: Pick<Placement, "moves">,
  workspace: string,
  path?: string,
): Set<string> {
  const around = (part: Part): ListPart[] =>
    isLoop(part) || !isWithin(path ?? "", part.path) || part.path === path
      ? []
      : [...(part.kind === "each" ? [part] : []), ...(part.parts ?? []).flatMap(around)]
  const files = (
    path === undefined ? plannedLists(ctx.whole).filter(({ list }) => list.tick || list.keepGoing) : around(ctx.whole)
  ).flatMap(({ list }) => list.file || [])
  const top = treeTop(workspace)
  return new Set(
    files.flatMap((file) => inTree(top, realPath(found(resolve(ctx.session.spec.root, file), moves))) ?? []),
  )
}

export function outlineOf(session: Session, part: Part): Outline {
  const { kind, name, path } = part
  const base = { kind, name, path, ...(part.needs?.length && { needs: part.needs.map((need) => need.path) }) }
  if (isLoop(part)) return { ...base, id: loopId(session.spec.root, loopNameOf(session, part)), parts: [] }
  return { ...base, parts: (part.parts ?? []).map((inner) => outlineOf(session, inner)) }
}

/** Returns a function that runs the jobs given to it one after another. */
export function inTurn(): <T>(job: () => Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve()
  return (job) => {
    const result = last.then(job)
    last = result.catch(() => {})
    return result
  }
}

/** Has the lists under `part` read again when they are next reached. */
export function forgetLists(ctx: PartsContext, part: Part): void {
  ctx.passed.clear()
  if (part.kind === "each") part.parts = undefined
  else if (!isLoop(part)) for (const inner of part.parts) forgetLists(ctx, inner)
}
