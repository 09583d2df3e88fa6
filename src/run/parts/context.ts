import type { Situation } from "../../core/composition/decide.js"
import { type GroupPart, isLoop, type LoopPart, type Part, pathOf } from "../../core/composition/parts.js"
import type { PartResults } from "../../core/composition/results.js"
import type { Composition, CompositionEvent, Outline } from "../../core/composition/state.js"
import type { LoopSpec } from "../../plan/functions.js"
import type { EventEnvelope, LoopEventBody } from "../../state/events.js"
import type { Journal } from "../../state/journal.js"
import { loopDir, loopId } from "../../state/paths.js"
import type { Run, RunOptions, SharedBudget, StartOptions } from "../options.js"
import type { PlacementChange } from "../placement.js"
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
  unchanged: boolean
  /** What is left of `-n`. */
  roundsLeft: number
  /** The warnings that parts have started with, so that each is given once. */
  warned: Set<string>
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

/** Which copy of the tree a part works in. */
export interface Placement {
  moves: PlacementChange[]
  /** It is a worktree of its own, beside others. */
  aside: boolean
}

export function situationOf({ journal, results, unmerged, unchanged, roundsLeft, session }: PartsContext): Situation {
  const limits = { roundsDone: roundsLeft <= 0, pastDeadline: Date.now() >= session.deadline }
  return { state: journal.state, results, unmerged, unchanged, ...limits }
}

export function loopNameOf({ spec }: Session, { path }: Part): string {
  return pathOf(spec.name, path)
}

export function dirOf(session: Session, part: LoopPart): string {
  return loopDir(session.spec.root, loopNameOf(session, part), session.env)
}

export function outlineOf(session: Session, part: Part): Outline {
  const { kind, name, path } = part
  if (isLoop(part)) return { kind, name, path, id: loopId(session.spec.root, loopNameOf(session, part)), parts: [] }
  return { kind, name, path, parts: (part.parts ?? []).map((inner) => outlineOf(session, inner)) }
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
export function forgetLists(part: Part): void {
  if (part.kind === "each") part.parts = undefined
  else if (!isLoop(part)) part.parts.forEach(forgetLists)
}
