// The journal of a pipeline or flow. Its loops keep journals of their own; this one holds what lies between them.
import { existsSync } from "node:fs"
import { join } from "node:path"
import { storedExit } from "../core/endings.js"
import type { Answer, Question } from "../core/events.js"
import type { Exit } from "../core/results.js"
import type { Fold } from "./journal.js"
import { FILES } from "./paths.js"

/**
 * `loop` is a loop of the user's. `merge` settles a conflict between parallel parts, and `verify` runs the command
 * checks of several parts on the tree that they left; both are loops too. The rest hold other parts.
 */
export type PartKind = "loop" | "merge" | "verify" | "pipeline" | "flow" | "parallel" | "each"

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
export interface Mark {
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
  | ({ type: "met"; path: string } & Mark)
  | { type: "unmet"; path: string; gates: string[] }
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
  met: Record<string, Mark>
  questions: Record<string, Question>
  answers: Record<string, Answer>
  usd: number
  usdUnknown: boolean
  /** Dollars since the latest opening, by the path of each part that has a cap. The whole is "". */
  used: Record<string, number>
  verified?: Verified
  /** `exited`: a run ended met. `rechecking`: a later run is finding out whether that still holds. */
  settled?: "exited" | "rechecking"
  lastExit: Exit | null
  unfinished: boolean
  /** No event so far has a higher number. */
  seq: number
}

export const COMPOSITION_FOLD: Fold<Composition, CompositionEvent> = {
  initial: () => ({
    ...{ parts: [], entered: {}, met: {}, questions: {}, answers: {}, used: {} },
    ...{ usd: 0, usdUnknown: false, lastExit: null, unfinished: false, seq: 0 },
  }),
  apply,
  durable: ["entered", "met", "asked", "answered", "exit"],
}

/** More events than a run that was killed can have numbered. */
const SEQ_GAP = 1e9

export function compositionDir(dir: string): string {
  return join(dir, "composition")
}

/** A file may turn from a loop into a pipeline and back. A composition archives the loop's journal as it starts. */
export function isComposition(dir: string): boolean {
  return existsSync(join(compositionDir(dir), FILES.journal)) && !existsSync(join(dir, FILES.journal))
}

function apply(state: Composition, event: CompositionEvent): Composition {
  switch (event.type) {
    case "composed":
      return {
        ...state,
        run: event,
        parts: keepingFound(event.parts, state.parts),
        used: state.settled === "exited" ? {} : state.used,
        settled: state.settled && "rechecking",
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
      return { ...state, entered: { ...state.entered, [event.path]: event.subject } }
    case "spent":
      return event.usd === null ? { ...state, usdUnknown: true } : spent(state, event.usd, event.caps)
    case "met":
      return { ...state, met: { ...state.met, [event.path]: { demand: event.demand, note: event.note } } }
    case "unmet":
      return { ...state, met: without(state.met, [event.path]), answers: without(state.answers, event.gates) }
    case "rechecked":
      return { ...state, settled: undefined, answers: {} }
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
    case "exit": {
      const { exit, seq } = event
      const met = exit.settled && exit.verdict.ok && (!state.run?.checkOnly || state.settled)
      return {
        ...state,
        lastExit: storedExit(exit, state.run?.checkOnly === true),
        seq,
        unfinished: false,
        ...(met && { settled: "exited", questions: {} }),
      }
    }
  }
}

/** Sums are kept to a billionth of a dollar, so that ten dimes reach a dollar. */
function spent(state: Composition, usd: number, caps: string[]): Composition {
  const plus = (sum = 0): number => Math.round((sum + usd) * 1e9) / 1e9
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
