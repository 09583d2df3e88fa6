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
    ...{ usd: 0, usdUnknown: false, settled: false, lastExit: null, unfinished: false, seq: 0 },
  }
}

/** The state after one event. Neither argument is changed. */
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
      return { ...reopened(state, true), entered: { ...state.entered, [event.path]: event.subject } }
    case "spent":
      return event.usd === null ? { ...state, usdUnknown: true } : spent(state, event.usd, event.caps)
    case "met": {
      const { path, demand, note } = event
      const met = { ...state.met, [path]: { demand, note } }
      return { ...state, met, unverified: without(state.unverified, [path]) }
    }
    case "unmet": {
      const [met, answers] = [without(state.met, [event.path]), without(state.answers, event.gates ?? [])]
      return { ...reopened(state, !event.sameWork), met, answers }
    }
    case "rechecked":
      return { ...state, settled: false, unverified: state.met, answers: {} }
    case "asked":
      return { ...state, questions: { ...state.questions, [event.path]: event.question } }
    case "answered":
      return {
        ...state,
        questions: without(state.questions, [event.path]),
        answers: { ...state.answers, [event.path]: event.answer },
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
  const used = Object.fromEntries(caps.map((path) => [path, plus(own(state.used, path))]))
  return { ...state, usd: plus(state.usd), used: { ...state.used, ...used } }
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

function without<T>(byPath: Record<string, T>, paths: string[]): Record<string, T> {
  return Object.fromEntries(Object.entries(byPath).filter(([path]) => !paths.includes(path)))
}
