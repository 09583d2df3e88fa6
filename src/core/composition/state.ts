// The journal of a pipeline or flow. Its loops keep journals of their own; this one holds what lies between them.
// These shapes are a stored format: later releases must go on reading them.
import { endingOf, isMet, storedExit } from "../endings.js"
import type { Answer, Question } from "../events.js"
import { exact } from "../limits.js"
import type { Exit } from "../results.js"
import type { Part } from "./parts.js"

export type PartKind = Part["kind"]

export interface Outline {
  kind: PartKind
  /** Unique among its siblings. */
  name: string
  /** The names that lead to it, as in "build › tests". Events carry it as `part`. */
  path: string
  /** Of its state folder, if it is a loop. */
  id?: string
  /** The paths of the items that must be met before this one. */
  needs?: string[]
  parts: Outline[]
}

export interface Composed {
  type: "composed"
  kind: "pipeline" | "flow"
  title?: string
  file?: string
  /** Absolute. */
  workspace: string
  usd: number | null
  runsAs?: string
  parts: Outline[]
  checkOnly: boolean
}

/** A part that was met. `demand` is a hash of what was asked of it, and `note` is for the steps after it. */
export interface MetPart {
  demand: string
  note: string
}

/** Where the work on a part that may be parked began. */
export interface Outset {
  /** Its first loop's work tree, as the plan has it, and that loop's path. */
  workspace: string
  loop: string
  /** The tree, and the same without the workers' changes that nobody has accepted. */
  tree: string
  original: string
}

/** A part that was not met, and that the run went on without. */
export interface Parked {
  exit: Exit
  /** A hash of what was asked of it and of its limits. Once that changes, it is tried again. */
  terms: string
  /** Its work is the change from the snapshot `base` to `tree`. */
  base: string
  tree: string
  /** It ran beside others, and its work is still in its worktree. */
  aside?: boolean
  /** A hash of what it failed on, if that may lie outside the part. */
  cause?: string
  /** It is to be taken up again. */
  retry?: boolean
}

/** Files on their way out of the work tree or back into it: the change from the snapshot `from` to `tree`. */
export interface WorkMove extends Outset {
  from: string
}

/** Where every part's command checks passed together. */
export interface Verified {
  tree: string
  bar: string
  /** For work that is spread over separate trees: each of them, the first included. `top` is absolute. */
  trees?: { top: string; tree: string }[]
}

export type CompositionEvent =
  | Composed
  /** The parts under `path` are known, or there is one more of them. */
  | { type: "listed"; path: string; parts: Outline[] }
  | { type: "added"; path: string; part: Outline }
  | { type: "entered"; path: string; subject: string }
  | { type: "spent"; usd: number | null; caps: string[] }
  | ({ type: "met"; path: string } & MetPart)
  /** `sameWork`: judges only changed their minds about the same files, which is no reason for new dollars. */
  | { type: "unmet"; path: string; gates?: string[]; sameWork?: boolean }
  | ({ type: "began"; path: string } & Outset)
  /** A part that `began` is met, ticked off and committed. */
  | { type: "finished"; path: string }
  | { type: "committed"; path: string; commit: string }
  | { type: "parked"; path: string; parked: Parked; move?: WorkMove }
  /** Somebody or something asks for a parked part to be taken up, and then it is. */
  | { type: "retried"; path: string }
  | { type: "unparked"; path: string; outset?: Outset; move?: WorkMove }
  /** The latest `move` is complete. */
  | { type: "moved" }
  /** The whole had settled, and each of its parts is to be verified again. */
  | { type: "rechecked" }
  | { type: "asked"; path: string; question: Question }
  | { type: "answered"; path: string; answer: Answer }
  | ({ type: "verified" } & Verified)
  | { type: "exit"; exit: Exit; seq: number }

export interface Composition {
  run?: Composed
  parts: Outline[]
  /** By path: the loops that have run in this history, each with a hash of its list items. */
  entered: Record<string, string>
  met: Record<string, MetPart>
  /** The parts that were met when the whole last settled, and have not been verified since. */
  unverified: Record<string, MetPart>
  /** The parts whose work is in the tree, and is neither finished nor parked. */
  underway: Record<string, Outset>
  parked: Record<string, Parked>
  /** The parts that were parked once, and taken up again. */
  retried: Record<string, true>
  /** A move that is not complete. Nothing else happens until it is. */
  move?: WorkMove
  /** Each part's latest commit, and the latest of them all. */
  commits: Record<string, string>
  lastCommit?: string
  questions: Record<string, Question>
  answers: Record<string, Answer>
  usd: number
  usdUnknown: boolean
  /** Dollars since the latest opening, by the path of each part that has a cap. The whole is "". */
  used: Record<string, number>
  /** The whole was met and has had no work to do since. New work gets its dollars again; verifying does not. */
  renewable?: boolean
  verified?: Verified
  /** A run ended met, and no later one has begun to verify that again. */
  settled: boolean
  lastExit: Exit | null
  unfinished: boolean
  /** No event so far has a higher number. */
  seq: number
}

/** More events than a run that was killed can have numbered. */
const SEQ_GAP = 1e9

export function initialComposition(): Composition {
  return {
    ...{ parts: [], entered: {}, met: {}, unverified: {}, questions: {}, answers: {}, used: {} },
    ...{ underway: {}, parked: {}, retried: {}, commits: {} },
    ...{ usd: 0, usdUnknown: false, settled: false, lastExit: null, unfinished: false, seq: 0 },
  }
}

/**
 * The state after one event. The tables by path are changed in place, so `state` must not be used afterwards: a copy
 * for each event would make a list cost the square of its length.
 */
export function applyToComposition(state: Composition, event: CompositionEvent): Composition {
  switch (event.type) {
    case "composed":
      return {
        ...state,
        run: event,
        parts: keepingFound(event.parts, state.parts),
        seq: state.seq + (state.unfinished ? SEQ_GAP : 0),
        unfinished: true,
      }
    case "listed":
      return { ...state, parts: under(state.parts, event.path, (old) => keepingFound(event.parts, old)) }
    case "added": {
      const add = (old: Outline[]): Outline[] => [...old.filter(({ path }) => path !== event.part.path), event.part]
      return { ...state, parts: event.path ? under(state.parts, event.path, add) : add(state.parts) }
    }
    case "entered":
      put(state.entered, event.path, event.subject)
      return reopened(state, true)
    case "spent":
      return event.usd === null ? { ...state, usdUnknown: true } : spent(state, event.usd, event.caps)
    case "met": {
      const { type: _, path, ...met } = event
      put(state.met, path, met)
      delete state.unverified[path]
      return state
    }
    case "unmet":
      delete state.met[event.path]
      for (const path of event.gates ?? []) delete state.answers[path]
      return reopened(state, !event.sameWork)
    case "began": {
      const { type: _, path, ...outset } = event
      put(state.underway, path, outset)
      return state
    }
    case "finished":
      delete state.underway[event.path]
      return state
    case "committed":
      put(state.commits, event.path, event.commit)
      return { ...state, lastCommit: event.commit }
    case "parked":
      put(state.parked, event.path, event.parked)
      delete state.underway[event.path]
      return { ...state, move: event.move }
    case "retried": {
      const parked = own(state.parked, event.path)
      if (parked) put(state.parked, event.path, { ...parked, retry: true })
      return state
    }
    case "unparked":
      delete state.parked[event.path]
      put(state.retried, event.path, true)
      if (event.outset) put(state.underway, event.path, event.outset)
      return { ...state, move: event.move }
    case "moved":
      return { ...state, move: undefined }
    case "rechecked":
      return { ...state, settled: false, unverified: { ...state.met }, answers: {} }
    case "asked":
      put(state.questions, event.path, event.question)
      return state
    case "answered":
      put(state.answers, event.path, event.answer)
      // A receipt looks the question up in the state before this event.
      return {
        ...state,
        questions: Object.fromEntries(Object.entries(state.questions).filter(([path]) => path !== event.path)),
      }
    case "verified":
      return { ...state, verified: { tree: event.tree, bar: event.bar, trees: event.trees } }
    case "exit":
      return exited(state, event.exit, event.seq)
  }
}

function reopened(state: Composition, forNewWork: boolean): Composition {
  if (!state.renewable || state.run?.checkOnly) return state
  return { ...state, renewable: false, used: forNewWork ? {} : state.used }
}

function exited(state: Composition, exit: Exit, seq: number): Composition {
  const checkOnly = state.run?.checkOnly === true
  const ended = { ...state, lastExit: storedExit(exit, checkOnly), seq, unfinished: false }
  if (isMet(exit) && !checkOnly) return { ...ended, settled: true, renewable: true, unverified: {}, questions: {} }
  if (endingOf(exit) !== "cancel") return ended
  // A rejected gate has now stopped a run; the next run asks again.
  return { ...ended, answers: Object.fromEntries(Object.entries(state.answers).filter(([, { approved }]) => approved)) }
}

function spent(state: Composition, usd: number, caps: string[]): Composition {
  const plus = (sum = 0): number => exact(sum + usd)
  for (const path of caps) put(state.used, path, plus(own(state.used, path)))
  return { ...state, usd: plus(state.usd) }
}

export function isFinalTree(
  { tree, trees = [] }: Pick<Verified, "tree"> & { trees?: { tree: string }[] },
  seen: string,
): boolean {
  return seen === tree || trees.some((other) => other.tree === seen)
}

/** A part may be called "constructor". */
export function own<T>(byPath: Record<string, T>, path: string): T | undefined {
  return Object.hasOwn(byPath, path) ? byPath[path] : undefined
}

/** A plan does not hold a list's items, or the loops that merge and verify, so those are kept from earlier runs. */
function keepingFound(planned: Outline[], known: Outline[]): Outline[] {
  const before = new Map(known.map((part) => [part.path, part]))
  const parts = planned.map((part) => {
    const old = before.get(part.path)
    if (old?.kind !== part.kind) return part
    return { ...part, parts: part.kind === "each" ? old.parts : keepingFound(part.parts, old.parts) }
  })
  return [...parts, ...known.filter(({ kind }) => kind === "merge" || kind === "verify")]
}

function under(parts: Outline[], path: string, change: (old: Outline[]) => Outline[]): Outline[] {
  return parts.map((part) => {
    if (part.path === path) return { ...part, parts: change(part.parts) }
    return path.startsWith(part.path) ? { ...part, parts: under(part.parts, path, change) } : part
  })
}

/** A part may be called "__proto__". */
function put<T>(byPath: Record<string, T>, path: string, value: T): void {
  Object.defineProperty(byPath, path, { value, enumerable: true, writable: true, configurable: true })
}
