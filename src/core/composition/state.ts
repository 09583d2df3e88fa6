// The journal of a pipeline or flow. Its loops keep journals of their own; this one holds what lies between them.
// These shapes are a stored format: later releases must go on reading them.
import type { ListItem } from "../../plan/item.js"
import type { Plan } from "../../plan/plan.js"
import { endingOf, isMet, storedExit } from "../endings.js"
import type { Answer, Question } from "../events.js"
import { exact } from "../limits.js"
import { type Outage, type OutageEvent, outagesAfterExit, withOutageEvent } from "../outages.js"
import type { Exit } from "../results.js"
import { isWithin, type Part } from "./parts.js"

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
  /** Only of one that was given on the command line, so that it can be run again by its name. */
  plan?: Plan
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
  /** What its list calls it, if it is an item. */
  id?: string
  /** A hash of what was asked of it and of its limits. Once that changes, it is tried again. */
  terms: string
  /** Its work is the change from the snapshot `base` to `tree`. */
  base: string
  tree: string
  /** It ran beside others, and its work is still in its worktree. */
  aside?: boolean
  /** It is to be taken up again; with `renew`, its rounds and its own dollars count anew. */
  retry?: boolean
  renew?: boolean
}

/** An item as it was when work on it began. Once it is done, its list may show it otherwise, or not at all. */
export interface StoredItem {
  item: ListItem
  /** It was met, so a done mark on it is ours. */
  met?: boolean
  ticked?: boolean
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
  | { type: "listed"; path: string; parts: Outline[]; more?: boolean }
  | { type: "added"; path: string; part: Outline }
  | { type: "entered"; path: string; subject: string }
  | { type: "spent"; usd: number | null; caps: string[] }
  | OutageEvent
  | ({ type: "met"; path: string } & MetPart)
  /** `sameWork`: judges only changed their minds about the same files, which is no reason for new dollars. */
  | { type: "unmet"; path: string; gates?: string[]; sameWork?: boolean }
  | ({ type: "began"; path: string } & Outset)
  | { type: "item"; path: string; item: ListItem }
  /** The item is met, and is about to be marked as done. */
  | { type: "ticking"; path: string }
  /** A part that `began` is met and committed. */
  | { type: "finished"; path: string; ticked?: boolean }
  | { type: "committed"; path: string; commit: string }
  | { type: "parked"; path: string; parked: Parked; move?: WorkMove }
  /** Somebody or something asks for a parked part to be taken up, and then it is. */
  | { type: "retried"; path: string; renew?: boolean }
  | { type: "unparked"; path: string; outset?: Outset; move?: WorkMove }
  | { type: "moved"; path: string }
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
  /** The moves that are not complete. A run that finds one does nothing else until it is. */
  moves: Record<string, WorkMove>
  items: Record<string, StoredItem>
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
  /** What one part has found out about an agent holds for all. */
  outages?: Outage[]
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
    ...{ underway: {}, parked: {}, retried: {}, moves: {}, items: {}, commits: {} },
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
    case "listed": {
      const list = (old: Outline[]): Outline[] =>
        event.more ? old.concat(event.parts) : keepingFound(event.parts, old)
      return { ...state, parts: under(state.parts, event.path, list) }
    }
    case "added": {
      const add = (old: Outline[]): Outline[] => [...old.filter(({ path }) => path !== event.part.path), event.part]
      return { ...state, parts: event.path ? under(state.parts, event.path, add) : add(state.parts) }
    }
    case "entered":
      put(state.entered, event.path, event.subject)
      return reopened(state, true)
    case "spent":
      return event.usd === null ? { ...state, usdUnknown: true } : spent(state, event.usd, event.caps)
    case "agent-out":
    case "agent-back":
      return { ...state, outages: withOutageEvent(state.outages, event) }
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
    case "began":
    case "item":
    case "ticking":
    case "finished":
    case "committed":
    case "parked":
    case "retried":
    case "unparked":
    case "moved":
      return applyToUnit(state, event)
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

type UnitEvent = Extract<
  CompositionEvent,
  { type: "began" | "item" | "ticking" | "finished" | "committed" | "parked" | "retried" | "unparked" | "moved" }
>

function applyToUnit(state: Composition, event: UnitEvent): Composition {
  const { path } = event
  const [parked, stored] = [own(state.parked, path), own(state.items, path)]
  if ("move" in event && event.move) put(state.moves, path, event.move)
  switch (event.type) {
    case "began": {
      const { workspace, loop, tree, original } = event
      put(state.underway, path, { workspace, loop, tree, original })
      break
    }
    case "item":
      put(state.items, path, { item: event.item })
      break
    case "ticking":
      if (stored) put(state.items, path, { ...stored, met: true })
      break
    case "finished":
      delete state.underway[path]
      if (stored && event.ticked) put(state.items, path, { ...stored, ticked: true })
      break
    case "committed":
      put(state.commits, path, event.commit)
      return { ...state, lastCommit: event.commit }
    case "parked":
      put(state.parked, path, event.parked)
      // The work of a unit inside it leaves the tree with its own.
      for (const inner of Object.keys(state.underway)) if (isWithin(inner, path)) delete state.underway[inner]
      break
    case "retried":
      if (parked) put(state.parked, path, { ...parked, retry: true, renew: parked.renew || event.renew })
      break
    case "unparked":
      delete state.parked[path]
      if (parked?.renew) delete state.used[path]
      put(state.retried, path, true)
      if (event.outset) put(state.underway, path, event.outset)
      break
    case "moved":
      delete state.moves[path]
  }
  return state
}

function reopened(state: Composition, forNewWork: boolean): Composition {
  if (!state.renewable || state.run?.checkOnly) return state
  return { ...state, renewable: false, used: forNewWork ? {} : state.used }
}

function exited(state: Composition, exit: Exit, seq: number): Composition {
  const checkOnly = state.run?.checkOnly === true
  const outages = outagesAfterExit(state.outages, exit)
  const ended = { ...state, lastExit: storedExit(exit, checkOnly), seq, unfinished: false, outages }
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

/** Whether `part` is, or lies in, an item that the engine has marked as done. */
export function isTicked({ items }: Composition, { scope }: Part): boolean {
  return scope.items.some(({ path }) => own(items, path)?.ticked)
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
